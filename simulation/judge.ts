// Holds a finished world to the promise. It reads the receivers' books and what callers and people were told, and
// nothing of the ledger but its list of unfinished sagas.
import { isDeepStrictEqual } from 'node:util';
import type { Attention } from 'stepkey/client';
import { balance, type Entry } from './books';
import { type Call, nodesIn } from './case';
import { LIMITS, stepPlan } from './catalogue';
import type { Customer } from './customer';
import type { World, Wrong } from './world';

export function judge(world: World): Wrong[] {
  const { losses, operator } = world;
  const wrongs = [...world.wrongs];
  const add = (saga: number | undefined, problems: Iterable<string>): void => {
    for (const problem of problems) wrongs.push({ saga, problem });
  };

  for (const customer of world.customers.values()) {
    const { id } = customer.plan;
    // For what a loss took with no witness, the docs promise only that a person is told of the interval.
    if (!losses.unwitnessed.has(id) && !world.excused.has(id)) add(id, ofSaga(world, customer));
  }
  for (const attention of operator.told) {
    const saga = world.sagaIn([attention.workflowId]);
    if (!isCalledFor(world, attention, saga))
      add(saga, [`Needless attention (${attention.reason}): ${attention.message}`]);
  }
  add(undefined, losses.haveBegun ? ofLoss(world) : [...ofLocks(world), ...ofLimits(world)]);
  return wrongs;
}

function* ofSaga(world: World, { plan, told, reversal }: Customer): Iterable<string> {
  const { books, losses } = world;
  const outcome = told[0]?.outcome;
  if (!outcome) return yield 'Its caller was never told an outcome.';
  if (!told.every((other) => isDeepStrictEqual(other.outcome, outcome))) yield `Two endings: ${JSON.stringify(told)}`;

  const entries = books.of(plan.id);
  const nodes = nodesIn(plan.program);
  const calls = new Map(nodes.flatMap((node): [number, Call][] => (node.do === 'call' ? [[node.id, node]] : [])));
  const undoOf = (call: number) => stepPlan(calls.get(call)?.step ?? '').undo;
  const ofCall = (call: number, until = Infinity): Entry[] =>
    entries.filter((one) => one.call === call && one.number < until);
  const replacers = new Map(
    nodes.flatMap((node): [number, number][] => (node.do === 'replace' ? [[node.call.id, node.by.id]] : [])),
  );
  const replacements = (call: number, until?: number): Entry[] =>
    ofCall(replacers.get(call) ?? -1, until).filter(({ change }) => change > 0);
  const kept = outcome.status === 'completed' ? (outcome.output as number[]) : [];
  const isReversed = (call: number): boolean =>
    !!reversal?.isAccepted && (plan.reverse === 'all' || plan.reverse === call);

  for (const { id, step } of calls.values()) {
    const [own, label] = [ofCall(id), `Call ${id} (${step})`];
    const byEngine = own.filter(({ isByHand }) => !isByHand);
    for (const change of [1, -1]) {
      const alike = byEngine.filter((entry) => entry.change === change);
      // An effect that came too late and was undone may have a successor, under the key of an operator's retry.
      const found = alike.filter(({ isTooLate }) => isTooLate).length;
      const undosOfFound = change < 0 ? own.filter((entry) => entry.isTooLate && entry.change > 0).length : 0;
      if (alike.length - found - undosOfFound > 1)
        yield `${label} was ${change > 0 ? 'done' : 'undone'} ${alike.length} times.`;
    }

    const left = balance(own);
    if (replacements(id).length > 0) {
      const isUndone = byEngine.some(({ change }) => change < 0);
      if (isUndone && replacements(id).some(({ isTooLate }) => !isTooLate))
        yield `${label} was both replaced and undone.`;
      continue;
    }
    const wanted = kept.includes(id) && !(isReversed(id) && typeof undoOf(id) === 'object') ? 1 : 0;
    const mayStay = undoOf(id) === 'none' && left === 1;
    if (left !== wanted && !mayStay)
      yield `${label} has ${left} effects standing where the caller was told of ${wanted}.`;
  }

  // A transaction that was lost is made again later, and so out of its order.
  if (losses.touched.has(plan.id) && [...calls.values()].some(({ step }) => step.includes('transaction'))) return;
  const stands = (call: number, at: Entry): boolean =>
    typeof undoOf(call) === 'object' &&
    balance(ofCall(call, at.number).filter(({ isTooLate }) => !isTooLate)) > 0 &&
    !ofCall(call).some(({ isTooLate }) => isTooLate) &&
    replacements(call, at.number).length === 0;
  const undoneAlone = new Set([plan.reverse, ...nodes.flatMap((node) => (node.do === 'undo' ? node.call.id : []))]);

  for (const entry of entries.filter(({ isByHand, isTooLate }) => !isByHand && !isTooLate)) {
    if (entry.change > 0) {
      const left = entry.gone.find((call) => stands(call, entry));
      if (left !== undefined)
        yield `Call ${entry.call} was made while call ${left}, which the body had been told was gone, stood.`;
    } else if (!undoneAlone.has(entry.call) && !ofCall(entry.call).some(({ isTooLate }) => isTooLate)) {
      const later = entries.find(
        (other) => other.change > 0 && other.after.includes(entry.call) && stands(other.call, entry),
      );
      if (later) yield `Call ${entry.call} was undone before call ${later.call}, which came after it.`;
    }
  }
  const lastToldAt = told[0]?.at ?? 0;
  const afterwards = entries.find(
    (entry) => entry.at > lastToldAt && !entry.isByHand && !ofCall(entry.call).some(({ isTooLate }) => isTooLate),
  );
  if (afterwards && !reversal) yield `Call ${afterwards.call} changed at the receiver after the ending was told.`;
}

