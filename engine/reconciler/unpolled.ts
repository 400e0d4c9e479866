import { explain } from '../attention/explain';
import { readRecord } from '../ledger/records';
import { flagSaga, readSaga } from '../ledger/sagas';
import { busyQueues, waitingOn } from '../ledger/visits';
import { deliver } from './deliver';
import type { VisitContext } from './visit';

/** Time for a new queue's first worker to start. */
const GRACE_MS = 30_000;
const MOST_IN_PASS = 100;

/** Flags the sagas on task queues that no worker polls. Those have no reconciler of their own to do it. */
export async function flagUnpolled(context: VisitContext, except: string | undefined): Promise<void> {
  const {
    runner: { db },
    sync,
  } = context;
  if (!sync) return;
  for (const queue of await busyQueues(db)) {
    const ids = queue === except ? [] : await waitingOn(db, queue, GRACE_MS, MOST_IN_PASS);
    if (ids.length === 0 || (await sync.workflows.pollers(queue)) > 0) continue;
    for (const id of ids) {
      const saga = await readSaga(db, id);
      if (saga.queue !== queue) continue;
      if (!saga.attention) await flagSaga(db, saga, { reason: 'unpolled' });
      const found = await readRecord(db, id);
      // The rows of a saga that is behind may be out of date, and cannot be marked as told.
      const toTell = explain(found, db.schema).filter(({ key }) => !key || !saga.behind);
      for (const attention of toTell) await deliver(db, context, found, attention);
    }
  }
}
