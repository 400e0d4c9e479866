// The rows that a saga should have, from those that the ledger kept and what its runs were told. Pure.
import { isInFailed, nearest } from '../../core/attempts';
import { fix, FIXED_AND_LOST, printOf } from '../../core/fixed';
import { fingerprint, type StepAddress } from '../../core/identity';
import { store, type Stored } from '../../core/json';
import { failure } from '../../core/outcome';
import type { Exchange } from '../../core/witness';
import { STOPPED } from '../../model/decide';
import { hasEffect } from '../../model/facts';
import type { StepRow, Terms } from '../../model/rows';
import { failed, landed, type Landing } from '../../model/transitions';
import { termsOf } from '../bind';
import type { CompiledStep } from '../compile';
import { ownId } from '../replaces';
import { fixInput } from '../values';
import { attemptsIn, type CallAccount, callsIn, flaggedIn, listedIn, outcomeIn, undosIn } from './account';

interface Evidence {
  sagaId: string;
  rows: StepRow[];
  exchanges: Exchange[];
  /** Some run of the lost interval could not say what it had been told. */
  blind: boolean;
  /** The keys of the rows that the ledger has in attention. */
  flagged: string[];
  /** The saga was rolling back. */
  fenced: boolean;
  lost: NonNullable<StepRow['lost']>;
  now: number;
  steps: Map<string, CompiledStep>;
  keyOf(address: StepAddress): string;
}

/** For a step that is gone for good. Its row goes to a person as soon as anything is needed of it. */
const UNKNOWN_TERMS: Terms = { kind: 'unkeyed', undo: 'effect', keyWindowMs: 0, settleMs: 0, watchMs: 0 };
const MOST_GENERATIONS = 100;

const isTransaction = (row: StepRow): boolean => row.terms.kind === 'transaction';
const isUndoneOutside = (step: CompiledStep | undefined): boolean =>
  !step || (typeof step.undo === 'object' && step.undo.kind !== 'transaction');

