import { InvalidInput } from './errors';
import { printable } from './text';

export const MAX_VALUE_BYTES = 1024 * 1024;
const MAX_DEPTH = 64;

/** A value as the ledger holds it: JSON text, or null for no value. */
export type Stored = string | null;

const utf8 = new TextEncoder();

export const byteLength = (text: Stored): number =>
  text !== null && /[^ -~]/.test(text) ? utf8.encode(text).length : (text?.length ?? 0);

/** Refuses, by name, whatever would not come back the same. A property set to `undefined` counts as absent. */
export function store(value: unknown, what: string): Stored {
  if (value === undefined) return null;
  check(value, what, []);
  const text = JSON.stringify(value);
  // A UTF-16 unit is at most three bytes, so most values need no counting.
  if (text.length * 3 > MAX_VALUE_BYTES && byteLength(text) > MAX_VALUE_BYTES) {
    throw new InvalidInput(`${what} is over the limit of 1 MiB. Keep the data elsewhere and pass a reference to it.`);
  }
  return text;
}

export const restore = (stored: Stored): unknown => (stored === null ? undefined : JSON.parse(stored));

function check(value: unknown, what: string, path: string[]): void {
  const foreign = foreignType(value);
  if (foreign) {
    const where = path.length > 0 ? ` at ${printable(path.join('.'), 200)}` : '';
    throw new InvalidInput(
      `${what} holds ${foreign}${where}, which is not JSON. Use strings, finite numbers, booleans, null, arrays and plain objects.`,
    );
  }
  if (typeof value !== 'object' || value === null) return;
  checkDepth(path, what);
  const isArray = Array.isArray(value);
  for (const [name, item] of isArray ? value.entries() : Object.entries(value)) {
    if (item === undefined && !isArray) continue;
    path.push(String(name));
    check(item, what, path);
    path.pop();
  }
}

export function checkDepth(path: string[], what: string): void {
  if (path.length < MAX_DEPTH) return;
  throw new InvalidInput(`${what} is nested deeper than ${MAX_DEPTH} levels, or refers to itself. Flatten it.`);
}

/** Each realm has its own Object.prototype, so a plain object is known by the length of its chain. */
export function isPlain(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function foreignType(value: unknown): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || Array.isArray(value)) return;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === 'bigint') return 'a BigInt';
  if (typeof value !== 'object') return value === undefined ? 'undefined' : `a ${typeof value}`;
  if (isPlain(value)) return;
  return `a ${value.constructor.name || 'class instance'}`;
}

/** The paths at which two JSON values differ: names only, never values. */
export function differingFields(first: unknown, second: unknown): string[] {
  const walk = (a: unknown, b: unknown, path: string[]): string[] => {
    if (!isBranch(a) || !isBranch(b) || Array.isArray(a) !== Array.isArray(b)) {
      return a === b ? [] : [printable(path.join('.'), 200) || 'the whole input'];
    }
    const [left, right] = [new Map(Object.entries(a)), new Map(Object.entries(b))];
    const names = [...new Set([...left.keys(), ...right.keys()])];
    return names.flatMap((name) => walk(left.get(name), right.get(name), [...path, name]));
  };
  return walk(first, second, []).slice(0, 10);
}

export const isBranch = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;
