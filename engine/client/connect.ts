import type { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import type { input, ZodType } from 'zod';
import { audit, type AuditOptions, type AuditReport } from '../audit/audit';
import { exportEffects, type ExportOptions } from '../audit/export';
import type { Saga, StepSignature } from '../core/definitions';
import type { Action, Seen } from '../core/remedy';
import { InvalidInput } from '../core/errors';
import { checkKey, identify, isStepKey, sagaId } from '../core/identity';
import type { Outcome } from '../core/outcome';
import { type HeldLock, heldLocks } from '../ledger/locks';
import { type LedgerOptions, openDatabase } from '../ledger/open';
import { readSaga } from '../ledger/sagas';
import { catchingUp } from '../reconciler/after-loss';
import { type PassReport, Reconciler, type ReconcilerOptions } from '../reconciler/reconciler';
import { defaultTaskQueue } from '../temporal/settings';
import { Sync } from '../reconciler/sync';
import { compile, compileAll } from '../runner/compile';
import { Runner } from '../runner/runner';
import { providersOf, requireServices, type ServiceOptions } from '../runner/services';
import type { Acted, Author } from './act';
import type { ClientContext } from './context';
import { type Check, checkLedger, checkTemporal } from './doctor';
import type { Filter } from './filter';
import { erase, type Erased, type EraseOptions } from './erase';
import { handleOf, type SagaHandle } from './handle';
import { list, type ListOptions, type Page } from './list';
import { declareRestore, type Restore, waitingForWorker } from './losses';
import { type Activity, activity, type InScopes, type Overview, overview } from './overview';
import {
  perform,
  performAll,
  type PerformAllOptions,
  type Performed,
  type PerformOptions,
  type Tally,
} from './perform';
import { type Choice, type Plan, plan } from './plan';
import { type Paused, type PauseOptions, receivers, type ReceiverState, setPaused } from './receivers';
import { type Resolution, resolve } from './resolve';
import type { Decided } from './result';
import { retry } from './retry';
import { run, type RunOptions } from './run';
import { search } from './search';
import { skip } from './skip';
import { definitionOf, start, type StartOptions } from './start';
import { rowOf } from './step-row';
import type { Summary } from './summary';
import { openTemporal, type TemporalOptions } from '../temporal/open';

export interface ConnectOptions extends LedgerOptions, TemporalOptions, ServiceOptions {
  /** Default: `STEPKEY_TASK_QUEUE`, else `stepkey`. */
  taskQueue?: string | undefined;
  /** The module that exports the steps. Direct runs, `resolve` with an output and `reconcile` need it. */
  steps?: object | undefined;
}

type PassOptions = Omit<ReconcilerOptions, 'reconcileEvery'> & { onError?(error: unknown, workflowId?: string): void };

export interface Sagas {
  /** Starts the saga, once for its key. A repeat gets the first one's handle, with `replayed` set. */
  start<Input extends ZodType, Output>(
    saga: Saga<Input, Output>,
    input: input<Input>,
    options?: StartOptions,
  ): Promise<SagaHandle<Output> & { replayed: boolean }>;
  /** Starts the saga, once for its key, and gives its outcome. A `direct` saga runs in this process while it can. */
  run<Input extends ZodType, Output>(
    saga: Saga<Input, Output>,
    input: input<Input>,
    options?: RunOptions & { until?: 'ended' | undefined },
  ): Promise<Outcome<Output>>;
  run<Input extends ZodType, Output>(
    saga: Saga<Input, Output>,
    input: input<Input>,
    options: RunOptions,
  ): Promise<Decided<Output>>;
  get<Input extends ZodType, Output>(
    saga: Saga<Input, Output>,
    key: string,
    options?: { scope?: string },
  ): SagaHandle<Output>;
  /** By workflow id, or by the key of any of its steps. */
  find(idOrStepKey: string): Promise<SagaHandle>;
  list(options?: ListOptions): Promise<Page>;
  /**
   * The sagas that a business key, a workflow id or a step's key names, as a person would paste it: alone, in quotes,
   * or in a link or a command. At most 50 for one key, for which `list({ key })` has the rest.
   * @example
   * const [saga] = await sagas.search('"A-17"');
   */
  search(text: string, options?: InScopes): Promise<Summary[]>;
  /**
   * What needs a person, in groups, and when a reconciler last ran.
   * @example
   * const { attention, approvals, reconciledAt } = await sagas.overview();
   */
  overview(options?: InScopes): Promise<Overview>;
  /**
   * Endings and doubts by the hour, over the last day. It reads each of those sagas, so do not call it in a loop.
   * @example
   * const { hours } = await sagas.activity({ scopes: ['tenant-1'] });
   */
  activity(options?: InScopes): Promise<Activity>;
  /** The locks that are held, longest first: in all scopes, or in these. */
  locks(options?: { scopes?: string[] | undefined; limit?: number | undefined }): Promise<HeldLock[]>;
  /**
   * The state of each declared receiver, and of each scope that has lately used a `perScope` one.
   *
   * @example
   * const down = (await sagas.receivers()).filter(({ status }) => status === 'down');
   */
  receivers(): Promise<ReceiverState[]>;
  /**
   * Makes every request to a receiver wait, or those of one scope. Requests in flight go on.
   *
   * @example
   * await sagas.pause('stripe', { by: 'on-call', why: 'planned maintenance' });
   */
  pause(receiver: string, options?: PauseOptions): Promise<Paused>;
  /**
   * Ends the pause that has the same scope.
   *
   * @example
   * await sagas.unpause('stripe', { by: 'on-call' });
   */
  unpause(receiver: string, options?: PauseOptions): Promise<Paused>;
  /** Tells the engine whether a step in attention landed. */
  resolve(stepKey: string, resolution: Resolution): Promise<Acted>;
  /** Has a step or an undo in attention tried afresh, under a new key. */
  retry(stepKey: string, author?: Author & Seen): Promise<Acted>;
  /** Records that an effect was undone by hand, or may stay. */
  skip(stepKey: string, author?: Author & Seen): Promise<Acted>;
  /**
   * Carries out a remedy that `describe`, `onAttention` or `plan` gave. It is refused if the state has moved on since.
   * It does not wait for the undos of a `reverse`.
   * @example
   * const { attention } = await handle.describe();
   * await sagas.perform(attention[0].remedies[0], { by: 'on-call', why: 'checked in the dashboard' });
   */
  perform(remedy: Action, options?: PerformOptions): Promise<Performed>;
  /**
   * Says what an action would touch among the sagas that match, and what it would leave. It changes nothing.
   * @example
   * const { remedies, left } = await sagas.plan({ action: 'retry' }, { reason: 'undo-refused', receiver: 'stripe' });
   */
  plan(choice: Choice, filter: Filter): Promise<Plan>;
  /**
   * Performs each of a plan's remedies, and goes on past a refusal. Throws `Unavailable` if a server is away.
   * @example
   * const { done, refused } = await sagas.performAll(remedies, { by: 'on-call', why: 'the account is open again' });
   */
  performAll<One extends Action & { workflowId: string }>(
    remedies: readonly One[],
    options?: PerformAllOptions<One>,
  ): Promise<Tally<One>>;
  /**
   * Compares what the step's `list` says of a period with the ledger. It changes nothing, and throws if a list does.
   * Takes a step, or the name of one of this client's.
   * @example
   * const { matched, findings } = await sagas.audit(chargeCard, { from: '2027-01-30', to: '2027-01-31' });
   */
  audit(step: StepSignature | string, options: AuditOptions): Promise<AuditReport>;
  /**
   * The effects and undos that the ledger recorded in a period, as a stream of JSON Lines or CSV.
   * @example
   * await pipeline(sagas.export({ from: '2027-01-01', to: '2027-02-01', format: 'csv' }), createWriteStream('january.csv'));
   */
  export(options: ExportOptions): Readable;
  /** Says that the ledger was restored, for a restore that left no trace on the server. Answers with the notice's id. */
  declareRestore(restore: Restore): Promise<Acted>;
  /**
   * Drops the values of a saga, or of a whole scope, from the ledger, and their histories from Temporal. Their keys
   * stay used. It is safe to repeat, which also finishes a call that was cut short.
   *
   * @example
   * const { erased, left } = await sagas.erase({ scope: 'tenant-1', by: 'support', why: 'request 881' });
   */
  erase(options: EraseOptions): Promise<Erased>;
  /** One pass of the reconciler over this task queue. */
  reconcile(options?: PassOptions): Promise<PassReport>;
  doctor(): Promise<Check[]>;
  close(): Promise<void>;
}

export async function connect(options: ConnectOptions = {}): Promise<Sagas> {
  const steps = compileAll(options.steps ?? {}, options.services);
  const taskQueue = checkKey(options.taskQueue ?? defaultTaskQueue(), 'The task queue');
  const temporal = openTemporal(options);
  const db = await openDatabase(options).catch(async (error: unknown) => {
    await temporal.close();
    throw error;
  });
  const closing = new AbortController();
  const sync = new Sync(db, temporal.workflows);
  const runner = new Runner(db, steps, () => undefined, taskQueue);
  const working = new Set<Promise<unknown>>();
  const track = (work: Promise<unknown>): void => {
    const done = (): unknown => working.delete(work);
    working.add(work);
    work.then(done, done);
  };
  const context: ClientContext = {
    db,
    sync,
    taskQueue,
    steps,
    runner,
    track,
    checked: new WeakSet(),
    closing: closing.signal,
  };
  const catchUp = catchingUp(runner, options.steps && { taskQueue, history: sync.history });
  db.catchUp = (id) => waitingForWorker(() => catchUp(id), closing.signal);

  return {
    async start(saga, input, startOptions = {}) {
      const { id, replayed, afterCommit } = await start(context, saga as Saga, input, startOptions);
      if (afterCommit) track(afterCommit);
      // A start in a transaction may have been rolled back, so its result begins with a look.
      const started = async (): Promise<boolean> => (afterCommit ? afterCommit.then(() => false) : !replayed);
      return { ...handleOf(context, id, started), replayed };
    },
    run: (saga: unknown, input: unknown, runOptions = {}) => run(context, saga as Saga, input, runOptions) as never,
    get: (saga, key, { scope } = {}) => handleOf(context, sagaId(identify(definitionOf(saga).name, key, scope))),
    async find(text) {
      const id = isStepKey(text) ? (await rowOf(db, text)).sagaId : (await readSaga(db, checkKey(text, 'The id'))).id;
      return handleOf(context, id);
    },
    list: (filter = {}) => list(context, filter),
    search: (text, within = {}) => search(context, text, within),
    overview: (within = {}) => overview(context, within),
    activity: (within = {}) => activity(context, within),
    locks: ({ scopes, limit = 100 } = {}) => heldLocks(db, scopes, limit),
    receivers: () => receivers(context),
    pause: (name, pause = {}) => setPaused(context, name, true, pause),
    unpause: (name, pause = {}) => setPaused(context, name, false, pause),
    resolve: (key, resolution) => resolve(context, key, resolution),
    retry: (key, author = {}) => retry(context, key, author),
    skip: (key, author = {}) => skip(context, key, author),
    perform: (remedy, given = {}) => perform(context, remedy, given),
    plan: (choice, filter) => plan(context, choice, filter),
    performAll: (remedies, given = {}) => performAll(context, remedies, given),
    async audit(given, period) {
      const step = typeof given === 'string' ? steps.get(given) : compile(given, providersOf(options.services));
      if (!step)
        throw new InvalidInput('This client has no step of that name. Pass the step, or give connect the steps.');
      return audit(db, step, period);
    },
    export: (period) => exportEffects(db, period),
    declareRestore: (restore) => declareRestore(context, restore),
    erase: (erasure) => erase(context, erasure),
    async reconcile(pass = {}) {
      // Without them, every watched step would look as if a deploy had removed it.
      if (!options.steps) throw new InvalidInput('reconcile runs lookups and undos. Pass the steps module to connect.');
      requireServices([...steps.values()].filter((step) => (step.taskQueue ?? taskQueue) === taskQueue));
      return new Reconciler(
        { runner, sync, taskQueue, tell: pass.onAttention, onError: pass.onError ?? (() => undefined) },
        pass,
      ).pass();
    },
    async doctor() {
      const { checks, queues } = await checkLedger({ pool: db.pool, schema: db.schema, codecs: db.encoding.codecs });
      return [...checks, ...(await checkTemporal(temporal.workflows, taskQueue, queues))];
    },
    async close() {
      if (closing.signal.aborted) return;
      closing.abort();
      // A direct run that ends meanwhile adds its hand-over.
      const settled = async (): Promise<void> => {
        while (working.size > 0) await Promise.allSettled(working).then(() => setImmediate());
      };
      await db.unlessStalled(settled()).catch(() => undefined);
      await Promise.all([db.close(), temporal.close()]);
    },
  };
}
