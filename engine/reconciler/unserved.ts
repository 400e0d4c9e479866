// The engine's activities throw nothing but waits and replies. One that fails in another way never got to the engine: a
// codec or an interceptor threw first. Temporal retries it for ever, and the ledger shows nothing of that.
import { setTimeout as sleep } from 'node:timers/promises';
import { PROMPT_WAIT_MS } from '../temporal/rest';
import type { Workflows, WorkflowState } from '../temporal/workflows';

/** These take about a quarter of a minute. */
const TRIES_UNTOLD = 5;

/** The error of a request of this run that keeps failing so. `isKnown` if the saga is already `stuck`. */
export async function whyUnserved(
  workflows: Workflows,
  run: WorkflowState,
  isKnown: boolean,
): Promise<string | undefined> {
  const suspects = (run.failing ?? []).filter(({ attempt }) => attempt > TRIES_UNTOLD);
  if (suspects.length === 0) return undefined;
  // The body's own activities fail as their own retry policy allows. Only the run knows which are which.
  const exchanges = await workflows.exchanges(run);
  const isRequest = (type: string): boolean => exchanges?.some((one) => one.type === type && !one.reply) ?? isKnown;
  const failing = suspects.find(({ type }) => isRequest(type));
  if (!failing) return undefined;
  if (!isKnown) {
    // Its other attempts may have been waits, or its cause may have just ended. Its next attempt will show.
    await sleep(2 * PROMPT_WAIT_MS);
    const later = await workflows.state(run.id);
    const again = later?.failing?.find(({ activityId }) => activityId === failing.activityId);
    if (later?.runId !== run.runId || !again || again.attempt === failing.attempt) return undefined;
  }
  return `Its activity ${failing.type} fails before stepkey gets the request: ${await failing.message()}`;
}
