// A fresh or reset run whose body no longer asks for what an earlier run sent.
import { remediesOf, remedy } from '../saga/support/remedy';
import { captureLogs, useRig } from '../saga/support/rig';
import { branches, configured } from '../saga/support/sagas';
import { furtherTest, table } from '../support/conditions';
import { held, loseReply } from '../support/receiver';
import { unique } from '../support/unique';

captureLogs();
const rig = useRig();

/** The first run sends `first`, and is terminated. The next one calls `steps`, as after a deploy. */
async function redeployed(steps, { first = 'charge', scripts = {}, inline = false } = {}) {
  const id = unique('k');
  rig.world.values.set(`${id} setting`, { steps: [first, 'quote'] });
  const quote = held();
  const run = await rig.start(configured, { id, steps: [], inline }, { quote: [quote, quote], ...scripts });
  await (scripts[first] ? run.attention('in-doubt') : run.awaits('quote'));
  await run.workflow.terminate();
  quote.release();
  rig.world.values.set(`${id} setting`, { steps });
  await run.attention('abandoned');
  await run.resume({ afresh: true });
  return run;
}

table([false], [true])('a renamed step is not sent, and the saga can be undone (inline: %s)', async (inline) => {
  const run = await redeployed(['reserve'], { inline });
  const found = await run.paged('unasked');
  expect([found.message, run.effects()]).toEqual([
    expect.stringMatching(/^reserve has not been sent.*sent charge/),
    ['charge'],
  ]);
  await remedy(rig, found, 'undo');
  expect([(await run.result()).status, run.effects()]).toEqual(['compensated', ['charge', 'charge.undo']]);
});

furtherTest('a renamed step is not sent while the old one is in doubt', async () => {
  const run = await redeployed(['reserve'], { first: 'wire', scripts: { wire: loseReply } });
  expect(remediesOf(await run.paged('unasked'))).not.toContain('skip');
  expect(run.effects()).toEqual(['wire']);
});

furtherTest('once the old effect is undone by hand, the renamed step is sent', async () => {
  const run = await redeployed(['reserve']);
  await remedy(rig, await run.paged('unasked'), 'skip');
  expect([(await run.result()).status, run.effects()]).toEqual(['completed', ['charge', 'reserve']]);
});

furtherTest(
  "a step added before an old one is sent on an operator's word, and the old one is not repeated",
  async () => {
    const run = await redeployed(['reserve', 'charge']);
    await run.paged('unasked');
    expect([await run.resume({ anyway: true }), await run.resume({ anyway: true })]).toMatchObject([
      { repeated: false },
      { repeated: true },
    ]);
    expect([(await run.result()).status, run.effects()]).toEqual(['completed', ['charge', 'reserve']]);
  },
);

furtherTest('a step added after the old ones needs nobody', async () => {
  const run = await redeployed(['charge', 'ship']);
  expect([(await run.result()).status, run.effects()]).toEqual(['completed', ['charge', 'ship']]);
  expect(rig.told.filter((told) => told.workflowId === run.workflowId && told.reason !== 'abandoned')).toEqual([]);
});

/** The first run charges after its pause, and is terminated. The next also calls `step`, in another branch. */
async function branched(step) {
  const [id, quote] = [unique('k'), held()];
  rig.world.values.set(`${id} setting`, { steps: [] });
  const run = await rig.start(branches, { id, value: '8s' }, { quote });
  await quote.reached;
  await run.workflow.terminate();
  quote.release();
  rig.world.values.set(`${id} setting`, { steps: [step] });
  await run.attention('abandoned');
  await run.resume({ afresh: true });
  const { status } = await run.result();
  const pages = rig.told.filter((told) => told.workflowId === run.workflowId && told.reason !== 'abandoned');
  return [status, run.effects(), pages.map(({ reason }) => reason)];
}

test.concurrent("a new call waits in silence for another branch's timer", async () => {
  expect(await branched('ship')).toEqual(['completed', ['charge', 'ship'], []]);
});

furtherTest('a person is told of a call that has waited for another branch past its attentionAfter', async () => {
  expect(await branched('rush')).toEqual(['completed', ['charge', 'rush'], ['unasked']]);
});
