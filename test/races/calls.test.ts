import { captureLogs } from '../saga/support/rig';
import { table } from '../support/conditions';
import { busy, held, loseReply, refuse } from '../support/receiver';
import { until, untilTemporal } from '../support/until';
import { hasHeard, stepIs, useRaces } from './support';

captureLogs();
const rig = useRaces();
const completed = (output?) => ({ status: 'completed', output });
const sorted = (run) => run.effects().sort();

/** Starts a saga whose charge loses its race in flight, and lands once the backup has. */
async function loseInFlight(input, scripts = {}) {
  const charge = held();
  const run = await rig.race(input, { charge, ...scripts });
  await charge.reached;
  await run.workflow.signal('late');
  await stepIs(run, 'reserve', 'landed');
  charge.release();
  return run;
}

/** Has a race lost once the workflow has heard that the charge landed, and expects a person to be told of that. */
async function losesLanded(input, scripts = {}) {
  const run = await rig.race(input, scripts);
  await hasHeard(run);
  await run.workflow.signal('late');
  expect((await run.paged('lost-race')).message).toContain('but charge may have landed');
  await run.workflow.terminate();
}

describe('a call that loses', () => {
  table(
    [
      ['call', false],
      ['call', true],
      ['chain', false],
      ['all', false],
    ],
    [
      ['silenced', false],
      ['sideThen', false],
      ['sideThenOnChain', false],
      ['race', false],
    ],
  )('is undone before the saga completes (%s, inline: %s)', async (how, inline) => {
    const run = await loseInFlight({ body: 'backup', how, inline });
    expect(await run.result()).toEqual(completed('backup'));
    expect(sorted(run)).toEqual(['charge', 'charge.undo', 'reserve', 'ship']);
  });

  test.concurrent('is sent no more, however long it would have been tried', async () => {
    const run = await rig.race({ body: 'timer' }, { charge: busy('1h') });
    expect([await run.result(), run.effects()]).toEqual([completed(), ['reserve']]);
  });

  test.concurrent('is settled and undone if its answer is lost', async () => {
    const charge = held(loseReply);
    const run = await rig.race({ body: 'backup' }, { charge });
    await charge.reached;
    await run.workflow.signal('late');
    await stepIs(run, 'ship', 'landed');
    charge.release();
    expect(await run.result()).toEqual(completed('backup'));
    expect(run.effects()).toEqual(['reserve', 'ship', 'charge', 'charge.undo']);
  });

  test.concurrent('keeps the saga from completing while its undo is refused', async () => {
    const run = await loseInFlight({ body: 'backup' }, { 'charge.undo': refuse });
    const { key } = await run.paged('undo-refused');
    expect(await run.describe()).toMatchObject({ phase: 'running' });
    await rig.sagas.retry(key);
    expect([await run.result(), run.effects().at(-1)]).toEqual([completed('backup'), 'charge.undo']);
  });

  table(['call'], ['chain', 'function'])('stands if the body awaits it after all (%s)', async (how) => {
    const run = await loseInFlight({ body: 'patient', how });
    expect([await run.result(), run.effects()]).toEqual([completed(), ['reserve', 'charge']]);
  });

  table(['function'], ['call'])('stands if it wins a later race (%s)', async (how) => {
    const charge = held();
    const run = await rig.race({ body: 'polls', how }, { charge });
    await untilTemporal(async () =>
      (await run.workflow.fetchHistory()).events.some((e) => e.timerFiredEventAttributes),
    );
    charge.release();
    expect([await run.result(), run.effects()]).toEqual([completed(), ['charge', 'ship']]);
  });
});

