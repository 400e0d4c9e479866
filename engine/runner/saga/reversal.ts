// No undo of a reversal is sent until each step in it has been vetted by the workers that would run its undo. Whoever
// asked for the reversal may have other code than they do, or none.
import { fingerprint } from '../../core/identity';
import type { Asked, RowRef, StepReply, Vetted } from '../../core/protocol';
import { REVERSAL_REFUSED } from '../../core/remedy';
import { printable, stepLabel } from '../../core/text';
import type { Database } from '../../ledger/database';
import { acceptReversal, refuseReversal } from '../../ledger/decisions';
import { Unreadable } from '../../ledger/failures';
import { changeSaga, readRecord, recordAction, rollBackSaga } from '../../ledger/sagas';
import { readStep } from '../../ledger/steps';
import { standingIn } from '../../model/facts';
import type { StepHead } from '../../model/rows';
import { bindUndo } from '../bind';
import type { CompiledStep } from '../compile';
import { ownQueueOf } from '../elsewhere';
import type { Runner } from '../runner';

const keysOf = (rows: RowRef[]): string[] => rows.map(({ key }) => key);

export const toVet = (rows: RowRef[]): Asked => ({
  is: 'asked',
  steps: [...new Set(rows.map(({ name }) => name))],
  print: fingerprint(keysOf(rows)),
});

/** Whether this process could undo each call of the step that is to be reversed. It sends nothing. */
export async function vetUndos(runner: Runner, sagaId: string, name: string): Promise<StepReply> {
  const found = await readRecord(runner.db, sagaId);
  const wanted = new Set(found.reversed);
  const message = await objectionTo(
    runner,
    standingIn(found).filter((row) => row.name === name && wanted.has(row.key)),
  );
  return message ? { is: 'refused', message } : { is: 'done' };
}

async function objectionTo(runner: Runner, rows: StepHead[]): Promise<string | undefined> {
  for (const { key, name, callId, terms } of rows) {
    const problem = terms.child
      ? await whyNotReversible(runner, terms.child.id)
      : await whyNotUndoable(runner.db, runner.steps.get(name), key);
    if (problem) return `${stepLabel(name, callId)} cannot be undone. ${problem}`;
  }
  return undefined;
}

/** The steps that other workers run cannot be vetted from here. One of those that cannot be undone goes to a person. */
async function whyNotReversible(runner: Runner, id: string): Promise<string | undefined> {
  const found = await readRecord(runner.db, id);
  const standing = standingIn(found).filter(({ late, terms }) => !late && terms.undo !== 'none');
  const irreversible = standing.find(({ terms }) => terms.undo === 'irreversible');
  if (irreversible) return `Its ${stepLabel(irreversible.name, irreversible.callId)} is irreversible.`;
  if (standing.length > 0 && found.saga.expired) return `The values of ${id} have been erased.`;
  const isHere = (runner.taskQueue ?? found.saga.queue) === found.saga.queue;
  const away = new Set<string>();
  for (const name of new Set(standing.flatMap(({ name, terms }) => (terms.child ? [] : name))))
    if (!isHere || (await ownQueueOf(runner, name))) away.add(name);
  return objectionTo(
    runner,
    standing.filter(({ name }) => !away.has(name)),
  );
}

async function whyNotUndoable(db: Database, step: CompiledStep | undefined, key: string): Promise<string | undefined> {
  try {
    const view = await readStep(db, key);
    const binding = view && bindUndo(step, view.row);
    return binding?.code ? undefined : binding?.problem;
  } catch (error) {
    if (error instanceof Unreadable) return error.message;
    throw error;
  }
}

/** Accepts or refuses all that has been asked for. If a person has asked for more since it was vetted, it does neither. */
export const decideReversal = (db: Database, id: string, { print, refusal }: Vetted): Promise<void> =>
  changeSaga(db, id, async (sql) => {
    const { asked } = await rollBackSaga(sql, id);
    if (!asked || toVet(asked).print !== print) return;
    if (refusal === undefined) {
      await acceptReversal(sql, id, keysOf(asked));
    } else {
      await refuseReversal(sql, id, keysOf(asked));
      await recordAction(sql, id, {
        action: REVERSAL_REFUSED,
        target: '',
        by: 'stepkey',
        why: printable(refusal, 700),
      });
    }
  });
