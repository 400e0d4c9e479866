// A restore that the server shows no sign of, as from a snapshot of its disk.
import { defineStep, openLedger } from 'stepkey/step';
import { z } from 'zod';
import { startProxy } from '../../simulators/tcp-proxy';
import { stepkey } from '../cli/run';
import { remediesOf, remedy } from '../saga/support/remedy';
import { captureLogs, Rig } from '../saga/support/rig';
import { chain } from '../saga/support/sagas';
import { furtherTest } from '../support/conditions';
import { drop, held, refuse } from '../support/receiver';
import { until } from '../support/until';

captureLogs();
// The marks are left as they are, as if each process were new, so that only a run can notice.
const TABLES = ['ledger', 'losses', 'queues', 'sagas', 'steps', 'locks', 'orders'];
const rigs = [];
afterAll(() => Promise.all(rigs.map((rig) => rig.close())));

/**
 * A rig with a table of its own in the ledger's database, and a way to put every table back as it was. With `false`, it
 * has no worker.
 */
async function restorable(options = {}) {
  const rig = new Rig();
  const { schema } = rig.settings;
  const place = defineStep({
    name: 'place',
    input: z.object({ id: z.string() }),
    output: z.unknown(),
    kind: 'transaction',
    async run({ id }, { tx }) {
      return (await tx.query(`INSERT INTO ${schema}.orders (id) VALUES ($1) RETURNING id`, [id])).rows;
    },
    undo: {
      kind: 'transaction',
      run: ({ input }, { tx }) => tx.query(`DELETE FROM ${schema}.orders WHERE id = $1`, [input.id]),
    },
  });
  Object.assign(rig.steps, { place });
  rigs.push(await rig.open());
  await rig.pool.query(`CREATE TABLE ${schema}.orders (id text)`);
  if (options) await rig.work(options);
  const each = (statement) => TABLES.map((table) => statement(`${schema}.${table}`)).join(';');
  const locked = (statement) =>
    until(() =>
      rig.pool.query(`SET LOCAL lock_timeout = 200; ${each((table) => `LOCK ${table}`)}; ${each(statement)}`),
    );
  return Object.assign(rig, {
    backUp: () => locked((table) => `CREATE TABLE ${table}_kept AS TABLE ${table}`),
    restore: () => locked((table) => `DELETE FROM ${table}; INSERT INTO ${table} TABLE ${table}_kept`),
    orders: async () => (await rig.pool.query(`SELECT FROM ${schema}.orders`)).rowCount,
    notices: async () => (await rig.sagas.list({ saga: 'ledger:lost-commits' })).sagas,
    /** A saga that has done `before`, and does `after` once it is let go. */
    async paused(before, after, scripts = {}) {
      const quote = held();
      const run = await rig.start(chain, { steps: [...before, 'quote', ...after] }, { quote, ...scripts });
      await quote.reached;
      return { ...run, goOn: quote.release };
    },
  });
}

test.concurrent('a run notices what the ledger lacks before it sends, and a person is told once', async () => {
  const rig = await restorable({ reconcileEvery: false });
  await rig.backUp();
  const runs = [await rig.paused(['charge'], ['ship'], { ship: refuse }), await rig.paused(['wire'], [])];
  await rig.restore();
  const endings = [];
  for (const run of runs) {
    run.goOn();
    endings.push([(await run.closed()).status, run.effects()]);
  }
  expect(endings).toEqual([
    ['compensated', ['charge', 'charge.undo']],
    ['completed', ['wire']],
  ]);
  expect(await rig.notices()).toMatchObject([{ status: 'attention' }]);
});

furtherTest('a run notices a lost step of a saga that the ledger still has', async () => {
  const rig = await restorable({ reconcileEvery: false });
  const [setting, quote] = [held(), held()];
  const run = await rig.start(
    chain,
    { steps: ['reserve', 'charge', 'quote', 'ship'] },
    { reserve: setting, quote, ship: refuse },
  );
  await setting.reached;
  await rig.backUp();
  setting.release();
  await quote.reached;
  await rig.restore();
  quote.release();
  expect([(await run.closed()).status, run.effects()]).toEqual([
    'compensated',
    ['reserve', 'charge', 'charge.undo', 'reserve.undo'],
  ]);
});

