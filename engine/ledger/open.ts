import type { Codec } from '../core/codec';
import { Refused } from '../core/errors';
import { commandLine } from '../core/text';
import { chooseCodecs, type CodecOptions } from './codecs';
import { Database, type DatabaseOptions } from './database';
import { migrate, storedVersion } from './migrate';
import { NEEDED_VERSION } from './migrations';

export interface LedgerOptions extends DatabaseOptions {
  /**
   * Whether to create the ledger, and to apply the migrations that older processes can run against. If false, a
   * ledger that is behind is refused. Default: true.
   */
  migrate?: boolean | undefined;
  /**
   * Temporal `PayloadCodec`s that encode every value and error text in the ledger, and in the history unless the
   * `dataConverter` has its own. Default: the `dataConverter`'s, if the ledger is new or is encoded already.
   */
  codecs?: readonly Codec[] | undefined;
}

type Options = LedgerOptions & CodecOptions;

export const openDatabase = async (options: Options): Promise<Database> => prepare(new Database(options), options);

/**
 * Makes the ledger fit for use, or closes `db` and says why it is not. A worker is asked to choose where its
 * `dataConverter` has codecs and the ledger is plain.
 */
export async function prepare(db: Database, options: Options, isWorker = false): Promise<Database> {
  try {
    if (options.migrate ?? true) await migrate(db, { compatibleOnly: true });
    await requireVersion(db);
    await db.id();
    db.encoding = await chooseCodecs(db, options, isWorker);
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}

export async function requireVersion(db: Database): Promise<void> {
  if ((await storedVersion(db, db.schema)) >= NEEDED_VERSION) return;
  throw new Refused(
    `The ledger in schema ${db.schema} is missing or out of date. Run: ${commandLine('migrate', db.schema)}`,
  );
}
