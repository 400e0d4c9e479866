import { isDeepStrictEqual } from 'node:util';
import { Client } from '@temporalio/client';
import type { BundlerPlugin, Worker, WorkerOptions, WorkerPlugin } from '@temporalio/worker';
import { InvalidInput } from '../core/errors';
import { checkKey } from '../core/identity';
import { Database } from '../ledger/database';
import { prepare, type LedgerOptions } from '../ledger/open';
import { writeQueue, writeStepQueues } from '../ledger/queues';
import { visitFlaggedNow } from '../ledger/visits';
import { forgetOldVersions } from '../ledger/workers';
import type { ReconcilerOptions } from '../reconciler/reconciler';
import { compileAll, type CompiledStep } from '../runner/compile';
import { requireServices, type ServiceOptions } from '../runner/services';
import { lazyConnection } from '../temporal/connection';
import { historyConverter } from '../temporal/converter';
import { ensureSearchAttributes } from '../temporal/search-attributes';
import { versionOf } from '../temporal/versions';
import { Workflows } from '../temporal/workflows';
import { forSagas, warnIfPlain } from './bundling';
import { assemble } from './engine';
import { privateConverter, requireEncodedFailures } from './private-history';
import { sendWellFormedText } from './well-formed';

export interface StepkeyPluginOptions extends LedgerOptions, ReconcilerOptions, ServiceOptions {
  /** The module that exports the steps. Functions in it are registered as plain activities. */
  steps: object;
  /** Temporal's data converter, used if the worker's own options have none. */
  dataConverter?: WorkerOptions['dataConverter'];
}

const NAME = 'stepkey';

/**
 * Adds sagas to a Temporal worker of your own, and runs the reconciler while that worker runs. The plugin also serves
 * `bundleWorkflowCode` and `Worker.runReplayHistory`, which need no options and no ledger.
 *
 * @example
 * const plugins = [stepkeyPlugin({ steps })];
 * const worker = await Worker.create({ taskQueue: 'orders', workflowsPath: require.resolve('./workflows'), plugins });
 * await worker.run();
 */
export const stepkeyPlugin = (options?: StepkeyPluginOptions): WorkerPlugin & BundlerPlugin => pluginOn(options);

/** `db` is for a caller that needs the ledger's pool, and makes one worker. */
export function pluginOn(options: StepkeyPluginOptions | undefined, db?: Database): WorkerPlugin & BundlerPlugin {
  const bundler = { name: NAME, configureBundler: forSagas };
  return {
    ...bundler,
    configureReplayWorker(given) {
      sendWellFormedText();
      return {
        ...given,
        dataConverter: historyConverter({ ...options, dataConverter: given.dataConverter ?? options?.dataConverter }),
      };
    },
    async configureWorker(given) {
      if (!options?.steps) throw new InvalidInput("stepkeyPlugin needs steps: import * as steps from '../activities'.");
      const { plugins = [] } = given;
      if (plugins.filter(({ name }) => name === NAME).length > 1)
        throw new InvalidInput(
          'This worker has stepkey twice. List stepkeyPlugin once, and not at all for createWorker.',
        );
      const worker = { ...given, dataConverter: given.dataConverter ?? options.dataConverter };
      const { runWorker, ...additions } = await attach(options, worker, db ?? new Database(options));
      // One plugin may serve several workers, so each worker gets one of its own to run with.
      return {
        ...worker,
        ...additions,
        plugins: plugins.map((one) => (one.name === NAME ? { ...bundler, runWorker } : one)),
      };
    },
  };
}

/** A worker with no workflows, on a queue that some steps name as theirs, is there for those steps alone. */
function stepsFor(
  steps: Map<string, CompiledStep>,
  worker: Pick<WorkerOptions, 'taskQueue' | 'workflowsPath' | 'workflowBundle'>,
) {
  const own = new Map([...steps].filter(([, step]) => step.taskQueue === worker.taskQueue));
  return { own, known: worker.workflowsPath || worker.workflowBundle || own.size === 0 ? steps : own };
}