/** Answers the rows to write, new ones in the order of their calls. */
export function rebuild(evidence: Evidence): StepRow[] {
  const { sagaId, exchanges, blind, fenced, now, steps, keyOf } = evidence;
  const rows = new Map(evidence.rows.map((row) => [row.key, suspected(row, evidence)]));
  const put = (row: StepRow): void => void rows.set(row.key, row);
  const undos = undosIn(exchanges);
  const attempts = attemptsIn(exchanges);
  const hasEnded = !!outcomeIn(exchanges);
  const flagged = new Set([...flaggedIn(exchanges), ...evidence.flagged]);

  /** The row with `key` at this address, or else the latest there. One that is missing is made, in doubt. */
  function rowAt(
    place: Omit<StepAddress, 'sagaId' | 'generation'>,
    values: Pick<StepRow, 'terms' | 'input' | 'fixedInput' | 'fingerprint'>,
    key?: string,
  ): StepRow {
    const addresses = Array.from({ length: key || flagged.size > 0 ? MOST_GENERATIONS : 0 }, (_, generation) => ({
      sagaId,
      ...place,
      generation,
    }));
    const wanted = addresses.find((address) => keyOf(address) === key)?.generation;
    const earliest = addresses.findLast((address) => flagged.has(keyOf(address)))?.generation ?? 0;
    for (let generation = 0; ; generation++) {
      const address = { sagaId, ...place, generation };
      const blank = { state: 'open', sends: 0, version: 0, claimedAt: now, attention: null } as const;
      const noValues = { output: null, fixedOutput: null };
      const row =
        rows.get(keyOf(address)) ??
        suspected({ ...address, key: keyOf(address), ...values, ...blank, ...noValues }, evidence);
      if (wanted === undefined ? generation >= earliest && !row.replaced : generation === wanted) return row;
      // An operator's retry was lost, and the run was answered from the next generation.
      if (!row.replaced)
        put({ ...failed(row, failure('replaced', 'An operator closed it.'), now), replaced: true, attention: null });
    }
  }

  /** A lost transaction's undo, if that is no transaction, may stand with nothing to take back. This is its key. */
  const strandedUndo = (row: StepRow): string | undefined =>
    undos.has(row.key) && isUndoneOutside(steps.get(row.name))
      ? (undos.get(row.key)?.recorded ?? keyOf({ ...row, undoes: row.key, generation: 0 }))
      : undefined;

  /** For such a transaction that will not be made again. Only a person can weigh that. */
  function stranded(row: StepRow): StepRow {
    const why = failure('undone', 'It was being undone, in commits that the ledger lost.');
    const attention = { reason: 'not-redone', since: now } as const;
    const closed = failed({ ...row, send: undefined }, why, now);
    return { ...closed, owed: fingerprint(null), undoneAs: strandedUndo(row), attention };
  }

  function answered(row: StepRow, { answer }: CallAccount): StepRow | undefined {
    if (row.state !== 'open') {
      return answer?.is === 'failed' && answer.failure.code === 'undone' && hasEffect(row)
        ? { ...row, skipped: true }
        : row;
    }
    const settled = { ...row, send: undefined, overran: undefined, attention: null };
    if (answer?.is === 'failed')
      return { ...failed(settled, answer.failure, now), skipped: answer.failure.code === 'undone' || undefined };
    if (isTransaction(row)) {
      const isCutOff = isInFailed(row.terms.attempt, attempts.values());
      if ((fenced || isCutOff) && strandedUndo(row)) return stranded(row);
      if (!answer) return rows.has(row.key) && hasEnded ? failed(settled, STOPPED, now) : undefined;
      // The effect went with its record. A saga that goes forward needs it again.
      if (fenced || isCutOff) return failed(settled, STOPPED, now);
      // The output is kept for a person to make the write by hand, should the step now fail.
      return {
        ...settled,
        ...landingOf(steps.get(row.name), answer),
        owed: fingerprint(answer.output),
        undoneAs: strandedUndo(row),
      };
    }
    if (!answer && !undos.get(row.key)?.recorded) return hasEnded ? failed(settled, STOPPED, now) : row;
    const next = landed(settled, landingOf(steps.get(row.name), answer), now);
    // The answer may have been to a second send, so where a lookup can find the first, it is watched for.
    const { unansweredAt } = (row.terms.watchMs > 0 ? next : evidence.rows.find(({ key }) => key === row.key)) ?? {};
    // No send follows an answer, so there is no lost lease to wait out.
    return { ...next, unansweredAt, lost: blind ? next.lost : undefined, unwitnessed: blind || undefined };
  }

  /** As the runner found it when the call was claimed. */
  function targetOf(name: string, { callId, attempt: from = '' }: CallAccount): string | undefined {
    const calls = [...rows.values()]
      .filter((row) => row.name === name && !row.undoes && !row.replaced)
      .map(({ key, callId, terms, state, owed }) => {
        return { key, callId, attempt: terms.attempt ?? '', hasLanded: state === 'landed' || !!owed };
      });
    const hasSucceeded = (path: string): boolean => !!attempts.get(path)?.hasEnded && !attempts.get(path)?.failure;
    return nearest(calls, { id: ownId(callId, from), from }, hasSucceeded)[0]?.key;
  }

  for (const call of callsIn(exchanges)) {
    const { name, callId, input, attempt, answer } = call;
    const step = steps.get(name);
    if (step?.forward.kind === 'read' || (!step && answer && !answer.recorded)) continue;
    const replaces = step?.replaces && targetOf(step.replaces, call);
    const terms = { ...(step ? termsOf(step.forward, step.undo) : UNKNOWN_TERMS), attempt, replaces };
    const stored = store(input, 'The input');
    const fixedInput = step && answer?.is === 'landed' && answer.drew ? fixedAgain(step, stored, answer.drew) : null;
    const values = { terms, input: stored, fixedInput, fingerprint: fingerprint(input) };
    const row = answered(rowAt({ name, callId, undoes: null }, values, answer?.key), call);
    if (row) put(row);
  }

  // No run need have called what a direct run made. But one that has undone it expects the ledger to have that undo.
  for (const { key, name, callId } of listedIn(exchanges)) {
    const step = steps.get(name);
    if (rows.has(key) || !undos.get(key)?.recorded) continue;
    const terms = step && step.forward.kind !== 'read' ? termsOf(step.forward, step.undo) : UNKNOWN_TERMS;
    const row = rowAt({ name, callId, undoes: null }, { terms, input: null, fixedInput: null, fingerprint: '' }, key);
    put(
      isTransaction(row) ? row : landed({ ...row, unansweredAt: undefined }, { output: null, fixedOutput: null }, now),
    );
  }
  for (const row of rows.values())
    if (isTransaction(row) && row.state === 'open' && !row.owed && strandedUndo(row)) put(stranded(row));

  for (const [key, undo] of undos) {
    const forward = rows.get(key);
    if (forward && undo.skipped) put({ ...forward, skipped: true });
    if (!forward || forward.skipped || undo.skipped) continue;
    // With its effect gone, nothing could settle a doubt about the undo.
    if (forward.state === 'failed' && !hasEffect(forward) && !undo.recorded) continue;
    const code = steps.get(forward.name)?.undo;
    const terms = typeof code === 'object' ? termsOf(code, 'none') : { ...UNKNOWN_TERMS, undo: 'none' as const };
    const row = rowAt(
      { name: forward.name, callId: forward.callId, undoes: key },
      { terms, input: null, fixedInput: null, fingerprint: '' },
      undo.recorded,
    );
    // An undo that is a transaction was lost with its record, so the rollback makes it again.
    if (isTransaction(row) || row.state === 'landed') continue;
    const done = {
      ...row,
      state: 'open',
      send: undefined,
      unansweredAt: undefined,
      failure: undefined,
      attention: null,
    } as const;
    put(undo.recorded ? landed(done, { output: null, fixedOutput: null }, now) : row);
  }

  // No run hears of a retry until its send is answered. And a command that was written for the attention as it was
  // must be refused now, so the attention starts afresh.
  for (const row of rows.values()) {
    if (!flagged.has(row.key) || hasEffect(row) || row.replaced || row.accepted || isTransaction(row)) continue;
    const retriedAs = keyOf({ ...row, generation: row.generation + 1 });
    const concern = row.state === 'open' ? ({ reason: 'in-doubt' } as const) : row.attention;
    put({ ...row, retriedAs, attention: concern && { ...concern, since: now, told: undefined } });
  }

  const before = new Set(evidence.rows);
  return [...rows.values()].filter((row) => !before.has(row));
}

