// Every formula here is frozen: stored rows and keys already sent to receivers depend on it.
import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils';
import canonicalize from 'canonicalize';
import { InvalidInput } from './errors';
import { byteLength } from './json';

export const MAX_KEY_LENGTH = 255;
/** Temporal on a SQL store holds 255 bytes of a workflow id. */
const MAX_ID_BYTES = 240;

export interface Identity {
  scope: string;
  name: string;
  key: string;
}

let digest = (text: string): string => bytesToHex(sha256(utf8ToBytes(text)));

/** For code outside the sandbox, which has a faster SHA-256. */
export const setSha256 = (toHex: typeof digest): void => void (digest = toHex);

/** SHA-256 of the value's RFC 8785 canonical JSON. The value has passed `store`. */
export const fingerprint = (value: unknown): string => digest(canonicalize(value) ?? '');

export function checkName(name: unknown, what: string): string {
  if (typeof name === 'string' && /^[A-Za-z_][\w-]{0,63}$/.test(name)) return name;
  throw new InvalidInput(`${what} needs a name of 1 to 64 letters, digits, '_' or '-', starting with a letter.`);
}

export function checkKey(key: unknown, what: string): string {
  if (typeof key !== 'string' || key.trim() === '') {
    throw new InvalidInput(`${what} is empty or not a string. Give a non-empty string that names this operation.`);
  }
  if (key.length > MAX_KEY_LENGTH) {
    throw new InvalidInput(`${what} is over the limit of ${MAX_KEY_LENGTH} characters. Use a shorter one, or a hash.`);
  }
  if (key.includes('\0') || !key.isWellFormed()) {
    throw new InvalidInput(`${what} holds NUL or half a surrogate pair. Remove it, or encode the text first.`);
  }
  return key;
}

const MAX_LOCKS = 100;

/** The distinct names, or `undefined` if there are none. */
export function checkLocks(names: unknown, whose: string): string[] | undefined {
  if (!Array.isArray(names) || names.length > MAX_LOCKS)
    throw new InvalidInput(`Give the locks of ${whose} as an array of at most ${MAX_LOCKS} names.`);
  return names.length > 0 ? [...new Set(names.map((name) => checkKey(name, `A lock of ${whose}`)))] : undefined;
}

export function identify(name: string, key: unknown, scope: unknown): Identity {
  return {
    scope: scope === undefined ? '' : checkKey(scope, 'The scope'),
    name,
    key: checkKey(key, `The key of ${name}`),
  };
}

// All that a shell, a query or Markdown would read as syntax, and all that is invisible.
const ESCAPED = /^-|[^\w.:@+=,\u00a1-\uffff-]|[\u00ad\u061c\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]/g;

const escape = (part: string): string =>
  part.replace(ESCAPED, (char) => bytesToHex(utf8ToBytes(char)).toUpperCase().replace(/../g, '%$&'));

/** The saga's id in the ledger and its workflow id: `order/A-17`, or `tenant-1/order/A-17` in a scope. */
export function sagaId({ scope, name, key }: Identity): string {
  const id = (scope ? [scope, name, key] : [name, key]).map(escape).join('/');
  // '~' is escaped above, so a shortened id never equals a whole one.
  return byteLength(id) <= MAX_ID_BYTES ? id : `${[...id].slice(0, 48).join('')}~${digest(id).slice(0, 40)}`;
}

/** The scope that an id was made from. Nothing, if the id was shortened. */
export function scopeIn(id: string): string | undefined {
  const parts = id.split('/');
  if (id.includes('~')) return undefined;
  return parts.length === 3 ? decodeURIComponent(parts[0] ?? '') : '';
}

/** A step run outside any saga is recorded as a saga of that one step, under a name no real saga can have. */
export const ONCE_PREFIX = 'once:';

export const isOnce = ({ name }: Identity): boolean => name.startsWith(ONCE_PREFIX);

/** Attention about the ledger itself is recorded as a saga too, under this prefix, which is also its queue. */
export const NOTICE_PREFIX = 'ledger:';

export const isNotice = ({ name }: Identity): boolean => name.startsWith(NOTICE_PREFIX);

export const hasWorkflow = (saga: Identity): boolean => !isOnce(saga) && !isNotice(saga);

export function checkLedgerId(id: unknown): string {
  if (typeof id === 'string' && /^\w[\w.-]{0,63}$/.test(id)) return id;
  throw new InvalidInput("A ledger's id is 1 to 64 letters, digits, '_', '.' or '-', such as 'production'.");
}

/** Begins the id of a ledger that 0.1.0 made. Its keys were made without one, and stay so. */
export const UNSALTED_PREFIX = 'stepkey-0.1.0-';

export interface StepAddress {
  sagaId: string;
  name: string;
  callId: string;
  /** The key of the effect that this one undoes; null in the forward direction. */
  undoes: string | null;
  generation: number;
}

/** A version 8 UUID from the SHA-256 of the address and of the ledger's id. */
export function stepKey({ sagaId, name, callId, undoes, generation }: StepAddress, ledgerId: string): string {
  const salt = ledgerId.startsWith(UNSALTED_PREFIX) ? [] : [ledgerId];
  const hex = digest(JSON.stringify(['stepkey', sagaId, name, callId, undoes, generation, ...salt]));
  const variant = (8 + (parseInt(hex.charAt(16), 16) % 4)).toString(16);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

export const isStepKey = (text: string): boolean => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
