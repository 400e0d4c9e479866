import { defineSaga, proxySteps } from 'stepkey/workflow';
import { Period } from './period';
import type * as steps from './steps';

const { openInvoice, chargeCard, settleInvoice } = proxySteps<typeof steps>({ inline: true });

export const billMonth = defineSaga({
  name: 'billMonth',
  input: Period,
  key: ({ subscriptionId, month }) => `${subscriptionId}:${month}`,

  async run(period) {
    const { paymentId } = await chargeCard(await openInvoice(period));
    await settleInvoice({ ...period, paymentId });
    return { paymentId };
  },
});
