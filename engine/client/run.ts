import type { Saga } from '../core/definitions';
import type { HandOver } from '../core/dispatch';
import { InvalidInput, Refused } from '../core/errors';
import { sagaId } from '../core/identity';
import { restore, store, type Stored } from '../core/json';
import { hasEnded } from '../core/outcome';
import type { Seat } from '../local/admission';
import { DirectRun } from '../local/direct';
import { isHolding, refuseOwnLock } from '../runner/holds';
import type { ClientContext } from './context';
import { awaitResult, checkUntil, type Decided, outcomeAt, type ResultOptions } from './result';
import { admitStart, checkOnce, definitionOf, dispatchOf, type DispatchOptions, start } from './start';

export interface RunOptions extends ResultOptions, DispatchOptions {
  /** Keeps one tenant's keys apart from another's. */
  scope?: string | undefined;
}

/** Starts a saga and gives its outcome. A repeat and a hand-over both come down to `start`, which settles who runs it. */
export async function run(context: ClientContext, saga: Saga, given: unknown, options: RunOptions): Promise<Decided> {
  const { until, signal } = options;
  if ('tx' in options && options.tx !== undefined) {
    throw new InvalidInput(
      'run takes no tx, since it would wait for a saga that exists only once tx commits. Use start.',
    );
  }
  checkUntil(until);
  signal?.throwIfAborted();
  if (context.closing.aborted) throw new Refused('The client is closed. Connect again.');
  const definition = definitionOf(saga);
  // Copied, so that the ledger gets what the body was given even if the caller changes its object meanwhile.
  const stored = store(given, `The input of ${definition.name}`);
  const isDirect = definition.direct && context.runner.steps.size > 0;

  // The seat comes before all other work, so that a refusal costs little, and a call that waits holds only its text.
  async function whenSeated(): Promise<Decided | string> {
    const seat = isDirect ? await context.admission.enter(stored?.length ?? 0, signal) : undefined;
    const work: Promise<unknown>[] = [];
    try {
      return await begin(context, saga, stored, options, { seat, work });
    } finally {
      context.track(Promise.allSettled(work).then(seat?.leave));
    }
  }

  const beginning = whenSeated();
  context.track(beginning);
  const begun = await beginning;
  return typeof begun === 'string' ? awaitResult(context, begun, false, options) : begun;
}

interface Seating {
  /** Nothing, if the saga is not to run directly. */
  seat: Seat | undefined;
  /** What may go on after the caller has its answer. The seat is kept for it, so hand-overs cannot pile up on Temporal. */
  work: Promise<unknown>[];
}

/** Gives the saga's outcome, or its id if it is left to a workflow. */
async function begin(
  context: ClientContext,
  saga: Saga,
  stored: Stored,
  options: RunOptions,
  { seat, work }: Seating,
): Promise<Decided | string> {
  const { db, runner, taskQueue: queue } = context;
  const { scope, until, signal } = options;
  const { definition } = saga;
  const input = restore(stored);
  const admitted = await admitStart(db, definition, restore(stored), scope);
  const dispatch = dispatchOf(db, definition, admitted, options.priority);
  const id = sagaId(admitted.identity);
  if (isHolding()) await refuseOwnLock(db, { id, scope: admitted.identity.scope, locks: admitted.locks });
  const launch = (handedOver?: HandOver) =>
    start(
      context,
      saga,
      input,
      { scope },
      { admitted, dispatch: handedOver ? { ...dispatch, handedOver } : dispatch, isPatient: true },
    );

  async function runDirectly(seat: Seat): Promise<Decided | HandOver> {
    const sandbox = await unlessAborted(context.sandboxFor(definition.name), signal);
    await checkOnce(context, saga, db);
    const ledgerId = await db.id();
    if (signal?.aborted) return 'caller-left';
    if (!sandbox) return 'no-bundle';
    const direct = new DirectRun(runner, sandbox, { ledgerId, input, admitted, queue, dispatch, seat });
    const leave = (): void => direct.handOver('caller-left');
    signal?.addEventListener('abort', leave);
    context.track(direct.drain());
    const row = await db
      .unlessStalled(until === 'decided' ? Promise.race([direct.fenced, direct.over]) : direct.over)
      .catch((error: unknown) => {
        direct.handOver('ledger');
        throw error;
      })
      .finally(() => signal?.removeEventListener('abort', leave));
    const outcome = row && outcomeAt(row, until);
    // The caller has its answer, and the undos go on. Should they be cut short, the reconciler starts a workflow.
    if (outcome?.status === 'compensating')
      work.push(direct.over.then((last) => (last && hasEnded(last.status) ? undefined : launch())));
    return outcome ?? direct.cause;
  }

  const tried = seat && (await runDirectly(seat));
  if (typeof tried === 'object') return tried;
  seat?.setHeldUp(false);
  const starting = launch(tried);
  work.push(starting);
  await unlessAborted(starting, signal);
  return id;
}

/** The work is seen through, but a caller that gives up does not wait for it. */
async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T | undefined> {
  if (!signal) return work;
  if (signal.aborted) return undefined;
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined);
    signal.addEventListener('abort', giveUp);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}
