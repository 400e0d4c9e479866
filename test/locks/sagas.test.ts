import { timeline } from '../../engine/cli/timeline';
import { attemptsOnEachHost, useAttemptsRig } from '../attempts/rig';
import { locked, reply } from '../attempts/sagas';
import { furtherTest } from '../support/conditions';
import { held, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { until } from '../support/until';

const rig = useAttemptsRig();
const start = (rig, locks, { waits = false, scripts = {} } = {}) =>
  rig.start(locked, { value: { locks, waits } }, scripts);
const holding = async (rig, locks) => {
  const run = await start(rig, locks, { waits: true });
  await until(async () => (await run.describe()).waits.length > 0);
  return run;
};
/** The effects of these sagas in the order in which they happened, each after its saga's position. */
const together = (rig, ...runs) =>
  rig.world.book.flatMap(({ subject }) => {
    const [id, step] = subject.split(' ');
    const index = runs.findIndex((run) => run.id === id);
    return index < 0 ? [] : `${index}:${step}`;
  });
const inTurn = (count) => Array.from({ length: count }, (_, index) => [`${index}:reserve`, `${index}:charge`]).flat();

attemptsOnEachHost((rig) => {
  test.concurrent(
    'sagas that share locks run one at a time in order of arrival, whatever order they name them in',
    async () => {
      const [a, b] = [unique(), unique()];
      const runs = [await holding(rig, [a])];
      for (const locks of [[b, a], [b], [a, b]]) runs.push(await start(rig, locks));
      await runs[2].awaits('stepkey.lock');

      const ids = runs.map(({ workflowId }) => workflowId);
      expect(timeline(await runs[1].describe(), '').join('\n')).toContain(
        `${a}: held by ${ids[0]}; waiting: this saga, ${ids[3]}`,
      );
      expect(await rig.sagas.locks()).toContainEqual(expect.objectContaining({ name: a, holder: ids[0], waiting: 2 }));
      expect((await (await start(rig, [unique()])).result()).status).toBe('completed');

      await runs[0].send(reply, 'go');
      await Promise.all(runs.map((run) => run.result()));
      expect([together(rig, ...runs), (await runs[3].describe()).locks]).toEqual([inTurn(4), []]);
    },
  );

  test.concurrent('a lock is held through attention and the rollback, and a waiter can be cancelled', async () => {
    const locks = [unique()];
    const first = await start(rig, locks, { scripts: { charge: refuse, 'reserve.undo': refuse } });
    const [second, third] = [await start(rig, locks), await start(rig, locks)];
    const { key } = await first.paged('undo-refused');
    await second.cancel();
    expect((await second.result()).code).toBe('cancelled');
    await rig.sagas.retry(key);
    await third.result();
    expect(together(rig, first, second, third)).toEqual(['0:reserve', '0:reserve.undo', '2:reserve', '2:charge']);
  });
}, rig);

test.concurrent('direct runs and workflows on one lock never interleave', async () => {
  const value = { locks: [unique()] };
  const inputs = Array.from({ length: 6 }, () => ({ id: rig.stage(), value }));
  await Promise.all(
    inputs.map((input, n) =>
      n % 3 ? rig.sagas.run(locked, input) : rig.sagas.start(locked, input).then((run) => run.result()),
    ),
  );
  const order = together(rig, ...inputs).map((effect) => effect.split(':'));
  expect(order).toEqual(
    order
      .filter(([, step]) => step === 'reserve')
      .flatMap(([n]) => [
        [n, 'reserve'],
        [n, 'charge'],
      ]),
  );
  expect(order).toHaveLength(12);
});

test.concurrent(
  'a direct run with a free lock stays in its caller and frees it, and another scope has its own',
  async () => {
    const locks = [unique()];
    const holder = await holding(rig, locks);
    for (const id of [rig.stage(), rig.stage()]) {
      await rig.sagas.run(locked, { id, value: { locks } }, { scope: 'other' });
      expect(await rig.sagas.get(locked, id, { scope: 'other' }).describe()).toMatchObject({
        host: 'caller',
        locks: [],
      });
    }
    await holder.cancel();
  },
);

furtherTest('a reversal waits for the locks, and holds them until it has finished', async () => {
  const locks = [unique()];
  const undoing = held();
  const first = await start(rig, locks, { scripts: { 'charge.undo': undoing } });
  await first.result();
  const second = await holding(rig, locks);
  await first.reverse({ wait: 0 });
  const third = await start(rig, locks);
  await first.awaits('stepkey.rollback');
  await second.send(reply, 'go');
  await undoing.reached;
  undoing.release();
  await third.result();
  expect(together(rig, first, second, third)).toEqual(inTurn(3).toSpliced(4, 0, '0:charge.undo', '0:reserve.undo'));
});

test.concurrent.each([['text'], [['']], [Array.from({ length: 101 }, (_, n) => `${n}`)]])(
  'bad locks are refused at the start (%#)',
  (locks) => expect(start(rig, locks)).rejects.toThrow(/lock/),
);
