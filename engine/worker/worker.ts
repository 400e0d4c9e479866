import { Client } from '@temporalio/client';
import { NativeConnection, Runtime, Worker, type WorkerOptions } from '@temporalio/worker';
import type { Pool } from 'pg';
import { InvalidInput } from '../core/errors';
import type { Database } from '../ledger/database';
import { type LedgerOptions, openDatabase } from '../ledger/open';
import { writeQueue } from '../ledger/queues';
import { visitFlaggedNow } from '../ledger/visits';
import { catchingUp } from '../reconciler/after-loss';
import { Reconciler, type ReconcilerOptions } from '../reconciler/reconciler';
import { historyConverter } from '../temporal/converter';
import { ensureSearchAttributes } from '../temporal/search-attributes';
import { defaultTaskQueue, temporalSettings } from '../temporal/settings';
import { Sync } from '../reconciler/sync';
import { temporalUnavailable, Workflows } from '../temporal/workflows';
import { type CompiledStep, compileAll } from '../runner/compile';
import { Runner } from '../runner/runner';
import { requireServices, type ServiceOptions } from '../runner/services';
import { allActivities } from './activities';
import { explainBundling, requireOneSdk, withOneEngine } from './bundling';
import { gate } from './gate';
import { ActivityHost } from './activity-host';
import { privateConverter, requireEncodedFailures } from './private-history';
import { telemetry } from './telemetry';
import { sendWellFormedText } from './well-formed';

export interface SagaWorkerOptions
  extends LedgerOptions, ReconcilerOptions, ServiceOptions, Omit<WorkerOptions, 'taskQueue'> {
  /** The module that exports the steps. Functions in it are registered as plain activities. */
  steps: object;
  /** Default: `STEPKEY_TASK_QUEUE`, else `stepkey`. */
  taskQueue?: string;
  /** Temporal's `host:port`. Default: `TEMPORAL_ADDRESS`, else the profile's, else this machine's. */
  address?: string;
}

export interface SagaWorker {
  /** Polls and reconciles until `shutdown`, SIGTERM or SIGINT. Then it lets sends in flight finish, and closes. */
  run(): Promise<void>;
  shutdown(): void;
  /** Runs while `work` does. */
  runUntil<T>(work: () => Promise<T>): Promise<T>;
  readonly connection: NativeConnection;
  /** The ledger's pool, which closes with the worker unless it was passed in. */
  readonly pool: Pool;
  readonly temporal: Worker;
}

export async function createWorker(options: SagaWorkerOptions): Promise<SagaWorker> {
  if (!options.steps) throw new InvalidInput("createWorker needs steps: import * as steps from '../activities'.");
  if (!options.workflowsPath && !options.workflowBundle) {
    throw new InvalidInput("createWorker needs the sagas: give workflowsPath: require.resolve('../workflows').");
  }
  if (options.workflowsPath && !options.workflowBundle) requireOneSdk(options.workflowsPath);
  sendWellFormedText();
  const steps = compileAll(options.steps, options.services);
  requireServices(steps.values());
  const { connectionOptions, namespace } = temporalSettings(options);
  requireEncodedFailures(options);
  const db = await openDatabase(options, { isWorker: true });
  let connection = options.connection;
  const close = async (): Promise<void> => {
    await Promise.all([db.close(), connection !== options.connection && connection?.close()]);
  };
  try {
    connection ??= await NativeConnection.connect(connectionOptions).catch((error: unknown) => {
      throw temporalUnavailable(error);
    });
    return await assemble({ ...options, connection, namespace }, steps, db, close);
  } catch (error) {
    await close();
    throw error;
  }
}

async function assemble(
  options: SagaWorkerOptions & { connection: NativeConnection; namespace: string },
  steps: Map<string, CompiledStep>,
  db: Database,
  close: () => Promise<void>,
): Promise<SagaWorker> {
  const { connection, namespace, taskQueue = defaultTaskQueue() } = options;
  const { logger, metricMeter } = Runtime.instance();
  const report = telemetry(logger, metricMeter, taskQueue);
  const workflows = new Workflows(new Client({ connection, namespace, dataConverter: historyConverter(options) }));
  let searchable = await ensureSearchAttributes(workflows);

  const runner = new Runner(db, steps, (event, row) => {
    report.step(event, row);
    if (event === 'attention') reconciler.nudge();
  });
  const sync = new Sync(db, workflows);
  db.catchUp = catchingUp(runner, { taskQueue, history: sync.history });
  const reconciler: Reconciler = new Reconciler(
    {
      runner,
      taskQueue,
      workerSince: Date.now(),
      sync,
      log: report.attention,
      tell: options.onAttention,
      onError: report.error,
      onPass: async (pass) => {
        report.pass(pass);
        searchable ||= await workflows.hasSearchAttributes();
      },
    },
    options,
  );

  const flagged = (): void => reconciler.nudge();
  const host = new ActivityHost(() => worker.getState() !== 'RUNNING', gate(runner, sync, flagged), db);
  const context = { db, taskQueue, searchable: () => searchable, flagged };
  const { steps: exported, databaseUrl, pool, schema, ledgerId, migrate, codecs, address, ...rest } = options;
  const { reconcileEvery, onAttention, retention, services, ...temporalOptions } = rest;
  await writeQueue(db, taskQueue, { encoded: workflows.encodes });
  await visitFlaggedNow(db, taskQueue);
  const worker: Worker = await Worker.create({
    ...temporalOptions,
    ...(db.encoding.encodes && { dataConverter: privateConverter(options) }),
    // Otherwise every workflow run evaluates all of zod again.
    bundlerOptions: options.workflowBundle
      ? undefined
      : withOneEngine({ preloadModules: ['zod'], ...options.bundlerOptions }),
    taskQueue,
    activities: allActivities(host, runner, context, { ...exported, ...options.activities }),
  }).catch(explainBundling);

  const running = async <T>(poll: () => Promise<T>): Promise<T> => {
    reconciler.start({ ref: true });
    try {
      return await poll();
    } finally {
      await Promise.all([host.drain(), reconciler.stop()]);
      await close();
    }
  };
  return {
    run: () => running(() => worker.run()),
    runUntil: (work) => running(() => worker.runUntil(work)),
    shutdown: () => (worker.getState() === 'RUNNING' ? worker.shutdown() : undefined),
    connection,
    pool: db.pool,
    temporal: worker,
  };
}
