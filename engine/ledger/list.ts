import type { Reason } from '../core/attention';
import { sagaId } from '../core/identity';
import type { Caveat, SagaStatus } from '../core/outcome';
import { APPROVAL_PREFIX } from '../core/protocol';
import type { SagaRow } from '../model/rows';
import type { Sql } from './database';
import { digestsToFind } from './references';

export interface ListFilter {
  name?: string | undefined;
  key?: string | undefined;
  reference?: string | undefined;
  scopes?: string[] | undefined;
  status?: SagaStatus | undefined;
  caveat?: Caveat | undefined;
  flagged?: boolean | undefined;
  reason?: string | undefined;
  step?: { name: string; isUndo: boolean } | undefined;
  receiver?: string | undefined;
  approval?: string | undefined;
  from?: Date | undefined;
  to?: Date | undefined;
  olderThanMs?: number | undefined;
  newerThanMs?: number | undefined;
}

interface ListQuery extends ListFilter {
  /** The last row of the page before. */
  after?: { micros: string; id: string } | undefined;
  limit: number;
}

export interface ListedFlag {
  reason: Reason;
  since: number;
  step: string | null;
  isUndo: boolean | null;
  receiver: string | null;
}

/** What every list gives of a saga. */
export interface Brief extends Pick<SagaRow, 'id' | 'scope' | 'name' | 'key' | 'status' | 'flagged'> {
  caveats: Caveat[];
}

export interface ListedSaga extends Brief {
  flags: ListedFlag[] | null;
  micros: string;
  /** The step that has the filter's reference. */
  stepKey: string | null;
}

/** Each attention of a row of `sagas`: those of its steps, and its own. As in `explain`, a quarantine hides most others. */
export const flagsOf = (saga: string): string => `(
  SELECT one.* FROM :schema.attention_of(${saga}) derived, LATERAL (
    SELECT s.attention->>'reason' AS reason, (s.attention->>'since')::float8 AS since, s.name AS step,
           s.undoes IS NOT NULL AS "isUndo", s.terms->>'receiver' AS receiver
    FROM :schema.steps s WHERE s.saga_id = (${saga}).id AND s.attention IS NOT NULL
    UNION ALL
    SELECT own->>'reason', (own->>'since')::float8, NULL, NULL, own->>'receiver' FROM jsonb_array_elements(derived) own) one
  WHERE one.reason IN ('quarantined', 'unpolled') OR NOT derived @> '[{"reason": "quarantined"}]') flag`;

/** Of a row of `sagas`. `describe` derives the same from a saga's record. */
export const caveatsOf = (saga: string): string => `to_jsonb(array_remove(ARRAY[
  CASE WHEN (${saga}).reversing THEN 'reversing'
       WHEN (${saga}).status = 'completed' AND :schema.reversed_calls((${saga}).id) IS NOT NULL THEN 'partly-reversed' END,
  (SELECT 'skipped' FROM :schema.steps s
   WHERE s.saga_id = (${saga}).id AND s.progress ? 'skipped' AND s.undoes IS NULL AND s.terms->>'undo' <> 'none'
     AND NOT EXISTS (SELECT FROM :schema.steps u WHERE u.saga_id = s.saga_id AND u.undoes = s.key AND u.state = 'landed'
                     AND (:schema.ms(u.claimed_at) > (s.progress->>'foundAt')::float8) IS NOT FALSE)
   LIMIT 1)], NULL))`;

/** A page of sagas ends at a time and an id. The time is in microseconds, as text, since a `Date` would round it. */
export const MICROS = '(extract(epoch FROM created_at) * 1000000)::bigint::text';
const fromMicros = (micros: string): string => `timestamptz 'epoch' + ${micros}::bigint * interval '1 microsecond'`;

/** For pages that go oldest first. The first page gives NULL. */
export const isAfter = (micros: string, id: string): string =>
  `(${micros}::bigint IS NULL OR (created_at >= ${fromMicros(micros)} AND (created_at > ${fromMicros(micros)} OR id > ${id})))`;

/** A skip in a child also leaves the child's own undo skipped, in its parent. */
const SKIPPED_OR_ABOVE = `WITH RECURSIVE skipped (id) AS (
  SELECT saga_id FROM :schema.actions WHERE action = 'skip'
  UNION SELECT (SELECT dispatch#>>'{parent,id}' FROM :schema.sagas WHERE id = skipped.id) COLLATE "C" FROM skipped)
  SELECT id FROM skipped`;

/** Each has an index of its own, which no other saga pays for. */
const mayHave = (caveat: Caveat): string =>
  caveat === 'skipped' ? SKIPPED_OR_ABOVE : "SELECT saga_id FROM :schema.decisions WHERE kind = 'reverse'";

/** The names of all sagas, at the cost of one look in an index for each. */
async function sagaNames(sql: Sql): Promise<string[]> {
  const rows = await sql.rows<{ name: string }>(
    `WITH RECURSIVE names AS (
       SELECT min(name) AS name FROM :schema.sagas
       UNION ALL
       SELECT (SELECT min(name) FROM :schema.sagas WHERE name > names.name) FROM names WHERE name IS NOT NULL)
     SELECT name FROM names WHERE name IS NOT NULL`,
  );
  return rows.map(({ name }) => name);
}

/** Adds a value to the statement, and gives its placeholder. */
type Bind = (value: unknown) => string;

