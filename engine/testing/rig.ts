import { randomBytes } from 'node:crypto';
import { Client } from '@temporalio/client';
import { IllegalStateError, type LogLevel, type LogMetadata } from '@temporalio/common';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import type { Pool } from 'pg';
import { connect, type Sagas } from '../client/connect';
import { loadBundle, sandboxOf, type SandboxFor } from '../client/sandbox';
import { toMs, type Duration } from '../core/duration';
import { InvalidInput } from '../core/errors';
import { startStack } from '../dev/stack';
import { chooseCodecs } from '../ledger/codecs';
import { Database } from '../ledger/database';
import { Sync } from '../reconciler/sync';
import { compileAll, type CompiledStep } from '../runner/compile';
import { Runner } from '../runner/runner';
import { requireServices } from '../runner/services';
import { historyConverter } from '../temporal/converter';
import { Workflows } from '../temporal/workflows';
import { forSagas } from '../worker/bundling';
import { createWorker, type SagaWorkerOptions } from '../worker/worker';
import { controlsOf } from './controls';
import { copyOf, type AroundSend, type CopyHooks } from './copies';
import { intercept } from './intercept';
import type { Trial, TrialCall } from './trial';

export interface TestbedOptions extends Pick<
  SagaWorkerOptions,
  | 'steps'
  | 'services'
  | 'workflowsPath'
  | 'workflowBundle'
  | 'bundlerOptions'
  | 'activities'
  | 'codecs'
  | 'dataConverter'
> {
  /** A running PostgreSQL to use. Without it one is started, whatever the environment says. */
  databaseUrl?: string | undefined;
  /** A running Temporal to use, by its `default` namespace. Without it one is started. */
  temporalAddress?: string | undefined;
  /** Makes the tables that `transaction` steps write to. */
  setUp?(pool: Pool): unknown;
  /** Shortens each step's `settle`, `reportedWithin` and longest pause to this. Default: 1 minute. */
  maxSettle?: Duration;
  /** How long one run of a saga may take. Default: 3 minutes. */
  timeout?: Duration;
}

/** A worker and a client, in a schema and on a task queue of their own. */
export interface Rig {
  /** As declared. */
  steps: Map<string, CompiledStep>;
  services: TestbedOptions['services'];
  /** By the workflow id of each saga and child. */
  trials: Map<string, Trial>;
  /** The steps for a process to run. */
  copies(send: AroundSend): object;
  ledgerId: string;
  taskQueue: string;
  databaseUrl: string;
  db: Database;
  runner: Runner;
  sandboxFor: SandboxFor;
  sync: Sync;
  sagas: Sagas;
  temporal: Client;
  pool: Pool;
  timeoutMs: number;
  close(): Promise<void>;
}

export const uniqueName = (prefix: string): string => prefix + randomBytes(6).toString('hex');

/** A worker does not give out the bundle that it makes, so direct runs need another. */
async function bundleOf({ workflowBundle, workflowsPath = '', bundlerOptions }: TestbedOptions): Promise<string> {
  const { logger } = Runtime.instance();
  return loadBundle({
    workflowBundle:
      workflowBundle ?? (await bundleWorkflowCode(forSagas({ ...bundlerOptions, workflowsPath, logger }))),
  });
}

/** Keeps errors, such as a bundle that does not build, but not the engine's lines about a saga. */
class QuietLogger extends DefaultLogger {
  override log(level: LogLevel, message: string, meta?: LogMetadata): void {
    if (!meta?.saga) super.log(level, message, meta);
  }
}

/** The log of injected faults would bury the table. A runtime that is there already is left alone. */
function quietenTemporal(): void {
  try {
    Runtime.install({
      logger: new QuietLogger('ERROR'),
      telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
    });
  } catch (error) {
    if (!(error instanceof IllegalStateError)) throw error;
  }
}

export async function openRig(options: TestbedOptions): Promise<Rig> {
  const { workflowsPath, workflowBundle, bundlerOptions, activities, databaseUrl, temporalAddress } = options;
  if (!options.steps || !(workflowsPath || workflowBundle)) {
    throw new InvalidInput('Give steps, and workflowsPath or workflowBundle, as to createWorker.');
  }
  const { services } = options;
  const steps = compileAll(options.steps, services);
  requireServices(steps.values());
  const maxSettleMs = toMs(options.maxSettle ?? '1m', 'maxSettle');
  const timeoutMs = toMs(options.timeout ?? '3m', 'timeout');
  const trials = new Map<string, Trial>();
  const name = uniqueName('stepkey_test_');
  const own = {
    schema: name,
    ledgerId: name,
    taskQueue: name,
    namespace: 'default',
    codecs: options.codecs,
    dataConverter: options.dataConverter,
  };

  const opened: (() => Promise<unknown>)[] = [];
  const close = async (): Promise<void> => {
    const closeLast = opened.pop();
    await closeLast?.().finally(close);
  };

  try {
    const stack = await startStack({ databaseUrl: databaseUrl ?? null, temporalAddress: temporalAddress ?? null });
    opened.push(stack.stop);
    const db = new Database({ databaseUrl: stack.databaseUrl, ...own });
    opened.push(() => db.close());
    await db.rows('CREATE SCHEMA :schema');
    opened.push(() => db.rows('DROP SCHEMA :schema CASCADE'));
    await options.setUp?.(db.pool);

    quietenTemporal();
    // Made here, so that no TEMPORAL_* credential or profile comes into it.
    const connection = await NativeConnection.connect({ address: stack.temporalAddress });
    opened.push(() => connection.close());
    const temporal = new Client({ connection, dataConverter: historyConverter(own) });
    const sagas = await connect({ ...own, steps: options.steps, services, pool: db.pool, worker: { connection } });
    opened.push(sagas.close);
    db.encoding = await chooseCodecs(db, own, false);

    const around: Omit<CopyHooks, 'send'> = {
      maxSettleMs,
      callOf: (key) => [...trials.values()].map(({ calls }) => calls.get(key)).find(Boolean) as TrialCall,
      controls: (call, key) => controlsOf({ runner, sagas, temporal }, call, key),
    };
    const copies = (send: AroundSend): object =>
      Object.fromEntries([...steps.values()].map((step) => [step.name, copyOf(step, { ...around, send })]));
    const inWorker = copies((_, attempt) => attempt());
    const runner = new Runner(db, compileAll(inWorker, services), () => undefined);
    const sync = new Sync(db, new Workflows(temporal));
    runner.children = sync;
    const worker = await createWorker({
      ...own,
      ...{ workflowsPath, workflowBundle, bundlerOptions, activities, connection },
      databaseUrl: stack.databaseUrl,
      steps: { ...options.steps, ...inWorker },
      services,
      interceptors: { activity: [intercept(trials, steps)] },
    });
    const running = worker.run();
    // `close` throws it.
    running.catch(() => undefined);
    opened.push(async () => {
      if (worker.temporal.getState() === 'RUNNING') worker.shutdown();
      await running;
    });
    const ledger = { ledgerId: name, databaseUrl: stack.databaseUrl, db, pool: db.pool };
    return {
      ...ledger,
      steps,
      services,
      copies,
      trials,
      taskQueue: name,
      runner,
      sandboxFor: sandboxOf(() => bundleOf(options)),
      sync,
      sagas,
      temporal,
      timeoutMs,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
