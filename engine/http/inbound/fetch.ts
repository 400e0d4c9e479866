import { InvalidInput } from '../../core/errors';
import { webhookEndpoint, type WebhookHandler, type WebhookOptions } from '../webhooks/deliveries';
import { readMessage } from './body';
import type { Endpoint } from './endpoint';
import { type IdempotencyOptions, requestEndpoint, type RequestHandler } from './requests';

interface HonoRequest {
  raw: Request;
  bodyCache: object;
  arrayBuffer(): Promise<ArrayBuffer>;
}

/** A `Request`, or Hono's context. */
type FetchSource = Request | { req: HonoRequest };

/**
 * As `idempotent`, for Hono, Next.js and other Fetch-style servers. Any further arguments from the server, such as
 * Next.js's `{ params }`, follow the handler's context.
 *
 * @example
 * const scope = (request: Request) => userOf(request);
 * export const POST = idempotentFetch({ ledger, scope }, async (request) => saveNote(await request.json()));
 */
export const idempotentFetch = <
  Source extends FetchSource = Request,
  InTransaction extends boolean = false,
  Rest extends unknown[] = [],
>(
  options: IdempotencyOptions<Source, InTransaction, Rest>,
  handler: RequestHandler<Source, InTransaction, Rest>,
) => fetchHandler(requestEndpoint(options, handler));

/**
 * As `webhook`, for Hono, Next.js and other Fetch-style servers.
 *
 * @example
 * export const POST = webhookFetch({ ledger, scope: 'stripe', verify }, recordEvent);
 */
export const webhookFetch = <Event, Rest extends unknown[] = []>(
  options: WebhookOptions<Event>,
  handler: WebhookHandler<Event, Rest>,
) => fetchHandler<FetchSource, Rest>(webhookEndpoint(options, handler));

function fetchHandler<Source extends FetchSource, Rest extends unknown[]>(endpoint: Endpoint<Source, Rest>) {
  return (source: Source, ...rest: Rest): Promise<Response> => {
    const given: FetchSource = source;
    const request = 'req' in given ? given.req.raw : given;
    const { pathname, search } = new URL(request.url);

    async function read(limit: number): Promise<Buffer> {
      // A copy, so that the handler can still read the request.
      if (!request.bodyUsed) return readMessage(limit, request.clone());
      if ('req' in given) return readAgain(given.req);
      throw new InvalidInput("The request's body has already been read. Have the earlier code read request.clone().");
    }
    return endpoint(
      { method: request.method, target: pathname + search, headers: request.headers, read },
      source,
      ...rest,
    );
  };
}

/** Hono keeps what its validators have read. */
async function readAgain(req: HonoRequest): Promise<Buffer> {
  // It would rebuild the form around a random boundary, and every retry would be told to use a new key.
  if ('formData' in req.bodyCache && !('arrayBuffer' in req.bodyCache)) {
    throw new InvalidInput('c.req.formData() has taken the bytes of the body. Call c.req.arrayBuffer() before it.');
  }
  return Buffer.from(await req.arrayBuffer());
}
