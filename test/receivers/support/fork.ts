import { fork } from 'node:child_process';
import { once } from 'node:events';

const children = [];
afterAll(() => children.forEach((child) => child.kill('SIGKILL')));

/** See process.js. `told` has every call of a worker's `onAttention`. */
export async function forkProcess(options) {
  const child = fork(require.resolve('./process.js'), [JSON.stringify(options)], { execArgv: [] });
  children.push(child);
  const told = [];
  await once(child, 'message');
  child.on('message', ({ attention }) => attention && told.push(attention));
  return { told, signal: (name) => child.kill(name), call: (ids) => (child.send(ids), once(child, 'message')) };
}
