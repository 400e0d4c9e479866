import { defineSaga, proxySteps } from 'stepkey/workflow';
import { Earning } from './earning';
import type * as steps from './steps';

// Inline, because a payout run is many short sagas, and Temporal's work for each is most of its cost.
const { markPaid, transferEarnings } = proxySteps<typeof steps>({ inline: true });

export const paySeller = defineSaga({
  name: 'paySeller',
  input: Earning,
  key: ({ period, sellerId }) => `${encodeURIComponent(period)}:${sellerId}`,

  async run(earning) {
    await markPaid(earning);
    return transferEarnings(earning);
  },
});
