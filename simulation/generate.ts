// Draws a case from a seed.
import {
  type Attempt,
  type Call,
  type Case,
  type Fault,
  type Node,
  nodesIn,
  type Program,
  type SagaPlan,
} from './case';
import { IRREVERSIBLE, LIMITED, PLAIN, REPLACERS, type StepPlan, UNDOABLE } from './catalogue';
import { Dice } from './dice';

export const SAGAS_IN_CASE = 25;

/** `isCaught` says that a `try` is around it with no attempt between. A failure there would leave other branches running. */
interface Place {
  depth: number;
  isCaught: boolean;
}

class Author {
  private ids = 0;

  constructor(private readonly dice: Dice) {}

  program(place: Place, longest = 2): Program {
    return Array.from({ length: 1 + this.dice.below(longest) }, () => this.node(place));
  }

  call(among?: StepPlan[]): Call {
    const groups = { plain: PLAIN, irreversible: IRREVERSIBLE, limited: LIMITED };
    const { name } = this.dice.pick(among ?? groups[this.dice.weighted({ plain: 17, irreversible: 1, limited: 2 })]);
    return { do: 'call', id: this.ids++, step: name };
  }

  private node({ depth, isCaught }: Place): Node {
    const { dice } = this;
    const inner = { depth: depth + 1, isCaught };
    const maybe = (): Program => (dice.chance(0.5) ? this.program(inner, 1) : []);
    const nesting = 1 / (1 + 3 * depth ** 2);
    const weights = { call: 10, sleep: 0.4, wait: 0.6, abort: depth > 0 ? 0.4 : 0.2 };
    const nested = { attempt: 3, all: isCaught ? 0 : 1.5, race: 1, try: 1, branch: 0.7, undo: 1, replace: 1 };
    for (const name in nested) nested[name as keyof typeof nested] *= nesting;

    switch (dice.weighted({ ...weights, ...nested })) {
      case 'call':
        return this.call();
      case 'sleep':
        return this.sleep();
      case 'wait':
        return this.wait();
      case 'abort':
        return { do: 'abort' };
      case 'attempt':
        return { ...this.attempt(depth), ...(dice.chance(0.8) && { fallback: maybe() }) };
      case 'all':
        return { do: 'all', branches: [this.program(inner), this.program(inner)] };
      case 'race':
        return { do: dice.chance(0.7) ? 'race' : 'any', operands: [this.operand(depth), this.operand(depth)] };
      case 'try':
        return { do: 'try', body: this.program({ ...inner, isCaught: true }), fallback: maybe() };
      case 'branch':
        return { do: 'branch', id: this.ids++, yes: this.program(inner, 1), no: maybe() };
      case 'undo':
        return { do: 'undo', call: this.call(UNDOABLE), between: maybe() };
      case 'replace': {
        const { name, replaces = '' } = dice.pick(REPLACERS);
        const call: Call = { do: 'call', id: this.ids++, step: replaces };
        return { do: 'replace', call, between: maybe(), by: { do: 'call', id: this.ids++, step: name } };
      }
    }
  }

  private operand(depth: number) {
    const kind = this.dice.weighted({ call: 5, attempt: 3, sleep: 1, wait: 1 });
    return kind === 'attempt' ? this.attempt(depth) : this[kind]();
  }

  private attempt(depth: number): Attempt {
    const id = this.ids++;
    const body = this.program({ depth: depth + 1, isCaught: false }, 3);
    return { do: 'attempt', id, body, ...(this.dice.chance(0.4) && { timeoutMs: this.dice.pick([1, 500, 15_000]) }) };
  }

  private sleep() {
    return { do: 'sleep', id: this.ids++, ms: this.dice.pick([1, 2000, 60_000]) } as const;
  }

  private wait() {
    const { dice } = this;
    const kind = dice.pick(['event', 'approval'] as const);
    const answer = dice.pick(['yes', 'yes', kind === 'event' ? 'yes' : 'no', undefined] as const);
    const limit = !answer || dice.chance(0.3) ? { timeoutMs: dice.pick([1000, 60_000]) } : {};
    return { do: kind, id: this.ids++, ...(answer && { answer }), ...limit };
  }
}

const ON_STATEMENT = {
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
  deploy: 0.1,
};
const ON_SEND = {
  refused: 8,
  busy: 1,
  'request is lost': 2,
  'answer is lost': 3,
  'answer hangs': 1,
  late: 3,
  'later than settle': 1.5,
  pending: 0.7,
  'pending, then refused': 0.3,
  'dies before': 0.3,
  'dies after': 0.5,
  'freezes after': 0.5,
  cancel: 1.5,
  'fresh run': 1,
  'receiver outage': 0.1,
};
const ON_LOOKUP = { 'request is lost': 2, 'answer hangs': 1, 'freezes after': 1, 'dies after': 0.5, cancel: 1 };

function faultsFor(dice: Dice, program: Program): Fault[] {
  const sends = nodesIn(program).filter((node) => node.do === 'call').length;
  const size = (): number => dice.below(100) / 100;
  const faults: Fault[] = [];
  while (dice.chance(faults.length === 0 ? 0.7 : 0.5)) {
    const on = dice.weighted({ statement: 3, send: 6, lookup: 0.5 });
    // Faults that follow one another closely are the ones that find bugs.
    const last = faults.findLast((fault) => fault.on === on);
    const at =
      last && dice.chance(0.6) ? last.at + 1 : dice.below({ statement: 4 * sends + 2, send: sends, lookup: 3 }[on]);
    const does =
      on === 'send' ? dice.weighted(ON_SEND) : on === 'lookup' ? dice.weighted(ON_LOOKUP) : dice.weighted(ON_STATEMENT);
    faults.push({ on, at, does, size: size() });
  }
  return faults;
}

function sagaFor(dice: Dice, id: number): SagaPlan {
  const author = new Author(dice);
  const how = dice.weighted({ start: 4, run: 5, once: 1 });
  const program = how === 'once' ? [author.call()] : author.program({ depth: 0, isCaught: false }, 3);
  const plan: SagaPlan = { id, how, atMs: dice.pick([0, 0, 0, 300, 5000]), program, faults: faultsFor(dice, program) };
  if (dice.chance(0.12)) plan.locks = [...new Set([dice.pick(['a', 'b', 'c']), dice.pick(['a', 'b', 'c'])])];
  if (how === 'once') return plan;
  if (dice.chance(0.08)) plan.hasDeadline = true;
  const calls = nodesIn(program).flatMap((node) => (node.do === 'call' ? node.id : []));
  if (dice.chance(0.1)) plan.reverse = dice.pick(['all', ...calls.slice(0, 2)] as const);
  return plan;
}

/** The `index`th case of a seed. */
export function generate(seed: number, index: number, count = SAGAS_IN_CASE): Case {
  const dice = new Dice(seed, index);
  const found: Case = { seed: dice.below(2 ** 31), ...(dice.chance(0.1) && { isSlow: true }), sagas: [] };
  for (let id = 0; id < count; id++) found.sagas.push(sagaFor(new Dice(seed, index, id), id));
  if (dice.chance(0.15)) {
    dice
      .pick(found.sagas)
      .faults.push({ on: 'statement', at: dice.below(12), does: 'lost commits', size: dice.below(100) / 100 });
  }
  return found;
}
