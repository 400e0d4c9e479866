// A saga's waits for events, approvals and the ends of sleeps. Every function that writes runs under the saga's lock.
//
// A turn of a request can stall, and run on after the request has been tried again and others have followed it. Nobody
// hears its reply, so it must change nothing. A saga's waits therefore belong to one run at a time, and each has the
// counts of that run's latest request.
import { fingerprint } from '../core/identity';
import { restore, store, type Stored } from '../core/json';
import { APPROVAL_PREFIX, type WaitReply, type WaitRequest, type WithdrawRequest } from '../core/protocol';
import { hasFailed } from './attempts';
import type { Sql } from './database';
import { readSaga } from './sagas';

export const matchOf = ({ name, details }: WaitRequest): string =>
  name.startsWith(APPROVAL_PREFIX) ? fingerprint(details) : '';

const THIS_WAIT = 'w.saga_id = $1 AND w.name = $2 AND w.call_id = $3 AND w.match = $4';

/** The run that the saga's waits belong to, unless it is this one or none. */
export async function otherRunOfWaits(sql: Sql, sagaId: string, runId: string): Promise<string | undefined> {
  const text = 'SELECT run_id AS id FROM :schema.waits WHERE saga_id = $1 AND run_id <> $2 LIMIT 1';
  return (await sql.rows<{ id: string }>(text, [sagaId, runId]))[0]?.id;
}

/** No run gets this far, so a wait in this round is never withdrawn. */
const LAST_ROUND = 2 ** 30;

/**
 * Gives the waits that `from` still has, or with null those that no run has, to a run, which counts from the start.
 * A wait in an attempt that has failed keeps its message. The earlier run's body had heard that, or the run would have
 * given it back. A reset run can hear of the failure first, and must not then give it to another wait.
 */
export async function passWaits(sql: Sql, sagaId: string, from: string | null, to: string): Promise<void> {
  await sql.rows(
    `UPDATE :schema.waits SET run_id = $3, asks = 0, round = CASE
       WHEN run_id IS NOT NULL AND state = 'answered' AND attempt IS NOT NULL
         AND :schema.is_cut_off($1, jsonb_build_object('attempt', attempt)) THEN ${LAST_ROUND} ELSE 0 END
     WHERE saga_id = $1 AND run_id IS NOT DISTINCT FROM $2`,
    [sagaId, from, to],
  );
}

/**
 * The reply to a request that has been served before, unless its wait has ended. It takes no message, of which the run
 * might never hear. But the run may be listening, after a lost reply or a lost workflow task. So if there is anything
 * to do, it is told that no time is left, and asks anew.
 */
export async function replyIfServed(sql: Sql, sagaId: string, request: WaitRequest): Promise<WaitReply | undefined> {
  const match = matchOf(request);
  const [found] = await sql.rows<{ expiresAt: number | null; remainingMs: number | null }>(
    `SELECT :schema.ms(w.expires_at) AS "expiresAt",
            CASE WHEN w.state = 'withdrawn' OR EXISTS (
                   SELECT FROM :schema.messages m WHERE (m.saga_id, m.name, m.match) = ($1, $2, $4) AND NOT m.taken)
                 THEN 0 ELSE :schema.ms(w.expires_at) - :schema.ms(clock_timestamp()) END AS "remainingMs"
     FROM :schema.waits w
     WHERE ${THIS_WAIT} AND w.state IN ('open', 'withdrawn') AND coalesce($5 <= w.asks, w.asks > 0 OR $6 < w.round)`,
    [sagaId, request.name, request.callId, match, request.asks, request.round ?? 0],
  );
  return found && { is: 'open', ...found, match };
}

