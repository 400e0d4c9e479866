// Each program has one right set of effects, whichever host runs it.
import { defineStep } from 'stepkey/step';
import { openQuickTest } from 'stepkey/testing';
import { compileAll } from '../../engine/runner/compile';
import { furtherTest, table } from '../support/conditions';
import { drop, loseReply, refuse } from '../support/receiver';
import { useAttemptsRig } from './rig';
import * as sagas from './sagas';

const rig = useAttemptsRig();
let quick;
beforeAll(async () => (quick = await openQuickTest({ steps: rig.steps, databaseUrl: process.env.DATABASE_URL })));
afterAll(() => quick.close());

const HOSTS = {
  Temporal: async (saga, input) => (await rig.sagas.start(saga, input)).result(),
  'a direct run': (saga, input) => rig.sagas.run(saga, input),
  'a quick test': async (saga, input) => (await quick.run(saga, input)).outcome,
};

/** What it shows, the saga and its value, the receiver's scripts, the output or the code, and the effects in order. */
const PROGRAMS = [
  ['an attempt that succeeds stands', 'fallback', undefined, {}, 'A', 'charge reserveA shipA note'],
  [
    'an attempt that fails is undone before its fallback begins',
    ...['fallback', undefined, { shipA: refuse }, 'B'],
    'charge reserveA reserveA.undo reserveB shipB note',
  ],
  [
    'a later rollback undoes the attempt that succeeded, and not the other again',
    ...['fallback', undefined, { shipA: refuse, note: refuse }, 'refused'],
    'charge reserveA reserveA.undo reserveB shipB shipB.undo reserveB.undo charge.undo',
  ],
  [
    'an attempt that fails undoes one that succeeded in it',
    ...['nested', undefined, { ship: refuse }, 'StepFailed refused'],
    'reserve charge charge.undo reserve.undo',
  ],
  ['an Abort fails an attempt', 'aborts', undefined, {}, ['Abort dear', 'Too dear'], 'reserve reserve.undo'],
  [
    'a failed call that nothing awaited fails its attempt',
    ...['unawaited', undefined, { ship: refuse }, 'StepFailed refused', 'reserve reserve.undo'],
  ],
  [
    'an irreversible effect outside an attempt does not stop its undoing',
    ...['afterIrreversible', undefined, { shipA: refuse }, 'B', 'notify reserveA reserveA.undo reserveB shipB'],
  ],
  [
    'a failed call that nothing awaited fails the saga',
    'unheard',
    'call',
    { ship: refuse },
    'refused',
    'reserve reserve.undo',
  ],
  ['so does a failed attempt', 'unheard', 'attempt', { ship: refuse }, 'refused', 'reserve reserve.undo'],
  ['an attempt that loses a race is undone', 'raced', undefined, {}, undefined, 'reserve charge reserve.undo'],
  ['a raced attempt sends nothing irreversible', 'racedIrreversible', undefined, {}, 'StepFailed irreversible', ''],
  ['undo runs once, and the saga completes', 'undoes', undefined, {}, undefined, 'reserve charge reserve.undo ship'],
  [
    'a rollback does not repeat an undo, even one whose reply was lost',
    ...['undoes', undefined, { 'reserve.undo': loseReply, ship: refuse }, 'refused'],
    'reserve charge reserve.undo charge.undo',
  ],
  [
    'undo finds a call in whichever attempt succeeded',
    ...['undoesInner', undefined, { shipA: refuse }, undefined],
    'reserveA reserveA.undo reserveB shipB reserveB.undo',
  ],
  ['a call that failed has nothing to undo', 'undoesFailed', undefined, { reserve: refuse }, undefined, ''],
  [
    'a rollback undoes a replacer, and not its target as well',
    ...['captures', undefined, { ship: refuse }, 'refused', 'reserve capture capture.undo'],
  ],
  [
    'the target of a replacer that did not land is undone',
    ...['captures', undefined, { capture: [drop, refuse] }, 'refused', 'reserve reserve.undo'],
  ],
  [
    'a target stays replaced when the attempt of its replacer is undone',
    ...['captures', 'attempt', { charge: refuse, ship: refuse }, 'refused', 'reserve capture capture.undo'],
  ],
  [
    'a target may be in an attempt that succeeded',
    ...['captures', 'inner', { ship: refuse }, 'refused', 'reserve capture capture.undo'],
  ],
  ['undo of a replaced call does nothing', 'captures', 'then undo', {}, undefined, 'reserve capture ship'],
  ['a replacer with no target is not sent', 'captures', 'missing', {}, 'nothing_to_replace', ''],
  ['a replacer of an undone call is not sent', 'captures', 'undone', {}, 'nothing_to_replace', 'reserve reserve.undo'],
  ['a sleep ends', 'sleeps', '50ms', {}, undefined, 'reserve charge'],
];

