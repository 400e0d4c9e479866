import { iso } from '../core/duration';
import type { Sql } from './database';
import { onSaga } from './sagas';

/** `ahead` is 0 once the saga has its locks. `heldMs` is how long one of them has had its present holder. */
export const awaitLocks = (sql: Sql, sagaId: string) =>
  onSaga<{ fenced?: true; ahead: number; heldMs: number | null }>(sql, 'await_locks', sagaId);

/** A lock that a saga or a `once` step holds. */
export interface HeldLock {
  scope: string;
  name: string;
  /** The workflow id of its holder. */
  holder: string;
  since: string;
  /** How many wait for it. */
  waiting: number;
}

/** Those held longest come first. */
export async function heldLocks(sql: Sql, scopes: string[] | undefined, limit: number): Promise<HeldLock[]> {
  const rows = await sql.rows<Omit<HeldLock, 'since'> & { since: number }>(
    `SELECT scope, name, saga_id AS holder, :schema.ms(taken_at) AS since,
            (SELECT count(*)::int - 1 FROM :schema.locks l WHERE (l.scope, l.name) = (held.scope, held.name)) AS waiting
     FROM :schema.locks held WHERE taken_at IS NOT NULL AND ($1::text[] IS NULL OR scope = ANY ($1))
     ORDER BY taken_at LIMIT $2`,
    [scopes, limit],
  );
  return rows.map((row) => ({ ...row, since: iso(row.since) }));
}
