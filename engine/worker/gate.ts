// What is checked before a run's request is served: that this is its ledger, that the ledger has all that the run
// was told, and that a later run repeats nothing under a new name.
import { JOIN } from '../core/join';
import { hasCompleted } from '../core/outcome';
import type { StepRequest } from '../core/protocol';
import type { Knowledge, Telling } from '../core/witness';
import { raiseNotice } from '../ledger/notices';
import { visitSoon } from '../ledger/visits';
import type { Runner } from '../runner/runner';
import { Again, type Asker } from '../runner/saga/handler';
import { underTrace } from '../runner/tracing';
import { restFor } from '../temporal/rest';
import { Agreement } from './agreement';
import { admitRun, isEffect, takeOverWaits } from './later-run';
import type { Runs } from './runs';

/** The answers to these name no row by which the ledger could be checked. */
const KEYLESS = ['wait', 'withdraw', 'race', 'attempt', 'drop'].map((type) => `stepkey.${type}`);

/** Calls `serve`, under the saga's trace, if the request may be served. */
export type Gate = <Reply>(
  request: { knows?: Knowledge },
  asker: Asker,
  serve: (asker: Asker) => Promise<Reply>,
) => Promise<Reply | Again>;

export function gate(runner: Runner, runs: Runs, flagged: () => void): Gate {
  const { db } = runner;
  const agreement = new Agreement(db, runs, flagged);

  async function foreign(sagaId: string, ledger: string): Promise<Again> {
    const problem = `The workflow ${sagaId} belongs to ledger ${ledger}, and reached a worker of ledger ${await db.id()}.`;
    await raiseNotice(db, 'other-ledger', sagaId, problem);
    flagged();
    return new Again(`Needs attention (other-ledger): ${problem}`);
  }

  return async ({ knows = {}, ...request }, asker, serve) => {
    const { sagaId: id, activityType } = asker;
    if (knows.ledger && knows.ledger !== (await db.id())) return foreign(id, knows.ledger);
    // A saga's parent has no rows of its own to compare, and a run that is only beginning has been told nothing.
    if (activityType === JOIN || activityType === 'stepkey.begin') return serve(asker);

    const call = request as Partial<Extract<StepRequest, { do: 'run' }>>;
    const undo = request as Partial<Extract<StepRequest, { do: 'undo' }>>;
    const undoes = undo.do === 'undo' ? undo.key : undefined;
    const seen = await agreement.reach(asker, { undoes, ...knows }, call.do === 'run');
    if (seen instanceof Again) return seen;
    const { saga } = seen;
    const isLater = saga.status === 'running' && (saga.runId !== asker.runId || !!knows.mayDiffer);
    const held =
      isLater &&
      isEffect(runner, activityType, request) &&
      (await admitRun(runner, runs, asker, call.callId ?? '', flagged));
    if (held) return held;
    // Before this run fails an attempt, so that it can be told from one that an earlier run failed.
    const failsAttempt = activityType === 'stepkey.attempt' && 'failure' in request;
    if (failsAttempt || activityType === 'stepkey.wait' || activityType === 'stepkey.withdraw')
      await takeOverWaits(db, runs, asker);
    const isFlagged = saga.attention.length > 0;
    const reply = await underTrace(saga.dispatch?.trace, () => serve({ ...asker, isFlagged }));
    const { is, recorded } = reply as Telling;
    // A row that was lost just now looks as if it had nothing to undo, and the run would go on past it.
    if (undoes && !recorded && (is === 'done' || is === 'refused')) {
      if (!(await agreement.stillHolds(saga, knows))) return new Again('The ledger has just lost commits.', { ms: 0 });
    }
    if (is === 'ended' && saga.dispatch?.parent) {
      // The parent's request may be resting, and the reconciler rouses it. A pass visits every young saga, so it is
      // brought forward only for a child that took long enough for that. This process's clock will do for a hint.
      await visitSoon(db, saga.dispatch.parent.id);
      if (restFor(Date.now() - saga.createdAt)) flagged();
    }
    // Should the completion be lost, this answer must not be taken as evidence of a rollback.
    if (hasCompleted(saga.status) && is === 'fenced') return { ...reply, completed: true };
    return KEYLESS.includes(activityType) && !(reply instanceof Again) ? { ...reply, servedAt: seen.now } : reply;
  };
}
