import { RUN_COMPLETED, type SagaConcern } from '../core/attention';
import { Refused, Unavailable } from '../core/errors';
import { hasWorkflow } from '../core/identity';
import { hasEnded } from '../core/outcome';
import { printable } from '../core/text';
import { liftBlocks, putBlock } from '../ledger/blocks';
import type { Database, Sql } from '../ledger/database';
import { readQueue } from '../ledger/queues';
import { fenceSaga, readSagaInput, readRecord, readSaga } from '../ledger/sagas';
import { readSigns } from '../ledger/workers';
import { flagOf, isUnfinished } from '../model/facts';
import type { SagaRow } from '../model/rows';
import { isOpen } from '../temporal/run-status';
import type { Workflows, WorkflowState } from '../temporal/workflows';
import { History, isOurs } from './history';
import { whyUnserved } from './unserved';
import { rouse, show, type Liveness } from './wake';
import { Workers } from './workers';

/** A few tries that time out are workers that died or are overloaded. More are a task that no worker can finish. */
const MOST_TASK_TRIES = 9;
const TIMES_OUT = "Its tasks time out. The worker's log may say why.";

const STOPPED_FROM_OUTSIDE: Partial<Record<WorkflowState['status'], string>> = {
  TERMINATED: 'was terminated',
  TIMED_OUT: 'timed out',
};

export const takenBy = (id: string, other: string): Refused =>
  new Refused(`A workflow with the id ${id} is running for ${other}. Give each ledger its own Temporal namespace.`);

/** Keeps a saga's workflow in step with the ledger. Every operation here is safe to repeat and to race. */
export class Sync {
  readonly workers: Workers;
  readonly history: History;

  constructor(
    private readonly db: Database,
    readonly workflows: Workflows,
  ) {
    this.workers = new Workers(workflows, (queue) => readSigns(db, queue));
    this.history = new History(db, workflows, this.workers);
  }

  /** Whether this process can write into a history on `queue` as its workers would. */
  async canEncodeFor(queue: string, sql: Sql = this.db): Promise<boolean> {
    return this.workflows.encodes || !(await readQueue(sql, queue)).encoded;
  }

  async requireConverter(queue: string, sql: Sql = this.db): Promise<void> {
    if (await this.canEncodeFor(queue, sql)) return;
    throw new Refused(
      `The workers of task queue ${printable(queue)} have a payload codec, and this process has none, so it would put plain text in the history. Give it their dataConverter, in stepkey.config.ts or to connect.`,
    );
  }

  /** The saga's latest run. If another ledger's run has the id, `other` names that ledger while the run is open. */
  async runOf(saga: SagaRow, given?: WorkflowState): Promise<{ state?: WorkflowState | undefined; other?: string }> {
    const state = given ?? (await this.workflows.state(saga.id));
    if (!state || isOurs(state, await this.db.id(), saga.queue)) return { state };
    const other = state.ledger
      ? `ledger ${state.ledger}`
      : `another ledger, on task queue ${printable(state.taskQueue)}`;
    return isOpen(state) ? { other } : {};
  }

  /** See `Workflows.start`. */
  async start(saga: SagaRow, input: unknown, how: 'first' | 'again' | 'replace'): Promise<boolean> {
    return this.workflows.start(saga, input, await this.db.id(), how);
  }

  /** Passes a change in the ledger on to the workflow now. If this process cannot, a worker's reconciler does it later. */
  async tell(id: string): Promise<void> {
    try {
      const saga = await readSaga(this.db, id);
      if (!hasWorkflow(saga) || !isUnfinished(saga) || saga.leased || !(await this.canEncodeFor(saga.queue))) return;
      const workflow = await this.check(id);
      if (!workflow.run) return;
      const found = await readRecord(this.db, id);
      await show(this.db, this.workflows, found, workflow.run);
      await rouse(this.workflows, found, workflow);
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
    }
  }

  recall = (id: string): Promise<void> => this.history.recall(id);

  /**
   * Starts the workflow if the saga's starter died before it could. Also records what only the workflow's own state can
   * show.
   */
  async check(id: string): Promise<Liveness> {
    const latest = await this.workflows.state(id);
    // Read second: a workflow ends its saga before it closes, so a closed workflow and an open saga mean abandoned.
    const saga = await readSaga(this.db, id);
    if (!isUnfinished(saga)) return { alive: false };
    // This row may be that of a repeated start, whose caller should hear of the first.
    if (saga.needsRecovery && !saga.started && latest) await this.history.readmit(latest);
    // What the ledger says of it cannot be acted on yet, or its direct run needs no workflow.
    if (saga.needsRecovery || saga.leased) return { alive: true };
    const { state, other } = latest ? await this.runOf(saga, latest) : {};
    await this.forgetClosedRuns(saga, state);
    if (other) {
      await this.observe(saga, { reason: 'other-ledger', detail: other });
      return { alive: false, other };
    }
    if (!state || !isOpen(state)) return this.withoutWorkflow(saga, state, latest?.runId);

    // A new event resets the count of attempts, so once flagged, the history alone decides.
    const flagged = !!flagOf(saga, 'stuck');
    const suspect = state.taskAttempt > (flagged ? 0 : 1);
    const { bug, timeouts } = suspect ? await this.workflows.taskFailures(id, state.runId) : { timeouts: 0 };
    const timesOut = timeouts > 0 && (flagged || timeouts + state.taskAttempt > MOST_TASK_TRIES);
    const why =
      bug || (timesOut ? TIMES_OUT : state.failing?.length && (await whyUnserved(this.workflows, state, flagged)));
    if (why) {
      await this.unstick(saga, state, why);
      return { alive: true, state };
    }
    await this.observe(saga, null);
    return { alive: true, state, run: { id: state.runId, timeouts }, resting: state.resting };
  }

