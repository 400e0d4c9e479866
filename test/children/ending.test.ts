import { randomUUID } from 'node:crypto';
import { identify } from '../../engine/core/identity';
import { startSaga } from '../../engine/ledger/sagas';
import { gate } from '../../engine/worker/gate';
import { useLedger } from '../step/support/ledger';

const where = useLedger({ madeUpRows: true });

test.each([
  ['a quick child leaves the reconciler to its pace', '0 s', 0],
  ['a slow child brings the next pass forward, to rouse its parent', '1 hour', 1],
])('the ending of %s', async (_, age, expected) => {
  const { db } = where;
  const start = async (name, dispatch) =>
    (await startSaga(db, { identity: identify(name, randomUUID()), queue: 'q', input: null, started: true, dispatch }))
      .saga.id;
  const parent = { id: await start('parent'), key: randomUUID(), depth: 1 };
  const sagaId = await start('child', { parent });
  await db.rows('UPDATE :schema.sagas SET created_at = now() - $2::interval WHERE id = $1', [sagaId, age]);

  let passes = 0;
  const check = gate({ db, steps: new Map() }, {}, () => (passes += 1));
  const reply = await check({}, { sagaId, activityType: 'stepkey.complete' }, async () => ({ is: 'ended' }));
  expect([reply, passes]).toEqual([{ is: 'ended' }, expected]);
});
