import { defineStep, Pending, Rejected, Unclear } from 'stepkey/step';
import type Stripe from 'stripe';
import { z } from 'zod';
import { classify, stripe, withKey } from '../../../activities/providers/stripe';
import { findRefunds, refund } from './refund';

/** Room for Stripe's clock to differ from the ledger's. */
const CLOCK_SKEW_SECONDS = 3600;

/** Never `classify`: a refused read says nothing about the payment. */
const readPayment = (paymentId: string, signal: AbortSignal): Promise<Stripe.PaymentIntent> =>
  stripe(signal)
    .paymentIntents.retrieve(paymentId)
    .catch(() => Promise.reject(new Unclear('Stripe did not show the payment')));

const isDeclined = ({ status }: Stripe.PaymentIntent): boolean => status === 'requires_payment_method';
const declined = ({ last_payment_error: error }: Stripe.PaymentIntent): Rejected =>
  new Rejected('The card was declined', { code: error?.decline_code ?? error?.code ?? 'payment_failed' });

function decided({ id, status }: Stripe.PaymentIntent): { paymentId: string } {
  if (status === 'processing') throw new Pending('The payment is processing');
  return { paymentId: id };
}

export const authorize = defineStep({
  name: 'authorize',
  input: z.object({
    customerId: z.string(),
    paymentMethod: z.string(),
    amount: z.int().positive(),
    currency: z.string(),
  }),
  output: z.object({ paymentId: z.string() }),
  kind: 'keyed',
  keyWindow: '24h',
  settle: '1m',

  async run({ customerId, paymentMethod, amount, currency }, { key, signal }) {
    const payment = await stripe(signal)
      .paymentIntents.create(
        {
          amount,
          currency,
          customer: customerId,
          payment_method: paymentMethod,
          capture_method: 'manual',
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
    return decided(payment);
  },

  async lookup({ customerId }, { key, signal, accepted, firstSentAt }) {
    const created = { gte: Math.floor(firstSentAt.getTime() / 1000) - CLOCK_SKEW_SECONDS };
    const list = stripe(signal).paymentIntents.list({ customer: customerId, created, limit: 100 });
    const payments = await withKey(list, key);
    const [first] = payments;
    if (accepted && first && payments.every(isDeclined)) throw declined(first);
    return payments.filter((payment) => !isDeclined(payment)).map(decided);
  },

  undo: {
    kind: 'repeatable',
    async run({ output: { paymentId } }, { signal }) {
      try {
        await stripe(signal).paymentIntents.cancel(paymentId).catch(classify);
      } catch (error) {
        // Stripe refuses a second cancel, and one of an authorization that has expired. Nothing is held either way.
        if (!(error instanceof Rejected) || (await readPayment(paymentId, signal)).status !== 'canceled') throw error;
      }
    },
  },
});

export const capture = defineStep({
  name: 'capture',
  input: z.object({ paymentId: z.string(), amount: z.int().positive() }),
  output: z.object({ paymentId: z.string() }),
  kind: 'keyed',
  keyWindow: '24h',
  settle: '1m',
  // Without this, a rollback would refund the capture and then halt, trying to void what is no longer held.
  replaces: 'authorize',

  async run({ paymentId, amount }, { key, signal }) {
    const payments = stripe(signal).paymentIntents;
    return decided(
      await payments.capture(paymentId, { amount_to_capture: amount }, { idempotencyKey: key }).catch(classify),
    );
  },

  // A payment is captured once at most, so its status is enough.
  async lookup({ paymentId }, { signal }) {
    const payment = await readPayment(paymentId, signal);
    return payment.status === 'succeeded' || payment.status === 'processing' ? [decided(payment)] : [];
  },

  undo: {
    kind: 'keyed',
    keyWindow: '24h',
    settle: '1m',
    run: ({ input }, context) => refund(input.paymentId, context),
    lookup: ({ input }, context) => findRefunds(input.paymentId, context),
  },
});
