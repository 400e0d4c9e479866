import { defineStep, Pending, Rejected } from 'stepkey/step';
import type Stripe from 'stripe';
import { z } from 'zod';
import { stripeAccount } from './providers/receivers';
import { classify, createdIn, itemsOf, stripe, withKey } from './providers/stripe';

/** Room for Stripe's clock to differ from the ledger's. */
const CLOCK_SKEW_SECONDS = 3600;
/** A list changes nothing, so a page that fails can be asked for again. */
const PATIENTLY = { maxNetworkRetries: 2 };

export const chargeCard = defineStep({
  name: 'chargeCard',
  input: z.object({
    customerId: z.string().min(1),
    paymentMethod: z.string().min(1),
    amount: z.int().positive(),
    currency: z.string().length(3),
  }),
  output: z.object({ paymentId: z.string() }),
  receiver: stripeAccount,
  kind: 'keyed',
  keyWindow: '24h',

  async run({ customerId, paymentMethod, amount, currency }, { key, signal }) {
    const payment = await stripe(signal)
      .paymentIntents.create(
        {
          amount,
          currency,
          customer: customerId,
          payment_method: paymentMethod,
          confirm: true,
          // Makes a card that needs authentication a decline, since no customer is here to give it.
          off_session: true,
          automatic_payment_methods: { enabled: true, allow_redirects: 'never' },
          metadata: { stepkey: key },
        },
        { idempotencyKey: key },
      )
      .catch(classify);
    if (isDeclined(payment)) throw declined(payment);
    return charged(payment);
  },

  // Stripe replays a stored 500 for as long as it keeps the key, even if the card was charged. Only this can tell.
  async lookup({ customerId }, { key, signal, accepted, firstSentAt }) {
    const created = { gte: Math.floor(firstSentAt.getTime() / 1000) - CLOCK_SKEW_SECONDS };
    const payments = await withKey(
      stripe(signal).paymentIntents.list({ customer: customerId, created, limit: 100 }),
      key,
    );
    const [first] = payments;
    if (accepted && first && payments.every(isDeclined)) throw declined(first);
    return payments.filter((payment) => !isDeclined(payment)).map(charged);
  },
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
    async run({ output: { paymentId } }, { key, signal }) {
      try {
        const params = { payment_intent: paymentId, metadata: { stepkey: key } };
        const refund = await stripe(signal).refunds.create(params, { idempotencyKey: key }).catch(classify);
        if (isFailed(refund)) throw refundFailed(refund);
        return refunded(refund);
      } catch (error) {
        // Someone got there first, from the dashboard say. The customer has the money back either way.
        if (error instanceof Rejected && error.code === 'charge_already_refunded') return undefined;
        throw error;
      }
    },
    async lookup({ output: { paymentId } }, { key, signal, accepted }) {
      const refunds = await withKey(stripe(signal).refunds.list({ payment_intent: paymentId, limit: 100 }), key);
      const [first] = refunds;
      if (accepted && first && refunds.every(isFailed)) throw refundFailed(first);
      return refunds.filter((refund) => !isFailed(refund)).map(refunded);
    },
    settle: '1m',
    // A refund from the dashboard has no key. The key of its payment says which charge it undoes.
    async *list(period, { signal }) {
      const params = { created: createdIn(period), limit: 100, expand: ['data.payment_intent'] };
      for await (const refund of itemsOf(stripe(signal).refunds.list(params, PATIENTLY))) {
        const forwardKey = (refund.payment_intent as Stripe.PaymentIntent | null)?.metadata.stepkey;
        if (!isFailed(refund))
          yield { key: refund.metadata?.stepkey, forwardKey, id: refund.id, output: { refundId: refund.id } };
      }
    },
  },
});

const isDeclined = ({ status }: Stripe.PaymentIntent): boolean =>
  status === 'requires_payment_method' || status === 'canceled';

const declined = ({ last_payment_error: error }: Stripe.PaymentIntent): Rejected =>
  new Rejected('The payment did not go through', { code: error?.decline_code ?? error?.code ?? 'payment_failed' });

function charged({ id, status }: Stripe.PaymentIntent): { paymentId: string } {
  if (status !== 'succeeded') throw new Pending(`The payment is ${status}`);
  return { paymentId: id };
}

const isFailed = ({ status }: Stripe.Refund): boolean => status === 'failed' || status === 'canceled';

const refundFailed = ({ failure_reason: reason }: Stripe.Refund): Rejected =>
  new Rejected('The refund failed', { code: reason ?? 'refund_failed' });

function refunded({ id, status }: Stripe.Refund): { refundId: string } {
  if (status !== 'succeeded') throw new Pending(`The refund is ${status}`);
  return { refundId: id };
}
