import { z } from 'zod';
import { newId } from '../base/ids';
import type { Received, Reply } from '../base/service';
import type { Outcome } from './payment-methods';
import type { Payments } from './payments';
import { Amount, failure, ListQuery, Metadata, missing, nowInSeconds, ok, page } from './wire';

const Target = { payment_intent: z.string().optional(), charge: z.string().optional() };
const NewRefund = z
  .strictObject({
    ...Target,
    amount: Amount.optional(),
    reason: z.enum(['duplicate', 'fraudulent', 'requested_by_customer']).nullable().default(null),
    metadata: Metadata,
  })
  .refine(({ payment_intent, charge }) => payment_intent ?? charge, 'Name a payment_intent or a charge');

/** In a list, a path to expand begins with `data`. */
const Expansion = z.literal('data.payment_intent', 'The simulator expands only data.payment_intent');
const RefundQuery = ListQuery.extend({ ...Target, expand: z.array(Expansion).optional() });

type Refund = Pick<z.infer<typeof NewRefund>, 'reason' | 'metadata'> & {
  id: string;
  object: 'refund';
  created: number;
  status: 'pending' | Outcome;
  amount: number;
  currency: string;
  payment_intent: string;
  charge: string | null;
};

export class Refunds {
  readonly all = new Map<unknown, { refund: Refund; key: string | undefined; ending: Outcome }>();

  constructor(
    private readonly payments: Payments,
    private readonly timing: { processingMs?: number },
  ) {}

  create = ({ body, key }: Received): Reply => {
    const { payment_intent, charge, amount, reason, metadata } = NewRefund.parse(body);
    const payment = payment_intent
      ? this.payments.all.get(payment_intent)
      : [...this.payments.all.values()].find(({ intent }) => intent.latest_charge === charge);
    if (!payment) return missing('payment', 400);
    const { intent, method } = payment;
    if (intent.status !== 'succeeded') return failure(400, 'The payment has no successful charge to refund.');

    const left = intent.amount_received - this.total(intent.id, ['pending', 'succeeded']);
    if (left === 0) return failure(400, 'The charge has already been refunded.', { code: 'charge_already_refunded' });
    if (amount && amount > left) return failure(400, 'That is more than is left to refund.', { param: 'amount' });

    const refund: Refund = {
      id: newId('re_'),
      object: 'refund',
      created: nowInSeconds(),
      status: method.pendingRefund ? 'pending' : 'succeeded',
      amount: amount ?? left,
      currency: intent.currency,
      payment_intent: intent.id,
      charge: intent.latest_charge,
      reason,
      metadata,
    };
    this.all.set(refund.id, { refund, key, ending: method.pendingRefund ?? 'succeeded' });
    const { processingMs } = this.timing;
    if (method.pendingRefund && processingMs !== undefined) {
      setTimeout(() => refund.status === 'pending' && this.settle(refund.id), processingMs).unref();
    }
    return ok(refund);
  };

  retrieve = ({ params }: Received): Reply => {
    const entry = this.all.get(params.id);
    return entry ? ok(entry.refund) : missing('refund');
  };

  list = ({ query }: Received): Reply => {
    const { payment_intent, charge, expand, ...paging } = RefundQuery.parse(query);
    const matching = this.refunds()
      .filter((refund) => !payment_intent || refund.payment_intent === payment_intent)
      .filter((refund) => !charge || refund.charge === charge);
    const expanded = (refund: Refund) => ({
      ...refund,
      payment_intent: this.payments.all.get(refund.payment_intent)?.intent,
    });
    return page(expand?.length ? matching.map(expanded) : matching, paging);
  };

  /** Ends a `pending` refund. One that has succeeded can still be failed, as when a bank bounces it. */
  settle(id: string, outcome?: Outcome): void {
    const entry = this.all.get(id);
    if (!entry || entry.refund.status === 'failed') throw new Error(`${id} is not a pending or succeeded refund.`);
    entry.refund.status = outcome ?? entry.ending;
  }

  total(intentId: string, statuses: Refund['status'][]): number {
    return this.refunds()
      .filter(({ payment_intent, status }) => payment_intent === intentId && statuses.includes(status))
      .reduce((sum, { amount }) => sum + amount, 0);
  }

  private refunds(): Refund[] {
    return [...this.all.values()].map(({ refund }) => refund);
  }
}
