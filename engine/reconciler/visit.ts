import pLimit from 'p-limit';
import { toTell } from '../attention/explain';
import { ignoring } from '../core/errors';
import { hasWorkflow } from '../core/identity';
import { reflag } from '../ledger/blocks';
import { Quarantined, Unrecovered } from '../ledger/failures';
import { expireAgain } from '../ledger/retention';
import { readRecord } from '../ledger/sagas';
import { endVisit, leaveFor } from '../ledger/visits';
import { flagOf, isUnfinished, labelOf, needsCare, standingIn } from '../model/facts';
import type { SagaRecord } from '../model/record';
import type { StepHead } from '../model/rows';
import { leaseEnd } from '../model/rules';
import { noteVerdict } from '../runner/blocks';
import type { Runner } from '../runner/runner';
import { underTrace } from '../runner/tracing';
import { whileLineMoves, type Verdict } from '../runner/verdict';
import type { Resting } from '../temporal/workflows';
import { deliver, type Audience } from './deliver';
import type { Sync } from './sync';
import { reviewWorkers } from './unpolled';
import type { Reconcilers } from './versions';
import { rouse, show, type Liveness } from './wake';

export interface VisitContext extends Audience {
  runner: Runner;
  /** Absent in a process that has no Temporal connection. */
  sync?: Sync | undefined;
  /** When the worker in this process started. It may have brought the code that a resting activity waits for. */
  workerSince?: number | undefined;
  onError(error: unknown, sagaId?: string): void;
}

const LONGEST_GAP_MS = 300_000;
const ROWS_AT_ONCE = 10;
/** A visit comes too seldom to find room at a busy receiver without waiting for it. */
const IN_LINE_MS = 5000;

/** Does all that one saga needs of the reconciler, and sets its next visit. One part failing does not stop the others. */
export async function visit(context: VisitContext, id: string, reconcilers?: Reconcilers): Promise<void> {
  const { runner, sync } = context;
  const { db } = runner;
  let complete = true;
  const part = <T>(work: Promise<T>): Promise<T | undefined> =>
    work.catch((error: unknown) => {
      complete = false;
      context.onError(error, id);
      return undefined;
    });
  const limit = pLimit(ROWS_AT_ONCE);
  const traced = <T>(work: () => T): T => underTrace(first.saga.dispatch?.trace, work);
  const each = (rows: StepHead[], turn: (row: StepHead) => Promise<Verdict>) =>
    Promise.all(rows.map((row) => part(limit(() => traced(() => whileLineMoves(() => turn(row), IN_LINE_MS))))));

  async function noted(row: StepHead, kind: 'undo' | 'settle', verdict: Verdict): Promise<Verdict> {
    if (verdict.is === 'blocked' || first.saga.attention.length > 0)
      await noteVerdict(db, row, { kind, label: labelOf(row) }, verdict);
    return verdict;
  }

  let first = await readRecord(db, id);
  const other = first.saga.queue === reconcilers?.queue ? await reconcilers.otherFor(id) : undefined;
  if (other !== undefined) return leaveFor(db, id, other);
  if (first.saga.needsRecovery) {
    await db.recover(id).catch(ignoring(Unrecovered, Quarantined));
    first = await readRecord(db, id);
  }
  if (first.saga.needsRecovery) return leaveUnrecovered(context, first);
  const { saga } = first;
  const isRunning = hasWorkflow(saga) && isUnfinished(saga);
  const workflow: Liveness | undefined = isRunning
    ? sync && !saga.leased
      ? await part(sync.check(id))
      : undefined
    : { alive: false };
  // If the check failed, nothing is known of the run, and its flag stays as it is.
  if (sync && (workflow || saga.leased)) await part(reviewWorkers(db, sync, first, workflow?.state));

  const resting = new Set(workflow?.resting?.map(({ key }) => key));
  const hasSender = (row: StepHead): boolean => row.state === 'open' && resting.has(row.key);
  const rows = new Set([...unattended(first, workflow?.alive ?? true), ...first.steps.filter(hasSender)]);
  const followed = await each([...rows], async (row) => {
    // The activity may only want an ending, as for a race's loser, and have asked for a person. To decide as a
    // sender would clear that before anybody was told.
    const role = hasSender(row) && row.attention?.reason !== 'in-doubt' ? 'for-sender' : 'observer';
    return noted(row, 'settle', await runner.followUp(row.key, role));
  });
  let found = followed.length > 0 || isRunning || saga.listed ? await readRecord(db, id) : first;
  const undone = await each(lateEffects(found), async (row) => noted(row, 'undo', await runner.undo(row.key)));
  if (undone.length > 0) found = await readRecord(db, id);

  if (sync && workflow?.run) await part(show(db, sync.workflows, found, workflow.run));
  const toSend = followed.flatMap((verdict) =>
    verdict?.is === 'wait' && !verdict.isPoll && verdict.ms === 0 ? verdict.key : [],
  );
  const isWanted = ({ key = '', since }: Resting): boolean =>
    (toSend.includes(key) && !found.places.some((place) => place.key === key)) ||
    (!key && found.saga.attention.length === 0) ||
    (!!flagOf(found.saga, 'step-changed') && since < (context.workerSince ?? 0));
  if (sync && workflow) await part(rouse(sync.workflows, found, workflow, isWanted));
  for (const explained of toTell(found, db.schema)) await part(deliver(db, context, explained));
  if (found.saga.listed) await reflag(db, id);

  const routine = isRunning || found.saga.flagged ? [routineGap(found)] : [];
  const waits = [...followed, ...undone].flatMap((verdict) => (verdict?.is === 'wait' ? [verdict.ms] : []));
  const gap = Math.min(...routine, ...waits);
  if (complete && gap === Infinity && found.saga.expired) await expireAgain(db, id, first.saga.version);
  await endVisit(db, id, complete ? first.saga.version : null, gap === Infinity ? null : first.now + gap);
}

