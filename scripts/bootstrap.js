// Makes a bare clone ready to run. It runs before anything is installed, so it uses Node's own modules only.
const { spawnSync } = require('child_process');
const { existsSync, readFileSync } = require('fs');
const { join } = require('path');

const root = join(__dirname, '..');
const read = (...path) => JSON.parse(readFileSync(join(root, ...path), 'utf8'));
const manifest = read('package.json');

function fail(message) {
  console.error(message);
  process.exit(1);
}

function checkNode() {
  const oldest = manifest.engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(oldest, 'en', { numeric: true }) < 0) {
    fail(`stepkey needs Node ${oldest} or later, and this is ${process.versions.node}. See https://nodejs.org.`);
  }
}

function installedVersion(path) {
  return existsSync(join(root, path, 'package.json')) ? read(path, 'package.json').version : undefined;
}

function dependenciesAreCurrent() {
  const declared = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies });
  const locked = Object.entries(read('package-lock.json').packages).filter(([path, { optional }]) => path && !optional);
  return (
    // npm writes this file last, so an interrupted install lacks it.
    existsSync(join(root, 'node_modules/.package-lock.json')) &&
    declared.every((name) => installedVersion(`node_modules/${name}`)) &&
    locked.every(([path, { version }]) => installedVersion(path) === version)
  );
}

function npm(progress, ...args) {
  console.error(progress);
  // Onto standard error, so that standard output belongs to the command that follows.
  const { status, error } = spawnSync('npm', args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (status !== 0) fail(`\`npm ${args.join(' ')}\` failed: ${error ? error.message : 'its output is above'}.`);
}

checkNode();
if (!dependenciesAreCurrent()) {
  // npm warns that some development tools ask for a newer Node, though they run on this one. No package needs its
  // install script, and ours is the build, which comes next.
  const quietly = ['--loglevel=error', '--no-audit', '--no-fund', '--no-update-notifier', '--ignore-scripts'];
  npm('Installing dependencies…', 'install', '--include=dev', '--no-save', ...quietly);
}
npm('Building…', 'run', '--silent', 'build');
