// This folder recovers a saga after the ledger may have lost commits. Until then the ledger refuses its every move.
// transcript.ts reads what its runs remember, triage.ts says what is certain, and write-back.ts writes that.
import type { QuarantineCause, SagaConcern } from '../../core/attention';
import { hasWorkflow, stepKey } from '../../core/identity';
import { putBlock, reflag } from '../../ledger/blocks';
import type { Database, Sql } from '../../ledger/database';
import { readRaces } from '../../ledger/decisions';
import { LEASE_MS } from '../../ledger/direct';
import { ANSWER_TIMEOUT_MS, Quarantined, Unrecovered } from '../../ledger/failures';
import { askForRecovery, declareLoss, readLedger } from '../../ledger/losses';
import { markRecovered, markUnrecovered, putTestimony } from '../../ledger/restoring';
import { readRecord, readSaga } from '../../ledger/sagas';
import { readSteps } from '../../ledger/steps';
import { flagOf, isUnfinished } from '../../model/facts';
import { lossAfter, sinceStart, type Loss } from '../../model/loss';
import type { SagaRow } from '../../model/rows';
import type { Runner } from '../runner';
import { retriesIn, unborneIn } from './children';
import type { Kept, Circumstances } from './rows';
import { servedIn, type Transcript } from './transcript';
import { triage, type Triage } from './triage';
import { writeCopies, writeEnding } from './write-back';

/** What a process that can reach Temporal has. */
interface Witnesses {
  /** The task queue whose steps it has, if any. */
  taskQueue: string | undefined;
  history: { transcript(saga: SagaRow, loss: Loss): Promise<Transcript> };
}

/** A quarantine for these alone ends by itself when the run answers, a deploy brings the step back, or the child ends. */
const MAY_PASS: QuarantineCause[] = ['run-silent', 'step-gone', 'child'];
/** A direct run that is alive has found the new server by then. */
const OWNER_PATIENCE_MS = LEASE_MS + ANSWER_TIMEOUT_MS;
const NOTHING: Transcript = { exchanges: [], gaps: [] };

/** Gives a process its way to recover sagas. Only one that has the steps of a saga's queue can read its transcript. */
export function recovery(runner: Runner, witnesses?: Witnesses): Database['recover'] {
  const running = new Map<string, Promise<void>>();
  return (id) => {
    // Concurrent callers share one recovery only until its runs have answered. Its writes can meet a second loss, which
    // must begin a new recovery and not wait for this one.
    const leave = (): void => void (running.get(id) === work && running.delete(id));
    const work: Promise<void> = running.get(id) ?? recover(runner, witnesses, id, leave).finally(leave);
    running.set(id, work);
    return work;
  };
}

async function recover(
  runner: Runner,
  witnesses: Witnesses | undefined,
  id: string,
  onHeard: () => void,
): Promise<void> {
  const { db, steps, directRuns } = runner;
  const [{ losses, now }, seen, ledgerId] = await Promise.all([readLedger(db), readSaga(db, id), db.id()]);
  const asked = lossAfter(seen.checked, losses);
  if (!asked) return;
  const ofOwner = directRuns.get(seen.owner ?? '');
  const quarantine = flagOf(seen, 'quarantined');
  const mayPass = (cause: QuarantineCause): boolean => MAY_PASS.includes(cause) || !!ofOwner;
  if (quarantine && !quarantine.causes?.every(mayPass)) throw new Quarantined(id);
  if (seen.owner && !ofOwner && isUnfinished(seen) && now < asked.to + OWNER_PATIENCE_MS) throw new Unrecovered(id);

  // The saga cannot move meanwhile. So a call that a run makes after it has answered here cannot have been sent.
  const told = await transcriptOf(db, witnesses, seen, asked).catch((error: unknown) => {
    throw quarantine && error instanceof Unrecovered ? new Quarantined(id) : error;
  });
  const transcript = ofOwner ? { ...told, exchanges: [...ofOwner, ...told.exchanges], hasOwner: true } : told;
  onHeard();

  // Read only now, since its start may just have been put back.
  const [record, rows, races] = await Promise.all([readRecord(db, id), readSteps(db, id), readRaces(db, id)]);
  const kept: Kept = { ...record, steps: rows, races };
  const loss = lossAfter(kept.saga.checked, losses);
  if (!loss) return;
  const lost = sinceStart(kept.saga, loss);
  const around: Circumstances = { lost, steps, keyOf: (address) => stepKey(address, ledgerId) };
  let verdict = triage(kept, transcript, around);
  const copied = verdict.is === 'intact' ? [] : verdict.copies.rows;
  const unborne = await unborneIn(runner, copied);
  const retries = await retriesIn(
    runner,
    kept.saga,
    kept.saga.status === 'running' ? [...rows, ...copied] : [],
    around,
  );
  if (unborne.size + retries.size > 0) verdict = triage(kept, transcript, { ...around, unborne, retries });
  if (verdict.is === 'quarantine' && String(verdict.concern.causes) === String(quarantine?.causes))
    throw new Quarantined(id);
  // A direct run can hold an answer that it has not recorded yet. A workflow cannot.
  if (!ofOwner && verdict.is !== 'intact' && verdict.copies.rows.some((row) => row.lost?.heard === 'answer'))
    await declareLoss(db, 'contradicted', { missedAt: loss.to - 1 });

  const result = await db.transaction(async (sql) => {
    if (!(await markRecovered(sql, kept.saga, loss))) return 'overtaken';
    const { lastRun } = transcript;
    if (lastRun) {
      const { checked } = kept.saga;
      await putTestimony(sql, id, { runId: lastRun.id, served: servedIn(lastRun.exchanges), lostTo: loss.to, checked });
    }
    return carryOut(sql, kept, loss, verdict);
  });
  if (result === 'quarantined') throw new Quarantined(id);
  if (result === 'overtaken') await db.recover(id);
}

async function transcriptOf(sql: Sql, witnesses: Witnesses | undefined, saga: SagaRow, loss: Loss) {
  // A saga that has completed may have been reversed in the lost commits. Any other ending is final.
  if (!hasWorkflow(saga) || (!isUnfinished(saga) && saga.status !== 'completed')) return NOTHING;
  const hasSteps = saga.queue === witnesses?.taskQueue;
  const transcript = hasSteps || !isUnfinished(saga) ? await witnesses?.history.transcript(saga, loss) : undefined;
  if (transcript && (hasSteps || transcript.exchanges.length + transcript.gaps.length === 0)) return transcript;
  await askForRecovery(sql, saga.id);
  throw new Unrecovered(saga.id);
}

/** The ending is in the same transaction, so that nobody sees an open saga with a closed workflow. */
async function carryOut(sql: Sql, kept: Kept, loss: Loss, verdict: Triage): Promise<'recovered' | 'quarantined'> {
  const { saga } = kept;
  if (verdict.is !== 'intact') await writeCopies(sql, kept, verdict.copies);
  let concern: SagaConcern | undefined = verdict.is === 'quarantine' ? verdict.concern : undefined;
  if (verdict.is === 'restore' && verdict.ending && !(await writeEnding(sql, saga.id, verdict.ending)))
    concern = verdict.otherwise;
  if (concern) {
    // A quarantined saga is simply one that still needs recovery, so no other code has to know of it.
    await markUnrecovered(sql, saga);
    await putBlock(sql, saga.id, { kind: 'quarantine', subject: String(loss.number) }, concern);
  }
  await reflag(sql, saga.id);
  return concern ? 'quarantined' : 'recovered';
}
