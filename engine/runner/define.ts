import { z, type ZodType, type ZodVoid } from 'zod';
import type { StepSignature } from '../core/definitions';
import type { Duration } from '../core/duration';
import type { References } from '../core/references';
import type { Tx } from '../ledger/database';
import { compile } from './compile';
import type { Receiver } from './receivers/define';
import type { Needs, WithServices } from './services';

/**
 * The second argument of a step's `run` and `lookup`. It also has `services` if the step declares any, and `tx` in a
 * `transaction` step.
 */
export interface StepContext {
  /** The same on every send of this operation. Pass it to the receiver. */
  key: string;
  /** Aborts at `timeout`. */
  signal: AbortSignal;
  /** The scope that the saga was started in, or ''. */
  scope: string;
}

/** The second argument of an undo's `run` and `lookup`. Its `key` is the undo's own. */
export interface UndoContext extends StepContext {
  /** The key of the effect being undone. */
  forwardKey: string;
}

/** What a `lookup` gets beside its step's or undo's context. */
export interface LookupContext {
  /** Whether `run` or an earlier lookup threw `Pending`. Only then does a `Rejected` from the lookup fail the step. */
  accepted: boolean;
  /** When the step was first sent, by the database's clock. No effect with this key is older. */
  firstSentAt: Date;
}

/** The first argument of a `list`: the time from `from`, up to but not including `to`. */
export interface Period {
  from: Date;
  to: Date;
}

/** The second argument of a `list`. */
export interface ListContext {
  /** Aborts when the next item has not come within `timeout`, and when the audit ends. */
  signal: AbortSignal;
  /** The scope to list, for a step with `listPerScope`. Otherwise ''. */
  scope: string;
}

interface Listed<Output> {
  /** The key that the receiver was given, if the item was made with one. */
  key?: string | null | undefined;
  /**
   * The receiver's own id, which tells two effects apart from one that is listed twice. Default: its `output` and `at`.
   */
  id?: string | number | undefined;
  /** As `run` returns it. It is compared with the ledger's, so leave out the fields that change later. */
  output?: Output | undefined;
  /** When the receiver made it. Needed only if the list can give items from outside the period. */
  at?: Date | undefined;
}

/** An item that a step's `list` yields. */
export interface ListedEffect<Output = unknown> extends Listed<Output> {
  /** Whether the receiver shows it as undone, for an undo that has no `list` of its own. */
  undone?: boolean | undefined;
}

/** An item that an undo's `list` yields. */
export interface ListedUndo extends Listed<unknown> {
  /** The key of the effect that it undoes. With it, an undo that a person made by hand is recognized. */
  forwardKey?: string | null | undefined;
}

type List<Item, Context = ListContext> = (period: Period, context: Context) => AsyncIterable<Item> | Iterable<Item>;

interface Limits {
  /** How long one send or lookup may take. Default: 30 s. */
  timeout?: Duration;
  retry?: {
    /** How long it may go on failing. Default: an hour and at least 8 sends, and no limit for an undo. */
    giveUpAfter?: Duration;
    /** The most sends, in place of `giveUpAfter`. */
    maximumAttempts?: number;
    /** The first pause, which then doubles. Default: 1 s. */
    initialInterval?: Duration;
    /** The longest pause. Default: 1 minute. */
    maximumInterval?: Duration;
  };
}

interface Patience {
  /**
   * How long it may stay unfinished before a person is told. Default: 24 hours, or 15 minutes of failing, and 10 minutes
   * for an undo.
   */
  attentionAfter?: Duration;
}

interface Received {
  /** Shares this receiver's limits and outages. An undo uses its step's receiver unless it names one. */
  receiver?: Receiver;
}

type Run<Argument, Context, Result> = (argument: Argument, context: Context) => Promise<Result> | Result;

type Lookup<Argument, Context, Result> =
  | {
      /**
       * Asks the receiver for the effects that have this key, and returns one output for each, undone ones included. It
       * gets what `run` gets.
       */
      lookup: Run<Argument, Context & LookupContext, Result[]>;
      /** How long a request can take to act and to show in `lookup`. Required with `lookup`. Default: `timeout`. */
      settle: Duration;
      /** How long the reconciler keeps looking for the effect of an unanswered send. Default: 24 hours. */
      watch?: Duration;
    }
  | { lookup?: never; settle?: Duration; watch?: never };

type Outside<Argument, Context, Result> = Lookup<Argument, Context, Result> &
  Received & {
    /** Makes the request, and returns the output. It gets the parsed input and a `StepContext`. */
    run: Run<Argument, Context, Result>;
    /** The receiver reports by webhook. With no `lookup`, a pending or doubtful send waits this long for `report`. */
    reportedWithin?: Duration;
    /** With `false`, the engine takes the word of `run` and `lookup`, whatever became of their HTTP requests. */
    observe?: boolean;
  } & (
    | {
        kind: 'keyed';
        /** How long the receiver remembers a key. Required for a `keyed` step. */
        keyWindow: Duration;
      }
    | { kind: 'repeatable' | 'unkeyed'; keyWindow?: never }
  );

type Effect<Argument, Context, Result> = Limits &
  Patience &
  ({ kind: 'transaction'; run: Run<Argument, Context & { tx: Tx }, Result> } | Outside<Argument, Context, Result>);

