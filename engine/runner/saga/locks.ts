import type { Bookkeeping } from '../../core/protocol';
import { commandLine } from '../../core/text';
import type { Database } from '../../ledger/database';
import { awaitLocks } from '../../ledger/locks';
import { Again } from './handler';

/** How long each saga ahead is taken to need, at least. */
const MS_FOR_EACH = 150;

/**
 * One try at the saga's locks. Those near the front of a line that moves look often. Behind a holder that has stood for
 * long they rest, and the reconciler rouses the next when it lets go.
 */
export async function tryLocks(db: Database, sagaId: string): Promise<Bookkeeping['stepkey.lock']['reply'] | Again> {
  const { fenced, ahead, heldMs } = await awaitLocks(db, sagaId);
  if (fenced) return { is: 'fenced' };
  if (ahead === 0) return { is: 'done' };
  const ms = Math.max(ahead * MS_FOR_EACH, (heldMs ?? 0) / 4);
  return new Again(`Waiting for a lock. See who has it: ${commandLine(`show ${sagaId}`, db.schema)}`, {
    key: 'locks',
    ms,
    atMostMs: ms,
    line: ahead === 1 ? 'front' : 'back',
  });
}
