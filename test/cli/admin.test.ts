import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import getPort from 'get-port';
import { Pool } from 'pg';
import { exhaustively, furtherTest, table } from '../support/conditions';
import { unique } from '../support/unique';
import { BIN, launch, ROOT, stepkey } from './run';

const pool = new Pool({ connectionString: process.env.DATABASE_URL });
const scratch = mkdtempSync(join(tmpdir(), 'stepkey-test-'));
afterAll(() => (rmSync(scratch, { recursive: true }), pool.end()));

const oneLine = (words) => expect.stringMatching(new RegExp(`^stepkey: .*${words}.*\n$`));
const statuses = ({ out }) => JSON.parse(out).map(({ status }) => status);

test.concurrent('--version and --help work, and a mistake is one printable line', async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(await stepkey(['--version'])).toEqual({ code: 0, out: `${version}\n`, err: '' });
  expect((await stepkey(['resolve', '--help'])).out).toMatch(/--why[^]*Examples:[^]*Exit codes:/);
  expect(await stepkey(['sh\u001bow'])).toEqual({ code: 2, out: '', err: oneLine('sh\\\\u001bow') });
  expect(await stepkey(['resolve', 'key'])).toMatchObject({ code: 2, err: oneLine('--landed or --not-landed') });
});

furtherTest('servers that are down give one line, and doctor reports every check', async () => {
  const closed = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
  const env = { DATABASE_URL: `postgres://user:secret@${closed}/db`, TEMPORAL_ADDRESS: closed };
  const listed = await stepkey(['list'], { env });
  expect(listed).toEqual({ code: 5, out: '', err: oneLine('PostgreSQL is not available') });
  const doctor = await stepkey(['doctor', '--json'], { env });
  expect([doctor.code, statuses(doctor)]).toEqual([1, ['failed', 'skipped', 'failed', 'skipped', 'skipped']]);
  expect(listed.err + doctor.out).not.toContain('secret');
});

test.concurrent('only migrate creates a ledger', async () => {
  const env = { STEPKEY_SCHEMA: unique('cli') };
  expect(await stepkey(['list'], { env })).toMatchObject({ code: 4, err: oneLine('stepkey migrate') });
  expect(statuses(await stepkey(['doctor', '--json'], { env })).slice(0, 3)).toEqual(['ok', 'failed', 'ok']);
  expect((await stepkey(['migrate'], { env })).out).toContain('from version 0');
});

furtherTest('migrate --sql needs no database, and its script makes a whole ledger', async () => {
  const schema = unique('cli');
  const sql = (...args) => stepkey(['migrate', '--sql', '--schema', schema, ...args], { env: { DATABASE_URL: '' } });
  await pool.query((await sql()).out);
  expect((await stepkey(['migrate', '--schema', schema])).out).toContain('already');
  expect(/migrations.* VALUES \((\d+)/.exec((await sql('--from', '2')).out)[1]).toBe('3');
});

const STEPS = `
  import { defineStep, Rejected } from 'stepkey/step';
  import { z } from 'zod';
  const name: string = 'notify';
  export const notify = defineStep({ name, kind: 'repeatable', input: z.string(), run: () => {}, undo: 'none' });
  if (Rejected !== globalThis.EngineRejected) throw new Error('A second copy of stepkey');
  setInterval(() => {}, 1e9); // must not keep the command alive`;

function newProject(type) {
  const cwd = join(scratch, type);
  for (const folder of ['node_modules', 'activities']) mkdirSync(join(cwd, folder), { recursive: true });
  symlinkSync(ROOT, join(cwd, 'node_modules/stepkey'));
  symlinkSync(join(ROOT, 'node_modules/zod'), join(cwd, 'node_modules/zod'));
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ type }));
  writeFileSync(join(cwd, 'activities/index.ts'), `export * from './notify.js';`);
  writeFileSync(join(cwd, 'activities/notify.ts'), STEPS);
  writeFileSync(join(cwd, 'first.cjs'), `globalThis.EngineRejected = require('stepkey/step').Rejected;`);
  return cwd;
}

exhaustively(() => {
  test.concurrent.each(['module', 'commonjs'])(
    "reconcile loads a %s project's steps, and drops old values only when asked",
    async (type) => {
      const schema = unique('cli');
      const options = { cwd: newProject(type), env: { STEPKEY_SCHEMA: schema, NODE_OPTIONS: '-r ./first.cjs' } };
      await stepkey(['migrate', '--schema', schema]);
      await pool.query(
        `INSERT INTO ${schema}.sagas (id, scope, name, key, queue, fingerprint, status, started, ended_at)
       VALUES ('old', '', 'once:notify', 'old', 'once:notify', '', 'completed', true, now() - interval '400 days')`,
      );
      const reconcile = (...args) => stepkey(['reconcile', '--json', ...args], options);
      expect(await reconcile()).toEqual({ code: 0, out: expect.stringContaining('"expired":0'), err: '' });
      expect((await reconcile('--keep-values', '1y')).out).toContain('"expired":1,"forgotten":0');
    },
  );
});

table(
  [[['--keep-values', '6m'], 'months or minutes']],
  [
    [['--keep-values', '30'], 'its unit'],
    [['--keep-keys', '1y'], 'needs a --keep-values'],
  ],
)('reconcile refuses the retention %j', async (args, cause) => {
  expect(await stepkey(['reconcile', ...args])).toMatchObject({ code: 2, err: oneLine(cause) });
});

test.concurrent('dev runs a stack that other commands find, until Ctrl-C', async () => {
  // Its own PostgreSQL beside the suite's Temporal, since a second Temporal is slow to start.
  const cwd = mkdtempSync(join(scratch, 'dev-'));
  const dev = launch(BIN, ['dev'], { cwd, env: { DATABASE_URL: '' } });
  const ended = once(dev, 'exit');
  try {
    await Promise.race([once(dev.stdout, 'data'), ended]);
    const { out } = await stepkey(['migrate'], { cwd, env: { DATABASE_URL: '', TEMPORAL_ADDRESS: '' } });
    expect(out).toContain('from version 0');
  } finally {
    dev.kill('SIGINT');
  }
  expect(await ended).toEqual([0, null]);
  expect(existsSync(join(cwd, '.stepkey/env'))).toBe(false);
});
