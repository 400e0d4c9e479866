import type { QuarantineCause, SagaFlag } from '../core/attention';
import type { SagaStatus } from '../core/outcome';
import { irreversibleIn, labelOf } from '../model/facts';
import type { SagaRecord } from '../model/record';
import { to, type Explanation, type Offer } from './remedies';

const CAUSES: Record<QuarantineCause, string> = {
  'caller-gone': 'It ran in its caller, which has not said what it did.',
  'run-gone': 'A run of its workflow has been deleted, so nothing says what that did.',
  'run-silent': 'A run of its workflow does not say what it did: its code fails, or it has no worker. That may pass.',
  'step-gone': 'The workers lack a step that it called. Deploy the step, and it is looked at again.',
  transaction:
    "A transaction that it had gone on from, a step's or an undo's, was in them, so that one's write is gone.",
  ending: 'It may have ended in them, and what is known of its steps does not bear that ending out.',
  child:
    'It has gone on from a child whose ending is not known again yet. See to that child, and it is looked at again.',
  conflict: 'What its runs remember does not fit what the ledger has.',
};

const GOING_ON: Partial<Record<SagaStatus, string>> = {
  compensating: 'Finish the rollback',
  completed: 'Finish any reversal that was asked for',
};

const LISTED = 'A new run makes the lost transactions again, and sends nothing else twice';
const UNLISTED = 'A new run looks for each effect and each undo before it sends one, and asks you where it cannot';

/** `stands` says which effects the ledger lists. */
export function explainQuarantine(flag: SagaFlag, found: SagaRecord, stands: string): Explanation {
  const { causes = [], keys = [], isListed, hasCompleted } = flag;
  const { id, status } = found.saga;
  const rows = found.steps.filter(({ key, doubt }) => keys.includes(key) || doubt).slice(0, 10);
  const calls = [flag.detail ?? [], rows.map((row) => `${labelOf(row)} (${row.key})`)].flat();
  const message = [
    'The ledger may have lost commits, and this saga cannot be put back as it was, so it makes no move.',
    ...causes.map((cause) => CAUSES[cause]),
    hasCompleted
      ? 'It had completed, and its caller may have been told.'
      : status === 'running' && causes.includes('caller-gone') && 'That caller may have been told that it completed.',
    calls.length > 0 && `Check: ${calls.join(', ')}.`,
    stands,
    !isListed &&
      'It may also have made calls or undos that are not listed. Undo nothing by hand yet: you are told when it has ended.',
  ];

  const resume = (when: string): Offer => [`${when}. ${isListed ? LISTED : UNLISTED}`, to('resume', id)];
  const mayRollBack = !hasCompleted && !found.saga.pivotedAt && irreversibleIn(found).length === 0;
  const remedies: Offer[] = [resume(GOING_ON[status] ?? 'If it should finish, let it go on')];
  if (status === 'running' && mayRollBack)
    remedies.push(['If nobody was told that it completed, and it is no longer wanted, roll it back', to('undo', id)]);
  return [message.filter(Boolean).join(' '), ...remedies];
}
