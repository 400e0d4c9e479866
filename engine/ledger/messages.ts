// Events and decisions. Every function that writes runs under the saga's lock.
import type { Stored } from '../core/json';
import type { Sql } from './database';

/** Each message costs the workflow a signal. */
export const MAX_MESSAGES = 1000;

export interface Message {
  name: string;
  /** A second message with this name and id is a duplicate. */
  id: string;
  match: string;
  /** What a duplicate must share with the first. */
  fingerprint: string;
  payload: Stored;
  /** What an event's schema made of it. See `fix`. */
  fixedPayload?: Stored;
}

export async function findMessage(sql: Sql, sagaId: string, { name, id }: Message): Promise<Message | undefined> {
  const [found] = await sql.rows<Message>(
    'SELECT name, id, match, fingerprint, payload FROM :schema.messages WHERE saga_id = $1 AND name = $2 AND id = $3',
    [sagaId, name, id],
  );
  return found;
}

export const readMessageIds = (sql: Sql, sagaId: string): Promise<Pick<Message, 'name' | 'id'>[]> =>
  sql.rows('SELECT name, id FROM :schema.messages WHERE saga_id = $1', [sagaId]);

export async function addMessage(sql: Sql, sagaId: string, message: Message): Promise<void> {
  await sql.rows(
    `WITH due AS (UPDATE :schema.sagas SET inbox = inbox + 1, due_at = least(due_at, clock_timestamp()) WHERE id = $1)
     INSERT INTO :schema.messages (saga_id, name, id, match, fingerprint, payload, fixed_payload)
     VALUES ($1, $2, $3, $4, $5, $6, $7)`,
    [
      sagaId,
      message.name,
      message.id,
      message.match,
      message.fingerprint,
      sql.hide(message.payload),
      sql.hide(message.fixedPayload),
    ],
  );
}

/** Whether more waits for this name are open than there are messages on their way to them. */
export async function awaitsAnother(sql: Sql, sagaId: string, name: string): Promise<boolean> {
  const rows = await sql.rows(
    `SELECT WHERE (SELECT count(*) FROM :schema.waits WHERE saga_id = $1 AND name = $2 AND state = 'open'
                   AND coalesce(expires_at, 'infinity') > clock_timestamp())
                > (SELECT count(*) FROM :schema.messages WHERE saga_id = $1 AND name = $2 AND NOT taken)`,
    [sagaId, name],
  );
  return rows.length > 0;
}

/** Notes that an equal event with no id was taken for a repeat of this one, which may have been wrong. */
export async function markRepeated(sql: Sql, sagaId: string, { name, id }: Message): Promise<void> {
  const text = 'UPDATE :schema.messages SET repeated = true WHERE saga_id = $1 AND name = $2 AND id = $3';
  await sql.rows(text, [sagaId, name, id]);
}

/** Whether any event of this name was taken for a repeat. Each is told of once. */
export async function takeRepeats(sql: Sql, sagaId: string, name: string): Promise<boolean> {
  const text = 'UPDATE :schema.messages SET repeated = false WHERE saga_id = $1 AND name = $2 AND repeated RETURNING 1';
  return (await sql.rows(text, [sagaId, name])).length > 0;
}
