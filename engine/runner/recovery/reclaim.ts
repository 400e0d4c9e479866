// A `once` has no workflow. If the ledger loses its row during a send, only the sender can put that back.
import { claimStep, readStep, writeStep, type Draft, type Once } from '../../ledger/steps';
import { replaced } from '../../model/interventions';
import type { StepView } from '../../model/rows';
import type { RunnerContext } from '../context';

/** Gives the row on which to record how the send ended. */
export async function reclaimOnce(runner: RunnerContext, draft: Draft, once: Once): Promise<StepView | undefined> {
  const { db } = runner;
  const claimed = await claimStep(db, draft, once);
  if (claimed !== 'early') return claimed === 'locked' ? undefined : claimed;

  // The send's key came of a person's retry, which was lost too, and is put back first.
  const address = { ...draft, generation: draft.generation - 1 };
  const key = await runner.keyOf(address);
  const before = (await readStep(db, key)) ?? (await reclaimOnce(runner, { ...address, key }, once));
  // If the `once` has ended meanwhile, its row takes this effect as one that came late.
  if (before?.status !== 'running') return before;
  await writeStep(db, before.row, replaced(before.row, before.now));
  return reclaimOnce(runner, draft, once);
}
