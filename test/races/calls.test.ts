import { captureLogs } from '../saga/support/rig';
import { exhaustively, furtherTest, table } from '../support/conditions';
import { busy, held, loseReply, refuse } from '../support/receiver';
import { until, untilTemporal } from '../support/until';
import { hasHeard, racesOnEachHost, stepIs, useRaces } from './support';

captureLogs();
const rig = useRaces();
const completed = (output?) => ({ status: 'completed', output });
const sorted = (run) => run.effects().sort();

/** Starts a saga whose charge loses its race in flight, and lands once the backup has. */
async function loseInFlight(rig, input, scripts = {}) {
  const charge = held();
  const run = await rig.race(input, { charge, ...scripts });
  await charge.reached;
  await run.signal('late');
  await stepIs(run, 'reserve', 'landed');
  charge.release();
  return run;
}

/** Has a race lost once the workflow has heard that the charge landed, and expects a person to be told of that. */
async function losesLanded(rig, input, scripts = {}) {
  const run = await rig.race(input, scripts);
  await hasHeard(run);
  await run.signal('late');
  expect((await run.paged('lost-race')).message).toContain('but charge may have landed');
  await run.terminate();
}

async function isUndone(rig, how, inline = false) {
  const run = await loseInFlight(rig, { body: 'backup', how, inline });
  expect(await run.result()).toEqual(completed('backup'));
  expect(sorted(run)).toEqual(['charge', 'charge.undo', 'reserve', 'ship']);
}

async function isToldThenCancelled(rig, how, cancel) {
  const run = await loseInFlight(rig, { body: 'backup', how });
  expect((await run.paged('lost-race')).message).toContain('but charge may have landed');
  await cancel(run);
  expect(await run.result()).toMatchObject({ status: 'compensated', code: 'cancelled' });
  expect(sorted(run)).toEqual(['charge', 'charge.undo', 'reserve', 'reserve.undo', 'ship', 'ship.undo']);
}

async function keepsPool(rig, how) {
  const run = await rig.race({ body: 'pool', how });
  expect([await run.result(), sorted(run)]).toEqual([completed(), ['ship1', 'ship2', 'ship3', 'ship4']]);
}

const FUNCTIONS = ['function', 'returning', 'wrapper', 'joining', 'lingering'];

