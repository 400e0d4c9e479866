// A transcript is what a saga's runs have asked of the ledger and been told. These functions only read it.
import { isInFailed, isWithin } from '../../core/attempts';
import type { QuarantineCause } from '../../core/attention';
import type { ChildCall } from '../../core/children';
import type { Identity } from '../../core/identity';
import type { Stored } from '../../core/json';
import { type Failure, failure, hasCompleted, type Outcome } from '../../core/outcome';
import {
  type AttemptFailure,
  type Bookkeeping,
  type GivenUp,
  isStepRequest,
  type RowRef,
  stepOfActivity,
  type StepReply,
  type StepRequest,
  type WaitRequest,
  WAKE_SIGNAL,
} from '../../core/protocol';
import { type Exchange, type Telling, tellsOfCompletion } from '../../core/witness';
import type { WaitRow } from '../../model/record';

export interface Transcript {
  /** Oldest run first. */
  exchanges: Exchange[];
  /** Why some run's may be missing. */
  gaps: QuarantineCause[];
  /** It has those of the direct run that still owns the saga. */
  hasOwner?: boolean;
  /** The last run that has spoken, and which of the exchanges are its own. */
  lastRun?: { id: string; exchanges: Set<Exchange> } | undefined;
}

export interface CallAccount {
  name: string;
  callId: string;
  input: unknown;
  attempt: string | undefined;
  /** Absent if no run was told how it ended. */
  answer: Extract<StepReply, { is: 'landed' | 'failed' }> | undefined;
  /** The last run that asked for it was not told. */
  isOut: boolean;
  /** Each run made it for a race. */
  isRaced: boolean;
  child: ChildCall | undefined;
}

export const ofType = <Type extends keyof Bookkeeping>(exchanges: Exchange[], type: Type) =>
  exchanges.filter((exchange) => exchange.type === type) as Exchange<
    Bookkeeping[Type]['request'],
    Bookkeeping[Type]['reply']
  >[];

/** The call of each step, in order of first asking. */
export function callsIn(exchanges: Exchange[]): CallAccount[] {
  const calls = new Map<string, CallAccount>();
  for (const { type: name, request, reply } of exchanges as Exchange<StepRequest, StepReply>[]) {
    if (request.do !== 'run') continue;
    const { callId, input, attempt, child } = request;
    const id = JSON.stringify([name, callId]);
    const answer = reply?.is === 'landed' || reply?.is === 'failed' ? reply : undefined;
    const known = calls.get(id);
    const isRaced = !!request.raced && known?.isRaced !== false;
    calls.set(id, { name, callId, input, attempt, answer: answer ?? known?.answer, isOut: !answer, isRaced, child });
  }
  return [...calls.values()];
}

export interface UndoAccount {
  /** That of the step. */
  name: string;
  callId: string;
  /** Absent if no run was told how it ended. */
  answer: Extract<StepReply, { is: 'done' }> | undefined;
}

/** By the key of its effect, each undo that may have been sent. */
export function undosIn(exchanges: Exchange[]): Map<string, UndoAccount> {
  const undos = new Map<string, UndoAccount>();
  const named = new Map(exchanges.flatMap(rowsNamedIn).map((row) => [row.key, row]));
  for (const { type, request, reply } of exchanges as Exchange<StepRequest, StepReply>[]) {
    if (request.do !== 'undo' || (reply && reply.is !== 'done')) continue;
    const known = undos.get(request.key)?.answer;
    const { callId = '' } = request.asked ?? named.get(request.key) ?? {};
    undos.set(request.key, { name: stepOfActivity(type), callId, answer: known?.recorded ? known : (reply ?? known) });
  }
  return undos;
}

/** A run undoes only what its body has asked to, or what a reply has named. */
function rowsNamedIn({ reply }: Exchange): RowRef[] {
  const { rows = [], standing = [] } = Object(reply) as Partial<Record<'rows' | 'standing', RowRef[]>>;
  return [...rows, ...standing];
}

/** The keys of the rows that a run knew a person to have been asked about, and so perhaps to have retried. */
export const flaggedIn = (exchanges: Exchange[]): string[] =>
  exchanges.flatMap(({ type, request, reply }) => {
    const { keys = [], insist } = request as { keys?: string[] } & Partial<Bookkeeping['stepkey.fence']['request']>;
    return type === WAKE_SIGNAL ? keys : reply ? [] : (insist?.failedKey ?? []);
  });

export const servedIn = (exchanges: Iterable<Exchange>): number =>
  [...exchanges].filter(({ reply }) => (reply as Telling | undefined)?.servedAt).length;

