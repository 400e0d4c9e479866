import { captureLogs, useRig } from '../saga/support/rig';
import { exhaustively } from '../support/conditions';
import { chain } from './sagas';

captureLogs();
const rig = useRig({ sagas: require.resolve('./sagas'), reconcileEvery: false });

exhaustively(() =>
  test('just after a loss, a run of a saga that only Temporal remembers sends nothing', async () => {
    const { schema } = rig.settings;
    const since = new Date();
    const saga = await rig.start(chain, { steps: ['wire'] });
    await saga.closed();
    await rig.pool.query(`DELETE FROM ${schema}.steps; DELETE FROM ${schema}.sagas`);
    await rig.sagas.declareRestore({ since });

    const outcome = rig.sagas.run(chain, saga.input);
    const passes = setInterval(() => rig.sagas.reconcile().catch(() => undefined), 2000);
    const { status } = await outcome.finally(() => clearInterval(passes));
    expect([status, saga.effects()]).toEqual(['completed', ['wire']]);
  }),
);