/** Opens a wait, or looks at it again. How it ends is stored, so a reset run gets the same answer. */
export async function takeMessage(sql: Sql, sagaId: string, runId: string, request: WaitRequest): Promise<WaitReply> {
  if ((await readSaga(sql, sagaId)).status !== 'running') return { is: 'fenced' };
  if (await hasFailed(sql, sagaId, request.attempt)) return { is: 'cut off' };
  const { round = 0, asks = 0 } = request;
  const match = matchOf(request);
  const wait = [sagaId, request.name, request.callId, match];

  // A reset run may ask again with other details. Nobody is to be shown the old ones.
  const details = sql.hide(store(request.details, 'The details'));
  await sql.rows(
    `WITH stale AS (
       DELETE FROM :schema.waits WHERE saga_id = $1 AND name = $2 AND call_id = $3 AND match <> $4 AND state = 'open')
     INSERT INTO :schema.waits AS w (saga_id, name, call_id, match, details, expires_at, round, attempt, run_id, asks)
     VALUES ($1, $2, $3, $4, $5, clock_timestamp() + $6 * interval '1 ms', $7, $8, $9, $10)
     ON CONFLICT (saga_id, name, call_id, match) DO UPDATE SET state = 'open', round = $7, asks = $10
     WHERE w.state IN ('open', 'withdrawn')`,
    [...wait, details, request.timeoutMs, round, request.attempt, runId, asks],
  );
  // What counts is when the message arrived, not when a worker came round to look.
  await sql.rows(
    `WITH taken AS (
       UPDATE :schema.messages SET taken = true WHERE saga_id = $1 AND name = $2 AND id = (
         SELECT m.id FROM :schema.messages m JOIN :schema.waits w USING (saga_id, name, match)
         WHERE ${THIS_WAIT} AND w.state = 'open' AND NOT m.taken AND m.sent_at <= coalesce(w.expires_at, 'infinity')
         ORDER BY m.sent_at LIMIT 1)
       RETURNING id)
     UPDATE :schema.waits w
     SET message_id = (SELECT id FROM taken),
         state = CASE WHEN EXISTS (SELECT FROM taken) THEN 'answered'
                      WHEN expires_at <= clock_timestamp() THEN 'expired' ELSE 'open' END
     WHERE ${THIS_WAIT} AND w.state = 'open'`,
    wait,
  );
  const [found] = await sql.rows<{
    state: string;
    id: string;
    payload: Stored;
    fixedPayload: Stored;
    expires: number | null;
    remaining: number | null;
  }>(
    `SELECT w.state, m.id, m.payload, m.fixed_payload AS "fixedPayload", :schema.ms(w.expires_at) AS expires,
            :schema.ms(w.expires_at) - :schema.ms(clock_timestamp()) AS remaining
     FROM :schema.waits w LEFT JOIN :schema.messages m ON (m.saga_id, m.name, m.id) = (w.saga_id, w.name, w.message_id)
     WHERE ${THIS_WAIT}`,
    wait,
  );
  if (found?.state === 'open') return { is: 'open', remainingMs: found.remaining, expiresAt: found.expires, match };
  if (found?.state === 'answered')
    return { is: 'answered', payload: restore(found.payload), id: found.id, fixed: found.fixedPayload };
  return { is: found?.state === 'cancelled' ? 'cancelled' : 'expired' };
}

/** Ends a wait that the body no longer wants. True if it had taken a message, which is now free for another wait. */
export async function withdrawWait(sql: Sql, sagaId: string, request: WithdrawRequest): Promise<boolean> {
  const wait = [sagaId, request.name, request.callId];
  if (request.as === 'cancelled') {
    await sql.rows(
      `UPDATE :schema.waits SET state = 'cancelled', expires_at = least(expires_at, clock_timestamp())
       WHERE saga_id = $1 AND name = $2 AND call_id = $3 AND state = 'open'`,
      wait,
    );
    return false;
  }
  const freed = await sql.rows(
    `WITH withdrawn AS (
       UPDATE :schema.waits SET state = 'withdrawn', round = $4 + 1
       WHERE saga_id = $1 AND name = $2 AND call_id = $3 AND round <= $4 AND state IN ('open', 'answered')
       RETURNING message_id)
     UPDATE :schema.messages SET taken = false
     WHERE saga_id = $1 AND name = $2 AND id IN (SELECT message_id FROM withdrawn) RETURNING 1`,
    [...wait, request.round],
  );
  return freed.length > 0;
}

/** For a run that starts afresh. It opens again each wait that it still has, with the time that was left. */
export async function withdrawOpenWaits(sql: Sql, sagaId: string): Promise<void> {
  await sql.rows(
    `UPDATE :schema.waits SET run_id = '', state = CASE state WHEN 'open' THEN 'withdrawn' ELSE state END
     WHERE saga_id = $1`,
    [sagaId],
  );
}
