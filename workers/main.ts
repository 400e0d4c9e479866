// The order application's worker.
import { createWorker } from 'stepkey/worker';
import { settings } from '../activities/providers/settings';
import { createTables } from '../activities/providers/tables';
import config from '../stepkey.config';

async function main(): Promise<void> {
  // Checked now, so that a missing setting stops the worker and not the first order.
  settings('STRIPE_URL', 'STRIPE_SECRET_KEY', 'FULFILMENT_URL', 'FULFILMENT_TOKEN');

  const worker = await createWorker(config);
  await createTables(worker.pool);
  console.log('The worker is ready.');
  await worker.run();
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
