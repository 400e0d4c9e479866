import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

export const ROOT = join(__dirname, '../..');
export const BIN = join(ROOT, 'dist/engine/cli/main.js');
export const PROJECT = join(__dirname, 'project');
/** For a command that needs none of the project's code. Loading a config is a third of what a command costs. */
export const NO_PROJECT = { cwd: tmpdir() };

export const launch = (program, args, { cwd = PROJECT, env = {} } = {}) =>
  spawn(program, args, { cwd, env: { ...process.env, ...env } });

export async function finish(child, stdin = '') {
  child.stdin.on('error', () => {}); // it may end without reading
  child.stdin.end(stdin);
  const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, out, err };
}

export const stepkey = (args, options = {}) => finish(launch(BIN, args, options), options.stdin);

/** A line as a person would paste it. */
export const shell = (line, options = {}) => finish(launch('sh', ['-c', line], options));

export const jsonLines = (out) => out.trimEnd().split('\n').map(JSON.parse);
