// Finding, in Temporal, the runs that remember what the ledger has lost.
import { fingerprint, UNSALTED_PREFIX } from '../core/identity';
import { store } from '../core/json';
import { hasEnded } from '../core/outcome';
import type { Exchange } from '../core/witness';
import type { Database } from '../ledger/database';
import { Unrecovered } from '../ledger/failures';
import { compareSaga, declareLoss, readLedger } from '../ledger/losses';
import { raiseNotice } from '../ledger/notices';
import { putBegun } from '../ledger/restoring';
import { findSaga } from '../ledger/sagas';
import { isUnfinished } from '../model/facts';
import type { Interval } from '../model/loss';
import type { SagaRow } from '../model/rows';
import { beginningIn, outcomeIn, type Transcript } from '../runner/recovery/transcript';
import { isOpen } from '../temporal/run-status';
import type { RunInfo, Workflows } from '../temporal/workflows';
import type { Workers } from './workers';

/** Room for Temporal's clock to differ from the database's, and for its list of runs to lag. */
export const SKEW_MS = 60_000;
/** Temporal does not say whether a run that gives no answer has busy workers or broken code, so it is given this long. */
const PATIENCE_MS = 60_000;

/**
 * Whether the run belongs to this ledger. One that 0.1.0 or Temporal's own tools started has no ledger in its memo, and
 * is known by its queue.
 */
export const isOurs = (run: RunInfo, ledgerId: string, queue: string): boolean =>
  run.ledger === undefined ? run.taskQueue === queue : run.ledger === ledgerId;

export const wasOpenIn = ({ startedAt, closedAt = Infinity }: RunInfo, loss: Interval): boolean =>
  closedAt >= loss.from - SKEW_MS && startedAt <= loss.to + SKEW_MS;

export class History {
  /** By run: since when this process has had no answer from it, although its queue has workers. */
  private readonly silentSince = new Map<string, number>();

  constructor(
    private readonly db: Database,
    private readonly workflows: Workflows,
    private readonly workers: Workers,
  ) {}

  /** That of the saga's runs which were open during the loss. It throws `Unrecovered` while one may yet answer. */
  async transcript(saga: SagaRow, loss: Interval): Promise<Transcript> {
    const ledgerId = await this.db.id();
    const { runs, gaps } = await this.runsOf(saga, loss);
    const exchanges: Exchange[] = [];
    let lastRun: Transcript['lastRun'];
    for (const run of runs.filter((run) => isOurs(run, ledgerId, saga.queue))) {
      // The ledger has kept the ending that this run gave it.
      if (hasEnded(saga.status) && run.runId === saga.runId) continue;
      const log = await this.testimony(run, saga.queue);
      if (!log) gaps.push('run-silent');
      else if (saga.started || (await this.putBack(run, log))) {
        exchanges.push(...log);
        lastRun = { id: run.runId, exchanges: new Set(log) };
      }
    }
    return { exchanges, gaps, lastRun };
  }

  private async runsOf(saga: SagaRow, loss: Interval): Promise<{ runs: RunInfo[]; gaps: Transcript['gaps'] }> {
    const latest = await this.workflows.state(saga.id);
    if (!latest) return { runs: [], gaps: saga.started && isUnfinished(saga) ? ['run-gone'] : [] };
    const from = loss.from - SKEW_MS;
    const [runs, gaps]: [RunInfo[], Transcript['gaps']] = [[latest], []];
    // Temporal allows few lists a second, and a run that is older than the loss had no other beside it.
    if (latest.startedAt >= from || (isUnfinished(saga) && latest.runId !== (saga.runId ?? latest.runId))) {
      let isUpToDate = false;
      for await (const run of this.workflows.runs({ ids: [saga.id] })) {
        if (run.runId === latest.runId) isUpToDate = true;
        else runs.splice(-1, 0, run);
      }
      // A list that lacks the latest run may lack the one before it too.
      if (isUpToDate) this.silentSince.delete(`list ${latest.runId}`);
      else gaps.push(this.giveUpOn(`list ${latest.runId}`, saga.id));
      const isAccountedFor =
        !saga.runId || runs.some(({ runId, startedAt }) => runId === saga.runId || startedAt < from);
      if (isUpToDate && !isAccountedFor && isUnfinished(saga)) gaps.push('run-gone');
    }
    const wasOpen = ({ closedAt = Infinity }: RunInfo): boolean => closedAt >= from;
    return { runs: runs.filter(wasOpen).sort((a, b) => a.startedAt - b.startedAt), gaps };
  }

