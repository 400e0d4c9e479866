// Serves the rows that stand for child sagas. The call's row is claimed under the parent's fence, as a step's is. Whoever
// then finds it open records the child if the ledger lacks it, so a child is never started behind its parent's back. The
// child's ending closes the row, and its undo is a reversal.
import { retryOf } from '../core/children';
import type { Parent } from '../core/dispatch';
import { clamp } from '../core/duration';
import { ignoring, InputMismatch, NotFound } from '../core/errors';
import { restore, store } from '../core/json';
import { failure, hasCompleted, hasEnded, type Failure, type Stop } from '../core/outcome';
import { listOf, stepLabel } from '../core/text';
import { acceptReversal } from '../ledger/decisions';
import { Quarantined, Unrecovered } from '../ledger/failures';
import { markUnlisted } from '../ledger/restoring';
import {
  changeSaga,
  fenceSaga,
  findSaga,
  outcomeOf,
  readRecord,
  readSaga,
  rollBackSaga,
  startSaga,
} from '../ledger/sagas';
import { claimStep, readStep, writeStep } from '../ledger/steps';
import {
  AT_WORK,
  identityOfChild,
  inputOfChild,
  isChildOf,
  valuesOfChild,
  valuesOfUndo,
  type ChildRequest,
} from '../model/child';
import {
  hasEffect,
  irreversibleIn,
  isDecided,
  persists,
  standingIn,
  supersededIn,
  takesInput,
  undoneIn,
} from '../model/facts';
import { replaced, skipped } from '../model/interventions';
import type { SagaRow, StepRow, StepView, Terms } from '../model/rows';
import { failed, landed, notUndone, WITHOUT_OUTPUT } from '../model/transitions';
import type { RunnerContext, StepCall } from './context';
import { failureOf, fenceOf, mismatch, stepChanged, type Verdict } from './verdict';

type Child = NonNullable<Terms['child']>;

const MAX_DEPTH = 16;
const [SHORTEST_POLL_MS, LONGEST_POLL_MS] = [100, 300_000];
/** The run that completed a child has closed by then, and so no longer keeps its reversal from getting a run. */
const CLOSING_MS = 10_000;
const GIVEN_UP = failure('cancelled', 'Its parent has given it up.');
const WAS_REVERSED = failure('undone', 'It had been reversed, in commits that the ledger lost.');

const childIn = ({ terms }: StepRow): Child => terms.child as Child;

function waitOn({ row, now }: StepView): Verdict {
  const ms = clamp((now - row.claimedAt) / 4, SHORTEST_POLL_MS, LONGEST_POLL_MS);
  return { is: 'wait', key: row.key, ms, on: `child ${childIn(row).id}`, sent: false, isPoll: true, line: 'back' };
}

/** One turn of a body's call of a child. */
export async function callChild(
  runner: RunnerContext,
  call: StepCall & ChildRequest,
  generation = 0,
): Promise<Verdict> {
  const { db } = runner;
  const { sagaId, name, callId } = call;
  const address = { sagaId, name, callId, undoes: null, generation };
  const key = await runner.keyOf(address);
  const claim = (parent: SagaRow) => {
    const refusal = whyNotAllowed(parent, call);
    const progress = refusal ? ({ state: 'failed', sends: 0, failure: refusal } as const) : AT_WORK;
    return claimStep(db, { key, ...address, ...valuesOfChild(parent, call, generation), ...progress });
  };
  const claimed = (await readStep(db, key)) ?? (await claim(await readSaga(db, sagaId)));
  if (typeof claimed !== 'object') return runner.whyRefused(call, key);
  if (claimed.row.replaced) return callChild(runner, call, generation + 1);

  const given = inputOfChild(call);
  if (!takesInput(claimed.row, given.fingerprint)) return fenceOf(claimed) ?? mismatch(claimed, given);
  // Even when fenced, a call sees its own row through, so that the rollback finds it settled.
  const view = await unlessUnrecovered(claimed, () => settle(runner, claimed, false));
  if ('is' in view) return view;
  const fenced = fenceOf(view);
  if (fenced) return fenced;
  const [why, child] = [failureOf(view.row), childIn(view.row).id];
  return why
    ? { is: 'failed', key, failure: why, child }
    : { is: 'landed', key, output: restore(view.row.output), sent: false, child };
}

function whyNotAllowed(parent: SagaRow, { name, child }: ChildRequest): Failure | undefined {
  const above = parent.dispatch?.parent;
  if (child.refusal) return failure('invalid_input', child.refusal);
  if (child.locks && (parent.locks ?? above?.isLocked)) {
    const why = `${name} names a lock while an ancestor holds one, and the line for it could wait on that ancestor.`;
    return failure('invalid_input', `${why} Name the lock in the ancestor.`);
  }
  if ((above?.depth ?? 0) < MAX_DEPTH) return undefined;
  return failure('too_large', `${name} would have over ${MAX_DEPTH} ancestors. Start children side by side.`);
}

