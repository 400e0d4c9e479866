// Attempts, undos and sleeps while requests hang, and while the workflow is reset, cancelled or terminated.
import { timeline } from '../../engine/cli/timeline';
import { furtherTest } from '../support/conditions';
import { held, inTransit, refuse, succeed } from '../support/receiver';
import { until, untilTemporal } from '../support/until';
import { attemptsOnEachHost, useAttemptsRig } from './rig';
import * as sagas from './sagas';

const rig = useAttemptsRig();
const FELL_BACK = ['charge', 'reserveA', 'reserveA.undo', 'reserveB', 'shipB', 'note'];
const attemptIs = (run, path, status) =>
  until(async () => (await run.describe()).attempts.some((one) => one.path === path && one.status === status));
const waits = (run, count = 1) => until(async () => (await run.describe()).waits.length >= count);

/** Holds `step` in an attempt with a timeout. If the timeout comes before the request, it begins again with a longer one. */
async function heldInTime(rig, how, saga, step, timeoutMs = rig.worker ? 4000 : 500) {
  const request = held();
  const input = { id: rig.stage({ [step]: request }), value: timeoutMs };
  const ended = how === 'run' ? rig.sagas.run(saga, input) : (await rig.start(saga, input)).result();
  if (await Promise.race([request.reached, ended])) return heldInTime(rig, how, saga, step, 2 * timeoutMs);
  return { ...rig.follow(rig.sagas.get(saga, input.id), input), ended, release: request.release };
}

async function timesOutInFlight(rig, how) {
  const run = await heldInTime(rig, how, sagas.fallback, 'shipA');
  await attemptIs(run, 'first', 'undoing');
  expect(run.effects()).toEqual(['charge', 'reserveA']);
  run.release();
  expect((await run.ended).output).toBe('B');
  expect(run.effects()).toEqual(FELL_BACK.toSpliced(2, 0, 'shipA', 'shipA.undo'));
}

attemptsOnEachHost((rig) => {
  test.concurrent('a timeout waits for a send in flight, and undoes it', () => timesOutInFlight(rig, 'start'));

  test.concurrent('an effect of a failed attempt that lands after the saga has completed is undone', async () => {
    const request = inTransit();
    const run = await rig.start(sagas.fallback, {}, { shipA: [request, refuse] });
    await run.result();
    request.land();
    await until(() => run.effects().length === FELL_BACK.length + 2);
    expect(run.effects()).toEqual([...FELL_BACK, 'shipA', 'shipA.undo']);
  });

  test.concurrent('a cancel while an attempt is undone starts no fallback', async () => {
    const undoing = held();
    const run = await rig.start(sagas.fallback, {}, { shipA: refuse, 'reserveA.undo': undoing });
    await undoing.reached;
    await run.cancel();
    undoing.release();
    expect([(await run.result()).code, run.effects()]).toEqual([
      'cancelled',
      ['charge', 'reserveA', 'reserveA.undo', 'charge.undo'],
    ]);
  });

  test.concurrent('an attempt whose undo is refused does not throw until a person has dealt with it', async () => {
    const run = await rig.start(sagas.fallback, {}, { shipA: refuse, 'reserveA.undo': refuse });
    const { key } = await run.paged('undo-refused');
    expect(run.effects()).toEqual(['charge', 'reserveA']);
    await rig.sagas.retry(key);
    expect([(await run.result()).output, run.effects()]).toEqual(['B', FELL_BACK]);
  });

  test.concurrent('an irreversible effect in an attempt refuses its timeout', async () => {
    const run = await heldInTime(rig, 'start', sagas.withIrreversible, 'notify');
    await until(async () => new Date((await run.describe()).attempts[0].expiresAt) < new Date(Date.now() - 2000));
    run.release();
    expect([(await run.ended).output, run.effects()]).toEqual(['shipped', ['notify', 'ship']]);
  });

  test.concurrent.each([
    [succeed, 'captured', ['reserve', 'capture']],
    [refuse, 'StepFailed refused', ['reserve', 'reserve.undo']],
  ])('an undo waits to learn whether its effect is replaced (%#)', async (behaviour, output, effects) => {
    const capture = held(behaviour);
    const run = await rig.start(sagas.undoesWhileCapturing, {}, { capture });
    await capture.reached;
    await run.send(sagas.reply, 'go');
    await run.awaits('reserve.undo');
    capture.release();
    expect([(await run.result()).output, run.effects()]).toEqual([output, effects]);
  });
}, rig);

