// Holds one saga's effects to what its body and its caller were told.
import { isDeepStrictEqual } from 'node:util';
import type { Outcome } from 'stepkey/client';
import type { StepReply, StepRequest } from '../engine/core/protocol';
import type { Exchange } from '../engine/core/witness';
import { balance, type Entry } from './books';
import { callsIn, nodesIn, type SagaPlan } from './case';
import { type Manner, stepPlan, type StepPlan } from './catalogue';
import type { Customer } from './customer';
import { refusedCalls } from './judge-races';
import type { World } from './world';

/** For this long after a loss, a step looks before its first send. */
const CAREFUL_MS = 86_400_000;

/** A call of the program, and what the books have of it. */
interface Account {
  id: number;
  step: StepPlan;
  entries: Entry[];
  /** The call that replaces it, if the program has one. */
  replacer?: Account | undefined;
}

export function* ofSaga(world: World, customer: Customer): Iterable<string> {
  const { plan, reversal } = customer;
  const everTold = asEnded(customer.told);
  // Nothing remembers an ending that was lost before a workflow had begun, so the caller's repeat may end otherwise.
  // So may the new run that follows a quarantine, since a lost transaction can fail when it is made again.
  const lostAt = world.losses.lostEndings.get(plan.id) ?? -1;
  const isRunAgain = world.operator.wasPaged(plan.id, 'quarantined');
  const told = everTold.filter(
    ({ askedAt, hasWitness }, index) =>
      (hasWitness && !isRunAgain) || askedAt > lostAt || index === everTold.length - 1,
  );
  const [first] = told;
  if (!first) return yield 'Its caller was never told an outcome.';
  if (!told.every(({ outcome }) => isDeepStrictEqual(outcome, first.outcome)))
    yield `Two endings: ${JSON.stringify(told)}`;

  const accounts = accountsOf(world, plan);
  for (const account of accounts) {
    const problems = [...ofRepeats(world, account), ...ofStanding(world, customer, first, account)];
    yield* problems.map((problem) => `Call ${account.id} (${account.step.name}) ${problem}`);
  }

  for (const { id } of refusedCalls(plan.program))
    if (world.books.of(plan.id, id).length > 0) yield `Call ${id} was sent for a race that must be refused.`;

  yield* ofPivot(world, plan, first.outcome);
  if (first.outcome.status === 'completed') {
    const kept = first.outcome.output as number[];
    yield* ofReversal(world, customer, accounts, kept);
  }

  // A reversal is of the calls that stood when it was asked for, and the run that follows a quarantine may make others.
  const isNewer = ({ entries }: Account): boolean =>
    isRunAgain && entries.some(({ change, number }) => change > 0 && number >= (reversal?.entry ?? Infinity));
  const ordered = accounts.filter((account) => hasOrder(world, plan, account) && !isNewer(account));
  yield* ofOrder(world, plan, ordered);
  const isAfterwards = ({ number, isByHand }: Entry): boolean =>
    !isByHand && number >= first.entry && number < (reversal?.entry ?? Infinity);
  const afterwards = ordered.find(({ entries }) => entries.some(isAfterwards));
  if (afterwards) yield `Call ${afterwards.id} changed at the receiver after the ending was told.`;
}

/** It goes by what the runs of the saga and of its descendants were told. */
function* ofPivot({ workflows, operator }: World, { id }: SagaPlan, outcome: Outcome): Iterable<string> {
  for (const { exchanges, info } of workflows.family(id)) {
    const at = exchanges.findIndex(
      ({ reply }) => (reply as StepReply | { is: 'pivoted' } | undefined)?.is === 'pivoted',
    );
    if (at < 0 || operator.overruled.has(id)) continue;
    if (outcome.status === 'compensated') yield 'It was rolled back after a pivot.';
    // A later run is also told of what failed before the pivot.
    const isFirstRun = info.runId === 'run-0' && !(exchanges[0]?.reply as { direct?: true } | undefined)?.direct;
    for (const { type, request, reply } of (isFirstRun ? exchanges.slice(at) : []) as Exchange<
      StepRequest,
      StepReply
    >[]) {
      const hasGivenUp = reply?.is === 'failed' && reply.failure.code === 'retries_exhausted';
      if (hasGivenUp && request.do === 'run' && !request.attempt && !request.child)
        yield `${type} gave up after a pivot.`;
    }
  }
}