racesOnEachHost(
  (rig) => {
    describe('a call that loses', () => {
      test.concurrent.each(['call', 'chain', 'all', 'silenced', 'sideThen', 'sideThenOnChain', 'race'])(
        'is undone before the saga completes (%s)',
        (how) => isUndone(rig, how),
      );

      test.concurrent('is sent no more, however long it would have been tried', async () => {
        const run = await rig.race({ body: 'timer' }, { charge: busy('1h') });
        expect([await run.result(), run.effects()]).toEqual([completed(), ['reserve']]);
      });

      test.concurrent('is settled and undone if its answer is lost', async () => {
        const charge = held(loseReply);
        const run = await rig.race({ body: 'backup' }, { charge });
        await charge.reached;
        await run.signal('late');
        await stepIs(run, 'ship', 'landed');
        charge.release();
        expect(await run.result()).toEqual(completed('backup'));
        expect(run.effects()).toEqual(['reserve', 'ship', 'charge', 'charge.undo']);
      });

      test.concurrent('keeps the saga from completing while its undo is refused', async () => {
        const run = await loseInFlight(rig, { body: 'backup' }, { 'charge.undo': refuse });
        const { key } = await run.paged('undo-refused');
        expect(await run.describe()).toMatchObject({ phase: 'running' });
        await rig.sagas.retry(key);
        expect([await run.result(), run.effects().at(-1)]).toEqual([completed('backup'), 'charge.undo']);
      });

      test.concurrent.each(['call', 'chain', 'function'])(
        'stands if the body awaits it after all (%s)',
        async (how) => {
          const run = await loseInFlight(rig, { body: 'patient', how });
          expect([await run.result(), run.effects()]).toEqual([completed(), ['reserve', 'charge']]);
        },
      );
    });

    test.concurrent.each(['call', 'chain', 'function'])('a call that wins stands (%s)', async (how) => {
      const run = await rig.race({ body: 'backup', how });
      expect([await run.result(), run.effects()]).toEqual([completed('first'), ['charge', 'ship']]);
    });

    test.concurrent('an irreversible call in a race is refused before it is sent', async () => {
      const run = await rig.race({ body: 'backup', how: 'irreversible' });
      expect(await run.result()).toMatchObject({ code: 'irreversible', reason: expect.stringContaining('by itself') });
      expect(run.requests('notify')).toEqual([]);
    });

    describe('Promise.any', () => {
      test.concurrent('leaves one of two charges standing', async () => {
        const run = await rig.race({ body: 'any' });
        const loser = (await run.result()).output === 'first' ? 'reserve' : 'charge';
        // The loser may be stopped before it is sent.
        const lost = run.requests(loser).flatMap(() => [loser, `${loser}.undo`]);
        expect(sorted(run)).toEqual([loser === 'charge' ? 'reserve' : 'charge', 'ship', ...lost].sort());
      });

      test.concurrent('passes over a refusal, and fails if every call is refused', async () => {
        const [one, both] = await Promise.all([
          rig.race({ body: 'any' }, { charge: refuse }),
          rig.race({ body: 'any' }, { charge: refuse, reserve: refuse }),
        ]);
        expect([await one.result(), one.effects()]).toEqual([completed('backup'), ['reserve', 'ship']]);
        expect([await both.result(), both.effects()]).toMatchObject([{ code: 'refused' }, []]);
      });
    });

    describe('an async function that loses', () => {
      test.concurrent.each(FUNCTIONS)('with a call in flight is attention, and a cancel is heard (%s)', (how) =>
        isToldThenCancelled(rig, how, (run) => run.cancel()),
      );

      test.concurrent.each([
        'allInFunction',
        'allOfFunctions',
        'allOfBoth',
        'earlierApproval',
        'laterApproval',
        'thenApproval',
        'afterTimer',
        'inExecutor',
      ])('after its charge has landed is attention, whatever it still waits for (%s)', (how) =>
        losesLanded(rig, { body: 'backup', how }),
      );

      test.concurrent('and goes on to make a call is attention, until a person has dealt with it', async () => {
        const ship = held();
        const run = await rig.race({ body: 'backup', how: 'belated' }, { ship });
        await run.signal('late');
        await ship.reached;
        await run.signal('begin');
        await stepIs(run, 'charge', 'landed');
        ship.release();
        expect((await run.paged('lost-race')).message).toContain('but charge may have landed');
        await rig.sagas.skip(run.requests('charge')[0].key);
        expect(await run.result()).toEqual(completed('backup'));
      });

      test.concurrent('by failing halfway is attention', () =>
        losesLanded(rig, { body: 'anyOfPackages' }, { ship: refuse }),
      );

      test.concurrent('pages nobody for branches that the body awaits', async () => {
        const run = await rig.race({ body: 'branchesAfterRace' });
        expect([await run.result(), sorted(run)]).toEqual([
          completed(),
          ['charge', 'reserve', 'ship1', 'ship2', 'wire'],
        ]);
      });

      test.concurrent('to one that is answered at the same time is attention', async () => {
        const run = await rig.race({ body: 'any', how: 'function' });
        expect((await run.paged('lost-race')).message).toMatch(/but (charge|reserve) may have landed/);
        await run.cancel();
      });
    });

    test.concurrent.each(['chain', 'finally', 'side'])(
      "a loser's callback that ran and woke nothing is attention (%s)",
      async (how) => {
        const run = await loseInFlight(rig, { body: 'ignoresFlag', how });
        await hasHeard(run, 2);
        await run.signal('on');
        expect((await run.paged('lost-race')).message).toContain('but charge may have landed');
        await run.terminate();
      },
    );

    test.concurrent.each(['call', 'function'])('a pool that races its tasks keeps them all (%s)', (how) =>
      keepsPool(rig, how),
    );
  },
  () => rig,
);

// The rest needs Temporal: its sandbox, its API or a later run.

test.concurrent.each([
  ['chain', false],
  ['call', true],
])('in the sandbox, a call that loses is undone before the saga completes (%s, inline: %s)', (how, inline) =>
  isUndone(rig, how, inline),
);

exhaustively(() =>
  test.concurrent.each(['function', 'call'])('a call that loses stands if it wins a later race (%s)', async (how) => {
    const charge = held();
    const run = await rig.race({ body: 'polls', how }, { charge });
    await untilTemporal(async () =>
      (await run.workflow.fetchHistory()).events.some((e) => e.timerFiredEventAttributes),
    );
    charge.release();
    expect([await run.result(), run.effects()]).toEqual([completed(), ['charge', 'ship']]);
  }),
);

