// What the explanations of a step's attention and of a saga's have in common.
import { isOnce } from '../core/identity';
import type { Action, ActionName, RemedyOptions } from '../core/remedy';
import { irreversibleIn } from '../model/facts';
import type { SagaRecord } from '../model/record';
import type { StepHead } from '../model/rows';

export type Offer = [when: string, action: Action];
export type Explanation = [message: string, ...remedies: Offer[]];

/** An action, before `explain` has added the hash of what the person sees. */
export const to = <Name extends ActionName>(
  action: Name,
  target: string,
  options: Partial<RemedyOptions[Name]> = {},
  needs?: Action['needs'],
): Action => ({ action, target, options, ...(needs && { needs }) }) as Action;

export const asSentence = (text: string): string => text.replace(/\.?$/, '.');

export const RESTORE_STEP =
  'This clears when you deploy the step as the saga knows it, with schemas that take its stored values.';
export const BY_HAND = 'If you have undone it by hand, or it may stay, the engine leaves it alone';

export const notReversed = (id: string, refusal: string): string =>
  `The reversal of ${id} was refused before its first undo. ${asSentence(refusal)} Deploy code that can run this undo and ask again, or reverse the other calls one by one.`;

export const DEALT_WITH = 'If you have dealt with the irreversible effect by hand, the rest can be rolled back';

export const skipEach = (rows: Pick<StepHead, 'key'>[], when: string): Offer[] =>
  rows.slice(0, 5).map((row) => [when, to('skip', row.key)]);

/** How to give up on a running saga. `undo` would be refused while an irreversible effect stands. */
export function waysToGiveUp(found: SagaRecord): Offer[] {
  const { saga } = found;
  if (saga.status !== 'running') return [];
  if (isOnce(saga)) return [['Give up on it: every later call fails', to('cancel', saga.id)]];
  const irreversible = irreversibleIn(found);
  if (irreversible.length > 0) return skipEach(irreversible, DEALT_WITH);
  if (!saga.pivotedAt) return [['Roll the saga back', to('undo', saga.id)]];
  return [
    ['If it cannot go forward, roll it back although it is past its pivot', to('undo', saga.id, { pastPivot: true })],
  ];
}
