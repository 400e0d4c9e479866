// What must hold of a step's row and of a saga's after every write, whoever makes it. The simulation and the tests add
// these to their ledgers as triggers, so they see the ledger's SQL functions as well as the model. A ledger in
// production has none. A write that breaks one is noted and goes through, since the engine would only retry an error.

/** Each is a condition on `NEW`. One that comes out as NULL holds, as one on `OLD` does for a new row. */
type Invariants = Record<string, string | [premise: string, conclusion: string]>;

const has = (field: string): string => `NEW.progress ? '${field}'`;
const implies = (premise: string, conclusion: string): [string, string] => [premise, conclusion];
const kept = (...columns: string[]): string =>
  `TG_OP = 'INSERT' OR (${columns.map((name) => `NEW.${name} IS NOT DISTINCT FROM OLD.${name}`).join(' AND ')})`;

const SENDS = `${has('send')} AND NEW.progress#>'{send,token}' IS DISTINCT FROM OLD.progress#>'{send,token}'`;

const OF_STEP: Invariants = {
  'A step is open, landed or failed': "NEW.state IN ('open', 'landed', 'failed')",
  // One that was never sent can be made as failed, and so ended when it was claimed.
  'A step says when it ended, once it has': implies(
    "NEW.state <> 'failed' OR (NEW.progress->>'sends')::integer > 0",
    `(NEW.state <> 'open') = ${has('endedAt')}`,
  ),
  'Only an open step is in doubt': implies(has('doubt'), "NEW.state = 'open'"),
  'The row of a child is never in doubt': implies(
    "NEW.terms ? 'child'",
    `NOT ${has('doubt')} AND NOT ${has('unansweredAt')}`,
  ),
  'A step that failed says why': implies("NEW.state = 'failed'", has('failure')),
  'A step that landed has no failure, unless it was found undone': implies(
    "NEW.state = 'landed'",
    `NOT ${has('failure')} OR (${has('skipped')} AND NEW.progress#>>'{failure,code}' = 'undone')`,
  ),
  'Only a step that failed has a late effect': implies(has('late'), "NEW.state = 'failed'"),
  'A send is counted': implies(has('send'), "(NEW.progress->>'sends')::integer > 0"),
  'A row stays the same call': kept('key', 'saga_id', 'name', 'call_id', 'undoes', 'generation', 'fingerprint'),
  'A generation begins only when the one before it is closed': implies(
    "TG_OP = 'INSERT' AND NEW.generation > 0",
    `EXISTS (SELECT FROM :schema.steps
       WHERE saga_id = NEW.saga_id AND (name, call_id, generation) = (NEW.name, NEW.call_id, NEW.generation - 1)
         AND undoes IS NOT DISTINCT FROM NEW.undoes AND state <> 'open')`,
  ),
  'A step that has ended keeps its ending': implies("OLD.state <> 'open'", 'NEW.state = OLD.state'),
  'A new state or send has a new version': implies(
    `NEW.state <> OLD.state OR (${SENDS})`,
    'NEW.version <> OLD.version',
  ),
  'Only an open step is sent': implies(SENDS, "NEW.state = 'open'"),
  'Nothing is sent past a fence': implies(
    `NEW.undoes IS NULL AND ${SENDS}`,
    `(SELECT status = 'running' FROM :schema.sagas WHERE id = NEW.saga_id) AND NOT EXISTS (
       SELECT FROM :schema.attempts
       WHERE saga_id = NEW.saga_id AND failure IS NOT NULL AND :schema.is_within(NEW.terms->>'attempt', path))`,
  ),
};

const ENDS = "OLD.status IN ('running', 'compensating') AND NEW.status IN ('completed', 'compensated')";

const OF_SAGA: Invariants = {
  'A saga has a known status': "NEW.status IN ('running', 'compensating', 'completed', 'compensated', 'reversed')",
  'A saga says when it ended, once it has': "(NEW.status IN ('running', 'compensating')) = (NEW.ended_at IS NULL)",
  'A rollback says why': implies("NEW.status IN ('compensating', 'compensated')", 'NEW.failure IS NOT NULL'),
  'A saga that completed has no failure': implies("NEW.status = 'completed'", 'NEW.failure IS NULL'),
  // After lost commits, a reversal is put back before the ending is.
  'Only a saga that completed is being reversed': implies(
    'NEW.reversing',
    "NEW.status = 'completed' OR (NEW.status = 'running' AND :schema.losses() > 0)",
  ),
  'A row stays the same saga': kept('id', 'scope', 'name', 'key', 'fingerprint'),
  'A saga that a workflow has begun stays begun': implies('OLD.started', 'NEW.started'),
  'A saga only goes forward': implies(
    'NEW.status <> OLD.status',
    `OLD.status = 'running' AND NEW.status <> 'reversed'
     OR (OLD.status, NEW.status) IN (('compensating', 'compensated'), ('completed', 'reversed'))`,
  ),
  'A saga does not end while a call is open': implies(
    ENDS,
    `NOT EXISTS (SELECT FROM :schema.steps WHERE saga_id = NEW.id AND undoes IS NULL AND state = 'open')`,
  ),
  'A rollback does not end while an effect stands': implies(
    `${ENDS} AND NEW.status = 'compensated'`,
    "NOT EXISTS (SELECT FROM :schema.standing(NEW.id) WHERE terms->>'undo' <> 'none' AND state = 'landed')",
  ),
};

function triggerOn(table: string, id: string, invariants: Invariants): string {
  const checks = Object.entries(invariants).map(([name, invariant]) => {
    const [when, holds] = typeof invariant === 'string' ? ['true', invariant] : invariant;
    // Two tests, so that a write pays for no query whose premise is false.
    return `IF ${when} THEN IF NOT (${holds}) THEN
      INSERT INTO :schema.broken_invariants VALUES (NEW.${id}, '${name}') ON CONFLICT DO NOTHING;
    END IF; END IF;`;
  });
  return `CREATE FUNCTION :schema.check_${table}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    AS $$ BEGIN ${checks.join('\n')} RETURN NULL; END $$;
    CREATE TRIGGER invariants AFTER INSERT OR UPDATE ON :schema.${table}
    FOR EACH ROW EXECUTE FUNCTION :schema.check_${table}();`;
}

/** The statements that have a ledger note each invariant that is broken from now on. */
export const watchInvariants = (schema: string): string =>
  `CREATE TABLE :schema.broken_invariants (saga text, invariant text, PRIMARY KEY (saga, invariant));
   ${triggerOn('steps', 'saga_id', OF_STEP)} ${triggerOn('sagas', 'id', OF_SAGA)}`.replaceAll(':schema', `"${schema}"`);

/** The query for those that have been, as `{ saga, invariant }`. */
export const brokenInvariants = (schema: string): string =>
  `SELECT saga, invariant FROM "${schema}".broken_invariants ORDER BY saga, invariant`;
