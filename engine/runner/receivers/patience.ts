import { setTimeout as sleep } from 'node:timers/promises';
import type { Verdict } from '../verdict';

/**
 * Gives a step more turns while it waits in a receiver's line and could be admitted within `patienceMs`. This is for
 * callers that would otherwise come back much later, or at a greater cost. `mayWait` is asked before each wait.
 */
export async function whileLineMoves(
  turn: () => Promise<Verdict>,
  patienceMs: number,
  mayWait?: () => Promise<boolean>,
): Promise<Verdict> {
  for (const until = performance.now() + patienceMs; ;) {
    const verdict = await turn();
    if (verdict.is !== 'wait' || !verdict.line || verdict.line === 'halted') return verdict;
    if (performance.now() + verdict.ms > until || (mayWait && !(await mayWait()))) return verdict;
    await sleep(verdict.ms);
  }
}
