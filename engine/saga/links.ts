// Who is listening for an answer. A call that loses a race is undone only if nothing else awaits it, so the engine
// follows each answer through `then`, `Promise.all` and the races themselves.
import type { CallRef } from '../core/protocol';
import type { Attempt } from './attempt';
import type { Moment } from './moments';

/** A call of a step, an attempt, or a wait. */
export interface Operation extends CallRef {
  kind: 'call' | 'attempt' | 'wait';
  /** The attempt that it was made in. */
  within: Attempt | undefined;
  label: string;
  link: Link;
  /** Tells the moments that its answer has come. */
  resume(): void;
  answeredAt?: Moment | undefined;
  /** A callback of the user's has run on its answer. */
  seen?: true;
  /** For a call: its step has not replied yet. */
  pending?: boolean;
  /** For a call: the key of its effect, once that has landed. */
  key?: string;
  /** For a call or an attempt: its answer is a failure. */
  hasFailed?: true;
  /** For a call or an attempt: it has been given up, so its answer is never passed on. */
  dropped?: true;
  /** For an attempt: the ledger does not have its ending yet, or its effects are still being undone. */
  isUnfinished?: boolean;
  /** For a wait: it lost, and is open again because the body may be waiting for its callback. */
  isReopened?: boolean;
  /** For a wait: takes it out of the ledger, and gives back any message that it took. */
  withdraw?(): Promise<void>;
}

/** An attempt around it has failed or been given up, so it makes no more requests, and nobody hears of it again. */
export const isCutOff = ({ within }: Pick<Operation, 'within'>): boolean =>
  !!within && (!!within.operation.hasFailed || !!within.operation.dropped || isCutOff(within.operation));

/** The saga or the attempt around it cannot end well until it has. */
export const isOut = (operation: Operation): boolean =>
  !!(operation.pending || (operation.isUnfinished && !operation.dropped)) && !isCutOff(operation);

/** One operand's place in a race. */
export interface Entry {
  lost: boolean;
  race: { isAsking: boolean; wonAt: Moment | undefined };
}

/** One promise on the way from operations to the code that uses their answers. */
export class Link {
  readonly next: Link[] = [];
  readonly sources: Operation[];
  /** Code goes on from the value here: an `await`, or whoever is given the result of a combinator. */
  hears = false;
  awaited = false;
  /** The moments in which code may have begun to await it. */
  readonly readAt = new Set<Moment>();
  /** It comes of `then`, `catch` or `finally`, so it may settle as soon as the link before it has. */
  isChained = false;
  /** It comes of a `then` or `finally` whose callback runs on a value. */
  hasCallback = false;
  /** Whether the promise stands for code that the engine cannot follow, such as an async function. */
  hidesCode = (): boolean => false;
  /** The promise may be in the act of settling. See `Promises.follow`. */
  isDue = false;
  settledAt: Moment | undefined;
  /** It leads into `Promise.all`, and that was cancelled. */
  isCut = false;

  constructor(
    private readonly previous: Link[] = [],
    readonly entry?: Entry,
  ) {
    this.sources = [...new Set(previous.flatMap(({ sources }) => sources))];
    for (const link of previous) link.next.push(this);
  }

  /** The places in races that its value goes to. */
  get entries(): Entry[] {
    return [...(this.entry ? [this.entry] : []), ...this.next.flatMap((link) => link.entries)];
  }

  /** Code that the engine cannot follow leads to it, so any call may have been made on its behalf. */
  get isOpaque(): boolean {
    return this.hidesCode() || this.previous.some((link) => link.isOpaque);
  }

  /** Whether its value, or its failure, would run a callback of the user's. */
  callsBack(isFailure: boolean): boolean {
    if (this.entry?.lost || this.isCut) return false;
    return (isFailure ? this.isChained : this.hasCallback) || this.next.some((link) => link.callsBack(isFailure));
  }

  /** Its value goes only to races that it has lost. */
  get isLost(): boolean {
    return this.isContested && !this.isHeard((entry) => !entry.lost);
  }

  /** Its value goes only to races, so it may yet be lost. */
  get isRaced(): boolean {
    return this.isContested && !this.isHeard(() => false);
  }

  private get isContested(): boolean {
    return !!this.entry || this.isCut || this.next.some((link) => link.isContested);
  }

  private isHeard(passes: (entry: Entry) => boolean): boolean {
    if (this.isCut || (this.entry && !passes(this.entry))) return false;
    // A combinator on the way to a race only shapes the operand.
    return this.awaited || (this.hears && !this.isContested) || this.next.some((link) => link.isHeard(passes));
  }
}
