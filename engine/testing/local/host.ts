// The host of quick tests and the simulation. Many runs share the process, so each gets it for one "moment" at a time: a
// turn of the event loop in which only its own code runs. That is how a call finds its run, and how the host knows that
// the body has nothing left to do.
import { AsyncLocalStorage } from 'node:async_hooks';
import { rootCause, TemporalFailure } from '@temporalio/common';
import type { SagaDefinition } from '../../core/definitions';
import type { SagaHost } from '../../saga/host';
import type { Enclosing, Link } from '../../saga/links';
import { NativePromise } from '../../saga/native';
import { PlainHost } from '../../saga/plain-host';
import { Run, setCurrentRun } from '../../saga/run';

interface HostParts {
  sagaId: string;
  ledgerId: string;
  /** What the body sees in place of the process's own globals. */
  globals: object;
  /** Serves Temporal's workflow API, and answers for noticing what it cannot serve. */
  activator(): object;
  /** With no reply, the run stays where it is. It never rejects. */
  serve(type: string, request: object): Promise<object | undefined>;
  now(): number;
  /** Gives the function that clears the timer. */
  setTimer(ms: number, fire: () => void): () => void;
  meetChild?: ((saga: SagaDefinition) => void) | undefined;
  /** The body has used something that this host does not have, or a branch of it has failed unheard. */
  onForeign(what: string, error?: unknown): void;
}

/** Whose code is running. It is on only during a moment, since it slows every promise in the process. */
const author = new AsyncLocalStorage<{ host: LocalHost; attempt?: Enclosing }>();
const origins = new AsyncLocalStorage<Link>();

export class LocalHost extends PlainHost implements SagaHost {
  readonly runsRaces = true;
  readonly vouches = true;
  readonly origins = origins;
  readonly run: Run;

  private globals: object;
  private restoreGlobals: (() => void)[] = [];
  private asked: { type: string; request: object; resolve(reply: never): void }[] = [];
  /** By the function that clears it, when each timer is due. */
  private readonly timers = new Map<() => void, number>();
  /** How many moments it has been given that are not over. */
  private moments = 0;
  /** Taken now, because a body has another in its place, and a test runner may have had one when this file loaded. */
  private readonly setImmediate = setImmediate;
  private isClosed = false;

  constructor(private readonly around: HostParts) {
    super(around.sagaId, around.ledgerId);
    this.globals = around.globals;
    this.run = new Run(this);
  }

  /**
   * Gives the run a moment, which begins with `action`. Node empties its queues of promises and reports unhandled
   * rejections between two immediates, so all that happens between these two comes of `action`.
   */
  enter(action: () => void): void {
    const { setImmediate } = this;
    this.moments += 1;
    setImmediate(() => {
      if (this.isClosed) return;
      setCurrentRun(this.run);
      this.restoreGlobals.push(provideActivator(this.around.activator));
      this.restoreGlobals.push(replaceGlobals(this.globals));
      this.restoreGlobals.push(catchRejections(this.onUnhandled));
      author.run({ host: this }, () => (action(), this.whenQuiet()));
    });
    setImmediate(() => this.leave());
  }

  /** The run gets no more moments, and nothing more that it has asked for is served. */
  close(): void {
    this.isClosed = true;
    for (const clear of this.timers.keys()) clear();
  }

  /** Its moments to come, and its timers that are due within `ms`. */
  countDue(ms: number): number {
    return this.moments + [...this.timers.values()].filter((at) => at <= this.around.now() + ms).length;
  }

  private readonly onUnhandled = (error: unknown): void => this.around.onForeign('an unhandled rejection', error);

  /** A tick that is queued from a microtask runs once no microtask is left. */
  private whenQuiet(): void {
    void NativePromise.resolve().then(() => process.nextTick(this.tryConditions));
  }

  private readonly tryConditions = (): void => {
    if (this.wake()) this.whenQuiet();
  };

  private leave(): void {
    this.moments -= 1;
    if (this.restoreGlobals.length > 0) {
      // From Node 24, `disable` also erases the author from the context that calls it. After a body's timer that is the
      // body's own context, in which its other promises still wait. So it is called in one that is made for the purpose.
      author.run({ host: this }, () => (author.disable(), origins.disable()));
      while (this.restoreGlobals.length > 0) this.restoreGlobals.pop()?.();
      setCurrentRun(undefined);
    }
    // Only now, so that nothing is sent in a moment that went on to do something foreign.
    const { asked } = this;
    this.asked = [];
    for (const { type, request, resolve } of asked) {
      if (this.isClosed) return;
      void this.around.serve(type, request).then((reply) => {
        if (reply && !this.isClosed) this.enter(() => resolve(reply as never));
      });
    }
  }

  ask<Reply>(type: string, request: object): Promise<Reply> {
    // Bodies that share a promise, such as a limiter's, wake each other. The other's call must not become this saga's.
    if (author.getStore()?.host !== this) this.around.onForeign('a promise that it shares with another saga');
    return new NativePromise((resolve) => this.asked.push({ type, request, resolve }));
  }

  /** Gives the run a moment after `ms`, and the function that calls that off. */
  after(ms: number, action: () => void): () => void {
    const clear = this.around.setTimer(ms, () => (this.timers.delete(clear), this.enter(action)));
    this.timers.set(clear, this.around.now() + ms);
    return () => void (this.timers.delete(clear) && clear());
  }

  startBody<T>(body: () => Promise<T>, watched: () => PromiseConstructor): Promise<T> {
    const promise = { Promise: watched() };
    this.globals = { ...this.globals, ...promise };
    this.restoreGlobals.push(replaceGlobals(promise));
    return body();
  }

  meetChild = (saga: SagaDefinition): void => this.around.meetChild?.(saga);
  enterAttempt = <T>(attempt: Enclosing, body: () => T): T => author.run({ host: this, attempt }, body);
  currentAttempt = (): Enclosing | undefined => author.getStore()?.attempt;

  /** As on a worker, a body that throws one of Temporal's failures means to be rolled back. */
  reasonOf = (error: unknown): string | undefined =>
    error instanceof TemporalFailure ? (rootCause(error) ?? error.message) : undefined;
}

// These change the process for as long as a saga's body runs in it. Each gives the function that undoes it.

function replaceGlobals(replacements: object): () => void {
  const kept = Object.fromEntries(Object.keys(replacements).map((name) => [name, Reflect.get(globalThis, name)]));
  Object.assign(globalThis, replacements);
  return () => void Object.assign(globalThis, kept);
}

/** Every function of Temporal's workflow API reads this global first, and throws if it is unset. */
const ACTIVATOR = '__TEMPORAL_ACTIVATOR__';

function provideActivator(get: () => object): () => void {
  Object.defineProperty(globalThis, ACTIVATOR, { configurable: true, get });
  return () => void Reflect.deleteProperty(globalThis, ACTIVATOR);
}

/** Keeps a body's stray rejection from the application's handlers, which often end the process. Gives the undo. */
function catchRejections(listener: (error: unknown) => void): () => void {
  const others = process.rawListeners('unhandledRejection') as (typeof listener)[];
  process.removeAllListeners('unhandledRejection').on('unhandledRejection', listener);
  return () => {
    process.off('unhandledRejection', listener);
    for (const other of others) process.on('unhandledRejection', other);
  };
}
