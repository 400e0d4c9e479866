// Draws a case from a seed.
import { type Attempt, type Call, callsIn, type Case, type Fault, nodesIn, type Program, type SagaPlan } from './case';
import { PLAIN } from './catalogue';
import { Dice } from './dice';
import { faultsFor } from './generate-faults';
import { Author } from './generate-program';

export const SAGAS_IN_CASE = 40;

const MISHAPS = {
  'lost commits': 4,
  'lost commits, twice': 2,
  'lost commits, days apart': 1,
  'lost commits, with no sign': 2,
  failover: 2,
};

function sagaFor(dice: Dice, id: number): SagaPlan {
  const author = new Author(dice);
  const how = dice.weighted({ start: 4, run: 5, once: 1 });
  const program = how === 'once' ? [author.call()] : author.program({ depth: 0, isCaught: false }, 3);
  const plan: SagaPlan = { id, how, atMs: dice.pick([0, 0, 0, 300, 5000]), program, faults: faultsFor(dice, program) };
  if (dice.chance(0.12)) plan.locks = [...new Set([dice.pick(['a', 'b', 'c']), dice.pick(['a', 'b', 'c'])])];
  if (how === 'once') return plan;
  if (dice.chance(0.08)) plan.hasDeadline = true;
  const ofChildren = callsIn(nodesIn(program).flatMap((node) => (node.do === 'child' ? node.body : [])));
  const calls = callsIn(program).flatMap((call) => (ofChildren.includes(call) ? [] : call.id));
  if (dice.chance(0.1)) plan.reverse = dice.pick(['all', ...calls.slice(0, 2)] as const);
  return plan;
}

/**
 * Most cases all but leave out some constructs and faults, and abound in others. Rare pairs then meet often, and a case
 * with no freeze, say, is judged more strictly than one with a freeze can be.
 */
function leaningOf(dice: Dice): (option: string) => number {
  // Without enough calls, a program would nest for ever.
  const factors = new Map([['call', 1]]);
  // A line at the limited receiver takes more statements than all the rest of a case.
  factors.set('limited', dice.pick([0, 0, 0, 0.5, 1]));
  const choices = dice.chance(0.2) ? [1] : [0.01, 1, 1, 5];
  return (option) => factors.get(option) ?? (factors.set(option, dice.pick(choices)).get(option) as number);
}

const plainCalls = (author: Author, count: number): Call[] => Array.from({ length: count }, () => author.call(PLAIN));

/** A direct run that ends in its caller. If it is run again after a loss, nothing refuses it, so it takes another path. */
function promptSaga(dice: Dice, id: number): SagaPlan {
  const [first, second, third, other] = plainCalls(new Author(dice), 4) as [Call, Call, Call, Call];
  const attempt: Attempt = { do: 'attempt', id: 4, body: [second, third], fallback: [other] };
  const program = dice.chance(0.5) ? [first, second, third] : [first, attempt];
  const refusal: Fault = { on: 'send', at: 1 + dice.below(2), does: 'refused', size: 0 };
  return { id, how: 'run', atMs: 0, program, faults: dice.chance(0.7) ? [refusal] : [] };
}

/** A direct run that freezes on a read, and wakes while the workflow that has taken over is on the other path. */
function overtakenSaga(dice: Dice, id: number): SagaPlan {
  const author = new Author(dice);
  const calls = (count: number): Call[] => plainCalls(author, count);
  const program: Program = [...calls(1), { do: 'branch', id: 5, yes: calls(2), no: calls(2) }];
  const faults: Fault[] = [
    { on: 'read', at: 0, does: 'reads waver', size: 0 },
    { on: 'read', at: 0, does: 'freezes after', size: 0.8, until: 1 + dice.below(4) },
  ];
  return { id, how: 'run', atMs: 0, program, faults };
}

/**
 * Has all the sagas begin at once, half of them as prompt direct runs, and gives the loss an early start and a long
 * reach. It then takes the second half of runs whose callers have finished with them, which few other losses do.
 */
function rush(dice: Dice, found: Case, loss: Fault): void {
  found.sagas = found.sagas.map((saga) => (saga.id % 2 ? { ...saga, atMs: 0 } : promptSaga(dice, saga.id)));
  found.sagas[0]?.faults.push({ ...loss, on: 'send', at: dice.below(2), size: 0.8 + loss.size / 5 });
}

/** The `index`th case of a seed. */
export function generate(seed: number, index: number, count = SAGAS_IN_CASE): Case {
  const dice = new Dice([seed, index]);
  const found: Case = { seed: dice.below(2 ** 31), ...(dice.chance(0.1) && { isSlow: true }), sagas: [] };
  const leaning = leaningOf(new Dice([found.seed]));
  for (let id = 0; id < count; id++) found.sagas.push(sagaFor(new Dice([seed, index, id], leaning), id));
  if (dice.chance(0.33)) {
    const does = dice.weighted(MISHAPS);
    const { faults } = dice.pick(found.sagas);
    const fault: Fault = { on: 'statement', at: dice.below(12), does, size: dice.below(100) / 100 };
    if (dice.chance(0.3)) rush(dice, found, fault);
    else faults.push(fault);
    if (does === 'failover' && dice.chance(0.3)) found.isSynchronous = true;
  }
  // Chance would bring these together about once in 5,000 sagas.
  if (count > 1 && dice.chance(0.1)) found.sagas[count - 1] = overtakenSaga(dice, count - 1);
  return found;
}

/** The `index`th small case of a seed. Its few sagas begin together, so that its loss touches most of them. */
export function generateLoss(seed: number, index: number): Case {
  const dice = new Dice([seed, index, -1]);
  const found: Case = { seed: dice.below(2 ** 31), ...(dice.chance(0.05) && { isSlow: true }), sagas: [] };
  const leaning = leaningOf(new Dice([found.seed]));
  for (let id = 0, count = 3 + dice.below(5); id < count; id++) {
    const saga = sagaFor(new Dice([found.seed, id], leaning), id);
    found.sagas.push(dice.chance(0.85) ? { ...saga, atMs: 0 } : saga);
  }
  const does = dice.weighted({ ...MISHAPS, 'lost commits, twice': 4, failover: 1 });
  const { program, faults } = dice.pick(found.sagas);
  const reach = Math.min(2 + 4 * nodesIn(program).length, dice.pick([6, 24]));
  faults.push({ on: 'statement', at: dice.below(reach), does, size: (5 + dice.below(75)) / 100 });
  return found;
}
