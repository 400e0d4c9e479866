import { openLedger } from 'stepkey/step';
import { stepkey } from '../cli/run';
import { useLedger } from '../step/support/ledger';
import { Service } from './support/service';
import { stepsOn } from './support/steps';

const database = useLedger();

test('an operator pauses a receiver, sees who did and why, and lets it go on', async () => {
  const { databaseUrl, schema } = database;
  const service = await Service.start();
  const { pay } = stepsOn(service.url, { name: 'bank', rate: { limit: 25, per: '1s' } });
  const ledger = await openLedger({ databaseUrl, schema, reconcileEvery: false });
  const call = (id) => ledger.once(pay, id, { key: id, wait: 0 }).catch(({ name }) => name);
  const run = async (...words) => (await stepkey([...words, '--schema', schema])).out;

  await call('a');
  expect(await run('pause', 'bank', '--by', 'on-call', '--why', 'maintenance')).toBe('bank is paused.\n');
  expect(await call('b')).toBe('InProgress');
  expect(await run('receivers')).toMatch(/^bank: paused\n.*\n {2}limits: 25 in 1s\n.*by on-call: maintenance\n$/);
  expect(await run('unpause', 'bank')).toBe('bank is no longer paused.\n');
  await call('c');
  await ledger.close();
  expect(service.made()).toEqual(['a', 'c']);
});
