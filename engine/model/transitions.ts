// How a row changes. Each function is pure, and applying it twice is the same as once, so a write whose answer was
// lost can be made again on whatever the row has become. Returning the same object means "no change".
import type { Stored } from '../core/json';
import type { Failure } from '../core/outcome';
import type { Code } from './code';
import { STOPPED } from './decide';
import { hasKnownEffect } from './facts';
import type { Strikes } from './outage';
import type { StepRow } from './rows';
import {
  backoffMs,
  kindOf,
  LEASE_MARGIN_MS,
  leaseEnd,
  repeatSafeUntil,
  settledAt,
  settleMs,
  withFailure,
} from './rules';

/** An effect that exists. `unusable` says why its output could not be kept. */
export interface Landing {
  output: Stored;
  fixedOutput: Stored;
  unusable?: string;
  references?: string[] | undefined;
}

/** For an undo, and for an effect whose output nobody has. */
export const WITHOUT_OUTPUT: Landing = { output: null, fixedOutput: null };

/** What was seen of a send's HTTP requests. See evidence.ts. */
type Seen = Pick<StepRow, 'refusedWith' | 'mayBeDuplicate'> & { requests?: string | undefined };

/** How one send ended. */
export type SendResult =
  /** With `hasStraggler`, an earlier request of this send had no clear answer, and may still arrive. */
  | ({ is: 'landed'; hasStraggler?: true } & Landing)
  | ({ is: 'rejected'; failure: Failure } & Seen)
  | ({ is: 'later' | 'unknown'; message: string; afterMs?: number | undefined; strikes?: Strikes | undefined } & Seen)
  | { is: 'pending' }
  /** Not the receiver's doing: it never left, or the ledger's own database broke. It spends no retry. */
  | { is: 'unsent' };

const ERRORS_KEPT = 5;
/** A send that spends no retry can fail for ever, so it must not be repeated in a tight loop. */
const UNSENT_PAUSE_MS = 100;

export const withError = (row: StepRow, at: number, message: string, detail?: string): StepRow => ({
  ...row,
  errors: [...(row.errors ?? []), { at, message, ...(detail && { detail }) }].slice(-ERRORS_KEPT),
});

export const lease = (token: string, at: number, code: Code) => ({
  token,
  at,
  leaseMs: code.timeoutMs + LEASE_MARGIN_MS,
});

/**
 * Whether a deploy has made this step a transaction, or made it one no longer. The row follows only if it has no send
 * in flight or in doubt, and takes the new terms then.
 */
export const crosses = (row: StepRow, code: Code): boolean =>
  (code.kind === 'transaction') !== (row.terms.kind === 'transaction');

/**
 * A lookup has shown that the lost commits held no send that landed, so the row starts like any other. But if a run or
 * the row's own age shows that the call had been made, its send may yet break `settle`, so that one is still watched.
 * So is any undo, since recovery makes no row for one whose effect was lost.
 */
function withoutLoss(row: StepRow, code: Code): StepRow {
  if (!row.lost || row.sends > 0 || row.looked?.saw !== 'nothing' || row.looked.at < settledAt(row, code)) return row;
  const wasCalled = row.lost.heard || row.claimedAt <= row.lost.to;
  const unansweredAt = wasCalled || row.undoes ? row.unansweredAt : undefined;
  return { ...row, lost: undefined, doubt: undefined, unansweredAt, looked: undefined };
}

/** Lost commits are now known to have held no undo of this row. */
export const notUndone = (row: StepRow): StepRow =>
  row.lost?.undo ? { ...row, lost: { ...row.lost, undo: undefined } } : row;

export function sent(row: StepRow, token: string, now: number, code: Code): StepRow {
  const next = { ...withoutLoss(row, code), sends: row.sends + 1, send: lease(token, now, code) };
  if (row.sends > 0) next.resentAt = now;
  if (!crosses(row, code)) return { ...next, mixed: row.mixed || code.kind !== row.terms.kind || undefined };
  const { kind, keyWindowMs, settleMs, watchMs } = code;
  return { ...next, terms: { ...row.terms, kind, keyWindowMs, settleMs, watchMs } };
}

export function renewed(row: StepRow, token: string, now: number, code: Code): StepRow {
  if (row.send?.token !== token) return row;
  return { ...row, send: { ...row.send, leaseMs: now - row.send.at + code.timeoutMs + LEASE_MARGIN_MS } };
}

