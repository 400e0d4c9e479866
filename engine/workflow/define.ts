// This folder runs in Temporal's workflow sandbox. It makes a workflow of a saga (this file), hosts its body there
// (host.ts), and has `runSaga`.
import { ApplicationFailure, CancellationScope, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import type { ZodType } from 'zod';
import { keepMsOf, type Saga, type SagaDefinition } from '../core/definitions';
import { inherited } from '../core/dispatch';
import { InvalidInput } from '../core/errors';
import { checkName } from '../core/identity';
import { failure } from '../core/outcome';
import { type Wake, WAKE_SIGNAL } from '../core/protocol';
import { isSchema } from '../core/schema';
import { ledgerInMemo } from '../core/witness';
import { deadlineOf } from '../saga/execute';
import { Run, setCurrentRun } from '../saga/run';
import { concealed } from './conceal';
import { UiDisplay } from './display';
import { guest } from './guest';
import { sandboxHost } from './host';
import './outside';
import { play, type Start } from './play';
import { explainUnhandled } from './unhandled';
import { witness } from './witness';

/** A workflow's second argument. */
type Options = Partial<Pick<Start, 'scope' | 'parent'>>;

/**
 * Declares a saga. Export it from the workflows module under its own name.
 *
 * @example
 * export const order = defineSaga({
 *   name: 'order',
 *   input: z.object({ orderId: z.string(), amount: z.int(), parcels: z.array(z.string()) }),
 *   key: ({ orderId }) => orderId,
 *   async run({ amount, parcels }) {
 *     const { paymentId } = await chargeCard({ amount });
 *     for (const parcel of parcels) await dispatch({ parcel }, { id: parcel });
 *     return { paymentId };
 *   },
 * });
 */
export function defineSaga<Input extends ZodType, Output>(
  definition: SagaDefinition<Input, Output>,
): Saga<Input, Output> {
  const name = checkName(definition.name, 'A saga');
  if (!isSchema(definition.input) || typeof definition.key !== 'function' || typeof definition.run !== 'function') {
    throw new InvalidInput(`Saga ${name} needs input (a zod schema), and key and run (functions).`);
  }
  deadlineOf(definition);
  keepMsOf(definition);

  const workflow = (input: unknown, options?: Options): Promise<unknown> => {
    const display = new UiDisplay(options?.parent?.id);
    const run = new Run(sandboxHost(display));
    setCurrentRun(run);
    // Only the ledger can say whether a cancel is allowed, so nothing below is cancelled by the root scope.
    CancellationScope.current().cancelRequested.catch(() => {
      run.stop ??= failure('cancelled', 'Cancelled through Temporal.');
    });
    return run.host.shield(() => runAsWorkflow(run, display, definition, input, options ?? {}));
  };
  return Object.assign(Object.defineProperty(workflow, 'name', { value: name }), { definition, guest });
}

async function runAsWorkflow(run: Run, display: UiDisplay, saga: SagaDefinition, input: unknown, options: Options) {
  const { parent, workflowType, memo } = workflowInfo();
  // Only runSaga gives a child that memo. Any other is by default terminated with its parent, and its failure taken for an outcome.
  if (parent && !ledgerInMemo(memo)) {
    const message = `Saga ${saga.name} cannot be started with executeChild or startChild. Call runSaga instead.`;
    throw ApplicationFailure.nonRetryable(message, 'InvalidInput');
  }
  setHandler(defineSignal<[Wake]>(WAKE_SIGNAL), (wake) => {
    const keys = wake.attention.flatMap(({ key }) => key ?? []);
    if (keys.length > 0) witness().asking(WAKE_SIGNAL, { keys });
    run.hear(wake);
  });

  const start = {
    workflowType,
    input,
    scope: options.scope,
    parent: options.parent,
    priority: inherited(workflowInfo().priority),
  };
  let encodes = false;
  let ended;
  try {
    ended = await play(run, saga, start, (begun) => {
      encodes = !!begun.encodes;
      display.begin(begun, run.host);
      explainUnhandled(run);
    });
  } catch (bug) {
    throw encodes ? concealed(bug) : bug;
  }
  if (ended.is === 'refused') throw ApplicationFailure.nonRetryable(ended.message, ended.type);
  const { outcome, expired, headlines = [] } = ended;
  if (outcome.status === 'completed') return expired ? { status: outcome.status, expired } : outcome;
  if (outcome.status === 'reversed') return outcome;
  // Failing is what tells a compensated saga from a completed one in any Temporal UI, with no search attribute.
  // The SDK logs the message, so the reason, which is users' text, goes in the details. No code is at fault: no stack.
  const message = [`Compensated: ${outcome.code}`, ...headlines].join('. ');
  const compensated = ApplicationFailure.nonRetryable(message, 'Compensated', outcome);
  throw Object.assign(compensated, { stack: '' });
}
