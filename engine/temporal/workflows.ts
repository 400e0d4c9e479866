// This folder has the calls that clients and reconcilers make to the Temporal service, and the settings for connecting
// to it.
import {
  ActivityNotFoundError,
  Client,
  isGrpcServiceError,
  QueryNotRegisteredError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  type WorkflowExecutionDescription,
  type WorkflowExecutionInfo,
  type WorkflowExecutionStatusName,
} from '@temporalio/client';
import {
  defaultPayloadConverter,
  defineSearchAttributeKey,
  type Payload,
  type PayloadCodec,
  type ProtoFailure,
  tsToMs,
} from '@temporalio/common';
import { iso } from '../core/duration';
import { ignoring, Unavailable } from '../core/errors';
import { fingerprint } from '../core/identity';
import { ATTENTION_ATTRIBUTE, CONCEALED, STATUS_ATTRIBUTE, WAKE_SIGNAL, type Wake } from '../core/protocol';
import { messageOf, printable } from '../core/text';
import { exchangesOf, memoKeyOf, LOG_QUERY, ledgerInMemo, type Exchange } from '../core/witness';
import type { SagaRow } from '../model/rows';
import { WAITING, type RestNote } from './rest';
import { versionOfRun, versionsOfQueue, type QueueVersions, type RunVersion } from './versions';

const ANSWER_TIMEOUT_MS = 15_000;
const STATUS = defineSearchAttributeKey(STATUS_ATTRIBUTE, 'KEYWORD');
/** Marks a run that was started only to roll back or to reverse, so that it is not replaced in its turn. */
const RESTARTED = 'stepkeyRestarted';

const ON_CONFLICT = { first: 'FAIL', again: 'USE_EXISTING', replace: 'TERMINATE_EXISTING' } as const;

function rootOf(error: unknown): unknown {
  const { cause } = Object(error) as Error;
  return isGrpcServiceError(error) || !cause ? error : rootOf(cause);
}

export function temporalUnavailable(error: unknown): Unavailable {
  const root = rootOf(error);
  return new Unavailable(
    `Temporal is not available (${printable(messageOf(root), 200)}). Check that it is running, and check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE.`,
    { cause: error },
  );
}

export interface RunInfo {
  id: string;
  runId: string;
  status: WorkflowExecutionStatusName;
  startedAt: number;
  closedAt: number | undefined;
  taskQueue: string;
  /** The ledger that started it. Absent if 0.1.0 did, or Temporal's own tools. */
  ledger: string | undefined;
  restarted: boolean;
}

export interface WorkflowState extends RunInfo, RunVersion {
  /** The attempt of its pending workflow task, or 0 if it has none. */
  taskAttempt: number;
  /** Since when a task of it has been ready on its own queue, and no worker has taken it. */
  taskWaitsSince?: number | undefined;
  resting: Resting[];
  failing?: Failing[];
}

/** An activity whose last attempt threw something other than a wait. */
export interface Failing {
  activityId: string;
  type: string;
  attempt: number;
  message(): Promise<string>;
}

/** An activity that is between two attempts, and has left a note. */
export interface Resting extends RestNote {
  activityId: string;
  /** When its last attempt ended. */
  since: number;
}

const infoOf = ({
  workflowId,
  runId,
  status,
  startTime,
  closeTime,
  taskQueue,
  memo,
}: Omit<WorkflowExecutionInfo, 'raw'>): RunInfo => ({
  id: workflowId,
  runId,
  status: status.name,
  startedAt: startTime.getTime(),
  closedAt: closeTime?.getTime(),
  taskQueue,
  ledger: ledgerInMemo(memo),
  restarted: RESTARTED in (memo ?? {}),
});

/** Reads every value as null. Only a memo's keys matter here, and its values may be under somebody else's codec. */
const WITHOUT_VALUES: PayloadCodec = {
  encode: (payloads) => Promise.resolve(payloads),
  decode: (payloads) => Promise.resolve(payloads.map(() => defaultPayloadConverter.toPayload(null))),
};

const [WORKFLOW_TASKS, ACTIVITY_TASKS] = [1, 2];
/** The state of a pending activity, or workflow task, that no worker is running. */
const SCHEDULED = 1;
/**
 * gRPC's answer to a query that no worker was given. It does not say why: the run's code fails, it closed before its
 * first task, its queue had no poller of late, or its version has drained.
 */
const FAILED_PRECONDITION = 9;
const NOT_FOUND = 5;
const ifNotFound = ignoring(WorkflowNotFoundError);

