import type { Description } from '../client/describe';
import { SLEEP_PREFIX } from '../core/protocol';
import type { Rig } from './rig';
import type { Trial } from './trial';

/**
 * Ends the sleep that is due first, once the workflow has nothing else to do. Any sooner, and it could win a race
 * against a step or an answer that it would really lose.
 */
export async function skipSleep({ db, sync, temporal }: Rig, trial: Trial, { waits }: Description): Promise<void> {
  if (!waits.some(({ kind, status }) => kind === 'sleep' && status === 'open')) return;
  const { sagaId } = trial;
  const { raw, runId } = await temporal.workflow.getHandle(sagaId).describe();
  if (raw.pendingWorkflowTask || raw.pendingActivities?.length) return;

  // A wait that has opened since `waits` was read gets its answer first.
  const [due] = await db.rows<{ name: string }>(
    `UPDATE :schema.waits SET expires_at = least(expires_at, clock_timestamp())
     WHERE saga_id = $1 AND state = 'open' AND name = (
       SELECT name FROM :schema.waits WHERE saga_id = $1 AND state = 'open' AND starts_with(name, $2)
       ORDER BY expires_at LIMIT 1) AND (SELECT count(*) FROM :schema.waits WHERE saga_id = $1) = $3
     RETURNING name`,
    [sagaId, SLEEP_PREFIX, waits.length],
  );
  // Its timer cannot be hurried. News under its name makes it ask the ledger again.
  if (due)
    await sync.workflows.wake({ id: sagaId, runId }, { stop: null, attention: [], inbox: [[due.name, trial.tick()]] });
}
