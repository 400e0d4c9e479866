// The writes that put back what lost commits held, and that end a recovery or a quarantine.
import type { Testimony } from '../core/dispatch';
import type { Failure } from '../core/outcome';
import type { Interval, Loss } from '../model/loss';
import type { WaitRow } from '../model/record';
import type { SagaRow, StepRow } from '../model/rows';
import type { Sql } from './database';
import { LEASE_MS } from './direct';
import { indexAgain } from './references';
import type { SagaStart } from './sagas';
import { type Once, progressOf } from './steps';

type Start = SagaStart & { id: string; createdAt: number };

/**
 * A version for a row, which no process can have read before the loss. Counting on would not do, nor would a fixed jump:
 * the lost commits may have counted to the same number, or held an earlier recovery.
 */
const unreadVersion = (): number => 2 ** 29 + Math.floor(Math.random() * 2 ** 30);

const START =
  'id, scope, name, key, queue, fingerprint, input, fixed_input, created_at, locks, dispatch, due_at, checked';

const valuesOf = (sql: Sql, saga: Start): unknown[] => [
  ...[saga.id, saga.scope, saga.name, saga.key, saga.queue, saga.fingerprint],
  ...[
    sql.hide(saga.input),
    sql.hide(saga.fixedInput),
    new Date(saga.createdAt),
    saga.locks?.length ? saga.locks : null,
    saga.dispatch && JSON.stringify(saga.dispatch),
  ],
];

/**
 * Also gives the saga that `insert` records its old place at its locks. It would otherwise join the line only at its next
 * step, and others would run in the middle of it until then.
 */
const withPlaceInLine = (insert: string): string =>
  `WITH saga AS (${insert} RETURNING id, scope, locks, created_at, ended_at)
   INSERT INTO :schema.locks (saga_id, scope, name, arrived_at)
   SELECT id, scope, wanted, created_at FROM saga, unnest(locks) wanted WHERE ended_at IS NULL ORDER BY wanted
   ON CONFLICT (saga_id, name) DO UPDATE SET arrived_at = excluded.arrived_at`;

/**
 * Records again that a workflow has begun a saga, which then needs recovery. It replaces the row of a repeated start.
 * A direct run that made such a row is not the one that the workflow took over from, so it is forgotten.
 */
export async function putBegun(sql: Sql, saga: Start): Promise<void> {
  const insert = `INSERT INTO :schema.sagas AS s (${START}, started) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, clock_timestamp(), 0, true)
     ON CONFLICT (id) DO UPDATE
     SET (queue, fingerprint, input, fixed_input, created_at, started, checked, due_at, version, dispatch, owner) =
         ($5, $6, $7, $8, $9, true, 0, clock_timestamp(), s.version + 1, coalesce(s.dispatch || $11, $11, s.dispatch),
          CASE WHEN :schema.ms(s.created_at) = :schema.ms($9) THEN s.owner END)
     WHERE NOT s.started`;
  await sql.rows(withPlaceInLine(insert), valuesOf(sql, saga));
  await indexAgain(sql, saga.id, null, saga.dispatch?.digests);
}

/** Records again the saga of a direct run, which then needs recovery. It does nothing if a repeat has taken the id. */
export async function putOwned(sql: Sql, saga: Start, owner: string): Promise<void> {
  const insert = `INSERT INTO :schema.sagas (${START}, started, owner, lease_until)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, clock_timestamp(), 0, false, $12, clock_timestamp() + $13 * interval '1 ms')
     ON CONFLICT (id) DO NOTHING`;
  await sql.rows(withPlaceInLine(insert), [...valuesOf(sql, saga), owner, LEASE_MS]);
  await indexAgain(sql, saga.id, null, saga.dispatch?.digests);
}

