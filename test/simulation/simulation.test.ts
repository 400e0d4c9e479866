import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { generate } from '../../simulation/generate';
import { shrink } from '../../simulation/shrink';

const CASES = join(__dirname, 'cases');

async function simulate(...options) {
  const json = join(mkdtempSync(join(tmpdir(), 'stepkey-')), 'report.json');
  const main = join(__dirname, '../../dist/simulation/main.js');
  await promisify(execFile)(process.execPath, [main, '--json', json, '--shrink', '0', ...options]).catch((error) => {
    throw new Error(error.stderr);
  });
  const { seconds, ...report } = JSON.parse(readFileSync(json, 'utf8'));
  return report;
}

test('a seed repeats exactly, however its cases are shared out', async () => {
  const [alone, shared] = await Promise.all(
    ['1', '2'].map((jobs) => simulate('--seed', '7', '--sagas', '75', '--jobs', jobs)),
  );
  expect(alone).toMatchObject({ sagas: 75, wrong: 0 });
  expect(shared).toEqual(alone);
});

test('the cases that once broke the promise keep it', async () => {
  const files = readdirSync(CASES).map((file) => join(CASES, file));
  expect(await simulate('--jobs', '1', '--case', ...files)).toMatchObject({ wrong: 0 });
});

const call = (id, step) => ({ do: 'call', id, step });

test.each([
  ['a direct run', 'run', [call(0, 'keyed-keyed'), call(1, 'keyed-keyed')]],
  ['a transaction with an outside undo', 'start', [call(0, 'transaction-keyed')]],
  ['a transaction that a transaction undoes', 'start', [call(0, 'keyed-keyed'), call(1, 'transaction-transaction')]],
])('the rollback of %s is right, however many of its first commits are lost', async (_, how, calls) => {
  const folder = mkdtempSync(join(tmpdir(), 'stepkey-'));
  const files = Array.from({ length: 15 }, (_, half) => {
    const statements = 2 * half;
    const faults = [{ on: 'statement', at: 0, does: 'lost commits', size: Math.sqrt(statements / 400) }];
    const saga = { id: 0, how, atMs: 0, program: [...calls, { do: 'abort' }], faults: [] };
    // Another saga begins the loss, so that it takes this one's very first commit.
    const other = { id: 1, how: 'once', atMs: 0, program: [call(0, 'transaction-none')], faults };
    const file = join(folder, `${statements}.json`);
    writeFileSync(file, JSON.stringify({ seed: 1, sagas: [{ ...saga, atMs: 300 }, other] }));
    return file;
  });
  expect(await simulate('--jobs', '1', '--case', ...files)).toMatchObject({ wrong: 0, faults: { 'lost commits': 15 } });
});

test('a failing case shrinks to what the failure needs', async () => {
  const fails = async ({ sagas }) =>
    sagas.some(({ program, faults }) => JSON.stringify(program).includes('"sleep"') && faults.length > 0);
  const { sagas } = await shrink(generate(1, 0), undefined, fails);
  expect(sagas).toMatchObject([{ program: [{ do: 'sleep' }], faults: [{ at: 0 }] }]);
});
