import type { input, ZodType } from 'zod';
import type { SagaEvent } from '../core/definitions';
import type { Seen } from '../core/remedy';
import type { Outcome } from '../core/outcome';
import { readRecord } from '../ledger/records';
import { readInput } from '../ledger/sagas';
import { type Acted, type Author, passOn } from './act';
import type { ClientContext } from './context';
import { describe, type Description } from './describe';
import { acknowledge } from './losses';
import { move } from './move';
import { answerApproval, send, type Shown } from './messages';
import { awaitResult, type Decided, type ResultOptions } from './result';
import { resume, type Resumption } from './resume';
import { type Reversal, reverse, type Reversed } from './reverse';
import { stop, type Stopped } from './stop';
import { type DescribeOptions, withValues } from './values';

export interface SagaHandle<Output = unknown> {
  readonly workflowId: string;
  /** Its page in the Temporal UI at `TEMPORAL_UI_URL`, by default the local one. */
  readonly uiUrl: string;
  /** Waits for the ending, and for as long as the saga is in attention. */
  result(options?: ResultOptions & { until?: 'ended' | undefined }): Promise<Outcome<Output>>;
  result(options: ResultOptions): Promise<Decided<Output>>;
  describe(options?: DescribeOptions): Promise<Description>;
  /** The input that it was started with, until retention drops it. */
  input(): Promise<unknown>;
  /** Has the saga rolled back. Throws `Refused` if it has completed, or an irreversible step has landed. */
  cancel(author?: Author & Seen): Promise<Stopped>;
  /** As `cancel`, recorded as an operator's decision on a saga in attention. */
  undo(author?: Author & Seen): Promise<Stopped>;
  /** Has the declared undos of a completed saga run, once: of one call, or of all. It stays `completed`. */
  reverse(options?: Reversal): Promise<Reversed>;
  /** Carries on with a saga whose workflow was terminated or cannot go on. */
  resume(options?: Resumption): Promise<Acted>;
  /** Has another task queue's workers carry on with a saga whose own queue nobody polls. */
  move(taskQueue: string, author?: Author): Promise<Acted>;
  /** Closes a notice about the ledger. */
  acknowledge(author?: Author): Promise<Acted>;
  approve(name: string, shown: Shown): Promise<Acted>;
  reject(name: string, shown: Shown): Promise<Acted>;
  send<Payload extends ZodType>(
    event: SagaEvent<Payload>,
    payload: input<Payload>,
    options?: { id?: string },
  ): Promise<Acted>;
}

/** `started` settles once this client's own start has been seen through, and says whether it made the saga. */
export function handleOf<Output>(
  context: ClientContext,
  id: string,
  started?: () => Promise<boolean>,
): SagaHandle<Output> {
  const ui = (process.env.TEMPORAL_UI_URL || 'http://localhost:8233').replace(/\/$/, '');
  const { namespace } = context.sync.workflows;
  const passedOn = (acted: Acted): Promise<Acted> => passOn(context, id).then(() => acted);
  return {
    workflowId: id,
    uiUrl: `${ui}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(id)}`,
    result: async (options = {}) =>
      (await awaitResult(context, id, (await started?.()) ?? false, options)) as Outcome<Output>,
    describe: async (options = {}) =>
      withValues(context.db, describe(await readRecord(context.db, id), context.db.schema), options),
    input: () => readInput(context.db, id),
    cancel: (author = {}) => stop(context, id, 'cancel', author),
    undo: (author = {}) => stop(context, id, 'undo', author),
    reverse: (options = {}) => reverse(context, id, options),
    resume: (author = {}) => resume(context, id, author),
    move: (taskQueue, author = {}) => move(context, id, taskQueue, author),
    acknowledge: (author = {}) => acknowledge(context, id, author),
    approve: (name, shown) => answerApproval(context, id, name, true, shown).then(passedOn),
    reject: (name, shown) => answerApproval(context, id, name, false, shown).then(passedOn),
    send: (event, payload, options) => send(context, id, event, payload, options?.id).then(passedOn),
  };
}