/** Records again the saga of a `once`, if the ledger lacks it, whoever holds its locks. Call it in `changeSaga`. */
export async function putOnce(
  sql: Sql,
  { id, scope, name, key, fingerprint, locks }: Once & { id: string; fingerprint: string },
): Promise<{ isRunning: boolean; now: number }> {
  const [saga] = await sql.rows<{ isRunning: boolean; now: number }>(
    `INSERT INTO :schema.sagas AS s (id, scope, name, key, queue, fingerprint, locks, started, due_at, checked)
     VALUES ($1, $2, $3, $4, $3, $5, $6, true, clock_timestamp(), :schema.losses())
     ON CONFLICT (id) DO UPDATE SET due_at = least(s.due_at, clock_timestamp())
     RETURNING status = 'running' AS "isRunning", :schema.ms(clock_timestamp()) AS now`,
    [id, scope, name, key, fingerprint, locks?.length ? locks : null],
  );
  return saga as NonNullable<typeof saga>;
}

/**
 * Takes the saga's lock, and lets it move once the transaction commits. False if the saga is no longer as `seen`, or the
 * ledger has had another loss. That can have the same number, if one backup is restored twice.
 */
export async function markRecovered(sql: Sql, seen: SagaRow, loss: Loss): Promise<boolean> {
  const rows = await sql.rows(
    `UPDATE :schema.sagas SET checked = $3, version = version + 1, due_at = clock_timestamp()
     WHERE id = $1 AND version = $2 AND checked < $3 AND $3 = (SELECT losses FROM :schema.ledger)
       AND $4 = (SELECT lost_to FROM :schema.losses WHERE number = $3)
     RETURNING id`,
    [seen.id, seen.version, loss.number, loss.to],
  );
  if (rows.length === 0) return false;
  // A turn may hold a row, or a child's ending, as it was in the lost commits. Its write must fail, so that it reads again.
  await sql.rows('UPDATE :schema.steps SET version = $2 WHERE saga_id = $1', [seen.id, unreadVersion()]);
  return true;
}

export async function putTestimony(sql: Sql, id: string, testimony: Testimony): Promise<void> {
  const text = "UPDATE :schema.sagas SET dispatch = coalesce(dispatch, '{}') || $2 WHERE id = $1";
  await sql.rows(text, [id, JSON.stringify({ testimony })]);
}

/** Takes back `markRecovered`. */
export async function markUnrecovered(sql: Sql, { id, checked }: Pick<SagaRow, 'id' | 'checked'>): Promise<void> {
  await sql.rows('UPDATE :schema.sagas SET checked = least(checked, $2) WHERE id = $1', [id, checked]);
}

/**
 * Follows `markRecovered` for a saga that a person lets out of quarantine. No earlier run has any claim on it now, and
 * the person's choice replaces any cancel that was waiting.
 */
export async function markReleased(sql: Sql, id: string): Promise<void> {
  await sql.rows(
    `UPDATE :schema.sagas
     SET released = true, run_id = NULL, lease_until = NULL, failure = CASE WHEN status <> 'running' THEN failure END
     WHERE id = $1`,
    [id],
  );
}

/** The saga may have made calls then that have no row. So each new row begins as a doubt, and its ending raises a notice. */
export async function markUnlisted(sql: Sql, id: string, { from, to }: Interval): Promise<void> {
  await sql.rows(
    `UPDATE :schema.sagas SET lost = jsonb_build_object(
       'from', least($2, (lost->>'from')::float8), 'to', greatest($3, (lost->>'to')::float8))
     WHERE id = $1`,
    [id, from, to],
  );
}

export const hasUnlisted = async (sql: Sql, id: string): Promise<boolean> =>
  (await sql.rows('SELECT FROM :schema.sagas WHERE id = $1 AND lost IS NOT NULL', [id])).length > 0;