/** The answers as they would have been with no reversal, which `ofReversal` judges by itself. */
function asEnded(told: Customer['told']): Customer['told'] {
  let completed: Outcome | undefined;
  return told.map(({ outcome, ...rest }) => {
    if (outcome.status === 'completed') completed = { status: 'completed', output: outcome.output };
    return { ...rest, outcome: outcome.status === 'compensated' ? outcome : (completed ?? outcome) };
  });
}

/** A caller is told of a reversal just what the books show. `kept` are the calls that the saga's output names. */
function* ofReversal(world: World, customer: Customer, accounts: Account[], kept: number[]): Iterable<string> {
  const { losses, operator } = world;
  const { plan, told, atRest } = customer;
  // The ledger cannot answer for what it has lost without a witness.
  if (losses.lostWhole.has(plan.id) || world.books.of(plan.id).some(losses.isUnwitnessed)) return;
  const isReplaced = ({ replacer }: Account): boolean => !!replacer?.entries.some(({ change }) => change > 0);
  const toUndo = accounts.filter((one) => kept.includes(one.id) && one.step.undo !== 'none' && !isReplaced(one));
  const children = nodesIn(plan.program).filter((node) => node.do === 'child');
  // A child's fallback is its parent's own code.
  const callsOf = (some: typeof children): number[] => callsIn(some.flatMap(({ body }) => body)).map(({ id }) => id);
  const ofChildren = new Set(callsOf(children));

  for (const { outcome, entry, at } of told) {
    if (outcome.status === 'compensated') continue;
    // The books no longer have a transaction that had landed by then, and was lost afterwards.
    const isLostSince = (lost: Entry): boolean =>
      lost.saga === plan.id &&
      losses.intervals.some(({ from, to = Infinity }) => from <= lost.at && lost.at <= at && at <= to);
    if (losses.transactions.some(isLostSince)) continue;
    const isUndo = ({ change, isByHand, number }: Entry): boolean => change < 0 && !isByHand && number < entry;
    const since = customer.reversal?.entry ?? Infinity;
    const undone = toUndo.filter(({ entries }) =>
      entries.some((one) => isUndo(one) && one.number >= since && !undoesSpare(one, entries)),
    );
    const unnamed = undone.flatMap(({ id, step }) => (ofChildren.has(id) ? [] : step.name));
    // The run that follows a quarantine may end without a call that was reversed after the first ending.
    const leftOut = operator.wasPaged(plan.id, 'quarantined') ? accounts.filter(({ id }) => !kept.includes(id)) : [];
    const ofFirstEnding = leftOut.filter(({ entries }) => entries.some((one) => isUndo(one) && one.number >= since));
    for (const { step, id } of outcome.reversed ?? []) {
      if (step === 'child:part') {
        const node = Number(/\.(\d+)$/.exec(id)?.[1]);
        const inIt = callsOf(children.filter((child) => child.id === node));
        if (toUndo.some((one) => inIt.includes(one.id) && !undone.includes(one)))
          yield 'Its caller was told that a child was reversed, and some of it was not undone.';
      } else if (unnamed.includes(step)) unnamed.splice(unnamed.indexOf(step), 1);
      else if (!ofFirstEnding.some((one) => one.step.name === step))
        yield `Its caller was told that ${step} was reversed, and no such undo had landed.`;
    }
    const left = toUndo.find((one) => !undone.includes(one));
    if (outcome.status === 'reversed' && left) yield `It was said to be reversed, and call ${left.id} was not undone.`;

    // An undo that a person has skipped may have landed, unknown to the engine.
    if (outcome !== atRest?.outcome || operator.skippedIn.has(plan.id)) continue;
    if (unnamed.length > 0) yield `Its caller was not told that ${unnamed.join(', ')} had been reversed.`;
    // A child that has nothing to undo stands all the same, until it is asked for.
    const isAllAsked = plan.reverse === 'all' || children.length === 0;
    if (outcome.status === 'completed' && undone.length > 0 && !left && isAllAsked)
      yield 'It was said to be completed, and all of it had been reversed.';
  }
  if (atRest?.outcome && atRest.listed && atRest.listed !== atRest.outcome.status)
    yield `It is listed as ${atRest.listed}, and its caller was told ${atRest.outcome.status}.`;
}

