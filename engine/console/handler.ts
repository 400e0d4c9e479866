// Between node:http's messages and the console's routes.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Sagas } from '../client/connect';
import { InvalidInput } from '../core/errors';
import { messageOf } from '../core/text';
import { consoleApp } from './app';
import { type Authorize, personOf } from './person';

export interface ConsoleOptions<Request = IncomingMessage> {
  /** A client. Connect it with `steps`, so that an output which a person gives can be checked. */
  sagas: Sagas;
  /** Called for every request. It returns the person's name, or a `Person`, or nothing to refuse. */
  authorize: Authorize<Request>;
  /** Gets the errors that the page does not explain, such as one from `authorize`. Default: `console.error`. */
  onError?: ((error: unknown) => void) | undefined;
}

/** Room for the largest output that a step may have, as a form encodes it. */
const MOST_BYTES = 2 ** 21;

/**
 * Returns the web console as a handler for Express or `node:http`, which can be mounted under any path.
 *
 * @example
 * app.use('/sagas', consoleHandler({ sagas, authorize: userOf }));
 */
export function consoleHandler<Request extends IncomingMessage = IncomingMessage>({
  sagas,
  authorize,
  onError = (error) => console.error(`The stepkey console failed: ${messageOf(error)}`),
}: ConsoleOptions<Request>): (request: Request, response: ServerResponse) => void {
  if (typeof authorize !== 'function') {
    throw new InvalidInput(
      "The console needs authorize: a function that returns the person's name, or nothing to refuse.",
    );
  }
  if (typeof sagas?.overview !== 'function')
    throw new InvalidInput('The console needs sagas: what connect() resolves to.');
  const app = consoleApp(sagas, onError);

  async function serve(request: Request, response: ServerResponse): Promise<void> {
    const answer = await app.fetch(toFetch(request), {
      identify: async () => personOf(await authorize(request)),
      readForm: () => readForm(request),
    });
    const body = Buffer.from(await answer.arrayBuffer());
    // `authorize` may have answered already, with a redirect to a login page.
    if (!response.headersSent) response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(body);
  }
  return (request, response) =>
    void serve(request, response).catch((error: unknown) => {
      response.destroy();
      onError(error);
    });
}

/** With only what the routes go by. */
function toFetch({ url = '', method = 'GET', headers }: IncomingMessage): globalThis.Request {
  const query = url.includes('?') ? url.slice(url.indexOf('?')) : '';
  const wanted = { ...headers, host: headers.host ?? headers[':authority'] } as Record<string, unknown>;
  const passed = ['host', 'origin', 'sec-fetch-site', 'content-type'].filter((name) => wanted[name]);
  return new Request(`http://console.invalid/${query}`, {
    // Fetch refuses to make a request with some methods, and no route takes any other.
    method: ['GET', 'HEAD', 'POST'].includes(method) ? method : 'OPTIONS',
    headers: passed.map((name) => [name, String(wanted[name])] as [string, string]),
  });
}

/** From the request, or from what a parser in front has made of it. No field of ours is repeated or nested. */
async function readForm(request: IncomingMessage & { body?: unknown }): Promise<Record<string, string>> {
  const body = request.readableDidRead || request.readableEnded ? request.body : await readBody(request);
  if (body === undefined)
    throw new Error('Something in front has read the form, and left no request.body. Mount the console before it.');
  const fields =
    typeof body === 'string' || Buffer.isBuffer(body)
      ? [...new URLSearchParams(body.toString())]
      : Object.entries(body ?? {});
  return Object.fromEntries(fields.filter(([, value]) => typeof value === 'string'));
}

async function readBody(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of request as AsyncIterable<Buffer>)
    if ((length += chunk.length) <= MOST_BYTES) chunks.push(chunk);
  if (length > MOST_BYTES) throw new InvalidInput('The form is over the limit of 2 MiB. Go back, and shorten it.');
  return Buffer.concat(chunks);
}
