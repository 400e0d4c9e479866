import { z } from 'zod';
import { newId } from '../base/ids';
import type { Received, Reply } from '../base/service';
import { type Outcome, PAYMENT_METHODS, type PaymentMethod } from './payment-methods';
import { Amount, failure, Limit, ListQuery, Metadata, missing, nowInSeconds, ok, page } from './wire';

/** Strict, as Stripe is. So `payment_method_types`, which its API has dropped, is refused. */
const NewIntent = z
  .strictObject({
    amount: Amount,
    currency: z.string().length(3).toLowerCase(),
    payment_method: z.string(),
    confirm: z.stringbool().default(false),
    capture_method: z.enum(['automatic', 'automatic_async', 'manual']).default('automatic_async'),
    customer: z.string().nullable().default(null),
    description: z.string().nullable().default(null),
    metadata: Metadata,
    off_session: z.stringbool().optional(),
    error_on_requires_action: z.stringbool().optional(),
    return_url: z.url().optional(),
    allowed_payment_method_types: z.array(z.string()).optional(),
    automatic_payment_methods: z
      .strictObject({ enabled: z.stringbool(), allow_redirects: z.enum(['always', 'never']).optional() })
      .optional(),
  })
  .refine(
    // Automatic payment methods are on unless the request turns them off.
    (params) => !params.error_on_requires_action || params.automatic_payment_methods?.enabled === false,
    'error_on_requires_action cannot be used with automatic payment methods',
  );

const Capture = z.strictObject({ amount_to_capture: Amount.optional(), metadata: Metadata });

