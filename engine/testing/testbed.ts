import type { Pool } from 'pg';
import type { input, ZodType } from 'zod';
import type { Saga } from '../core/definitions';
import { type Faults, type Ran, runOn } from './inject';
import type { PlayOptions } from './play';
import type { SweepReport } from './report';
import { openRig, type TestbedOptions } from './rig';
import { type SweepOptions, sweepOn } from './sweep';

export interface Testbed {
  /** Runs a saga with these faults, each once, until it ends or needs attention. Throws if one did not happen. */
  run<Input extends ZodType, Output>(
    saga: Saga<Input, Output>,
    input: input<Input>,
    faults?: Faults,
    options?: PlayOptions<input<Input>>,
  ): Promise<Ran<Output>>;
  /** As `sweep`, on this testbed. */
  sweep<Input extends ZodType>(options: SweepOptions<Input>): Promise<SweepReport>;
  /** For the database that `transaction` steps write to. */
  readonly pool: Pool;
  /** Stops the worker and any server that was started, and drops the ledger. */
  close(): Promise<void>;
}

/** Starts a worker for copies of the steps, in a schema and on a task queue of its own. */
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

/** Runs the saga once for each of its steps and undos under each fault. Prints a table, and throws if a cell fails. */
export async function sweep<Input extends ZodType>(
  options: TestbedOptions & SweepOptions<Input>,
): Promise<SweepReport> {
  const testbed = await openTestbed(options);
  return testbed.sweep(options).finally(testbed.close);
}
