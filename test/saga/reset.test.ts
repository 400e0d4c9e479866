import { exhaustively, table } from '../support/conditions';
import { held, refuse } from '../support/receiver';
import { until } from '../support/until';
import { captureLogs, MODES, useRig } from './support/rig';
import { approved, chain, fallback, listens, paid } from './support/sagas';

captureLogs();
const rig = useRig();
const steps = ['charge', 'ship'];

const [ORDINARY, INLINE] = MODES;

/** Both rows in both modes. `npm test` runs the first row in the `usual` mode. */
function inEachMode(usual, ...rows) {
  const modes = [usual, ...MODES.filter((mode) => mode !== usual)];
  const [first, ...others] = rows.flatMap(([name, ...rest]) => modes.map((mode) => [name, ...mode, ...rest]));
  return table([first], others);
}

const COMPLETES = ['completion', {}, ['charge', 'ship']];
const COMPENSATES = ['compensation', { ship: refuse }, ['charge', 'charge.undo']];

inEachMode(
  INLINE,
  COMPENSATES,
  COMPLETES,
)('after %s, a reset to any task sends nothing and keeps the ending (%s)', async (_, __, inline, scripts, effects) => {
  const run = await rig.start(chain, { inline, steps }, scripts);
  const ending = await run.closed();
  for (const point of await rig.resetPoints(run)) {
    await rig.reset(point);
    expect(await run.closed()).toEqual(ending);
  }
  expect([await run.result(), run.effects()]).toEqual([ending, effects]);
  expect(steps.map((step) => run.requests(step).length)).toEqual([1, 1]);
});

const UNDOING = ['charge.undo', { ship: refuse }, 'compensated', ['charge', 'charge.undo']];
const SHIPPING = ['ship', {}, 'completed', ['charge', 'ship']];

inEachMode(
  ORDINARY,
  SHIPPING,
  UNDOING,
)(
  'while %s is in flight, a reset to any task repeats nothing (%s)',
  async (step, _, inline, scripts, status, effects) => {
    const request = held();
    const run = await rig.start(chain, { inline, steps }, { ...scripts, [step]: request });
    await request.reached;
    await run.awaits(step);
    for (const point of await rig.resetPoints(run)) {
      await rig.reset(point);
      await run.awaits(step);
    }
    request.release();
    expect(await run.closed()).toMatchObject({ status });
    expect([run.effects(), run.requests(step).length]).toEqual([effects, 1]);
    expect(rig.told.filter(({ workflowId }) => workflowId === run.workflowId)).toEqual([]);
  },
);

exhaustively(() =>
  test.concurrent.each(MODES)('a provider that refused is not asked again after a reset (%s)', async (_, inline) => {
    const wire = held();
    const run = await rig.start(fallback, { inline, steps: ['charge', 'wire'] }, { charge: refuse, wire });
    await wire.reached;
    await rig.resetToStart(run);
    wire.release();
    expect(await run.closed()).toMatchObject({ output: { id: `${run.id} wire#1` } });
    expect([run.effects(), run.requests('charge').length]).toEqual([['wire'], 1]);
  }),
);

table(
  [
    [
      'an approval',
      approved,
      undefined,
      (run) => run.approve('large', { details: { amount: 5 }, by: 'on-call' }),
      'on-call',
    ],
  ],
  [['an event', listens, { events: 1 }, (run) => run.send(paid, { amount: 7 }), [7]]],
)('a reset keeps the answer to %s', async (_, saga, value, answer, output) => {
  const charge = held();
  const run = await rig.start(saga, { value }, { charge });
  await until(async () => (await run.describe()).waits.length > 0);
  await answer(run);
  await charge.reached;
  await rig.resetToStart(run);
  charge.release();
  expect(await run.closed()).toEqual({ status: 'completed', output });
  expect(run.effects()).toEqual(['reserve', 'charge']);
});
