// What a body finds in a quick test in place of Temporal's sandbox: its clock and its timers, and nothing else.
import { vouch } from '../../saga/globals';
import { NativePromise } from '../../saga/native';
import type { LocalHost } from './host';

type After = LocalHost['after'];

export function globalsOf(now: () => number, after: After, onForeign: (what: string) => void): object {
  const date = new Proxy(Date, {
    construct: (real, given, target) => Reflect.construct(real, given.length > 0 ? given : [now()], target) as Date,
    apply: (real) => new real(now()).toString(),
    get: (real, name): unknown => (name === 'now' ? now : Reflect.get(real, name)),
  });
  const clears: (() => void)[] = [];
  const setTimeout = (callback: (...values: unknown[]) => void, ms = 0, ...values: unknown[]): number => {
    // By `new Promise`, as the SDK's timers are, because that is how a race learns what its operands wait for.
    void new Promise((resolve) => {
      const clear = after(ms, () => resolve(true));
      clears.push(() => (clear(), resolve(false)));
    }).then((hasFired) => hasFired && void callback(...values));
    return clears.length;
  };
  // A worker has none of these. Here they would run, and time would skip while they did. A body could catch an error, so
  // its call waits for ever instead.
  const foreign = (name: string) => () => (onForeign(name), new Promise(() => undefined));
  return {
    Date: date,
    setTimeout,
    clearTimeout: (id: number) => clears[id - 1]?.(),
    fetch: foreign('fetch'),
    setInterval: foreign('setInterval'),
    setImmediate: foreign('setImmediate'),
  };
}

/** How many times the SDK's `sleep` asks for the activator before it starts its timer. */
const READS_BY_SLEEP = 2;

/**
 * Gives the state behind Temporal's workflow API, with only what `sleep` and `patched` need. Every function of that API
 * asks for this first. So a request that comes to neither is another function's, whatever it throws.
 */
export function activatorOf(after: After, onForeign: () => void): () => object {
  let unexplained = 0;
  function startTimer({ durationMs }: { durationMs: number }): Promise<void> {
    unexplained -= READS_BY_SLEEP;
    return vouch(() => new Promise((resolve) => void after(durationMs, resolve)));
  }
  const activator = {
    nextSeqs: { timer: 1 },
    interceptors: { outbound: [{ startTimer }] },
    bindCurrentRandom: (next: unknown) => next,
    // Every run here is new, and so takes each patch.
    patchInternal: () => ((unexplained -= 1), true),
  };
  return () => {
    unexplained += 1;
    void NativePromise.resolve().then(() => unexplained !== 0 && onForeign());
    return activator;
  };
}
