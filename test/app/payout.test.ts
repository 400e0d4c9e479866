import { Client, Connection } from '@temporalio/client';
import { Pool } from 'pg';
import { connect } from 'stepkey/client';
import { openQuickTest, sweep } from 'stepkey/testing';
import { createWorker } from 'stepkey/worker';
import { createEarningsTable, earningsActivities } from '../../examples/payout/earnings-table';
import { paySeller } from '../../examples/payout/saga';
import * as steps from '../../examples/payout/steps';
import { startSimulators } from '../../simulators';
import { bundleOf } from '../support/bundle';
import { exhaustively } from '../support/conditions';
import { unique } from '../support/unique';
import { until, untilTemporal } from '../support/until';

let simulators;

beforeAll(async () => {
  simulators = await startSimulators();
  Object.assign(process.env, simulators.env);
});
afterAll(() => simulators.close());

const transfersOf = (period) => simulators.stripe.live('transfer').filter(({ data }) => data.transfer_group === period);

test('a seller is paid once though the reply is lost, and one who is refused is not left marked as paid', async () => {
  const period = unique();
  const quick = await openQuickTest({ steps, databaseUrl: process.env.DATABASE_URL, setUp: createEarningsTable });
  async function pay(sellerId, account) {
    await quick.pool.query(`INSERT INTO earnings VALUES ($1, $2, $3, 100, 'eur')`, [period, sellerId, account]);
    const { status } = await quick.run(paySeller, { period, sellerId, account, amount: 100, currency: 'eur' });
    const { rows } = await quick.pool.query('SELECT paid FROM earnings WHERE seller_id = $1', [sellerId]);
    return [status, rows[0].paid];
  }
  try {
    const lost = simulators.stripe.fault({
      on: 'transfer',
      when: ({ body }) => body.transfer_group === period,
      do: 'lose-reply',
    });
    expect(await pay('a', 'acct_a')).toEqual(['completed', true]);
    await lost.reached;
    expect(await pay('b', 'acct_restricted')).toEqual(['compensated', false]);
    expect(transfersOf(period)).toMatchObject([{ data: { destination: 'acct_a' } }]);
  } finally {
    await quick.close();
  }
});

exhaustively(() => {
  describe('through Temporal', () => {
    const place = { schema: unique(), taskQueue: unique() };
    const tables = unique();
    let shared, pool, worker, running, sagas, temporal;

    beforeAll(async () => {
      const database = new URL(process.env.DATABASE_URL);
      database.searchParams.set('options', `-c search_path=${tables}`);
      const workflowBundle = await bundleOf(require.resolve('../../examples/payout/workflows'));
      shared = { steps, workflowBundle, databaseUrl: database.href };
      pool = new Pool({ connectionString: database.href });
      await pool.query(`CREATE SCHEMA ${tables}`);
      await createEarningsTable(pool);
      worker = await createWorker({ ...shared, ...place, activities: earningsActivities(pool) });
      running = worker.run();
      sagas = await connect(place);
      temporal = new Client({ connection: await Connection.connect({ address: process.env.TEMPORAL_ADDRESS }) });
    });

    afterAll(async () => {
      worker.shutdown();
      await Promise.all([running, sagas.close(), temporal.connection.close()]);
      await pool.query(`DROP SCHEMA ${tables}, ${place.schema} CASCADE`);
      await pool.end();
    });

    const markedIn = async (period) =>
      (await pool.query('SELECT seller_id FROM earnings WHERE period = $1 AND paid ORDER BY 1', [period])).rows.map(
        (row) => row.seller_id,
      );

    /** A period with these sellers, by id. */
    async function payout(sellers, options) {
      const period = unique();
      for (const [id, { account = `acct_${id}`, amount = 100 }] of Object.entries(sellers))
        await pool.query(`INSERT INTO earnings VALUES ($1, $2, $3, $4, 'eur')`, [period, id, account, amount]);
      const start = { workflowId: period, taskQueue: place.taskQueue, args: [{ period, ...options }] };
      return {
        period,
        start: () => temporal.workflow.start('payoutRun', start),
        books: async () => ({
          paid: transfersOf(period)
            .map(({ data }) => data.destination.slice('acct_'.length))
            .sort(),
          marked: await markedIn(period),
        }),
        hold: (ids) =>
          simulators.stripe.fault({
            on: 'transfer',
            when: ({ body }) => body.transfer_group === period && ids.some((id) => body.destination === `acct_${id}`),
            times: Infinity,
            do: { hold: 'request' },
          }),
      };
    }
    const only = (...ids) => ({ paid: ids, marked: ids });

    test('a seller who is slow, refused or invalid touches no other, on this page or the next', async () => {
      const sellers = { a: {}, b: { account: 'acct_restricted' }, c: { amount: 0 }, d: {} };
      const { start, books, hold } = await payout(sellers, { concurrency: 2, pageSize: 3 });
      const slow = hold(['a']);
      const run = await start();
      await until(async () => (await books()).paid.includes('d'), 240_000);
      await untilTemporal(async () => (await run.query('progress')).paid === 1);
      expect(await run.query('progress')).toMatchObject({ failed: 2, paying: [{ sellerId: 'a' }] });
      expect((await run.describe()).runId).not.toBe(run.firstExecutionRunId);

      slow.release();
      expect(await run.result()).toEqual({
        paid: 2,
        failed: 2,
        failures: [
          { sellerId: 'b', code: 'insufficient_capabilities_for_transfer' },
          { sellerId: 'c', code: 'InvalidInput' },
        ],
        paying: [],
      });
      expect(await books()).toEqual(only('a', 'd'));
    }, 400_000);

    test('a cancel stops the rest and reverses nothing, and a second run pays only the rest', async () => {
      const { period, start, books, hold } = await payout({ a: {}, b: {}, c: {} }, { concurrency: 1 });
      const slow = hold(['b']);
      const run = await start();
      await slow.reached;
      await run.cancel();
      await expect(run.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
      slow.release();
      expect(await sagas.get(paySeller, `${period}:b`).result()).toMatchObject({ status: 'completed' });
      await expect(sagas.get(paySeller, `${period}:c`).describe()).rejects.toMatchObject({ name: 'NotFound' });
      expect(await books()).toEqual(only('a', 'b'));

      expect(await (await start()).result()).toMatchObject({ paid: 3, failed: 0 });
      expect(await books()).toEqual(only('a', 'b', 'c'));
    }, 400_000);

    test("a seller's saga survives every fault", async () => {
      // Every run of the sweep gets a period of its own.
      const prefix = unique();
      await pool.query(
        `INSERT INTO earnings SELECT $1::text || n, 'a', 'acct_a', 100, 'eur' FROM generate_series(1, 500) n`,
        [prefix],
      );
      const periods = new Map();
      const { cells } = await sweep({
        ...shared,
        temporalAddress: process.env.TEMPORAL_ADDRESS,
        saga: paySeller,
        input(id) {
          if (!periods.has(id)) periods.set(id, prefix + (periods.size + 1));
          return { period: periods.get(id), sellerId: 'a', account: 'acct_a', amount: 100, currency: 'eur' };
        },
        effects: async ({ period }) => ({
          marked: (await markedIn(period)).length,
          transfers: transfersOf(period).length,
        }),
      });
      expect([...new Set(cells.map(({ step }) => step))]).toEqual([
        'markPaid',
        'markPaid.undo',
        'transferEarnings',
        'transferEarnings.undo',
      ]);
    }, 600_000);
  });
});
