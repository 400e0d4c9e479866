import { setTimeout as sleep } from 'node:timers/promises';
import type { Attention } from 'stepkey/client';
import { takenOf } from './loss';
import { pendingIn } from './witnesses';
import type { World } from './world';

/**
 * The person who is paged. Where a loss took what no history had, they resume the saga and say truthfully whether its
 * effects have been undone. Any other attention is left to clear by itself, or to fail the run.
 */
export class Operator {
  /** What each workflow was waiting for in Temporal when a person was first told of it. */
  readonly seen = new Map<string, unknown>();
  private isOnCall = true;

  constructor(private readonly world: World) {}

  async attend(): Promise<void> {
    for (; this.isOnCall; await sleep(2000)) {
      // Servers are often away, and an answer can be lost with the next promotion, so every page is looked at again.
      await Promise.allSettled(this.world.fleet.told.map((attention) => this.look(attention)));
    }
  }

  leave(): void {
    this.isOnCall = false;
  }

  private async look({ workflowId, reason }: Attention): Promise<void> {
    const { sagas, temporal, receivers, losses, fired } = this.world;
    if (reason === 'lost-commits') return;
    if (!this.seen.has(workflowId)) this.seen.set(workflowId, await pendingIn(temporal, workflowId));
    const { key: id, attention } = await (await sagas.find(workflowId)).describe();
    const isUnwitnessed = (what: 'sagas' | 'endings') =>
      losses.some(({ unwitnessed }) => unwitnessed[what].includes(id));
    const isCalledFor =
      reason === 'abandoned'
        ? isUnwitnessed('endings')
        : reason === 'maybe-undone' && (isUnwitnessed('sagas') || takenOf(losses, id).some((lost) => lost.isInCaller));
    if (!isCalledFor) return;

    const remedies = attention.find((one) => one.reason === reason)?.remedies ?? [];
    const skip = remedies.find(({ action }) => action === 'skip');
    const entries = receivers.entries();
    const effect = entries.find((entry) => entry.key === skip?.target);
    const isUndone = reason === 'maybe-undone' && entries.some(({ undoes }) => undoes === effect?.id);
    const remedy = isUndone ? skip : remedies.find(({ action }) => action === 'resume');
    if (!remedy || (await sagas.perform(remedy, { by: 'chaos' })).repeated) return;
    fired.add(`operator: ${remedy.action} after ${reason}`);
  }
}
