import { Client, Connection } from '@temporalio/client';
import { openQuickTest, openTestbed } from 'stepkey/testing';
import { createWorker } from 'stepkey/worker';
import { billMonth } from '../../examples/subscription/saga';
import { scheduleRenewals } from '../../examples/subscription/schedule';
import * as steps from '../../examples/subscription/steps';
import { createSubscriptionTables } from '../../examples/subscription/tables';
import { startSimulators } from '../../simulators';
import { bundleOf } from '../support/bundle';
import { exhaustively } from '../support/conditions';
import { unique } from '../support/unique';
import { untilTemporal } from '../support/until';

let simulators;

beforeAll(async () => {
  simulators = await startSimulators();
  Object.assign(process.env, simulators.env);
});
afterAll(() => simulators.close());

const subscribe = (pool, ids) =>
  pool.query(
    `INSERT INTO subscriptions SELECT id, 'cus_' || id, 'pm_card_visa', 900, 'eur' FROM unnest($1::text[]) id`,
    [ids],
  );
const chargesOf = (id) => simulators.stripe.live('charge').filter(({ data }) => data.customer === `cus_${id}`);
const invoicesOf = async (pool, id) =>
  (await pool.query('SELECT month, status FROM invoices WHERE subscription_id = $1 ORDER BY 1', [id])).rows;

test('a month is charged once and its invoice is paid, though the reply to the charge is lost', async () => {
  const id = unique();
  const quick = await openQuickTest({ steps, databaseUrl: process.env.DATABASE_URL, setUp: createSubscriptionTables });
  try {
    await subscribe(quick.pool, [id]);
    const lost = simulators.stripe.fault({
      on: 'charge',
      when: ({ body }) => body.customer === `cus_${id}`,
      do: 'lose-reply',
    });
    const { outcome } = await quick.run(billMonth, { subscriptionId: id, month: '2025-01' });
    await lost.reached;
    expect(chargesOf(id)).toMatchObject([{ id: outcome.output.paymentId, data: { amount: 900 } }]);
    expect(await invoicesOf(quick.pool, id)).toEqual([{ month: '2025-01', status: 'paid' }]);
  } finally {
    await quick.close();
  }
});

exhaustively(() => {
  describe('through Temporal', () => {
    const tables = unique();
    let shared, testbed;

    beforeAll(async () => {
      const database = new URL(process.env.DATABASE_URL);
      database.searchParams.set('options', `-c search_path=${tables}`);
      const workflowBundle = await bundleOf(require.resolve('../../examples/subscription/workflows'));
      shared = { steps, workflowBundle, databaseUrl: database.href };
      testbed = await openTestbed({
        ...shared,
        temporalAddress: process.env.TEMPORAL_ADDRESS,
        setUp: (pool) => pool.query(`CREATE SCHEMA ${tables}`).then(() => createSubscriptionTables(pool)),
      });
    });
    afterAll(async () => {
      await testbed.pool.query(`DROP SCHEMA ${tables} CASCADE`);
      await testbed.close();
    });

    test('backfills that overlap charge each month once, at the price of its first run', async () => {
      const [id, schema, taskQueue] = [unique(), unique(), unique()];
      await subscribe(testbed.pool, [id]);
      const worker = await createWorker({ ...shared, schema, taskQueue });
      const temporal = new Client({ connection: await Connection.connect({ address: process.env.TEMPORAL_ADDRESS }) });
      const schedule = await scheduleRenewals(temporal, id, taskQueue);

      /** The results of every workflow that the Schedule has started, once there are `total`. */
      async function backfill(end, total) {
        await schedule.backfill({ start: new Date('2024-12-15'), end: new Date(end) });
        const actions = await untilTemporal(async () => {
          const { recentActions } = (await schedule.describe()).info;
          return recentActions.length >= total && recentActions.map(({ action }) => action.workflow);
        });
        return Promise.all(actions.map((run) => temporal.workflow.result(run.workflowId, run.firstExecutionRunId)));
      }

      try {
        await worker.runUntil(async () => {
          const [january] = await backfill('2025-01-15', 1);
          await testbed.pool.query('UPDATE subscriptions SET amount = 1200 WHERE id = $1', [id]);
          const results = await backfill('2025-02-15', 3);
          expect(results.filter(({ month }) => month === '2025-01')).toEqual([january, january]);
        });
      } finally {
        await schedule.delete();
        await Promise.all([temporal.connection.close(), testbed.pool.query(`DROP SCHEMA ${schema} CASCADE`)]);
      }
      expect(chargesOf(id).map(({ data }) => data.amount)).toEqual([900, 1200]);
      expect(await invoicesOf(testbed.pool, id)).toEqual(
        ['2025-01', '2025-02'].map((month) => ({ month, status: 'paid' })),
      );
    }, 300_000);

    test("a month's saga survives every fault", async () => {
      // Every run of the sweep gets a subscription of its own.
      const unused = Array.from({ length: 500 }, () => unique());
      await subscribe(testbed.pool, unused);
      const taken = new Map();
      const { cells } = await testbed.sweep({
        saga: billMonth,
        input(id) {
          if (!taken.has(id)) taken.set(id, unused.pop());
          return { subscriptionId: taken.get(id), month: '2025-01' };
        },
        async effects({ subscriptionId: id }) {
          const statuses = (await invoicesOf(testbed.pool, id)).map(({ status }) => status);
          return {
            invoices: statuses.filter((status) => status !== 'unpaid').length,
            charges: chargesOf(id).length,
            settled: statuses.filter((status) => status === 'paid').length,
          };
        },
      });
      expect([...new Set(cells.map(({ step }) => step))]).toEqual(
        ['openInvoice', 'chargeCard', 'settleInvoice'].flatMap((step) => [step, `${step}.undo`]),
      );
    }, 600_000);
  });
});
