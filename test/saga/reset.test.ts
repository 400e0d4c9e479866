import { table } from '../support/conditions';
import { held, refuse } from '../support/receiver';
import { captureLogs, MODES, useRig } from './support/rig';
import { chain, fallback } from './support/sagas';

captureLogs();
const rig = useRig();
const steps = ['charge', 'ship'];

function inEachMode(...rows) {
  const inModes = (modes) => rows.map(([name, ...rest], at) => [name, ...modes[at], ...rest]);
  return table(inModes(MODES), inModes(MODES.toReversed()));
}

const COMPLETES = ['completion', {}, ['charge', 'ship']];
const COMPENSATES = ['compensation', { ship: refuse }, ['charge', 'charge.undo']];

inEachMode(COMPLETES, COMPENSATES)(
  'after %s, a reset to any task sends nothing and keeps the ending (%s)',
  async (_, __, inline, scripts, effects) => {
    const run = await rig.start(chain, { inline, steps }, scripts);
    const ending = await run.closed();
    for (const point of await rig.resetPoints(run)) {
      await rig.reset(point);
      expect(await run.closed()).toEqual(ending);
    }
    expect([await run.result(), run.effects()]).toEqual([ending, effects]);
    expect(steps.map((step) => run.requests(step).length)).toEqual([1, 1]);
  },
);

const UNDOING = ['charge.undo', { ship: refuse }, 'compensated', ['charge', 'charge.undo']];
const SHIPPING = ['ship', {}, 'completed', ['charge', 'ship']];

inEachMode(UNDOING, SHIPPING)(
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

test.concurrent.each(MODES)('a provider that refused is not asked again after a reset (%s)', async (_, inline) => {
  const wire = held();
  const run = await rig.start(fallback, { inline, steps: ['charge', 'wire'] }, { charge: refuse, wire });
  await wire.reached;
  await rig.resetToStart(run);
  wire.release();
  expect(await run.closed()).toMatchObject({ output: { id: `${run.id} wire#1` } });
  expect([run.effects(), run.requests('charge').length]).toEqual([['wire'], 1]);
});
