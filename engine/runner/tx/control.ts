// A step's own BEGIN, COMMIT and ROLLBACK, as an ORM sends them. They become a savepoint, since a real COMMIT would
// part the effect from its record.
import type { Statement } from './statements';

const SAVEPOINT = 'SAVEPOINT stepkey_inner';
const RELEASE = `RELEASE ${SAVEPOINT}`;

const BEGIN = /^(?:begin(?: work| transaction)?|start transaction)\b(.*)/;
const SET_MODES = /^set (?:local |session )?transaction (?!snapshot)(.*)/;
const END = /^(?:(commit|end)|rollback|abort)(?: work| transaction)?(?: and no chain)?$/;
const OTHER_END = /^(commit|end|abort|prepare transaction|rollback(?!( work| transaction)? to\b))\b/;
const LEVEL = /isolation level (serializable|repeatable read|read (?:un)?committed)/;

const ENDS_TRANSACTION = 'A transaction step must not end its transaction. Return to commit; throw to roll back.';
const OVERLAPS =
  'A transaction was begun on tx while another was open on it. Run them one after the other, or nest them with savepoints.';

type Control =
  /** `open` says whether the step's own transaction is open afterwards. */
  { sql: string[]; open: boolean; level?: string | undefined } | { refusal: string };

/** What to send in place of a statement that controls the transaction. Nothing, for any other. */
export function translateControl({ bare }: Statement, open: boolean): Control | undefined {
  if (!/^(begin|start|set|commit|end|rollback|abort|prepare)\b/i.test(bare)) return undefined;
  const words = bare
    .toLowerCase()
    .replace(/[\s,]+/g, ' ')
    .trim();

  const begin = BEGIN.exec(words);
  if (begin && open) return { refusal: OVERLAPS };
  const modes = (begin ?? SET_MODES.exec(words))?.[1];
  if (modes !== undefined) {
    const level = LEVEL.exec(modes)?.[1];
    // Deferring only spares a transaction that never writes, and this one will write its record.
    const access = modes
      .replace(LEVEL, '')
      .replace(/(not )?deferrable/, '')
      .trim();
    // PostgreSQL takes a level only outside savepoints, and refuses it after the first query. READ ONLY goes inside
    // the savepoint, and ends with it.
    const sql = [
      level && open && RELEASE,
      level && `SET TRANSACTION ISOLATION LEVEL ${level}`,
      (begin || (level && open)) && SAVEPOINT,
      access && `SET TRANSACTION ${access}`,
    ].filter((part) => typeof part === 'string' && part !== '') as string[];
    return { sql, open: open || !!begin, level };
  }

  const end = END.exec(words);
  if (end && open) return { sql: end[1] ? [RELEASE] : [`ROLLBACK TO ${SAVEPOINT}`, RELEASE], open: false };
  return OTHER_END.test(words) ? { refusal: ENDS_TRANSACTION } : undefined;
}
