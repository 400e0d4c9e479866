// What the times in the books must show.
import type { Entry } from './books';
import type { Plan } from './plan';
import { LEASE_MS, SETTLE_MS } from './terms';

interface Saga {
  plan: Plan;
  entries: Entry[];
}

/** The order of the saga's body. Steps of one stage run in parallel, or stand in for each other. */
const STAGES = [
  ['book'],
  ['authorize'],
  ['charge', 'chargeElsewhere'],
  ['reserve', 'ship', 'holdRoom', 'bookRoom'],
  ['capture'],
  ['notify'],
];
const stageOf = ({ step }: Pick<Entry, 'step'>) => STAGES.findIndex((steps) => steps.includes(step));
const AFTER_SLEEP = stageOf({ step: 'capture' });

const comesAfter = (one: Entry, other: Entry) =>
  stageOf(one) > stageOf(other) ||
  (one.step === 'bookRoom' && other.step === 'holdRoom' && one.choice === other.choice);

export function isUndoneTooEarly(undo: Entry, { plan, entries }: Saga): boolean {
  const effectOf = ({ undoes }: Entry) => entries.find(({ id }) => id === undoes);
  const effect = effectOf(undo) ?? undo;
  // The body undoes these on its way, so they are not held to effects that it made afterwards.
  const mayBeOnTheWay = effect.choice === 'first' || (effect.step === 'reserve' && plan.input.unreserves);
  return entries.some((other) => {
    const later = effectOf(other);
    return later && comesAfter(later, effect) && other.at > undo.at && !(mayBeOnTheWay && later.at >= undo.at);
  });
}

/** By then, every request that was claimed before a loss has arrived or been discarded. */
const IN_TRANSIT_MS = LEASE_MS + SETTLE_MS;

/**
 * A second choice waits until the first is all undone, what follows the sleep waits for the whole of it, and every
 * step waits until a lost booking has been made again.
 */
export function isTooSoon(effect: Entry, { plan, entries }: Saga): boolean {
  const { sleepMs } = plan.input;
  const isGone = ({ id }: Entry) => entries.some(({ undoes, at }) => undoes === id && at <= effect.at);
  const isAbsent = ({ absent, undoes }: Entry) =>
    !undoes && absent && effect.at > absent.from + IN_TRANSIT_MS && effect.at < absent.to;
  if (entries.some(isAbsent)) return true;
  if (effect.choice === 'second') return entries.some((first) => first.choice === 'first' && !isGone(first));
  if (!sleepMs || stageOf(effect) < AFTER_SLEEP) return false;
  return entries.some(
    (earlier) => !earlier.undoes && stageOf(earlier) < AFTER_SLEEP && earlier.at + sleepMs > effect.at,
  );
}

/** `stay` has what one saga did while it held its lock once. */
export const breaksLock = (stay: Entry[], rivals: Entry[]): boolean =>
  rivals.some((rival) => stay.some(({ at }) => at < rival.at) && stay.some(({ at }) => at > rival.at));
