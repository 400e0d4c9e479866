import { setTimeout as reallySleep } from 'node:timers/promises';
import {
  ApplicationFailure,
  CancellationScope,
  condition,
  log,
  patched,
  proxyActivities,
  sleep,
} from '@temporalio/workflow';
import { Pool } from 'pg';
import { defineStep, Pending, Rejected, TryLater } from 'stepkey/step';
import { openQuickTest } from 'stepkey/testing';
import {
  Abort,
  approval,
  attempt,
  sleep as pause,
  defineEvent,
  defineSaga,
  proxySteps,
  waitFor,
} from 'stepkey/workflow';
import { z } from 'zod';
import { unique } from '../support/unique';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const databaseUrl = process.env.DATABASE_URL;

let reached = [];
const real = (name, result) => () => (reached.push(name), result);
const outside = (name, more) =>
  defineStep({
    name,
    input: z.string(),
    output: z.string(),
    kind: 'unkeyed',
    run: real(name, 'real'),
    lookup: real(`${name}.lookup`, []),
    settle: '15m',
    undo: { kind: 'unkeyed', run: real(`${name}.undo`), lookup: real(`${name}.undo.lookup`, []), settle: '15m' },
    ...more,
  });
const steps = {
  charge: outside('charge', { retry: { initialInterval: '1h', maximumInterval: '4h' }, attentionAfter: '7d' }),
  ship: outside('ship', { attentionAfter: '1h' }),
  email: outside('email', { lookup: undefined, undo: 'none' }),
  quote: defineStep({
    name: 'quote',
    input: z.string(),
    output: z.number(),
    kind: 'read',
    retry: { initialInterval: '1h', maximumInterval: '1h' },
    attentionAfter: '7d',
    run: real('quote', 1),
  }),
  note: defineStep({
    name: 'note',
    input: z.string(),
    kind: 'transaction',
    run: (text, { tx }) => tx.query('INSERT INTO messages (text) VALUES ($1)', [text]),
    undo: 'none',
  }),
};
const { charge, ship, email, quote, note, missing } = proxySteps();
const paid = defineEvent({ name: 'paid', payload: z.number() });

let quick;
beforeAll(async () => {
  const setUp = (pool) => pool.query('CREATE TABLE messages (text text, at timestamptz DEFAULT clock_timestamp())');
  quick = await openQuickTest({ steps, databaseUrl, setUp });
});
afterAll(() => quick.close());
beforeEach(() => void (reached = []));

const sagaOf = (run, more) => defineSaga({ name: 'saga', input: z.string(), key: (id) => id, run, ...more });
const run = (body, options, more) => quick.run(sagaOf(body, more), unique(), options);
const outputOf = async (...given) => (await run(...given)).outcome.output;
const statuses = ({ steps }) => steps.map(({ label, status }) => `${label} ${status}`);
const throwing = (error) => () => Promise.reject(error);
/** Gives or throws each in turn, and the last from then on. */
const inTurn = (...answers) =>
  jest.fn(() => {
    const answer = answers.length > 1 ? answers.shift() : answers[0];
    if (answer instanceof Error) throw answer;
    return answer;
  });
async function withOwn(options, use) {
  const own = await openQuickTest({ steps, databaseUrl, ...options });
  return use(own).finally(own.close);
}

