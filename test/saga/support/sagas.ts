// The fixture sagas. With `inline` in its input, a saga tries its steps as local activities.
import { CancellationScope, continueAsNew, executeChild, proxyActivities, sleep } from '@temporalio/workflow';
import { Abort, approval, defineEvent, defineSaga, proxySteps, StepFailed, waitFor } from 'stepkey/workflow';
import { z } from 'zod';

/** The deploy tests replace this text in the bundle. */
const RELEASE: string = 'the faulty release';

const Input = z.object({
  id: z.string(),
  key: z.string().optional(),
  inline: z.boolean().optional(),
  steps: z.array(z.string()).default(['reserve', 'charge', 'ship']),
  value: z.unknown().optional(),
});

const { setting } = proxyActivities({ startToCloseTimeout: '1m', retry: { maximumAttempts: 1 } });

const saga = (name, body, options = {}) =>
  defineSaga({
    name,
    input: Input,
    key: ({ id, key }) => key ?? id,
    run: ({ id, inline, steps, value }) => body(proxySteps({ inline }), { id }, { steps, value }),
    ...options,
  });

/** Calls the steps named in its input, and returns the last one's output. */
async function inTurn(step, it, { steps, value }) {
  let output;
  for (const name of steps) output = await step[name]({ ...it, value });
  return output;
}

export const chain = saga('chain', inTurn);
export const twin = saga('twin', inTurn);
export const hurried = saga('hurried', (step, it) => step.charge(it).then(() => sleep('1h')), { deadline: '8s' });

export const parallel = saga('parallel', (step, it, { steps }) => Promise.all(steps.map((name) => step[name](it))));

export const awaitsLate = saga('awaitsLate', async (step, it) => {
  const shipping = step.ship(it);
  await step.charge(it);
  await shipping;
});

export const neverAwaits = saga('neverAwaits', async (step, it) => {
  await step.charge(it);
  step.ship(it);
});

export const fallback = saga('fallback', async (step, it, { steps: [first, second] }) => {
  try {
    return await step[first](it);
  } catch (error) {
    if (!(error instanceof StepFailed)) throw error;
    return second && step[second](it);
  }
});

export const scoped = saga('scoped', (step, it) =>
  CancellationScope.cancellable(() => {
    const charging = step.charge(it);
    CancellationScope.current().cancel();
    return charging.then(() => step.ship(it));
  }),
);

export const aborts = saga('aborts', async (step, it, { value }) => {
  await step.charge(it);
  throw new Abort(value, { code: 'changed_mind' });
});

export const crashes = saga('crashes', async (step, it, { steps, value }) => {
  await inTurn(step, it, { steps });
  if (RELEASE.includes('faulty')) throw new TypeError(value ?? 'The body has a bug.');
  await step.ship(it);
});

export const repeats = saga('repeats', async (step, it) => [await step.charge(it), await step.charge(it)]);
export const continues = saga('continues', (step, it) => step.charge(it).then(() => continueAsNew(it)));

export const parent = (input) => executeChild(chain, { args: [input], workflowId: `chain/${input.id}` });

/** A plain activity says which steps to call, and with what. */
export const configured = saga('configured', async (step, it, { steps }) => {
  await inTurn(step, it, { steps });
  return inTurn(step, it, (await setting(it.id)).value);
});

/** Its plain activity is retried for ever. */
export const persistent = saga('persistent', (step, it) =>
  proxyActivities({ startToCloseTimeout: '1m', retry: { maximumInterval: '5s' } }).setting(it.id),
);

/** One branch pauses on Temporal's own timer, which each run starts anew. A plain activity names the other's step. */
export const branches = saga('branches', async (step, it, { value: pause }) => {
  const paused = sleep(pause).then(() => step.charge(it));
  await Promise.all([paused, setting(it.id).then(({ value }) => inTurn(step, it, value))]);
  await step.quote(it);
});

export const approved = saga('approved', async (step, it, { value: timeout }) => {
  await step.reserve(it);
  const { by } = await approval('large', { details: { amount: 5 }, timeout });
  await step.charge(it);
  return by;
});

/** The next release has no timer, so it cannot replay a history that this one made. */
export const outdated = saga('outdated', async (step, it) => {
  if (RELEASE.includes('faulty')) await sleep(1);
  await step.reserve(it);
  await approval('large', { details: {} });
  await step.charge(it);
});

export const paid = defineEvent({ name: 'paid', payload: z.object({ amount: z.int(), note: z.string().optional() }) });

export const listens = saga('listens', async (step, it, { value: { events, timeout } }) => {
  await step.reserve(it);
  const amounts = [];
  for (let id = 0; id < events; id++) amounts.push((await waitFor(paid, { id, timeout })).amount);
  await step.charge(it);
  return amounts;
});

/** Waits for all its events and approvals at once. */
export const gathers = saga('gathers', async (step, it, { value: length }) => {
  const events = Promise.all(Array.from({ length }, (_, id) => waitFor(paid, { id, timeout: '1h' })));
  const approvals = Promise.all(Array.from({ length }, (_, id) => approval(`line-${id}`, { details: id })));
  const [payments] = await Promise.all([events, approvals]);
  await step.charge(it);
  return payments.map(({ amount }) => amount);
});

export const spreads = saga('spreads', async (step, it, { value: length }) => {
  await step.charge(it);
  await Promise.all(Array.from({ length }, (_, id) => step.ship(it, { id })));
});

export const named = saga('named', async (step, it, { value: ids }) => {
  for (const id of ids) await step.charge(it, { id });
});

export const many = saga('many', async (step, it, { steps, value: { bytes, events = 0 } }) => {
  for (const [id, name] of steps.entries())
    await step[name]({ ...it, part: `${id}`, value: 'x'.repeat(bytes) }, { id });
  for (let id = 0; id < events; id++) await waitFor(paid, { id });
});
