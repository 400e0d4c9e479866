import { defineStep, Pending } from 'stepkey/step';
import type Stripe from 'stripe';
import { z } from 'zod';
import { stripeAccount } from './providers/receivers';
import { createdIn, itemsOf, stripe } from './providers/stripe';
import {
  createPayment,
  declined,
  findPayments,
  findRefunds,
  isFailed,
  PaymentRequest,
  refund,
} from './providers/stripe-payments';

/** A list changes nothing, so a page that fails can be asked for again. */
const PATIENTLY = { maxNetworkRetries: 2 };

export const chargeCard = defineStep({
  name: 'chargeCard',
  input: PaymentRequest,
  output: z.object({ paymentId: z.string() }),
  receiver: stripeAccount,
  kind: 'keyed',
  keyWindow: '24h',

  async run(request, context) {
    const payment = await createPayment(request, context);
    if (isDeclined(payment)) throw declined(payment);
    return charged(payment);
  },

  // Stripe replays a stored 500 for as long as it keeps the key, even if the card was charged. Only this can tell.
  lookup: async ({ customerId }, context) => (await findPayments(customerId, context, isDeclined)).map(charged),
  settle: '1m',

  async *list(period, { signal }) {
    const payments = stripe(signal).paymentIntents.list({ created: createdIn(period), limit: 100 }, PATIENTLY);
    for await (const payment of itemsOf(payments)) {
      if (!isDeclined(payment))
        yield { key: payment.metadata.stepkey, id: payment.id, output: { paymentId: payment.id } };
    }
  },

  undo: {
    kind: 'keyed',
    keyWindow: '24h',
    run: ({ output }, context) => refund(output.paymentId, context),
    lookup: ({ output }, context) => findRefunds(output.paymentId, context),
    settle: '1m',
    // A refund from the dashboard has no key. The key of its payment says which charge it undoes.
    async *list(period, { signal }) {
      const params = { created: createdIn(period), limit: 100, expand: ['data.payment_intent'] };
      for await (const made of itemsOf(stripe(signal).refunds.list(params, PATIENTLY))) {
        const forwardKey = (made.payment_intent as Stripe.PaymentIntent | null)?.metadata.stepkey;
        if (!isFailed(made))
          yield { key: made.metadata?.stepkey, forwardKey, id: made.id, output: { refundId: made.id } };
      }
    },
  },
});

const isDeclined = ({ status }: Stripe.PaymentIntent): boolean =>
  status === 'requires_payment_method' || status === 'canceled';

function charged({ id, status }: Stripe.PaymentIntent): { paymentId: string } {
  if (status !== 'succeeded') throw new Pending(`The payment is ${status}`);
  return { paymentId: id };
}
