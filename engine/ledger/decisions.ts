// What a run decides about its own path. The first decision stands, so making one again changes nothing.
import type { CallRef, GivenUp } from '../core/protocol';
import type { Sql } from './database';
import { onSaga } from './sagas';

/** Records the proposed winner unless the race has one. With `null` it only asks. */
export const decideRace = (sql: Sql, sagaId: string, id: string, winner: number | null) =>
  onSaga<{ running: boolean; outcome: number | null }>(sql, 'decide', sagaId, 'race', id, winner);

/** The ids of the races that have a winner. */
export async function readRaces(sql: Sql, sagaId: string): Promise<Set<string>> {
  const text = "SELECT id FROM :schema.decisions WHERE saga_id = $1 AND kind = 'race'";
  return new Set((await sql.rows<{ id: string }>(text, [sagaId])).map(({ id }) => id));
}

/** Gives calls up: they send no more, and the saga cannot complete while they stand. False if it is not running. */
export const dropCalls = (sql: Sql, sagaId: string, calls: GivenUp[]): Promise<boolean> =>
  onSaga(
    sql,
    'drop_calls',
    sagaId,
    calls.map(({ name }) => name),
    calls.map(({ callId }) => callId),
    calls.map(({ attempt }) => attempt ?? null),
  );

export const readCall = (sql: Sql, sagaId: string, { name, callId }: CallRef) =>
  onSaga<{ key: string | null; dropped: boolean }>(sql, 'read_call', sagaId, name, callId);

// A reversal is a decision for each effect. It is asked for by a person, and then accepted or refused by the workers.

/** False if all of these were asked for before. */
export const askReversal = (sql: Sql, id: string, keys: string[]): Promise<boolean> =>
  onSaga(sql, 'reverse_saga', id, keys, false);

/** From now on, the undos of these effects may be sent. */
export const acceptReversal = (sql: Sql, id: string, keys: string[]): Promise<boolean> =>
  onSaga(sql, 'reverse_saga', id, keys, true);

export async function isReversalAccepted(sql: Sql, id: string, key: string): Promise<boolean> {
  const text = "SELECT FROM :schema.decisions WHERE saga_id = $1 AND kind = 'reverse' AND id = $2 AND outcome = 'true'";
  return (await sql.rows(text, [id, key])).length > 0;
}

/** Takes the request back, and keeps the refusal until a person has seen it. Runs under the saga's lock. */
export async function refuseReversal(sql: Sql, id: string, keys: string[]): Promise<void> {
  await sql.rows(
    "UPDATE :schema.decisions SET kind = 'not-reversed' WHERE saga_id = $1 AND kind = 'reverse' AND id = ANY ($2)",
    [id, keys],
  );
}

/** A person knows that these effects were not reversed, so the saga need not ask for one. Runs under the saga's lock. */
export async function dismissRefusal(sql: Sql, id: string, keys: string[]): Promise<void> {
  await sql.rows("DELETE FROM :schema.decisions WHERE saga_id = $1 AND kind = 'not-reversed' AND id = ANY ($2)", [
    id,
    keys,
  ]);
  await sql.rows('SELECT :schema.end_reversal($1)', [id]);
}
