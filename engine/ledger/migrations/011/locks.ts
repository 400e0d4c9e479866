export default /* sql */ `
CREATE TABLE :schema.locks (
  saga_id    text COLLATE "C" NOT NULL,
  scope      text COLLATE "C" NOT NULL,
  name       text COLLATE "C" NOT NULL,
  arrived_at timestamptz NOT NULL,
  taken_at   timestamptz,
  lapses_at  timestamptz,
  PRIMARY KEY (saga_id, name)
);
CREATE INDEX locks_in_line ON :schema.locks (scope, name, arrived_at, saga_id);
-- An arrival that has not committed cannot be seen, so two sagas may each think that they are first. This refuses one.
CREATE UNIQUE INDEX locks_taken ON :schema.locks (scope, name) WHERE taken_at IS NOT NULL;

COMMENT ON TABLE :schema.locks IS 'Who holds each lock, and who waits. A saga takes all of its locks at once or none, so there is no deadlock.';
COMMENT ON COLUMN :schema.locks.lapses_at IS 'Only for a step outside any saga, which has no workflow to finish it if its caller dies.';

CREATE FUNCTION :schema.join_line(p_id text, p_scope text, p_names text[], p_lapses_at timestamptz) RETURNS void LANGUAGE plpgsql
AS $$
DECLARE
  t timestamptz := clock_timestamp();
BEGIN
  INSERT INTO :schema.locks (saga_id, scope, name, arrived_at, lapses_at)
  SELECT p_id, p_scope, name, t, p_lapses_at FROM unnest(p_names) name ORDER BY name
  ON CONFLICT (saga_id, name) DO UPDATE SET lapses_at = p_lapses_at WHERE p_lapses_at IS NOT NULL;
END $$;

-- Takes the locks if it is this saga's turn at each. Answers 0 if it has them, or else how many are ahead, up to 100.
CREATE FUNCTION :schema.take_locks(p_id text, p_scope text, p_names text[], p_lapses boolean) RETURNS integer LANGUAGE plpgsql
AS $$
DECLARE
  t timestamptz := clock_timestamp();
  ahead integer;
BEGIN
  PERFORM :schema.join_line(p_id, p_scope, p_names, CASE WHEN p_lapses THEN t + interval '5 seconds' END);
  IF NOT EXISTS (SELECT FROM :schema.locks WHERE saga_id = p_id AND taken_at IS NULL) THEN RETURN 0; END IF;

  -- A caller that has gone silent loses its place, but not while a request of its step may still land.
  DELETE FROM :schema.locks WHERE lapses_at < t AND saga_id IN (
    SELECT saga_id FROM :schema.locks l WHERE scope = p_scope AND name = ANY (p_names) AND lapses_at < t AND NOT EXISTS (
      SELECT FROM :schema.steps s WHERE s.saga_id = l.saga_id AND s.state = 'open' AND (
        s.progress ?| ARRAY['send', 'accepted', 'overran'] OR (s.progress ? 'doubt' AND (
          s.progress#>>'{looked,saw}' = 'nothing'
          AND (s.progress#>>'{looked,at}')::float8 >= (s.progress->>'unansweredAt')::float8 + (s.terms->>'settleMs')::float8
        ) IS NOT TRUE))));

  SELECT count(*) INTO ahead FROM (
    SELECT DISTINCT other.saga_id FROM :schema.locks own JOIN :schema.locks other USING (scope, name)
    WHERE own.saga_id = p_id AND (other.taken_at IS NOT NULL OR (other.arrived_at, other.saga_id) < (own.arrived_at, p_id))
    LIMIT 100) line;
  IF ahead > 0 THEN RETURN ahead; END IF;
  BEGIN
    UPDATE :schema.locks SET taken_at = t WHERE saga_id = p_id;
  EXCEPTION WHEN unique_violation THEN
    RETURN 1;
  END;
  RETURN 0;
END $$;

CREATE FUNCTION :schema.ahead_of(saga :schema.sagas) RETURNS integer LANGUAGE sql
AS $$ SELECT :schema.take_locks(saga.id, saga.scope, saga.locks, starts_with(saga.name, 'once:')) $$;

-- One try of a run at its saga's locks. "heldMs" is how long the line has stood still.
CREATE FUNCTION :schema.await_locks(p_id text) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas := :schema.lock_saga(p_id);
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> 'running' AND NOT saga.reversing THEN RETURN '{"fenced": true}'; END IF;
  RETURN json_build_object(
    'ahead', :schema.ahead_of(saga),
    'heldMs', (SELECT :schema.ms(clock_timestamp()) - :schema.ms(min(taken_at)) FROM :schema.locks
               WHERE scope = saga.scope AND name = ANY (saga.locks) AND taken_at IS NOT NULL));
END $$;

-- The next in each line is made due, so that the reconciler rouses it if it is resting. One that is locked is awake.
CREATE FUNCTION :schema.release_locks(p_id text) RETURNS void LANGUAGE plpgsql
AS $$
BEGIN
  WITH freed AS (DELETE FROM :schema.locks WHERE saga_id = p_id RETURNING scope, name)
  UPDATE :schema.sagas SET due_at = least(due_at, clock_timestamp()) WHERE id = ANY (ARRAY(
    SELECT id FROM :schema.sagas WHERE id = ANY (ARRAY(
      SELECT (SELECT saga_id FROM :schema.locks l WHERE (l.scope, l.name) = (freed.scope, freed.name) AND saga_id <> p_id
              ORDER BY arrived_at, saga_id LIMIT 1) FROM freed))
    FOR NO KEY UPDATE SKIP LOCKED));
END $$;

-- Each lock of a saga: who holds it, and the first of those who wait.
CREATE FUNCTION :schema.locks_json(p_id text) RETURNS json LANGUAGE sql STABLE
AS $$
  SELECT coalesce(json_agg(json_build_object(
    'name', own.name,
    'holder', (SELECT saga_id FROM :schema.locks l WHERE (l.scope, l.name) = (own.scope, own.name) AND taken_at IS NOT NULL),
    'waiting', ARRAY(SELECT saga_id FROM :schema.locks l WHERE (l.scope, l.name) = (own.scope, own.name) AND taken_at IS NULL
                     ORDER BY arrived_at, saga_id LIMIT 20)) ORDER BY own.name), '[]')
  FROM :schema.locks own WHERE own.saga_id = p_id
$$;
`;
