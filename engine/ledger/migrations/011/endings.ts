export default /* sql */ `
-- The irreversible steps of a saga, or of one of its attempts, that have landed and that may yet land.
CREATE FUNCTION :schema.irreversibles(p_saga text, p_path text, OUT landed json, OUT unsettled json) LANGUAGE plpgsql
AS $$
BEGIN
  SELECT json_agg(:schema.row_ref(s) ORDER BY s.position) FILTER (WHERE :schema.is_our_effect(s)),
         json_agg(:schema.row_ref(s)) FILTER (WHERE s.state = 'open' AND s.progress ?| ARRAY['send', 'doubt', 'accepted'])
  INTO landed, unsettled
  FROM :schema.steps s
  WHERE s.saga_id = p_saga AND s.terms->>'undo' = 'irreversible'
    AND (p_path IS NULL OR :schema.is_within(s.terms->>'attempt', p_path));
END $$;

-- Moves a running saga to compensating, after which no forward send is allowed. An irreversible step that has landed
-- refuses the fence. One that may yet land defers it: the reason is kept, and the workflow asks again.
CREATE OR REPLACE FUNCTION :schema.fence_saga(p_id text, p_failure jsonb) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas := :schema.lock_saga(p_id);
  irreversible json;
  unsettled json;
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status = 'running' THEN
    SELECT * INTO irreversible, unsettled FROM :schema.irreversibles(p_id, NULL);
    IF irreversible IS NOT NULL THEN
      UPDATE :schema.sagas SET failure = NULL WHERE id = p_id RETURNING * INTO saga;
    ELSIF unsettled IS NOT NULL THEN
      UPDATE :schema.sagas SET failure = coalesce(failure, p_failure), due_at = least(due_at, clock_timestamp())
      WHERE id = p_id RETURNING * INTO saga;
    ELSE
      -- What a run raised about going forward no longer matters. A dead or stuck workflow still does.
      UPDATE :schema.sagas
      SET status = 'compensating', failure = coalesce(failure, p_failure),
          attention = CASE WHEN NOT attention ? 'run' THEN attention END
      WHERE id = p_id RETURNING * INTO saga;
      PERFORM :schema.reflag(p_id);
    END IF;
  END IF;
  RETURN json_build_object('saga', :schema.saga_json(saga), 'irreversible', irreversible, 'unsettled', unsettled);
END $$;

-- Lists what a compensating saga has left to settle and to undo, the latest claim first. With nothing left, ends it.
-- For a completed saga, it does the same with the effects that are to be reversed.
CREATE OR REPLACE FUNCTION :schema.roll_back_saga(p_id text) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas := :schema.lock_saga(p_id);
  unsettled json;
  standing json;
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status = 'compensating' THEN
    SELECT json_agg(:schema.row_ref(s)) INTO unsettled FROM :schema.steps s
    WHERE s.saga_id = p_id AND s.undoes IS NULL AND s.state = 'open';
    SELECT json_agg(:schema.row_ref(s) ORDER BY s.position DESC) INTO standing FROM :schema.standing(p_id) s
    WHERE s.terms->>'undo' = 'effect';

    IF coalesce(unsettled, standing) IS NULL THEN
      saga := :schema.end_saga(saga, 'compensated', NULL, saga.failure);
    END IF;
  ELSIF saga.status = 'completed' AND saga.reversing THEN
    SELECT json_agg(:schema.row_ref(s) ORDER BY s.position DESC) INTO standing FROM :schema.standing(p_id) s
    WHERE s.key::text IN (SELECT id FROM :schema.decisions WHERE saga_id = p_id AND kind = 'reverse');

    IF standing IS NULL THEN
      UPDATE :schema.sagas SET reversing = false, attention = NULL WHERE id = p_id RETURNING * INTO saga;
      PERFORM :schema.release_locks(p_id), :schema.reflag(p_id);
    END IF;
  END IF;
  RETURN json_build_object('saga', :schema.saga_json(saga), 'unsettled', unsettled, 'standing', standing);
END $$;

-- Records that these effects of a completed saga are to be undone, and puts the saga in line for its locks again.
CREATE FUNCTION :schema.reverse_saga(p_id text, p_keys uuid[]) RETURNS boolean LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas := :schema.lock_saga(p_id);
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  INSERT INTO :schema.decisions (saga_id, kind, id, outcome) SELECT p_id, 'reverse', key, 'true' FROM unnest(p_keys) key
  ON CONFLICT DO NOTHING;
  IF NOT FOUND THEN RETURN false; END IF;
  UPDATE :schema.sagas SET reversing = true, due_at = least(due_at, clock_timestamp()) WHERE id = p_id;
  PERFORM :schema.join_line(p_id, saga.scope, saga.locks, NULL);
  RETURN true;
END $$;

-- Completes a running saga, unless one of these lists has a row:
--   unsettled  it is still open;
--   unasked    it has landed, and the run did not use it;
--   undone     the run used it, but an operator has undone it, or a run has given it up, or its attempt has failed.
-- \`dropped\` is the part of \`unasked\` that was given up and has an undo, the latest claim first. It is in both lists
-- so that a worker which knows nothing of \`dropped\` still sees why the saga did not complete.
CREATE OR REPLACE FUNCTION :schema.complete_saga(p_id text, p_used uuid[], p_output text) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas := :schema.lock_saga(p_id);
  unsettled json;
  unasked json;
  dropped json;
  undone json;
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  -- A stop that waited on an irreversible step holds, even if the workflow has not heard of it.
  IF saga.status = 'running' AND saga.failure IS NOT NULL THEN
    PERFORM :schema.fence_saga(p_id, saga.failure);
    SELECT * INTO saga FROM :schema.sagas WHERE id = p_id;
  END IF;
  IF saga.status = 'running' THEN
    SELECT json_agg(ref) FILTER (WHERE is_open),
           json_agg(ref) FILTER (WHERE is_left AND NOT is_used AND NOT (is_dropped AND undo = 'none')),
           json_agg(ref ORDER BY position DESC) FILTER (WHERE is_left AND NOT is_used AND is_dropped AND undo = 'effect'),
           json_agg(ref) FILTER (WHERE is_used AND (is_skipped OR (is_dropped AND undo = 'effect')))
    INTO unsettled, unasked, dropped, undone
    FROM (
      SELECT :schema.row_ref(s) AS ref, s.position, s.terms->>'undo' AS undo,
             s.state = 'open' AS is_open,
             s.progress ? 'skipped' AS is_skipped,
             used IS NOT NULL AS is_used,
             :schema.call_digest(s.name, s.call_id) IN (
               SELECT id FROM :schema.decisions WHERE saga_id = p_id AND kind = 'drop')
               OR (s.terms ? 'attempt' AND :schema.is_cut_off(p_id, s.terms)) AS is_dropped,
             s.state = 'landed' AND s.key IN (SELECT key FROM :schema.standing(p_id)) AS is_left
      FROM :schema.steps s LEFT JOIN unnest(p_used) used ON used = s.key
      WHERE s.saga_id = p_id AND s.undoes IS NULL) calls;

    IF coalesce(unsettled, unasked, undone) IS NULL THEN
      saga := :schema.end_saga(saga, 'completed', p_output, NULL);
    END IF;
  END IF;
  RETURN json_build_object(
    'saga', :schema.saga_json(saga), 'unsettled', unsettled, 'unasked', unasked, 'dropped', dropped, 'undone', undone);
END $$;
`;