const isAboutFlags = ({ reason, step, receiver }: ListFilter): boolean => !!(reason ?? step ?? receiver);

/** `names` are those that a saga with no scope may have. */
function conditionsOf(query: ListQuery, names: string[], $: Bind): string {
  const { name, key, status, reason, step, receiver, approval, from, to, olderThanMs, newerThanMs, after } = query;
  const all = (...parts: (string | false | undefined)[]): string => ['true', ...parts].filter(Boolean).join(' AND ');
  const ago = (ms: number): string => `now() - ${$(ms)}::float8 * interval '1 ms'`;
  const cursor = after && fromMicros($(after.micros));
  return all(
    name && `name = ${$(name)}`,
    // With no scope, the id follows from the name and the key, so such a saga pays for no index of keys.
    key &&
      `(id = ANY (${$(names.map((name) => sagaId({ scope: '', name, key })))})
        OR (scope <> '' AND key COLLATE "C" = ${$(key)}))`,
    status && `status = ${$(status)}`,
    query.caveat && `id IN (${mayHave(query.caveat)}) AND ${caveatsOf('saga')} ? ${$(query.caveat)}`,
    // Few sagas are flagged, and those have an index. OFFSET keeps the planner from starting at the steps, which have none.
    (query.flagged || isAboutFlags(query)) && 'flagged_at IS NOT NULL',
    (query.flagged || isAboutFlags(query)) &&
      `EXISTS (SELECT FROM ${flagsOf('saga')} WHERE ${all(
        reason && `flag.reason = ${$(reason)}`,
        step && `flag.step = ${$(step.name)} AND flag."isUndo" = ${$(step.isUndo)}`,
        receiver && `flag.receiver = ${$(receiver)}`,
      )} OFFSET 0)`,
    approval &&
      `status = 'running' AND EXISTS (
         SELECT FROM :schema.waits w WHERE w.saga_id = saga.id AND w.name = ${$(APPROVAL_PREFIX + approval)} AND w.state = 'open')`,
    from && `created_at >= ${$(from)}`,
    to && `created_at < ${$(to)}`,
    olderThanMs !== undefined && `created_at < ${ago(olderThanMs)}`,
    newerThanMs !== undefined && `created_at > ${ago(newerThanMs)}`,
    after && `created_at <= ${cursor} AND (created_at < ${cursor} OR id < ${$(after.id)})`,
  );
}

/**
 * The index of scopes leaves out the sagas that have none. Where they are many, the index of age finds them. Where they
 * are few, the primary key does, since their ids begin with their names. Even a shortened id keeps 48 characters.
 */
function hasNoScope(names: string[], $: Bind): string {
  const ranges = names.map((name) => {
    const start = sagaId({ scope: '', name, key: '' }).slice(0, 48);
    return `(id >= ${$(start)} AND id < ${$(`${start}\u{10ffff}`)})`;
  });
  return `scope = '' AND (${['false', ...ranges].join(' OR ')})`;
}

/** Newest first. */
export async function listSagas(sql: Sql, query: ListQuery): Promise<ListedSaga[]> {
  const { name, key, reference, scopes } = query;
  const needsNames = scopes ? scopes.includes('') : key !== undefined;
  const names = !needsNames ? [] : name ? [name] : await sagaNames(sql);
  const values: unknown[] = [];
  const $: Bind = (value) => `$${values.push(value)}`;

  const referring =
    reference && `FROM :schema.digests WHERE digest = ANY (${$(await digestsToFind(sql, [reference]))})`;
  // As an array, so that the planner starts at the reference, and not at the newest saga.
  const conditions =
    conditionsOf(query, names, $) + (referring ? ` AND id = ANY (ARRAY(SELECT saga_id ${referring}))` : '');
  const newest = `ORDER BY created_at DESC, id DESC LIMIT ${$(query.limit)}`;
  const page = (more: string): string => `(
    SELECT saga AS whole, id, created_at FROM :schema.sagas saga
    WHERE ${conditions} AND ${more} ${newest})`;
  const inScopes = (scopes: string[]): string => {
    if (key || reference || query.flagged || isAboutFlags(query)) return page(`scope = ANY (${$(scopes)})`);
    // A page of each scope, since its index is in order of age only within one.
    const named = `SELECT one.* FROM unnest(${$(scopes.filter(Boolean))}::text[]) wanted,
      LATERAL ${page("scope = wanted AND scope <> ''")} one`;
    return `(${named}${scopes.includes('') ? ` UNION ALL ${page(hasNoScope(names, $))}` : ''})`;
  };

  return sql.rows(
    `SELECT id, (whole).scope, (whole).name, (whole).key, (whole).status, flags IS NOT NULL AS flagged, flags,
            ${caveatsOf('whole')} AS caveats,
            ${MICROS} AS micros,
            ${referring ? `(SELECT step_key ${referring} AND saga_id = page.id LIMIT 1)` : 'NULL'} AS "stepKey"
     FROM (SELECT * FROM ${scopes ? inScopes(scopes) : page('true')} pages ${newest}) page,
          LATERAL (SELECT json_agg(flag ORDER BY since, step) AS flags FROM ${flagsOf('whole')} WHERE (whole).flagged_at IS NOT NULL) own
     ORDER BY created_at DESC, id DESC`,
    values,
  );
}
