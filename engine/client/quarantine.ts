// The ways out of a quarantine. Each starts a new run, because the old one may believe what the ledger has lost.
import { seenOfSaga } from '../attention/seen';
import type { SagaFlag } from '../core/attention';
import { Refused } from '../core/errors';
import { hasEnded } from '../core/outcome';
import type { Seen } from '../core/remedy';
import { reflag } from '../ledger/blocks';
import type { Sql } from '../ledger/database';
import { readLedger } from '../ledger/losses';
import { raiseNotice } from '../ledger/notices';
import { markRecovered, markReleased, markUnlisted, putStep } from '../ledger/restoring';
import { readRecord, readSaga, recordAction } from '../ledger/sagas';
import { readSteps } from '../ledger/steps';
import { withdrawOpenWaits } from '../ledger/waits';
import { flagOf, isUnfinished } from '../model/facts';
import { lossAfter, sinceStart, withLoss, type Interval } from '../model/loss';
import type { SagaRecord } from '../model/record';
import { signature, targetOf, wasDoneAsSeen, type Author } from './act';
import type { ClientContext } from './context';

/** Lets a quarantined saga move again. `change` is the rest of the action, in the same transaction. */
export async function leaveQuarantine(
  { db, sync }: ClientContext,
  seen: SagaRecord,
  entry: Author & Seen & { action: 'resume' | 'undo' },
  change?: (sql: Sql) => Promise<unknown>,
): Promise<void> {
  const { id } = seen.saga;
  const author = signature(entry);
  wasDoneAsSeen(id, entry, seenOfSaga(seen), false);
  // First, while the ledger still holds every run back. If this process dies now, the saga is still quarantined.
  if (isUnfinished(seen.saga)) await sync.restart(seen.saga, 'replace');
  else await sync.terminate(seen.saga, 'Its saga has left quarantine');

  await db.transaction(async (sql) => {
    const [{ losses }, saga] = [await readLedger(sql), await readSaga(sql, id)];
    const [flag, loss] = [flagOf(saga, 'quarantined'), lossAfter(saga.checked, losses)];
    if (!loss || !flag || !isAsSeen(flag, seen) || !(await markRecovered(sql, saga, loss)))
      throw new Refused(`${id} has moved on since you looked. See: stepkey show ${id}`);
    const unlisted = flag.isListed ? undefined : sinceStart(saga, loss);
    await markReleased(sql, id);
    if (unlisted) {
      await markUnlisted(sql, id, unlisted);
      await doubtUndos(sql, id, unlisted);
      // Its ending raises this notice, unless that is already past.
      if (hasEnded(saga.status)) await raiseNotice(sql, 'lost-commits', id);
    }
    await withdrawOpenWaits(sql, id);
    await change?.(sql);
    await recordAction(sql, id, { action: entry.action, target: targetOf('', entry), ...author });
    await reflag(sql, id);
  });
}

/** Gives the saga's record if it is quarantined. */
export async function ifQuarantined({ db }: ClientContext, id: string): Promise<SagaRecord | undefined> {
  return flagOf(await readSaga(db, id), 'quarantined') && readRecord(db, id);
}

function isAsSeen({ since, causes }: SagaFlag, { saga }: SagaRecord): boolean {
  const seen = flagOf(saga, 'quarantined');
  return since === seen?.since && String(causes) === String(seen.causes);
}

/**
 * The new run must not go on from an effect, make it anew or undo it, until it is known what the lost commits did with
 * it. An undo or a skip that was put back excuses no row: that may be all that the ledger knows of its effect.
 */
async function doubtUndos(sql: Sql, id: string, interval: Interval): Promise<void> {
  const rows = await readSteps(sql, id);
  const withUndo = new Set(rows.map(({ undoes }) => undoes));
  const withLiveUndo = new Set(rows.filter(({ replaced }) => !replaced).map(({ undoes }) => undoes));
  for (const row of rows) {
    // A failed row with an undo had a late effect, which will be found again.
    const mayHaveEffect = row.state !== 'failed' || withUndo.has(row.key);
    // A child answers for its own effects, so its parent need only find out whether it was asked to reverse them.
    const isKnown = row.terms.child && (row.skipped || withLiveUndo.has(row.key));
    if (row.terms.undo === 'effect' && mayHaveEffect && !isKnown)
      await putStep(sql, { ...row, lost: { ...withLoss(row.lost, interval), undo: true } });
  }
}
