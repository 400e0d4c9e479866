import { setTimeout as sleep } from 'node:timers/promises';

/** How long after a read began a page still waits for it. */
const PATIENCE_MS = 700;
/** An answer is still shown for this long after the next was due. */
const GRACE_MS = 60_000;

/**
 * Shares a read that is costly, or that hangs while a server is away, among the pages that keep themselves current.
 * It reads at most once in `everyMs`, and only when asked. With no recent answer in time it gives nothing.
 * A failure is passed on once and not kept, so that an outage is not reported after it has ended.
 */
export function slowRead<T>(read: () => Promise<T>, everyMs: number): () => Promise<T | undefined> {
  let last: { answer: Promise<T>; at: number } | undefined;
  let waiting: Promise<unknown> | undefined;
  const age = (): number => performance.now() - (last?.at ?? -Infinity);

  return async () => {
    if (!waiting && age() > everyMs) {
      const answer = read();
      const settle = (): void => void ([last, waiting] = [{ answer, at: performance.now() }, undefined]);
      waiting = Promise.race([answer.then(settle, settle), sleep(PATIENCE_MS, undefined, { ref: false })]);
    }
    await waiting;
    const recent = age() < everyMs + GRACE_MS ? last : undefined;
    return recent?.answer.catch((error: unknown) => {
      if (last === recent) last = undefined;
      throw error;
    });
  };
}
