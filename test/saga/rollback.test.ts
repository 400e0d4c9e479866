import { Rejected } from 'stepkey/step';
import { furtherTest, table } from '../support/conditions';
import { busy, drop, held, inTransit, loseReply, refuse } from '../support/receiver';
import { until, untilTemporal } from '../support/until';
import { onEachHost } from './support/local-rig';
import { captureLogs, MODES, useRig } from './support/rig';
import * as sagas from './support/sagas';

captureLogs();
const rig = useRig();
const compensated = (code) => ({ status: 'compensated', code });

const UNDONE_BY = {
  reserve: [],
  charge: ['reserve', 'reserve.undo'],
  ship: ['reserve', 'charge', 'charge.undo', 'reserve.undo'],
};

async function isUndoneBy(rig, step, inline) {
  const run = await rig.start(sagas.chain, { inline }, { [step]: refuse });
  const outcome = await run.result();
  expect(outcome).toEqual({ ...compensated('refused'), reason: `${step} failed (refused): The receiver said no` });
  expect(run.effects()).toEqual(UNDONE_BY[step]);
  return { ...run, outcome };
}

async function refundsOnce(rig, inline, cancel) {
  const [charge, refund] = [held(), held()];
  const run = await rig.start(sagas.chain, { inline }, { charge, 'charge.undo': refund });
  await charge.reached;
  await cancel(run);
  await run.reaches('compensating');
  expect(run.effects()).toEqual(['reserve']);
  charge.release();
  await refund.reached;
  await cancel(run);
  refund.release();
  expect(await run.result()).toMatchObject(compensated('cancelled'));
  expect(run.effects()).toEqual(['reserve', 'charge', 'charge.undo', 'reserve.undo']);
  expect(run.requests('charge.undo')).toHaveLength(1);
}

/** The local host has no inline steps. */
const modesOf = (host) => (host === rig ? MODES : MODES.slice(0, 1));