/** The keys of all the rows that a run was answered from. */
export const recordedIn = (exchanges: Exchange[]): string[] =>
  exchanges.flatMap(({ reply }) => (reply as Telling | undefined)?.recorded ?? []);

/** The requests that recovery knows how to put back. A saga that has made any other is quarantined. */
const KNOWN = new Set(
  ['begin', 'lock', 'race', 'pivot', 'drop', 'attempt', 'wait', 'withdraw', 'fence', 'rollback', 'complete'].map(
    (type) => `stepkey.${type}`,
  ),
).add(WAKE_SIGNAL);

export const isKnown = ({ type, request }: Exchange): boolean => KNOWN.has(type) || isStepRequest(request);

export interface WaitAccount extends WaitRequest {
  state: WaitRow['state'];
  expiresAt: number | null | undefined;
  /** The message that it took, even if it has given it back since. */
  message: { id: string | undefined; payload: unknown; fixed: Stored | undefined } | undefined;
  /** The last run, if `round` and `asks` are as that counts them. */
  runId: string | undefined;
}

/** Each wait as its run last knew it. */
export function waitsIn({ exchanges, lastRun }: Transcript): WaitAccount[] {
  const waits = new Map<string, WaitAccount>();
  for (const exchange of exchanges) {
    const [asked] = ofType([exchange], 'stepkey.wait');
    const [closed] = ofType([exchange], 'stepkey.withdraw');
    const { name, callId } = (asked ?? closed)?.request ?? {};
    const id = JSON.stringify([name, callId]);
    const known = waits.get(id);
    if (asked?.reply && asked.reply.is !== 'fenced' && asked.reply.is !== 'cut off') {
      const { request, reply } = asked;
      const expiresAt = reply.is === 'open' ? reply.expiresAt : known?.expiresAt;
      const message =
        reply.is === 'answered' ? { id: reply.id, payload: reply.payload, fixed: reply.fixed } : known?.message;
      const runId = lastRun?.exchanges.has(exchange) ? lastRun.id : undefined;
      waits.set(id, { ...request, state: reply.is, expiresAt, message, runId });
    } else if (known && closed?.reply && (closed.request.as === 'withdrawn' || known.state === 'open')) {
      waits.set(id, { ...known, state: closed.request.as, round: closed.request.round + 1 });
    }
  }
  const attempts = attemptsIn(exchanges);
  return [...waits.values()].map((wait) =>
    wait.state === 'open' && isInFailed(wait.attempt, attempts.values())
      ? { ...wait, state: 'withdrawn', round: (wait.round ?? 0) + 1, runId: undefined }
      : wait,
  );
}

export const winnersIn = (exchanges: Exchange[]): [id: string, winner: number][] =>
  ofType(exchanges, 'stepkey.race').flatMap(({ request, reply }) =>
    reply?.is === 'won' ? [[request.id, reply.winner]] : [],
  );

export const hasPivotIn = (exchanges: Exchange[]): boolean =>
  ofType(exchanges, 'stepkey.pivot').some(({ reply }) => reply?.is === 'pivoted');

/** The calls that were given up. */
export const dropsIn = (exchanges: Exchange[]): GivenUp[] => [
  ...ofType(exchanges, 'stepkey.attempt').flatMap(({ request, reply }) =>
    reply?.is === 'aborted' ? reply.undone.map((call) => ({ ...call, attempt: request.path })) : [],
  ),
  ...ofType(exchanges, 'stepkey.drop').flatMap(({ request }) => request.calls),
  ...ofType(exchanges, 'stepkey.complete').flatMap(({ request: { drop = [], lost = [] } }) => [
    ...drop,
    ...callsIn(exchanges).flatMap(({ name, callId, attempt = '' }) =>
      lost.some((path) => isWithin(attempt, path)) ? { name, callId } : [],
    ),
  ]),
  ...(exchanges as Exchange<StepRequest, StepReply>[]).flatMap(({ request, reply }) =>
    request.do === 'undo' && (!reply || reply.is === 'done') ? (request.asked ?? []) : [],
  ),
];

export interface AttemptAccount {
  path: string;
  expiresAt: number | null;
  hasEnded: boolean;
  failure: AttemptFailure | undefined;
}

