// This folder has the ledger: its tables and functions (migrations/, and schema.sql to read), and a typed function for
// each statement. This file is the connection that they all go through.
import { hash } from 'node:crypto';
import type { EventEmitter } from 'node:events';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { Pool, PoolClient, QueryConfig } from 'pg';
import { InvalidInput, Refused, Unavailable } from '../core/errors';
import { checkLedgerId, setSha256 } from '../core/identity';
import {
  callAll,
  grouping,
  MOST_IN_GROUP,
  MOST_IN_SET,
  takesSet,
  type Entrant,
  type RunStatement,
  type SqlAnswer,
  type SqlCall,
} from './calls';
import { digestOf, Encoding } from './encoding';
import {
  ANSWER_TIMEOUT_MS,
  CodecUnavailable,
  closedFailure,
  connectionFailure,
  DatabaseUnavailable,
  isConflict,
  isLockTimeout,
  isUnprepared,
  mayPass,
  translate,
  Unrecovered,
  wasTurnedAway,
} from './failures';
import { Marks, type Marking } from './marks';
import { newPool } from './pool';

setSha256((text) => hash('sha256', text));

export interface DatabaseOptions {
  /** Default: `DATABASE_URL`, else libpq's `PG*` variables. */
  databaseUrl?: string | undefined;
  /** A `pg` pool to use instead of a URL. stepkey does not end it. */
  pool?: Pool | undefined;
  /** The ledger's PostgreSQL schema. Default: `STEPKEY_SCHEMA`, else `stepkey`. */
  schema?: string | undefined;
  /**
   * The id that a new ledger gets, and that an existing one must have. It goes into every step's key.
   * Default: `STEPKEY_LEDGER_ID`, else a random one for a new ledger and any for an existing one.
   */
  ledgerId?: string | undefined;
}

/** An open transaction: a `pg` client, or anything with its `query`. */
export type Tx = Pick<PoolClient, 'query'>;

/** Runs ledger SQL, in which `:schema` stands for the ledger's schema. Values pass through `encoding.ts`. */
export interface Sql extends Statements, Pick<Encoding, 'hide' | 'hideIn'> {
  /** The same, for work on many sagas: a value that cannot be decoded is left for `hasUnreadable` to find. */
  readonly partly: Sql;
  /** What the ledger keeps in place of these references. */
  digestsOf(references: string[] | undefined): string[] | undefined;
}

interface Statements {
  rows<Row>(text: string, values?: unknown[]): Promise<Row[]>;
  /** Runs statements that take as long as the ledger is large. */
  slowly(text: string): Promise<void>;
  /** Calls a ledger function. */
  call<Result>(name: string, values: unknown[]): Promise<SqlAnswer<Result>>;
}

export function schemaName(schema = process.env.STEPKEY_SCHEMA || 'stepkey'): string {
  // It is written into function bodies, where no quoting would make other characters safe.
  if (/^[A-Za-z_][\w-]{0,62}$/.test(schema)) return schema;
  throw new InvalidInput("The ledger's schema needs a name of 1 to 63 letters, digits, '_' or '-'.");
}

export const expectedId = (id = process.env.STEPKEY_LEDGER_ID || undefined): string | undefined =>
  id === undefined ? undefined : checkLedgerId(id);

export const inSchema = (text: string, schema: string): string => text.replaceAll(':schema', `"${schema}"`);

/** Has the server end a transaction, and so free its locks, if this process stops sending or stops reading. */
export const endIfFrozen = (ms: number): string =>
  `SET LOCAL idle_in_transaction_session_timeout = ${ms}; SET LOCAL tcp_user_timeout = ${ms}`;

export class Database implements Sql {
  readonly schema: string;
  readonly pool: Pool;
  readonly expectedId: string | undefined;
  /** Recovers a saga after lost commits. A process that is not able to says so by throwing. */
  recover = (sagaId: string): Promise<void> => Promise.reject(new Unrecovered(sagaId));
  /** Without it, this process records no references. */
  secret: string | undefined;
  private chosen = new Encoding();
  private readonly entrant: Entrant = { ledgerId: null, isPlain: false, isSynchronous: false };
  private marks: Marks | undefined;
  private readonly ownsPool: boolean;
  private readonly inGroup = grouping(MOST_IN_GROUP, (calls) => this.callAlone(calls));
  // A set takes all its locks at once, so in a group with other calls it would take them out of order.
  private readonly inSet = grouping(MOST_IN_SET, (calls) => this.callAlone(calls));
  /** The names of prepared statements, by their text. Nothing, once a connection has been seen to lose them. */
  private prepared: Map<string, string> | undefined = new Map();
  private readonly stallListeners = new Set<(error: Unavailable) => void>();
  private closed = false;

