import { join, relative } from 'node:path';
import type { Command } from 'commander';
import { loadConfig } from '../config-file';
import { examples, type Globals } from '../options';
import { interruption, report, warn } from '../terminal';

export function addDev(program: Command): void {
  program
    .command('dev')
    .description("run PostgreSQL, Temporal and its UI on the project's .stepkey folder, until Ctrl-C")
    .addHelpText('after', examples('dev'))
    .action(run);
}

async function run(_: object, command: Command): Promise<void> {
  const { startStack } = await import('../../dev/stack.js');
  const flags = command.optsWithGlobals<Globals>();
  const { config, folder } = await loadConfig(flags.config);
  const dataDir = relative('.', join(folder, '.stepkey'));
  const envFile = join(dataDir, 'env');
  const stack = await startStack({
    dataDir,
    databaseUrl: config.databaseUrl,
    temporalAddress: config.address,
    ui: true,
    log: (text) => text.split('\n').forEach(warn),
  });
  const interrupted = interruption();

  const { temporalAddress, uiUrl } = stack;
  // The database's URL holds its password, so it stays in the file.
  report(flags.json, { temporalAddress, uiUrl, envFile }, [
    'The stack is up. Ctrl-C stops it.',
    `  PostgreSQL:  ${stack.postgres ? `see DATABASE_URL in ${envFile}` : 'your own, from the config or DATABASE_URL'}`,
    `  Temporal:    ${temporalAddress}${stack.temporal ? '' : ' (your own, from the config or TEMPORAL_ADDRESS)'}`,
    ...(uiUrl ? [`  Temporal UI: ${uiUrl}`] : []),
    `stepkey commands in this project find it. Run your worker with: node --env-file=${envFile}`,
  ]);
  const keepAlive = setInterval(() => undefined, 2 ** 30);
  await interrupted;
  clearInterval(keepAlive);
  await stack.stop();
}
