// Just enough of PostgreSQL's lexer to tell where a statement begins, and which of its text is SQL.

export interface Statement {
  text: string;
  /** As long as `text`, with comments blanked, and strings and quoted names filled with `?`. */
  bare: string;
}

const COMMENT_OR_QUOTED = new RegExp(
  [
    /--[^\n\r]*|\/\*/,
    /(?<![\w$\x80-\uffff])e'[^'\\]*(?:(?:\\[^]|'')[^'\\]*)*'/,
    /'[^']*'|"[^"]*"/,
    /(?<![\w$\x80-\uffff])(\$(?!\d)[\w\x80-\uffff]*\$)[^]*?\1/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gi',
);

/** The statements in `sql`, less empty ones and the space and comments before each. */
export function splitStatements(sql: string): Statement[] {
  const bare = strip(sql);
  // The body of a function in standard SQL has semicolons of its own, and closes with END.
  const statements = bare.matchAll(/create\b[^;]*?\bbegin\s+atomic\b(?:[^]*?;)??\s*end\b|[^;\s][^;]*/gi);
  return [...statements].map(({ 0: found, index }) => ({ text: sql.slice(index, index + found.length), bare: found }));
}

function strip(sql: string): string {
  let bare = '';
  for (;;) {
    COMMENT_OR_QUOTED.lastIndex = bare.length;
    const match = COMMENT_OR_QUOTED.exec(sql);
    if (!match) return bare + sql.slice(bare.length);
    const { 0: found, index } = match;
    const length = found === '/*' ? commentLength(sql.slice(index)) : found.length;
    bare += sql.slice(bare.length, index) + (/^[-/]/.test(found) ? ' ' : '?').repeat(length);
  }
}

/** Block comments nest. */
function commentLength(sql: string): number {
  let depth = 0;
  for (const { 0: delimiter, index } of sql.matchAll(/\/\*|\*\//g)) {
    depth += delimiter === '/*' ? 1 : -1;
    if (depth === 0) return index + delimiter.length;
  }
  return sql.length;
}
