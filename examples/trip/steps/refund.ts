import { Pending, Rejected, type StepContext } from 'stepkey/step';
import type Stripe from 'stripe';
import { classify, stripe, withKey } from '../../../activities/providers/stripe';

const isFailed = ({ status }: Stripe.Refund): boolean => status === 'failed' || status === 'canceled';
const failed = ({ failure_reason: reason }: Stripe.Refund): Rejected =>
  new Rejected('The refund failed', { code: reason ?? 'refund_failed' });

function refunded({ id, status }: Stripe.Refund): { refundId: string } {
  if (status !== 'succeeded') throw new Pending(`The refund is ${status}`);
  return { refundId: id };
}

/** Gives back one booking's price, or with no `share`, all that has not been given back yet. */
export async function refund(
  paymentId: string,
  { key, signal }: StepContext,
  share?: { bookingId: string; price: number },
) {
  const metadata = { stepkey: key, ...(share && { bookingId: share.bookingId }) };
  try {
    const made = await stripe(signal)
      .refunds.create({ payment_intent: paymentId, amount: share?.price, metadata }, { idempotencyKey: key })
      .catch(classify);
    if (isFailed(made)) throw failed(made);
    return refunded(made);
  } catch (error) {
    // The bookings' refunds came to the whole payment, or someone got there first. The customer has it all back.
    if (error instanceof Rejected && error.code === 'charge_already_refunded') return undefined;
    throw error;
  }
}

export async function findRefunds(paymentId: string, { key, signal, accepted }: StepContext & { accepted: boolean }) {
  const refunds = await withKey(stripe(signal).refunds.list({ payment_intent: paymentId, limit: 100 }), key);
  const [first] = refunds;
  if (accepted && first && refunds.every(isFailed)) throw failed(first);
  return refunds.filter((one) => !isFailed(one)).map(refunded);
}
