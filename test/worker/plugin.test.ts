import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { stepkeyPlugin } from 'stepkey/worker';
import { captureLogs, useRig } from '../saga/support/rig';
import { exhaustively } from '../support/conditions';
import { held } from '../support/receiver';
import { unique } from '../support/unique';
import { until } from '../support/until';
import { workflowsPath } from './support';
import { chain } from './workflows';

captureLogs();
const flip = (payloads) => payloads.map(({ metadata, data }) => ({ metadata, data: data.map((byte) => ~byte) }));
const logger = new DefaultLogger('ERROR');
const dataConverter = { payloadCodecs: [{ encode: async (all) => flip(all), decode: async (all) => flip(all) }] };
const rig = useRig(false, { dataConverter });
const { schema, taskQueue } = rig.settings;
let connection;
beforeAll(async () => void (connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS })));
// This throws while any worker still holds the connection.
afterAll(() => connection.close());

/** A plugin whose connections to PostgreSQL can be counted. */
function counted(options = {}) {
  const [name, url] = [unique(), new URL(process.env.DATABASE_URL)];
  url.searchParams.set('application_name', name);
  const count = async () =>
    (await rig.pool.query('SELECT FROM pg_stat_activity WHERE application_name = $1', [name])).rowCount;
  // Well inside the time after which a pool drops an idle connection by itself.
  const hasNone = () => until(async () => (await count()) === 0, 5000);
  return {
    plugin: stepkeyPlugin({ steps: rig.steps, schema, databaseUrl: url.href, reconcileEvery: 50, ...options }),
    count,
    hasNone,
  };
}
const create = (options) => Worker.create({ connection, taskQueue, dataConverter, ...options });

let finished;

test("runs sagas beside a worker's own workflows, activities, interceptors and converter", async () => {
  const [seen, hold] = [[], held()];
  const { plugin, hasNone } = counted();
  const worker = await create({
    workflowsPath,
    activities: { greet: (name) => `Hello, ${name}` },
    interceptors: { activity: [({ info }) => (seen.push(info.activityType), {})] },
    plugins: [plugin],
  });
  const ordinary = (...args) => rig.temporal.workflow.execute('ordinary', { taskQueue, workflowId: unique(), args });
  const run = await worker.runUntil(async () => {
    const run = await rig.start(chain, { steps: ['charge'] }, { charge: hold });
    await hold.reached;
    const answers = await Promise.all([
      ordinary('greet', 'you'),
      ordinary('gone', { do: 'run' }),
      ordinary('charge', { id: 'x' }),
    ]);
    expect(answers).toEqual(
      ['Hello, you', 'NotFoundError', 'InvalidInput'].map((answer) => ({ answer, isNative: true, type: 'ordinary' })),
    );
    hold.release();
    await run.closed();
    return run;
  });
  expect(run.effects()).toEqual(['charge']);
  expect(seen).toEqual(expect.arrayContaining(['greet', 'charge']));
  expect((await rig.sagas.list()).sagas).toHaveLength(1);
  await hasNone();

  finished = run;
});

exhaustively(() => {
  test('replays such a saga', async () => {
    const history = await finished.workflow.fetchHistory();
    await Worker.runReplayHistory(
      { workflowsPath, dataConverter, plugins: [stepkeyPlugin()] },
      history,
      finished.workflowId,
    );
  });
});

test('nothing is left open when Worker.create fails after the plugin has been through', async () => {
  const { plugin, hasNone } = counted();
  const later = { name: 'later', configureWorker: () => Promise.reject(new Error('Not today')) };
  await expect(create({ plugins: [plugin, later] })).rejects.toThrow('Not today');
  expect(await hasNone()).toBe(true);
});

exhaustively(() => {
  test('the reconciler runs while the worker does, and one plugin serves several workers', async () => {
    const { plugin, count, hasNone } = counted();
    const failureConverterPath = require.resolve('../races/encoding-converter.js');
    const workflowBundle = await bundleWorkflowCode({
      workflowsPath,
      failureConverterPath,
      plugins: [stepkeyPlugin()],
      logger,
    });
    const options = { workflowBundle, dataConverter: { ...dataConverter, failureConverterPath }, plugins: [plugin] };
    const [first, second] = [await create(options), await create({ ...options, taskQueue: unique() })];
    await hasNone();
    await second.runUntil(() => until(async () => (await count()) > 0));
    await hasNone();
    await first.runUntil(async () => {
      await expect(first.run()).rejects.toThrow(/already started/);
      expect(await (await rig.start(chain, { steps: ['charge'] })).result()).toMatchObject({ status: 'completed' });
    });
    await hasNone();
  });
});

test('a worker whose converter a later plugin changes does not run', async () => {
  for (const change of [() => ({}), ({ payloadCodecs }) => ({ payloadCodecs })]) {
    const later = {
      name: 'later',
      configureWorker: (given) => ({ ...given, dataConverter: change(given.dataConverter) }),
    };
    const worker = await create({ plugins: [counted().plugin, later] });
    await expect(worker.run()).rejects.toThrow(/changed the worker's dataConverter.*List stepkeyPlugin last/);
  }
});

test('wrong options fail Worker.create', async () => {
  await expect(create({ plugins: [stepkeyPlugin()] })).rejects.toThrow(/needs steps/);
  await expect(create({ plugins: [counted().plugin, counted().plugin] })).rejects.toThrow(/stepkey twice/);
  await expect(create({ activities: { charge() {} }, plugins: [counted().plugin] })).rejects.toThrow(/both a step and/);
  await expect(create({ plugins: [counted({ schema: unique(), migrate: false }).plugin] })).rejects.toThrow(/missing/);
});
