import { held } from '../support/receiver';
import { until } from '../support/until';
import { onEachHost } from './support/local-rig';
import { captureLogs } from './support/rig';
import { approved, gathers, listens, paid } from './support/sagas';

captureLogs();
const shown = { details: { amount: 5 }, by: 'on-call' };
const refused = (words) => ({ name: 'Refused', message: expect.stringContaining(words) });
const openWait = (run) =>
  until(async () => (await run.describe()).waits.find(({ status }) => status === 'open') ?? false);

onEachHost((rig) => {
  test.concurrent('an approval covers exactly the details shown, and cannot be contradicted', async () => {
    const run = await rig.start(approved);
    const { details, fingerprint, commands } = await openWait(run);
    expect(details).toEqual(shown.details);
    expect(commands[0]).toContain(`approve ${run.workflowId} large --fingerprint ${fingerprint}`);
    await expect(run.approve('large', { details: { amount: 6 } })).rejects.toMatchObject(refused('other details'));
    await expect(run.approve('large', {})).rejects.toMatchObject({ name: 'InvalidInput' });
    expect(run.effects()).toEqual(['reserve']);

    expect(await run.approve('large', { fingerprint, by: 'on-call', why: 'checked' })).toMatchObject({
      repeated: false,
    });
    await expect(run.reject('large', shown)).rejects.toMatchObject(refused('already been approved'));
    expect(await run.result()).toEqual({ status: 'completed', output: 'on-call' });
    expect(await run.approve('large', shown)).toMatchObject({ repeated: true });
    expect((await run.describe()).actions).toMatchObject([{ action: 'approve', by: 'on-call', why: 'checked' }]);
    expect(run.effects()).toEqual(['reserve', 'charge']);
  });

  test.concurrent('an early approval is kept, and an early one of other details answers nothing', async () => {
    const reserve = held();
    const run = await rig.start(approved, {}, { reserve });
    await run.approve('large', { details: { amount: 6 }, by: 'customer-1' });
    await run.approve('large', shown);
    reserve.release();
    expect(await run.result()).toEqual({ status: 'completed', output: 'on-call' });
  });

  test.concurrent.each([
    ['a rejection', 'not_approved', (run) => run.reject('large', shown)],
    ['a cancel', 'cancelled', (run) => run.cancel()],
  ])('%s of a waiting saga compensates it', async (_, code, end) => {
    const run = await rig.start(approved);
    await openWait(run);
    await end(run);
    expect(await run.result()).toMatchObject({ status: 'compensated', code });
    await expect(run.approve('large', shown)).rejects.toMatchObject({ name: 'Refused' });
    expect(run.effects()).toEqual(['reserve', 'reserve.undo']);
  });

  test.concurrent.each([
    ['an approval', approved, '1s', (run) => run.approve('large', shown)],
    ['an event', listens, { events: 1, timeout: '1s' }, (run) => run.send(paid, { amount: 1 })],
  ])('%s that does not come in time compensates, and is then refused', async (_, saga, value, answer) => {
    const run = await rig.start(saga, { value });
    expect(await run.result()).toMatchObject({ status: 'compensated', code: 'timed_out' });
    await expect(answer(run)).rejects.toMatchObject({ name: 'Refused' });
    expect(run.effects()).toEqual(['reserve', 'reserve.undo']);
  });

  test.concurrent('an early event is kept, a duplicate is used once, and an invalid one is refused', async () => {
    const reserve = held();
    const run = await rig.start(listens, { value: { events: 3 } }, { reserve });
    const sent = await Promise.all([1, 2, 3].map(() => run.send(paid, { amount: 1 })));
    expect(sent.filter(({ repeated }) => !repeated)).toHaveLength(1);
    await expect(run.send(paid, { amount: 'two' })).rejects.toMatchObject({ name: 'InvalidInput' });
    await run.send(paid, { amount: 1 }, { id: 'second' });
    await expect(run.send(paid, { amount: 2 }, { id: 'second' })).rejects.toMatchObject({ fields: ['amount'] });
    reserve.release();

    await openWait(run);
    expect(run.effects()).toEqual(['reserve']);
    await run.send(paid, { amount: 3, note: 'a\0b\ud83d' });
    expect(await run.result()).toEqual({ status: 'completed', output: [1, 1, 3] });
  });

  test.concurrent('an equal event with no id is refused while the saga waits for another', async () => {
    const run = await rig.start(listens, { value: { events: 2 } });
    await run.send(paid, { amount: 5 });
    await until(async () => (await run.describe()).waits.length === 2);
    await expect(run.send(paid, { amount: 5 })).rejects.toMatchObject(refused('with an id'));
    await run.send(paid, { amount: 5 }, { id: 'second' });
    expect(await run.result()).toEqual({ status: 'completed', output: [5, 5] });
    expect(await run.send(paid, { amount: 5 })).toMatchObject({ repeated: true });
  });

  test.concurrent('an equal event with no id, just before the wait that wants it, is attention', async () => {
    const [reserve, charge] = [held(), held()];
    const run = await rig.start(listens, { value: { events: 2 } }, { reserve, charge });
    await run.send(paid, { amount: 5 });
    expect(await run.send(paid, { amount: 5 })).toMatchObject({ repeated: true });
    reserve.release();
    await run.paged('repeated-event');
    await run.send(paid, { amount: 5 }, { id: 'second' });
    await charge.reached;
    expect((await run.describe()).attention).toEqual([]);
    charge.release();
    expect(await run.result()).toEqual({ status: 'completed', output: [5, 5] });
  });

  test.concurrent('a person can say that an equal event with no id was a retry', async () => {
    const reserve = held();
    const run = await rig.start(listens, { value: { events: 2 } }, { reserve });
    for (const amount of [5, 5]) await run.send(paid, { amount });
    reserve.release();
    await run.paged('repeated-event');
    await run.resume({ anyway: true });
    expect(await run.describe()).toMatchObject({ status: 'running' });
    await run.send(paid, { amount: 6 });
    expect(await run.result()).toEqual({ status: 'completed', output: [5, 6] });
  });

  test.concurrent('a message wakes one of many waits, and events go to them in order', async () => {
    const ids = [...Array(10).keys()];
    const run = await rig.start(gathers, { value: ids.length });
    const counts = (status, count) =>
      until(async () => (await run.describe()).waits.filter((wait) => wait.status === status).length === count);
    await counts('open', 2 * ids.length);
    for (const id of ids) {
      await run.send(paid, { amount: id });
      await run.approve(`line-${id}`, { details: id });
      await counts('answered', 2 * (id + 1));
    }
    expect([await run.result(), run.effects()]).toEqual([{ status: 'completed', output: ids }, ['charge']]);
    if (!run.workflow) return;
    await run.closed();
    expect((await run.workflow.describe()).historyLength).toBeLessThan(20 * 2 * ids.length);
  });
});
