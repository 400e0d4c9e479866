// Each of these puts its `value` wherever it can.
import { Abort, approval, attempt, defineEvent, defineSaga, proxySteps, waitFor } from 'stepkey/workflow';
import { z } from 'zod';

const step = proxySteps();
// The transform gives the saga a fixed input.
const Input = z.object({ id: z.string(), value: z.string().transform((value) => `${value}!`) });
const saga = (name, run, options = {}) => defineSaga({ name, input: Input, key: ({ id }) => id, run, ...options });

export const noted = defineEvent({ name: 'noted', payload: z.string() });

export const everything = saga(
  'everything',
  async (it) => {
    const quote = await step.quote(it);
    await step.reserve(it);
    const { by } = await approval('large', { details: it.value });
    const note = await waitFor(noted);
    const refusal = await attempt('first', () => step.charge(it)).catch((error) => error.message);
    return { quote: quote.value, by, note, refusal };
  },
  { direct: true },
);

export const pays = saga('pays', async (it) => (await step.charge(it), it.value));
export const paysDirectly = saga('paysDirectly', async (it) => (await step.charge(it), it.value), { direct: true });
export const wires = saga('wires', (it) => step.wire(it));
export const waits = saga('waits', () => waitFor(noted));
export const aborts = saga('aborts', async (it) => {
  await step.charge(it);
  throw new Abort(it.value);
});
export const crashes = saga('crashes', async (it) => {
  throw new TypeError(it.value);
});
export const strays = saga('strays', async (it) => {
  void Promise.reject(new TypeError(it.value));
  await step.charge(it);
});
