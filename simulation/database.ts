// The real PostgreSQL behind every simulated process: one connection, on the simulated clock.
import { Client, type QueryResult } from 'pg';
import { openDatabase } from '../engine/ledger/open';
import { brokenInvariants, watchInvariants } from './invariants';
import type { Exclusive } from './scheduler';
import { EPOCH, now } from './time';

export const LEDGER_ID = 'simulation';
const RESTORES_TO_TRUNCATE = 50;

/** Found before PostgreSQL's own, by the ledger's functions and by its columns' defaults. */
const clockIn = (schema: string, name: string): string =>
  `CREATE FUNCTION ${schema}.${name}() RETURNS timestamptz LANGUAGE sql STABLE
   AS $$ SELECT timestamptz 'epoch' + current_setting('simulation.now')::bigint * interval '1 ms' $$;`;

/** The ids of the sagas that a loss took whole, the keys of the rows that it took, and the sagas whose ending it took. */
export type Lost = Record<'sagas' | 'keys' | 'endings', string[]>;

export class SimulatedDatabase implements Exclusive {
  holder: object | undefined;
  /** The connections whose transaction the server has ended. */
  readonly broken = new WeakSet<object>();
  statements = 0;
  private readonly names = new Map<string, string>();
  private toldTime = 0;
  private isAlone = false;
  private restores = 0;
  private tables: string[] = [];

  private constructor(
    private readonly client: Client,
    /** Copies rows as a replica does, with no trigger firing. To switch that on `client` would cost every cached plan. */
    private readonly copier: Client,
    readonly schema: string,
  ) {}

  static async open(url: string, schema: string): Promise<SimulatedDatabase> {
    // A plan must not depend on what earlier cases left in the statistics, or rows could come in another order.
    const settings = `-c search_path=${schema}_own,pg_catalog -c simulation.now=${EPOCH} -c plan_cache_mode=force_generic_plan -c enable_seqscan=off -c jit=off`;
    const databaseUrl = `${url}?options=${encodeURIComponent(settings)}`;
    const [client, copier] = [new Client({ connectionString: databaseUrl, pipeline: true }), new Client(databaseUrl)];
    await Promise.all([client.connect(), copier.connect()]);
    await copier.query('SET session_replication_role = replica');
    await client.query(`DROP SCHEMA IF EXISTS ${schema}, ${schema}_own CASCADE; CREATE SCHEMA ${schema}_own;
      ${clockIn(`${schema}_own`, 'clock_timestamp')} ${clockIn(`${schema}_own`, 'now')}`);
    await (await openDatabase({ databaseUrl, schema, ledgerId: LEDGER_ID })).close();

    const database = new SimulatedDatabase(client, copier, schema);
    await client.query(`CREATE TABLE ${schema}.books (entry integer)`);
    const { rows } = await client.query('SELECT tablename FROM pg_tables WHERE schemaname = $1', [schema]);
    // Sagas first, since other rows refer to theirs.
    database.tables = [...new Set(['sagas', ...rows.map(({ tablename }) => String(tablename)).sort()])];
    for (const table of database.tables) {
      await client.query(`ALTER TABLE ${schema}.${table} SET (autovacuum_enabled = off);
        CREATE UNLOGGED TABLE new_${table} AS TABLE ${schema}.${table};
        CREATE UNLOGGED TABLE kept_${table} AS TABLE ${schema}.${table} WITH NO DATA`);
    }
    await client.query(watchInvariants(schema));
    return database;
  }

  async query(connection: object | undefined, text: string, values: unknown[] = []): Promise<QueryResult> {
    const { client } = this;
    // The statement follows with no wait for this one's answer.
    if (!this.holder && this.toldTime !== now()) void client.query(`SET simulation.now = ${(this.toldTime = now())}`);
    this.statements += 1;
    // Only a single statement can be prepared.
    if (!this.names.has(text) && (values.length > 0 || !text.includes(';')))
      this.names.set(text, `s${this.names.size}`);
    const result = await client.query({ text, values, name: this.names.get(text) });
    this.holder = client.getTransactionStatus() === 'I' ? undefined : connection;
    return result;
  }

  async endTransaction(): Promise<void> {
    if (this.holder) this.broken.add(this.holder);
    await this.query(undefined, 'ROLLBACK');
  }

  /**
   * Makes the ledger new, down to where its rows lie, which decides the order of sagas that tie. That costs every cached
   * plan, and so more than the whole play of one saga, for which it is done only to clear out dead rows.
   */
  async reset(sagas: number): Promise<void> {
    if (this.holder) await this.endTransaction();
    this.isAlone = sagas === 1;
    await this.restore('new');
    await this.client.query(`DELETE FROM ${this.schema}.broken_invariants`);
  }

  async brokenInvariants(): Promise<{ saga: string; invariant: string }[]> {
    return (await this.client.query(brokenInvariants(this.schema))).rows as { saga: string; invariant: string }[];
  }

  /** The commits that follow will be lost. */
  async mark(): Promise<void> {
    // A DELETE leaves gaps from earlier cases, so the copied sagas would lie in another order.
    await this.copy(`${this.schema}.`, 'kept_', this.isAlone ? 'DELETE FROM' : 'TRUNCATE');
  }

  /** Goes back to the mark, and leaves no sign of that. */
  async loseCommits(): Promise<Lost> {
    const { client, schema } = this;
    const gone = (column: string, table: string, where = 'true'): string =>
      `ARRAY(SELECT (${column})::text FROM ${schema}.${table} WHERE ${where} EXCEPT SELECT (${column})::text FROM kept_${table} WHERE ${where} ORDER BY 1)`;
    const { rows } = await client.query<Lost>(`SELECT ${gone('id', 'sagas')} AS sagas, ${gone('key', 'steps')} AS keys,
      ${gone('id', 'sagas', 'ended_at IS NOT NULL')} AS endings`);
    await this.restore('kept');
    return rows[0] as Lost;
  }

  /** The ledger is now on what it takes for a promoted replica, whose timeline is another. */
  async promote(): Promise<void> {
    await this.client.query(
      `UPDATE ${this.schema}.ledger SET home = left(home, -8) || '00000000', server = 'the old primary'`,
    );
  }

  /** When the engine last noticed a loss. */
  async noticedAt(): Promise<number> {
    const { rows } = await this.client.query<{ at: number | null }>(
      `SELECT max(lost_to) AS at FROM ${this.schema}.losses`,
    );
    return rows[0]?.at ?? -Infinity;
  }

  async close(): Promise<void> {
    await Promise.all([this.client.end(), this.copier.end()]);
  }

  private restore(from: 'new' | 'kept'): Promise<void> {
    const keepsPlans = this.isAlone && (this.restores += 1) % RESTORES_TO_TRUNCATE > 0;
    return this.copy(`${from}_`, `${this.schema}.`, keepsPlans ? 'DELETE FROM' : 'TRUNCATE');
  }

  /** `from` and `to` are what comes before each table's name. */
  private async copy(from: string, to: string, emptying: 'DELETE FROM' | 'TRUNCATE'): Promise<void> {
    const targets = this.tables.map((table) => to + table);
    await this.copier.query(
      [
        ...(emptying === 'TRUNCATE' ? [targets.join()] : targets).map((target) => `${emptying} ${target}`),
        ...this.tables.map((table) => `INSERT INTO ${to}${table} OVERRIDING SYSTEM VALUE TABLE ${from}${table}`),
      ].join(';'),
    );
  }
}
