import { writeFile } from 'node:fs/promises';
import { Command, Option } from 'commander';
import { wholeNumber } from '../engine/cli/options';
import { Dice } from './dice';
import { Operator } from './operator';
import { MODES } from './plan';
import { print, report } from './report';
import { converge, type Options, storm } from './run';
import { startWorld } from './world';

const { json, ...options } = new Command('npm run chaos --')
  .description("Runs sagas under seeded faults, on servers of its own, and checks the receivers' books.")
  .option('--seed <n>', 'chooses the sagas and the faults', wholeNumber(0, 2 ** 32), 1)
  .option('--sagas <n>', 'how many sagas to run', wholeNumber(1, 10_000), 100)
  .addOption(new Option('--mode <mode>', 'how sagas and their steps are run').choices(MODES).default('mixed'))
  .option('--break-settle', 'let requests land later than settle, and check that the harm is flagged', false)
  .option('--no-promotions', 'never promote a replica, so that no commit is lost')
  .option('--json <file>', 'write the report here')
  .parse()
  .opts<Options & { json?: string }>();

async function main(): Promise<number> {
  // A path that cannot be written fails now, and no earlier report is left to be taken for this one.
  if (json) await writeFile(json, '');
  console.error('Starting PostgreSQL, Temporal, the workers and the callers…');
  const world = await startWorld(new Dice([options.seed]), options);
  console.error(`Running ${options.sagas} sagas under faults…`);
  const operator = new Operator(world);
  void operator.attend();
  const callers = await storm(world, options);
  console.error('The faults are over. Waiting for every saga to end…');
  const found = await converge(world, callers, options);
  operator.leave();
  const result = await report(world, options, found, operator);
  if (json) await writeFile(json, `${JSON.stringify(result, null, 2)}\n`);
  print(result);
  await world.stop();
  return result.failures.length > 0 ? 1 : 0;
}

main().then(process.exit, (error: Error) => {
  console.error(error.message);
  process.exit(2);
});
