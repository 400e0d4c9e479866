// 0.1.0 goes on calling these functions, so their new parameters have defaults. It never calls enter(), and the rules
// that it could not follow apply only in a transaction that has.
export default /* sql */ `
CREATE TABLE :schema.ledger (
  only_row        boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  version         integer NOT NULL,
  id              text NOT NULL,
  home            text NOT NULL,
  server          text NOT NULL,
  losses          integer NOT NULL DEFAULT 0,
  lost_from       timestamptz,
  lost_to         timestamptz,
  careful_until   timestamptz,
  forgotten_until timestamptz,
  forgotten_undo  timestamptz,
  codec_sample    text
);

CREATE TABLE :schema.queues (
  name     text COLLATE "C" PRIMARY KEY,
  seen_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
  encoded  boolean NOT NULL DEFAULT false,
  searched integer NOT NULL DEFAULT 0,
  -- Unlike seen_at, it is not set until a reconciler has run.
  reconciled_at timestamptz
);

ALTER TABLE :schema.sagas
  ADD fixed_input text,
  ADD run_id      text,
  ADD dispatch    jsonb,
  ADD origin      text,
  ADD owner       uuid,
  ADD lease_until timestamptz,
  ADD reads       text,
  ADD heir        text,
  ADD locks       text[],
  ADD reversing   boolean NOT NULL DEFAULT false,
  ADD checked     integer NOT NULL DEFAULT 0,
  ADD blind       boolean NOT NULL DEFAULT false;

ALTER TABLE :schema.steps ADD fixed_input text, ADD fixed_output text;

-- Differs after a promotion (the timeline) and after a dump is restored (the cluster, the database or the table).
CREATE FUNCTION :schema.home() RETURNS text LANGUAGE plpgsql
AS $$
DECLARE
  objects text := (SELECT oid FROM pg_database WHERE datname = current_database()) || '/' || ':schema.ledger'::regclass::oid;
BEGIN
  -- The name of the WAL file has the timeline at once. pg_control_checkpoint() has it only after a checkpoint.
  RETURN concat_ws('/', objects, (pg_control_system()).system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8));
EXCEPTION WHEN feature_not_supported OR insufficient_privilege OR object_not_in_prerequisite_state THEN
  -- Some hosted servers keep these to themselves.
  RETURN objects;
END $$;

-- Cheap enough to compare on every call. While it stays the same, so does home().
CREATE FUNCTION :schema.server() RETURNS text LANGUAGE sql STABLE
AS $$ SELECT concat_ws('/', :schema.ms(pg_postmaster_start_time()), current_database(), ':schema.ledger'::regclass::oid) $$;

-- A ledger that an earlier transaction made is 0.1.0's, and an id with this prefix stays out of the keys. Its id is
-- not random, so that a backup from before the upgrade is still the same ledger when it is upgraded again.
INSERT INTO :schema.ledger (version, id, home, server)
SELECT 11, CASE WHEN applied_at = now() THEN left(md5(gen_random_uuid()::text), 16)
                ELSE 'stepkey-0.1.0-' || left(md5(:schema.ms(applied_at)::text), 16) END,
       :schema.home(), :schema.server()
FROM :schema.migrations WHERE version = 1;

INSERT INTO :schema.queues (name) VALUES ('ledger:');

-- Attention about the ledger itself is a saga with no steps, so that it is listed, counted and told like any other.
CREATE FUNCTION :schema.raise_notice(p_reason text, p_key text, p_facts jsonb) RETURNS text LANGUAGE plpgsql
AS $$
DECLARE
  notice text := 'ledger:' || p_reason || '/' || p_key;
  t timestamptz := clock_timestamp();
BEGIN
  INSERT INTO :schema.sagas (id, scope, name, key, queue, fingerprint, started, attention, flagged_at, due_at, checked)
  SELECT notice, '', 'ledger:' || p_reason, p_key, 'ledger:', '', true,
         p_facts || jsonb_build_object('reason', p_reason, 'since', :schema.ms(t)), t, t, losses
  FROM :schema.ledger ON CONFLICT (id) DO NOTHING;
  RETURN notice;
END $$;

-- Puts every saga behind, so that none moves until it has been compared with its workflow. The interval begins at
-- the last check-in that this copy of the ledger has, or at p_from if that is earlier.
CREATE FUNCTION :schema.declare_loss(p_cause text, p_from timestamptz, p_careful_ms float8) RETURNS text LANGUAGE plpgsql
AS $$
DECLARE
  t timestamptz := clock_timestamp();
  l :schema.ledger;
BEGIN
  UPDATE :schema.ledger
  SET losses = losses + 1, lost_to = t,
      careful_until = t + coalesce(p_careful_ms * interval '1 ms', interval '24 hours'),
      lost_from = least(p_from, t, (SELECT seen_at FROM :schema.queues WHERE name = 'ledger:'),
                        CASE WHEN careful_until > t THEN lost_from END)
  RETURNING * INTO l;
  RETURN :schema.raise_notice('lost-commits', l.losses::text, jsonb_build_object('detail', p_cause, 'loss',
    jsonb_build_object('from', :schema.ms(l.lost_from), 'to', :schema.ms(t), 'carefulUntil', :schema.ms(l.careful_until))));
END $$;

-- Runs before every call. p_own says that the transaction is the engine's, and will commit at once.
-- p_unread_ms is for a group of calls. It must not wait long for one saga's lock, since it holds a connection and the
-- locks of others. And the server sends a large answer before it commits, so it must give up on a client that has
-- stopped reading.
-- p_is_plain says that the caller has no codec.
CREATE FUNCTION :schema.enter(
  p_version integer, p_id text, p_own boolean, p_unread_ms integer DEFAULT NULL, p_is_plain boolean DEFAULT false
) RETURNS boolean LANGUAGE plpgsql
AS $$
DECLARE
  l :schema.ledger;
  ignored text;
BEGIN
  IF p_unread_ms IS NOT NULL THEN
    ignored := set_config('lock_timeout', '100', true) || set_config('tcp_user_timeout', p_unread_ms::text, true);
  END IF;
  SELECT * INTO l FROM :schema.ledger;
  IF p_version < l.version THEN
    IF p_version < (SELECT max(version) FROM :schema.migrations) THEN
      RAISE 'The ledger was upgraded to version %, which this process cannot use. Upgrade stepkey.', l.version
        USING ERRCODE = 'SK001';
    END IF;
  END IF;
  IF l.id <> p_id THEN
    RAISE 'This process opened ledger %, and its database now holds ledger %. Put the first back, or restart the process to use the second.', p_id, l.id
      USING ERRCODE = 'SK002';
  END IF;
  IF p_is_plain AND l.codec_sample <> '' THEN
    RAISE 'The values of this ledger are encoded, and this process has no codec.' USING ERRCODE = 'SK020';
  END IF;

  IF p_own AND l.server <> :schema.server() THEN
    IF current_setting('transaction_read_only') = 'off' AND has_table_privilege(':schema.ledger', 'UPDATE') THEN
      -- Read again under the lock, so that only one of many callers declares the loss.
      SELECT * INTO l FROM :schema.ledger FOR UPDATE;
      IF l.home <> :schema.home() THEN PERFORM :schema.declare_loss('moved', NULL, NULL); END IF;
      UPDATE :schema.ledger SET home = :schema.home(), server = :schema.server() RETURNING * INTO l;
    END IF;
  END IF;
  RETURN set_config('stepkey.losses', l.losses::text, true) IS NOT NULL;
END $$;

-- How many losses the ledger had when this transaction entered it. NULL if it has not.
CREATE FUNCTION :schema.losses() RETURNS integer LANGUAGE sql STABLE
AS $$ SELECT nullif(current_setting('stepkey.losses', true), '')::integer $$;

CREATE FUNCTION :schema.read_ledger() RETURNS json LANGUAGE plpgsql
AS $$
BEGIN
  RETURN (SELECT json_build_object(
    'id', id, 'now', :schema.ms(clock_timestamp()), 'forgottenUntil', :schema.ms(forgotten_until),
    'loss', CASE WHEN losses > 0 THEN
      json_build_object('number', losses, 'from', :schema.ms(lost_from), 'to', :schema.ms(lost_to)) END)
  FROM :schema.ledger);
END $$;

-- A reconciler's sign of life. p_last is what its previous one answered: a ledger that lacks that has gone back in
-- time, even if nothing about its server has changed.
CREATE FUNCTION :schema.check_in(p_last float8) RETURNS float8 LANGUAGE plpgsql
AS $$
DECLARE
  seen timestamptz;
BEGIN
  SELECT seen_at INTO seen FROM :schema.queues WHERE name = 'ledger:' AND :schema.commit_durably() FOR UPDATE;
  IF :schema.ms(seen) < p_last AND (SELECT coalesce(:schema.ms(lost_to), 0) FROM :schema.ledger) < p_last THEN
    PERFORM :schema.declare_loss('went-back', NULL, NULL);
  END IF;
  UPDATE :schema.queues SET seen_at = greatest(seen_at, clock_timestamp()), reconciled_at = clock_timestamp()
  WHERE name = 'ledger:' RETURNING seen_at INTO seen;
  RETURN :schema.ms(seen);
END $$;

-- Every transition calls this first, and reads step rows in a later statement. Under READ COMMITTED a statement that
-- waited for the lock still sees other rows as they were before the wait. It locks by UPDATE so that under a stricter
-- isolation level, where a later statement sees no more, the loser of a race fails and is repeated.
CREATE OR REPLACE FUNCTION :schema.lock_saga(p_id text) RETURNS :schema.sagas LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas;
BEGIN
  UPDATE :schema.sagas SET version = version + 1 WHERE id = p_id AND :schema.commit_durably() RETURNING * INTO saga;
  IF saga.origin IS NOT NULL THEN
    RAISE '% belongs to ledger %, of which this one is a clone. Nothing is done for it here: use a new key.', p_id, saga.origin
      USING ERRCODE = 'SK003';
  END IF;
  IF saga.checked < :schema.losses() THEN
    RAISE 'The saga has not been checked since commits were lost.' USING ERRCODE = 'SK004', DETAIL = p_id;
  END IF;
  RETURN saga;
END $$;

-- lock_saga, for a caller that goes on with statements of its own.
CREATE FUNCTION :schema.hold_saga(p_id text) RETURNS boolean LANGUAGE sql
AS $$ SELECT (:schema.lock_saga(p_id)).id IS NOT NULL $$;

CREATE OR REPLACE FUNCTION :schema.saga_json(s :schema.sagas) RETURNS json LANGUAGE sql
AS $$
  SELECT json_build_object(
    'id', s.id, 'scope', s.scope, 'name', s.name, 'key', s.key, 'queue', s.queue, 'fingerprint', s.fingerprint,
    'status', s.status, 'output', s.output, 'failure', s.failure, 'started', s.started, 'expired', s.expired,
    'attention', s.attention, 'flagged', s.flagged_at IS NOT NULL, 'inbox', s.inbox, 'shown', s.shown,
    'version', s.version, 'createdAt', :schema.ms(s.created_at), 'endedAt', :schema.ms(s.ended_at),
    'runId', s.run_id, 'origin', s.origin, 'checked', s.checked,
    'behind', s.checked < :schema.losses(), 'blind', s.blind, 'direct', s.owner IS NOT NULL,
    'locks', s.locks, 'dispatch', s.dispatch, 'reversing', s.reversing,
    'leased', s.lease_until > clock_timestamp() AND NOT s.started AND s.status = 'running' AND s.failure IS NULL)
$$;

-- What a step operation answers when the caller's own write took effect.
CREATE OR REPLACE FUNCTION :schema.written(saga :schema.sagas, t timestamptz) RETURNS json LANGUAGE sql STABLE
AS $$
  SELECT json_build_object(
    'now', :schema.ms(t), 'status', saga.status, 'stopping', saga.failure IS NOT NULL, 'scope', saga.scope,
    'expired', saga.expired, 'once', starts_with(saga.name, 'once:'))
$$;

-- What it answers otherwise: the same, and the row as it is.
CREATE OR REPLACE FUNCTION :schema.read_step(p_key uuid) RETURNS json LANGUAGE plpgsql
AS $$
BEGIN
  RETURN (
    SELECT :schema.written(saga, clock_timestamp())::jsonb || jsonb_build_object(
      'cutOff', s.terms ? 'attempt' AND :schema.is_cut_off(s.saga_id, s.terms),
      'step', :schema.step_json(s) || jsonb_build_object('input', s.input, 'output', s.output)
        -- 0.1.0 writes back as progress any field that it does not know.
        || CASE WHEN :schema.losses() IS NULL THEN '{}'
                ELSE jsonb_build_object('fixedInput', s.fixed_input, 'fixedOutput', s.fixed_output) END)
    FROM :schema.steps s JOIN :schema.sagas saga ON saga.id = s.saga_id WHERE s.key = p_key);
END $$;

-- The saga, whether a row that a run has been answered from is not settled here, and whether a lost transaction has yet
-- to be made again.
CREATE FUNCTION :schema.compare_saga(p_id text, p_keys uuid[]) RETURNS json LANGUAGE plpgsql
AS $$
BEGIN
  RETURN (SELECT json_build_object('saga', :schema.saga_json(saga), 'missing', EXISTS (
    SELECT FROM unnest(p_keys) known WHERE NOT EXISTS (SELECT FROM :schema.steps WHERE key = known AND (state <> 'open' OR progress ? 'owed'))),
    'owing', saga.checked > 0 AND EXISTS (SELECT FROM :schema.steps WHERE saga_id = p_id AND state = 'open' AND progress ? 'owed'))
  FROM :schema.sagas saga WHERE id = p_id);
END $$;

-- The progress that a new row starts with if lost commits may have held a send of it: a doubt, in place of a lease.
-- That is so for good where nothing has witnessed what was sent, and for a time wherever a lookup can settle it.
CREATE FUNCTION :schema.lost_send(saga :schema.sagas, p_name text, p_call_id text, p_undoes uuid, p_terms jsonb) RETURNS jsonb LANGUAGE plpgsql
AS $$
DECLARE
  l :schema.ledger;
BEGIN
  SELECT * INTO l FROM :schema.ledger;
  IF saga.blind OR ((p_terms->>'watchMs')::float8 > 0 AND l.careful_until > clock_timestamp())
     -- The reconciler undoes a late effect, and has no history.
     OR EXISTS (SELECT FROM :schema.steps WHERE key = p_undoes AND progress ?& ARRAY['late', 'lost'])
     -- The retry that this row comes of may be an operator's repeat of one that was lost.
     OR EXISTS (SELECT FROM :schema.steps WHERE saga_id = saga.id AND name = p_name AND call_id = p_call_id
                  AND undoes IS NOT DISTINCT FROM p_undoes AND progress ? 'retriedAs') THEN
    RETURN jsonb_build_object('sends', 0, 'doubt', true, 'unansweredAt', :schema.ms(l.lost_to), 'unwitnessed', true,
      'lost', jsonb_build_object('from', :schema.ms(l.lost_from), 'to', :schema.ms(l.lost_to)));
  END IF;
  RETURN NULL;
END $$;

DROP FUNCTION :schema.claim_step, :schema.write_step, :schema.start_saga;

-- Creates a step's row, with its first lease. Answers the row instead if there is one, and NULL if it may not be made.
-- With p_once (scope, name, key, and then any locks), it first records the saga of that one step.
-- If the saga does not have its locks, the answer is only how many are ahead of it.
CREATE FUNCTION :schema.claim_step(
  p_saga text, p_key uuid, p_name text, p_call_id text, p_undoes uuid, p_generation integer,
  p_terms jsonb, p_fingerprint text, p_input text, p_state text, p_progress jsonb, p_once text[],
  p_fixed_input text DEFAULT NULL
) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas;
  t timestamptz;
  doubt jsonb;
  ahead integer;
BEGIN
  -- A replay or a waiting caller takes no lock and writes nothing. What it sees may be stale by the time it acts, as
  -- any answer may: write_step checks again.
  IF EXISTS (SELECT FROM :schema.steps WHERE key = p_key) THEN RETURN :schema.read_step(p_key); END IF;

  IF p_once IS NOT NULL AND :schema.commit_durably() THEN
    -- Before the saga is recorded, so that a caller who gives up waiting leaves its key unused.
    IF p_once[4] IS NOT NULL THEN
      ahead := :schema.take_locks(p_saga, p_once[1], p_once[4:], true);
      IF ahead > 0 THEN RETURN json_build_object('ahead', ahead); END IF;
    END IF;
    INSERT INTO :schema.sagas (id, scope, name, key, queue, fingerprint, started, due_at, checked, locks)
    VALUES (p_saga, p_once[1], p_once[2], p_once[3], p_once[2], p_fingerprint, true, clock_timestamp(),
            coalesce(:schema.losses(), 0), nullif(p_once[4:], '{}'))
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
  END IF;

  IF saga.id IS NULL THEN
    saga := :schema.lock_saga(p_saga);
    IF saga.id IS NULL THEN RETURN NULL; END IF;
    IF EXISTS (SELECT FROM :schema.steps WHERE key = p_key) THEN RETURN :schema.read_step(p_key); END IF;
    IF NOT :schema.may_send(saga, p_undoes, p_terms) THEN RETURN NULL; END IF;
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

  -- A transaction's effect is lost with its record, so it is never in doubt.
  IF :schema.losses() > 0 AND p_state = 'open' AND p_terms->>'kind' <> 'transaction' THEN
    doubt := :schema.lost_send(saga, p_name, p_call_id, p_undoes, p_terms);
  END IF;

  t := clock_timestamp();
  INSERT INTO :schema.steps (key, saga_id, position, name, call_id, undoes, generation, terms, fingerprint, input,
                             fixed_input, state, progress, claimed_at)
  VALUES (p_key, p_saga, saga.version, p_name, p_call_id, p_undoes, p_generation, p_terms, p_fingerprint, p_input,
          p_fixed_input, p_state, coalesce(doubt, jsonb_set(p_progress, '{send,at}', to_jsonb(:schema.ms(t)))), t);
  IF doubt IS NOT NULL THEN RETURN :schema.read_step(p_key); END IF;
  RETURN :schema.written(saga, t);
END $$;

-- Replaces a step's progress if its row is still at p_version, and, for a new send, if one is allowed.
-- Otherwise it changes nothing and answers the row as it is. A NULL output or p_terms keeps the stored one.
-- p_reflag says that p_attention differs from the row's at that version.
CREATE FUNCTION :schema.write_step(
  p_saga text, p_key uuid, p_version integer, p_state text, p_output text, p_progress jsonb, p_attention jsonb,
  p_terms jsonb, p_reflag boolean, p_sends boolean, p_fixed_output text DEFAULT NULL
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
  WHERE key = p_key AND version = p_version AND (NOT p_sends OR :schema.may_send(saga, undoes, terms)) RETURNING * INTO step;
  IF NOT FOUND THEN RETURN :schema.read_step(p_key); END IF;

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
-- is the same. The stored input comes back only when it differs, so that the caller can name the fields.
CREATE FUNCTION :schema.start_saga(
  p_id text, p_scope text, p_name text, p_key text, p_queue text, p_fingerprint text, p_input text, p_started boolean,
  p_fixed_input text DEFAULT NULL, p_run_id text DEFAULT NULL, p_locks text[] DEFAULT NULL,
  p_dispatch jsonb DEFAULT NULL
) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas;
  created boolean;
BEGIN
  PERFORM :schema.commit_durably();
  LOOP
    INSERT INTO :schema.sagas (id, scope, name, key, queue, fingerprint, input, fixed_input, started, run_id, due_at,
                               checked, locks, dispatch)
    VALUES (p_id, p_scope, p_name, p_key, p_queue, p_fingerprint, p_input, p_fixed_input, p_started, p_run_id,
            clock_timestamp(), coalesce(:schema.losses(), 0), p_locks, p_dispatch)
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
    created := FOUND;
    IF created AND p_locks IS NOT NULL THEN PERFORM :schema.join_line(p_id, p_scope, p_locks, NULL); END IF;
    -- No lock for a repeat start: it may be inside a user's long transaction, and would hold up the saga's steps.
    IF NOT created THEN SELECT * INTO saga FROM :schema.sagas WHERE id = p_id; END IF;
    -- Retention may have forgotten the row between the two statements.
    EXIT WHEN saga.id IS NOT NULL;
  END LOOP;

  -- Refuses a saga that a clone inherited unfinished, since it would never end here.
  IF saga.origin IS NOT NULL AND saga.ended_at IS NULL THEN PERFORM :schema.lock_saga(p_id); END IF;
  IF p_started AND NOT saga.started AND saga.fingerprint = p_fingerprint THEN
    -- A run that takes over from a direct one must first ask for what that one sent, as after a reset.
    UPDATE :schema.sagas
    SET started = true, version = version + 1, run_id = CASE WHEN owner IS NULL THEN p_run_id END,
        heir = CASE WHEN owner IS NOT NULL THEN p_run_id END
    WHERE id = p_id RETURNING * INTO saga;
  END IF;
  RETURN json_build_object(
    'saga', :schema.saga_json(saga), 'created', created, 'now', :schema.ms(clock_timestamp()),
    'fixedInput', CASE WHEN p_started THEN saga.fixed_input END,
    'input', CASE WHEN saga.fingerprint <> p_fingerprint THEN saga.input END);
END $$;

-- A saga that is behind, on a queue that no worker polls, will never be caught up. So that flag is set even then.
-- Details are not compared, because a codec may give other bytes each time. The time in "since" tells two flags apart.
CREATE OR REPLACE FUNCTION :schema.flag_saga(p_id text, p_status text, p_seen jsonb, p_next jsonb) RETURNS boolean LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas;
BEGIN
  IF p_next->>'reason' = 'unpolled' THEN
    UPDATE :schema.sagas SET version = version + 1 WHERE id = p_id AND :schema.commit_durably() RETURNING * INTO saga;
  ELSE
    saga := :schema.lock_saga(p_id);
  END IF;
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> p_status OR saga.attention - 'told' - 'detail' IS DISTINCT FROM p_seen - 'told' - 'detail' THEN RETURN false; END IF;
  UPDATE :schema.sagas SET attention = jsonb_build_object('since', :schema.ms(clock_timestamp())) || p_next WHERE id = p_id;
  PERFORM :schema.reflag(p_id);
  RETURN true;
END $$;

-- Drops every value and every text that came from outside, of sagas that the caller has marked expired. Who erased
-- one, and why, stays. Only a saga that a clone has inherited can still have an attention.
CREATE FUNCTION :schema.drop_values(p_ids text[]) RETURNS void LANGUAGE plpgsql
AS $$
DECLARE
  dropped jsonb := '"Retention has dropped the reason."';
BEGIN
  UPDATE :schema.sagas
  SET input = NULL, fixed_input = NULL, reads = NULL, output = NULL, failure = jsonb_set(failure, '{message}', dropped),
      attention = attention - 'detail'
  WHERE id = ANY (p_ids)
    AND (coalesce(input, fixed_input, reads, output) IS NOT NULL OR failure->'message' <> dropped OR attention ? 'detail');

  UPDATE :schema.steps
  SET input = NULL, fixed_input = NULL, output = NULL, fixed_output = NULL, version = version + 1,
      attention = attention - 'detail',
      progress = jsonb_set(
        jsonb_set(progress - 'errors' - 'effects', '{failure,message}', dropped, false), '{unusable}', dropped, false)
  WHERE saga_id = ANY (p_ids) AND (coalesce(input, fixed_input, output, fixed_output) IS NOT NULL
    OR progress ?| ARRAY['errors', 'effects', 'failure', 'unusable'] OR attention ? 'detail');

  UPDATE :schema.attempts SET failure = jsonb_set(failure, '{message}', dropped)
  WHERE saga_id = ANY (p_ids) AND failure->'message' <> dropped;

  UPDATE :schema.messages SET payload = NULL WHERE saga_id = ANY (p_ids) AND payload IS NOT NULL;
  UPDATE :schema.waits SET details = NULL WHERE saga_id = ANY (p_ids) AND details IS NOT NULL;
  UPDATE :schema.actions SET actor = '', why = NULL WHERE saga_id = ANY (p_ids) AND actor <> '' AND action <> 'erase';
END $$;

COMMENT ON TABLE :schema.migrations IS 'The breaking migrations applied. Code older than the highest may not use this ledger.';
COMMENT ON TABLE :schema.ledger IS 'One row: which ledger this is, and the commits that it may have lost.';
COMMENT ON COLUMN :schema.ledger.version IS 'The last migration applied.';
COMMENT ON COLUMN :schema.ledger.id IS 'Goes into every step key, unless it begins with stepkey-0.1.0-.';
COMMENT ON COLUMN :schema.ledger.home IS 'home() when it was last written to.';
COMMENT ON COLUMN :schema.ledger.losses IS 'How many times commits may have been lost. lost_from and lost_to bound the last.';
COMMENT ON COLUMN :schema.ledger.careful_until IS 'Until then, a first send is preceded by its lookup.';
COMMENT ON COLUMN :schema.ledger.forgotten_until IS 'Retention has deleted no saga that ended later.';
COMMENT ON COLUMN :schema.ledger.forgotten_undo IS 'Retention has deleted no undo that was recorded later. A saga can be reversed long after its ending.';
COMMENT ON COLUMN :schema.ledger.codec_sample IS 'A word under the codecs that encode its values. Empty if plain values were chosen.';
COMMENT ON TABLE :schema.queues IS 'What workers say of their task queues. The row named ledger: has the last check-in of any reconciler.';
COMMENT ON COLUMN :schema.queues.encoded IS 'Its workers have a payload codec, so a client without one is refused.';
COMMENT ON COLUMN :schema.queues.searched IS 'The last loss after which Temporal was searched for its missing sagas.';
COMMENT ON TABLE :schema.sagas IS 'A saga, a step outside any saga (once:<step>), or a notice (ledger:<reason>). Values are JSON in text columns, because jsonb refuses NUL and lone surrogates.';
COMMENT ON COLUMN :schema.sagas.id IS 'Also the workflow id.';
COMMENT ON COLUMN :schema.sagas.queue IS 'Whose reconciler visits it.';
COMMENT ON COLUMN :schema.sagas.fixed_input IS 'What the schema made of the input at the start, if that differs from it.';
COMMENT ON COLUMN :schema.sagas.failure IS 'Why it rolls back. While it runs, a stop that waits on a doubt.';
COMMENT ON COLUMN :schema.sagas.started IS 'A workflow has run it.';
COMMENT ON COLUMN :schema.sagas.run_id IS 'The run that may make new calls: it has asked for all that earlier runs left.';
COMMENT ON COLUMN :schema.sagas.origin IS 'In a clone, the ledger that it was inherited from.';
COMMENT ON COLUMN :schema.sagas.locks IS 'The names that its input gave. The table locks says whether it has them.';
COMMENT ON COLUMN :schema.sagas.reversing IS 'It has completed, and effects that a person asked to reverse still stand.';
COMMENT ON COLUMN :schema.sagas.checked IS 'It has been compared with its workflow since this loss.';
COMMENT ON COLUMN :schema.sagas.blind IS 'After a loss, Temporal could not say what it had done.';
COMMENT ON COLUMN :schema.sagas.expired IS 'Retention has dropped its values.';
COMMENT ON COLUMN :schema.sagas.flagged_at IS 'Its oldest attention, counting those of its steps.';
COMMENT ON COLUMN :schema.sagas.inbox IS 'Messages received.';
COMMENT ON COLUMN :schema.sagas.shown IS 'A digest of what the workflow was last told.';
COMMENT ON COLUMN :schema.sagas.version IS 'Rises with every transition of the saga or its steps.';
COMMENT ON COLUMN :schema.sagas.due_at IS 'The next visit of the reconciler. NULL when nothing is left to do.';
COMMENT ON COLUMN :schema.sagas.held_until IS 'A reconciler is visiting.';
COMMENT ON TABLE :schema.steps IS 'One effect or undo. No foreign key: a claim already holds the lock of the saga.';
COMMENT ON COLUMN :schema.steps.position IS 'The version of the saga at the first claim.';
COMMENT ON COLUMN :schema.steps.terms IS 'Kind, windows and undo class at the first claim.';
COMMENT ON COLUMN :schema.steps.state IS 'open, landed or failed.';
COMMENT ON COLUMN :schema.steps.progress IS 'Sends, lease and doubt. A flag is present only when true.';
COMMENT ON COLUMN :schema.steps.fixed_input IS 'What the schema made of the input at the first claim. Empty if that equals it, NULL if not known.';
COMMENT ON COLUMN :schema.steps.fixed_output IS 'Likewise, of the output when it landed.';
COMMENT ON TABLE :schema.messages IS 'Events and decisions sent to a saga, kept until a wait takes them.';
COMMENT ON COLUMN :schema.messages.match IS 'The fingerprint of the details decided on. Empty for an event.';
COMMENT ON TABLE :schema.actions IS 'What operators did.';
`;
