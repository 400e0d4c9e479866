// The child processes that play cases, and their PostgreSQL servers.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Client } from 'pg';
import { startPostgres } from 'stepkey/dev';
import type { Case } from './case';
import type { Played } from './player';

export type Play = (found: Case) => Promise<Played>;

/**
 * A server for one player at a time. Anyone else's open transaction would keep dead rows in place, which changes where
 * new rows go, and so the order of rows that tie. It need not survive a crash: the cases lose commits for themselves.
 */
export async function startServer(): Promise<{ url: string; stop(): Promise<void> }> {
  const server = await startPostgres();
  const client = new Client(server.url);
  await client.connect();
  for (const setting of [
    'fsync',
    'full_page_writes',
    'autovacuum',
    'track_activities',
    'track_counts',
    'update_process_title',
  ])
    await client.query(`ALTER SYSTEM SET ${setting} = off`);
  await client.query('SELECT pg_reload_conf()');
  await client.end();
  return server;
}

/** `folder` is the built simulation whose engine is to be played. */
export function startPlayer(url: string, schema: string, folder = __dirname): { play: Play; stop(): void } {
  const child = fork(join(folder, 'player.js'), [url, schema], { execArgv: [] });
  const ended = once(child, 'exit').then(([code]) => Promise.reject(new Error(`A player ended with code ${code}.`)));
  ended.catch(() => undefined);
  return {
    async play(found) {
      child.send(found);
      const [played] = (await Promise.race([once(child, 'message'), ended])) as [Played];
      return played;
    },
    stop: () => void child.kill(),
  };
}
