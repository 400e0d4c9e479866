// What a cancel, a rollback or a reversal will really do, and what one has come to.
import type { Description, StepDescription } from '../../client/describe';
import type { Remedy } from '../../core/remedy';
import { labelWords, listed } from '../words';

const callsOf = ({ steps }: Description, ...statuses: StepDescription['status'][]): StepDescription[] =>
  steps.filter(({ direction, status }) => direction === 'do' && statuses.includes(status));

const namesOf = (steps: StepDescription[]): string => listed(steps.map(({ label }) => labelWords(label)));

export const isStop = (action: string): boolean => action === 'cancel' || action === 'undo';

export const ONLY_LISTED =
  'In a quarantined saga, only the effects that the ledger lists are undone. If the record of another was lost, that one stays until a person finds it.';

const UNKNOWN_CHILD =
  'a child may have done something that cannot be undone. If so, the saga goes on and nothing is undone. If not, it is rolled back.';

/** Why a stop must wait, if it must. */
export const deferral = ({ mayYetLand }: Description): string | undefined =>
  mayYetLand &&
  `${listed(mayYetLand.map(labelWords))} cannot be undone, and may have taken effect. If so, the saga goes on and nothing is undone. If not, it is rolled back.`;

/** A stop that was asked for, and has not led to a rollback. */
export function stopOf(saga: Description): string | undefined {
  if (saga.phase === 'compensating' || saga.phase === 'compensated') return undefined;
  if (saga.failure) {
    // `mayYetLand` leaves out a child that has not been recovered after lost commits, although that defers a stop too.
    const why = deferral(saga) ?? (callsOf(saga, 'pending').some(({ child }) => child) && UNKNOWN_CHILD);
    return why ? `It has not been stopped yet: ${why}` : undefined;
  }
  // A stop that is refused at once is not recorded, and one that waits is dropped only for this reason.
  return saga.actions.some(({ action }) => isStop(action))
    ? 'The request to stop it came too late, since a step that cannot be undone took effect.'
    : undefined;
}

/** What the action means for its parent and its children. */
export function forFamily(saga: Description, remedy: Remedy): string[] {
  const [only, stops] = [callOf(saga, remedy), isStop(remedy.action)];
  if (!stops && remedy.action !== 'reverse') return [];
  const hasChildren = (only ? [only] : callsOf(saga, 'pending', 'landed')).some(({ child }) => child);
  const ofParent = stops
    ? 'Its parent is then rolled back too, unless its code has a fallback. If the parent has gone too far for that, it needs a person.'
    : 'Its parent, and the parent’s other effects, stay as they are.';
  const ofChildren = stops
    ? 'Each child that is running is cancelled, and each that has completed is reversed.'
    : 'A child is reversed whole, with any children of its own.';
  const ofFlagged =
    'A saga under it needs a person. The rollback may have to wait for that, and does not happen if that saga turns out to have done something that cannot be undone.';
  return [saga.parent && ofParent, hasChildren && ofChildren, stops && saga.flaggedChild && ofFlagged].flatMap(
    (words) => words || [],
  );
}

/** The call that a reversal is for, if it is for one. */
export const callOf = (saga: Description, remedy: Remedy): StepDescription | undefined =>
  remedy.action === 'reverse'
    ? callsOf(saga, 'landed').find(({ name, id }) => name === remedy.options.step && id === (remedy.options.id ?? ''))
    : undefined;

/** The effects that will still stand afterwards. */
export function staying(saga: Description, remedy: Remedy): string | undefined {
  if (!isStop(remedy.action) && remedy.action !== 'reverse') return undefined;
  const only = callOf(saga, remedy);
  const stays = (step: StepDescription): boolean =>
    only ? step !== only : step.undo !== 'effect' || step.status === 'skipped';
  return namesOf(callsOf(saga, 'landed', 'skipped').filter(stays));
}
