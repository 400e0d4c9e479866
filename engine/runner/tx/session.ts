// A step's connection serves the ledger's record next, and then others. What the step set must reach neither.
import type { QueryResult } from 'pg';
import type { Sql } from '../../ledger/database';
import type { Statement } from './statements';

/** What the ledger's record depends on. In this order, since setting the first resets the second. */
const RESTORED = ['session_authorization', 'role', 'search_path', 'lock_timeout'] as const;
const SHOWN = [...RESTORED, 'transaction_isolation', 'transaction_read_only'] as const;

export type Settings = Record<(typeof SHOWN)[number], string>;

/** Unlike SELECT, SHOW leaves `run` free to choose an isolation level. */
export const SHOW_SETTINGS = SHOWN.map((name) => `SHOW ${name}`).join('; ');

/** Reads the answer to a query that holds `SHOW_SETTINGS`. */
export const settingsIn = (results: QueryResult | QueryResult[]): Settings =>
  Object.assign({}, ...[results].flat().flatMap(({ rows }) => rows as object[])) as Settings;

export async function restoreSettings(sql: Sql, before: Settings, after: Settings): Promise<void> {
  if (RESTORED.every((name) => before[name] === after[name])) return;
  // Not LOCAL, since a function that the step called may have changed them for the whole session.
  const calls = RESTORED.map((name, i) => `pg_catalog.set_config('${name}', $${i + 1}, false)`);
  await sql.rows(
    `SELECT ${calls.join()}`,
    RESTORED.map((name) => before[name]),
  );
}

const SESSION_SET = /^set\s+(?!\s|(?:local|constraints)\s)(?:session\s+(?!\s|authorization|characteristics))?/i;

/** Has whatever the statement sets end with the transaction, which also works behind a pooler. */
export function withLocalSettings({ text, bare }: Statement): string {
  const set = SESSION_SET.exec(bare);
  if (set) return `SET LOCAL ${text.slice(set[0].length)}`;
  if (/^(create|alter|drop|grant|revoke|comment)\b/i.test(bare)) return text;
  // The last argument of set_config says whether it is local. It may be a parameter, so it cannot just be dropped.
  const ends = [...bare.matchAll(/\bset_config\s*\(/gi)].map(({ index }) => closingBracket(bare, index));
  return ends
    .sort((a, b) => b - a)
    .reduce((result, end) => `${result.slice(0, end)} OR true${result.slice(end)}`, text);
}

function closingBracket(bare: string, from: number): number {
  for (let at = from, depth = 0; at < bare.length; at++) {
    if (bare[at] === '(') depth++;
    if (bare[at] === ')' && --depth === 0) return at;
  }
  return bare.length;
}

const OUTLIVES_TRANSACTION = [
  /^(do|listen|prepare|load|discard|deallocate)\b/i,
  /^reset\b(?!\s+(role|session\s+authorization)\b)/i,
  /^declare\b[^]*\bwith\s+hold\b/i,
  /\b(create(\s+or\s+replace)?|into)\s+((local|global)\s+)?temp(orary)?\s(?![^]*\bon\s+commit\s+drop\b)/i,
  /\bpg_(try_)?advisory_lock/i,
];

/** Whether the statement may leave something in the session that only closing the connection removes. */
export const altersSession = ({ bare }: Statement): boolean => OUTLIVES_TRANSACTION.some((form) => form.test(bare));
