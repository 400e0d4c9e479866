import { once } from 'node:events';
import { createServer } from 'node:http';

const servers = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

/** Serves `handler` on loopback until the file's tests end, and gives its origin. */
export async function listen(handler) {
  const server = createServer(handler);
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}
