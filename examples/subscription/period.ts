import { z } from 'zod';

/** One month of one subscription. It leaves out the price and the card, which may differ by the time of a backfill. */
export const Period = z.strictObject({
  subscriptionId: z.string().min(1).max(200),
  month: z.string().regex(/^\d{4}-\d{2}$/),
});
