import { z, type ZodType, type ZodVoid } from 'zod';
import type { StepSignature } from '../core/definitions';
import type { Duration } from '../core/duration';
import type { Tx } from '../ledger/database';
import { compile } from './compile';
import type { List, ListContext, ListedEffect, ListedUndo } from './listing';
import type { Receiver } from './receivers/define';
import type { Needs, WithServices } from './services';

export interface StepContext {
  /** The same on every send of this operation. Pass it to the receiver. */
  key: string;
  /** Aborts at `timeout`. */
  signal: AbortSignal;
  /** The scope that the saga was started in, or ''. */
  scope: string;
}

export interface UndoContext extends StepContext {
  /** The key of the effect being undone. */
  forwardKey: string;
}

interface LookupContext {
  /** `run` or an earlier lookup threw `Pending`. Only then is a `Rejected` from the lookup the final answer. */
  accepted: boolean;
  /** By the database's clock. No effect with this key is older. */
  firstSentAt: Date;
}

interface Limits {
  /** How long one send or lookup may take. Default: 30 s. */
  timeout?: Duration;
  retry?: {
    /** Counts sends. Default: 8, and no end for an undo. */
    maximumAttempts?: number;
    /** Default: 1 s, doubling up to `maximumInterval`. */
    initialInterval?: Duration;
    /** Default: 1 minute. */
    maximumInterval?: Duration;
  };
}

interface Patience {
  /** How long a person goes untold while it is unfinished. Default: 24 hours, and 10 minutes for an undo. */
  attentionAfter?: Duration;
}

interface Received {
  /** The service whose limits and outages it shares. See `defineReceiver`. An undo has its step's, unless it names one. */
  receiver?: Receiver;
}

type Run<Argument, Context, Result> = (argument: Argument, context: Context) => Promise<Result> | Result;

type Lookup<Argument, Context, Result> =
  | {
      /** One output for each effect that has this key, undone ones too. */
      lookup: Run<Argument, Context & LookupContext, Result[]>;
      /** How long a request that was sent can take to show in `lookup`. */
      settle: Duration;
      /** How long an unanswered send is watched for. Default: 24 hours. */
      watch?: Duration;
    }
  | { lookup?: never; settle?: Duration; watch?: never };

type Outside<Argument, Context, Result> = Lookup<Argument, Context, Result> &
  Received & {
    run: Run<Argument, Context, Result>;
  } & ({ kind: 'keyed'; keyWindow: Duration } | { kind: 'repeatable' | 'unkeyed'; keyWindow?: never });

type Effect<Argument, Context, Result> = Limits &
  Patience &
  ({ kind: 'transaction'; run: Run<Argument, Context & { tx: Tx }, Result> } | Outside<Argument, Context, Result>);

type Undo<Input extends ZodType, Output extends ZodType, Lent> =
  | (Effect<{ input: z.output<Input>; output: z.output<Output> }, UndoContext & Lent, unknown> & {
      /** For the audit: every undo that the receiver made in a period. */
      list?: List<ListedUndo, ListContext & Lent>;
    })
  | 'none'
  | 'irreversible';

/** A list may leave out fields of the output. */
type Listable<Output> = Output extends object ? Partial<Output> : Output;

/** `Lent` is the part of each context that has the step's services. */
type Behaviour<Input extends ZodType, Output extends ZodType, Lent> =
  | (Limits &
      Received & {
        kind: 'read';
        run: Run<z.output<Input>, StepContext & Lent, z.input<Output>>;
        undo?: never;
        replaces?: never;
      })
  | (Effect<z.output<Input>, StepContext & Lent, z.input<Output>> & {
      undo: Undo<Input, Output, Lent>;
      /**
       * An earlier step, called with the same id, whose effect this one takes the place of. Once this one has landed, a
       * rollback undoes it alone: a capture is refunded, and its authorization is not voided as well.
       */
      replaces?: string;
      /** For the audit: every effect that the receiver made in a period, undone ones too, in any order. */
      list?: List<ListedEffect<Listable<z.input<Output>>>, ListContext & Lent>;
      /** Each scope has its own account at the receiver, so the lists are called once for each. */
      listPerScope?: boolean;
    });

interface Surroundings<Declared> {
  /** What its code gets as `context.services`. See `defineService`. */
  services?: Declared;
  /** Its sends, lookups and undos run only on the workers of this task queue. Default: the saga's. */
  taskQueue?: string;
  /** With `'fail'`, it fails with the code `receiver_down` while its receiver is down or paused. Default: `'wait'`. */
  whenDown?: 'wait' | 'fail';
}

type Lent<Declared> = Declared extends Needs ? WithServices<Declared> : unknown;

export type Step<
  Input extends ZodType = ZodType,
  Output extends ZodType = ZodType,
  Declared extends Needs | undefined = undefined,
> = StepSignature<Input, Output> & Surroundings<Declared> & Behaviour<Input, Output, Lent<Declared>>;

/** Declares a step. A wrong definition throws here, when its module is loaded. */
export function defineStep<
  Input extends ZodType,
  Output extends ZodType = ZodVoid,
  Declared extends Needs | undefined = undefined,
>(
  definition: { name: string; input: Input; output?: Output } & Surroundings<Declared> &
    Behaviour<NoInfer<Input>, NoInfer<Output>, NoInfer<Lent<Declared>>>,
): Step<Input, Output, Declared> {
  const step = { ...definition, output: definition.output ?? NO_OUTPUT } as Step<Input, Output, Declared>;
  compile(step);
  return step;
}

/** With no output schema, whatever `run` returns is dropped. */
export const NO_OUTPUT = z.unknown().transform(() => undefined);