describe('waits', () => {
  test('a timeout of 30 days passes, and what had landed is undone', async () => {
    const result = await run(async () => (await charge('a'), waitFor(paid, { timeout: '30d' })));
    expect(result).toMatchObject({ outcome: { status: 'compensated', code: 'timed_out' }, elapsedMs: 30 * DAY });
    expect(reached).toEqual(['charge', 'charge.undo']);
  });

  test.each([
    ['waitFor', () => waitFor(paid, { timeout: '30' })],
    ['approval', () => approval('big', { details: 1, timeout: '6M' })],
    ['sleep', () => pause('nap', '30')],
    ['attempt', () => attempt('try', () => ship('a'), { timeout: '30' })],
  ])('an unclear duration in %s stops the saga, though its body catches the error', async (_, wait) => {
    async function body() {
      await charge('a');
      try {
        await wait();
      } catch {
        await email('too late');
        throw new Abort('Too late');
      }
    }
    await expect(run(body)).rejects.toThrow(/no unit|months or minutes/);
    expect(reached).toEqual(['charge']);
  });

  test('the deadline ends a wait that has no timeout', async () => {
    const result = await run(() => waitFor(paid), {}, { deadline: '14d', direct: true });
    expect(result).toMatchObject({ outcome: { code: 'deadline' }, elapsedMs: 14 * DAY });
  });

  test.each([
    [{ approve: 'big', by: 'ops' }, { output: { approved: true, by: 'ops' } }, 1],
    [{ approve: 'big', at: DAY - 1 }, { status: 'completed' }, DAY - 1],
    [{ approve: 'big', at: '24h' }, { code: 'timed_out' }, DAY],
    [{ reject: 'big', why: 'No', at: '2h' }, { code: 'not_approved', reason: expect.stringMatching(/No$/) }, 2 * HOUR],
  ])('an approval takes %j', async (answer, outcome, elapsedMs) => {
    const body = () => approval('big', { details: 5, timeout: '24h' });
    expect(await run(body, { answers: [answer] })).toMatchObject({ outcome, elapsedMs });
  });

  test('events arrive in their order, equal ones and early ones too', async () => {
    const body = async () => {
      await sleep('1d');
      const all = [];
      for (const id of [1, 2, 3, 4, 5]) all.push(await waitFor(paid, { id }));
      return all;
    };
    const answers = [{ payload: 7 }, { payload: 7 }, ...[3, 2, 1].map((payload) => ({ payload, at: '1h' }))];
    expect(await outputOf(body, { answers: answers.map((one) => ({ send: paid, ...one })) })).toEqual([3, 2, 1, 7, 7]);
  });

  test('a wait that nobody will answer is named, with the answers that were not asked for', async () => {
    await expect(run(() => approval('big', { details: 1 }), { answers: [{ approve: 'bgi' }] })).rejects.toThrow(
      /for ever for the approval big.*not asked for the approval bgi/,
    );
  });
});

describe('time', () => {
  test("the body, its timers and the database share one clock, and the process's own is left alone", async () => {
    const startAt = new Date('2020-02-28T00:00:00Z');
    const body = async (id) => {
      const times = [Date.now()];
      clearTimeout(setTimeout(() => times.push('cleared'), 5));
      await new Promise((resolve) => setTimeout(resolve, DAY));
      times.push(new Date().toISOString());
      await sleep('1d');
      await note(id);
      return times;
    };
    const { outcome, key } = await run(body, { startAt });
    expect(outcome.output).toEqual([+startAt, '2020-02-29T00:00:00.000Z']);
    const { rows } = await quick.pool.query('SELECT at FROM messages WHERE text = $1', [key]);
    expect(rows[0].at.toISOString()).toBe('2020-03-01T00:00:00.000Z');
    expect(new Date().getFullYear()).toBeGreaterThan(2020);
  });

  test('it stands still while a step is at work', async () => {
    const standIns = { charge: () => reallySleep(100, 'slow') };
    const result = await run(() => Promise.race([charge('a'), sleep(1)]), { standIns }, { deadline: 2 });
    expect(result).toMatchObject({ outcome: { output: 'slow' }, elapsedMs: 0 });
  });

  test('runs that are begun together each have their own', async () => {
    const results = await Promise.all([HOUR, DAY].map((timeout) => run(() => waitFor(paid, { timeout }))));
    expect(results.map(({ elapsedMs }) => elapsedMs)).toEqual([HOUR, DAY]);
  });

  test.each([
    ['charge', charge, 'ok', 3],
    ['quote', quote, 5, 2],
  ])('%s backs off as declared', async (name, step, output, hours) => {
    const standIn = inTurn(new TryLater(), new TryLater(), output);
    const { outcome, elapsedMs } = await run(() => step('a'), { standIns: { [name]: standIn } });
    expect([outcome.output, standIn.mock.calls.length, Math.round(elapsedMs / MINUTE)]).toEqual([
      output,
      3,
      hours * 60,
    ]);
  });
});

