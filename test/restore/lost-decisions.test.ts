// The ledger loses the commits that held an attempt's ending, an undo, a replacer, a reversal, a child or a lock.
import { captureLogs } from '../saga/support/rig';
import { exhaustively } from '../support/conditions';
import { held, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { promotedReplica } from './support/losses';
import { eventually } from './support/rig';
import { part } from './support/sagas';
import { aroundOneLoss } from './support/scenarios';

captureLogs();

const endingOf = async (saga) => {
  const { status } = await saga.seen(({ status, reversing }) => /^(comp.*ed|reversed)$/.test(status) && !reversing);
  return [status, saga.effects().join(' ')];
};

/** Deletes a saga's other runs. Temporal then knows as little as if their last workflow tasks had been lost. */
async function keepOnly({ temporal }, { workflowId }, kept) {
  await eventually(async () => {
    const others = [];
    for await (const { runId } of temporal.workflow.list({ query: `WorkflowId = "${workflowId}"` }))
      if (runId !== kept) others.push({ namespace: 'default', workflowExecution: { workflowId, runId } });
    await Promise.allSettled(others.map((run) => temporal.workflowService.deleteWorkflowExecution(run)));
    return others.length === 0;
  });
}

/** Loses all between the plan's two pauses. */
const between =
  (plan, scripts, ending, afterwards?) =>
  async ({ rig, mark, lose }) => {
    const saga = await rig.order(plan, scripts);
    await saga.pausedAt(1);
    await mark();
    await saga.pass(1);
    await saga.pausedAt(2);
    await lose();
    await afterwards?.(saga, rig);
    await saga.pass(2);
    expect([await endingOf(saga), saga.told()]).toEqual([ending, []]);
  };

const SCENARIOS = {
  'a failed attempt stays failed, for a reset run too': between(
    ['pause', 'attempt', 'pause', 'deposit'],
    { ship: refuse },
    ['completed', 'reserve reserve.undo charge deposit'],
    async (saga, rig) => {
      await saga.seen(({ attempts }) => attempts[0]?.status === 'failed');
      await rig.resetToStart(saga);
    },
  ),

  'an undo is not repeated by the rollback': between(['reserve', 'pause', 'undo', 'pause', 'ship'], { ship: refuse }, [
    'compensated',
    'reserve reserve.undo',
  ]),

  'a replaced effect is not undone': between(['reserve', 'pause', 'capture', 'pause', 'ship'], { ship: refuse }, [
    'compensated',
    'reserve capture capture.undo',
  ]),

  async 'a parent and its completed child are both put back, and the rollback undoes the child once'({
    rig,
    mark,
    lose,
  }) {
    await mark();
    const saga = await rig.order(['reserve', 'child', 'pause', 'ship'], { ship: refuse });
    await saga.pausedAt(1);
    await lose();
    await saga.pass(1);
    expect(await endingOf(saga)).toEqual(['compensated', 'reserve wire charge charge.undo wire.undo reserve.undo']);
    const child = await rig.sagas.get(part, saga.id).describe();
    expect(child).toMatchObject({ status: 'reversed', parent: saga.workflowId });
    const sends = ['wire', 'charge', 'wire.undo', 'charge.undo'].map((step) => saga.requests(step).length);
    expect([sends, rig.told.filter(({ workflowId }) => workflowId.endsWith(saga.id))]).toEqual([[1, 1, 1, 1], []]);
  },

  async "a child that a person had tried again is its parent's still"({ rig, mark, lose }) {
    const again = held();
    const saga = await rig.order(['pivot', 'child'], { charge: [refuse, again] });
    const remedyIn = async (reason, action) => {
      const { attention } = await saga.seen(({ attention }) => attention.some((one) => one.reason === reason));
      const { message, remedies } = attention.find((one) => one.reason === reason);
      return [remedies.find((one) => one.action === action), message];
    };
    const [retry] = await remedyIn('irreversible', 'retry');
    await mark();
    await rig.sagas.perform(retry);
    await again.reached;
    await lose();
    again.release();
    const [resume, message] = await remedyIn('quarantined', 'resume');
    expect(message).toContain(`These children have not ended, and list their own effects: child:part[${saga.id}]`);
    await eventually(() => rig.sagas.perform(resume));
    expect(await endingOf(saga)).toEqual(['completed', 'wire wire.undo wire charge']);
  },

  async 'a reversal is not repeated'({ rig, mark, lose }) {
    const saga = await rig.order(['reserve', 'loan']);
    await saga.handle().result();
    await mark();
    await saga.handle().reverse({ wait: '1m' });
    await lose();
    await eventually(() => saga.handle().reverse());
    expect(await endingOf(saga)).toEqual(['reversed', 'reserve loan loan.undo reserve.undo']);
  },

  async 'a reversal that was under way is finished'({ rig, mark, lose }) {
    const undoing = held();
    const saga = await rig.order(['reserve', 'ship', 'loan'], { 'ship.undo': undoing });
    await saga.handle().result();
    await mark();
    await saga.handle().reverse({ wait: 0 });
    await undoing.reached;
    await lose();
    undoing.release();
    await eventually(() => saga.effects().includes('reserve.undo'));
    expect(await endingOf(saga)).toEqual(['reversed', 'reserve ship loan loan.undo ship.undo reserve.undo']);
  },

  async 'a reversal that had finished is put back with nobody asking'({ rig, mark, lose }) {
    const saga = await rig.order(['loan']);
    await saga.handle().result();
    await mark();
    await saga.handle().reverse({ wait: '1m' });
    await eventually(async () => (await saga.workflow.describe()).status.name === 'COMPLETED');
    await lose();
    await saga.seen(({ steps }) => steps[0].status === 'undone');
    expect(await endingOf(saga)).toEqual(['reversed', 'loan loan.undo']);
  },

  async 'a completion that a run has only heard of is no rollback, and goes to a person'({ rig, mark, lose }) {
    const locks = [unique()];
    const saga = await rig.order(['reserve', 'pause', 'ship'], {}, { locks });
    await saga.pausedAt(1);
    const beforeShipping = (await rig.resetPoints(saga)).at(-1);
    await mark();
    await saga.pass(1);
    await saga.workflow.result();
    // The reversal waits for the rival's lock, so the run that has it stays open.
    await (await rig.order(['pause'], {}, { locks })).pausedAt(1);
    await saga.handle().reverse({ wait: 0 });
    const { runId } = await rig.reset(beforeShipping);
    await saga.pass(1);
    const waitsIn = async () => (await saga.workflow.describe()).raw.pendingActivities[0]?.activityType.name;
    await eventually(async () => (await waitsIn()) === 'stepkey.rollback');
    await keepOnly(rig, saga, runId);
    await lose();

    const { phase, attention } = await saga.seen(({ attention }) => attention.length > 0);
    expect([phase, saga.effects().join(' ')]).toEqual(['running', 'reserve ship']);
    expect(attention).toMatchObject([{ reason: 'quarantined', message: expect.stringContaining('It had completed') }]);
    await saga.handle().resume();
    await saga.pass(1);
    expect(await endingOf(saga)).toEqual(['completed', 'reserve ship']);
  },

  async 'a client waits for a saga that was lost whole, to cancel it or for its result'({ rig, mark, lose }) {
    await mark();
    const saga = await rig.order(['reserve', 'pause']);
    await saga.pausedAt(1);
    // A call whose first statement meets the outage is refused.
    const persist = (call) =>
      call().catch((error) => (error.name === 'Unavailable' ? persist(call) : Promise.reject(error)));
    const result = persist(() => saga.handle().result());
    await lose();
    const cancel = () => persist(() => saga.handle().cancel());
    expect(await Promise.all([result, cancel()])).toMatchObject([{ code: 'cancelled' }, { repeated: false }]);
  },

  async 'a saga that was lost whole has its place at its lock again'({ rig, mark, lose }) {
    const locks = [unique()];
    await mark();
    const saga = await rig.order(['reserve', 'pause', 'ship', 'pause'], {}, { locks });
    await saga.pausedAt(1);
    await lose();
    // It has been put back, and has no step to make yet.
    await saga.seen(({ steps }) => steps.length > 0);
    const rival = await rig.order(['wire'], {}, { locks });
    await rival.seen(({ locks: [lock] }) => lock?.waiting.length === 2 || rival.effects().length > 0);
    await saga.pass(1);
    await saga.pausedAt(2);
    expect([(await saga.handle().describe()).locks, rival.effects()]).toEqual([
      [{ name: locks[0], holder: saga.workflowId, waiting: [rival.workflowId] }],
      [],
    ]);
  },
};

exhaustively(() => void aroundOneLoss({ way: promotedReplica }, SCENARIOS));
