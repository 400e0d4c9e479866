import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { exhaustively } from '../support/conditions';

// The script ends by itself only if the kit leaves nothing open.
exhaustively(() => {
  test('under no runner, a sweep starts servers of its own, ignores the environment, and lets the process end', async () => {
    const env = {
      ...process.env,
      DATABASE_URL: 'postgres://127.0.0.1:not-a-port',
      TEMPORAL_ADDRESS: '127.0.0.1:not-a-port',
      TEMPORAL_NAMESPACE: 'not-to-be-used',
      TEMPORAL_API_KEY: 'not-to-be-used',
    };
    const script = require.resolve('./script');
    const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', script], {
      env,
      timeout: 170_000,
    });
    expect(stdout).toMatch(/charge +│ once/);
  }, 180_000);
});
