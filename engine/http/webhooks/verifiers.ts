import { InvalidInput } from '../../core/errors';
import { parseExactly } from '../numbers';

/** What a verifier returns. */
export interface Verified<Event> {
  /** The same on every delivery of this event, and covered by the signature. */
  id: string;
  event: Event;
}

/** Checks a delivery's signature and age over its raw body, and throws if either is wrong. */
export type Verifier<Event> = (body: Buffer, headers: Headers) => Verified<Event> | Promise<Verified<Event>>;

/**
 * Returns a verifier for Standard Webhooks and Svix. Give it a `Webhook` from the `standardwebhooks` or `svix` package.
 *
 * @example
 * const verify = standardWebhooks(new Webhook(secret));
 */
export function standardWebhooks(library: {
  verify(body: Buffer, headers: Record<string, string>): unknown;
}): Verifier<unknown> {
  return async (body, headers) => {
    const prefix = headers.has('webhook-id') ? 'webhook' : 'svix';
    const header = (name: string): string => headers.get(`${prefix}-${name}`) ?? '';
    // One set of names only: a library that knows both might verify another id than the one used here.
    const signed = Object.fromEntries(
      ['id', 'timestamp', 'signature'].map((name) => [`webhook-${name}`, header(name)]),
    );
    if ((await library.verify(body, signed)) === false) throw new Error('The signature does not match.');
    // Not the library's result: some give none, and the others round long ids.
    return { id: header('id'), event: parseExactly(body.toString()) };
  };
}

/** Each of these happens to an object once, so a second event of that type about it is a duplicate. */
const ONCE_PER_OBJECT = [
  'charge.succeeded',
  'checkout.session.async_payment_succeeded',
  'checkout.session.completed',
  'customer.subscription.created',
  'customer.subscription.deleted',
  'payment_intent.canceled',
  'payment_intent.succeeded',
  'refund.created',
  'refund.failed',
];

interface StripeEvent {
  id: string;
  type: string;
  data: { object: object };
}

/**
 * Returns a verifier for Stripe's webhooks. Give it a Stripe client or the `Stripe` class, and the signing secret.
 *
 * @example
 * const verify = stripeWebhooks(Stripe, process.env.STRIPE_WEBHOOK_SECRET);
 */
export function stripeWebhooks<Event extends StripeEvent>(
  stripe: { webhooks: { constructEvent(body: Buffer, signature: string, secret: string): Event } },
  secret: string | undefined,
  {
    oncePerObject = ONCE_PER_OBJECT,
  }: {
    /**
     * Event types that are handled once for each object, since Stripe can report one change under two event ids.
     * Default: those that happen to an object only once, such as `charge.succeeded`.
     */
    oncePerObject?: string[];
  } = {},
): Verifier<Event> {
  if (!secret) throw new InvalidInput("The webhook's signing secret is empty. Give the endpoint's whsec_… value.");
  return (body, headers) => {
    const event = stripe.webhooks.constructEvent(body, headers.get('stripe-signature') ?? '', secret);
    const object = oncePerObject.includes(event.type) ? event.data.object : {};
    return { id: 'id' in object ? `${event.type} ${String(object.id)}` : event.id, event };
  };
}
