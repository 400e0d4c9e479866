import { declareLoss } from '../../engine/ledger/losses';
import { decideRace } from '../../engine/ledger/decisions';
import { startSaga } from '../../engine/ledger/sagas';
import { catchingUp } from '../../engine/reconciler/after-loss';
import { Runner } from '../../engine/runner/runner';
import { useLedger } from '../step/support/ledger';

const ledger = useLedger();

test('a loss that is declared while a saga is being caught up has it caught up again', async () => {
  const { db } = ledger;
  const identity = { scope: '', name: 'order', key: 'A-17' };
  const { saga } = await startSaga(db, { identity, queue: 'orders', input: null, started: true });
  const exchanges = [{ type: 'stepkey.race', request: { id: 'race', winner: 1 }, reply: { is: 'won', winner: 1 } }];
  const asked = [];
  async function witnesses(_, loss) {
    if (asked.push(loss.number) === 1) await declareLoss(db, 'contradicted');
    return { exchanges, blind: false };
  }
  db.catchUp = catchingUp(new Runner(db, new Map(), () => {}), { taskQueue: 'orders', history: { witnesses } });

  await declareLoss(db, 'declared');
  expect([await decideRace(db, saga.id, 'race', 0), asked]).toEqual([{ running: true, outcome: 1 }, [1, 2]]);
});
