--
-- PostgreSQL database dump
--


-- Dumped from database version 15.20 (Debian 15.20-0+deb12u1)
-- Dumped by pg_dump version 15.20 (Debian 15.20-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: recorded_ledger; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA recorded_ledger;


--
-- Name: admit_request(text, jsonb, uuid, uuid, text, text, jsonb, boolean, integer, double precision, double precision, double precision, boolean); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.admit_request(p_name text, p_terms jsonb, p_token uuid, p_key uuid, p_saga text, p_saga_scope text, p_call jsonb, p_first boolean, p_requests integer, p_start_ms double precision, p_run_ms double precision, p_grace_ms double precision, p_risky boolean) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
  front CONSTANT integer := 4;
  of_saga text := coalesce(p_saga_scope, (SELECT scope FROM "recorded_ledger".sagas WHERE id = p_saga), '');
  rate integer := p_terms#>>'{rate,limit}';
  per float8 := coalesce((p_terms#>>'{rate,perMs}')::float8, 0);
  r "recorded_ledger".receivers;
  place "recorded_ledger".receiver_line;
  t float8;
  why text;
  stands_aside boolean;
  opens float8;
  used record;
  line record;
BEGIN
  IF p_first THEN
    IF EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = p_key) THEN RETURN '{"is": "moot"}'; END IF;
    IF NOT "recorded_ledger".is_wanted(p_saga, p_call) THEN
      DELETE FROM "recorded_ledger".receiver_line WHERE key = p_key;
      RETURN '{"is": "moot"}';
    END IF;
  END IF;

  INSERT INTO "recorded_ledger".receivers (name, scope, terms, used_at)
  VALUES (p_name, CASE WHEN (p_terms->'perScope')::boolean THEN of_saga ELSE '' END, p_terms, "recorded_ledger".ms(clock_timestamp()))
  ON CONFLICT (name, scope) DO UPDATE SET terms = p_terms, used_at = excluded.used_at RETURNING * INTO r;
  t := "recorded_ledger".ms(clock_timestamp());
  why := "recorded_ledger".hindrance(r, of_saga, t);
  -- It keeps its place, but may not go, so no room is kept for it.
  stands_aside := why = 'paused' OR (p_risky AND coalesce((r.health#>>'{down,risk,nextAt}')::float8 > t, false));

  DELETE FROM "recorded_ledger".receiver_passes WHERE (name, scope) = (r.name, r.scope) AND holds_until <= t AND counts_until <= t;
  SELECT count(*) FILTER (WHERE holds_until > t) AS slots,
         count(*) FILTER (WHERE holds_until > t AND is_probe) AS probes,
         coalesce(sum(requests) FILTER (WHERE counts_until > t), 0) AS requests,
         -- One that is in flight counts for less once it has finished, but for no less than this.
         min(CASE WHEN holds_until > t THEN least(counts_until, greatest(admitted_at + per, t)) ELSE counts_until END)
           FILTER (WHERE counts_until > t) AS frees_at
  INTO used FROM "recorded_ledger".receiver_passes WHERE (name, scope) = (r.name, r.scope);

  SELECT * INTO place FROM "recorded_ledger".receiver_line WHERE key = p_key;
  IF NOT FOUND THEN
    place.arrived_at := t;
    -- Not the round that is being served: a stream of newcomers would keep that one from ever ending.
    place.round := greatest(0,
      (SELECT max(round) + 1 FROM "recorded_ledger".receiver_line WHERE (name, saga_scope) = (r.name, of_saga)),
      (SELECT min(round) + 1 FROM "recorded_ledger".receiver_line WHERE (name, scope) = (r.name, r.scope) AND back_by > t));
  END IF;
  SELECT count(*) AS ahead, count(*) FILTER (WHERE is_front) AS slots, coalesce(sum(requests) FILTER (WHERE is_front), 0) AS requests
  INTO line FROM (
    SELECT is_front, requests FROM "recorded_ledger".receiver_line
    WHERE (name, scope) = (r.name, r.scope) AND back_by > t AND (round, arrived_at, key) < (place.round, place.arrived_at, p_key)
    ORDER BY round, arrived_at, key LIMIT 5000) earlier;

  opens := greatest(r.slowed_until, (r.health#>>'{down,probeAt}')::float8);
  IF NOT stands_aside AND opens <= t AND (why <> 'down' OR used.probes + line.slots = 0)
     AND (used.slots + line.slots < (p_terms->>'concurrency')::integer) IS NOT FALSE
     AND (used.requests + line.requests + p_requests <= rate) IS NOT FALSE THEN
    DELETE FROM "recorded_ledger".receiver_line WHERE key = p_key;
    INSERT INTO "recorded_ledger".receiver_passes
    VALUES (p_token, r.name, r.scope, p_requests, why = 'down', t, t + p_start_ms + p_run_ms,
            CASE WHEN rate IS NULL THEN 0 ELSE t + p_start_ms + per END);
    RETURN "recorded_ledger".receiver_json(r, t) || jsonb_build_object('is', 'admitted', 'scope', r.scope);
  END IF;

  IF used.requests + p_requests > rate THEN opens := greatest(opens, used.frees_at); END IF;
  INSERT INTO "recorded_ledger".receiver_line
  VALUES (p_key, r.name, r.scope, p_saga, of_saga, p_call, p_requests, place.round, place.arrived_at, t,
          CASE WHEN stands_aside THEN 0 ELSE t + p_grace_ms END, line.ahead < front AND NOT stands_aside)
  ON CONFLICT (key) DO UPDATE SET (name, scope, requests, seen_at, back_by, is_front) =
    (excluded.name, excluded.scope, excluded.requests, excluded.seen_at, excluded.back_by, excluded.is_front);
  RETURN jsonb_build_object('is', 'refused', 'now', t, 'why', why, 'ahead', line.ahead,
    'isFront', line.ahead < front AND NOT stands_aside,
    'opensInMs', greatest(opens - t, 0), 'paceMs', coalesce(r.pace_ms, 100), 'waitedMs', t - place.arrived_at);
END $$;


--
-- Name: advance(text, uuid, integer, text[], text, text[], text[], uuid[], text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.advance(p_saga text, p_owner uuid, p_lease_ms integer, p_start text[], p_reads text, p_record text[], p_claim text[], p_used uuid[], p_output text, p_failure jsonb) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas;
  t timestamptz := clock_timestamp();
  lease_end timestamptz := t + p_lease_ms * interval '1 ms';
  losses integer := "recorded_ledger".losses();
  is_durable boolean := "recorded_ledger".commit_durably();
BEGIN
  IF p_start IS NOT NULL THEN
    INSERT INTO "recorded_ledger".sagas (id, scope, name, key, queue, fingerprint, input, fixed_input, started, checked,
                               owner, lease_until, due_at, dispatch, locks)
    VALUES (p_saga, p_start[1], p_start[2], p_start[3], p_start[4], p_start[5], p_start[6], p_start[7], false, losses,
            p_owner, lease_end, lease_end, p_start[8]::jsonb, nullif(p_start[9:], '{}'))
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
    IF saga.locks IS NOT NULL THEN PERFORM "recorded_ledger".join_line(p_saga, saga.scope, saga.locks, NULL); END IF;
  END IF;
  IF saga.id IS NULL THEN
    UPDATE "recorded_ledger".sagas SET version = version + 1, lease_until = lease_end, reads = coalesce(reads || p_reads, reads, p_reads)
    WHERE id = p_saga AND owner = p_owner AND NOT started AND lease_until IS NOT NULL AND checked >= losses AND origin IS NULL
    RETURNING * INTO saga;
    IF NOT FOUND THEN RETURN '{}'; END IF;
  END IF;

  IF p_record IS NOT NULL THEN
    UPDATE "recorded_ledger".steps
    SET state = 'landed', output = p_record[3], fixed_output = p_record[4], progress = p_record[5]::jsonb, version = version + 1
    WHERE key = p_record[1]::uuid AND version = p_record[2]::integer;
    -- It may be there already, from a try whose answer was lost.
    IF NOT FOUND AND NOT EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = p_record[1]::uuid AND progress = p_record[5]::jsonb) THEN
      RETURN '{"owned": true}';
    END IF;
  END IF;

  -- Only a call that is in an attempt, replaces another or needs locks pays for these checks.
  IF saga.status = 'running' AND (saga.locks IS NOT NULL OR p_claim[4]::jsonb ?| ARRAY['attempt', 'replaces']) THEN
    IF p_claim IS NOT NULL AND (
      NOT "recorded_ledger".may_send(saga, NULL, p_claim[4]::jsonb)
      OR "recorded_ledger".is_contested(p_saga, NULL, (p_claim[4]::jsonb->>'replaces')::uuid)
      OR "recorded_ledger".ahead_of(saga) > 0) THEN
      p_claim := NULL;
    END IF;
  END IF;

  IF p_claim IS NOT NULL AND saga.status = 'running' AND saga.failure IS NULL THEN
    IF losses = 0 OR "recorded_ledger".may_send_directly(saga, p_claim[2], p_claim[3], p_claim[4]::jsonb) THEN
      t := clock_timestamp();
      INSERT INTO "recorded_ledger".steps (key, saga_id, position, name, call_id, generation, terms, fingerprint, input,
                                 fixed_input, state, progress, claimed_at)
      VALUES (p_claim[1]::uuid, p_saga, saga.version, p_claim[2], p_claim[3], 0, p_claim[4]::jsonb, p_claim[5], p_claim[6],
              p_claim[7], p_claim[8], jsonb_set(p_claim[9]::jsonb, '{send,at}', to_jsonb("recorded_ledger".ms(t))), t)
      ON CONFLICT (key) DO NOTHING;
      IF FOUND THEN RETURN '{"owned": true, "recorded": true, "claimedAt": ' || "recorded_ledger".ms(t)::bigint || '}'; END IF;
    END IF;
  END IF;

  IF p_used IS NOT NULL THEN
    -- The usual ending, at a fraction of the cost of complete_saga: every row has landed, was used, and needs nothing more.
    UPDATE "recorded_ledger".sagas SET status = 'completed', output = p_output, reads = NULL, ended_at = clock_timestamp(), due_at = NULL
    WHERE id = p_saga AND status = 'running' AND failure IS NULL AND attention IS NULL AND locks IS NULL AND NOT EXISTS (
      SELECT FROM "recorded_ledger".steps s WHERE saga_id = p_saga AND (version <> 1 OR state <> 'landed' OR key <> ALL (p_used) OR "recorded_ledger".needs_care(s)));
    IF FOUND THEN RETURN '{"owned": true, "recorded": true, "completed": true}'; END IF;
    RETURN json_build_object('owned', true, 'recorded', true, 'saga', "recorded_ledger".complete_saga(p_saga, p_used, p_output)->'saga');
  ELSIF p_failure IS NOT NULL THEN
    PERFORM "recorded_ledger".fence_saga(p_saga, p_failure);
    RETURN json_build_object('owned', true, 'recorded', true, 'saga', "recorded_ledger".roll_back_saga(p_saga)->'saga');
  END IF;
  RETURN '{"owned": true, "recorded": true}';
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: sagas; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.sagas (
    id text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL,
    input text,
    status text DEFAULT 'running'::text NOT NULL,
    output text,
    failure jsonb,
    started boolean NOT NULL,
    expired boolean DEFAULT false NOT NULL,
    attention jsonb,
    flagged_at timestamp with time zone,
    inbox integer DEFAULT 0 NOT NULL,
    shown text,
    version bigint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    ended_at timestamp with time zone,
    due_at timestamp with time zone,
    held_until timestamp with time zone,
    fixed_input text,
    run_id text,
    dispatch jsonb,
    origin text,
    owner uuid,
    lease_until timestamp with time zone,
    reads text,
    heir text,
    locks text[],
    reversing boolean DEFAULT false NOT NULL,
    checked integer DEFAULT 0 NOT NULL,
    blind boolean DEFAULT false NOT NULL
);


--
-- Name: TABLE sagas; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.sagas IS 'A saga, a step outside any saga (once:<step>), or a notice (ledger:<reason>). Values are JSON in text columns, because jsonb refuses NUL and lone surrogates.';


--
-- Name: COLUMN sagas.id; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.id IS 'Also the workflow id.';


--
-- Name: COLUMN sagas.queue; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.queue IS 'Whose reconciler visits it.';


--
-- Name: COLUMN sagas.failure; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.failure IS 'Why it rolls back. While it runs, a stop that waits on a doubt.';


--
-- Name: COLUMN sagas.started; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.started IS 'A workflow has run it.';


--
-- Name: COLUMN sagas.expired; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.expired IS 'Retention has dropped its values.';


--
-- Name: COLUMN sagas.flagged_at; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.flagged_at IS 'Its oldest attention, counting those of its steps.';


--
-- Name: COLUMN sagas.inbox; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.inbox IS 'Messages received.';


--
-- Name: COLUMN sagas.shown; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.shown IS 'A digest of what the workflow was last told.';


--
-- Name: COLUMN sagas.version; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.version IS 'Rises with every transition of the saga or its steps.';


--
-- Name: COLUMN sagas.due_at; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.due_at IS 'The next visit of the reconciler. NULL when nothing is left to do.';


--
-- Name: COLUMN sagas.held_until; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.held_until IS 'A reconciler is visiting.';


--
-- Name: COLUMN sagas.fixed_input; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.fixed_input IS 'What the schema made of the input at the start, if that differs from it.';


--
-- Name: COLUMN sagas.run_id; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.run_id IS 'The run that may make new calls: it has asked for all that earlier runs left.';


--
-- Name: COLUMN sagas.origin; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.origin IS 'In a clone, the ledger that it was inherited from.';


--
-- Name: COLUMN sagas.owner; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.owner IS 'The direct run that began it. That one owns it until a workflow has started it.';


--
-- Name: COLUMN sagas.lease_until; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.lease_until IS 'Until then, no reconciler starts a workflow for it. NULL once it is handed over.';


--
-- Name: COLUMN sagas.reads; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.reads IS 'What the reads of the direct run answered, a line each.';


--
-- Name: COLUMN sagas.heir; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.heir IS 'The run that took over from the direct run, and gets its reads.';


--
-- Name: COLUMN sagas.locks; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.locks IS 'The names that its input gave. The table locks says whether it has them.';


--
-- Name: COLUMN sagas.reversing; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.reversing IS 'It has completed, and effects that a person asked to reverse still stand.';


--
-- Name: COLUMN sagas.checked; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.checked IS 'It has been compared with its workflow since this loss.';


--
-- Name: COLUMN sagas.blind; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.blind IS 'After a loss, Temporal could not say what it had done.';


--
-- Name: ahead_of(recorded_ledger.sagas); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.ahead_of(saga recorded_ledger.sagas) RETURNS integer
    LANGUAGE sql
    AS $$ SELECT "recorded_ledger".take_locks(saga.id, saga.scope, saga.locks, starts_with(saga.name, 'once:')) $$;


--
-- Name: attempts; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.attempts (
    saga_id text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    opened_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    expires_at timestamp with time zone,
    ended_at timestamp with time zone,
    failure jsonb
);


--
-- Name: TABLE attempts; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.attempts IS 'A saga within a saga. Its deadline and its ending are set once, so every run gets the same.';


--
-- Name: COLUMN attempts.path; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.attempts.path IS 'Its name, after those of the attempts around it. A step has it in its terms.';


--
-- Name: COLUMN attempts.failure; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.attempts.failure IS 'Why it failed. From then on, no call within it may send.';


--
-- Name: attempt_json(recorded_ledger.attempts); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.attempt_json(a recorded_ledger.attempts) RETURNS json
    LANGUAGE sql STABLE
    AS $$
  SELECT json_build_object('path', a.path, 'openedAt', "recorded_ledger".ms(a.opened_at), 'expiresAt', "recorded_ledger".ms(a.expires_at),
    'endedAt', "recorded_ledger".ms(a.ended_at), 'failure', a.failure)
$$;


--
-- Name: await_locks(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.await_locks(p_id text) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_id);
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> 'running' AND NOT saga.reversing THEN RETURN '{"fenced": true}'; END IF;
  RETURN json_build_object(
    'ahead', "recorded_ledger".ahead_of(saga),
    'heldMs', (SELECT "recorded_ledger".ms(clock_timestamp()) - "recorded_ledger".ms(min(taken_at)) FROM "recorded_ledger".locks
               WHERE scope = saga.scope AND name = ANY (saga.locks) AND taken_at IS NOT NULL));
END $$;


--
-- Name: call_digest(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.call_digest(p_name text, p_call_id text) RETURNS text
    LANGUAGE sql STABLE
    AS $$ SELECT encode(sha256(convert_to(p_name || '/' || p_call_id, 'UTF8')), 'hex') $$;


--
-- Name: check_in(double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.check_in(p_last double precision) RETURNS double precision
    LANGUAGE plpgsql
    AS $$
DECLARE
  seen timestamptz;
BEGIN
  SELECT seen_at INTO seen FROM "recorded_ledger".queues WHERE name = 'ledger:' AND "recorded_ledger".commit_durably() FOR UPDATE;
  IF "recorded_ledger".ms(seen) < p_last AND (SELECT coalesce("recorded_ledger".ms(lost_to), 0) FROM "recorded_ledger".ledger) < p_last THEN
    PERFORM "recorded_ledger".declare_loss('went-back', NULL, NULL);
  END IF;
  UPDATE "recorded_ledger".queues SET seen_at = greatest(seen_at, clock_timestamp()), reconciled_at = clock_timestamp()
  WHERE name = 'ledger:' RETURNING seen_at INTO seen;
  RETURN "recorded_ledger".ms(seen);
END $$;


--
-- Name: claim_step(text, uuid, text, text, uuid, integer, jsonb, text, text, text, jsonb, text[], text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.claim_step(p_saga text, p_key uuid, p_name text, p_call_id text, p_undoes uuid, p_generation integer, p_terms jsonb, p_fingerprint text, p_input text, p_state text, p_progress jsonb, p_once text[], p_fixed_input text DEFAULT NULL::text) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas;
  t timestamptz;
  doubt jsonb;
  ahead integer;
BEGIN
  -- A replay or a waiting caller takes no lock and writes nothing. What it sees may be stale by the time it acts, as
  -- any answer may: write_step checks again.
  IF EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = p_key) THEN RETURN "recorded_ledger".read_step(p_key); END IF;

  IF p_once IS NOT NULL AND "recorded_ledger".commit_durably() THEN
    -- Before the saga is recorded, so that a caller who gives up waiting leaves its key unused.
    IF p_once[4] IS NOT NULL THEN
      ahead := "recorded_ledger".take_locks(p_saga, p_once[1], p_once[4:], true);
      IF ahead > 0 THEN RETURN json_build_object('ahead', ahead); END IF;
    END IF;
    INSERT INTO "recorded_ledger".sagas (id, scope, name, key, queue, fingerprint, started, due_at, checked, locks)
    VALUES (p_saga, p_once[1], p_once[2], p_once[3], p_once[2], p_fingerprint, true, clock_timestamp(),
            coalesce("recorded_ledger".losses(), 0), nullif(p_once[4:], '{}'))
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
  END IF;

  IF saga.id IS NULL THEN
    saga := "recorded_ledger".lock_saga(p_saga);
    IF saga.id IS NULL THEN RETURN NULL; END IF;
    IF EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = p_key) THEN RETURN "recorded_ledger".read_step(p_key); END IF;
    IF NOT "recorded_ledger".may_send(saga, p_undoes, p_terms) THEN RETURN NULL; END IF;
    -- Its attempt has lost a race, and the calls before it may be being undone already.
    IF p_terms ? 'attempt' THEN
      IF ("recorded_ledger".read_call(p_saga, p_name, p_call_id)->>'dropped')::boolean THEN RETURN NULL; END IF;
    END IF;
    IF p_undoes IS NOT NULL OR p_terms ? 'replaces' THEN
      IF "recorded_ledger".is_contested(p_saga, p_undoes, (p_terms->>'replaces')::uuid) THEN RETURN NULL; END IF;
    END IF;
    IF saga.locks IS NOT NULL AND p_undoes IS NULL THEN ahead := "recorded_ledger".ahead_of(saga); END IF;
    IF ahead > 0 THEN RETURN json_build_object('ahead', ahead); END IF;
  END IF;

  -- A transaction's effect is lost with its record, so it is never in doubt.
  IF "recorded_ledger".losses() > 0 AND p_state = 'open' AND p_terms->>'kind' <> 'transaction' THEN
    doubt := "recorded_ledger".lost_send(saga, p_name, p_call_id, p_undoes, p_terms);
  END IF;

  t := clock_timestamp();
  INSERT INTO "recorded_ledger".steps (key, saga_id, position, name, call_id, undoes, generation, terms, fingerprint, input,
                             fixed_input, state, progress, claimed_at)
  VALUES (p_key, p_saga, saga.version, p_name, p_call_id, p_undoes, p_generation, p_terms, p_fingerprint, p_input,
          p_fixed_input, p_state, coalesce(doubt, jsonb_set(p_progress, '{send,at}', to_jsonb("recorded_ledger".ms(t)))), t);
  IF doubt IS NOT NULL THEN RETURN "recorded_ledger".read_step(p_key); END IF;
  RETURN "recorded_ledger".written(saga, t);
END $$;


--
-- Name: closed_at(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.closed_at(p_notice text) RETURNS double precision
    LANGUAGE sql STABLE
    AS $$
  SELECT coalesce((SELECT coalesce("recorded_ledger".ms(ended_at), 'Infinity') FROM "recorded_ledger".sagas WHERE id = p_notice), 0)
$$;


--
-- Name: commit_durably(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.commit_durably() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF "recorded_ledger".losses() IS NULL THEN
    RAISE 'The ledger has been upgraded, and stepkey 0.1.0 can no longer use it. Upgrade stepkey.' USING ERRCODE = 'SK001';
  END IF;
  RETURN current_setting('synchronous_commit') <> 'off' OR set_config('synchronous_commit', 'on', true) IS NOT NULL;
END $$;


--
-- Name: compare_saga(text, uuid[]); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.compare_saga(p_id text, p_keys uuid[]) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN (SELECT json_build_object('saga', "recorded_ledger".saga_json(saga), 'missing', EXISTS (
    SELECT FROM unnest(p_keys) known WHERE NOT EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = known AND (state <> 'open' OR progress ? 'owed'))),
    'owing', saga.checked > 0 AND EXISTS (SELECT FROM "recorded_ledger".steps WHERE saga_id = p_id AND state = 'open' AND progress ? 'owed'))
  FROM "recorded_ledger".sagas saga WHERE id = p_id);
END $$;


--
-- Name: complete_saga(text, uuid[], text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.complete_saga(p_id text, p_used uuid[], p_output text) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_id);
  unsettled json;
  unasked json;
  dropped json;
  undone json;
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  -- A stop that waited on an irreversible step holds, even if the workflow has not heard of it.
  IF saga.status = 'running' AND saga.failure IS NOT NULL THEN
    PERFORM "recorded_ledger".fence_saga(p_id, saga.failure);
    SELECT * INTO saga FROM "recorded_ledger".sagas WHERE id = p_id;
  END IF;
  IF saga.status = 'running' THEN
    SELECT json_agg(ref) FILTER (WHERE is_open),
           json_agg(ref) FILTER (WHERE is_left AND NOT is_used AND NOT (is_dropped AND undo = 'none')),
           json_agg(ref ORDER BY position DESC) FILTER (WHERE is_left AND NOT is_used AND is_dropped AND undo = 'effect'),
           json_agg(ref) FILTER (WHERE is_used AND (is_skipped OR (is_dropped AND undo = 'effect')))
    INTO unsettled, unasked, dropped, undone
    FROM (
      SELECT "recorded_ledger".row_ref(s) AS ref, s.position, s.terms->>'undo' AS undo,
             s.state = 'open' AS is_open,
             s.progress ? 'skipped' AS is_skipped,
             used IS NOT NULL AS is_used,
             "recorded_ledger".call_digest(s.name, s.call_id) IN (
               SELECT id FROM "recorded_ledger".decisions WHERE saga_id = p_id AND kind = 'drop')
               OR (s.terms ? 'attempt' AND "recorded_ledger".is_cut_off(p_id, s.terms)) AS is_dropped,
             s.state = 'landed' AND s.key IN (SELECT key FROM "recorded_ledger".standing(p_id)) AS is_left
      FROM "recorded_ledger".steps s LEFT JOIN unnest(p_used) used ON used = s.key
      WHERE s.saga_id = p_id AND s.undoes IS NULL) calls;

    IF coalesce(unsettled, unasked, undone) IS NULL THEN
      saga := "recorded_ledger".end_saga(saga, 'completed', p_output, NULL);
    END IF;
  END IF;
  RETURN json_build_object(
    'saga', "recorded_ledger".saga_json(saga), 'unsettled', unsettled, 'unasked', unasked, 'dropped', dropped, 'undone', undone);
END $$;


--
-- Name: decide(text, text, text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.decide(p_saga text, p_kind text, p_id text, p_outcome jsonb) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_saga);
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status = 'running' AND p_outcome IS NOT NULL THEN
    INSERT INTO "recorded_ledger".decisions (saga_id, kind, id, outcome) VALUES (p_saga, p_kind, p_id, p_outcome)
    ON CONFLICT DO NOTHING;
  END IF;
  RETURN json_build_object(
    'running', saga.status = 'running',
    'outcome', (SELECT outcome FROM "recorded_ledger".decisions WHERE saga_id = p_saga AND kind = p_kind AND id = p_id));
END $$;


--
-- Name: declare_loss(text, timestamp with time zone, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.declare_loss(p_cause text, p_from timestamp with time zone, p_careful_ms double precision) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
  t timestamptz := clock_timestamp();
  l "recorded_ledger".ledger;
BEGIN
  UPDATE "recorded_ledger".ledger
  SET losses = losses + 1, lost_to = t,
      careful_until = t + coalesce(p_careful_ms * interval '1 ms', interval '24 hours'),
      lost_from = least(p_from, t, (SELECT seen_at FROM "recorded_ledger".queues WHERE name = 'ledger:'),
                        CASE WHEN careful_until > t THEN lost_from END)
  RETURNING * INTO l;
  RETURN "recorded_ledger".raise_notice('lost-commits', l.losses::text, jsonb_build_object('detail', p_cause, 'loss',
    jsonb_build_object('from', "recorded_ledger".ms(l.lost_from), 'to', "recorded_ledger".ms(t), 'carefulUntil', "recorded_ledger".ms(l.careful_until))));
END $$;


--
-- Name: declare_receivers(jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.declare_receivers(p_terms jsonb) RETURNS boolean
    LANGUAGE sql
    AS $$
  INSERT INTO "recorded_ledger".receivers (name, scope, terms, used_at)
  SELECT terms->>'name', '', terms, "recorded_ledger".ms(clock_timestamp()) FROM jsonb_array_elements(p_terms) terms ORDER BY 1
  ON CONFLICT DO NOTHING;
  SELECT true
$$;


--
-- Name: drop_calls(text, text[], text[], text[]); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.drop_calls(p_saga text, p_names text[], p_call_ids text[], p_attempts text[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_saga);
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> 'running' THEN RETURN false; END IF;
  INSERT INTO "recorded_ledger".decisions (saga_id, kind, id, outcome)
  SELECT p_saga, 'drop', "recorded_ledger".call_digest(c.name, c.id), jsonb_build_object('attempt', c.attempt)
  FROM unnest(p_names, p_call_ids, p_attempts) c (name, id, attempt)
  ON CONFLICT DO NOTHING;
  -- The reconciler rouses any of them that is resting.
  IF FOUND THEN UPDATE "recorded_ledger".sagas SET due_at = least(due_at, clock_timestamp()) WHERE id = p_saga; END IF;
  RETURN true;
END $$;


--
-- Name: drop_values(text[]); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.drop_values(p_ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  dropped jsonb := '"Retention has dropped the reason."';
BEGIN
  UPDATE "recorded_ledger".sagas
  SET input = NULL, fixed_input = NULL, reads = NULL, output = NULL, failure = jsonb_set(failure, '{message}', dropped),
      attention = attention - 'detail'
  WHERE id = ANY (p_ids)
    AND (coalesce(input, fixed_input, reads, output) IS NOT NULL OR failure->'message' <> dropped OR attention ? 'detail');

  UPDATE "recorded_ledger".steps
  SET input = NULL, fixed_input = NULL, output = NULL, fixed_output = NULL, version = version + 1,
      attention = attention - 'detail',
      progress = jsonb_set(
        jsonb_set(progress - 'errors' - 'effects', '{failure,message}', dropped, false), '{unusable}', dropped, false)
  WHERE saga_id = ANY (p_ids) AND (coalesce(input, fixed_input, output, fixed_output) IS NOT NULL
    OR progress ?| ARRAY['errors', 'effects', 'failure', 'unusable'] OR attention ? 'detail');

  UPDATE "recorded_ledger".attempts SET failure = jsonb_set(failure, '{message}', dropped)
  WHERE saga_id = ANY (p_ids) AND failure->'message' <> dropped;

  UPDATE "recorded_ledger".messages SET payload = NULL WHERE saga_id = ANY (p_ids) AND payload IS NOT NULL;
  UPDATE "recorded_ledger".waits SET details = NULL WHERE saga_id = ANY (p_ids) AND details IS NOT NULL;
  UPDATE "recorded_ledger".actions SET actor = '', why = NULL WHERE saga_id = ANY (p_ids) AND actor <> '' AND action <> 'erase';
END $$;


--
-- Name: end_saga(recorded_ledger.sagas, text, text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.end_saga(saga recorded_ledger.sagas, p_status text, p_output text, p_failure jsonb) RETURNS recorded_ledger.sagas
    LANGUAGE plpgsql
    AS $$
DECLARE
  flagged boolean := saga.attention IS NOT NULL;
BEGIN
  UPDATE "recorded_ledger".sagas
  SET status = p_status, output = p_output, failure = p_failure, attention = NULL, reads = NULL, ended_at = clock_timestamp(),
      due_at = (SELECT clock_timestamp() FROM "recorded_ledger".steps s WHERE s.saga_id = saga.id AND "recorded_ledger".needs_care(s) LIMIT 1)
  WHERE id = saga.id RETURNING * INTO saga;
  IF flagged THEN PERFORM "recorded_ledger".reflag(saga.id); END IF;
  IF saga.locks IS NOT NULL AND NOT saga.reversing THEN PERFORM "recorded_ledger".release_locks(saga.id); END IF;
  RETURN saga;
END $$;


--
-- Name: enter(integer, text, boolean, integer, boolean); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.enter(p_version integer, p_id text, p_own boolean, p_unread_ms integer DEFAULT NULL::integer, p_is_plain boolean DEFAULT false) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  l "recorded_ledger".ledger;
  ignored text;
BEGIN
  IF p_unread_ms IS NOT NULL THEN
    ignored := set_config('lock_timeout', '100', true) || set_config('tcp_user_timeout', p_unread_ms::text, true);
  END IF;
  SELECT * INTO l FROM "recorded_ledger".ledger;
  IF p_version < l.version THEN
    IF p_version < (SELECT max(version) FROM "recorded_ledger".migrations) THEN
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

  IF p_own AND l.server <> "recorded_ledger".server() THEN
    IF current_setting('transaction_read_only') = 'off' AND has_table_privilege('"recorded_ledger".ledger', 'UPDATE') THEN
      -- Read again under the lock, so that only one of many callers declares the loss.
      SELECT * INTO l FROM "recorded_ledger".ledger FOR UPDATE;
      IF l.home <> "recorded_ledger".home() THEN PERFORM "recorded_ledger".declare_loss('moved', NULL, NULL); END IF;
      UPDATE "recorded_ledger".ledger SET home = "recorded_ledger".home(), server = "recorded_ledger".server() RETURNING * INTO l;
    END IF;
  END IF;
  RETURN set_config('stepkey.losses', l.losses::text, true) IS NOT NULL;
END $$;


--
-- Name: fence_saga(text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.fence_saga(p_id text, p_failure jsonb) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_id);
  irreversible json;
  unsettled json;
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status = 'running' THEN
    SELECT * INTO irreversible, unsettled FROM "recorded_ledger".irreversibles(p_id, NULL);
    IF irreversible IS NOT NULL THEN
      UPDATE "recorded_ledger".sagas SET failure = NULL WHERE id = p_id RETURNING * INTO saga;
    ELSIF unsettled IS NOT NULL THEN
      UPDATE "recorded_ledger".sagas SET failure = coalesce(failure, p_failure), due_at = least(due_at, clock_timestamp())
      WHERE id = p_id RETURNING * INTO saga;
    ELSE
      -- What a run raised about going forward no longer matters. A dead or stuck workflow still does.
      UPDATE "recorded_ledger".sagas
      SET status = 'compensating', failure = coalesce(failure, p_failure),
          attention = CASE WHEN NOT attention ? 'run' THEN attention END
      WHERE id = p_id RETURNING * INTO saga;
      PERFORM "recorded_ledger".reflag(p_id);
    END IF;
  END IF;
  RETURN json_build_object('saga', "recorded_ledger".saga_json(saga), 'irreversible', irreversible, 'unsettled', unsettled);
END $$;


--
-- Name: finish_pass(text, text, uuid, integer, double precision, integer, jsonb, double precision, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.finish_pass(p_name text, p_scope text, p_token uuid, p_requests integer, p_arrived_ms double precision, p_version integer, p_health jsonb, p_slow_ms double precision, p_answered text) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
  r "recorded_ledger".receivers;
  t float8;
  admitted float8;
BEGIN
  UPDATE "recorded_ledger".receivers SET used_at = used_at WHERE (name, scope) = (p_name, p_scope) RETURNING * INTO r;
  t := "recorded_ledger".ms(clock_timestamp());
  IF r.version <> p_version THEN RETURN "recorded_ledger".receiver_json(r, t); END IF;

  UPDATE "recorded_ledger".receiver_passes
  SET holds_until = 0, requests = p_requests,
      counts_until = CASE WHEN p_requests = 0 THEN 0
                          ELSE coalesce(least(t, admitted_at + p_arrived_ms) + (r.terms#>>'{rate,perMs}')::float8, 0) END
  WHERE token = p_token RETURNING admitted_at INTO admitted;
  IF p_requests = 0 THEN RETURN NULL; END IF;

  UPDATE "recorded_ledger".receivers
  SET health = coalesce(p_health, health), version = version + (p_health IS NOT NULL)::integer,
      slowed_until = greatest(slowed_until, t + nullif(p_slow_ms, 0)),
      send_answered_at = greatest(send_answered_at, CASE WHEN p_answered = 'send' THEN admitted END),
      any_answered_at = greatest(any_answered_at, CASE WHEN p_answered IS NOT NULL THEN admitted END),
      pace_ms = coalesce(0.8 * pace_ms + 0.2 * (t - admitted), t - admitted, pace_ms),
      notice = CASE WHEN coalesce(p_health, health) ? 'down' THEN notice END
  WHERE (name, scope) = (p_name, p_scope);

  IF r.health ? 'down' AND NOT p_health ? 'down' THEN
    PERFORM "recorded_ledger".hasten_line(p_name);
    -- Locked first, so that of two scopes that come back together, the second sees that it is the last.
    UPDATE "recorded_ledger".sagas SET version = version + 1 WHERE id = r.notice;
    PERFORM "recorded_ledger".end_saga(saga, 'completed', NULL, NULL) FROM "recorded_ledger".sagas saga
    WHERE id = r.notice AND attention IS NOT NULL
      AND NOT EXISTS (SELECT FROM "recorded_ledger".receivers WHERE name = p_name AND notice = r.notice);
  END IF;
  RETURN NULL;
END $$;


--
-- Name: flag_saga(text, text, jsonb, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.flag_saga(p_id text, p_status text, p_seen jsonb, p_next jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas;
BEGIN
  IF p_next->>'reason' = 'unpolled' THEN
    UPDATE "recorded_ledger".sagas SET version = version + 1 WHERE id = p_id AND "recorded_ledger".commit_durably() RETURNING * INTO saga;
  ELSE
    saga := "recorded_ledger".lock_saga(p_id);
  END IF;
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> p_status OR saga.attention - 'told' - 'detail' IS DISTINCT FROM p_seen - 'told' - 'detail' THEN RETURN false; END IF;
  UPDATE "recorded_ledger".sagas SET attention = jsonb_build_object('since', "recorded_ledger".ms(clock_timestamp())) || p_next WHERE id = p_id;
  PERFORM "recorded_ledger".reflag(p_id);
  RETURN true;
END $$;


--
-- Name: halted_at(text, boolean, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.halted_at(p_name text, p_per_scope boolean, p_saga_scope text) RETURNS double precision
    LANGUAGE plpgsql
    AS $$
DECLARE
  t float8 := "recorded_ledger".ms(clock_timestamp());
BEGIN
  RETURN greatest(
    (SELECT CASE WHEN health ? 'down' THEN t ELSE (health->>'upAt')::float8 END FROM "recorded_ledger".receivers
     WHERE name = p_name AND scope = CASE WHEN p_per_scope THEN p_saga_scope ELSE '' END),
    (SELECT max(coalesce(ended_at, t)) FROM "recorded_ledger".receiver_pauses WHERE name = p_name AND scope IN ('', p_saga_scope)));
END $$;


--
-- Name: hasten_line(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.hasten_line(p_name text) RETURNS void
    LANGUAGE sql
    AS $$
  UPDATE "recorded_ledger".sagas SET due_at = least(due_at, clock_timestamp()) WHERE id = ANY (ARRAY(
    SELECT id FROM "recorded_ledger".sagas WHERE id IN (SELECT saga_id FROM "recorded_ledger".receiver_line WHERE name = p_name)
    FOR NO KEY UPDATE SKIP LOCKED))
$$;


--
-- Name: receivers; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.receivers (
    name text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    terms jsonb NOT NULL,
    health jsonb DEFAULT '{}'::jsonb NOT NULL,
    version integer DEFAULT 0 NOT NULL,
    slowed_until double precision DEFAULT 0 NOT NULL,
    send_answered_at double precision DEFAULT 0 NOT NULL,
    any_answered_at double precision DEFAULT 0 NOT NULL,
    pace_ms double precision,
    used_at double precision NOT NULL,
    notice text
);


--
-- Name: TABLE receivers; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.receivers IS 'What all processes share about a receiver. The scope is empty unless it is perScope. Admission locks this row.';


--
-- Name: COLUMN receivers.terms; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receivers.terms IS 'Its definition, as the last process to use it had it.';


--
-- Name: COLUMN receivers.version; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receivers.version IS 'Rises with each change of health.';


--
-- Name: COLUMN receivers.pace_ms; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receivers.pace_ms IS 'A moving average of how long a pass is held.';


--
-- Name: hindrance(recorded_ledger.receivers, text, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.hindrance(r recorded_ledger.receivers, p_saga_scope text, t double precision) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN CASE
    WHEN EXISTS (SELECT FROM "recorded_ledger".receiver_pauses WHERE name = r.name AND scope IN ('', p_saga_scope) AND ended_at IS NULL) THEN 'paused'
    WHEN r.health ? 'down' THEN 'down'
    WHEN r.slowed_until > t THEN 'slowed'
    ELSE 'busy' END;
END $$;


--
-- Name: hold_saga(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.hold_saga(p_id text) RETURNS boolean
    LANGUAGE sql
    AS $$ SELECT ("recorded_ledger".lock_saga(p_id)).id IS NOT NULL $$;


--
-- Name: home(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.home() RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
  objects text := (SELECT oid FROM pg_database WHERE datname = current_database()) || '/' || '"recorded_ledger".ledger'::regclass::oid;
BEGIN
  -- The name of the WAL file has the timeline at once. pg_control_checkpoint() has it only after a checkpoint.
  RETURN concat_ws('/', objects, (pg_control_system()).system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8));
EXCEPTION WHEN feature_not_supported OR insufficient_privilege OR object_not_in_prerequisite_state THEN
  -- Some hosted servers keep these to themselves.
  RETURN objects;
END $$;


--
-- Name: irreversibles(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.irreversibles(p_saga text, p_path text, OUT landed json, OUT unsettled json) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
  SELECT json_agg("recorded_ledger".row_ref(s) ORDER BY s.position) FILTER (WHERE "recorded_ledger".is_our_effect(s)),
         json_agg("recorded_ledger".row_ref(s)) FILTER (WHERE s.state = 'open' AND s.progress ?| ARRAY['send', 'doubt', 'accepted'])
  INTO landed, unsettled
  FROM "recorded_ledger".steps s
  WHERE s.saga_id = p_saga AND s.terms->>'undo' = 'irreversible'
    AND (p_path IS NULL OR "recorded_ledger".is_within(s.terms->>'attempt', p_path));
END $$;


--
-- Name: is_contested(text, uuid, uuid); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.is_contested(p_saga text, p_undoes uuid, p_replaces uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM "recorded_ledger".steps s WHERE s.saga_id = p_saga AND (
      (s.terms->>'replaces' = p_undoes::text AND (s.state <> 'failed' OR s.progress ? 'late'))
      OR s.undoes = p_replaces OR (s.key = p_replaces AND s.progress ? 'skipped')));
END $$;


--
-- Name: is_cut_off(text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.is_cut_off(p_saga text, p_terms jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN EXISTS (SELECT FROM "recorded_ledger".attempts
                 WHERE saga_id = p_saga AND failure IS NOT NULL AND "recorded_ledger".is_within(p_terms->>'attempt', path));
END $$;


--
-- Name: steps; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.steps (
    key uuid NOT NULL,
    saga_id text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    name text NOT NULL,
    call_id text NOT NULL,
    undoes uuid,
    generation integer NOT NULL,
    terms jsonb NOT NULL,
    fingerprint text NOT NULL,
    input text,
    state text NOT NULL,
    output text,
    progress jsonb NOT NULL,
    attention jsonb,
    version integer DEFAULT 0 NOT NULL,
    claimed_at timestamp with time zone NOT NULL,
    fixed_input text,
    fixed_output text
);


--
-- Name: TABLE steps; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.steps IS 'One effect or undo. No foreign key: a claim already holds the lock of the saga.';


--
-- Name: COLUMN steps."position"; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.steps."position" IS 'The version of the saga at the first claim.';


--
-- Name: COLUMN steps.terms; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.steps.terms IS 'Kind, windows and undo class at the first claim.';


--
-- Name: COLUMN steps.state; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.steps.state IS 'open, landed or failed.';


--
-- Name: COLUMN steps.progress; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.steps.progress IS 'Sends, lease and doubt. A flag is present only when true.';


--
-- Name: COLUMN steps.fixed_input; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.steps.fixed_input IS 'What the schema made of the input at the first claim. Empty if that equals it, NULL if not known.';


--
-- Name: COLUMN steps.fixed_output; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.steps.fixed_output IS 'Likewise, of the output when it landed.';


--
-- Name: is_our_effect(recorded_ledger.steps); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.is_our_effect(s recorded_ledger.steps) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT s.undoes IS NULL AND (s.state = 'landed' OR s.progress ? 'late') AND NOT s.progress ? 'skipped' $$;


--
-- Name: is_wanted(text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.is_wanted(p_saga text, p_call jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN coalesce((SELECT "recorded_ledger".may_send(saga, (p_call->>'undoes')::uuid, p_call) FROM "recorded_ledger".sagas saga WHERE id = p_saga), true);
END $$;


--
-- Name: is_within(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.is_within(p_path text, p_outer text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT starts_with(p_path || '/', p_outer || '/') $$;


--
-- Name: join_line(text, text, text[], timestamp with time zone); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.join_line(p_id text, p_scope text, p_names text[], p_lapses_at timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  t timestamptz := clock_timestamp();
BEGIN
  INSERT INTO "recorded_ledger".locks (saga_id, scope, name, arrived_at, lapses_at)
  SELECT p_id, p_scope, name, t, p_lapses_at FROM unnest(p_names) name ORDER BY name
  ON CONFLICT (saga_id, name) DO UPDATE SET lapses_at = p_lapses_at WHERE p_lapses_at IS NOT NULL;
END $$;


--
-- Name: keep_place(uuid, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.keep_place(p_key uuid, p_back_by double precision) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF p_back_by IS NULL THEN
    DELETE FROM "recorded_ledger".receiver_line WHERE key = p_key;
  ELSE
    UPDATE "recorded_ledger".receiver_line SET back_by = p_back_by WHERE key = p_key;
  END IF;
  RETURN FOUND;
END $$;


--
-- Name: list_receivers(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.list_receivers() RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  t float8 := "recorded_ledger".ms(clock_timestamp());
BEGIN
  RETURN (SELECT coalesce(json_agg(json_build_object(
    'name', r.name, 'scope', r.scope, 'terms', r.terms, 'health', r.health, 'notice', r.notice,
    'why', "recorded_ledger".hindrance(r, r.scope, t), 'slowedUntil', r.slowed_until,
    'inFlight', (SELECT count(*) FROM "recorded_ledger".receiver_passes WHERE (name, scope) = (r.name, r.scope) AND holds_until > t),
    'waiting', (SELECT count(*) FROM "recorded_ledger".receiver_line place
                WHERE (name, scope) = (r.name, r.scope) AND "recorded_ledger".still_waits(place)),
    'pauses', (SELECT coalesce(json_agg(json_build_object('scope', scope, 'since', paused_at, 'by', actor, 'why', why)
                                        ORDER BY paused_at), '[]')
               FROM "recorded_ledger".receiver_pauses WHERE name = r.name AND ended_at IS NULL AND (r.scope = '' OR scope IN ('', r.scope)))
  ) ORDER BY r.name, r.scope), '[]') FROM "recorded_ledger".receivers r);
END $$;


--
-- Name: lock_saga(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.lock_saga(p_id text) RETURNS recorded_ledger.sagas
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas;
BEGIN
  UPDATE "recorded_ledger".sagas SET version = version + 1 WHERE id = p_id AND "recorded_ledger".commit_durably() RETURNING * INTO saga;
  IF saga.origin IS NOT NULL THEN
    RAISE '% belongs to ledger %, of which this one is a clone. Nothing is done for it here: use a new key.', p_id, saga.origin
      USING ERRCODE = 'SK003';
  END IF;
  IF saga.checked < "recorded_ledger".losses() THEN
    RAISE 'The saga has not been checked since commits were lost.' USING ERRCODE = 'SK004', DETAIL = p_id;
  END IF;
  RETURN saga;
END $$;


--
-- Name: locks_json(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.locks_json(p_id text) RETURNS json
    LANGUAGE sql STABLE
    AS $$
  SELECT coalesce(json_agg(json_build_object(
    'name', own.name,
    'holder', (SELECT saga_id FROM "recorded_ledger".locks l WHERE (l.scope, l.name) = (own.scope, own.name) AND taken_at IS NOT NULL),
    'waiting', ARRAY(SELECT saga_id FROM "recorded_ledger".locks l WHERE (l.scope, l.name) = (own.scope, own.name) AND taken_at IS NULL
                     ORDER BY arrived_at, saga_id LIMIT 20)) ORDER BY own.name), '[]')
  FROM "recorded_ledger".locks own WHERE own.saga_id = p_id
$$;


--
-- Name: losses(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.losses() RETURNS integer
    LANGUAGE sql STABLE
    AS $$ SELECT nullif(current_setting('stepkey.losses', true), '')::integer $$;


--
-- Name: lost_send(recorded_ledger.sagas, text, text, uuid, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.lost_send(saga recorded_ledger.sagas, p_name text, p_call_id text, p_undoes uuid, p_terms jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
  l "recorded_ledger".ledger;
BEGIN
  SELECT * INTO l FROM "recorded_ledger".ledger;
  IF saga.blind OR ((p_terms->>'watchMs')::float8 > 0 AND l.careful_until > clock_timestamp())
     -- The reconciler undoes a late effect, and has no history.
     OR EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = p_undoes AND progress ?& ARRAY['late', 'lost'])
     -- The retry that this row comes of may be an operator's repeat of one that was lost.
     OR EXISTS (SELECT FROM "recorded_ledger".steps WHERE saga_id = saga.id AND name = p_name AND call_id = p_call_id
                  AND undoes IS NOT DISTINCT FROM p_undoes AND progress ? 'retriedAs') THEN
    RETURN jsonb_build_object('sends', 0, 'doubt', true, 'unansweredAt', "recorded_ledger".ms(l.lost_to), 'unwitnessed', true,
      'lost', jsonb_build_object('from', "recorded_ledger".ms(l.lost_from), 'to', "recorded_ledger".ms(l.lost_to)));
  END IF;
  RETURN NULL;
END $$;


--
-- Name: may_send(recorded_ledger.sagas, uuid, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.may_send(saga recorded_ledger.sagas, p_undoes uuid, p_terms jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF p_undoes IS NULL THEN
    RETURN saga.status = 'running' AND NOT (p_terms ? 'attempt' AND "recorded_ledger".is_cut_off(saga.id, p_terms));
  END IF;
  RETURN EXISTS (SELECT FROM "recorded_ledger".steps s WHERE s.key = p_undoes AND "recorded_ledger".is_our_effect(s));
END $$;


--
-- Name: may_send_directly(recorded_ledger.sagas, text, text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.may_send_directly(saga recorded_ledger.sagas, p_name text, p_call_id text, p_terms jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN EXISTS (SELECT FROM "recorded_ledger".queues WHERE name = saga.queue AND searched >= "recorded_ledger".losses())
     AND (p_terms->>'kind' = 'transaction' OR "recorded_ledger".lost_send(saga, p_name, p_call_id, NULL, p_terms) IS NULL);
END $$;


--
-- Name: move_attempt(text, text, double precision, boolean, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.move_attempt(p_saga text, p_path text, p_timeout_ms double precision, p_ends boolean, p_failure jsonb) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_saga);
  attempt "recorded_ledger".attempts;
  irreversible json;
  unsettled json;
  standing json;
  asked uuid[];
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> 'running' THEN RETURN json_build_object('saga', "recorded_ledger".saga_json(saga)); END IF;
  IF EXISTS (SELECT FROM "recorded_ledger".attempts WHERE saga_id = p_saga AND failure IS NOT NULL AND starts_with(p_path, path || '/')) THEN
    RETURN json_build_object('saga', "recorded_ledger".saga_json(saga), 'cutOff', true);
  END IF;

  INSERT INTO "recorded_ledger".attempts (saga_id, path, expires_at)
  VALUES (p_saga, p_path, clock_timestamp() + p_timeout_ms * interval '1 ms') ON CONFLICT DO NOTHING;
  SELECT * INTO attempt FROM "recorded_ledger".attempts WHERE saga_id = p_saga AND path = p_path;

  IF p_ends AND attempt.ended_at IS NULL THEN
    IF p_failure IS NOT NULL THEN SELECT * INTO irreversible, unsettled FROM "recorded_ledger".irreversibles(p_saga, p_path); END IF;
    IF coalesce(irreversible, unsettled) IS NULL THEN
      UPDATE "recorded_ledger".attempts SET ended_at = clock_timestamp(), failure = p_failure
      WHERE saga_id = p_saga AND path = p_path RETURNING * INTO attempt;
      IF p_failure IS NOT NULL THEN PERFORM "recorded_ledger".withdraw_waits(attempt); END IF;
    END IF;
  END IF;

  IF attempt.failure IS NOT NULL THEN
    SELECT array_agg(s.key) INTO asked FROM "recorded_ledger".decisions d JOIN "recorded_ledger".steps s USING (saga_id)
    WHERE saga_id = p_saga AND d.kind = 'drop' AND "recorded_ledger".is_within(d.outcome->>'attempt', p_path)
      AND d.id = "recorded_ledger".call_digest(s.name, s.call_id) AND s.undoes IS NULL AND s.state = 'landed'
      AND "recorded_ledger".is_within(s.terms->>'attempt', p_path) IS NOT TRUE;
    SELECT json_agg("recorded_ledger".row_ref(s)) INTO unsettled FROM "recorded_ledger".steps s
    WHERE s.saga_id = p_saga AND s.state = 'open' AND "recorded_ledger".is_within(s.terms->>'attempt', p_path);
    SELECT json_agg("recorded_ledger".row_ref(s) ORDER BY s.position DESC) INTO standing FROM "recorded_ledger".standing(p_saga) s
    WHERE s.terms->>'undo' = 'effect' AND ("recorded_ledger".is_within(s.terms->>'attempt', p_path) OR s.key = ANY (asked));
  END IF;
  RETURN json_build_object(
    'saga', "recorded_ledger".saga_json(saga), 'attempt', "recorded_ledger".attempt_json(attempt), 'now', "recorded_ledger".ms(clock_timestamp()),
    'irreversible', irreversible, 'unsettled', unsettled, 'standing', standing,
    'undone', (SELECT json_agg("recorded_ledger".row_ref(s)) FROM "recorded_ledger".steps s WHERE s.key = ANY (asked)));
END $$;


--
-- Name: ms(timestamp with time zone); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.ms(t timestamp with time zone) RETURNS double precision
    LANGUAGE sql STABLE
    AS $$ SELECT floor(date_part('epoch', t) * 1000) $$;


--
-- Name: needs_care(recorded_ledger.steps); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.needs_care(s recorded_ledger.steps) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT s.attention IS NOT NULL OR s.progress ?| ARRAY['send', 'unansweredAt', 'late'] $$;


--
-- Name: places_json(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.places_json(p_saga text) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN (SELECT coalesce(json_agg(place.call || jsonb_build_object(
      'receiver', name, 'key', key, 'since', arrived_at,
      'why', "recorded_ledger".hindrance(r, saga_scope, "recorded_ledger".ms(clock_timestamp()))) ORDER BY arrived_at), '[]')
    FROM "recorded_ledger".receiver_line place JOIN "recorded_ledger".receivers r USING (name, scope)
    WHERE saga_id = p_saga AND "recorded_ledger".still_waits(place));
END $$;


--
-- Name: raise_notice(text, text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.raise_notice(p_reason text, p_key text, p_facts jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
  notice text := 'ledger:' || p_reason || '/' || p_key;
  t timestamptz := clock_timestamp();
BEGIN
  INSERT INTO "recorded_ledger".sagas (id, scope, name, key, queue, fingerprint, started, attention, flagged_at, due_at, checked)
  SELECT notice, '', 'ledger:' || p_reason, p_key, 'ledger:', '', true,
         p_facts || jsonb_build_object('reason', p_reason, 'since', "recorded_ledger".ms(t)), t, t, losses
  FROM "recorded_ledger".ledger ON CONFLICT (id) DO NOTHING;
  RETURN notice;
END $$;


--
-- Name: read_call(text, text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.read_call(p_saga text, p_name text, p_call_id text) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN json_build_object(
    'key', (SELECT key FROM "recorded_ledger".steps
            WHERE saga_id = p_saga AND name = p_name AND call_id = p_call_id AND undoes IS NULL
            ORDER BY generation DESC LIMIT 1),
    'dropped', EXISTS (SELECT FROM "recorded_ledger".decisions
                       WHERE saga_id = p_saga AND kind = 'drop' AND id = "recorded_ledger".call_digest(p_name, p_call_id)));
END $$;


--
-- Name: read_case(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.read_case(p_id text) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN (SELECT json_build_object(
    'now', "recorded_ledger".ms(clock_timestamp()),
    'saga', "recorded_ledger".saga_json(saga),
    'steps', (SELECT coalesce(json_agg("recorded_ledger".step_json(s) ORDER BY s.position), '[]')
              FROM "recorded_ledger".steps s WHERE s.saga_id = p_id),
    'waits', (SELECT coalesce(json_agg(json_build_object(
                'name', w.name, 'callId', w.call_id, 'match', w.match, 'details', w.details, 'state', w.state,
                'answeredAt', (SELECT "recorded_ledger".ms(m.sent_at) FROM "recorded_ledger".messages m
                               WHERE (m.saga_id, m.name, m.id) = (p_id, w.name, w.message_id) AND w.state = 'answered'),
                'openedAt', "recorded_ledger".ms(w.opened_at), 'expiresAt', "recorded_ledger".ms(w.expires_at)) ORDER BY w.opened_at), '[]')
              FROM "recorded_ledger".waits w WHERE w.saga_id = p_id),
    'inbox', (SELECT coalesce(json_agg(json_build_array(m.name, m.count)), '[]')
              FROM (SELECT name, count(*) FROM "recorded_ledger".messages WHERE saga_id = p_id GROUP BY name) m),
    'actions', (SELECT coalesce(json_agg(json_build_object(
                  'action', a.action, 'target', a.target, 'by', a.actor, 'why', a.why, 'at', "recorded_ledger".ms(a.at)) ORDER BY a.id), '[]')
                FROM "recorded_ledger".actions a WHERE a.saga_id = p_id),
    'attempts', (SELECT coalesce(json_agg("recorded_ledger".attempt_json(a) ORDER BY a.opened_at, a.path), '[]')
                 FROM "recorded_ledger".attempts a WHERE a.saga_id = p_id),
    'locks', CASE WHEN saga.locks IS NULL THEN '[]' ELSE "recorded_ledger".locks_json(p_id) END,
    'places', "recorded_ledger".places_json(p_id),
    'reversed', (SELECT coalesce(json_agg(id), '[]') FROM "recorded_ledger".decisions WHERE saga_id = p_id AND kind = 'reverse'),
    'dropped', ARRAY(SELECT s.key FROM "recorded_ledger".decisions d JOIN "recorded_ledger".steps s USING (saga_id)
                     WHERE saga_id = p_id AND d.kind = 'drop' AND s.undoes IS NULL AND d.id = "recorded_ledger".call_digest(s.name, s.call_id)))
  FROM "recorded_ledger".sagas saga WHERE id = p_id);
END $$;


--
-- Name: read_ledger(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.read_ledger() RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN (SELECT json_build_object(
    'id', id, 'now', "recorded_ledger".ms(clock_timestamp()), 'forgottenUntil', "recorded_ledger".ms(forgotten_until),
    'loss', CASE WHEN losses > 0 THEN
      json_build_object('number', losses, 'from', "recorded_ledger".ms(lost_from), 'to', "recorded_ledger".ms(lost_to)) END)
  FROM "recorded_ledger".ledger);
END $$;


--
-- Name: read_saga(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.read_saga(p_id text) RETURNS json
    LANGUAGE plpgsql
    AS $$ BEGIN RETURN (SELECT "recorded_ledger".saga_json(saga) FROM "recorded_ledger".sagas saga WHERE id = p_id); END $$;


--
-- Name: read_step(uuid); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.read_step(p_key uuid) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN (
    SELECT "recorded_ledger".written(saga, clock_timestamp())::jsonb || jsonb_build_object(
      'cutOff', s.terms ? 'attempt' AND "recorded_ledger".is_cut_off(s.saga_id, s.terms),
      'step', "recorded_ledger".step_json(s) || jsonb_build_object('input', s.input, 'output', s.output)
        -- 0.1.0 writes back as progress any field that it does not know.
        || CASE WHEN "recorded_ledger".losses() IS NULL THEN '{}'
                ELSE jsonb_build_object('fixedInput', s.fixed_input, 'fixedOutput', s.fixed_output) END)
    FROM "recorded_ledger".steps s JOIN "recorded_ledger".sagas saga ON saga.id = s.saga_id WHERE s.key = p_key);
END $$;


--
-- Name: receiver_json(recorded_ledger.receivers, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.receiver_json(r recorded_ledger.receivers, t double precision) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$
  SELECT jsonb_build_object('now', t, 'health', r.health, 'version', r.version,
    'answeredAt', jsonb_build_object('send', r.send_answered_at, 'any', r.any_answered_at))
$$;


--
-- Name: reflag(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.reflag(p_id text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  UPDATE "recorded_ledger".sagas
  SET due_at = least(due_at, clock_timestamp()),
      flagged_at = to_timestamp(least(
        (attention->>'since')::float8,
        (SELECT min((s.attention->>'since')::float8) FROM "recorded_ledger".steps s WHERE s.saga_id = p_id)) / 1000)
  WHERE id = p_id;
END $$;


--
-- Name: release_locks(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.release_locks(p_id text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  WITH freed AS (DELETE FROM "recorded_ledger".locks WHERE saga_id = p_id RETURNING scope, name)
  UPDATE "recorded_ledger".sagas SET due_at = least(due_at, clock_timestamp()) WHERE id = ANY (ARRAY(
    SELECT id FROM "recorded_ledger".sagas WHERE id = ANY (ARRAY(
      SELECT (SELECT saga_id FROM "recorded_ledger".locks l WHERE (l.scope, l.name) = (freed.scope, freed.name) AND saga_id <> p_id
              ORDER BY arrived_at, saga_id LIMIT 1) FROM freed))
    FOR NO KEY UPDATE SKIP LOCKED));
END $$;


--
-- Name: renew_pass(text, text, uuid, double precision, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.renew_pass(p_name text, p_scope text, p_token uuid, p_start_ms double precision, p_run_ms double precision) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  r "recorded_ledger".receivers;
  t float8;
BEGIN
  UPDATE "recorded_ledger".receivers SET used_at = used_at WHERE (name, scope) = (p_name, p_scope) RETURNING * INTO r;
  t := "recorded_ledger".ms(clock_timestamp());
  UPDATE "recorded_ledger".receiver_passes own
  SET holds_until = t + coalesce(p_start_ms, 0) + p_run_ms,
      counts_until = greatest(counts_until, t + p_start_ms + (r.terms#>>'{rate,perMs}')::float8)
  WHERE token = p_token AND holds_until > t AND (p_start_ms IS NULL OR counts_until > t OR (
    SELECT own.requests + coalesce(sum(requests), 0) <= (r.terms#>>'{rate,limit}')::integer
    FROM "recorded_ledger".receiver_passes WHERE (name, scope) = (p_name, p_scope) AND counts_until > t) IS NOT FALSE);
  RETURN FOUND;
END $$;


--
-- Name: reverse_saga(text, uuid[]); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.reverse_saga(p_id text, p_keys uuid[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_id);
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  INSERT INTO "recorded_ledger".decisions (saga_id, kind, id, outcome) SELECT p_id, 'reverse', key, 'true' FROM unnest(p_keys) key
  ON CONFLICT DO NOTHING;
  IF NOT FOUND THEN RETURN false; END IF;
  UPDATE "recorded_ledger".sagas SET reversing = true, due_at = least(due_at, clock_timestamp()) WHERE id = p_id;
  PERFORM "recorded_ledger".join_line(p_id, saga.scope, saga.locks, NULL);
  RETURN true;
END $$;


--
-- Name: review_receivers(jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.review_receivers(p_terms jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  t float8 := "recorded_ledger".ms(clock_timestamp());
  r "recorded_ledger".receivers;
  pause record;
  told text;
BEGIN
  PERFORM "recorded_ledger".declare_receivers(p_terms);
  -- An outage that was acknowledged is told again if probes go on failing: steps wait for it, and raise nothing themselves.
  FOR r IN SELECT * FROM "recorded_ledger".receivers WHERE (health#>>'{down,pageAt}')::float8 <= t AND (notice IS NULL OR
             (health#>>'{down,probeAt}')::float8 - (health#>>'{down,gapMs}')::float8
               > greatest("recorded_ledger".closed_at(notice) + (terms->>'attentionAfterMs')::float8, t - 86400000))
           ORDER BY name, scope FOR NO KEY UPDATE SKIP LOCKED LOOP
    -- Scopes that go down at about the same time share a notice. One that has long been down hides no later outage.
    SELECT id INTO told FROM "recorded_ledger".sagas
    WHERE id IN (SELECT notice FROM "recorded_ledger".receivers WHERE name = r.name) AND attention IS NOT NULL
      AND "recorded_ledger".ms(flagged_at) > t - 600000 LIMIT 1 FOR NO KEY UPDATE;
    told := coalesce(told, "recorded_ledger".raise_notice('receiver-down', r.name || '.' || t::bigint,
      jsonb_build_object('receiver', r.name, 'failingSince', r.health#>'{failing,since}')));
    UPDATE "recorded_ledger".receivers SET notice = told WHERE (name, scope) = (r.name, r.scope);
  END LOOP;

  -- A pause may have been forgotten. One that is acknowledged is told again a day later.
  FOR pause IN SELECT p.name, p.scope, p.paused_at FROM "recorded_ledger".receiver_pauses p
               WHERE ended_at IS NULL AND "recorded_ledger".closed_at(p.notice) < t - 86400000 AND paused_at <= t - greatest(3600000,
                 (SELECT max((terms->>'attentionAfterMs')::float8) FROM "recorded_ledger".receivers WHERE name = p.name))
               FOR NO KEY UPDATE SKIP LOCKED LOOP
    told := "recorded_ledger".raise_notice('receiver-paused', concat_ws('.', pause.name, t::bigint, left(md5(pause.scope), 8)),
      jsonb_build_object('receiver', pause.name, 'pausedSince', pause.paused_at));
    UPDATE "recorded_ledger".receiver_pauses SET notice = told WHERE (name, scope) = (pause.name, pause.scope) AND ended_at IS NULL;
  END LOOP;

  -- Even one that rests asks again within half an hour.
  DELETE FROM "recorded_ledger".receiver_line WHERE key = ANY (ARRAY(
    SELECT key FROM "recorded_ledger".receiver_line WHERE seen_at < t - 2400000 FOR UPDATE SKIP LOCKED));
  DELETE FROM "recorded_ledger".receiver_passes WHERE token = ANY (ARRAY(
    SELECT token FROM "recorded_ledger".receiver_passes WHERE greatest(holds_until, counts_until) < t - 60000 FOR UPDATE SKIP LOCKED));
  DELETE FROM "recorded_ledger".receivers WHERE (name, scope) IN (
    SELECT name, scope FROM "recorded_ledger".receivers idle WHERE scope <> '' AND used_at < t - 86400000 AND NOT health ? 'down'
      AND NOT EXISTS (SELECT FROM "recorded_ledger".receiver_passes WHERE (name, scope) = (idle.name, idle.scope))
    FOR UPDATE SKIP LOCKED);
  RETURN true;
END $$;


--
-- Name: roll_back_saga(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.roll_back_saga(p_id text) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_id);
  unsettled json;
  standing json;
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status = 'compensating' THEN
    SELECT json_agg("recorded_ledger".row_ref(s)) INTO unsettled FROM "recorded_ledger".steps s
    WHERE s.saga_id = p_id AND s.undoes IS NULL AND s.state = 'open';
    SELECT json_agg("recorded_ledger".row_ref(s) ORDER BY s.position DESC) INTO standing FROM "recorded_ledger".standing(p_id) s
    WHERE s.terms->>'undo' = 'effect';

    IF coalesce(unsettled, standing) IS NULL THEN
      saga := "recorded_ledger".end_saga(saga, 'compensated', NULL, saga.failure);
    END IF;
  ELSIF saga.status = 'completed' AND saga.reversing THEN
    SELECT json_agg("recorded_ledger".row_ref(s) ORDER BY s.position DESC) INTO standing FROM "recorded_ledger".standing(p_id) s
    WHERE s.key::text IN (SELECT id FROM "recorded_ledger".decisions WHERE saga_id = p_id AND kind = 'reverse');

    IF standing IS NULL THEN
      UPDATE "recorded_ledger".sagas SET reversing = false, attention = NULL WHERE id = p_id RETURNING * INTO saga;
      PERFORM "recorded_ledger".release_locks(p_id), "recorded_ledger".reflag(p_id);
    END IF;
  END IF;
  RETURN json_build_object('saga', "recorded_ledger".saga_json(saga), 'unsettled', unsettled, 'standing', standing);
END $$;


--
-- Name: row_ref(recorded_ledger.steps); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.row_ref(s recorded_ledger.steps) RETURNS json
    LANGUAGE sql STABLE
    AS $$ SELECT json_build_object('key', s.key, 'name', s.name, 'callId', s.call_id) $$;


--
-- Name: saga_json(recorded_ledger.sagas); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.saga_json(s recorded_ledger.sagas) RETURNS json
    LANGUAGE sql
    AS $$
  SELECT json_build_object(
    'id', s.id, 'scope', s.scope, 'name', s.name, 'key', s.key, 'queue', s.queue, 'fingerprint', s.fingerprint,
    'status', s.status, 'output', s.output, 'failure', s.failure, 'started', s.started, 'expired', s.expired,
    'attention', s.attention, 'flagged', s.flagged_at IS NOT NULL, 'inbox', s.inbox, 'shown', s.shown,
    'version', s.version, 'createdAt', "recorded_ledger".ms(s.created_at), 'endedAt', "recorded_ledger".ms(s.ended_at),
    'runId', s.run_id, 'origin', s.origin, 'checked', s.checked,
    'behind', s.checked < "recorded_ledger".losses(), 'blind', s.blind, 'direct', s.owner IS NOT NULL,
    'locks', s.locks, 'dispatch', s.dispatch, 'reversing', s.reversing,
    'leased', s.lease_until > clock_timestamp() AND NOT s.started AND s.status = 'running' AND s.failure IS NULL)
$$;


--
-- Name: server(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.server() RETURNS text
    LANGUAGE sql STABLE
    AS $$ SELECT concat_ws('/', "recorded_ledger".ms(pg_postmaster_start_time()), current_database(), '"recorded_ledger".ledger'::regclass::oid) $$;


--
-- Name: set_pause(text, text, boolean, text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.set_pause(p_name text, p_scope text, p_paused boolean, p_actor text, p_why text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  t float8 := "recorded_ledger".ms(clock_timestamp());
  told text;
BEGIN
  IF NOT EXISTS (SELECT FROM "recorded_ledger".receivers WHERE name = p_name AND "recorded_ledger".commit_durably()) THEN RETURN NULL; END IF;
  IF p_paused THEN
    INSERT INTO "recorded_ledger".receiver_pauses (name, scope, paused_at, actor, why) VALUES (p_name, p_scope, t, p_actor, p_why)
    ON CONFLICT DO NOTHING;
    RETURN FOUND;
  END IF;
  UPDATE "recorded_ledger".receiver_pauses SET (ended_at, ended_by, ended_why) = (t, p_actor, p_why)
  WHERE (name, scope) = (p_name, p_scope) AND ended_at IS NULL RETURNING notice INTO told;
  IF NOT FOUND THEN RETURN false; END IF;
  UPDATE "recorded_ledger".sagas SET version = version + 1 WHERE id = told;
  PERFORM "recorded_ledger".end_saga(saga, 'completed', NULL, NULL) FROM "recorded_ledger".sagas saga WHERE id = told AND attention IS NOT NULL;
  PERFORM "recorded_ledger".hasten_line(p_name);
  RETURN true;
END $$;


--
-- Name: standing(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.standing(p_saga text) RETURNS SETOF recorded_ledger.steps
    LANGUAGE sql STABLE
    AS $$
  SELECT * FROM "recorded_ledger".steps s
  WHERE s.saga_id = p_saga AND "recorded_ledger".is_our_effect(s)
    AND s.key NOT IN (SELECT undoes FROM "recorded_ledger".steps WHERE saga_id = p_saga AND undoes IS NOT NULL AND state = 'landed')
    AND s.key NOT IN (
      SELECT (terms->>'replaces')::uuid FROM "recorded_ledger".steps
      WHERE saga_id = p_saga AND terms ? 'replaces' AND (state = 'landed' OR progress ? 'late')
      EXCEPT SELECT undoes FROM "recorded_ledger".steps WHERE saga_id = p_saga)
$$;


--
-- Name: start_saga(text, text, text, text, text, text, text, boolean, text, text, text[], jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.start_saga(p_id text, p_scope text, p_name text, p_key text, p_queue text, p_fingerprint text, p_input text, p_started boolean, p_fixed_input text DEFAULT NULL::text, p_run_id text DEFAULT NULL::text, p_locks text[] DEFAULT NULL::text[], p_dispatch jsonb DEFAULT NULL::jsonb) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas;
  created boolean;
BEGIN
  PERFORM "recorded_ledger".commit_durably();
  LOOP
    INSERT INTO "recorded_ledger".sagas (id, scope, name, key, queue, fingerprint, input, fixed_input, started, run_id, due_at,
                               checked, locks, dispatch)
    VALUES (p_id, p_scope, p_name, p_key, p_queue, p_fingerprint, p_input, p_fixed_input, p_started, p_run_id,
            clock_timestamp(), coalesce("recorded_ledger".losses(), 0), p_locks, p_dispatch)
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
    created := FOUND;
    IF created AND p_locks IS NOT NULL THEN PERFORM "recorded_ledger".join_line(p_id, p_scope, p_locks, NULL); END IF;
    -- No lock for a repeat start: it may be inside a user's long transaction, and would hold up the saga's steps.
    IF NOT created THEN SELECT * INTO saga FROM "recorded_ledger".sagas WHERE id = p_id; END IF;
    -- Retention may have forgotten the row between the two statements.
    EXIT WHEN saga.id IS NOT NULL;
  END LOOP;

  -- Refuses a saga that a clone inherited unfinished, since it would never end here.
  IF saga.origin IS NOT NULL AND saga.ended_at IS NULL THEN PERFORM "recorded_ledger".lock_saga(p_id); END IF;
  IF p_started AND NOT saga.started AND saga.fingerprint = p_fingerprint THEN
    -- A run that takes over from a direct one must first ask for what that one sent, as after a reset.
    UPDATE "recorded_ledger".sagas
    SET started = true, version = version + 1, run_id = CASE WHEN owner IS NULL THEN p_run_id END,
        heir = CASE WHEN owner IS NOT NULL THEN p_run_id END
    WHERE id = p_id RETURNING * INTO saga;
  END IF;
  RETURN json_build_object(
    'saga', "recorded_ledger".saga_json(saga), 'created', created, 'now', "recorded_ledger".ms(clock_timestamp()),
    'fixedInput', CASE WHEN p_started THEN saga.fixed_input END,
    'input', CASE WHEN saga.fingerprint <> p_fingerprint THEN saga.input END);
END $$;


--
-- Name: step_json(recorded_ledger.steps); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.step_json(s recorded_ledger.steps) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$
  SELECT s.progress || jsonb_build_object(
    'key', s.key, 'sagaId', s.saga_id, 'name', s.name, 'callId', s.call_id, 'undoes', s.undoes,
    'generation', s.generation, 'terms', s.terms, 'fingerprint', s.fingerprint, 'state', s.state,
    'attention', s.attention, 'version', s.version, 'claimedAt', "recorded_ledger".ms(s.claimed_at))
$$;


--
-- Name: receiver_line; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.receiver_line (
    key uuid NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    saga_id text NOT NULL COLLATE pg_catalog."C",
    saga_scope text NOT NULL COLLATE pg_catalog."C",
    call jsonb NOT NULL,
    requests integer NOT NULL,
    round bigint NOT NULL,
    arrived_at double precision NOT NULL,
    seen_at double precision NOT NULL,
    back_by double precision NOT NULL,
    is_front boolean NOT NULL
);


--
-- Name: TABLE receiver_line; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.receiver_line IS 'Requests that wait. Each scope has one place in each round, so that scopes take turns.';


--
-- Name: COLUMN receiver_line.back_by; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_line.back_by IS 'After this it keeps its place, but nobody waits behind it.';


--
-- Name: COLUMN receiver_line.is_front; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_line.is_front IS 'Room is kept for it.';


--
-- Name: still_waits(recorded_ledger.receiver_line); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.still_waits(place recorded_ledger.receiver_line) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN coalesce((SELECT state = 'open' FROM "recorded_ledger".steps WHERE key = place.key), "recorded_ledger".is_wanted(place.saga_id, place.call));
END $$;


--
-- Name: take_locks(text, text, text[], boolean); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.take_locks(p_id text, p_scope text, p_names text[], p_lapses boolean) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
  t timestamptz := clock_timestamp();
  ahead integer;
BEGIN
  PERFORM "recorded_ledger".join_line(p_id, p_scope, p_names, CASE WHEN p_lapses THEN t + interval '5 seconds' END);
  IF NOT EXISTS (SELECT FROM "recorded_ledger".locks WHERE saga_id = p_id AND taken_at IS NULL) THEN RETURN 0; END IF;

  -- A caller that has gone silent loses its place, but not while a request of its step may still land.
  DELETE FROM "recorded_ledger".locks WHERE lapses_at < t AND saga_id IN (
    SELECT saga_id FROM "recorded_ledger".locks l WHERE scope = p_scope AND name = ANY (p_names) AND lapses_at < t AND NOT EXISTS (
      SELECT FROM "recorded_ledger".steps s WHERE s.saga_id = l.saga_id AND s.state = 'open' AND (
        s.progress ?| ARRAY['send', 'accepted', 'overran'] OR (s.progress ? 'doubt' AND (
          s.progress#>>'{looked,saw}' = 'nothing'
          AND (s.progress#>>'{looked,at}')::float8 >= (s.progress->>'unansweredAt')::float8 + (s.terms->>'settleMs')::float8
        ) IS NOT TRUE))));

  SELECT count(*) INTO ahead FROM (
    SELECT DISTINCT other.saga_id FROM "recorded_ledger".locks own JOIN "recorded_ledger".locks other USING (scope, name)
    WHERE own.saga_id = p_id AND (other.taken_at IS NOT NULL OR (other.arrived_at, other.saga_id) < (own.arrived_at, p_id))
    LIMIT 100) line;
  IF ahead > 0 THEN RETURN ahead; END IF;
  BEGIN
    UPDATE "recorded_ledger".locks SET taken_at = t WHERE saga_id = p_id;
  EXCEPTION WHEN unique_violation THEN
    RETURN 1;
  END;
  RETURN 0;
END $$;


--
-- Name: withdraw_waits(recorded_ledger.attempts); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.withdraw_waits(a recorded_ledger.attempts) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  WITH withdrawn AS (
    UPDATE "recorded_ledger".waits w SET state = 'withdrawn', round = round + 1
    WHERE w.saga_id = a.saga_id AND "recorded_ledger".is_within(w.attempt, a.path) AND (w.state = 'open' OR (
      w.state = 'answered' AND a.failure->>'code' = 'timed_out' AND a.expires_at < (
        SELECT sent_at FROM "recorded_ledger".messages m WHERE (m.saga_id, m.name, m.id) = (w.saga_id, w.name, w.message_id))))
    RETURNING name, message_id)
  UPDATE "recorded_ledger".messages SET taken = false WHERE saga_id = a.saga_id AND (name, id) IN (SELECT * FROM withdrawn);
END $$;


--
-- Name: write_step(text, uuid, integer, text, text, jsonb, jsonb, jsonb, boolean, boolean, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.write_step(p_saga text, p_key uuid, p_version integer, p_state text, p_output text, p_progress jsonb, p_attention jsonb, p_terms jsonb, p_reflag boolean, p_sends boolean, p_fixed_output text DEFAULT NULL::text) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_saga);
  step "recorded_ledger".steps;
  ahead integer;
BEGIN
  IF p_sends AND saga.locks IS NOT NULL AND saga.status = 'running' THEN
    ahead := "recorded_ledger".ahead_of(saga);
    IF ahead > 0 THEN RETURN "recorded_ledger".read_step(p_key)::jsonb || jsonb_build_object('ahead', ahead); END IF;
  END IF;
  UPDATE "recorded_ledger".steps
  SET state = p_state, output = coalesce(p_output, output), progress = p_progress, attention = p_attention,
      fixed_output = CASE WHEN p_output IS NULL THEN coalesce(p_fixed_output, fixed_output) ELSE p_fixed_output END,
      terms = coalesce(p_terms, terms), version = version + 1
  WHERE key = p_key AND version = p_version AND (NOT p_sends OR "recorded_ledger".may_send(saga, undoes, terms)) RETURNING * INTO step;
  IF NOT FOUND THEN RETURN "recorded_ledger".read_step(p_key); END IF;

  -- A saga of one step ends with that step.
  IF starts_with(saga.name, 'once:') AND saga.status = 'running' AND step.undoes IS NULL
     AND p_state <> 'open' AND NOT p_progress ? 'replaced' THEN
    saga := CASE p_state
      WHEN 'landed' THEN "recorded_ledger".end_saga(saga, 'completed', NULL, NULL)
      ELSE "recorded_ledger".end_saga(saga, 'compensated', NULL, p_progress->'failure') END;
  END IF;

  IF p_reflag THEN
    PERFORM "recorded_ledger".reflag(p_saga);
  ELSIF p_sends OR (p_state <> 'open' AND "recorded_ledger".needs_care(step)) THEN
    UPDATE "recorded_ledger".sagas SET due_at = least(due_at, clock_timestamp()) WHERE id = p_saga;
  END IF;
  IF step.terms ? 'attempt' THEN
    RETURN "recorded_ledger".written(saga, clock_timestamp())::jsonb || jsonb_build_object('cutOff', "recorded_ledger".is_cut_off(p_saga, step.terms));
  END IF;
  RETURN "recorded_ledger".written(saga, clock_timestamp());
END $$;


--
-- Name: written(recorded_ledger.sagas, timestamp with time zone); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.written(saga recorded_ledger.sagas, t timestamp with time zone) RETURNS json
    LANGUAGE sql STABLE
    AS $$
  SELECT json_build_object(
    'now', "recorded_ledger".ms(t), 'status', saga.status, 'stopping', saga.failure IS NOT NULL, 'scope', saga.scope,
    'expired', saga.expired, 'once', starts_with(saga.name, 'once:'))
$$;


--
-- Name: actions; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.actions (
    id bigint NOT NULL,
    saga_id text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL,
    target text NOT NULL,
    actor text NOT NULL,
    why text,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);


--
-- Name: TABLE actions; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.actions IS 'What operators did.';


--
-- Name: actions_id_seq; Type: SEQUENCE; Schema: recorded_ledger; Owner: -
--

ALTER TABLE recorded_ledger.actions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME recorded_ledger.actions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: decisions; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.decisions (
    saga_id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    id text NOT NULL,
    outcome jsonb NOT NULL,
    decided_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);


--
-- Name: TABLE decisions; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.decisions IS 'What was decided about a path: a race, a call given up, or an effect to reverse. The first decision stands.';


--
-- Name: errands; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.errands (
    key uuid NOT NULL,
    kind text NOT NULL,
    saga_id text NOT NULL,
    queue text NOT NULL,
    due_at timestamp with time zone NOT NULL
);


--
-- Name: ledger; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.ledger (
    only_row boolean DEFAULT true NOT NULL,
    version integer NOT NULL,
    id text NOT NULL,
    home text NOT NULL,
    server text NOT NULL,
    losses integer DEFAULT 0 NOT NULL,
    lost_from timestamp with time zone,
    lost_to timestamp with time zone,
    careful_until timestamp with time zone,
    forgotten_until timestamp with time zone,
    forgotten_undo timestamp with time zone,
    codec_sample text,
    CONSTRAINT ledger_only_row_check CHECK (only_row)
);


--
-- Name: TABLE ledger; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.ledger IS 'One row: which ledger this is, and the commits that it may have lost.';


--
-- Name: COLUMN ledger.version; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.ledger.version IS 'The last migration applied.';


--
-- Name: COLUMN ledger.id; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.ledger.id IS 'Goes into every step key, unless it begins with stepkey-0.1.0-.';


--
-- Name: COLUMN ledger.home; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.ledger.home IS 'home() when it was last written to.';


--
-- Name: COLUMN ledger.losses; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.ledger.losses IS 'How many times commits may have been lost. lost_from and lost_to bound the last.';


--
-- Name: COLUMN ledger.careful_until; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.ledger.careful_until IS 'Until then, a first send is preceded by its lookup.';


--
-- Name: COLUMN ledger.forgotten_until; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.ledger.forgotten_until IS 'Retention has deleted no saga that ended later.';


--
-- Name: COLUMN ledger.forgotten_undo; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.ledger.forgotten_undo IS 'Retention has deleted no undo that was recorded later. A saga can be reversed long after its ending.';


--
-- Name: COLUMN ledger.codec_sample; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.ledger.codec_sample IS 'A word under the codecs that encode its values. Empty if plain values were chosen.';


--
-- Name: locks; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.locks (
    saga_id text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    arrived_at timestamp with time zone NOT NULL,
    taken_at timestamp with time zone,
    lapses_at timestamp with time zone
);


--
-- Name: TABLE locks; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.locks IS 'Who holds each lock, and who waits. A saga takes all of its locks at once or none, so there is no deadlock.';


--
-- Name: COLUMN locks.lapses_at; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.locks.lapses_at IS 'Only for a step outside any saga, which has no workflow to finish it if its caller dies.';


--
-- Name: messages; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.messages (
    saga_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    id text NOT NULL,
    match text NOT NULL,
    fingerprint text NOT NULL,
    payload text,
    taken boolean DEFAULT false NOT NULL,
    sent_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    repeated boolean DEFAULT false NOT NULL
);


--
-- Name: TABLE messages; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.messages IS 'Events and decisions sent to a saga, kept until a wait takes them.';


--
-- Name: COLUMN messages.match; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.messages.match IS 'The fingerprint of the details decided on. Empty for an event.';


--
-- Name: COLUMN messages.repeated; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.messages.repeated IS 'An equal event with no id was taken for a repeat of it, and nobody has been told.';


--
-- Name: migrations; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: TABLE migrations; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.migrations IS 'The breaking migrations applied. Code older than the highest may not use this ledger.';


--
-- Name: queues; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.queues (
    name text NOT NULL COLLATE pg_catalog."C",
    seen_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    encoded boolean DEFAULT false NOT NULL,
    searched integer DEFAULT 0 NOT NULL,
    reconciled_at timestamp with time zone
);


--
-- Name: TABLE queues; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.queues IS 'What workers say of their task queues. The row named ledger: has the last check-in of any reconciler.';


--
-- Name: COLUMN queues.encoded; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.queues.encoded IS 'Its workers have a payload codec, so a client without one is refused.';


--
-- Name: COLUMN queues.searched; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.queues.searched IS 'The last loss after which Temporal was searched for its missing sagas.';


--
-- Name: receiver_passes; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.receiver_passes (
    token uuid NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    requests integer NOT NULL,
    is_probe boolean NOT NULL,
    admitted_at double precision NOT NULL,
    holds_until double precision NOT NULL,
    counts_until double precision NOT NULL
);


--
-- Name: TABLE receiver_passes; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.receiver_passes IS 'Admitted requests. Both of their times run out by themselves, so a process that dies leaks nothing.';


--
-- Name: COLUMN receiver_passes.requests; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_passes.requests IS 'Two for a lookup and the send that it may allow.';


--
-- Name: COLUMN receiver_passes.holds_until; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_passes.holds_until IS 'Until then it counts towards the concurrency.';


--
-- Name: COLUMN receiver_passes.counts_until; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_passes.counts_until IS 'Until then it counts towards the rate.';


--
-- Name: receiver_pauses; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.receiver_pauses (
    name text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    paused_at double precision NOT NULL,
    actor text NOT NULL,
    why text,
    ended_at double precision,
    ended_by text,
    ended_why text,
    notice text
);


--
-- Name: TABLE receiver_pauses; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.receiver_pauses IS 'What operators paused, and when they let it go on. An empty scope means every scope.';


--
-- Name: step_queues; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.step_queues (
    name text NOT NULL,
    queue text NOT NULL
);


--
-- Name: waits; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.waits (
    saga_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    call_id text NOT NULL,
    match text NOT NULL,
    details text,
    state text DEFAULT 'open'::text NOT NULL,
    message_id text,
    opened_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    expires_at timestamp with time zone,
    round integer DEFAULT 0 NOT NULL,
    attempt text
);


--
-- Name: COLUMN waits.state; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.waits.state IS 'open, answered, expired, withdrawn or cancelled.';


--
-- Name: COLUMN waits.round; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.waits.round IS 'How many times it has been withdrawn.';


--
-- Name: COLUMN waits.attempt; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.waits.attempt IS 'The path of the attempt that it is in.';


--
-- Data for Name: actions; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.actions OVERRIDING SYSTEM VALUE VALUES (1, 'tenant-1/purchase/cancelled', 'cancel', '', 'on-call', 'for the recording', '2026-12-31 19:22:18.710053+00');
INSERT INTO recorded_ledger.actions OVERRIDING SYSTEM VALUE VALUES (2, 'tenant-1/purchase/approved', 'approve', 'large', 'on-call', 'for the recording', '2026-12-31 19:22:22.691156+00');
INSERT INTO recorded_ledger.actions OVERRIDING SYSTEM VALUE VALUES (3, 'tenant-1/sale/reversed', 'reverse', '', 'on-call', 'for the recording', '2026-12-31 19:22:52.079415+00');


--
-- Data for Name: attempts; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/checked-in', 'first', '2026-12-31 19:22:28.006344+00', '2027-12-31 19:22:28.006344+00', '2026-12-31 19:22:28.946974+00', '{"key": "4f3a1117-58c7-8874-9c20-8f426ff78805", "code": "refused", "step": "charge[first]", "message": "charge[first] failed (refused): The receiver said no"}');
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/checked-in', 'second', '2026-12-31 19:22:29.507169+00', NULL, '2026-12-31 19:22:30.239228+00', NULL);
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/given-up', 'first', '2026-12-31 19:22:35.64059+00', '2027-12-31 19:22:35.64059+00', '2026-12-31 19:22:36.383058+00', '{"key": "829956cc-bc2b-86b1-b08c-cd0a9781ef9b", "code": "refused", "step": "charge[first]", "message": "charge[first] failed (refused): The receiver said no"}');
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/given-up', 'second', '2026-12-31 19:22:36.85917+00', NULL, '2026-12-31 19:22:37.609966+00', NULL);
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/asleep', 'first', '2026-12-31 19:22:45.037465+00', '2027-12-31 19:22:45.037465+00', '2026-12-31 19:22:45.812512+00', '{"key": "b76c017d-90c7-86f9-a1a6-0afc8014a2d2", "code": "refused", "step": "charge[first]", "message": "charge[first] failed (refused): The receiver said no"}');
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/asleep', 'second', '2026-12-31 19:22:46.228235+00', NULL, '2026-12-31 19:22:46.964054+00', NULL);


--
-- Data for Name: decisions; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/checked-in', 'drop', 'fb09434a23985ca69d7de8c0a09d569a859095f2126b056d62160d5ac639551a', '{"attempt": null}', '2026-12-31 19:22:30.78223+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/checked-in', 'race', '960c432c0258d8c9dbbe522a208cfaaeec18b08ecac8277ca4db6173901fcfff/1', '0', '2026-12-31 19:22:31.615012+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/checked-in', 'race', '660517cc312ec5e78e97f2146f5c68669812367bf9401d1884df1a39de261293/1', '0', '2026-12-31 19:22:33.378553+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/checked-in', 'drop', '2f5f060b05bd2e0edab2a1e1948786e626d8b43b2593b3e61b2c4d5b08a127cd', '{"attempt": null}', '2026-12-31 19:22:34.225218+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/given-up', 'drop', 'fb09434a23985ca69d7de8c0a09d569a859095f2126b056d62160d5ac639551a', '{"attempt": null}', '2026-12-31 19:22:38.173397+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/given-up', 'race', '960c432c0258d8c9dbbe522a208cfaaeec18b08ecac8277ca4db6173901fcfff/1', '0', '2026-12-31 19:22:38.840354+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/given-up', 'race', '660517cc312ec5e78e97f2146f5c68669812367bf9401d1884df1a39de261293/1', '1', '2026-12-31 19:22:40.94781+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/asleep', 'drop', 'fb09434a23985ca69d7de8c0a09d569a859095f2126b056d62160d5ac639551a', '{"attempt": null}', '2026-12-31 19:22:47.665152+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/asleep', 'race', '960c432c0258d8c9dbbe522a208cfaaeec18b08ecac8277ca4db6173901fcfff/1', '0', '2026-12-31 19:22:48.388627+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/sale/reversed', 'reverse', 'd074c0bf-a0e8-863b-af78-90bec897cad6', 'true', '2026-12-31 19:22:52.074223+00');


--
-- Data for Name: errands; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: ledger; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.ledger VALUES (true, 14, '5f9fd80c0f390de0', '5/16484/7725550507396250036/00000001', '1798744899597/postgres/16484', 0, NULL, NULL, NULL, NULL, NULL, NULL);


--
-- Data for Name: locks; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.locks VALUES ('tenant-1/trip/asleep', 'tenant-1', 'guest/asleep', '2026-12-31 19:22:44.278766+00', '2026-12-31 19:22:44.626845+00', NULL);
INSERT INTO recorded_ledger.locks VALUES ('tenant-1/trip/queued', 'tenant-1', 'guest/asleep', '2026-12-31 19:22:49.742101+00', NULL, NULL);


--
-- Data for Name: messages; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.messages VALUES ('tenant-1/purchase/approved', 'approval:large', 'ef5db104fe5ddff8b9690654f3f34f99058f4246b82491096edb6190feee65a4', 'ef5db104fe5ddff8b9690654f3f34f99058f4246b82491096edb6190feee65a4', 'approve', '{"approved":true,"by":"on-call","at":"2026-12-31T19:22:22.681Z","why":"for the recording"}', true, '2026-12-31 19:22:22.690385+00', false);
INSERT INTO recorded_ledger.messages VALUES ('tenant-1/purchase/approved', 'packed', 'fd5aa2ec5a51fc469577d738ff69e836d09646ae911837b5d744f50fb35ab11f', '', 'fd5aa2ec5a51fc469577d738ff69e836d09646ae911837b5d744f50fb35ab11f', '{"parcels":["c"]}', true, '2026-12-31 19:22:24.423709+00', false);
INSERT INTO recorded_ledger.messages VALUES ('tenant-1/trip/checked-in', 'checkedIn', '74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b', '', '74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b', 'null', true, '2026-12-31 19:22:33.051019+00', false);


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.migrations VALUES (1, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (2, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (3, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (4, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (5, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (6, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (7, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (8, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (9, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (10, '2026-12-31 19:21:52.685682+00');
INSERT INTO recorded_ledger.migrations VALUES (14, '2026-12-31 19:21:52.685682+00');


--
-- Data for Name: queues; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.queues VALUES ('stepkey', '2026-12-31 19:21:56.305692+00', false, 0, NULL);
INSERT INTO recorded_ledger.queues VALUES ('ledger:', '2026-12-31 19:22:56.791264+00', false, 0, '2026-12-31 19:22:56.791265+00');


--
-- Data for Name: receiver_line; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: receiver_passes; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.receiver_passes VALUES ('14770d7e-5cec-4d16-8674-286cbe89fc35', 'bank', '', 1, false, 1798744978622, 0, 1798744979647);
INSERT INTO recorded_ledger.receiver_passes VALUES ('845d4733-b5a3-469d-8abf-f88744deea8e', 'bank', '', 1, false, 1798744979008, 0, 1798744980020);


--
-- Data for Name: receiver_pauses; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: receivers; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.receivers VALUES ('bank', '', '{"name": "bank", "rate": {"limit": 100, "perMs": 1000}, "perScope": false, "concurrency": 5, "probeEveryMs": 30000, "attentionAfterMs": 60000}', '{}', 2, 1798744971109, 1798744979008, 1798744979008, 17.32761094088295, 1798744979008, NULL);


--
-- Data for Name: sagas; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/compensated', 'tenant-1', 'purchase', 'compensated', 'stepkey', 'cd8a898f77f3ccc0f51c45681072ad5f55077e1f5bc50fbe6b6bad48abb09925', '{"id":"compensated","large":false,"note":"NUL \u0000 and half an emoji \ud83d"}', 'compensated', NULL, '{"code": "refused", "message": "ship[b] failed (refused): The receiver said no"}', true, false, NULL, NULL, 0, NULL, 18, '2026-12-31 19:22:14.782018+00', '2026-12-31 19:22:24.104085+00', NULL, NULL, NULL, '01a2cd8d-8b12-7e1b-ae24-dbb04cca0414', NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/trip/checked-in', 'tenant-1', 'trip', 'checked-in', 'stepkey', '043ddc41b220a71ddee2ebc6ed84dd4a95c15e53a994e6ae55eea4dca7cb8c20', '{"id":"checked-in","guest":"checked-in","patienceMs":31536000000}', 'completed', '{"hotel":{"id":"checked-in pay b#1"},"ticket":{"id":"checked-in fast#1"}}', NULL, true, false, NULL, NULL, 1, 'dad9f3f73e447803c8d549a5f9de305b5cbbd89340aeb0d669cd17b73a227610', 47, '2026-12-31 19:22:26.549583+00', '2026-12-31 19:22:34.60468+00', NULL, NULL, NULL, '01a2cd8d-b809-7ec2-a8c0-b57046b5cd88', NULL, NULL, NULL, NULL, NULL, NULL, '{guest/checked-in}', false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/sale/reversed', 'tenant-1', 'sale', 'reversed', 'stepkey', '4448405b64e18748ec07eca5f154e9383142015bf436753de16fbe7872f88221', '{"id":"reversed"}', 'completed', '{"id":"reversed capture#1"}', NULL, true, false, NULL, NULL, 0, NULL, 10, '2026-12-31 19:22:52.001851+00', '2026-12-31 19:22:52.055905+00', NULL, NULL, NULL, NULL, NULL, NULL, '5382d930-7b5a-4514-b949-55b084b23f82', '2026-12-31 19:23:02.055467+00', NULL, '01a2cd8e-1c0b-761b-8de8-cf2364b09d12', NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/cancelled', 'tenant-1', 'purchase', 'cancelled', 'stepkey', 'acbd6ab3b38dd8851b536dbf2a863a6d70ebe3c9a61c28f1adf3eabb0180e735', '{"id":"cancelled","large":false,"note":"NUL \u0000 and half an emoji \ud83d"}', 'compensated', NULL, '{"code": "cancelled", "message": "Cancelled by on-call: for the recording"}', true, false, NULL, NULL, 0, '11b76234ee441076a76717c6e5bdd7d531fe75b95a058fb6b2802ef421f450b5', 14, '2026-12-31 19:22:15.459007+00', '2026-12-31 19:22:23.017179+00', NULL, NULL, NULL, '01a2cd8d-8ce7-7b0d-8413-6d7ff4bf1c35', NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/trip/queued', 'tenant-1', 'trip', 'queued', 'stepkey', '7977db76f778f3f18531af1431850553e347f2777022245d66d410786b1d6605', '{"id":"queued","guest":"asleep","patienceMs":500}', 'running', NULL, NULL, true, false, NULL, NULL, 0, NULL, 9, '2026-12-31 19:22:49.741983+00', NULL, '2026-12-31 19:22:58.119881+00', NULL, NULL, '01a2cd8e-125b-7b5b-a942-7108a7d8d168', NULL, NULL, NULL, NULL, NULL, NULL, '{guest/asleep}', false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/approved', 'tenant-1', 'purchase', 'approved', 'stepkey', 'f6adea4b26240fa316350480469875f59f408812e92f7b95876ed7c412b09f19', '{"id":"approved","large":true,"note":"NUL \u0000 and half an emoji \ud83d"}', 'completed', '{"payment":{"id":"approved charge#1"},"note":"NUL \u0000 and half an emoji \ud83d"}', NULL, true, false, NULL, NULL, 2, '1b5feaf57f38348729d90ecf946027210d02baaf1021758113f3196ea1584d87', 14, '2026-12-31 19:22:15.769309+00', '2026-12-31 19:22:25.247394+00', NULL, NULL, NULL, '01a2cd8d-8e93-79c8-ae99-dee82d89f8a7', NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/completed', 'tenant-1', 'purchase', 'completed', 'stepkey', 'c86c47bb8985b40d1ddfcaac97d7b5a322be958f03bd849df4a47c9b2481acb8', '{"id":"completed","large":false,"note":"NUL \u0000 and half an emoji \ud83d"}', 'completed', '{"payment":{"id":"completed charge#1"},"note":"NUL \u0000 and half an emoji \ud83d"}', NULL, true, false, NULL, NULL, 0, NULL, 10, '2026-12-31 19:22:13.875764+00', '2026-12-31 19:22:21.30631+00', NULL, NULL, NULL, '01a2cd8d-87da-70e0-9951-56030932bb4b', NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/sale/direct', 'tenant-1', 'sale', 'direct', 'stepkey', 'dece3598dbb162a5be4810d10739f66d58c16069e1bbd0f19b8be385b664b278', '{"id":"direct"}', 'completed', '{"id":"direct capture#1"}', NULL, false, false, NULL, NULL, 0, NULL, 3, '2026-12-31 19:22:49.954926+00', '2026-12-31 19:22:50.046664+00', NULL, NULL, NULL, NULL, NULL, NULL, '7ce560af-45a6-4381-b8c6-a56dc473c085', '2026-12-31 19:23:00.045582+00', NULL, NULL, NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/trip/given-up', 'tenant-1', 'trip', 'given-up', 'stepkey', 'fbefa8a4b65135460dd9ad15cb0700e010b44b309b029dc57bb72ab37b1687c9', '{"id":"given-up","guest":"given-up","patienceMs":500}', 'compensated', NULL, '{"code": "refused", "message": "ship failed (refused): The receiver said no"}', true, false, NULL, NULL, 0, NULL, 53, '2026-12-31 19:22:34.886678+00', '2026-12-31 19:22:44.039824+00', NULL, NULL, NULL, '01a2cd8d-d82c-734a-98c9-38c35a8d2959', NULL, NULL, NULL, NULL, NULL, NULL, '{guest/given-up}', false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/trip/asleep', 'tenant-1', 'trip', 'asleep', 'stepkey', '5c4dc2d45de853efd37fbf116b7bea33e9284a8e70f44575a44238f90dd1cb40', '{"id":"asleep","guest":"asleep","patienceMs":31536000000}', 'running', NULL, NULL, true, false, NULL, NULL, 0, NULL, 33, '2026-12-31 19:22:44.278642+00', NULL, '2026-12-31 19:22:58.078216+00', NULL, NULL, '01a2cd8d-fcda-7125-9353-133f0fbb5031', NULL, NULL, NULL, NULL, NULL, NULL, '{guest/asleep}', false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('once:charge/alone', '', 'once:charge', 'alone', 'once:charge', '35b8ecffb4acb0a4aaf4f43915109fc9c42c9dcae081f0d368cefdd5fa03ef95', NULL, 'completed', NULL, NULL, true, false, NULL, NULL, 0, NULL, 1, '2026-12-31 19:23:05.964438+00', '2026-12-31 19:23:05.972747+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/sale/handed-over', 'tenant-1', 'sale', 'handed-over', 'stepkey', 'd2d8946df61fb0ea483d3d0c39fde9b075811cac3e4358a60356b032002acd74', '{"id":"handed-over"}', 'completed', '{"id":"handed-over capture#1"}', NULL, true, false, NULL, NULL, 0, NULL, 8, '2026-12-31 19:22:50.064163+00', '2026-12-31 19:22:51.730825+00', NULL, NULL, NULL, NULL, NULL, NULL, '4f764bc7-819a-48f9-b07a-ab06983c7420', NULL, NULL, '01a2cd8e-13dd-73a4-98b5-c09dcff446eb', NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/waiting', 'tenant-1', 'purchase', 'waiting', 'stepkey', '860456dceb3c5e5906736f6c300a6ef79cf0b4c1c46e9216c9872cc1b9488d7d', '{"id":"waiting","large":true,"note":"NUL \u0000 and half an emoji \ud83d"}', 'running', NULL, NULL, true, false, NULL, NULL, 0, NULL, 4, '2026-12-31 19:22:25.570786+00', NULL, '2026-12-31 19:22:58.44845+00', NULL, NULL, '01a2cd8d-b42c-7f03-a0d1-729ec4b7ba30', NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/in-doubt', 'tenant-1', 'purchase', 'in-doubt', 'stepkey', '68d9efed13155750fb3a273fdc2611d726cdfe49a3f5594c98eb3405ccf45002', '{"id":"in-doubt","large":false,"note":"NUL \u0000 and half an emoji \ud83d"}', 'running', NULL, NULL, true, false, NULL, '2026-12-31 19:22:26.364+00', 0, '2b21152fd838ff4bbf11f2cb9170db2ac66e8b777efb5ee1d236fc70a1f3750d', 6, '2026-12-31 19:22:25.435678+00', NULL, '2026-12-31 19:22:58.45325+00', NULL, NULL, '01a2cd8d-b362-7832-b300-f3946a416865', NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, false);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/sale/child', 'tenant-1', 'sale', 'child', 'stepkey', '768e4fce26e1b2d0d678aac99866a95292d4839182aa0be8703cf879f0fc56bf', '{"id":"child"}', 'completed', '{"id":"child capture#1"}', NULL, true, false, NULL, NULL, 0, NULL, 6, '2026-12-31 19:22:54.146122+00', '2026-12-31 19:22:59.208534+00', NULL, NULL, NULL, '01a2cd8e-266d-75c6-8d39-0318324de8b6', NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, false);


--
-- Data for Name: step_queues; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: steps; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.steps VALUES ('cbc58f3e-cda5-84bd-8b5b-c5039759b4af', 'tenant-1/purchase/cancelled', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '707c77064b629c3745334d4300af0204c23bd3acc3634afa155b1ac77b1102ca', '{"subject":"cancelled reserve"}', 'landed', '{"id":"cancelled reserve#1"}', '{"sends": 1, "endedAt": 1798744937527, "landedBy": "82e0ea25-3f43-4b44-acf1-634414271f35"}', NULL, 1, '2026-12-31 19:22:17.512805+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('822f9b1e-25a6-8222-994b-86d76ae07dd5', 'tenant-1/purchase/compensated', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'a5fc351cfbeea485c7e90efebf305fbf61fc881713283114b62e38b29e377826', '{"subject":"compensated reserve"}', 'landed', '{"id":"compensated reserve#1"}', '{"sends": 1, "endedAt": 1798744937528, "landedBy": "4f5df4e2-2f02-446e-9f1b-0f6a5b553ec4"}', NULL, 1, '2026-12-31 19:22:17.513409+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('b08badbc-9b7a-885e-b7c4-9476539ba7ec', 'tenant-1/purchase/completed', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '44ecf6f00b782faf202b8e2f3d3fa09eaea3cece12d9f724e97ecd626a485176', '{"subject":"completed reserve"}', 'landed', '{"id":"completed reserve#1"}', '{"sends": 1, "endedAt": 1798744937527, "landedBy": "115822ab-f6fd-4a71-b40a-58b6bbc88ca8"}', NULL, 1, '2026-12-31 19:22:17.513543+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('b089abce-9ee8-871c-b574-84f191469d50', 'tenant-1/purchase/compensated', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '28b4d43dcb1a9f234a8a2375fb0b642ec248b6f9872752eb12fb66dbd5c9390a', '{"subject":"compensated charge"}', 'landed', '{"id":"compensated charge#1"}', '{"sends": 1, "endedAt": 1798744938423, "landedBy": "a1913936-c84b-4bf2-9959-45044a99d9cb"}', NULL, 1, '2026-12-31 19:22:18.407664+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('4702ec43-15ca-854f-9e66-5300aedbed32', 'tenant-1/purchase/completed', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'e650b532c5fb1470bc9893c5eaed96f274aabf0ea519fa2a04a772797fc4c742', '{"subject":"completed charge"}', 'landed', '{"id":"completed charge#1"}', '{"sends": 1, "endedAt": 1798744938515, "landedBy": "e21b8a26-5502-4a52-91b8-48a66de33eaa"}', NULL, 1, '2026-12-31 19:22:18.502982+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('9871ddd0-6961-854d-8ba4-306ed73ad901', 'tenant-1/purchase/cancelled', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '865ef60d2aee1659e4c9a56d0c5dbc4ac09255f0f8b9950238b5039724b80751', '{"subject":"cancelled charge"}', 'landed', '{"id":"cancelled charge#1"}', '{"sends": 1, "endedAt": 1798744939205, "landedBy": "bdbf36b0-4948-48df-8d2e-fb94241c64d6"}', NULL, 1, '2026-12-31 19:22:18.671267+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('eb5370a5-51ef-8dde-9aad-93d4c37f8280', 'tenant-1/purchase/compensated', 6, 'ship', 'b', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '41e08ff7e0cd6e96e75fd5f82f4aa778ccb74137b6ed5b255433942bc2f80ec8', '{"subject":"compensated ship b"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1798744939743, "message": "refused: The receiver said no"}], "endedAt": 1798744939743, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2026-12-31 19:22:19.734094+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('dc56612a-4861-87c6-acc5-3f0c99e83c9e', 'tenant-1/purchase/compensated', 8, 'ship', 'a', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '9e7140ee3531d945ff93ccfbd7bb158b7dd9a110bdf49ae0d5e4128e6e58d6f9', '{"subject":"compensated ship a"}', 'landed', '{"id":"compensated ship a#1"}', '{"sends": 1, "endedAt": 1798744940026, "landedBy": "178b0c88-a130-4cd0-8060-8fe1bd946104"}', NULL, 1, '2026-12-31 19:22:20.014128+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('0768a9d9-0d8d-8f7e-ae8d-8f9459798d16', 'tenant-1/purchase/completed', 6, 'ship', 'b', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '7cba9c3dafa33bfedd59e39b3f842eb30d9e2deda968ac05d52adb5d1ad0ad03', '{"subject":"completed ship b"}', 'landed', '{"id":"completed ship b#1"}', '{"sends": 1, "endedAt": 1798744940196, "landedBy": "29fd28d9-b4e9-4e6e-9b49-3f70c4f5ed41"}', NULL, 1, '2026-12-31 19:22:20.192948+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('d63057ad-18b4-8e5f-86ef-51027205074f', 'tenant-1/purchase/completed', 8, 'ship', 'a', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'debe519f33f9b9fa7f1674079f537be5c123251fa17c733a00cab5d1423f7c78', '{"subject":"completed ship a"}', 'landed', '{"id":"completed ship a#1"}', '{"sends": 1, "endedAt": 1798744940468, "landedBy": "f27f6b14-e893-496e-9979-e052ba7f39e5"}', NULL, 1, '2026-12-31 19:22:20.464745+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('751e1483-1155-82b1-815f-538cd745d6ea', 'tenant-1/purchase/approved', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '933320f5f35189046f0e833054a453856c17b87b4223cd5b3c86d838f6afedeb', '{"subject":"approved reserve"}', 'landed', '{"id":"approved reserve#1"}', '{"sends": 1, "endedAt": 1798744940581, "landedBy": "02047807-4bab-4c5c-9de0-7d11031640e9"}', NULL, 1, '2026-12-31 19:22:17.545099+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('3a4d9c64-8d0c-8165-96b3-9d454088af85', 'tenant-1/purchase/cancelled', 10, 'charge', '', '9871ddd0-6961-854d-8ba4-306ed73ad901', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"cancelled charge undo#1"}', '{"sends": 1, "endedAt": 1798744940872, "landedBy": "2faf2fb3-131c-4fab-9cc6-00dbbd7d9361"}', NULL, 1, '2026-12-31 19:22:20.861558+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('26f6f05d-0a14-859c-9261-014e86ba0f3b', 'tenant-1/purchase/compensated', 12, 'ship', 'a', 'dc56612a-4861-87c6-acc5-3f0c99e83c9e', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"compensated ship a undo#1"}', '{"sends": 1, "endedAt": 1798744941744, "landedBy": "e761173a-f54f-4ecc-ae7d-4de8c9805b72"}', NULL, 1, '2026-12-31 19:22:21.736836+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('c6ea121d-280b-8a35-ad3a-6a27e482ddc0', 'tenant-1/purchase/cancelled', 12, 'reserve', '', 'cbc58f3e-cda5-84bd-8b5b-c5039759b4af', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"cancelled reserve undo#1"}', '{"sends": 1, "endedAt": 1798744942347, "landedBy": "517009a6-0cf5-4019-837b-0989d9bfff16"}', NULL, 1, '2026-12-31 19:22:22.336188+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('592fef69-26fd-8139-97df-607b535b06e9', 'tenant-1/purchase/compensated', 14, 'charge', '', 'b089abce-9ee8-871c-b574-84f191469d50', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"compensated charge undo#1"}', '{"sends": 1, "endedAt": 1798744942737, "landedBy": "19c00b18-5419-4492-b73d-557fdbbc5762"}', NULL, 1, '2026-12-31 19:22:22.7253+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('28b2c3ae-e975-81a4-9280-9b2771fd00c9', 'tenant-1/purchase/compensated', 16, 'reserve', '', '822f9b1e-25a6-8222-994b-86d76ae07dd5', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"compensated reserve undo#1"}', '{"sends": 1, "endedAt": 1798744943734, "landedBy": "10dde797-bd07-4fa1-a9b9-e0bad6f17398"}', NULL, 1, '2026-12-31 19:22:23.722466+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('1d50f9b4-12ce-8d15-89c5-3a85c7f2b300', 'tenant-1/purchase/approved', 7, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'db04dec2b0599161039a498e7528af085a27232441544f425bb8278eb58f5aad', '{"subject":"approved charge"}', 'landed', '{"id":"approved charge#1"}', '{"sends": 1, "endedAt": 1798744943835, "landedBy": "9876a25f-1294-43e0-9fd0-e48fb9cb6b12"}', NULL, 1, '2026-12-31 19:22:23.823185+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('cbb5a56a-397b-8e84-a5d6-f564fadefb05', 'tenant-1/purchase/approved', 12, 'ship', 'c', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '5e2d2ff1dad9accd38eda02e67560f2f23b1ec8080bb7d52d3c058394a0b4afe', '{"subject":"approved ship c"}', 'landed', '{"id":"approved ship c#1"}', '{"sends": 1, "endedAt": 1798744945054, "landedBy": "2385cd20-65cf-4856-86be-3863ba81cecf"}', NULL, 1, '2026-12-31 19:22:25.046083+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('38872085-b647-8424-9f81-635e6e45fda2', 'tenant-1/purchase/in-doubt', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '368c251f457ceb880606364c6a06ae10d45f35e4e4ed6c2a133c2a462fbf53a0', '{"subject":"in-doubt reserve"}', 'landed', '{"id":"in-doubt reserve#1"}', '{"sends": 1, "endedAt": 1798744945976, "landedBy": "2268afbb-192a-490a-ac1d-f0d206d9aea5"}', NULL, 1, '2026-12-31 19:22:25.965038+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('35281d48-6c11-8b25-b3cc-d22ddd12dd4f', 'tenant-1/purchase/waiting', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'f05d5748546aafe502656d925e21857142a1736afd2f50a91a7d52cd46f7e338', '{"subject":"waiting reserve"}', 'landed', '{"id":"waiting reserve#1"}', '{"sends": 1, "endedAt": 1798744946331, "landedBy": "d84fc127-da86-4de0-890e-2be3402638d9"}', NULL, 1, '2026-12-31 19:22:26.327227+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('e4d0925e-2740-8e9e-8840-aff3e3babd52', 'tenant-1/purchase/in-doubt', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '6ae9c1a99a5be287d25af63b66550840d33d1171626c5c3f81bd8a6a60646de0', '{"subject":"in-doubt charge"}', 'open', NULL, '{"doubt": true, "sends": 1, "errors": [{"at": 1798744946373, "message": "connection reset"}], "doubtedAt": 1798744946373, "sendAfter": 1798744947373, "unansweredAt": 1798744946373}', '{"told": "logged", "since": 1798744946364, "reason": "in-doubt"}', 2, '2026-12-31 19:22:26.364156+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('08bd93a8-a98b-8a8e-801f-0d01574b331d', 'tenant-1/trip/checked-in', 3, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '1608317fb57d50e1ac5673234fd296f05dd1a982729e3d45a5b186e24989d9a4', '{"subject":"checked-in authorize"}', 'landed', '{"id":"checked-in authorize#1"}', '{"sends": 1, "endedAt": 1798744947725, "landedBy": "53b0bce4-fb30-4bb9-9d8f-0df35208e139"}', NULL, 1, '2026-12-31 19:22:27.722893+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('0b3a20bf-f172-8c6f-bfce-0cc774e2724b', 'tenant-1/trip/checked-in', 6, 'reserve', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '6d9577e4dbc2b91847874faeb2456696a87ffb7644a3411f3dbf4729282997e4', '{"subject":"checked-in hold a"}', 'landed', '{"id":"checked-in hold a#1"}', '{"sends": 1, "endedAt": 1798744948279, "landedBy": "fe9cf71a-070e-4bd9-ace6-c6061c70f4d6"}', NULL, 1, '2026-12-31 19:22:28.264304+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('4f3a1117-58c7-8874-9c20-8f426ff78805', 'tenant-1/trip/checked-in', 8, 'charge', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '2260047b424d18c15dd9b5abba6112720d1ef383ad41629cc4106cc8c569448e', '{"subject":"checked-in pay a"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1798744948664, "message": "refused: The receiver said no"}], "endedAt": 1798744948664, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2026-12-31 19:22:28.655693+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('e0f8d03b-430a-86e2-bbde-c1fc661ff975', 'tenant-1/trip/checked-in', 11, 'reserve', 'first', '0b3a20bf-f172-8c6f-bfce-0cc774e2724b', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"checked-in hold a undo#1"}', '{"sends": 1, "endedAt": 1798744949232, "landedBy": "3968da65-e022-4261-9d2f-89579f273d5b"}', NULL, 1, '2026-12-31 19:22:29.220934+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('daa2d99b-412a-848d-bd1c-605f87618916', 'tenant-1/trip/checked-in', 15, 'reserve', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '935ab92a7720085b5b0bf832b4d9c7ab1ed53c34e17bfa71c685ba902b25d202', '{"subject":"checked-in hold b"}', 'landed', '{"id":"checked-in hold b#1"}', '{"sends": 1, "endedAt": 1798744949683, "landedBy": "1c3deb54-888a-4af4-a09f-fb8777d9e96e"}', NULL, 1, '2026-12-31 19:22:29.679111+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('5560f8f2-ff44-85e7-9f1f-8a0e51905531', 'tenant-1/trip/checked-in', 17, 'charge', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '5340f3cd27021c8adc4b17d0d04a61a6f640e7d1dcddb307126b12170c664972', '{"subject":"checked-in pay b"}', 'landed', '{"id":"checked-in pay b#1"}', '{"sends": 1, "endedAt": 1798744950055, "landedBy": "73f5bf70-7ebe-4756-a75f-a1c600027e57"}', NULL, 1, '2026-12-31 19:22:30.042409+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('92bb1841-dbec-8b0d-bc54-c0c251c8d6fc', 'tenant-1/trip/checked-in', 20, 'reserve', 'car', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'a9e9b4ee8f8f56594370e9279b6a2bcd42ac65074340d331c1801b4d275cee73', '{"subject":"checked-in car"}', 'landed', '{"id":"checked-in car#1"}', '{"sends": 1, "endedAt": 1798744950424, "landedBy": "bb21c2a3-e297-497a-935f-bc15d703e47c"}', NULL, 1, '2026-12-31 19:22:30.417758+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('e24949d6-25b3-8ce1-82a4-048e3b966f95', 'tenant-1/trip/checked-in', 23, 'reserve', 'car', '92bb1841-dbec-8b0d-bc54-c0c251c8d6fc', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"checked-in car undo#1"}', '{"sends": 1, "endedAt": 1798744950792, "landedBy": "2e0b58b0-bd22-47bd-beb4-59ef329fc1e0"}', NULL, 1, '2026-12-31 19:22:30.790191+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('99ce1d8b-b342-853f-87c2-4f6b815bf759', 'tenant-1/trip/checked-in', 25, 'ship', 'fast', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '9a1de138833c7b420c8785b7bdf3f31acf9a4cb6efd5bc4bf3068d8ef84c6f70', '{"subject":"checked-in fast"}', 'landed', '{"id":"checked-in fast#1"}', '{"sends": 1, "endedAt": 1798744951285, "landedBy": "69e32147-dbc7-4d59-a33e-7cfd7d497901"}', NULL, 1, '2026-12-31 19:22:31.235402+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('80a7902a-1222-808d-997f-1d7e8986e7ae', 'tenant-1/trip/checked-in', 26, 'ship', 'slow', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '452248fecec3736911b387ff209223fb3be775d93dff04d2ff6b432c9ac97abb', '{"subject":"checked-in slow"}', 'landed', '{"id":"checked-in slow#1"}', '{"sends": 1, "endedAt": 1798744951715, "landedBy": "8922a01b-1fcc-4627-8976-dfc6a2bdf50c"}', NULL, 1, '2026-12-31 19:22:31.281814+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('74651bb8-ed77-8c6a-b52b-5257176d7b72', 'tenant-1/trip/checked-in', 38, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "replaces": "08bd93a8-a98b-8a8e-801f-0d01574b331d", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'd928872f0ca79bf3e93bd8ba11f7cc0613cee8ee1157b3e77f067cb4786084d9', '{"subject":"checked-in capture"}', 'landed', '{"id":"checked-in capture#1"}', '{"sends": 1, "endedAt": 1798744953635, "landedBy": "19c2ac4b-480e-497d-88e6-5d96b2c58fac"}', NULL, 1, '2026-12-31 19:22:33.631075+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('e285ac63-b983-870e-af04-92c952569fe2', 'tenant-1/trip/checked-in', 40, 'ship', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '9a7f041610d4841a8da52f06bb9295109f645cf2d68deec347e79aedbc82374a', '{"subject":"checked-in itinerary"}', 'landed', '{"id":"checked-in itinerary#1"}', '{"sends": 1, "endedAt": 1798744954014, "landedBy": "e74840ad-9a53-4c0b-86b0-a9adec95ec55"}', NULL, 1, '2026-12-31 19:22:34.00249+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('985c70c5-4189-80cf-baed-c777996d4564', 'tenant-1/trip/checked-in', 44, 'ship', 'slow', '80a7902a-1222-808d-997f-1d7e8986e7ae', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"checked-in slow undo#1"}', '{"sends": 1, "endedAt": 1798744954399, "landedBy": "ddd49830-38d3-4595-af8d-11767f290f7e"}', NULL, 1, '2026-12-31 19:22:34.394912+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('f317f26a-e219-8412-88f4-f31a0253b6f7', 'tenant-1/trip/given-up', 3, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '56feede6d31b30f1b9ba7f329948d44f5fd0a777a5c61b18f4d8f3a71b893075', '{"subject":"given-up authorize"}', 'landed', '{"id":"given-up authorize#1"}', '{"sends": 1, "endedAt": 1798744955460, "landedBy": "645a2ab9-61b1-43ee-849f-fab2387429e6"}', NULL, 1, '2026-12-31 19:22:35.456698+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('0ea5c75b-197b-8361-ba3c-fdd2d8146168', 'tenant-1/trip/given-up', 6, 'reserve', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'acbc3fdaaabec56b23f8c0f1e14d002c07a9dc9a035d9b4f4a35c60b9f61dfd3', '{"subject":"given-up hold a"}', 'landed', '{"id":"given-up hold a#1"}', '{"sends": 1, "endedAt": 1798744955844, "landedBy": "7ecc3a6d-1d15-4390-8f5f-46ab5180e58a"}', NULL, 1, '2026-12-31 19:22:35.831439+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('829956cc-bc2b-86b1-b08c-cd0a9781ef9b', 'tenant-1/trip/given-up', 8, 'charge', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '090c5874e6937f14dea4d4a57ddf1f2547d6505d196c58c2afad9a0907763641', '{"subject":"given-up pay a"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1798744956195, "message": "refused: The receiver said no"}], "endedAt": 1798744956195, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2026-12-31 19:22:36.191131+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('d1920639-9f58-8599-8d4b-0fa41331c2ca', 'tenant-1/trip/given-up', 11, 'reserve', 'first', '0ea5c75b-197b-8361-ba3c-fdd2d8146168', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up hold a undo#1"}', '{"sends": 1, "endedAt": 1798744956537, "landedBy": "90343b67-9a6e-477d-a81f-77420a0bea23"}', NULL, 1, '2026-12-31 19:22:36.534874+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('e0cbbde6-0d97-84c2-ab36-7e32e435173b', 'tenant-1/trip/given-up', 15, 'reserve', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '550097afb278f26aac6889aefbee3a3c36a311c7aef43c815ccbcf0ad006bafe', '{"subject":"given-up hold b"}', 'landed', '{"id":"given-up hold b#1"}', '{"sends": 1, "endedAt": 1798744957041, "landedBy": "35efbcc0-e1f2-4fa4-9fe4-c5e2f5d3f5a8"}', NULL, 1, '2026-12-31 19:22:37.036903+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('2a53a78a-2e20-8fd3-8316-64c1ecd7b275', 'tenant-1/trip/given-up', 17, 'charge', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '7ebedcf9cb42542e7e4de0acbeac2d4924853e1450b936d780b730234922db1d', '{"subject":"given-up pay b"}', 'landed', '{"id":"given-up pay b#1"}', '{"sends": 1, "endedAt": 1798744957416, "landedBy": "941af773-6b1e-4742-9e10-857c5477277c"}', NULL, 1, '2026-12-31 19:22:37.410231+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('f6082b1b-4af7-82e6-ae59-75f35b602825', 'tenant-1/trip/given-up', 20, 'reserve', 'car', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '2fe9dd0296d01da60673f4a9a344ec24287920b9267b6f180c7023bc1f3713ce', '{"subject":"given-up car"}', 'landed', '{"id":"given-up car#1"}', '{"sends": 1, "endedAt": 1798744957780, "landedBy": "4d4e11af-c92b-41d2-a046-c631dbce0be7"}', NULL, 1, '2026-12-31 19:22:37.769301+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('5c2dd9b4-e0cf-853e-b949-7a00dd60b6f9', 'tenant-1/trip/given-up', 23, 'reserve', 'car', 'f6082b1b-4af7-82e6-ae59-75f35b602825', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up car undo#1"}', '{"sends": 1, "endedAt": 1798744958186, "landedBy": "ca224a28-6df2-4ef8-b944-74e9f7df433c"}', NULL, 1, '2026-12-31 19:22:38.183094+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('ceb4ab81-a673-8da4-96f4-21a97932fde4', 'tenant-1/trip/given-up', 25, 'ship', 'slow', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'c1916924bdb0f88f0c08ba2d01d1b974a1d150902c4774d55194b9465e131a7e', '{"subject":"given-up slow"}', 'landed', '{"id":"given-up slow#1"}', '{"sends": 1, "endedAt": 1798744958932, "landedBy": "3d759c62-0d91-440d-80ae-84b0c8b896d5"}', NULL, 1, '2026-12-31 19:22:38.544117+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('f2412914-ca33-842f-92c6-ef14571bb92f', 'tenant-1/trip/given-up', 26, 'ship', 'fast', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'd8c7087f519608261dfae212d7a15dd666364905a1cac134741774df290c9f36', '{"subject":"given-up fast"}', 'landed', '{"id":"given-up fast#1"}', '{"sends": 1, "endedAt": 1798744958626, "landedBy": "f821defd-a624-4b1d-9e80-abd77965a8fc"}', NULL, 1, '2026-12-31 19:22:38.618128+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('8b45f994-3a5a-88b5-a59d-5275637c0143', 'tenant-1/trip/given-up', 37, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "replaces": "f317f26a-e219-8412-88f4-f31a0253b6f7", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '378eef387b3f8f4081ca16d25e3c38dfcf74c6f7bbabfa148f9be24f4ab79460', '{"subject":"given-up capture"}', 'landed', '{"id":"given-up capture#1"}', '{"sends": 1, "endedAt": 1798744961175, "landedBy": "6155aa5d-1147-47f1-baff-f14437ce6ca3"}', NULL, 1, '2026-12-31 19:22:41.159193+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('782b94de-89a4-884d-a2e1-61c186f44ab6', 'tenant-1/trip/given-up', 39, 'ship', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '2cf293c3e5c124f72d485aa456575f6044832e3eb21da772654c7137457b3ea5', '{"subject":"given-up itinerary"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1798744961565, "message": "refused: The receiver said no"}], "endedAt": 1798744961565, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2026-12-31 19:22:41.558302+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('d1061360-27f8-84f8-bc6d-3382ec2ddc7a', 'tenant-1/trip/given-up', 43, 'capture', '', '8b45f994-3a5a-88b5-a59d-5275637c0143', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up capture undo#1"}', '{"sends": 1, "endedAt": 1798744962184, "landedBy": "778da2d6-d1cc-476c-8a79-59858f590964"}', NULL, 1, '2026-12-31 19:22:42.182994+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('75585d9d-000a-8939-b50a-6b97ea76edaf', 'tenant-1/trip/given-up', 45, 'ship', 'fast', 'f2412914-ca33-842f-92c6-ef14571bb92f', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up fast undo#1"}', '{"sends": 1, "endedAt": 1798744962628, "landedBy": "36893189-3e94-4c7d-a0ff-bbe92c01583d"}', NULL, 1, '2026-12-31 19:22:42.626451+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('2376ed10-eba5-8e0e-a0b4-eb302b330f3c', 'tenant-1/trip/given-up', 47, 'ship', 'slow', 'ceb4ab81-a673-8da4-96f4-21a97932fde4', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up slow undo#1"}', '{"sends": 1, "endedAt": 1798744963063, "landedBy": "ddcd7a31-1071-49b5-af2c-17c9fc321397"}', NULL, 1, '2026-12-31 19:22:43.057582+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('a864a5ad-123a-8c21-a12c-997c6cf45856', 'tenant-1/trip/given-up', 49, 'charge', 'second', '2a53a78a-2e20-8fd3-8316-64c1ecd7b275', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up pay b undo#1"}', '{"sends": 1, "endedAt": 1798744963414, "landedBy": "45e23a78-0d8a-4536-9f5e-ea841b3a353e"}', NULL, 1, '2026-12-31 19:22:43.410943+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('1e38827e-67d5-808a-afe3-3eff0037c309', 'tenant-1/trip/given-up', 51, 'reserve', 'second', 'e0cbbde6-0d97-84c2-ab36-7e32e435173b', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up hold b undo#1"}', '{"sends": 1, "endedAt": 1798744963804, "landedBy": "836210cf-3b87-49e3-8c25-26349ff149df"}', NULL, 1, '2026-12-31 19:22:43.799879+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('10b89545-0171-8cd6-b42e-de0e6552d742', 'tenant-1/trip/asleep', 3, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '733d0e85f50973b2b2c9695af827b6698dcfd8d3000e23b4b15236050f819cbe', '{"subject":"asleep authorize"}', 'landed', '{"id":"asleep authorize#1"}', '{"sends": 1, "endedAt": 1798744964862, "landedBy": "91b6fb0f-cdaf-433f-9e0c-b9b0c09c406e"}', NULL, 1, '2026-12-31 19:22:44.858964+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('b52707e0-38a0-8f8d-8c2e-189a1f1131b5', 'tenant-1/trip/asleep', 6, 'reserve', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'e7d93c8c97ae6b3b9a55942c7d17f721ea5402ae770d98fa644e3a0cdf4c6d69', '{"subject":"asleep hold a"}', 'landed', '{"id":"asleep hold a#1"}', '{"sends": 1, "endedAt": 1798744965240, "landedBy": "36080617-558e-4082-a5d4-11bdda118c51"}', NULL, 1, '2026-12-31 19:22:45.237998+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('b76c017d-90c7-86f9-a1a6-0afc8014a2d2', 'tenant-1/trip/asleep', 8, 'charge', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '8d19c6104155703099e6e4a44a9bd6311597a9a5cf1b681e94fadf2465a2c4b5', '{"subject":"asleep pay a"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1798744965595, "message": "refused: The receiver said no"}], "endedAt": 1798744965595, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2026-12-31 19:22:45.586163+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('10674826-31e0-8292-92e8-684f389dc820', 'tenant-1/trip/asleep', 11, 'reserve', 'first', 'b52707e0-38a0-8f8d-8c2e-189a1f1131b5', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"asleep hold a undo#1"}', '{"sends": 1, "endedAt": 1798744965989, "landedBy": "24d055a9-35d8-4c78-82ba-6025724e50d1"}', NULL, 1, '2026-12-31 19:22:45.981094+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('5ac0225c-50e6-8c06-8f48-ac5c9f380292', 'tenant-1/trip/asleep', 15, 'reserve', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '824efc24c11f0861da6ac4812c6c880ab4084cedbbb8f5f06444ce466a4e752f', '{"subject":"asleep hold b"}', 'landed', '{"id":"asleep hold b#1"}', '{"sends": 1, "endedAt": 1798744966405, "landedBy": "ef918fca-2ca9-49e4-bf87-dd19bc9e96d3"}', NULL, 1, '2026-12-31 19:22:46.401896+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('843184e7-4de8-82dd-bbbf-a685284d600e', 'tenant-1/trip/asleep', 17, 'charge', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '243afe12587b19f6c6d9ed69054844359e3e862fdcb5b4134e8cf92815b7351a', '{"subject":"asleep pay b"}', 'landed', '{"id":"asleep pay b#1"}', '{"sends": 1, "endedAt": 1798744966781, "landedBy": "c72503bd-0d41-4da0-9245-e2b6088a4d31"}', NULL, 1, '2026-12-31 19:22:46.776673+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('585a6f09-c4a7-8f6f-abe5-1728ddfe2e77', 'tenant-1/trip/asleep', 20, 'reserve', 'car', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '466b18ff800b6773271fb9570ea2f112ada6fd8ec1cbdf717cbe5a69c77cfb46', '{"subject":"asleep car"}', 'landed', '{"id":"asleep car#1"}', '{"sends": 1, "endedAt": 1798744967284, "landedBy": "e11b2178-2426-41b1-8159-02c28a99a915"}', NULL, 1, '2026-12-31 19:22:47.273546+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('f1e27dd3-b1f7-820d-a1eb-17252a687f94', 'tenant-1/trip/asleep', 23, 'reserve', 'car', '585a6f09-c4a7-8f6f-abe5-1728ddfe2e77', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"asleep car undo#1"}', '{"sends": 1, "endedAt": 1798744967677, "landedBy": "c43ce2bc-5429-44a9-ba09-9ab38f6877f5"}', NULL, 1, '2026-12-31 19:22:47.671151+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('b10dca17-54a9-86e6-ae4c-a393c52fe0a3', 'tenant-1/trip/asleep', 26, 'ship', 'fast', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '6812d7716d98e534d76f849dfd52f90777f2b8e809e4ca8127aa9f4d9ee4f589', '{"subject":"asleep fast"}', 'landed', '{"id":"asleep fast#1"}', '{"sends": 1, "endedAt": 1798744968182, "landedBy": "349b0380-8252-4c71-8142-1a6e5a118a0f"}', NULL, 1, '2026-12-31 19:22:48.170588+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('3b9b05f3-2118-8acf-bf56-b3d15f152800', 'tenant-1/trip/asleep', 25, 'ship', 'slow', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '4fb61e04aa04d9a21af7fc0dc0f607363a53a0ea4d16a0537c872adea7bfff95', '{"subject":"asleep slow"}', 'landed', '{"id":"asleep slow#1"}', '{"sends": 1, "endedAt": 1798744968490, "landedBy": "0d1cb80e-6c67-486a-a666-7e39e0a5f9e4"}', NULL, 1, '2026-12-31 19:22:48.101467+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('11d35bc8-2615-8df9-b147-dff02375d2f5', 'tenant-1/sale/direct', 0, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'e702141496986324b79f4e3f9301a0f568e7b65d2169703f729eaec67d0d58b9', '{"subject":"direct authorize"}', 'landed', '{"id":"direct authorize#1"}', '{"sends": 1, "endedAt": 1798744969967, "landedBy": "edfee46f-3955-47aa-b5e1-cc36f2ce201c"}', NULL, 1, '2026-12-31 19:22:49.955086+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('72bfc4c5-d2df-8137-aa1f-a810627a2e56', 'tenant-1/sale/direct', 2, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "replaces": "11d35bc8-2615-8df9-b147-dff02375d2f5", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'b70a8118604a0da12ae91e2a3eaaae814b4292a8ed6925ce42948635a1e7c83e', '{"subject":"direct capture"}', 'landed', '{"id":"direct capture#1"}', '{"sends": 1, "endedAt": 1798744970038, "landedBy": "b9a61590-6064-4004-af47-bfef00776d11"}', NULL, 1, '2026-12-31 19:22:50.029831+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('8f9a369f-01f3-8d15-a7cb-965b27d454c5', 'tenant-1/sale/handed-over', 0, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '6ca24c6fe1cd169e4385b7c9deb0342c0fc3404f0000ed40eb10e7460c02f9cd', '{"subject":"handed-over authorize"}', 'landed', '{"id":"handed-over authorize#1"}', '{"sends": 1, "endedAt": 1798744970075, "landedBy": "f35a7f2c-192d-466d-bab9-283adf96ac52"}', NULL, 1, '2026-12-31 19:22:50.064244+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('225934ef-d818-81a7-b5c0-668741cd0ed4', 'tenant-1/sale/handed-over', 2, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "replaces": "8f9a369f-01f3-8d15-a7cb-965b27d454c5", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'c745d1319acf608017d22cbeb183cf4f366dc5e30a253b055fc4e4f3f05e176e', '{"subject":"handed-over capture"}', 'landed', '{"id":"handed-over capture#1"}', '{"sends": 2, "errors": [{"at": 1798744970116, "message": "Busy"}], "endedAt": 1798744971519, "strikes": {"since": 1798744970109, "blamed": 0, "lastAt": 1798744970109, "spared": 1}, "landedBy": "6d5b04f3-be1f-47f2-aece-874b4a9795ee", "resentAt": 1798744971515}', NULL, 3, '2026-12-31 19:22:50.101402+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('bb070dc0-3a23-8434-b94a-bd5dd5780add', 'tenant-1/sale/reversed', 8, 'capture', '', 'd074c0bf-a0e8-863b-af78-90bec897cad6', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"reversed capture undo#1"}', '{"sends": 1, "endedAt": 1798744973100, "landedBy": "4e1fc6bb-ea5c-450d-ba35-f314c8006fc4"}', NULL, 1, '2026-12-31 19:22:53.09008+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('d66bea6a-6572-8e9c-9a5d-2af06e023f8c', 'tenant-1/sale/reversed', 0, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '60781c445aa365529a88b094857279692bee8b0cdb4b315367d5b762a25e8364', '{"subject":"reversed authorize"}', 'landed', '{"id":"reversed authorize#1"}', '{"sends": 1, "endedAt": 1798744972011, "landedBy": "8db40764-709e-4449-b246-4da3d73cc166"}', NULL, 1, '2026-12-31 19:22:52.001935+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('d074c0bf-a0e8-863b-af78-90bec897cad6', 'tenant-1/sale/reversed', 2, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "replaces": "d66bea6a-6572-8e9c-9a5d-2af06e023f8c", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'a86a72f9c571506f0353c1b4addb81d10dd4a287583cf25922082be8d1fded57', '{"subject":"reversed capture"}', 'landed', '{"id":"reversed capture#1"}', '{"sends": 1, "endedAt": 1798744972050, "landedBy": "05ea9079-f2b9-466a-a1d4-020e102eea53"}', NULL, 1, '2026-12-31 19:22:52.042543+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('ef696f0f-c5a8-85bf-8dad-3b55208e231a', 'tenant-1/sale/child', 2, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '46de642a81ab704f5310cd7b69433e9218f4f81706901328ea6347dd505f429f', '{"subject":"child authorize"}', 'landed', '{"id":"child authorize#1"}', '{"sends": 1, "endedAt": 1798744978648, "landedBy": "2f46d006-4382-4297-8c8f-857c84ab7fd1"}', NULL, 1, '2026-12-31 19:22:58.639256+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('d47ab6ca-5646-818e-b6b7-a11524f87a40', 'tenant-1/sale/child', 4, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "receiver": "bank", "replaces": "ef696f0f-c5a8-85bf-8dad-3b55208e231a", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'a57df16ef2ed971639419d22dea261e6cb47de4fef6b4841d5de9fafac7fc020', '{"subject":"child capture"}', 'landed', '{"id":"child capture#1"}', '{"sends": 1, "endedAt": 1798744979020, "landedBy": "e54088e9-671a-48cd-89b0-5629f91c7cc7"}', NULL, 1, '2026-12-31 19:22:59.014409+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('2b18a7f0-ddb7-8e0c-a308-8a18a786e23d', 'once:charge/alone', 0, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '35b8ecffb4acb0a4aaf4f43915109fc9c42c9dcae081f0d368cefdd5fa03ef95', '{"subject":"alone"}', 'landed', '{"id":"alone#1"}', '{"sends": 1, "endedAt": 1798744985975, "landedBy": "10c40311-5a6d-4f2d-9ed8-a53ed8f8c89f"}', NULL, 1, '2026-12-31 19:23:05.964685+00', '', '');


--
-- Data for Name: waits; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.waits VALUES ('tenant-1/purchase/approved', 'approval:large', '', 'ef5db104fe5ddff8b9690654f3f34f99058f4246b82491096edb6190feee65a4', '{"id":"approved"}', 'answered', 'ef5db104fe5ddff8b9690654f3f34f99058f4246b82491096edb6190feee65a4', '2026-12-31 19:22:22.506611+00', '2027-12-31 19:22:22.506611+00', 0, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/purchase/approved', 'packed', '', '', NULL, 'answered', 'fd5aa2ec5a51fc469577d738ff69e836d09646ae911837b5d744f50fb35ab11f', '2026-12-31 19:22:24.190244+00', NULL, 0, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/purchase/waiting', 'approval:large', '', '36f9b277c8e241f8fcd1eeaa9bc1b5a80aff0cfaa0d09afa273bf6794f53a0d1', '{"id":"waiting"}', 'open', NULL, '2026-12-31 19:22:26.401977+00', '2027-12-31 19:22:26.401977+00', 0, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/checked-in', 'sleep:cooling-off', '', '', NULL, 'expired', NULL, '2026-12-31 19:22:31.683515+00', '2026-12-31 19:22:32.183515+00', 0, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/checked-in', 'checkedIn', '', '', NULL, 'answered', '74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b', '2026-12-31 19:22:32.817587+00', NULL, 0, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/checked-in', 'sleep:patience', '', '', NULL, 'withdrawn', NULL, '2026-12-31 19:22:32.919442+00', '2027-12-31 19:22:32.919442+00', 1, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/given-up', 'sleep:cooling-off', '', '', NULL, 'expired', NULL, '2026-12-31 19:22:38.879332+00', '2026-12-31 19:22:39.379332+00', 0, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/given-up', 'sleep:patience', '', '', NULL, 'expired', NULL, '2026-12-31 19:22:39.949929+00', '2026-12-31 19:22:40.449929+00', 0, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/given-up', 'checkedIn', '', '', NULL, 'withdrawn', NULL, '2026-12-31 19:22:39.922732+00', NULL, 1, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/asleep', 'sleep:cooling-off', '', '', NULL, 'expired', NULL, '2026-12-31 19:22:48.412218+00', '2026-12-31 19:22:48.912218+00', 0, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/asleep', 'checkedIn', '', '', NULL, 'open', NULL, '2026-12-31 19:22:49.697421+00', NULL, 0, NULL);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/asleep', 'sleep:patience', '', '', NULL, 'open', NULL, '2026-12-31 19:22:49.724342+00', '2027-12-31 19:22:49.724342+00', 0, NULL);


--
-- Name: actions_id_seq; Type: SEQUENCE SET; Schema: recorded_ledger; Owner: -
--

SELECT pg_catalog.setval('recorded_ledger.actions_id_seq', 3, true);


--
-- Name: actions actions_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.actions
    ADD CONSTRAINT actions_pkey PRIMARY KEY (id);


--
-- Name: attempts attempts_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (saga_id, path);


--
-- Name: decisions decisions_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (saga_id, kind, id);


--
-- Name: errands errands_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.errands
    ADD CONSTRAINT errands_pkey PRIMARY KEY (key, kind);


--
-- Name: ledger ledger_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (only_row);


--
-- Name: locks locks_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.locks
    ADD CONSTRAINT locks_pkey PRIMARY KEY (saga_id, name);


--
-- Name: messages messages_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (saga_id, name, id);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);


--
-- Name: queues queues_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (name);


--
-- Name: receiver_line receiver_line_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.receiver_line
    ADD CONSTRAINT receiver_line_pkey PRIMARY KEY (key);


--
-- Name: receiver_passes receiver_passes_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.receiver_passes
    ADD CONSTRAINT receiver_passes_pkey PRIMARY KEY (token);


--
-- Name: receivers receivers_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.receivers
    ADD CONSTRAINT receivers_pkey PRIMARY KEY (name, scope);


--
-- Name: sagas sagas_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.sagas
    ADD CONSTRAINT sagas_pkey PRIMARY KEY (id);


--
-- Name: step_queues step_queues_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.step_queues
    ADD CONSTRAINT step_queues_pkey PRIMARY KEY (name);


--
-- Name: steps steps_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY (key);


--
-- Name: waits waits_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.waits
    ADD CONSTRAINT waits_pkey PRIMARY KEY (saga_id, name, call_id, match);


--
-- Name: actions_by_saga; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX actions_by_saga ON recorded_ledger.actions USING btree (saga_id);


--
-- Name: approvals_open; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX approvals_open ON recorded_ledger.waits USING btree (opened_at) WHERE ((state = 'open'::text) AND starts_with(name, 'approval:'::text));


--
-- Name: errands_due; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX errands_due ON recorded_ledger.errands USING btree (queue, due_at);


--
-- Name: locks_in_line; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX locks_in_line ON recorded_ledger.locks USING btree (scope, name, arrived_at, saga_id);


--
-- Name: locks_taken; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE UNIQUE INDEX locks_taken ON recorded_ledger.locks USING btree (scope, name) WHERE (taken_at IS NOT NULL);


--
-- Name: receiver_line_in_order; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_line_in_order ON recorded_ledger.receiver_line USING btree (name, scope, round, arrived_at, key);


--
-- Name: receiver_line_of_saga; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_line_of_saga ON recorded_ledger.receiver_line USING btree (saga_id);


--
-- Name: receiver_line_of_scope; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_line_of_scope ON recorded_ledger.receiver_line USING btree (name, saga_scope, round);


--
-- Name: receiver_passes_of; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_passes_of ON recorded_ledger.receiver_passes USING btree (name, scope);


--
-- Name: receiver_pauses_of; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_pauses_of ON recorded_ledger.receiver_pauses USING btree (name, scope);


--
-- Name: receiver_pauses_open; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE UNIQUE INDEX receiver_pauses_open ON recorded_ledger.receiver_pauses USING btree (name, scope) WHERE (ended_at IS NULL);


--
-- Name: sagas_at_rest; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX sagas_at_rest ON recorded_ledger.sagas USING btree (queue, expired, ended_at) WHERE (due_at IS NULL);


--
-- Name: sagas_by_age; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX sagas_by_age ON recorded_ledger.sagas USING btree (created_at);


--
-- Name: sagas_by_key; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX sagas_by_key ON recorded_ledger.sagas USING btree (key COLLATE "C") WHERE (scope <> ''::text);


--
-- Name: sagas_by_name; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX sagas_by_name ON recorded_ledger.sagas USING btree (name, created_at);


--
-- Name: sagas_by_scope; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX sagas_by_scope ON recorded_ledger.sagas USING btree (scope, created_at) WHERE (scope <> ''::text);


--
-- Name: sagas_by_status; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX sagas_by_status ON recorded_ledger.sagas USING btree (status, created_at) WHERE (status <> 'completed'::text);


--
-- Name: sagas_due; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX sagas_due ON recorded_ledger.sagas USING btree (queue, due_at) WHERE (due_at IS NOT NULL);


--
-- Name: sagas_flagged; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX sagas_flagged ON recorded_ledger.sagas USING btree (created_at) WHERE (flagged_at IS NOT NULL);


--
-- Name: steps_by_saga; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX steps_by_saga ON recorded_ledger.steps USING btree (saga_id);


--
-- Name: actions actions_saga_id_fkey; Type: FK CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.actions
    ADD CONSTRAINT actions_saga_id_fkey FOREIGN KEY (saga_id) REFERENCES recorded_ledger.sagas(id) ON DELETE CASCADE;


--
-- Name: attempts attempts_saga_id_fkey; Type: FK CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.attempts
    ADD CONSTRAINT attempts_saga_id_fkey FOREIGN KEY (saga_id) REFERENCES recorded_ledger.sagas(id) ON DELETE CASCADE;


--
-- Name: decisions decisions_saga_id_fkey; Type: FK CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.decisions
    ADD CONSTRAINT decisions_saga_id_fkey FOREIGN KEY (saga_id) REFERENCES recorded_ledger.sagas(id) ON DELETE CASCADE;


--
-- Name: messages messages_saga_id_fkey; Type: FK CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.messages
    ADD CONSTRAINT messages_saga_id_fkey FOREIGN KEY (saga_id) REFERENCES recorded_ledger.sagas(id) ON DELETE CASCADE;


--
-- Name: waits waits_saga_id_fkey; Type: FK CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.waits
    ADD CONSTRAINT waits_saga_id_fkey FOREIGN KEY (saga_id) REFERENCES recorded_ledger.sagas(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--


