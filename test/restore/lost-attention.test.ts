// The lost commits held more than a plain step: an operator's command, a drawn value, a second send, a move.
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'pg';
import { connect } from 'stepkey/client';
import { defineStep } from 'stepkey/step';
import { createWorker } from 'stepkey/worker';
import { z } from 'zod';
import { captureLogs } from '../saga/support/rig';
import { bundleOf } from '../support/bundle';
import { exhaustively } from '../support/conditions';
import { busy, drop, held, inTransit, loseReply, refuse } from '../support/receiver';
import { promotedReplica } from './support/losses';
import { eventually } from './support/rig';
import { order } from './support/sagas';
import { aroundOneLoss } from './support/scenarios';

captureLogs();

const flagged = (reason) => (saga) => saga.attention.some((one) => one.reason === reason);
const is = (status) => (saga) => saga.status === status;
const stamps = [];

const SCENARIOS = {
  async 'a rollback goes on after the retry of an undo is lost'({ rig, mark, lose }) {
    const scripts = { ship: refuse, 'charge.undo': refuse, 'reserve.undo': Array(1000).fill(busy()) };
    const saga = await rig.order(['reserve', 'charge', 'ship'], scripts);
    const { attention } = await saga.seen(flagged('undo-refused'));
    await mark();
    await rig.sagas.retry(attention[0].key);
    await eventually(() => saga.requests('reserve.undo').length > 0);
    await lose();
    rig.world.script(`${saga.id} reserve.undo`);
    await saga.seen(is('compensated'));
    expect(saga.effects()).toEqual(['reserve', 'charge', 'charge.undo', 'reserve.undo']);
  },

  async 'a rollback that a lost skip let end pages nobody again'({ rig, mark, lose }) {
    const saga = await rig.order(['reserve', 'charge', 'ship'], { ship: refuse, 'charge.undo': refuse });
    const { attention } = await saga.seen(flagged('undo-refused'));
    await mark();
    await rig.sagas.skip(attention[0].key);
    await saga.seen(is('compensated'));
    await lose();
    const restored = await saga.seen(
      (now) => is('compensated')(now) && now.actions.some(({ by }) => by === 'recovery'),
    );
    expect(restored).toMatchObject({ attention: [], caveats: ['skipped'], actions: [{ action: 'skip' }] });
    expect(saga.effects()).toEqual(['reserve', 'charge', 'reserve.undo']);
    const { sagas } = await rig.sagas.list({ caveat: 'skipped' });
    expect(sagas.map(({ workflowId }) => workflowId)).toContain(restored.workflowId);
  },

  async 'a send under a lost retry is not made again under the old key'({ rig, mark, lose }) {
    let first;
    let isLost = false;
    const flight = held();
    const serve = (act, context) => {
      if ((first ??= context.key) !== context.key) return flight(act, context);
      return isLost ? act() : busy()();
    };
    const saga = await rig.order(['rush'], { rush: Array(1000).fill(serve) });
    const { key } = (await saga.seen(flagged('overdue'))).attention[0];
    await mark();
    await eventually(() => rig.sagas.retry(key));
    await flight.reached;
    await lose();
    isLost = true;
    flight.release();

    // If the run was shown the new key before the loss, no person is needed.
    await saga.seen((now) => flagged('in-doubt')(now) || is('completed')(now));
    await eventually(async () => is('completed')(await saga.handle().describe()) || rig.sagas.retry(key));
    await saga.seen(is('completed'));
    expect(saga.effects()).toEqual(['rush']);
  },

  async 'a lost resolve is refused when repeated, since there has been another send'({ rig, mark, lose }) {
    const saga = await rig.order(['wire'], { wire: [drop, loseReply] });
    const { key, seen } = (await saga.seen(flagged('in-doubt'))).attention[0];
    const command = () => rig.sagas.resolve(key, { landed: false, seen });
    await mark();
    await command();
    await eventually(() => saga.effects().length === 1);
    await saga.seen(flagged('in-doubt'));
    await lose();
    await expect(
      eventually(() => command().catch((error) => error.name === 'Refused' && error)),
    ).resolves.toMatchObject({
      message: expect.stringContaining('has moved on since you looked'),
    });
    expect(saga.effects()).toEqual(['wire']);
  },

  async 'a default that was drawn from the clock is not drawn again for the undo'({ rig, mark, lose }) {
    const saga = await rig.order(['pause', 'stamp', 'pause', 'ship'], { ship: refuse });
    await saga.pausedAt(1);
    await mark();
    await saga.pass(1);
    await saga.pausedAt(2);
    await sleep(1000);
    await lose();
    await saga.pass(2);
    await saga.seen(flagged('step-changed'));
    expect(stamps).toHaveLength(1);
  },

  async 'the first send of a step that was sent twice is still watched for'({ rig, mark, lose }) {
    const request = inTransit();
    const saga = await rig.order(['pause', 'ship', 'pause'], { ship: request });
    await saga.pausedAt(1);
    await mark();
    await saga.pass(1);
    await saga.pausedAt(2);
    await lose();
    request.land();
    await saga.pass(2);
    await saga.seen(flagged('duplicate'));
    expect(saga.effects()).toEqual(['ship', 'ship']);
  },

  async 'no step builds on a transaction that was lost, until a new run has made it again'({ rig, mark, lose }) {
    const pool = new Pool({ connectionString: rig.database.url }).on('error', () => undefined);
    await pool.query('CREATE TABLE invoices (id text, paid boolean DEFAULT false)');
    const saga = await rig.order(['pause', 'invoice', 'pause', 'markPaid']);
    await saga.pausedAt(1);
    await mark();
    await saga.pass(1);
    await saga.pausedAt(2);
    await lose();
    await saga.pass(2);
    await saga.seen(flagged('quarantined'));
    await saga.handle().resume();
    await saga.pass(2);
    await saga.seen(is('completed'));
    const { rows } = await eventually(() => pool.query('SELECT paid FROM invoices')).finally(() => pool.end());
    expect(rows).toEqual([{ paid: true }]);
  },

  async 'a saga on a queue that nobody polls is told of, and can be moved'({ rig, mark, lose }) {
    const stray = await connect({ ...rig.settings, taskQueue: `${rig.settings.taskQueue}-stray` });
    const input = { id: rig.stage(), plan: ['wire'] };
    await stray.start(order, input).finally(() => stray.close());
    await mark();
    await lose();
    const handle = rig.sagas.get(order, input.id);
    await eventually(async () => flagged('unpolled')(await handle.describe()));
    await handle.move(rig.settings.taskQueue);
    await eventually(async () => is('completed')(await handle.describe()));
    expect(rig.world.of(input.id)).toEqual(['wire']);
  },

  async 'a saga whose move is lost finishes on its new queue'({ rig, mark, lose }) {
    const settings = { ...rig.settings, taskQueue: `${rig.settings.taskQueue}-old` };
    const worker = await createWorker({
      ...settings,
      steps: rig.steps,
      workflowBundle: await bundleOf(require.resolve('./support/sagas')),
    });
    const old = await connect(settings);
    const input = { id: rig.stage(), plan: ['reserve', 'pause', 'charge'] };
    const { workflowId } = await old.start(order, input).finally(() => old.close());
    const workflow = rig.temporal.workflow.getHandle(workflowId);
    const paused = () => eventually(async () => (await workflow.query('pauses')) === 1);
    const running = worker.run();
    await paused().finally(() => worker.shutdown());
    await running;
    await mark();
    const handle = rig.sagas.get(order, input.id);
    await eventually(() => handle.move(rig.settings.taskQueue));
    await paused();
    await lose();
    await workflow.signal('pass', 1);
    // Its first run has no worker to say what it did.
    await eventually(async () => flagged('quarantined')(await handle.describe()));
    await handle.resume();
    await workflow.signal('pass', 1);
    await eventually(async () => is('completed')(await handle.describe()));
    expect(rig.world.of(input.id)).toEqual(['reserve', 'charge']);
  },
};

