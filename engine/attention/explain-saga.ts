import { RUN_COMPLETED, type SagaFlag } from '../core/attention';
import { isNotice } from '../core/identity';
import { listOf, printable, stepLabel } from '../core/text';
import { irreversibleIn, labelOf, refusalIn, standingIn } from '../model/facts';
import type { SagaRecord } from '../model/record';
import type { StepHead } from '../model/rows';
import { explainNotice } from './explain-notice';
import { explainQuarantine } from './explain-quarantine';
import {
  asSentence,
  BY_HAND,
  DEALT_WITH,
  notReversed,
  RESTORE_STEP,
  skipEach,
  to,
  waysToGiveUp,
  type Explanation,
  type Offer,
} from './remedies';

const FIRST_CALL_STANDS =
  'If the first call does the work of this one too, the body gets its result, and the new input is never sent';

const BODY_USED_ALL = 'If each answer came in time, and the body used it, the saga completes, and keeps them';

const names = (rows: StepHead[]): string => listOf(rows.map(labelOf));

/** A child that has completed is among what stands. Any other may have effects too. */
function effectsBelow({ steps }: SagaRecord): string {
  const atWork = steps.filter(({ terms, state, undoes }) => terms.child && state === 'open' && !undoes);
  const left = steps.flatMap((row) => (row.left ? `${labelOf(row)} left ${row.left}` : []));
  return (
    (atWork.length > 0 ? ` These children have not ended, and list their own effects: ${names(atWork)}.` : '') +
    (left.length > 0 ? ` Not all was undone in a child that failed: ${listOf(left)}.` : '')
  );
}

