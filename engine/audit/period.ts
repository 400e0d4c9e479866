import { z } from 'zod';
import { InvalidInput } from '../core/errors';
import { checkKey } from '../core/identity';

export interface PeriodOptions {
  /** The start of the period: a `Date`, a time with its zone, or a day such as `'2027-01-31'`, which is taken in UTC. */
  from: Date | string;
  /** The end of the period, which is not part of it. */
  to: Date | string;
  /** Only the sagas of these scopes. */
  scopes?: string[] | undefined;
}

/** In milliseconds, up to but not including `to`. */
export interface Span {
  from: number;
  to: number;
}

export const isIn = (at: number, { from, to }: Span): boolean => at >= from && at < to;

/** A time with no zone is refused: it would be read in this machine's, which need not be the receiver's. */
const Instant = z.union([z.date(), z.iso.date(), z.iso.datetime({ offset: true })]);

function timeOf(given: unknown, what: string): number {
  // By its tag, because a Date can come from another realm.
  const value = Object.prototype.toString.call(given) === '[object Date]' ? new Date(given as Date) : given;
  const { data } = Instant.safeParse(value);
  if (data !== undefined) return new Date(data).getTime();
  throw new InvalidInput(
    `The period's ${what} is not a time. Give a day such as 2027-01-31, or a time with its zone such as 2027-01-31T02:00:00Z.`,
  );
}

export function checkPeriod(options: PeriodOptions | undefined): Span & { scopes: string[] | undefined } {
  const [from, to, scopes] = [timeOf(options?.from, 'from'), timeOf(options?.to, 'to'), options?.scopes];
  if (from >= to) throw new InvalidInput("The period is empty. Give a 'to' after its 'from': 'to' is not part of it.");
  if (scopes !== undefined && (!Array.isArray(scopes) || scopes.length === 0))
    throw new InvalidInput('scopes names no scope. Give a list of one or more, or leave it out for all.');
  return {
    from,
    to,
    scopes: scopes && [...new Set(scopes.map((scope) => (scope === '' ? scope : checkKey(scope, 'A scope'))))],
  };
}