function taskWaitsSince({ raw, status, taskQueue }: WorkflowExecutionDescription): number | undefined {
  // A paused run hands out no tasks.
  if (status.name !== 'RUNNING') return undefined;
  const isScheduled = ({ state }: { state?: unknown }): boolean => Number(state) === SCHEDULED;
  const activities = (raw.pendingActivities ?? [])
    .filter((one) => isScheduled(one) && one.activityOptions?.taskQueue?.name === taskQueue)
    .map((one) => one.nextAttemptScheduleTime ?? one.scheduledTime);
  const task = raw.pendingWorkflowTask;
  const times = [...activities, ...(task && isScheduled(task) ? [task.scheduledTime] : [])];
  return times.length > 0 ? Math.min(...times.map((time) => Number(time?.seconds) * 1000)) : undefined;
}

/** A string in a visibility query. */
const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;

/** All that the engine asks of the Temporal service about a saga's workflow. */
export class Workflows {
  private readonly inspector: Client;
  private searchable: Promise<boolean> | undefined;

  /** `eager` hands a new workflow's first task straight to a worker that shares the client's connection. */
  constructor(
    readonly client: Client,
    private readonly eager = false,
  ) {
    const { connection, options } = client;
    this.inspector = new Client({
      connection,
      namespace: options.namespace,
      dataConverter: { payloadCodecs: [WITHOUT_VALUES] },
    });
  }

  get namespace(): string {
    return this.client.options.namespace;
  }

  /** Every call has a deadline, and fails with one plain line. */
  async call<T>(request: () => Promise<T>): Promise<T> {
    try {
      return await this.client.withDeadline(Date.now() + ANSWER_TIMEOUT_MS, request);
    } catch (error) {
      if (error instanceof WorkflowNotFoundError || error instanceof WorkflowExecutionAlreadyStartedError) throw error;
      throw temporalUnavailable(error);
    }
  }

  /**
   * `first` never makes a second run under the id, and answers false if it would have. `again` follows a closed run.
   * `replace` terminates a running one. A needless run is harmless: it finds what the ledger has.
   */
  async start(saga: SagaRow, input: unknown, ledgerId: string, how: 'first' | 'again' | 'replace'): Promise<boolean> {
    // Set here, it saves the workflow an update of the visibility store.
    const searchable = await (this.searchable ??= this.hasSearchAttributes());
    const parent = saga.dispatch?.parent;
    try {
      await this.call(() =>
        this.client.workflow.start(saga.name, {
          workflowId: saga.id,
          taskQueue: saga.queue,
          priority: saga.dispatch?.priority,
          // With its parent, so that a child whose record is lost still says whose it is.
          args: saga.scope || parent ? [input, { scope: saga.scope || undefined, parent }] : [input],
          workflowIdReusePolicy: how === 'first' ? 'REJECT_DUPLICATE' : 'ALLOW_DUPLICATE',
          workflowIdConflictPolicy: ON_CONFLICT[how],
          memo: { [memoKeyOf(ledgerId)]: true, ...(saga.status !== 'running' && { [RESTARTED]: true }) },
          typedSearchAttributes: searchable ? [{ key: STATUS, value: saga.status }] : undefined,
          requestEagerStart: this.eager && how === 'first',
        }),
      );
      return true;
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
      throw error;
    }
  }

  /** Asks by using them in a query, which needs no operator rights and so works on Temporal Cloud too. */
  hasSearchAttributes(): Promise<boolean> {
    const query = `${STATUS_ATTRIBUTE} = 'none' AND ${ATTENTION_ATTRIBUTE} = 'none'`;
    return this.call(() => this.client.workflow.count(query)).then(
      () => true,
      () => false,
    );
  }

  /** Whether what this client writes into a history passes through a codec. */
  get encodes(): boolean {
    return this.client.options.loadedDataConverter.payloadCodecs.length > 0;
  }

  /** The latest run under this id. */
  async state(workflowId: string): Promise<WorkflowState | undefined> {
    const found = await this.call(() => this.inspector.workflow.getHandle(workflowId).describe()).catch(ifNotFound);
    if (!found) return undefined;
    const resting: Resting[] = [];
    const failing: Failing[] = [];
    for (const pending of found.raw.pendingActivities ?? []) {
      const { activityType, attempt, state, lastFailure, lastAttemptCompleteTime } = pending;
      if (!lastFailure?.applicationFailureInfo) continue;
      const { type, details } = lastFailure.applicationFailureInfo;
      const activityId = pending.activityId ?? '';
      if (type !== WAITING) {
        const message = () => this.messageIn(lastFailure);
        failing.push({ activityId, type: activityType?.name ?? '', attempt: attempt ?? 0, message });
      } else if (Number(state) === SCHEDULED) {
        const note = (await this.decode(details?.payloads?.[0])) as RestNote | undefined;
        if (note) resting.push({ ...note, activityId, since: Number(lastAttemptCompleteTime?.seconds) * 1000 });
      }
    }
    const tasks = { taskAttempt: found.raw.pendingWorkflowTask?.attempt ?? 0, taskWaitsSince: taskWaitsSince(found) };
    return { ...infoOf(found), ...versionOfRun(found.raw), ...tasks, resting, failing };
  }

