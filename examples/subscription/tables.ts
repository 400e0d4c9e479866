import type { Pool } from 'pg';

/** Stands in for your own migrations. The lock lets several servers start at once. */
export async function createSubscriptionTables(pool: Pool): Promise<void> {
  await pool.query(`
    SELECT pg_advisory_xact_lock(hashtext('application tables'));
    CREATE TABLE IF NOT EXISTS subscriptions (
      id text PRIMARY KEY, customer_id text NOT NULL, payment_method text NOT NULL,
      amount integer NOT NULL, currency text NOT NULL);
    CREATE TABLE IF NOT EXISTS invoices (
      subscription_id text, month text, amount integer NOT NULL, status text NOT NULL, payment_id text,
      PRIMARY KEY (subscription_id, month))`);
}
