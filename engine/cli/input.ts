import { createReadStream } from 'node:fs';
import { InvalidInput } from '../core/errors';
import { messageOf } from '../core/text';
import { MAX_TEXT_BYTES, parseJson } from './json';

/** JSON text, or a file of it. With neither, or with `-` for the file, standard input. */
export interface Source {
  input?: string | undefined;
  file?: string | undefined;
}

const NEWLINE = 10;

function open({ input, file = '-' }: Source): { name: string; chunks: AsyncIterable<Buffer> | Buffer[] } {
  if (input !== undefined) return { name: '--input', chunks: [Buffer.from(input)] };
  if (file !== '-') return { name: file, chunks: readFile(file) };
  if (process.stdin.isTTY) throw new InvalidInput('There is no input. Give --input or --file, or pipe it in.');
  return { name: 'Standard input', chunks: process.stdin };
}

async function* readFile(path: string): AsyncIterable<Buffer> {
  try {
    yield* createReadStream(path);
  } catch (error) {
    throw new InvalidInput(`${path} cannot be read: ${messageOf(error)}`, { cause: error });
  }
}

/**
 * Reads one JSON value as the `stepkey` command does: from the text `input`, else from `file`, else from standard
 * input. Throws `InvalidInput` for text that is not UTF-8, a repeated property, or a number that would be rounded.
 *
 * @example
 * const given = await readJson({ file: 'order.json' });
 */
export async function readJson(source: Source): Promise<unknown> {
  const { name, chunks } = open(source);
  let bytes = Buffer.alloc(0);
  for await (const chunk of chunks) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_TEXT_BYTES) break;
  }
  return parseJson(bytes, name);
}

/** Every line, as bytes: one that is not UTF-8 or is too long can then be refused alone. */
export async function* readLines(source: Source): AsyncIterable<Buffer> {
  let rest = Buffer.alloc(0);
  for await (const chunk of open(source).chunks) {
    rest = Buffer.concat([rest, chunk]);
    for (let end; (end = rest.indexOf(NEWLINE)) >= 0; rest = rest.subarray(end + 1)) yield rest.subarray(0, end);
    rest = rest.subarray(0, MAX_TEXT_BYTES + 1);
  }
  yield rest;
}
