import type { Pool } from 'pg';
import type { Earning } from './earning';

/** Stands in for your own migrations. A period's rows are final before it is paid: only `paid` changes afterwards. */
export async function createEarningsTable(pool: Pool): Promise<void> {
  await pool.query(`
    SELECT pg_advisory_xact_lock(hashtext('application tables'));
    CREATE TABLE IF NOT EXISTS earnings (
      period text, seller_id text, account text NOT NULL, amount integer NOT NULL, currency text NOT NULL,
      paid boolean NOT NULL DEFAULT false, PRIMARY KEY (period, seller_id))`);
}

/** Plain activities, for the payout run. */
export const earningsActivities = (pool: Pool) => ({
  async listEarnings(period: string, after: string, limit: number): Promise<Earning[]> {
    const { rows } = await pool.query<Earning>(
      `SELECT period, seller_id AS "sellerId", account, amount, currency FROM earnings
       WHERE period = $1 AND seller_id > $2 ORDER BY seller_id LIMIT $3`,
      [period, after, limit],
    );
    return rows;
  },
});
