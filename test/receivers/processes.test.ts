import { openLedger } from 'stepkey/step';
import { useLedger } from '../step/support/ledger';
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
