import { openTestbed } from 'stepkey/testing';
import * as steps from '../../activities';
import { createTables } from '../../activities/providers/tables';
import example from '../../client/order.json';
import { startSimulators } from '../../simulators';
import { bundleOf } from '../support/bundle';
import { furtherTest } from '../support/conditions';
import { unique } from '../support/unique';
import { inlineOrder, order } from './inline-sagas';

const tables = unique();
let simulators, testbed;

beforeAll(async () => {
  simulators = await startSimulators();
  Object.assign(process.env, simulators.env);
  // The search path keeps the application's table apart from other tests'.
  const database = new URL(process.env.DATABASE_URL);
  database.searchParams.set('options', `-c search_path=${tables}`);
  testbed = await openTestbed({
    steps,
    workflowBundle: await bundleOf(require.resolve('./inline-sagas')),
    databaseUrl: database.href,
    temporalAddress: process.env.TEMPORAL_ADDRESS,
    setUp: (pool) => pool.query(`CREATE SCHEMA ${tables}`).then(() => createTables(pool)),
  });
});

afterAll(async () => {
  await testbed.pool.query(`DROP SCHEMA ${tables} CASCADE`);
  await Promise.all([testbed.close(), simulators.close()]);
});

const input = (id) => ({ ...example, orderId: id, customerId: `cus_${id}` });

async function effects({ orderId, customerId }, { pool }) {
  const orders = await pool.query(`SELECT FROM orders WHERE id = $1 AND status = 'placed'`, [orderId]);
  return {
    orders: orders.rowCount,
    charges: simulators.stripe.live().filter(({ data }) => data.customer === customerId).length,
    shipments: simulators.fulfilment.live().filter(({ data }) => data.orderId === orderId).length,
  };
}

const TABLE = {
  createOrder: 'none once n/a once once once none n/a',
  'createOrder.undo': 'attention none n/a none none none none n/a',
  chargeCard: 'none once once once once once none once',
  'chargeCard.undo': 'attention none none none none none none none',
  dispatchFulfilment: 'none once once once once once none n/a',
  'dispatchFulfilment.undo': 'attention none none none none none none n/a',
};

// The order's own row commits with its record, so it takes a commit more than a call to a provider does.
const EVENTS = [
  'commit 1',
  'createOrder',
  'commit 2',
  'commit 3',
  'chargeCard',
  'commit 4',
  'dispatchFulfilment',
  'commit 5',
];
const CALLER = EVENTS.flatMap((event) => [`before ${event}`, `after ${event}`]).map((point) => [point, 'once once']);

function tableOf(cells) {
  const rowOf = (step) => cells.filter((cell) => cell.step === step).map(({ verdict }) => verdict);
  return Object.fromEntries(cells.map(({ step }) => [step, rowOf(step).join(' ')]));
}

furtherTest(
  'the order saga survives every fault, through Temporal and in its caller',
  async () => {
    const { cells } = await testbed.sweep({ saga: order, input, effects });
    expect(tableOf(cells.filter(({ direct }) => !direct))).toEqual(TABLE);
    expect(tableOf(cells.filter(({ direct }) => direct))).toEqual({ ...TABLE, ...Object.fromEntries(CALLER) });
  },
  600_000,
);

furtherTest(
  'the order saga survives every fault with every step inline',
  async () => {
    const { cells } = await testbed.sweep({ saga: inlineOrder, input, effects });
    expect(tableOf(cells)).toEqual(TABLE);
  },
  600_000,
);
