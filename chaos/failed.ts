import { NotFound, Unavailable } from 'stepkey/client';

/** A request's error, in a form that a shop can send to the driver. */
export type Failed = ReturnType<typeof failedWith>;

export const failedWith = (error: unknown) => ({
  error: String(error),
  isOutage: error instanceof Unavailable,
  isNotFound: error instanceof NotFound,
});
