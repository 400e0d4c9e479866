// `npm start` runs six orders on a local stack and stops. `npm run dev` passes --keep, and leaves the stack up.
import { connect } from 'stepkey/client';
import { serveConsole } from 'stepkey/console';
import config from '../stepkey.config';
import { runOrders } from './demo-orders';
import { withStack } from './with-stack';

// Only `dev` keeps its data, so `start` also works beside it.
const keep = process.argv.includes('--keep');

withStack(
  async ({ stack, simulators, run, taskQueue, launch, defer }) => {
    // The worker puts the config before the environment, which is all that keeps real orders from the simulators.
    if (config.databaseUrl || config.pool || config.address || config.taskQueue) {
      throw new Error(
        'The demo needs its own queue. Move the servers and taskQueue of stepkey.config.ts to variables.',
      );
    }
    console.log('Starting the worker…');
    let showLog = false;
    await launch('workers/main.ts', {
      name: 'The worker',
      ready: /The worker is ready/,
      log: (line) => showLog && console.log(`[worker] ${line}`),
    });
    const sagas = await connect({ ...config, taskQueue });
    defer(sagas.close);

    await runOrders(sagas, simulators, run);
    if (!keep) return;

    const served = await serveConsole({ sagas });
    defer(served.close);
    showLog = true;
    console.log(`\nThe stack is up. Ctrl-C stops it.\n  Console:     ${served.url}`);
    console.log(`  Temporal UI: ${stack.uiUrl ?? 'that of your own server'}`);
    console.log('  Try:         npm run order -- --id A-17 --total 4200\n               npx stepkey list');
    await new Promise(() => undefined);
  },
  { keep },
);
