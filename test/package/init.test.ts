import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { finish, launch, ROOT, stepkey } from '../cli/run';
import { table } from '../support/conditions';

const scratch = mkdtempSync(join(tmpdir(), 'stepkey-test-'));
const installed = join(scratch, 'node_modules/stepkey');
const runInit = (cwd) => finish(launch('node', [join(installed, 'dist/engine/cli/main.js'), 'init'], { cwd }));

// As npx leaves it.
beforeAll(() => {
  for (const part of ['package.json', 'dist/engine', 'template'])
    cpSync(join(ROOT, part), join(installed, part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(installed, 'node_modules'));
  writeFileSync(join(scratch, 'package.json'), JSON.stringify({ dependencies: { stepkey: 'file:stepkey.tgz' } }));
});
afterAll(() => rmSync(scratch, { recursive: true }));

const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true })
      .filter((file) => statSync(join(folder, file)).isFile())
      .map((file) => [file, readFileSync(join(folder, file), 'utf8')]),
  );
const template = filesIn(join(ROOT, 'template'));

/** Runs init in a project with these files, and checks that a second run changes nothing. */
async function init(own = {}) {
  const cwd = mkdtempSync(join(scratch, 'project-'));
  for (const [file, text] of Object.entries(own)) {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), text);
  }
  const first = await runInit(cwd);
  const files = filesIn(cwd);
  const second = await runInit(cwd);
  expect([second.code, filesIn(cwd)]).toEqual([first.code, files]);
  expect(second.out).not.toContain('Added');
  return { ...first, files, manifest: () => JSON.parse(files['package.json'].trim()) };
}

test.concurrent('an empty folder gets the application, and depends on the copy of stepkey that made it', async () => {
  const { files, manifest } = await init();
  expect(files).toMatchObject({ ...template, '.gitignore': 'node_modules/\n.stepkey/\n' });
  expect(Object.keys(manifest().scripts)).toEqual(['start', 'dev', 'test', 'typecheck']);
  expect(manifest().dependencies.stepkey).toBe('file:../stepkey.tgz');
  expect(manifest().dependencies).not.toHaveProperty(['@modelcontextprotocol/server']);
});

test.concurrent("a project's own scripts, versions, layout and files stay as they are", async () => {
  const lines = [
    '\ufeff{',
    '\t"scripts": {',
    '\t\t"start" : "node app.js"',
    '\t},',
    '\t"devDependencies": { "zod": "4.6.7", "@temporalio/worker": "1.28.0" },',
    '\t"files": ["a", "\\u0062"]',
    '}',
  ];
  const own = { 'tsconfig.json': '// mine\n{}', 'test/mine.ts': '', '.gitignore': '/node_modules\r\nout' };
  const { files, manifest, out } = await init({ ...own, 'package.json': lines.join('\r\n') });

  expect(files).toMatchObject({ ...template, ...own, '.gitignore': '/node_modules\r\nout\r\n.stepkey/\r\n' });
  for (const line of lines) expect(files['package.json']).toContain(line.replace(/ },$/, ''));
  expect(files['package.json']).not.toMatch(/[^\r]\n|\n |\n$/);
  expect(manifest().scripts).toMatchObject({ start: 'node app.js', 'stepkey:start': expect.any(String) });
  expect(manifest().dependencies).toMatchObject({ '@temporalio/client': '1.28.0' });
  expect(manifest().dependencies).not.toHaveProperty('zod');
  expect(out).toMatch(/Left as they were:[^]*script start[^]*dependency zod[^]*tsconfig.json[^]*run stepkey:start/);
});

test.concurrent("npm's placeholder for a test gives way, and its implied start does not", async () => {
  const scripts = { test: 'echo "Error: no test specified" && exit 1' };
  const { manifest } = await init({ 'package.json': JSON.stringify({ scripts }), 'server.js': '' });
  expect(manifest().scripts.test).toContain('sweep');
  expect(manifest().scripts).not.toHaveProperty('start');
});

table(['workflows/index.ts'], ['client', 'stepkey.config.js'])(
  'the application makes way for a file %s',
  async (file) => {
    const { files, manifest } = await init({ [file]: 'mine' });
    const aside = Object.keys(template).map((name) => `stepkey-app/${name}`);
    expect(Object.keys(files).sort()).toEqual([file, '.gitignore', 'package.json', ...aside].sort());
    expect(files[file]).toBe('mine');
    expect(manifest().scripts.start).toContain('cd stepkey-app');
  },
);

test.concurrent("edits to an earlier run's files are kept", async () => {
  const edited = { 'test/booking.sweep.ts': 'edited', 'workflows/index.ts': 'edited' };
  expect((await init(edited)).files).toMatchObject({ ...template, ...edited });
});

test.concurrent(
  "an earlier run's worker keeps its own settings, and a renamed config is not written again",
  async () => {
    const earlier = { 'test/booking.sweep.ts': 'edited', 'workers/main.ts': 'pages someone' };
    expect((await init(earlier)).files['stepkey.config.ts']).toContain('defineConfig({})');
    expect((await init({ ...earlier, 'stepkey.config.mjs': '' })).files).not.toHaveProperty(['stepkey.config.ts']);
  },
);

table(['{"a": 1,}'], ['[]', '{"scripts": "x"}', ''])('a package.json of %j stops it', async (text) => {
  const { code, err, files } = await init({ 'package.json': text });
  expect([code, files]).toEqual([2, { 'package.json': text }]);
  expect(err).toContain('package.json is not valid');
});

test.concurrent("a checkout, which has its own copy of Temporal's SDK, refuses and writes nothing", async () => {
  const cwd = mkdtempSync(join(scratch, 'project-'));
  expect(await stepkey(['init'], { cwd })).toMatchObject({ code: 4, err: expect.stringContaining('npm pack') });
  expect(filesIn(cwd)).toEqual({});
});
