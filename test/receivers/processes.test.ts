import { setTimeout as sleep } from 'node:timers/promises';
import { openLedger } from 'stepkey/step';
import { useLedger } from '../step/support/ledger';
import { exhaustively } from '../support/conditions';
import { unique } from '../support/unique';
import { until } from '../support/until';
import { forkProcess } from './support/fork';
import { gate, ids, Service } from './support/service';
import { stepsOn } from './support/steps';

const database = useLedger();
const settings = () => ({ databaseUrl: database.databaseUrl, schema: database.schema });

test("three processes together keep to a rate and a concurrency, by the receiver's own log", async () => {
  const service = await Service.start();
  service.latencyMs = 40;
  const steps = [service.url, { name: unique('r'), rate: { limit: 20, per: '1s' }, concurrency: 3 }];
  const children = await Promise.all(ids(3).map(() => forkProcess({ settings: settings(), steps })));
  const batches = ['a', 'b', 'c'].map((prefix) => ids(30, prefix));
  await Promise.all(children.map((child, index) => child.call(batches[index])));

  expect(service.made()).toEqual(batches.flat());
  expect(new Set(service.log.map(({ pid }) => pid)).size).toBe(3);
  expect(service.mostAtOnce).toBe(3);
  expect(service.mostWithin(1000)).toBeLessThanOrEqual(20);
});

// For a long outage with many calls: TEST_ALL=1 OUTAGE_SAGAS=200 OUTAGE_SECONDS=120
exhaustively(() =>
  test('three processes outlast 429s and then refused connections, with one page and few requests', async () => {
    const [count, outageMs] = [Number(process.env.OUTAGE_SAGAS ?? 12), Number(process.env.OUTAGE_SECONDS ?? 2) * 1000];
    const [service, told, probeEvery] = [await Service.start(), [], Math.min(outageMs / 4, 30_000)];
    const limits = { rate: { limit: 20, per: '1s' }, concurrency: 5, probeEvery, attentionAfter: outageMs / 2 };
    const steps = [service.url, { name: unique('r'), ...limits }];
    const children = await Promise.all(ids(3).map(() => forkProcess({ settings: settings(), steps })));
    const onAttention = (attention) => attention.receiver === steps[1].name && told.push(attention);
    const ledger = await openLedger({
      ...settings(),
      steps: stepsOn(...steps),
      reconcileEvery: probeEvery,
      onAttention,
    });
    const keys = ids(count, 'outage');

    service.answer = () => [429];
    const calls = Promise.all(children.map((child, index) => child.call(keys.filter((_, at) => at % 3 === index))));
    await until(() => service.log.length >= 5 && service.inFlight === 0);
    await sleep(outageMs / 2);
    await service.stopListening();
    await sleep(outageMs / 2);
    await until(() => told.length > 0);
    const lastedMs = performance.now() - service.log[0].at;
    service.answer = () => undefined;
    await service.listen();
    await calls.finally(() => ledger.close());

    expect(service.made()).toEqual(keys);
    expect(told).toMatchObject([{ reason: 'receiver-down' }]);
    expect(service.mostWithin(1000)).toBeLessThanOrEqual(20);
    // A refused connection is in no log of the service's, so this goes by the ledger.
    const [{ failed }] = await database.db.rows(
      "SELECT sum((progress->>'sends')::int - 1)::int AS failed FROM :schema.steps WHERE terms->>'receiver' = $1",
      [steps[1].name],
    );
    expect(failed).toBeLessThanOrEqual(5 + limits.concurrency + 5 + lastedMs / probeEvery);
    if (process.env.OUTAGE_SAGAS)
      console.log({ failed, lastedMs, drainMs: service.log.at(-1).at - service.log[0].at - lastedMs });
  }, 1_200_000),
);

test.each(['SIGKILL', 'SIGSTOP'])('the slot of a process comes back after %s', async (signal) => {
  const service = await Service.start();
  const steps = [service.url, { name: unique('r'), concurrency: 1 }, { timeout: '2s' }];
  const child = await forkProcess({ settings: settings(), steps });
  const ledger = await openLedger({ ...settings(), reconcileEvery: false });
  const call = (wait) => ledger.once(stepsOn(...steps).pay, 'next', { key: `next-${signal}`, wait });
  const hung = gate();
  service.answer = ({ id }) => (id === signal ? (child.signal(signal), hung) : undefined);
  void child.call([signal]);
  await until(() => service.log.length === 1);

  await call('1m').finally(() => ledger.close());
  const [first, second] = service.log;
  // Until its timeout, the first request might have been in flight.
  expect(second.at - first.at).toBeGreaterThan(2000);
  expect(service.made()).toEqual(['next']);
});
