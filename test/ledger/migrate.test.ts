import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openLedger } from 'stepkey/step';
import which from 'which';
import { Database } from '../../engine/ledger/database';
import { migrate, migrationScript } from '../../engine/ledger/migrate';
import { LATEST_VERSION } from '../../engine/ledger/migrations';
import { onEachDatabase, useLedger } from '../step/support/ledger';
import { stepFor } from '../step/support/step';
import { needing } from '../support/conditions';
import { Receiver } from '../support/receiver';
import { startProxy } from '../../simulators/tcp-proxy';
import { unique } from '../support/unique';
import { until } from '../support/until';

const admin = useLedger();
const [opened, cleanUps] = [[], []];
afterEach(async () => {
  await Promise.all(opened.splice(0).map((open) => open.close()));
  // With no timeout, since to drop a database waits for a checkpoint of all that other tests have written.
  for (const statement of cleanUps.splice(0)) await admin.db.pool.query(statement);
});

function newSchema(prefix = 'test') {
  const schema = unique(prefix);
  cleanUps.push(`DROP SCHEMA IF EXISTS "${schema}" CASCADE`);
  return schema;
}

const urlWith = (parts) => Object.assign(new URL(admin.databaseUrl), parts).href;

async function expectToWork(options) {
  const ledger = await openLedger({ databaseUrl: admin.databaseUrl, reconcileEvery: false, ...options });
  const step = stepFor(new Receiver(), '', { kind: 'keyed' });
  const call = () => ledger.once(step, { subject: 'a' }, { key: 'a' });
  expect([await call(), await call()]).toMatchObject([{ replayed: false }, { replayed: true }]);
  await ledger.close();
}

onEachDatabase((where) => {
  test('ten migrators race, the first is killed before its commit, and one of the rest makes the ledger', async () => {
    const schema = newSchema();
    const proxy = await startProxy(where.databaseUrl);
    const midway = proxy.fault({ when: 'CREATE TABLE', at: 'answer', do: 'hold' });
    const victim = spawn(process.execPath, ['-e', "require('stepkey/step').openLedger()"], {
      env: { ...process.env, DATABASE_URL: proxy.url, STEPKEY_SCHEMA: schema },
    });
    await midway.reached;

    const rest = Array.from({ length: 9 }, () => new Database({ databaseUrl: where.databaseUrl, schema }));
    opened.push(proxy, ...rest);
    const migrations = Promise.all(rest.map((db) => migrate(db)));
    const waiting = `SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted AND objid = hashtext($1)::oid`;
    await until(async () => (await admin.db.rows(waiting, [`stepkey ${schema}`])).length > 0);
    victim.kill('SIGKILL');
    await once(victim, 'exit');

    expect((await migrations).map(({ from }) => from).sort()).toEqual([0, ...Array(8).fill(LATEST_VERSION)]);
    await expectToWork({ schema, migrate: false });
  });
});

test.each(['pg_advisory_xact_lock', 'CREATE TABLE'])(
  'a migration that is cut off at %s is made again',
  async (when) => {
    const proxy = await startProxy(admin.databaseUrl);
    opened.push(proxy);
    const { reached } = proxy.fault({ when, at: 'answer', do: 'cut' });
    await expectToWork({ schema: newSchema(), databaseUrl: proxy.url });
    await reached;
  },
);