/** Whether the faults that happened can account for this page. */
function isCalledFor(world: World, { reason, step = '' }: Attention, saga: number | undefined): boolean {
  const { faults, books, losses } = world;
  const own = (name: RegExp): boolean => faults.has(name, saga);
  const wasDisturbed = own(/./) || faults.has(/dies|freezes|deploy|away|outage|statement/);
  const isLost = losses.haveBegun;
  const [, name = '', isUndo] = /^([\w-]+)(\.undo)?/.exec(step) ?? [];
  const manner = name && (isUndo ? stepPlan(name).undo : stepPlan(name).forward);

  switch (reason as string) {
    case 'in-doubt':
      return (
        isLost || (wasDisturbed && typeof manner === 'object' && !manner.hasLookup && manner.kind !== 'transaction')
      );
    case 'duplicate':
      // A report that comes after the key window may be of a request that left after it.
      if (faults.has(/freezes/) && typeof manner === 'object' && manner.kind === 'keyed') return true;
    // falls through
    case 'late-effect':
      // A sender that was frozen reports its effect after a person has dealt with it.
      if (faults.has(/freezes/) && world.operator.actedOn.has(saga)) return true;
      return own(/later than settle/) || losses.unwitnessed.has(saga ?? -1);
    case 'undo-refused':
      return own(/refused/);
    case 'irreversible':
      return books.of(saga ?? -1).length > 0;
    case 'abandoned':
      return own(/terminate/) || isLost;
    case 'unasked':
    case 'input-mismatch':
      // A hand-over must keep to the path. Only a fresh run reads again.
      if (own(/reads waver/) && own(/fresh run|terminate/)) return true;
      return own(/read changes/) || isLost || books.of(saga ?? -1).some(({ isByHand }) => isByHand);
    case 'step-changed':
      return faults.has(/deploy/);
    case 'lookup-failing':
      return own(/lookup|then refused/) || faults.has(/outage|freezes/);
    case 'overdue':
      return wasDisturbed || isLost || !!world.planOf(saga ?? -1).locks;
    case 'overrun':
      return own(/ignores/) || faults.has(/freezes/);
    case 'receiver-down':
      return faults.has(/./);
    default:
      return isLost && ['lost-commits', 'maybe-undone', 'not-redone'].includes(reason);
  }
}

function* ofLoss({ losses, operator }: World): Iterable<string> {
  const intervals = operator.told.flatMap(({ reason, message }) => {
    const [, from, to] = /commits from (\S+) to (\S+) may/.exec(message) ?? [];
    return reason === 'lost-commits' && from && to ? [[Date.parse(from), Date.parse(to)] as const] : [];
  });
  for (const loss of losses.intervals)
    if (!intervals.some(([from, to]) => from <= loss.from && to >= (loss.to ?? Infinity)))
      yield 'Commits were lost, and nobody was told of an interval that holds them.';
}

/** Each saga has its locks from its first effect to its last, and again for a reversal. */
function* ofLocks({ customers, books }: World): Iterable<string> {
  const stays = [...customers.values()].flatMap(({ plan: { id, locks }, reversal }) => {
    const late = new Set(books.of(id).flatMap(({ call, isTooLate }) => (isTooLate ? call : [])));
    const entries = books.of(id).filter(({ call, isByHand }) => !isByHand && !late.has(call));
    const isReversal = ({ number }: Entry): boolean => !!reversal && number >= reversal.entry;
    return [entries.filter((entry) => !isReversal(entry)), entries.filter(isReversal)].flatMap((part) =>
      locks && part.length > 0 ? { id, locks, from: part[0]?.number ?? 0, to: part.at(-1)?.number ?? 0 } : [],
    );
  });
  for (const one of stays) {
    const other = stays.find(
      ({ id, locks, from }) =>
        id !== one.id && from > one.from && from < one.to && locks.some((name) => one.locks.includes(name)),
    );
    if (other) yield `Sagas ${one.id} and ${other.id} share a lock, and interleaved.`;
  }
}

function* ofLimits({ receivers: { limitedLog } }: World): Iterable<string> {
  const { limit, per } = LIMITS.rate;
  if (limitedLog.some(({ atOnce }) => atOnce > LIMITS.concurrency)) yield "The receiver's concurrency was exceeded.";
  if (limitedLog.some(({ at }, index) => at - (limitedLog[index - limit]?.at ?? -Infinity) < per))
    yield "The receiver's rate was exceeded.";
}