onEachHost(
  (rig) => {
    test.concurrent.each(Object.keys(UNDONE_BY))('a refusal of %s undoes the earlier steps once, in reverse', (step) =>
      isUndoneBy(rig, step, false),
    );

    test.concurrent.each(modesOf(rig))(
      'a cancel during a charge, and again during its undo, refunds once (%s)',
      (_, inline) => refundsOnce(rig, inline, (run) => run.cancel()),
    );

    test.concurrent('a deadline that passes during a charge lets it settle, then refunds it', async () => {
      const charge = held();
      const run = await rig.start(sagas.hurried, {}, { charge });
      // With no charge to wait for, the rollback is over too soon to be seen.
      await until(async () => (await run.describe()).phase !== 'running');
      charge.release();
      expect(await run.result()).toMatchObject(compensated('deadline'));
      // On a very slow machine the deadline can pass before the charge is claimed.
      expect(run.effects()).toEqual(run.requests('charge').flatMap(() => ['charge', 'charge.undo']));
    });

    test.concurrent('a failure that nobody awaits rolls the saga back', async () => {
      const run = await rig.start(sagas.neverAwaits, {}, { ship: refuse });
      expect(await run.result()).toMatchObject(compensated('refused'));
      expect(run.effects()).toEqual(['charge', 'charge.undo']);
    });

    test.concurrent('a call that nobody awaits lands before the saga completes', async () => {
      const run = await rig.start(sagas.neverAwaits, {}, { ship: busy('300ms') });
      expect(await run.result()).toEqual({ status: 'completed' });
      expect(run.effects()).toEqual(['charge', 'ship']);
    });

    test.concurrent.each([0, 1, 2])(
      'a cancel that races claims leaves nothing standing, after %i effects',
      async (count) => {
        const run = await rig.start(sagas.parallel);
        await until(() => run.effects().length >= count);
        const refusal = await run.cancel().then(
          () => undefined,
          (error) => error.name,
        );
        const { status } = await run.result();
        const landed = run.effects().filter((step) => !step.endsWith('.undo'));
        const expected = refusal ? ['reserve', 'charge', 'ship'] : landed.flatMap((step) => [step, `${step}.undo`]);
        expect([status, refusal]).toEqual(refusal ? ['completed', 'Refused'] : ['compensated', undefined]);
        expect(run.effects().sort()).toEqual(expected.sort());
      },
    );

    test.concurrent('an undo outlasts the forward retry budget', async () => {
      const scripts = { ship: refuse, 'charge.undo': [...Array(5).fill(drop), ...Array(5).fill(busy())] };
      const run = await rig.start(sagas.chain, { steps: ['charge', 'ship'] }, scripts);
      expect(await run.result()).toMatchObject(compensated('refused'));
      expect(run.effects()).toEqual(['charge', 'charge.undo']);
      expect(run.requests('charge.undo')).toHaveLength(11);
    });

    test.concurrent('a request that lands after the saga was compensated is found and undone', async () => {
      const stuck = inTransit();
      const run = await rig.start(sagas.chain, { steps: ['ship'] }, { ship: [stuck, refuse] });
      expect(await run.result()).toMatchObject(compensated('refused'));
      stuck.land();
      await until(async () => (await run.describe()).steps[0].status === 'undone');
      expect(run.effects()).toEqual(['ship', 'ship.undo']);
    });

    test.concurrent.each([
      ['is dropped if it lands', undefined, 'completed', ['charge', 'notify', 'ship']],
      ['holds if it does not land', refuse, 'compensated', ['charge', 'charge.undo']],
    ])('a cancel beside an irreversible step in flight %s', async (_, answer, status, effects) => {
      const notify = held(answer);
      const run = await rig.start(sagas.chain, { steps: ['charge', 'notify', 'ship'] }, { notify });
      await notify.reached;
      expect(await run.cancel()).toMatchObject({ deferred: true });
      notify.release();
      expect(await run.result()).toMatchObject({ status });
      expect(run.effects()).toEqual(effects);
    });

    test.concurrent.each(modesOf(rig))(
      'lost replies, forward and undo, make one effect each (%s)',
      async (_, inline) => {
        const scripts = { charge: loseReply, ship: loseReply, wire: refuse, 'ship.undo': loseReply };
        const run = await rig.start(sagas.chain, { inline, steps: ['charge', 'ship', 'wire'] }, scripts);
        expect(await run.result()).toMatchObject(compensated('refused'));
        expect(run.effects()).toEqual(['charge', 'ship', 'ship.undo', 'charge.undo']);
      },
    );

    test.concurrent.each(modesOf(rig))(
      'a branch that fails beside one in flight has the late one undone (%s)',
      async (_, inline) => {
        const [charge, ship] = [held(), held(refuse)];
        const run = await rig.start(sagas.parallel, { inline, steps: ['charge', 'ship'] }, { charge, ship });
        await charge.reached;
        ship.release();
        await run.reaches('compensating');
        charge.release();
        expect(await run.result()).toMatchObject(compensated('refused'));
        expect(run.effects()).toEqual(['charge', 'charge.undo']);
      },
    );

    test.concurrent.each(modesOf(rig))(
      'NUL and half an emoji survive in values and in reasons (%s)',
      async (_, inline) => {
        const odd = 'a\0b\ud83d';
        const runs = await Promise.all([
          rig.start(
            sagas.chain,
            { inline, steps: ['charge'], value: odd },
            { charge: (act) => ({ ...act(), value: odd }) },
          ),
          rig.start(sagas.chain, { inline }, { reserve: () => Promise.reject(new Rejected(odd, { code: odd })) }),
          rig.start(sagas.aborts, { inline, value: odd }),
        ]);
        const shown = 'a\\u0000b\\ud83d';
        expect(await Promise.all(runs.map((run) => run.result()))).toMatchObject([
          { output: { value: odd } },
          { code: shown, reason: expect.stringContaining(shown) },
          { code: 'changed_mind', reason: shown },
        ]);
        if (runs[0].workflow) expect(await runs[0].closed()).toMatchObject({ output: { value: odd } });
        expect(runs.map((run) => run.effects())).toEqual([['charge'], [], ['charge', 'charge.undo']]);
      },
    );

    test.concurrent.each(modesOf(rig))(
      'a read is tried again up to its limit, and leaves no row (%s)',
      async (_, inline) => {
        const input = { inline, steps: ['charge', 'quote'] };
        const [patient, spent] = await Promise.all([
          rig.start(sagas.chain, input, { quote: [drop, drop] }),
          rig.start(sagas.chain, input, { quote: [drop, drop, drop] }),
        ]);
        expect(await patient.result()).toMatchObject({ output: { id: `${patient.id} quote` } });
        expect((await patient.describe()).steps).toMatchObject([{ label: 'charge' }]);
        expect(await spent.result()).toMatchObject(compensated('retries_exhausted'));
        expect(spent.effects()).toEqual(['charge', 'charge.undo']);
        expect([patient, spent].map((run) => run.requests('quote').length)).toEqual([3, 3]);
      },
    );
  },
  () => rig,
);

