export default /* sql */ `
-- What a run decided about its own path. The first decision stands, so every later run takes the same path.
CREATE TABLE :schema.decisions (
  saga_id    text COLLATE "C" NOT NULL REFERENCES :schema.sagas ON DELETE CASCADE,
  kind       text NOT NULL,                  -- race: which operand won; drop: a call is given up, and must not stand;
                                             -- reverse: an effect of a completed saga is to be undone
  id         text NOT NULL,                  -- a digest or a key, never a user's text
  outcome    jsonb NOT NULL,
  decided_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (saga_id, kind, id)
);

-- A wait may now also be withdrawn (it lost a race, and can open again) or cancelled (for good).
-- Its round is how many times it has been withdrawn.
ALTER TABLE :schema.waits ADD COLUMN round integer NOT NULL DEFAULT 0;

-- An equal event came with no id, and was taken for a repeat of this one. Nobody has been told yet.
ALTER TABLE :schema.messages ADD COLUMN repeated boolean NOT NULL DEFAULT false;

COMMENT ON TABLE :schema.decisions IS 'What was decided about a path: a race, a call given up, or an effect to reverse. The first decision stands.';
COMMENT ON COLUMN :schema.waits.state IS 'open, answered, expired, withdrawn or cancelled.';
COMMENT ON COLUMN :schema.waits.round IS 'How many times it has been withdrawn.';
COMMENT ON COLUMN :schema.messages.repeated IS 'An equal event with no id was taken for a repeat of it, and nobody has been told.';

-- Names a call in every generation of its row, and before it has one.
CREATE FUNCTION :schema.call_digest(p_name text, p_call_id text) RETURNS text LANGUAGE sql STABLE
AS $$ SELECT encode(sha256(convert_to(p_name || '/' || p_call_id, 'UTF8')), 'hex') $$;

-- Records p_outcome unless the matter is decided already, and answers the outcome that stands. A NULL one only asks.
CREATE FUNCTION :schema.decide(p_saga text, p_kind text, p_id text, p_outcome jsonb) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas := :schema.lock_saga(p_saga);
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status = 'running' AND p_outcome IS NOT NULL THEN
    INSERT INTO :schema.decisions (saga_id, kind, id, outcome) VALUES (p_saga, p_kind, p_id, p_outcome)
    ON CONFLICT DO NOTHING;
  END IF;
  RETURN json_build_object(
    'running', saga.status = 'running',
    'outcome', (SELECT outcome FROM :schema.decisions WHERE saga_id = p_saga AND kind = p_kind AND id = p_id));
END $$;

-- Gives up the calls with these names and ids, each at the word of an attempt or of the saga. False if the saga is no longer running.
CREATE FUNCTION :schema.drop_calls(p_saga text, p_names text[], p_call_ids text[], p_attempts text[]) RETURNS boolean LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas := :schema.lock_saga(p_saga);
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> 'running' THEN RETURN false; END IF;
  INSERT INTO :schema.decisions (saga_id, kind, id, outcome)
  SELECT p_saga, 'drop', :schema.call_digest(c.name, c.id), jsonb_build_object('attempt', c.attempt)
  FROM unnest(p_names, p_call_ids, p_attempts) c (name, id, attempt)
  ON CONFLICT DO NOTHING;
  -- The reconciler rouses any of them that is resting.
  IF FOUND THEN UPDATE :schema.sagas SET due_at = least(due_at, clock_timestamp()) WHERE id = p_saga; END IF;
  RETURN true;
END $$;

-- The key of a call's latest row, if it has one, and whether the call has been given up.
CREATE FUNCTION :schema.read_call(p_saga text, p_name text, p_call_id text) RETURNS json LANGUAGE plpgsql
AS $$
BEGIN
  RETURN json_build_object(
    'key', (SELECT key FROM :schema.steps
            WHERE saga_id = p_saga AND name = p_name AND call_id = p_call_id AND undoes IS NULL
            ORDER BY generation DESC LIMIT 1),
    'dropped', EXISTS (SELECT FROM :schema.decisions
                       WHERE saga_id = p_saga AND kind = 'drop' AND id = :schema.call_digest(p_name, p_call_id)));
END $$;

-- A saga and all that hangs on it, from one snapshot.
CREATE OR REPLACE FUNCTION :schema.read_case(p_id text) RETURNS json LANGUAGE plpgsql
AS $$
BEGIN
  RETURN (SELECT json_build_object(
    'now', :schema.ms(clock_timestamp()),
    'saga', :schema.saga_json(saga),
    'steps', (SELECT coalesce(json_agg(:schema.step_json(s) ORDER BY s.position), '[]')
              FROM :schema.steps s WHERE s.saga_id = p_id),
    'waits', (SELECT coalesce(json_agg(json_build_object(
                'name', w.name, 'callId', w.call_id, 'match', w.match, 'details', w.details, 'state', w.state,
                'answeredAt', (SELECT :schema.ms(m.sent_at) FROM :schema.messages m
                               WHERE (m.saga_id, m.name, m.id) = (p_id, w.name, w.message_id) AND w.state = 'answered'),
                'openedAt', :schema.ms(w.opened_at), 'expiresAt', :schema.ms(w.expires_at)) ORDER BY w.opened_at), '[]')
              FROM :schema.waits w WHERE w.saga_id = p_id),
    'inbox', (SELECT coalesce(json_agg(json_build_array(m.name, m.count)), '[]')
              FROM (SELECT name, count(*) FROM :schema.messages WHERE saga_id = p_id GROUP BY name) m),
    'actions', (SELECT coalesce(json_agg(json_build_object(
                  'action', a.action, 'target', a.target, 'by', a.actor, 'why', a.why, 'at', :schema.ms(a.at)) ORDER BY a.id), '[]')
                FROM :schema.actions a WHERE a.saga_id = p_id),
    'attempts', (SELECT coalesce(json_agg(:schema.attempt_json(a) ORDER BY a.opened_at, a.path), '[]')
                 FROM :schema.attempts a WHERE a.saga_id = p_id),
    'locks', CASE WHEN saga.locks IS NULL THEN '[]' ELSE :schema.locks_json(p_id) END,
    'places', :schema.places_json(p_id),
    'reversed', (SELECT coalesce(json_agg(id), '[]') FROM :schema.decisions WHERE saga_id = p_id AND kind = 'reverse'),
    'dropped', ARRAY(SELECT s.key FROM :schema.decisions d JOIN :schema.steps s USING (saga_id)
                     WHERE saga_id = p_id AND d.kind = 'drop' AND s.undoes IS NULL AND d.id = :schema.call_digest(s.name, s.call_id)))
  FROM :schema.sagas saga WHERE id = p_id);
END $$;

-- An effect that has been undone no longer stands, but is still one of these.
ALTER FUNCTION :schema.stands RENAME TO is_our_effect;

-- A forward send needs a running saga, and no failed attempt around it. An undo needs an effect that is ours.
DROP FUNCTION :schema.may_send;
CREATE FUNCTION :schema.may_send(saga :schema.sagas, p_undoes uuid, p_terms jsonb) RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  IF p_undoes IS NULL THEN
    RETURN saga.status = 'running' AND NOT (p_terms ? 'attempt' AND :schema.is_cut_off(saga.id, p_terms));
  END IF;
  RETURN EXISTS (SELECT FROM :schema.steps s WHERE s.key = p_undoes AND :schema.is_our_effect(s));
END $$;

-- An effect is either undone or replaced, and the first claim under the saga's lock decides which. This says whether the
-- other side is in the way of a claim that undoes p_undoes, or of one that replaces p_replaces.
CREATE FUNCTION :schema.is_contested(p_saga text, p_undoes uuid, p_replaces uuid) RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM :schema.steps s WHERE s.saga_id = p_saga AND (
      (s.terms->>'replaces' = p_undoes::text AND (s.state <> 'failed' OR s.progress ? 'late'))
      OR s.undoes = p_replaces OR (s.key = p_replaces AND s.progress ? 'skipped')));
END $$;

-- The effects that nothing has dealt with: no undo, no person, and no step that replaces them. An undo that began before
-- its effect's replacer turned up late is seen through.
CREATE FUNCTION :schema.standing(p_saga text) RETURNS SETOF :schema.steps LANGUAGE sql STABLE
AS $$
  SELECT * FROM :schema.steps s
  WHERE s.saga_id = p_saga AND :schema.is_our_effect(s)
    AND s.key NOT IN (SELECT undoes FROM :schema.steps WHERE saga_id = p_saga AND undoes IS NOT NULL AND state = 'landed')
    AND s.key NOT IN (
      SELECT (terms->>'replaces')::uuid FROM :schema.steps
      WHERE saga_id = p_saga AND terms ? 'replaces' AND (state = 'landed' OR progress ? 'late')
      EXCEPT SELECT undoes FROM :schema.steps WHERE saga_id = p_saga)
$$;
`;
