// How a parent puts its request to the ledger. Unlike a saga's own requests, these end when their scope is cancelled.
import { CancellationScope, scheduleActivity, scheduleLocalActivity, sleep, workflowInfo } from '@temporalio/workflow';
import { JOIN, type JoinReply, type JoinRequest } from '../core/join';
import type { Later } from '../core/protocol';
import { LOCAL_POLICY, MARKER_OVERHEAD, MAX_MARKER_BYTES, POLICY, replyOf } from './schedule';

// Module state is per workflow run.
let markerBytes = 0;
let lastLocal: Promise<unknown> = Promise.resolve();

export interface Route {
  /** The saga's queue. Its workers have the ledger, and the parent's own need not. */
  taskQueue: string;
  summary: string;
}

/** Tries a local activity first, which costs one event. */
export async function join(request: JoinRequest, route: Route): Promise<JoinReply> {
  if (route.taskQueue === workflowInfo().taskQueue) {
    // One at a time: the order in which concurrent local activities resolve can differ on replay.
    const local = lastLocal.then(() => joinLocally(request, route));
    lastLocal = local.catch(() => undefined);
    const reply = await local;
    if (reply && reply.is !== 'later') return reply;
  }
  return joinPatiently(request, route);
}

async function joinLocally(request: JoinRequest, { summary }: Route): Promise<JoinReply | Later | undefined> {
  await throwIfCancelled();
  if (markerBytes >= MAX_MARKER_BYTES) return undefined;
  const reply = await CancellationScope.nonCancellable(() =>
    replyOf<JoinReply | Later>(scheduleLocalActivity(JOIN, [request], { ...LOCAL_POLICY, summary })),
  );
  markerBytes += JSON.stringify(reply ?? null).length + MARKER_OVERHEAD;
  return reply;
}

/** An ordinary activity, whose attempts add nothing to the history however long it waits. */
export async function joinPatiently(request: JoinRequest, route: Route): Promise<JoinReply> {
  for (;;) {
    const options = { ...POLICY, ...route, cancellationType: 'TRY_CANCEL' } as const;
    const reply = await replyOf<JoinReply>(scheduleActivity(JOIN, [request], options));
    markerBytes = 0;
    if (reply) return reply;
    await throwIfCancelled();
    await sleep('1s');
  }
}

async function throwIfCancelled(): Promise<void> {
  const scope = CancellationScope.current();
  if (scope.consideredCancelled) await scope.cancelRequested;
}
