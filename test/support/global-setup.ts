import { mkdir, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { disposable } from '../../engine/dev/guard';
import { startStack } from '../../engine/entry/dev';
import { forgetOwnServers } from '../../scripts/own-servers';
import { QUICK_TEMPORAL } from '../../simulators/quick-temporal';

/** Inside node_modules, so that what is built there finds this checkout's dependencies. */
const CACHE = join(__dirname, '../../node_modules/.cache/stepkey');

/** One PostgreSQL, one Temporal and one folder for what the files share, for the whole run. */
export default async function setUp() {
  forgetOwnServers();
  const stack = await startStack({
    ...QUICK_TEMPORAL,
    databaseUrl: process.env.TEST_DATABASE_URL,
    temporalAddress: process.env.TEST_TEMPORAL_ADDRESS,
  });
  await mkdir(CACHE, { recursive: true });
  const scratch = disposable(await mkdtemp(join(CACHE, 'run-')));
  Object.assign(process.env, stack.env, { TEST_SCRATCH: scratch.path });
  Object.assign(globalThis, { stack, scratch });
}