test.concurrent('a reconciler notices that the ledger has gone back', async () => {
  const rig = await restorable();
  const { schema } = rig.settings;
  await until(
    async () => (await rig.pool.query(`SELECT FROM ${schema}.queues WHERE reconciled_at IS NOT NULL`)).rowCount > 0,
  );
  await rig.pool.query(`DELETE FROM ${schema}.marks WHERE mark > 0`);
  await until(() => rig.told.length > 0);
  expect(rig.told).toMatchObject([{ reason: 'lost-commits', message: expect.stringContaining('gone back in time') }]);
  await remedy(rig, rig.told[0], 'acknowledge');
  expect(await rig.notices()).toMatchObject([{ status: 'completed' }]);
});

test.concurrent('after an operator declares a restore, a repeated once looks before it sends', async () => {
  const rig = await restorable(false);
  const ledger = await openLedger({ schema: rig.settings.schema, reconcileEvery: false });
  const call = () => ledger.once(rig.steps.ship, { id: 'a' }, { key: 'a' });
  await rig.backUp();
  const since = new Date().toISOString();
  const { output } = await call();
  await rig.restore();

  const declare = (time) => stepkey(['restored', '--since', time, '--schema', rig.settings.schema]);
  expect(await declare(since.slice(0, -1))).toMatchObject({ code: 2, err: expect.stringContaining('its zone') });
  expect(await declare(since)).toMatchObject({ code: 0 });
  expect([await call().finally(ledger.close), rig.world.of('a')]).toEqual([{ output, replayed: true }, ['ship']]);
});

test.concurrent('an attention from before a restore offers no remedy until its saga is put back', async () => {
  const rig = await restorable(false);
  const { schema } = rig.settings;
  const ledger = await openLedger({ schema, reconcileEvery: false });
  const id = rig.stage({ wire: drop });
  const attention = async () => (await (await rig.sagas.find(`once:wire/${id}`)).describe()).attention;
  await expect(ledger.once(rig.steps.wire, { id }, { key: id }).finally(ledger.close)).rejects.toThrow();
  await stepkey(['restored', '--since', new Date().toISOString(), '--schema', schema]);
  expect(await attention()).toMatchObject([{ message: expect.stringContaining('not been put back'), remedies: [] }]);
  const reconciler = await openLedger({ schema, steps: { wire: rig.steps.wire }, reconcileEvery: '200ms' });
  await until(async () => (await attention())[0].remedies.length > 0).finally(reconciler.close);
  expect(remediesOf((await attention())[0])).toContain('resolve --landed');
});

test.concurrent('a once that is lost while its send is in flight is recorded by its own process', async () => {
  const rig = await restorable(false);
  const [ledger, wire] = [await openLedger({ schema: rig.settings.schema, reconcileEvery: false }), held()];
  const id = rig.stage({ wire });
  const call = () => ledger.once(rig.steps.wire, { id }, { key: id });
  await rig.backUp();
  const first = call();
  await wire.reached;
  await rig.restore();
  wire.release();
  const { output } = await first;
  expect([await call().finally(ledger.close), rig.world.of(id)]).toEqual([{ output, replayed: true }, ['wire']]);
});

test.concurrent.each(['its retry', 'all of it'])(
  'a retried once that loses %s during the send gives every caller that effect',
  async (lost) => {
    const rig = await restorable(false);
    const [ledger, wire] = [await openLedger({ schema: rig.settings.schema, reconcileEvery: false }), held()];
    const id = rig.stage({ wire: [drop, wire] });
    const call = () => ledger.once(rig.steps.wire, { id }, { key: id });
    if (lost === 'all of it') await rig.backUp();
    const { key } = await call().catch((error) => error);
    if (lost === 'its retry') await rig.backUp();
    await rig.sagas.retry(key, { by: 'on-call', why: 'it did not land' });
    const retried = call();
    await wire.reached;
    await rig.restore();
    wire.release();
    const { output } = await retried;
    expect([await call().finally(ledger.close), rig.world.of(id)]).toEqual([{ output, replayed: true }, ['wire']]);
  },
);

