// Holds a finished world to the promise. It reads the receivers' books and what callers and people were told, and
// nothing of the ledger but its list of unfinished sagas.
import type { Attention } from 'stepkey/client';
import type { Entry } from './books';
import { nodesIn } from './case';
import { LIMITS, stepPlan } from './catalogue';
import { hasOwnTimeout, mayBeRefused, mayLoseTrack } from './judge-races';
import { ofSaga } from './judge-saga';
import { EPOCH, MINUTE } from './time';
import type { World, Wrong } from './world';

/** The soonest that the defaults of `attentionAfter` tell a person. */
const OVERDUE_MS = { step: 15 * MINUTE, undo: 10 * MINUTE, held: 10 * MINUTE, receiver: MINUTE };

export function judge(world: World): Wrong[] {
  const { operator, losses } = world;
  const wrongs = [...world.wrongs];
  const add = (saga: number | undefined, problems: Iterable<string>): void => {
    for (const problem of problems) wrongs.push({ saga, problem });
  };

  for (const customer of world.customers.values()) add(customer.plan.id, ofSaga(world, customer));
  for (const attention of operator.told) {
    const saga = operator.sagaOf(attention);
    if (!isCalledFor(world, attention, saga))
      add(saga, [`Needless attention (${attention.reason}): ${attention.message}`]);
  }
  add(undefined, [...ofLoss(world), ...ofLocks(world), ...ofLimits(world)]);
  // Nothing can keep the promise for a saga that moves on a ledger which nobody knows to have gone back.
  return wrongs.filter(({ saga }) => saga === undefined || !losses.unaware.has(saga));
}

/** Whether the faults that happened can account for this page. */
function isCalledFor(world: World, attention: Attention, saga: number | undefined): boolean {
  const { reason, step = '', message } = attention;
  const since = Date.parse(attention.since);
  const age = since - EPOCH;
  const { faults, books, losses, operator } = world;
  const own = (name: RegExp): boolean => faults.has(name, saga);
  const wasDisturbed = own(/./) || faults.has(/dies|freezes|deploy|away|outage|statement/);
  const isLost = losses.haveBegun;
  const isSuspected = isLost || (faults.has(/failover/) && !world.isSynchronous);
  const wasQuarantined = operator.wasPaged(saga, 'quarantined');
  // A remedy, such as the retry of a failed step, makes a fresh run too.
  const hasRunAfresh = own(/fresh run|terminate/) || world.workflows.all(attention.workflowId).length > 1;
  const program = saga === undefined ? [] : world.planOf(saga).program;
  const [, name = '', isUndo] = /^([\w-]+)(\.undo)?/.exec(step) ?? [];
  // A read is in no catalogue.
  const manner = name && (isUndo ? stepPlan(name)?.undo : stepPlan(name)?.forward);

  switch (reason as string) {
    case 'in-doubt':
      // A loss may have taken a person's retry, under a key that no lookup asks about.
      if (isSuspected && message.includes('retried')) return true;
      return (
        (wasDisturbed || isSuspected) &&
        typeof manner === 'object' &&
        !manner.hasLookup &&
        manner.kind !== 'transaction'
      );
    case 'duplicate':
      // A report that comes after the key window may be of a request that left after it.
      if (faults.has(/freezes/) && typeof manner === 'object' && manner.kind === 'keyed') return true;
    // falls through
    case 'late-effect':
      // A sender that was frozen reports its effect after a person has dealt with it.
      if (faults.has(/freezes/) && world.operator.actedOn.has(saga)) return true;
      return own(/later than settle|SDK resends$/) || books.of(saga ?? -1).some(losses.isUnwitnessed);
    case 'undo-refused':
      return own(/refused/);
    case 'irreversible':
      // The page may be older than the loss that took its effect.
      if (losses.transactions.some((entry) => entry.saga === saga)) return true;
      return books.of(saga ?? -1).length > 0 || nodesIn(program).some((node) => node.do === 'pivot');
    case 'abandoned':
      return own(/terminate/) || wasQuarantined;
    case 'unasked':
    case 'input-mismatch':
      // A hand-over must keep to the path. Only a fresh run reads again, or starts a timer again.
      if ((own(/reads waver/) || hasOwnTimeout(program)) && hasRunAfresh) return true;
      // A call that is held for another branch is told of in the end, as any other that does not get on.
      if (reason === 'unasked' && wasDisturbed && ageOfRun(world, attention) >= OVERDUE_MS.held) return true;
      return own(/read changes/) || isLost || wasQuarantined || books.of(saga ?? -1).some(({ isByHand }) => isByHand);
    case 'lost-race':
      return mayLoseTrack(program);
    case 'repeated-event':
      return nodesIn(program).some((node) => node.do === 'listen' && node.isRepeated);
    case 'stuck':
      return mayBeRefused(program);
    case 'step-changed':
    case 'not-reversed':
      return faults.has(/deploy/);
    case 'lookup-failing':
      // A lookup's refusal counts only if the request is known to have been accepted, and a loss can take that.
      if (isLost && world.receivers.hasRefused(attention.key ?? '')) return true;
      return own(/lookup|then refused/) || faults.has(/outage|freezes/);
    case 'overdue':
      return (wasDisturbed || isSuspected) && age >= (isUndo ? OVERDUE_MS.undo : OVERDUE_MS.step);
    case 'overrun':
      return own(/ignores/) || faults.has(/freezes/);
    case 'receiver-down':
      return faults.has(/./) && (isLost || wasSilent(world, since));
    case 'quarantined':
      // A run that is alive vouches for its saga, if the workers have its steps.
      if (message.includes('its caller'))
        return isLost || (isSuspected && !!world.customers.get(saga ?? -1)?.hasLostCaller);
      // No run can say whether a completion that it got no answer to was granted.
      if (isSuspected && message.includes('may have ended') && hasUnansweredEnding(world, saga)) return true;
      return (isSuspected && faults.has(/deploy/)) || (isLost && losses.touched.has(saga ?? -1));
    case 'maybe-undone':
    case 'maybe-replaced':
      return isLost || wasQuarantined;
    case 'lost-commits':
      return saga === undefined ? isSuspected : wasQuarantined || losses.lostWhole.has(saga);
    default:
      return false;
  }
}

