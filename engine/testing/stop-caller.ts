// What happens around a caller that has been stopped. Time is passed by editing rows in the testbed's own schema.
import { setTimeout as sleep } from 'node:timers/promises';
import { StepkeyError } from '../core/errors';
import { LEASE_MARGIN_MS } from '../model/rules';
import { visit } from '../reconciler/visit';
import type { Caller } from './caller';
import type { Rig } from './rig';
import type { Trial } from './trial';

/**
 * Has a worker take the saga over. `repeat` makes the request again, which alone can start a saga that was never
 * recorded.
 *
 * The ledger is the same just after one send or commit as just before the next, so the two points test freezes of two
 * lengths. A freeze before one ends as soon as the worker owns the saga. A freeze after one lasts until the worker is
 * done with it.
 */
export async function takeOver(rig: Rig, trial: Trial, caller: Caller, repeat: () => Promise<unknown>): Promise<void> {
  const { db, runner, sync } = rig;
  const { sagaId, plan } = trial;
  await caller.endTransactions();
  if (plan.stop?.fault === 'killed') caller.kill();
  while (!trial.isQuiet) await sleep(20);

  if (!caller.isKilled && caller.stopped?.side === 'before') {
    let back: Promise<void> | undefined;
    trial.beforeWorkerStep = () => (back ??= trial.guard(comeBackEarly(rig, sagaId, caller)));
  } else {
    const lapsed = await db.rows<{ key: string; undoes: string | null }>(
      `UPDATE :schema.steps SET progress = jsonb_set(progress, '{send,leaseMs}', '0')
       WHERE saga_id = $1 AND progress ? 'send' RETURNING key, undoes`,
      [sagaId],
    );
    trial.lapsed = lapsed.flatMap(({ key, undoes }) => {
      const call = trial.calls.get(undoes ?? key);
      return call ? { call, isUndo: !!undoes } : [];
    });
  }
  const [saga] = await db.rows<{ isDue: boolean | null; hasEnded: boolean }>(
    `UPDATE :schema.sagas SET lease_until = lease_until - interval '1 minute', due_at = due_at - interval '1 minute'
     WHERE id = $1 RETURNING due_at <= clock_timestamp() AS "isDue", ended_at IS NOT NULL AS "hasEnded"`,
    [sagaId],
  );
  if (!saga) return void (await repeat());
  if (saga.hasEnded) return;
  if (!saga.isDue) throw new StepkeyError(`No reconciler would come to ${sagaId} within a minute of its caller's end.`);
  // What the worker's next pass would do, for this saga alone.
  await visit({ runner, sync, onError: (error) => (trial.broken ??= { error }) }, sagaId);
}

/** The worker's steps wait meanwhile, so that nothing but the change of owner stands in the caller's way. */
async function comeBackEarly({ db }: Rig, sagaId: string, caller: Caller): Promise<void> {
  // An undo that has been decided on is anyone's to claim.
  const progress = async () => {
    const [row] = await db.rows<{ text: string }>(
      `SELECT status || ' (steps claimed: ' || (
         SELECT count(*) FROM :schema.steps WHERE saga_id = $1 AND undoes IS NULL) || ')' AS text
       FROM :schema.sagas WHERE id = $1`,
      [sagaId],
    );
    return row?.text;
  };
  const before = await progress();
  caller.thaw();
  await caller.left;
  const after = await progress();
  if (after === before) return;
  throw new StepkeyError(`The caller went on after a worker had taken over. The saga was ${before}, and is ${after}.`);
}

/** Ends a freeze that has lasted until the worker was done, and waits for all that the caller then does. */
export async function comeBackLate(trial: Trial, caller: Caller): Promise<void> {
  const { stopped, isKilled } = caller;
  // No row can tell the caller's own clock that its claim has lapsed. This much real time does.
  if (stopped && !stopped.call && !isKilled && trial.lapsed.length > 0)
    await sleep(Math.max(stopped.at + LEASE_MARGIN_MS + 100 - Date.now(), 0));
  caller.thaw();
  await caller.drain();
}
