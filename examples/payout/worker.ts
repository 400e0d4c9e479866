import { Pool } from 'pg';
import { createWorker } from 'stepkey/worker';
import { settings } from '../../activities/providers/settings';
import { earningsActivities } from './earnings-table';
import * as steps from './steps';

async function main(): Promise<void> {
  settings('STRIPE_URL', 'STRIPE_SECRET_KEY');
  const pool = new Pool({ connectionString: process.env.DATABASE_URL });
  pool.on('error', ({ message }) => console.error(message));

  const worker = await createWorker({
    steps,
    activities: earningsActivities(pool),
    workflowsPath: require.resolve('./workflows'),
    taskQueue: process.env.PAYOUT_TASK_QUEUE || 'payouts',
    onAttention: ({ workflowId, reason }) =>
      console.error(`${workflowId} needs a person (${reason}): npx stepkey show ${workflowId}`),
  });
  console.log('The worker is ready.');
  await worker.run().finally(() => pool.end());
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
