import { NotFound } from '../core/errors';
import type { Identity } from '../core/identity';
import type { Progress, StepRow, StepView } from '../model/rows';
import type { Sql } from './database';

type RawView = Omit<StepView, 'row' | 'latest'> & { step?: StepRow };

/** A row before its first claim. The database gives it its times. */
export type Draft = Omit<StepRow, 'claimedAt' | 'version' | 'attention' | 'output' | 'fixedOutput'>;

function toView(answer: RawView, elapsed: () => number, written: StepRow): StepView {
  const { now, status, stopping, persists, cutOff, ahead, scope, locks, expired, once, step } = answer;
  return {
    now,
    status,
    stopping,
    persists,
    cutOff,
    ahead,
    scope,
    locks,
    expired,
    once,
    row: step ?? written,
    latest: () => now + elapsed(),
  };
}

/** These have columns of their own, or are not kept. The rest of a row is its progress. */
const COLUMNS: Record<Exclude<keyof StepRow, keyof Progress>, true> = {
  key: true,
  sagaId: true,
  name: true,
  callId: true,
  undoes: true,
  generation: true,
  terms: true,
  fingerprint: true,
  input: true,
  output: true,
  fixedInput: true,
  fixedOutput: true,
  state: true,
  attention: true,
  version: true,
  claimedAt: true,
  references: true,
};

export const progressOf = (sql: Sql, row: Draft): unknown => sql.hideIn(progressIn(sql, row));

/** With nothing hidden yet. */
export function progressIn(sql: Sql, row: Draft): object {
  const progress: Record<string, unknown> = {};
  for (const name in row) {
    const value = row[name as keyof Draft];
    if (value !== undefined && !(name in COLUMNS)) progress[name] = value;
  }
  if (row.references) progress.digests = sql.digestsOf(row.references);
  return progress;
}

/** The saga to record for a step outside any saga. */
export type Once = Identity & { locks?: string[] | undefined };

/**
 * Creates the row, or answers the one that exists. Nothing, if the saga allows no new send, or is no longer that of the
 * direct run `owner`. `early`, if the ledger does not have the generation before this one as closed.
 */
export async function claimStep(
  sql: Sql,
  draft: Draft,
  once?: Once,
  owner?: string,
): Promise<StepView | 'locked' | 'early' | undefined> {
  const { result, elapsed } = await sql.call<(RawView & { isEarly?: true }) | null>('claim_step', [
    draft.sagaId,
    draft.key,
    draft.name,
    draft.callId,
    draft.undoes,
    draft.generation,
    JSON.stringify(draft.terms),
    draft.fingerprint,
    sql.hide(draft.input),
    draft.state,
    progressOf(sql, draft),
    once ? [once.scope, once.name, once.key, ...(once.locks ?? [])] : null,
    sql.hide(draft.fixedInput),
    owner,
  ]);
  if (result?.ahead) return 'locked';
  if (result?.isEarly) return 'early';
  return result ? claimedView(draft, result, elapsed) : undefined;
}

export function claimedView(draft: Draft, answer: RawView, elapsed: () => number): StepView {
  const send = draft.send && { ...draft.send, at: answer.now };
  const added = { claimedAt: answer.now, version: 0, attention: null, output: null, fixedOutput: null };
  return toView(answer, elapsed, Object.assign(added, draft, { send }));
}

/** Stores `next` if the row is still as `seen`. Either way, answers the row as it now is. */
export async function writeStep(sql: Sql, seen: StepRow, next: StepRow): Promise<StepView & { written: boolean }> {
  const { result, elapsed } = await sql.call<RawView | null>('write_step', [
    seen.sagaId,
    seen.key,
    seen.version,
    next.state,
    next.output === seen.output ? null : sql.hide(next.output),
    progressOf(sql, next),
    sql.hideIn(next.attention),
    next.terms === seen.terms ? null : JSON.stringify(next.terms),
    next.attention !== seen.attention,
    !!next.send && next.send.token !== seen.send?.token,
    next.output === seen.output && next.fixedOutput === seen.fixedOutput ? null : sql.hide(next.fixedOutput),
    seen.claimedAt,
  ]);
  if (!result) throw new NotFound(`Step ${seen.key} is no longer in the ledger.`);
  return { written: !result.step, ...toView(result, elapsed, { ...next, version: seen.version + 1 }) };
}

export async function readStep(sql: Sql, key: string): Promise<StepView | undefined> {
  const { result, elapsed } = await sql.call<(RawView & { step: StepRow }) | null>('read_step', [key]);
  return result ? toView(result, elapsed, result.step) : undefined;
}

/** A saga's rows with their values. */
export async function readSteps(sql: Sql, sagaId: string): Promise<StepRow[]> {
  const keys = await sql.rows<{ key: string }>('SELECT key FROM :schema.steps WHERE saga_id = $1 ORDER BY position', [
    sagaId,
  ]);
  const views = await Promise.all(keys.map(({ key }) => readStep(sql, key)));
  return views.flatMap((view) => view?.row ?? []);
}
