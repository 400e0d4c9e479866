// Records what holds a request up, after each of its turns. A handler only says so in its answer.
import type { SagaConcern } from '../core/attention';
import { fingerprint } from '../core/identity';
import { type Bookkeeping, isStepRequest, stepOfActivity, type WaitRequest } from '../core/protocol';
import { stepLabel } from '../core/text';
import { type Held, liftBlocks, putBlock } from '../ledger/blocks';
import type { Sql } from '../ledger/database';
import { takeRepeats } from '../ledger/messages';
import type { StepHead } from '../model/rows';
import type { Runner } from './runner';
import { Again, type Asker } from './saga/handler';
import type { Blocked, Verdict } from './verdict';

type EndingRequest = Partial<Bookkeeping['stepkey.attempt']['request']>;

/** Nothing, for a request that cannot be blocked by itself. */
async function heldBy(runner: Runner, request: object, { sagaId, activityType }: Asker): Promise<Held | undefined> {
  if (!isStepRequest(request)) {
    // A cancel that is only tried is refused, and never waits.
    const { insist, path = '' } = request as EndingRequest;
    if (!insist && activityType !== 'stepkey.complete') return undefined;
    return { kind: 'forward', subject: fingerprint([activityType, path]), call: { attempt: path || undefined } };
  }
  if (request.do === 'vet') return undefined;
  if (request.do !== 'run') return { kind: request.do, subject: request.key };
  const call = { name: stepOfActivity(activityType), callId: request.callId, attempt: request.attempt };
  return { kind: 'forward', subject: await runner.keyOfCall(sagaId, call.name, call.callId), call };
}

function concernOf({ reason, detail, key, given }: Blocked, step: string, label: string, subject = key): SagaConcern {
  return {
    reason,
    detail: reason === 'input-mismatch' ? `${label} differs in: ${detail}.` : `${label}: ${detail}`,
    step,
    // After a retry, the row that a remedy must act on has another key than the one that its call is known by.
    keys: [...new Set([key, subject])],
    given,
  };
}

/** For a turn of a run's request. True if the saga's attention may have changed. */
export async function noteTurn(runner: Runner, request: object, asker: Asker, answer: object): Promise<boolean> {
  const { sagaId, runId } = asker;
  // A request that is sent to another task queue has not been served yet.
  const isServed = (answer as { is?: string }).is !== 'elsewhere';
  const blockedBy = answer instanceof Again ? answer.blockedBy : isServed ? null : undefined;
  if (blockedBy === undefined || (!blockedBy && !asker.isFlagged)) return false;
  const held = await heldBy(runner, request, asker);
  // With nothing of its own to lift, it may still have ended a wait or an attempt that was blocked.
  if (!blockedBy) return liftBlocks(runner.db, sagaId, { runId, subject: held?.subject ?? 'none' });

  const step = stepOfActivity(asker.activityType);
  const concern =
    'is' in blockedBy
      ? concernOf(blockedBy, step, stepLabel(step, held?.call?.callId ?? ''), held?.subject)
      : blockedBy;
  const run = { id: runId, resumeAt: (request as EndingRequest).insist?.at ?? (request as { at?: number }).at };
  // It holds the whole run, whichever request met it.
  if (!held || concern.reason === 'outdated-run')
    return putBlock(runner.db, sagaId, { kind: 'forward', subject: 'run' }, { ...concern, run: { id: runId } });
  return putBlock(runner.db, sagaId, held, { ...concern, run });
}

/** For a turn that a row gets outside any run, as from the reconciler. `label` names the row. */
export async function noteVerdict(
  sql: Sql,
  { sagaId, key, name }: Pick<StepHead, 'sagaId' | 'key' | 'name'>,
  { kind, label }: { kind: 'undo' | 'settle'; label: string },
  verdict: Verdict,
): Promise<void> {
  if (verdict.is === 'blocked')
    await putBlock(sql, sagaId, { kind, subject: key }, concernOf(verdict, name, label, key));
  // Only the workers that it was passed to know whether it is still blocked.
  else if (verdict.is !== 'wait' || verdict.on !== 'its task queue')
    await liftBlocks(sql, sagaId, { runId: '', kind, subject: key });
}

/**
 * Tells a person when a wait finds nothing, although an event of its name was taken for a repeat: that may have been the
 * very one it wants. Runs under the saga's lock.
 */
export async function noteRepeats(sql: Sql, sagaId: string, { name, callId, round = 0 }: WaitRequest): Promise<void> {
  if (!(await takeRepeats(sql, sagaId, name))) return;
  const held: Held = { kind: 'wait', subject: fingerprint([name, callId]), call: { name, callId, round } };
  await putBlock(sql, sagaId, held, { reason: 'repeated-event', detail: stepLabel(name, callId), step: name });
}
