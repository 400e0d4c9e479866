// `npm run example:subscription`: a Schedule bills each month once, however often it is backfilled or triggered.
import assert from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { Pool } from 'pg';
import { withStack } from '../../scripts/with-stack';
import { scheduleRenewals } from './schedule';
import { createSubscriptionTables } from './tables';
import type { renew } from './workflows';

withStack(async ({ stack, simulators: { stripe }, run, defer, launch }) => {
  const [id, taskQueue] = [`S-${run}`, `subscriptions-demo-${run}`];
  const pool = new Pool({ connectionString: stack.databaseUrl });
  defer(() => pool.end());
  await createSubscriptionTables(pool);
  await pool.query(`INSERT INTO subscriptions VALUES ($1, 'cus_1', 'pm_card_visa', 900, 'eur')`, [id]);

  console.log('Starting the worker…');
  await launch('examples/subscription/worker.ts', {
    name: 'The worker',
    ready: /The worker is ready/,
    env: { SUBSCRIPTION_TASK_QUEUE: taskQueue },
  });
  const { connectionOptions, namespace } = loadClientConnectConfig();
  const temporal = new Client({ connection: await Connection.connect(connectionOptions), namespace });
  defer(() => temporal.connection.close());
  const schedule = await scheduleRenewals(temporal, id, taskQueue);
  defer(() => schedule.delete());

  const seen = new Set<string>();
  /** Waits for the Schedule to start `count` more workflows, and prints what each gives. */
  async function report(count: number): Promise<void> {
    for (const total = seen.size + count; seen.size < total; await sleep(500)) {
      for (const { action } of (await schedule.describe()).info.recentActions) {
        const { workflowId, firstExecutionRunId: runId } = action.workflow;
        if (seen.has(runId)) continue;
        seen.add(runId);
        const { month, outcome } = await temporal.workflow.getHandle<typeof renew>(workflowId, runId).result();
        console.log(`  ${month}: ${JSON.stringify(outcome)}`);
      }
    }
  }
  const backfill = (end: string) => schedule.backfill({ start: new Date('2024-12-15'), end: new Date(end) });

  console.log('\nA backfill of January and February. Stripe makes one charge and answers it with a 500.');
  stripe.fault({ on: 'charge', do: 'act-then-500' });
  await backfill('2025-02-15');
  await report(2);

  console.log('The price goes up, and a second backfill covers January to March.');
  await pool.query('UPDATE subscriptions SET amount = 1200 WHERE id = $1', [id]);
  await backfill('2025-03-15');
  await report(3);

  console.log('The Schedule is triggered twice in this month.');
  for (let times = 0; times < 2; times++) await schedule.trigger().then(() => report(1));

  const { rows: invoices } = await pool.query<{ month: string; amount: number; payment_id: string }>(
    `SELECT month, amount, payment_id FROM invoices WHERE subscription_id = $1 AND status = 'paid' ORDER BY month`,
    [id],
  );
  const charges = stripe.effects('charge');
  console.log(`\nStripe's own books: ${charges.length} charges, from ${seen.size} workflows.`);
  assert.deepEqual(
    invoices.slice(0, 4).map(({ amount }) => amount),
    [900, 900, 1200, 1200],
  );
  assert.deepEqual(
    charges.map(({ id, live, data }) => [id, data.amount, live].join()).sort(),
    invoices.map(({ payment_id, amount }) => [payment_id, amount, true].join()).sort(),
  );
});