export function explainSaga(flag: SagaFlag, found: SagaRecord): Explanation {
  const { reason, detail = '', keys = [] } = flag;
  const { id, status } = found.saga;
  const standing = standingIn(found);
  const named = standing.filter((row) => keys.includes(row.key));
  // Lost commits may have held their undos.
  const heading = reason === 'quarantined' ? 'The ledger lists these effects' : 'These effects stand';
  const below = effectsBelow(found);
  const known =
    (standing.length > 0
      ? `${heading}: ${names(standing)}.`
      : `No effect ${below ? 'of its own ' : ''}is known to stand.`) + below;
  const alike = flag.others ? `${flag.others + 1} calls are held up like this. ` : '';
  const stands = `${alike}${known}`;
  const resume = (when: string): Offer => [when, to('resume', id)];
  const afresh: Offer = [
    'If the deployed code stays, run it from the start, and get finished steps from the ledger',
    to('resume', id, { afresh: true }),
  ];
  const leaveVersion: Offer[] = [
    [
      status === 'running'
        ? 'If the current version may take it over, run it from the start there, and get finished steps from the ledger'
        : 'If the current version may take it over, finish its undos there',
      to('resume', id, { afresh: true }),
    ],
    ...waysToGiveUp(found),
  ];

  switch (reason) {
    case 'abandoned':
      if (detail === RUN_COMPLETED && status === 'running') {
        return [
          `The workflow completed, but the ledger has lost that ending. Its caller may have been told, so do not roll it back. ${stands}`,
          resume('Complete it again'),
        ];
      }
      return [
        `The workflow ${detail} before ${status === 'completed' ? 'its reversal had finished' : 'the saga ended'}. ${stands}`,
        status === 'compensating' ? ['Finish the rollback', to('undo', id)] : resume('Carry on from where it stopped'),
        ...waysToGiveUp(found),
      ];
    case 'stuck':
      if (flag.pinned) {
        return [
          `The workflow's code fails, so the saga cannot move: ${asSentence(detail)} It is pinned to its worker version, so a fix in another does not reach it. ${stands}`,
          ...leaveVersion,
        ];
      }
      return [
        `The workflow's code fails, so the saga cannot move: ${asSentence(detail)} Deploying a fix clears this. ${stands}`,
        resume("If the fix is deployed, try it now, and do not wait for Temporal's next try"),
        // Also for an error of the body's own, which an output in yesterday's shape may have caused.
        afresh,
        ...waysToGiveUp(found),
      ];
    case 'irreversible': {
      // Only these are in the way. After an attempt, the saga goes on, and relies on any irreversible effect outside it.
      const inTheWay = irreversibleIn(found).filter(({ key, sagaId }) =>
        flag.step ? sagaId !== id : keys.includes(key),
      );
      if (flag.step) return [`${detail} ${stands}`, ...skipEach(inTheWay, DEALT_WITH), ...skipEach(named, BY_HAND)];
      const labels = inTheWay.map(
        (row) => stepLabel(row.name, row.callId) + (row.sagaId === id ? '' : ` of ${row.sagaId}`),
      );
      return [
        `The saga, or an attempt in it, failed after ${labels.length > 0 ? `the irreversible ${listOf(labels)}` : 'a pivot'}, so nothing was undone. ${detail && asSentence(detail)} ${stands}`,
        ...tryAgain(flag, found),
        ...(inTheWay.length > 0 ? skipEach(inTheWay, DEALT_WITH) : waysToGiveUp(found)),
      ];
    }
    case 'unasked': {
      if (!detail) {
        return [
          `The body has returned, but ${names(named)} landed in an earlier run and this run never asked for it.`,
          ...skipEach(named, BY_HAND),
          ...waysToGiveUp(found),
        ];
      }
      const left = found.steps.filter((row) => keys.includes(row.key));
      return [
        `${detail} has not been sent, because an earlier run sent ${names(left)} and this run has not asked for that. If a step was renamed, give it its old name back and resume afresh.`,
        ...skipEach(named, BY_HAND),
        [`If the new call is other work than that, send it, and keep both`, to('resume', id, { anyway: true })],
        ...waysToGiveUp(found),
      ];
    }
    case 'lost-race':
      return [
        `The body has returned, but ${names(named)} may have landed after the body had gone on without it, and cannot safely be undone. Await every call that is to stand. For a timeout, use an attempt, or race the call itself: Promise.race([step(input), sleep(…)]).`,
        ...skipEach(
          named,
          'If the body did not use it, and you have undone it by hand or it may stay, it is left alone',
        ),
        ...(named.some(({ terms }) => terms.undo === 'effect')
          ? [[BODY_USED_ALL, to('resume', id, { anyway: true })] satisfies Offer]
          : []),
        ...waysToGiveUp(found),
      ];
    case 'repeated-event':
      return [
        `The saga waits for the event ${detail}. Earlier, two equal ones came with no id, and the second was taken for a retry. If it was a new event, send it again with an id.`,
        ['If it was a retry, go on waiting', to('resume', id, { anyway: true })],
        ...waysToGiveUp(found),
      ];
    case 'quarantined':
      return explainQuarantine(flag, found, stands);
    case 'maybe-undone':
      return [
        `The ledger has lost commits, which may have held the undo of one of this saga's effects. ${detail} Look for it at the receiver, where the effect has the key ${keys.join()}.`,
        ['If the effect still stands, the saga goes on', to('resume', id, { anyway: true })],
        ...skipEach(named, 'If it has been undone, it is left alone, and the step counts as failed'),
      ];
    case 'maybe-replaced':
      return [
        `An effect is to be undone, but the ledger has lost commits, which may have held a step that took its place. ${detail} Look at the receiver, where the effect has the key ${keys.join()}.`,
        ['If nothing has replaced it, it is undone', to('resume', id, { anyway: true })],
        ...skipEach(named, 'If it was replaced, it is left alone, and what replaced it is yours to undo'),
      ];
    case 'not-reversed':
      return [
        `${notReversed(id, refusalIn(found) ?? 'An undo cannot be run')} ${stands}`,
        ...askAgain(id, named, standing),
        ['If it is no longer wanted, the effects stay', to('acknowledge', id)],
      ];
    case 'unpolled': {
      const cancel: Offer[] =
        status === 'running' && !found.saga.pivotedAt
          ? [['Give up. With no effect to undo, it ends at once', to('cancel', id)]]
          : [];
      if (detail) return [`No worker can run this saga. ${detail} ${stands}`, ...(flag.pinned ? leaveVersion : cancel)];
      return [
        `No worker polls task queue ${printable(found.saga.queue)}, so nothing is done for this saga. This clears when one does. ${stands}`,
        ['If the queue is wrong, carry on from another', to('move', id, {}, 'to')],
        ...cancel,
      ];
    }
    case 'step-unpolled':
    case 'no-services':
      return [
        `A step cannot be run. ${detail} This clears by itself once ${reason === 'no-services' ? 'its services can be had' : 'a worker of that queue has the step'}. ${stands}`,
        ...(status === 'running' ? waysToGiveUp(found) : skipEach(named, BY_HAND)),
      ];
    case 'overdue':
      return [`${detail} It goes on trying, and this clears when it ends. ${stands}`, ...waysToGiveUp(found)];
    case 'receiver-down':
    case 'receiver-paused':
    case 'unreadable':
      return explainNotice(flag, id);
    case 'other-ledger':
    case 'lost-commits':
      if (isNotice(found.saga)) return explainNotice(flag, id);
      return [
        `A workflow with this saga's id is running for ${detail}, so this saga cannot have one. Give each ledger its own Temporal namespace. ${stands}`,
        ...waysToGiveUp(found),
      ];
    case 'input-mismatch':
      return [
        `A step was called again with other input than its key was first used for, and was not run. ${detail} ${stands}`,
        resume('If the body is fixed to give the first input, carry on'),
        ...(flag.given ? [[FIRST_CALL_STANDS, to('resume', id, { anyway: true })] satisfies Offer] : []),
        ...waysToGiveUp(found),
      ];
    case 'outdated-run':
      return [
        `A deploy has changed what the saga's earlier answers mean, so nothing more is sent. ${detail} ${stands}`,
        afresh,
        ...waysToGiveUp(found),
      ];
    case 'step-changed':
      return [
        `Today's code cannot go on. ${asSentence(detail)} ${RESTORE_STEP} ${stands}`,
        ...(status === 'running' ? waysToGiveUp(found) : skipEach(named, BY_HAND)),
      ];
  }
}

/** Offers to reverse what was refused, and no more than that. */
function askAgain(id: string, refused: StepHead[], standing: StepHead[]): Offer[] {
  const isWhole = standing.every((row) => refused.includes(row) || row.late || row.terms.undo === 'none');
  if (isWhole) return [['If the workers can now run its undos, reverse it', to('reverse', id)]];
  return refused
    .slice(0, 5)
    .map((row) => [
      `If the workers can now run the undo of ${labelOf(row)}, reverse that`,
      to('reverse', id, { step: row.name, id: row.callId || undefined }),
    ]);
}

/** A failed effect needs a new key. A failed read has no row, and only needs calling again. */
function tryAgain({ failedKey, run }: SagaFlag, { saga, steps }: SagaRecord): Offer[] {
  const when = 'If the cause is fixed, try the failed step again and carry on';
  const row = steps.find(({ key }) => key === failedKey);
  if (!row) return run?.resumeAt === undefined ? [] : [[when, to('resume', saga.id)]];
  if (row.state !== 'failed' || row.late) return [];
  const repeats = row.left ? `, and ${row.left} may be done a second time` : '';
  const ofChild = `If the cause is fixed${repeats}, run the whole child again and carry on`;
  return [[row.terms.child ? ofChild : when, to('retry', row.key)]];
}
