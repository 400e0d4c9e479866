import { brand } from './brand';
import { type Duration, toMs } from './duration';

/**
 * Throw it from a step when the receiver refused the request and did nothing. The step fails with `code`, and is not
 * retried.
 *
 * @example
 * throw new Rejected('The card was declined', { code: 'card_declined' });
 */
export class Rejected extends Error {
  override readonly name = 'Rejected';
  /** Becomes the `code` of the step's failure. Default: `rejected`. */
  readonly code: string;

  constructor(message: string, options: { code?: string; cause?: unknown } = {}) {
    super(message, options);
    this.code = options.code ?? 'rejected';
  }
}
brand(Rejected, 'Rejected');

/**
 * A `Rejected` that is only about one request, as `call` throws for most 4xx answers. From a lookup it counts as no
 * answer, since a refused search does not show that the effect failed.
 *
 * @example
 * throw new RequestRejected('The search was refused', { code: 'http_400' });
 */
export class RequestRejected extends Rejected {}
brand(RequestRejected, 'RequestRejected');

/**
 * Throw it from a step when this send certainly did nothing, as after a refused connection, a 429 or bad credentials.
 * The step is retried.
 *
 * @example
 * throw new TryLater('Rate limited', { retryAfter: '5s' });
 */
export class TryLater extends Error {
  override readonly name = 'TryLater';
  readonly retryAfterMs: number | undefined;

  constructor(message = 'The receiver cannot take this now', options: { retryAfter?: Duration; cause?: unknown } = {}) {
    super(message, options);
    this.retryAfterMs = options.retryAfter === undefined ? undefined : toMs(options.retryAfter, 'retryAfter');
  }
}
brand(TryLater, 'TryLater');

/**
 * Throw it from a step or its lookup when the receiver has accepted the request and has not yet decided. The lookup is
 * polled until it has.
 *
 * @example
 * if (payment.status === 'processing') throw new Pending();
 */
export class Pending extends Error {
  override readonly name = 'Pending';

  constructor(message = 'Accepted, but not final', options: { cause?: unknown } = {}) {
    super(message, options);
  }
}
brand(Pending, 'Pending');

/**
 * Throw it from a step when the request may have had its effect. Any unknown error means the same, but this one can
 * also ask for a pause.
 *
 * @example
 * throw new Unclear('The gateway answered 503', { retryAfter: '30s' });
 */
export class Unclear extends Error {
  override readonly name = 'Unclear';
  readonly retryAfterMs: number | undefined;

  constructor(message: string, options: { retryAfter?: Duration; cause?: unknown } = {}) {
    super(message, options);
    this.retryAfterMs = options.retryAfter === undefined ? undefined : toMs(options.retryAfter, 'retryAfter');
  }
}
brand(Unclear, 'Unclear');
