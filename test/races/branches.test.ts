// A branch fails before the body awaits it.
import { defaultPayloadConverter } from '@temporalio/common';
import { captureLogs } from '../saga/support/rig';
import { exhaustively, table } from '../support/conditions';
import { held, refuse } from '../support/receiver';
import { untilTemporal } from '../support/until';
import { useRaces } from './support';

captureLogs();
const plain = useRaces();
const caught = { status: 'completed', output: 'StepFailed: ship failed (refused): The receiver said no' };

const eventOf = (run, kind) =>
  untilTemporal(async () => (await run.workflow.fetchHistory()).events.find((event) => event[kind])?.[kind] ?? false);

async function failEarly(rig, how) {
  const charge = held();
  const run = await rig.race({ body: 'catchesLate', how }, { charge, ship: refuse });
  await Promise.all([charge.reached, eventOf(run, 'activityTaskFailedEventAttributes')]);
  return { ...run, release: charge.release };
}

table(['chain'], ['all', 'mended'])("the body's catch decides, and no task fails (%s)", async (how) => {
  const run = await failEarly(plain, how);
  run.release();
  expect([await run.closed(), run.effects()]).toEqual([caught, ['charge']]);
  expect((await run.workflow.fetchHistory()).events.filter((e) => e.workflowTaskFailedEventAttributes)).toEqual([]);
});

async function saysWhatToChange(rig) {
  const run = await failEarly(rig, 'function');
  await run.paged('stuck');
  const { failure } = await eventOf(run, 'workflowTaskFailedEventAttributes');
  const { message } = failure.encodedAttributes
    ? defaultPayloadConverter.fromPayload(failure.encodedAttributes)
    : failure;
  expect(message).toMatch(/Start it inside Promise\.all.*ship failed/);
  // Temporal's next try has both answers, so this body gets to its catch in time.
  run.release();
  expect([await run.result(), run.effects()]).toEqual([caught, ['charge']]);
}

test.concurrent('an async function with no handler is attention that says what to change', () =>
  saysWhatToChange(plain),
);

exhaustively(() =>
  describe('with encoded failures', () => {
    const encoding = useRaces({ dataConverter: { failureConverterPath: require.resolve('./encoding-converter.js') } });
    test('an async function with no handler is attention that says what to change', () => saysWhatToChange(encoding));
  }),
);
