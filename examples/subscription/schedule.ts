import type { Client, ScheduleHandle } from '@temporalio/client';
import type { renew } from './workflows';

/** Bills a subscription at midnight UTC on the first of each month. */
export const scheduleRenewals = (
  temporal: Client,
  subscriptionId: string,
  taskQueue: string,
): Promise<ScheduleHandle> =>
  temporal.schedule.create<typeof renew>({
    scheduleId: `renew-${subscriptionId}`,
    spec: { calendars: [{ dayOfMonth: 1 }] },
    // By default a month would be skipped while the last one's saga waits, for a person say.
    policies: { overlap: 'ALLOW_ALL' },
    action: { type: 'startWorkflow', workflowType: 'renew', args: [subscriptionId], taskQueue },
  });
