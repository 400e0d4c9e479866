// This folder has the rules for a step's row, as pure functions: what to do next (this file), how the row changes
// (transitions.ts), and when a person is needed (concern.ts). The runner carries them out.
import { clamp } from '../core/duration';
import { type Failure, failure } from '../core/outcome';
import type { Code } from './code';
import { mayHaveLeftTwo } from './facts';
import type { StepHead } from './rows';
import {
  hasGivenUp,
  isWatched,
  kindOf,
  leaseEnd,
  nextLookAt,
  overdueAt,
  repeatSafeUntil,
  SENDER_SLACK_MS,
  settledAt,
  settleMs,
} from './rules';

/**
 * Who is deciding. A sender is a call that wants the effect. A closer only wants to know how the row ended, and may not
 * send: the saga is rolling back, or no call wants the row. An observer is the reconciler, which never sends, and
 * leaves a row open if a sender could still finish it.
 */
export type Role = 'sender' | 'closer' | 'observer';

export interface Situation {
  now: number;
  role: Role;
  /** Absent if the step is gone, or its stored values no longer parse. */
  code: Code | undefined;
  /** The step is outside any saga, so only its caller can finish it. */
  once?: boolean;
  /** It is past a pivot, so it does not give up. */
  persists?: boolean | undefined;
  /** When its declared receiver was last down or paused, which may be now. */
  haltedAt?: number | undefined;
  /** What a lookup saw that began at `now`, on this very version of the row. The next decision needs a fresh one. */
  saw?: 'nothing' | 'error' | undefined;
}

type Action =
  /** `by` is the latest time at which the send may finish. */
  | { do: 'send'; by: number }
  | { do: 'expire' }
  | { do: 'lookup' }
  | { do: 'fail'; failure: Failure }
  /** Fails the row as one that may have landed, so that its undo is sent. */
  | { do: 'presume'; failure: Failure }
  | Rest;

export type Rest =
  /** `toSend` says that a send is due then, whatever a lookup finds meanwhile. */
  | { do: 'wait'; until: number; toSend?: true }
  | { do: 'park'; reason: 'in-doubt' | 'overrun' | 'step-changed' }
  /** Nothing is left for this role to do. */
  | { do: 'end' };

export const STOPPED = failure('stopped', 'The saga stopped before this step landed.');

const OWNER_LOOK_GAP_MS = 30_000;
const WATCH_LOOK_GAP_MS = 900_000;

/** Says what to do next with a row that exists. All of the policy is here: the runner only carries it out. */
export function decide(row: StepHead, situation: Situation): Action {
  const { now, role } = situation;
  if (row.state !== 'open' && role !== 'observer') return { do: 'end' };
  if (row.send) {
    if (now >= leaseEnd(row.send)) return { do: 'expire' };
    // The holder may report at any moment, so look again well before the lease ends.
    return { do: 'wait', until: Math.min(leaseEnd(row.send), now + clamp((now - row.send.at) / 2, 20, 5000)) };
  }
  if (row.state !== 'open') return watch(row, situation);
  if (row.overran) return { do: 'park', reason: 'overrun' };
  if (row.lost?.retry || mayHaveLeftTwo(row)) return { do: 'park', reason: 'in-doubt' };
  const isUnsure = (row.doubt && !row.terms.isRead) || row.accepted;
  return isUnsure ? inDoubt(row, situation) : certain(row, situation);
}

/** Why no more may be sent, by anyone. */
function finalFailure(row: StepHead, { role, code, persists }: Situation): Failure | undefined {
  if (row.failure) return row.failure;
  if (row.accepted) return failure('not_completed', 'The receiver accepted the request, and then did not complete it.');
  if (code && !persists && hasGivenUp(code, { ...row, sends: row.sends - (row.extraSends ?? 0) })) {
    const last = row.errors?.at(-1)?.message ?? 'no answer';
    return failure('retries_exhausted', `Nothing landed in ${row.sends} sends. The last: ${last}`);
  }
  return role === 'closer' ? STOPPED : undefined;
}

const at = (time: number, now: number, action: Action): Action =>
  now < time ? { do: 'wait', until: time, ...(action.do === 'send' && { toSend: true }) } : action;

/** For a row that is not in doubt: no send so far can have landed. */
function certain(row: StepHead, situation: Situation): Action {
  const { now, role, code } = situation;
  const final = finalFailure(row, situation);
  if (final) return { do: 'fail', failure: final };
  if (role === 'observer') return watch(row, situation);
  if (!code) return { do: 'park', reason: 'step-changed' };
  return at(row.sendAfter ?? 0, now, { do: 'send', by: Infinity });
}