test.concurrent('a lost once is recorded although another has taken its lock', async () => {
  const rig = await restorable(false);
  const ledger = await openLedger({ schema: rig.settings.schema, reconcileEvery: false });
  const [lost, other] = [held(), held()];
  const ids = [rig.stage({ wire: lost }), rig.stage({ wire: other })];
  const call = (id) => ledger.once(rig.steps.wire, { id }, { key: id, locks: ['account'] });
  await rig.backUp();
  const first = call(ids[0]);
  await lost.reached;
  await rig.restore();
  const second = call(ids[1]);
  await other.reached;
  lost.release();
  const { output } = await first.finally(other.release);
  await second;
  const again = await call(ids[0]).finally(ledger.close);
  expect([again, rig.world.of(ids[0])]).toEqual([{ output, replayed: true }, ['wire']]);
});

test.concurrent('a second sender of a lost once shows that it is a duplicate', async () => {
  const rig = await restorable(false);
  const [ledger, wire] = [await openLedger({ schema: rig.settings.schema, reconcileEvery: false }), held()];
  const id = rig.stage({ wire });
  const call = () => ledger.once(rig.steps.wire, { id }, { key: id });
  await rig.backUp();
  const first = call();
  await wire.reached;
  await rig.restore();
  await call();
  wire.release();
  await first.finally(ledger.close);
  const { attention } = await (await rig.sagas.find(`once:wire/${id}`)).describe();
  expect([attention, rig.world.of(id)]).toMatchObject([[{ reason: 'duplicate' }], ['wire', 'wire']]);
});

test.concurrent('the send of a lost retry is undone if its once has landed under the key before', async () => {
  const rig = await restorable(false);
  const settings = { schema: rig.settings.schema, steps: { wire: rig.steps.wire }, reconcileEvery: '200ms' };
  const [ledger, wire] = [await openLedger(settings), held()];
  const id = rig.stage({ wire: [drop, wire] });
  const call = () => ledger.once(rig.steps.wire, { id }, { key: id });
  const { key } = await call().catch((error) => error);
  await rig.backUp();
  await rig.sagas.retry(key, { by: 'on-call', why: 'it did not land' });
  const retried = call();
  await wire.reached;
  await rig.restore();
  await rig.pool.query(`UPDATE ${settings.schema}.sagas SET held_until = NULL`);
  await rig.sagas.resolve(key, { by: 'on-call', why: 'it did not land', landed: false });
  const { output } = await call();
  wire.release();
  expect(await retried).toMatchObject({ output });
  await until(() => rig.world.of(id).length === 3).finally(ledger.close);
  expect(rig.world.of(id)).toEqual(['wire', 'wire', 'wire.undo']);
});

test.concurrent('a caller who has heard of a lost retry sends nothing beside the call that it replaced', async () => {
  const rig = await restorable(false);
  const [proxy, wire] = [await startProxy(process.env.DATABASE_URL), held()];
  const settings = { schema: rig.settings.schema, reconcileEvery: false };
  const [ledger, slow] = [await openLedger(settings), await openLedger({ ...settings, databaseUrl: proxy.url })];
  const id = rig.stage({ wire: [drop, wire] });
  const call = (on, options) => on.once(rig.steps.wire, { id }, { key: id, ...options }).catch((error) => error);
  const { key } = await call(ledger);
  await rig.backUp();
  await rig.sagas.retry(key, { by: 'on-call', why: 'it did not land' });
  const answer = proxy.fault({ when: 'claim_step', at: 'answer', do: 'hold' });
  const stale = call(slow, { wait: '0s' });
  await answer.reached;
  await rig.restore();
  await rig.sagas.resolve(key, { by: 'on-call', why: 'it did not land', landed: false });
  const resent = call(ledger);
  await wire.reached;
  answer.release();
  const told = await stale;
  wire.release();
  await resent;
  await Promise.all([ledger.close(), slow.close().then(proxy.close)]);
  expect([told, rig.world.of(id)]).toMatchObject([{ name: 'InProgress', key }, ['wire']]);
});

