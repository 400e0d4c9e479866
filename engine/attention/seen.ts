// A remedy carries a hash of the state that the person saw: the `--seen` option. The hash is worked
// out again under the saga's lock, and the action is refused if it differs. Each covers only what its action depends
// on, so that an unrelated change does not spoil it.
import type { Flag, SagaConcern } from '../core/attention';
import { fingerprint } from '../core/identity';
import type { Action } from '../core/remedy';
import type { SagaRecord } from '../model/record';
import type { StepHead } from '../model/rows';

const hashOf = (facts: unknown[]): string => fingerprint(facts).slice(0, 8);

const ofFlag = (flag: Flag | null): unknown => flag && [flag.reason, flag.detail ?? null, flag.since];

/** For `resolve` and `retry`. A send that may have landed makes it different, and one that was turned away does not. */
export const seenOf = ({ send, unansweredAt, refusedWith, accepted, attention }: StepHead): string =>
  hashOf([send?.token ?? null, refusedWith ?? unansweredAt ?? null, !!accepted, ofFlag(attention)]);

/**
 * For `skip`: how the effect and its undos stand. `key` is that of either. One more try of an undo changes nothing,
 * since to refuse the skip would only let the engine go on trying.
 */
export function seenOfEffect({ saga, steps }: SagaRecord, key: string): string {
  const effect = steps.find((row) => row.key === key)?.undoes ?? key;
  const rows = steps.filter((row) => row.key === effect || row.undoes === effect);
  return hashOf([
    saga.status,
    saga.attention.map(({ reason }) => reason),
    ...rows.map((row) => [row.key, row.state, row.effects?.length ?? 0, !!row.accepted, ofFlag(row.attention)]),
  ]);
}

/** For `resume`, `undo` and `cancel`: each attention, and how each step stands. One more try of a step changes nothing. */
export function seenOfSaga({ saga: { status, attention }, steps }: SagaRecord): string {
  return hashOf([
    status,
    attention.map(ofFlag),
    ...steps.map((row) => [row.key, row.state, !!row.late, !!row.skipped, row.attention?.since ?? null]),
  ]);
}

/** For `resume --anyway`, which answers one attention. So its hash also says which. */
export const seenOfWaiver = (ofSaga: string, { reason, step }: Flag & Pick<SagaConcern, 'step'>): string =>
  hashOf([ofSaga, reason, step ?? null]);

/** Gives a function that adds its hash to an action on this saga. `flag` is the attention that it is a remedy for. */
export function withSeen(found: SagaRecord): (action: Action, flag?: Flag) => Action {
  let ofSaga: string | undefined;
  function seenFor({ action, target, options }: Action, flag: Flag | undefined): string | undefined {
    if (action === 'resume' || action === 'undo' || action === 'cancel') {
      ofSaga ??= seenOfSaga(found);
      return flag && 'anyway' in options ? seenOfWaiver(ofSaga, flag) : ofSaga;
    }
    // A descendant's row is not in this record, and so has no hash.
    const row = found.steps.find(({ key }) => key === target);
    return row && (action === 'skip' ? seenOfEffect(found, target) : seenOf(row));
  }
  return (action, flag) => {
    const seen = seenFor(action, flag);
    return seen ? ({ ...action, options: { seen, ...action.options } } as Action) : action;
  };
}
