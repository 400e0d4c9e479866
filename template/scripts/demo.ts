// Runs two bookings on a local PostgreSQL and Temporal. With --keep, it then leaves everything up until Ctrl-C.
import { randomUUID } from 'node:crypto';
import { connect } from 'stepkey/client';
import { serveConsole } from 'stepkey/console';
import { startStack, supervise, type SuperviseOptions } from 'stepkey/dev';
import config from '../stepkey.config.js';
import { startProvider } from './provider.js';

const keep = process.argv.includes('--keep');

async function main() {
  console.log('Starting PostgreSQL, Temporal and the worker…');
  const stack = await startStack({
    databaseUrl: config.databaseUrl,
    temporalAddress: config.address,
    ...(keep && { dataDir: '.stepkey', ui: true }),
  });
  const provider = await startProvider();
  // A queue of its own, so that no real saga on a server of yours can reach the stand-in.
  const env = { ...stack.env, PROVIDER_URL: provider.url, STEPKEY_TASK_QUEUE: 'booking-demo' };
  if (config.taskQueue && (config.pool || !stack.postgres || !stack.temporal)) {
    throw new Error("On your own servers, the config's taskQueue may have real sagas. Use STEPKEY_TASK_QUEUE instead.");
  }
  await stack.publish(env);

  const launch = (args: string[], options: SuperviseOptions) =>
    supervise(process.execPath, ['--import', 'tsx', ...args], { name: args[0], env, ...options });
  let showLog = false;
  const worker = await launch(['workers/main.ts'], {
    ready: /The worker is ready/,
    log(line) {
      const needsPerson = line.includes('needs a person');
      if (showLog || needsPerson) console.log(line);
      if (needsPerson && !keep) exitOn(new Error('To look into it with npx stepkey, use the dev script.'));
    },
  });
  void worker.exited.then(exitOn);

  for (const show of ['hamlet', 'sold-out']) {
    const bookingId = randomUUID().slice(0, 8);
    const client = await launch(['client/book.ts', bookingId, show], { log: console.log });
    exitOn(await client.exited);
    for (const kind of ['charges', 'seats'] as const) {
      const { made, standing } = provider.count(kind, bookingId);
      console.log(`  ${kind} at the provider: ${made} made, ${standing} standing`);
    }
  }

  if (keep) {
    Object.assign(process.env, env);
    const sagas = await connect(config);
    const served = await serveConsole({ sagas });
    showLog = true;
    console.log(`Up until Ctrl-C.\n  Console:     ${served.url}`);
    console.log(`  Temporal UI: ${stack.uiUrl ?? 'that of your own server'}`);
    console.log(`In ${process.cwd()}, try:\n  npx tsx client/book.ts B-1 hamlet\n  npx stepkey list`);
    await new Promise((resolve) => process.on('SIGINT', resolve));
    showLog = false;
    await served.close();
    await sagas.close();
  }
  await worker.stop();
  await stack.stop();
}

/** The servers and the worker end with this process. */
function exitOn(error: Error | undefined) {
  if (!error) return;
  console.error(error.message);
  process.exit(1);
}

main().catch(exitOn);
