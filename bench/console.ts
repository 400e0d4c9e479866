// Times each page of the console on a ledger of a million sagas. After a build: node dist/bench/console.js
import { Pool } from 'pg';
import { connect } from 'stepkey/client';
import { serveConsole } from 'stepkey/console';
import { startStack } from 'stepkey/dev';
import { spread } from './race';

const ROWS = 1_000_000;
const schema = 'bench_console';

/** Over 20 days, each with one step. Half are in 100 scopes, 500 are in doubt and 1,000 wait for an approval. */
const FILL = `
  INSERT INTO sagas (id, scope, name, key, queue, fingerprint, status, started, created_at, ended_at, due_at, flagged_at)
  SELECT concat(scope || '/', 'order/A-', n), coalesce(scope, ''), 'order', 'A-' || n, 'stepkey', '',
         CASE WHEN is_open THEN 'running' WHEN n % 19 = 0 THEN 'compensated' ELSE 'completed' END, true, at,
         CASE WHEN NOT is_open THEN at END, CASE WHEN is_open THEN now() END, CASE WHEN n % 2000 = 1 THEN at END
  FROM (SELECT n, now() - (${ROWS} - n) * interval '20 days' / ${ROWS} AS at, n % 2000 IN (1, 2, 3) AS is_open,
               CASE WHEN n % 2 = 1 THEN 'tenant-' || n % 200 END AS scope FROM generate_series(1, ${ROWS}) n) made;
  INSERT INTO steps (key, saga_id, position, name, call_id, generation, terms, fingerprint, state, progress, attention, claimed_at)
  SELECT md5(id)::uuid, id, 1, 'charge', '', 0, '{"kind": "unkeyed", "undo": "effect"}', '',
         CASE WHEN flagged_at IS NULL THEN 'landed' ELSE 'open' END,
         CASE WHEN flagged_at IS NULL THEN jsonb_build_object('sends', 1, 'endedAt', ms(created_at))
              ELSE jsonb_build_object('sends', 1, 'doubt', true, 'doubtedAt', ms(created_at)) END,
         CASE WHEN flagged_at IS NOT NULL THEN jsonb_build_object('reason', 'in-doubt', 'since', ms(created_at)) END, created_at
  FROM sagas;
  INSERT INTO waits (saga_id, name, call_id, match, details, state, opened_at)
  SELECT id, 'approval:large', '', '', '{}', CASE WHEN status = 'running' THEN 'open' ELSE 'answered' END, created_at
  FROM sagas WHERE flagged_at IS NULL AND (status = 'running' OR key LIKE '%0')`;

async function main(): Promise<void> {
  const stack = await startStack();
  Object.assign(process.env, stack.env);
  const sagas = await connect({ schema });
  const pool = new Pool({ connectionString: process.env.DATABASE_URL, options: `-c search_path=${schema}` });
  if ((await sagas.list()).sagas.length === 0)
    await pool.query(FILL).then(() => pool.query('VACUUM ANALYZE sagas, steps, waits'));
  const id = 'tenant-1/order/A-2001';
  const key = (await (await sagas.find(id)).describe()).steps[0]?.key;
  const day = new Date(Date.now() - 15 * 86_400_000).toISOString().slice(0, 10);
  const pages = [
    'home',
    ...['A-2001', id, key, 'missing'].map((text) => `search&q=${text}`),
    ...[
      '',
      'status=compensated',
      'status=completed',
      'reason=in-doubt',
      'approval=large',
      'scope=tenant-3',
      'saga=rare',
      `to=${day}`,
    ].map((filter) => `list&${filter}`),
    `saga&id=${id}`,
    `act&do=cancel&id=${id}`,
    'group&reason=in-doubt&do=not-landed',
    'health',
  ];

  async function median(work: () => Promise<unknown>): Promise<number> {
    const samples = [];
    for (let round = 0; round < 5; round++) {
      const began = performance.now();
      await work();
      samples.push(performance.now() - began);
    }
    return Math.round(spread(samples).median);
  }
  const table: Record<string, Record<string, number>> = {};
  for (const [who, scopes] of [
    ['all scopes', undefined],
    ['two scopes', ['tenant-1', 'tenant-3']],
  ] as const) {
    const { url, close } = await serveConsole({ sagas, scopes });
    const entry = await fetch(url, { redirect: 'manual' });
    const headers = { cookie: String(entry.headers.get('set-cookie')) };
    for (const page of pages) {
      (table[page] ??= {})[who] = await median(async () => {
        const response = await fetch(new URL(`/?view=${page}`, url), { headers });
        if (!response.ok) throw new Error(`${page} answered ${response.status}.`);
        await response.text();
      });
    }
    (table["the chart's count"] ??= {})[who] = await median(() => sagas.activity({ scopes }));
    await close();
  }
  console.table(table);
  if (!process.argv.includes('--keep')) await pool.query(`DROP SCHEMA ${schema} CASCADE`);
  await Promise.all([sagas.close(), pool.end()]);
  await stack.stop();
}

void main();
