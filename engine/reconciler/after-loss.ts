// What a reconciler does about lost commits, beyond recovering each saga that it visits.
import type { Database } from '../ledger/database';
import { Quarantined, Unreadable, Unrecovered } from '../ledger/failures';
import { hasten, readLedger } from '../ledger/losses';
import { readQueue, writeQueue } from '../ledger/queues';
import { type Loss, lossAfter } from '../model/loss';
import { type History, SKEW_MS } from './history';

interface Own {
  taskQueue: string;
  history: History;
}

export class AfterLoss {
  /** The time of a loss, and not its number: one backup can be restored twice. */
  private hastened = 0;
  /** Settles when the search that is under way, if any, has ended. */
  searching: Promise<void> | undefined;

  constructor(
    private readonly db: Database,
    private readonly onError: (error: unknown) => void,
    private readonly isStopped: () => boolean,
  ) {}

  async pass(queues: string[], own?: Own): Promise<void> {
    const { db } = this;
    const { losses, now } = await readLedger(db);
    const latest = lossAfter(0, losses);
    if (!latest) return;
    if (this.hastened !== latest.to) await hasten(db, queues, latest);
    this.hastened = latest.to;
    const loss = own && !this.searching && lossAfter((await readQueue(db, own.taskQueue)).searched, losses);
    if (!own || !loss) return;
    // Beside the passes, because a long interval can hold many sagas.
    this.searching = this.search(own, loss, now)
      .catch(this.onError)
      .finally(() => (this.searching = undefined));
  }

  /** Finds the sagas that the ledger has lost whole, or whose reversal it has lost. */
  private async search({ taskQueue, history }: Own, loss: Loss, now: number): Promise<void> {
    // Temporal's list lags, so an early search is not the last. Nor is one in which a run did not answer.
    let isLast = now > loss.to + SKEW_MS;
    for await (const run of history.startedIn(taskQueue, loss)) {
      try {
        if (await history.isMissed(run)) await this.db.recover(run.id);
      } catch (error) {
        if (error instanceof Unrecovered) isLast = false;
        else if (!(error instanceof Quarantined || error instanceof Unreadable)) throw error;
      }
      if (this.isStopped()) return;
    }
    if (!isLast) return;
    // Another loss may have taken what this search put back. The next search then covers both.
    await this.db.transaction(async (sql) => {
      if (lossAfter(0, (await readLedger(sql)).losses)?.to === loss.to)
        await writeQueue(sql, taskQueue, { searched: loss.number });
    });
  }
}
