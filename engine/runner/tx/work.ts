// This folder lends a step an open transaction as `tx`, and keeps the step from ending it or from spoiling the
// connection. This file is the step's part of it: from BEGIN until the ledger's record can be added.
import type { PoolClient, QueryConfig } from 'pg';
import { messageOf } from '../../core/text';
import { type Database, endIfFrozen, inSchema, type Tx } from '../../ledger/database';
import { codeOf, isTransient } from '../../ledger/failures';
import { LOCK_UNLESS_READ_ONLY } from '../../ledger/transactions';
import { LEASE_MARGIN_MS } from '../../model/rules';
import { invokeBriefly, isAnswer, type Settled } from '../user-code';
import { ABORTED, Loan } from './loan';
import { restoreSettings, type Settings, settingsIn, SHOW_SETTINGS } from './session';
import { withoutNesting } from './slot';

interface Work {
  run(tx: Tx, signal: AbortSignal): unknown;
  timeoutMs: number;
  /** The saga to lock from the start, if the transaction is above READ COMMITTED. */
  lock: string | undefined;
}

/** With a `value` the transaction is still open; otherwise it is rolled back, or will be when its connection closes. */
type Worked = (Settled | { refusal: string }) & { reusable: boolean };

const LEFT_STREAMING = 'run returned while a stream or cursor on tx was open. Read it to its end, or close it.';
const LEFT_BEGUN = 'run returned after a BEGIN on tx with no COMMIT or ROLLBACK. Await the whole of that transaction.';
const LEFT_READ_ONLY =
  "run made its transaction read-only, so it cannot be recorded. Use kind: 'read', or BEGIN READ ONLY and COMMIT on tx.";

export async function runWork(db: Database, client: PoolClient, work: Work): Promise<Worked> {
  const sql = db.on(client);
  const limitMs = work.timeoutMs + LEASE_MARGIN_MS;
  const limits = `${endIfFrozen(limitMs)}; SET LOCAL statement_timeout = ${limitMs}`;
  const before = await begin(db, client, limits);
  const loan = new Loan(client, before.transaction_isolation, (level) =>
    work.lock && !level.startsWith('read')
      ? client.query(inSchema(LOCK_UNLESS_READ_ONLY, db.schema), [work.lock])
      : undefined,
  );

  let after: Settings | undefined;
  let stage = 'running' as 'running' | 'streaming' | 'checking';
  let timeout: AbortSignal | undefined;
  const result = await invokeBriefly(async (signal) => {
    timeout = signal;
    const value = await withoutNesting(loan.refuse, signal, () => work.run(loan.tx, signal));
    loan.end();
    stage = 'streaming';
    await loan.streaming;
    // After the timeout, the connection is no longer ours.
    if (signal.aborted || loan.refusal) return undefined;
    stage = 'checking';
    // Deferred constraints are the step's work: they get its time, its role and its settings.
    after = settingsIn(await client.query(`SET CONSTRAINTS ALL IMMEDIATE; ${limits}; ${SHOW_SETTINGS}`));
    if (loan.hasBegun) loan.refuse(LEFT_BEGUN);
    if (after.transaction_read_only !== before.transaction_read_only) loan.refuse(LEFT_READ_ONLY);
    return value;
  }, work.timeoutMs);
  loan.end();
  if (stage === 'streaming' && loan.streaming) loan.refuse(LEFT_STREAMING);

  if ('value' in result && after && !loan.refusal) {
    await restoreSettings(sql, before, after);
    return { value: result.value, reusable: !loan.isAltered };
  }
  const error = 'error' in result ? result.error : timeout?.reason;
  const failure = loan.refusal ? { refusal: loan.refusal } : explain(error, loan.lastError, stage === 'checking');
  // ROLLBACK would queue behind a query or a stream that is still running.
  if (timeout?.aborted || loan.streaming) return { ...failure, reusable: false };
  // Fails as `Unavailable` if the real cause was a broken connection.
  await sql.rows('ROLLBACK');
  return { ...failure, reusable: !loan.isAltered };
}

async function begin(db: Database, client: PoolClient, limits: string): Promise<Settings> {
  // Sent as the ledger's SQL, so that an outage is reported as one. That expects one result, and here are several.
  const query = async (config: QueryConfig) => ({ rows: [settingsIn(await client.query(config))] });
  const [settings] = await db.on({ query } as Tx).rows<Settings>(`BEGIN; ${limits}; ${SHOW_SETTINGS}`);
  return settings as Settings;
}

/** Finds the error that is behind a failure, and whether another try would only meet it again. */
function explain(thrown: unknown, lastError: unknown, atEnd: boolean): { error: unknown } | { refusal: string } {
  // An ORM wraps PostgreSQL's error in one that hides the reason, and may quote the query's values.
  const { cause } = Object(thrown) as { cause?: unknown };
  const wraps = cause && (cause === lastError || codeOf(cause) === ABORTED) && !isAnswer(thrown);
  const error = wraps ? cause : thrown;

  if (codeOf(error) === ABORTED) {
    if (lastError && isTransient(lastError)) return { error: lastError };
    const reason = lastError ? ` (${messageOf(lastError)})` : '';
    return {
      refusal: `A query on tx failed${reason} and run went on, but PostgreSQL had aborted the transaction. Let the error through, or roll back to a savepoint.`,
    };
  }
  return atEnd && !isTransient(error) ? { refusal: `The transaction cannot commit: ${messageOf(error)}` } : { error };
}