  constructor(options: DatabaseOptions) {
    this.schema = schemaName(options.schema);
    this.expectedId = expectedId(options.ledgerId);
    this.ownsPool = !options.pool;
    this.pool = options.pool ?? newPool(options.databaseUrl ?? process.env.DATABASE_URL);
    // An idle connection that breaks is dropped by the pool, and a lent one fails its next statement.
    surviveErrors(this.pool);
    // Not after `await pool.connect()`: a new connection's error can come in the packet that ends its handshake.
    if (!this.pool.listeners('acquire').includes(surviveErrors)) this.pool.on('acquire', surviveErrors);
  }

  get encoding(): Encoding {
    return this.chosen;
  }

  /** Once a process is known to have no codec, the ledger refuses its calls whenever its values are encoded. */
  set encoding(encoding: Encoding) {
    this.chosen = encoding;
    this.entrant.isPlain = !encoding.encodes;
  }

  /** From now on this process notices if commits of its own are lost. The ledger must be at the latest version. */
  leaveMarks({ isSynchronous = false } = {}): void {
    this.marks ??= new Marks();
    this.entrant.isSynchronous = isSynchronous;
  }

  get isSynchronous(): boolean {
    return this.entrant.isSynchronous;
  }

  private marked<T>(commit: (marking?: Marking) => Promise<T>): Promise<T> {
    return this.marks ? this.marks.around(commit) : commit();
  }

  hide: Sql['hide'] = (text) => this.chosen.hide(text);

  hideIn: Sql['hideIn'] = (object) => this.chosen.hideIn(object);

  digestsOf: Sql['digestsOf'] = (references) => {
    const { secret } = this;
    return secret === undefined ? undefined : references?.map((one) => digestOf(secret, one));
  };

  private readonly pooled = this.coded({
    rows: (text, values) => this.alone((client) => this.query(client, text, values)),
    slowly: (text) => this.alone((client) => this.asStored(client, 'user').slowly(text)),
    call: <Result>(name: string, values: unknown[]) =>
      this.recovering(() => (takesSet(name) ? this.inSet : this.inGroup)({ name, values })) as Promise<
        SqlAnswer<Result>
      >,
  });

  rows = this.pooled.rows;

  slowly = this.pooled.slowly;

  call = this.pooled.call;

  partly = this.pooled.partly;

  /** The ledger's id. Once it has been read, every call is refused if the database holds another ledger. */
  async id(): Promise<string> {
    if (this.entrant.ledgerId) return this.entrant.ledgerId;
    const { id } = (await this.call<{ id: string }>('read_ledger', [])).result;
    if (id !== (this.expectedId ?? id)) {
      throw new Refused(
        `The ledger in schema ${this.schema} is ${id}, not ${this.expectedId}. Check DATABASE_URL. If it is a clone, run: stepkey identity --clone-of ${id} --name ${this.expectedId}`,
      );
    }
    return (this.entrant.ledgerId = id);
  }

  /** Encodes before a connection is taken, and decodes after it is given back, since a codec may be slow. */
  private coded(stored: Statements, partly = false): Sql {
    const run = async <T>(values: unknown[], statement: (values: unknown[]) => Promise<T>, id?: string) => {
      const { chosen } = this;
      return chosen.reveal(await statement(chosen.encodes ? await chosen.encodeAll(values) : values), { id, partly });
    };
    const inPart = (): Sql => this.coded(stored, true);
    return {
      rows: (text, values = []) => run(values, (encoded) => stored.rows(text, encoded)),
      // With no codec there is nothing to look for, because `enter` would have refused the call.
      call: (name, values) =>
        this.chosen.encodes
          ? run(values, (encoded) => stored.call(name, encoded), values[0] as string | undefined)
          : stored.call(name, values),
      slowly: (text) => stored.slowly(text),
      hide: this.hide,
      hideIn: this.hideIn,
      digestsOf: this.digestsOf,
      get partly() {
        return inPart();
      },
    };
  }

  /** If the operation is refused because its saga needs recovery, recovers the saga and runs the operation again. */
  private recovering<T>(operation: () => Promise<T>): Promise<T> {
    return operation().catch(async (error: unknown) => {
      if (!(error instanceof Unrecovered)) throw error;
      await this.recover(error.sagaId);
      return operation();
    });
  }

  private callAlone(calls: SqlCall[]): Promise<SqlAnswer[]> {
    return this.alone((client) => {
      const query: RunStatement = (text, values, only) =>
        this.query(client, text, values, { name: only && this.nameOf(text, only) });
      return this.marked((marking) => callAll(query, calls, this.entrant, 'alone', marking));
    });
  }

  /** A name stands for one text in every process, so a pooler that mixes sessions up cannot run another statement for it. */
  private nameOf(text: string, sqlFunction: string): string | undefined {
    const { prepared } = this;
    if (prepared && !prepared.has(text))
      prepared.set(text, `stepkey.${sqlFunction}(${hash('sha256', inSchema(text, this.schema)).slice(0, 32)})`);
    return prepared?.get(text);
  }

