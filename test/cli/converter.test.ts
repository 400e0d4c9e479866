import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { connect } from 'stepkey/client';
import { openLedger } from 'stepkey/step';
import { createWorker } from 'stepkey/worker';
import { exhaustively } from '../support/conditions';
import { drop } from '../support/receiver';
import { unique } from '../support/unique';
import { until } from '../support/until';
import { pay, theBank } from './project/activities';
import config from './project/encrypted/stepkey.config';
import { payout } from './project/workflows';
import { BIN, PROJECT, shell, stepkey } from './run';

const [schema, taskQueue] = [unique('cli'), unique('cli')];
// The worker leaves the reconciler's passes to the command. The ledger stays plain, so only the history has a codec.
const settings = { ...config, schema, taskQueue, reconcileEvery: false, codecs: [] };
const env = { STEPKEY_SCHEMA: schema, STEPKEY_TASK_QUEUE: taskQueue };
const cli = (...args) => stepkey(args, { cwd: join(PROJECT, 'encrypted'), env });
const bank = theBank();
const SECRET = 'card 4242';
let sagas, temporal;

beforeAll(async () => {
  sagas = await connect(settings);
  temporal = new Client({ connection: await Connection.connect({ address: process.env.TEMPORAL_ADDRESS }) });
});
afterAll(() => Promise.all([sagas.close(), temporal.connection.close()]));

const textsIn = (value) =>
  value instanceof Uint8Array || Buffer.isBuffer(value)
    ? [Buffer.from(value).toString()]
    : typeof value === 'object'
      ? Object.values(value ?? {}).flatMap(textsIn)
      : [String(value)];

/** Checks the history of the saga's latest run as someone without the key sees it, and gives the run's id. */
async function expectUnreadable({ workflowId }) {
  const { events } = await temporal.workflow.getHandle(workflowId).fetchHistory();
  const { input, originalExecutionRunId } = events[0].workflowExecutionStartedEventAttributes;
  expect(textsIn(events).join()).not.toContain(SECRET);
  expect(textsIn(input)).toContain('binary/encrypted');
  return originalExecutionRunId;
}

const waitsFor = (saga, kind) => until(async () => (await saga.describe()).waits.some((wait) => wait.kind === kind));

test("reconcile calls the config's onAttention once, and keeps what that prints out of its result", async () => {
  const id = unique('p');
  bank.script(id, drop);
  const ledger = await openLedger(settings);
  await expect(ledger.once(pay, id, { key: id }).finally(ledger.close)).rejects.toMatchObject({ name: 'InDoubt' });

  const { out, err } = await cli('reconcile', '--json');
  expect(err).toMatch(new RegExp(`^Paged for \\S+${id} \\(in-doubt\\)$`, 'm'));
  expect(JSON.parse(out).errors).toBe(0);
  expect((await cli('reconcile')).err).not.toContain(id);
});

test('start leaves no input readable in the history', async () => {
  const id = unique('p');
  const input = JSON.stringify({ id, ask: SECRET });
  expect(await cli('start', 'payout', '--input', input, '--task-queue', unique('idle'))).toMatchObject({ code: 0 });
  await expectUnreadable({ workflowId: `payout/${id}` });
});

exhaustively(() => {
  describe('beside a worker', () => {
    let worker, running;

    beforeAll(async () => {
      Runtime.install({ logger: new DefaultLogger('ERROR', () => {}) });
      worker = await createWorker(settings);
      running = worker.run();
    });
    afterAll(() => (worker.shutdown(), running));

    test('start, resume --afresh and undo leave no input readable in the history', async () => {
      const id = unique('p');
      const input = JSON.stringify({ id, ask: SECRET, then: 'wait' });
      expect(await cli('start', 'payout', '--input', input)).toMatchObject({ code: 0 });
      const saga = sagas.get(payout, id);
      await waitsFor(saga, 'approval');
      await saga.approve('release', { details: { ask: SECRET } });
      await waitsFor(saga, 'event');
      const runs = new Set([await expectUnreadable(saga)]);

      for (const action of [['resume', '--afresh'], ['undo']]) {
        await temporal.workflow.getHandle(saga.workflowId).terminate();
        await until(async () => (await sagas.reconcile(), (await saga.describe()).attention.length > 0));
        expect(await cli(...action, saga.workflowId)).toMatchObject({ code: 0 });
        runs.add(await expectUnreadable(saga));
      }
      expect((await saga.result()).status).toBe('compensated');
      await expectUnreadable(saga);
      expect(runs.size).toBe(3);
      expect([bank.effects(id).length, bank.effects(`${id} refund`).length]).toEqual([1, 1]);
    });

    test('a command that is printed under --config works from anywhere', async () => {
      const id = unique('p');
      const flags = ['--config', 'encrypted/stepkey.config.ts'];
      const input = JSON.stringify({ id, ask: SECRET });
      const started = stepkey(['start', 'payout', '--wait', '--input', input, ...flags], { env });
      await until(async () => (await sagas.list()).sagas.some(({ key }) => key === id));
      await waitsFor(sagas.get(payout, id), 'approval');

      const { out } = await stepkey(['show', `payout/${id}`, ...flags], { env });
      const approve = out.split('\n').find((line) => line.includes('stepkey approve'));
      const ending = `--schema ${schema} --config \\S+/encrypted/stepkey.config.ts'?$`;
      expect(approve).toMatch(new RegExp(ending));
      expect(await shell(approve.replace('npx stepkey', `"${BIN}"`), { cwd: '/' })).toMatchObject({ code: 0 });
      expect(await started).toMatchObject({
        code: 0,
        err: expect.stringMatching(new RegExp(`show .* ${ending}`, 'm')),
      });
      await expectUnreadable({ workflowId: `payout/${id}` });
    });

    test('a command with no converter is refused before it writes to a history, and can still cancel', async () => {
      const id = unique('p');
      const plain = (...args) => stepkey(args, { env });
      const input = { id, ask: SECRET };
      const refused = { code: 4, err: expect.stringContaining('have a payload codec') };
      expect(await plain('start', 'payout', '--input', JSON.stringify(input))).toMatchObject(refused);
      await expect(sagas.find(`payout/${id}`)).rejects.toMatchObject({ name: 'NotFound' });

      const saga = await sagas.start(payout, input);
      await waitsFor(saga, 'approval');
      expect(await plain('cancel', saga.workflowId, '--why', SECRET)).toMatchObject({ code: 0 });
      await temporal.workflow.getHandle(saga.workflowId).terminate();
      await until(async () => (await sagas.reconcile(), (await saga.describe()).attention.length > 0));
      for (const action of [['resume', '--afresh'], ['undo']])
        expect(await plain(...action, saga.workflowId)).toMatchObject(refused);
      await expectUnreadable(saga);
    });
  });
});
