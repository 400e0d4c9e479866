// The one place where values and outside text are encoded for the ledger, and decoded from it.
//
// To write one, pass it through `sql.hide` or `sql.hideIn`. To read one, select it under a name that PRIVATE matches:
// every answer is decoded. All other code sees plain text, so comparing and fingerprinting work as without a codec.
// SQL must never compare what is hidden, because a codec may give other bytes each time.
import { createHmac } from 'node:crypto';
import type { Codec, Payload } from '../core/codec';
import { ANSWER_TIMEOUT_MS, CodecUnavailable, lacksCodec, Unreadable } from './failures';

/** The names of the columns and JSON fields that hold a value, or text from outside. */
const PRIVATE = /(input|output|payload)$|(^|_)(details?|message|unusable|reply|why|by|actor)$/i;

/** Begins what is encoded. No plain value or text does: JSON and `printable` both escape this control character. */
const ENCODED = '\u001f';
const PLAIN = 'json/plain';
const SAMPLE = 'stepkey';

const isUnreadable = (text: string): boolean => text.startsWith(ENCODED);

/** Whether an answer that was read `partly` has a field that could not be decoded. Written back, that stays as it was. */
export const hasUnreadable = (answer: unknown): boolean => textsOf(privateFields(answer)).some(isUnreadable);

/** A statement's parameter, with parts that are yet to be encoded. */
export class Hidden {
  constructor(
    readonly texts: string[],
    readonly assemble: (encoded: string[]) => string,
  ) {}
}

export class Encoding {
  constructor(readonly codecs: readonly Codec[] = []) {}

  get encodes(): boolean {
    return this.codecs.length > 0;
  }

  /** A value or a text, as a parameter. The empty text stays, because SQL gives it a meaning. */
  readonly hide = <Text extends string | null | undefined>(text: Text): Text | Hidden =>
    text && this.encodes ? new Hidden([text], ([encoded]) => String(encoded)) : text;

  /** An object as a JSON parameter, with the fields that PRIVATE names hidden at any depth. */
  readonly hideIn = (object: object | null | undefined): string | Hidden | null => {
    if (!object) return null;
    const json = JSON.stringify(object);
    if (!this.encodes) return json;
    const copy: unknown = JSON.parse(json);
    const fields = privateFields(copy);
    return new Hidden(textsOf(fields), (encoded) => (fill(fields, encoded), JSON.stringify(copy)));
  };

  /** The parameters, with all that is `Hidden` in them encoded, in one call of each codec. */
  async encodeAll(values: unknown[]): Promise<unknown[]> {
    const texts = values.flat().flatMap((value) => (value instanceof Hidden ? value.texts : []));
    const fresh = (await this.encode(texts.filter((text) => !isUnreadable(text)))).values();
    const encoded = texts.map((text) => (isUnreadable(text) ? text : String(fresh.next().value)));
    const assemble = (value: unknown): unknown =>
      value instanceof Hidden ? value.assemble(encoded.splice(0, value.texts.length)) : value;
    return values.map((value) => (Array.isArray(value) ? value.map(assemble) : assemble(value)));
  }

  /**
   * Decodes an answer in place. What was stored before the codec came is left as it is. A value that cannot be decoded
   * throws `Unreadable` with the `id` of what was asked about, or with `partly` is left encoded.
   */
  async reveal<Answer>(answer: Answer, { id, partly }: { id?: string | undefined; partly?: boolean }): Promise<Answer> {
    const fields = privateFields(answer).filter(({ text }) => text.startsWith(ENCODED));
    if (fields.length === 0) return answer;
    if (!this.encodes) throw lacksCodec();
    const texts = textsOf(fields);
    const decoded = await this.decode(texts).catch(async (error: CodecUnavailable) => {
      const each = await this.decodeEach(texts, error);
      if (!partly && each.some(isUnreadable)) throw new Unreadable(id, error.cause);
      return each;
    });
    fill(fields, decoded);
    return answer;
  }

