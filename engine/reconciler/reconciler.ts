// The reconciler looks after sagas in the background. It starts missing workflows, runs lookups, tells people of
// attention and applies retention. This file is its loop, and visit.ts is what it does for one saga.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Attention } from '../core/attention';
import { toMs, type Duration } from '../core/duration';
import { InvalidInput } from '../core/errors';
import { NOTICE_PREFIX, ONCE_PREFIX } from '../core/identity';
import { countFlagged } from '../ledger/blocks';
import { takeErrands } from '../ledger/errands';
import { LedgerReplaced } from '../ledger/failures';
import { noticeIfUnreadable } from '../ledger/notices';
import { reviewReceivers } from '../ledger/receivers';
import { expireValues, forgetKeys } from '../ledger/retention';
import { checkIn, databaseTime, endVisit, holdDue, queuesWithWork } from '../ledger/visits';
import { receiversOf } from '../runner/compile';
import { within } from '../runner/user-code';
import { UNVERSIONED } from '../temporal/versions';
import { AfterLoss } from './after-loss';
import { announceTo } from './deliver';
import { finishErasures } from './erased';
import { runErrand } from './errands';
import { flagUnpolled } from './unpolled';
import { Reconcilers } from './versions';
import { visit, type VisitContext } from './visit';

export interface ReconcilerOptions {
  /** The pause between the reconciler's passes, or false to leave them to `stepkey reconcile`. Default: 30 s. */
  reconcileEvery?: Duration | false | undefined;
  /** Called at least once whenever a saga needs a person. If it throws, it is called again. */
  onAttention?: ((attention: Attention) => unknown) | undefined;
  retention?:
    | {
        /** How long after its end a saga's inputs and outputs are kept. Default: 30 days. */
        values?: Duration | undefined;
        /** How long after its end a saga's key is remembered. After that it would run again. Default: for ever. */
        keys?: Duration | undefined;
      }
    | undefined;
}

/** What one pass of the reconciler did. */
export interface PassReport {
  /** How many sagas were due, and were checked. */
  visited: number;
  errors: number;
  /** How many sagas had their values dropped by retention. */
  expired: number;
  /** How many sagas had their keys deleted by retention. */
  forgotten: number;
  /** How many sagas need a person, and how long the oldest has waited. */
  attention: { count: number; oldestMs: number };
}

const VISIT_BATCH = 20;
/** A pass waits this long for a batch. Visits that take longer, on a hanging lookup say, go on beside the next. */
const BATCH_PATIENCE_MS = 1000;
const MOST_VISITS_AT_ONCE = 500;
const RETENTION_BATCH = 500;
/** Per pass and queue, so that a backlog of retention does not hold up the next pass. */
const MOST_RETENTION_BATCHES = 200;

export class Reconciler {
  private readonly everyMs: number | undefined;
  private readonly valuesMs: number;
  private readonly keysMs: number | undefined;
  private readonly visits = new Map<string, Promise<void>>();
  private readonly afterLoss: AfterLoss;
  private erasing: Promise<void> | undefined;
  private hasToldOfReplacement = false;
  private pause = new AbortController();
  private stopped = false;
  private loop: Promise<void> | undefined;

  constructor(
    private readonly context: VisitContext & {
      taskQueue?: string;
      /** That of the worker in this process. */
      version?: string;
      onPass?(report: PassReport): unknown;
    },
    { reconcileEvery = '30s', retention = {} }: ReconcilerOptions,
  ) {
    this.afterLoss = new AfterLoss(context.runner.db, context.onError, () => this.stopped);
    this.everyMs = reconcileEvery === false ? undefined : toMs(reconcileEvery, 'reconcileEvery');
    this.valuesMs = toMs(retention.values ?? '30d', 'retention.values');
    this.keysMs = retention.keys === undefined ? undefined : toMs(retention.keys, 'retention.keys');
    if (this.keysMs !== undefined && this.keysMs < this.valuesMs) {
      throw new InvalidInput('retention.keys is shorter than retention.values (30 days by default). Shorten that too.');
    }
  }

  /** With `ref` false, the loop alone does not keep the process alive. */
  start({ ref }: { ref: boolean }): void {
    const { everyMs } = this;
    if (everyMs === undefined) return;
    this.loop ??= (async () => {
      while (!this.stopped) {
        this.pause = new AbortController();
        const { signal } = this.pause;
        await this.sweep()
          .then((report) => this.counted(report))
          .then(this.context.onPass, (error: unknown) => this.fail(error));
        await sleep(Math.min(everyMs, 2 ** 31 - 1), undefined, { signal, ref }).catch(() => undefined);
      }
    })();
  }

  /** Brings the next pass forward. */
  nudge(): void {
    this.pause.abort();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.nudge();
    await this.loop;
    await this.settled();
  }

  /** One whole pass, for cron. */
  async pass(): Promise<PassReport> {
    const report = await this.sweep();
    await this.settled();
    return this.counted(report);
  }

  private async counted(report: PassReport): Promise<PassReport> {
    report.attention = await countFlagged(this.context.runner.db);
    return report;
  }

  private async settled(): Promise<void> {
    await Promise.all([...this.visits.values(), this.afterLoss.searching, this.erasing]);
  }

