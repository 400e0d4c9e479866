// The ledger loses the commits that held an attempt's ending, an undo, a replacer, a reversal or a lock.
import { captureLogs } from '../saga/support/rig';
import { held, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { promotedReplica } from './support/losses';
import { eventually } from './support/rig';
import { aroundOneLoss } from './support/scenarios';

captureLogs();

const endingOf = async (saga) => {
  const { status } = await saga.seen(({ status, reversing }) => /^comp.*ed$/.test(status) && !reversing);
  return [status, saga.effects().join(' ')];
};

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

aroundOneLoss(
  { way: promotedReplica },
  {
    'a failed attempt stays failed, for a reset run too': between(
      ['pause', 'attempt', 'pause', 'deposit'],
      { ship: refuse },
      ['completed', 'reserve reserve.undo charge deposit'],
      async (saga, rig) => {
        await saga.seen(({ attempts }) => attempts[0]?.status === 'failed');
        await rig.resetToStart(saga);
      },
    ),

    'an undo is not repeated by the rollback': between(
      ['reserve', 'pause', 'undo', 'pause', 'ship'],
      { ship: refuse },
      ['compensated', 'reserve reserve.undo'],
    ),

    'a replaced effect is not undone': between(['reserve', 'pause', 'capture', 'pause', 'ship'], { ship: refuse }, [
      'compensated',
      'reserve capture capture.undo',
    ]),

    async 'a reversal is not repeated'({ rig, mark, lose }) {
      const saga = await rig.order(['reserve', 'loan']);
      await saga.handle().result();
      await mark();
      await saga.handle().reverse({ wait: '1m' });
      await lose();
      await eventually(() => saga.handle().reverse());
      expect(await endingOf(saga)).toEqual(['completed', 'reserve loan loan.undo reserve.undo']);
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
      expect(await endingOf(saga)).toEqual(['completed', 'reserve ship loan loan.undo ship.undo reserve.undo']);
    },

    async 'a saga that was lost whole takes its lock again'({ rig, mark, lose }) {
      const locks = [unique()];
      await mark();
      const saga = await rig.order(['reserve', 'pause', 'ship', 'pause'], {}, { locks });
      await saga.pausedAt(1);
      await lose();
      await saga.pass(1);
      await saga.pausedAt(2);
      expect((await saga.handle().describe()).locks).toEqual([
        { name: locks[0], holder: saga.workflowId, waiting: [] },
      ]);
    },
  },
);
