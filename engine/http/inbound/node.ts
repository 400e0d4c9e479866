import type { IncomingMessage, ServerResponse } from 'node:http';
import { webhookEndpoint, type WebhookHandler, type WebhookOptions } from '../webhooks/deliveries';
import { type Endpoint, type EndpointOptions, report } from './endpoint';
import { toIncoming, toReply, writeReply } from './node-messages';
import { failed } from './problem';
import { type IdempotencyOptions, requestEndpoint, type RequestHandler } from './requests';

/**
 * Wraps a handler for Express or `node:http`, so that it takes effect once for each `Idempotency-Key`. The handler
 * returns a `Response`, which is stored and replayed to any repeat.
 *
 * @example
 * const addNote = idempotent({ ledger, scope: userOf, transaction: true }, async (_, { tx, body }) => {
 *   const { rows } = await tx.query('INSERT INTO notes (text) VALUES ($1) RETURNING id', [body.toString()]);
 *   return Response.json(rows[0], { status: 201 });
 * });
 * app.post('/notes', addNote);
 */
export const idempotent = <Req extends IncomingMessage = IncomingMessage, InTransaction extends boolean = false>(
  options: IdempotencyOptions<Req, InTransaction>,
  handler: RequestHandler<Req, InTransaction>,
) => nodeHandler(requestEndpoint(options, handler), options);

/**
 * Returns a handler for Express or `node:http` that verifies a webhook, and commits the work of `handler` once for each
 * event. The signature covers the raw bytes, so mount it before any JSON parser.
 *
 * @example
 * const onEvent = webhook({ ledger, scope: 'stripe', verify }, async (event, { tx }) => {
 *   await tx.query('INSERT INTO events (type) VALUES ($1)', [event.type]);
 * });
 * app.post('/stripe', onEvent);
 */
export const webhook = <Event>(options: WebhookOptions<Event>, handler: WebhookHandler<Event>) =>
  nodeHandler<IncomingMessage>(webhookEndpoint(options, handler), options);

function nodeHandler<Req extends IncomingMessage>(endpoint: Endpoint<Req>, options: EndpointOptions) {
  return async (req: Req, res: ServerResponse, next?: (error: unknown) => void): Promise<void> => {
    try {
      writeReply(res, await toReply(await endpoint(toIncoming(req), req)));
    } catch (error) {
      // Express would take a falsy error for none, and go on to the next route.
      if (next && error) return next(error);
      report(options, error);
      if (!res.headersSent) writeReply(res, await toReply(failed()));
    }
  };
}
