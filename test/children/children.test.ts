// Children, the pivot and a saga's own retention, with operators and Temporal's own tools at work on them.
import { Refused } from 'stepkey/client';
import { openDatabase } from '../../engine/ledger/open';
import { expireValues } from '../../engine/ledger/retention';
import { useRig } from '../saga/support/rig';
import { furtherTest } from '../support/conditions';
import { held, loseReply, refuse } from '../support/receiver';
import { barsAre, detailsOf } from '../support/temporal-ui';
import { until } from '../support/until';
import { brief, child, lasting, parent } from './sagas';

const rig = useRig({ sagas: require.resolve('./sagas') });
const start = (script, scripts, saga = parent) => rig.start(saga, { script }, scripts);
const childOf = ({ id }, key = 'c') => rig.follow(rig.sagas.get(child, `${id}-${key}`), { id });
const perform = ({ remedies }, action) =>
  rig.sagas.perform(
    remedies.find((one) => one.action === action),
    { by: 'on-call' },
  );

test.concurrent('a cancel stops a child in mid-send, and undoes both in order', async () => {
  const request = held();
  const run = await start(['reserve', { child: ['charge', 'ship'] }], { charge: request });
  await request.reached;
  await run.cancel();
  await childOf(run).reaches('compensating');
  request.release();
  expect([(await run.result()).code, run.effects()]).toEqual([
    'cancelled',
    ['reserve', 'charge', 'charge.undo', 'reserve.undo'],
  ]);
});

test.concurrent('one reverse takes back a saga that is past its pivot, and its child', async () => {
  const id = rig.stage();
  await rig.sagas.run(parent, { id, script: ['reserve', 'pivot', { child: ['charge'] }] });
  const run = rig.follow(rig.sagas.get(parent, id), { id });
  expect((await run.describe()).handedOver).toBe('child');
  await expect(childOf(run).reverse()).rejects.toThrow('reversed through its parent');
  await run.reverse({ wait: '2m' });
  expect(run.effects()).toEqual(['reserve', 'charge', 'charge.undo', 'reserve.undo']);
  expect([(await run.result()).status, (await childOf(run).result()).status]).toEqual(['reversed', 'reversed']);
});

test.concurrent("Temporal's UI leads from a parent to the child that needs a person, and back", async () => {
  const run = await start(['reserve', 'pivot', { child: [{ child: ['wire'], key: '(g)' }] }], { wire: loseReply });
  const [middle, last] = [childOf(run), childOf(run, '(g)')];
  await barsAre(run, [
    `A child needs a person. Run: npx stepkey show ${last.workflowId} --schema ${rig.settings.schema}`,
    `At work: child:child[${run.id}-c]`,
    'Past its pivot. Stands: reserve',
  ]);
  const page = ({ workflowId }) => `(./namespaces/default/workflows/${encodeURIComponent(workflowId)})`;
  const details = await detailsOf(middle);
  expect(details).toContain(`[Open its parent]${page(run)}`);
  expect(details).toContain(`[Open the child]${page(last)}`);
  await rig.sagas.resolve((await last.attention('in-doubt')).key, { landed: true, output: { id: 'found' } });
  expect([(await run.result()).status, run.effects()]).toEqual(['completed', ['reserve', 'wire']]);
});

test.concurrent('a direct run passes its pivot in its caller', async () => {
  const id = rig.stage();
  await rig.sagas.run(parent, { id, script: ['reserve', 'pivot', 'charge'] });
  expect(await rig.sagas.get(parent, id).describe()).toMatchObject({ host: 'caller', pivotedAt: expect.any(String) });
});

furtherTest('a reset of the parent, and a termination of the child, repeat nothing', async () => {
  const request = held();
  const run = await start([{ child: ['wire', 'charge'] }, 'ship'], { charge: request });
  await request.reached;
  await rig.resetToStart(run);
  await childOf(run).workflow.terminate();
  request.release();
  const abandoned = await childOf(run).attention('abandoned');
  expect((await run.describe()).flaggedChild).toBe(abandoned.workflowId);
  await perform(abandoned, 'resume');
  expect([(await run.result()).status, run.effects()]).toEqual(['completed', ['wire', 'charge', 'ship']]);
});

furtherTest("a cancel waits to learn of a child's irreversible step, and is refused once that has landed", async () => {
  const request = held();
  const run = await start(['reserve', { child: ['notify'] }, 'abort'], { notify: request });
  await request.reached;
  expect(await run.cancel()).toMatchObject({ deferred: true });
  request.release();
  const attention = await run.attention('irreversible');
  await expect(run.cancel()).rejects.toThrow('the irreversible notify');
  await perform(attention, 'skip');
  expect([(await run.result()).code, run.effects()]).toEqual(['gave_up', ['reserve', 'notify', 'reserve.undo']]);
  // Only an undo that landed counts.
  expect((await run.describe()).steps[1].status).toBe('skipped');
  const { sagas } = await rig.sagas.list({ caveat: 'skipped' });
  expect(sagas.map(({ workflowId }) => workflowId)).toContain(run.workflowId);
});

