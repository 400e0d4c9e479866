import { defineStep, Rejected } from 'stepkey/step';
import { z } from 'zod';
import { classify, stripe, withKey } from '../../activities/providers/stripe';
import { Earning } from './earning';

const SET_PAID = 'UPDATE earnings SET paid = $3 WHERE period = $1 AND seller_id = $2 AND paid <> $3';

export const markPaid = defineStep({
  name: 'markPaid',
  input: Earning,
  kind: 'transaction',

  async run({ period, sellerId }, { tx }) {
    const { rowCount } = await tx.query(SET_PAID, [period, sellerId, true]);
    if (rowCount === 0) throw new Rejected('These earnings are not owed', { code: 'not_owed' });
  },

  undo: {
    kind: 'transaction',
    async run({ input: { period, sellerId } }, { tx }) {
      await tx.query(SET_PAID, [period, sellerId, false]);
    },
  },
});

export const transferEarnings = defineStep({
  name: 'transferEarnings',
  input: Earning,
  output: z.object({ transferId: z.string() }),
  kind: 'keyed',
  keyWindow: '24h',

  async run({ period, account, amount, currency }, { key, signal }) {
    const params = { amount, currency, destination: account, transfer_group: period, metadata: { stepkey: key } };
    const { id } = await stripe(signal).transfers.create(params, { idempotencyKey: key }).catch(classify);
    return { transferId: id };
  },

  async lookup({ period, account }, { key, signal }) {
    const listing = stripe(signal).transfers.list({ destination: account, transfer_group: period, limit: 100 });
    return (await withKey(listing, key)).map(({ id }) => ({ transferId: id }));
  },
  settle: '1m',

  undo: {
    kind: 'keyed',
    keyWindow: '24h',
    async run({ output: { transferId } }, { key, signal }) {
      const { id } = await stripe(signal)
        .transfers.createReversal(transferId, { metadata: { stepkey: key } }, { idempotencyKey: key })
        .catch(classify);
      return { reversalId: id };
    },
    async lookup({ output: { transferId } }, { key, signal }) {
      const reversals = await withKey(stripe(signal).transfers.listReversals(transferId, { limit: 100 }), key);
      return reversals.map(({ id }) => ({ reversalId: id }));
    },
    settle: '1m',
  },
});