describe('an async function that loses', () => {
  table(FUNCTIONS.slice(0, 1), FUNCTIONS.slice(1))(
    'with a call in flight is attention, and a cancel through Temporal is heard (%s)',
    (how) => isToldThenCancelled(rig, how, (run) => run.workflow.cancel()),
  );

  furtherTest('after its charge has landed is attention, if it waits for a Trigger', () =>
    losesLanded(rig, { body: 'backup', how: 'earlierPromise' }),
  );

  furtherTest('and is then cancelled is attention', () => losesLanded(rig, { body: 'cancelsLoser' }));
});

table(['function, counted'], ['call, counted'])(
  'a pool that counts its tasks in a condition keeps them all (%s)',
  (how) => keepsPool(rig, how),
);

describe('the winner', () => {
  table(['call'], ['chain'])('is the same in a fresh run, though the loser answers first (%s)', async (how) => {
    const ship = held();
    const run = await loseInFlight(rig, { body: 'backup', how }, { ship });
    await Promise.all([ship.reached, stepIs(run, 'charge', 'landed')]);
    await rig.forget(run);
    await run.resume({ afresh: true });
    await untilTemporal(async () =>
      (await run.workflow.fetchHistory()).events.some((e) => e.activityTaskCompletedEventAttributes),
    );
    await run.signal('late');
    ship.release();
    expect(await run.result()).toEqual(completed('backup'));
    expect(sorted(run)).toEqual(['charge', 'charge.undo', 'reserve', 'ship']);
  });

  furtherTest('is the same after a reset that comes when the loser is being undone', async () => {
    const [charge, refund] = [held(), held()];
    const run = await rig.race({ body: 'any' }, { charge, 'charge.undo': refund });
    await Promise.all([charge.reached, stepIs(run, 'ship', 'landed')]);
    charge.release();
    await refund.reached;
    await rig.resetToStart(run);
    refund.release();
    expect(await run.closed()).toEqual(completed('backup'));
    expect(run.effects()).toEqual(['reserve', 'ship', 'charge', 'charge.undo']);
  });
});

describe("a loser's callback", () => {
  table(['chain'], ['finally', 'side', 'function'])(
    'wakes a body that waits for its flag, and the effect stands (%s)',
    async (how) => {
      const run = await loseInFlight(rig, { body: 'awaitsFlag', how });
      expect([await run.result(), run.effects()]).toEqual([completed(), ['reserve', 'charge']]);
    },
  );

  furtherTest('wakes a body that waits to hear of its failure', async () => {
    const charge = held(refuse);
    const run = await rig.race({ body: 'awaitsFlag', how: 'catch' }, { charge });
    await charge.reached;
    await run.signal('late');
    await stepIs(run, 'reserve', 'landed');
    charge.release();
    expect([await run.result(), run.effects()]).toEqual([completed(), ['reserve']]);
  });
});

furtherTest('calls beside a race or a condition, awaited or not, stand', async () => {
  const [charge, reserve, wire] = [held(), held(), held()];
  const run = await rig.race({ body: 'bystanders', how: 'trigger' }, { charge, reserve, wire });
  await wire.reached;
  charge.release();
  await stepIs(run, 'charge', 'landed');
  [reserve, wire].forEach(({ release }) => release());
  expect([await run.result(), sorted(run)]).toEqual([completed(), ['charge', 'reserve', 'ship1', 'ship2', 'wire']]);
});

table(
  [['a call lets it finish, and the body gets its answer', 'call', ['charge']]],
  [['a Promise.all has the calls that were still out undone', 'all', ['charge', 'charge.undo', 'reserve']]],
)('a cancelled scope around %s', async (_, how, effects) => {
  const charge = held();
  const run = await rig.race({ body: 'cutShort', how }, { charge });
  await charge.reached;
  await run.signal('late');
  await untilTemporal(async () => (await run.workflow.fetchHistory()).events.some((e) => e.timerFiredEventAttributes));
  if (how === 'all') await until(() => run.effects().includes('reserve'));
  charge.release();
  expect([await run.result(), sorted(run)]).toEqual([completed(), effects]);
});
