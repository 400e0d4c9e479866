// What a parent was told of its child is put back only if the child, once recovered itself, says the same. A child is also
// the witness of a person's retry, of which its parent's runs hear nothing until it has ended.
import { fingerprint } from '../../core/identity';
import { restore } from '../../core/json';
import { hasCompleted } from '../../core/outcome';
import { Quarantined, Unrecovered } from '../../ledger/failures';
import { findSaga } from '../../ledger/sagas';
import { isChildOf, valuesOfRetry } from '../../model/child';
import type { SagaRow, StepRow } from '../../model/rows';
import type { Runner } from '../runner';
import type { Circumstances } from './rows';

/** Of the rows that are about to be put back, the keys of those whose children do not bear their ending out. */
export async function unborneIn(runner: Runner, rows: StepRow[]): Promise<Set<string>> {
  const unborne = new Set<string>();
  for (const row of rows) {
    if (!row.terms.child || row.undoes || row.lost?.heard !== 'answer' || row.state === 'open') continue;
    if (!bearsOut(row, await childOf(runner, row))) unborne.add(row.key);
  }
  return unborne;
}

/** By the key of each failed call of a child, the key of its last retry, if that has a child and no row. */
export async function retriesIn(
  runner: Runner,
  saga: SagaRow,
  rows: StepRow[],
  { keyOf }: Circumstances,
): Promise<Map<string, string>> {
  const retries = new Map<string, string>();
  const known = new Map(rows.map((row) => [row.key, row]));
  for (const row of known.values()) {
    if (!row.terms.child || row.undoes || row.state !== 'failed') continue;
    for (let generation = row.generation + 1; ; generation++) {
      const next = { ...row, ...valuesOfRetry(saga, row, generation), key: keyOf({ ...row, generation }) };
      if (known.has(next.key) || !(await childOf(runner, next))) break;
      retries.set(row.key, next.key);
    }
  }
  return retries;
}

async function childOf({ db, children }: Runner, row: StepRow): Promise<SagaRow | undefined> {
  const id = String(row.terms.child?.id);
  const kept = await findSaga(db, id);
  if (!kept?.started) await children?.recall(id);
  if (!kept && !(await findSaga(db, id))) return undefined;
  await db.recover(id).catch((error: unknown) => {
    if (error instanceof Unrecovered) throw new Unrecovered(row.sagaId);
    if (!(error instanceof Quarantined)) throw error;
  });
  const child = await findSaga(db, id);
  return child && isChildOf(row, child) ? child : undefined;
}

function bearsOut(row: StepRow, child: SagaRow | undefined): boolean {
  if (row.state === 'failed') return child?.status !== 'running';
  const { output } = Object(restore(row.output)) as { output?: unknown };
  return !!child && hasCompleted(child.status) && fingerprint(restore(child.output)) === fingerprint(output);
}
