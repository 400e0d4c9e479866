import { AsyncResource } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import type { Sagas } from '../client/connect';
import { isWithin } from '../core/attempts';
import { ignoring, InvalidInput, Refused } from '../core/errors';
import { restore } from '../core/json';
import { failure } from '../core/outcome';
import { moveAttempt } from '../ledger/attempts';
import { readRecord, readSaga } from '../ledger/sagas';
import { readStep, writeStep } from '../ledger/steps';
import type { Runner } from '../runner/runner';
import type { CopyHooks } from './copies';
import { lineageOf } from './family';
import type { Site, TrialCall } from './trial';

/** What is left of a crashed worker's lease. */
const LEASE_LEFT_MS = 300;

/** A rival stands for another process, so it must not count as a call from inside the step's own transaction. */
const elsewhere = new AsyncResource('stepkey rival');

/** How a fault reaches past `run`. Time is passed by editing the row, which is in the testbed's own schema. */
export function controlsOf(
  { runner, sagas, temporal }: { runner: Runner; sagas: Sagas; temporal: Client },
  call: TrialCall,
  key: string,
): ReturnType<CopyHooks['controls']> {
  const { db } = runner;
  const { trial, sagaId, name, id: callId } = call;
  const isUndo = key !== call.key;

  async function rival(): Promise<unknown> {
    if (isUndo) return runner.undo(call.key);
    const view = await readStep(db, key);
    return view && runner.run({ sagaId, name, callId, attempt: call.attempt, input: restore(view.row.input) });
  }

  async function orphanLease(): Promise<void> {
    for (let view = await readStep(db, key); view?.row.send;) {
      const send = { token: randomUUID(), at: view.now, leaseMs: LEASE_LEFT_MS };
      const next = await writeStep(db, view.row, { ...view.row, send });
      view = next.written ? undefined : next;
    }
  }

  async function expireKey(): Promise<void> {
    (isUndo ? call.undo : call.forward).keyExpired = true;
    await db.rows(
      `UPDATE :schema.steps SET terms = terms || '{"keyWindowMs": 0}', version = version + 1 WHERE key = $1`,
      [key],
    );
  }

  /** Gives the call of each child below `site` its next turn now, so that a stop there reaches this send before its end. */
  async function passDown(site: Site): Promise<void> {
    const lineage = lineageOf(call);
    for (const { key } of lineage.slice(1, lineage.indexOf(site) + 1).reverse()) await runner.followUp(key, 'observer');
  }

  async function expireAttempt(): Promise<void> {
    for (const site of lineageOf(call)) {
      const { attempts } = await readRecord(db, site.sagaId);
      // Those around it were opened in turn, so the last is the nearest.
      const { path } =
        attempts.findLast(({ path, expiresAt }) => expiresAt && isWithin(site.attempt ?? '', path)) ?? {};
      if (!path) continue;
      const timedOut = failure('timed_out', 'Injected: the attempt did not finish in time.');
      await moveAttempt(db, site.sagaId, { path, timeoutMs: null, ends: true, failure: timedOut });
      return passDown(site);
    }
    throw new InvalidInput(`${call.label} is in no attempt that has a timeout. Choose another fault.`);
  }

  async function cancel(): Promise<unknown> {
    // In a rollback or a reversal, all that is left to cancel is the workflow.
    if (isUndo && (await readSaga(db, sagaId)).status !== 'running')
      return temporal.workflow.getHandle(sagaId).cancel();
    // After an irreversible step or a pivot, a refusal is the right answer.
    await (await sagas.find(trial.sagaId)).cancel({ by: 'stepkey/testing' }).catch(ignoring(Refused));
    return passDown(lineageOf(call).at(-1) as Site);
  }

  return {
    rival: () => trial.guard(elsewhere.runInAsyncScope(rival)),
    orphanLease: () => trial.guard(orphanLease()),
    expireKey: () => trial.guard(expireKey()),
    expireAttempt: () => trial.guard(elsewhere.runInAsyncScope(expireAttempt)),
    cancel: () => trial.guard(elsewhere.runInAsyncScope(cancel)),
  };
}
