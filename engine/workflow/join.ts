// How a parent puts its request to the ledger. Unlike a saga's own requests, these end when their scope is cancelled.
import { CancellationScope, scheduleActivity, sleep } from '@temporalio/workflow';
import { JOIN, type JoinReply, type JoinRequest } from '../core/join';
import { POLICY, replyOf } from './schedule';

export interface Route {
  /** The saga's queue. Its workers have the ledger, and the parent's own need not. */
  taskQueue: string;
  summary: string;
}

/**
 * One activity, whose attempts add nothing to the history however long it waits. It is never a local one: those hold
 * the parent's workflow task open, and a parent with many children would always have one running.
 */
export async function join(request: JoinRequest, route: Route): Promise<JoinReply> {
  const scope = CancellationScope.current();
  for (;;) {
    const options = { ...POLICY, ...route, cancellationType: 'TRY_CANCEL' } as const;
    const reply = await replyOf<JoinReply>(scheduleActivity(JOIN, [request], options));
    if (reply) return reply;
    // In a cancelled scope this throws the cancel. Any other failure says nothing about the saga.
    await (scope.consideredCancelled ? scope.cancelRequested : sleep('1s'));
  }
}
