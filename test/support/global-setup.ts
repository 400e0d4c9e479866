import { mkdir, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { disposable } from '../../engine/dev/guard';
import { startStack } from '../../engine/entry/dev';
import { forgetOwnServers } from '../../scripts/own-servers';
import { QUICK_TEMPORAL } from '../../simulators/quick-temporal';
import { bundleAll } from './bundle';

/** Inside node_modules, so that what is built there finds this checkout's dependencies. */
const CACHE = join(__dirname, '../../node_modules/.cache/stepkey');

/** One PostgreSQL, one Temporal and one folder for what the files share, for the whole run. */
export default async function setUp() {
  forgetOwnServers();
  await mkdir(CACHE, { recursive: true });
  const scratch = disposable(await mkdtemp(join(CACHE, 'run-')));
  process.env.TEST_SCRATCH = scratch.path;
  const { TEST_DATABASE_URL: databaseUrl, TEST_TEMPORAL_ADDRESS: temporalAddress } = process.env;
  // Webpack has the core that a starting Temporal leaves idle.
  const [stack] = await Promise.all([startStack({ ...QUICK_TEMPORAL, databaseUrl, temporalAddress }), bundleAll()]);
  Object.assign(process.env, stack.env);
  Object.assign(globalThis, { stack, scratch });
}
