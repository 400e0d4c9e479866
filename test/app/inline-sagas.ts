import { defineSaga, proxySteps } from 'stepkey/workflow';
import type * as steps from '../../activities';
import { order } from '../../workflows';

const { createOrder, chargeCard, dispatchFulfilment } = proxySteps<typeof steps>({ inline: true });

export { order };

/** The order saga with every step on Temporal's fast path, which a direct run has no use for. */
export const inlineOrder = defineSaga({
  ...order.definition,
  name: 'inlineOrder',
  direct: false,
  async run({ orderId, customerId, paymentMethod, total, currency, address, items }) {
    await createOrder({ orderId, customerId, total, currency });
    await chargeCard({ customerId, paymentMethod, amount: total, currency });
    await dispatchFulfilment({ orderId, address, items });
  },
});
