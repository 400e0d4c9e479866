// A `once` has no workflow. If the ledger loses its row during a send, only the sender can put that back.
import { failure } from '../../core/outcome';
import type { Database } from '../../ledger/database';
import { putOnce, putStep } from '../../ledger/restoring';
import { changeSaga } from '../../ledger/sagas';
import { claimStep, readStep, writeStep, type Draft, type Once } from '../../ledger/steps';
import { replaced } from '../../model/interventions';
import type { StepRow, StepView } from '../../model/rows';
import { failed } from '../../model/transitions';
import type { RunnerContext } from '../context';

const OUTRUN = failure('replaced', 'The ledger lost this retry, and the call ended under an earlier key.');

/** Gives the row on which to record how the send ended. It always has the key that the send had. */
export async function reclaimOnce(runner: RunnerContext, draft: Draft, once: Once): Promise<StepView | undefined> {
  const { db } = runner;
  const claimed = await claimStep(db, draft, once);
  if (claimed !== 'early') return typeof claimed === 'object' ? claimed : putSent(db, draft, once);

  // The send's key came of a person's retry, which was lost too, and is put back first.
  const address = { ...draft, generation: draft.generation - 1 };
  const key = await runner.keyOf(address);
  const before = (await readStep(db, key)) ?? (await reclaimOnce(runner, { ...address, key }, once));
  if (before?.status !== 'running') return putSent(db, draft, once);
  await writeStep(db, before.row, replaced(before.row, before.now));
  return reclaimOnce(runner, draft, once);
}

/**
 * For a send that the ledger would not allow now, since another saga has taken its lock or the `once` has ended. It has
 * gone out all the same. After an ending, its row is closed, so that any effect counts as one that came late.
 */
const putSent = (db: Database, draft: Draft, once: Once): Promise<StepView | undefined> =>
  changeSaga(db, draft.sagaId, async (sql) => {
    const { isRunning, now } = await putOnce(sql, { ...once, id: draft.sagaId, fingerprint: draft.fingerprint });
    const send = draft.send && { ...draft.send, at: now };
    const row: StepRow = {
      ...draft,
      send,
      claimedAt: now,
      version: 0,
      attention: null,
      output: null,
      fixedOutput: null,
    };
    if (!(await readStep(sql, draft.key))) await putStep(sql, isRunning ? row : failed(row, OUTRUN, now));
    return readStep(sql, draft.key);
  });
