import { openLedger } from 'stepkey/step';
import { toTell } from '../../engine/attention/explain';
import { readRecord } from '../../engine/ledger/sagas';
import { readStep, writeStep } from '../../engine/ledger/steps';
import { deliver } from '../../engine/reconciler/deliver';
import { useLedger } from '../step/support/ledger';
import { stepFor } from '../step/support/step';
import { busy, Receiver } from '../support/receiver';

const where = useLedger({ madeUpRows: true });

test('telling of one attention does not count for another that took its place in the same millisecond', async () => {
  const { db, schema } = where;
  const receiver = new Receiver();
  receiver.script('a', busy('1m'));
  const step = { ...stepFor(receiver, '', { kind: 'unkeyed' }), name: 'pay' };
  const ledger = await openLedger({ schema });
  await ledger.once(step, { subject: 'a' }, { key: 'a', wait: 0 }).catch(() => undefined);
  await ledger.close();

  const read = () => readRecord(db, 'once:pay/a');
  const [{ key }] = (await read()).steps;
  const flag = async (reason) => {
    const { row } = await readStep(db, key);
    await writeStep(db, row, { ...row, attention: { reason, since: 1000 } });
  };
  const told = [];
  const tell = ({ reason }) => told.push(reason) === 1 && flag('in-doubt');
  await flag('overdue');
  for (let visit = 0; visit < 3; visit++) await deliver(db, { tell }, toTell(await read(), schema)[0]);
  expect(told).toEqual(['overdue', 'in-doubt']);
});