describe('doubts', () => {
  test('a lookup finds what a lost reply hid, and nothing is sent again', async () => {
    const send = inTurn(new Error('lost'));
    expect(await outputOf(() => ship('a'), { standIns: { ship: { run: send, lookup: () => ['s'] } } })).toBe('s');
    expect(send).toHaveBeenCalledTimes(1);
  });

  test('a second send waits for settle, and no real code of a step that is stood in for runs', async () => {
    const undo = inTurn(new Error('lost'), undefined);
    const standIns = { ship: { run: inTurn(new Error('lost'), 's'), undo }, charge: () => 'c' };
    const body = async () => {
      await Promise.all([charge('a'), ship('a')]);
      throw new Abort('No');
    };
    const result = await run(body, { standIns, despite: ['overdue'] });
    expect(statuses(result)).toEqual(expect.arrayContaining(['charge undone', 'ship undone']));
    expect(undo.mock.calls.map(([argument]) => argument)).toEqual(Array(2).fill({ input: 'a', output: 's' }));
    expect([reached, Math.floor(result.elapsedMs / (15 * MINUTE))]).toEqual([[], 2]);
  });

  test.each([
    ['in-doubt', () => email('a'), { email: throwing(new Error('lost')) }],
    ['overdue', () => ship('a'), { ship: { run: throwing(new Pending()), lookup: throwing(new Pending()) } }],
    ['step-changed', () => missing('a'), {}],
    [
      'undo-refused',
      () => charge('a').then(() => ship('a')),
      { charge: { run: () => 'c', undo: throwing(new Rejected('No')) }, ship: throwing(new Rejected('No')) },
    ],
  ])('a saga that needs a person (%s) is a result', async (reason, body, standIns) => {
    const result = await run(body, { standIns });
    expect(result).toMatchObject({ status: 'attention', outcome: undefined, attention: [{ reason }] });
  });
});

describe('races', () => {
  test('a call that loses to a timer is settled and undone', async () => {
    const standIns = {
      ship: { run: throwing(new Pending()), lookup: inTurn(...Array(20).fill(new Pending()), ['s']) },
    };
    const result = await run(async () => (await Promise.race([ship('a'), sleep('1s')])) ?? charge('a'), { standIns });
    expect(result.outcome).toEqual({ status: 'completed', output: 'real' });
    expect(statuses(result)).toEqual(['ship undone', 'charge landed', 'ship.undo landed']);
  });

  test('a loser that is backing off is not sent again, or waited for', async () => {
    const standIns = { charge: inTurn(new TryLater(), 'c') };
    const result = await run(() => Promise.race([charge('a'), sleep('1m')]), { standIns });
    expect([result.status, statuses(result), result.elapsedMs]).toEqual(['completed', ['charge failed'], MINUTE]);
  });

  test("a wait that loses is withdrawn, and the saga's next one gets the event", async () => {
    const body = async () => [(await Promise.race([waitFor(paid), sleep('1d')])) ?? 0, await waitFor(paid, { id: 2 })];
    expect(await outputOf(body, { answers: [{ send: paid, payload: 5, at: '2d' }] })).toEqual([0, 5]);
  });
});

