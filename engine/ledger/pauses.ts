import type { Sql } from './database';

/** When the pause that is in force began, in milliseconds. Nobody else can end it until this transaction has ended. */
export async function holdPause(sql: Sql, name: string, scope: string): Promise<number | undefined> {
  const [row] = await sql.rows<{ since: number }>(
    `SELECT paused_at AS since FROM :schema.receiver_pauses
     WHERE name = $1 AND scope = $2 AND ended_at IS NULL FOR UPDATE`,
    [name, scope],
  );
  return row?.since;
}
