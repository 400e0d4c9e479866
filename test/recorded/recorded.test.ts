import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { Client as Postgres, Pool } from 'pg';
import { connect } from 'stepkey/client';
import { openLedger } from 'stepkey/step';
import { createWorker } from 'stepkey/worker';
import { Database } from '../../engine/ledger/database';
import { migrate } from '../../engine/ledger/migrate';
import { version } from '../../package.json';
import { bundleOf } from '../support/bundle';
import { exhaustively } from '../support/conditions';
import { Receiver, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { checkedIn, group, member, packed, purchase, sale, trip } from './sagas';
import { inputOf, stepsOn } from './steps';

const RELEASES = join(__dirname, 'releases');
const scope = 'tenant-1';
const logger = new DefaultLogger('ERROR');
let workflowBundle;

beforeAll(async () => {
  Runtime.install({ logger });
  workflowBundle = await bundleOf(require.resolve('./sagas'));
});

test('this version has been recorded', () => expect(readdirSync(RELEASES)).toContain(version));

describe.each(readdirSync(RELEASES))('what release %s recorded', (release) => {
  const read = (name) => readFileSync(join(RELEASES, release, name), 'utf8');
  const histories = readdirSync(join(RELEASES, release)).filter((name) => name.endsWith('.history.json'));
  const CHANGED = 'changed';
  /** By name, the error of each history's replay, or null. */
  const errors = {};

  // All in one worker, since a worker costs more than a replay.
  beforeAll(async () => {
    const changed = read('compensated.history.json').replaceAll('"charge.undo"', '"charge.revert"');
    const replays = [...histories.map(read), changed].map((text) => {
      const history = JSON.parse(text);
      return { history, workflowId: history.events[0].workflowExecutionStartedEventAttributes.workflowId };
    });
    const names = [...histories, CHANGED];
    for await (const { error } of Worker.runReplayHistories({ workflowBundle }, replays))
      errors[names.shift()] = error ?? null;
  });

  test.each(histories)('%s replays', (name) => expect(errors[name]).toBeNull());

  test('a history that the code would not make is caught', () =>
    expect(errors[CHANGED].message).toMatch(/determinis/i));

  describe('the ledger', () => {
    const settings = { schema: unique(), taskQueue: unique() };
    const receiver = new Receiver();
    const steps = stepsOn(receiver);
    let pool, sagas;

    beforeAll(async () => {
      // On a connection of its own, because a dump changes its session's settings.
      const restorer = new Postgres(process.env.DATABASE_URL);
      await restorer.connect();
      await restorer.query(read('ledger.sql').replaceAll('recorded_ledger', settings.schema));
      await restorer.query(`UPDATE ${settings.schema}.sagas SET queue = $1 WHERE queue = 'stepkey'`, [
        settings.taskQueue,
      ]);
      // Or, as the recording ages, its deadlines would pass and retention would take its values.
      await restorer.query(
        `UPDATE ${settings.schema}.waits SET expires_at = now() + interval '1 day' WHERE state = 'open'`,
      );
      await restorer.query(
        `UPDATE ${settings.schema}.sagas SET created_at = now(), ended_at = ended_at + (now() - created_at)`,
      );
      // Or the ledger would notice that it has been restored, and distrust every saga whose workflow is gone.
      if (release !== '0.1.0')
        await restorer.query(`UPDATE ${settings.schema}.ledger SET home = ${settings.schema}.home()`);
      await restorer.end();
      pool = new Pool({ connectionString: process.env.DATABASE_URL });
      await migrate(new Database({ pool, schema: settings.schema }));
      sagas = await connect({ ...settings, steps, workflowBundle });
    });
    afterAll(() => Promise.all([sagas.close(), pool.end()]));

    test('migrates to exactly what a new ledger is', async () => {
      const fresh = unique();
      await (await openLedger({ schema: fresh, reconcileEvery: false })).close();
      const shapeOf = async (schema) => {
        const { rows } = await pool.query(
          `SELECT pg_get_functiondef(oid) AS text FROM pg_proc WHERE pronamespace = $1::text::regnamespace
           UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = $1
           UNION ALL SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default)
                     FROM information_schema.columns WHERE table_schema = $1`,
          [schema],
        );
        return rows.map(({ text }) => text.replaceAll(schema, 'ledger')).sort();
      };
      expect(await shapeOf(settings.schema)).toEqual(await shapeOf(fresh));
    });

    test('answers every ended key as before, and sends nothing', async () => {
      const again = async (id, large?) => (await sagas.start(purchase, inputOf(id, large), { scope })).result();
      const output = (id) => ({ payment: { id: `${id} charge#1` }, note: inputOf(id).note });
      expect(await again('completed')).toEqual({ status: 'completed', output: output('completed') });
      expect(await again('approved', true)).toEqual({ status: 'completed', output: output('approved') });
      expect(await again('compensated')).toMatchObject({ status: 'compensated', code: 'refused' });
      expect(await again('cancelled')).toMatchObject({ status: 'compensated', code: 'cancelled' });

      const ledger = await openLedger({ ...settings, reconcileEvery: false });
      const replayed = await ledger.once(steps.charge, { subject: 'alone' }, { key: 'alone' });
      await ledger.close();
      expect([replayed, receiver.log]).toEqual([{ output: { id: 'alone#1' }, replayed: true }, []]);
    });

    test('lets its open sagas finish, with no step sent twice', async () => {
      const [doubtful, waiting] = ['in-doubt', 'waiting'].map((key) => sagas.get(purchase, key, { scope }));
      const [{ key, reason }] = (await doubtful.describe()).attention;
      expect(reason).toBe('in-doubt');
      await sagas.resolve(key, { landed: true, output: { id: 'found' } });
      await waiting.approve('large', { details: { id: 'waiting' } });
      await waiting.send(packed, { parcels: [] });

      const worker = await createWorker({ ...settings, steps, workflowBundle });
      const outcomes = await worker.runUntil(() =>
        Promise.all([doubtful, waiting].map((saga) => saga.resume({ afresh: true }).then(() => saga.result()))),
      );
      expect(outcomes).toMatchObject([{ output: { payment: { id: 'found' } } }, { status: 'completed' }]);
      expect(receiver.log.map(({ subject }) => subject).sort()).toEqual([
        'in-doubt ship a',
        'in-doubt ship b',
        'waiting charge',
      ]);
    });

    if (release === '0.1.0') return;

    const sentFor = (id) =>
      receiver.log.flatMap(({ subject }) => (subject.startsWith(`${id} `) ? subject.slice(id.length + 1) : []));

    test('says what became of each call of a trip and of a sale', async () => {
      const statusesOf = async (saga, key) => {
        const { host, steps } = await sagas.get(saga, key, { scope }).describe();
        const calls = steps.filter(({ direction }) => direction === 'do');
        return { host, ...Object.fromEntries(calls.map(({ label, status }) => [label, status])) };
      };
      const either = {
        host: 'temporal',
        authorize: 'superseded',
        'reserve[first]': 'undone',
        'charge[first]': 'failed',
        'reserve[car]': 'undone',
        'ship[slow]': 'undone',
      };
      const rest = (status) => ({
        'reserve[second]': status,
        'charge[second]': status,
        'ship[fast]': status,
        capture: status,
      });
      expect(await statusesOf(trip, 'checked-in')).toEqual({ ...either, ...rest('landed'), ship: 'landed' });
      expect(await statusesOf(trip, 'given-up')).toEqual({ ...either, ...rest('undone'), ship: 'failed' });
      expect(
        await Promise.all(['direct', 'handed-over', 'child', 'reversed'].map((key) => statusesOf(sale, key))),
      ).toMatchObject([
        { host: 'caller', authorize: 'superseded', capture: 'landed' },
        { host: 'temporal', capture: 'landed' },
        { host: 'temporal', capture: 'landed' },
        { authorize: 'superseded', capture: 'undone' },
      ]);
    });

    test('repeats neither a direct run nor a reversal', async () => {
      const outcome = await sagas.run(sale, { id: 'direct' }, { scope });
      expect(outcome).toEqual({ status: 'completed', output: { id: 'direct capture#1' } });
      expect(await sagas.get(sale, 'reversed', { scope }).reverse()).toMatchObject({ repeated: true, finished: true });
      expect(await sagas.run(sale, { id: 'reversed' }, { scope })).toMatchObject({ status: 'reversed' });
      expect((await sagas.list({ saga: 'sale', status: 'reversed' })).sagas).toMatchObject([{ key: 'reversed' }]);
      expect([sentFor('direct'), sentFor('reversed')]).toEqual([[], []]);
    });

    exhaustively(() => {
      test('keeps its decisions and its locks for a trip that runs afresh', async () => {
        const [asleep, queued] = ['asleep', 'queued'].map((key) => sagas.get(trip, key, { scope }));
        expect((await queued.describe()).locks).toMatchObject([
          { holder: asleep.workflowId, waiting: [queued.workflowId] },
        ]);
        await asleep.send(checkedIn, null);
        receiver.script('queued authorize', refuse);

        const worker = await createWorker({ ...settings, steps, workflowBundle });
        const outcomes = await worker.runUntil(() =>
          Promise.all([queued, asleep].map((saga) => saga.resume({ afresh: true }).then(() => saga.result()))),
        );
        const output = { hotel: { id: 'asleep pay b#1' }, ticket: { id: 'asleep fast#1' } };
        expect(outcomes).toMatchObject([{ status: 'compensated' }, { status: 'completed', output }]);
        expect([sentFor('asleep'), sentFor('queued')]).toEqual([['capture', 'itinerary', 'slow undo'], ['authorize']]);
        expect(receiver.log.at(-1).subject).toBe('queued authorize');
      });
    });

    if (release === '0.2.0') return;

    test('keeps a pivot, and the reversal of a child', async () => {
      const describe = (saga, key) => sagas.get(saga, key, { scope }).describe();
      expect(await describe(group, 'pivoted')).toMatchObject({ status: 'completed', pivotedAt: expect.any(String) });
      expect(await describe(group, 'disbanded')).toMatchObject({ status: 'compensated' });
      expect(await describe(member, 'disbanded-a')).toMatchObject({ status: 'reversed' });
    });

    exhaustively(() => {
      test('lets a parent finish with the child that it was waiting for', async () => {
        const [parent, child] = [sagas.get(group, 'gathering', { scope }), sagas.get(member, 'gathering-a', { scope })];
        await child.send(checkedIn, null);
        const worker = await createWorker({ ...settings, steps, workflowBundle });
        const outcome = await worker.runUntil(async () => {
          await Promise.all([parent, child].map((saga) => saga.resume({ afresh: true })));
          return parent.result();
        });
        expect([outcome.status, sentFor('gathering'), sentFor('gathering-a')]).toEqual([
          'completed',
          ['charge', 'ship'],
          [],
        ]);
      });
    });
  });
});