describe('errors', () => {
  test("a bug is thrown and nothing is undone, but one of Temporal's failures rolls back", async () => {
    await expect(run(async () => (await charge('a')).no.such)).rejects.toMatchObject({
      message: expect.stringContaining('has a bug'),
      cause: { name: 'TypeError' },
    });
    expect(reached).toEqual(['charge']);
    const { outcome } = await run(throwing(ApplicationFailure.nonRetryable('No')));
    expect(outcome).toEqual({ status: 'compensated', code: 'failed', reason: 'No' });
  });

  test('a body takes each patch, as a new run does', async () => {
    await run(() => (patched('ships') ? ship('a') : charge('a')));
    expect(reached).toEqual(['ship']);
  });

  test.each([
    ['condition', () => condition(() => true)],
    ['condition with a timeout', () => condition(() => false, '1h')],
    ['condition beside a sleep', () => Promise.all([condition(() => true), sleep(1)])],
    ['an activity', () => proxyActivities({ startToCloseTimeout: '1m' }).check()],
    ['a scope', () => CancellationScope.withTimeout('1h', () => sleep('2h'))],
    ['log', () => log.info('Hello')],
  ])('%s names the testbed, even if the body catches the error', async (_, use) => {
    const body = async () => (await (async () => use())().catch(() => {}), charge('a'));
    await expect(run(body)).rejects.toThrow('openTestbed');
    expect(reached).toEqual([]);
  });

  test.each([
    [() => new Promise(() => {}), {}, 'no step, wait or timer'],
    [() => new Promise((resolve) => setImmediate(resolve)), {}, 'uses setImmediate'],
    [() => charge('a'), { standIns: { charge: () => 5 } }, /stand-in for charge gave what the step's schema refuses/],
    [() => ship('a'), { standIns: { ship: { run: throwing(new Error()), lookup: () => [5] } } }, 'schema refuses'],
    [() => charge('a'), { standIns: { chrage: () => 'c' } }, 'chrage names no step'],
    [() => charge('a'), { standIns: { charge: 'c' } }, 'stand-in for charge'],
    [() => email('a'), { standIns: { email: { run: () => 'e', lookup: () => [] } } }, 'the real one has none'],
    [() => email('a'), { standIns: { email: { run: () => 'e', undo() {} } } }, 'the step has none'],
    [() => charge('a'), { answers: [{ send: paid, payload: 'five' }] }, 'payload of paid'],
    [() => charge('a'), { answers: [{ accept: 'big' }] }, 'give { approve: name }'],
    [() => charge('a'), { startAt: 'today' }, 'startAt must be a Date'],
  ])('a mistake is explained (%#)', async (body, options, message) => {
    await expect(run(body, options)).rejects.toThrow(message);
    expect(reached).toEqual([]);
  });

  test('a step that never finishes is an error when its attention is passed over', async () => {
    const standIns = { charge: throwing(new TryLater('Closed', { retryAfter: '99y' })) };
    await expect(run(() => charge('a'), { standIns, despite: ['overdue'] })).rejects.toThrow('100 simulated years');
  });

  test("a test that catches the error has the process's own globals", async () => {
    const globals = () => [Date, Promise, setTimeout];
    const before = globals();
    const after = await run(throwing(new TypeError())).catch(globals);
    expect(after.map((one, index) => one === before[index])).toEqual([true, true, true]);
  });

  test('a key that has run is refused, since its result would be the earlier one', async () => {
    const saga = sagaOf(() => charge('a'));
    await quick.run(saga, 'twice');
    await expect(quick.run(saga, 'twice')).rejects.toThrow('its own key');
  });

  test('a loop with no end, and a step that hangs, end at the timeout', () =>
    withOwn({ timeout: '1s' }, async (own) => {
      const forEver = sagaOf(async () => {
        for (;;) await sleep('1d');
      });
      await expect(own.run(forEver, 'a')).rejects.toThrow('had not ended after 1000 ms');
      let release;
      const standIns = { quote: () => new Promise((resolve) => (release = resolve)) };
      await expect(
        own.run(
          sagaOf(() => quote('a')),
          'b',
          { standIns },
        ),
      ).rejects.toThrow('waiting for quote');
      release(1);
    }));
});

describe("the worker's options", () => {
  const text = ({ data }) => Buffer.from(data).toString();
  const mapping = (change) => async (payloads) => payloads.map((one) => ({ ...one, data: change(one) }));
  const reverse = mapping(({ data }) => Buffer.from(data).reverse());

  test('values pass through the codecs, and one that is changed or refused fails the test', () => {
    const seen = [];
    const faulty = {
      encode: mapping((payload) => {
        seen.push(text(payload));
        if (text(payload).includes('refuse-me')) throw new Error('Too large');
        return Buffer.from(text(payload).replace('é', 'e'));
      }),
      decode: async (payloads) => payloads,
    };
    const dataConverter = { payloadCodecs: [faulty, { encode: reverse, decode: reverse }] };
    return withOwn({ dataConverter }, async (own) => {
      const saga = sagaOf(() => charge('card-1'));
      const giving = (id, output) => own.run(saga, id, { standIns: { charge: () => output } });
      expect((await giving('a', 'payment-1')).outcome.output).toBe('payment-1');
      expect(seen.join()).toMatch(/card-1.*payment-1/);
      await expect(giving('b', 'café')).rejects.toThrow('changed the reply of charge');
      await expect(giving('é', 'c')).rejects.toThrow("changed the saga's input");
      await expect(giving('c', 'refuse-me')).rejects.toMatchObject({ cause: { message: 'Too large' } });
    });
  });

  test("the application's ledger and pager are left alone, and nothing is left behind", async () => {
    const [schema, onAttention] = [unique(), jest.fn()];
    const own = await withOwn({ schema, onAttention }, async (own) => {
      await own.run(
        sagaOf(() => email('a')),
        'a',
        { standIns: { email: throwing(new Error()) } },
      );
      return (await own.pool.query('SELECT current_schema')).rows[0].current_schema;
    });
    const pool = new Pool({ connectionString: databaseUrl });
    const names = [schema, own, own.replace(/_own$/, '')];
    const { rows } = await pool.query('SELECT FROM pg_namespace WHERE nspname = ANY ($1)', [names]);
    await pool.end();
    expect([rows, onAttention.mock.calls]).toEqual([[], []]);
  });
});
