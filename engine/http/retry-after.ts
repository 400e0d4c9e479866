import { clamp } from '../core/duration';

const LONGEST_WAIT_MS = 86_400_000;
const SECONDS = /^\d+$/;
// RFC 9110's three date forms. `Date.parse` alone would also read '1.5' and '-1' as dates.
const HTTP_DATE = /^[A-Z][a-z]{2,8}(, \d\d[ -]\w{3}[ -](\d\d){1,2} [\d:]{8} GMT| \w{3} [ \d]\d [\d:]{8} \d{4})$/;

/**
 * Returns the wait that a `Retry-After` header asks for, in milliseconds and at most a day, or `undefined` if the
 * header is missing or malformed.
 *
 * @example
 * throw new TryLater('Rate limited', { retryAfter: parseRetryAfter(response.headers.get('retry-after')) });
 */
export function parseRetryAfter(header: string | null | undefined, now = Date.now()): number | undefined {
  const wait = waitOf(header?.trim() ?? '', now);
  return Number.isNaN(wait) ? undefined : clamp(wait, 0, LONGEST_WAIT_MS);
}

function waitOf(value: string, now: number): number {
  if (SECONDS.test(value)) return Number(value) * 1000;
  if (!HTTP_DATE.test(value)) return NaN;
  // The asctime form names no zone, and would be read as local time.
  return Date.parse(value.endsWith('GMT') ? value : `${value} GMT`) - now;
}