export const failed = (row: StepRow, failure: Failure, now: number): StepRow => ({
  ...row,
  ...closed(now),
  state: 'failed',
  failure,
  // The watch needs it, to read a lookup's `Rejected`.
  accepted: row.accepted,
});

/** Fails a row that may have landed, and has it undone as if its effect had come late. */
export const presumed = (row: StepRow, failure: Failure, now: number): StepRow => ({
  ...failed(row, failure, now),
  late: true,
  lateAt: now,
  presumed: true,
});

/** The receiver has refused a request some time after it took it, as its lookup or its report says. */
export function refusedLater(row: StepRow, failure: Failure, now: number): StepRow {
  if (row.state !== 'open') return row;
  if (row.terms.byKey !== 'accepted') return failed(row, failure, now);
  // It may have left something behind, as a launch does whose machine never boots. If the SDK sent it twice, one undo
  // may take back only one of two, so the row stays open for a person.
  return row.mayBeDuplicate ? withRefusal(row, failure) : presumed(row, failure, now);
}

const withRefusal = (row: StepRow, failure: Failure): StepRow => (row.failure ? row : { ...row, failure });

/** As `refusedLater`. But where each send is a request of its own, a report speaks of only one of them. */
export function reportedRefused(row: StepRow, failure: Failure, now: number): StepRow {
  const hasOthers = row.doubt && kindOf(row, undefined) === 'unkeyed' && (row.sends > 1 || row.mayBeDuplicate);
  return hasOthers ? withRefusal(row, failure) : refusedLater(row, failure, now);
}

const closed = (now: number) => ({
  endedAt: now,
  failing: undefined,
  refusedWith: undefined,
  doubt: undefined,
  accepted: undefined,
  overran: undefined,
  sendAfter: undefined,
});

/** The send in flight ended at `at` with no clear answer. */
function unanswered(row: StepRow, at: number, code: Code | undefined): StepRow {
  const rest = { ...row, send: undefined };
  // A transaction that did not record itself did not commit, and now that its token is gone it never will.
  if (row.terms.kind === 'transaction' || row.terms.isRead) return rest;
  const unansweredAt = Math.max(at, row.unansweredAt ?? 0);
  if (row.state === 'open')
    return {
      ...rest,
      doubt: true,
      doubtedAt: row.doubtedAt ?? at,
      unansweredAt,
      unwatched: undefined,
      refusedWith: undefined,
    };
  return withoutStragglers({ ...rest, unansweredAt }, code);
}

/** A keyed receiver that has the effect will take any request still in transit as a repeat. */
const withoutStragglers = (row: StepRow, code: Code | undefined): StepRow =>
  row.state === 'landed' &&
  row.unansweredAt !== undefined &&
  kindOf(row, code) === 'keyed' &&
  settledAt(row, code) <= repeatSafeUntil(row, code)
    ? { ...row, unansweredAt: undefined }
    : row;

/** A doubt that is not safe to repeat waits for `settle` before its next send. */
const waitToResend = (row: StepRow, code: Code | undefined): number =>
  row.doubt && repeatSafeUntil(row, code) < (row.unansweredAt ?? 0) ? settleMs(row, code) : 0;

export function expired(row: StepRow, code: Code | undefined): StepRow {
  if (!row.send) return row;
  const at = leaseEnd(row.send);
  const next = withError(unanswered(row, at, code), at, 'The lease ended with no word from the worker.');
  if (row.state !== 'open') return next;
  return {
    ...next,
    failing: withFailure(row, { tookMs: row.send.leaseMs, at, pauseMs: waitToResend(next, code) }, code),
  };
}

export function overran(row: StepRow, token: string, now: number, code: Code): StepRow {
  if (row.send?.token !== token) return row;
  const next = withError(unanswered(row, now, code), now, 'run ignored its signal and has not returned.');
  return row.state === 'open' && !row.terms.isRead ? { ...next, overran: token } : next;
}