table(['call'], ['chain', 'function'])('a call that wins stands (%s)', async (how) => {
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

describe('the winner', () => {
  table(['call'], ['chain'])('is the same in a fresh run, though the loser answers first (%s)', async (how) => {
    const ship = held();
    const run = await loseInFlight({ body: 'backup', how }, { ship });
    await Promise.all([ship.reached, stepIs(run, 'charge', 'landed')]);
    await rig.forget(run);
    await run.resume({ afresh: true });
    await untilTemporal(async () =>
      (await run.workflow.fetchHistory()).events.some((e) => e.activityTaskCompletedEventAttributes),
    );
    await run.workflow.signal('late');
    ship.release();
    expect(await run.result()).toEqual(completed('backup'));
    expect(sorted(run)).toEqual(['charge', 'charge.undo', 'reserve', 'ship']);
  });

  test.concurrent('is the same after a reset that comes when the loser is being undone', async () => {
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

describe('an async function that loses', () => {
  table(['function'], ['returning', 'wrapper', 'joining', 'lingering'])(
    'with a call in flight is attention, and a cancel through Temporal is heard (%s)',
    async (how) => {
      const run = await loseInFlight({ body: 'backup', how });
      expect((await run.paged('lost-race')).message).toContain('but charge may have landed');
      await run.workflow.cancel();
      expect(await run.result()).toMatchObject({ status: 'compensated', code: 'cancelled' });
      expect(sorted(run)).toEqual(['charge', 'charge.undo', 'reserve', 'reserve.undo', 'ship', 'ship.undo']);
    },
  );

  test.concurrent('and goes on to make a call is attention, until a person has dealt with it', async () => {
    const ship = held();
    const run = await rig.race({ body: 'backup', how: 'belated' }, { ship });
    await untilTemporal(() =>
      run.workflow.signal('late').then(
        () => true,
        () => false,
      ),
    );
    await ship.reached;
    await run.workflow.signal('begin');
    await stepIs(run, 'charge', 'landed');
    ship.release();
    expect((await run.paged('lost-race')).message).toContain('but charge may have landed');
    await rig.sagas.skip(run.requests('charge')[0].key);
    expect(await run.result()).toEqual(completed('backup'));
  });

  table(
    ['allInFunction', 'earlierPromise'],
    ['allOfFunctions', 'allOfBoth', 'earlierApproval', 'laterApproval', 'thenApproval', 'afterTimer', 'inExecutor'],
  )('after its charge has landed is attention, whatever it still waits for (%s)', (how) =>
    losesLanded({ body: 'backup', how }),
  );

  test.concurrent('and is then cancelled is attention', () => losesLanded({ body: 'cancelsLoser' }));

  test.concurrent('by failing halfway is attention', () => losesLanded({ body: 'anyOfPackages' }, { ship: refuse }));

  test.concurrent('pages nobody for branches that the body awaits', async () => {
    const run = await rig.race({ body: 'branchesAfterRace' });
    expect([await run.result(), sorted(run)]).toEqual([completed(), ['charge', 'reserve', 'ship1', 'ship2', 'wire']]);
  });

  test.concurrent('to one that is answered at the same time is attention', async () => {
    const run = await rig.race({ body: 'any', how: 'function' });
    expect((await run.paged('lost-race')).message).toMatch(/but (charge|reserve) may have landed/);
    await run.cancel();
  });
});

describe("a loser's callback", () => {
  table(['chain'], ['finally', 'side', 'function'])(
    'wakes a body that waits for its flag, and the effect stands (%s)',
    async (how) => {
      const run = await loseInFlight({ body: 'awaitsFlag', how });
      expect([await run.result(), run.effects()]).toEqual([completed(), ['reserve', 'charge']]);
    },
  );

  test.concurrent('wakes a body that waits to hear of its failure', async () => {
    const charge = held(refuse);
    const run = await rig.race({ body: 'awaitsFlag', how: 'catch' }, { charge });
    await charge.reached;
    await run.workflow.signal('late');
    await stepIs(run, 'reserve', 'landed');
    charge.release();
    expect([await run.result(), run.effects()]).toEqual([completed(), ['reserve']]);
  });

  table(['chain'], ['finally', 'side'])('that ran and woke nothing is attention (%s)', async (how) => {
    const run = await loseInFlight({ body: 'ignoresFlag', how });
    await hasHeard(run, 2);
    await run.workflow.signal('on');
    expect((await run.paged('lost-race')).message).toContain('but charge may have landed');
    await run.workflow.terminate();
  });
});

table(['call', 'function, counted'], ['function', 'call, counted'])(
  'a pool that races its tasks keeps them all (%s)',
  async (how) => {
    const run = await rig.race({ body: 'pool', how });
    expect([await run.result(), sorted(run)]).toEqual([completed(), ['ship1', 'ship2', 'ship3', 'ship4']]);
  },
);

test.concurrent('calls beside a race or a condition, awaited or not, stand', async () => {
  const [charge, reserve, wire] = [held(), held(), held()];
  const run = await rig.race({ body: 'bystanders', how: 'trigger' }, { charge, reserve, wire });
  await wire.reached;
  charge.release();
  await stepIs(run, 'charge', 'landed');
  [reserve, wire].forEach(({ release }) => release());
  expect([await run.result(), sorted(run)]).toEqual([completed(), ['charge', 'reserve', 'ship1', 'ship2', 'wire']]);
});

test.concurrent.each([
  ['a call lets it finish, and the body gets its answer', 'call', ['charge']],
  ['a Promise.all has the calls that were still out undone', 'all', ['charge', 'charge.undo', 'reserve']],
])('a timeout around %s', async (_, how, effects) => {
  const charge = held();
  const run = await rig.race({ body: 'timeout', how }, { charge });
  await charge.reached;
  await untilTemporal(async () => (await run.workflow.fetchHistory()).events.some((e) => e.timerFiredEventAttributes));
  if (how === 'all') await until(() => run.effects().includes('reserve'));
  charge.release();
  expect([await run.result(), sorted(run)]).toEqual([completed(), effects]);
});
