import type { EventEmitter } from 'node:events';
import type { PoolClient, QueryConfig, QueryResult, Submittable } from 'pg';
import { InvalidInput } from '../../core/errors';
import { messageOf } from '../../core/text';
import type { Tx } from '../../ledger/database';
import { codeOf } from '../../ledger/failures';
import { translateControl } from './control';
import { altersSession, withLocalSettings } from './session';
import { splitStatements } from './statements';

/** A COPY, a cursor or the like. pg-query-stream keeps its text in its cursor. */
type Stream = Submittable & Partial<EventEmitter> & { text?: string; cursor?: { text?: string } };
type Callback = (error: unknown, result?: unknown) => void;

/** The SQLSTATE of every statement that follows a failed one. */
export const ABORTED = '25P02';
/** SQLSTATEs of what a transaction under way cannot do: VACUUM, a new isolation level, a procedure's COMMIT. */
const OUT_OF_PLACE = ['25001', '2D000'];

/** A connection in an open transaction, lent to a step's `run` as `tx`. */
export class Loan {
  readonly tx = { query: this.query.bind(this) } as Tx;
  /** The first thing that `run` asked for and cannot have. It fails the step even if `run` catches the error. */
  refusal: string | undefined;
  /** The latest error of a query, not counting those that only follow from an earlier one. */
  lastError: unknown;
  /** `run` has sent BEGIN, and neither COMMIT nor ROLLBACK. */
  hasBegun = false;
  /** Set while a stream holds the connection, until it ends. */
  streaming: Promise<void> | undefined;
  /** The connection must not be used again. */
  isAltered = false;
  private over = false;

  constructor(
    private readonly client: PoolClient,
    private level: string,
    /** Called when the isolation level is settled, to put a query of its own before the step's first. */
    private beforeWork: ((level: string) => Promise<unknown> | undefined) | undefined,
  ) {}

  /** The connection goes back to the pool, so a `tx` kept beyond `run` must not reach it. */
  end(): void {
    this.over = true;
  }

  refuse = (reason: string): Error => {
    this.refusal ??= reason;
    return new InvalidInput(reason);
  };

  /** Takes what `pg`'s own `query` takes, and answers in the same form. */
  private query(query: string | (QueryConfig & { callback?: Callback }) | Stream, ...rest: unknown[]): unknown {
    if (typeof query === 'object' && 'submit' in query) return this.stream(query, rest);
    const { callback, ...config } = typeof query === 'string' ? { text: query, callback: undefined } : query;
    // A tagged template's text may be a getter on its class, which a spread leaves behind.
    if (typeof query === 'object') Object.assign(config, { text: query.text, values: query.values, name: query.name });
    const done = (rest.find((it) => typeof it === 'function') as Callback | undefined) ?? callback;
    const result = this.send(config, rest.find(Array.isArray));
    if (!done) return result;
    result.then((value) => done(null, value), done);
    return undefined;
  }

  private async send(config: QueryConfig, values: unknown[] | undefined): Promise<unknown> {
    const { text, isSingle, commits } = this.admit(config.text ?? '');
    try {
      // One statement may have become several, which cannot be prepared under a name.
      const sent = text === (config.text ?? '') ? config : { ...config, text, name: undefined };
      const result = (await this.client.query(sent, values)) as QueryResult | QueryResult[];
      return isSingle && Array.isArray(result) ? result.at(-1) : result;
    } catch (error) {
      // A COMMIT that fails leaves the savepoint in place, for the ROLLBACK that follows.
      this.hasBegun ||= commits;
      this.note(error);
      throw error;
    }
  }

  private stream(stream: Stream, rest: unknown[]): Stream {
    const given = stream.text ?? stream.cursor?.text ?? '';
    if (this.admit(given).text !== given) {
      throw this.refuse('A stream or cursor on tx cannot control the transaction or change a setting. Use a query.');
    }
    // Also, a stream that nobody listens to would end the process when its connection is closed.
    stream.on?.('error', this.note);
    this.streaming ??= new Promise((resolve) => this.client.once('drain', () => resolve((this.streaming = undefined))));
    return (this.client.query as (...args: unknown[]) => Stream)(stream, ...rest);
  }

  /** Gives the text to send in place of the step's, or throws if it may not be sent. */
  private admit(given: string): { text: string; isSingle: boolean; commits: boolean } {
    if (this.over) throw new InvalidInput('This transaction is over. Await every query before run returns.');
    const statements = splitStatements(given);
    const levelBefore = this.level;
    const sql: string[] = [];
    let [isChanged, isWork, commits] = [false, false, false];
    for (const statement of statements) {
      const control = translateControl(statement, this.hasBegun);
      if (!control) {
        sql.push(withLocalSettings(statement));
        isChanged ||= sql.at(-1) !== statement.text;
        isWork = true;
        this.isAltered ||= altersSession(statement);
        continue;
      }
      if ('refusal' in control) throw this.refuse(control.refusal);
      sql.push(...control.sql);
      isChanged = true;
      commits ||= this.hasBegun && !control.open;
      this.hasBegun = control.open;
      this.level = control.level ?? this.level;
    }
    if (isWork) {
      // A query put before this text would keep it from setting its level.
      if (this.level === levelBefore) this.beforeWork?.(this.level)?.catch(this.note);
      this.beforeWork = undefined;
    }
    // The line break ends a trailing comment.
    return { text: isChanged ? sql.join('\n;') : given, isSingle: statements.length === 1, commits };
  }

  private note = (error: unknown): void => {
    if (codeOf(error) !== ABORTED) this.lastError = error;
    if (OUT_OF_PLACE.includes(codeOf(error))) {
      this.refuse(
        `A transaction step runs inside one transaction, where PostgreSQL refuses this: ${messageOf(error)}. Choose an isolation level in the first statement on tx, and do work that needs its own transaction in a step of another kind.`,
      );
    }
  };
}
