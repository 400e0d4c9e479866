// A direct run was lost part way, a person let its saga out of quarantine, and a new run completed it.
import { triage } from '../../engine/runner/recovery/triage';

const outcome = { status: 'completed', output: 'sent' };
const exchanges = [
  {
    type: 'stepkey.begin',
    request: { admitted: { scope: '', name: 'order', key: '1' } },
    reply: { is: 'begun', status: 'running', since: 0, ageMs: 5000, direct: true, isReleased: true, stop: null },
  },
  { type: 'stepkey.complete', request: { used: [], output: 'sent' }, reply: { is: 'ended', outcome } },
];

function afterSecondLoss(left) {
  const saga = { id: 'order/1', status: 'running', direct: true, attention: [], ...left };
  const kept = { saga, now: 9000, steps: [], attempts: [], waits: [], dropped: [], races: new Set() };
  return triage(kept, { exchanges, gaps: [] }, { lost: { from: 0, to: 9000 }, steps: new Map(), keyOf: String });
}

test('the ending is put back if the ledger still knows that the saga left quarantine', () => {
  expect(afterSecondLoss({ started: true, isReleased: true })).toMatchObject({ is: 'restore', ending: outcome });
});

test('a person is asked again if it does not, since nothing else would tell of the calls that are not listed', () => {
  expect(afterSecondLoss({ started: false, owner: 'the caller' })).toMatchObject({
    is: 'quarantine',
    concern: { causes: ['caller-gone'], isListed: undefined, hasCompleted: true },
  });
});
