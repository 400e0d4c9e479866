// Writes what triage has found to be certain. It runs under the saga's lock.
import { fingerprint } from '../../core/identity';
import { store } from '../../core/json';
import { hasEnded } from '../../core/outcome';
import { APPROVAL_PREFIX, type Decision } from '../../core/protocol';
import { putAttempt } from '../../ledger/attempts';
import type { Sql } from '../../ledger/database';
import { acceptReversal, decideRace, dropCalls } from '../../ledger/decisions';
import { addMessage, findMessage, type Message } from '../../ledger/messages';
import { hasPivotedChild, putFence, putPivot, putStep, putWait } from '../../ledger/restoring';
import { addAction, completeSaga, rollBackSaga } from '../../ledger/sagas';
import { matchOf } from '../../ledger/waits';
import type { SagaRecord } from '../../model/record';
import type { StepRow } from '../../model/rows';
import type { WaitAccount } from './transcript';
import type { Copies, Ending } from './triage';

/** Lists find skipped effects by these entries, and an auditor should not meet a skip that has none. */
const LOST_SKIP = {
  action: 'skip',
  by: 'recovery',
  why: 'A person had taken it on, or it had been found undone. The ledger lost the commits that say which.',
};

function newlySkipped({ steps }: SagaRecord, rows: StepRow[]): StepRow[] {
  const known = new Set(steps.flatMap(({ key, skipped }) => (skipped ? key : [])));
  return rows.filter(({ key, skipped, undoes }) => skipped && !undoes && !known.has(key));
}

export async function writeCopies(sql: Sql, kept: SagaRecord, copies: Copies): Promise<void> {
  const { id } = kept.saga;
  const { rows, winners, drops, attempts, waits, reversed, pivot, fence } = copies;
  for (const row of rows) await putStep(sql, row);
  for (const { key } of newlySkipped(kept, rows)) await addAction(sql, id, { ...LOST_SKIP, target: key });
  for (const [race, winner] of winners) await decideRace(sql, id, race, winner);
  if (drops.length > 0) await dropCalls(sql, id, drops);
  for (const attempt of attempts) await putAttempt(sql, id, attempt);
  for (const wait of waits) await writeWait(sql, kept, wait);
  if (reversed.length > 0) await acceptReversal(sql, id, reversed);
  // A child that was recovered first could not pass its pivot on to a parent that the ledger still lacked.
  if (pivot || (rows.some(({ terms }) => terms.child) && (await hasPivotedChild(sql, id)))) await putPivot(sql, id);
  // Last, because the ledger takes no decisions from a saga that is fenced.
  if (fence) await putFence(sql, id, fence);
}

/** False if the ledger refuses it. */
export async function writeEnding(sql: Sql, id: string, ending: Ending): Promise<boolean> {
  const { saga } =
    ending.status === 'completed'
      ? await completeSaga(sql, id, ending.used, store(ending.output, 'The output'))
      : await rollBackSaga(sql, id);
  return hasEnded(saga.status);
}

async function writeWait(sql: Sql, { saga, now }: SagaRecord, wait: WaitAccount): Promise<void> {
  const { name, callId, state, timeoutMs, attempt, runId, round = 0, asks = 0 } = wait;
  const match = matchOf(wait);
  const message = messageTakenBy(wait, match);
  if (message && !(await findMessage(sql, saga.id, message))) await addMessage(sql, saga.id, message);
  const expiresAt = wait.expiresAt ?? (timeoutMs === null ? null : now + timeoutMs);
  const details = store(wait.details, 'The details');
  await putWait(sql, saga.id, {
    name,
    callId,
    match,
    details,
    state,
    round,
    asks,
    runId,
    expiresAt,
    attempt,
    messageId: message?.id,
  });
}

function messageTakenBy({ name, message }: WaitAccount, match: string): Message | undefined {
  if (!message) return undefined;
  const payload = store(message.payload, 'The payload');
  if (name.startsWith(APPROVAL_PREFIX)) {
    return {
      name,
      id: match,
      match,
      payload,
      fingerprint: (message.payload as Decision).approved ? 'approve' : 'reject',
    };
  }
  // 0.1.0 did not tell its runs the id. An event that was sent with none has this one.
  const print = fingerprint(message.payload);
  return { name, id: message.id ?? print, match, payload, fixedPayload: message.fixed, fingerprint: print };
}