/** What the loss itself means for a row, whatever any run says. */
function suspected(row: StepRow, { lost, blind }: Evidence): StepRow {
  const interval = { from: Math.min(lost.from, row.lost?.from ?? Infinity), to: lost.to };
  const isStanding = row.state === 'landed' && !row.undoes;
  if (isStanding) return blind ? { ...row, lost: interval, unwitnessed: true } : row;
  if (isTransaction(row) || row.state === 'landed') return row;
  // A failed row is marked so that the undo of a late effect is looked for before it is sent.
  if (row.state === 'failed') return { ...row, lost: interval };
  const unansweredAt = Math.max(lost.to, row.unansweredAt ?? 0);
  return { ...row, lost: interval, doubt: true, unansweredAt, unwitnessed: blind || undefined };
}

/** The run has the output as it was parsed. With no answer, the effect has been undone, and nothing needs its output. */
function landingOf(
  step: CompiledStep | undefined,
  answer: Extract<CallAccount['answer'], { is: 'landed' }> | undefined,
): Landing {
  const taken = { json: answer?.output, types: answer?.types };
  const output = step?.output.safeParse(taken.json).success ? store(taken.json, 'The output') : null;
  return { output, fixedOutput: output === null ? JSON.stringify(taken) : fix(taken, output) };
}

function fixedAgain(step: CompiledStep, input: Stored, print: string): Stored {
  try {
    const fixed = fixInput(step, input);
    return printOf(fixed) === print ? fixed : FIXED_AND_LOST;
  } catch {
    // Today's schema refuses the input. That is attention by itself, until a deploy mends it.
    return null;
  }
}
