import {
  ApplicationFailure,
  CancellationScope,
  condition,
  executeChild,
  inWorkflowContext,
  TemporalFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { input as InputOf, ZodType } from 'zod';
import { admit, admitRepeat, priorityOf } from '../core/admit';
import { isSaga, keepMsOf, type Saga, type SagaDefinition } from '../core/definitions';
import { inherited, type Priority } from '../core/dispatch';
import { InvalidInput } from '../core/errors';
import { sagaId } from '../core/identity';
import type { JoinReply, JoinRequest } from '../core/join';
import { restore, store } from '../core/json';
import type { Outcome } from '../core/outcome';
import { messageOf } from '../core/text';
import { memoKeyOf } from '../core/witness';
import { runChild } from '../saga/child';
import { runningBody } from '../saga/run';
import { STATUS } from './display';
import { join, type Route } from './join';

export interface RunSagaOptions {
  /** Keeps one tenant's keys apart from another's. A saga's child takes none: it has its parent's. */
  scope?: string | undefined;
  /** The queue of the workers that have the saga and its steps. Default: this workflow's. */
  taskQueue?: string | undefined;
  /** Overrides the saga's own `priority`, field by field, as that overrides this workflow's. */
  priority?: Priority | undefined;
}

type Open = Extract<JoinReply, { is: 'open' }>;

/** Most children close sooner, and so their parent never has to poll the ledger. */
const CHILD_ALONE_MS = 60_000;

/**
 * Runs a saga once for its business key, from another saga or from an ordinary workflow.
 *
 * In a saga it is a child, which is undone with whatever encloses it. Its outcome is always `completed`: one that rolls
 * back throws `StepFailed`.
 *
 * In an ordinary workflow a rollback is an outcome, and the saga goes on if the workflow is cancelled or closes. There it
 * fails with a non-retryable `ApplicationFailure` of type `InvalidInput`, `InputMismatch` or `ResultExpired`.
 *
 * @example
 * export async function renew(orderId: string): Promise<boolean> {
 *   const outcome = await runSaga(order, { orderId, amount: 900, parcels: [] });
 *   return outcome.status === 'completed';
 * }
 */
export function runSaga<Input extends ZodType, Output>(
  saga: Saga<Input, Output>,
  input: InputOf<Input>,
  options?: RunSagaOptions,
): Promise<Outcome<Output>> {
  const body = runningBody();
  // Not async, so that a race in a saga gets a promise that the engine has handed out.
  const outcome = body ? runChild(body, saga, input, options ?? {}) : fromWorkflow(saga, input, options ?? {});
  return outcome as Promise<Outcome<Output>>;
}

async function fromWorkflow(saga: unknown, input: unknown, options: RunSagaOptions): Promise<Outcome> {
  if (!inWorkflowContext()) throw new InvalidInput('runSaga was called outside a workflow. Use sagas.run there.');
  const { scope, priority, taskQueue = workflowInfo().taskQueue } = options;
  if (!isSaga(saga)) throw failed('InvalidInput', 'That is not a saga. Pass what defineSaga returned to runSaga.');
  if (typeof taskQueue !== 'string' || taskQueue.trim() === '')
    throw failed('InvalidInput', "runSaga's taskQueue must be the name of a task queue.");

  const { definition } = saga;
  const request = requestFor(definition, input, scope, priority);
  const summary = typeof request.admitted === 'string' ? definition.name : sagaId(request.admitted.identity);
  const route = { taskQueue, summary };

  let reply = await join(request, route);
  while (reply.is === 'open') {
    const { id, since, ledger } = reply;
    const waiting = { ...request, awaits: { id, since }, knows: { ledger } };
    const early = reply.child && (await whileOpen(runWorkflow(definition, request.input, reply), waiting, route));
    reply = early ?? (await join(waiting, route));
  }
  if (reply.is === 'refused') throw failed(reply.type, reply.message);
  return reply.outcome;
}

const failed = (type: string, message: string): ApplicationFailure => ApplicationFailure.nonRetryable(message, type);

/** Bad input is refused by the reply and not here, so that a parent still replays after a deploy narrows the schema. */
function requestFor(saga: SagaDefinition, given: unknown, scope: unknown, asked: unknown): JoinRequest {
  let input: unknown;
  try {
    // Copied, so that the child gets what the ledger has even if the parent changes its object meanwhile.
    const stored = store(given, `The input of ${saga.name}`);
    input = restore(stored);
    const admitted = admit(saga, restore(stored), scope);
    const { identity, fixedInput, locks, references } = admitted;
    const layers = [inherited(workflowInfo().priority), priorityOf(saga, admitted, asked)];
    return {
      input,
      admitted: { identity, fixedInput, locks, references },
      priority: inherited({ ...layers[0], ...layers[1] }),
      keepMs: keepMsOf(saga),
    };
  } catch (error) {
    return { input, admitted: messageOf(error), repeats: admitRepeat(saga, given, scope)?.identity };
  }
}

/** Settles when the child has closed or could not start. Neither says anything about the saga: only the ledger does. */
async function runWorkflow(saga: SagaDefinition, input: unknown, { id, ledger, child }: Open): Promise<void> {
  try {
    await CancellationScope.nonCancellable(() =>
      executeChild(saga.name, {
        workflowId: id,
        taskQueue: child?.taskQueue,
        priority: child?.priority,
        args: child?.scope ? [input, { scope: child.scope }] : [input],
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        parentClosePolicy: 'ABANDON',
        memo: { [memoKeyOf(ledger)]: true },
        typedSearchAttributes: child?.searchable ? [{ key: STATUS, value: 'running' }] : undefined,
      }),
    );
  } catch (error) {
    if (!(error instanceof TemporalFailure)) throw error;
  }
}

/**
 * Waits for the child to close, and then gives nothing. A parent that was reset may never hear of that, so a slow saga
 * is watched in the ledger too, and its reply is given if it comes first.
 */
async function whileOpen(child: Promise<void>, request: JoinRequest, route: Route): Promise<JoinReply | undefined> {
  let isClosed = false;
  const closed = child.then(() => void (isClosed = true));
  if (await condition(() => isClosed, CHILD_ALONE_MS, { summary: route.summary })) return undefined;

  const watching = new CancellationScope();
  // The cancel is not waited for. Its answer comes in a second round of the same task, and if the parent had continued
  // as new in the first, the activity scheduled next would make Temporal refuse that task for ever.
  return Promise.race([watching.run(() => join(request, route)), closed.then(() => void watching.cancel())]);
}