export async function putStep(sql: Sql, row: StepRow): Promise<void> {
  await sql.rows(
    `WITH saga AS (UPDATE :schema.sagas SET version = version + 1 WHERE id = $2 RETURNING version)
     INSERT INTO :schema.steps AS s (key, saga_id, position, name, call_id, undoes, generation, terms, fingerprint,
       input, state, output, fixed_output, progress, attention, claimed_at, fixed_input, version)
     VALUES ($1, $2, (SELECT version FROM saga), $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)
     ON CONFLICT (key) DO UPDATE
     SET (state, output, fixed_output, progress, attention, version) = ($10, $11, $12, $13, $14, $17)`,
    [
      ...[row.key, row.sagaId, row.name, row.callId, row.undoes, row.generation, JSON.stringify(row.terms)],
      ...[row.fingerprint, sql.hide(row.input), row.state, sql.hide(row.output), sql.hide(row.fixedOutput)],
      ...[progressOf(sql, row), sql.hideIn(row.attention), new Date(row.claimedAt), sql.hide(row.fixedInput)],
      unreadVersion(),
    ],
  );
  await indexAgain(sql, row.sagaId, row.key, sql.digestsOf(row.references));
}

/**
 * A wait that the ledger has in a later round, or has ended in this one, is ahead of what the run has heard. The run's
 * counts are put back with it, because a turn that stalled before the loss must still change nothing.
 */
export async function putWait(
  sql: Sql,
  sagaId: string,
  wait: Omit<WaitRow, 'openedAt'> &
    Record<'round' | 'asks', number> &
    Record<'messageId' | 'attempt' | 'runId', string | undefined>,
): Promise<void> {
  const { name, callId, match, details, state, round, messageId, expiresAt } = wait;
  await sql.rows(
    `INSERT INTO :schema.waits AS w (saga_id, name, call_id, match, details, state, round, message_id, expires_at,
       attempt, run_id, asks)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
     ON CONFLICT (saga_id, name, call_id, match) DO UPDATE SET (state, round, message_id, run_id, asks) = ($6, $7, $8, $11, $12)
     WHERE w.round < $7 OR (w.round = $7 AND w.state IN ('open', 'withdrawn'))`,
    [
      sagaId,
      name,
      callId,
      match,
      sql.hide(details),
      state,
      round,
      messageId,
      expiresAt === null ? null : new Date(expiresAt),
      wait.attempt,
      wait.runId,
      wait.asks,
    ],
  );
  await sql.rows(
    `UPDATE :schema.messages m SET taken = EXISTS (
       SELECT FROM :schema.waits w WHERE (w.saga_id, w.name, w.message_id, w.state) = (m.saga_id, m.name, m.id, 'answered'))
     WHERE saga_id = $1 AND name = $2`,
    [sagaId, name],
  );
}

export async function hasPivotedChild(sql: Sql, id: string): Promise<boolean> {
  const rows = await sql.rows(
    `SELECT FROM :schema.steps call JOIN :schema.sagas child ON child.id = call.terms#>>'{child,id}'
     WHERE call.saga_id = $1 AND child.dispatch#>>'{parent,key}' = call.key::text AND child.pivoted_at IS NOT NULL LIMIT 1`,
    [id],
  );
  return rows.length > 0;
}

/** A pivot is its ancestors' too, and no run of theirs was told of it. */
export async function putPivot(sql: Sql, id: string): Promise<void> {
  await sql.rows(
    `WITH RECURSIVE above (id) AS (
       SELECT $1::text COLLATE "C"
       UNION SELECT (dispatch#>>'{parent,id}') COLLATE "C" FROM above JOIN :schema.sagas USING (id))
     UPDATE :schema.sagas SET pivoted_at = clock_timestamp()
     WHERE id = ANY (ARRAY(SELECT id FROM above)) AND status = 'running' AND pivoted_at IS NULL`,
    [id],
  );
}

/**
 * Unlike `fenceSaga`, this cannot be refused: the fence has happened, and only its record was lost. Like that, it drops
 * a reversal that was put back after an earlier loss, since the saga will not complete again.
 */
export async function putFence(sql: Sql, id: string, failure: Failure): Promise<void> {
  await sql.rows(
    `UPDATE :schema.sagas SET status = 'compensating', failure = $2, reversing = false WHERE id = $1 AND status = 'running'`,
    [id, sql.hideIn(failure)],
  );
}
