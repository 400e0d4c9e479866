import type { Concern, StepReason } from '../core/attention';
import { isOnce } from '../core/identity';
import { hasKnownEffect, labelOf, mayHaveLeftTwo } from '../model/facts';
import type { SagaRecord } from '../model/record';
import type { StepHead } from '../model/rows';
import { asSentence, BY_HAND, RESTORE_STEP, to, waysToGiveUp, type Explanation, type Offer } from './remedies';

/** A stop has been asked for, and waits to learn whether this step landed. */
const holdsUpStop = (row: StepHead, { saga }: Pick<SagaRecord, 'saga'>): boolean =>
  saga.status === 'running' && !!saga.failure && row.terms.undo === 'irreversible';

function ifLanded(row: StepHead, { saga }: SagaRecord): string {
  if (row.undoes) return 'the rollback goes on';
  if (isOnce(saga)) return 'its caller gets this output';
  if (holdsUpStop(row, { saga })) return 'the saga goes on, and is not stopped';
  return saga.status === 'running' ? 'the saga goes on' : row.terms.undo === 'effect' ? 'it is undone' : 'it stays';
}

function ifNotLanded(row: StepHead, { saga }: SagaRecord): string {
  if (holdsUpStop(row, { saga })) return 'the stop that was asked for goes ahead';
  if (row.accepted || row.failure || (row.refusedWith && !row.undoes))
    return 'it fails, since the receiver has answered';
  if (!row.undoes && saga.status !== 'running') return 'the rollback goes on without it';
  return `it is sent again under the same key${isOnce(saga) && !row.undoes ? ', at the next call' : ''}`;
}

/** What the engine saw of its HTTP requests, if anything. */
function evidenceOf(row: StepHead): string {
  const { refusedWith, mayBeDuplicate, errors } = row;
  if (refusedWith)
    return ` Each send was answered ${refusedWith}. If that is a refusal, have run throw Rejected for it.`;
  const seen = errors?.at(-1)?.detail;
  const twice =
    mayBeDuplicate && !mayHaveLeftTwo(row) ? ' Its SDK sent it again, so undo by hand all effects but one.' : '';
  return `${seen ? ` At its last try, ${seen}.` : ''}${twice}`;
}

export function explainStep(concern: Concern<StepReason>, row: StepHead, found: SagaRecord): Explanation {
  const [message, ...offers] = explainReason(concern, row, found);
  const isAboutSends = ['in-doubt', 'overdue', 'lookup-failing'].includes(concern.reason);
  return [isAboutSends ? message + evidenceOf(row) : message, ...offers];
}

function explainReason({ reason, detail }: Concern<StepReason>, row: StepHead, found: SagaRecord): Explanation {
  const { key, sends } = row;
  const step = labelOf(row);
  const retry = to('retry', key);
  const needsOutput = !row.undoes && (row.unusable || !hasKnownEffect(row));
  const landed: Offer = [
    `If it landed, ${ifLanded(row, found)}`,
    to('resolve', key, { landed: true }, needsOutput ? 'output' : undefined),
  ];
  const notLanded: Offer = [`If it did not land, ${ifNotLanded(row, found)}`, to('resolve', key, { landed: false })];
  const afresh: Offer[] =
    (row.undoes || found.saga.status === 'running') && !row.accepted && !holdsUpStop(row, found)
      ? [['If it did not land, and the receiver would not take this key again, it is sent under a new one', retry]]
      : [];
  const skip: Offer = [BY_HAND, to('skip', key)];
  const inDoubt = row.doubt || row.accepted;
  const settleIt = (): Offer[] => {
    if (row.state !== 'open') {
      const [, confirm] = hasKnownEffect(row) ? landed : notLanded;
      return [['If the receiver shows nothing more under this key, the watch ends', confirm]];
    }
    if (inDoubt) return [landed, notLanded];
    const watched: Offer[] = row.unansweredAt
      ? [['If the receiver shows nothing under this key, the watch ends', notLanded[1]]]
      : [];
    return [...watched, ...(row.undoes ? [skip] : waysToGiveUp(found))];
  };
  const check = `Look for key ${key} at the receiver.`;

  switch (reason) {
    case 'in-doubt':
      if (row.lost?.retry) {
        return [
          `${step} was unfinished when the ledger lost commits. It may have been sent in those, or been retried and sent under the key ${row.lost.retry}. Look for that key and for ${key} at the receiver.`,
          [`If it landed under ${key}, ${ifLanded(row, found)}`, landed[1]],
          [`If it landed under neither, ${ifNotLanded(row, found)}`, notLanded[1]],
          afresh.length > 0
            ? [`If it was retried, the engine goes on under ${row.lost.retry}, as one that may have been sent`, retry]
            : [
                `If it landed under ${row.lost.retry}, and you have undone that by hand, it counts as not landed`,
                notLanded[1],
              ],
        ];
      }
      if (mayHaveLeftTwo(row)) {
        return [
          `${step} was accepted and then refused. It was sent twice, each request may have left something behind, and its undo may take back only one. ${check}`,
          [`One request succeeded after all: ${ifLanded(row, found)}`, landed[1]],
          ['You have removed all that they left: it fails', notLanded[1]],
        ];
      }
      return [
        `${step} ${row.lost ? 'may have been sent in commits that the ledger lost' : row.accepted ? 'was accepted, and no report of it has come' : 'was sent with no clear answer'}, so it may have landed. It has no lookup and cannot be sent again. ${check}`,
        landed,
        notLanded,
        ...afresh,
      ];
    case 'overrun':
      return [
        `${step} ignored its timeout and has not returned, so it may have landed, or still land. Restart its worker first. ${check}`,
        landed,
        notLanded,
      ];
    case 'bad-output':
      return [
        `${step} landed, but its output could not be kept. ${detail} It will not be sent again. ${check}`,
        [`If you have its real output, ${ifLanded(row, found)}`, landed[1]],
        ['If you have undone it by hand, the step counts as failed', skip[1]],
      ];
    case 'duplicate':
      return [
        `${step} has ${detail} under key ${key}, where there should be one. \`stepkey show\` lists them, the engine's own first: only that one is used, or undone for you. If two have the same output, a process may have frozen and reported one effect again: count them at the receiver.`,
        ['If you have undone all but the first by hand, the attention clears', landed[1]],
      ];
    case 'late-effect':
      return [`${step} was recorded as failed and then landed after all, under key ${key}. It has no undo.`, skip];
    case 'undo-refused':
      return [
        `${step} failed (${detail}), so the effect under key ${row.undoes} still stands and the rollback has halted.`,
        ['If the cause is fixed, the undo is sent under a new key', retry],
        skip,
      ];
    case 'overdue':
      return [
        `${step} is still unfinished after ${sends} ${sends === 1 ? 'send' : 'sends'}${row.accepted ? ': the receiver has it and has not decided' : ''}. ${isOnce(found.saga) && !row.undoes ? 'Only a call with the same key and input sends it again' : 'It goes on trying'}, and this clears when it ends.`,
        ...settleIt(),
        ...afresh,
        ...(row.undoes && inDoubt ? [skip] : []),
      ];
    case 'lookup-failing':
      return [
        `${step} has a send with no clear answer, and its lookup keeps failing. It goes on trying, and this clears when the lookup answers. ${check}`,
        ...settleIt(),
      ];
    case 'step-changed':
      return [
        `${step} is unfinished or watched, and today's code cannot go on with it. ${asSentence(detail ?? 'Its lookup is gone')} ${RESTORE_STEP} ${check}`,
        ...settleIt(),
      ];
  }
}
