// A saga's own attention is derived from its blocks, so none outlives its cause and none hides another.
import { connect } from 'stepkey/client';
import { failure } from '../../engine/core/outcome';
import { moveAttempt } from '../../engine/ledger/attempts';
import { putBlock } from '../../engine/ledger/blocks';
import { dropCalls } from '../../engine/ledger/decisions';
import { addMessage, markRepeated } from '../../engine/ledger/messages';
import { changeSaga, rollBackSaga, setRun } from '../../engine/ledger/sagas';
import { server } from '../../engine/worker/serve';
import { busy, drop } from '../support/receiver';
import { until } from '../support/until';
import { HOUR, MINUTE, useLedger } from './support/ledger';
import { operation } from './support/operation';

const ledger = useLedger();
let sagas;
beforeAll(async () => (sagas = await connect({ schema: ledger.schema })));
afterAll(() => sagas.close());

/** The test is the saga's run, and its requests go the way of a worker's. */
async function saga() {
  const op = await operation(ledger, { kind: 'keyed', undo: { kind: 'repeatable', run() {} } });
  await changeSaga(op.db, op.id, (sql) => setRun(sql, op.id, 'run'));
  function ask(activityType, request) {
    const { turn } = server(op.runner, { runs: {}, flagged() {}, onError: (error) => expect(error).toBeUndefined() });
    return turn(request, { sagaId: op.id, runId: 'run', activityType, attempt: 2, repeated: true });
  }
  async function waitForRepeat(name, more = {}) {
    const message = { name, id: 'only', match: '', fingerprint: '', payload: '1' };
    await changeSaga(op.db, op.id, (sql) =>
      addMessage(sql, op.id, message).then(() => markRepeated(sql, op.id, message)),
    );
    for (const callId of ['first', 'second'])
      await ask('stepkey.wait', { name, callId, timeoutMs: null, asks: 1, ...more });
  }
  return {
    op,
    ask,
    waitForRepeat,
    call: (callId = '', more = {}) => ask('act', { do: 'run', callId, input: op.input, room: 1000, ...more }),
    reasons: async () => (await op.saga()).attention.map(({ reason }) => reason),
    isListed: async () => (await sagas.list({ key: op.queue, attention: true })).sagas.length > 0,
    told: async () => (await op.reconcile(HOUR), op.told.map(({ reason }) => reason)),
  };
}

const timeOut = ({ db, id }) =>
  moveAttempt(db, id, { path: 'try', timeoutMs: null, ends: true, failure: failure('timed_out', 'Too slow.') });

test.each([
  ['loses a race', (op) => dropCalls(op.db, op.id, [{ name: 'act', callId: 'try' }])],
  ['is in an attempt that fails', timeOut],
  ['is in a saga that is cancelled', (op) => op.fence()],
])('a blocked call that %s needs nobody, though it never asks again', async (_, giveUp) => {
  const { op, call, reasons, isListed, told } = await saga();
  op.deploy(undefined);
  await call('try', { attempt: 'try' });
  expect([await reasons(), await isListed()]).toEqual([['step-changed'], true]);
  await giveUp(op);
  expect([await reasons(), await isListed(), await told()]).toEqual([[], false, []]);
  expect(await op.saga()).toMatchObject({ flagged: false, listed: false });
});

test("a race's loser that is still blocked at its next turn is told of, until a cancel frees its run", async () => {
  const { op, call, reasons } = await saga();
  await call();
  const changed = { input: { subject: 'another' }, raced: true };
  await call('', changed);
  await dropCalls(op.db, op.id, [{ name: 'act', callId: '' }]);
  expect(await reasons()).toEqual([]);
  await call('', changed);
  expect(await reasons()).toEqual(['input-mismatch']);
  await op.fence();
  expect(await reasons()).toEqual([]);
});

test("an attempt's timeout takes the repeated event of its wait with it", async () => {
  const { op, waitForRepeat, reasons } = await saga();
  await waitForRepeat('paid', { attempt: 'try' });
  expect(await reasons()).toEqual(['repeated-event']);
  await timeOut(op);
  expect(await reasons()).toEqual([]);
});

