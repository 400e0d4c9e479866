import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { connect } from 'stepkey/client';
import { createWorker } from 'stepkey/worker';
import { chargeCard } from '../../template/activities/charge-card';
import { reserveSeat } from '../../template/activities/reserve-seat';
import { startProvider } from '../../template/scripts/provider';
import { booking } from '../../template/workflows/booking';
import { stepkey } from '../cli/run';
import { bundleOf } from '../support/bundle';
import { exhaustively } from '../support/conditions';
import { unique } from '../support/unique';
import { startTlsProxy } from './tls-proxy';

const scratch = mkdtempSync(join(tmpdir(), 'stepkey-test-'));
const codePath = join(scratch, 'bundle.js');
const options = { steps: { chargeCard, reserveSeat }, workflowBundle: { codePath } };
let proxy, provider;

beforeAll(async () => {
  const logger = new DefaultLogger('ERROR', () => {});
  Runtime.install({ logger });
  proxy = await startTlsProxy(process.env.TEMPORAL_ADDRESS, 'right-key', scratch);
  provider = await startProvider();
  const own = { STEPKEY_SCHEMA: unique(), STEPKEY_TASK_QUEUE: unique(), PROVIDER_URL: provider.url };
  Object.assign(process.env, proxy.env, own);
  writeFileSync(codePath, (await bundleOf(require.resolve('../../template/workflows'))).code);
});

afterAll(() => {
  proxy.close();
  rmSync(scratch, { recursive: true });
});

test('a prebuilt bundle runs over TLS with an API key, set by the environment alone', async () => {
  const [worker, sagas] = [await createWorker(options), await connect()];
  await worker.runUntil(async () => {
    const run = await sagas.start(booking, { bookingId: 'B-1', show: 'hamlet' });
    expect(await run.result()).toMatchObject({ status: 'completed' });
    expect(await stepkey(['doctor'])).toMatchObject({ code: 0 });
  });
  await sagas.close();
  expect(provider.count('charges', 'B-1')).toEqual({ made: 1, standing: 1 });
});

test("a worker refuses sagas that would bundle a second copy of Temporal's SDK", async () => {
  const copy = join(scratch, 'node_modules/@temporalio/workflow');
  mkdirSync(copy, { recursive: true });
  writeFileSync(join(copy, 'index.js'), '');
  const workflowsPath = join(scratch, 'workflows.js');
  await expect(createWorker({ steps: options.steps, workflowsPath })).rejects.toThrow(/two copies.*not as a link/);
});

exhaustively(() => {
  test('a saga may call steps that a library has proxied with its own copy of stepkey', async () => {
    const [root, app] = [join(__dirname, '../..'), join(scratch, 'app')];
    for (const folder of [app, join(app, 'library')]) {
      for (const part of ['package.json', 'dist/engine']) {
        cpSync(join(root, part), join(folder, 'node_modules/stepkey', part), { recursive: true });
      }
    }
    for (const name of ['@temporalio', '@noble', 'canonicalize', 'ms', 'zod']) {
      symlinkSync(join(root, 'node_modules', name), join(app, 'node_modules', name));
    }
    writeFileSync(join(app, 'library/index.js'), "exports.steps = require('stepkey/workflow').proxySteps();");
    const workflowsPath = join(app, 'workflows.js');
    writeFileSync(
      workflowsPath,
      `exports.booking = require('stepkey/workflow').defineSaga({
      name: 'booking',
      input: require('zod').any(),
      key: ({ bookingId }) => bookingId,
      run: ({ bookingId }) => require('./library').steps.chargeCard({ bookingId, amount: 1 }),
    });`,
    );
    const [worker, sagas] = [await createWorker({ steps: options.steps, workflowsPath }), await connect()];
    const run = await sagas.start(booking, { bookingId: 'B-2', show: 'hamlet' });
    const outcome = await worker.runUntil(() => run.result({ signal: AbortSignal.timeout(60_000) }));
    await sagas.close();
    expect(outcome).toMatchObject({ status: 'completed' });
    expect(provider.count('charges', 'B-2')).toEqual({ made: 1, standing: 1 });
  });

  test('a worker whose sagas import a step by value says how to import it', async () => {
    const workflowsPath = require.resolve('../../template/activities/charge-card');
    await expect(createWorker({ steps: options.steps, workflowsPath })).rejects.toThrow(/`import type`/);
  });
});

test('a wrong API key stops the worker and the command, and is not printed', async () => {
  process.env.TEMPORAL_API_KEY = 'secret';
  const { message } = await createWorker(options).catch((error) => error);
  const { code, out } = await stepkey(['doctor']);
  expect(code).toBe(1);
  for (const text of [message, out]) expect(text).toMatch(/Wrong API key/);
  expect(message + out).not.toContain('secret');
});
