import { writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { Command, Option } from 'commander';
import { wholeNumber } from '../engine/cli/options';
import type { Case } from './case';
import { generate, generateLoss, SAGAS_IN_CASE } from './generate';
import { type Play, startPlayer, startServer } from './players';
import { readCase } from './read-case';
import { followersOf, rootsOf } from './search';
import { PROGRAMS } from './search-programs';
import { shrink } from './shrink';
import type { Tally, Wrong } from './world';

const MOST = 999_999_999;

interface Options extends Record<'seed' | 'sagas' | 'jobs' | 'shrink', number> {
  case?: string[];
  losses?: number;
  search?: number;
  only?: string[];
  json?: string;
}

const options = new Command('npm run simulate --')
  .description("Runs generated sagas under seeded faults on simulated time, and judges them by the receivers' books.")
  .option('--seed <n>', 'chooses the sagas and the faults', wholeNumber(0, MOST), 1)
  .option('--sagas <n>', 'how many sagas to run', wholeNumber(1, MOST), 1000)
  .option('--jobs <n>', 'how many processes play them', wholeNumber(1, MOST), availableParallelism())
  .option('--shrink <n>', 'how many kinds of failure to shrink', wholeNumber(0, MOST), 1)
  .option('--case <files...>', 'play these saved cases instead')
  .option('--losses <n>', 'instead, play so many small cases, each with a loss or a failover', wholeNumber(1, MOST))
  .option('--search <n>', 'instead, play each placement of so many faults in a few short programs', wholeNumber(1, 2))
  .addOption(new Option('--only <programs...>', 'search only these').choices(Object.keys(PROGRAMS)))
  .option('--json <file>', 'write the report here')
  // 1 is for a saga that went wrong.
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<Options>();

const PROGRESS_EVERY = 25 * SAGAS_IN_CASE;

interface Failure {
  index: number;
  wrongs: Wrong[];
  case: Case;
}

/** A problem without the numbers and names that change as its case shrinks. */
const kindOf = ({ problem }: Wrong): string =>
  problem
    .replace(/^(Call \d+) \(.*?\)/, '$1')
    .replace(/-?\d+/g, 'N')
    .split(/[:\n]/)[0] ?? '';

async function shrunk({ wrongs: [first], ...failure }: Failure, play: Play): Promise<Failure> {
  const fails = async (smaller: Case) =>
    (await play(smaller)).wrongs.some((wrong) => first && kindOf(wrong) === kindOf(first));
  const small = await shrink(failure.case, first?.saga, fails);
  return { ...failure, case: small, wrongs: (await play(small)).wrongs };
}

async function main(): Promise<number> {
  const { seed, sagas, losses, search, json } = options;
  if (json && options.case?.some((file) => resolve(file) === resolve(json)))
    throw new Error(`The report would overwrite the case ${json}. Give --json another file.`);
  // A path that cannot be written fails now, and no earlier report is left to be taken for this one.
  if (json) await writeFile(json, '');
  const given = search ? rootsOf(options.only) : await Promise.all((options.case ?? []).map(readCase));
  const count = (): number => given.length || losses || Math.ceil(sagas / SAGAS_IN_CASE);
  const caseAt = (index: number): Case =>
    given[index] ??
    (losses
      ? generateLoss(seed, index)
      : generate(seed, index, Math.min(SAGAS_IN_CASE, sagas - index * SAGAS_IN_CASE)));

  const servers = await Promise.all(Array.from({ length: Math.min(options.jobs, count()) }, startServer));
  const players = servers.map(({ url }) => startPlayer(url, 'player'));
  const tally: Tally = { constructs: {}, faults: {}, attention: {}, remedies: {}, losses: {} };
  const totals = { sagas: 0, wrong: 0, statements: 0, digest: 0 };
  const failures: Failure[] = [];
  const began = performance.now();
  let next = 0;

  await Promise.all(
    players.map(async ({ play }) => {
      for (let index; (index = next) < count();) {
        next += 1;
        const found = caseAt(index);
        const { wrongs, digest, statements, reached, tally: own } = await play(found);
        if (search) given.push(...followersOf(found, reached, search));
        totals.sagas += found.sagas.length;
        // A problem of the whole case counts as one saga, unless some saga is to blame.
        totals.wrong += new Set(wrongs.flatMap(({ saga }) => saga ?? [])).size || Math.min(wrongs.length, 1);
        totals.statements += statements;
        totals.digest = (totals.digest + digest * 2 ** 32) % 2 ** 32;
        for (const [what, counts] of Object.entries(own) as [keyof Tally, Tally[keyof Tally]][])
          for (const [name, times] of Object.entries(counts)) tally[what][name] = (tally[what][name] ?? 0) + times;
        if (totals.sagas % PROGRESS_EVERY === 0) console.error(`${totals.sagas} sagas, ${totals.wrong} wrong so far.`);
        if (wrongs.length > 0) failures.push({ index, wrongs, case: found });
        // A search takes long, and its cases are small and cannot be made again from their numbers.
        const name = search ? JSON.stringify(found) : (options.case?.[index] ?? index);
        if (wrongs[0])
          console.error(`Case ${name}, saga ${wrongs[0].saga ?? 'any'}: ${wrongs[0].problem.slice(0, 400)}`);
      }
    }),
  );
  const seconds = Math.round(performance.now() - began) / 1000;

  failures.sort((a, b) => a.index - b.index);
  const kinds = [
    ...new Map(failures.toReversed().map((failure) => [kindOf(failure.wrongs[0] as Wrong), failure])).values(),
  ];
  const small: Failure[] = [];
  for (const failure of kinds.slice(0, options.shrink)) small.push(await shrunk(failure, players[0]?.play as Play));
  for (const player of players) player.stop();
  await Promise.all(servers.map((server) => server.stop()));

  const sorted = Object.entries(tally).map(([what, counts]) => [
    what,
    Object.fromEntries(Object.entries(counts).sort()),
  ]);
  const report = {
    seed,
    ...totals,
    digest: totals.digest.toString(16),
    seconds,
    ...Object.fromEntries(sorted),
    failures: small,
  };
  if (json) await writeFile(json, `${JSON.stringify(report, null, 2)}\n`);
  console.log(
    `${totals.sagas} sagas, ${totals.wrong} wrong, in ${seconds} s and ${totals.statements} statements. Digest: ${report.digest}`,
  );
  for (const { wrongs, case: found } of small) {
    console.log(`\n${wrongs.map(({ problem }) => problem).join('\n')}`);
    console.log(`To keep this as a test, save it as a .json file in test/simulation/cases:\n${JSON.stringify(found)}`);
  }
  return totals.wrong > 0 ? 1 : 0;
}

main().then(process.exit, (error: Error) => {
  console.error(error.message);
  process.exit(2);
});
