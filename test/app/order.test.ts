import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { openQuickTest } from 'stepkey/testing';
import * as steps from '../../activities';
import { createTables } from '../../activities/providers/tables';
import example from '../../client/order.json';
import { startSimulators } from '../../simulators';
import { order } from '../../workflows';
import { unique } from '../support/unique';

let simulators, quick;

beforeAll(async () => {
  simulators = await startSimulators();
  Object.assign(process.env, simulators.env);
  quick = await openQuickTest({ steps, databaseUrl: process.env.DATABASE_URL, setUp: createTables });
});
afterAll(() => Promise.all([quick.close(), simulators.close()]));

/** `books` has the order's row, and whether each effect that the providers have for it still stands. */
async function place(changes, options?) {
  const orderId = unique('order');
  const run = await quick.run(order, { ...example, orderId, ...changes }, options);
  const keys = run.steps.map(({ key }) => key);
  const standing = (effects) => effects.filter(({ key }) => keys.includes(key)).map(({ live }) => live);
  const { rows } = await quick.pool.query('SELECT status FROM orders WHERE id = $1', [orderId]);
  const { stripe, fulfilment } = simulators;
  const books = { ...rows[0], charges: standing(stripe.effects('charge')), shipments: standing(fulfilment.effects()) };
  return { ...run, books };
}

const FULFILLED = { status: 'placed', charges: [true], shipments: [true] };
const UNCHARGED = { status: 'cancelled', charges: [], shipments: [] };

test.each([
  ['at the approval limit is fulfilled unasked', { total: 100_000 }, { status: 'completed' }, FULFILLED],
  [
    'with a declined card is cancelled',
    { paymentMethod: 'pm_card_chargeDeclinedInsufficientFunds' },
    { code: 'insufficient_funds' },
    UNCHARGED,
  ],
  [
    'that cannot be delivered is refunded',
    { address: { ...example.address, country: 'AQ' } },
    { reason: expect.stringContaining('dispatchFulfilment failed') },
    { ...UNCHARGED, charges: [false] },
  ],
])('an order %s', async (_, changes, outcome, books) => {
  const run = await place(changes);
  expect(run.outcome).toMatchObject(outcome);
  expect(run.books).toEqual(books);
});

test.each([
  ['approve', { status: 'completed' }, FULFILLED],
  ['reject', { code: 'not_approved' }, UNCHARGED],
])('a large order is not charged until a person says %s', async (decide, outcome, books) => {
  const run = await place({ total: 100_001 }, { answers: [{ [decide]: 'large-order', at: '1h' }] });
  const [{ details, answeredAt }] = run.waits;
  expect(details).toMatchObject({ total: 100_001 });
  const earlier = run.steps.filter(({ startedAt }) => Date.parse(startedAt) < Date.parse(answeredAt));
  expect(earlier.map(({ label }) => label)).toEqual(['createOrder']);
  expect(run.outcome).toMatchObject(outcome);
  expect(run.books).toEqual(books);
});

test('an order whose replies are lost is charged and shipped once', async () => {
  const lost = [
    simulators.stripe.fault({ on: 'charge', do: 'lose-reply' }),
    simulators.fulfilment.fault({ on: 'ship', do: 'lose-reply' }),
  ];
  const { outcome, books } = await place({});
  await Promise.all(lost.map(({ reached }) => reached));
  expect([outcome.status, books]).toEqual(['completed', FULFILLED]);
});

test('a worker with no provider settings says what is missing', async () => {
  await expect(
    promisify(execFile)(process.execPath, ['--import', 'tsx', 'workers/main.ts'], { env: { PATH: process.env.PATH } }),
  ).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^These settings are missing: STRIPE_URL, STRIPE_SECRET_KEY, FULFILMENT_URL, .*\n$/),
  });
});
