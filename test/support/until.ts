import { setTimeout as sleep } from 'node:timers/promises';

const DEADLINE_MS = 90_000;

/**
 * Polls until `probe` neither throws nor returns false, and gives what it returned. Wait only for a state that lasts:
 * the looks grow rarer, so that tests which wait do not slow the work that they wait for.
 */
export const until = (probe, deadlineMs = DEADLINE_MS) => poll(probe, deadlineMs, 20, 500);

/** As `until`, with fewer looks. Each costs the Temporal server far more than it would cost PostgreSQL. */
export const untilTemporal = (probe, deadlineMs = DEADLINE_MS) => poll(probe, deadlineMs, 400, 1500);

async function poll(probe, deadlineMs, shortestMs, longestMs) {
  const start = Date.now();
  const waited = () => Date.now() - start;
  for (; ; await sleep(Math.min(shortestMs + waited() / 5, longestMs))) {
    try {
      const value = await probe();
      if (value !== false && value !== null) return value;
      if (waited() > deadlineMs) throw new Error(`Still not true after ${deadlineMs} ms: ${probe}`);
    } catch (error) {
      if (waited() > deadlineMs) throw error;
    }
  }
}
