// Attention that a run raises on its saga when the ledger will not let it go on.
import type { SagaConcern } from '../../core/attention';
import type { CallRef } from '../../core/protocol';
import { stepLabel } from '../../core/text';
import type { Sql } from '../../ledger/database';
import { takeRepeats } from '../../ledger/messages';
import { flagSaga, readSaga } from '../../ledger/sagas';
import type { SagaRow } from '../../model/rows';
import type { Verdict } from '../verdict';
import type { Asker } from './handler';

const BLOCKS = ['input-mismatch', 'step-changed', 'maybe-undone', 'no-services', 'step-unpolled'];

/**
 * Flags the saga, unless it is flagged already: a saga stores one flag. Other blocked steps keep asking, and raise
 * theirs when it clears.
 */
export async function raise(sql: Sql, saga: SagaRow, concern: SagaConcern): Promise<boolean> {
  const { attention } = saga;
  const fromAnotherRun = attention?.run && concern.run && attention.run.id !== concern.run.id;
  return (!attention || !!fromAnotherRun) && flagSaga(sql, saga, concern);
}

/** Raises the attention for a `blocked` verdict on the step `subject`, or clears it after any other. */
export async function noteVerdict(
  sql: Sql,
  subject: { sagaId: string; key: string; label: string; run?: SagaConcern['run']; isCall?: boolean },
  verdict: Verdict,
): Promise<boolean> {
  const { sagaId, key, label, run, isCall } = subject;
  const saga = await readSaga(sql, sagaId);
  const { reason, keys } = saga.attention ?? {};
  const ours = BLOCKS.includes(reason ?? '') && !!keys?.includes(key);
  if (verdict.is === 'blocked') {
    // The saga has just stopped wanting the call, so nothing would ever clear the flag.
    if (isCall && saga.status !== 'running') return false;
    const detail =
      verdict.reason === 'input-mismatch' ? `${label} differs in: ${verdict.detail}.` : `${label}: ${verdict.detail}`;
    // After a retry, the row that a remedy must act on has another key than the one that its call is known by.
    const concern = { reason: verdict.reason, detail, keys: [...new Set([verdict.key, key])], run };
    // A run's request that has got past one obstacle and met another must not stay flagged for the first.
    return run && ours && reason !== verdict.reason ? flagSaga(sql, saga, concern) : raise(sql, saga, concern);
  }
  return ours && flagSaga(sql, saga, null);
}

/**
 * Tells a person when a wait finds nothing, although an event of its name was taken for a repeat: that may have been the
 * very one it wants. The attention ends with the wait. Runs under the saga's lock.
 */
export async function noteRepeats(sql: Sql, { sagaId, runId }: Asker, wait: CallRef, isOpen: boolean): Promise<void> {
  const detail = stepLabel(wait.name, wait.callId);
  const saga = await readSaga(sql, sagaId);
  if (!isOpen) {
    if (saga.attention?.reason === 'repeated-event' && saga.attention.detail === detail)
      await flagSaga(sql, saga, null);
  } else if (!saga.attention && (await takeRepeats(sql, sagaId, wait.name))) {
    await flagSaga(sql, saga, { reason: 'repeated-event', detail, run: { id: runId } });
  }
}