  /** Leaves those that fail as they are. They are at fault only if the codecs work both before and after the try. */
  private async decodeEach(texts: string[], failure: CodecUnavailable): Promise<string[]> {
    const unlessLate = (error: CodecUnavailable): void => {
      if (error.cause instanceof NoAnswer) throw error;
    };
    unlessLate(failure);
    await this.provenSample();
    const results: string[] = [];
    for (const text of texts) results.push((await this.decode([text]).catch(unlessLate))?.[0] ?? text);
    await this.provenSample();
    return results;
  }

  /** A word, encoded. Throws `Unavailable` unless the codecs can read what they write. */
  async provenSample(): Promise<string> {
    const encoded = await this.encode([SAMPLE]);
    await this.decode(encoded);
    return String(encoded[0]);
  }

  /** Each is `ENCODED`, and then the payload as Temporal writes one in JSON, which a codec server takes. */
  async encode(texts: string[]): Promise<string[]> {
    if (texts.length === 0) return [];
    return orOutage('encode', texts.length, async () => {
      let payloads: Payload[] = texts.map((text) => ({
        metadata: { encoding: Buffer.from(PLAIN) },
        data: Buffer.from(JSON.stringify(text)),
      }));
      for (const codec of this.codecs) payloads = await codec.encode(payloads);
      return payloads.map(({ metadata, data }) => {
        const written = { metadata: mapValues(metadata ?? {}, toBase64), data: toBase64(data ?? new Uint8Array()) };
        return ENCODED + JSON.stringify(written);
      });
    });
  }

  decode(texts: string[]): Promise<string[]> {
    return orOutage('decode', texts.length, async () => {
      let payloads: Payload[] = texts.map((text) => {
        const { metadata, data } = JSON.parse(text.slice(1)) as { metadata: Record<string, string>; data: string };
        return { metadata: mapValues(metadata, fromBase64), data: fromBase64(data) };
      });
      for (const codec of this.codecs.toReversed()) payloads = await codec.decode(payloads);
      return payloads.map(({ metadata, data }) => {
        // Most codecs pass on what is not theirs, and a wrong key can give noise.
        const text: unknown = toText(metadata?.encoding) === PLAIN && JSON.parse(toText(data));
        if (typeof text !== 'string') throw new TypeError('The codecs did not give back what was encoded.');
        return text;
      });
    });
  }
}

class NoAnswer extends Error {}

async function orOutage(verb: 'encode' | 'decode', count: number, work: () => Promise<string[]>): Promise<string[]> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new NoAnswer('The codecs gave no answer.')), ANSWER_TIMEOUT_MS);
  });
  try {
    const results = await Promise.race([work(), late]);
    if (results.length !== count) throw new TypeError('A codec must give one payload for each that it is given.');
    return results;
  } catch (error) {
    throw new CodecUnavailable(verb, error);
  } finally {
    clearTimeout(timer);
  }
}

interface Field {
  owner: Record<string, unknown>;
  name: string;
  text: string;
}

function privateFields(value: unknown, found: Field[] = []): Field[] {
  if (typeof value !== 'object' || value === null) return found;
  const owner = value as Record<string, unknown>;
  for (const [name, text] of Object.entries(owner)) {
    if (typeof text !== 'string') privateFields(text, found);
    else if (text && PRIVATE.test(name)) found.push({ owner, name, text });
  }
  return found;
}

const textsOf = (fields: Field[]): string[] => fields.map(({ text }) => text);
const fill = (fields: Field[], texts: string[]): void =>
  fields.forEach(({ owner, name }, i) => (owner[name] = texts[i]));

const toBase64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64');
const fromBase64 = (text: string): Uint8Array => Buffer.from(text, 'base64');
const toText = (bytes: Uint8Array | null | undefined): string => Buffer.from(bytes ?? []).toString();
const mapValues = <From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));

/** What the index of references holds in place of one. See references.ts. */
export const digestOf = (secret: string, reference: string): string =>
  createHmac('sha256', secret).update(reference).digest('hex').slice(0, 32);
