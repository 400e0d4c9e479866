import { defineSearchAttributeKey } from '@temporalio/common';
import { ApplicationFailure, workflowInfo } from '@temporalio/workflow';
import { runSaga } from 'stepkey/workflow';
import { billMonth } from './saga';

export { billMonth };

const SCHEDULED_FOR = defineSearchAttributeKey('TemporalScheduledStartTime', 'DATETIME');

/** What the Schedule starts. The month is the one that it was due in, and not the one in which it happens to run. */
export async function renew(subscriptionId: string) {
  const due = workflowInfo().typedSearchAttributes.get(SCHEDULED_FOR);
  if (!due) throw ApplicationFailure.nonRetryable('Start renew from its Schedule, by a backfill or a trigger.');
  const month = due.toISOString().slice(0, 7);
  return { month, outcome: await runSaga(billMonth, { subscriptionId, month }) };
}
