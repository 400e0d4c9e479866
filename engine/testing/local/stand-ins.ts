import type { input, output, ZodType } from 'zod';
import { z } from 'zod';
import type { StepSignature } from '../../core/definitions';
import { InvalidInput } from '../../core/errors';
import { parse } from '../../core/schema';
import { printable } from '../../core/text';
import type { Tx } from '../../ledger/database';
import type { Code, UserCode } from '../../model/code';
import type { CompiledStep } from '../../runner/compile';
import type { StepContext, UndoContext } from '../../runner/define';
import { keepOutput } from '../../runner/values';

type Fake<Argument, Context, Result> = (argument: Argument, context: Context) => Result | Promise<Result>;

/** A function alone is the `run`. Only a `transaction` step has a `tx`. */
type Fakes<Argument, Context, Result, More = unknown> =
  | Fake<Argument, Context & { tx?: Tx }, Result>
  | ({
      run: Fake<Argument, Context & { tx?: Tx }, Result>;
      /** Default: it finds nothing. */
      lookup?: Fake<Argument, Context & { accepted: boolean; firstSentAt: Date }, Result[]>;
    } & More);

type StandIn<Input extends ZodType, Output extends ZodType> = Fakes<
  output<Input>,
  StepContext,
  input<Output>,
  {
    /** Default: it succeeds. */
    undo?: Fakes<{ input: output<Input>; output: output<Output> }, UndoContext, unknown>;
  }
>;

/**
 * Fakes for steps, by name. Each is a `run` function, or `{ run, lookup, undo }`. By default the lookup finds nothing
 * and the undo succeeds.
 */
export type StandIns<Steps> = {
  [Name in keyof Steps as Steps[Name] extends StepSignature ? Name : never]?: Steps[Name] extends StepSignature<
    infer Input,
    infer Output
  >
    ? StandIn<Input, Output> | undefined
    : never;
};

const fake = z.custom<UserCode>((value) => typeof value === 'function', 'give a function');
const spelledOut = (given: unknown): unknown => (typeof given === 'function' ? { run: given } : given);
const fakes = z.strictObject({ run: fake, lookup: fake.optional() });
const standIn = z.preprocess(spelledOut, fakes.extend({ undo: z.preprocess(spelledOut, fakes.optional()) }));

/**
 * The steps, with all the code of those that are stood in for replaced. Each keeps its schemas, kind and limits. The
 * runner takes whatever a step throws for the receiver's answer, so a wrong output is reported to `fail`.
 */
export function withStandIns(
  steps: Map<string, CompiledStep>,
  standIns: object,
  fail: (error: Error) => void,
): Map<string, CompiledStep> {
  const result = new Map(steps);
  for (const [name, given] of Object.entries(standIns)) {
    const step = steps.get(name);
    const what = `The stand-in for ${printable(name, 100)}`;
    if (!step) throw new InvalidInput(`${what} names no step. Use one of: ${[...steps.keys()].join(', ')}.`);
    if (given === undefined) continue;
    const { run, lookup, undo } = parse(standIn, given, what);
    if (undo && typeof step.undo === 'string') throw new InvalidInput(`${what} has an undo, but the step has none.`);

    const check = (value: unknown): unknown => {
      const { unusable } = keepOutput(step, value);
      if (unusable) fail(new InvalidInput(`${what} gave what the step's schema refuses. ${unusable}`));
      return value;
    };
    const checkAll = (found: unknown): unknown =>
      Array.isArray(found) ? found.map(check) : fail(new InvalidInput(`${what} needs a lookup that gives an array.`));
    const checked: z.output<typeof fakes> = {
      run: async (...given) => check(await run(...given)),
      lookup: lookup && (async (...given) => checkAll(await lookup(...given))),
    };
    result.set(name, {
      ...step,
      services: undefined,
      forward: replaced(step.forward, checked, what),
      undo:
        typeof step.undo === 'string'
          ? step.undo
          : replaced(step.undo, undo ?? { run: () => undefined }, `${what}'s undo`),
    });
  }
  return result;
}

function replaced<Real extends Code<string>>(real: Real, { run, lookup }: z.output<typeof fakes>, what: string): Real {
  // With it, the test would settle doubts that a worker cannot.
  if (lookup && !real.lookup) throw new InvalidInput(`${what} has a lookup, but the real one has none.`);
  return { ...real, run, lookup: real.lookup && (lookup ?? (() => [])) };
}
