// Says what becomes of a saga after lost commits, from what the ledger kept and what its runs remember. It is pure.
//
// Only literal copies are put back: an answer, a request with no answer as a doubt, a decision, a fence and an ending.
// Anything else is an objection, and one objection quarantines the saga. So a case that nobody thought of needs a person.
import type { SagaConcern } from '../../core/attention';
import { hasCompleted, hasEnded, type Failure } from '../../core/outcome';
import type { GivenUp } from '../../core/protocol';
import { listOf } from '../../core/text';
import { matchOf } from '../../ledger/waits';
import { harmlessOf, labelOf } from '../../model/facts';
import type { StepRow } from '../../model/rows';
import { Rows, type Kept, type Objection, type Circumstances } from './rows';
import {
  attemptsIn,
  beginningIn,
  completionIn,
  dropsIn,
  fenceIn,
  hadCompletedIn,
  hasCompletedIn,
  hasPivotIn,
  isKnown,
  outcomeIn,
  recordedIn,
  reversedIn,
  waitsIn,
  wasReleasedIn,
  winnersIn,
  type AttemptAccount,
  type Transcript,
  type WaitAccount,
} from './transcript';

export interface Copies {
  rows: StepRow[];
  winners: [id: string, winner: number][];
  drops: GivenUp[];
  attempts: AttemptAccount[];
  waits: WaitAccount[];
  reversed: string[];
  pivot: boolean;
  fence: Failure | undefined;
}

export type Ending = { status: 'compensated' } | { status: 'completed'; used: string[]; output: unknown };

export type Triage =
  | { is: 'intact' }
  /** The ledger judges the ending by its usual rules. If it refuses, the saga is quarantined for `otherwise`. */
  | { is: 'restore'; copies: Copies; ending?: Ending | undefined; otherwise?: SagaConcern | undefined }
  /** The copies are certain all the same, so a person sees them, and a rollback undoes them. */
  | { is: 'quarantine'; copies: Copies; concern: SagaConcern };

/** A commit that is lost can have begun this long before one that is kept. */
const OVERLAP_MS = 60_000;
const MOST_NAMED = 20;

export function triage(kept: Kept, transcript: Transcript, around: Circumstances): Triage {
  const { exchanges, gaps } = transcript;
  const { status } = kept.saga;
  const rows = new Rows(kept, exchanges, around);
  const copies = copiesOf(kept, transcript, rows.all);
  const isCompleted = hasCompletedIn(exchanges);
  const ending = endingOf(kept, transcript, rows.all, copies.fence);

  const objections: Objection[] = [...gaps.map((cause) => ({ cause })), ...rows.objections];
  // A run that has completed the saga had asked for every effect that stood, whoever had sent it. But one that followed a
  // quarantine knew only those that were listed, and the ledger must still know that, to tell a person at the end.
  const isAllAsked = isCompleted && !!ending && (kept.saga.isReleased || !wasReleasedIn(exchanges));
  if (!isAllAsked && lacksDirectRun(kept, transcript, around)) objections.push({ cause: 'caller-gone' });
  if (isCompleted && !hasCompleted(status) && !ending) objections.push({ cause: 'ending' });
  const ended = new Set(rows.all.flatMap(({ key, state }) => (state === 'open' ? [] : key)));
  const isCovered = exchanges.every(isKnown) && recordedIn(exchanges).every((key) => ended.has(key));
  if (objections.length === 0 && !isCovered) objections.push({ cause: 'conflict' });
  if (objections.length > 0) return { is: 'quarantine', copies, concern: concernOf(objections, transcript) };

  const { fence, pivot, ...lists } = copies;
  if (!ending && !fence && !pivot && Object.values(lists).every(({ length }) => length === 0)) return { is: 'intact' };
  // A completion with no answer may simply have been refused, and is again if the rows are as they were.
  const mayHaveEnded = ending && (isCompleted || ending.status === 'compensated' || copies.rows.length > 0);
  return {
    is: 'restore',
    copies,
    ending,
    otherwise: mayHaveEnded ? concernOf([{ cause: 'ending' }], transcript) : undefined,
  };
}

