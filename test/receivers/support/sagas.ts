import { Abort, attempt, defineSaga, proxySteps, sleep } from 'stepkey/workflow';
import { z } from 'zod';

const step = proxySteps();
const saga = (name, run, options = {}) => defineSaga({ name, input: z.string(), key: (id) => id, run, ...options });

export const payment = saga('payment', (id) => step.pay(id));
export const direct = saga('direct', (id) => step.fallBack(id).then(() => step.pay(id)), { direct: true });
export const hurried = saga('hurried', (id) => step.pay(id), { deadline: '10m' });
export const unrelated = saga('unrelated', (id) => step.fallBack(id));
export const several = saga('several', (id) =>
  Promise.all(['a', 'b', 'c'].map((part) => step.pay(part, { id: part }))).then(() => id),
);

export const impatient = saga('impatient', (id) =>
  attempt('first', () => step.pay(id), { timeout: '2s' }).catch(({ code }) => step.fallBack(id).then(() => code)),
);

export const withFallback = saga('withFallback', (id) =>
  step.payOrFail(id).catch(({ code }) => step.fallBack(id).then(() => code)),
);

export const regretted = saga('regretted', async (id) => {
  await step.pay(id);
  await sleep('think', '1m');
  throw new Abort('Changed its mind');
});