furtherTest(
  "a child's irreversible step is not sent once its parent is fenced, although nothing has told the child",
  async () => {
    const request = held();
    const run = await start([{ child: ['charge', 'notify'] }], { charge: request });
    await request.reached;
    // With no visit due and no workflow, only the claim itself can notice.
    await run.workflow.terminate();
    await rig.pool.query(
      `UPDATE ${rig.settings.schema}.sagas SET status = 'compensating', failure = '{"code": "cancelled", "message": ""}', due_at = NULL WHERE id = $1`,
      [run.workflowId],
    );
    request.release();
    expect([(await childOf(run).result()).code, run.effects()]).toEqual(['cancelled', ['charge', 'charge.undo']]);
  },
);

furtherTest('after a pivot, only a person who says so rolls back, and a failed child can be tried again', async () => {
  const run = await start(['reserve', 'pivot', { child: ['charge', 'pivot'] }, 'ship'], {
    charge: refuse,
    ship: refuse,
  });
  await perform(await run.attention('irreversible'), 'retry');
  await until(() => run.requests('ship').length > 0);
  expect((await childOf(run, 'c:retry-1').describe()).status).toBe('completed');
  await expect(run.cancel()).rejects.toThrow('past its pivot');
  await expect(run.undo()).rejects.toThrow(Refused);
  await perform(await run.attention('irreversible'), 'undo');
  expect([(await run.result()).code, run.effects()]).toEqual([
    'cancelled',
    ['reserve', 'charge', 'charge.undo', 'reserve.undo'],
  ]);
});

furtherTest('a child that is tried again has children of its own anew', async () => {
  const inner = { key: 'g', child: ['charge'] };
  const run = await start(['notify', { child: [inner, 'ship'] }], { ship: refuse });
  await perform(await run.attention('irreversible'), 'retry');
  await until(() => run.requests('ship').length > 1);
  expect([(await run.result()).status, run.effects()]).toEqual([
    'completed',
    ['notify', 'charge', 'charge.undo', 'charge', 'ship'],
  ]);
  expect((await childOf(run, 'g:retry-1.0').describe()).parent).toBe(childOf(run, 'c:retry-1').workflowId);
});

furtherTest("a reversal is refused before its first undo if a child's step is irreversible", async () => {
  const run = await start([{ child: ['notify'] }, 'charge']);
  await run.result();
  await expect(run.reverse({ wait: '2m' })).rejects.toThrow(`notify of the child child/${run.id}-c is irreversible`);
  expect(run.effects()).toEqual(['notify', 'charge']);
});

furtherTest('a child is erased with its parent, and not while that runs', async () => {
  const run = await start([{ child: ['quote'] }, 'approval']);
  await until(async () => (await run.describe()).waits.length > 0);
  const { workflowId } = childOf(run);
  expect((await rig.sagas.erase({ id: workflowId })).left).toEqual([{ workflowId, reason: 'unfinished' }]);
  await run.approve('go', { details: run.id, by: 'someone' });
  await run.result();
  expect(await rig.sagas.erase({ id: run.workflowId })).toEqual({ erased: 2, left: [] });
});

test.concurrent("a saga keeps its values for its own retention, and a child for at least its parent's", async () => {
  const ids = [rig.stage(), rig.stage(), rig.stage()];
  await Promise.all([
    rig.sagas.run(lasting, { id: ids[0], script: [{ saga: 'brief', child: [] }] }),
    rig.sagas.run(parent, { id: ids[1], script: [] }),
    rig.sagas.run(brief, { id: ids[2], script: [] }),
  ]);
  const sagas = [`lasting/${ids[0]}`, `brief/${ids[0]}-c`, `parent/${ids[1]}`, `brief/${ids[2]}`];
  const db = await openDatabase({ schema: rig.settings.schema });
  const expiredAfter = async (age) => {
    await db.rows('UPDATE :schema.sagas SET ended_at = now() - $2::interval, due_at = NULL WHERE id = ANY ($1)', [
      sagas,
      age,
    ]);
    while (await expireValues(db, rig.settings.taskQueue, 30 * 86_400_000, 100));
    return Promise.all(sagas.map(async (id) => (await (await rig.sagas.find(id)).describe()).expired));
  };
  try {
    expect(await expiredAfter('1 day')).toEqual([false, false, false, true]);
    expect(await expiredAfter('1 year')).toEqual([false, false, true, true]);
    await until(async () => (await expiredAfter('8 years')).every(Boolean));
  } finally {
    await db.close();
  }
});
