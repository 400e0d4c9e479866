// Leases, key windows and other times. A row keeps the terms of its first claim, and a deploy may have changed the step
// since. Where the two differ, these functions take the more careful one.
import { clamp } from '../core/duration';
import type { Code } from './code';
import type { Strikes } from './outage';
import type { EffectKind, Failing, StepHead } from './rows';

/** How much longer than `timeout` a lease lasts: room to start the send and to renew. */
export const LEASE_MARGIN_MS = 3000;

export const leaseEnd = (send: NonNullable<StepHead['send']>): number => send.at + send.leaseMs;

export function kindOf(row: StepHead, code: Code | undefined): EffectKind {
  if (row.terms.kind === 'transaction') return 'transaction';
  return row.mixed || (code && code.kind !== row.terms.kind) ? 'unkeyed' : row.terms.kind;
}

/** No effect with this key is older. */
export const firstSentAt = (row: StepHead): number => Math.min(row.claimedAt, row.lost?.from ?? Infinity);

/** Until when the receiver takes a repeat of this request as the same operation. */
export function repeatSafeUntil(row: StepHead, code: Code | undefined): number {
  const kind = kindOf(row, code);
  if (kind === 'keyed') return firstSentAt(row) + Math.min(row.terms.keyWindowMs, code?.keyWindowMs ?? Infinity);
  return kind === 'unkeyed' ? -Infinity : Infinity;
}

export const settleMs = (row: StepHead, code: Code | undefined): number =>
  Math.max(row.terms.settleMs, code?.settleMs ?? 0);

/** The time from which a lookup that finds nothing can be believed. */
export function settledAt(row: StepHead, code: Code | undefined): number {
  const last = Math.max(row.unansweredAt ?? -Infinity, row.send ? leaseEnd(row.send) : -Infinity);
  // A send whose lease was lost with the commits may have been under way for a whole lease after them.
  const lostUntil = row.lost && row.lost.heard !== 'answer' && last > -Infinity ? row.lost.to : -Infinity;
  const lostLeaseEnd = lostUntil + (code?.timeoutMs ?? 0) + LEASE_MARGIN_MS;
  return Math.max(last, lostLeaseEnd) + settleMs(row, code);
}

/** Whether an unanswered send could still turn up as an effect that nobody knows of. */
export function isWatched(row: StepHead, code: Code | undefined): boolean {
  const watchMs = Math.max(row.terms.watchMs, code?.watchMs ?? 0);
  if (row.unansweredAt === undefined || row.unwatched || watchMs === 0) return false;
  if (row.state === 'landed' && kindOf(row, code) === 'repeatable') return false;
  return row.looked?.saw !== 'nothing' || row.looked.at < settledAt(row, code) + watchMs;
}

/** Lookups thin out as the silence grows, and one falls at the moment of settling. */
export function nextLookAt(row: StepHead, code: Code | undefined, longestGapMs: number): number {
  const { looked, unansweredAt = row.claimedAt } = row;
  if (!looked || looked.at < unansweredAt) return unansweredAt;
  const next = looked.at + clamp((looked.at - unansweredAt) / 2, 250, longestGapMs);
  const settled = settledAt(row, code);
  return looked.at < settled ? Math.min(next, settled) : next;
}

/** A step that gives up by time would otherwise send in a tight loop for all of that, if its pauses are short. */
const [QUICK_SENDS, LEAST_LATER_PAUSE_MS] = [8, 1000];

export function backoffMs(retry: Code['retry'], sends: number): number {
  const ms = Math.min(retry.initialMs * 2 ** Math.min(sends - 1, 40), Math.max(retry.maximumMs, retry.initialMs));
  return retry.giveUpMs && sends >= QUICK_SENDS ? Math.max(ms, LEAST_LATER_PAUSE_MS) : ms;
}

/** How late a sender may be for its resend before an observer takes it as gone. */
export const SENDER_SLACK_MS = 10_000;

export const MOST_PATIENCE_MS = 600_000;

/** How long a `run` may hang, or a lookup keep failing, before a person is told. */
export const patienceMs = (code: Code<string>): number => Math.min(code.attentionAfterMs, MOST_PATIENCE_MS);

/** Whether a doubt of this row can have come to a person by `now`. Only a row with a lookup is watched. */
export function mayHaveBeenToldBy(row: StepHead, now: number): boolean {
  const { watchMs, attentionAfterMs = Infinity } = row.terms;
  const untoldMs = watchMs > 0 ? MOST_PATIENCE_MS : now < repeatSafeUntil(row, undefined) ? SENDER_SLACK_MS : 0;
  return now - row.claimedAt >= Math.min(untoldMs, attentionAfterMs);
}

/**
 * When an unfinished step needs a person. An outage or a pause of its receiver puts that off, since those raise their
 * own notice.
 */
export function overdueAt(row: StepHead, code: Code | undefined, haltedAt = -Infinity): number {
  const unfinished = row.claimedAt + (code?.attentionAfterMs ?? row.terms.attentionAfterMs ?? Infinity);
  return Math.max(Math.min(unfinished, failsTooLongAt(row, code)), haltedAt + (code ? patienceMs(code) : 0));
}

function failsTooLongAt({ failing }: StepHead, code: Code | undefined): number {
  const leftMs = (code?.mayFailForMs ?? Infinity) - (failing?.ms ?? 0);
  if (!failing || leftMs > failing.pauseMs) return Infinity;
  // `failing.at` can be a little ahead of the database's clock, and the attention must not lapse for that moment.
  return leftMs > 0 ? failing.at + leftMs : -Infinity;
}

/** Failures that were the receiver's fault do not count, unless the step says `whenDown: 'fail'`. */
const sparedOf = (code: Code<string> | undefined, strikes: Strikes | undefined): number =>
  code?.failsWhenDown ? 0 : (strikes?.spared ?? 0);

interface Tries {
  sends: number;
  failing?: Failing | undefined;
  strikes?: Strikes | undefined;
}

/** Adds a send that has failed. `strikes` are as they are after it. */
export function withFailure(
  before: Omit<Tries, 'sends'>,
  send: { tookMs: number; at: number; pauseMs: number; strikes?: Strikes | undefined },
  code: Code<string> | undefined,
): Failing {
  const { ms = 0, pauseMs = 0 } = before.failing ?? {};
  const isSpared = sparedOf(code, send.strikes) > sparedOf(code, before.strikes);
  return isSpared
    ? { ms, at: send.at, pauseMs: 0 }
    : { ms: ms + pauseMs + send.tookMs, at: send.at, pauseMs: send.pauseMs };
}

export const hasGivenUp = (code: Code<string>, { sends, failing, strikes }: Tries): boolean =>
  sends >= code.retry.maximumAttempts + sparedOf(code, strikes) && (failing?.ms ?? 0) >= (code.retry.giveUpMs ?? 0);
