import { setTimeout as sleep } from 'node:timers/promises';
import type { Concern } from '../core/attention';
import { printOf } from '../core/fixed';
import { differingFields, restore } from '../core/json';
import { failure, type Failure } from '../core/outcome';
import type { Doubted, Tried } from '../core/protocol';
import { messageOf } from '../core/text';
import type { StepRow, StepView } from '../model/rows';
import type { CompiledStep } from './compile';
import type { Driven } from './drive';
import type { Queued } from './receivers/pass';
import { readOutput } from './values';

/** Where one turn of the runner left a step. `sent` says that this turn made a send. */
export type Verdict =
  | {
      is: 'landed';
      key: string;
      output: unknown;
      sent: boolean;
      isRead?: true;
      drew?: string | undefined;
      doubted?: Doubted;
      child?: string;
    }
  | { is: 'failed'; key: string; failure: Failure; isRead?: true; child?: string; hadLanded?: true | undefined }
  /** Not finished: call again in `ms`. */
  | {
      is: 'wait';
      key: string;
      ms: number;
      on:
        | 'another send'
        | 'the receiver'
        | 'backoff'
        | 'a lock'
        | 'a step that replaces it'
        | 'its task queue'
        | `receiver ${string}`
        | `child ${string}`;
      sent: boolean;
      tried?: Tried;
      /** The next turn would not send, so the reconciler can take it while the activity rests. */
      isPoll?: boolean;
      /** Where it stands in a declared receiver's line. Room is kept for those at the front, so they must be prompt. */
      line?: 'front' | 'back' | 'halted';
      /** It goes on by itself, but a person is to be told. */
      blockedBy?: Blocked;
    }
  /** Not finished, and flagged on its row: only a person or a deploy can move it. */
  | { is: 'parked'; key: string; concern: Concern }
  /** The row is sound, but does not fit this call or this code. */
  | {
      is: 'blocked';
      key: string;
      reason:
        | 'input-mismatch'
        | 'step-changed'
        | 'maybe-undone'
        | 'maybe-replaced'
        | 'no-services'
        | 'step-unpolled'
        | 'irreversible'
        | 'overdue';
      detail: string;
      fields?: string[];
      /** The fingerprint of the input that does not match. */
      given?: string;
      /** What a provider threw. */
      cause?: unknown;
    }
  /** The saga is no longer running. */
  | { is: 'fenced' }
  /** An attempt around the call has failed. */
  | { is: 'cut off' }
  /** It ended long ago, and retention has dropped its output. */
  | { is: 'expired' }
  /** An undo, a settling or a watch has nothing left to do. `key` is that of an undo that has landed. */
  | { is: 'done'; key?: string; skipped?: true; doubted?: Doubted; child?: string; inline?: true };

export type Blocked = Extract<Verdict, { is: 'blocked' }>;

/** `replayed` says that the row had ended before the turn began. */
export type RowTurn = Driven & { view: StepView; replayed?: boolean };

/** Why a forward row that has ended counts as failed, if it does. So a late effect never replays as a success. */
export const failureOf = (row: StepRow): Failure | undefined =>
  row.failure ?? (row.skipped && failure('undone', 'An operator undid it by hand.'));

/** For a row that has landed. */
export const doubtedIn = ({ doubtedAt, sends }: StepRow): Doubted | undefined =>
  doubtedAt === undefined ? undefined : sends > 1 ? 'resent' : 'found';

/** The verdict on a forward row that has landed or failed. */
export function finished({ view: { row, expired }, sent }: RowTurn, step: CompiledStep): Verdict {
  const { key } = row;
  const failed = failureOf(row);
  if (failed) return { is: 'failed', key, failure: failed, hadLanded: row.state === 'landed' || undefined };
  if (expired) return { is: 'expired' };
  if (row.unusable) return { is: 'parked', key, concern: { reason: 'bad-output' } };
  try {
    return {
      is: 'landed',
      key,
      output: readOutput(step, row),
      sent,
      drew: printOf(row.fixedInput),
      doubted: doubtedIn(row),
    };
  } catch (error) {
    return stepChanged(key, messageOf(error));
  }
}

/** The verdict on a call whose row was made for other input. */
export function mismatch({ row, expired }: StepView, given: Pick<StepRow, 'input' | 'fingerprint'>): Verdict {
  const fields = expired ? [] : differingFields(restore(row.input), restore(given.input));
  const detail = fields.join(', ');
  return { is: 'blocked', key: row.key, reason: 'input-mismatch', detail, fields, given: given.fingerprint };
}

/** For a turn that has sent nothing. */
export const waiting = (on: Extract<Verdict, { is: 'wait' }>['on'], key: string, ms: number): Verdict => ({
  is: 'wait',
  key,
  ms,
  on,
  sent: false,
});

export const stepChanged = (key: string, detail: string): Blocked => ({
  is: 'blocked',
  key,
  reason: 'step-changed',
  detail,
});

/** Why a call's saga no longer wants it, if it does not. */
export const fenceOf = ({ status, cutOff }: StepView): Verdict | undefined =>
  status !== 'running' ? { is: 'fenced' } : cutOff ? { is: 'cut off' } : undefined;

const LOCK_POLL_MS = 100;

export const lockedOut = (key: string): Verdict => waiting('a lock', key, LOCK_POLL_MS);

export function inLine({ key, receiver, why, isFront, ms, mayRest }: Queued, sent = false): Verdict & { is: 'wait' } {
  const line = mayRest ? 'halted' : isFront ? 'front' : 'back';
  return { is: 'wait', key, ms, on: `receiver ${receiver}, which is ${why}`, sent, isPoll: mayRest, line };
}

export function unfinished({ view: { row, now, ahead }, rest, sent, queued }: RowTurn): Verdict {
  const { key } = row;
  if (queued) return inLine(queued, sent);
  if (ahead) return lockedOut(key);
  if (rest.do === 'park') return { is: 'parked', key, concern: row.attention ?? rest };
  const ms = rest.do === 'wait' ? Math.max(rest.until - now, 0) : 0;
  const on = awaited(row);
  return { is: 'wait', key, ms, on, sent, isPoll: on !== 'backoff' && !(rest.do === 'wait' && rest.toSend) };
}

function awaited(row: StepRow): 'another send' | 'the receiver' | 'backoff' {
  if (row.send) return 'another send';
  return row.doubt || row.accepted || row.state !== 'open' ? 'the receiver' : 'backoff';
}

/**
 * Gives a step more turns while it waits in a receiver's line and could be admitted within `patienceMs`. This is for
 * callers that would otherwise come back much later, or at a greater cost. `mayWait` is asked before each wait.
 */
export async function whileLineMoves(
  turn: () => Promise<Verdict>,
  patienceMs: number,
  mayWait?: () => Promise<boolean>,
): Promise<Verdict> {
  for (const until = performance.now() + patienceMs; ;) {
    const verdict = await turn();
    if (verdict.is !== 'wait' || !verdict.line || verdict.line === 'halted') return verdict;
    if (performance.now() + verdict.ms > until || (mayWait && !(await mayWait()))) return verdict;
    await sleep(verdict.ms);
  }
}
