import { DefaultLogger, Runtime } from '@temporalio/worker';
import { connect } from 'stepkey/client';
import { Rejected, TryLater } from 'stepkey/step';
import { createWorker } from 'stepkey/worker';
import { useRig } from '../saga/support/rig';
import { exhaustively } from '../support/conditions';
import { busy, held } from '../support/receiver';
import { until, untilTemporal } from '../support/until';
import { aborts, crashes, everything, noted, pays, strays, wires } from './sagas';
import { aes, dumpOf, leaksIn, rewriteAll, SECRET, textOf } from './support';

const logs = [];
Runtime.install({
  logger: new DefaultLogger('DEBUG', (entry) => logs.push(entry)),
  telemetryOptions: { logging: { filter: { core: 'WARN' }, forward: {} } },
});

const codec = aes('one');
const own = { workflowBundle: undefined, workflowsPath: require.resolve('./sagas') };
const rig = useRig(own, { codecs: [codec] });
const value = SECRET;
const fail = (error) => () => Promise.reject(error);

/** What someone without the key sees of a run. */
async function rawOf({ workflowId }) {
  const request = { namespace: rig.temporal.options.namespace, execution: { workflowId } };
  const service = rig.temporal.workflowService;
  return textOf([await service.getWorkflowExecutionHistory(request), await service.describeWorkflowExecution(request)]);
}

async function expectNothingReadable(run) {
  const raw = await rawOf(run);
  expect(raw).toContain('binary/encrypted');
  expect(leaksIn(raw)).toEqual([]);
  expect(leaksIn(dumpOf(rig.settings.schema))).toEqual([]);
  expect(leaksIn(textOf(logs))).toEqual([]);
}

describe('with codecs alone, nothing is readable in the ledger, the history or the logs', () => {
  test('of reads, inputs, outputs, approvals, events and a failed attempt, and all of it comes back', async () => {
    const id = rig.stage({
      reserve: (act) => ({ ...act(), value }),
      charge: [fail(new TryLater(value)), fail(new Rejected(value))],
    });
    rig.world.values.set(`${id} quote`, value);
    const outcome = rig.sagas.run(everything, { id, value });
    const run = rig.follow(rig.sagas.get(everything, id), { id });
    const shown = await until(() =>
      run.describe().then(
        ({ waits }) => waits[0] ?? false,
        () => false,
      ),
    );
    expect(shown.details).toBe(`${value}!`);
    expect(dumpOf(rig.settings.schema)).toMatch(/\.reads \(.*\n[^\t]+\t[0-9a-f]{64}\t.\{"metadata"/);
    await expectNothingReadable(run);
    // Writing every value again changes nothing that the saga sees.
    await rewriteAll(rig.settings);

    await run.approve('large', { fingerprint: shown.fingerprint, by: value, why: value });
    await run.send(noted, value);
    const output = { quote: value, by: value, note: value, refusal: expect.stringContaining(value) };
    expect(await outcome).toEqual({ status: 'completed', output });
    // The workflow took the direct run's read from the ledger.
    expect(run.requests('quote')).toHaveLength(1);
    await expectNothingReadable(run);
  });

  test("of a rollback's reason", async () => {
    const run = await rig.start(aborts, { value });
    expect(await run.result()).toMatchObject({ status: 'compensated', reason: `${value}!` });
    await expectNothingReadable(run);
  });

  exhaustively(() => {
    test("of a doubt, its waiting activity, and the operator's answer", async () => {
      const run = await rig.start(wires, { value }, { wire: fail(new Error(value)) });
      const { key } = await run.paged('in-doubt');
      expect((await run.describe()).steps[0].errors[0].message).toBe(value);
      await untilTemporal(async () => (await rawOf(run)).includes('Waiting'));
      await expectNothingReadable(run);

      await rig.sagas.resolve(key, { landed: true, output: { id: value }, why: value });
      expect(await run.result()).toEqual({ status: 'completed', output: { id: value } });
      await expectNothingReadable(run);
    });

    test.each([crashes, strays])("of a bug's message, which the attention still quotes: %p", async (saga) => {
      const run = await rig.start(saga, { value });
      expect((await run.paged('stuck')).message).toContain(value);
      await expectNothingReadable(run);
      await run.workflow.terminate();
    });
  });
});

exhaustively(() => {
  test('a worker outlasts an outage of its codec, and records the effect that was in flight', async () => {
    const request = held();
    const run = await rig.start(pays, { value }, { charge: request });
    await request.reached;
    codec.state.down = ['encode', 'decode'];
    const before = codec.state.refusals;
    request.release();
    // A signal has the worker decode a workflow task meanwhile.
    await run.workflow.signal('anything', 1);
    await until(() => codec.state.refusals > before + 12);
    codec.state.down = [];
    expect(await run.result()).toEqual({ status: 'completed', output: `${value}!` });
    expect(run.requests('charge')).toHaveLength(1);
    expect(rig.told.filter(({ workflowId }) => workflowId === run.workflowId)).toEqual([]);
  });
});

test('a step is tried again after a heartbeat, whose empty bytes the codec must get as bytes', async () => {
  // A shorter wait would be slept within the same attempt.
  const request = held(busy('2s'));
  const run = await rig.start(pays, { value }, { charge: request });
  await request.reached;
  const described = () =>
    rig.temporal.workflowService.describeWorkflowExecution({
      namespace: 'default',
      execution: { workflowId: run.workflowId },
    });
  await untilTemporal(async () => !!(await described()).pendingActivities[0].heartbeatDetails).finally(request.release);
  await until(async () => (await run.describe()).status === 'completed');
  expect(run.effects()).toEqual(['charge']);
});

test('a client without the codecs is refused', () =>
  expect(connect({ ...rig.settings, codecs: undefined })).rejects.toThrow('has no codec'));

test('a worker is refused a prebuilt bundle that would leave error messages readable', async () => {
  const options = { ...rig.settings, steps: {}, workflowBundle: { code: '' } };
  await expect(createWorker(options)).rejects.toThrow('Set dataConverter.failureConverterPath');
  const dataConverter = { failureConverterPath: require.resolve('../races/encoding-converter.js') };
  await expect(createWorker({ ...options, dataConverter })).rejects.toThrow('Give bundleWorkflowCode');
});
