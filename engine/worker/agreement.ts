// Checks that the ledger still has what a run was told. If it does not, commits have been lost.
import type { Knowledge } from '../core/witness';
import type { Database } from '../ledger/database';
import { isReversalAccepted } from '../ledger/decisions';
import { compareSaga, declareLoss, type Comparison } from '../ledger/losses';
import { raiseNotice } from '../ledger/notices';
import { markUnrecovered } from '../ledger/restoring';
import { setQueue } from '../ledger/sagas';
import type { SagaRow } from '../model/rows';
import { Again, type Asker } from '../runner/saga/handler';
import { isOpen } from '../temporal/run-status';
import type { Runs } from './runs';

const TRIES_UNTOLD = 5;
/** Any turn can stall for longer than this between its check and its claim, so nothing relies on a fresher check. */
const SHARED_MS = 1000;

/** What a run knows, with the key of the effect that its request would undo. */
type Known = Knowledge & { undoes?: string | undefined };

const agrees = ({ saga, missing }: Comparison, { fenced, pivoted }: Knowledge): boolean =>
  saga.started &&
  !saga.needsRecovery &&
  !missing &&
  !(saga.status === 'running' && (fenced || (pivoted && !saga.pivotedAt)));

/**
 * An answer from before a loss can reach its run after that has told recovery what it knew. If so, this gives what the
 * saga's `checked` was before that recovery. It proves nothing lost, since the ledger may have kept that answer.
 */
function recoveredTooSoon(
  { dispatch, needsRecovery }: SagaRow,
  runId: string,
  { served = [] }: Knowledge,
): number | undefined {
  const told = dispatch?.testimony;
  if (needsRecovery || told?.runId !== runId) return undefined;
  return served.some(([nth, at]) => nth > told.served && at < told.lostTo) ? told.checked : undefined;
}

export class Agreement {
  /** The last check that passed for a new call. The calls that a run makes side by side all know the same. */
  private last: { subject: string; at: number; seen: Comparison } | undefined;

  constructor(
    private readonly db: Database,
    private readonly runs: Runs,
    private readonly flagged: () => void,
  ) {}

  /** Gives the saga once it agrees with the run, which may take a recovery. */
  async reach(asker: Asker, knows: Known, isCall: boolean): Promise<Comparison | Again> {
    const { sagaId: id, runId, repeated } = asker;
    const [subject, at] = [isCall && !repeated && JSON.stringify([id, runId, knows]), performance.now()];
    if (this.last?.subject === subject && at < this.last.at + SHARED_MS) return this.last.seen;

    let seen = await this.compare(id, knows);
    const checked = seen ? recoveredTooSoon(seen.saga, runId, knows) : undefined;
    if (checked !== undefined)
      seen = await markUnrecovered(this.db, { id, checked }).then(() => this.compare(id, knows));
    if (!seen || !agrees(seen, knows)) {
      const held = await this.recover(asker, seen);
      if (held) return held;
      seen = await this.compare(id, knows);
    }
    if (!seen || !agrees(seen, knows)) return new Again('The ledger lacks what this run was told.');
    if (subject && seen.saga.runId === runId && !seen.saga.flagged) this.last = { subject, at, seen };
    return seen;
  }

  /** Whether no loss has come since `reach` gave this saga. */
  async stillHolds({ id, checked }: SagaRow, knows: Knowledge): Promise<boolean> {
    const seen = await this.compare(id, knows);
    return !!seen && agrees(seen, knows) && seen.saga.checked === checked;
  }

  private async compare(id: string, { keys = [], reversing, undoes }: Known): Promise<Comparison | null> {
    const seen = await compareSaga(this.db, id, keys);
    const lacksReversal = seen && reversing && undoes && !(await isReversalAccepted(this.db, id, undoes));
    return lacksReversal ? { ...seen, missing: true } : seen;
  }

  private async recover({ sagaId: id, runId, attempt }: Asker, seen: Comparison | null): Promise<Again | undefined> {
    const { db, runs } = this;
    const run = await runs.workflows.state(id);
    // A run that a quarantine has replaced may well know what the ledger does not.
    if (run?.runId !== runId) return new Again('A later run has taken over.');
    // A move to this queue was lost.
    if (seen && isOpen(run) && run.taskQueue !== seen.saga.queue) await setQueue(db, id, run.taskQueue);

    try {
      if (seen?.saga.started && !seen.saga.needsRecovery) {
        await declareLoss(db, 'contradicted', { missedAt: seen.now, from: seen.saga.createdAt });
      } else if (!seen?.saga.started && !(await runs.history.readmit(run))) {
        if (attempt >= TRIES_UNTOLD) await raiseNotice(db, 'lost-commits', id);
        return new Again('The ledger has lost this saga, and it could not be put back.');
      }
      return void (await db.recover(id));
    } finally {
      // Not for a saga that was in quarantine already, whose requests come again and again.
      if (!seen?.saga.flagged) this.flagged();
    }
  }
}
