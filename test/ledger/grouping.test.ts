import { setImmediate } from 'node:timers/promises';
import { Pool } from 'pg';
import { Database } from '../../engine/ledger/database';
import { completeSaga, fenceSaga, readSaga, startSaga } from '../../engine/ledger/sagas';
import { startProxy } from '../../simulators/tcp-proxy';
import { onEachDatabase, useLedger } from '../step/support/ledger';
import { operation } from '../step/support/operation';
import { onlyIf } from '../support/conditions';
import { until } from '../support/until';

/** With no lookup and no retry to spare, a needless doubt or a spent send would show. */
const STRICT = { kind: 'unkeyed', lookup: undefined, retry: { maximumAttempts: 1 } };
const operations = (ledger, length) => Promise.all(Array.from({ length }, () => operation(ledger, STRICT)));
const landedOnce = (ops) => ops.map(({ subject }) => ({ is: 'landed', output: { id: `${subject}#1` } }));
const turnAll = (ops) => Promise.all(ops.map((op) => op.turn()));

onEachDatabase((ledger) => {
  test('calls made together share their commits, and each gets its own answer', async () => {
    const ops = await operations(ledger, 40);
    expect(await turnAll(ops)).toMatchObject(landedOnce(ops));
    const commits = await ledger.db.rows('SELECT DISTINCT xmin::text FROM :schema.steps WHERE saga_id = ANY ($1)', [
      ops.map(({ id }) => id),
    ]);
    expect(commits.length).toBeLessThan(20);
  });

  test('a saga that stays locked holds up only its own call, which outlasts the lock', async () => {
    const [locked, ...others] = await operations(ledger, 8);
    let waiting;
    await ledger.db.transaction(async (sql) => {
      await sql.call('hold_saga', [locked.id]);
      waiting = locked.turn();
      expect(await turnAll(others)).toMatchObject(landedOnce(others));
      await sql.rows('SELECT pg_sleep(0.3)');
      expect(locked.requests()).toBe(0);
    });
    expect([await waiting]).toMatchObject(landedOnce([locked]));
  });

  test('calls that wait for one saga leave the pool to others', async () => {
    const [locked, other] = await operations(ledger, 2);
    const waiting = [];
    let answered = 0;
    await ledger.db.transaction(async (sql) => {
      await sql.call('hold_saga', [locked.id]);
      // Each in a turn of its own, and so in a statement of its own: enough to take every connection.
      while (waiting.length < ledger.db.pool.options.max) {
        waiting.push(locked.fence().finally(() => answered++));
        await setImmediate();
      }
      expect([await other.turn()]).toMatchObject(landedOnce([other]));
      expect(answered).toBe(0);
    });
    expect(await Promise.all(waiting)).toMatchObject(waiting.map(() => ({ saga: { status: 'compensating' } })));
  });

  test('a call that PostgreSQL refuses fails alone', async () => {
    const ops = await operations(ledger, 4);
    const [refused, verdicts] = await Promise.allSettled([readSaga(ledger.db, 'a\0b'), turnAll(ops)]);
    expect([refused.reason.code, verdicts.value]).toMatchObject(['22021', landedOnce(ops)]);
  });
});

describe('a group', () => {
  const ledger = useLedger();

  test("is broken up by the server's own statement timeout too", async () => {
    const [locked, ...others] = await operations(ledger, 4);
    const pool = new Pool({ connectionString: ledger.databaseUrl, options: '-c statement_timeout=90' });
    const db = new Database({ pool, schema: ledger.schema });
    for (const op of [locked, ...others]) op.deploy({}, db);
    let waiting;
    await ledger.db.transaction(async (sql) => {
      await sql.call('hold_saga', [locked.id]);
      waiting = locked.turn();
      expect(await turnAll(others)).toMatchObject(landedOnce(others));
    });
    expect([await waiting]).toMatchObject(landedOnce([locked]));
    await pool.end();
  });

  test('leaves before its pool is closed', async () => {
    const [{ id }] = await operations(ledger, 1);
    const db = new Database(ledger);
    expect(await Promise.all([readSaga(db, id), db.close()])).toMatchObject([{ id }, undefined]);
    await expect(readSaga(db, id)).rejects.toThrow('The ledger was closed before PostgreSQL had answered');
  });

  onlyIf(process.platform === 'linux', 'PostgreSQL has tcp_user_timeout only on Linux.', () =>
    test('gives up its locks when its process stops reading a large answer', async () => {
      const [op] = await operations(ledger, 1);
      const identity = { scope: '', name: 'large', key: op.queue };
      const { saga } = await startSaga(ledger.db, { identity, queue: 'any', input: null, started: true });
      await completeSaga(ledger.db, saga.id, [], JSON.stringify('x'.repeat(1_000_000)));

      const frozen = new Database(ledger);
      const socket = await frozen.borrow(async (client) => client.connection.stream.pause());
      const group = Promise.allSettled([
        fenceSaga(frozen, op.id, { code: 'cancelled', message: 'Never committed.' }),
        ...Array.from({ length: 15 }, () => readSaga(frozen, saga.id)),
      ]);
      // The driver would hang up at its own timeout, which a frozen process cannot.
      const { destroy, end } = socket;
      Object.assign(socket, { destroy() {}, end() {} });
      await until(
        async () => (await ledger.db.rows("SELECT FROM pg_stat_activity WHERE wait_event = 'ClientWrite'")).length > 0,
      );

      expect([await op.turn()]).toMatchObject(landedOnce([op]));
      Object.assign(socket, { destroy, end }).destroy();
      await group;
      await frozen.close();
    }),
  );
});

describe.each(['request', 'answer'])("when a group's connection is cut at the %s", (at) => {
  const ledger = useLedger();

  test.each(['claim_step', 'write_step'])('of %s, each step has one effect', async (when) => {
    const ops = await operations(ledger, 8);
    const proxy = await startProxy(ledger.databaseUrl);
    const db = new Database({ databaseUrl: proxy.url, schema: ledger.schema });
    for (const op of ops) op.deploy({}, db);
    const { reached } = proxy.fault({ when, at, do: 'cut' });
    expect(await turnAll(ops)).toMatchObject(landedOnce(ops));
    await reached;
    expect(ops.map((op) => op.requests())).toEqual(ops.map(() => 1));
    await db.close();
    await proxy.close();
  });
});
