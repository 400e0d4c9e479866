import { parseRetryAfter } from 'stepkey/http';
import { type Period, Rejected, TryLater, Unclear } from 'stepkey/step';
import Stripe from 'stripe';
import { settings } from './settings';

/** A client for one send or lookup. */
export function stripe(signal: AbortSignal): Stripe {
  const { STRIPE_URL, STRIPE_SECRET_KEY } = settings('STRIPE_URL', 'STRIPE_SECRET_KEY');
  const { hostname, port, protocol } = new URL(STRIPE_URL);
  const secure = protocol === 'https:';
  return new Stripe(STRIPE_SECRET_KEY, {
    host: hostname,
    port: port || (secure ? 443 : 80),
    protocol: secure ? 'https' : 'http',
    // A retry inside the SDK would hide a send: its 429 or 401 would be read as "nothing happened".
    maxNetworkRetries: 0,
    // The default client repeats a reset even so, and takes no signal. This one does neither.
    httpClient: Stripe.createFetchHttpClient((url: string | URL | Request, init?: RequestInit) =>
      fetch(url, { ...init, signal, redirect: 'manual' }),
    ),
  });
}

/** Throws what a failed POST means. A 409, a 500, a key mismatch and a lost connection all stay unknown. */
export function classify(error: unknown): never {
  if (!(error instanceof Stripe.errors.StripeError)) throw error;
  const status = error.statusCode ?? 0;
  const retryAfter = parseRetryAfter(error.headers?.['retry-after']);
  // Stripe's own messages can quote the key or the request, so only its codes are passed on.
  const code = error.decline_code ?? error.code ?? error.rawType ?? 'no_answer';
  const message = `Stripe answered ${status || 'nothing'} (${code})`;

  if (wasRefusedAConnection(error)) throw new TryLater('Stripe refused the connection');
  if ([401, 403, 429].includes(status) || error.code === 'rate_limit') throw new TryLater(message, { retryAfter });
  if ([400, 402, 404].includes(status) && error.rawType !== 'idempotency_error') throw new Rejected(message, { code });
  throw new Unclear(message, { retryAfter });
}

const wasRefusedAConnection = ({ detail }: Stripe.errors.StripeError): boolean =>
  ((detail as Error | undefined)?.cause as NodeJS.ErrnoException | undefined)?.code === 'ECONNREFUSED';

/** Every item of a list, page after page. */
export async function* itemsOf<T>(list: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    for await (const item of list) yield item;
  } catch (error) {
    // Never `classify`: a refused listing says nothing about the payment.
    if (error instanceof Stripe.errors.StripeError)
      throw new Unclear(`Stripe answered ${error.statusCode ?? 'nothing'}`);
    throw error;
  }
}

/** Lists are not filtered by metadata, and search lags by up to an hour. So lookups list, and compare here. */
export async function withKey<T extends { metadata: Stripe.Metadata | null }>(
  list: AsyncIterable<T>,
  key: string,
): Promise<T[]> {
  const found: T[] = [];
  for await (const item of itemsOf(list)) if (item.metadata?.stepkey === key) found.push(item);
  return found;
}

/** Stripe counts in whole seconds. Both ends round up, so that periods which meet share no item and leave none out. */
export const createdIn = ({ from, to }: Period): Stripe.RangeQueryParam => ({
  gte: Math.ceil(from.getTime() / 1000),
  lt: Math.ceil(to.getTime() / 1000),
});
