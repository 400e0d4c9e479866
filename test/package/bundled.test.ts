import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { supervise } from 'stepkey/dev';
import { startProvider } from '../../template/scripts/provider';
import { bundleOf } from '../support/bundle';
import { table } from '../support/conditions';
import { unique } from '../support/unique';

// Away from node_modules, so that a bundle has only itself.
const scratch = mkdtempSync(join(tmpdir(), 'stepkey-test-'));
const app = join(__dirname, 'bundled/app.mjs');
const node = (...args) => promisify(execFile)(process.execPath, args, { env: { ...process.env, NODE_PATH: '' } });
let provider, worker;

const esbuild = (entry, outfile, options) =>
  build({ entryPoints: [entry], outfile, bundle: true, minify: true, platform: 'node', ...options });

/** The copy that Temporal's worker brings. Minifying is left to esbuild, which is much quicker at it. */
function webpack(file, module) {
  const output = { path: dirname(file), filename: basename(file), module };
  const config = { entry: app, target: 'node', mode: 'production', optimization: { minimize: false }, output };
  const script = `require('webpack')(JSON.parse(process.argv[1]), (error, stats) => {
    if (error || stats.hasErrors()) throw error ?? stats.toString('errors-only');
  })`;
  return node('-e', script, JSON.stringify({ ...config, experiments: { outputModule: module } }));
}

beforeAll(async () => {
  provider = await startProvider();
  Object.assign(process.env, { STEPKEY_SCHEMA: unique(), STEPKEY_TASK_QUEUE: unique(), PROVIDER_URL: provider.url });

  // The worker is bundled too, with only Temporal's packages beside it.
  const [main, codePath] = [join(scratch, 'worker/main.cjs'), join(scratch, 'worker/sagas.js')];
  mkdirSync(join(scratch, 'worker/node_modules'), { recursive: true });
  symlinkSync(join(__dirname, '../../node_modules/@temporalio'), join(scratch, 'worker/node_modules/@temporalio'));
  writeFileSync(codePath, (await bundleOf(require.resolve('../../template/workflows'))).code);
  await esbuild(join(__dirname, 'bundled/worker.mjs'), main, { external: ['@temporalio/*'] });
  worker = await supervise(process.execPath, [main, codePath], { ready: /RUNNING/ });
});

afterAll(async () => {
  await worker?.kill();
  rmSync(scratch, { recursive: true });
});

const banner = { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" };

table(
  [['esbuild.cjs', (file) => esbuild(app, file)]],
  [
    ['esbuild.mjs', (file) => esbuild(app, file, { format: 'esm', banner })],
    ['webpack.cjs', (file) => webpack(file, false)],
    ['webpack.mjs', (file) => webpack(file, true)],
  ],
)('an application works as the one file %s', async (name, bundle) => {
  const [file, key] = [join(scratch, name), unique()];
  await bundle(file);
  const { stdout } = await node(file, key);
  const expected = { step: ['StepFailed', 'declined'], http: [1, 1], agent: 'failed', client: 'completed', style: 200 };
  expect(JSON.parse(stdout)).toEqual(expected);
  expect(provider.count('charges', key)).toEqual({ made: 1, standing: 1 });
});
