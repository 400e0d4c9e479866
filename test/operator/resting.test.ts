// A step that has waited long rests between attempts, and is roused when there is news.
import { Pending } from 'stepkey/step';
import { restFor } from '../../engine/temporal/rest';
import { remedy } from '../saga/support/remedy';
import { captureLogs, QUICK_HANDOVER, Rig, useRig } from '../saga/support/rig';
import { chain } from '../saga/support/sagas';
import { exhaustively, furtherTest } from '../support/conditions';
import { busy, drop, loseReply } from '../support/receiver';
import { untilTemporal } from '../support/until';

captureLogs();
const [MINUTE, DAY] = [60_000, 86_400_000];

/** Has every attempt after the first believe that its activity has waited for a day. */
const aged = ({ info }) => {
  if (info.attempt > 1) info.scheduledTimestampMs -= DAY;
  return {};
};
const options = { ...QUICK_HANDOVER, interceptors: { activity: [aged] } };
const rig = useRig(options);

/** Waits until the saga's activity is not due for longer than any test lasts. */
const rests = (run) =>
  untilTemporal(async () => {
    const [activity] = (await run.workflow.describe()).raw.pendingActivities;
    return Number(activity?.nextAttemptScheduleTime?.seconds) * 1000 > Date.now() + 10 * MINUTE;
  });
const endingOf = async (run) => [(await run.result()).status, run.effects()];

test('a day of waiting takes under 100 attempts', () => {
  let attempts = 0;
  for (let waited = 0; waited < DAY; attempts++) waited += restFor(waited) ?? 5000;
  expect(attempts).toBeLessThan(100);
});

test.concurrent("an operator's word rouses a parked step", async () => {
  const run = await rig.start(chain, { steps: ['wire', 'charge'] }, { wire: loseReply });
  await rests(run);
  await remedy(rig, await run.attention('in-doubt'), 'resolve --landed');
  expect(await endingOf(run)).toEqual(['completed', ['wire', 'charge']]);
});

exhaustively(() =>
  test.concurrent.each([
    ['the client', (run) => run.cancel()],
    ['Temporal', (run) => run.workflow.cancel()],
  ])('a cancel through %s ends a long backoff', async (_, cancel) => {
    const run = await rig.start(chain, { steps: ['reserve', 'charge'] }, { charge: busy('1h') });
    await rests(run);
    await cancel(run);
    expect(await endingOf(run)).toEqual(['compensated', ['reserve', 'reserve.undo']]);
  }),
);

exhaustively(() =>
  test.concurrent.each([
    [
      'a pending request that lands',
      (act) => (act(), Promise.reject(new Pending())),
      () => Promise.reject(new Pending()),
    ],
    ['a failing lookup that comes to find nothing', drop, drop],
  ])('the reconciler follows %s', async (_, ship, lookup) => {
    const id = rig.stage({ ship });
    rig.world.lookups.set(`${id} ship`, lookup);
    const run = await rig.start(chain, { id, steps: ['ship'] });
    await rests(run);
    rig.world.lookups.delete(`${id} ship`);
    expect(await endingOf(run)).toEqual(['completed', ['ship']]);
  }),
);

furtherTest('a worker that brings a missing step rouses its call', async () => {
  const own = await new Rig().open();
  const { charge, ...without } = own.steps;
  await own.work({ ...options, steps: without });
  const run = await own.start(chain, { steps: ['charge'] });
  await rests(run);
  await own.stopWork();
  await own.work(options);
  expect(await endingOf(run).finally(() => own.close())).toEqual(['completed', ['charge']]);
});
