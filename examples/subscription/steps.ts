import { defineStep, Rejected } from 'stepkey/step';
import { z } from 'zod';
import { chargeCard } from '../../activities/charge-card';
import { Period } from './period';

export { chargeCard };

const SET_STATUS = 'UPDATE invoices SET status = $3, payment_id = $4 WHERE subscription_id = $1 AND month = $2';

/** Gives today's price and card. The ledger records them, so every later run of the saga charges the same. */
export const openInvoice = defineStep({
  name: 'openInvoice',
  input: Period,
  output: chargeCard.input,
  kind: 'transaction',

  async run({ subscriptionId, month }, { tx }) {
    const { rows } = await tx.query(
      `SELECT customer_id AS "customerId", payment_method AS "paymentMethod", amount, currency
       FROM subscriptions WHERE id = $1`,
      [subscriptionId],
    );
    if (rows.length === 0) throw new Rejected('There is no such subscription', { code: 'no_subscription' });
    const terms = chargeCard.input.parse(rows[0]);
    const { rowCount } = await tx.query(
      `INSERT INTO invoices (subscription_id, month, amount, status) VALUES ($1, $2, $3, 'open') ON CONFLICT DO NOTHING`,
      [subscriptionId, month, terms.amount],
    );
    if (rowCount === 0) throw new Rejected('This month has an invoice already', { code: 'invoice_exists' });
    return terms;
  },

  undo: {
    kind: 'transaction',
    async run({ input: { subscriptionId, month } }, { tx }) {
      await tx.query(SET_STATUS, [subscriptionId, month, 'unpaid', null]);
    },
  },
});

export const settleInvoice = defineStep({
  name: 'settleInvoice',
  input: Period.extend({ paymentId: z.string() }),
  kind: 'transaction',

  async run({ subscriptionId, month, paymentId }, { tx }) {
    await tx.query(SET_STATUS, [subscriptionId, month, 'paid', paymentId]);
  },

  undo: {
    kind: 'transaction',
    async run({ input: { subscriptionId, month } }, { tx }) {
      await tx.query(SET_STATUS, [subscriptionId, month, 'open', null]);
    },
  },
});
