import { stepKey } from '../../core/identity';
import { failure } from '../../core/outcome';
import type { Database } from '../../ledger/database';
import { readCall } from '../../ledger/decisions';
import { markUnlisted } from '../../ledger/restoring';
import { fenceSaga } from '../../ledger/sagas';
import { readStep, writeStep } from '../../ledger/steps';
import type { StepRow, StepView } from '../../model/rows';
import { LEASE_MARGIN_MS } from '../../model/rules';
import { notUndone } from '../../model/transitions';
import { bindUndo } from '../bind';
import type { CompiledStep } from '../compile';
import { look } from '../lookup';
import { requestPass } from '../receivers/pass';
import { inLine, stepChanged, waiting, type Verdict } from '../verdict';

const LOOK_AGAIN_MS = 1000;

const maybeUndone = ({ key }: StepRow, detail: string): Verdict => ({
  is: 'blocked',
  key,
  reason: 'maybe-undone',
  detail,
});

interface NextUndo {
  key: string;
  hasRow: boolean;
  /** For a person, if no lookup under that key can show that the effect stands. See `closeRetried` in rows.ts. */
  question: string | undefined;
}

/** Each `retry` by a person has given the undo its next key. */
async function nextUndo(db: Database, effect: StepRow): Promise<NextUndo> {
  let question: string | undefined;
  for (let generation = 0; ; generation++) {
    const key = stepKey({ ...effect, undoes: effect.key, generation }, await db.id());
    const row = (await readStep(db, key))?.row;
    // A row that has not landed answers nothing: recovery also makes one for a request that this question held back.
    if (!row?.replaced) return { key, hasRow: !!row, question: row?.state === 'landed' ? undefined : question };
    if (row.lost?.retry) question = `That undo's key is ${row.lost.retry}, or ${key} if nobody had retried it.`;
    if (row.lost?.skip) question = 'A person had skipped that undo, and may have done it by hand.';
  }
}

/** Holds an undo back if only a person can say that lost commits did not hold it. */
export async function unlessUndone(db: Database, row: StepRow): Promise<Verdict | undefined> {
  const { question } = row.lost?.undo ? await nextUndo(db, row) : {};
  return question ? maybeUndone(row, question) : undefined;
}

/**
 * An effect is known to have landed, but lost commits may have held its undo. This asks the undo's lookup before any
 * caller is told that the effect stands. Nothing, if the row has been brought up to date and should be read again.
 */
export async function lookForUndo(db: Database, view: StepView, step: CompiledStep): Promise<Verdict | undefined> {
  const { row, once, now } = view;
  const { key } = row;
  const write = async (change: Partial<StepRow>) => void (await writeStep(db, row, { ...notUndone(row), ...change }));
  const undo = bindUndo(step, row);
  if (!undo.code) return stepChanged(key, undo.problem);
  const { kind, lookup, timeoutMs, settleMs, receiver } = undo.code;
  const wait = (ms: number): Verdict => waiting('the receiver', key, ms);
  const { key: undoKey, hasRow, question } = await nextUndo(db, row);
  const unknown = (why: string): Verdict => maybeUndone(row, `That undo's key is ${undoKey}, ${why}.`);

  if (question) return maybeUndone(row, question);
  // The undo's own row says how far that has come.
  if (hasRow) return write({});
  // A transaction's effect was lost with its record. And outside a saga, only an effect that came late is undone.
  if (kind === 'transaction' || (once && !lookup)) return write({});
  if (!lookup) return unknown('and it has no lookup');

  const applicant = { ...row, key: undoKey, undoes: key, scope: view.scope, attempt: undefined };
  const pass = receiver && (await requestPass(db, receiver, undo.code, applicant, {}));
  if (pass && pass.is !== 'pass') return pass.is === 'queued' ? { ...inLine(pass), isPoll: false } : wait(0);
  const { saw } = await look(db, { ...view, row: { ...row, key: undoKey } }, undo, pass).finally(() => pass?.finish());
  if (saw === 'unasked') return wait(0);
  if (saw === 'error') return once ? wait(LOOK_AGAIN_MS) : unknown('and its lookup fails');
  if (saw === 'nothing') {
    const settledAt = (row.lost?.to ?? 0) + timeoutMs + LEASE_MARGIN_MS + settleMs;
    return now < settledAt ? wait(settledAt - now) : write({});
  }

  // The saga has run before, and nothing says what else it did then.
  if (!once && row.lost) await markUnlisted(db, row.sagaId, row.lost);
  // An effect that was undone had not been replaced.
  const lost = row.lost && { ...row.lost, isUnreplaced: true as const };
  // The body itself had given the effect up, after it had used it. It does so again, and then finds this undo.
  if (!once && (await readCall(db, row.sagaId, row)).dropped) return write(notUndone({ ...row, lost }));
  // Its rollback finds this undo by the same lookup, and so does not send it again.
  const why = failure('undone', 'An effect that it needs had been undone, in commits that the ledger lost.');
  const isFenced = !once && (await fenceSaga(db, row.sagaId, why)).saga.status !== 'running';
  if (!isFenced) return write({ skipped: true, failure: why });
  await write({ lost });
  return { is: 'fenced' };
}
