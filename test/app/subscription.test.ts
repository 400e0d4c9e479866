import { Client, Connection } from '@temporalio/client';
import { openTestbed } from 'stepkey/testing';
import { createWorker } from 'stepkey/worker';
import { billMonth } from '../../examples/subscription/saga';
import { scheduleRenewals } from '../../examples/subscription/schedule';
import * as steps from '../../examples/subscription/steps';
import { createSubscriptionTables } from '../../examples/subscription/tables';
import { startSimulators } from '../../simulators';
import { bundleOf } from '../support/bundle';
import { furtherTest } from '../support/conditions';
import { unique } from '../support/unique';
import { untilTemporal } from '../support/until';

const tables = unique();
let simulators, shared, testbed;

beforeAll(async () => {
  simulators = await startSimulators();
  Object.assign(process.env, simulators.env);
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
  await Promise.all([testbed.close(), simulators.close()]);
});

const subscribe = (ids) =>
  testbed.pool.query(
    `INSERT INTO subscriptions SELECT id, 'cus_' || id, 'pm_card_visa', 900, 'eur' FROM unnest($1::text[]) id`,
    [ids],
  );
const chargesOf = (id) => simulators.stripe.live('charge').filter(({ data }) => data.customer === `cus_${id}`);
const invoicesOf = async (id) =>
  (await testbed.pool.query('SELECT month, status FROM invoices WHERE subscription_id = $1 ORDER BY 1', [id])).rows;

test('backfills that overlap charge each month once, at the price of its first run', async () => {
  const [id, schema, taskQueue] = [unique(), unique(), unique()];
  await subscribe([id]);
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
  expect(await invoicesOf(id)).toEqual(['2025-01', '2025-02'].map((month) => ({ month, status: 'paid' })));
}, 300_000);

async function survives(only?) {
  // Every run of the sweep gets a subscription of its own.
  const unused = Array.from({ length: 500 }, () => unique());
  await subscribe(unused);
  const taken = new Map();
  const { cells } = await testbed.sweep({
    only,
    saga: billMonth,
    input(id) {
      if (!taken.has(id)) taken.set(id, unused.pop());
      return { subscriptionId: taken.get(id), month: '2025-01' };
    },
    async effects({ subscriptionId: id }) {
      const statuses = (await invoicesOf(id)).map(({ status }) => status);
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
}

test("a month's saga survives a lost reply to each step and undo", () => survives({ fault: 'reply-lost' }));

furtherTest("a month's saga survives every fault", () => survives(), 600_000);
