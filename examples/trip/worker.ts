import { createWorker } from 'stepkey/worker';
import { settings } from '../../activities/providers/settings';
import * as steps from './steps';

async function main(): Promise<void> {
  // Checked now, so that a missing setting stops the worker and not the first trip.
  settings('STRIPE_URL', 'STRIPE_SECRET_KEY', 'BOOKING_URL', 'BOOKING_TOKEN', 'EMAIL_URL', 'EMAIL_TOKEN');

  const worker = await createWorker({
    steps,
    workflowsPath: require.resolve('./saga'),
    taskQueue: process.env.TRIP_TASK_QUEUE || 'trips',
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
