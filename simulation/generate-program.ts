// Draws a saga's body.
import type { Attempt, Call, Node, Program } from './case';
import { IRREVERSIBLE, LIMITED, MANNERS, PLAIN, REPLACERS, type StepPlan, UNDOABLE } from './catalogue';
import type { Dice } from './dice';

const EVENLY = Object.fromEntries(Object.keys(MANNERS).map((name) => [name, 1]));

/** `isCaught` says that a `try` is around it with no attempt between. A failure there would leave other branches running. */
interface Place {
  depth: number;
  isCaught: boolean;
}

export class Author {
  private ids = 0;

  constructor(private readonly dice: Dice) {}

  program(place: Place, longest = 2): Program {
    return Array.from({ length: 1 + this.dice.below(longest) }, () => this.node(place));
  }

  call(among?: StepPlan[]): Call {
    const groups = { plain: PLAIN, irreversible: IRREVERSIBLE, limited: LIMITED };
    const group = among ?? groups[this.dice.weighted({ plain: 17, irreversible: 1, limited: 2 })];
    const manner = MANNERS[this.dice.weighted(EVENLY)];
    const alike = group.filter(({ forward }) => forward === manner);
    const { name } = this.dice.pick(alike.length > 0 ? alike : group);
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
