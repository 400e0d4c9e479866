import { createWorker } from 'stepkey/worker';
import { settings } from '../../activities/providers/settings';
import * as steps from './steps';

async function main(): Promise<void> {
  settings('STRIPE_URL', 'STRIPE_SECRET_KEY');

  const worker = await createWorker({
    steps,
    workflowsPath: require.resolve('./workflows'),
    taskQueue: process.env.SUBSCRIPTION_TASK_QUEUE || 'subscriptions',
    onAttention: ({ workflowId, reason }) =>
      console.error(`${workflowId} needs a person (${reason}): npx stepkey show ${workflowId}`),
  });
  console.log('The worker is ready.');
  await worker.run();
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
