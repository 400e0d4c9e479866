import type { Sagas } from '../client/connect';
import { sagaId } from '../core/identity';
import { reworded, type Standing } from './answer';
import { toolApproval } from './approval-saga';
import { followSaga } from './follow-saga';
import type { Target } from './target';

/**
 * Puts a `toolApproval` saga before the target. There is one for each operation and it holds the whole input, so the
 * ledger's own check of a repeated key is what refuses arguments that a person has not seen.
 */
export function withApproval(sagas: Sagas, target: Target): Target['run'] {
  return async (operation, waitMs) => {
    const deadline = performance.now() + waitMs;
    const { key, scope, input } = operation;
    const id = sagaId({ scope: '', name: target.ledgerName, key });
    const asked = await followSaga(sagas, toolApproval, { key: id, scope, input: { operation: id, input } }, waitMs);

    if (asked.status !== 'different_arguments') {
      return isYes(asked) ? target.run(operation, Math.max(deadline - performance.now(), 0)) : withheld(asked);
    }
    const { arguments: request, ...first } = asked.first;
    const standing = isYes(first) ? await target.recall(operation) : withheld(first);
    return reworded((request as { input: unknown } | undefined)?.input, standing ?? { status: 'in_progress' });
  };
}

const isYes = ({ status }: Standing): boolean => status === 'done' || status === 'already_done';

const withheld = (asked: Standing): Standing =>
  asked.status === 'rolled_back' ? { ...asked, status: 'not_approved' } : asked;
