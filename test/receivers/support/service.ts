import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const opened = [];
afterAll(() => Promise.all(opened.map((service) => service.close())));

/**
 * An HTTP service that makes an effect for every POST that it accepts, and logs each request as it arrives.
 * `answer(request)` may give `[status, headers]` to turn a request away, and may take its time.
 */
export class Service {
  log = [];
  effects = [];
  inFlight = 0;
  mostAtOnce = 0;
  latencyMs = 0;
  answer: (request) => unknown = () => undefined;

  server = createServer(async (incoming, response) => {
    const query = Object.fromEntries(new URL(incoming.url, this.url).searchParams);
    const request = { method: incoming.method, at: performance.now(), ...query };
    this.log.push(request);
    this.mostAtOnce = Math.max(this.mostAtOnce, ++this.inFlight);
    const [status, headers] = (await this.answer(request)) ?? [200];
    await sleep(this.latencyMs);
    if (status === 200 && request.method === 'POST') this.effects.push(request);
    this.inFlight -= 1;
    request.status = status;
    response.writeHead(status, { 'content-type': 'application/json', connection: 'close', ...headers });
    response.end(JSON.stringify(this.effects.filter(({ key }) => key === request.key).map(({ id }) => id)));
  });

  static async start() {
    const service = await new Service().listen();
    opened.push(service);
    return service;
  }

  async listen() {
    await once(this.server.listen(this.port ?? 0, '127.0.0.1'), 'listening');
    this.port = this.server.address().port;
    this.url = `http://127.0.0.1:${this.port}`;
    return this;
  }

  /** From now on, connections are refused. Those that are open get their answers. */
  stopListening = () => new Promise((resolve) => this.server.close(resolve));

  close() {
    this.server.closeAllConnections();
    return this.stopListening();
  }

  requests = (id) => this.log.filter((request) => request.id === id);
  made = () => this.effects.map(({ id }) => id).sort();

  /** The most requests that arrived within any stretch of `ms`. */
  mostWithin = (ms, log = this.log) =>
    Math.max(...log.map(({ at }) => log.filter((other) => other.at >= at && other.at < at + ms).length));
}

export const ids = (count, prefix = 'k') =>
  Array.from({ length: count }, (_, index) => `${prefix}${String(index).padStart(4, '0')}`);

export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}
