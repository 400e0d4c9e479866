// Temporal's part of an erasure. The client does it at once, and the saga's own reconciler again a little later.
import { hasWorkflow } from '../core/identity';
import type { Database } from '../ledger/database';
import { type Erasable, findErasable } from '../ledger/erasure';
import { endErrand, type Errand } from '../ledger/step-queues';
import type { RunInfo, Workflows } from '../temporal/workflows';
import { isOurs } from './history';

export const hasHistory = (saga: Erasable): boolean => hasWorkflow(saga) && !saga.isInherited;

export async function deleteHistories(db: Database, workflows: Workflows, saga: Erasable): Promise<void> {
  if (!hasHistory(saga)) return;
  const ledgerId = await db.id();
  const runs = new Map<string, RunInfo>();
  for await (const run of workflows.runs(saga)) runs.set(run.runId, run);
  // The list can lag, so the latest run is asked for by itself.
  const latest = await workflows.state(saga.id);
  if (latest) runs.set(latest.runId, latest);
  for (const run of runs.values())
    if (isOurs(run, ledgerId, saga.wasMoved ? run.taskQueue : saga.queue)) await workflows.delete(run);
}

/** Deletes what the client left: it may have been cut short, or Temporal's list may have lacked a run then. */
export async function finishErasure(db: Database, workflows: Workflows | undefined, errand: Errand): Promise<void> {
  if (!workflows) return;
  const saga = await findErasable(db, errand.sagaId);
  // If retention has forgotten the saga since, its id may be another's.
  if (saga?.isErased) await deleteHistories(db, workflows, saga);
  await endErrand(db, errand);
}
