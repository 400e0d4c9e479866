// A remedy carries a mark, which is a hash of the state that the person saw: the `--seen` option. The mark is worked
// out again under the saga's lock, and the action is refused if it differs. Each covers only what its action depends
// on, so that an unrelated change does not spoil it.
import { fingerprint } from '../core/identity';
import type { Action } from '../core/remedy';
import type { SagaRecord } from '../model/record';
import type { StepHead } from '../model/rows';

const markOf = (facts: unknown[]): string => fingerprint(facts).slice(0, 8);

/** For `resolve` and `retry`. One more send, or another reason, and it is different. */
export const seenOf = ({ sends, attention }: StepHead): string =>
  markOf([sends, attention?.reason ?? null, attention?.detail ?? null, attention?.since ?? null]);

/** For `skip`: the effect, and every send of its undo. `key` is that of either. */
export function seenOfEffect({ saga, steps }: SagaRecord, key: string): string {
  const effect = steps.find((row) => row.key === key)?.undoes ?? key;
  const rows = steps.filter((row) => row.key === effect || row.undoes === effect);
  return markOf([
    saga.status,
    saga.attention?.reason ?? null,
    ...rows.map((row) => [row.key, row.state, row.effects?.length ?? 0, seenOf(row)]),
  ]);
}

/** For `resume`, `undo` and `cancel`: each attention, and how each step stands. One more try of a step changes nothing. */
export function seenOfSaga({ saga: { status, attention }, steps }: SagaRecord): string {
  return markOf([
    status,
    attention && [attention.reason, attention.detail ?? null, attention.since],
    ...steps.map((row) => [row.key, row.state, !!row.late, !!row.skipped, row.attention?.since ?? null]),
  ]);
}

/** Gives a function that adds its mark to an action on this saga. */
export function marking(found: SagaRecord): (action: Action) => Action {
  let ofSaga: string | undefined;
  function markFor({ action, target }: Action): string | undefined {
    if (action === 'resume' || action === 'undo' || action === 'cancel') return (ofSaga ??= seenOfSaga(found));
    if (action === 'skip') return seenOfEffect(found, target);
    const row = found.steps.find(({ key }) => key === target);
    return row && seenOf(row);
  }
  return (action) => {
    const seen = markFor(action);
    return seen ? ({ ...action, options: { seen, ...action.options } } as Action) : action;
  };
}
