// Draws the faults that await one saga. A fault whose point is never reached does not happen, and is not counted.
import { callsIn, type Fault, nodesIn, type Point, type Program } from './case';
import type { Dice } from './dice';

type Weights = Partial<Record<Fault['does'], number>>;

const AT_THE_LEDGER: Weights = {
  'dies before': 1,
  'dies after': 1,
  'freezes before': 1,
  'freezes after': 1,
  'statement is lost': 1,
  "statement's answer is lost": 2,
  cancel: 3,
  'duplicate start': 1,
  'hand-over': 1,
  'fresh run': 3,
  terminate: 1,
  'read changes': 0.5,
  'turns stall': 1,
  deploy: 0.1,
};
const AT_THE_RECEIVER: Weights = {
  refused: 7,
  busy: 1.5,
  'request is lost': 2,
  'answer is lost': 3,
  'answer hangs': 0.5,
  slow: 1,
  late: 3,
  'hangs, then lands': 1.5,
  'client ignores its timeout': 0.3,
  'later than settle': 1.5,
  pending: 0.7,
  'pending, then refused': 0.3,
  'SDK resends': 0.7,
  'SDK resends, and is refused': 0.7,
  'SDK resends, and overtakes': 1.5,
  'SDK returns its error': 0.7,
};
const DURING_A_SEND: Weights = {
  'dies before': 0.5,
  'dies after': 1,
  'freezes after': 1,
  cancel: 3,
  'fresh run': 3,
  'hand-over': 1,
  'receiver outage': 0.2,
  'workers are away': 0.2,
};
const AT_A_LOOKUP: Weights = {
  'request is lost': 2,
  'answer hangs': 1,
  'freezes after': 1,
  'dies after': 0.5,
  cancel: 1,
};
/** A process that wakes late acts on what it read before. That is where leases and versions matter. */
const STALE: Weights = { 'freezes before': 1, 'freezes after': 1, 'dies after': 0.3 };

export function faultsFor(dice: Dice, program: Program): Fault[] {
  const nodes = nodesIn(program);
  const count = (...kinds: string[]): number => nodes.filter((node) => kinds.includes(node.do)).length;
  const [sends, decisions] = [count('call'), count('attempt', 'race', 'any', 'pool', 'listen', 'undo')];
  const reach = {
    statement: 4 * sends + 2 + 12 * count('child'),
    claim: sends,
    record: sends,
    decision: 2 * decisions,
    ending: 2 + count('child'),
    send: sends,
  };
  const faults: Fault[] = [];
  const add = (on: Point, at: number, weights: Weights): void => {
    const fault = { on, at, does: dice.weighted(weights), size: dice.below(100) / 100 };
    const isOvertaken = fault.does.startsWith('freezes') && dice.chance(0.6);
    faults.push(isOvertaken ? { ...fault, size: 0.6 + fault.size * 0.4, until: 1 + dice.below(4) } : fault);
  };

  while (dice.chance(faults.length === 0 ? 0.65 : 0.42)) {
    const points = { statement: 1.5, claim: 0.7, record: 0.4, decision: decisions && 1, ending: 0.7, send: 6 };
    const on = dice.weighted(points);
    // Faults that follow one another closely are the ones that find bugs.
    const last = faults.findLast((fault) => fault.on === on);
    const at = last && dice.chance(0.6) ? last.at + 1 : dice.below(reach[on]);
    if (on !== 'send') {
      add(on, at, on === 'claim' && dice.chance(0.5) ? STALE : AT_THE_LEDGER);
      continue;
    }
    const where = dice.weighted({ receiver: 7, during: 1, both: 2 });
    if (where !== 'during') add(on, at, AT_THE_RECEIVER);
    if (where !== 'receiver') add(on, at, DURING_A_SEND);
    const then = dice.weighted({ nothing: 8, lookup: 1, resend: 1 });
    if (then !== 'nothing') add(then, then === 'lookup' ? dice.below(4) : 0, then === 'lookup' ? AT_A_LOOKUP : STALE);
  }
  // These take two faults on one call of the right kind, which would seldom meet by chance.
  for (const [at, { step }] of callsIn(program).entries()) {
    if (/[bB]yKey$/.test(step) && dice.chance(0.25)) {
      add('send', at, { 'later than settle': 2, late: 1, pending: 1 });
      add('send', at, { cancel: 1 });
    } else if (dice.chance(0.02)) {
      add('send', at, { 'answer is lost': 2, late: 1 });
      add('send', at + 1, { refused: 1 });
    } else if (dice.chance(0.01)) {
      // A send that outlives its first lease matters only if someone else comes for its row meanwhile.
      add('send', at, { 'client ignores its timeout': 1 });
      add('send', at, { 'fresh run': 2, cancel: 1 });
    }
  }
  if (count('branch') > 0 && dice.chance(0.5)) {
    add('read', 0, { 'reads waver': 1 });
    if (dice.chance(0.5)) add('read', 0, { 'freezes after': 2, 'hand-over': 1 });
  }
  if (count('listen') > 0 && dice.chance(0.5)) add('statement', 0, { 'turns stall': 1 });
  // Most answers take no time, so a timer would never come first, and no other saga would find the queue full.
  if (count('timer', 'timeout', 'queue') > 0 && dice.chance(0.6)) add('send', dice.below(sends), { slow: 1 });
  return faults;
}
