import pLimit from 'p-limit';
import { InvalidInput, Unavailable } from '../core/errors';
import { checkKey, hasWorkflow } from '../core/identity';
import { type Erasable, erasableIn, eraseValues, findErasable, type Obstacle } from '../ledger/erasure';
import { readSaga } from '../ledger/sagas';
import { isOurs } from '../reconciler/history';
import type { RunInfo } from '../temporal/workflows';
import { type Author, signature } from './act';
import type { ClientContext } from './context';

export type EraseOptions = ({ id: string; scope?: undefined } | { scope: string; id?: undefined }) &
  Author & {
    /** Changes nothing, and answers what a call without it would. */
    dryRun?: boolean | undefined;
    /** Hears of each saga that is erased, or with `dryRun` would be. */
    onErased?(workflowId: string): void;
  };

export interface Erased {
  /** How many sagas and steps outside a saga are now erased, counting those that were before. */
  erased: number;
  /** Those whose values are still needed. Erase again when they have come to rest. */
  left: { workflowId: string; reason: Obstacle }[];
}

const PAGE = 200;
const AT_ONCE = 5;

/**
 * The ledger comes first, since it decides under the saga's lock whether the saga is at rest. The histories of a saga
 * that is erased already are looked for again, so a repeat finishes whatever was cut short.
 */
export async function erase(context: ClientContext, options: EraseOptions): Promise<Erased> {
  const { db } = context;
  const author = signature(options ?? {});
  const result: Erased = { erased: 0, left: [] };
  let outage: Unavailable | undefined;

  async function eraseOne(seen: Erasable): Promise<void> {
    const isDue = !options.dryRun && !seen.obstacle && !seen.isErased;
    const saga = (isDue && (await eraseValues(db, seen, author))) || seen;
    if (saga.obstacle) return void result.left.push({ workflowId: saga.id, reason: saga.obstacle });
    // While Temporal is away, the ledger's part goes on without it.
    if (!options.dryRun && !outage) {
      await deleteHistories(context, saga).catch((error: unknown) => {
        if (!(error instanceof Unavailable)) throw error;
        outage = error;
      });
    }
    result.erased += 1;
    options.onErased?.(saga.id);
  }

  const limit = pLimit(AT_ONCE);
  for await (const page of pagesOf(context, options)) {
    await Promise.all(page.map((saga) => limit(eraseOne, saga))).finally(() => limit.clearQueue());
  }
  if (!outage) return result;
  const message = `${outage.message} The values are gone from the ledger. Erase again to delete the histories.`;
  throw new Unavailable(message, { cause: outage });
}

async function* pagesOf({ db }: ClientContext, options: EraseOptions | undefined): AsyncGenerator<Erasable[]> {
  const { id, scope } = options ?? {};
  if ((id === undefined) === (scope === undefined))
    throw new InvalidInput('Say what to erase: give either id or scope.');
  if (id !== undefined) {
    await readSaga(db, checkKey(id, 'The id'));
    const saga = await findErasable(db, id);
    return yield saga ? [saga] : [];
  }
  // The empty scope is that of every saga which was given none.
  const name = checkKey(scope, 'The scope');
  for (let page: Erasable[] = []; (page = await erasableIn(db, name, page.at(-1), PAGE)).length > 0;) yield page;
}

async function deleteHistories({ db, sync: { workflows } }: ClientContext, saga: Erasable): Promise<void> {
  if (!hasWorkflow(saga) || saga.isInherited) return;
  const ledgerId = await db.id();
  const runs = new Map<string, RunInfo>();
  for await (const run of workflows.runs(saga)) runs.set(run.runId, run);
  // The list can lag, so the latest run is asked for by itself.
  const latest = await workflows.state(saga.id);
  if (latest) runs.set(latest.runId, latest);
  for (const run of runs.values())
    if (isOurs(run, ledgerId, saga.wasMoved ? run.taskQueue : saga.queue)) await workflows.delete(run);
}