test.concurrent(
  'a saga that went on from a lost transaction waits for a person, and a new run makes it again',
  async () => {
    const rig = await restorable();
    await rig.backUp();
    const run = await rig.paused(['place', 'wire'], ['charge']);
    await rig.restore();
    run.goOn();
    const attention = await run.paged('quarantined');
    expect(attention.message).toMatch(/Check: place \(/);
    await expect(run.cancel()).rejects.toMatchObject({
      name: 'Unavailable',
      message: expect.stringContaining('quarantined'),
    });
    expect([run.effects(), await rig.orders()]).toEqual([['wire'], 0]);

    const repeat = await remedy(rig, attention, 'resume');
    expect([(await run.result()).status, run.effects(), await rig.orders()]).toEqual([
      'completed',
      ['wire', 'charge'],
      1,
    ]);
    await repeat();
    expect([await rig.notices(), rig.told.map(({ reason }) => reason).sort()]).toMatchObject([
      [{}],
      ['lost-commits', 'quarantined'],
    ]);
  },
);

furtherTest('a saga that ended in lost commits gets its ending back, or a person is asked', async () => {
  const rig = await restorable();
  const refunded = await rig.paused(['charge'], ['ship'], { ship: refuse });
  await rig.backUp();
  refunded.goOn();
  const completed = await rig.start(chain, { steps: ['place', 'wire'] });
  const outcomes = await Promise.all([refunded, completed].map((run) => run.closed()));
  await rig.restore();
  // The backup may have caught a visit, whose hold would last for minutes.
  await rig.pool.query(`UPDATE ${rig.settings.schema}.sagas SET held_until = NULL`);
  await until(async () => (await rig.notices()).length > 0);
  expect(await refunded.result()).toEqual(outcomes[0]);

  expect(remediesOf(await completed.paged('quarantined'))).toEqual(['resume']);
  await expect(completed.undo()).rejects.toThrow('too far to be rolled back');
  const bulk = ['resume', '--reason', 'quarantined', '--yes', '--schema', rig.settings.schema];
  expect(await stepkey(bulk)).toMatchObject({ code: 0 });
  expect([await completed.result(), await rig.orders(), completed.effects()]).toEqual([outcomes[1], 1, ['wire']]);
});

furtherTest('where the lost write is that of an undo, a person is told to check the undo', async () => {
  const rig = await restorable();
  const run = await rig.paused(['place'], ['ship'], { ship: refuse });
  await rig.backUp();
  run.goOn();
  await run.closed();
  await rig.restore();
  await rig.pool.query(`UPDATE ${rig.settings.schema}.sagas SET held_until = NULL`);
  const attention = await run.paged('quarantined');
  expect([attention.message, await rig.orders()]).toEqual([expect.stringMatching(/Check: place\.undo \(\S+\)\./), 1]);
  await remedy(rig, attention, 'resume');
  expect([(await run.result()).status, await rig.orders()]).toEqual(['compensated', 0]);
});

furtherTest('with no workflow, a cancel waits for a person, who says whether an effect stands', async () => {
  const rig = await restorable();
  const run = await rig.paused(['charge'], ['reserve']);
  await rig.forget(run);
  run.goOn();
  await rig.sagas.declareRestore({ since: new Date(0) });
  await expect(run.cancel()).rejects.toThrow('is quarantined');
  await remedy(rig, await run.paged('quarantined'), 'resume');
  expect((await run.paged('maybe-undone')).message).toContain('no lookup');
  expect(run.effects()).toEqual(['charge']);
  await run.resume({ anyway: true });
  expect([(await run.result()).status, run.effects()]).toEqual(['completed', ['charge', 'reserve']]);
  await until(() => rig.told.some(({ workflowId }) => workflowId === `ledger:lost-commits/${run.workflowId}`));
});

furtherTest('a quarantine ends by itself when an operator says that nothing was lost', async () => {
  const rig = await restorable();
  const run = await rig.paused(['charge'], []);
  await rig.forget(run);
  run.goOn();
  const { workflowId } = await rig.sagas.declareRestore({ since: new Date() });
  await run.paged('quarantined');
  await (await rig.sagas.find(workflowId)).acknowledge({ nothingLost: true });
  await remedy(rig, await run.paged('abandoned'), 'resume');
  expect([(await run.result()).status, run.effects()]).toEqual(['completed', ['charge']]);
});