/** The row's first effect has come to light. A failed row stays failed: the body has acted on that. */
export function landed(row: StepRow, landing: Landing, now: number, code?: Code, token?: string): StepRow {
  const { output, fixedOutput, unusable, references } = landing;
  const found: StepRow = Object.assign({}, row, { output, fixedOutput, unusable, references, landedBy: token });
  if (row.presumed) return { ...found, lateAt: now, presumed: undefined, foundAt: now };
  if (row.state === 'failed') return { ...found, late: true, lateAt: now };
  // As a late effect, it goes to a person. The rollback would end in silence past one that had simply landed.
  if (row.lost?.isPastFence && row.state === 'open') return { ...failed(found, STOPPED, now), late: true, lateAt: now };
  // An accepted request was answered. So unless another send is in doubt, none can still arrive, and no watch is
  // needed.
  const unansweredAt = row.accepted && !row.doubt ? undefined : row.unansweredAt;
  const ended = { state: 'landed', failure: undefined, unansweredAt } as const;
  return withoutStragglers(Object.assign(found, closed(now), ended), code);
}

function succeeded(row: StepRow, token: string, landing: Landing, now: number, code: Code): StepRow {
  if (row.terms.isRead && row.state !== 'open') return row;
  if (!hasKnownEffect(row)) return landed(row, landing, now, code, token);
  if (row.landedBy === token || row.effects?.some((effect) => effect.token === token)) return row;
  // The count of sends can be short after lost commits, so a second sender's token outweighs it.
  if ((row.sends === 1 && !row.landedBy) || now <= repeatSafeUntil(row, code)) return row;
  // A lookup or an operator may have found this very effect before its sender reported it. It is this sender's from
  // now on, so that another sender's effect counts even if its output looks the same.
  const known = row.effects ?? [{ token: row.landedBy, output: row.output }];
  const found = known.findIndex((effect) => !effect.token && effect.output === landing.output);
  const effects = known.toSpliced(found < 0 ? known.length : found, 1, { token, output: landing.output });
  return effects.length > 1 ? { ...row, effects, references: landing.references } : { ...row, landedBy: token };
}

export function reported(row: StepRow, token: string, report: SendResult, now: number, code: Code): StepRow {
  const current = row.send?.token === token;
  let next = row;
  if (current) next = { ...row, send: undefined };
  else if (row.overran === token) next = { ...row, overran: undefined, unansweredAt: now };

  if (report.is === 'landed') {
    if (report.hasStraggler && current && !row.terms.isRead) next = { ...next, unansweredAt: now };
    return succeeded(next, token, report, now, code);
  }
  // Its lease lapsed and others have acted on the doubt since, so a late failure changes nothing.
  if (!current) return next;
  // Lost commits may have held this very report, and a send that followed it.
  if (row.lost && (report.is === 'unsent' || report.is === 'later')) next = unanswered(next, now, code);

  switch (report.is) {
    case 'unsent':
      return { ...next, sends: row.sends - 1, sendAfter: now + UNSENT_PAUSE_MS };
    case 'pending':
      if (row.state === 'open' && (code.lookup || code.reportMs))
        return { ...next, accepted: true, unansweredAt: now, failing: undefined, refusedWith: undefined };
      // The receiver's report of this very send came before its answer.
      if (row.state !== 'open' && code.reportMs && row.sends === 1) return next;
      return reported(row, token, { is: 'unknown', message: 'Pending, and not to be followed.' }, now, code);
    case 'rejected':
      if (row.state !== 'open') return next;
      next = withError(next, now, `${report.failure.code}: ${report.failure.message}`, report.requests);
      // A refusal speaks of this send alone. Under doubt, it is believed only once the lookup agrees.
      return row.doubt ? { ...next, failure: report.failure } : failed(next, report.failure, now);
    default: {
      const { refusedWith, mayBeDuplicate = row.mayBeDuplicate, strikes = row.strikes } = report;
      if (report.is === 'unknown') next = { ...unanswered(next, now, code), mayBeDuplicate };
      if (refusedWith && next.doubt && (!row.doubt || row.refusedWith === refusedWith)) next = { ...next, refusedWith };
      const pauseMs = Math.max(backoffMs(code.retry, row.sends), report.afterMs ?? 0);
      // `now` can be a little ahead of the database's clock, which would turn no pause into a short one.
      const sendAfter = pauseMs > 0 || next.doubt ? now + pauseMs : undefined;
      const waitMs = Math.max(pauseMs, report.is === 'unknown' ? waitToResend(next, code) : 0);
      // A worker that froze may report long after its timeout, and nobody was trying meanwhile.
      const send = { tookMs: Math.min(now - (row.send?.at ?? now), code.timeoutMs), at: now, pauseMs: waitMs, strikes };
      const failing = row.state === 'open' ? withFailure(row, send, code) : undefined;
      return { ...withError(next, now, report.message, report.requests), sendAfter, strikes, failing };
    }
  }
}