/** One turn of a row that no call is asking for. A `closer` wants it ended, whatever its saga is doing. */
export async function followChild(runner: RunnerContext, view: StepView, isCloser: boolean): Promise<Verdict> {
  if (view.row.state !== 'open') return { is: 'done' };
  const turn = () => (view.row.undoes ? reverse(runner, view) : settle(runner, view, isCloser));
  const after = await unlessUnrecovered(view, turn);
  return 'is' in after ? after : { is: 'done' };
}

/** One turn of the undo of a child that has completed. */
export async function undoChild(runner: RunnerContext, effect: StepView): Promise<Verdict> {
  const { sagaId, name, callId, key: undoes } = effect.row;
  const address = { sagaId, name, callId, undoes, generation: 0 };
  const draft = { key: await runner.keyOf(address), ...address, ...valuesOfUndo(effect.row), ...AT_WORK };
  const claimed = await claimStep(runner.db, draft);
  // A person has just skipped it. The next turn finds that.
  if (typeof claimed !== 'object') return waitOn(effect);
  const view =
    claimed.row.state === 'open' ? await unlessUnrecovered(claimed, () => reverse(runner, claimed)) : claimed;
  if ('is' in view) return view;
  return view.row.state === 'landed'
    ? { is: 'done', key: view.row.key, child: childIn(view.row).id }
    : { is: 'done', skipped: true };
}

/** A child that cannot move after lost commits tells a person itself, if it needs one. Its parent only waits. */
const unlessUnrecovered = (view: StepView, turn: () => Promise<StepView | Verdict>): Promise<StepView | Verdict> =>
  turn().catch((error: unknown) => {
    const isOfChild =
      (error instanceof Unrecovered || error instanceof Quarantined) && error.sagaId !== view.row.sagaId;
    if (isOfChild) return waitOn(view);
    throw error;
  });

/** Gives the call's row once it has ended. */
async function settle(runner: RunnerContext, view: StepView, isCloser: boolean): Promise<StepView | Verdict> {
  const { row, now } = view;
  if (row.state === 'landed' && row.lost?.undo) return confirm(runner, view);
  if (row.state !== 'open') return view;
  const child = await recovered(runner, (await findSaga(runner.db, childIn(row).id)) ?? (await record(runner, row)));
  const close = (next: StepRow) => write(runner, view, { ...next, lost: undefined });
  if (!isChildOf(row, child)) {
    const why = `${child.id} was not started by this call, so this saga could not undo it. Give the child a key of its own.`;
    return close(failed(row, failure('not_owned', why), now));
  }

  if (isDecided(child) && !child.flagged) {
    const outcome = outcomeOf(child);
    if (outcome.status !== 'compensated' && !outcome.reversed)
      return close(landed(row, { output: store(outcome, 'The output'), fixedOutput: null }, now));
    const why = outcome.status === 'compensated' ? failure(outcome.code, outcome.reason) : WAS_REVERSED;
    return close({ ...failed(row, why, now), left: listOf(await leftBy(runner, child.id)) || undefined });
  }
  const isFenced = view.status !== 'running' || !!view.cutOff;
  // The saga had gone on from this child before a loss, so later effects must be undone first. Its undo stops it then.
  if (child.status === 'running' && isFenced && row.lost?.heard === 'answer')
    return close(landed(row, WITHOUT_OUTPUT, now));
  if (child.status === 'running' && (isFenced || isCloser))
    return (await cancel(runner, view, child, isFenced)) ?? settle(runner, view, isCloser);
  if (!child.started) await runner.children?.tell(child.id);
  return waitOn(view);
}

/** The effects of a saga and its descendants that no undo has taken back: they need none, or a person took them on. */
async function leftBy(runner: RunnerContext, id: string): Promise<string[]> {
  const { steps = [] } = (await readRecord(runner.db, id).catch(ignoring(NotFound))) ?? {};
  const [undone, superseded] = [undoneIn(steps), supersededIn(steps)];
  const left: string[] = [];
  for (const row of steps) {
    if (row.left) left.push(row.left);
    if (row.undoes || row.terms.isRead || !hasEffect(row)) continue;
    if (row.terms.child) left.push(...(await leftBy(runner, row.terms.child.id)));
    else if (!undone.has(row.key) && !superseded.has(row.key)) left.push(stepLabel(row.name, row.callId));
  }
  return left;
}

async function recovered({ db }: RunnerContext, child: SagaRow): Promise<SagaRow> {
  if (!child.needsRecovery) return child;
  await db.recover(child.id);
  return readSaga(db, child.id);
}

/** If the row has moved on, another turn has closed it, or the next one will. */
async function write({ db }: RunnerContext, view: StepView, next: StepRow): Promise<StepView | Verdict> {
  const after = await writeStep(db, view.row, next);
  return after.row.state === 'open' ? waitOn(after) : after;
}