/** Whether this undo is of an effect that came late beside its retry's, and so is no part of a reversal. */
function undoesSpare({ forwardKey }: Entry, entries: Entry[]): boolean {
  const effects = entries.filter(({ change }) => change > 0);
  const own = effects.filter(({ key }) => key === forwardKey);
  return own.length > 0 && own.length < effects.length && own.every(({ isTooLate }) => isTooLate);
}

function accountsOf({ books }: World, { id: saga, program }: SagaPlan): Account[] {
  const nodes = nodesIn(program);
  const accounts = nodes.flatMap((node): Account | [] =>
    node.do === 'call' ? { id: node.id, step: stepPlan(node.step), entries: books.of(saga, node.id) } : [],
  );
  const find = (call: number) => accounts.find(({ id }) => id === call) as Account;
  for (const node of nodes) if (node.do === 'replace') find(node.call.id).replacer = find(node.by.id);
  return accounts;
}

function* ofRepeats({ losses, times }: World, { step, entries }: Account): Iterable<string> {
  // If a lost transaction is made again only by a person's retry, that is another effect, with an undo of its own.
  const undoesLost = ({ forwardKey }: Entry): boolean =>
    losses.transactions.some(({ key }) => key === forwardKey) && !entries.some(({ key }) => key === forwardKey);
  const byEngine = entries.filter((entry) => !entry.isByHand && !undoesLost(entry));
  // The manual says that a saga which was lost whole repeats a request if neither a lookup nor its key can stop it.
  const mayBeRepeated = (entry: Entry, next: Entry | undefined, { kind, hasLookup }: Manner): boolean =>
    !!next &&
    losses.lostWhole.has(entry.saga) &&
    // A slow request of the lost run can land after its repeat's.
    [entry, next].some(losses.isUnwitnessed) &&
    // Neither helps if a person's retry, which gave it another key, was lost with it.
    (entry.key !== next.key ||
      ((!hasLookup || next.at - entry.at >= CAREFUL_MS) &&
        (kind !== 'keyed' || next.at - entry.at >= times.keyWindow)));
  // An effect that came too late and was undone may have a successor, under the key of an operator's retry.
  const lateEffects = entries.filter(({ isTooLate, change }) => isTooLate && change > 0).length;

  for (const [change, manner] of [[1, step.forward] as const, [-1, step.undo as Manner] as const]) {
    const alike = byEngine.filter((entry) => entry.change === change);
    const counted = alike.filter((entry, index) => !entry.isTooLate && !mayBeRepeated(entry, alike[index + 1], manner));
    if (counted.length - (change < 0 ? lateEffects : 0) > 1)
      yield `was ${change > 0 ? 'done' : 'undone'} ${alike.length} times.`;
  }
}

