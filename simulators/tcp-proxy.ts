import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

export interface ProxyFault {
  /** Text in the request to strike, such as a function's name or `COMMIT`. `''` strikes any request. Or a test of the request. */
  when: string | ((request: Buffer) => boolean);
  /** At `request` the server has not heard it. At `answer` the server has acted, and the client has not heard. */
  at: 'request' | 'answer';
  /**
   * `cut` ends the connection. `hold` keeps it silent until `release()`. `half-open` does too, and until then also
   * hides from each end that the other has closed.
   */
  do: 'cut' | 'hold' | 'half-open';
  /** One by default. */
  times?: number;
}

/** A loopback proxy in front of the server at `url`, for a protocol of requests and answers in the clear. */
export async function startProxy(url: string) {
  let target: URL | undefined = new URL(url);
  const sockets = new Set<Socket>();
  const rules = new Set<Rule>();

  const server = createServer({ noDelay: true }, (client) => {
    if (!target) return void client.destroy();
    const upstream = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    let struck: Rule | undefined;
    let flowing = Promise.resolve();
    let hidesClose = false;

    const cut = () => [client, upstream].forEach((socket) => socket.destroy());
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on('error', () => undefined); // `close` follows
      socket.on('close', () => {
        sockets.delete(socket);
        if (hidesClose) void flowing.then(cut);
        else cut();
      });
    }

    const pass = (chunk: Buffer, to: Socket, stage: ProxyFault['at']) => {
      if (struck?.at === stage) {
        struck.strike();
        if (struck.do === 'cut') return cut();
        hidesClose = struck.do === 'half-open';
        const { released } = struck;
        [flowing, struck] = [flowing.then(() => released), undefined];
      }
      void flowing.then(() => to.writable && to.write(chunk));
    };
    client.on('data', (chunk) => {
      struck ??= [...rules].find((rule) => rule.takes(chunk));
      pass(chunk, upstream, 'request');
    });
    upstream.on('data', (chunk) => pass(chunk, client, 'answer'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: Object.assign(new URL(url), { host: `127.0.0.1:${(server.address() as AddressInfo).port}` }).href,
    /** `reached` resolves once the fault has struck `times` times. */
    fault(fault: ProxyFault) {
      const rule = ruleFor(fault);
      rules.add(rule);
      return { reached: rule.reached, release: () => (rules.delete(rule), rule.release()) };
    },
    /** Breaks every connection. New ones go to the server at `url`, or with none, are broken too. */
    pointAt(url: string | undefined) {
      target = url === undefined ? undefined : new URL(url);
      sockets.forEach((socket) => socket.destroy());
    },
    async close() {
      sockets.forEach((socket) => socket.destroy());
      await once(server.close(), 'close');
    },
  };
}

type Rule = ReturnType<typeof ruleFor>;

function ruleFor({ times = 1, when, ...fault }: ProxyFault) {
  let [taken, strikes] = [0, 0];
  let arrive: () => void, release: () => void;
  return {
    ...fault,
    reached: new Promise<void>((resolve) => (arrive = resolve)),
    released: new Promise<void>((resolve) => (release = resolve)),
    release: () => release(),
    takes: (chunk: Buffer) => (typeof when === 'string' ? chunk.includes(when) : when(chunk)) && taken++ < times,
    strike: () => ++strikes === times && arrive(),
  };
}