/** For a row that is in doubt: some send may have landed. */
function inDoubt(row: StepHead, situation: Situation): Action {
  const { now, role, code, saw, haltedAt = 0 } = situation;
  if (!code) return { do: 'park', reason: 'step-changed' };
  const final = finalFailure(row, situation);
  const sending = role === 'sender' && !final;
  const sendAt = Math.max(row.sendAfter ?? 0, now);
  // A repeat that goes unanswered may arrive as late as `settle`, and the receiver must still know the key then.
  const repeat = { do: 'send', by: repeatSafeUntil(row, code) - settleMs(row, code) } as const;
  const repeatIsSafe = !final && sendAt + code.timeoutMs < repeat.by;

  // An undo by key is harmless if nothing landed, so a rollback need only wait until nothing more can land.
  const settled = settledAt(row, code);
  const isCovered = row.accepted ? row.terms.byKey === 'accepted' : !!row.terms.byKey;
  // It may take back only one of two effects.
  const isUndoable = role === 'closer' && isCovered && !row.mayBeDuplicate;
  // Unless it also cancels pending work, a lookup that answers is better: it may show some.
  const needsNoLookup = !code.lookup || (now >= settled && (row.terms.byKey === 'accepted' || saw === 'error'));
  if (isUndoable && needsNoLookup) return at(settled, now, { do: 'presume', failure: row.failure ?? STOPPED });

  const mayBeUndone = !!row.lost?.undo && row.terms.undo === 'effect';
  // With no lookup, only a safe repeat, the receiver's report or a person can end the doubt.
  if (!code.lookup) {
    const park = awaitReport(row, code, now) ?? { do: 'park', reason: 'in-doubt' };
    // A repeatable step would make anew what the lost commits had undone, and their undo would then pass for its own.
    if (!repeatIsSafe || (mayBeUndone && kindOf(row, code) === 'repeatable')) return park;
    return sending ? at(sendAt, now, repeat) : at(Math.max(row.sendAfter ?? 0, haltedAt) + SENDER_SLACK_MS, now, park);
  }

  // Only a lookup made just now allows a resend or a failure: an older one may have been overtaken.
  const isAbsent = saw === 'nothing' && now >= settled;
  if (isAbsent && final) return { do: 'fail', failure: final };
  if (isAbsent && sending) return { do: 'send', by: Infinity };
  // After lost commits, a repeat cannot tell a new effect from an old one that was undone, and a person would be asked.
  // A lookup that finds nothing can, so it is waited for.
  const mayRepeat = repeatIsSafe && !mayBeUndone;
  if (saw && sending && mayRepeat) return repeat;

  // What is left is when to look: as soon as the answer could be acted on, and otherwise at a slowing pace.
  const wasAbsent = row.looked?.saw === 'nothing' && row.looked.at >= settled;
  const pollAt = nextLookAt(row, code, OWNER_LOOK_GAP_MS);
  const lookup: Action = { do: 'lookup' };
  if (sending) return at(wasAbsent || mayRepeat ? sendAt : Math.max(pollAt, sendAt), now, lookup);
  if (!wasAbsent) return at(pollAt, now, lookup);
  return final ? lookup : watch(row, situation);
}

/** A report writes to the row, so the row is read again at a slowing pace. Nothing, once the report is overdue. */
function awaitReport({ unansweredAt = 0 }: StepHead, { reportMs }: Code, now: number): Action | undefined {
  const dueAt = unansweredAt + (reportMs ?? -Infinity);
  const next = now + clamp((now - unansweredAt) / 2, 250, OWNER_LOOK_GAP_MS);
  return now < dueAt ? { do: 'wait', until: Math.min(dueAt, next) } : undefined;
}

function watch(row: StepHead, { now, code, once, haltedAt }: Situation): Action {
  if (!isWatched(row, code)) {
    // The caller of a `once` may never come back. So the reconciler visits the row when it is overdue, and tells a
    // person.
    const overdue = once && row.state === 'open' ? overdueAt(row, code, haltedAt) : Infinity;
    return overdue < Infinity ? at(overdue, now, { do: 'end' }) : { do: 'end' };
  }
  if (!code?.lookup) return { do: 'park', reason: 'step-changed' };
  return at(Math.max(settledAt(row, code), nextLookAt(row, code, WATCH_LOOK_GAP_MS)), now, { do: 'lookup' });
}
