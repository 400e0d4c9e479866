import { ApplicationFailure } from '@temporalio/common';
import { captureLogs, useRig } from '../saga/support/rig';
import { furtherTest, table } from '../support/conditions';
import { unique } from '../support/unique';
import { untilTemporal } from '../support/until';
import { charged } from './workflows';

captureLogs();
const text = '😀'.slice(0, 1);
const fail = (text) => {
  throw Object.assign(ApplicationFailure.create({ message: text, type: text, cause: new Error(text) }), {
    stack: text,
  });
};
const rig = useRig(
  { workflowBundle: undefined, workflowsPath: require.resolve('./workflows'), activities: { fail } },
  { dataConverter: { failureConverterPath: require.resolve('./failure-converter.js') } },
);

const startPlain = (way) =>
  rig.temporal.workflow.start('plain', { taskQueue: rig.settings.taskQueue, workflowId: unique(), args: [way, text] });
const failedTask = (workflow) =>
  untilTemporal(async () => (await workflow.fetchHistory()).events.some((e) => e.workflowTaskFailedEventAttributes));

async function expectWorkerToGoOn() {
  const run = await rig.start(charged);
  expect([await run.result(), run.effects()]).toEqual([{ status: 'completed' }, ['charge']]);
}

table(['activity'], ['localActivity', 'activityId', 'failure'])(
  "half an emoji in a saga's %s rolls that saga back",
  async (way) => {
    const run = await rig.start(charged, { way, text });
    expect(await run.result()).toMatchObject({ status: 'compensated', code: 'failed' });
    expect(run.effects()).toEqual(['charge', 'charge.undo']);
  },
);

table(['bug'], ['branch'])("half an emoji in a saga's %s holds up that saga alone", async (way) => {
  const run = await rig.start(charged, { way, text });
  await run.paged('stuck');
  await expectWorkerToGoOn();
  await run.workflow.terminate();
});

test.concurrent("a plain workflow fails with half an emoji, through the user's own failure converter", async () => {
  const workflow = await startPlain('failure');
  await expect(workflow.result()).rejects.toMatchObject({ cause: { message: '[own] \ufffd', type: '\ufffd' } });
});

furtherTest('half an emoji thrown by a query or a signal handler stops no worker', async () => {
  const workflow = await startPlain('handlers');
  await expect(workflow.query('ask')).rejects.toThrow('\ufffd');
  await workflow.signal('tell');
  await failedTask(workflow);
  await expectWorkerToGoOn();
  await workflow.terminate();
});