/** Records the child of an open row, and gives whichever saga then has its id. */
async function record({ db, children }: RunnerContext, row: StepRow): Promise<SagaRow> {
  const { id, key, locks, taskQueue, priority, keepMs, isRaced } = childIn(row);
  const saga = await readSaga(db, row.sagaId);
  if (saga.checked > 0) {
    if (!children) throw new Unrecovered(id);
    await children.recall(id);
  }
  const above = saga.dispatch?.parent;
  const parent: Parent = {
    id: saga.id,
    key: row.key,
    retry: retryOf(above, row.generation),
    depth: (above?.depth ?? 0) + 1,
    isRaced,
    isLocked: saga.locks ? true : above?.isLocked,
    persists: (persists(saga) && !row.terms.attempt) || undefined,
  };
  const inherited = (saga.dispatch?.priority ?? priority) && { ...saga.dispatch?.priority, ...priority };
  const start = {
    identity: identityOfChild(saga, row.name, key, row.generation),
    queue: taskQueue ?? saga.queue,
    input: restore(row.input),
    fixedInput: row.fixedInput,
    locks,
    dispatch: { parent, keepMs, priority: inherited, trace: saga.dispatch?.trace },
    started: false,
  };
  // It may have run before, in lost commits, and have no workflow left to say what it did.
  const unlisted = row.lost?.heard === 'call' ? undefined : row.lost;
  try {
    if (!unlisted) return (await startSaga(db, start)).saga;
    return await db.transaction(async (sql) => {
      const { saga: child, created } = await startSaga(sql, start);
      if (created) await markUnlisted(sql, id, unlisted);
      return child;
    });
  } catch (error) {
    if (error instanceof InputMismatch) return readSaga(db, id);
    throw error;
  }
}

/**
 * A parent is fenced only when no pivot below it stands in the way, or a person has overruled it. A child that has merely
 * lost a race may refuse, and then runs to its end. Nothing, if this has ended the child.
 */
async function cancel(
  runner: RunnerContext,
  view: StepView,
  { id, failure }: SagaRow,
  isFenced: boolean,
): Promise<Verdict | undefined> {
  const stop: Stop = isFenced ? { ...GIVEN_UP, pastPivot: true } : GIVEN_UP;
  const { saga, irreversible } = await fenceSaga(runner.db, id, stop);
  if (irreversible) return isFenced ? cannotUndo(view, irreversible) : waitOn(view);
  // With no workflow yet, it has nothing to undo, and needs none.
  if (!saga.started && hasEnded((await rollBackSaga(runner.db, id)).saga.status)) return undefined;
  if (!failure) await runner.children?.tell(id);
  return waitOn(view);
}

function cannotUndo({ row }: StepView, effects: { name: string; callId: string }[]): Verdict {
  const labels = effects.slice(0, 5).map(({ name, callId }) => stepLabel(name, callId));
  const detail = `It is to be undone, and has the irreversible ${labels.join(', ')}.`;
  return { is: 'blocked', key: row.undoes ?? row.key, reason: 'irreversible', detail };
}

/** The parent has left quarantine, and lost commits may have held this child's undo. */
async function confirm(runner: RunnerContext, view: StepView): Promise<StepView | Verdict> {
  const child = await recovered(runner, await readSaga(runner.db, childIn(view.row).id));
  if (!isDecided(child)) return waitOn(view);
  const isGone = !hasCompleted(child.status) || !!child.reversedCalls;
  return write(runner, view, { ...notUndone(view.row), ...(isGone && { skipped: true, failure: WAS_REVERSED }) });
}

/** Gives the undo's row once nothing of the child is left to undo. */
async function reverse(runner: RunnerContext, view: StepView): Promise<StepView | Verdict> {
  const { db, children } = runner;
  const { row, now } = view;
  const { id } = childIn(row);
  const blocked = (detail: string): Verdict => stepChanged(row.undoes ?? '', detail);
  const seen = await findSaga(db, id);
  if (!seen || !isChildOf(row, seen)) return blocked(`The ledger no longer has ${id}.`);
  const child = await recovered(runner, seen);
  if (child.status === 'running') return (await cancel(runner, view, child, true)) ?? reverse(runner, view);
  if (child.reversing && now - row.claimedAt < CLOSING_MS) await children?.tell(id);
  if (!isDecided(child)) return waitOn(view);

  const found = await readRecord(db, id);
  const irreversible = irreversibleIn(found);
  if (irreversible.length > 0) return cannotUndo(view, irreversible);
  // A late effect is the reconciler's to undo.
  const keys = standingIn(found).flatMap(({ key, terms, late }) => (terms.undo === 'effect' && !late ? key : []));
  if (keys.length > 0) {
    if (child.expired) return blocked(`The values that the undos of ${id} need have been erased.`);
    // As in a rollback, nothing is vetted: an undo that cannot be run goes to a person.
    await acceptReversal(db, id, keys);
    await children?.tell(id);
    return waitOn(view);
  }

  const clean = { ...row, lost: undefined };
  const isWhole = !found.steps.some((one) => one.skipped && one.state === 'landed' && one.terms.undo !== 'none');
  if (isWhole) return write(runner, view, landed(clean, WITHOUT_OUTPUT, now));
  // Only an undo that landed counts, and a person has taken some of this one on.
  return changeSaga(db, row.sagaId, async (sql) => {
    const after = await writeStep(sql, row, replaced(clean, now));
    if (after.row.state === 'open') return waitOn(after);
    const effect = await readStep(sql, row.undoes ?? '');
    if (effect) await writeStep(sql, effect.row, skipped(effect.row));
    return after;
  });
}
