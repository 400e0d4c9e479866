import { TryLater } from 'stepkey/step';
import { openQuickTest } from 'stepkey/testing';
import { unique } from '../support/unique';
import * as sagas from './support/sagas';
import { stepsOn } from './support/steps';

const MINUTE = 60_000;
const receiver = { name: 'bank', rate: { limit: 2, per: '1m' }, probeEvery: '1m', attentionAfter: '5m' };
const retry = { maximumAttempts: 2, initialInterval: '1s', maximumInterval: '1m' };

let quick;
beforeAll(async () => {
  // Every step that a test calls has a stand-in, so nothing goes to this address.
  const steps = stepsOn('http://127.0.0.1', receiver, { retry });
  quick = await openQuickTest({ steps, databaseUrl: process.env.DATABASE_URL, standIns: { fallBack() {} } });
});
afterAll(() => quick.close());

function busyFor(times) {
  return () => {
    if (times-- > 0) throw new TryLater();
  };
}
const run = (saga, pay, more = {}) => quick.run(sagas[saga], unique(), { standIns: { pay }, ...more });

test('a wait for the rate passes in simulated time, and each run starts afresh', async () => {
  for (let runs = 0; runs < 2; runs++) {
    const { outcome, elapsedMs, steps } = await run('several', () => {});
    expect(outcome.status).toBe('completed');
    expect(Math.round(elapsedMs / MINUTE)).toBe(1);
    expect(steps).toMatchObject(Array(3).fill({ sends: 1, receiver: 'bank' }));
  }
});

test('an outage that lasts ends the run with its page, unless the test carries on', async () => {
  const paged = await run('several', busyFor(Infinity));
  expect(paged).toMatchObject({ outcome: undefined, attention: [{ reason: 'receiver-down', receiver: 'bank' }] });
  const { outcome, attention } = await run('several', busyFor(30), { despite: ['receiver-down'] });
  expect([outcome.status, attention]).toEqual(['completed', []]);
});

test('a lone request that is turned away for an hour is an outage, and outlasts it', async () => {
  const { outcome, attention, elapsedMs } = await run('payment', busyFor(Infinity));
  expect([outcome, attention]).toMatchObject([undefined, [{ reason: 'receiver-down' }]]);
  expect(Math.floor(elapsedMs / (60 * MINUTE))).toBe(1);
  const outlasted = await run('payment', busyFor(80), { despite: ['receiver-down'] });
  expect(outlasted.outcome.status).toBe('completed');
});

const slowed = () => Promise.reject(new TryLater('Busy', { retryAfter: '1h' }));

test('a receiver that keeps asking for a long pause is an outage', async () => {
  const { outcome, attention } = await run('several', slowed);
  expect([outcome, attention]).toMatchObject([undefined, [{ reason: 'receiver-down' }]]);
});

test('a deadline ends the wait', async () => {
  const { outcome, elapsedMs } = await run('hurried', slowed);
  expect(outcome).toMatchObject({ status: 'compensated', code: 'deadline' });
  expect(elapsedMs).toBeLessThan(11 * MINUTE);
});

test("an undo has its step's receiver", async () => {
  const { steps } = await run('regretted', { run() {}, undo() {} });
  expect(steps).toMatchObject([{ status: 'undone' }, { direction: 'undo', receiver: 'bank' }]);
});