  /** Nothing, if the run is not going to answer. One answers through a worker of its own queue, even once it has closed. */
  private async testimony(run: RunInfo, queue: string): Promise<Exchange[] | undefined> {
    const isLeftBehind = run.taskQueue !== queue && !(await this.workers.areOn(run.taskQueue));
    const log = isLeftBehind ? undefined : await this.workflows.exchanges(run);
    if (log || !(await this.workflows.hasRun(run))) {
      this.silentSince.delete(run.runId);
      return log ?? [];
    }
    if (isLeftBehind) return undefined;
    // With no workers, `unpolled` tells a person, and the run can answer when one comes.
    if (!(await this.workers.areOn(run.taskQueue))) this.silentSince.delete(run.runId);
    return void this.giveUpOn(run.runId, run.id);
  }

  /** Throws until patience with this subject has run out. */
  private giveUpOn(subject: string, sagaId: string): 'run-silent' {
    const since = this.silentSince.get(subject) ?? performance.now();
    this.silentSince.set(subject, since);
    if (performance.now() - since < PATIENCE_MS) throw new Unrecovered(sagaId);
    return 'run-silent';
  }

  /**
   * The ledger has no saga for this run, or one that no workflow has begun. If the run did begin it, the saga is
   * recorded again, and needs recovery. False if there is nothing to put back.
   */
  async readmit(run: RunInfo): Promise<boolean> {
    const { losses } = await readLedger(this.db);
    const isExplained = losses.some((loss) => !loss.isCleared && wasOpenIn(run, loss));
    // Only a run whose memo names this ledger is known to be a saga's, and can prove a loss by itself.
    if (!isExplained && !run.ledger) return false;
    const isAwaited = isExplained && !!run.ledger;
    const log = await (isAwaited ? this.testimony(run, run.taskQueue) : this.workflows.exchanges(run));
    if (!log && isAwaited) await raiseNotice(this.db, 'lost-commits', run.id);
    return this.putBack(run, log ?? []);
  }

  /** For a child that the ledger lacks, although its parent has called it. */
  async recall(id: string): Promise<void> {
    const run = await this.workflows.state(id);
    if (run) await this.readmit(run);
  }

  private async putBack(run: RunInfo, log: Exchange[]): Promise<boolean> {
    const { db } = this;
    const begun = beginningIn(log);
    if (!begun) return false;
    const [ledgerId, { forgottenUntil }] = await Promise.all([db.id(), readLedger(db)]);
    if (begun.ledger ? begun.ledger !== ledgerId : !ledgerId.startsWith(UNSALTED_PREFIX)) return false;
    const createdAt = begun.since ?? run.startedAt;
    if (!isOpen(run) && createdAt <= (forgottenUntil ?? -Infinity)) return false;
    // It may have begun a moment ago, which loses nothing.
    const saga = await findSaga(db, run.id);
    if (saga?.started) return true;

    const begunAt = begun.since ? begun.since + begun.ageMs : createdAt;
    await declareLoss(db, 'contradicted', { missedAt: saga?.createdAt === createdAt ? begunAt : createdAt });
    const { identity, input, fixedInput = null, locks, priority, keepMs, parent } = begun;
    const values = { input: store(input, 'The input'), fingerprint: fingerprint(input), fixedInput, locks };
    const dispatch = { priority, keepMs, parent, digests: db.digestsOf(begun.references) };
    await putBegun(db, { ...identity, ...values, dispatch, id: run.id, queue: run.taskQueue, createdAt });
    return true;
  }

  /** A run has closed by itself, and its saga is open. If it was told of an ending, this declares that lost. */
  async hasLostEnding(run: RunInfo): Promise<boolean> {
    if (run.status !== 'COMPLETED' && !outcomeIn((await this.workflows.exchanges(run)) ?? [])) return false;
    const { saga, now } = (await compareSaga(this.db, run.id, [])) ?? {};
    if (saga && !saga.needsRecovery && !hasEnded(saga.status))
      await declareLoss(this.db, 'contradicted', { missedAt: now, from: saga.createdAt });
    return true;
  }

  /** The runs of one queue that began during the loss, and may be those of this ledger's sagas. */
  async *startedIn(taskQueue: string, loss: Interval): AsyncGenerator<RunInfo> {
    const ledgerId = await this.db.id();
    for await (const run of this.workflows.runs({ taskQueue, from: loss.from - SKEW_MS, to: loss.to + SKEW_MS }))
      // Every saga's id has one of these characters. That spares most ordinary workflows on the same queue a query.
      if (/[/~]/.test(run.id) && isOurs(run, ledgerId, taskQueue)) yield run;
  }

  /** Whether this run's saga needs a recovery that no visit would have given it. If it is gone, it is recorded again. */
  async isMissed(run: RunInfo): Promise<boolean> {
    const saga = await findSaga(this.db.partly, run.id);
    // A completed saga is due for no visit, so nothing else would notice that its reversal is gone.
    return (run.restarted && saga?.status === 'completed') || (!saga?.started && this.readmit(run));
  }
}
