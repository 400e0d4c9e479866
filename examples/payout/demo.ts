// `npm run example:payout -- --sellers 200 --kill`: one workflow pays every seller, and the run's cost is reported.
import assert from 'node:assert';
import { parseArgs } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { Pool } from 'pg';
import { supervise } from 'stepkey/dev';
import { type Stage, withStack } from '../../scripts/with-stack';
import { QUICK_TEMPORAL } from '../../simulators/quick-temporal';
import { RESTRICTED_ACCOUNT } from '../../simulators/stripe/transfers';
import { costOf } from './cost';
import { createEarningsTable } from './earnings-table';
import { type payoutRun, progressQuery } from './workflows';

const USAGE = 'Usage: npm run example:payout -- [--sellers <a whole number from 1>] [--kill]';
const REPORT_EVERY_MS = 30_000;

function readOptions(): { sellers: number; kill: boolean } {
  try {
    const { values } = parseArgs({
      options: { sellers: { type: 'string', default: '30' }, kill: { type: 'boolean', default: false } },
    });
    assert.match(values.sellers, /^[1-9]\d{0,6}$/);
    return { sellers: Number(values.sellers), kill: values.kill };
  } catch {
    console.error(USAGE);
    process.exit(2);
  }
}

const { sellers, kill } = readOptions();

async function demo({ stack, simulators: { stripe }, run, defer }: Stage): Promise<void> {
  const [period, taskQueue] = [`week-${run}`, `payouts-demo-${run}`];
  const pool = new Pool({ connectionString: stack.databaseUrl });
  defer(() => pool.end());
  await createEarningsTable(pool);
  await pool.query(
    `INSERT INTO earnings (period, seller_id, account, amount, currency)
     SELECT $1, 'seller-' || to_char(n, 'FM0000000'), CASE WHEN n % 50 = 7 THEN $3 ELSE 'acct' END || '_' || n,
            1000 + n % 9000, 'eur'
     FROM generate_series(1, $2::int) n`,
    [period, sellers, RESTRICTED_ACCOUNT],
  );

  const startWorker = () =>
    supervise(process.execPath, ['--import', 'tsx', 'examples/payout/worker.ts'], {
      name: 'The worker',
      ready: /The worker is ready/,
      env: { PAYOUT_TASK_QUEUE: taskQueue },
    });
  console.log('Starting the worker…');
  let worker = await startWorker();
  defer(() => worker.stop());
  const { connectionOptions, namespace } = loadClientConnectConfig();
  const temporal = new Client({ connection: await Connection.connect(connectionOptions), namespace });
  defer(() => temporal.connection.close());

  console.log(`\nPaying ${sellers} sellers. Stripe refuses the account of one in 50.`);
  const isMidway = (): boolean => stripe.requests('transfer').length >= sellers / 2;
  const midway = kill && stripe.fault({ on: 'transfer', when: isMidway, do: { hold: 'reply' } });
  const began = performance.now();
  const handle = await temporal.workflow.start<typeof payoutRun>('payoutRun', {
    workflowId: `payout-${period}`,
    taskQueue,
    args: [{ period }],
    // A worker that takes over must replay the page within one task. On a busy machine 10 s can be too little.
    workflowTaskTimeout: '1m',
  });
  const reporting = setInterval(() => {
    handle.query(progressQuery).then(
      ({ paid, failed, paying }) => console.log(`${paid} paid, ${failed} failed, ${paying.length} being paid`),
      () => console.log('No worker has answered the query for progress.'),
    );
  }, REPORT_EVERY_MS);

  const unlessWorkerDies = <T>(work: Promise<T>): Promise<T> =>
    Promise.race([work, worker.exited.then((error) => Promise.reject(error ?? new Error('The worker has stopped.')))]);
  if (midway) {
    await unlessWorkerDies(midway.reached);
    await worker.kill();
    midway.release();
    console.log('Killed the worker with SIGKILL while Stripe held back its answer to a transfer. Starting another…');
    worker = await startWorker();
  }
  const { paid, failed, failures } = await unlessWorkerDies(handle.result());
  const ms = performance.now() - began;
  clearInterval(reporting);
  console.log(`Done: ${paid} paid, ${failed} failed. The first failures:`, failures.slice(0, 3));

  const { rows } = await pool.query<{ account: string; amount: number; paid: boolean }>(
    'SELECT account, amount, paid FROM earnings WHERE period = $1',
    [period],
  );
  const payable = rows.filter(({ account }) => !account.startsWith(RESTRICTED_ACCOUNT));
  const transfers = stripe.effects('transfer');
  console.log(`\nStripe's own books: ${transfers.length} transfers, for ${payable.length} sellers who can be paid.`);
  assert.deepEqual(
    transfers.map(({ data, live }) => [data.destination, data.amount, live].join()).sort(),
    payable.map(({ account, amount }) => [account, amount, true].join()).sort(),
  );
  assert.deepEqual(
    rows.filter((row) => row.paid),
    payable,
  );
  assert.deepEqual([paid, failed], [payable.length, sellers - payable.length]);
  console.table(await costOf(temporal, pool, { taskQueue, sellers, ms }));
}

withStack(demo, QUICK_TEMPORAL);
