import type { IncomingMessage } from 'node:http';
import { webhookEndpoint, type WebhookHandler, type WebhookOptions } from '../webhooks/deliveries';
import type { Endpoint } from './endpoint';
import { toIncoming, toReply } from './node-messages';
import { type IdempotencyOptions, requestEndpoint, type RequestHandler } from './requests';

// The parts of Fastify that are used, so that stepkey need not depend on it.
interface FastifyRequest {
  raw: IncomingMessage;
  body?: unknown;
}
interface FastifyReply {
  code(status: number): unknown;
  header(name: string, value: string): unknown;
  send(body?: never): unknown;
}
interface FastifyApp {
  removeAllContentTypeParsers(): void;
  addContentTypeParser(type: string, parser: () => Promise<undefined>): void;
  post(path: string, handler: (request: FastifyRequest, reply: FastifyReply) => Promise<unknown>): unknown;
}

/**
 * As `idempotent`, for a Fastify route.
 *
 * @example
 * fastify.post(
 *   '/notes',
 *   idempotentFastify({ ledger, scope: userOf }, ({ body }) => saveNote(body)),
 * );
 */
export const idempotentFastify = <Req extends FastifyRequest = FastifyRequest, InTransaction extends boolean = false>(
  options: IdempotencyOptions<Req, InTransaction>,
  handler: RequestHandler<Req, InTransaction>,
) => fastifyHandler(requestEndpoint(options, handler));

/**
 * As `webhook`, in the form of a Fastify plugin. Register it with the webhook's path as its `prefix`.
 *
 * @example
 * await fastify.register(webhookFastify({ ledger, scope: 'stripe', verify }, recordEvent), { prefix: '/stripe' });
 */
export function webhookFastify<Event>(options: WebhookOptions<Event>, handler: WebhookHandler<Event>) {
  const route = fastifyHandler<FastifyRequest>(webhookEndpoint(options, handler));
  return async (app: FastifyApp): Promise<void> => {
    // The signature covers the raw bytes, so they are left unread. This holds only inside the plugin.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('*', async () => undefined);
    app.post('/', route);
  };
}

function fastifyHandler<Req extends FastifyRequest>(endpoint: Endpoint<Req>) {
  return async (request: Req, reply: FastifyReply): Promise<unknown> => {
    const { status, headers, body } = await toReply(await endpoint(toIncoming(request.raw, request), request));
    reply.code(status);
    for (const [name, value] of headers) reply.header(name, value);
    return reply.send((body.length > 0 ? body : undefined) as never);
  };
}
