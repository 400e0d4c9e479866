// Every command and option. It runs nothing, so that the docs check can compare it with the reference.
import { Command } from 'commander';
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
import { EXIT_HELP } from './exit';
import { examples } from './options';
// eslint-disable-next-line @typescript-eslint/no-require-imports -- an import would have the compiler copy the manifest
const { version } = require('stepkey/package.json') as { version: string };

export const program = new Command('stepkey')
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
