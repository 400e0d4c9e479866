// Stripe's payments and refunds, as a step sends them and as its lookup finds them again.
import { Pending, Rejected, type StepContext } from 'stepkey/step';
import type Stripe from 'stripe';
import { z } from 'zod';
import { classify, stripe, withKey } from './stripe';

/** Room for Stripe's clock to differ from the ledger's. */
const CLOCK_SKEW_SECONDS = 3600;

export const PaymentRequest = z.object({
  customerId: z.string().min(1),
  paymentMethod: z.string().min(1),
  amount: z.int().positive(),
  currency: z.string().length(3),
});

/** The key goes along twice: in the header that makes a repeat harmless, and in the metadata that a lookup can see. */
export const createPayment = (
  { customerId, paymentMethod, amount, currency }: z.output<typeof PaymentRequest>,
  { key, signal }: StepContext,
  more: Partial<Stripe.PaymentIntentCreateParams> = {},
): Promise<Stripe.PaymentIntent> =>
  stripe(signal)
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
        ...more,
      },
      { idempotencyKey: key },
    )
    .catch(classify);

export const declined = ({ last_payment_error: error }: Stripe.PaymentIntent): Rejected =>
  new Rejected('The payment did not go through', { code: error?.decline_code ?? error?.code ?? 'payment_failed' });

/** The payments with this key, without those that were declined. */
export async function findPayments(
  customerId: string,
  { key, signal, accepted, firstSentAt }: StepContext & { accepted: boolean; firstSentAt: Date },
  isDeclined: (payment: Stripe.PaymentIntent) => boolean,
): Promise<Stripe.PaymentIntent[]> {
  const created = { gte: Math.floor(firstSentAt.getTime() / 1000) - CLOCK_SKEW_SECONDS };
  const list = stripe(signal).paymentIntents.list({ customer: customerId, created, limit: 100 });
  const payments = await withKey(list, key);
  const [first] = payments;
  // Stripe took the payment, and has declined it since. That is the step's final answer.
  if (accepted && first && payments.every(isDeclined)) throw declined(first);
  return payments.filter((payment) => !isDeclined(payment));
}

export const isFailed = ({ status }: Stripe.Refund): boolean => status === 'failed' || status === 'canceled';

const refundFailed = ({ failure_reason: reason }: Stripe.Refund): Rejected =>
  new Rejected('The refund failed', { code: reason ?? 'refund_failed' });

function refunded({ id, status }: Stripe.Refund): { refundId: string } {
  if (status !== 'succeeded') throw new Pending(`The refund is ${status}`);
  return { refundId: id };
}

/** Gives back `part` of a payment, or else all that has not been given back yet. */
export async function refund(
  paymentId: string,
  { key, signal }: StepContext,
  part?: { amount: number; metadata: Stripe.MetadataParam },
) {
  const params = { payment_intent: paymentId, amount: part?.amount, metadata: { ...part?.metadata, stepkey: key } };
  try {
    const made = await stripe(signal).refunds.create(params, { idempotencyKey: key }).catch(classify);
    if (isFailed(made)) throw refundFailed(made);
    return refunded(made);
  } catch (error) {
    // Other refunds got there first, from the dashboard say. The customer has the money back either way.
    if (error instanceof Rejected && error.code === 'charge_already_refunded') return undefined;
    throw error;
  }
}

export async function findRefunds(paymentId: string, { key, signal, accepted }: StepContext & { accepted: boolean }) {
  const refunds = await withKey(stripe(signal).refunds.list({ payment_intent: paymentId, limit: 100 }), key);
  const [first] = refunds;
  if (accepted && first && refunds.every(isFailed)) throw refundFailed(first);
  return refunds.filter((one) => !isFailed(one)).map(refunded);
}