test('a ledger newer than the code is refused', async () => {
  const schema = newSchema();
  await expectToWork({ schema });
  await admin.db.rows(`INSERT INTO ${schema}.migrations VALUES ($1)`, [LATEST_VERSION + 1]);
  for (const migrate of [true, false]) {
    await expect(openLedger({ schema, migrate })).rejects.toThrow(/newer than this code's \d+. Upgrade stepkey/);
  }
});

test('with migrate off, a missing ledger is refused and nothing is made', async () => {
  const schema = newSchema();
  await expect(openLedger({ schema, migrate: false })).rejects.toThrow(`Run: npx stepkey migrate --schema ${schema}`);
  expect(await admin.db.rows('SELECT FROM pg_namespace WHERE nspname = $1', [schema])).toEqual([]);
});

needing('psql', which.sync('psql', { nothrow: true }), () =>
  test('the printed script runs in psql, and a role with no DDL rights can use its ledger', async () => {
    const [schema, username, password] = [newSchema('Mixed-Case'), unique('role'), unique()];
    const psql = ['--no-psqlrc', '--quiet', '--set=ON_ERROR_STOP=1', admin.databaseUrl];
    execFileSync('psql', psql, { input: migrationScript(schema, 0) });
    cleanUps.push(`DROP ROLE ${username}`);
    await admin.db.rows(`
    CREATE ROLE ${username} LOGIN PASSWORD '${password}';
    GRANT USAGE ON SCHEMA "${schema}" TO ${username};
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA "${schema}" TO ${username}`);
    await expectToWork({ schema, databaseUrl: urlWith({ username, password }) });
  }),
);

test('a database whose encoding cannot hold every output is refused', async () => {
  const name = unique('latin');
  await admin.db.rows(`CREATE DATABASE ${name} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0`);
  cleanUps.push(`DROP DATABASE ${name} WITH (FORCE)`);
  await expect(openLedger({ databaseUrl: urlWith({ pathname: name }) })).rejects.toThrow('encoding is LATIN1');
});

test.each(['', 'a"b', 'a$$b', 's'.repeat(64)])('the schema name %j is refused', async (schema) => {
  await expect(openLedger({ schema })).rejects.toThrow("The ledger's schema needs a name");
});

test('a later migration shuts this code out, running or not, only if it is breaking', async () => {
  const schema = newSchema();
  const [receiver, running] = [new Receiver(), await openLedger({ schema, reconcileEvery: false })];
  opened.push(running);
  const step = stepFor(receiver, '', { kind: 'keyed' });
  const call = (key) => running.once(step, { subject: key }, { key });

  await admin.db.rows(`UPDATE ${schema}.ledger SET version = $1`, [LATEST_VERSION + 1]);
  await call('compatible');
  await expectToWork({ schema });
  await admin.db.rows(`INSERT INTO ${schema}.migrations VALUES ($1)`, [LATEST_VERSION + 1]);
  await expect(call('breaking')).rejects.toThrow('Upgrade stepkey');
  expect(receiver.log).toMatchObject([{ subject: 'compatible' }]);
});

async function oldLedger(version = 10) {
  const schema = newSchema();
  await admin.db.rows(migrationScript(schema, 0, version));
  return schema;
}

const on = (schema) => new Database({ pool: admin.db.pool, schema });

test.each([10, 13, 14])(
  'a ledger at version %d is refused, and left as it is, until it is migrated',
  async (version) => {
    const schema = await oldLedger(version);
    await expect(openLedger({ schema })).rejects.toMatchObject({
      name: 'Refused',
      message: expect.stringMatching(
        `at version ${version},.*Stop their processes, and run: npx stepkey migrate --schema`,
      ),
    });
    expect(await migrate(on(schema))).toEqual({ from: version, to: LATEST_VERSION });
    await expectToWork({ schema });
  },
);

test('a breaking migration waits for the calls that older code has begun', async () => {
  const schema = await oldLedger(14);
  let migrating;
  await admin.db.transaction(async (older) => {
    await older.rows(`SELECT ${schema}.enter(14, NULL, true)`);
    migrating = migrate(on(schema));
    const waiting = `SELECT FROM pg_locks WHERE relation = '${schema}.ledger'::regclass AND NOT granted`;
    await until(async () => (await admin.db.rows(waiting)).length > 0);
  });
  await migrating;
  await expect(admin.db.rows(`SELECT ${schema}.enter(14, NULL, true)`)).rejects.toThrow('Upgrade stepkey');
});

describe('a ledger at the version of 0.1.0', () => {
  test('keeps its grants on the new tables, and says what to do to a role that may not upgrade it', async () => {
    const [schema, username, password] = [await oldLedger(), unique('role'), unique()];
    cleanUps.push(`DROP ROLE ${username}`);
    await admin.db.rows(`
      CREATE ROLE ${username} LOGIN PASSWORD '${password}';
      GRANT USAGE ON SCHEMA ${schema} TO ${username};
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${schema} TO ${username}`);
    const asRole = { schema, databaseUrl: urlWith({ username, password }) };
    const db = new Database(asRole);
    opened.push(db);
    await expect(migrate(db)).rejects.toThrow('As its owner, run: npx stepkey migrate --schema');
    await admin.db.rows(migrationScript(schema, 10));
    await expectToWork(asRole);
  });

  test('is upgraded without holding up its workers behind a long transaction', async () => {
    const schema = await oldLedger();
    let opening;
    await admin.db.transaction(async (long) => {
      await long.rows(`SELECT FROM ${schema}.sagas`);
      opening = migrate(on(schema));
      const waiting = `SELECT FROM pg_locks WHERE relation = '${schema}.sagas'::regclass AND NOT granted`;
      await until(async () => (await admin.db.rows(waiting)).length > 0);
      await admin.db.rows(`SELECT ${schema}.read_saga('any')`);
    });
    await opening;
    await expectToWork({ schema });
  });

  test('loses the error texts that its retention left', async () => {
    const schema = await oldLedger();
    await admin.db.rows(`
      INSERT INTO ${schema}.sagas (id, scope, name, key, queue, fingerprint, started, status, expired, failure)
      VALUES ('order/1', '', 'order', '1', 'q', '', true, 'compensated', true, '{"code":"no","message":"a@b.example"}')`);
    await migrate(on(schema));
    const [{ failure }] = await admin.db.rows(`SELECT failure FROM ${schema}.sagas WHERE id = 'order/1'`);
    expect(failure).toEqual({ code: 'no', message: 'Retention has dropped the reason.' });
  });
});