  /** One statement as its own transaction. If it loses a conflict or its preparation, it did nothing, and is made again. */
  private async alone<T>(statement: (client: PoolClient) => Promise<T>): Promise<T> {
    const outcome = await this.borrow(async (client) => {
      for (;;) {
        const mayBeNamed = !!this.prepared;
        try {
          return { value: await statement(client) };
        } catch (error) {
          const { cause } = error as Error;
          // Not thrown here, which would cost a sound connection.
          if (isLockTimeout(cause) || error instanceof Unrecovered) return { error };
          if (isUnprepared(error) && mayBeNamed) this.prepared = undefined;
          else if (!isConflict(cause)) throw error;
        }
      }
    });
    if ('error' in outcome) throw outcome.error;
    return outcome.value;
  }

  /** Ledger SQL on someone's own connection, inside their transaction. */
  on(tx: Tx): Sql {
    return this.coded(this.asStored(tx, 'user'));
  }

  private async query<Row>(
    tx: Tx,
    text: string,
    values: unknown[] = [],
    { name, timeoutMs = ANSWER_TIMEOUT_MS }: { name?: string | undefined; timeoutMs?: number } = {},
  ): Promise<Row[]> {
    const config = { name, text: inSchema(text, this.schema), values, query_timeout: timeoutMs };
    try {
      return (await tx.query(config as QueryConfig)).rows as Row[];
    } catch (error) {
      throw translate(error);
    }
  }

  private asStored(tx: Tx, whose: 'engine' | 'user', marking?: Marking): Statements {
    const rows = <Row>(text: string, values?: unknown[]): Promise<Row[]> => this.query(tx, text, values);
    const call = async <Result>(name: string, values: unknown[]) =>
      (await callAll(rows, [{ name, values }], this.entrant, whose, marking))[0] as SqlAnswer<Result>;
    return { rows, call, slowly: async (text) => void (await this.query(tx, text, [], { timeoutMs: 0 })) };
  }

  /** Lends a connection. If `use` throws, the connection is destroyed, which rolls back whatever was open. */
  async borrow<T>(use: (client: PoolClient) => Promise<T>): Promise<T> {
    const client = await this.pool.connect().catch((error: unknown) => {
      throw this.closed ? closedFailure(error) : connectionFailure(error);
    });
    try {
      const result = await use(client);
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  transaction<T>(use: (sql: Sql) => Promise<T>): Promise<T> {
    const run = async (client: PoolClient, marking?: Marking): Promise<T> => {
      const sql = this.coded(this.asStored(client, 'engine', marking));
      await sql.rows(`BEGIN ISOLATION LEVEL READ COMMITTED; ${endIfFrozen(ANSWER_TIMEOUT_MS)}`);
      const result = await use(sql);
      await sql.rows('COMMIT');
      return result;
    };
    return this.recovering(() => this.borrow((client) => this.marked((marking) => run(client, marking))));
  }

  /**
   * Repeats an operation until the database answers, for a write whose result must be known. With `ifSent`, it gives up
   * at once if its first try certainly changed nothing.
   */
  async untilAnswered<T>(operation: () => Promise<T>, { ifSent = false } = {}): Promise<T> {
    const began = performance.now();
    for (let tries = 0; ; tries++) {
      try {
        return await operation();
      } catch (error) {
        const untouched = ifSent && tries === 0 && wasTurnedAway(error);
        if (!mayPass(error) || untouched || this.closed || this.pool.ending) throw error;
        const isOutage = error instanceof DatabaseUnavailable || error instanceof CodecUnavailable;
        if (isOutage && performance.now() - began >= ANSWER_TIMEOUT_MS) {
          for (const listener of this.stallListeners) listener(error);
        }
        await sleep(Math.min(20 * 2 ** tries, 1000));
      }
    }
  }

  /**
   * Waits for `work`, or throws `Unavailable` once the database has refused some write for a long time. The work
   * carries on all the same, since it may hold the only record of how a send ended. It waits on while `mayLeave` says no.
   */
  unlessStalled<T>(work: Promise<T>, mayLeave = (): boolean => true): Promise<T> {
    return new Promise((resolve, reject) => {
      const leave = (error: Error): void => void (mayLeave() && reject(error));
      this.stallListeners.add(leave);
      void work.then(resolve, reject).finally(() => this.stallListeners.delete(leave));
    });
  }

  /** Drops the idle connections of a pool that it made. The next call connects again. */
  async disconnect(): Promise<void> {
    while (this.ownsPool && !this.closed && this.pool.idleCount > 0) (await this.pool.connect()).release(true);
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    // A group that is still open leaves first.
    await setImmediate();
    if (this.ownsPool) await this.pool.end();
  }
}

/** An `error` event with no listener would end the process. */
function surviveErrors(emitter: EventEmitter): void {
  if (!emitter.listeners('error').includes(ignore)) emitter.on('error', ignore);
}

function ignore(): void {}
