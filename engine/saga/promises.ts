import { InvalidInput } from '../core/errors';
import type { Attempt } from './attempt';
import type { SagaHost } from './host';
import { isCutOff, Link, type Operation } from './links';
import type { Moments } from './moments';

export type Callback = ((value: never) => unknown) | null | undefined;

/** The built-in one. A run replaces the global only after this module has loaded. */
export const NativePromise = Promise;

export const isThenable = (value: unknown): boolean => typeof (value as { then?: unknown })?.then === 'function';

/** `await`, and `return` in an async function, call `then` with a resolver of the runtime's: built in, and nameless. */
const isResolver = (callback: Callback): boolean =>
  callback?.name === '' && /\{\s*\[native code\]\s*\}$/.test(Function.prototype.toString.call(callback));

/**
 * The promises that the engine follows, each with its link.
 *
 * Following a promise never changes after how many microtasks its listeners run. If it did, parallel branches could
 * reach Temporal in another order than an older history has.
 */
export class Promises {
  private readonly links = new WeakMap<object, Link>();
  private readonly answers = new WeakMap<object, () => Promise<unknown>>();
  private readonly failures: { link: Link; error: unknown }[] = [];
  private isQuiet = false;

  constructor(
    private readonly moments: Moments,
    private readonly host: SagaHost,
  ) {}

  linkOf(value: unknown): Link | undefined {
    return this.links.get(value as object);
  }

  /** Whether this is the very promise that a call or a wait returned. */
  isOperation(value: unknown): boolean {
    return this.answers.has(value as object);
  }

  /**
   * The failures that nothing has listened for yet. They do not count as unhandled rejections, because the body may
   * still await them.
   */
  unheard(within?: Attempt): unknown[] {
    const counts = (source: Operation): boolean => !isCutOff(source) && (!within || source.within === within);
    return this.failures
      .filter(({ link }) => !link.awaited && link.next.length === 0 && link.sources.every(counts))
      .map(({ error }) => error);
  }

  /** The promise that the body gets for an operation. `answer` can change, for a wait that is withdrawn. */
  handOut<T>(operation: Operation, answer: () => Promise<T>): Promise<T> {
    if (!this.host.runsRaces) return answer();
    const listen = (): Promise<T> => {
      if (isCutOff(operation) && !isCutOff({ within: this.host.currentAttempt() })) {
        const remedy = 'Make the call outside the attempt, or make it again.';
        throw new InvalidInput(`${operation.label} is awaited after its attempt has failed, which undid it. ${remedy}`);
      }
      // The listener goes on from here as well as from where the operation began.
      const { now } = this.moments;
      if (operation.answeredAt) now.follows.add(operation.answeredAt);
      else {
        const { resume } = operation;
        operation.resume = () => (resume(), void this.moments.now.follows.add(now));
      }
      return answer();
    };
    // Not a real promise, because `await` does not call a real one's `then`.
    const handle = { ...this.methods(operation.link, listen), [Symbol.toStringTag]: 'Promise' };
    this.links.set(handle, operation.link);
    this.answers.set(handle, answer);
    return handle as Promise<T>;
  }

  /** Notes how a promise ends. `owned` says that the engine made it, and so answers for its failure. */
  watch(promise: Promise<unknown>, link: Link, owned: boolean): void {
    // The body may await it later, so a failure is no unhandled rejection.
    if (!this.host.runsRaces) return void promise.catch(() => undefined);
    const settled = (): void => {
      link.settledAt = this.moments.now;
      link.isDue = false;
      for (const next of link.next) if (next.isChained && !next.settledAt) next.isDue = true;
    };
    const finished = (): void => {
      settled();
      // Code that awaits it goes on from where it began to wait, as well as from here.
      for (const moment of link.readAt) this.moments.now.follows.add(moment);
    };
    this.subscribe(promise, finished, (error) => {
      if (this.host.isCancellation(error)) return settled();
      finished();
      if (owned) this.failures.push({ link, error });
    });
  }

  /**
   * Follows a real promise. `await` calls nothing on one, but it does read its `constructor`. So does the SDK while the
   * promise settles, and therefore a read does not count while the link is due.
   */
  follow<T>(promise: Promise<T>, link: Link, owned: boolean): Promise<T> {
    this.watch(promise, link, owned);
    this.links.set(promise, link);
    Reflect.defineProperty(promise, 'constructor', {
      get: () => {
        link.awaited ||= !this.isQuiet && !link.isDue;
        if (!this.isQuiet && !link.settledAt) link.readAt.add(this.moments.now);
        return NativePromise;
      },
    });
    for (const [name, value] of Object.entries(this.methods(link, () => promise))) {
      Reflect.defineProperty(promise, name, { value });
    }
    return promise;
  }

  /** As `Promise.resolve`, but what is done quietly with the result does not count as listening. */
  resolve(value: unknown): Promise<unknown> {
    const answer = this.answers.get(value as object);
    const plain = answer ? { then: (...callbacks: []) => answer().then(...callbacks) } : value;
    return this.quietly(() => NativePromise.resolve(plain));
  }

  subscribe(promise: Promise<unknown>, onValue: (value: unknown) => void, onError: (error: unknown) => void): void {
    void this.quietly(() => promise.then(onValue, onError));
  }

  quietly<T>(action: () => T): T {
    const was = this.isQuiet;
    this.isQuiet = true;
    try {
      return action();
    } finally {
      this.isQuiet = was;
    }
  }

  private methods(link: Link, source: () => Promise<unknown>) {
    const chain = (method: 'then' | 'catch' | 'finally', onValue: Callback, onError: Callback): Promise<unknown> => {
      const derive = (...callbacks: Callback[]): Promise<unknown> => {
        const given = method === 'catch' ? callbacks.slice(1) : callbacks;
        return this.quietly(() => Reflect.apply(NativePromise.prototype[method], source(), given) as Promise<unknown>);
      };
      if (this.isQuiet) return derive(onValue, onError);
      const hasCallback = typeof onValue === 'function';
      // A callback that is left for later keeps no loser standing, since the body may have gone on without it.
      const hears = hasCallback && method === 'then' && (!!link.settledAt || isResolver(onValue));
      const next = Object.assign(new Link([link]), { hears, hasCallback, isChained: true, isDue: !!link.settledAt });
      const watched = (callback: Callback, sees: boolean): Callback => {
        if (typeof callback !== 'function') return callback;
        return (...values) => {
          if (sees) for (const operation of link.sources) if (operation.answeredAt) operation.seen = true;
          const result = callback(...values);
          if (isThenable(result)) next.hidesCode = () => true;
          return result;
        };
      };
      return this.follow(derive(watched(onValue, true), watched(onError, false)), next, true);
    };
    return {
      then: (onValue?: Callback, onError?: Callback) => chain('then', onValue, onError),
      catch: (onError?: Callback) => chain('catch', undefined, onError),
      finally: (always?: Callback) => chain('finally', always, undefined),
    };
  }
}
