// What a run must do before it may go on from where another run of its saga left off.
import { isInFailed } from '../core/attempts';
import { type StepRequest, WAKE_SIGNAL } from '../core/protocol';
import { stepLabel } from '../core/text';
import type { Exchange } from '../core/witness';
import { liftBlocks } from '../ledger/blocks';
import type { Database } from '../ledger/database';
import { changeSaga, readRecord, setRun } from '../ledger/sagas';
import { otherRunOfWaits, passWaits } from '../ledger/waits';
import { standingIn } from '../model/facts';
import type { SagaRecord } from '../model/record';
import type { StepHead } from '../model/rows';
import { MOST_PATIENCE_MS, patienceMs } from '../model/rules';
import { attemptsIn, callsIn } from '../runner/recovery/transcript';
import type { Runner } from '../runner/runner';
import { Again, needsAttention, type Asker } from '../runner/saga/handler';
import { isRefusedInRace } from '../runner/saga/step-handler';
import type { Runs } from './runs';

const MOST_KEYS_NAMED = 100;

type Call = Pick<StepHead, 'name' | 'callId'>;

const isCall = (call: Call) => (other: Call) => other.name === call.name && other.callId === call.callId;

/** Whether this request would give its saga a row. */
export function isEffect(runner: Runner, type: string, request: object): boolean {
  const call = request as Partial<Extract<StepRequest, { do: 'run' }>>;
  if (call.do !== 'run') return false;
  const step = runner.steps.get(type);
  // An irreversible call in a race is refused, so it has no row to show that an earlier run made it too.
  return step ? step.forward.kind !== 'read' && !isRefusedInRace(runner, type, call.raced) : !!call.child;
}

/** A run that follows another, or other code, may make new calls once it has asked for every effect that is left. */
export async function admitRun(
  runner: Runner,
  { workflows }: Runs,
  asker: Asker,
  callId: string,
  flagged: () => void,
): Promise<Again | undefined> {
  const { db } = runner;
  const { sagaId: id, runId, activityType: name } = asker;
  const found = await readRecord(db, id);
  const earlier = found.steps.find(isCall({ name, callId }));
  // The call that was held up looks again, and is blocked anew if more is left.
  if (earlier && found.saga.flagged && (await liftBlocks(db, id, { reason: 'unasked', keys: [earlier.key] })))
    flagged();
  if (earlier) return undefined;
  // An activity can outlive its run.
  if ((await workflows.state(id))?.runId !== runId) return new Again('A later run has taken over.');

  const unmet = leftOpenOrStanding(found);
  const exchanges = unmet.length > 0 ? await workflows.exchanges({ id, runId }) : [];
  // Temporal does not say which it is. A cause that lasts is flagged by the reconciler.
  if (!exchanges)
    return new Again('The run cannot say yet what it has asked for: its workers are busy or gone, or its code fails.');
  const asked = callsIn(exchanges);
  // A run does not repeat the calls of an attempt that has failed. It sees to their undoing.
  const attempts = attemptsIn(exchanges);
  const left = unmet.filter((row) => !asked.some(isCall(row)) && !isInFailed(row.terms.attempt, attempts.values()));
  if (left.length === 0) {
    await changeSaga(db, id, async (sql) => {
      await setRun(sql, id, runId);
      await liftBlocks(sql, id, { reason: 'unasked' });
    });
    return undefined;
  }
  if (await mayYetAsk(runner, workflows, asker, found, exchanges))
    return new Again('Waiting for another branch of this run to ask for what an earlier run sent.', { ms: 1000 });
  const keys = left.slice(0, MOST_KEYS_NAMED).map(({ key }) => key);
  const concern = { reason: 'unasked', detail: stepLabel(name, callId), keys } as const;
  return new Again(needsAttention('unasked', id, db.schema), {}, concern);
}

/**
 * Whether the run waits for anything but the calls that are held here, so that it may get further without a person. What
 * it waits for may never come, so this holds only for as long as the held step would be left to hang.
 */
async function mayYetAsk(
  runner: Runner,
  workflows: Runs['workflows'],
  { sagaId: id, runId, activityType, waitedMs = 0 }: Asker,
  { steps }: SagaRecord,
  exchanges: Exchange[],
): Promise<boolean> {
  const step = runner.steps.get(activityType);
  const leftMs = (step ? patienceMs(step.forward) : MOST_PATIENCE_MS) - waitedMs;
  if (leftMs <= 0) return false;
  const isHeld = ({ type, request }: Exchange): boolean =>
    isEffect(runner, type, request as object) && !steps.some(isCall({ name: type, callId: (request as Call).callId }));
  const unanswered = exchanges.filter(({ type, reply }) => !reply && type !== WAKE_SIGNAL);
  // Only Temporal knows of the body's own timers and activities, and it is the dearer to ask.
  if (!unanswered.every(isHeld) || (await workflows.countAwaited({ id, runId }, leftMs)) > unanswered.length)
    return true;
  // One of those may have ended since the run was first asked, and led to more requests.
  return (await workflows.exchanges({ id, runId }))?.length !== exchanges.length;
}

/** Only Temporal knows which of two runs is the later. */
export async function takeOverWaits(db: Database, runs: Runs, { sagaId: id, runId }: Asker): Promise<void> {
  const other = await otherRunOfWaits(db, id, runId);
  if (other !== undefined && (await runs.workflows.state(id))?.runId === runId)
    await changeSaga(db, id, (sql) => passWaits(sql, id, other, runId));
}

const leftOpenOrStanding = (found: SagaRecord): StepHead[] =>
  [...found.steps.filter((row) => row.state === 'open' && !row.undoes), ...standingIn(found)].filter(
    (row) => !row.waived && !row.late,
  );
