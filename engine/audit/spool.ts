// Groups any number of entries by key, without holding them in memory.
import { hash, randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** One of these is in memory at a time: about a thousand effects for each million. */
const PARTS = 1024;
/** Up to this much is kept in memory, so a small audit needs no disk. */
const BUFFER_CHARS = 4_000_000;

export class Spool<Entry> {
  private readonly parts = Array.from({ length: PARTS }, () => ({ lines: [] as string[], extents: [] as number[] }));
  private buffered = 0;
  private file: FileHandle | undefined;
  private size = 0;

  async add(entries: [key: string, entry: Entry][]): Promise<void> {
    for (const pair of entries) {
      const line = JSON.stringify(pair);
      this.parts[parseInt(hash('sha1', pair[0]).slice(0, 4), 16) % PARTS]?.lines.push(line);
      this.buffered += line.length;
    }
    if (this.buffered > BUFFER_CHARS) await this.flush();
  }

  private async flush(): Promise<void> {
    if (!this.file) {
      const path = join(tmpdir(), `stepkey-audit-${randomUUID()}`);
      this.file = await open(path, 'wx+', 0o600);
      // With no name, the file goes when the process does, even if that is killed.
      await unlink(path);
    }
    const chunks: Buffer[] = [];
    for (const { lines, extents } of this.parts.filter((part) => part.lines.length > 0)) {
      const chunk = Buffer.from(lines.splice(0).join(','));
      extents.push(this.size, chunk.length);
      this.size += chunk.length;
      chunks.push(chunk);
    }
    await this.file.appendFile(Buffer.concat(chunks));
    this.buffered = 0;
  }

  /** Each key once, with all of its entries, in batches of up to `size` keys. */
  async *groups(size: number): AsyncGenerator<Map<string, Entry[]>> {
    let batch = new Map<string, Entry[]>();
    for (const { lines, extents } of this.parts) {
      const stored = await Promise.all(
        Array.from({ length: extents.length / 2 }, (_, index) => this.read(extents[2 * index], extents[2 * index + 1])),
      );
      const part = new Map<string, Entry[]>();
      for (const [key, entry] of JSON.parse(`[${[...stored, ...lines.splice(0)].join(',')}]`) as [string, Entry][]) {
        if (!part.get(key)?.push(entry)) part.set(key, [entry]);
      }
      for (const [key, entries] of part) {
        if (batch.set(key, entries).size < size) continue;
        yield batch;
        batch = new Map();
      }
    }
    if (batch.size > 0) yield batch;
  }

  private async read(position = 0, length = 0): Promise<string> {
    const buffer = Buffer.alloc(length);
    await this.file?.read(buffer, 0, length, position);
    return buffer.toString();
  }

  async close(): Promise<void> {
    await this.file?.close();
  }
}
