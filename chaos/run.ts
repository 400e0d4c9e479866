import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { audit, type Audit } from './audit';
import { Caller } from './caller';
import { failures } from './check';
import { inflictFaults } from './faults';
import { type Mode, planSaga } from './plan';
import type { World } from './world';

export interface Options {
  seed: number;
  sagas: number;
  mode: Mode;
  breakSettle: boolean;
  promotions: boolean;
}

/** Enough to stay busy while some wait out a timeout. With many more, a slow server's tasks time out in its queues. */
const IN_FLIGHT = 50;
/** A saga gives up its place after this long, so that stuck ones cannot stall the run. */
const PLACE_MS = 120_000;
/** Work has run out when no request has come for this long. */
const SILENCE_MS = 60_000;
/** Counted from the last saga that ended, so that a slow machine fails no run. */
const CONVERGE_MS = 300_000;

/** Runs the sagas under faults. Resolves once all have started and the last fault is over. */
export async function storm(world: World, options: Options): Promise<Caller[]> {
  const { sagas, mode } = options;
  const callers = Array.from({ length: sagas }, (_, n) => new Caller(world, planSaga(world.dice, n, mode)));
  const limit = pLimit(IN_FLIGHT);
  let left = 0;
  let playing = sagas;
  const places = callers.map((caller) =>
    limit(async () => {
      await Promise.race([caller.play().then(() => playing--), sleep(PLACE_MS)]);
      if (++left % 50 === 0) console.error(`${left} of ${sagas}`);
    }),
  );
  const workIsDone = Promise.all(places).then(async () => {
    const { receivers } = world;
    while (playing > 0 && Date.now() < receivers.lastArrivalAt() + SILENCE_MS) await sleep(500);
  });
  await inflictFaults(world, options, workIsDone);
  while (limit.pendingCount > 0) await sleep(500);
  world.receivers.calm();
  return callers;
}

/** Audits until nothing more is expected to change, or time is up. SIGTERM ends the wait too, so that a job's timeout gets a report. */
export async function converge(world: World, callers: Caller[], { breakSettle }: Options): Promise<Audit> {
  let fewest = Infinity;
  let isTerminated = false;
  process.once('SIGTERM', () => (isTerminated = true));
  for (let deadline = Date.now() + CONVERGE_MS; Date.now() < deadline && !isTerminated; await sleep(2000)) {
    if (!world.receivers.isQuiet() || callers.some(({ busy }) => busy > 0)) continue;
    // Temporal may still be coming back. If it never does, the last audit says so.
    const found = await audit(world, callers).catch(() => undefined);
    if (!found) continue;
    const unfinished = found.findings.filter(({ problem }) => problem === 'unfinished').map(({ saga }) => saga);
    if (unfinished.length < fewest) {
      [fewest, deadline] = [unfinished.length, Date.now() + CONVERGE_MS];
      if (fewest > 0) console.error(`${Math.round(process.uptime())} s: waiting for ${unfinished.join(', ')}`);
    }
    if (unfinished.length > 0 || world.fleet.notices.length < world.losses.length) continue;
    // The watch takes a while to see a late effect.
    if (!breakSettle || failures(found.findings, breakSettle).length === 0) return found;
  }
  return audit(world, callers);
}