describe.each(Object.entries(HOSTS))('on %s', (host, play) => {
  // A direct run that rolls back, races or sleeps is finished by Temporal too.
  const isUsual = (_, at) => host === 'a quick test' || at % 10 === (host === 'Temporal' ? 2 : 1);
  const further = PROGRAMS.filter((...row) => !isUsual(...row));
  table(PROGRAMS.filter(isUsual), further)('%s', async (_, name, value, scripts, ending, effects) => {
    const id = rig.stage(scripts);
    const outcome = await play(sagas[name], { id, value });
    expect([outcome.code ?? outcome.output, rig.world.of(id).join(' ')]).toEqual([ending, effects]);
  });

  (host === 'Temporal' ? furtherTest : test.concurrent)('attempts side by side fail alone', async () => {
    const id = rig.stage({ shipA: refuse });
    const { output } = await play(sagas.sideBySide, { id });
    expect([output, rig.world.of(id).toSorted()]).toEqual([
      ['StepFailed refused', 'B'],
      ['reserveA', 'reserveA.undo', 'reserveB', 'shipB'],
    ]);
  });
});

test.concurrent.each([
  ['fallback', { shipA: refuse }],
  ['undoes', {}],
  ['captures', {}],
])('a direct run of %s stays in its caller', async (name, scripts) => {
  const id = rig.stage(scripts);
  await rig.sagas.run(sagas[name], { id });
  expect((await rig.sagas.get(sagas[name], id).describe()).host).toBe('caller');
});

test('a timeout withdraws the wait in an attempt, so that the event goes to the fallback', async () => {
  const input = { id: rig.stage(), value: '1d' };
  const answers = [{ send: sagas.reply, payload: 'yes', at: '2d' }];
  const { outcome, attempts } = await quick.run(sagas.waitsInside, input, { answers });
  expect([outcome.output, rig.world.of(input.id)]).toEqual(['yes', ['reserveA', 'reserveA.undo', 'reserveB']]);
  expect(attempts.map(({ path, status, failure }) => [path, status, failure?.code])).toEqual([
    ['first', 'failed', 'timed_out'],
    ['second', 'succeeded', undefined],
  ]);
});

test('two attempts can ask for one approval with other details', async () => {
  const answers = [{ reject: 'price' }, { approve: 'price' }];
  const { outcome } = await quick.run(sagas.asksTwice, { id: rig.stage(), value: [9, 7] }, { answers });
  expect(outcome.output).toBe('approved');
});

test.each([
  ['buggy', undefined, {}, /reading 'field'/, 'reserve'],
  [
    'leaks',
    undefined,
    { ship: refuse },
    /reserve\[only\] is awaited after its attempt has failed/,
    'reserve reserve.undo',
  ],
  ['undoesWrongly', 'reserve', {}, /cannot find reserve: no such call was made/, 'note reserve'],
  ['undoesWrongly', 'note', {}, /note cannot be undone: its undo is 'none'/, 'note reserve'],
  ['undoesWrongly', 'quote', {}, /quote cannot be undone: it is a read/, 'note reserve'],
  ['undoesWrongly', 'plain', {}, /undo takes a step from proxySteps/, 'note reserve'],
  ['sleeps', undefined, {}, /sleep takes a name and a duration/, 'reserve'],
])('%s with %s is a bug, and nothing more is done', async (name, value, scripts, message, effects) => {
  const id = rig.stage(scripts);
  await expect(quick.run(sagas[name], { id, value })).rejects.toThrow(message);
  expect(rig.world.of(id).toSorted().join(' ')).toBe(effects);
});

test.each([
  [{ replaces: 'authorise' }, /replaces authorise, but no step has that name/],
  [{ replaces: 'quote' }, /which is a read/],
  [{ replaces: 'capture' }, /cannot replace capture/],
  [{ undo: 'none' }, /whose undo would then never run/],
])('a step with %j is refused when the steps are loaded', (options, message) => {
  const load = () => compileAll({ ...rig.steps, capture: defineStep({ ...rig.steps.capture, ...options }) });
  expect(load).toThrow(message);
});
