import { InvalidInput } from './errors';

export interface Payload {
  metadata?: Record<string, Uint8Array> | null | undefined;
  data?: Uint8Array | null | undefined;
}

/** Encodes values before they are stored, and decodes them. Any Temporal `PayloadCodec` is one. */
export interface Codec {
  encode(payloads: Payload[]): Promise<Payload[]>;
  decode(payloads: Payload[]): Promise<Payload[]>;
}

export function checkCodecs(codecs: unknown): void {
  const isCodec = (codec: Partial<Codec> | undefined): boolean =>
    typeof codec?.encode === 'function' && typeof codec.decode === 'function';
  if (codecs === undefined || (Array.isArray(codecs) && codecs.every(isCodec))) return;
  throw new InvalidInput('codecs must be a list of codecs, each with encode and decode.');
}
