// The functions that record a saga or claim a step, and so must allow for what lost commits may have held.
export default /* sql */ `
DROP FUNCTION :schema.claim_step, :schema.start_saga, :schema.lost_send, :schema.may_send_directly;

-- The value of sagas.checked for a new saga. Until Temporal has been searched, it may be the repeat of one that was lost.
CREATE FUNCTION :schema.checked_at_start(p_queue text) RETURNS integer LANGUAGE plpgsql
AS $$
BEGIN
  RETURN least(:schema.losses(), coalesce((SELECT searched FROM :schema.queues WHERE name = p_queue), 0));
END $$;

-- If lost commits may have held a send of this new row, gives the row's field "lost".
CREATE FUNCTION :schema.lost_send(saga :schema.sagas, p_name text, p_call_id text, p_undoes uuid, p_terms jsonb)
RETURNS jsonb LANGUAGE plpgsql
AS $$
BEGIN
  RETURN (
    SELECT jsonb_build_object('from', min((lost->>'from')::float8), 'to', max((lost->>'to')::float8), 'undo', true)
    FROM (
      -- It may have made calls that the ledger does not list.
      SELECT saga.lost
      -- The saga may be the repeat of one that was lost whole, and had no workflow.
      UNION ALL SELECT jsonb_build_object('from', lost_from, 'to', lost_to) FROM :schema.losses
      WHERE NOT is_cleared AND careful_until > :schema.ms(clock_timestamp()) AND (p_terms->>'watchMs')::float8 > 0
      -- The reconciler undoes a late effect, and has no history.
      UNION ALL SELECT progress->'lost' FROM :schema.steps WHERE key = p_undoes AND progress ? 'late'
      -- The retry that this row comes of may be an operator's repeat of one that was lost.
      UNION ALL SELECT progress->'lost' FROM :schema.steps
      WHERE saga_id = saga.id AND name = p_name AND call_id = p_call_id AND undoes IS NOT DISTINCT FROM p_undoes
        AND progress->'lost' ? 'retry'
    ) causes (lost) HAVING count(lost) > 0);
END $$;

-- Creates a step's row, with its first lease. Answers the row instead if there is one, and NULL if it may not be made.
-- With p_once (scope, name, key, and then any locks), it first records the saga of that one step.
-- If the saga does not have its locks, the answer is only how many are ahead of it.
-- p_owner is the direct run that asks, if one does. It may claim nothing once it has lost the saga.
CREATE FUNCTION :schema.claim_step(
  p_saga text, p_key uuid, p_name text, p_call_id text, p_undoes uuid, p_generation integer,
  p_terms jsonb, p_fingerprint text, p_input text, p_state text, p_progress jsonb, p_once text[],
  p_fixed_input text, p_owner uuid
) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas;
  t timestamptz;
  lost jsonb;
  ahead integer;
BEGIN
  -- A replay or a waiting caller takes no lock and writes nothing. What it sees may be stale by the time it acts, as
  -- any answer may: write_step checks again.
  IF EXISTS (SELECT FROM :schema.steps WHERE key = p_key) THEN RETURN :schema.read_step(p_key); END IF;

  -- The caller saw the generation before this one closed, but that commit may have been lost since. Two that were open
  -- side by side would each be sent, under keys that no receiver can match.
  IF p_generation > 0 THEN
    PERFORM FROM :schema.steps
    WHERE saga_id = p_saga AND name = p_name AND call_id = p_call_id COLLATE "C" AND undoes IS NOT DISTINCT FROM p_undoes
      AND generation = p_generation - 1 AND (progress ? 'replaced' OR (undoes IS NOT NULL AND state = 'landed'));
    IF NOT FOUND THEN RETURN json_build_object('isEarly', true); END IF;
  END IF;

  IF p_once IS NOT NULL AND :schema.commit_durably() THEN
    -- Before the saga is recorded, so that a caller who gives up waiting leaves its key unused.
    IF p_once[4] IS NOT NULL THEN
      ahead := :schema.take_locks(p_saga, p_once[1], p_once[4:], true);
      IF ahead > 0 THEN RETURN json_build_object('ahead', ahead); END IF;
    END IF;
    INSERT INTO :schema.sagas (id, scope, name, key, queue, fingerprint, started, due_at, checked, locks)
    VALUES (p_saga, p_once[1], p_once[2], p_once[3], p_once[2], p_fingerprint, true, clock_timestamp(),
            :schema.losses(), nullif(p_once[4:], '{}'))
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
  END IF;

  IF saga.id IS NULL THEN
    saga := :schema.lock_saga(p_saga);
    IF saga.id IS NULL THEN RETURN NULL; END IF;
    IF EXISTS (SELECT FROM :schema.steps WHERE key = p_key) THEN RETURN :schema.read_step(p_key); END IF;
    IF NOT :schema.may_send(saga, p_undoes, p_terms) THEN RETURN NULL; END IF;
    IF p_owner IS NOT NULL AND (saga.started OR saga.lease_until IS NULL OR saga.owner <> p_owner) THEN RETURN NULL; END IF;
    -- Its attempt has lost a race, and the calls before it may be being undone already.
    IF p_terms ? 'attempt' THEN
      IF (:schema.read_call(p_saga, p_name, p_call_id)->>'dropped')::boolean THEN RETURN NULL; END IF;
    END IF;
    IF p_undoes IS NOT NULL OR p_terms ? 'replaces' THEN
      IF :schema.is_contested(p_saga, p_undoes, (p_terms->>'replaces')::uuid) THEN RETURN NULL; END IF;
    END IF;
    IF saga.locks IS NOT NULL AND p_undoes IS NULL THEN ahead := :schema.ahead_of(saga); END IF;
    IF ahead > 0 THEN RETURN json_build_object('ahead', ahead); END IF;
  END IF;

  IF :schema.losses() > 0 AND p_state = 'open' THEN lost := :schema.lost_send(saga, p_name, p_call_id, p_undoes, p_terms); END IF;
  IF lost IS NOT NULL THEN
    -- A transaction's effect is lost with its record, so only its undo can be in doubt. A child answers for itself.
    p_progress := jsonb_build_object('lost', lost) || CASE WHEN p_terms->>'kind' = 'transaction' OR p_terms ? 'child' THEN p_progress
      ELSE jsonb_build_object('sends', 0, 'doubt', true, 'unansweredAt', lost->'to') END;
  END IF;

  t := clock_timestamp();
  INSERT INTO :schema.steps (key, saga_id, position, name, call_id, undoes, generation, terms, fingerprint, input,
                             fixed_input, state, progress, claimed_at)
  VALUES (p_key, p_saga, saga.version, p_name, p_call_id, p_undoes, p_generation, p_terms, p_fingerprint, p_input,
          p_fixed_input, p_state, jsonb_set(p_progress, '{send,at}', to_jsonb(:schema.ms(t))), t);
  IF lost IS NOT NULL THEN RETURN :schema.read_step(p_key); END IF;
  RETURN :schema.written(saga, t);
END $$;

DROP FUNCTION :schema.write_step;

-- Replaces a step's progress if its row is still at p_version, and, for a new send, if one is allowed.
-- Otherwise it changes nothing and answers the row as it is. A NULL output or p_terms keeps the stored one.
-- p_reflag says that p_attention differs from the row's at that version.
-- A row that was lost and has been claimed again counts its versions afresh, so p_claimed_at tells it from the first.
CREATE FUNCTION :schema.write_step(
  p_saga text, p_key uuid, p_version integer, p_state text, p_output text, p_progress jsonb, p_attention jsonb,
  p_terms jsonb, p_reflag boolean, p_sends boolean, p_fixed_output text, p_claimed_at float8
) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas := :schema.lock_saga(p_saga);
  step :schema.steps;
  ahead integer;
BEGIN
  IF p_sends AND saga.locks IS NOT NULL AND saga.status = 'running' THEN
    ahead := :schema.ahead_of(saga);
    IF ahead > 0 THEN RETURN :schema.read_step(p_key)::jsonb || jsonb_build_object('ahead', ahead); END IF;
  END IF;
  UPDATE :schema.steps
  SET state = p_state, output = coalesce(p_output, output), progress = p_progress, attention = p_attention,
      fixed_output = CASE WHEN p_output IS NULL THEN coalesce(p_fixed_output, fixed_output) ELSE p_fixed_output END,
      terms = coalesce(p_terms, terms), version = version + 1
  WHERE key = p_key AND version = p_version AND :schema.ms(claimed_at) = p_claimed_at
    AND (NOT p_sends OR :schema.may_send(saga, undoes, terms)) RETURNING * INTO step;
  IF NOT FOUND THEN RETURN :schema.read_step(p_key); END IF;
  IF p_progress ? 'digests' THEN PERFORM :schema.index_references(p_saga, p_key, p_progress->'digests'); END IF;

  -- A saga of one step ends with that step.
  IF starts_with(saga.name, 'once:') AND saga.status = 'running' AND step.undoes IS NULL
     AND p_state <> 'open' AND NOT p_progress ? 'replaced' THEN
    saga := CASE p_state
      WHEN 'landed' THEN :schema.end_saga(saga, 'completed', NULL, NULL)
      ELSE :schema.end_saga(saga, 'compensated', NULL, p_progress->'failure') END;
  END IF;

  IF p_reflag THEN
    PERFORM :schema.reflag(p_saga);
  ELSIF p_sends OR (p_state <> 'open' AND :schema.needs_care(step)) THEN
    UPDATE :schema.sagas SET due_at = least(due_at, clock_timestamp()) WHERE id = p_saga;
  END IF;
  IF step.terms ? 'attempt' THEN
    RETURN :schema.written(saga, clock_timestamp())::jsonb || jsonb_build_object('cutOff', :schema.is_cut_off(p_saga, step.terms));
  END IF;
  RETURN :schema.written(saga, clock_timestamp());
END $$;

-- Records a saga, or answers the one that has this id. A workflow passes p_started, which marks the row if the input
-- is the same and the saga needs no recovery. The stored input comes back only when it differs, so that the caller can name the fields.
CREATE FUNCTION :schema.start_saga(
  p_id text, p_scope text, p_name text, p_key text, p_queue text, p_fingerprint text, p_input text, p_started boolean,
  p_fixed_input text, p_run_id text, p_locks text[], p_dispatch jsonb
) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas;
  created boolean;
  losses integer := :schema.losses();
  first_checked integer := CASE losses WHEN 0 THEN 0 ELSE :schema.checked_at_start(p_queue) END;
BEGIN
  PERFORM :schema.commit_durably();
  LOOP
    INSERT INTO :schema.sagas (id, scope, name, key, queue, fingerprint, input, fixed_input, started, run_id, due_at,
                               checked, locks, dispatch)
    VALUES (p_id, p_scope, p_name, p_key, p_queue, p_fingerprint, p_input, p_fixed_input,
            p_started AND first_checked = losses, CASE WHEN first_checked = losses THEN p_run_id END,
            clock_timestamp(), first_checked, p_locks, p_dispatch)
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
    created := FOUND;
    IF created AND p_locks IS NOT NULL THEN PERFORM :schema.join_line(p_id, p_scope, p_locks, NULL); END IF;
    IF saga.dispatch ? 'digests' THEN PERFORM :schema.index_references(p_id, NULL, saga.dispatch->'digests'); END IF;
    -- No lock for a repeat start: it may be inside a user's long transaction, and would hold up the saga's steps.
    IF NOT created THEN SELECT * INTO saga FROM :schema.sagas WHERE id = p_id; END IF;
    -- Retention may have forgotten the row between the two statements.
    EXIT WHEN saga.id IS NOT NULL;
  END LOOP;

  -- Refuses a saga that a clone inherited unfinished, since it would never end here.
  IF saga.origin IS NOT NULL AND saga.ended_at IS NULL THEN PERFORM :schema.lock_saga(p_id); END IF;
  IF p_started AND NOT saga.started AND saga.fingerprint = p_fingerprint AND saga.checked >= losses THEN
    -- A run that takes over from a direct one must first ask for what that one sent, as after a reset.
    UPDATE :schema.sagas
    SET started = true, version = version + 1, run_id = CASE WHEN owner IS NULL THEN p_run_id END,
        heir = CASE WHEN owner IS NOT NULL THEN p_run_id END
    WHERE id = p_id RETURNING * INTO saga;
    -- A child is recorded from its parent's row, which has no references.
    IF saga.dispatch ? 'parent' AND NOT saga.expired THEN PERFORM :schema.index_references(p_id, NULL, p_dispatch->'digests'); END IF;
  END IF;
  RETURN json_build_object(
    'saga', :schema.saga_json(saga), 'created', created, 'now', :schema.ms(clock_timestamp()),
    'fixedInput', CASE WHEN p_started THEN saga.fixed_input END,
    'input', CASE WHEN saga.fingerprint <> p_fingerprint THEN saga.input END);
END $$;
`;
