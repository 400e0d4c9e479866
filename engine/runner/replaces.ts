// Finding the effect whose place a step takes.
import { nearest } from '../core/attempts';
import { failure, type Failure } from '../core/outcome';
import { stepLabel } from '../core/text';
import { readReplaceable } from '../ledger/attempts';
import type { Sql } from '../ledger/database';
import { hasUnlisted } from '../ledger/restoring';
import { readRecord } from '../ledger/sagas';
import type { StepRow } from '../model/rows';
import type { CompiledStep } from './compile';
import type { Verdict } from './verdict';

/** The id that the body gave the call, without its attempt's path. */
export const ownId = (callId: string, attempt = ''): string => (attempt ? callId.slice(attempt.length + 1) : callId);

/** The target's key, or why the call fails unsent. The claim checks again, under the saga's lock. */
export async function findTarget(
  sql: Sql,
  { replaces: name = '', undo }: CompiledStep,
  { sagaId, callId, attempt = '' }: { sagaId: string; callId: string; attempt?: string | undefined },
): Promise<string | Failure> {
  const id = ownId(callId, attempt);
  const { calls, succeeded } = await readReplaceable(sql, sagaId, name, id);
  const [target, other] = nearest(calls, { id, from: attempt }, (path) => succeeded.includes(path));
  const refuse = (why: string): Failure =>
    failure('nothing_to_replace', `It replaces ${stepLabel(name, id)}, which ${why}`);

  if (!target?.hasLanded) return refuse('has not landed. Await that first, with the same id.');
  if (other) return refuse('landed in more than one attempt. Call both in one attempt, or give them ids.');
  if (target.isUndone) return refuse('has been undone.');
  return undo === 'none' && target.hasUndo ? refuse('has an undo that would then never run.') : target.key;
}

/**
 * Holds an undo back if lost commits may have held a call that replaced its effect. That call has no row and no input,
 * so no lookup can ask about it.
 */
export async function unlessReplaced(
  sql: Sql,
  steps: Map<string, CompiledStep>,
  row: StepRow,
): Promise<Verdict | undefined> {
  const { key, sagaId, lost } = row;
  if (!lost || lost.isUnreplaced || row.late) return undefined;
  // A transaction's effect was lost with its record.
  const names = [...steps.values()]
    .filter(({ replaces, forward }) => replaces === row.name && forward.kind !== 'transaction')
    .map(({ name }) => name);
  if (names.length === 0 || !(await hasUnlisted(sql, sagaId))) return undefined;
  // An undo that has not landed shows nothing: recovery also makes a row for a request that this question held back.
  const isKnown = (await readRecord(sql, sagaId)).steps.some(
    ({ terms, undoes, state }) => terms.replaces === key || (undoes === key && state === 'landed'),
  );
  return isKnown
    ? undefined
    : { is: 'blocked', key, reason: 'maybe-replaced', detail: `That would be ${names.join(' or ')}.` };
}
