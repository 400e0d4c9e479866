import { openTestbed } from 'stepkey/testing';
import { bundleOf } from '../support/bundle';
import { furtherTest, table } from '../support/conditions';
import { unique } from '../support/unique';
import { direct, inTurn } from './sagas';
import { effects, requests, steps } from './steps';

let testbed;

beforeAll(async () => {
  testbed = await openTestbed({
    steps,
    workflowBundle: await bundleOf(require.resolve('./sagas')),
    databaseUrl: process.env.DATABASE_URL,
    temporalAddress: process.env.TEMPORAL_ADDRESS,
  });
});

afterAll(() => testbed.close());

const onWait = (run, { name, details }) => run.approve(name, { details, by: 'on-call' });

const sweep = (names, only, options = {}) =>
  testbed.sweep({ saga: direct, input: (id) => ({ id, names }), effects, only, onWait, print() {}, ...options });

const verdicts = async (...args) =>
  Object.fromEntries((await sweep(...args)).cells.map(({ step, verdict }) => [step, verdict]));

describe('a sweep of a direct saga', () => {
  furtherTest('catches a wrong key both ways, and says how to rerun each', async () => {
    const only = { step: 'randomKey', fault: 'reply-lost' };
    const { message } = await sweep(['randomKey'], only).catch((error) => error);
    expect(message).toContain('failed 2 of 2 cells');
    for (const direct of [false, true]) expect(message).toContain(`only: ${JSON.stringify({ ...only, direct })}`);
  });

  table(
    [['randomKey', 'after randomKey', 'killed', '2, expected 1']],
    [
      ['neverFound', 'after neverFound', 'frozen', '2, expected 1'],
      ['alwaysFound', 'after commit 1', 'killed', '0, expected 1'],
    ],
  )('catches %s when, %s, the caller is %s', (name, step, fault, counts) =>
    expect(sweep([name], { step, fault, direct: true })).rejects.toThrow(
      `${step}, ${fault}, direct: ${name}: ${counts}`,
    ),
  );

  furtherTest('allows attention only while a killed caller has claimed a step that cannot be looked up', async () => {
    expect(await verdicts(['page'], { fault: 'killed' })).toEqual({
      'before commit 1': 'once',
      'after commit 1': 'attention',
      'before page': 'attention',
      'after page': 'attention',
      'before commit 2': 'attention',
      'after commit 2': 'once',
    });
  });

  furtherTest('freezes the caller in its hand-over too', async () => {
    expect(await verdicts(['ship', 'go', 'page'], { fault: 'frozen' })).toEqual({
      'before commit 1': 'once',
      'after commit 1': 'once',
      'before ship': 'once',
      'after ship': 'once',
      'before commit 2': 'once',
      'after commit 2': 'once',
      'before commit 3': 'once',
      'after commit 3': 'once',
    });
  });

  furtherTest('stops a caller that has made a read, in one of two parallel sends', async () => {
    const cells = await verdicts(['price', ['charge', 'ship']], { step: 'after charge' });
    expect(cells).toEqual({ 'after charge': 'once' });
  });

  furtherTest('refuses a saga that never begins in the caller', () =>
    expect(sweep(['go', 'ship'], { direct: true })).rejects.toThrow(/nothing ran in the caller/),
  );
});

describe('one direct run', () => {
  const run = async (names, faults) => {
    const input = { id: unique(), names };
    const { status, host, output } = await testbed.run(direct, input, faults, { direct: true });
    return { status, host, output, sent: requests.filter(({ id }) => id === input.id).length, ...effects(input) };
  };

  table(
    [
      [{}, 'caller', 1],
      [{ 'after note': 'killed' }, 'temporal', 2],
      [{ 'before commit 2': 'frozen' }, 'temporal', 1],
      [{ 'after commit 2': 'killed' }, 'caller', 1],
    ],
    [
      [{ note: 'reply-lost' }, 'temporal', 2],
      [{ 'before note': 'killed' }, 'temporal', 1],
    ],
  )('with %j ends in the host %s', async (faults, host, sent) =>
    expect(await run(['note'], faults)).toEqual({ status: 'completed', output: 'done', note: 1, host, sent }),
  );

  test.concurrent.each([
    [direct, { 'after commit 9': 'killed' }, true, /never came to after commit 9. Its points were: before commit 1, /],
    [direct, { 'after note': 'killed' }, false, /Pass { direct: true }/],
    [direct, { 'after note': 'killed', 'before note': 'frozen' }, true, /only once/],
    [inTurn, {}, true, /inTurn cannot run in its caller/],
  ])('throws if it cannot go as asked (%#)', (saga, faults, direct, message) =>
    expect(testbed.run(saga, { id: unique(), names: ['note'] }, faults, { direct })).rejects.toThrow(message),
  );
});
