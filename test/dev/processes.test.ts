import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { supervise } from 'stepkey/dev';
import { exhaustively } from '../support/conditions';
import { until } from '../support/until';

const scratch = mkdtempSync(join(tmpdir(), 'stepkey-test-'));
const newFolder = () => mkdtempSync(join(scratch, 'case-'));
afterAll(() => rmSync(scratch, { recursive: true }));

/** Runs a script in a process of its own, whose temporary files go in `TMPDIR`. */
const runScript = (script, env, ready?) =>
  supervise(process.execPath, ['-e', script], {
    env: { DATABASE_URL: '', TEMPORAL_ADDRESS: '', ...env },
    ready,
  });

/** Every server and every guard of a temporary folder has that folder among its arguments. */
const processesIn = (folder) =>
  execFileSync('ps', ['-A', '-ww', '-o', 'args'], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(folder));
const leftIn = (folder) => [...processesIn(folder), ...readdirSync(folder)];

/** Ends the owner of a stack by `signal`, once each of `servers` has been seen to run. */
async function expectNothingLeft(signal, servers, env = {}) {
  const TMPDIR = newFolder();
  const owner = await runScript(
    `require('stepkey/dev').startStack().then(() => console.log('up'))`,
    { TMPDIR, ...env },
    /^up$/,
  );
  for (const server of servers) expect(processesIn(TMPDIR).join()).toContain(server);

  process.kill(-owner.pid, signal);
  await owner.exited;
  await until(() => expect(leftIn(TMPDIR)).toEqual([]));
}

// Beside the suite's Temporal, since another is slow to start.
test('no PostgreSQL or file outlives an owner that is killed', () =>
  expectNothingLeft('SIGKILL', ['postgres -D'], { TEMPORAL_ADDRESS: process.env.TEMPORAL_ADDRESS }));

exhaustively(() => {
  test.each(['SIGINT', 'SIGKILL'])('no process or file outlives an owner that ends by %s', (signal) =>
    expectNothingLeft(signal, ['postgres -D', 'start-dev']),
  );
});

test('when one server cannot start, the error quotes it and the other is stopped', async () => {
  const [TMPDIR, bin] = [newFolder(), newFolder()];
  writeFileSync(join(bin, 'temporal'), '#!/bin/sh\necho disk full; exit 3', { mode: 0o755 });
  // The owner stays alive after the failure, so the clean-up seen here is not its guards'.
  const owner = await runScript(
    `require('stepkey/dev').startStack().catch((error) => console.log(JSON.stringify(error.message)));
     setTimeout(() => {}, 60_000);`,
    { TMPDIR, PATH: bin + delimiter + process.env.PATH },
    /^"Temporal ended with code 3.*disk full"$/,
  );
  const left = leftIn(TMPDIR);
  await owner.stop();
  expect(left).toEqual([]);
});

test('a missing PostgreSQL that cannot be installed is reported with the command that fixes it', async () => {
  const owner = await runScript(
    `require('./dist/engine/dev/binaries/install').install(require('./dist/engine/dev/binaries/postgres').postgres, console.log)`,
    { PATH: newFolder(), XDG_CACHE_HOME: newFolder() },
  );
  expect((await owner.exited).message).toMatch(
    /PostgreSQL was not found.*needs micromamba.*install postgresql.*DATABASE_URL/s,
  );
});

test('a program that ignores the request to stop is killed after its grace', async () => {
  const child = await supervise('sh', ['-c', 'trap "" TERM; echo up; sleep 600 & wait'], { ready: /up/, grace: 50 });
  await child.stop();
  expect((await child.exited).message).toContain('sh ended with SIGKILL');
});

test('a program that does not exist is named', async () => {
  await expect(supervise(join(scratch, 'absent'), [])).rejects.toThrow(/^absent could not be run: .*ENOENT/);
});
