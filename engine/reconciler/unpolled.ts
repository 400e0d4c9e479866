// Tells a person of a saga that no worker is there for: its task queue has none, or none of the version that it needs.
import { toTell } from '../attention/explain';
import { sameConcern, type SagaConcern } from '../core/attention';
import { printable } from '../core/text';
import { liftBlocks, putBlock } from '../ledger/blocks';
import type { Database } from '../ledger/database';
import { Unreadable } from '../ledger/failures';
import { noticeIfUnreadable } from '../ledger/notices';
import { readRecord } from '../ledger/sagas';
import { busyQueues, endVisit, waitingOn } from '../ledger/visits';
import { flagOf, isUnfinished, needsCare } from '../model/facts';
import type { SagaRecord } from '../model/record';
import { isOpen } from '../temporal/run-status';
import type { WorkflowState } from '../temporal/workflows';
import { deliver, type Audience } from './deliver';
import type { Sync } from './sync';
import { workerOf, type QueueWorkers } from './workers';

/** Time for a new queue's first worker to start, or for its first version to be made current. */
const GRACE_MS = 30_000;
const MOST_IN_PASS = 100;
const WORKERS = { kind: 'workers' } as const;

/** Flags the sagas on task queues that have no worker at all. Those have no reconciler of their own to do it. */
export async function flagUnpolled(db: Database, sync: Sync, audience: Audience, except?: string): Promise<void> {
  for (const queue of await busyQueues(db)) {
    const ids = queue === except ? [] : await waitingOn(db, queue, GRACE_MS, MOST_IN_PASS);
    if (ids.length === 0 || (await sync.workers.areOn(queue))) continue;
    for (const id of ids) {
      await flagOne(db, audience, id, queue).catch(async (error: unknown) => {
        if (!(error instanceof Unreadable)) throw error;
        await noticeIfUnreadable(db, id, error);
      });
    }
  }
}

async function flagOne(db: Database, audience: Audience, id: string, queue: string): Promise<void> {
  const { saga, steps } = await readRecord(db, id);
  if (saga.queue !== queue) return;
  // An ending that clears a flag leaves the saga due for one more visit. That needs no worker, and so no person.
  if (!isUnfinished(saga) && !saga.flagged && !steps.some(needsCare)) return endVisit(db, id, saga.version, null);
  if (!flagOf(saga, 'unpolled')) await putBlock(db, id, WORKERS, { reason: 'unpolled' });
  const found = await readRecord(db, id);
  for (const explained of toTell(found, db.schema)) await deliver(db, audience, explained);
}

/** Raises or clears `unpolled` on a saga that is being visited. `run` is its latest run, if that is open. */
export async function reviewWorkers(db: Database, sync: Sync, seen: SagaRecord, run?: WorkflowState): Promise<void> {
  const { id, queue } = seen.saga;
  if (!run && !flagOf(seen.saga, 'unpolled')) return;
  if (changeFor(seen, run, await sync.workers.lately(queue)) === undefined) return;
  // All is read again, so that a worker that has just come, or a run that has just been replaced, pages nobody.
  const found = await readRecord(db, id);
  const { state } = isUnfinished(found.saga) && !found.saga.leased ? await sync.runOf(found.saga) : {};
  const change = changeFor(found, isOpen(state) ? state : undefined, await sync.workers.on(found.saga.queue));
  if (change !== undefined) await (change ? putBlock(db, id, WORKERS, change) : liftBlocks(db, id, WORKERS));
}

/** The block to put, null to lift it, or nothing to leave it as it is. */
function changeFor(
  { saga, now }: SagaRecord,
  run: WorkflowState | undefined,
  workers: QueueWorkers,
): SagaConcern | null | undefined {
  // That is for `flagUnpolled`.
  if (workers.forSagas.length === 0) return undefined;
  const concern =
    run && (run.isPinned || now - saga.createdAt > GRACE_MS) ? lackOf(run, saga.queue, workers) : undefined;
  return sameConcern(flagOf(saga, 'unpolled'), concern) ? undefined : (concern ?? null);
}

function lackOf(run: WorkflowState, queue: string, { routed, forSagas }: QueueWorkers): SagaConcern | undefined {
  const hasNo = (version: string): string => `task queue ${printable(queue)} has no ${workerOf(version)}`;
  const [lacking, ...alsoLacking] = routed.filter((version) => !forSagas.includes(version));
  const makeCurrent =
    'make a version that has workers the current one (temporal worker deployment set-current-version)';

  if (run.isPinned) {
    if (forSagas.includes(run.version)) return undefined;
    const detail = `It is pinned, and ${hasNo(run.version)}. Start one`;
    return lacking === undefined
      ? { reason: 'unpolled', detail: `${detail}.`, pinned: true }
      : { reason: 'unpolled', detail: `${detail}, or ${makeCurrent} and see this saga's remedies again.` };
  }
  if (lacking === undefined) return undefined;
  // During a ramp, Temporal does not say which of the two versions a run goes to. A task that nobody takes shows it.
  const mayBeServed = 1 + alsoLacking.length < routed.length;
  if (mayBeServed && Date.now() - (run.taskWaitsSince ?? Infinity) < GRACE_MS) return undefined;
  return {
    reason: 'unpolled',
    detail: `Its tasks go where new work goes, and ${hasNo(lacking)}. Start one, or ${makeCurrent}.`,
  };
}