/** Each attempt, by its path, as far as any run was told of it. */
export function attemptsIn(exchanges: Exchange[]): Map<string, AttemptAccount> {
  const attempts = new Map<string, AttemptAccount>();
  for (const { request, reply } of ofType(exchanges, 'stepkey.attempt')) {
    const { path } = request;
    const known = attempts.get(path) ?? { path, expiresAt: null, hasEnded: false, failure: undefined };
    if (reply?.is === 'open') attempts.set(path, { ...known, expiresAt: reply.expiresAt });
    if (reply?.is === 'succeeded') attempts.set(path, { ...known, hasEnded: true });
    if (reply?.is === 'aborted') attempts.set(path, { ...known, hasEnded: true, failure: reply.failure });
  }
  return attempts;
}

/** The keys of the effects that a run was told to reverse. */
export const reversedIn = (exchanges: Exchange[]): string[] =>
  ofType(exchanges, 'stepkey.rollback').flatMap(({ reply }) =>
    reply?.is === 'reversing' ? reply.rows.map(({ key }) => key) : [],
  );

/** Whether a run began after a person had let the saga out of quarantine. */
export const wasReleasedIn = (exchanges: Exchange[]): boolean =>
  exchanges.some((exchange) => beginningIn([exchange])?.isReleased);

/**
 * A saga that leaves quarantine unfinished is run again, and may end otherwise. So only the runs since then can say how it
 * ended, although an earlier one still remembers its own ending.
 */
function sinceRelease(exchanges: Exchange[]): Exchange[] {
  const ages = exchanges.map((exchange) => {
    const begun = beginningIn([exchange]);
    return begun?.isReleased && !hasCompleted(begun.status) ? begun.ageMs : undefined;
  });
  const last = ages.findLast((age) => age !== undefined);
  // A reset copies the beginning of the run that it goes back in, so the first with that age is the real one.
  return last === undefined ? exchanges : exchanges.slice(ages.indexOf(last));
}

/** Whether any run has heard that the saga completed, so that its caller may have been told. */
export const hadCompletedIn = (exchanges: Exchange[]): boolean =>
  exchanges.some(({ reply }) => tellsOfCompletion((reply ?? {}) as Telling));

/** The request that completed the saga, or that may have since it has no answer. */
export function completionIn(exchanges: Exchange[]) {
  const all = ofType(sinceRelease(exchanges), 'stepkey.complete');
  const heard = all.find(({ reply }) => reply && tellsOfCompletion(reply));
  return (heard ?? all.findLast(({ reply }) => !reply))?.request;
}

/** Whether a run has heard of a completion that still holds. Another run, or a direct one, may have completed it. */
export const hasCompletedIn = (exchanges: Exchange[]): boolean => hadCompletedIn(sinceRelease(exchanges));

/** How the saga was recorded, if a run got that far. */
export function beginningIn(exchanges: Exchange[]) {
  for (const { request, reply } of ofType(exchanges, 'stepkey.begin')) {
    const identity: Identity | string = request.admitted;
    if (reply?.is === 'begun' && typeof identity !== 'string') return { ...request, ...reply, identity };
  }
  return undefined;
}

export function outcomeIn(exchanges: Exchange[]): Outcome | undefined {
  const latest = sinceRelease(exchanges);
  const replies = [...ofType(latest, 'stepkey.complete'), ...ofType(latest, 'stepkey.rollback')].map(
    ({ reply }) => reply,
  );
  return replies.find((reply) => reply?.is === 'ended')?.outcome;
}

/**
 * Why the saga was fenced, if a run heard that it was. `waiting` is a stop that the ledger has kept. That may have been
 * refused since, so it is the reason only if no run was told another.
 */
export function fenceIn(all: Exchange[], waiting?: Failure | null): Failure | undefined {
  if (hasCompletedIn(all)) return undefined;
  // A fence outlasts a quarantine. But after a completion, a run rolls back only to reverse it.
  const exchanges = hadCompletedIn(all) ? sinceRelease(all) : all;
  const outcome = outcomeIn(exchanges);
  if (outcome) return outcome.status === 'compensated' ? failure(outcome.code, outcome.reason) : undefined;
  const rollbacks = ofType(exchanges, 'stepkey.rollback');
  const wasFenced =
    rollbacks.length > 0 || exchanges.some(({ reply }) => (reply as StepReply | undefined)?.is === 'fenced');
  if (!wasFenced) return undefined;
  const beginnings = exchanges.map((exchange) => beginningIn([exchange]));
  return (
    rollbacks.map(({ reply }) => reply).find((reply) => reply?.is === 'standing')?.failure ??
    beginnings.find((begun) => begun && begun.status !== 'running')?.stop ??
    waiting ??
    ofType(exchanges, 'stepkey.fence').at(-1)?.request.failure ??
    failure('cancelled', 'It was stopped, and the reason was in commits that the ledger lost.')
  );
}
