#!/usr/bin/env node
import { Console } from 'node:console';
import { Command, CommanderError } from 'commander';
import { addActions } from './commands/actions';
import { addAudit } from './commands/audit';
import { addCheck } from './commands/check';
import { addConsole } from './commands/console';
import { addDev } from './commands/dev';
import { addDoctor } from './commands/doctor';
import { addEncode } from './commands/encode';
import { addErase } from './commands/erase';
import { addExport } from './commands/export';
import { addIdentity } from './commands/identity';
import { addInit } from './commands/init';
import { addList } from './commands/list';
import { addMigrate } from './commands/migrate';
import { addReceivers } from './commands/receivers';
import { addReconcile } from './commands/reconcile';
import { addSend } from './commands/send';
import { addShow } from './commands/show';
import { addStart } from './commands/start';
import { EXIT, EXIT_HELP, exitCodeOf } from './exit';
import { examples, type Globals } from './options';
import { errorOf, flushed, printError, warn } from './terminal';
// eslint-disable-next-line @typescript-eslint/no-require-imports -- an import would have the compiler copy the manifest
const { version } = require('stepkey/package.json') as { version: string };

const program = new Command('stepkey')
  .description('Starts sagas, shows what became of them, and resolves what is in doubt.')
  .option('--config <path>', "the project's settings (default: stepkey.config.ts, in this folder or above)")
  .option('--json', 'print JSON, one value to a line')
  .option('--schema <name>', "the ledger's PostgreSQL schema (default: the config, STEPKEY_SCHEMA, else stepkey)")
  .option(
    '--task-queue <name>',
    'for start, reconcile, check and doctor (default: the config, STEPKEY_TASK_QUEUE, else stepkey)',
  )
  .version(version, '--version')
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: () => undefined })
  .exitOverride()
  .addHelpText('after', examples('list --attention', 'show order/A-17', 'help resolve'))
  .addHelpText(
    'after',
    '\nServers: those of the config, else DATABASE_URL and TEMPORAL_ADDRESS, else the stack on .stepkey.',
  )
  .addHelpText('afterAll', EXIT_HELP);

const commands = [
  addInit,
  addStart,
  addList,
  addShow,
  addConsole,
  addActions,
  addSend,
  addReceivers,
  addAudit,
  addExport,
  addReconcile,
  addErase,
  addEncode,
  addMigrate,
  addIdentity,
  addDoctor,
  addCheck,
  addDev,
];
for (const add of commands) add(program);

function fail(error: unknown): void {
  const { json } = program.opts<Globals>();
  if (!(error instanceof CommanderError)) {
    printError(errorOf(error), json);
    process.exitCode = exitCodeOf(error);
  } else if (error.exitCode !== 0) {
    const message = error.message.replace(/^error: /, '').replace('\n(', ' (');
    if (error.code !== 'commander.help') printError({ name: 'InvalidInput', message }, json);
    process.exitCode = EXIT.invalid;
  }
}

for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    // A reader that has seen enough does not stop the work: `start … | head` still starts the whole batch.
    if (error.code === 'EPIPE') return;
    if (stream === process.stdout) warn(`The output could not be written: ${error.message}`);
    process.exit(EXIT.failed);
  });
}

// Standard output is the result alone, whatever the user's config, steps or onAttention log.
globalThis.console = new Console(process.stderr);

// The user's modules may leave timers and pools open, so the process does not wait to end by itself.
const end = (): Promise<never> => flushed().then(() => process.exit());

process.on('uncaughtException', (error) => (fail(error), void end()));
void program.parseAsync().catch(fail).then(end);
