// This folder is the test kit. A testbed runs a user's saga on real servers and injects faults. A sweep tries every
// fault at every step, and judges by the receivers' counts. probe.ts checks one step against a real receiver, and
// local/ has quick tests.
import type { Pool } from 'pg';
import type { input, ZodType } from 'zod';
import type { Saga } from '../core/definitions';
import { type Faults, type Ran, runOn } from './inject';
import type { PlayOptions } from './play';
import type { SweepReport } from './report';
import { openRig, type TestbedOptions } from './rig';
import { type SweepOptions, sweepOn } from './sweep';

/** What `openTestbed` returns. */
export interface Testbed {
  /**
   * Runs a saga until it ends or needs a person, and injects each of these faults once. Throws if one did not happen.
   *
   * @example
   * const { status, output } = await testbed.run(order, input, { chargeCard: 'reply-lost' });
   */
  run<Input extends ZodType, Output>(
    saga: Saga<Input, Output>,
    input: input<Input>,
    faults?: Faults,
    options?: PlayOptions<input<Input>>,
  ): Promise<Ran<Output>>;
  /**
   * As `sweep`, on this testbed's servers and worker.
   *
   * @example
   * await testbed.sweep({ saga: order, input, effects: () => payments.countCharges(), only: { step: 'chargeCard' } });
   */
  sweep<Input extends ZodType>(options: SweepOptions<Input>): Promise<SweepReport>;
  /** A pool on the database that `transaction` steps write to. */
  readonly pool: Pool;
  /**
   * Stops the worker and any server that was started, and drops the ledger.
   *
   * @example
   * await testbed.close();
   */
  close(): Promise<void>;
}

/**
 * Starts a worker that can inject faults into the steps, with a temporary ledger and a task queue of its own.
 *
 * @example
 * const testbed = await openTestbed({ steps, workflowsPath: require.resolve('./workflows') });
 */
export async function openTestbed(options: TestbedOptions): Promise<Testbed> {
  const rig = await openRig(options);
  return {
    run: (saga, input, faults = {}, options = {}) =>
      runOn(rig, saga as Saga, input, faults, options as PlayOptions) as Promise<Ran<never>>,
    sweep: (options) => sweepOn(rig, options as SweepOptions),
    pool: rig.pool,
    close: rig.close,
  };
}

/**
 * Runs a saga once for each fault at each of its steps and undos, and checks the receivers' counts after each run.
 * Prints a table, and throws `SweepFailed` if any run went wrong.
 *
 * @example
 * await sweep({
 *   steps,
 *   workflowsPath: require.resolve('./workflows'),
 *   saga: order,
 *   input: (orderId) => ({ ...input, orderId }),
 *   effects: () => payments.countCharges(),
 * });
 */
export async function sweep<Input extends ZodType>(
  options: TestbedOptions & SweepOptions<Input>,
): Promise<SweepReport> {
  const testbed = await openTestbed(options);
  return testbed.sweep(options).finally(testbed.close);
}