/** The saga can make no move. If it is quarantined a person is told, and otherwise the next pass tries again. */
async function leaveUnrecovered(context: VisitContext, found: SagaRecord): Promise<void> {
  const { db } = context.runner;
  const { saga, now } = found;
  if (!flagOf(saga, 'quarantined')) return endVisit(db, saga.id, saga.version, now);
  if (context.sync) await reviewWorkers(db, context.sync, found);
  for (const explained of toTell(found, db.schema)) await deliver(db, context, explained);
  await endVisit(db, saga.id, saga.version, now + routineGap(found));
}

/** A young saga is looked at on every pass, an old one seldom. */
const routineGap = ({ saga, now }: SagaRecord): number => Math.min((now - saga.createdAt) / 20, LONGEST_GAP_MS);

/** The rows that no running workflow is looking after. */
function unattended({ steps, now }: SagaRecord, workflowAlive: boolean): StepHead[] {
  const late = new Set(steps.filter((row) => row.late).map((row) => row.key));
  return steps.filter((row) =>
    row.state === 'open' ? (!workflowAlive || isLeftBehind(row, now)) && !late.has(row.undoes ?? '') : needsCare(row),
  );
}

/** A reset run may take another path, and leave a doubt of the earlier run with no activity to settle it. */
function isLeftBehind({ send, unansweredAt, looked, sendAfter = 0, attention, terms }: StepHead, now: number): boolean {
  // Nothing shows whether a call is waiting for a child, and to follow one twice is harmless.
  if (terms.child) return true;
  const since = send ? leaseEnd(send) : unansweredAt;
  return !!since && !attention && now - Math.max(since, looked?.at ?? 0, sendAfter) > LONGEST_GAP_MS;
}

const lateEffects = (found: SagaRecord): StepHead[] =>
  standingIn(found).filter((row) => row.late && row.terms.undo === 'effect');