function* ofStanding(
  world: World,
  { plan, reversal }: Customer,
  { outcome, at }: Customer['told'][number],
  account: Account,
): Iterable<string> {
  const { losses } = world;
  const { id, step, entries, replacer } = account;
  const unwitnessed = [...entries, ...(replacer?.entries ?? [])].filter(losses.isUnwitnessed);
  // Only the notice of the interval speaks of these.
  if (unwitnessed.some(({ isByHand }) => isByHand)) return;
  const isRepeat = unwitnessed.length > 0 && losses.lostWhole.has(plan.id);

  const replacements = replacer?.entries.filter(({ change }) => change > 0) ?? [];
  if (replacements.length > 0) {
    const isUndone = entries.some(({ change, isByHand }) => change < 0 && !isByHand);
    if (isUndone && !isRepeat && replacements.some(({ isTooLate }) => !isTooLate))
      yield 'was both replaced and undone.';
    return;
  }
  const isCompleted = outcome.status === 'completed';
  const isReversed = reversal?.isAccepted && (plan.reverse === 'all' || plan.reverse === id);
  const isKept = isCompleted && (outcome.output as number[]).includes(id);
  const wanted = isKept && !(isReversed && typeof step.undo === 'object') ? 1 : 0;
  const left = balance(entries);
  const mayStay = left === 1 && (step.undo === 'none' || hasUnseenTwin(world, account));
  // A repeat may leave the first run's effects standing. But while it looks before it sends, it must not go on from one
  // that the first had undone.
  const hasLooked = step.forward.hasLookup && entries.every((one) => !one.isTooLate && at - one.at < CAREFUL_MS);
  const isExcused = isRepeat && !(hasLooked && wanted > 0 && left <= 0);
  if (left !== wanted && !mayStay && !isExcused)
    yield `has ${left} effects standing where the caller was told of ${wanted}.`;
}

/** Whether an undo by key was sent for a write that an SDK had made twice, and word of that never reached the ledger. */
function hasUnseenTwin({ faults, losses, recordedResends }: World, { step, entries }: Account): boolean {
  const twin = entries.find(({ isTooLate, change }) => isTooLate && change > 0);
  if (!twin || step.forward.hasLookup || typeof step.undo !== 'object' || !step.undo.byKey) return false;
  if (!entries.some(({ forwardKey }) => forwardKey === twin.key)) return false;
  return losses.touched.has(twin.saga) || (!recordedResends.has(twin.key) && faults.has(/dies|freezes|away|statement/));
}

/** An effect that broke `settle` comes when it likes. What a loss took is made again later, or not at all. */
function hasOrder({ losses, operator }: World, plan: SagaPlan, { id, entries, replacer }: Account): boolean {
  const isRedone = losses.transactions.some(({ saga, call }) => saga === plan.id && [id, replacer?.id].includes(call));
  const isUnwitnessed = [...entries, ...(replacer?.entries ?? [])].some(losses.isUnwitnessed);
  // The ledger may not have listed it, so that a person took it back when the saga had ended.
  const isUnlisted = operator.wasPaged(plan.id, 'quarantined') && entries.some(({ isByHand }) => isByHand);
  return !isUnlisted && !isRedone && !isUnwitnessed && !entries.some(({ isTooLate }) => isTooLate);
}

function* ofOrder({ losses }: World, { id: saga, program, reverse }: SagaPlan, accounts: Account[]): Iterable<string> {
  // A child can fail when it makes a lost transaction again, and then rolls back although its parent had gone on.
  const lost = losses.transactions.flatMap((entry) => (entry.saga === saga ? entry.call : []));
  const ofRedone = nodesIn(program)
    .map((node) => (node.do === 'child' ? callsIn(node.body).map(({ id }) => id) : []))
    .filter((calls) => calls.some((id) => lost.includes(id)));
  const undoneAlone = new Set([
    reverse,
    ...ofRedone.flat(),
    ...nodesIn(program).flatMap((node) => (node.do === 'undo' ? node.call.id : [])),
  ]);
  const standingAt = ({ number }: Entry): Account[] =>
    accounts.filter(
      ({ step, entries, replacer }) =>
        typeof step.undo === 'object' &&
        balance(entries.filter((entry) => entry.number < number)) > 0 &&
        !replacer?.entries.some((entry) => entry.change > 0 && entry.number < number),
    );

  for (const entry of accounts.flatMap(({ entries }) => entries).filter(({ isByHand }) => !isByHand)) {
    if (entry.change > 0) {
      const left = standingAt(entry).find(({ id }) => entry.gone.includes(id));
      if (left)
        yield `Call ${entry.call} was made while call ${left.id}, which the body had been told was gone, stood.`;
    } else if (!undoneAlone.has(entry.call)) {
      const later = standingAt(entry).find(({ entries }) =>
        entries.some(({ change, after }) => change > 0 && after.includes(entry.call)),
      );
      if (later) yield `Call ${entry.call} was undone before call ${later.id}, which came after it.`;
    }
  }
}