const Id = z.object({ id: z.string() });
const inTransaction = (name, sql) =>
  defineStep({
    name,
    input: Id,
    output: Id,
    kind: 'transaction',
    undo: 'none',
    async run({ id }, { tx }) {
      await tx.query(sql, [id]);
      return { id };
    },
  });

const moreSteps = (rig) => ({
  rush: defineStep({
    name: 'rush',
    input: Id,
    output: Id,
    kind: 'keyed',
    keyWindow: '1h',
    timeout: '120s',
    settle: '200ms',
    attentionAfter: '500ms',
    retry: { maximumAttempts: 1000, initialInterval: '1s', maximumInterval: '2s' },
    run: ({ id }, { key }) => rig.world.request(`${id} rush`, { key, keyed: true }),
    lookup: ({ id }, { key }) => rig.world.lookup(`${id} rush`, key),
    undo: 'none',
  }),
  stamp: defineStep({
    name: 'stamp',
    input: Id.extend({ second: z.number().default(() => Math.floor(Date.now() / 1000)) }),
    output: Id,
    kind: 'unkeyed',
    run: ({ id, second }) => (stamps.push(second), { id }),
    undo: { kind: 'repeatable', run: ({ input }) => void stamps.push(input.second) },
  }),
  invoice: inTransaction('invoice', 'INSERT INTO invoices (id) VALUES ($1)'),
  markPaid: inTransaction('markPaid', 'UPDATE invoices SET paid = true WHERE id = $1'),
});

exhaustively(() => {
  const { rig } = aroundOneLoss({ way: promotedReplica, restart: false }, SCENARIOS);
  Object.assign(rig.steps, moreSteps(rig));
});
