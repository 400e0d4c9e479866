import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { MIGRATIONS } from '../../engine/ledger/migrations';
import { dumpSchema, SCHEMA_FILE } from '../../scripts/schema-dump';
import { unique } from '../support/unique';

test('schema.sql is what the migrations make', async () => {
  expect(readFileSync(SCHEMA_FILE, 'utf8')).toBe(await dumpSchema(process.env.DATABASE_URL, unique()));
});

test.each([
  ['0.1.0', 10, 'bdd5cddd32f28acfca397461989b2ee22d084fa6b756f2ea8f977f7edc83ad4a'],
  ['0.2.0', 14, '0f1e5135c61e01f541dcadfcd11a844e545b7d7cdeccdd4aed354923bb1ebf29'],
  ['0.3.0', 20, 'c1350727b7fdaf2ca79b6e59199c390b958f744b16baf4190827b503d4ef8bd5'],
])('the migrations that %s released have not changed', (_, version, hash) => {
  const released = MIGRATIONS.slice(0, version).map(({ sql }) => sql.trimStart());
  expect(createHash('sha256').update(released.join('')).digest('hex')).toBe(hash);
});