test.concurrent('the timeout of a direct run waits for a send in flight, and undoes it', () =>
  timesOutInFlight(rig, 'run'),
);

furtherTest(
  'a reset to any point gives the same fallback, and repeats nothing',
  async () => {
    const note = held();
    const run = await rig.start(sagas.fallback, {}, { shipA: refuse, note });
    await note.reached;
    for (const point of await rig.resetPoints(run)) {
      await rig.reset(point);
      await run.awaits('note');
    }
    note.release();
    expect([(await run.result()).output, run.effects(), run.requests('shipA').length]).toEqual(['B', FELL_BACK, 1]);
    expect(rig.told.filter(({ workflowId }) => workflowId === run.workflowId)).toEqual([]);
  },
  300_000,
);

test.concurrent('a run that is terminated while an attempt is undone goes on afresh from there', async () => {
  const undoing = held();
  const run = await rig.start(sagas.fallback, {}, { shipA: refuse, 'reserveA.undo': undoing });
  await undoing.reached;
  await run.workflow.terminate();
  await run.attention('abandoned');
  await run.resume({ afresh: true });
  undoing.release();
  expect([(await run.result()).output, run.effects()]).toEqual(['B', FELL_BACK]);
});

furtherTest('a failure after an irreversible effect in an attempt is attention, and retry carries on', async () => {
  const run = await rig.start(sagas.withIrreversible, {}, { ship: [refuse, succeed] });
  await run.paged('irreversible');
  await rig.sagas.retry((await run.describe()).steps.at(-1).key);
  expect([(await run.result()).output, run.effects()]).toEqual(['shipped', ['notify', 'ship']]);
});

furtherTest('a reset run that does not know of an undo cannot complete on that effect', async () => {
  const id = rig.stage();
  rig.world.values.set(`${id} quote`, true);
  const run = await rig.start(sagas.mayUndo, { id });
  await waits(run);
  rig.world.values.delete(`${id} quote`);
  await rig.resetToStart(run);
  await run.send(sagas.reply, 'go');
  expect([(await run.result()).code, run.effects()]).toEqual(['undone', ['reserve', 'reserve.undo']]);
});

furtherTest("a fresh run keeps a sleep's end and an attempt's deadline", async () => {
  const runs = [await rig.start(sagas.sleeps, { value: '1h' }), await rig.start(sagas.waitsInside, { value: '1h' })];
  for (const run of runs) {
    await waits(run);
    const timers = async () => {
      const { events } = await run.workflow.fetchHistory();
      const found = events.flatMap(({ timerStartedEventAttributes: timer }) => timer?.startToFireTimeout.seconds ?? []);
      return found.length > 0 && found.map(Number);
    };
    const [first] = await untilTemporal(timers);
    await run.workflow.terminate();
    await run.attention('abandoned');
    await until(async () => Date.now() - Date.parse((await run.describe()).waits[0].since) > 3000);
    await run.resume({ afresh: true });
    expect((await untilTemporal(timers))[0]).toBeLessThan(first - 1);
    await run.cancel();
  }
});

test.concurrent('show and the Temporal UI give each construct its own name, and outputs only when asked', async () => {
  const run = await rig.start(sagas.fallback, {}, { shipA: refuse });
  await run.result();
  const shown = async (options?) => timeline(await run.describe(options), '').join('\n');
  for (const line of [
    'attempt first: failed',
    'reserve.undo[first]: landed (its attempt failed)',
    'ship[second]: landed',
  ])
    expect(await shown()).toContain(line);
  expect(await shown()).not.toContain('output:');
  expect(await shown({ outputs: true })).toMatch(/output: \{"id":".* shipB#1"\}[^]*output: "B"/);
  const { currentDetails } = await run.workflow.query('__temporal_workflow_metadata');
  expect(currentDetails).toMatch(/`attempt first` \| `failed: refused`[^]*`attempt second` \| `succeeded`/);
});