  private async fail(error: unknown): Promise<void> {
    const { context } = this;
    context.onError(error);
    if (!(error instanceof LedgerReplaced) || this.hasToldOfReplacement) return;
    // This process can store nothing now, so it tells a person directly.
    const attention = { reason: 'other-ledger', workflowId: `${NOTICE_PREFIX}other-ledger` } as const;
    await announceTo(context, {
      ...attention,
      remedies: [],
      message: error.message,
      since: new Date().toISOString(),
    }).then(() => (this.hasToldOfReplacement = true), context.onError);
  }

  /** A step run outside a saga is queued under its own name, for whichever process defines it. */
  private queues(): string[] {
    const { taskQueue, runner } = this.context;
    return [
      NOTICE_PREFIX,
      ...(taskQueue ? [taskQueue] : []),
      ...[...runner.steps.keys()].map((name) => ONCE_PREFIX + name),
    ];
  }

  private async sweep(): Promise<PassReport> {
    const { runner, taskQueue, sync, workerSince, version = UNVERSIONED } = this.context;
    const { db } = runner;
    const queues = this.queues();
    const report = { visited: 0, errors: 0, expired: 0, forgotten: 0, attention: { count: 0, oldestMs: 0 } };
    await checkIn(db);
    await this.afterLoss.pass(queues, taskQueue && sync ? { taskQueue, history: sync.history } : undefined);
    const receivers = receiversOf(runner.steps.values());
    if (receivers.length > 0) await reviewReceivers(db, receivers);
    // What falls due during the pass waits for the next, so a pass always ends.
    const cutoff = await databaseTime(db);
    const busy = await queuesWithWork(db, queues, cutoff, this.valuesMs, this.keysMs);
    // After the cutoff, so that it has every version that has run a saga which is due.
    const reconcilers =
      taskQueue && sync
        ? new Reconcilers(sync, taskQueue, version, await sync.workers.reconcilers(taskQueue))
        : undefined;

    for (const queue of [...busy, null]) {
      while (!this.stopped) {
        if (this.visits.size >= MOST_VISITS_AT_ONCE) await Promise.race(this.visits.values());
        const ids = await holdDue(db, queue, cutoff, VISIT_BATCH, reconcilers?.others);
        report.visited += ids.length;
        await within(Promise.all(ids.map((id) => this.begin(id, report, reconcilers))), BATCH_PATIENCE_MS);
        if (ids.length < VISIT_BATCH) break;
      }
    }
    await this.runErrands(cutoff, report, reconcilers);
    this.beginErasures(cutoff, report);
    if (sync)
      await flagUnpolled(db, sync, this.context, workerSince ? taskQueue : undefined).catch(this.context.onError);
    for (const queue of busy) {
      report.expired += await this.drain((limit) => expireValues(db, queue, this.valuesMs, limit));
      const { keysMs } = this;
      if (keysMs !== undefined) report.forgotten += await this.drain((limit) => forgetKeys(db, queue, keysMs, limit));
    }
    return report;
  }

  private async runErrands(cutoff: string, report: PassReport, reconcilers: Reconcilers | undefined): Promise<void> {
    const { runner, taskQueue, onError } = this.context;
    while (taskQueue && !this.stopped) {
      if (this.visits.size >= MOST_VISITS_AT_ONCE) await Promise.race(this.visits.values());
      const errands = await takeErrands(runner.db, taskQueue, cutoff, VISIT_BATCH, reconcilers?.others ?? []);
      const running = errands.map((errand) => {
        const name = `${errand.kind} ${errand.key}`;
        const work =
          this.visits.get(name) ??
          runErrand(runner, errand, reconcilers)
            .catch((error: unknown) => ((report.errors += 1), onError(error, errand.sagaId)))
            .finally(() => this.visits.delete(name));
        this.visits.set(name, work);
        return work;
      });
      await within(Promise.all(running), BATCH_PATIENCE_MS);
      if (errands.length < VISIT_BATCH) break;
    }
  }

  /** Beside the passes, because a large scope takes long. */
  private beginErasures(cutoff: string, report: PassReport): void {
    const { runner, sync, taskQueue, onError } = this.context;
    if (!taskQueue || !sync) return;
    this.erasing ??= finishErasures(runner.db, sync.workflows, {
      queue: taskQueue,
      cutoff,
      isStopped: () => this.stopped,
    })
      .catch((error: unknown) => {
        report.errors += 1;
        onError(error);
      })
      .finally(() => (this.erasing = undefined));
  }

  private begin(id: string, report: PassReport, reconcilers: Reconcilers | undefined): Promise<void> {
    const errors: unknown[] = [];
    const onError = (error: unknown): void => {
      report.errors += 1;
      this.context.onError(error, id);
      errors.push(error);
    };
    // The saga stays due. If this fails too, the hold runs out by itself.
    const letGo = () => endVisit(this.context.runner.db, id, null, null).catch(() => undefined);
    // A visit that is just ending has given up its own hold already, and knows nothing of this one.
    const earlier = this.visits.get(id);
    if (earlier) return earlier.then(letGo);

    const running = visit({ ...this.context, onError }, id, reconcilers)
      .catch((error: unknown) => {
        onError(error);
        return letGo();
      })
      .then(() => noticeIfUnreadable(this.context.runner.db, id, ...errors))
      .finally(() => this.visits.delete(id));
    this.visits.set(id, running);
    return running;
  }

  private async drain(batch: (limit: number) => Promise<number>): Promise<number> {
    let total = 0;
    for (let batches = 0; batches < MOST_RETENTION_BATCHES && !this.stopped; batches++) {
      const count = await batch(RETENTION_BATCH);
      total += count;
      if (count < RETENTION_BATCH) break;
    }
    return total;
  }
}
