// What Temporal's histories hold of a saga, read without the engine's help.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import type { Loss, Taken } from './loss';

interface Event {
  at: number;
  /** The activity that it schedules, or that its marker records. Otherwise the event's type. */
  name: string;
  /** An ordinary activity's input, or an inline one's result. */
  text: string;
  isScheduled: boolean;
}

const textOf = (payloads: Payload[] | null | undefined) =>
  (payloads ?? []).map(({ data }) => Buffer.from(data ?? []).toString()).join();

/** The events of all of a saga's runs. */
export async function historyOf(temporal: Client, workflowId: string): Promise<Event[]> {
  // The list lags, so the latest run is asked for by name too.
  const runs = new Set<string | undefined>([undefined]);
  for await (const { runId } of temporal.workflow.list({ query: `WorkflowId = "${workflowId}"` })) runs.add(runId);

  const events = new Map<string, Event>();
  for (const runId of runs) {
    const history = await temporal.workflow
      .getHandle(workflowId, runId)
      .fetchHistory()
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
    for (const event of history?.events ?? []) {
      const { activityTaskScheduledEventAttributes: activity, markerRecordedEventAttributes: marker } = event;
      const at = Number(event.eventTime?.seconds) * 1000 + Number(event.eventTime?.nanos) / 1e6;
      const text = textOf(
        activity?.input?.payloads ?? Object.values(marker?.details ?? {}).flatMap((one) => one.payloads ?? []),
      );
      const type = Object.keys(event).find((field) => field.endsWith('EventAttributes')) ?? '';
      const name = activity?.activityType?.name ?? /"activity_type":"(.*?)"/.exec(text)?.[1] ?? type;
      events.set(`${at} ${event.eventId}`, { at, name, text, isScheduled: !!activity });
    }
  }
  return [...events.values()].sort((a, b) => a.at - b.at);
}

/** What the latest run is waiting for. */
export async function pendingIn(temporal: Client, workflowId: string) {
  const { raw } = await temporal.workflow.getHandle(workflowId).describe();
  return { at: new Date(), task: raw.pendingWorkflowTask, activities: raw.pendingActivities };
}

/** Finds the lost rows and endings that no history had at the time of the loss. */
export async function findUnwitnessed(temporal: Client, { to, sagas }: Loss): Promise<Loss['unwitnessed']> {
  const found: Loss['unwitnessed'] = { sagas: [], keys: [], endings: [] };
  const read = (saga: Taken): Promise<Event[]> =>
    historyOf(temporal, saga.workflowId).catch(() => sleep(1000).then(() => read(saga)));

  for (const saga of sagas.filter(({ gone, ending }) => gone.length > 0 || ending)) {
    const events = saga.hadWorkflow ? (await read(saga)).filter(({ at }) => at <= to) : [];
    const isEndingKnown =
      saga.ending === 'completed' ? events.some(({ name }) => name === 'stepkey.complete') : saga.hadWorkflow;
    const isReopened = saga.ending && !isEndingKnown;
    const unknown = saga.gone.filter(
      ({ key, activity, about }) =>
        isReopened ||
        !events.some(({ name, text, isScheduled }) => name === activity && text.includes(isScheduled ? about : key)),
    );
    found.keys.push(...unknown.map(({ key }) => key));
    if (isReopened) found.endings.push(saga.id);
    if (isReopened || unknown.length > 0) found.sagas.push(saga.id);
  }
  return found;
}
