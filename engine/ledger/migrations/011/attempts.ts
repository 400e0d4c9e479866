export default /* sql */ `
CREATE TABLE :schema.attempts (
  saga_id    text COLLATE "C" NOT NULL REFERENCES :schema.sagas ON DELETE CASCADE,
  path       text COLLATE "C" NOT NULL,
  opened_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
  expires_at timestamptz,
  ended_at   timestamptz,
  failure    jsonb,
  PRIMARY KEY (saga_id, path)
);

COMMENT ON TABLE :schema.attempts IS 'A saga within a saga. Its deadline and its ending are set once, so every run gets the same.';
COMMENT ON COLUMN :schema.attempts.path IS 'Its name, after those of the attempts around it. A step has it in its terms.';
COMMENT ON COLUMN :schema.attempts.failure IS 'Why it failed. From then on, no call within it may send.';

ALTER TABLE :schema.waits ADD COLUMN attempt text;
COMMENT ON COLUMN :schema.waits.attempt IS 'The path of the attempt that it is in.';

CREATE FUNCTION :schema.is_within(p_path text, p_outer text) RETURNS boolean LANGUAGE sql IMMUTABLE
AS $$ SELECT starts_with(p_path || '/', p_outer || '/') $$;

-- Whether a call with these terms is within an attempt that has failed.
CREATE FUNCTION :schema.is_cut_off(p_saga text, p_terms jsonb) RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  RETURN EXISTS (SELECT FROM :schema.attempts
                 WHERE saga_id = p_saga AND failure IS NOT NULL AND :schema.is_within(p_terms->>'attempt', path));
END $$;

CREATE FUNCTION :schema.attempt_json(a :schema.attempts) RETURNS json LANGUAGE sql STABLE
AS $$
  SELECT json_build_object('path', a.path, 'openedAt', :schema.ms(a.opened_at), 'expiresAt', :schema.ms(a.expires_at),
    'endedAt', :schema.ms(a.ended_at), 'failure', a.failure)
$$;

-- Withdraws the open waits of an attempt that has just failed. A wait keeps the message that it has taken, which the body
-- may have acted on, unless that came after the timeout which failed the attempt.
CREATE FUNCTION :schema.withdraw_waits(a :schema.attempts) RETURNS void LANGUAGE plpgsql
AS $$
BEGIN
  WITH withdrawn AS (
    UPDATE :schema.waits w SET state = 'withdrawn', round = round + 1
    WHERE w.saga_id = a.saga_id AND :schema.is_within(w.attempt, a.path) AND (w.state = 'open' OR (
      w.state = 'answered' AND a.failure->>'code' = 'timed_out' AND a.expires_at < (
        SELECT sent_at FROM :schema.messages m WHERE (m.saga_id, m.name, m.id) = (w.saga_id, w.name, w.message_id))))
    RETURNING name, message_id)
  UPDATE :schema.messages SET taken = false WHERE saga_id = a.saga_id AND (name, id) IN (SELECT * FROM withdrawn);
END $$;

-- Opens an attempt, and with p_ends, ends it unless it has an ending: as failed if there is a p_failure. As with the
-- saga's own fence, an irreversible step within it refuses a failure once it has landed, and defers one while it may.
-- For a failed attempt, the answer lists what is left to settle and to undo, the latest claim first. That includes
-- the calls outside it whose undo its body asked for, which are all in "undone": no later run enters that body.
CREATE FUNCTION :schema.move_attempt(p_saga text, p_path text, p_timeout_ms float8, p_ends boolean, p_failure jsonb)
RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas := :schema.lock_saga(p_saga);
  attempt :schema.attempts;
  irreversible json;
  unsettled json;
  standing json;
  asked uuid[];
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> 'running' THEN RETURN json_build_object('saga', :schema.saga_json(saga)); END IF;
  IF EXISTS (SELECT FROM :schema.attempts WHERE saga_id = p_saga AND failure IS NOT NULL AND starts_with(p_path, path || '/')) THEN
    RETURN json_build_object('saga', :schema.saga_json(saga), 'cutOff', true);
  END IF;

  INSERT INTO :schema.attempts (saga_id, path, expires_at)
  VALUES (p_saga, p_path, clock_timestamp() + p_timeout_ms * interval '1 ms') ON CONFLICT DO NOTHING;
  SELECT * INTO attempt FROM :schema.attempts WHERE saga_id = p_saga AND path = p_path;

  IF p_ends AND attempt.ended_at IS NULL THEN
    IF p_failure IS NOT NULL THEN SELECT * INTO irreversible, unsettled FROM :schema.irreversibles(p_saga, p_path); END IF;
    IF coalesce(irreversible, unsettled) IS NULL THEN
      UPDATE :schema.attempts SET ended_at = clock_timestamp(), failure = p_failure
      WHERE saga_id = p_saga AND path = p_path RETURNING * INTO attempt;
      IF p_failure IS NOT NULL THEN PERFORM :schema.withdraw_waits(attempt); END IF;
    END IF;
  END IF;

  IF attempt.failure IS NOT NULL THEN
    SELECT array_agg(s.key) INTO asked FROM :schema.decisions d JOIN :schema.steps s USING (saga_id)
    WHERE saga_id = p_saga AND d.kind = 'drop' AND :schema.is_within(d.outcome->>'attempt', p_path)
      AND d.id = :schema.call_digest(s.name, s.call_id) AND s.undoes IS NULL AND s.state = 'landed'
      AND :schema.is_within(s.terms->>'attempt', p_path) IS NOT TRUE;
    SELECT json_agg(:schema.row_ref(s)) INTO unsettled FROM :schema.steps s
    WHERE s.saga_id = p_saga AND s.state = 'open' AND :schema.is_within(s.terms->>'attempt', p_path);
    SELECT json_agg(:schema.row_ref(s) ORDER BY s.position DESC) INTO standing FROM :schema.standing(p_saga) s
    WHERE s.terms->>'undo' = 'effect' AND (:schema.is_within(s.terms->>'attempt', p_path) OR s.key = ANY (asked));
  END IF;
  RETURN json_build_object(
    'saga', :schema.saga_json(saga), 'attempt', :schema.attempt_json(attempt), 'now', :schema.ms(clock_timestamp()),
    'irreversible', irreversible, 'unsettled', unsettled, 'standing', standing,
    'undone', (SELECT json_agg(:schema.row_ref(s)) FROM :schema.steps s WHERE s.key = ANY (asked)));
END $$;
`;
