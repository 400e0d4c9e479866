import { connect } from 'stepkey/client';
import { defineSaga } from 'stepkey/workflow';
import { furtherTest } from '../support/conditions';
import { held } from '../support/receiver';
import { captureLogs, useRig } from './support/rig';
import { chain, parent, twin } from './support/sagas';

captureLogs();
const rig = useRig();
const order = (scripts?) => ({ id: rig.stage(scripts), steps: ['charge'], value: { amount: 5 } });
const completed = ({ id }) => ({ status: 'completed', output: { id: `${id} charge#1` } });

const execute = (type, workflowId, input) =>
  rig.temporal.workflow.execute(type, { workflowId, taskQueue: rig.settings.taskQueue, args: [input] });
const refusal = (type, words) => ({ cause: { type, message: expect.stringContaining(words) } });

test.concurrent('five starts at once, one after the end and one after Temporal forgot it make one run', async () => {
  const input = order();
  const runs = await Promise.all([1, 2, 3, 4, 5].map(() => rig.sagas.start(chain, input)));
  expect(runs.filter((run) => !run.replayed)).toHaveLength(1);
  for (const run of runs) expect(await run.result()).toEqual(completed(input));

  const again = await rig.start(chain, input);
  expect([again.replayed, await again.result()]).toEqual([true, completed(input)]);
  await again.closed();
  await rig.forget(again);
  expect(await (await rig.sagas.start(chain, input)).result()).toEqual(completed(input));
  expect(await execute('chain', again.workflowId, input)).toEqual(completed(input));
  expect(again.requests('charge')).toHaveLength(1);
});

test.concurrent('the same key with another amount is refused, naming the field', async () => {
  const run = await rig.start(chain, order());
  const other = { ...run.input, value: { amount: 6 } };
  await expect(rig.sagas.start(chain, other)).rejects.toMatchObject({
    name: 'InputMismatch',
    fields: ['value.amount'],
  });
  await run.closed();
  await expect(execute('chain', run.workflowId, other)).rejects.toMatchObject(refusal('InputMismatch', 'value.amount'));
  expect([await run.result(), run.effects()]).toEqual([completed(run), ['charge']]);
});

furtherTest('tenants, sagas and keys that hold separators do not meet', async () => {
  const { id } = order();
  const starts = [
    [chain, id, undefined],
    [twin, id, undefined],
    [chain, id, 'a'],
    [chain, `chain/${id}`, 'a'],
    [chain, id, 'a/chain'],
  ];
  const input = (key) => ({ id, key, steps: ['charge'], inline: true });
  await Promise.all(
    starts.map(async ([saga, key, scope]) => (await rig.sagas.start(saga, input(key), { scope })).result()),
  );
  expect(rig.world.of(id)).toHaveLength(starts.length);
});

test.concurrent("a start from Temporal's own client is recorded and protected alike", async () => {
  const input = order();
  expect(await execute('chain', `chain/${input.id}`, input)).toEqual(completed(input));
  expect(await rig.start(chain, input)).toMatchObject({ replayed: true });
  expect(rig.world.of(input.id)).toEqual(['charge']);
});

furtherTest("a start from Temporal's own client with a wrong id or bad input fails, and nothing runs", async () => {
  const input = order();
  const id = `chain/${input.id}`;
  await expect(execute('chain', input.id, input)).rejects.toMatchObject(refusal('InvalidInput', id));
  await expect(execute('chain', id, { ...input, steps: 1 })).rejects.toMatchObject(refusal('InvalidInput', 'steps'));
  await expect(rig.sagas.find(id)).rejects.toMatchObject({ name: 'NotFound' });
  expect(rig.world.of(input.id)).toEqual([]);
  // The failed workflow does not use up the id.
  expect(await (await rig.sagas.start(chain, input)).result()).toEqual(completed(input));
});

furtherTest("one saga cannot be run under another's id", async () => {
  const run = await rig.start(chain, order());
  await run.closed();
  await expect(execute('twin', run.workflowId, run.input)).rejects.toMatchObject(refusal('InvalidInput', 'twin/'));
});

furtherTest('a saga is refused as a child that runSaga did not start', async () => {
  const input = order();
  await expect(execute(parent, input.id, input)).rejects.toMatchObject({
    cause: refusal('InvalidInput', 'Call runSaga instead'),
  });
  expect(rig.world.of(input.id)).toEqual([]);
});

test.concurrent('bad input is refused before anything is recorded', async () => {
  const { id } = order();
  for (const input of [
    { id, steps: 1 },
    { id, key: ' ' },
    { id, value: new Date() },
    { id, value: 'x'.repeat(2 ** 20) },
  ]) {
    await expect(rig.sagas.start(chain, input)).rejects.toMatchObject({ name: 'InvalidInput' });
  }
  await expect(rig.sagas.get(chain, id).result()).rejects.toMatchObject({ name: 'NotFound' });
});

furtherTest('a wait for the result can be given up, and the saga goes on', async () => {
  const charge = held();
  const run = await rig.start(chain, order({ charge }));
  await expect(run.result({ signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ name: 'TimeoutError' });
  charge.release();
  expect(await run.result()).toEqual(completed(run));
});

furtherTest("a client that shares the worker's connection starts a saga and gets its result", async () => {
  const input = order();
  const sagas = await connect({ ...rig.settings, worker: rig.worker });
  expect(await (await sagas.start(chain, input)).result().finally(sagas.close)).toEqual(completed(input));
});

test.concurrent('a start is refused once the key function gives an earlier input another key', async () => {
  const named = (key) => defineSaga({ ...chain.definition, name: 'rekeyed', key });
  const [first, input] = [named(({ id }) => id), { id: rig.stage() }];
  const elsewhere = await connect({ ...rig.settings, taskQueue: `${rig.settings.taskQueue}-idle` });
  await elsewhere.start(first, input);
  await expect(
    elsewhere.start(
      named(({ id }) => `order-${id}`),
      input,
    ),
  ).rejects.toThrow('would run again');
  const compatible = named(({ id, key }) => key ?? id);
  expect(await elsewhere.start(compatible, input).finally(elsewhere.close)).toMatchObject({ replayed: true });
});
