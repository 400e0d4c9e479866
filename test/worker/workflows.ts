// Sagas and ordinary workflows, as one application would have them side by side.
import { proxyActivities, workflowInfo } from '@temporalio/workflow';
import { defineSaga, proxySteps, runSaga } from 'stepkey/workflow';
import { z } from 'zod';

const Input = z.object({ id: z.string(), steps: z.array(z.string()), inline: z.boolean().optional() });
const inTurn = {
  input: Input,
  key: ({ id }) => id,
  direct: true,
  async run({ id, steps, inline }) {
    for (const name of steps) await proxySteps({ inline })[name]({ id });
  },
};

export const chain = defineSaga({ name: 'chain', ...inTurn });
export const tiered = defineSaga({
  name: 'tiered',
  ...inTurn,
  priority: (_, { scope }) => ({ priorityKey: 4, fairnessKey: scope }),
});

export const parent = (input, options) => runSaga(tiered, input, options);

/** Calls an activity, and says what it sees of the sandbox. */
export async function ordinary(activity, argument) {
  const activities = proxyActivities({ startToCloseTimeout: '1m', retry: { maximumAttempts: 1 } });
  const answer = await activities[activity](argument).catch((error) => error.cause.type);
  const isNative = Promise === (async () => {})().constructor;
  return { answer, isNative, type: workflowInfo().workflowType };
}
