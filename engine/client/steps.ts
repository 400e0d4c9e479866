// What a client can do to one step: an operator's resolve, retry and skip, and a receiver's report.
import { seenOf, seenOfEffect } from '../attention/seen';
import { InvalidInput, Refused } from '../core/errors';
import { snapshot } from '../core/fixed';
import { fingerprint } from '../core/identity';
import type { Seen } from '../core/remedy';
import { liftBlocks } from '../ledger/blocks';
import type { Sql } from '../ledger/database';
import { dropCalls } from '../ledger/decisions';
import { fenceSaga, findSaga, readSaga } from '../ledger/sagas';
import { writeStep } from '../ledger/steps';
import { hasEffect, hasKnownEffect } from '../model/facts';
import { quiet, replaced, resolvedLanded, resolvedNotLanded, skipped } from '../model/interventions';
import type { SagaRow, StepHead, StepRow } from '../model/rows';
import type { Landing } from '../model/transitions';
import { requireOutput, takeReport, type Report, type Reported } from '../runner/report';
import { withReferences } from '../runner/values';
import { act, rowOf, targetOf, wasDoneAsSeen, type Acted, type Author } from './act';
import type { ClientContext } from './context';
import { fromJson } from './from-json';
import { rerun } from './resume';

/** What a person found at the receiver. */
export type Resolution = Author & Seen & ({ landed: true; output?: unknown } | { landed: false });

/** Tells the engine what a person found at the receiver. */
export async function resolve(context: ClientContext, key: string, resolution: Resolution): Promise<Acted> {
  if (typeof resolution.landed !== 'boolean') throw new InvalidInput('Say whether it landed: true or false.');
  const { sagaId, key: canonical } = await rowOf(context.db, key);
  const action = resolution.landed ? 'resolve landed' : 'resolve not-landed';
  const given = resolution.landed && resolution.output !== undefined;
  const { json } = snapshot(given ? resolution.output : null, 'The output');
  const output = given ? ` output ${fingerprint(json).slice(0, 12)}` : '';
  const target = targetOf(canonical, resolution) + output;

  const acted = await act(context, sagaId, { ...resolution, action, target }, async (sql, found, onRecord) => {
    if (onRecord) return false;
    const { now } = found;
    const row = await rowOf(sql, key);
    if (!row.attention) throw movedOn(row);
    requireAsSeen(row, resolution);
    await rewrite(sql, key, now, (row) =>
      resolution.landed
        ? resolvedLanded(row, outputFor(context, row, resolution.output), now)
        : resolvedNotLanded(row, now),
    );
    if (!resolution.landed) await letStopsGoAhead(sql, row);
    return true;
  });
  await context.sync.tell(sagaId);
  return acted;
}

function outputFor({ steps }: ClientContext, row: StepRow, given: unknown): Landing | undefined {
  if (row.undoes || (given === undefined && hasKnownEffect(row) && !row.unusable)) return undefined;
  const [landing, step] = [checkOutput(steps, row.name, given), steps.get(row.name)];
  return step && withReferences(step, row, landing);
}

export function checkOutput(steps: ClientContext['steps'], name: string, given: unknown): Landing {
  const step = steps.get(name);
  if (!step) {
    throw new InvalidInput(
      `Give what ${name} would have returned (--output, null if nothing), and a steps module that has it (--steps) to check that.`,
    );
  }
  return requireOutput(step, fromJson(step.output, given), "Give the effect's real output.");
}

/** Has a step or an undo tried afresh, under a new key. */
export async function retry(context: ClientContext, key: string, author: Author & Seen): Promise<Acted> {
  const { sagaId, key: target } = await rowOf(context.db, key);
  // Should the retry be lost with its commit, the run then knows that there may have been one.
  await context.sync.tell(sagaId);
  const entry = { ...author, action: 'retry', target };
  const acted = await act(context, sagaId, entry, async (sql, { saga, now }, onRecord) => {
    if (onRecord) return false;
    if (diedOf(saga, target)) await context.sync.requireConverter(saga.queue, sql);
    const seen = await rowOf(sql, key);
    requireAsSeen(seen, author);
    await rewrite(sql, key, now, (row) => replaced(retriable(row, saga), now));
    await letStopsGoAhead(sql, seen);
    return true;
  });
  // The body has already been told of that failure, so it must make the call again.
  if (diedOf(await readSaga(context.db, sagaId), target)) await rerun(context, sagaId);
  await context.sync.tell(sagaId);
  return acted;
}

const diedOf = ({ attention }: SagaRow, key: string): boolean => attention.some(({ failedKey }) => failedKey === key);

function retriable(row: StepRow, saga: SagaRow): StepRow {
  if (hasEffect(row)) throw new Refused(`${row.key} has landed, so trying again would repeat it.`);
  // A failure that the body caught has been acted on. Only the one that it died of may be tried again.
  const wanted = row.state === 'open' || row.undoes ? row.attention && !row.replaced : diedOf(saga, row.key);
  if (!wanted) throw movedOn(row);
  if (row.state === 'open' && row.accepted) throw new Refused(`The receiver still has ${row.key}. Resolve it first.`);
  if (!row.undoes && saga.status !== 'running') throw new Refused(`${saga.id} is ${saga.status}. Use resolve instead.`);
  return row;
}