/** Checks all that can be wrong, and leaves nothing open: Temporal tells no plugin of a worker that never runs. */
async function attach(options: StepkeyPluginOptions, given: WorkerOptions, db: Database) {
  const { namespace, workflowBundle, maxConcurrentActivityTaskExecutions: slots } = given;
  const privacy = { codecs: options.codecs, dataConverter: given.dataConverter, workflowBundle };
  // Before the ledger is encoded for good, where the options alone say that it will be.
  if (options.codecs?.length) requireEncodedFailures(privacy);
  const taskQueue = checkKey(given.taskQueue, 'The task queue');
  const { own, known: steps } = stepsFor(compileAll(options.steps, options.services), given);
  requireServices([...steps.values()].filter((step) => !step.taskQueue || own.has(step.name)));
  sendWellFormedText();
  if (workflowBundle) warnIfPlain(workflowBundle);

  const connect = () => connectLike({ ...given, dataConverter: historyConverter(privacy) });
  const temporal = connect();
  const { workflows } = temporal;
  const plain = { ...options.steps, ...given.activities };
  const version = versionOf(given);
  const engine = assemble({ db, workflows, steps, plain, taskQueue, version, slots }, options);
  const early = connect();
  try {
    await prepare(db, { ...options, ...privacy }, true);
    if (db.encoding.encodes && !options.codecs) requireEncodedFailures(privacy);
    engine.state.searchable = await ensureSearchAttributes(early.workflows);
    await writeQueue(db, taskQueue, { encoded: workflows.encodes });
    await writeStepQueues(db, taskQueue, [...own.keys()]);
    await visitFlaggedNow(db, taskQueue);
    await forgetOldVersions(db);
  } finally {
    await Promise.all([db.disconnect(), early.close()]);
  }

  const dataConverter = db.encoding.encodes
    ? privateConverter(privacy)
    : historyConverter({ dataConverter: given.dataConverter });
  let hasRun = false;
  async function runWorker(worker: Worker, next: (worker: Worker) => Promise<void>): Promise<void> {
    // Temporal refuses a second run, which must not close what the first is using.
    if (hasRun) return next(worker);
    hasRun = true;
    try {
      const changed = changedSince({ taskQueue, namespace, dataConverter }, version, worker);
      if (!changed) return await engine.run(worker, () => next(worker));
      // Only a worker that has run lets go of its connection.
      const running = next(worker);
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await running;
      throw new InvalidInput(
        `A later plugin changed the worker's ${changed}, so stepkey would use another. List stepkeyPlugin last, or give the ${changed} to Worker.create.`,
      );
    } finally {
      await Promise.all([db.close(), temporal.close()]);
    }
  }
  return { activities: engine.activities, dataConverter, runWorker };
}

/** A worker that is given no connection makes one to Temporal's default address, and so does this, at its first call. */
function connectLike({ connection: given, namespace, dataConverter }: WorkerOptions) {
  const { connection, close } = lazyConnection(given);
  const workflows = new Workflows(new Client({ connection, namespace, dataConverter }));
  return { workflows, close };
}

function changedSince(
  seen: Pick<WorkerOptions, 'taskQueue' | 'namespace' | 'dataConverter'>,
  version: string,
  { options }: Worker,
) {
  if (options.taskQueue !== seen.taskQueue) return 'taskQueue';
  if (options.namespace !== (seen.namespace ?? 'default')) return 'namespace';
  if (versionOf(options) !== version) return 'workerDeploymentOptions';
  const parts = ({
    payloadCodecs = [],
    payloadConverterPath,
    failureConverterPath,
  }: WorkerOptions['dataConverter'] = {}) => [
    payloadCodecs,
    payloadConverterPath,
    // It is what brings error messages under the codecs.
    payloadCodecs.length > 0 && failureConverterPath,
  ];
  return isDeepStrictEqual(parts(options.dataConverter), parts(seen.dataConverter)) ? undefined : 'dataConverter';
}
