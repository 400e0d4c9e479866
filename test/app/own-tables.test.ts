// Runs the statements of docs/guides/transactions.md as they are written there.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { Pool } from 'pg';
import { unique } from '../support/unique';
import { until } from '../support/until';

const page = readFileSync('docs/guides/transactions.md', 'utf8');
const [CREATE, UPSERT, UPDATE_VERSION, UPDATE_STATUS] = [...page.matchAll(/```sql\n([^`]*)```/g)].map(([, sql]) => sql);

const schema = unique();
const pool = new Pool({
  connectionString: process.env.DATABASE_URL,
  options: `-c search_path=${schema}`,
  application_name: schema,
  max: 6,
});
beforeAll(() => pool.query(`CREATE SCHEMA ${schema}; ${CREATE}`));
beforeEach(() => pool.query('DELETE FROM contacts'));
afterAll(() => pool.query(`DROP SCHEMA ${schema} CASCADE`).finally(() => pool.end()));

const record = (id, version) => ({ external_id: id, email: `v${version}@example.com`, version });
const upsert = (records, sql = UPSERT) => pool.query(sql, [JSON.stringify(records)]);
const contacts = async () =>
  (await pool.query('SELECT external_id, email, version::int FROM contacts ORDER BY external_id')).rows;

/** Holds a row's lock until every one of `writes` is waiting, so that they certainly overlap. */
async function race(id, writes) {
  const holder = await pool.connect();
  await holder.query('BEGIN');
  await holder.query('SELECT FROM contacts WHERE external_id = $1 FOR UPDATE', [id]);
  const results = Promise.allSettled(writes.map((write) => write()));
  const waiting = `SELECT FROM pg_stat_activity WHERE application_name = $1 AND wait_event_type = 'Lock'`;
  await until(async () => (await pool.query(waiting, [schema])).rowCount === writes.length);
  await holder.query('COMMIT').finally(() => holder.release());
  return (await results).map(({ value, reason }) => value?.rowCount ?? reason.message).sort();
}

test('concurrent batches with repeated ids leave one row for each id, at its highest version', () => {
  const records = fc.tuple(fc.constantFrom(...'abcdefgh'), fc.nat(9)).map(([id, version]) => record(id, version));
  const batches = fc.array(fc.array(records, { maxLength: 30, size: 'max' }), { minLength: 2, maxLength: 6 });
  const property = fc.asyncProperty(batches, async (all) => {
    await pool.query('DELETE FROM contacts');
    await Promise.all(all.map((batch) => upsert(batch)));
    const ascending = all.flat().sort((a, b) => a.external_id.localeCompare(b.external_id) || a.version - b.version);
    expect(await contacts()).toEqual([...new Map(ascending.map((one) => [one.external_id, one])).values()]);
  });
  return fc.assert(property, { seed: 4, numRuns: 25 });
});

test('an older or repeated record that arrives after a newer one changes nothing', async () => {
  await upsert([record('a', 2)]);
  expect((await upsert([record('a', 1), record('b', 1)])).rows).toEqual([{ external_id: 'b' }]);
  expect((await upsert([record('a', 2)])).rows).toEqual([]);
  expect(await contacts()).toEqual([record('a', 2), record('b', 1)]);
});

test('batches in opposite orders deadlock only without the ordering', async () => {
  const batch = (ids, version) => [...ids].map((id) => record(id, version));
  const collide = (sql, version) =>
    race('b', [() => upsert(batch('abc', version), sql), () => upsert(batch('cba', version), sql)]);
  await upsert(batch('abc', 1));

  expect(await collide(UPSERT, 2)).toEqual([0, 3]);
  expect(await collide(UPSERT.replace(/DISTINCT ON \S+|ORDER BY .*/g, ''), 3)).toEqual([3, 'deadlock detected']);
});

test.each([
  ['read one version', UPDATE_VERSION, ['a', 'new@example.com', 1]],
  ['move a row on from one status', UPDATE_STATUS, ['a', 'new', 'invited']],
])('of four writers that %s, one wins', async (_, sql, values) => {
  await upsert([record('a', 1)]);
  const write = () => pool.query(sql, values);
  expect(await race('a', [write, write, write, write])).toEqual([0, 0, 0, 1]);
});
