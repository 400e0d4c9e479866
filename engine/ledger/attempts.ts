import type { AttemptFailure, Bookkeeping, RowRef } from '../core/protocol';
import type { AttemptRow } from '../model/record';
import type { SagaRow } from '../model/rows';
import type { Sql } from './database';
import { onSaga } from './sagas';

/** There is no `attempt` if the saga is not running, or an attempt around this one has failed. */
type Moved = { saga: SagaRow; attempt?: AttemptRow; now: number } & Record<
  'irreversible' | 'unsettled' | 'standing' | 'undone',
  RowRef[] | null
>;

export const moveAttempt = (
  sql: Sql,
  sagaId: string,
  { path, timeoutMs, ends, failure }: Bookkeeping['stepkey.attempt']['request'],
): Promise<Moved> => onSaga(sql, 'move_attempt', sagaId, path, timeoutMs, !!ends, sql.hideIn(failure));

/** Whether this attempt, or one around it, has failed. */
export async function hasFailed(sql: Sql, sagaId: string, attempt: string | undefined): Promise<boolean> {
  const text = "SELECT WHERE :schema.is_cut_off($1, jsonb_build_object('attempt', $2::text))";
  return !!attempt && (await sql.rows(text, [sagaId, attempt])).length > 0;
}

/** Puts back what lost commits held. It cannot be refused: it has happened, and only its record was lost. */
export async function putAttempt(
  sql: Sql,
  sagaId: string,
  attempt: { path: string; expiresAt: number | null; hasEnded: boolean; failure: AttemptFailure | undefined },
): Promise<void> {
  const { path, expiresAt, hasEnded, failure } = attempt;
  await sql.rows(
    `INSERT INTO :schema.attempts AS a (saga_id, path, expires_at, ended_at, failure)
     VALUES ($1, $2, $3, CASE WHEN $4 THEN clock_timestamp() END, $5)
     ON CONFLICT (saga_id, path) DO UPDATE SET (ended_at, failure) = (excluded.ended_at, $5) WHERE a.ended_at IS NULL`,
    [sagaId, path, expiresAt === null ? null : new Date(expiresAt), hasEnded, sql.hideIn(failure)],
  );
}

/** A call that another may replace. */
interface Replaceable {
  key: string;
  callId: string;
  attempt: string;
  hasLanded: boolean;
  hasUndo: boolean;
  /** Its undo has begun, or a person has seen to it. */
  isUndone: boolean;
}

/** The calls of a step whose ids end in `id`, and the attempts that have succeeded, from one snapshot. */
export async function readReplaceable(sql: Sql, sagaId: string, name: string, id: string) {
  const [row] = await sql.rows<{ found: string }>(
    `SELECT json_build_object(
       'calls', (SELECT coalesce(json_agg(json_build_object(
           'key', key, 'callId', call_id, 'attempt', coalesce(terms->>'attempt', ''), 'hasLanded', state = 'landed',
           'hasUndo', terms->>'undo' = 'effect', 'isUndone', :schema.is_contested($1, NULL, key))), '[]')
         FROM :schema.steps
         WHERE saga_id = $1 AND name = $2 AND right(call_id, length($3)) = $3 AND undoes IS NULL
           AND NOT (state = 'failed' AND progress ? 'replaced')),
       'succeeded', ARRAY(SELECT path FROM :schema.attempts WHERE saga_id = $1 AND ended_at IS NOT NULL AND failure IS NULL)
     )::text AS found`,
    [sagaId, name, id],
  );
  return JSON.parse(String(row?.found)) as { calls: Replaceable[]; succeeded: string[] };
}
