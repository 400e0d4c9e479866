// The rows that stand for a child saga and for its undo. Each is open for as long as the child is at work, and is never in
// doubt, because the child is in the same ledger.
import { CHILD_PREFIX, retriedAs, retryOf } from '../core/children';
import { fingerprint, sagaId, type Identity } from '../core/identity';
import { store } from '../core/json';
import type { StepRequest } from '../core/protocol';
import type { RowValues, SagaRow, StepHead, StepRow, Terms } from './rows';

export type ChildRequest = Pick<Extract<StepRequest, { do: 'run' }>, 'input' | 'attempt' | 'raced'> &
  Required<Pick<Extract<StepRequest, { do: 'run' }>, 'child'>> & { name: string };

const NO_WINDOWS = { kind: 'repeatable', keyWindowMs: 0, settleMs: 0, watchMs: 0 } as const;

export const AT_WORK = { state: 'open', sends: 1, accepted: true } as const;

/** The saga that makes the call. */
type Caller = Pick<SagaRow, 'scope' | 'dispatch'>;

export const identityOfChild = ({ scope, dispatch }: Caller, name: string, key: string, generation: number): Identity =>
  retriedAs({ scope, name: name.slice(CHILD_PREFIX.length), key }, retryOf(dispatch?.parent, generation));

export const inputOfChild = ({ input }: ChildRequest): Pick<RowValues, 'input' | 'fingerprint'> => ({
  input: store(input, 'The input'),
  fingerprint: fingerprint(input),
});

export function valuesOfChild(caller: Caller, request: ChildRequest, generation: number): RowValues {
  const { name, attempt, raced } = request;
  const { key, locks, taskQueue, priority, keepMs, fixedInput = null } = request.child;
  const id = sagaId(identityOfChild(caller, name, key, generation));
  const child = { id, key, locks, taskQueue, priority, keepMs, isRaced: raced };
  const terms: Terms = { ...NO_WINDOWS, undo: 'effect', attempt, child };
  return { terms, fixedInput, ...inputOfChild(request) };
}

/** The same call's values, once a person has had its child tried again. */
export function valuesOfRetry(caller: Caller, row: StepRow, generation: number): RowValues {
  const { name, terms, input, fixedInput, fingerprint } = row;
  const child = terms.child && {
    ...terms.child,
    id: sagaId(identityOfChild(caller, name, terms.child.key, generation)),
  };
  return { terms: { ...terms, child }, input, fixedInput, fingerprint };
}

export const valuesOfUndo = ({ terms: { child } }: StepHead): RowValues => ({
  terms: { ...NO_WINDOWS, undo: 'none', child },
  input: null,
  fixedInput: null,
  fingerprint: '',
});

/** Whether the saga is this call's own child, and not one that somebody else started under its key. */
export const isChildOf = ({ key, undoes }: StepHead, saga: SagaRow): boolean =>
  saga.dispatch?.parent?.key === (undoes ?? key);
