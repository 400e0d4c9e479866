// A `transaction` step's effect is lost along with its record. If the body had been told that it landed, the step is
// "owed", and is made again.
import { readRecord } from '../../ledger/records';
import type { StepHead } from '../../model/rows';
import type { Runner } from '../runner';
import type { Verdict } from '../verdict';

export const isOwed = (row: StepHead): boolean => !!row.owed && row.state === 'open';

/** Makes a saga's lost transactions again, in order, since each may build on the one before. Stops at one that must wait. */
export async function redoOwed(runner: Runner, sagaId: string): Promise<Verdict> {
  for (const { key } of (await readRecord(runner.db, sagaId)).steps.filter(isOwed)) {
    const verdict = await runner.followUp(key, 'observer');
    if (verdict.is !== 'done') return verdict;
  }
  return { is: 'done' };
}