test('each of several attentions is told once, and goes by itself', async () => {
  const { op, call, waitForRepeat, reasons, told } = await saga();
  await waitForRepeat('paid');
  op.deploy(undefined);
  await call();
  expect(await told()).toEqual(['repeated-event', 'step-changed']);
  await call();
  op.deploy({});
  expect(await call()).toMatchObject({ is: 'landed' });
  expect([await reasons(), await told()]).toEqual([['repeated-event'], ['repeated-event', 'step-changed']]);
});

test('many calls that are blocked alike page once, also while they get going one by one', async () => {
  const { op, call, reasons, told } = await saga();
  op.deploy(undefined);
  await call('a');
  await told();
  await Promise.all(['b', 'c'].map((id) => call(id)));
  expect((await (await sagas.find(op.id)).describe()).attention[0].message).toContain('3 calls are held up');
  op.deploy({});
  for (const id of ['a', 'b']) await call(id);
  expect([await reasons(), await told()]).toEqual([['step-changed'], ['step-changed']]);
  await call('c');
  expect(await reasons()).toEqual([]);
});

test('resume --anyway answers only the attention whose command was copied', async () => {
  const { op, call, waitForRepeat, reasons } = await saga();
  await call();
  await call('', { input: { subject: 'another' } });
  await waitForRepeat('paid');
  const handle = await sagas.find(op.id);
  await expect(handle.resume({ anyway: true })).rejects.toThrow('has several attentions');
  const { remedies } = (await handle.describe()).attention.find(({ reason }) => reason === 'repeated-event');
  await sagas.perform(remedies[0]);
  expect((await op.row()).standsFor).toBeUndefined();
  // The action has looked for the workflow, and found none. The requests of its run go with it.
  expect(await reasons()).toEqual(['abandoned']);
});

test('an undo that is blocked for a new reason is told for that one, and an ending leaves nothing', async () => {
  const { op, ask, call, reasons, told } = await saga();
  const { key } = await call();
  await op.fence();
  await putBlock(op.db, op.id, { kind: 'undo', subject: key }, { reason: 'step-unpolled', run: { id: 'run' } });
  await told();
  op.deploy(undefined);
  await ask('act.undo', { do: 'undo', key });
  expect([await reasons(), await told()]).toEqual([['step-changed'], ['step-unpolled', 'step-changed']]);
  op.deploy({});
  await op.undo();
  await rollBackSaga(op.db, op.id);
  expect(await op.saga()).toMatchObject({ status: 'compensated', attention: [], listed: false });
});

describe('a remedy that was printed before the engine tried again', () => {
  async function overdue(direction, ...script) {
    const undo = { kind: 'repeatable', attentionAfter: '1m', ...(direction === 'forward' && { run() {} }) };
    const op = await operation(ledger, { kind: 'repeatable', attentionAfter: '1m', undo, direction });
    op.receiver.script(op.subject, ...script);
    await op.turn();
    await op.elapse(2 * MINUTE);
    await op.turn();
    const [{ remedies }] = (await (await sagas.find(op.id)).describe()).attention;
    const before = op.requests();
    // In real time, because `elapse` changes the row.
    await until(async () => (await op.turn(), op.requests() > before));
    const perform = (action) => sagas.perform(remedies.find((remedy) => remedy.action === action && !remedy.needs));
    return Object.assign(perform, { op });
  }

  test('still skips an undo', async () => {
    const perform = await overdue('undo', drop, drop, drop);
    expect(await perform('skip')).toMatchObject({ repeated: false });
  });

  test('still holds if that send was turned away', async () => {
    const perform = await overdue('forward', drop, busy(), busy());
    expect(await perform('resolve')).toMatchObject({ repeated: false });
  });

  test('is refused if a sender has died since, and nobody has noticed yet', async () => {
    const perform = await overdue('forward', drop, busy(), busy());
    const send = { token: 'of a dead worker', at: 1, leaseMs: 1 };
    await perform.op.intervene((row) => ({ ...row, sends: row.sends + 1, send }));
    await expect(perform('resolve')).rejects.toThrow('moved on');
  });

  test('is refused if that send may have landed', async () => {
    const perform = await overdue('forward', drop, drop, drop);
    await expect(perform('retry')).rejects.toThrow('moved on');
  });
});