  private async withoutWorkflow(saga: SagaRow, last: WorkflowState | undefined, latestRun?: string): Promise<Liveness> {
    // A reversal gets a run of its own. If that one was stopped in its turn, a person is told, as for any other.
    if (saga.reversing && !(last?.restarted && last.status !== 'COMPLETED')) {
      await this.start(saga, await readSagaInput(this.db, saga.id), 'again');
      return { alive: true };
    }
    // The saga may have run, in commits that were lost, and this row be that of a repeated start.
    if (!saga.started && last && (await this.history.readmit(last))) return { alive: true };
    // A closed run that never marked the saga started was someone else's, unless it was stopped from outside.
    const stopped = last && last.status in STOPPED_FROM_OUTSIDE && (last.closedAt ?? Infinity) >= saga.createdAt;
    if (!saga.started && !stopped) {
      await this.start(saga, await readSagaInput(this.db, saga.id), latestRun ? 'again' : 'first');
      if (flagOf(saga, 'other-ledger')) await this.observe(saga, null);
      return { alive: true };
    }
    // A run may have begun between the two reads: the first one, or an operator's. That is no reason to page anyone.
    if ((await this.workflows.state(saga.id))?.runId !== latestRun) return { alive: true };
    const isTold = !!flagOf(saga, 'abandoned');
    const hasCompleted = last?.status === 'COMPLETED';
    const mayHaveEnded = last && !isTold && !hasEnded(saga.status) && (hasCompleted || last.status === 'FAILED');
    if (mayHaveEnded && (await this.history.hasLostEnding(last))) return { alive: true };
    // Temporal deletes a closed workflow in time. That is no news, and must not page again or outdate the remedies.
    if (!last && isTold) return { alive: false };
    const detail = hasCompleted
      ? RUN_COMPLETED
      : last
        ? (STOPPED_FROM_OUTSIDE[last.status] ?? 'closed')
        : 'was deleted';
    await this.observe(saga, { reason: 'abandoned', detail });
    return { alive: false };
  }

  /** The workflow's code fails. If the saga is to be rolled back, that needs none of the body. Otherwise it is stuck. */
  private async unstick(seen: SagaRow, state: WorkflowState, bug: string): Promise<void> {
    const stop = seen.status === 'running' && seen.failure;
    const saga = stop ? (await fenceSaga(this.db, seen.id, stop)).saga : seen;
    if ((saga.status === 'compensating' || saga.reversing) && !state.restarted) await this.restart(saga, 'replace');
    // With no worker to run it, its code is not what holds it up.
    else if (flagOf(saga, 'unpolled')) await this.observe(saga, null);
    else await this.observe(saga, { reason: 'stuck', detail: bug, ...(state.isPinned && { pinned: true }) });
  }

  /** Starts a new run, which takes up whatever the ledger says is left. */
  async restart(saga: SagaRow, how: 'again' | 'replace'): Promise<void> {
    const { other } = await this.runOf(saga);
    if (other) throw takenBy(saga.id, other);
    await this.requireConverter(saga.queue);
    await this.start(saga, await readSagaInput(this.db, saga.id), how);
    await this.forgetRun(saga);
  }

  /** Ends the saga's run, if it has one that is open. */
  async terminate(saga: SagaRow, why: string): Promise<void> {
    const { state } = await this.runOf(saga);
    if (state && isOpen(state)) await this.workflows.terminate(state, why);
  }

  /** A new run has been started, so what was seen of the last one says nothing. `saga` is as it was read before that. */
  async forgetRun(saga: SagaRow): Promise<void> {
    for (const kind of ['workflow', 'workers'] as const) await liftBlocks(this.db, saga.id, { kind });
    for (const runId of blockedRuns(saga)) await liftBlocks(this.db, saga.id, { runId });
  }

  /** A request goes when its run does. `seen` is the saga's latest run, as of just before `saga` was read. */
  private async forgetClosedRuns(saga: SagaRow, seen: WorkflowState | undefined): Promise<void> {
    const allBut = (latest: WorkflowState | undefined): string[] =>
      blockedRuns(saga).filter((runId) => !isOpen(latest) || runId !== latest?.runId);
    if (allBut(seen).length === 0) return;
    // Asked again, since a newer run may have begun and been blocked between those two reads.
    for (const runId of allBut(await this.workflows.state(saga.id))) await liftBlocks(this.db, saga.id, { runId });
  }

  /** Records what is wrong with the saga's workflow, or that nothing is. */
  private async observe({ id, attention }: SagaRow, concern: SagaConcern | null): Promise<void> {
    if (concern) await putBlock(this.db, id, { kind: 'workflow' }, concern);
    else if (attention.length > 0) await liftBlocks(this.db, id, { kind: 'workflow' });
  }
}

const blockedRuns = ({ attention }: SagaRow): string[] => [...new Set(attention.flatMap(({ run }) => run?.id ?? []))];
