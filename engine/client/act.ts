import { userInfo } from 'node:os';
import { NotFound, Refused } from '../core/errors';
import { checkKey, hasWorkflow, isStepKey } from '../core/identity';
import type { Seen } from '../core/remedy';
import { printable } from '../core/text';
import type { Sql } from '../ledger/database';
import { changeSaga, readRecord, recordAction } from '../ledger/sagas';
import { readStep } from '../ledger/steps';
import type { SagaRecord } from '../model/record';
import type { SagaRow, StepRow } from '../model/rows';
import type { ClientContext } from './context';

/** Who takes an action and why. Both are recorded with it. */
export interface Author {
  /** Default: this process's user name. */
  by?: string | undefined;
  why?: string | undefined;
}

/** The result of an operator's action. */
export interface Acted {
  workflowId: string;
  /** True if it had been done already, so nothing changed. */
  repeated: boolean;
}

export const signature = ({ by, why }: Author): { by: string; why: string | null } => ({
  by: printable(checkKey(by ?? userInfo().username, "The operator's name")),
  why: why ? printable(why, 500) : null,
});

/**
 * Runs an operator's action under the saga's lock, and records it in the same transaction. `change` is told whether
 * this very action is on record, and answers false if there was nothing left to change.
 */
export async function act(
  { db }: Pick<ClientContext, 'db'>,
  id: string,
  entry: Author & { action: string; target: string },
  change: (sql: Sql, found: SagaRecord, onRecord: boolean) => Promise<boolean>,
): Promise<Acted> {
  const { action, target } = entry;
  const author = signature(entry);
  return changeSaga(db, id, async (sql) => {
    const found = await readRecord(sql, id);
    const onRecord = found.actions.some((done) => done.action === action && done.target === target);
    const changed = await change(sql, found, onRecord);
    if (changed) await recordAction(sql, id, { action, target, ...author });
    return { workflowId: id, repeated: !changed };
  });
}

export function requireWorkflow(saga: SagaRow): void {
  if (!hasWorkflow(saga))
    throw new Refused(`${saga.id} has no workflow. For its remedies, run: stepkey show ${saga.id}`);
}

/**
 * What an action is recorded against. It includes the `seen` hash, so that "it did not land", said of one send, is not
 * taken to be about the next.
 */
export const targetOf = (key: string, { seen }: Seen): string =>
  seen ? `${key} seen ${printable(String(seen), 20)}`.trimStart() : key;

/** True if the state is no longer as the person saw it because this very action was taken. Any other change is refused. */
export function wasDoneAsSeen(id: string, { seen }: Seen, current: string, onRecord: boolean): boolean {
  if (seen === undefined || seen === current) return false;
  if (onRecord) return true;
  throw new Refused(`${id} has moved on since you looked. See: stepkey show ${id}`);
}

export async function rowOf(sql: Sql, key: string): Promise<StepRow> {
  const view = isStepKey(key) ? await readStep(sql, key) : undefined;
  if (!view)
    throw new NotFound(`The ledger has no step with the key ${printable(key, 100)}. Copy it from stepkey show.`);
  return view.row;
}
