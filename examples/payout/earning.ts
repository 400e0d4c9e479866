import { z } from 'zod';

/** What one seller has earned in one period. */
export const Earning = z.strictObject({
  period: z.string().min(1).max(100),
  sellerId: z.string().min(1).max(100),
  account: z.string().min(1),
  amount: z.int().positive(),
  currency: z.string().length(3),
});

export type Earning = z.infer<typeof Earning>;
