import { useRig } from '../saga/support/rig';
import { until, untilTemporal } from '../support/until';
import { racing } from './sagas';

/** The file's rig, with a worker that runs `sagas.ts`. */
export function useRaces(settings = {}) {
  const sagas = require.resolve('./sagas');
  const own = { workflowBundle: undefined, workflowsPath: sagas };
  const rig = useRig(settings.dataConverter ? own : { sagas }, settings);
  return Object.assign(rig, { race: (input, scripts = {}) => rig.start(racing, input, scripts) });
}

export const stepIs = (run, label, status) =>
  until(async () => (await run.describe()).steps.some((step) => step.label === label && step.status === status));

/** Waits until the workflow has run on the answers of this many calls. */
export const hasHeard = (run, calls = 1) =>
  untilTemporal(async () => {
    const { events } = await run.workflow.fetchHistory();
    const answer = events.filter((e) => e.activityTaskCompletedEventAttributes)[calls - 1];
    return !!answer && events.slice(events.indexOf(answer)).some((e) => e.workflowTaskCompletedEventAttributes);
  });

/** Waits until the saga's waits are in these states, the oldest first. */
export const waitsAre = (run, ...states) =>
  until(async () => (await run.describe()).waits.map(({ status }) => status).join() === states.join());