interface ListsUndos<Lent> {
  /** For the audit: every undo that the receiver made in a period. */
  list?: List<ListedUndo, ListContext & Lent>;
}

type Undo<Input extends ZodType, Output extends ZodType, Lent> =
  | (Effect<{ input: z.output<Input>; output: z.output<Output> }, UndoContext & Lent, unknown> &
      ListsUndos<Lent> & { byKey?: false; cancelsPending?: never })
  | (Effect<{ input: z.output<Input> }, UndoContext & Lent, unknown> &
      ListsUndos<Lent> & {
        /**
         * It finds the effect by `forwardKey`, gets no output, and is harmless if nothing landed or that is undone already.
         * So a rollback sends it for a step in doubt, and needs no lookup and no person.
         */
        byKey: true;
        /** It also cancels a request that is `Pending`, and clears away one that the receiver then refused. */
        cancelsPending?: boolean;
      })
  // TypeScript picks the type of `run` by `byKey` only if every member has that property.
  | (('none' | 'irreversible') & { byKey?: undefined });

/** A list may leave out fields of the output. */
type Listable<Output> = Output extends object ? Partial<Output> : Output;

/** `Lent` is the part of each context that has the step's services. */
type Behaviour<Input extends ZodType, Output extends ZodType, Lent> =
  | (Limits &
      Patience &
      Received & {
        /**
         * How the receiver treats a repeat. A `read` changes nothing. A `transaction` writes to the ledger's database
         * through `tx`. A `repeatable` request ends the same however often it is sent. A `keyed` receiver ignores a
         * repeat of the key, and an `unkeyed` one acts on every request.
         */
        kind: 'read';
        /** Stores a read's output, so that every later run of the saga gets the same: the prior value of an update. */
        remember?: boolean;
        run: Run<z.output<Input>, StepContext & Lent, z.input<Output>>;
        undo?: never;
        replaces?: never;
        references?: never;
      })
  | (Effect<z.output<Input>, StepContext & Lent, z.input<Output>> & {
      /**
       * Required for all but a `read`. Give the request that takes the effect back, declared as a step is, whose
       * functions get `{ input, output }`. Or give `'none'` if the effect is harmless to leave, or `'irreversible'`.
       */
      undo: Undo<Input, Output, Lent>;
      /**
       * The name of an earlier step, called with the same id, whose effect this one takes the place of. Once this one
       * has landed, a rollback undoes only this one: a capture is refunded, and its authorization is not voided too.
       */
      replaces?: string;
      /** Ids that search finds its saga by once it has landed, such as the payment's. */
      references?(effect: { input: z.output<Input>; output: z.output<Output> }): References;
      /** For the audit: yields every effect that the receiver made in a period, undone ones included, in any order. */
      list?: List<ListedEffect<Listable<z.input<Output>>>, ListContext & Lent>;
      /** Set it if each scope has its own account at the receiver. `list` is then called once for each. */
      listPerScope?: boolean;
    });

interface Placement<Declared> {
  /** The services that its functions get as `context.services`. See `defineService`. */
  services?: Declared;
  /** Its sends, lookups and undos run only on the workers of this task queue. Default: the saga's. */
  taskQueue?: string;
  /** Default: `'wait'`. With `'fail'`, it fails as `receiver_down` while its receiver is down or paused. */
  whenDown?: 'wait' | 'fail';
}

type Lent<Declared> = Declared extends Needs ? WithServices<Declared> : unknown;

/** What `defineStep` returns. */
export type Step<
  Input extends ZodType = ZodType,
  Output extends ZodType = ZodType,
  Declared extends Needs | undefined = undefined,
> = StepSignature<Input, Output> & Placement<Declared> & Behaviour<Input, Output, Lent<Declared>>;

/**
 * Declares a step: one request to one receiver, and its undo. Throws `InvalidInput` if the definition is wrong.
 *
 * @example
 * export const chargeCard = defineStep({
 *   name: 'chargeCard',
 *   input: z.object({ amount: z.int() }),
 *   output: z.object({ paymentId: z.string() }),
 *   kind: 'keyed',
 *   keyWindow: '24h',
 *   run: ({ amount }, { key, signal }) => payments.charge(amount, { key, signal }),
 *   undo: {
 *     kind: 'keyed',
 *     keyWindow: '24h',
 *     run: ({ output }, { key, signal }) => payments.refund(output.paymentId, { key, signal }),
 *   },
 * });
 */
export function defineStep<
  Input extends ZodType,
  Output extends ZodType = ZodVoid,
  Declared extends Needs | undefined = undefined,
>(
  definition: {
    /** Export the step under this name. It is part of the step's keys. */
    name: string;
    /** A zod schema. */
    input: Input;
    /** A zod schema. Without one, the result of `run` is dropped. */
    output?: Output;
  } & Placement<Declared> &
    Behaviour<NoInfer<Input>, NoInfer<Output>, NoInfer<Lent<Declared>>>,
): Step<Input, Output, Declared> {
  const step = { ...definition, output: definition.output ?? NO_OUTPUT } as Step<Input, Output, Declared>;
  compile(step);
  return step;
}

/** With no output schema, whatever `run` returns is dropped. */
export const NO_OUTPUT = z.unknown().transform(() => undefined);