/** Records that a person has undone an effect by hand, or accepts that it stays. Takes its key or its undo's. */
export async function skip(context: ClientContext, key: string, author: Author & Seen): Promise<Acted> {
  const { sagaId, undoes, key: canonical } = await rowOf(context.db, key);
  const forwardKey = undoes ?? canonical;
  const entry = { ...author, action: 'skip', target: targetOf(canonical, author) };
  const heldUp = await ancestorsHeldUp(context, sagaId);
  const acted = await act(context, sagaId, entry, async (sql, found, onRecord) => {
    const { saga, now } = found;
    const forward = await rowOf(sql, forwardKey);
    const undos = found.steps.filter((row) => row.undoes === forwardKey);
    if (forward.skipped && ![forward, ...undos].some(isAboutEffects)) return false;
    if (wasDoneAsSeen(canonical, author, seenOfEffect(found, canonical), onRecord)) return false;
    if (!hasEffect(forward))
      throw new Refused(`${forwardKey} has no known effect to skip. If it is in doubt, resolve it.`);
    const isInTheWay = heldUp.length > 0 && forward.terms.undo === 'irreversible';
    if (!saga.flagged && saga.status !== 'compensating' && !isInTheWay) throw movedOn(forward);

    for (const undo of undos.filter((row) => row.state !== 'landed' || isAboutEffects(row))) {
      await rewrite(sql, undo.key, now, (row) =>
        hasEffect(row) ? skipped({ ...row, replaced: true }) : replaced(row, now),
      );
    }
    await rewrite(sql, forwardKey, now, skipped);
    if (isInTheWay && forward.state === 'landed' && !isAboutEffects(forward)) await giveUpOnChild(sql, saga);
    // Whatever still blocks the saga raises its attention again, without this key.
    await liftBlocks(sql, sagaId, { keys: [forwardKey] });
    return true;
  });
  await context.sync.tell(sagaId);
  for (const id of acted.repeated ? [] : heldUp) {
    await act(context, id, entry, (sql) => liftBlocks(sql, id, { reason: 'irreversible' }).then(() => true));
    await context.sync.tell(id);
  }
  return acted;
}

/** A child's irreversible effect is in its ancestors' way too, so their attention is reason enough to skip it. */
async function ancestorsHeldUp(context: ClientContext, id: string): Promise<string[]> {
  const { parent } = (await readSaga(context.db, id)).dispatch ?? {};
  const saga = parent && (await findSaga(context.db, parent.id));
  return saga ? [...(saga.flagged ? [saga.id] : []), ...(await ancestorsHeldUp(context, saga.id))] : [];
}

/**
 * A saga that has used a skipped effect does not complete. A child that has completed is past that check, so the call
 * that leads to it is given up instead, and the ancestor that is still running cannot complete on its answer.
 */
async function giveUpOnChild(sql: Sql, { status, dispatch }: SagaRow): Promise<void> {
  const parent = status === 'completed' && dispatch?.parent;
  const saga = parent && (await findSaga(sql, parent.id));
  if (!saga) return;
  if (saga.status !== 'running') return giveUpOnChild(sql, saga);
  const { name, callId } = await rowOf(sql, parent.key);
  await dropCalls(sql, saga.id, [{ name, callId }]);
}

const isAboutEffects = ({ attention }: StepHead): boolean =>
  attention?.reason === 'duplicate' || attention?.reason === 'late-effect';

/** Under the saga's lock, so the write cannot lose a race. */
export async function rewrite(sql: Sql, key: string, now: number, change: (row: StepRow) => StepRow): Promise<void> {
  const row = await rowOf(sql, key);
  await writeStep(sql, row, change(quiet(row, now)));
}

/**
 * A person has said that this step did not land. A stop that waited on it, in its saga or an ancestor, goes ahead in the
 * same commit. Otherwise the step, which is no longer in doubt, could be sent again first.
 */
async function letStopsGoAhead(sql: Sql, { terms, sagaId }: StepRow): Promise<void> {
  if (terms.undo !== 'irreversible') return;
  let saga = await findSaga(sql, sagaId);
  while (saga) {
    if (saga.status === 'running' && saga.failure) await fenceSaga(sql, saga.id, saga.failure);
    const parent = saga.dispatch?.parent;
    saga = parent ? await findSaga(sql, parent.id) : null;
  }
}

function requireAsSeen(row: StepRow, { seen }: Seen): void {
  if (seen === undefined || seen === seenOf(row)) return;
  throw new Refused(
    `${row.key} has moved on since you looked. Check the receiver again, after: stepkey show ${row.key}`,
  );
}

const movedOn = (row: StepRow): Refused =>
  new Refused(`${row.key} is not in attention: it is ${row.state}. See: stepkey show ${row.key}`);

export async function report(context: ClientContext, key: unknown, given: Report): Promise<Reported> {
  const { is, sagaId } = await takeReport(context.db, ({ name }) => context.steps.get(name), key, given);
  if (sagaId) await context.sync.tell(sagaId);
  return is;
}
