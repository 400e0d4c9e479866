import type { Explained } from '../attention/explain';
import type { Attention } from '../core/attention';
import { markTold } from '../ledger/blocks';
import type { Sql } from '../ledger/database';
import { readStep, writeStep } from '../ledger/steps';
import { invokeBriefly } from '../runner/user-code';

export interface Audience {
  /** Called for an attention that no process has logged. */
  log?: ((attention: Attention) => void) | undefined;
  /** The user's `onAttention`. Without one, the attention is left for a reconciler that has it. */
  tell?: ((attention: Attention) => unknown) | undefined;
}

const TELL_TIMEOUT_MS = 30_000;

export async function announceTo({ log, tell }: Audience, attention: Attention): Promise<void> {
  log?.(attention);
  const result = await invokeBriefly(() => tell?.(attention), TELL_TIMEOUT_MS);
  if ('error' in result) throw new Error('onAttention failed, and will be called again.', { cause: result.error });
}

/** Tells first and marks second, so a crash between the two repeats the telling and never loses it. */
export async function deliver(sql: Sql, { log, tell }: Audience, { attention, flag }: Explained): Promise<void> {
  const told = tell ? true : log && 'logged';
  if (!told || flag.told === true || flag.told === told) return;
  await announceTo({ log: flag.told ? undefined : log, tell }, attention);

  if (!attention.key) {
    await markTold(sql, attention.workflowId, flag, told);
    return;
  }
  const row = (await readStep(sql, attention.key))?.row;
  // The row may have come to need a person for another reason meanwhile, even within the same millisecond.
  if (row?.attention?.since === flag.since && row.attention.reason === flag.reason)
    await writeStep(sql, row, { ...row, attention: { ...row.attention, told } });
}
