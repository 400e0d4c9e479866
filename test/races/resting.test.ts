import { captureLogs, useRig } from '../saga/support/rig';
import { exhaustively } from '../support/conditions';
import { busy } from '../support/receiver';
import { untilTemporal } from '../support/until';
import { racing } from './sagas';

captureLogs();
/** After a few attempts, an activity seems to have waited for a day. */
function aged({ info }) {
  if (info.attempt > 5) info.scheduledTimestampMs -= 86_400_000;
  return {};
}
const rig = useRig({ sagas: require.resolve('./sagas'), interceptors: { activity: [aged] } });

exhaustively(() =>
  test('a loser that is resting is roused when it is given up', async () => {
    const run = await rig.start(racing, { body: 'backup' }, { charge: busy('1h') });
    const rests = ({ nextAttemptScheduleTime: next }) => Number(next?.seconds) * 1000 > Date.now() + 600_000;
    await untilTemporal(async () => (await run.workflow.describe()).raw.pendingActivities.some(rests));
    await run.workflow.signal('late');
    expect([await run.result(), run.effects()]).toEqual([
      { status: 'completed', output: 'backup' },
      ['reserve', 'ship'],
    ]);
  }),
);