/** Leaves out what the ledger can be seen to have. */
function copiesOf(kept: Kept, transcript: Transcript, rows: StepRow[]): Copies {
  const { exchanges } = transcript;
  const { status } = kept.saga;
  const unchanged = new Set(kept.steps);
  const dropped = kept.steps.filter(({ key }) => kept.dropped.includes(key));
  const hasAttempt = ({ path, hasEnded }: AttemptAccount): boolean =>
    kept.attempts.some((row) => row.path === path && (row.endedAt !== null || !hasEnded));
  // The record does not say which round a wait is in, or how often its run has asked.
  const hasWait = (wait: WaitAccount): boolean =>
    !wait.round &&
    (wait.asks ?? 0) <= 1 &&
    kept.waits.some(
      (row) =>
        row.name === wait.name && row.callId === wait.callId && row.match === matchOf(wait) && row.state === wait.state,
    );
  return {
    rows: rows.filter((row) => !unchanged.has(row)),
    winners: winnersIn(exchanges).filter(([id]) => !kept.races.has(id)),
    drops: dropsIn(exchanges).filter(
      (call) => !dropped.some((row) => row.name === call.name && row.callId === call.callId),
    ),
    attempts: [...attemptsIn(exchanges).values()].filter((attempt) => !hasAttempt(attempt)),
    waits: waitsIn(transcript).filter((wait) => !hasWait(wait)),
    reversed: status === 'running' || status === 'completed' ? reversedIn(exchanges) : [],
    pivot: status === 'running' && !kept.saga.pivotedAt && hasPivotIn(exchanges),
    fence: status === 'running' ? fenceIn(exchanges, kept.saga.failure) : undefined,
  };
}

function endingOf(
  { saga }: Kept,
  { exchanges }: Transcript,
  rows: StepRow[],
  fence: Failure | undefined,
): Ending | undefined {
  if (hasEnded(saga.status)) return undefined;
  const outcome = outcomeIn(exchanges);
  if (outcome?.status === 'compensated') return hasCompletedIn(exchanges) ? undefined : outcome;
  const request = saga.status === 'running' && !fence ? completionIn(exchanges) : undefined;
  if (!request) return undefined;
  const { used, stray = [] } = request;
  const output = outcome?.status === 'completed' ? outcome.output : request.output;
  return { status: 'completed', used: [...used, ...harmlessOf(rows, stray)], output };
}

/** Whether a direct run may have done more than the ledger has, and has not said so itself. */
function lacksDirectRun({ saga }: Kept, { exchanges, hasOwner }: Transcript, { lost }: Circumstances): boolean {
  const begun = beginningIn(exchanges);
  if (hasEnded(saga.status) || hasOwner) return false;
  if (!saga.direct) return !!begun?.direct;
  // It could claim nothing once it had let go, or a workflow had taken over.
  if (!saga.owner) return false;
  if (!saga.started || !begun) return !saga.started;
  const begunAt = (begun.since ?? 0) + begun.ageMs;
  // `started` may have been put back, but the note of a take-over never is. If that is kept, so is all that came before.
  return saga.dispatch?.isTakenOver ? begunAt > lost.from : begunAt >= lost.from - OVERLAP_MS;
}

function concernOf(objections: Objection[], { exchanges }: Transcript): SagaConcern {
  const calls = new Set(objections.flatMap(({ call }) => (call ? `${labelOf(call)} (${call.key})` : [])));
  return {
    reason: 'quarantined',
    causes: [...new Set(objections.map(({ cause }) => cause))].sort(),
    detail: listOf([...calls], MOST_NAMED) || undefined,
    isListed: objections.every(({ isListed }) => isListed) || undefined,
    hasCompleted: hadCompletedIn(exchanges) || undefined,
  };
}
