import ms, { type StringValue } from 'ms';
import { InvalidInput } from './errors';

/** Milliseconds, or text such as `'20s'`, `'1m'`, `'24h'`. */
export type Duration = number | StringValue;

const LONGEST = 100 * 365 * 86_400_000;

export function toMs(duration: Duration, what: string): number {
  const value = typeof duration === 'string' && duration.length > 0 ? ms(duration) : duration;
  if (typeof value !== 'number' || !(value >= 0 && value <= LONGEST)) {
    throw new InvalidInput(`${what} is not a duration. Give milliseconds, or text such as '20s' or '24h'.`);
  }
  return Math.ceil(value);
}

export const clamp = (value: number, least: number, most: number): number => Math.min(Math.max(value, least), most);

export const iso = (ms: number): string => new Date(ms).toISOString();
