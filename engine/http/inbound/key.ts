import { parseItem } from 'structured-headers';
import { fingerprint, MAX_KEY_LENGTH } from '../../core/identity';
import { Problem } from './problem';

/** No space, so two headers that were joined with ', ' are refused. */
const BARE = /^[!#-~]+$/;

/** Reads `Idempotency-Key`. The IETF draft's quoted form and Stripe's bare form name the same key. */
export function parseKey(header: string | null): string {
  if (header === null) {
    throw new Problem(400, 'key_missing', 'Send an Idempotency-Key header, with a new value for each operation.');
  }
  const key = BARE.test(header) ? header : unquote(header);
  if (key?.trim() && key.length <= MAX_KEY_LENGTH) return key;
  throw new Problem(
    400,
    'key_invalid',
    `Send one Idempotency-Key of 1 to ${MAX_KEY_LENGTH} printable ASCII characters, such as a UUID.`,
  );
}

function unquote(header: string): string | undefined {
  try {
    const [value] = parseItem(header);
    return header.startsWith('"') ? (value as string) : undefined;
  } catch {
    return undefined;
  }
}

/** Fits text to the ledger's limit. Only a shortened key has the full length, so it never equals a whole one. */
export function ledgerKey(text: string): string {
  if (text.length < MAX_KEY_LENGTH) return text;
  const ending = `~${fingerprint(text)}`;
  return text.slice(0, MAX_KEY_LENGTH - ending.length).toWellFormed() + ending;
}
