import { onEachHost } from '../saga/support/local-rig';
import { captureLogs, useRig } from '../saga/support/rig';
import { approved, chain } from '../saga/support/sagas';
import { furtherTest } from '../support/conditions';
import { refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { until } from '../support/until';

captureLogs();
const rig = useRig();
const ids = (entries) => entries.map(({ workflowId }) => workflowId);
const ending = async (run) => [(await run.result()).status, run.effects()];

const start = (rig, scope, saga, rest = {}, scripts = {}) =>
  rig.start(saga, { inline: true, ...rest }, scripts, { scope });

const waits = (run) => until(async () => (await run.describe()).waits.length > 0).then(() => run);

async function undoRefused(rig, scope, step, refusals = [refuse]) {
  const run = await start(rig, scope, chain, { steps: [step, 'ship'] }, { ship: refuse, [`${step}.undo`]: refusals });
  await run.attention('undo-refused');
  return run;
}

async function abandon(run) {
  await run.workflow.terminate();
  await run.attention('abandoned');
  return run;
}

onEachHost(
  (rig) => {
    test.concurrent('retry and skip touch only the step that is named, and a plan can be performed twice', async () => {
      const scope = unique('s');
      const [charged, reserved] = await Promise.all(['charge', 'reserve'].map((step) => undoRefused(rig, scope, step)));
      const unfit = await rig.sagas.plan({ action: 'resolve', landed: true }, { scope });
      expect([unfit.remedies, unfit.left.length]).toEqual([[], 2]);

      for (const [action, step, run] of [
        ['retry', 'charge.undo', charged],
        ['skip', 'reserve.undo', reserved],
      ]) {
        const { remedies } = JSON.parse(JSON.stringify(await rig.sagas.plan({ action }, { scope, step })));
        expect(ids(remedies)).toEqual([run.workflowId]);
        expect(await rig.sagas.performAll(remedies, { by: 'on-call' })).toMatchObject({ done: 1, refused: [] });
        await run.result();
        expect(await rig.sagas.performAll(remedies)).toMatchObject({ done: 0, repeated: 1, refused: [] });
      }
      expect([charged.effects(), reserved.effects()]).toEqual([['charge', 'charge.undo'], ['reserve']]);
    });

    test.concurrent('a skip is refused once the undo has been tried again', async () => {
      const run = await undoRefused(rig, unique('s'), 'charge', [refuse, refuse]);
      const { key, remedies } = await run.attention('undo-refused');
      const [retry, skip] = remedies;
      await rig.sagas.perform(retry);
      await until(async () => (await run.attention('undo-refused')).key !== key);
      await expect(rig.sagas.perform(skip)).rejects.toThrow('moved on');
      expect((await run.describe()).steps[0].status).toBe('landed');
    });

    test.concurrent('a remedy outside the given scopes is not found', async () => {
      const scope = unique('s');
      const run = await undoRefused(rig, scope, 'charge');
      const [retry] = (await run.attention('undo-refused')).remedies;
      for (const scopes of [[], [''], ['other']])
        await expect(rig.sagas.perform(retry, { scopes })).rejects.toMatchObject({ name: 'NotFound' });
      expect(await rig.sagas.perform(retry, { scopes: [scope] })).toMatchObject({ repeated: false });
    });
  },
  () => rig,
);

furtherTest('an undo spares a saga that was resumed after the plan was shown', async () => {
  const scope = unique('s');
  const [resumed, other] = await Promise.all([1, 2].map(() => start(rig, scope, approved).then(waits).then(abandon)));
  const plans = ['undo', 'cancel'].map((action) => rig.sagas.plan({ action }, { scope, reason: 'abandoned' }));
  const [undo, cancel] = await Promise.all(plans);
  const resume = await rig.sagas.plan({ action: 'resume' }, { scope, key: resumed.id });
  expect(await rig.sagas.performAll(resume.remedies)).toMatchObject({ done: 1 });

  const refusal = { remedy: { workflowId: resumed.workflowId }, error: { name: 'Refused' } };
  expect(await rig.sagas.performAll(undo.remedies)).toMatchObject({ done: 1, refused: [refusal] });
  expect(await rig.sagas.performAll(cancel.remedies)).toMatchObject({ done: 0 });
  const stale = { seen: resume.remedies[0].options.seen };
  await expect(other.resume(stale)).rejects.toThrow('moved on');
  await resumed.approve('large', { details: { amount: 5 } });
  expect(await ending(resumed)).toEqual(['completed', ['reserve', 'charge']]);
  expect(await ending(other)).toEqual(['compensated', ['reserve', 'reserve.undo']]);
});

test.concurrent('a group is approved, rejected, cancelled and reversed', async () => {
  const scope = unique('s');
  const [yes, no, stopped] = await Promise.all([1, 2, 3].map(() => start(rig, scope, approved).then(waits)));
  async function all(choice, filter) {
    const { remedies } = await rig.sagas.plan(choice, { scope, ...filter });
    expect(await rig.sagas.performAll(remedies)).toMatchObject({ done: 1, refused: [] });
    return remedies;
  }
  await all({ action: 'cancel' }, { key: stopped.id });
  await all({ action: 'reject', approval: 'large' }, { key: no.id });
  await no.result();
  expect(await all({ action: 'approve', approval: 'large' })).toMatchObject([{ details: { amount: 5 } }]);
  await yes.result();
  await all({ action: 'reverse', step: 'charge' });
  await until(() => yes.effects().includes('charge.undo'));
  expect(await rig.sagas.plan({ action: 'reverse', step: 'charge' }, { scope })).toMatchObject({ remedies: [] });
  expect(await Promise.all([yes, no, stopped].map(ending))).toEqual([
    ['completed', ['reserve', 'charge', 'charge.undo']],
    ['compensated', ['reserve', 'reserve.undo']],
    ['compensated', ['reserve', 'reserve.undo']],
  ]);
});

test.each([{}, { attention: false }, { saga: undefined }, { scopes: ['a'] }])('the filter %j is empty', (filter) =>
  expect(rig.sagas.plan({ action: 'cancel' }, filter)).rejects.toThrow('The filter is empty'),
);
