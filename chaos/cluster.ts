import pLimit from 'p-limit';
import { startPostgres } from 'stepkey/dev';
import { startProxy } from '../simulators/tcp-proxy';
import { compare, type Loss, snapshot } from './loss';
import { startReplica } from './replica';

/** A primary and its replica, behind a `url` that always leads to whichever server is the primary. */
export async function startCluster(hasReplica: boolean) {
  let primary = await startPostgres();
  // The first is ready in advance, since a short run could be over before a base backup is.
  let replica = hasReplica ? await startReplica(primary.url) : undefined;
  const address = await startProxy(primary.url);
  const inTurn = pLimit(1);

  /** The replica misses all that is committed during `lag`. Then the primary is killed, and the replica promoted. */
  async function failOver(lag: () => Promise<unknown>): Promise<Loss> {
    replica ??= await startReplica(primary.url);
    await replica.fallBehind();
    const from = Date.now();
    await lag();

    // No client hears of a commit that this snapshot lacks.
    address.pointAt(undefined);
    const to = Date.now();
    const had = await snapshot(primary.url);
    await primary.stop();
    await replica.promote();
    primary = replica;
    replica = undefined;
    const kept = await snapshot(primary.url);
    address.pointAt(primary.url);
    return { from, to, ...compare(had, kept), unwitnessed: { keys: [], endings: [], sagas: [] } };
  }

  return {
    url: address.url,
    restart: () => inTurn(() => primary.restart()),
    failOver: (lag: () => Promise<unknown>) => inTurn(failOver, lag),
    stop: () => inTurn(() => Promise.all([address.close(), replica?.stop(), primary.stop()])),
  };
}