const METADATA_QUERY = /^metadata\[(['"])(.+?)\1\]:(['"])([^'"]*)\3$/;
const Search = z.strictObject({
  query: z.string().regex(METADATA_QUERY, "The simulator searches only by metadata['name']:'value'"),
  limit: Limit,
  page: z.coerce.number().int().min(0).default(0),
});

type Intent = Pick<
  z.infer<typeof NewIntent>,
  'amount' | 'capture_method' | 'currency' | 'customer' | 'description' | 'metadata'
> & {
  id: string;
  object: 'payment_intent';
  created: number;
  status:
    `requires_${'confirmation' | 'action' | 'payment_method' | 'capture'}` | 'processing' | 'succeeded' | 'canceled';
  payment_method: string | null;
  amount_capturable: number;
  amount_received: number;
  latest_charge: string | null;
  last_payment_error: object | null;
};

interface Payment {
  intent: Intent;
  method: PaymentMethod;
  key: string | undefined;
  searchableAt: number;
}

export class Payments {
  readonly all = new Map<unknown, Payment>();

  constructor(private readonly timing: { searchLagMs: number; processingMs?: number }) {}

  create = ({ body, key }: Received): Reply => {
    const params = NewIntent.parse(body);
    const { amount, capture_method, currency, customer, description, metadata, payment_method } = params;
    const method = PAYMENT_METHODS.get(payment_method);
    if (!method) return missing('payment method', 400);

    const intent: Intent = {
      id: newId('pi_'),
      object: 'payment_intent',
      created: nowInSeconds(),
      status: 'requires_confirmation',
      ...{ amount, capture_method, currency, customer, description, metadata, payment_method },
      amount_capturable: 0,
      amount_received: 0,
      latest_charge: null,
      last_payment_error: null,
    };
    this.all.set(intent.id, { intent, method, key, searchableAt: Date.now() + this.timing.searchLagMs });
    if (!params.confirm) return ok(intent);
    return this.confirm(intent, method, params.off_session || params.error_on_requires_action);
  };

  retrieve = ({ params }: Received): Reply => {
    const payment = this.all.get(params.id);
    return payment ? ok(payment.intent) : missing('payment intent');
  };

  /** Stripe cancels a `processing` payment only in rare cases, so here never. */
  cancel = ({ params }: Received): Reply => {
    const intent = this.all.get(params.id)?.intent;
    if (!intent) return missing('payment intent');
    if (!intent.status.startsWith('requires_')) return unexpectedState(intent, 'canceled');
    return ok(Object.assign(intent, { status: 'canceled', amount_capturable: 0 }));
  };

  /** There is one capture at most. What it leaves of the authorization is released. */
  capture = ({ params, body }: Received): Reply => {
    const intent = this.all.get(params.id)?.intent;
    if (!intent) return missing('payment intent');
    const { amount_to_capture: amount = intent.amount, metadata } = Capture.parse(body);
    if (intent.status !== 'requires_capture') return unexpectedState(intent, 'captured');
    if (amount > intent.amount_capturable)
      return failure(400, 'That is more than was authorized.', { code: 'amount_too_large' });
    Object.assign(intent.metadata, metadata);
    return succeed(intent, amount);
  };

  list = ({ query }: Received): Reply => {
    const { customer, ...paging } = ListQuery.extend({ customer: z.string().optional() }).parse(query);
    const intents = [...this.all.values()].map(({ intent }) => intent);
    return page(customer ? intents.filter((intent) => intent.customer === customer) : intents, paging);
  };

  search = (request: Received): Reply => {
    const { query, limit, page: start } = Search.parse(request.query);
    const [, , name = '', , value] = METADATA_QUERY.exec(query) ?? [];
    const found = [...this.all.values()]
      .filter(({ intent, searchableAt }) => searchableAt <= Date.now() && intent.metadata[name] === value)
      .map(({ intent }) => intent);
    const end = start + limit;
    const next_page = end < found.length ? String(end) : null;
    return ok({ object: 'search_result', data: found.slice(start, end), has_more: next_page !== null, next_page });
  };

  /** Ends a `processing` payment: as its payment method says, unless told otherwise. */
  settle(id: string, outcome?: Outcome): void {
    const payment = this.all.get(id);
    if (payment?.intent.status !== 'processing') throw new Error(`${id} is not a processing payment.`);
    if ((outcome ?? payment.method.processing) === 'succeeded') succeed(payment.intent);
    else decline(payment.intent, 'card_declined', 'insufficient_funds');
  }

  private confirm(intent: Intent, method: PaymentMethod, unattended = false): Reply {
    if (method.needsAuthentication && !unattended) return ok(Object.assign(intent, { status: 'requires_action' }));
    intent.latest_charge = newId('ch_');
    if (method.needsAuthentication) return decline(intent, 'authentication_required', 'authentication_required');
    if (method.decline) return decline(intent, 'card_declined', method.decline);
    if (intent.capture_method === 'manual')
      return ok(Object.assign(intent, { status: 'requires_capture', amount_capturable: intent.amount }));
    if (!method.processing) return succeed(intent);

    intent.status = 'processing';
    const { processingMs } = this.timing;
    if (processingMs !== undefined) {
      setTimeout(() => intent.status === 'processing' && this.settle(intent.id), processingMs).unref();
    }
    return ok(intent);
  }
}

const unexpectedState = (intent: Intent, done: string): Reply =>
  failure(400, `A payment intent that is ${intent.status} cannot be ${done}.`, {
    code: 'payment_intent_unexpected_state',
    payment_intent: intent,
  });

function succeed(intent: Intent, amount = intent.amount): Reply {
  intent.status = 'succeeded';
  intent.amount_capturable = 0;
  intent.amount_received = amount;
  return ok(intent);
}

/** A declined payment leaves its intent behind, where lists show it. */
function decline(intent: Intent, code: string, decline_code: string): Reply {
  const error = { type: 'card_error', code, decline_code, message: 'The payment was declined.' };
  intent.status = 'requires_payment_method';
  intent.payment_method = null;
  intent.last_payment_error = error;
  return { status: 402, body: { error: { ...error, payment_intent: intent } } };
}
