import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Child } from 'stepkey/dev';
import type { Dice } from './dice';
import type { Options } from './run';
import { findUnwitnessed } from './witnesses';
import type { World } from './world';

interface Fault {
  name: string;
  /** It is tried once for this many sagas, and at least once in a run. */
  every: number;
  /** The share of the faults' time that passes before it is first tried. */
  after?: number;
  /** `sender` is the process whose request set it off. Resolves when the fault is over, and says whether it struck. */
  strike(world: World, dice: Dice, sender: number, workIsDone: Promise<void>): Promise<boolean>;
}

type Server = keyof World['servers'];

/** A little under what a saga makes on average, so that the last fault still finds work to strike. */
const REQUESTS_PER_SAGA = 3;
/** How long a connection fault waits for a request of its kind. */
const AIM_MS = 30_000;
/** Longer than the ledger's client waits for an answer. */
const HALF_OPEN_MS = 18_000;
const RESTART_TRIES = 5;
const LAG_REQUESTS = [10, 40] as const;
const LEDGER_CALLS = ['advance', 'claim_step', 'write_step', 'write_step', 'COMMIT', 'move_attempt', '_saga('];

/** Strikes the sender if that is a worker: at that moment it holds a lease, and has recorded nothing. */
const atWorker = (strike: (world: World, worker: Child, dice: Dice) => Promise<void>): Fault['strike'] =>
  async function (world, dice, sender) {
    const { active } = world.fleet;
    const worker = active.get(sender) ?? dice.pick('worker', [...active.values()]);
    if (worker) await strike(world, worker, dice);
    return !!worker;
  };

const pause = (leastMs: number, mostMs: number) =>
  atWorker(({ fleet }, worker, dice) => fleet.pause(worker, dice.between('ms', leastMs, mostMs)));

/** On a busy machine, Temporal can give up starting because of a timeout of its own. */
const restart = (server: Server): Fault['strike'] =>
  async function ({ servers }) {
    for (let tries = 1; ; tries++) {
      try {
        await servers[server].restart();
        return true;
      } catch (error) {
        if (tries === RESTART_TRIES) throw error;
      }
    }
  };

const atConnection = (server: Server, action: 'cut' | 'half-open'): Fault['strike'] =>
  async function ({ proxies }, dice) {
    const { reached, release } = proxies[server].fault({
      when: server === 'PostgreSQL' ? dice.pick('when', LEDGER_CALLS) : '',
      at: dice.pick('at', ['request', 'answer']),
      do: action,
    });
    const struck = await Promise.race([reached.then(() => true), sleep(AIM_MS, false)]);
    if (struck && action === 'half-open') await sleep(HALF_OPEN_MS);
    release();
    return struck;
  };

/** The lag is counted in requests, so that it holds some commits however slow the machine is. */
const promote: Fault['strike'] = async function (
  { servers, temporal, receivers, losses, lostEndings },
  dice,
  _,
  workIsDone,
) {
  const requests = Math.round(dice.between('lag', ...LAG_REQUESTS));
  const lag = () => Promise.race([once(receivers.arrivals, `request ${receivers.arrived() + requests}`), workIsDone]);
  const loss = await servers.PostgreSQL.failOver(lag);
  losses.push(loss);
  loss.unwitnessed = await findUnwitnessed(temporal, loss);
  for (const id of loss.unwitnessed.endings) lostEndings.emit(id);
  return true;
};

export const KILL = 'worker killed';

const FAULTS: Fault[] = [
  { name: KILL, every: 16, strike: atWorker(({ fleet }, worker) => fleet.kill(worker)) },
  { name: 'worker paused briefly', every: 60, strike: pause(500, 4000) },
  // Past the lease and Temporal's heartbeat timeout, so that another worker takes over, and within `settle`.
  { name: 'worker paused past its lease', every: 60, strike: pause(11_000, 14_000) },
  { name: 'PostgreSQL restarted', every: 100, strike: restart('PostgreSQL') },
  { name: 'PostgreSQL connection cut', every: 8, strike: atConnection('PostgreSQL', 'cut') },
  { name: 'PostgreSQL connection half open', every: 25, strike: atConnection('PostgreSQL', 'half-open') },
  { name: 'Temporal restarted', every: 200, strike: restart('Temporal') },
  { name: 'Temporal connection cut', every: 60, strike: atConnection('Temporal', 'cut') },
  { name: 'Temporal connection half open', every: 130, strike: atConnection('Temporal', 'half-open') },
];

/** Late, because for a day after a loss a direct run is handed over at its first step with a lookup. */
const PROMOTION: Fault = { name: 'replica promoted', every: 100, after: 2 / 3, strike: promote };

/**
 * Each fault is set off by the nth request to reach a receiver. Faults thus keep pace with the work, however slow the
 * machine, and their number depends only on `sagas`. Resolves when all are over, or have missed because work has run out.
 */
export async function inflictFaults(
  world: World,
  { sagas, promotions }: Options,
  workIsDone: Promise<void>,
): Promise<void> {
  const { dice, fired, timeline, receivers } = world;
  const inflict = async ({ name, after = 0, strike }: Fault, nth: number, count: number) => {
    const roll = dice.for(name, nth);
    const share = after + (1 - after) * (roll.between('request', nth, nth + 1) / count);
    const request = Math.ceil(share * sagas * REQUESTS_PER_SAGA);
    const arrival = await Promise.race([once(receivers.arrivals, `request ${request}`), workIsDone]);
    if (arrival) timeline.push(`${new Date().toISOString()} ${name}`);
    fired.add(arrival && (await strike(world, roll, arrival[0], workIsDone)) ? name : `${name}, missed`);
  };
  await Promise.all(
    [...FAULTS, ...(promotions ? [PROMOTION] : [])].flatMap((fault) => {
      const count = Math.ceil(sagas / fault.every);
      return Array.from({ length: count }, (_, nth) => inflict(fault, nth, count));
    }),
  );
}
