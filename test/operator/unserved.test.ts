// An activity that fails before the engine gets its request.
import { remedy } from '../saga/support/remedy';
import { captureLogs, useRig } from '../saga/support/rig';
import { chain, persistent } from '../saga/support/sagas';
import { unique } from '../support/unique';
import { until, untilTemporal } from '../support/until';

captureLogs();
/** By the key of a saga, the type of its activities that fail, and for how many attempts. */
const broken = new Map();
const interceptor = ({ info }) => ({
  inbound: {
    execute(input, next) {
      const { type, tries } = broken.get(info.workflowExecution.workflowId.split('/')[1]) ?? {};
      if (type !== info.activityType || info.attempt > tries) return next(input);
      throw new Error('The tenant is unknown.');
    },
  },
});
const rig = useRig({ interceptors: { activity: [interceptor] } });
const pagesOf = (run) => rig.told.filter(({ workflowId }) => workflowId === run.workflowId).map(({ reason }) => reason);

function failingAt(type, saga = chain, tries = Infinity) {
  const id = unique('k');
  broken.set(id, { type, tries });
  rig.world.values.set(`${id} setting`, { steps: ['charge'] });
  return rig.start(saga, { id, steps: ['charge', 'ship'] });
}

test.concurrent('is told of once, and the saga goes on when that is mended', async () => {
  const run = await failingAt('ship');
  expect((await run.paged('stuck')).message).toMatch(/ship fails .* The tenant is unknown.* effects stand: charge/);
  await untilTemporal(async () => (await run.workflow.describe()).raw.pendingActivities[0]?.attempt > 10);
  broken.delete(run.id);
  await until(async () => (await run.describe()).status === 'completed');
  expect([run.effects(), pagesOf(run)]).toEqual([['charge', 'ship'], ['stuck']]);
});

test.concurrent('does not hold up a rollback', async () => {
  const run = await failingAt('ship');
  await remedy(rig, await run.paged('stuck'), 'undo');
  await until(async () => (await run.describe()).status === 'compensated');
  expect(run.effects()).toEqual(['charge', 'charge.undo']);
});

test.concurrent.each([
  ['that is mended before its next attempt', 'ship', chain, 5],
  ["that is the body's own", 'setting', persistent, 10],
])('needs nobody, if it is one %s', async (_, type, saga, tries) => {
  const run = await failingAt(type, saga, tries);
  expect([(await run.result()).status, pagesOf(run)]).toEqual(['completed', []]);
});