const inModes = (step) => MODES.map((mode) => [step, ...mode]);

table(inModes('ship'), ['reserve', 'charge'].flatMap(inModes))(
  'a refusal of %s undoes the earlier steps once, in reverse, and fails the workflow (%s)',
  async (step, _, inline) => {
    const { workflow, outcome } = await isUndoneBy(rig, step, inline);
    await expect(workflow.result()).rejects.toMatchObject({ cause: { type: 'Compensated', details: [outcome] } });
  },
);

table([MODES[1]], [MODES[0]])(
  'a cancel through Temporal during a charge, and again during its undo, refunds once (%s)',
  (_, inline) => refundsOnce(rig, inline, (run) => run.workflow.cancel()),
);

furtherTest('a call that fails before it is awaited rolls the saga back', async () => {
  const [charge, ship] = [held(), held(refuse)];
  const run = await rig.start(sagas.awaitsLate, {}, { charge, ship });
  await charge.reached;
  ship.release();
  await untilTemporal(async () =>
    (await run.workflow.fetchHistory()).events.some((e) => e.activityTaskFailedEventAttributes),
  );
  charge.release();
  expect(await run.result()).toMatchObject(compensated('refused'));
  expect(run.effects()).toEqual(['charge', 'charge.undo']);
  expect(rig.told.filter(({ workflowId }) => workflowId === run.workflowId)).toEqual([]);
});

furtherTest("the body's own cancellation scope does not cut a call short", async () => {
  const run = await rig.start(sagas.scoped);
  expect(await run.result()).toMatchObject({ status: 'completed' });
  expect(run.effects()).toEqual(['charge', 'ship']);
});

furtherTest('after an irreversible step a cancel is refused, and the body goes on', async () => {
  const ship = held();
  const run = await rig.start(sagas.chain, { steps: ['notify', 'ship', 'charge'] }, { ship });
  await ship.reached;
  await expect(run.cancel()).rejects.toMatchObject({ name: 'Refused', message: expect.stringContaining('notify') });
  await run.workflow.cancel();
  ship.release();
  expect(await run.result()).toMatchObject({ status: 'completed' });
  expect(run.effects()).toEqual(['notify', 'ship', 'charge']);
});

test.concurrent('a plain activity that fails rolls the saga back, with its own words as the reason', async () => {
  const run = await rig.start(sagas.configured, { steps: ['charge'] }, { setting: drop });
  expect(await run.result()).toMatchObject({ code: 'failed', reason: expect.stringContaining('connection reset') });
  expect(run.effects()).toEqual(['charge', 'charge.undo']);
});
