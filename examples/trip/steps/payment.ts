import { defineStep, Pending, Rejected, Unclear } from 'stepkey/step';
import type Stripe from 'stripe';
import { z } from 'zod';
import { classify, stripe } from '../../../activities/providers/stripe';
import {
  createPayment,
  declined,
  findPayments,
  findRefunds,
  PaymentRequest,
  refund,
} from '../../../activities/providers/stripe-payments';

/** Never `classify`: a refused read says nothing about the payment. */
const readPayment = (paymentId: string, signal: AbortSignal): Promise<Stripe.PaymentIntent> =>
  stripe(signal)
    .paymentIntents.retrieve(paymentId)
    .catch(() => Promise.reject(new Unclear('Stripe did not show the payment')));

/** A canceled payment is an authorization that was voided, and a lookup must find effects that were undone too. */
const isDeclined = ({ status }: Stripe.PaymentIntent): boolean => status === 'requires_payment_method';

function decided({ id, status }: Stripe.PaymentIntent): { paymentId: string } {
  if (status === 'processing') throw new Pending('The payment is processing');
  return { paymentId: id };
}

export const authorize = defineStep({
  name: 'authorize',
  input: PaymentRequest,
  output: z.object({ paymentId: z.string() }),
  kind: 'keyed',
  keyWindow: '24h',
  settle: '1m',

  async run(request, context) {
    const payment = await createPayment(request, context, { capture_method: 'manual' });
    if (isDeclined(payment)) throw declined(payment);
    return decided(payment);
  },

  lookup: async ({ customerId }, context) => (await findPayments(customerId, context, isDeclined)).map(decided),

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
