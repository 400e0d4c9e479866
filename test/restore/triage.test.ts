import { landed } from '../../engine/model/transitions';
import { triage } from '../../engine/runner/recovery/triage';

const outcome = { status: 'completed', output: 'sent' };
/** A direct run was lost part way, a person let its saga out of quarantine, and this run completed it. */
const exchanges = [
  {
    type: 'stepkey.begin',
    request: { admitted: { scope: '', name: 'order', key: '1' } },
    reply: { is: 'begun', status: 'running', since: 0, ageMs: 5000, direct: true, isReleased: true, stop: null },
  },
  { type: 'stepkey.complete', request: { used: [], output: 'sent' }, reply: { is: 'ended', outcome } },
];

function triageOf(saga, steps, exchanges) {
  const kept = {
    saga: { status: 'running', attention: [], ...saga },
    now: 9000,
    steps,
    attempts: [],
    waits: [],
    dropped: [],
    races: new Set(),
  };
  const keyOf = ({ generation }) => `key ${generation}`;
  return triage(kept, { exchanges, gaps: [] }, { lost: { from: 0, to: 9000 }, steps: new Map(), keyOf });
}

const afterSecondLoss = (left) => triageOf({ id: 'order/1', direct: true, ...left }, [], exchanges);

test('the ending is put back if the ledger still knows that the saga left quarantine', () => {
  expect(afterSecondLoss({ started: true, isReleased: true })).toMatchObject({ is: 'restore', ending: outcome });
});

test('a person is asked again if it does not, since nothing else would tell of the calls that are not listed', () => {
  expect(afterSecondLoss({ started: false, owner: 'the caller' })).toMatchObject({
    is: 'quarantine',
    concern: { causes: ['caller-gone'], isListed: undefined, hasCompleted: true },
  });
});

test.each([
  ['unkeyed', { kind: 'unkeyed' }, 'key 1'],
  ['keyed, past its window', { kind: 'keyed', keyWindowMs: 1000 }, 'key 1'],
  ['keyed, within its window', { kind: 'keyed', keyWindowMs: 60_000 }, undefined],
  ['unkeyed, with a lookup', { kind: 'unkeyed', watchMs: 1000 }, undefined],
])('a once that only a person can settle may have been retried in the lost commits: %s', (_, terms, retry) => {
  const row = {
    key: 'key 0',
    name: 'pay',
    callId: '',
    undoes: null,
    generation: 0,
    state: 'open',
    sends: 1,
    claimedAt: 0,
    terms: { watchMs: 0, ...terms },
  };
  const { copies } = triageOf({ id: 'once:pay/1', name: 'once:pay' }, [row], []);
  expect(copies.rows.map(({ doubt, lost }) => [doubt, lost.retry])).toEqual([[true, retry]]);
});

test.each([
  ['open', []],
  ['landed', ['open']],
])("a child's undo that had no answer is put back only if the child's call has ended: %s", (state, undos) => {
  const call = { key: 'call', name: 'child:ship', callId: '1', undoes: null, generation: 0, state, sends: 1 };
  const row = { ...call, terms: { kind: 'repeatable', undo: 'effect', child: { id: 'ship/1' } } };
  const undo = { type: 'child:ship.undo', request: { do: 'undo', key: 'call' } };
  const { copies } = triageOf({ id: 'order/1', name: 'order', status: 'compensating' }, [row], [undo]);
  expect((copies?.rows ?? []).map((one) => one.state)).toEqual(undos);
});

test.each([
  ['running', { state: 'landed', late: undefined }],
  ['compensating', { state: 'failed', late: true }],
])('an irreversible effect that a lookup finds after a loss is late only past the fence: %s', (status, expected) => {
  const call = { key: 'call', name: 'email', callId: '', undoes: null, generation: 0, state: 'open', sends: 1 };
  const row = { ...call, terms: { kind: 'unkeyed', undo: 'irreversible', watchMs: 1000 } };
  const [restored] = triageOf({ id: 'order/1', name: 'order', status }, [row], []).copies.rows;
  const { state, late } = landed(restored, { output: null, fixedOutput: null }, 9500);
  expect({ state, late }).toEqual(expected);
});