  /**
   * The runs under some ids, or those started on a queue in an interval. The list can lag by some seconds, and Temporal
   * allows few such calls a second.
   */
  async *runs(of: { ids: string[] } | { taskQueue: string; from: number; to: number }): AsyncGenerator<RunInfo> {
    const time = (ms: number): string => quoted(iso(ms));
    const query =
      'ids' in of
        ? `WorkflowId IN (${of.ids.map(quoted).join(', ')})`
        : `TaskQueue = ${quoted(of.taskQueue)} AND StartTime BETWEEN ${time(of.from)} AND ${time(of.to)}`;
    const runs = this.inspector.workflow.list({ query })[Symbol.asyncIterator]();
    for (let next; !(next = await this.call(() => runs.next())).done;) yield infoOf(next.value);
  }

  /**
   * All that a run has asked of its ledger and been told. A worker replays the run to answer, even a closed one.
   * Nothing, if the run is gone, is no saga, does not replay, or has no worker to answer just now.
   */
  async exchanges({ id, runId }: Pick<RunInfo, 'id' | 'runId'>): Promise<Exchange[] | undefined> {
    const handle = this.client.workflow.getHandle(id, runId);
    let log = '';
    try {
      for (let page; page !== ''; log += page)
        page = await this.call(() => handle.query<string, [number]>(LOG_QUERY, log.length));
    } catch (error) {
      const root = rootOf(error);
      const isRefusal =
        root instanceof QueryNotRegisteredError ||
        (isGrpcServiceError(root) && Number(root.code) === FAILED_PRECONDITION);
      if (isRefusal || error instanceof WorkflowNotFoundError) return undefined;
      throw error;
    }
    return exchangesOf(log);
  }

  /** How many things the run waits for: its own task, activities, children, and the timers that are due within `ms`. */
  async countAwaited({ id, runId }: Pick<RunInfo, 'id' | 'runId'>, ms: number): Promise<number> {
    const { raw, historyLength } = await this.call(() => this.inspector.workflow.getHandle(id, runId).describe());
    const pending = [raw.pendingWorkflowTask, raw.pendingActivities, raw.pendingChildren, raw.pendingNexusOperations];
    let count = pending.flatMap((some): unknown => some ?? []).length;
    const over = new Set<unknown>();
    for await (const event of this.eventsBackwards(id, runId)) {
      // Only the history has the timers. It is taken as it was when described, or a branch could slip between the two.
      if (Number(event.eventId) > historyLength) continue;
      over.add((event.timerFiredEventAttributes ?? event.timerCanceledEventAttributes)?.timerId);
      const timer = event.timerStartedEventAttributes;
      if (!timer || over.has(timer.timerId)) continue;
      if (tsToMs(event.eventTime) + tsToMs(timer.startToFireTimeout) <= Date.now() + ms) count += 1;
    }
    return count;
  }

  async wake({ id, runId }: Pick<RunInfo, 'id' | 'runId'>, wake: Wake): Promise<void> {
    await this.call(() => this.client.workflow.getHandle(id, runId).signal(WAKE_SIGNAL, wake)).catch(ifNotFound);
  }

  /** Completes the activity with no reply, which a saga's workflow takes as its cue to ask again. */
  async rouse({ id, runId }: Pick<RunInfo, 'id' | 'runId'>, { activityId }: Resting): Promise<void> {
    await this.call(() =>
      this.client.activity.complete({ workflowId: id, runId, activityId }, null).catch(ignoring(ActivityNotFoundError)),
    );
  }

  async terminate({ id, runId }: RunInfo, reason: string): Promise<void> {
    await this.call(() => this.client.workflow.getHandle(id, runId).terminate(reason)).catch(ifNotFound);
  }

  /** Temporal removes the history a moment later. A run that is still open is terminated first. */
  async delete({ id, runId }: RunInfo): Promise<void> {
    const request = { namespace: this.namespace, workflowExecution: { workflowId: id, runId } };
    await this.call(() =>
      this.client.workflowService.deleteWorkflowExecution(request).catch((error: unknown) => {
        if (!isGrpcServiceError(error) || Number(error.code) !== NOT_FOUND) throw error;
      }),
    );
  }

