import { openTestbed, SweepFailed } from 'stepkey/testing';
import { bundleOf } from '../support/bundle';
import { exhaustively, furtherTest, table } from '../support/conditions';
import { unique } from '../support/unique';
import { inTurn, mending } from './sagas';
import { book, effects, net, steps } from './steps';

let testbed;

beforeAll(async () => {
  testbed = await openTestbed({
    steps,
    workflowBundle: await bundleOf(require.resolve('./sagas')),
    databaseUrl: process.env.DATABASE_URL,
    temporalAddress: process.env.TEMPORAL_ADDRESS,
  });
});

afterAll(() => testbed.close());

const sweep = (names, only, { givesUp = false, ...options } = {}) =>
  testbed.sweep({
    saga: inTurn,
    input: (id) => ({ id, names, givesUp }),
    effects: ({ id }) => net(id),
    only,
    print() {},
    ...options,
  });

async function expectFailure(sweeping, message) {
  await expect(sweeping).rejects.toThrow(message);
  await expect(sweeping).rejects.toBeInstanceOf(SweepFailed);
}

const CHARGE = { step: 'charge', fault: 'twice' };
const PAGE_REFUSED = { step: 'page', fault: 'refused' };
/** As if other tests had left effects, so that the count stays above zero. */
const amongOthers = ({ id }) => 10 + net(id);

describe('a refund that is made twice fails the sweep', () => {
  furtherTest('when an undo is sent again', () =>
    expectFailure(sweep(['undoKeyIgnored'], { step: 'undoKeyIgnored.undo', fault: 'reply-lost' }), '-1, expected 0'),
  );

  exhaustively(() => {
    test.concurrent.each([
      ['by the body and by the rollback', ['refund'], { givesUp: true }, /more was taken back/],
      [
        'so, under a count that stays above zero',
        ['refund'],
        { givesUp: true, effects: amongOthers },
        /more was taken/,
      ],
      ['by two calls that only a fault leads to', ['refund', 'refund'], {}, /more was taken back/],
      ['by one call that only a fault leads to', ['doubleRefund'], {}, /doubleRefund.*-2, expected -1/],
    ])('%s', (_, names, options, message) =>
      expectFailure(sweep(names, PAGE_REFUSED, { saga: mending, ...options }), message),
    );
  });

  test.concurrent('in a run with no fault', () =>
    expectFailure(sweep(['charge', 'doubleRefund'], CHARGE), /no fault.*doubleRefund.*-2, expected -1/),
  );

  furtherTest('when the charge was made before the saga', () =>
    expectFailure(sweep(['refund'], { fault: 'twice' }), /effects is -1/),
  );
});

describe('a call that moves a count by more than one', () => {
  const PAIR = { step: 'pair', fault: 'twice' };

  furtherTest('is a duplicate, though every run does the same', () =>
    expectFailure(sweep(['pair'], PAIR), /pair.*2, expected 1.*adds: \{ pair: \{"effects":2\} \}/),
  );

  exhaustively(() => {
    test.concurrent.each([2, () => ({ effects: 2 })])('passes if adds says so, as %p', async (pair) => {
      expect((await sweep(['pair'], PAIR, { adds: { pair } })).cells).toMatchObject([{ verdict: 'once' }]);
    });
  });

  furtherTest('fails if adds says otherwise', () =>
    expectFailure(sweep(['pair'], PAIR, { adds: { pair: 3 } }), '2, expected 3'),
  );
});

exhaustively(() => {
  test.concurrent.each([
    ['back what the saga made', ['refund'], { saga: mending }, PAGE_REFUSED],
    ['from what was there before', ['refund'], { effects: amongOthers }, { fault: 'twice' }],
  ])('a step may take %s', async (_, names, options, only) => {
    expect((await sweep(names, only, options)).cells).toMatchObject([{ verdict: 'once' }]);
  });
});

furtherTest('an effect that turns up after its run was counted fails the sweep', () => {
  const ids = [];
  // Each run with a fault makes one more effect for the one before it.
  function input(id) {
    if (ids.length > 2) book.push({ id: ids.at(-1), key: unique(), live: true });
    ids.push(id);
    return { id, names: ['charge'] };
  }
  return expectFailure(sweep([], { fault: 'twice' }, { input, concurrency: 1 }), /after the run.*2, expected 1/);
});

describe('a sweep refuses', () => {
  const misspelt = (input) => ({ charges: effects(input).charge ?? 0, notes: effects(input).notes ?? 0 });

  table(
    [['adds for an unknown step', CHARGE, { adds: { chrge: 1 } }, /no step chrge/]],
    [
      ['a count that is stuck, beside a step that nothing counts', CHARGE, { effects: misspelt }, /note.*notes never/],
      [
        'to pass on uncounted cells alone',
        { step: 'note', fault: 'twice' },
        { effects: (input) => effects(input).charge ?? 0 },
        /nothing was checked/,
      ],
      ['a constant count', CHARGE, { effects: () => 1 }, /counted nothing/],
    ],
  )('%s', (_, only, options, message) => expect(sweep(['charge', 'note'], only, options)).rejects.toThrow(message));

  test.concurrent.each([NaN, Infinity, 0.5, '1', true, undefined, Promise.resolve(1)])('a count of %p', (charges) =>
    expect(sweep(['charge'], CHARGE, { effects: () => ({ charges }) })).rejects.toThrow(/give a whole number/),
  );
});
