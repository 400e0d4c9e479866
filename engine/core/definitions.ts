// The shapes of a user's definitions that both the sandbox and the outside need to know.
import type { output, ZodType } from 'zod';
import { checkLocks, checkName, type Identity, identify } from './identity';
import type { Priority } from './dispatch';
import type { Duration } from './duration';
import { InvalidInput } from './errors';
import { revive, snapshot, unfix } from './fixed';
import { differingFields, isPlain, store, type Stored } from './json';
import { isSchema, parse } from './schema';

/** All that a workflow knows of a step. */
export interface StepSignature<Input extends ZodType = ZodType, Output extends ZodType = ZodType> {
  name: string;
  input: Input;
  output: Output;
}

export interface SagaDefinition<Input extends ZodType = ZodType, Output = unknown> {
  name: string;
  input: Input;
  /** The business key: one saga runs for each, ever. */
  key(input: output<Input>): string;
  run(input: output<Input>): Promise<Output>;
  /** Counted from the first start. When it passes, the saga is compensated. */
  deadline?: Duration;
  /** `sagas.run` may execute the body in its caller, and turns to Temporal only if the saga has to wait. */
  direct?: boolean;
  /** Sagas of one scope that name the same lock run one at a time, in order of arrival. */
  locks?(input: output<Input>): string[];
  /** Temporal's priority and fairness key, where `start` or `run` gives none. */
  priority?(input: output<Input>, context: { scope: string }): Priority | undefined;
}

/** The Temporal workflow function, with its definition attached for clients. */
export interface Saga<Input extends ZodType = ZodType, Output = unknown> {
  (input: never, options?: { scope?: string }): Promise<unknown>;
  definition: SagaDefinition<Input, Output>;
}

export const isSaga = (value: unknown): value is Saga => typeof value === 'function' && 'definition' in value;

export interface Admitted {
  identity: Identity;
  parsed: unknown;
  /** What the schema made of the input, if it changed anything. */
  fixedInput: Stored;
  locks: string[] | undefined;
}

/** Checks a saga's input and derives its identity, alike in a client and in the workflow. */
export function admit(saga: SagaDefinition, given: unknown, scope: unknown): Admitted {
  const what = `The input of ${saga.name}`;
  store(given, what);
  const parsed = parse(saga.input, given, what);
  const taken = snapshot(parsed, what);
  const isAsGiven = !taken.types && differingFields(given, taken.json).length === 0;
  return {
    identity: identify(saga.name, saga.key(parsed), scope),
    parsed,
    fixedInput: isAsGiven ? null : JSON.stringify(taken),
    locks: saga.locks && checkLocks(saga.locks(parsed), saga.name),
  };
}

/** The body's input: what the schema made of it at the start, and the defaults of any fields added since. */
export function inputOfBody(parsed: unknown, fixedInput: Stored | undefined): unknown {
  const fill = (first: unknown, today: unknown): unknown => {
    if (!isPlain(first) || !isPlain(today)) return first;
    const [was, is] = [new Map(Object.entries(first as object)), new Map(Object.entries(today as object))];
    return Object.fromEntries([...is, ...[...was].map(([name, value]) => [name, fill(value, is.get(name))])]);
  };
  return fixedInput ? fill(revive(unfix(fixedInput, null), "The saga's input", parsed), parsed) : parsed;
}

export interface SagaEvent<Payload extends ZodType = ZodType> {
  name: string;
  payload: Payload;
}

/** Declares an outside event that a saga can wait for and a client can send. */
export function defineEvent<Payload extends ZodType>(event: SagaEvent<Payload>): SagaEvent<Payload> {
  checkName(event.name, 'An event');
  if (!isSchema(event.payload)) throw new InvalidInput(`Event ${event.name} needs a zod schema as its payload.`);
  return event;
}