  /** Throws unless the namespace can be reached. */
  async checkNamespace(): Promise<void> {
    await this.call(() => this.client.workflowService.describeNamespace({ namespace: this.namespace }));
  }

  /** Settles when the latest run closes, or cannot be listened to any longer. */
  async closing(id: string, signal: AbortSignal, listenMs: number): Promise<true> {
    const { client } = this;
    const listen = () => client.withDeadline(Date.now() + listenMs, () => client.workflow.result(id));
    await client.withAbortSignal(signal, listen).catch(() => undefined);
    return true;
  }

  /** Pollers that were last seen before `since` are left out. Temporal lists one for minutes after it has gone. */
  async describeQueue(name: string, since: number): Promise<QueueVersions> {
    const describe = (taskQueueType: number) => {
      const request = { namespace: this.namespace, taskQueue: { name }, taskQueueType };
      return this.call(() => this.client.workflowService.describeTaskQueue(request));
    };
    return versionsOfQueue(...(await Promise.all([describe(WORKFLOW_TASKS), describe(ACTIVITY_TASKS)])), since);
  }

  /** As the server gives it, which may be not at all. */
  async serverVersion(): Promise<string> {
    return (await this.call(() => this.client.workflowService.getSystemInfo({}))).serverVersion;
  }

  /** Whether any worker has begun a task of this run. */
  async hasRun({ id, runId }: RunInfo): Promise<boolean> {
    for await (const event of this.eventsBackwards(id, runId))
      if (event.workflowTaskStartedEventAttributes) return true;
    return false;
  }

  /** What history says of the workflow tasks since the last that completed: the latest bug, or else how many timed out. */
  async taskFailures(id: string, runId: string): Promise<{ bug?: string; timeouts: number }> {
    let timeouts = 0;
    for await (const event of this.eventsBackwards(id, runId)) {
      const failed = event.workflowTaskFailedEventAttributes;
      // A reset, too, writes a failed task.
      if (event.workflowTaskCompletedEventAttributes || failed?.newRunId) break;
      if (failed?.failure) return { bug: await this.messageIn(failed.failure), timeouts };
      if (event.workflowTaskTimedOutEventAttributes) timeouts += 1;
    }
    return { timeouts };
  }

  /** Resets the run to the task that began at event `at`, or to its last. False if it never completed one. */
  async reset(id: string, runId: string, at = Infinity): Promise<boolean> {
    let point;
    for await (const { eventId, workflowTaskCompletedEventAttributes: task } of this.eventsBackwards(id, runId)) {
      if (!task) continue;
      point = eventId;
      if (Number(task.startedEventId) <= at) break;
    }
    if (!point) return false;
    const request = {
      namespace: this.client.options.namespace,
      workflowExecution: { workflowId: id, runId },
      workflowTaskFinishEventId: point,
      reason: 'Resumed through stepkey',
      // Two operators who resume the same run make one reset.
      requestId: fingerprint(['resume', runId]).slice(0, 32),
    };
    await this.call(() => this.client.workflowService.resetWorkflowExecution(request));
    return true;
  }

  /** A failure converter, or `concealed`, may have moved the message into a payload, which the codecs have then encoded. */
  private async messageIn({ message, encodedAttributes, cause }: ProtoFailure): Promise<string> {
    const { type, details } = cause?.applicationFailureInfo ?? {};
    const encoded = type === CONCEALED ? details?.payloads?.[0] : encodedAttributes;
    if (!encoded) return messageOf(message);
    return messageOf((await this.decode(encoded)) ?? 'Its error is encoded, and this process cannot decode it.');
  }

  /** Nothing, if this client's converter cannot read it. */
  private async decode(payload: Payload | undefined): Promise<unknown> {
    const { payloadCodecs, payloadConverter } = this.client.options.loadedDataConverter;
    if (!payload) return undefined;
    try {
      let payloads = [payload];
      for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads);
      return payloadConverter.fromPayload(payloads[0] ?? {});
    } catch {
      return undefined;
    }
  }

  private async *eventsBackwards(workflowId: string, runId: string) {
    const request = { namespace: this.client.options.namespace, execution: { workflowId, runId }, maximumPageSize: 50 };
    for (let nextPageToken: Uint8Array | undefined; nextPageToken?.length !== 0;) {
      const page = await this.call(() =>
        this.client.workflowService.getWorkflowExecutionHistoryReverse({ ...request, nextPageToken }),
      );
      yield* page.history?.events ?? [];
      nextPageToken = page.nextPageToken;
    }
  }
}
