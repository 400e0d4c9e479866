// A deploy, made while these sagas are unfinished: it mends the body's bug, makes `wire` keyed and removes `charge`.
import { exhaustively } from '../support/conditions';
import { busy, loseReply, refuse } from '../support/receiver';
import { until, untilTemporal } from '../support/until';
import { remedy } from './support/remedy';
import { captureLogs, QUICK_HANDOVER, useRig } from './support/rig';
import { approved, chain, crashes } from './support/sagas';

captureLogs();
const steps = ['reserve', 'charge', 'ship'];
const endingOf = async (run) => [(await run.result()).status, run.effects()];

async function deploy(rig) {
  await rig.stopWork();
  const { charge, wire, ...kept } = rig.steps;
  await rig.work({
    ...QUICK_HANDOVER,
    fixed: true,
    steps: { ...kept, wire: { ...wire, kind: 'keyed', keyWindow: '1h' } },
  });
}

describe('after a deploy', () => {
  const rig = useRig(QUICK_HANDOVER);
  let buggy, undoing;

  beforeAll(async () => {
    [buggy, undoing] = await Promise.all([
      rig.start(crashes, { steps: ['reserve'] }),
      rig.start(chain, { steps }, { ship: refuse, 'charge.undo': busy('1h') }),
    ]);
    await Promise.all([buggy.paged('stuck'), until(() => undoing.requests('charge.undo').length > 0)]);
    await deploy(rig);
  });

  test.concurrent('a bug in the body undoes nothing, and the fix completes the saga', async () => {
    expect(await endingOf(buggy)).toEqual(['completed', ['reserve', 'ship']]);
  });

  test.concurrent('the undo of a removed step is attention, and can be skipped', async () => {
    await remedy(rig, await undoing.paged('step-changed'), 'skip');
    expect(await endingOf(undoing)).toEqual(['compensated', ['reserve', 'charge', 'reserve.undo']]);
  });
});

exhaustively(() =>
  describe('after another deploy', () => {
    const rig = useRig(QUICK_HANDOVER);
    let buggyInline, doubtful, charging, waiting, ended, watched, stuck;

    beforeAll(async () => {
      [buggyInline, doubtful, charging, waiting, ended, watched] = await Promise.all([
        rig.start(crashes, { steps: ['reserve'], inline: true }),
        rig.start(chain, { steps: ['wire'] }, { wire: loseReply }),
        rig.start(chain, { steps }, { charge: busy('1h') }),
        rig.start(approved, { inline: true }),
        rig.start(chain, { steps: ['charge'] }),
        rig.watched('charge'),
      ]);
      [stuck] = await Promise.all([
        buggyInline.paged('stuck'),
        doubtful.paged('in-doubt'),
        until(() => charging.requests('charge').length > 0),
        ended.closed(),
      ]);
      await deploy(rig);
    });

    test.concurrent('a stuck saga can be resumed at once after the fix', async () => {
      expect(stuck.message).toMatch(/The body has a bug\..*These effects stand: reserve\./);
      // Temporal's own next try may get there first.
      await buggyInline.resume().catch((error) => expect(error.message).toContain('nothing to resume'));
      expect(await endingOf(buggyInline)).toEqual(['completed', ['reserve', 'ship']]);
    });

    test.concurrent('a send in doubt is not repeated on the terms of its new kind', async () => {
      const attempt = async () => (await doubtful.workflow.describe()).raw.pendingActivities[0].attempt;
      const before = await attempt();
      await untilTemporal(async () => (await attempt()) > before);
      expect([(await doubtful.describe()).status, doubtful.requests('wire').length]).toEqual(['attention', 1]);
    });

    test.concurrent('a new call of a removed step is attention, and the saga can be undone', async () => {
      await waiting.approve('large', { details: { amount: 5 } });
      await remedy(rig, await waiting.paged('step-changed'), 'undo');
      expect(await endingOf(waiting)).toEqual(['compensated', ['reserve', 'reserve.undo']]);
    });

    test.concurrent('the watch of a removed step is attention, and a person can end it', async () => {
      await remedy(rig, await watched.paged('step-changed'), 'resolve --not-landed');
      expect(await endingOf(watched)).toEqual(['compensated', []]);
    });

    test.concurrent('an ended saga is not put in attention by a reset that calls a removed step', async () => {
      await rig.resetToStart(ended);
      expect(await ended.closed()).toMatchObject({ status: 'completed' });
      expect(await ended.describe()).toMatchObject({ status: 'completed' });
    });

    test('an open call of a removed step is attention until the step is back', async () => {
      expect((await charging.paged('step-changed')).message).toMatch(/charge.* No step of this name/);
      await rig.stopWork();
      await rig.work();
      await until(async () => (await charging.describe()).status === 'running');
      await charging.cancel();
      expect(await endingOf(charging)).toEqual(['compensated', ['reserve', 'reserve.undo']]);
    });
  }),
);