/** How long the saga's run had been going when this was raised. */
function ageOfRun({ workflows }: World, { workflowId, since }: Attention): number {
  const ages = workflows.all(workflowId).map(({ info }) => Date.parse(since) - info.startedAt);
  return ages.findLast((age) => age >= 0) ?? 0;
}

const hasUnansweredEnding = (world: World, saga: number | undefined): boolean =>
  world.workflows
    .all()
    .some(
      ({ info, exchanges }) =>
        world.sagaIn([info.id]) === saga && exchanges.some(({ type, reply }) => type === 'stepkey.complete' && !reply),
    );

/** Whether the limited receiver had given no good answer for long enough when its outage was told of. */
const wasSilent = ({ receivers }: World, since: number): boolean =>
  !receivers.limitedAnswers.some((at) => at > since - OVERDUE_MS.receiver && at < since);

function intervalOf({ reason, message }: Attention): (readonly [from: number, to: number])[] {
  const [, from, to] = /commits from (\S+) to (\S+) may/.exec(message) ?? [];
  return reason === 'lost-commits' && from && to ? [[Date.parse(from), Date.parse(to)]] : [];
}

function* ofLoss({ losses, operator }: World): Iterable<string> {
  const intervals = operator.told.flatMap(intervalOf);
  // With no sign from the host, it takes a process that has heard of one of those commits, and is still there.
  for (const loss of losses.intervals.filter(({ hasSign, isWitnessed }) => hasSign || isWitnessed))
    if (!intervals.some(([from, to]) => from <= loss.from && to >= (loss.to ?? Infinity)))
      yield 'Commits were lost, and nobody was told of an interval that holds them.';
  // An answer from before a loss can reach its run after the recovery. The run then knows what the ledger does not.
  const isEcho = ({ message, since }: Attention): boolean =>
    message.startsWith('A run remembers') &&
    losses.intervals.some(({ to = 0 }) => Math.abs(Date.parse(since) - to) < MINUTE);
  const notices = new Set(operator.told.filter((one) => !isEcho(one)).flatMap((one) => intervalOf(one).map(String)));
  if (notices.size > Math.max(losses.intervals.length, 1)) yield 'One loss had several notices.';
}

/** Each saga has its locks from its first effect to its last, and again for a reversal. */
function* ofLocks({ customers, books, losses, operator }: World): Iterable<string> {
  const stays = [...customers.values()].flatMap(({ plan: { id, locks }, reversal }) => {
    // Its place in the line was lost with it.
    if (losses.lostWhole.has(id) || losses.unaware.has(id)) return [];
    const late = new Set(books.of(id).flatMap(({ call, isTooLate }) => (isTooLate ? call : [])));
    // The next in line may have begun after its lost ending, and so before the run that follows its quarantine.
    const until = (operator.wasPaged(id, 'quarantined') && losses.lostEndings.get(id)) || Infinity;
    const entries = books
      .of(id)
      .filter(
        ({ call, at, isByHand, isTransaction }) =>
          !isByHand && at < until && !late.has(call) && !(isTransaction && losses.touched.has(id)),
      );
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

function* ofLimits({ receivers, losses }: World): Iterable<string> {
  const { limit, per } = LIMITS.rate;
  // A loss takes the passes of the requests just before it.
  const limitedLog = receivers.limitedLog.filter(
    ({ at }) => !losses.intervals.some(({ to = 0 }) => to <= at && at < to + per),
  );
  if (limitedLog.some(({ atOnce }) => atOnce > LIMITS.concurrency)) yield "The receiver's concurrency was exceeded.";
  if (limitedLog.some(({ at }, index) => at - (limitedLog[index - limit]?.at ?? -Infinity) < per))
    yield "The receiver's rate was exceeded.";
}
