// How a run's request is served, in turns until it has a reply. A worker, a quick test and the simulation all go through
// here. They differ only in their clock, and in how a request rests between its turns.
import { JOIN } from '../core/join';
import { stepOfActivity } from '../core/protocol';
import { subjectOf } from '../core/subject';
import { messageOf } from '../core/text';
import type { Database } from '../ledger/database';
import { Quarantined, Unrecovered } from '../ledger/failures';
import { noticeIfUnreadable } from '../ledger/notices';
import { readRecord } from '../ledger/sagas';
import { noteTurn } from '../runner/blocks';
import type { Runner } from '../runner/runner';
import { bookkeeping } from '../runner/saga/bookkeeping';
import { Again, needsAttention, type Asker, type Handler } from '../runner/saga/handler';
import { joinHandler } from '../runner/saga/join';
import { stepHandler } from '../runner/saga/step-handler';
import { newsOf, restFor, type RestNote } from '../temporal/rest';
import { gate } from './gate';
import { withReview } from './review';
import type { Router } from './routing';
import type { Runs } from './runs';

/** Nothing tells a resting request that the ledger is back, so it asks at least every 30 s. */
const OUTAGE_WAIT = { ms: 1000, atMostMs: 30_000 };

/** Gives a request of any type one turn. */
export type Turn = Handler<object, object>;

interface ServerParts extends Omit<Parameters<typeof bookkeeping>[0], 'db'> {
  runs: Runs;
  /** The saga's attention has changed. */
  flagged(): void;
  /** Without it, every step is served here, whatever its task queue. */
  router?: Router;
  /** The ledger has failed a turn. */
  onError(error: unknown): void;
}

/** `ownTypes` are the types of the requests that are not for a step. `turn` never rejects. */
export function server(runner: Runner, { runs, router, flagged, onError, ...around }: ServerParts) {
  const { db } = runner;
  runner.children = runs;
  const own = { [JOIN]: joinHandler({ db, ...around }), ...bookkeeping({ db, ...around }) };
  const handlers = new Map(Object.entries(own as object as Record<string, Turn>));
  const check = withReview(gate(runner, runs, flagged), runner, runs.workflows);

  function handlerOf(type: string): Turn {
    const name = stepOfActivity(type);
    const ofStep = () => stepHandler(runner, name);
    return handlers.get(type) ?? ((router ? router.route(name, ofStep()) : ofStep()) as Turn);
  }

  const turn: Turn = async (request, asker) => {
    const type = asker.activityType;
    try {
      let known = asker;
      const reply = await check(request, asker, (checked) => handlerOf(type)(request, (known = checked)));
      if (await noteTurn(runner, request, known, reply)) flagged();
      return reply instanceof Again ? reply : { ...reply, answers: subjectOf(type, request) };
    } catch (error) {
      if (error instanceof Quarantined) return new Again(needsAttention('quarantined', error.sagaId, db.schema));
      if (error instanceof Unrecovered) return new Again('Waiting to be recovered after lost commits.', OUTAGE_WAIT);
      // User code cannot throw this far. This is the ledger failing, which is no answer about the step.
      await noticeIfUnreadable(db, asker.sagaId, error);
      onError(error);
      return new Again(messageOf(error), OUTAGE_WAIT);
    }
  };
  return { turn, ownTypes: [...handlers.keys()] };
}

export interface Pace {
  now(): number;
  /**
   * Waits for the request's next turn, and says what that is to Temporal: part of the same attempt of its activity, the
   * next attempt, or the first of a new activity.
   */
  rest(again: Again, asker: Asker): Promise<'in place' | 'retried' | 'roused'>;
}

export async function takeTurns(turn: Turn, request: object, first: Asker, pace: Pace): Promise<object> {
  let since = pace.now() - (first.waitedMs ?? 0);
  for (let asker = first; ;) {
    const reply = await turn(request, asker);
    if (!(reply instanceof Again)) return reply;
    asker = { ...asker, tried: reply.wait.tried ?? asker.tried };
    const next = await pace.rest(reply, asker);
    if (next === 'roused') since = pace.now();
    if (next === 'in place') asker = { ...asker, repeated: true };
    else {
      const attempt = next === 'roused' ? 1 : asker.attempt + 1;
      asker = { ...asker, attempt, repeated: attempt > 1, waitedMs: pace.now() - since };
    }
  }
}

/**
 * For a request that has waited long enough to rest, gives what makes its note. Call it before the turn, so that what
 * happens during the turn still counts as news.
 */
export async function restNotes(db: Database, { sagaId, waitedMs = 0 }: Asker) {
  const before = restFor(waitedMs) ? await readRecord(db, sagaId).catch(() => undefined) : undefined;
  return ({ wait: { key } }: Again): RestNote | undefined => before && { key, mark: newsOf(before, key) };
}
