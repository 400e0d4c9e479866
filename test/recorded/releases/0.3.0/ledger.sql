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
-- Name: add_receiver(text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.add_receiver(p_scope text, p_terms jsonb) RETURNS void
    LANGUAGE sql
    AS $$
  WITH added AS (
    INSERT INTO "recorded_ledger".receivers (name, scope, terms) VALUES (p_terms->>'name', p_scope, p_terms)
    ON CONFLICT DO NOTHING RETURNING name, scope)
  INSERT INTO "recorded_ledger".receiver_tallies (name, scope) SELECT * FROM added
$$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: receiver_tallies; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.receiver_tallies (
    name text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    number bigint DEFAULT 0 NOT NULL,
    used_at double precision DEFAULT 0 NOT NULL,
    slots integer DEFAULT 0 NOT NULL,
    probes integer DEFAULT 0 NOT NULL,
    requests integer DEFAULT 0 NOT NULL,
    round bigint DEFAULT 0 NOT NULL,
    pace_ms double precision
);


--
-- Name: TABLE receiver_tallies; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.receiver_tallies IS 'One row for each receiver, with the sums of its usage. It changes only under the lock of the receiver.';


--
-- Name: COLUMN receiver_tallies.number; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_tallies.number IS 'Rises with each write, so that the row is found at the end of the index, past no dead version.';


--
-- Name: COLUMN receiver_tallies.used_at; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_tallies.used_at IS 'No usage is left that ends before this.';


--
-- Name: COLUMN receiver_tallies.round; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_tallies.round IS 'Nobody waits behind a place in an earlier round.';


--
-- Name: COLUMN receiver_tallies.pace_ms; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_tallies.pace_ms IS 'A moving average of how long a pass is held.';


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
    failed_at double precision DEFAULT 0 NOT NULL,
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
-- Name: COLUMN receivers.failed_at; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receivers.failed_at IS 'The last failure. Answers are compared only with failures, so only the first after it is noted.';


--
-- Name: admit_requests(recorded_ledger.receivers, recorded_ledger.receiver_tallies, json, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.admit_requests(r recorded_ledger.receivers, INOUT tally recorded_ledger.receiver_tallies, p_asked json, p_grace_ms double precision, OUT answers json[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
  t float8 := tally.used_at;
  rate integer := r.terms#>>'{rate,limit}';
  per float8 := r.terms#>>'{rate,perMs}';
  concurrency integer := r.terms->>'concurrency';
  opens float8 := greatest(r.slowed_until, (r.health#>>'{down,probeAt}')::float8);
  is_too_risky boolean := coalesce((r.health#>>'{down,risk,nextAt}')::float8 > t, false);
  has_front boolean := (SELECT true FROM "recorded_ledger".receiver_line WHERE (name, scope) = (r.name, r.scope) AND is_front AND back_by > t
                        ORDER BY back_by LIMIT 1);
  given "recorded_ledger".receiver_usage[] := '{}';
  ask record;
  place "recorded_ledger".receiver_line;
  why_scope text;
  why text;
  stands_aside boolean;
  kept_slots integer;
  kept_requests integer;
  frees_at float8;
  taken record;
BEGIN
  FOR ask IN
    SELECT a.*, (SELECT l FROM "recorded_ledger".receiver_line l WHERE l.key = a.key) AS place,
           "isFirst" AND (SELECT true FROM "recorded_ledger".steps s WHERE s.key = a.key) AS is_claimed
    FROM json_to_recordset(p_asked) AS a (
      token uuid, key uuid, "sagaId" text, scope text, call jsonb, "isFirst" boolean, "isRisky" boolean,
      requests integer, "startMs" float8, "runMs" float8)
  LOOP
    place := ask.place;
    -- Those that come together keep their order.
    place.arrived_at := coalesce(place.arrived_at, t + coalesce(cardinality(answers), 0) / 1000.0);
    IF ask.is_claimed OR (ask."isFirst" AND NOT "recorded_ledger".is_wanted(ask."sagaId", ask.call)) THEN
      IF ask.is_claimed IS NULL THEN DELETE FROM "recorded_ledger".receiver_line WHERE key = ask.key; END IF;
      answers := answers || '"moot"'::json;
      CONTINUE;
    END IF;
    IF why_scope IS DISTINCT FROM ask.scope THEN
      why_scope := ask.scope;
      why := "recorded_ledger".hindrance(r, ask.scope, t);
    END IF;
    -- It keeps its place, but may not go, so no room is kept for it.
    stands_aside := why = 'paused' OR (ask."isRisky" AND is_too_risky);

    kept_slots := 0;
    kept_requests := 0;
    IF has_front THEN
      place.round := coalesce(place.round, "recorded_ledger".next_round(tally, ask.scope));
      SELECT count(*), coalesce(sum(requests), 0) INTO kept_slots, kept_requests FROM (
        SELECT * FROM "recorded_ledger".receiver_line WHERE (name, scope) = (r.name, r.scope) AND is_front AND back_by > t ORDER BY back_by) front
      WHERE (round, arrived_at, key) < (place.round, place.arrived_at, ask.key);
    END IF;

    IF NOT stands_aside AND opens <= t AND (why <> 'down' OR tally.probes + kept_slots = 0)
       AND (tally.slots + kept_slots < concurrency) IS NOT FALSE
       AND (tally.requests + kept_requests + ask.requests <= rate) IS NOT FALSE THEN
      IF place.key IS NOT NULL OR has_front THEN DELETE FROM "recorded_ledger".receiver_line WHERE key = ask.key; END IF;
      given := given || ROW(ask.token, CASE why WHEN 'down' THEN 'probe' ELSE 'slot' END, r.name, r.scope, 1, t,
                            t + ask."startMs" + ask."runMs")::"recorded_ledger".receiver_usage;
      tally.slots := tally.slots + 1;
      tally.probes := tally.probes + (why = 'down')::integer;
      IF rate IS NOT NULL THEN
        given := given || ROW(ask.token, 'rate', r.name, r.scope, ask.requests, t, t + ask."startMs" + per)::"recorded_ledger".receiver_usage;
        tally.requests := tally.requests + ask.requests;
      END IF;
      answers := answers || '"admitted"'::json;
      CONTINUE;
    END IF;

    -- One that is in flight counts for less once it has finished, but for no less than this.
    IF frees_at IS NULL AND tally.requests + ask.requests > rate THEN
      frees_at := per + coalesce((
        SELECT since FROM "recorded_ledger".receiver_usage WHERE (name, scope) = (r.name, r.scope) AND until > t AND kind = 'rate'
        ORDER BY until LIMIT 1), t);
    END IF;
    place := ROW(ask.key, r.name, r.scope, ask."sagaId", ask.scope, ask.call, ask.requests,
                 coalesce(place.round, "recorded_ledger".next_round(tally, ask.scope)), place.arrived_at, t,
                 CASE WHEN stands_aside THEN 0 ELSE t + p_grace_ms END, false, place.ticket);
    SELECT * INTO taken FROM "recorded_ledger".take_place(tally, place, why);
    tally := taken.tally;
    place := taken.place;
    has_front := has_front OR place.is_front;
    answers := answers || json_build_object('why', why, 'ahead', taken.ahead, 'isFront', place.is_front,
      'opensInMs', greatest(t, opens, CASE WHEN tally.requests + ask.requests > rate THEN frees_at END) - t,
      'paceMs', coalesce(tally.pace_ms, 100), 'waitedMs', t - floor(place.arrived_at));
  END LOOP;
  INSERT INTO "recorded_ledger".receiver_usage SELECT * FROM unnest(given);
END $$;


--
-- Name: advance(jsonb, integer); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.advance(p_moves jsonb, p_lease_ms integer) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $_$
DECLARE
  t timestamptz := clock_timestamp();
  lease_end timestamptz := t + p_lease_ms * interval '1 ms';
  losses integer := "recorded_ledger".losses();
  is_durable boolean := "recorded_ledger".commit_durably();
  created text[] := '{}';
  owned text[];
  -- Those whose moves have gone through so far.
  going text[];
  holders text[];
  claimed text[];
  completed text[];
  letting_go text[];
BEGIN
  IF p_moves @? '$.*.start' THEN
    WITH made AS (
      INSERT INTO "recorded_ledger".sagas (id, scope, name, key, queue, fingerprint, input, fixed_input, started, checked,
                                 owner, lease_until, due_at, dispatch, locks)
      SELECT id, move#>>'{start,scope}', move#>>'{start,name}', move#>>'{start,key}', move#>>'{start,queue}',
             move#>>'{start,fingerprint}', move#>>'{start,input}', move#>>'{start,fixedInput}', false,
             CASE losses WHEN 0 THEN 0 ELSE "recorded_ledger".checked_at_start(move#>>'{start,queue}') END,
             (move->>'owner')::uuid, lease_end, lease_end, move#>'{start,dispatch}',
             CASE WHEN move#>'{start,locks}' IS NOT NULL THEN ARRAY(SELECT jsonb_array_elements_text(move#>'{start,locks}')) END
      FROM jsonb_each(p_moves) moves (id, move) WHERE move ? 'start' ORDER BY id COLLATE "C"
      ON CONFLICT (id) DO NOTHING RETURNING id, checked)
    SELECT coalesce(array_agg(id), '{}'), array_agg(id) FILTER (WHERE checked >= losses) INTO created, going FROM made;
  END IF;
  owned := created;

  IF p_moves - created <> '{}' THEN
    WITH renewed AS (
      UPDATE "recorded_ledger".sagas SET version = version + 1, lease_until = lease_end
      WHERE id = ANY (ARRAY(SELECT jsonb_object_keys(p_moves - created))) AND CASE
        WHEN owner = (p_moves#>>ARRAY[id, 'owner'])::uuid AND NOT started AND lease_until IS NOT NULL
        THEN checked >= losses AND origin IS NULL END
      RETURNING id)
    SELECT owned || array_agg(id), going || array_agg(id) INTO owned, going FROM renewed;
  END IF;

  IF p_moves @? '$.*.start.locks' THEN
    -- One that needs recovery may be a repeat, and only takes its place.
    IF losses > 0 THEN
      PERFORM "recorded_ledger".join_line(id, scope, locks, NULL) FROM "recorded_ledger".sagas WHERE id = ANY (created) AND checked < losses;
    END IF;
    holders := "recorded_ledger".take_free_locks(ARRAY(SELECT id FROM unnest(created) id WHERE id = ANY (going)));
  END IF;
  IF p_moves @? '$.*.start.dispatch.digests' THEN
    PERFORM "recorded_ledger".index_references(id, NULL, digests)
    FROM unnest(created) id, jsonb_extract_path(p_moves, id, 'start', 'dispatch', 'digests') digests WHERE digests IS NOT NULL;
  END IF;
  IF p_moves @? '$.*.reads' THEN
    PERFORM "recorded_ledger".keep_reads(id, reads) FROM unnest(going) id, jsonb_extract_path(p_moves, id, 'reads') reads WHERE reads IS NOT NULL;
  END IF;

  IF p_moves @? '$.*.record' THEN
    WITH written AS (
      UPDATE "recorded_ledger".steps
      SET state = 'landed', version = version + 1, progress = p_moves#>ARRAY[saga_id, 'record', 'progress'],
          output = p_moves#>>ARRAY[saga_id, 'record', 'output'], fixed_output = p_moves#>>ARRAY[saga_id, 'record', 'fixedOutput']
      WHERE key = ANY (ARRAY(SELECT (p_moves#>>ARRAY[id, 'record', 'key'])::uuid FROM unnest(going) id))
        AND version = (p_moves#>>ARRAY[saga_id, 'record', 'version'])::integer
      RETURNING saga_id)
    SELECT array_agg(id) INTO going FROM unnest(going) id WHERE CASE
      WHEN id = ANY (ARRAY(SELECT saga_id FROM written)) OR p_moves#>ARRAY[id, 'record', 'key'] IS NULL THEN true
      -- It may be there already, from a try whose answer was lost.
      ELSE (SELECT progress FROM "recorded_ledger".steps WHERE key = (p_moves#>>ARRAY[id, 'record', 'key'])::uuid)
           = p_moves#>ARRAY[id, 'record', 'progress'] END;
  END IF;
  IF p_moves @? '$.*.record.progress.digests' THEN
    PERFORM "recorded_ledger".index_references(id, (p_moves#>>ARRAY[id, 'record', 'key'])::uuid, digests)
    FROM unnest(going) id, jsonb_extract_path(p_moves, id, 'record', 'progress', 'digests') digests WHERE digests IS NOT NULL;
  END IF;

  -- As move_attempt does, which also serves any failure.
  IF p_moves @? '$.*.attempts' THEN
    INSERT INTO "recorded_ledger".attempts AS known (saga_id, path, expires_at, ended_at)
    SELECT id, path, t + "timeoutMs" * interval '1 ms', CASE WHEN ends THEN clock_timestamp() END
    FROM "recorded_ledger".sagas, jsonb_to_recordset(p_moves#>ARRAY[id, 'attempts']) AS moved (path text, "timeoutMs" float8, ends boolean)
    WHERE id = ANY (going) AND CASE
      WHEN status <> 'running' THEN false
      WHEN "recorded_ledger".path_around(path) IS NULL THEN true
      ELSE NOT "recorded_ledger".is_cut_off(id, jsonb_build_object('attempt', "recorded_ledger".path_around(path))) END
    ON CONFLICT (saga_id, path) DO UPDATE SET ended_at = excluded.ended_at WHERE known.ended_at IS NULL AND excluded.ended_at IS NOT NULL;
  END IF;

  IF p_moves @? '$.*.claim' THEN
    t := clock_timestamp();
    WITH made AS (
      INSERT INTO "recorded_ledger".steps (key, saga_id, position, name, call_id, generation, terms, fingerprint, input,
                                 fixed_input, state, progress, claimed_at)
      SELECT (claim->>'key')::uuid, id, version, claim->>'name', claim->>'callId', 0, claim->'terms', claim->>'fingerprint',
             claim->>'input', claim->>'fixedInput', claim->>'state',
             jsonb_set(claim->'progress', '{send,at}', to_jsonb("recorded_ledger".ms(t))), t
      FROM "recorded_ledger".sagas saga, jsonb_extract_path(p_moves, id, 'claim') claim
      WHERE id = ANY (going) AND CASE
        WHEN claim IS NULL OR status <> 'running' OR failure IS NOT NULL THEN false
        WHEN losses > 0 OR locks IS NOT NULL OR claim->'terms' ?| '{attempt,replaces}' THEN "recorded_ledger".may_claim(saga, claim)
        ELSE true END
      ON CONFLICT (key) DO NOTHING RETURNING saga_id)
    SELECT array_agg(saga_id) INTO claimed FROM made;
  END IF;

  IF p_moves @? '$.*.completion' THEN
    -- The usual ending, at a fraction of the cost of complete_saga: every row has landed, was used, and needs nothing more.
    WITH ended AS (
      UPDATE "recorded_ledger".sagas saga
      SET status = 'completed', output = p_moves#>>ARRAY[id, 'completion', 'output'], ended_at = clock_timestamp(), due_at = NULL
      WHERE id = ANY (ARRAY(SELECT id FROM unnest(going) id WHERE p_moves#>ARRAY[id, 'completion'] IS NOT NULL)) AND CASE
        WHEN status = 'running' AND failure IS NULL AND flagged_at IS NULL THEN NOT EXISTS (
          SELECT FROM "recorded_ledger".steps s WHERE saga_id = saga.id AND (version <> 1 OR state <> 'landed' OR "recorded_ledger".needs_care(s)
            OR NOT p_moves#>ARRAY[saga.id, 'completion', 'used'] ? s.key::text)) END
      RETURNING id, locks),
    forgotten AS (DELETE FROM "recorded_ledger".reads WHERE saga_id = ANY (ARRAY(SELECT id FROM ended)))
    SELECT array_agg(id), array_agg(id) FILTER (WHERE locks IS NOT NULL) INTO completed, letting_go FROM ended;
    IF letting_go IS NOT NULL THEN PERFORM "recorded_ledger".release_locks(id) FROM unnest(letting_go) id; END IF;
  END IF;

  RETURN (SELECT json_object_agg(id, CASE
    WHEN id = ANY (claimed) THEN ('{"owned": true, "recorded": true, "claimedAt": ' || "recorded_ledger".ms(t)::bigint || '}')::json
    WHEN id = ANY (completed) THEN '{"owned": true, "recorded": true, "completed": true}'
    WHEN going IS NULL OR id <> ALL (going) THEN '{"owned": true}'
    WHEN p_moves->id ?| '{completion,failure,rollback}'
    THEN json_build_object('owned', true, 'recorded', true, 'ending', "recorded_ledger".end_directly(id, p_moves->id))
    WHEN id = ANY (holders) THEN '{"owned": true, "recorded": true, "hasLocks": true}'
    WHEN p_moves->id ? 'attempts' THEN json_build_object('owned', true, 'recorded', true, 'now', "recorded_ledger".ms(t))
    ELSE '{"owned": true, "recorded": true}' END) FROM unnest(owned) id);
END $_$;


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
    heir text,
    locks text[],
    reversing boolean DEFAULT false NOT NULL,
    checked integer DEFAULT 0 NOT NULL,
    left_for text,
    released boolean DEFAULT false NOT NULL,
    lost jsonb,
    pivoted_at timestamp with time zone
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
-- Name: COLUMN sagas.status; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.status IS 'running, then completed and perhaps reversed, or compensating and then compensated.';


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

COMMENT ON COLUMN recorded_ledger.sagas.flagged_at IS 'An index of its oldest attention, counting those of its steps. Only reflag writes it. It can outlast the attention until the next visit.';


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

COMMENT ON COLUMN recorded_ledger.sagas.reversing IS 'A reversal has been asked for, and has neither finished nor been refused.';


--
-- Name: COLUMN sagas.checked; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.checked IS 'It has been recovered from each loss up to this one. While there is a later one, it cannot move.';


--
-- Name: COLUMN sagas.left_for; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.left_for IS 'The worker version whose reconciler is to visit it. Any other may, once that one has none.';


--
-- Name: COLUMN sagas.released; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.released IS 'A person has let it out of quarantine, so it has no deadline.';


--
-- Name: COLUMN sagas.lost; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.lost IS 'The interval in which it may have made calls that the ledger does not list.';


--
-- Name: COLUMN sagas.pivoted_at; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.sagas.pivoted_at IS 'When it, or a descendant, passed a pivot. From then on it only goes forward.';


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
-- Name: attention_of(recorded_ledger.sagas); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.attention_of(saga recorded_ledger.sagas) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM "recorded_ledger".blocks WHERE saga_id = saga.id) THEN RETURN '[]'; END IF;
  RETURN (SELECT coalesce(jsonb_agg(flag ORDER BY since, reason, step), '[]') FROM (
    SELECT facts->>'reason' AS reason, facts->>'step' AS step, min(since) AS since,
           (array_agg(facts ORDER BY run_id = '', since, subject))[1] || jsonb_strip_nulls(jsonb_build_object(
             'since', min(since), 'others', nullif(count(DISTINCT subject) - 1, 0),
             'told', (array_agg(told ORDER BY told DESC NULLS LAST))[1])) AS flag
    FROM "recorded_ledger".blocks b WHERE saga_id = saga.id AND "recorded_ledger".block_counts(b, saga) GROUP BY 1, 2) flags);
END $$;


--
-- Name: await_locks(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.await_locks(p_id text) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_id);
  ahead integer;
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> 'running' AND NOT saga.reversing THEN RETURN '{"fenced": true}'; END IF;
  ahead := "recorded_ledger".ahead_of(saga);
  IF ahead = 0 THEN RETURN '{"ahead": 0}'; END IF;
  RETURN (SELECT json_build_object('ahead', ahead, 'scope', saga.scope, 'locks', saga.locks, 'paceMs', min(head.pace_ms),
                                   'heldMs', "recorded_ledger".ms(clock_timestamp()) - "recorded_ledger".ms(min(head.taken_at)))
          FROM unnest(saga.locks) wanted, "recorded_ledger".line_head(saga.scope, wanted) head);
END $$;


--
-- Name: barriers(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.barriers(p_saga text, p_path text) RETURNS TABLE(kind text, "sagaId" text, key uuid, name text, "callId" text, via uuid)
    LANGUAGE sql STABLE
    AS $$
  WITH RECURSIVE calls AS (
    SELECT s.key, s.key AS via FROM (
      SELECT * FROM "recorded_ledger".steps WHERE saga_id = p_saga AND p_path IS NULL UNION ALL SELECT * FROM "recorded_ledger".steps_within(p_saga, p_path)) s
    WHERE s.undoes IS NULL AND (s.terms ? 'child' OR s.terms->>'undo' = 'irreversible')
    UNION
    SELECT s.key, via FROM calls JOIN "recorded_ledger".steps call USING (key)
    JOIN "recorded_ledger".sagas child ON child.id = call.terms#>>'{child,id}' AND child.dispatch#>>'{parent,key}' = call.key::text
    JOIN "recorded_ledger".steps s ON s.saga_id = child.id
    WHERE child.status IN ('running', 'completed') AND NOT call.progress ? 'skipped'
      AND s.undoes IS NULL AND (s.terms ? 'child' OR s.terms->>'undo' = 'irreversible'))
  SELECT * FROM (
    SELECT CASE
        WHEN NOT call.terms ? 'child' THEN CASE
          WHEN "recorded_ledger".is_our_effect(call) THEN 'effect'
          WHEN call.state = 'open' AND call.progress ?| ARRAY['send', 'doubt', 'accepted'] THEN 'unsettled' END
        -- Lost commits may have held anything that the child did.
        WHEN call.state = 'open' AND (child.checked >= "recorded_ledger".losses()) IS NOT TRUE THEN 'unsettled'
        WHEN child.pivoted_at IS NOT NULL AND child.status IN ('running', 'completed') AND NOT call.progress ? 'skipped'
          AND child.dispatch#>>'{parent,key}' = call.key::text THEN 'pivot' END AS kind,
      call.saga_id, call.key, call.name, call.call_id, via
    FROM calls JOIN "recorded_ledger".steps call USING (key) LEFT JOIN "recorded_ledger".sagas child ON child.id = call.terms#>>'{child,id}'
    ORDER BY call.claimed_at, call.position) found
  WHERE kind IS NOT NULL
$$;


--
-- Name: blocks; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.blocks (
    saga_id text NOT NULL COLLATE pg_catalog."C",
    run_id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    call jsonb,
    facts jsonb NOT NULL,
    print text,
    since double precision NOT NULL,
    told jsonb,
    insists text
);


--
-- Name: TABLE blocks; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.blocks IS 'What was last seen to hold a saga up. A row is attention only while block_counts says so.';


--
-- Name: COLUMN blocks.run_id; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.blocks.run_id IS 'The run whose request it is. Empty if it belongs to no run.';


--
-- Name: COLUMN blocks.kind; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.blocks.kind IS 'What is held up, and so for how long that matters: see block_counts.';


--
-- Name: COLUMN blocks.subject; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.blocks.subject IS 'Tells the requests of one kind apart. For a step, it is the key.';


--
-- Name: COLUMN blocks.call; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.blocks.call IS 'The name, callId and attempt of a call or a wait, as far as it has them.';


--
-- Name: COLUMN blocks.print; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.blocks.print IS 'A fingerprint of the detail, where a new one is news to a person.';


--
-- Name: COLUMN blocks.told; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.blocks.told IS 'true once onAttention has returned for it, or "logged" by a process that has none.';


--
-- Name: COLUMN blocks.insists; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.blocks.insists IS 'The status of the saga, if the request was blocked again after the saga had given it up. Its run waits for it all the same, so it counts until that status changes, which may free it.';


--
-- Name: block_counts(recorded_ledger.blocks, recorded_ledger.sagas); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.block_counts(b recorded_ledger.blocks, saga recorded_ledger.sagas) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  is_unfinished boolean := saga.ended_at IS NULL OR saga.reversing;
BEGIN
  IF b.run_id <> '' AND NOT is_unfinished THEN RETURN false; END IF;
  IF b.insists = saga.status THEN RETURN true; END IF;
  CASE b.kind
  WHEN 'forward' THEN
    RETURN "recorded_ledger".may_send(saga, NULL, coalesce(b.call, '{}'))
       AND NOT ("recorded_ledger".read_call(saga.id, b.call->>'name', b.call->>'callId')->>'dropped')::boolean;
  WHEN 'undo' THEN
    RETURN EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = b.subject::uuid AND state = 'open')
        OR EXISTS (SELECT FROM "recorded_ledger".standing(saga.id) WHERE key = b.subject::uuid);
  WHEN 'settle' THEN
    RETURN b.run_id <> ''
        OR EXISTS (SELECT FROM "recorded_ledger".steps s WHERE key = b.subject::uuid AND (state = 'open' OR "recorded_ledger".needs_care(s)));
  WHEN 'wait' THEN
    RETURN saga.status = 'running' AND EXISTS (
      SELECT FROM "recorded_ledger".waits WHERE saga_id = saga.id AND name = b.call->>'name' AND call_id = b.call->>'callId'
        AND state = 'open' AND round <= (b.call->>'round')::integer);
  WHEN 'reversal' THEN
    RETURN NOT saga.reversing AND EXISTS (SELECT FROM "recorded_ledger".refused(saga.id));
  WHEN 'workers' THEN
    RETURN is_unfinished OR EXISTS (SELECT FROM "recorded_ledger".steps s WHERE saga_id = saga.id AND "recorded_ledger".needs_care(s));
  -- Its subject is the number of the loss. After another, the saga is looked at anew.
  WHEN 'quarantine' THEN
    RETURN (SELECT saga.checked < losses AND b.subject = losses::text FROM "recorded_ledger".ledger);
  WHEN 'workflow', 'notice' THEN
    RETURN is_unfinished;
  END CASE;
END $$;


--
-- Name: block_is_like(recorded_ledger.blocks, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.block_is_like(b recorded_ledger.blocks, p_like jsonb) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$ SELECT b.facts || jsonb_build_object('runId', b.run_id, 'kind', b.kind, 'subject', b.subject) @> p_like $$;


--
-- Name: call_digest(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.call_digest(p_name text, p_call_id text) RETURNS text
    LANGUAGE sql STABLE
    AS $$ SELECT encode(sha256(convert_to(p_name || '/' || p_call_id, 'UTF8')), 'hex') $$;


--
-- Name: check_in(boolean); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.check_in(p_is_synchronous boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  -- A process without the setting may have been the first to see the failover.
  IF p_is_synchronous THEN PERFORM "recorded_ledger".clear_failover(); END IF;
  UPDATE "recorded_ledger".queues SET reconciled_at = clock_timestamp() WHERE name = 'ledger:' AND "recorded_ledger".commit_durably();
  -- The latest of the old marks stays, since an interval may have to begin there.
  DELETE FROM "recorded_ledger".marks WHERE stream = ANY (ARRAY(
    SELECT stream FROM "recorded_ledger".marks
    WHERE left_at < (SELECT max(left_at) FROM "recorded_ledger".marks WHERE left_at < "recorded_ledger".ms(clock_timestamp()) - 2 * 86400000)
    FOR UPDATE SKIP LOCKED));
  RETURN true;
END $$;


--
-- Name: checked_at_start(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.checked_at_start(p_queue text) RETURNS integer
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN least("recorded_ledger".losses(), coalesce((SELECT searched FROM "recorded_ledger".queues WHERE name = p_queue), 0));
END $$;


--
-- Name: children_of(text[]); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.children_of(p_ids text[]) RETURNS text[]
    LANGUAGE sql STABLE
    AS $$
  SELECT ARRAY(
    SELECT child.id FROM "recorded_ledger".steps call
    JOIN "recorded_ledger".sagas child ON child.id = call.terms#>>'{child,id}' AND child.dispatch#>>'{parent,key}' = call.key::text
    WHERE call.saga_id = ANY (p_ids) AND call.terms ? 'child' ORDER BY call.position)
$$;


--
-- Name: claim_step(text, uuid, text, text, uuid, integer, jsonb, text, text, text, jsonb, text[], text, uuid); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.claim_step(p_saga text, p_key uuid, p_name text, p_call_id text, p_undoes uuid, p_generation integer, p_terms jsonb, p_fingerprint text, p_input text, p_state text, p_progress jsonb, p_once text[], p_fixed_input text, p_owner uuid) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas;
  t timestamptz;
  lost jsonb;
  ahead integer;
BEGIN
  -- A replay or a waiting caller takes no lock and writes nothing. What it sees may be stale by the time it acts, as
  -- any answer may: write_step checks again.
  IF EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = p_key) THEN RETURN "recorded_ledger".read_step(p_key); END IF;

  -- The caller saw the generation before this one closed, but that commit may have been lost since. Two that were open
  -- side by side would each be sent, under keys that no receiver can match.
  IF p_generation > 0 THEN
    PERFORM FROM "recorded_ledger".steps
    WHERE saga_id = p_saga AND name = p_name AND call_id = p_call_id COLLATE "C" AND undoes IS NOT DISTINCT FROM p_undoes
      AND generation = p_generation - 1 AND (progress ? 'replaced' OR (undoes IS NOT NULL AND state = 'landed'));
    IF NOT FOUND THEN RETURN json_build_object('isEarly', true); END IF;
  END IF;

  IF p_once IS NOT NULL AND "recorded_ledger".commit_durably() THEN
    -- Before the saga is recorded, so that a caller who gives up waiting leaves its key unused.
    IF p_once[4] IS NOT NULL THEN
      ahead := "recorded_ledger".take_locks(p_saga, p_once[1], p_once[4:], true);
      IF ahead > 0 THEN RETURN json_build_object('ahead', ahead); END IF;
    END IF;
    INSERT INTO "recorded_ledger".sagas (id, scope, name, key, queue, fingerprint, started, due_at, checked, locks)
    VALUES (p_saga, p_once[1], p_once[2], p_once[3], p_once[2], p_fingerprint, true, clock_timestamp(),
            "recorded_ledger".losses(), nullif(p_once[4:], '{}'))
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
  END IF;

  IF saga.id IS NULL THEN
    saga := "recorded_ledger".lock_saga(p_saga);
    IF saga.id IS NULL THEN RETURN NULL; END IF;
    IF EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = p_key) THEN RETURN "recorded_ledger".read_step(p_key); END IF;
    IF NOT "recorded_ledger".may_send(saga, p_undoes, p_terms) THEN RETURN NULL; END IF;
    IF p_owner IS NOT NULL AND (saga.started OR saga.lease_until IS NULL OR saga.owner <> p_owner) THEN RETURN NULL; END IF;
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

  IF "recorded_ledger".losses() > 0 AND p_state = 'open' THEN lost := "recorded_ledger".lost_send(saga, p_name, p_call_id, p_undoes, p_terms); END IF;
  IF lost IS NOT NULL THEN
    -- A transaction's effect is lost with its record, so only its undo can be in doubt. A child answers for itself.
    p_progress := jsonb_build_object('lost', lost) || CASE WHEN p_terms->>'kind' = 'transaction' OR p_terms ? 'child' THEN p_progress
      ELSE jsonb_build_object('sends', 0, 'doubt', true, 'unansweredAt', lost->'to') END;
  END IF;

  t := clock_timestamp();
  INSERT INTO "recorded_ledger".steps (key, saga_id, position, name, call_id, undoes, generation, terms, fingerprint, input,
                             fixed_input, state, progress, claimed_at)
  VALUES (p_key, p_saga, saga.version, p_name, p_call_id, p_undoes, p_generation, p_terms, p_fingerprint, p_input,
          p_fixed_input, p_state, jsonb_set(p_progress, '{send,at}', to_jsonb("recorded_ledger".ms(t))), t);
  IF lost IS NOT NULL THEN RETURN "recorded_ledger".read_step(p_key); END IF;
  RETURN "recorded_ledger".written(saga, t);
END $$;


--
-- Name: clear_failover(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.clear_failover() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  PERFORM "recorded_ledger".clear_loss(number) FROM "recorded_ledger".losses
  WHERE cause = 'failed-over' AND NOT is_cleared AND NOT is_proven AND lost_to > "recorded_ledger".ms(clock_timestamp()) - 300000;
END $$;


--
-- Name: clear_loss(integer); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.clear_loss(p_number integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  PERFORM FROM "recorded_ledger".ledger WHERE "recorded_ledger".commit_durably() FOR UPDATE;
  UPDATE "recorded_ledger".losses SET is_cleared = true WHERE number = p_number AND NOT is_proven;
  IF NOT FOUND THEN RETURN false; END IF;
  UPDATE "recorded_ledger".ledger SET losses = (SELECT coalesce(max(number), 0) FROM "recorded_ledger".losses WHERE NOT is_cleared);
  PERFORM "recorded_ledger".end_saga(notice, 'completed', NULL, NULL) FROM "recorded_ledger".sagas notice
  WHERE id = 'ledger:lost-commits/' || p_number AND ended_at IS NULL;
  UPDATE "recorded_ledger".sagas SET due_at = clock_timestamp() WHERE id = ANY (ARRAY(
    SELECT id FROM "recorded_ledger".sagas WHERE id IN (SELECT saga_id FROM "recorded_ledger".blocks WHERE kind = 'quarantine')
    FOR NO KEY UPDATE SKIP LOCKED));
  RETURN true;
END $$;


--
-- Name: close_tally(recorded_ledger.receiver_tallies); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.close_tally(tally recorded_ledger.receiver_tallies) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  UPDATE "recorded_ledger".receiver_tallies
  SET (number, used_at, slots, probes, requests, round, pace_ms) =
      (number + 1, tally.used_at, tally.slots, tally.probes, tally.requests, tally.round, tally.pace_ms)
  WHERE (name, scope, number) = (tally.name, tally.scope, tally.number);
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
  RETURN (SELECT json_build_object('saga', "recorded_ledger".saga_json(saga), 'now', "recorded_ledger".ms(clock_timestamp()), 'missing', EXISTS (
    SELECT FROM unnest(p_keys) known WHERE NOT EXISTS (SELECT FROM "recorded_ledger".steps WHERE key = known AND state <> 'open')))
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
             used IS NOT NULL AND NOT is_presumed AS is_used,
             is_presumed OR "recorded_ledger".call_digest(s.name, s.call_id) IN (
               SELECT id FROM "recorded_ledger".decisions WHERE saga_id = p_id AND kind = 'drop')
               OR (s.terms ? 'attempt' AND "recorded_ledger".is_cut_off(p_id, s.terms)) AS is_dropped,
             (s.state = 'landed' OR is_presumed) AND s.key IN (SELECT key FROM "recorded_ledger".standing(p_id)) AS is_left
      FROM "recorded_ledger".steps s LEFT JOIN unnest(p_used) used ON used = s.key,
           LATERAL (SELECT s.progress ?| ARRAY['presumed', 'foundAt'] AS is_presumed) facts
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
-- Name: declare_loss(text, double precision, double precision, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.declare_loss(p_cause text, p_missed_at double precision, p_from double precision, p_careful_ms double precision) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
  t float8;
  loss "recorded_ledger".losses;
BEGIN
  PERFORM FROM "recorded_ledger".ledger WHERE "recorded_ledger".commit_durably() FOR UPDATE;
  -- A commit can be lost although its mark is a little older than one that was kept, since it may have ended later.
  UPDATE "recorded_ledger".losses SET is_proven = true
  WHERE NOT is_cleared AND p_missed_at >= lost_from - 60000 AND p_missed_at < lost_to;
  IF FOUND THEN
    UPDATE "recorded_ledger".blocks SET facts = jsonb_set(facts, '{loss,isProven}', 'true')
    WHERE saga_id IN (SELECT 'ledger:lost-commits/' || number FROM "recorded_ledger".losses WHERE is_proven) AND NOT facts->'loss' ? 'isProven';
    RETURN NULL;
  END IF;

  t := "recorded_ledger".ms(clock_timestamp());
  INSERT INTO "recorded_ledger".losses
  SELECT coalesce(max(number), 0) + 1, p_cause,
         least(t, p_from, CASE WHEN p_from IS NULL THEN p_missed_at END,
               (SELECT max(left_at) FROM "recorded_ledger".marks WHERE (left_at < p_missed_at) IS NOT FALSE)),
         t, t + coalesce(p_careful_ms, 86400000), p_missed_at IS NOT NULL
  FROM "recorded_ledger".losses RETURNING * INTO loss;
  UPDATE "recorded_ledger".ledger SET losses = loss.number;
  RETURN "recorded_ledger".raise_notice('lost-commits', loss.number::text, jsonb_build_object('detail', p_cause,
    'loss', jsonb_build_object('from', loss.lost_from, 'to', t, 'carefulUntil', loss.careful_until)));
END $$;


--
-- Name: declare_receivers(jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.declare_receivers(p_terms jsonb) RETURNS boolean
    LANGUAGE sql
    AS $$
  SELECT "recorded_ledger".add_receiver('', terms) FROM jsonb_array_elements(p_terms) terms ORDER BY terms->>'name';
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
-- Name: drop_idle_scopes(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.drop_idle_scopes() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  t float8 := "recorded_ledger".ms(clock_timestamp());
  idle record;
BEGIN
  FOR idle IN SELECT name, scope, number FROM "recorded_ledger".receivers r JOIN "recorded_ledger".receiver_tallies USING (name, scope)
              WHERE scope <> '' AND used_at < t - 86400000 AND NOT health ? 'down'
                AND NOT EXISTS (SELECT FROM "recorded_ledger".receiver_usage WHERE (name, scope) = (r.name, r.scope) AND until > t)
              FOR UPDATE OF r SKIP LOCKED LOOP
    -- It may have been used just before the lock was taken.
    DELETE FROM "recorded_ledger".receiver_tallies WHERE (name, scope, number) = (idle.name, idle.scope, idle.number);
    CONTINUE WHEN NOT FOUND;
    DELETE FROM "recorded_ledger".receiver_usage WHERE (name, scope) = (idle.name, idle.scope);
    DELETE FROM "recorded_ledger".receivers WHERE (name, scope) = (idle.name, idle.scope);
  END LOOP;
END $$;


--
-- Name: drop_lapsed(text, text[]); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.drop_lapsed(p_scope text, p_names text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  t timestamptz := clock_timestamp();
BEGIN
  DELETE FROM "recorded_ledger".locks WHERE (lapses_at < t) IS TRUE AND saga_id = ANY (ARRAY(
    SELECT saga_id FROM "recorded_ledger".locks l WHERE scope = p_scope AND name = ANY (p_names) AND lapses_at < t AND (
      SELECT true FROM "recorded_ledger".steps s WHERE s.saga_id = l.saga_id AND s.state = 'open' AND (
        s.progress ?| ARRAY['send', 'accepted', 'overran'] OR (s.progress ? 'doubt' AND (
          s.progress#>>'{looked,saw}' = 'nothing'
          AND (s.progress#>>'{looked,at}')::float8 >= (s.progress->>'unansweredAt')::float8 + (s.terms->>'settleMs')::float8
        ) IS NOT TRUE)) LIMIT 1) IS NULL));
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
  SET input = NULL, fixed_input = NULL, output = NULL, failure = jsonb_set(failure, '{message}', dropped),
      dispatch = dispatch - 'digests'
  WHERE id = ANY (p_ids)
    AND (coalesce(input, fixed_input, output) IS NOT NULL OR failure->'message' <> dropped OR dispatch ? 'digests');
  DELETE FROM "recorded_ledger".digests WHERE saga_id = ANY (p_ids);
  DELETE FROM "recorded_ledger".reads WHERE saga_id = ANY (p_ids);
  UPDATE "recorded_ledger".blocks SET facts = facts - 'detail', print = NULL WHERE saga_id = ANY (p_ids) AND facts ? 'detail';

  UPDATE "recorded_ledger".steps
  SET input = NULL, fixed_input = NULL, output = NULL, fixed_output = NULL, version = version + 1,
      attention = attention - 'detail',
      progress = jsonb_set(
        jsonb_set(progress - 'errors' - 'effects' - 'digests', '{failure,message}', dropped, false), '{unusable}', dropped, false)
  WHERE saga_id = ANY (p_ids) AND (coalesce(input, fixed_input, output, fixed_output) IS NOT NULL
    OR progress ?| ARRAY['errors', 'effects', 'digests', 'failure', 'unusable'] OR attention ? 'detail');

  UPDATE "recorded_ledger".attempts SET failure = jsonb_set(failure, '{message}', dropped)
  WHERE saga_id = ANY (p_ids) AND failure->'message' <> dropped;

  UPDATE "recorded_ledger".messages SET payload = NULL, fixed_payload = NULL
  WHERE saga_id = ANY (p_ids) AND coalesce(payload, fixed_payload) IS NOT NULL;
  UPDATE "recorded_ledger".waits SET details = NULL WHERE saga_id = ANY (p_ids) AND details IS NOT NULL;
  UPDATE "recorded_ledger".actions SET actor = '', why = NULL WHERE saga_id = ANY (p_ids) AND actor <> '' AND action <> 'erase';
END $$;


--
-- Name: end_directly(text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.end_directly(p_saga text, p_move jsonb) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF p_move ? 'completion' THEN
    RETURN "recorded_ledger".complete_saga(
      p_saga, ARRAY(SELECT jsonb_array_elements_text(p_move#>'{completion,used}')::uuid), p_move#>>'{completion,output}');
  END IF;
  IF p_move ? 'failure' THEN PERFORM "recorded_ledger".fence_saga(p_saga, p_move->'failure'); END IF;
  RETURN "recorded_ledger".roll_back_saga(p_saga);
END $$;


--
-- Name: end_reversal(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.end_reversal(p_id text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  UPDATE "recorded_ledger".sagas
  SET reversing = false, status = CASE WHEN "recorded_ledger".is_reversed(p_id) THEN 'reversed' ELSE 'completed' END
  WHERE id = p_id;
  PERFORM "recorded_ledger".put_block(p_id, 'reversal', '', NULL, jsonb_build_object('reason', 'not-reversed', 'keys', jsonb_agg(key)), NULL)
  FROM "recorded_ledger".refused(p_id) key;
  PERFORM "recorded_ledger".release_locks(p_id), "recorded_ledger".reflag(p_id);
END $$;


--
-- Name: end_saga(recorded_ledger.sagas, text, text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.end_saga(saga recorded_ledger.sagas, p_status text, p_output text, p_failure jsonb) RETURNS recorded_ledger.sagas
    LANGUAGE plpgsql
    AS $$
BEGIN
  UPDATE "recorded_ledger".sagas
  SET status = p_status, output = p_output, failure = p_failure, ended_at = clock_timestamp(),
      due_at = (SELECT clock_timestamp() FROM "recorded_ledger".steps s WHERE s.saga_id = saga.id AND "recorded_ledger".needs_care(s) LIMIT 1)
  WHERE id = saga.id RETURNING * INTO saga;
  IF saga.owner IS NOT NULL THEN DELETE FROM "recorded_ledger".reads WHERE saga_id = saga.id; END IF;
  -- A reversal that was put back after lost commits has waited for this completion, and now needs a visit to start it.
  IF saga.flagged_at IS NOT NULL OR saga.reversing THEN PERFORM "recorded_ledger".reflag(saga.id); END IF;
  IF saga.locks IS NOT NULL AND NOT saga.reversing THEN PERFORM "recorded_ledger".release_locks(saga.id); END IF;
  -- Only now is it certain which of its calls the ledger will never have.
  IF saga.lost IS NOT NULL AND "recorded_ledger".losses() > 0 THEN PERFORM "recorded_ledger".raise_notice('lost-commits', saga.id, '{}'); END IF;
  RETURN saga;
END $$;


--
-- Name: enter(integer, text, boolean, integer, boolean, text[], boolean); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.enter(p_version integer, p_id text, p_own boolean, p_unread_ms integer DEFAULT NULL::integer, p_is_plain boolean DEFAULT false, p_marks text[] DEFAULT NULL::text[], p_is_synchronous boolean DEFAULT false) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  l "recorded_ledger".ledger;
  ignored text;
  known text[];
  has_moved boolean := false;
  is_changed boolean := false;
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
  ignored := set_config('stepkey.losses', l.losses::text, true);

  IF p_own AND l.server <> "recorded_ledger".server() THEN
    IF current_setting('transaction_read_only') = 'off' AND has_table_privilege('"recorded_ledger".ledger', 'UPDATE') THEN
      -- Read again under the lock, so that only one of many callers declares the loss.
      SELECT * INTO l FROM "recorded_ledger".ledger FOR UPDATE;
      has_moved := l.home <> "recorded_ledger".home();
      is_changed := true;
      IF has_moved THEN
        -- Recovery to a point in time also changes only the timeline, but it leaves a gap since the last mark.
        PERFORM "recorded_ledger".declare_loss(CASE
          WHEN left(l.home, -8) = left("recorded_ledger".home(), -8) AND max(left_at) > "recorded_ledger".ms(clock_timestamp()) - 300000
          THEN 'failed-over' ELSE 'moved' END, NULL, NULL, NULL) FROM "recorded_ledger".marks;
      END IF;
      UPDATE "recorded_ledger".ledger SET home = "recorded_ledger".home(), server = "recorded_ledger".server();
    END IF;
  END IF;

  IF p_marks IS NOT NULL THEN
    FOREACH known SLICE 1 IN ARRAY p_marks LOOP
      CONTINUE WHEN EXISTS (SELECT FROM "recorded_ledger".marks WHERE stream = known[1]::uuid AND mark >= known[2]::bigint);
      -- check_in deletes old marks.
      CONTINUE WHEN known[3]::float8 < "recorded_ledger".ms(clock_timestamp()) - 86400000;
      PERFORM "recorded_ledger".declare_loss('went-back', known[3]::float8, NULL, NULL);
      is_changed := true;
    END LOOP;
  END IF;

  IF has_moved AND p_is_synchronous THEN PERFORM "recorded_ledger".clear_failover(); END IF;
  IF is_changed THEN PERFORM set_config('stepkey.losses', losses::text, true) FROM "recorded_ledger".ledger; END IF;
  RETURN true;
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
    SELECT * INTO irreversible, unsettled FROM "recorded_ledger".irreversibles(p_id, NULL, p_failure ? 'pastPivot');
    -- The list may be empty, since a saga's own pivot is no row.
    IF saga.pivoted_at IS NOT NULL AND NOT p_failure ? 'pastPivot' THEN irreversible := coalesce(irreversible, '[]'); END IF;
    IF irreversible IS NOT NULL THEN
      -- A person's stop that overrules the pivot is not taken back by a cancel that does not.
      UPDATE "recorded_ledger".sagas SET failure = CASE WHEN failure ? 'pastPivot' AND NOT p_failure ? 'pastPivot' THEN failure END
      WHERE id = p_id RETURNING * INTO saga;
    ELSIF unsettled IS NOT NULL THEN
      UPDATE "recorded_ledger".sagas SET failure = coalesce(failure, p_failure), due_at = least(due_at, clock_timestamp())
      WHERE id = p_id RETURNING * INTO saga;
    ELSE
      -- A saga that has left quarantine can be running again, with the reversal that followed its first ending.
      UPDATE "recorded_ledger".sagas SET status = 'compensating', failure = coalesce(failure, p_failure), reversing = false
      WHERE id = p_id RETURNING * INTO saga;
      PERFORM "recorded_ledger".reflag(p_id);
    END IF;
  END IF;
  RETURN json_build_object('saga', "recorded_ledger".saga_json(saga), 'irreversible', irreversible, 'unsettled', unsettled);
END $$;


--
-- Name: free_children(text[]); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.free_children(p_ids text[]) RETURNS void
    LANGUAGE sql
    AS $$
  UPDATE "recorded_ledger".sagas SET dispatch = dispatch || '{"outlivesParent": true}' WHERE id = ANY ("recorded_ledger".children_of(p_ids))
$$;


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
-- Name: has_live_ancestor(recorded_ledger.sagas); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.has_live_ancestor(saga recorded_ledger.sagas) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  WHILE saga.dispatch ? 'parent' LOOP
    SELECT * INTO saga FROM "recorded_ledger".sagas WHERE id = saga.dispatch#>>'{parent,id}';
    IF FOUND AND (saga.ended_at IS NULL OR saga.reversing) THEN RETURN true; END IF;
  END LOOP;
  RETURN false;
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
-- Name: hold_ancestors(recorded_ledger.sagas); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.hold_ancestors(p_child recorded_ledger.sagas) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := p_child;
  call_key uuid;
  call "recorded_ledger".steps;
  ids text[] := '{}';
BEGIN
  WHILE saga.dispatch ? 'parent' LOOP
    call_key := saga.dispatch#>>'{parent,key}';
    saga := "recorded_ledger".lock_saga(saga.dispatch#>>'{parent,id}');
    SELECT * INTO call FROM "recorded_ledger".steps WHERE key = call_key;
    IF saga.status IN ('compensating', 'compensated') OR call.state = 'failed' OR "recorded_ledger".is_cut_off(saga.id, call.terms) THEN
      PERFORM "recorded_ledger".fence_saga(p_child.id, '{"code": "cancelled", "message": "Its parent has given it up.", "pastPivot": true}');
      RETURN NULL;
    END IF;
    IF saga.id IS NULL OR (call.key IS NULL AND saga.status = 'running') THEN RETURN NULL; END IF;
    ids := ids || saga.id;
  END LOOP;
  RETURN ids;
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
  objects text := concat_ws('/', nullif(current_setting('neon.timeline_id', true), ''),
    (SELECT oid FROM pg_database WHERE datname = current_database()), '"recorded_ledger".ledger'::regclass::oid);
BEGIN
  -- The name of the WAL file has the timeline at once. pg_control_checkpoint() has it only after a checkpoint.
  RETURN concat_ws('/', objects, (pg_control_system()).system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8));
EXCEPTION WHEN feature_not_supported OR insufficient_privilege OR object_not_in_prerequisite_state THEN
  -- Some hosted servers keep these to themselves.
  RETURN objects;
END $$;


--
-- Name: locks; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.locks (
    saga_id text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    arrived_at timestamp with time zone NOT NULL,
    taken_at timestamp with time zone,
    lapses_at timestamp with time zone,
    ticket bigint DEFAULT 0 NOT NULL,
    is_away boolean DEFAULT false NOT NULL,
    pace_ms double precision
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
-- Name: COLUMN locks.ticket; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.locks.ticket IS 'One more than that of the last in line at its arrival. It only tells about how many are ahead.';


--
-- Name: COLUMN locks.is_away; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.locks.is_away IS 'Its caller has stopped waiting. It has its place until that lapses, but nobody waits behind it.';


--
-- Name: COLUMN locks.pace_ms; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.locks.pace_ms IS 'How long those before it held the lock, erring on the short side.';


--
-- Name: in_line(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.in_line(p_scope text, p_name text) RETURNS SETOF recorded_ledger.locks
    LANGUAGE sql STABLE
    AS $$ SELECT * FROM "recorded_ledger".locks WHERE (scope, name) = (p_scope, p_name) AND taken_at IS NULL AND NOT is_away $$;


--
-- Name: index_references(text, uuid, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.index_references(p_saga text, p_key uuid, p_digests jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  INSERT INTO "recorded_ledger".digests SELECT digest::uuid, p_saga, p_key FROM jsonb_array_elements_text(p_digests) digest
  ON CONFLICT DO NOTHING;
END $$;


--
-- Name: irreversibles(text, text, boolean); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.irreversibles(p_saga text, p_path text, p_past_pivot boolean DEFAULT false, OUT landed json, OUT unsettled json) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
  -- Most sagas have no such step, and the search below is costly to set up.
  IF p_path IS NULL THEN
    PERFORM FROM "recorded_ledger".steps WHERE saga_id = p_saga AND (terms ? 'child' OR terms->>'undo' = 'irreversible') LIMIT 1;
    IF NOT FOUND THEN RETURN; END IF;
  END IF;
  SELECT json_agg(b) FILTER (WHERE kind = 'effect' OR (kind = 'pivot' AND NOT p_past_pivot)),
         CASE WHEN bool_or(kind = 'unsettled') THEN coalesce(
           json_agg(json_build_object('key', key, 'name', name, 'callId', "callId"))
             FILTER (WHERE kind = 'unsettled' AND "sagaId" = p_saga AND NOT starts_with(name, 'child:')), '[]') END
  INTO landed, unsettled FROM "recorded_ledger".barriers(p_saga, p_path) b;
END $$;


--
-- Name: irreversibles_below(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.irreversibles_below(p_id text, p_kind text) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM "recorded_ledger".steps WHERE saga_id = p_id AND terms ? 'child') THEN RETURN NULL; END IF;
  RETURN (SELECT json_agg(b) FROM (SELECT * FROM "recorded_ledger".barriers(p_id, NULL) WHERE "sagaId" <> p_id AND kind = p_kind LIMIT 100) b);
END $$;


--
-- Name: is_contested(text, uuid, uuid); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.is_contested(p_saga text, p_undoes uuid, p_replaces uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN EXISTS (SELECT FROM "recorded_ledger".replacers(p_undoes) WHERE state <> 'failed' OR progress ? 'late')
      OR EXISTS (SELECT FROM "recorded_ledger".steps s WHERE s.key = p_replaces AND (
           s.progress ? 'skipped' OR (SELECT bool_or(undoes = s.key) FROM "recorded_ledger".steps_of_call(p_saga, s.call_id))));
END $$;


--
-- Name: is_cut_off(text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.is_cut_off(p_saga text, p_terms jsonb) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  around text := p_terms->>'attempt';
BEGIN
  WHILE around IS NOT NULL LOOP
    IF EXISTS (SELECT FROM "recorded_ledger".attempts WHERE (saga_id, path) = (p_saga, around) AND failure IS NOT NULL) THEN RETURN true; END IF;
    around := "recorded_ledger".path_around(around);
  END LOOP;
  RETURN false;
END $$;


--
-- Name: is_flagged(recorded_ledger.sagas); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.is_flagged(saga recorded_ledger.sagas) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF saga.origin IS NOT NULL THEN RETURN false; END IF;
  IF saga.flagged_at IS NOT NULL THEN
    IF EXISTS (SELECT FROM "recorded_ledger".steps WHERE saga_id = saga.id AND attention IS NOT NULL) THEN RETURN true; END IF;
  END IF;
  RETURN "recorded_ledger".attention_of(saga) <> '[]';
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
-- Name: is_reversed(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.is_reversed(p_id text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN "recorded_ledger".reversed_calls(p_id) IS NOT NULL AND NOT EXISTS (
    SELECT FROM "recorded_ledger".steps s
    WHERE s.saga_id = p_id AND s.undoes IS NULL AND s.state = 'landed' AND s.terms->>'undo' <> 'none'
      AND s.key NOT IN (SELECT undoes FROM "recorded_ledger".steps WHERE saga_id = p_id AND undoes IS NOT NULL AND state = 'landed')
      AND (s.progress ? 'skipped' OR s.key IN (SELECT key FROM "recorded_ledger".standing(p_id))));
END $$;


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
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  t timestamptz := clock_timestamp();
BEGIN
  INSERT INTO "recorded_ledger".locks (saga_id, scope, name, arrived_at, lapses_at, ticket)
  SELECT p_id, p_scope, wanted, t, p_lapses_at,
         coalesce((SELECT ticket + 1 FROM "recorded_ledger".in_line(p_scope, wanted) ORDER BY arrived_at DESC, saga_id DESC LIMIT 1), 0)
  FROM unnest(p_names) wanted ORDER BY wanted
  ON CONFLICT (saga_id, name) DO UPDATE SET lapses_at = p_lapses_at, is_away = false WHERE p_lapses_at IS NOT NULL;
END $$;


--
-- Name: keep_place(uuid, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.keep_place(p_key uuid, p_back_by double precision) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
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
-- Name: keep_reads(text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.keep_reads(p_saga text, p_reads jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  INSERT INTO "recorded_ledger".reads SELECT p_saga, one->>'digest', one->>'reply' FROM jsonb_array_elements(p_reads) one
  ON CONFLICT DO NOTHING;
END $$;


--
-- Name: kept_for(boolean, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.kept_for(p_expired boolean, p_dispatch jsonb) RETURNS double precision
    LANGUAGE sql IMMUTABLE
    AS $$
  SELECT CASE WHEN p_expired THEN -3 WHEN p_dispatch ? 'parent' AND NOT p_dispatch ? 'outlivesParent' THEN -2
              ELSE coalesce((p_dispatch->'keepMs')::float8, -1) END
$$;


--
-- Name: lapse_time(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.lapse_time() RETURNS timestamp with time zone
    LANGUAGE sql
    AS $$ SELECT clock_timestamp() + interval '5 seconds' $$;


--
-- Name: leave_mark(uuid, bigint); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.leave_mark(p_stream uuid, p_mark bigint) RETURNS double precision
    LANGUAGE plpgsql
    AS $$
DECLARE
  t float8;
BEGIN
  IF pg_current_xact_id_if_assigned() IS NULL OR current_setting('synchronous_commit') = 'off' THEN RETURN NULL; END IF;
  t := "recorded_ledger".ms(clock_timestamp());
  UPDATE "recorded_ledger".marks SET mark = p_mark, left_at = t WHERE stream = p_stream;
  IF NOT FOUND THEN INSERT INTO "recorded_ledger".marks VALUES (p_stream, p_mark, t); END IF;
  RETURN t;
END $$;


--
-- Name: let_go(text, uuid, jsonb, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.let_go(p_saga text, p_owner uuid, p_reads jsonb, p_cause text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  PERFORM "recorded_ledger".lock_saga(id) FROM "recorded_ledger".sagas WHERE id = p_saga AND owner = p_owner AND NOT started AND ended_at IS NULL;
  UPDATE "recorded_ledger".sagas
  SET lease_until = NULL, due_at = clock_timestamp(), dispatch = coalesce(dispatch, '{}') || jsonb_build_object('handedOver', p_cause)
  WHERE id = p_saga AND owner = p_owner AND NOT started AND ended_at IS NULL;
  IF NOT FOUND THEN RETURN false; END IF;
  PERFORM "recorded_ledger".keep_reads(p_saga, p_reads);
  RETURN true;
END $$;


--
-- Name: lift_blocks(text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.lift_blocks(p_saga text, p_like jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF NOT EXISTS (
    SELECT FROM "recorded_ledger".blocks b JOIN "recorded_ledger".sagas saga ON saga.id = b.saga_id
    WHERE b.saga_id = p_saga AND ("recorded_ledger".block_is_like(b, p_like) OR NOT "recorded_ledger".block_counts(b, saga))) THEN
    RETURN false;
  END IF;
  UPDATE "recorded_ledger".sagas SET version = version + 1 WHERE id = p_saga AND "recorded_ledger".commit_durably();
  DELETE FROM "recorded_ledger".blocks b WHERE saga_id = p_saga AND "recorded_ledger".block_is_like(b, p_like);
  PERFORM "recorded_ledger".reflag(p_saga);
  RETURN true;
END $$;


--
-- Name: line_head(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.line_head(p_scope text, p_name text) RETURNS SETOF recorded_ledger.locks
    LANGUAGE sql STABLE
    AS $$
  SELECT * FROM "recorded_ledger".locks WHERE (scope, name) = (p_scope, p_name) AND taken_at IS NOT NULL
  UNION ALL (SELECT * FROM "recorded_ledger".in_line(p_scope, p_name) ORDER BY arrived_at, saga_id LIMIT 1) LIMIT 1
$$;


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
    'inFlight', (SELECT count(*) FROM "recorded_ledger".receiver_usage WHERE (name, scope) = (r.name, r.scope) AND until > t AND kind <> 'rate'),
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
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
  SELECT coalesce(json_agg(json_build_object(
    'name', own.name,
    'holder', (SELECT saga_id FROM "recorded_ledger".locks l WHERE (l.scope, l.name) = (own.scope, own.name) AND taken_at IS NOT NULL),
    'waiting', ARRAY(SELECT saga_id FROM "recorded_ledger".in_line(own.scope, own.name) ORDER BY arrived_at, saga_id LIMIT 20))
    ORDER BY own.name), '[]')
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
BEGIN
  RETURN (
    SELECT jsonb_build_object('from', min((lost->>'from')::float8), 'to', max((lost->>'to')::float8), 'undo', true)
    FROM (
      -- It may have made calls that the ledger does not list.
      SELECT saga.lost
      -- The saga may be the repeat of one that was lost whole, and had no workflow.
      UNION ALL SELECT jsonb_build_object('from', lost_from, 'to', lost_to) FROM "recorded_ledger".losses
      WHERE NOT is_cleared AND careful_until > "recorded_ledger".ms(clock_timestamp()) AND (p_terms->>'watchMs')::float8 > 0
      -- The reconciler undoes a late effect, and has no history.
      UNION ALL SELECT progress->'lost' FROM "recorded_ledger".steps WHERE key = p_undoes AND progress ? 'late'
      -- The retry that this row comes of may be an operator's repeat of one that was lost.
      UNION ALL SELECT progress->'lost' FROM "recorded_ledger".steps
      WHERE saga_id = saga.id AND name = p_name AND call_id = p_call_id AND undoes IS NOT DISTINCT FROM p_undoes
        AND progress->'lost' ? 'retry'
    ) causes (lost) HAVING count(lost) > 0);
END $$;


--
-- Name: mark_told(text, text, text, double precision, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.mark_told(p_saga text, p_reason text, p_step text, p_since double precision, p_told jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  PERFORM FROM "recorded_ledger".sagas WHERE id = p_saga FOR NO KEY UPDATE;
  UPDATE "recorded_ledger".blocks SET told = greatest(told, p_told)
  WHERE saga_id = p_saga AND facts->>'reason' = p_reason AND facts->>'step' IS NOT DISTINCT FROM p_step AND since = p_since;
  RETURN FOUND;
END $$;


--
-- Name: may_claim(recorded_ledger.sagas, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.may_claim(saga recorded_ledger.sagas, p_claim jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  terms jsonb := p_claim->'terms';
BEGIN
  IF NOT "recorded_ledger".may_send(saga, NULL, terms) THEN RETURN false; END IF;
  IF terms ? 'replaces' THEN
    IF "recorded_ledger".is_contested(saga.id, NULL, (terms->>'replaces')::uuid) THEN RETURN false; END IF;
  END IF;
  IF saga.locks IS NOT NULL THEN
    IF "recorded_ledger".ahead_of(saga) > 0 THEN RETURN false; END IF;
  END IF;
  RETURN "recorded_ledger".losses() = 0 OR "recorded_ledger".lost_send(saga, p_claim->>'name', p_claim->>'callId', NULL, terms) IS NULL;
END $$;


--
-- Name: may_send(recorded_ledger.sagas, uuid, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.may_send(saga recorded_ledger.sagas, p_undoes uuid, p_terms jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF p_undoes IS NOT NULL THEN
    RETURN EXISTS (SELECT FROM "recorded_ledger".steps s WHERE s.key = p_undoes AND "recorded_ledger".is_our_effect(s));
  END IF;
  IF saga.status <> 'running' OR (p_terms ? 'attempt' AND "recorded_ledger".is_cut_off(saga.id, p_terms)) THEN RETURN false; END IF;
  IF p_terms->>'undo' = 'irreversible' THEN
    -- A stop is waiting to learn whether such a step has landed, and another send could overtake it.
    IF saga.failure IS NOT NULL THEN RETURN false; END IF;
    IF saga.dispatch ? 'parent' THEN RETURN "recorded_ledger".hold_ancestors(saga) IS NOT NULL; END IF;
  END IF;
  RETURN saga.id IS NOT NULL;
END $$;


--
-- Name: move_attempt(text, text, double precision, boolean, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.move_attempt(p_saga text, p_path text, p_timeout_ms double precision, p_ends boolean, p_failure jsonb) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_saga);
  attempt "recorded_ledger".attempts;
  irreversible json;
  unsettled json;
  standing json;
  given_up text[];
  asked uuid[];
  call_ids text[];
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> 'running' THEN RETURN json_build_object('saga', "recorded_ledger".saga_json(saga)); END IF;
  IF "recorded_ledger".is_cut_off(p_saga, jsonb_build_object('attempt', "recorded_ledger".path_around(p_path))) THEN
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
    given_up := ARRAY(SELECT id FROM "recorded_ledger".decisions
                      WHERE saga_id = p_saga AND kind = 'drop' AND "recorded_ledger".is_within(outcome->>'attempt', p_path));
    IF given_up <> '{}' THEN
      SELECT array_agg(key), array_agg(call_id) INTO asked, call_ids FROM "recorded_ledger".steps
      WHERE saga_id = p_saga AND "recorded_ledger".call_digest(name, call_id) = ANY (given_up) AND undoes IS NULL AND state = 'landed'
        AND "recorded_ledger".is_within(terms->>'attempt', p_path) IS NOT TRUE;
    END IF;
    SELECT json_agg("recorded_ledger".row_ref(s)) FILTER (WHERE state = 'open'), call_ids || array_agg(call_id) INTO unsettled, call_ids
    FROM "recorded_ledger".steps_within(p_saga, p_path) s;
    -- OFFSET keeps this one probe for each id.
    SELECT json_agg("recorded_ledger".row_ref(s) ORDER BY s.position DESC) INTO standing
    FROM (SELECT DISTINCT unnest(call_ids)) ids (id),
         LATERAL (SELECT * FROM "recorded_ledger".standing(p_saga) WHERE call_id COLLATE "C" = ids.id OFFSET 0) s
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
-- Name: next_round(recorded_ledger.receiver_tallies, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.next_round(tally recorded_ledger.receiver_tallies, p_saga_scope text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN 1 + greatest(
    tally.round,
    (SELECT round FROM "recorded_ledger".places_from(tally.name, tally.scope, tally.round, tally.used_at) ORDER BY round, arrived_at, key LIMIT 1),
    (SELECT round FROM "recorded_ledger".receiver_line WHERE (name, saga_scope) = (tally.name, p_saga_scope) AND round >= tally.round
     ORDER BY round DESC LIMIT 1));
END $$;


--
-- Name: note_request(recorded_ledger.receivers, double precision, double precision, double precision, jsonb, double precision, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.note_request(INOUT r recorded_ledger.receivers, t double precision, p_admitted_at double precision, p_ended_at double precision, p_health jsonb, p_slow_ms double precision, p_answered text) RETURNS recorded_ledger.receivers
    LANGUAGE plpgsql
    AS $$
DECLARE
  was "recorded_ledger".receivers := r;
BEGIN
  UPDATE "recorded_ledger".receivers
  SET health = coalesce(p_health, health), version = version + (p_health IS NOT NULL)::integer,
      slowed_until = greatest(slowed_until, t + nullif(p_slow_ms, 0)),
      failed_at = CASE WHEN p_answered IS NULL THEN greatest(failed_at, t, p_ended_at) ELSE failed_at END,
      send_answered_at = greatest(send_answered_at, CASE WHEN p_answered = 'send' THEN p_admitted_at END),
      any_answered_at = greatest(any_answered_at, CASE WHEN p_answered IS NOT NULL THEN p_admitted_at END),
      notice = CASE WHEN coalesce(p_health, health) ? 'down' THEN notice END
  WHERE (name, scope) = (was.name, was.scope) RETURNING * INTO r;

  IF was.health ? 'down' AND NOT p_health ? 'down' THEN
    PERFORM "recorded_ledger".hasten_line(was.name);
    -- Locked first, so that of two scopes that come back together, the second sees that it is the last.
    UPDATE "recorded_ledger".sagas SET version = version + 1 WHERE id = was.notice;
    PERFORM "recorded_ledger".end_saga(saga, 'completed', NULL, NULL) FROM "recorded_ledger".sagas saga
    WHERE id = was.notice AND ended_at IS NULL
      AND NOT EXISTS (SELECT FROM "recorded_ledger".receivers WHERE name = was.name AND notice = was.notice);
  END IF;
END $$;


--
-- Name: open_tally(text, jsonb, boolean); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.open_tally(p_scope text, p_terms jsonb, p_applies boolean, OUT r recorded_ledger.receivers, OUT tally recorded_ledger.receiver_tallies) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
  wanted text := p_terms->>'name';
  t float8;
  longer_ms float8;
BEGIN
  LOOP
    SELECT * INTO r FROM "recorded_ledger".receivers WHERE (name, scope) = (wanted, p_scope) FOR NO KEY UPDATE;
    EXIT WHEN FOUND;
    PERFORM "recorded_ledger".add_receiver(p_scope, p_terms);
  END LOOP;
  SELECT * INTO tally FROM "recorded_ledger".receiver_tallies WHERE (name, scope) = (wanted, p_scope) ORDER BY number DESC LIMIT 1;
  t := "recorded_ledger".ms(clock_timestamp());

  -- Each request is judged by its own process's definition.
  IF p_applies AND p_terms <> r.terms THEN
    longer_ms := coalesce((p_terms#>>'{rate,perMs}')::float8, 0) - coalesce((r.terms#>>'{rate,perMs}')::float8, 0);
    UPDATE "recorded_ledger".receiver_usage SET until = until + longer_ms
    WHERE (name, scope) = (wanted, p_scope) AND until >= tally.used_at AND kind = 'rate' AND longer_ms <> 0;
    tally.used_at := tally.used_at + least(longer_ms, 0);
    -- Those at the front of the line may sleep until the old limit would have had room. None is kept for them meanwhile.
    UPDATE "recorded_ledger".receiver_line SET back_by = least(back_by, seen_at + 1500) WHERE key = ANY (ARRAY(
      SELECT key FROM "recorded_ledger".receiver_line WHERE (name, scope) = (wanted, p_scope) AND is_front AND back_by > t
        AND (p_terms->'rate', p_terms->'concurrency') <> (r.terms->'rate', r.terms->'concurrency') FOR UPDATE SKIP LOCKED));
    UPDATE "recorded_ledger".receivers SET terms = p_terms WHERE (name, scope) = (wanted, p_scope) RETURNING * INTO r;
  END IF;

  WITH gone AS (
    DELETE FROM "recorded_ledger".receiver_usage WHERE (name, scope) = (wanted, p_scope) AND until BETWEEN tally.used_at AND t
    RETURNING kind, amount)
  SELECT t, tally.slots - count(*) FILTER (WHERE kind <> 'rate'), tally.probes - count(*) FILTER (WHERE kind = 'probe'),
         tally.requests - coalesce(sum(amount) FILTER (WHERE kind = 'rate'), 0)
  INTO tally.used_at, tally.slots, tally.probes, tally.requests FROM gone;
END $$;


--
-- Name: outlived(text, double precision, integer); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.outlived(p_queue text, p_default_ms double precision, p_limit integer) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
DECLARE
  ids text[] := '{}';
  keep float8 := -1;
BEGIN
  WHILE keep IS NOT NULL AND cardinality(ids) < p_limit LOOP
    ids := ids || ARRAY(
      SELECT id FROM "recorded_ledger".sagas
      WHERE queue = p_queue AND due_at IS NULL AND "recorded_ledger".kept_for(expired, dispatch) = keep
        AND ended_at < now() - CASE keep WHEN -1 THEN p_default_ms ELSE keep END * interval '1 ms'
      ORDER BY ended_at LIMIT p_limit - cardinality(ids) FOR UPDATE SKIP LOCKED);
    keep := (SELECT "recorded_ledger".kept_for(expired, dispatch) FROM "recorded_ledger".sagas
             WHERE queue = p_queue AND due_at IS NULL AND "recorded_ledger".kept_for(expired, dispatch) > keep ORDER BY 1 LIMIT 1);
  END LOOP;
  RETURN ids;
END $$;


--
-- Name: path_around(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.path_around(p_path text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT left(p_path, -nullif(strpos(reverse(p_path), '/'), 0)) $$;


--
-- Name: pivot_saga(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.pivot_saga(p_id text) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_id);
  ancestors text[];
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  IF saga.status <> 'running' THEN RETURN 'fenced'; END IF;
  -- A cancel came first, and is waiting to learn whether an irreversible step has landed.
  IF saga.failure IS NOT NULL THEN RETURN 'held'; END IF;
  ancestors := "recorded_ledger".hold_ancestors(saga);
  IF ancestors IS NULL THEN RETURN 'held'; END IF;
  UPDATE "recorded_ledger".sagas SET pivoted_at = clock_timestamp() WHERE id = ANY (ancestors || p_id) AND pivoted_at IS NULL;
  RETURN 'pivoted';
END $$;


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
    is_front boolean NOT NULL,
    ticket bigint DEFAULT 0 NOT NULL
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
-- Name: COLUMN receiver_line.ticket; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_line.ticket IS 'One more than that of the place before it at its arrival. It only tells about how many are ahead.';


--
-- Name: places_from(text, text, bigint, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.places_from(p_name text, p_scope text, p_round bigint, t double precision) RETURNS SETOF recorded_ledger.receiver_line
    LANGUAGE sql STABLE
    AS $$ SELECT * FROM "recorded_ledger".receiver_line WHERE (name, scope) = (p_name, p_scope) AND round >= p_round AND back_by > 0 AND (back_by > t) IS TRUE $$;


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
-- Name: put_block(text, text, text, jsonb, jsonb, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.put_block(p_saga text, p_kind text, p_subject text, p_call jsonb, p_facts jsonb, p_print text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas;
  b "recorded_ledger".blocks := ROW(p_saga, coalesce(p_facts#>>'{run,id}', ''), p_kind, p_subject, p_call, p_facts, p_print, 0, NULL, NULL);
BEGIN
  SELECT * INTO saga FROM "recorded_ledger".sagas WHERE id = p_saga;
  IF NOT FOUND THEN RETURN NULL; END IF;
  IF b.run_id <> '' AND NOT "recorded_ledger".block_counts(b, saga) THEN b.insists := saga.status; END IF;
  -- A codec may give other bytes for the same detail, so the print stands for it.
  IF NOT "recorded_ledger".block_counts(b, saga) OR EXISTS (
    SELECT FROM "recorded_ledger".blocks WHERE (saga_id, run_id, kind, subject) = (p_saga, b.run_id, p_kind, p_subject)
      AND (call, facts - 'detail', print, insists) IS NOT DISTINCT FROM (p_call, p_facts - 'detail', p_print, b.insists)) THEN
    RETURN false;
  END IF;
  -- These two say why a saga is not recovered after lost commits, so they cannot wait until it is.
  IF p_kind IN ('workers', 'quarantine') THEN
    UPDATE "recorded_ledger".sagas SET version = version + 1 WHERE id = p_saga AND "recorded_ledger".commit_durably() RETURNING * INTO saga;
  -- A notice has just been inserted, perhaps by enter itself.
  ELSIF p_kind <> 'notice' THEN
    saga := "recorded_ledger".lock_saga(p_saga);
  END IF;

  -- It is no news if a person has the same attention already, from this request or from another.
  SELECT since, told INTO b.since, b.told FROM "recorded_ledger".blocks same
  WHERE saga_id = p_saga AND (run_id IN (b.run_id, '') OR b.run_id = '') AND facts->>'reason' = p_facts->>'reason'
    AND (facts->>'step' IS NOT DISTINCT FROM p_facts->>'step' OR (subject = p_subject AND NOT facts ? 'step'))
    AND (subject <> p_subject OR (print = p_print) IS NOT FALSE) AND "recorded_ledger".block_counts(same, saga)
  ORDER BY since LIMIT 1;
  b.since := coalesce(b.since, "recorded_ledger".ms(clock_timestamp()));
  INSERT INTO "recorded_ledger".blocks SELECT b.* ON CONFLICT (saga_id, run_id, kind, subject)
  DO UPDATE SET (call, facts, print, since, told, insists) = (b.call, b.facts, b.print, b.since, b.told, b.insists);
  PERFORM "recorded_ledger".reflag(p_saga);
  RETURN true;
END $$;


--
-- Name: raise_notice(text, text, jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.raise_notice(p_reason text, p_key text, p_facts jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
  notice text := 'ledger:' || p_reason || '/' || p_key;
BEGIN
  INSERT INTO "recorded_ledger".sagas (id, scope, name, key, queue, fingerprint, started, checked)
  SELECT notice, '', 'ledger:' || p_reason, p_key, 'ledger:', '', true, losses
  FROM "recorded_ledger".ledger ON CONFLICT (id) DO NOTHING;
  IF FOUND THEN
    PERFORM "recorded_ledger".put_block(notice, 'notice', '', NULL, p_facts || jsonb_build_object('reason', p_reason), NULL);
  END IF;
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
    'key', (SELECT key FROM "recorded_ledger".steps_of_call(p_saga, p_call_id) WHERE name = p_name AND undoes IS NULL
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
    'barriers', "recorded_ledger".irreversibles_below(p_id, 'effect'),
    'unsettledBelow', CASE WHEN saga.status = 'running' THEN "recorded_ledger".irreversibles_below(p_id, 'unsettled') END,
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
    'losses', ARRAY(
      SELECT json_build_object('number', number, 'from', lost_from, 'to', lost_to, 'isCleared', is_cleared)
      FROM "recorded_ledger".losses ORDER BY number))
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
      'step', "recorded_ledger".step_json(s) || jsonb_build_object(
        'input', s.input, 'output', s.output, 'fixedInput', s.fixed_input, 'fixedOutput', s.fixed_output))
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
DECLARE
  saga "recorded_ledger".sagas;
BEGIN
  -- The lock comes first, so that what is read below cannot be overtaken.
  SELECT * INTO saga FROM "recorded_ledger".sagas WHERE id = p_id FOR NO KEY UPDATE;
  DELETE FROM "recorded_ledger".blocks b WHERE saga_id = p_id AND NOT "recorded_ledger".block_counts(b, saga);
  UPDATE "recorded_ledger".sagas
  SET due_at = least(due_at, clock_timestamp()),
      flagged_at = to_timestamp(least(
        (SELECT min(since) FROM "recorded_ledger".blocks WHERE saga_id = p_id),
        (SELECT min((s.attention->>'since')::float8) FROM "recorded_ledger".steps s WHERE s.saga_id = p_id)) / 1000)
  WHERE id = p_id;
END $$;


--
-- Name: refused(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.refused(p_id text) RETURNS SETOF uuid
    LANGUAGE sql STABLE
    AS $$
  SELECT s.key FROM "recorded_ledger".standing(p_id) s
  WHERE s.key::text IN (SELECT id FROM "recorded_ledger".decisions WHERE saga_id = p_id AND kind = 'not-reversed')
$$;


--
-- Name: release_locks(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.release_locks(p_id text) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  freed "recorded_ledger".locks;
  next_id text;
BEGIN
  FOR freed IN DELETE FROM "recorded_ledger".locks WHERE saga_id = p_id RETURNING * LOOP
    SELECT saga_id INTO next_id FROM "recorded_ledger".in_line(freed.scope, freed.name) ORDER BY arrived_at, saga_id LIMIT 1;
    CONTINUE WHEN next_id IS NULL;
    UPDATE "recorded_ledger".sagas SET due_at = least(due_at, clock_timestamp())
    WHERE id = (SELECT id FROM "recorded_ledger".sagas WHERE id = next_id FOR NO KEY UPDATE SKIP LOCKED);
    CONTINUE WHEN freed.taken_at IS NULL;
    -- It rises slowly, so that one slow holder does not send the whole line to sleep.
    UPDATE "recorded_ledger".locks
    SET pace_ms = least(greatest("recorded_ledger".ms(clock_timestamp()) - "recorded_ledger".ms(freed.taken_at), 0), coalesce(freed.pace_ms, 0) * 1.5 + 100)
    WHERE (saga_id, name) = (
      SELECT saga_id, name FROM "recorded_ledger".locks WHERE (saga_id, name) = (next_id, freed.name) FOR UPDATE SKIP LOCKED);
  END LOOP;
END $$;


--
-- Name: renew_pass(text, text, jsonb, uuid, integer, double precision, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.renew_pass(p_name text, p_scope text, p_terms jsonb, p_token uuid, p_requests integer, p_start_ms double precision, p_run_ms double precision) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  state record := "recorded_ledger".open_tally(p_scope, p_terms, false);
  r "recorded_ledger".receivers := state.r;
  tally "recorded_ledger".receiver_tallies := state.tally;
  t float8 := tally.used_at;
  counts_until float8 := t + p_start_ms + (r.terms#>>'{rate,perMs}')::float8;
  is_counted boolean := EXISTS (SELECT FROM "recorded_ledger".receiver_usage WHERE (token, kind) = (p_token, 'rate'));
  is_renewed boolean;
BEGIN
  UPDATE "recorded_ledger".receiver_usage SET until = t + coalesce(p_start_ms, 0) + p_run_ms
  WHERE token = p_token AND kind <> 'rate'
    AND (counts_until IS NULL OR is_counted OR tally.requests + p_requests <= (r.terms#>>'{rate,limit}')::integer);
  is_renewed := FOUND;
  IF is_renewed AND counts_until IS NOT NULL THEN
    INSERT INTO "recorded_ledger".receiver_usage AS u VALUES (p_token, 'rate', p_name, p_scope, p_requests, t, counts_until)
    ON CONFLICT (token, kind) DO UPDATE SET until = greatest(u.until, counts_until);
    IF NOT is_counted THEN tally.requests := tally.requests + p_requests; END IF;
  END IF;
  PERFORM "recorded_ledger".close_tally(tally);
  RETURN is_renewed;
END $$;


--
-- Name: replacers(uuid); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.replacers(p_key uuid) RETURNS SETOF recorded_ledger.steps
    LANGUAGE sql STABLE
    AS $$ SELECT * FROM "recorded_ledger".steps WHERE terms ? 'replaces' AND terms->>'replaces' = p_key::text $$;


--
-- Name: return_passes(recorded_ledger.receivers, recorded_ledger.receiver_tallies, json); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.return_passes(INOUT r recorded_ledger.receivers, INOUT tally recorded_ledger.receiver_tallies, p_returned json, OUT stale uuid[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
  t float8 := tally.used_at;
  per float8 := r.terms#>>'{rate,perMs}';
  pass record;
  tokens uuid[];
  counted "recorded_ledger".receiver_usage[] := '{}';
  last integer := 0;
  ends float8;
BEGIN
  FOR pass IN SELECT * FROM json_to_recordset(p_returned) AS (
    token uuid, requests integer, "admittedAt" float8, "arrivedAt" float8,
    version integer, health jsonb, "slowMs" float8, answered text, "endedAt" float8
  ) LOOP
    IF pass.version <> r.version THEN
      stale := stale || pass.token;
      CONTINUE;
    END IF;
    tokens := tokens || pass.token;
    CONTINUE WHEN pass.requests = 0;
    tally.pace_ms := coalesce(0.8 * tally.pace_ms + 0.2 * (t - pass."admittedAt"), t - pass."admittedAt");
    IF pass.health IS NOT NULL OR (pass.version IS NOT NULL AND pass.answered IS NULL)
       OR r.failed_at >= (CASE pass.answered WHEN 'send' THEN r.send_answered_at WHEN 'other' THEN r.any_answered_at END) THEN
      r := "recorded_ledger".note_request(r, t, pass."admittedAt", pass."endedAt", pass.health, pass."slowMs", pass.answered);
    END IF;

    -- With no rate they are kept until the next call, which may bring one.
    ends := coalesce(least(t, pass."arrivedAt") + per, t);
    CONTINUE WHEN ends <= t AND per IS NOT NULL;
    IF counted[last].until IS DISTINCT FROM ends THEN
      last := last + 1;
      counted[last] := ROW(pass.token, 'rate', r.name, r.scope, 0, ends - coalesce(per, 0), ends);
    END IF;
    counted[last].amount := counted[last].amount + pass.requests;
    tally.requests := tally.requests + pass.requests;
  END LOOP;

  WITH gone AS (DELETE FROM "recorded_ledger".receiver_usage WHERE token = ANY (tokens) RETURNING kind, amount)
  SELECT tally.slots - count(*) FILTER (WHERE kind <> 'rate'), tally.probes - count(*) FILTER (WHERE kind = 'probe'),
         tally.requests - coalesce(sum(amount) FILTER (WHERE kind = 'rate'), 0)
  INTO tally.slots, tally.probes, tally.requests FROM gone;
  INSERT INTO "recorded_ledger".receiver_usage SELECT * FROM unnest(counted);
END $$;


--
-- Name: reverse_saga(text, uuid[], boolean); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.reverse_saga(p_id text, p_keys uuid[], p_accepted boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas := "recorded_ledger".lock_saga(p_id);
BEGIN
  IF saga.id IS NULL THEN RETURN NULL; END IF;
  INSERT INTO "recorded_ledger".decisions AS d (saga_id, kind, id, outcome)
  SELECT DISTINCT p_id, 'reverse', key, CASE WHEN p_accepted THEN 'true' ELSE '"asked"' END::jsonb FROM unnest(p_keys) key
  ON CONFLICT (saga_id, kind, id) DO UPDATE SET outcome = 'true' WHERE p_accepted AND d.outcome <> 'true';
  IF NOT FOUND THEN RETURN false; END IF;

  DELETE FROM "recorded_ledger".decisions WHERE saga_id = p_id AND kind = 'not-reversed' AND id = ANY (p_keys::text[]);
  UPDATE "recorded_ledger".sagas SET reversing = true WHERE id = p_id;
  PERFORM "recorded_ledger".reflag(p_id), "recorded_ledger".join_line(p_id, saga.scope, saga.locks, NULL);
  RETURN true;
END $$;


--
-- Name: reversed_calls(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.reversed_calls(p_id text) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM "recorded_ledger".decisions WHERE saga_id = p_id AND kind = 'reverse') THEN RETURN NULL; END IF;
  RETURN (
    SELECT json_agg(json_build_object('step', s.name, 'id', s.call_id) ORDER BY s.position) FROM "recorded_ledger".steps s
    WHERE s.saga_id = p_id
      AND s.key::text IN (SELECT id FROM "recorded_ledger".decisions WHERE saga_id = p_id AND kind = 'reverse')
      AND s.key IN (SELECT undoes FROM "recorded_ledger".steps WHERE saga_id = p_id AND state = 'landed'));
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
    WHERE id IN (SELECT notice FROM "recorded_ledger".receivers WHERE name = r.name) AND ended_at IS NULL
      AND "recorded_ledger".ms(created_at) > t - 600000 LIMIT 1 FOR NO KEY UPDATE;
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
  PERFORM "recorded_ledger".drop_idle_scopes();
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
  asked json;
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
  ELSIF saga.status IN ('completed', 'reversed') AND saga.reversing THEN
    SELECT json_agg("recorded_ledger".row_ref(s) ORDER BY s.position DESC) FILTER (WHERE d.outcome = 'true'),
           json_agg("recorded_ledger".row_ref(s) ORDER BY s.position DESC) FILTER (WHERE d.outcome <> 'true')
    INTO standing, asked
    FROM "recorded_ledger".standing(p_id) s JOIN "recorded_ledger".decisions d ON (d.saga_id, d.kind, d.id) = (p_id, 'reverse', s.key::text);

    IF standing IS NOT NULL THEN
      asked := NULL;
    ELSIF asked IS NULL THEN
      PERFORM "recorded_ledger".end_reversal(p_id);
      SELECT * INTO saga FROM "recorded_ledger".sagas WHERE id = p_id;
    END IF;
  END IF;
  RETURN json_build_object('saga', "recorded_ledger".saga_json(saga), 'unsettled', unsettled, 'standing', standing, 'asked', asked);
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
    LANGUAGE plpgsql
    AS $$
DECLARE
  attention jsonb := "recorded_ledger".attention_of(s);
BEGIN
  RETURN json_build_object(
    'id', s.id, 'scope', s.scope, 'name', s.name, 'key', s.key, 'queue', s.queue, 'fingerprint', s.fingerprint,
    'status', s.status, 'output', s.output, 'failure', s.failure, 'started', s.started, 'expired', s.expired,
    'attention', attention, 'listed', s.flagged_at IS NOT NULL,
    'flagged', CASE WHEN s.flagged_at IS NULL AND attention = '[]' THEN false ELSE "recorded_ledger".is_flagged(s) END,
    'inbox', s.inbox, 'shown', s.shown,
    'version', s.version, 'createdAt', "recorded_ledger".ms(s.created_at), 'endedAt', "recorded_ledger".ms(s.ended_at),
    'pivotedAt', "recorded_ledger".ms(s.pivoted_at), 'runId', s.run_id, 'origin', s.origin, 'checked', s.checked,
    'needsRecovery', s.checked < "recorded_ledger".losses(), 'isReleased', s.released,
    'direct', s.owner IS NOT NULL, 'owner', CASE WHEN s.lease_until IS NOT NULL THEN s.owner END,
    'locks', s.locks, 'dispatch', s.dispatch, 'reversing', s.reversing,
    'reversedCalls', CASE WHEN s.status IN ('completed', 'reversed') THEN "recorded_ledger".reversed_calls(s.id) END,
    'leased', s.lease_until > clock_timestamp() AND NOT s.started AND s.status = 'running' AND s.failure IS NULL);
END $$;


--
-- Name: server(); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.server() RETURNS text
    LANGUAGE sql STABLE
    AS $$ SELECT concat_ws('/', "recorded_ledger".ms(pg_postmaster_start_time()), pg_relation_filepath('"recorded_ledger".ledger'::regclass)) $$;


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
  PERFORM "recorded_ledger".end_saga(saga, 'completed', NULL, NULL) FROM "recorded_ledger".sagas saga WHERE id = told AND ended_at IS NULL;
  PERFORM "recorded_ledger".hasten_line(p_name);
  RETURN true;
END $$;


--
-- Name: stand_aside(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.stand_aside(p_id text) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
  UPDATE "recorded_ledger".locks SET is_away = true WHERE saga_id = p_id AND taken_at IS NULL;
  RETURN FOUND;
END $$;


--
-- Name: standing(text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.standing(p_saga text) RETURNS SETOF recorded_ledger.steps
    LANGUAGE sql STABLE
    AS $$
  SELECT * FROM "recorded_ledger".steps s
  WHERE s.saga_id = p_saga AND CASE WHEN "recorded_ledger".is_our_effect(s) THEN coalesce(
    (SELECT NOT bool_or(u.state = 'landed' AND ("recorded_ledger".ms(u.claimed_at) > (s.progress->>'foundAt')::float8) IS NOT FALSE)
     FROM "recorded_ledger".steps_of_call(s.saga_id, s.call_id) u WHERE u.undoes = s.key),
    (SELECT count(*) = 0 FROM "recorded_ledger".replacers(s.key) r WHERE r.state = 'landed' OR r.progress ? 'late')) END
$$;


--
-- Name: start_saga(text, text, text, text, text, text, text, boolean, text, text, text[], jsonb); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.start_saga(p_id text, p_scope text, p_name text, p_key text, p_queue text, p_fingerprint text, p_input text, p_started boolean, p_fixed_input text, p_run_id text, p_locks text[], p_dispatch jsonb) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
  saga "recorded_ledger".sagas;
  created boolean;
  losses integer := "recorded_ledger".losses();
  first_checked integer := CASE losses WHEN 0 THEN 0 ELSE "recorded_ledger".checked_at_start(p_queue) END;
BEGIN
  PERFORM "recorded_ledger".commit_durably();
  LOOP
    INSERT INTO "recorded_ledger".sagas (id, scope, name, key, queue, fingerprint, input, fixed_input, started, run_id, due_at,
                               checked, locks, dispatch)
    VALUES (p_id, p_scope, p_name, p_key, p_queue, p_fingerprint, p_input, p_fixed_input,
            p_started AND first_checked = losses, CASE WHEN first_checked = losses THEN p_run_id END,
            clock_timestamp(), first_checked, p_locks, p_dispatch)
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
    created := FOUND;
    IF created AND p_locks IS NOT NULL THEN PERFORM "recorded_ledger".join_line(p_id, p_scope, p_locks, NULL); END IF;
    IF saga.dispatch ? 'digests' THEN PERFORM "recorded_ledger".index_references(p_id, NULL, saga.dispatch->'digests'); END IF;
    -- No lock for a repeat start: it may be inside a user's long transaction, and would hold up the saga's steps.
    IF NOT created THEN SELECT * INTO saga FROM "recorded_ledger".sagas WHERE id = p_id; END IF;
    -- Retention may have forgotten the row between the two statements.
    EXIT WHEN saga.id IS NOT NULL;
  END LOOP;

  -- Refuses a saga that a clone inherited unfinished, since it would never end here.
  IF saga.origin IS NOT NULL AND saga.ended_at IS NULL THEN PERFORM "recorded_ledger".lock_saga(p_id); END IF;
  IF p_started AND NOT saga.started AND saga.fingerprint = p_fingerprint AND saga.checked >= losses THEN
    -- A run that takes over from a direct one must first ask for what that one sent, as after a reset.
    UPDATE "recorded_ledger".sagas
    SET started = true, version = version + 1, run_id = CASE WHEN owner IS NULL THEN p_run_id END,
        heir = CASE WHEN owner IS NOT NULL THEN p_run_id END
    WHERE id = p_id RETURNING * INTO saga;
    -- A child is recorded from its parent's row, which has no references.
    IF saga.dispatch ? 'parent' AND NOT saga.expired THEN PERFORM "recorded_ledger".index_references(p_id, NULL, p_dispatch->'digests'); END IF;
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
-- Name: steps_of_call(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.steps_of_call(p_saga text, p_call_id text) RETURNS SETOF recorded_ledger.steps
    LANGUAGE sql STABLE
    AS $$ SELECT * FROM "recorded_ledger".steps WHERE saga_id = p_saga AND call_id COLLATE "C" = p_call_id $$;


--
-- Name: steps_within(text, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.steps_within(p_saga text, p_path text) RETURNS SETOF recorded_ledger.steps
    LANGUAGE sql STABLE
    AS $$
  SELECT * FROM "recorded_ledger".steps
  WHERE saga_id = p_saga AND call_id COLLATE "C" >= p_path AND call_id COLLATE "C" < p_path || '0'
    AND "recorded_ledger".is_within(terms->>'attempt', p_path)
$$;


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
-- Name: take_free_locks(text[]); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.take_free_locks(p_ids text[]) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
DECLARE
  t timestamptz := clock_timestamp();
  holders text[];
  saga record;
BEGIN
  WITH new AS (SELECT id, scope, locks FROM "recorded_ledger".sagas WHERE id = ANY (p_ids) AND locks IS NOT NULL),
  taken AS (
    INSERT INTO "recorded_ledger".locks (saga_id, scope, name, arrived_at, taken_at)
    SELECT id, scope, wanted, t, t FROM new, unnest(locks) wanted
    WHERE (SELECT true FROM "recorded_ledger".in_line(new.scope, wanted) LIMIT 1) IS NULL ORDER BY scope, wanted
    ON CONFLICT DO NOTHING RETURNING saga_id)
  SELECT coalesce(array_agg(id) FILTER (WHERE has_all), '{}'), array_agg(id) FILTER (WHERE NOT has_all) INTO holders, p_ids
  FROM (SELECT id, cardinality(locks) = (SELECT count(*) FROM taken WHERE saga_id = id) AS has_all FROM new) each_one;

  IF p_ids IS NULL THEN RETURN holders; END IF;
  FOR saga IN SELECT id, scope, locks FROM "recorded_ledger".sagas WHERE id = ANY (p_ids) LOOP
    DELETE FROM "recorded_ledger".locks WHERE saga_id = saga.id;
    PERFORM "recorded_ledger".join_line(saga.id, saga.scope, saga.locks, NULL);
  END LOOP;
  RETURN holders;
END $$;


--
-- Name: take_locks(text, text, text[], boolean); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.take_locks(p_id text, p_scope text, p_names text[], p_lapses boolean) RETURNS integer
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  ahead integer;
BEGIN
  -- Renewed first, so that it cannot lapse between the check and the commit.
  IF p_lapses THEN PERFORM "recorded_ledger".join_line(p_id, p_scope, p_names, "recorded_ledger".lapse_time()); END IF;
  IF p_names IS NULL OR (SELECT every(taken_at IS NOT NULL) FROM "recorded_ledger".locks WHERE saga_id = p_id) THEN RETURN 0; END IF;
  IF NOT p_lapses THEN PERFORM "recorded_ledger".join_line(p_id, p_scope, p_names, NULL); END IF;
  PERFORM "recorded_ledger".drop_lapsed(p_scope, p_names);

  SELECT max(
    (SELECT count(*) FROM "recorded_ledger".locks WHERE (scope, name) = (own.scope, own.name) AND taken_at IS NOT NULL) +
    (SELECT CASE saga_id WHEN p_id THEN 0 ELSE greatest(own.ticket - ticket, 1) END
     FROM "recorded_ledger".in_line(own.scope, own.name) ORDER BY arrived_at, saga_id LIMIT 1))
  INTO ahead FROM "recorded_ledger".locks own WHERE own.saga_id = p_id;
  IF ahead > 0 THEN RETURN ahead; END IF;
  BEGIN
    UPDATE "recorded_ledger".locks SET taken_at = clock_timestamp() WHERE saga_id = p_id;
  EXCEPTION WHEN unique_violation THEN
    RETURN 1;
  END;
  RETURN 0;
END $$;


--
-- Name: take_place(recorded_ledger.receiver_tallies, recorded_ledger.receiver_line, text); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.take_place(INOUT tally recorded_ledger.receiver_tallies, INOUT place recorded_ledger.receiver_line, p_why text, OUT ahead bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
  front CONSTANT integer := 4;
  -- In a pause or an outage, the length of the line says nothing about the wait.
  most integer := CASE WHEN p_why IN ('paused', 'down') THEN front ELSE 12 END;
  line record;
BEGIN
  tally.round := least(tally.round, place.round);
  place.ticket := coalesce(place.ticket, (
    SELECT ticket + 1 FROM "recorded_ledger".places_from(tally.name, tally.scope, tally.round, 0) WHERE round <= place.round
    ORDER BY round DESC, arrived_at DESC, key DESC LIMIT 1), 0);
  SELECT count(*), min(ticket) AS ticket, min(round) AS first, max(round) AS last INTO line FROM (
    SELECT ticket, round FROM "recorded_ledger".places_from(tally.name, tally.scope, tally.round, tally.used_at)
    WHERE round <= place.round AND (round, arrived_at, key) < (place.round, place.arrived_at, place.key)
    ORDER BY round, arrived_at, key LIMIT most) earlier;
  -- Nobody waits behind one that stands aside, so its round may be far beyond the one that is being served.
  IF line.first IS NOT NULL OR place.back_by > 0 THEN tally.round := coalesce(line.first, place.round); END IF;
  -- Tickets miss those who came later and are ahead, and rounds miss those who share the first round.
  ahead := CASE WHEN line.count < most THEN line.count
    ELSE greatest(most, place.ticket - line.ticket, (place.round - line.first) * most / (line.last - line.first + 1)) END;

  place.is_front := ahead < front AND place.back_by > 0;
  INSERT INTO "recorded_ledger".receiver_line SELECT place.*
  ON CONFLICT (key) DO UPDATE SET (name, scope, requests, seen_at, back_by, is_front) =
    (excluded.name, excluded.scope, excluded.requests, excluded.seen_at, excluded.back_by, excluded.is_front);
END $$;


--
-- Name: use_receiver(text, text, jsonb, json, json, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.use_receiver(p_name text, p_scope text, p_terms jsonb, p_returned json, p_asked json, p_grace_ms double precision) RETURNS jsonb
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  state record := "recorded_ledger".open_tally(p_scope, p_terms, p_asked IS NOT NULL);
  r "recorded_ledger".receivers := state.r;
  tally "recorded_ledger".receiver_tallies := state.tally;
  returned record;
  admitted record;
  result jsonb := '{}';
BEGIN
  IF p_returned IS NOT NULL THEN
    returned := "recorded_ledger".return_passes(r, tally, p_returned);
    r := returned.r;
    tally := returned.tally;
    result := jsonb_build_object('stale', returned.stale);
  END IF;
  IF p_asked IS NOT NULL THEN
    admitted := "recorded_ledger".admit_requests(r, tally, p_asked, p_grace_ms);
    tally := admitted.tally;
    result := result || jsonb_build_object('answers', admitted.answers);
  END IF;
  PERFORM "recorded_ledger".close_tally(tally);
  RETURN result || jsonb_build_object('view', "recorded_ledger".receiver_json(r, tally.used_at));
END $$;


--
-- Name: watch_line(text, text, text[]); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.watch_line(p_name text, p_scope text, p_staying text[]) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  staying text;
  missing text[] := '{}';
BEGIN
  FOREACH staying IN ARRAY p_staying LOOP
    UPDATE "recorded_ledger".locks SET lapses_at = "recorded_ledger".lapse_time(), is_away = false WHERE (saga_id, name) = (
      SELECT saga_id, name FROM "recorded_ledger".locks WHERE (saga_id, name) = (staying, p_name) FOR UPDATE SKIP LOCKED);
    IF NOT FOUND THEN missing := missing || staying; END IF;
  END LOOP;
  PERFORM "recorded_ledger".drop_lapsed(p_scope, ARRAY[p_name]);
  RETURN json_build_object('head', (SELECT saga_id FROM "recorded_ledger".line_head(p_scope, p_name)), 'missing', missing);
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
-- Name: write_step(text, uuid, integer, text, text, jsonb, jsonb, jsonb, boolean, boolean, text, double precision); Type: FUNCTION; Schema: recorded_ledger; Owner: -
--

CREATE FUNCTION recorded_ledger.write_step(p_saga text, p_key uuid, p_version integer, p_state text, p_output text, p_progress jsonb, p_attention jsonb, p_terms jsonb, p_reflag boolean, p_sends boolean, p_fixed_output text, p_claimed_at double precision) RETURNS json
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
  WHERE key = p_key AND version = p_version AND "recorded_ledger".ms(claimed_at) = p_claimed_at
    AND (NOT p_sends OR "recorded_ledger".may_send(saga, undoes, terms)) RETURNING * INTO step;
  IF NOT FOUND THEN RETURN "recorded_ledger".read_step(p_key); END IF;
  IF p_progress ? 'digests' THEN PERFORM "recorded_ledger".index_references(p_saga, p_key, p_progress->'digests'); END IF;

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
    'locks', CASE WHEN saga.ended_at IS NULL OR saga.reversing THEN saga.locks END,
    'persists', saga.pivoted_at IS NOT NULL OR saga.dispatch->'parent' ? 'persists',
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
-- Name: COLUMN actions.id; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.actions.id IS 'Rises with each action on the saga.';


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
-- Name: COLUMN decisions.outcome; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.decisions.outcome IS 'For an effect to reverse: "asked" until the workers have accepted it, and then true.';


--
-- Name: digests; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.digests (
    digest uuid NOT NULL,
    saga_id text NOT NULL COLLATE pg_catalog."C",
    step_key uuid
);


--
-- Name: TABLE digests; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.digests IS 'The index of references. No foreign key, which every change to every saga would pay for.';


--
-- Name: COLUMN digests.step_key; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.digests.step_key IS 'The first step to give the reference. NULL if the saga did.';


--
-- Name: errands; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.errands (
    key uuid NOT NULL,
    kind text NOT NULL,
    saga_id text NOT NULL,
    queue text NOT NULL,
    due_at timestamp with time zone NOT NULL,
    left_for text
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

COMMENT ON COLUMN recorded_ledger.ledger.losses IS 'The number of the latest loss that is not cleared, or 0.';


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
-- Name: losses; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.losses (
    number integer NOT NULL,
    cause text NOT NULL,
    lost_from double precision NOT NULL,
    lost_to double precision NOT NULL,
    careful_until double precision NOT NULL,
    is_proven boolean DEFAULT false NOT NULL,
    is_cleared boolean DEFAULT false NOT NULL
);


--
-- Name: TABLE losses; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.losses IS 'Each interval whose commits the ledger may lack.';


--
-- Name: COLUMN losses.careful_until; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.losses.careful_until IS 'Until then, a first send is preceded by its lookup.';


--
-- Name: COLUMN losses.is_proven; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.losses.is_proven IS 'A commit is known to be missing, so it cannot be cleared.';


--
-- Name: COLUMN losses.is_cleared; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.losses.is_cleared IS 'An operator, or the setting for replication, says that nothing was lost.';


--
-- Name: marks; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.marks (
    stream uuid NOT NULL,
    mark bigint NOT NULL,
    left_at double precision NOT NULL
)
WITH (fillfactor='20');


--
-- Name: TABLE marks; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.marks IS 'Each commit raises the mark of its stream. A process that remembers a higher one has seen commits lost.';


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
    repeated boolean DEFAULT false NOT NULL,
    fixed_payload text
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
-- Name: COLUMN messages.fixed_payload; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.messages.fixed_payload IS 'What the schema first made of the payload. Empty if it changed nothing, and NULL if that is not known.';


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

COMMENT ON TABLE recorded_ledger.queues IS 'What workers say of their task queues. The row named ledger: has the last pass of any reconciler.';


--
-- Name: COLUMN queues.encoded; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.queues.encoded IS 'Its workers have a payload codec, so a client without one is refused.';


--
-- Name: COLUMN queues.searched; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.queues.searched IS 'The last loss after which Temporal was searched for its missing sagas.';


--
-- Name: reads; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.reads (
    saga_id text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    reply text NOT NULL
);


--
-- Name: TABLE reads; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.reads IS 'What the reads of a direct run answered, for the run that takes over. The ending of the saga deletes them.';


--
-- Name: COLUMN reads.digest; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.reads.digest IS 'Of the name, the id and the input of the call.';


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

ALTER TABLE ONLY recorded_ledger.receiver_pauses REPLICA IDENTITY FULL;


--
-- Name: TABLE receiver_pauses; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.receiver_pauses IS 'What operators paused, and when they let it go on. An empty scope means every scope.';


--
-- Name: receiver_usage; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.receiver_usage (
    token uuid NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    amount integer NOT NULL,
    since double precision NOT NULL,
    until double precision NOT NULL
);


--
-- Name: TABLE receiver_usage; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.receiver_usage IS 'What passes count for. Each row runs out by itself, so a process that dies leaks nothing.';


--
-- Name: COLUMN receiver_usage.kind; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.receiver_usage.kind IS 'slot or probe for a pass that is out, and rate for requests. Those that have ended together share a row.';


--
-- Name: secrets; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.secrets (
    is_encoded boolean NOT NULL,
    payload text NOT NULL
);


--
-- Name: TABLE secrets; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.secrets IS 'The secrets of the digests: one for while the ledger is plain, and one for once it is encoded.';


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
    attempt text,
    run_id text,
    asks integer DEFAULT 0 NOT NULL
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
-- Name: COLUMN waits.run_id; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.waits.run_id IS 'The run whose requests round and asks count. Empty if that run is being replaced, and NULL if it is not known.';


--
-- Name: COLUMN waits.asks; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.waits.asks IS 'How many times that run has asked for it.';


--
-- Name: workers; Type: TABLE; Schema: recorded_ledger; Owner: -
--

CREATE TABLE recorded_ledger.workers (
    queue text NOT NULL COLLATE pg_catalog."C",
    namespace text NOT NULL COLLATE pg_catalog."C",
    version text NOT NULL COLLATE pg_catalog."C",
    job text NOT NULL,
    seen_at timestamp with time zone NOT NULL
);


--
-- Name: TABLE workers; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON TABLE recorded_ledger.workers IS 'When a worker last said that it does a job: workflows, activities or reconciler. A busy worker does not poll, so Temporal cannot tell it from one that has gone.';


--
-- Name: COLUMN workers.version; Type: COMMENT; Schema: recorded_ledger; Owner: -
--

COMMENT ON COLUMN recorded_ledger.workers.version IS 'Its Worker Deployment Version, or empty if it has none.';


--
-- Data for Name: actions; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.actions VALUES (1, 'tenant-1/purchase/cancelled', 'cancel', '', 'on-call', 'for the recording', '2027-01-04 14:07:08.959226+00');
INSERT INTO recorded_ledger.actions VALUES (1, 'tenant-1/purchase/approved', 'approve', 'large', 'on-call', 'for the recording', '2027-01-04 14:07:12.797664+00');
INSERT INTO recorded_ledger.actions VALUES (1, 'tenant-1/sale/reversed', 'reverse', '', 'on-call', 'for the recording', '2027-01-04 14:07:44.150789+00');


--
-- Data for Name: attempts; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/checked-in', 'first', '2027-01-04 14:07:16.215524+00', '2028-01-04 14:07:16.215524+00', '2027-01-04 14:07:16.84086+00', '{"key": "44816773-fec1-8e7a-a430-4617d647202c", "code": "refused", "step": "charge[first]", "message": "charge[first] failed (refused): The receiver said no"}');
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/checked-in', 'second', '2027-01-04 14:07:17.227393+00', NULL, '2027-01-04 14:07:17.822298+00', NULL);
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/given-up', 'first', '2027-01-04 14:07:22.33537+00', '2028-01-04 14:07:22.33537+00', '2027-01-04 14:07:22.961221+00', '{"key": "2512672d-e664-884b-8e9a-049beb7a117e", "code": "refused", "step": "charge[first]", "message": "charge[first] failed (refused): The receiver said no"}');
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/given-up', 'second', '2027-01-04 14:07:23.346322+00', NULL, '2027-01-04 14:07:23.99847+00', NULL);
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/asleep', 'first', '2027-01-04 14:07:30.110936+00', '2028-01-04 14:07:30.110936+00', '2027-01-04 14:07:30.905921+00', '{"key": "eaa597b4-de04-8f48-b8c1-8ed58637bd86", "code": "refused", "step": "charge[first]", "message": "charge[first] failed (refused): The receiver said no"}');
INSERT INTO recorded_ledger.attempts VALUES ('tenant-1/trip/asleep', 'second', '2027-01-04 14:07:31.275421+00', NULL, '2027-01-04 14:07:31.861962+00', NULL);


--
-- Data for Name: blocks; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: decisions; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/checked-in', 'drop', 'fb09434a23985ca69d7de8c0a09d569a859095f2126b056d62160d5ac639551a', '{"attempt": null}', '2027-01-04 14:07:18.16954+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/checked-in', 'race', '960c432c0258d8c9dbbe522a208cfaaeec18b08ecac8277ca4db6173901fcfff/1', '0', '2027-01-04 14:07:18.725925+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/checked-in', 'race', '660517cc312ec5e78e97f2146f5c68669812367bf9401d1884df1a39de261293/1', '0', '2027-01-04 14:07:20.192899+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/checked-in', 'drop', '2f5f060b05bd2e0edab2a1e1948786e626d8b43b2593b3e61b2c4d5b08a127cd', '{"attempt": null}', '2027-01-04 14:07:21.00747+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/given-up', 'drop', 'fb09434a23985ca69d7de8c0a09d569a859095f2126b056d62160d5ac639551a', '{"attempt": null}', '2027-01-04 14:07:24.468059+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/given-up', 'race', '960c432c0258d8c9dbbe522a208cfaaeec18b08ecac8277ca4db6173901fcfff/1', '0', '2027-01-04 14:07:24.978062+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/given-up', 'race', '660517cc312ec5e78e97f2146f5c68669812367bf9401d1884df1a39de261293/1', '1', '2027-01-04 14:07:27.109362+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/asleep', 'drop', 'fb09434a23985ca69d7de8c0a09d569a859095f2126b056d62160d5ac639551a', '{"attempt": null}', '2027-01-04 14:07:32.375085+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/trip/asleep', 'race', '960c432c0258d8c9dbbe522a208cfaaeec18b08ecac8277ca4db6173901fcfff/1', '0', '2027-01-04 14:07:32.91103+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/sale/reversed', 'reverse', '4acb8d91-dbf2-867e-b053-e1272d3abed7', 'true', '2027-01-04 14:07:44.146722+00');
INSERT INTO recorded_ledger.decisions VALUES ('tenant-1/member/disbanded-a', 'reverse', '57bb0601-ee2a-82dd-b248-4338027b9624', 'true', '2027-01-04 14:07:53.004517+00');


--
-- Data for Name: digests; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: errands; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: ledger; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.ledger VALUES (true, 20, '8248ce498ae48d53', '5/16484/7726953698505482737/00000001', '1799071604347/base/5/16484', 0, NULL, NULL, NULL);


--
-- Data for Name: locks; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.locks VALUES ('tenant-1/trip/asleep', 'tenant-1', 'guest/asleep', '2027-01-04 14:07:29.404718+00', '2027-01-04 14:07:29.716703+00', NULL, 0, false, NULL);
INSERT INTO recorded_ledger.locks VALUES ('tenant-1/trip/queued', 'tenant-1', 'guest/asleep', '2027-01-04 14:07:34.066697+00', NULL, NULL, 0, false, NULL);


--
-- Data for Name: losses; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: marks; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.marks VALUES ('5e83d214-ea1a-4f0c-aaf6-47d73f44c62d', 0, 1799071614831);
INSERT INTO recorded_ledger.marks VALUES ('e5a7be9e-3f6d-4a92-9c83-84196029db5f', 157, 1799071664131);
INSERT INTO recorded_ledger.marks VALUES ('1d7ee2a8-ae21-469d-8b34-1a8484ccdaf0', 451, 1799071667373);
INSERT INTO recorded_ledger.marks VALUES ('c14a33e3-890b-4a00-bc3b-8fcf3cf3f1ef', 178, 1799071674464);
INSERT INTO recorded_ledger.marks VALUES ('6bd57332-df00-4c06-ba29-9bc2dc35371c', 7, 1799071677767);
INSERT INTO recorded_ledger.marks VALUES ('f4611c61-ef97-4054-921c-a1a8708b1a1c', 660, 1799071677457);


--
-- Data for Name: messages; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.messages VALUES ('tenant-1/purchase/approved', 'approval:large', 'ef5db104fe5ddff8b9690654f3f34f99058f4246b82491096edb6190feee65a4', 'ef5db104fe5ddff8b9690654f3f34f99058f4246b82491096edb6190feee65a4', 'approve', '{"approved":true,"by":"on-call","at":"2027-01-04T14:07:12.793Z","why":"for the recording"}', true, '2027-01-04 14:07:12.795821+00', false, NULL);
INSERT INTO recorded_ledger.messages VALUES ('tenant-1/purchase/approved', 'packed', 'fd5aa2ec5a51fc469577d738ff69e836d09646ae911837b5d744f50fb35ab11f', '', 'fd5aa2ec5a51fc469577d738ff69e836d09646ae911837b5d744f50fb35ab11f', '{"parcels":["c"]}', true, '2027-01-04 14:07:13.398772+00', false, '');
INSERT INTO recorded_ledger.messages VALUES ('tenant-1/trip/checked-in', 'checkedIn', '74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b', '', '74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b', 'null', true, '2027-01-04 14:07:19.831233+00', false, '');


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.migrations VALUES (1, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (2, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (3, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (4, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (5, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (6, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (7, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (8, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (9, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (10, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (14, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (15, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (17, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (18, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (19, '2027-01-04 14:06:54.74304+00');
INSERT INTO recorded_ledger.migrations VALUES (20, '2027-01-04 14:06:54.74304+00');


--
-- Data for Name: queues; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.queues VALUES ('stepkey', '2027-01-04 14:06:57.235448+00', false, 0, NULL);
INSERT INTO recorded_ledger.queues VALUES ('ledger:', '2027-01-04 14:06:54.831958+00', false, 0, '2027-01-04 14:07:45.500215+00');


--
-- Data for Name: reads; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: receiver_line; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: receiver_pauses; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: receiver_tallies; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.receiver_tallies VALUES ('bank', '', 35, 1799071667373, 0, 0, 2, 0, 13.83839599139226);


--
-- Data for Name: receiver_usage; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.receiver_usage VALUES ('9ee9916d-6401-4033-9bcb-b9a19e4ced6d', 'rate', 'bank', '', 1, 1799071667030, 1799071668030);
INSERT INTO recorded_ledger.receiver_usage VALUES ('ad0c0b25-428a-4e1b-a056-281d83be71dd', 'rate', 'bank', '', 1, 1799071667373, 1799071668373);


--
-- Data for Name: receivers; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.receivers VALUES ('bank', '', '{"name": "bank", "rate": {"limit": 100, "perMs": 1000}, "perScope": false, "concurrency": 5, "probeEveryMs": 30000, "attentionAfterMs": 60000}', '{}', 2, 1799071663676, 1799071663703, 1799071663703, 1799071662676, NULL);


--
-- Data for Name: sagas; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/approved', 'tenant-1', 'purchase', 'approved', 'stepkey', 'f6adea4b26240fa316350480469875f59f408812e92f7b95876ed7c412b09f19', '{"id":"approved","large":true,"note":"NUL \u0000 and half an emoji \ud83d"}', 'completed', '{"payment":{"id":"approved charge#1"},"note":"NUL \u0000 and half an emoji \ud83d"}', NULL, true, false, NULL, 2, '35128e5e4a9b36955b2861db97b984d32a9f65f96574f4760bc13bd2bad8aab3', 14, '2027-01-04 14:07:07.340756+00', '2027-01-04 14:07:13.992766+00', NULL, NULL, NULL, '01a2e106-78c0-7d4a-8977-3972f51bcd2c', NULL, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/completed', 'tenant-1', 'purchase', 'completed', 'stepkey', 'c86c47bb8985b40d1ddfcaac97d7b5a322be958f03bd849df4a47c9b2481acb8', '{"id":"completed","large":false,"note":"NUL \u0000 and half an emoji \ud83d"}', 'completed', '{"payment":{"id":"completed charge#1"},"note":"NUL \u0000 and half an emoji \ud83d"}', NULL, true, false, NULL, 0, NULL, 10, '2027-01-04 14:07:06.260072+00', '2027-01-04 14:07:10.159097+00', NULL, NULL, NULL, '01a2e106-75fe-7ad5-b30f-fa34ef3a9626', NULL, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/cancelled', 'tenant-1', 'purchase', 'cancelled', 'stepkey', 'acbd6ab3b38dd8851b536dbf2a863a6d70ebe3c9a61c28f1adf3eabb0180e735', '{"id":"cancelled","large":false,"note":"NUL \u0000 and half an emoji \ud83d"}', 'compensated', NULL, '{"code": "cancelled", "message": "Cancelled by on-call: for the recording"}', true, false, NULL, 0, '8583f453cdc21603bb078777a3f906fd773e555509a34c4a61284e0ec8701eb4', 14, '2027-01-04 14:07:07.125996+00', '2027-01-04 14:07:11.55601+00', NULL, NULL, NULL, '01a2e106-77b3-7471-af00-1fafbb5f0853', NULL, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/sale/reversed', 'tenant-1', 'sale', 'reversed', 'stepkey', '4448405b64e18748ec07eca5f154e9383142015bf436753de16fbe7872f88221', '{"id":"reversed"}', 'reversed', '{"id":"reversed capture#1"}', NULL, true, false, NULL, 0, NULL, 14, '2027-01-04 14:07:44.105867+00', '2027-01-04 14:07:44.131319+00', NULL, NULL, NULL, NULL, NULL, NULL, '39022e52-76eb-434b-aa1d-6a700892e7a1', '2027-01-04 14:07:54.131123+00', '01a2e107-086d-73c7-a9f6-30890a57015f', NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/compensated', 'tenant-1', 'purchase', 'compensated', 'stepkey', 'cd8a898f77f3ccc0f51c45681072ad5f55077e1f5bc50fbe6b6bad48abb09925', '{"id":"compensated","large":false,"note":"NUL \u0000 and half an emoji \ud83d"}', 'compensated', NULL, '{"code": "refused", "message": "ship[b] failed (refused): The receiver said no"}', true, false, NULL, 0, NULL, 18, '2027-01-04 14:07:06.934836+00', '2027-01-04 14:07:12.373114+00', NULL, NULL, NULL, '01a2e106-7726-7b3c-8ccd-ed335e06dbad', NULL, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/waiting', 'tenant-1', 'purchase', 'waiting', 'stepkey', '860456dceb3c5e5906736f6c300a6ef79cf0b4c1c46e9216c9872cc1b9488d7d', '{"id":"waiting","large":true,"note":"NUL \u0000 and half an emoji \ud83d"}', 'running', NULL, NULL, true, false, NULL, 0, NULL, 4, '2027-01-04 14:07:14.290789+00', NULL, '2027-01-04 14:07:47.0875+00', NULL, NULL, '01a2e106-93a3-7a7e-9458-72edc389e936', NULL, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/trip/asleep', 'tenant-1', 'trip', 'asleep', 'stepkey', '5c4dc2d45de853efd37fbf116b7bea33e9284a8e70f44575a44238f90dd1cb40', '{"id":"asleep","guest":"asleep","patienceMs":31536000000}', 'running', NULL, NULL, true, false, NULL, 0, NULL, 33, '2027-01-04 14:07:29.404602+00', NULL, '2027-01-04 14:07:46.33335+00', NULL, NULL, '01a2e106-ce9d-7674-81b8-8905fab29cf0', NULL, NULL, NULL, NULL, NULL, '{guest/asleep}', false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/trip/checked-in', 'tenant-1', 'trip', 'checked-in', 'stepkey', '043ddc41b220a71ddee2ebc6ed84dd4a95c15e53a994e6ae55eea4dca7cb8c20', '{"id":"checked-in","guest":"checked-in","patienceMs":31536000000}', 'completed', '{"hotel":{"id":"checked-in pay b#1"},"ticket":{"id":"checked-in fast#1"}}', NULL, true, false, NULL, 1, 'bf02ca98b9df6e20590a92b27edb3042972cdb16570ce60ae1c430d9d7eb6473', 47, '2027-01-04 14:07:15.059181+00', '2027-01-04 14:07:21.341814+00', NULL, NULL, NULL, '01a2e106-96e2-7ac4-b25c-15536e87ebb2', NULL, NULL, NULL, NULL, NULL, '{guest/checked-in}', false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/sale/direct', 'tenant-1', 'sale', 'direct', 'stepkey', 'dece3598dbb162a5be4810d10739f66d58c16069e1bbd0f19b8be385b664b278', '{"id":"direct"}', 'completed', '{"id":"direct capture#1"}', NULL, false, false, NULL, 0, NULL, 3, '2027-01-04 14:07:42.566507+00', '2027-01-04 14:07:42.6431+00', NULL, NULL, NULL, NULL, NULL, NULL, 'abc89ecd-db00-4aff-93ab-563c5a5ad146', '2027-01-04 14:07:52.642105+00', NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/trip/given-up', 'tenant-1', 'trip', 'given-up', 'stepkey', 'fbefa8a4b65135460dd9ad15cb0700e010b44b309b029dc57bb72ab37b1687c9', '{"id":"given-up","guest":"given-up","patienceMs":500}', 'compensated', NULL, '{"code": "refused", "message": "ship failed (refused): The receiver said no"}', true, false, NULL, 0, NULL, 53, '2027-01-04 14:07:21.594411+00', '2027-01-04 14:07:29.214036+00', NULL, NULL, NULL, '01a2e106-b017-74ed-910d-7dcb0975da1e', NULL, NULL, NULL, NULL, NULL, '{guest/given-up}', false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/sale/handed-over', 'tenant-1', 'sale', 'handed-over', 'stepkey', 'd2d8946df61fb0ea483d3d0c39fde9b075811cac3e4358a60356b032002acd74', '{"id":"handed-over"}', 'completed', '{"id":"handed-over capture#1"}', NULL, true, false, NULL, 0, NULL, 8, '2027-01-04 14:07:42.655141+00', '2027-01-04 14:07:43.905451+00', NULL, NULL, NULL, NULL, '{"handedOver": "step", "isTakenOver": true}', NULL, 'c280aec5-16f8-46a5-ad8d-3ea0e5193d54', NULL, '01a2e107-0280-7bb9-936c-929239008c26', NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/purchase/in-doubt', 'tenant-1', 'purchase', 'in-doubt', 'stepkey', '68d9efed13155750fb3a273fdc2611d726cdfe49a3f5594c98eb3405ccf45002', '{"id":"in-doubt","large":false,"note":"NUL \u0000 and half an emoji \ud83d"}', 'running', NULL, NULL, true, false, '2027-01-04 14:07:15.004+00', 0, '21198281854a76c4ae4624179eec0f03643f6bb8727ef386b58e61e291944139', 6, '2027-01-04 14:07:14.203904+00', NULL, '2027-01-04 14:07:47.0944+00', NULL, NULL, '01a2e106-933d-74fa-8421-c566f4d2462e', NULL, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/member/disbanded-a', 'tenant-1', 'member', 'disbanded-a', 'stepkey', '3dd645f1e9016b3029cd80a555b1ec5a1f89fa0255a4b47d9333f828c6a5e9fb', '{"id":"disbanded-a"}', 'reversed', NULL, NULL, true, false, NULL, 0, NULL, 9, '2027-01-04 14:07:51.438598+00', '2027-01-04 14:07:52.121628+00', '2027-01-04 14:07:53.004965+00', NULL, NULL, '01a2e107-24cf-7212-8da3-f8dd291504ad', '{"parent": {"id": "tenant-1/group/disbanded", "key": "c6ee59a2-f069-842b-90ae-80ba35999241", "depth": 1}}', NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/member/gathering-a', 'tenant-1', 'member', 'gathering-a', 'stepkey', 'a0b81ff57c07f2810492db9e7b4ac2aa5e623564d869c47781db7a225c912ab9', '{"id":"gathering-a","waits":true}', 'running', NULL, NULL, true, false, NULL, 0, NULL, 4, '2027-01-04 14:07:55.096245+00', NULL, '2027-01-04 14:07:55.096245+00', NULL, NULL, '01a2e107-330f-7747-ba36-d9818bfc5a26', '{"parent": {"id": "tenant-1/group/gathering", "key": "54cc10da-a6db-86b1-9e7b-eb8b1374efa9", "depth": 1}}', NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('once:charge/alone', '', 'once:charge', 'alone', 'once:charge', '35b8ecffb4acb0a4aaf4f43915109fc9c42c9dcae081f0d368cefdd5fa03ef95', NULL, 'completed', NULL, NULL, true, false, NULL, 0, NULL, 1, '2027-01-04 14:07:57.757036+00', '2027-01-04 14:07:57.767316+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/sale/child', 'tenant-1', 'sale', 'child', 'stepkey', '768e4fce26e1b2d0d678aac99866a95292d4839182aa0be8703cf879f0fc56bf', '{"id":"child"}', 'completed', '{"id":"child capture#1"}', NULL, true, false, NULL, 0, NULL, 6, '2027-01-04 14:07:46.090452+00', '2027-01-04 14:07:47.598545+00', NULL, NULL, NULL, '01a2e107-1153-74bc-87b3-1317c46a7568', NULL, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/group/pivoted', 'tenant-1', 'group', 'pivoted', 'stepkey', '83d08d656a4c8e6fc641893e853b604c630708de56327e9bd6268095462d2fa3', '{"id":"pivoted"}', 'completed', NULL, NULL, true, false, NULL, 0, NULL, 9, '2027-01-04 14:07:48.474069+00', '2027-01-04 14:07:50.735823+00', NULL, NULL, NULL, '01a2e107-1920-7768-840c-4d9b2f609126', '{"keepMs": 220903200000}', NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, '2027-01-04 14:07:50.421426+00');
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/group/disbanded', 'tenant-1', 'group', 'disbanded', 'stepkey', '62e6aaefd3ddf2a59e279903b85b4106ec30003bb15408901e0f6d8415afd8fa', '{"id":"disbanded"}', 'compensated', NULL, '{"code": "refused", "message": "charge failed (refused): The receiver said no"}', true, false, NULL, 0, NULL, 10, '2027-01-04 14:07:50.928013+00', '2027-01-04 14:07:54.231839+00', NULL, NULL, NULL, '01a2e107-22b4-75be-ae1f-1b3c8fc92566', '{"keepMs": 220903200000}', NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/member/pivoted-a', 'tenant-1', 'member', 'pivoted-a', 'stepkey', '07721991ac4c352c2c790ddbadab0b846baa3ed9db96254759ce4d06234d17a6', '{"id":"pivoted-a"}', 'completed', NULL, NULL, true, false, NULL, 0, NULL, 4, '2027-01-04 14:07:48.961318+00', '2027-01-04 14:07:49.779419+00', NULL, NULL, NULL, '01a2e107-1b27-711d-b09f-2d347096df71', '{"parent": {"id": "tenant-1/group/pivoted", "key": "06f559a4-7bad-8adf-905e-3fa8baa7ca50", "depth": 1}}', NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/group/gathering', 'tenant-1', 'group', 'gathering', 'stepkey', '99990d80461d9484326bb98b7e28ff7bf0409782bf539385d65d568176532e25', '{"id":"gathering","waits":true}', 'running', NULL, NULL, true, false, NULL, 0, NULL, 2, '2027-01-04 14:07:54.464507+00', NULL, '2027-01-04 14:07:54.464507+00', NULL, NULL, '01a2e107-3098-7691-ac4b-426b86e352c2', '{"keepMs": 220903200000}', NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, NULL, NULL);
INSERT INTO recorded_ledger.sagas VALUES ('tenant-1/trip/queued', 'tenant-1', 'trip', 'queued', 'stepkey', '7977db76f778f3f18531af1431850553e347f2777022245d66d410786b1d6605', '{"id":"queued","guest":"asleep","patienceMs":500}', 'running', NULL, NULL, true, false, NULL, 0, NULL, 11, '2027-01-04 14:07:34.066605+00', NULL, '2027-01-04 14:07:46.10085+00', NULL, NULL, '01a2e106-e0f6-7a42-911e-e68b08353836', NULL, NULL, NULL, NULL, NULL, '{guest/asleep}', false, 0, NULL, false, NULL, NULL);


--
-- Data for Name: secrets; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.secrets VALUES (false, '84342806-10df-4662-bdad-7f5d1bf5fbbc');


--
-- Data for Name: step_queues; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--



--
-- Data for Name: steps; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.steps VALUES ('27ac1a1f-9e0a-8515-b50c-cc45bf0319a4', 'tenant-1/purchase/cancelled', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "inline": true, "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '707c77064b629c3745334d4300af0204c23bd3acc3634afa155b1ac77b1102ca', '{"subject":"cancelled reserve"}', 'landed', '{"id":"cancelled reserve#1"}', '{"sends": 1, "endedAt": 1799071628232, "landedBy": "2dbccaa2-f2a3-4568-a0f3-0833b46a5f33"}', NULL, 1, '2027-01-04 14:07:08.209014+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('bc51fd97-daf0-801e-8d27-d80fba5e7fd2', 'tenant-1/purchase/compensated', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "inline": true, "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'a5fc351cfbeea485c7e90efebf305fbf61fc881713283114b62e38b29e377826', '{"subject":"compensated reserve"}', 'landed', '{"id":"compensated reserve#1"}', '{"sends": 1, "endedAt": 1799071628234, "landedBy": "5445e5f9-e101-4bb4-b0f7-5ffe85b7721c"}', NULL, 1, '2027-01-04 14:07:08.212957+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('befaea17-bca4-831b-857f-6a79e8702373', 'tenant-1/purchase/completed', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "inline": true, "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '44ecf6f00b782faf202b8e2f3d3fa09eaea3cece12d9f724e97ecd626a485176', '{"subject":"completed reserve"}', 'landed', '{"id":"completed reserve#1"}', '{"sends": 1, "endedAt": 1799071628244, "landedBy": "031c1a03-2de0-403c-a74a-7940573df894"}', NULL, 1, '2027-01-04 14:07:08.230204+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('57f5f1bc-5024-8044-939f-06d936ae41bb', 'tenant-1/purchase/completed', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'e650b532c5fb1470bc9893c5eaed96f274aabf0ea519fa2a04a772797fc4c742', '{"subject":"completed charge"}', 'landed', '{"id":"completed charge#1"}', '{"sends": 1, "endedAt": 1799071628824, "landedBy": "8325d47f-9b5d-4458-be48-608a201cbdf9"}', NULL, 1, '2027-01-04 14:07:08.818952+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('30ec52a2-c989-853a-8caa-c431fd45bc16', 'tenant-1/purchase/compensated', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '28b4d43dcb1a9f234a8a2375fb0b642ec248b6f9872752eb12fb66dbd5c9390a', '{"subject":"compensated charge"}', 'landed', '{"id":"compensated charge#1"}', '{"sends": 1, "endedAt": 1799071629092, "landedBy": "0837bd0c-0acd-433b-8934-6616bbd98af0"}', NULL, 1, '2027-01-04 14:07:09.089799+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('1bf719e3-63b0-8937-8cbc-53d5154f4be9', 'tenant-1/purchase/cancelled', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '865ef60d2aee1659e4c9a56d0c5dbc4ac09255f0f8b9950238b5039724b80751', '{"subject":"cancelled charge"}', 'landed', '{"id":"cancelled charge#1"}', '{"sends": 1, "endedAt": 1799071629350, "landedBy": "93d880e0-c2f1-4986-97c2-18d48200105f"}', NULL, 1, '2027-01-04 14:07:08.92287+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('f491fe8b-d1d2-8b03-b1c7-e5a56c7ca9e2', 'tenant-1/purchase/completed', 6, 'ship', 'b', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '7cba9c3dafa33bfedd59e39b3f842eb30d9e2deda968ac05d52adb5d1ad0ad03', '{"subject":"completed ship b"}', 'landed', '{"id":"completed ship b#1"}', '{"sends": 1, "endedAt": 1799071629696, "landedBy": "26edc4a3-6a82-48cc-9a81-a0cab98754e1"}', NULL, 1, '2027-01-04 14:07:09.688203+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('6e15804a-8c77-8b04-a2c7-ab6c6389b4af', 'tenant-1/purchase/completed', 8, 'ship', 'a', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'debe519f33f9b9fa7f1674079f537be5c123251fa17c733a00cab5d1423f7c78', '{"subject":"completed ship a"}', 'landed', '{"id":"completed ship a#1"}', '{"sends": 1, "endedAt": 1799071629828, "landedBy": "7a38fbac-83b7-4e8c-a667-6226ce70d315"}', NULL, 1, '2027-01-04 14:07:09.820989+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('a95b5b73-870b-8a4b-9b46-a59d725a196e', 'tenant-1/purchase/compensated', 6, 'ship', 'a', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '9e7140ee3531d945ff93ccfbd7bb158b7dd9a110bdf49ae0d5e4128e6e58d6f9', '{"subject":"compensated ship a"}', 'landed', '{"id":"compensated ship a#1"}', '{"sends": 1, "endedAt": 1799071630092, "landedBy": "044b2327-9729-4268-845e-7e932bdb8886"}', NULL, 1, '2027-01-04 14:07:10.083768+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('b7b80e14-87d1-8034-954e-56eef0318571', 'tenant-1/purchase/compensated', 8, 'ship', 'b', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '41e08ff7e0cd6e96e75fd5f82f4aa778ccb74137b6ed5b255433942bc2f80ec8', '{"subject":"compensated ship b"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1799071630187, "message": "refused: The receiver said no"}], "endedAt": 1799071630187, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2027-01-04 14:07:10.175052+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('92719bbc-6799-829b-924c-db5037f0ec40', 'tenant-1/purchase/cancelled', 10, 'charge', '', '1bf719e3-63b0-8937-8cbc-53d5154f4be9', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"cancelled charge undo#1"}', '{"sends": 1, "endedAt": 1799071630530, "landedBy": "09a46a47-94b5-438c-9fa9-56c1ea9705da"}', NULL, 1, '2027-01-04 14:07:10.524057+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('10bad546-a9a2-8d7d-b320-9478d8a6dc95', 'tenant-1/purchase/compensated', 12, 'ship', 'a', 'a95b5b73-870b-8a4b-9b46-a59d725a196e', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"compensated ship a undo#1"}', '{"sends": 1, "endedAt": 1799071631244, "landedBy": "060e7d14-1260-4c9a-8acd-b208754a1604"}', NULL, 1, '2027-01-04 14:07:11.238229+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('e1356bdf-1bb1-8ab0-afdf-222661e1eb33', 'tenant-1/purchase/approved', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "inline": true, "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '933320f5f35189046f0e833054a453856c17b87b4223cd5b3c86d838f6afedeb', '{"subject":"approved reserve"}', 'landed', '{"id":"approved reserve#1"}', '{"sends": 1, "endedAt": 1799071631290, "landedBy": "a1924708-c6c5-47d8-9155-b855c0acf528"}', NULL, 1, '2027-01-04 14:07:08.282795+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('636cf302-406a-84a6-908d-df0af2bfd848', 'tenant-1/purchase/cancelled', 12, 'reserve', '', '27ac1a1f-9e0a-8515-b50c-cc45bf0319a4', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"cancelled reserve undo#1"}', '{"sends": 1, "endedAt": 1799071631326, "landedBy": "5c3b5ac1-f548-4fc4-8cc0-34a9b84c2223"}', NULL, 1, '2027-01-04 14:07:11.321625+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('a4922a2c-4898-82fe-86c6-8b13b53db480', 'tenant-1/purchase/compensated', 14, 'charge', '', '30ec52a2-c989-853a-8caa-c431fd45bc16', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"compensated charge undo#1"}', '{"sends": 1, "endedAt": 1799071631808, "landedBy": "287bcaef-2cad-46cd-b1cb-ca62b24c5856"}', NULL, 1, '2027-01-04 14:07:11.796645+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('4c4ff042-81f3-8c5b-8990-f30e6496a449', 'tenant-1/purchase/compensated', 16, 'reserve', '', 'bc51fd97-daf0-801e-8d27-d80fba5e7fd2', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"compensated reserve undo#1"}', '{"sends": 1, "endedAt": 1799071632121, "landedBy": "17cc5b81-54ac-4c2a-af1e-e8518506a461"}', NULL, 1, '2027-01-04 14:07:12.111825+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('ba81a263-af41-89bc-ab97-3993ab2f419d', 'tenant-1/purchase/approved', 7, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'db04dec2b0599161039a498e7528af085a27232441544f425bb8278eb58f5aad', '{"subject":"approved charge"}', 'landed', '{"id":"approved charge#1"}', '{"sends": 1, "endedAt": 1799071633153, "landedBy": "9538b642-85c6-49b3-b045-1e6b26d6ba93"}', NULL, 1, '2027-01-04 14:07:13.146711+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('723e7c9f-5d8f-89b2-8865-7a1907f49cc5', 'tenant-1/purchase/approved', 12, 'ship', 'c', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '5e2d2ff1dad9accd38eda02e67560f2f23b1ec8080bb7d52d3c058394a0b4afe', '{"subject":"approved ship c"}', 'landed', '{"id":"approved ship c#1"}', '{"sends": 1, "endedAt": 1799071633834, "landedBy": "d95a8673-dd6d-4c5e-8199-3df7b8b8ac93"}', NULL, 1, '2027-01-04 14:07:13.828678+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('b51976c0-41e4-8553-9b6f-4744bc1f2341', 'tenant-1/purchase/in-doubt', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "inline": true, "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '368c251f457ceb880606364c6a06ae10d45f35e4e4ed6c2a133c2a462fbf53a0', '{"subject":"in-doubt reserve"}', 'landed', '{"id":"in-doubt reserve#1"}', '{"sends": 1, "endedAt": 1799071634668, "landedBy": "695188ad-4b7f-4988-b845-a43acf816c46"}', NULL, 1, '2027-01-04 14:07:14.663376+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('a83502c8-9bbd-8f81-8744-b3d7a21bca26', 'tenant-1/purchase/waiting', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "inline": true, "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'f05d5748546aafe502656d925e21857142a1736afd2f50a91a7d52cd46f7e338', '{"subject":"waiting reserve"}', 'landed', '{"id":"waiting reserve#1"}', '{"sends": 1, "endedAt": 1799071634835, "landedBy": "41363605-2361-44f1-823f-9ac7b5879fe5"}', NULL, 1, '2027-01-04 14:07:14.831728+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('44816773-fec1-8e7a-a430-4617d647202c', 'tenant-1/trip/checked-in', 8, 'charge', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '2260047b424d18c15dd9b5abba6112720d1ef383ad41629cc4106cc8c569448e', '{"subject":"checked-in pay a"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1799071636623, "message": "refused: The receiver said no"}], "endedAt": 1799071636623, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2027-01-04 14:07:16.618692+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('92476d3b-ca8f-8919-9fb5-fb935537606a', 'tenant-1/purchase/in-doubt', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '6ae9c1a99a5be287d25af63b66550840d33d1171626c5c3f81bd8a6a60646de0', '{"subject":"in-doubt charge"}', 'open', NULL, '{"doubt": true, "sends": 1, "errors": [{"at": 1799071635009, "message": "connection reset"}], "failing": {"at": 1799071635009, "ms": 5, "pauseMs": 30000}, "doubtedAt": 1799071635009, "sendAfter": 1799071636009, "unansweredAt": 1799071635009}', '{"told": "logged", "since": 1799071635004, "reason": "in-doubt"}', 2, '2027-01-04 14:07:15.004374+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('edc54754-0d9f-8855-acbc-317409207574', 'tenant-1/trip/checked-in', 3, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '1608317fb57d50e1ac5673234fd296f05dd1a982729e3d45a5b186e24989d9a4', '{"subject":"checked-in authorize"}', 'landed', '{"id":"checked-in authorize#1"}', '{"sends": 1, "endedAt": 1799071636028, "landedBy": "39dbe68b-0a79-43d6-8199-6137e0d34a98"}', NULL, 1, '2027-01-04 14:07:16.025992+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('9ab42e76-ae2d-877a-af4d-754172476c46', 'tenant-1/trip/checked-in', 6, 'reserve', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '6d9577e4dbc2b91847874faeb2456696a87ffb7644a3411f3dbf4729282997e4', '{"subject":"checked-in hold a"}', 'landed', '{"id":"checked-in hold a#1"}', '{"sends": 1, "endedAt": 1799071636374, "landedBy": "e996a496-115b-4200-b3fb-b6cd98432853"}', NULL, 1, '2027-01-04 14:07:16.369818+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('1d946eb4-c164-89d4-bc4e-f7cd3238af45', 'tenant-1/trip/checked-in', 11, 'reserve', 'first', '9ab42e76-ae2d-877a-af4d-754172476c46', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"checked-in hold a undo#1"}', '{"sends": 1, "endedAt": 1799071637004, "landedBy": "6c9e59cf-bb3c-4e29-a81a-a0230818399c"}', NULL, 1, '2027-01-04 14:07:17.000434+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('3b73ba5f-ac79-82d6-aa6c-15635ae198a9', 'tenant-1/trip/checked-in', 15, 'reserve', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '935ab92a7720085b5b0bf832b4d9c7ab1ed53c34e17bfa71c685ba902b25d202', '{"subject":"checked-in hold b"}', 'landed', '{"id":"checked-in hold b#1"}', '{"sends": 1, "endedAt": 1799071637375, "landedBy": "a325f611-14ec-4be6-b973-5465fe7d8aa4"}', NULL, 1, '2027-01-04 14:07:17.369971+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('3c087809-9e38-8d46-a4d8-19e55e63ee6c', 'tenant-1/trip/checked-in', 17, 'charge', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '5340f3cd27021c8adc4b17d0d04a61a6f640e7d1dcddb307126b12170c664972', '{"subject":"checked-in pay b"}', 'landed', '{"id":"checked-in pay b#1"}', '{"sends": 1, "endedAt": 1799071637669, "landedBy": "dba299bf-6547-46a7-8189-3e1040713e65"}', NULL, 1, '2027-01-04 14:07:17.662994+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('6618d49d-1752-81dc-9cf8-53a7214faa71', 'tenant-1/trip/checked-in', 20, 'reserve', 'car', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'a9e9b4ee8f8f56594370e9279b6a2bcd42ac65074340d331c1801b4d275cee73', '{"subject":"checked-in car"}', 'landed', '{"id":"checked-in car#1"}', '{"sends": 1, "endedAt": 1799071637946, "landedBy": "3160f244-7b80-41b6-bc2b-506298b64d92"}', NULL, 1, '2027-01-04 14:07:17.941094+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('516233ab-f1f8-8d60-89d8-ebc26e272c04', 'tenant-1/trip/checked-in', 23, 'reserve', 'car', '6618d49d-1752-81dc-9cf8-53a7214faa71', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"checked-in car undo#1"}', '{"sends": 1, "endedAt": 1799071638182, "landedBy": "17fd9b18-a312-41f3-b877-412b4e3f4468"}', NULL, 1, '2027-01-04 14:07:18.17747+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('1dc23a2c-faa9-82a0-807b-0965645f1d3e', 'tenant-1/trip/checked-in', 26, 'ship', 'fast', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '9a1de138833c7b420c8785b7bdf3f31acf9a4cb6efd5bc4bf3068d8ef84c6f70', '{"subject":"checked-in fast"}', 'landed', '{"id":"checked-in fast#1"}', '{"sends": 1, "endedAt": 1799071638521, "landedBy": "e3b192c4-54bc-425e-9476-eba8b0b5f780"}', NULL, 1, '2027-01-04 14:07:18.516273+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('c30216a5-3062-8c7d-87cf-1282739971b0', 'tenant-1/trip/checked-in', 25, 'ship', 'slow', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '452248fecec3736911b387ff209223fb3be775d93dff04d2ff6b432c9ac97abb', '{"subject":"checked-in slow"}', 'landed', '{"id":"checked-in slow#1"}', '{"sends": 1, "endedAt": 1799071638801, "landedBy": "66b5cd83-b488-43af-b81c-1c4c51a30ef2"}', NULL, 1, '2027-01-04 14:07:18.472292+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('2aa04435-ddd2-84e7-a249-b7d96300c889', 'tenant-1/trip/checked-in', 38, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "replaces": "edc54754-0d9f-8855-acbc-317409207574", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'd928872f0ca79bf3e93bd8ba11f7cc0613cee8ee1157b3e77f067cb4786084d9', '{"subject":"checked-in capture"}', 'landed', '{"id":"checked-in capture#1"}', '{"sends": 1, "endedAt": 1799071640469, "landedBy": "50116344-cd4f-4a32-a951-dad60359a27c"}', NULL, 1, '2027-01-04 14:07:20.464274+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('0a9c4f9a-76cb-870b-892a-a56c5db26233', 'tenant-1/trip/given-up', 39, 'ship', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '2cf293c3e5c124f72d485aa456575f6044832e3eb21da772654c7137457b3ea5', '{"subject":"given-up itinerary"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1799071647649, "message": "refused: The receiver said no"}], "endedAt": 1799071647649, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2027-01-04 14:07:27.645101+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('11841be1-8ee5-8ade-9035-ab474e3780a5', 'tenant-1/trip/given-up', 43, 'capture', '', '17a8a1f2-3559-82cc-845c-5ab82df3f1ca', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up capture undo#1"}', '{"sends": 1, "endedAt": 1799071648100, "landedBy": "e9962756-81b7-415a-8e54-4708db2da96e"}', NULL, 1, '2027-01-04 14:07:28.095576+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('9b31f4d4-127d-8b01-aca3-e4e123d642f5', 'tenant-1/trip/given-up', 45, 'ship', 'fast', 'd5c77edc-1954-8e01-9e16-a5d08fc93164', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up fast undo#1"}', '{"sends": 1, "endedAt": 1799071648486, "landedBy": "1678d6a2-fd86-4c54-a5dd-0591cb54c4d7"}', NULL, 1, '2027-01-04 14:07:28.481848+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('86ba2c85-d3be-8e5f-a76d-fc736c12b950', 'tenant-1/trip/given-up', 47, 'ship', 'slow', 'b0f45719-9d55-8f9e-bcd2-478b524b0991', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up slow undo#1"}', '{"sends": 1, "endedAt": 1799071648761, "landedBy": "96f8993e-34ed-47ee-90a3-f300e079ccc1"}', NULL, 1, '2027-01-04 14:07:28.757938+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('3cc78bdf-1994-85b3-9e6c-05f56782db44', 'tenant-1/trip/given-up', 49, 'charge', 'second', '9d79d8c9-847c-87e1-a845-f21aed5e13f9', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up pay b undo#1"}', '{"sends": 1, "endedAt": 1799071648923, "landedBy": "469fd10f-9594-45d8-b8aa-a87793310d2a"}', NULL, 1, '2027-01-04 14:07:28.919473+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('92aad886-6ec2-8959-a629-b62eb2bc5e7b', 'tenant-1/trip/given-up', 51, 'reserve', 'second', '557f1a62-b235-86ae-9b04-02110e2d14a7', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up hold b undo#1"}', '{"sends": 1, "endedAt": 1799071649097, "landedBy": "fbe3000f-2db2-47e4-96f9-76852ced0aa8"}', NULL, 1, '2027-01-04 14:07:29.093596+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('07ad599a-91eb-87ec-8e22-1d7003f9aa8f', 'tenant-1/trip/asleep', 3, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '733d0e85f50973b2b2c9695af827b6698dcfd8d3000e23b4b15236050f819cbe', '{"subject":"asleep authorize"}', 'landed', '{"id":"asleep authorize#1"}', '{"sends": 1, "endedAt": 1799071649928, "landedBy": "f28d17c6-825e-46e3-84c1-ce2146591283"}', NULL, 1, '2027-01-04 14:07:29.925317+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('fa6fecb1-6ac1-8d86-bd7a-04d66607c833', 'tenant-1/trip/asleep', 6, 'reserve', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'e7d93c8c97ae6b3b9a55942c7d17f721ea5402ae770d98fa644e3a0cdf4c6d69', '{"subject":"asleep hold a"}', 'landed', '{"id":"asleep hold a#1"}', '{"sends": 1, "endedAt": 1799071650269, "landedBy": "445eb510-15f2-4668-a20a-f5eb3c15e480"}', NULL, 1, '2027-01-04 14:07:30.255378+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('eaa597b4-de04-8f48-b8c1-8ed58637bd86', 'tenant-1/trip/asleep', 8, 'charge', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '8d19c6104155703099e6e4a44a9bd6311597a9a5cf1b681e94fadf2465a2c4b5', '{"subject":"asleep pay a"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1799071650738, "message": "refused: The receiver said no"}], "endedAt": 1799071650738, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2027-01-04 14:07:30.734194+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('05f220de-6ed2-89f6-a00a-68441abcde9e', 'tenant-1/trip/checked-in', 40, 'ship', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '9a7f041610d4841a8da52f06bb9295109f645cf2d68deec347e79aedbc82374a', '{"subject":"checked-in itinerary"}', 'landed', '{"id":"checked-in itinerary#1"}', '{"sends": 1, "endedAt": 1799071640839, "landedBy": "2c8d2ca0-a156-4fbc-a99a-fcadaf1e7a3f"}', NULL, 1, '2027-01-04 14:07:20.83562+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('81adb226-f4ed-8790-9b05-a050bcd244e2', 'tenant-1/trip/checked-in', 44, 'ship', 'slow', 'c30216a5-3062-8c7d-87cf-1282739971b0', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"checked-in slow undo#1"}', '{"sends": 1, "endedAt": 1799071641191, "landedBy": "280277e6-c4e2-4f66-a9d6-510443aa54ce"}', NULL, 1, '2027-01-04 14:07:21.186252+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('b6d91c3a-49e6-8c75-a244-094850d23675', 'tenant-1/trip/given-up', 3, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '56feede6d31b30f1b9ba7f329948d44f5fd0a777a5c61b18f4d8f3a71b893075', '{"subject":"given-up authorize"}', 'landed', '{"id":"given-up authorize#1"}', '{"sends": 1, "endedAt": 1799071642144, "landedBy": "6efa601f-b5c8-48f8-855f-a92fbcef8c3a"}', NULL, 1, '2027-01-04 14:07:22.138525+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('8310a5ad-7b98-89d8-b7fe-cc75b4c6e7cb', 'tenant-1/trip/given-up', 6, 'reserve', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'acbc3fdaaabec56b23f8c0f1e14d002c07a9dc9a035d9b4f4a35c60b9f61dfd3', '{"subject":"given-up hold a"}', 'landed', '{"id":"given-up hold a#1"}', '{"sends": 1, "endedAt": 1799071642489, "landedBy": "d691de92-e813-4c7d-8738-2bd5caa43ef0"}', NULL, 1, '2027-01-04 14:07:22.481938+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('2512672d-e664-884b-8e9a-049beb7a117e', 'tenant-1/trip/given-up', 8, 'charge', 'first', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "first", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '090c5874e6937f14dea4d4a57ddf1f2547d6505d196c58c2afad9a0907763641', '{"subject":"given-up pay a"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1799071642796, "message": "refused: The receiver said no"}], "endedAt": 1799071642796, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2027-01-04 14:07:22.788266+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('73413707-06dc-8c8f-952e-0048a056d9b8', 'tenant-1/trip/given-up', 11, 'reserve', 'first', '8310a5ad-7b98-89d8-b7fe-cc75b4c6e7cb', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up hold a undo#1"}', '{"sends": 1, "endedAt": 1799071643132, "landedBy": "4a803019-984a-4d20-a0a4-19d62f301353"}', NULL, 1, '2027-01-04 14:07:23.12981+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('557f1a62-b235-86ae-9b04-02110e2d14a7', 'tenant-1/trip/given-up', 15, 'reserve', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '550097afb278f26aac6889aefbee3a3c36a311c7aef43c815ccbcf0ad006bafe', '{"subject":"given-up hold b"}', 'landed', '{"id":"given-up hold b#1"}', '{"sends": 1, "endedAt": 1799071643503, "landedBy": "43260a3e-e3d3-4e17-85f1-cd860c19e0cf"}', NULL, 1, '2027-01-04 14:07:23.49891+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('9d79d8c9-847c-87e1-a845-f21aed5e13f9', 'tenant-1/trip/given-up', 17, 'charge', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '7ebedcf9cb42542e7e4de0acbeac2d4924853e1450b936d780b730234922db1d', '{"subject":"given-up pay b"}', 'landed', '{"id":"given-up pay b#1"}', '{"sends": 1, "endedAt": 1799071643812, "landedBy": "b00eafad-3e20-4fb1-a475-e8bede837074"}', NULL, 1, '2027-01-04 14:07:23.80623+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('d7290930-024f-8562-b4f1-bc11dad7ff63', 'tenant-1/trip/given-up', 20, 'reserve', 'car', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '2fe9dd0296d01da60673f4a9a344ec24287920b9267b6f180c7023bc1f3713ce', '{"subject":"given-up car"}', 'landed', '{"id":"given-up car#1"}', '{"sends": 1, "endedAt": 1799071644159, "landedBy": "f1ddda8b-6e4a-4ddb-a3e6-206137c9f50f"}', NULL, 1, '2027-01-04 14:07:24.156011+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('04f2b0d8-64a7-8752-b05b-9cd74c50cb58', 'tenant-1/trip/given-up', 23, 'reserve', 'car', 'd7290930-024f-8562-b4f1-bc11dad7ff63', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"given-up car undo#1"}', '{"sends": 1, "endedAt": 1799071644480, "landedBy": "869c5407-139e-427c-b36e-1b135e7f2127"}', NULL, 1, '2027-01-04 14:07:24.473856+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('d5c77edc-1954-8e01-9e16-a5d08fc93164', 'tenant-1/trip/given-up', 26, 'ship', 'fast', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'd8c7087f519608261dfae212d7a15dd666364905a1cac134741774df290c9f36', '{"subject":"given-up fast"}', 'landed', '{"id":"given-up fast#1"}', '{"sends": 1, "endedAt": 1799071644794, "landedBy": "b8cbcc88-6b07-4ba5-b4f5-4be9dcfd14cc"}', NULL, 1, '2027-01-04 14:07:24.78804+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('b0f45719-9d55-8f9e-bcd2-478b524b0991', 'tenant-1/trip/given-up', 25, 'ship', 'slow', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'c1916924bdb0f88f0c08ba2d01d1b974a1d150902c4774d55194b9465e131a7e', '{"subject":"given-up slow"}', 'landed', '{"id":"given-up slow#1"}', '{"sends": 1, "endedAt": 1799071645073, "landedBy": "caa43995-92dd-4272-87db-9d79664b8ac2"}', NULL, 1, '2027-01-04 14:07:24.748439+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('17a8a1f2-3559-82cc-845c-5ab82df3f1ca', 'tenant-1/trip/given-up', 37, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "replaces": "b6d91c3a-49e6-8c75-a244-094850d23675", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '378eef387b3f8f4081ca16d25e3c38dfcf74c6f7bbabfa148f9be24f4ab79460', '{"subject":"given-up capture"}', 'landed', '{"id":"given-up capture#1"}', '{"sends": 1, "endedAt": 1799071647321, "landedBy": "4036eac8-a656-440d-bc04-93da9164f8e7"}', NULL, 1, '2027-01-04 14:07:27.314922+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('06a0dedd-8fe2-8d5c-83d9-bd8376c44ad9', 'tenant-1/trip/asleep', 11, 'reserve', 'first', 'fa6fecb1-6ac1-8d86-bd7a-04d66607c833', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"asleep hold a undo#1"}', '{"sends": 1, "endedAt": 1799071651067, "landedBy": "664b8341-9366-4ee4-b4fd-be346eca2cdf"}', NULL, 1, '2027-01-04 14:07:31.061161+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('019fa4ac-17f9-873b-b7e3-6a498794816c', 'tenant-1/trip/asleep', 15, 'reserve', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '824efc24c11f0861da6ac4812c6c880ab4084cedbbb8f5f06444ce466a4e752f', '{"subject":"asleep hold b"}', 'landed', '{"id":"asleep hold b#1"}', '{"sends": 1, "endedAt": 1799071651435, "landedBy": "dbfe7477-f443-4d62-8749-b4078d653945"}', NULL, 1, '2027-01-04 14:07:31.432896+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('ee543e73-6e4e-8eea-b8d6-130518d3f6b3', 'tenant-1/trip/asleep', 17, 'charge', 'second', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "attempt": "second", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '243afe12587b19f6c6d9ed69054844359e3e862fdcb5b4134e8cf92815b7351a', '{"subject":"asleep pay b"}', 'landed', '{"id":"asleep pay b#1"}', '{"sends": 1, "endedAt": 1799071651718, "landedBy": "7d01ff73-d5e2-4fb1-a2be-abe869999bde"}', NULL, 1, '2027-01-04 14:07:31.715986+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('d80095df-1e60-82b5-811e-26db32b9e315', 'tenant-1/trip/asleep', 20, 'reserve', 'car', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '466b18ff800b6773271fb9570ea2f112ada6fd8ec1cbdf717cbe5a69c77cfb46', '{"subject":"asleep car"}', 'landed', '{"id":"asleep car#1"}', '{"sends": 1, "endedAt": 1799071652014, "landedBy": "3cd46d7a-ef26-4f77-9978-5f1949454cea"}', NULL, 1, '2027-01-04 14:07:32.008341+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('1c907d1a-d817-80cc-b6e4-715da9c0c9d3', 'tenant-1/trip/asleep', 23, 'reserve', 'car', 'd80095df-1e60-82b5-811e-26db32b9e315', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"asleep car undo#1"}', '{"sends": 1, "endedAt": 1799071652384, "landedBy": "cae45bf8-ddcf-4723-b4f5-7de385063ff4"}', NULL, 1, '2027-01-04 14:07:32.381414+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('e0033a3d-ec28-8434-880f-e9157e8fcad6', 'tenant-1/trip/asleep', 25, 'ship', 'fast', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '6812d7716d98e534d76f849dfd52f90777f2b8e809e4ca8127aa9f4d9ee4f589', '{"subject":"asleep fast"}', 'landed', '{"id":"asleep fast#1"}', '{"sends": 1, "endedAt": 1799071652745, "landedBy": "d302442d-d387-4624-9715-f74de6165132"}', NULL, 1, '2027-01-04 14:07:32.716405+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('56421210-2ad2-8663-9fe6-b0a37d45d2fd', 'tenant-1/trip/asleep', 26, 'ship', 'slow', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '4fb61e04aa04d9a21af7fc0dc0f607363a53a0ea4d16a0537c872adea7bfff95', '{"subject":"asleep slow"}', 'landed', '{"id":"asleep slow#1"}', '{"sends": 1, "endedAt": 1799071652996, "landedBy": "0c495920-75df-4b88-a351-d2ad6594e034"}', NULL, 1, '2027-01-04 14:07:32.741466+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('b4d53afe-6954-834c-80a5-d829c5115899', 'tenant-1/sale/direct', 0, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'e702141496986324b79f4e3f9301a0f568e7b65d2169703f729eaec67d0d58b9', '{"subject":"direct authorize"}', 'landed', '{"id":"direct authorize#1"}', '{"sends": 1, "endedAt": 1799071662573, "landedBy": "b2a27bef-9a76-4776-9aad-0dd916d04e02"}', NULL, 1, '2027-01-04 14:07:42.566674+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('40866df3-7eaa-82f1-b230-fedde7d5f54b', 'tenant-1/sale/direct', 2, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "replaces": "b4d53afe-6954-834c-80a5-d829c5115899", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'b70a8118604a0da12ae91e2a3eaaae814b4292a8ed6925ce42948635a1e7c83e', '{"subject":"direct capture"}', 'landed', '{"id":"direct capture#1"}', '{"sends": 1, "endedAt": 1799071662634, "landedBy": "dc479d0e-06b7-41a5-9dcb-a57341ae521d"}', NULL, 1, '2027-01-04 14:07:42.626481+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('ef2b1602-8fc9-85d8-a9d5-c25a4b3f3ef7', 'tenant-1/sale/handed-over', 0, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '6ca24c6fe1cd169e4385b7c9deb0342c0fc3404f0000ed40eb10e7460c02f9cd', '{"subject":"handed-over authorize"}', 'landed', '{"id":"handed-over authorize#1"}', '{"sends": 1, "endedAt": 1799071662659, "landedBy": "0459a7c7-b5bc-4aea-95dd-c4f6a4e70746"}', NULL, 1, '2027-01-04 14:07:42.655215+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('c051d919-064a-83ed-9ca0-9a6c15f03fdd', 'tenant-1/sale/handed-over', 2, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "replaces": "ef2b1602-8fc9-85d8-a9d5-c25a4b3f3ef7", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'c745d1319acf608017d22cbeb183cf4f366dc5e30a253b055fc4e4f3f05e176e', '{"subject":"handed-over capture"}', 'landed', '{"id":"handed-over capture#1"}', '{"sends": 2, "errors": [{"at": 1799071662683, "message": "Busy"}], "endedAt": 1799071663710, "strikes": {"since": 1799071662676, "blamed": 0, "lastAt": 1799071662676, "spared": 1}, "landedBy": "c4155ce6-5f46-454a-b5f4-24ecbf2d46ce", "resentAt": 1799071663708}', NULL, 3, '2027-01-04 14:07:42.670118+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('ce710eae-d03a-8378-9a79-c53a0631493b', 'tenant-1/sale/reversed', 0, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '60781c445aa365529a88b094857279692bee8b0cdb4b315367d5b762a25e8364', '{"subject":"reversed authorize"}', 'landed', '{"id":"reversed authorize#1"}', '{"sends": 1, "endedAt": 1799071664115, "landedBy": "35510b39-79db-4166-89a4-6f85fb0a11b9"}', NULL, 1, '2027-01-04 14:07:44.105969+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('4acb8d91-dbf2-867e-b053-e1272d3abed7', 'tenant-1/sale/reversed', 2, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "replaces": "ce710eae-d03a-8378-9a79-c53a0631493b", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'a86a72f9c571506f0353c1b4addb81d10dd4a287583cf25922082be8d1fded57', '{"subject":"reversed capture"}', 'landed', '{"id":"reversed capture#1"}', '{"sends": 1, "endedAt": 1799071664130, "landedBy": "1c649164-29eb-4ddc-8d09-2a92aaae3bd5"}', NULL, 1, '2027-01-04 14:07:44.126969+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('dd37a671-84de-8a04-9978-122bc8013ade', 'tenant-1/sale/reversed', 12, 'capture', '', '4acb8d91-dbf2-867e-b053-e1272d3abed7', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"reversed capture undo#1"}', '{"sends": 1, "endedAt": 1799071665155, "landedBy": "27d68265-b609-4b0e-a32f-04a995affd8b"}', NULL, 1, '2027-01-04 14:07:45.146658+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('4a209460-70d9-87a3-9215-7a63b0bee421', 'tenant-1/sale/child', 2, 'authorize', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '46de642a81ab704f5310cd7b69433e9218f4f81706901328ea6347dd505f429f', '{"subject":"child authorize"}', 'landed', '{"id":"child authorize#1"}', '{"sends": 1, "endedAt": 1799071667029, "landedBy": "a2424e1c-03af-4d26-81ee-b7f6f9be0500"}', NULL, 1, '2027-01-04 14:07:47.026915+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('ca6bf185-7127-8457-bb59-b696fc05584e', 'tenant-1/sale/child', 4, 'capture', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "receiver": "bank", "replaces": "4a209460-70d9-87a3-9215-7a63b0bee421", "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'a57df16ef2ed971639419d22dea261e6cb47de4fef6b4841d5de9fafac7fc020', '{"subject":"child capture"}', 'landed', '{"id":"child capture#1"}', '{"sends": 1, "endedAt": 1799071667374, "landedBy": "8761940e-e94b-47f9-b1eb-7b53dc6281f8"}', NULL, 1, '2027-01-04 14:07:47.370146+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('bbfaa21c-88af-86d2-9b98-bc4d42829be3', 'tenant-1/member/pivoted-a', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '956f36eeead3f1df20be22b4fd156c63bc38c218f9236c50f473cfd68ec9e5df', '{"subject":"pivoted-a reserve"}', 'landed', '{"id":"pivoted-a reserve#1"}', '{"sends": 1, "endedAt": 1799071669635, "landedBy": "75b1c5b0-5b98-4713-b567-f5a5d47feab3"}', NULL, 1, '2027-01-04 14:07:49.626302+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('06f559a4-7bad-8adf-905e-3fa8baa7ca50', 'tenant-1/group/pivoted', 2, 'child:member', 'pivoted-a', NULL, 0, '{"kind": "repeatable", "undo": "effect", "child": {"id": "tenant-1/member/pivoted-a", "key": "pivoted-a"}, "watchMs": 0, "settleMs": 0, "keyWindowMs": 0}', '07721991ac4c352c2c790ddbadab0b846baa3ed9db96254759ce4d06234d17a6', '{"id":"pivoted-a"}', 'landed', '{"status":"completed"}', '{"sends": 1, "endedAt": 1799071669843}', NULL, 1, '2027-01-04 14:07:48.954753+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('ec515c39-17c5-806b-b6e8-e1e04cb6aa7a', 'tenant-1/group/pivoted', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '4d2e45e904b66fffb44d2f7a3bf0702ca7c3c63a588747fa159ead8650cdf761', '{"subject":"pivoted charge"}', 'landed', '{"id":"pivoted charge#1"}', '{"sends": 1, "endedAt": 1799071670250, "landedBy": "2b14668a-f373-4251-a933-eb88b32a0c6d"}', NULL, 1, '2027-01-04 14:07:50.246715+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('fd0856e4-98f8-845d-9ead-3d2201c67a3b', 'tenant-1/group/pivoted', 7, 'ship', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '7b4845c9f1ca96468343e4ee5ce4b4a74edaa0549ca99df39aae9350e1f5002a', '{"subject":"pivoted ship"}', 'landed', '{"id":"pivoted ship#1"}', '{"sends": 1, "endedAt": 1799071670556, "landedBy": "784606fc-5c00-4ce0-bc59-d0cd7de1125b"}', NULL, 1, '2027-01-04 14:07:50.553753+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('57bb0601-ee2a-82dd-b248-4338027b9624', 'tenant-1/member/disbanded-a', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'd0cc4754ddc59783f5f5cd7af7d12d82de771ba9a4cbc49d4da81f7f186211f7', '{"subject":"disbanded-a reserve"}', 'landed', '{"id":"disbanded-a reserve#1"}', '{"sends": 1, "endedAt": 1799071671897, "landedBy": "ef97a671-a5a2-45a9-bf96-e9a384e2b661"}', NULL, 1, '2027-01-04 14:07:51.892204+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('c6ee59a2-f069-842b-90ae-80ba35999241', 'tenant-1/group/disbanded', 2, 'child:member', 'disbanded-a', NULL, 0, '{"kind": "repeatable", "undo": "effect", "child": {"id": "tenant-1/member/disbanded-a", "key": "disbanded-a"}, "watchMs": 0, "settleMs": 0, "keyWindowMs": 0}', '3dd645f1e9016b3029cd80a555b1ec5a1f89fa0255a4b47d9333f828c6a5e9fb', '{"id":"disbanded-a"}', 'landed', '{"status":"completed"}', '{"sends": 1, "endedAt": 1799071672264}', NULL, 1, '2027-01-04 14:07:51.431082+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('5cdebf02-8766-8154-819a-f953058670f6', 'tenant-1/group/disbanded', 4, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', 'fe3783d9aa679fabc7af868cd6cc4799d347c24baa18861e6d6dcce180825bb3', '{"subject":"disbanded charge"}', 'failed', NULL, '{"sends": 1, "errors": [{"at": 1799071672567, "message": "refused: The receiver said no"}], "endedAt": 1799071672567, "failure": {"code": "refused", "message": "The receiver said no"}}', NULL, 1, '2027-01-04 14:07:52.565958+00', '', NULL);
INSERT INTO recorded_ledger.steps VALUES ('1b210c99-a4ad-83bc-bb43-6cbdf95b9d1a', 'tenant-1/member/disbanded-a', 7, 'reserve', '', '57bb0601-ee2a-82dd-b248-4338027b9624', 0, '{"kind": "repeatable", "undo": "none", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 600000}', '', NULL, 'landed', '{"id":"disbanded-a reserve undo#1"}', '{"sends": 1, "endedAt": 1799071673568, "landedBy": "ad842aa4-4df6-4e77-9787-abbaaa17ee2c"}', NULL, 1, '2027-01-04 14:07:53.563022+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('31fa6e29-0359-8000-aadc-abf7e9bbd4ba', 'tenant-1/group/disbanded', 8, 'child:member', 'disbanded-a', 'c6ee59a2-f069-842b-90ae-80ba35999241', 0, '{"kind": "repeatable", "undo": "none", "child": {"id": "tenant-1/member/disbanded-a", "key": "disbanded-a"}, "watchMs": 0, "settleMs": 0, "keyWindowMs": 0}', '', NULL, 'landed', NULL, '{"sends": 1, "endedAt": 1799071673970}', NULL, 1, '2027-01-04 14:07:52.995108+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('54cc10da-a6db-86b1-9e7b-eb8b1374efa9', 'tenant-1/group/gathering', 2, 'child:member', 'gathering-a', NULL, 0, '{"kind": "repeatable", "undo": "effect", "child": {"id": "tenant-1/member/gathering-a", "key": "gathering-a"}, "watchMs": 0, "settleMs": 0, "keyWindowMs": 0}', 'a0b81ff57c07f2810492db9e7b4ac2aa5e623564d869c47781db7a225c912ab9', '{"id":"gathering-a","waits":true}', 'open', NULL, '{"sends": 1, "accepted": true}', NULL, 0, '2027-01-04 14:07:55.09243+00', NULL, NULL);
INSERT INTO recorded_ledger.steps VALUES ('c4b15828-6aa2-822f-b1bc-eda44fb0973b', 'tenant-1/member/gathering-a', 2, 'reserve', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '5f5dfbf89fddb86f791ffde583be1b61afd5f47b168fc987cefeb5ff78edb7e1', '{"subject":"gathering-a reserve"}', 'landed', '{"id":"gathering-a reserve#1"}', '{"sends": 1, "endedAt": 1799071676083, "landedBy": "5666baca-c4f2-4e85-ac22-9ae7718d2209"}', NULL, 1, '2027-01-04 14:07:56.076935+00', '', '');
INSERT INTO recorded_ledger.steps VALUES ('2a2ec6ba-1a0c-8140-8170-e996b7fd69da', 'once:charge/alone', 0, 'charge', '', NULL, 0, '{"kind": "unkeyed", "undo": "effect", "schemas": "eee3e4d51153a746", "watchMs": 0, "settleMs": 30000, "keyWindowMs": 0, "attentionAfterMs": 86400000}', '35b8ecffb4acb0a4aaf4f43915109fc9c42c9dcae081f0d368cefdd5fa03ef95', '{"subject":"alone"}', 'landed', '{"id":"alone#1"}', '{"sends": 1, "endedAt": 1799071677774, "landedBy": "f7ffd4e8-6daf-484d-89d1-a1af91db6a63"}', NULL, 1, '2027-01-04 14:07:57.757275+00', '', '');


--
-- Data for Name: waits; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.waits VALUES ('tenant-1/purchase/approved', 'approval:large', '', 'ef5db104fe5ddff8b9690654f3f34f99058f4246b82491096edb6190feee65a4', '{"id":"approved"}', 'answered', 'ef5db104fe5ddff8b9690654f3f34f99058f4246b82491096edb6190feee65a4', '2027-01-04 14:07:12.643447+00', '2028-01-04 14:07:12.643447+00', 0, NULL, '01a2e106-78c0-7d4a-8977-3972f51bcd2c', 2);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/purchase/approved', 'packed', '', '', NULL, 'answered', 'fd5aa2ec5a51fc469577d738ff69e836d09646ae911837b5d744f50fb35ab11f', '2027-01-04 14:07:13.314172+00', NULL, 0, NULL, '01a2e106-78c0-7d4a-8977-3972f51bcd2c', 2);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/purchase/waiting', 'approval:large', '', '36f9b277c8e241f8fcd1eeaa9bc1b5a80aff0cfaa0d09afa273bf6794f53a0d1', '{"id":"waiting"}', 'open', NULL, '2027-01-04 14:07:14.879386+00', '2028-01-04 14:07:14.879386+00', 0, NULL, '01a2e106-93a3-7a7e-9458-72edc389e936', 1);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/checked-in', 'sleep:cooling-off', '', '', NULL, 'expired', NULL, '2027-01-04 14:07:18.765981+00', '2027-01-04 14:07:19.265981+00', 0, NULL, '01a2e106-96e2-7ac4-b25c-15536e87ebb2', 2);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/checked-in', 'checkedIn', '', '', NULL, 'answered', '74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b', '2027-01-04 14:07:19.797543+00', NULL, 0, NULL, '01a2e106-96e2-7ac4-b25c-15536e87ebb2', 2);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/checked-in', 'sleep:patience', '', '', NULL, 'withdrawn', NULL, '2027-01-04 14:07:19.846507+00', '2028-01-04 14:07:19.846507+00', 1, NULL, '01a2e106-96e2-7ac4-b25c-15536e87ebb2', 1);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/given-up', 'sleep:cooling-off', '', '', NULL, 'expired', NULL, '2027-01-04 14:07:25.006006+00', '2027-01-04 14:07:25.506006+00', 0, NULL, '01a2e106-b017-74ed-910d-7dcb0975da1e', 2);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/given-up', 'sleep:patience', '', '', NULL, 'expired', NULL, '2027-01-04 14:07:26.088663+00', '2027-01-04 14:07:26.588663+00', 0, NULL, '01a2e106-b017-74ed-910d-7dcb0975da1e', 2);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/given-up', 'checkedIn', '', '', NULL, 'withdrawn', NULL, '2027-01-04 14:07:26.0541+00', NULL, 1, NULL, '01a2e106-b017-74ed-910d-7dcb0975da1e', 1);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/asleep', 'sleep:cooling-off', '', '', NULL, 'expired', NULL, '2027-01-04 14:07:32.942651+00', '2027-01-04 14:07:33.442651+00', 0, NULL, '01a2e106-ce9d-7674-81b8-8905fab29cf0', 2);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/asleep', 'checkedIn', '', '', NULL, 'open', NULL, '2027-01-04 14:07:33.991441+00', NULL, 0, NULL, '01a2e106-ce9d-7674-81b8-8905fab29cf0', 1);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/trip/asleep', 'sleep:patience', '', '', NULL, 'open', NULL, '2027-01-04 14:07:34.028255+00', '2028-01-04 14:07:34.028255+00', 0, NULL, '01a2e106-ce9d-7674-81b8-8905fab29cf0', 1);
INSERT INTO recorded_ledger.waits VALUES ('tenant-1/member/gathering-a', 'checkedIn', '', '', NULL, 'open', NULL, '2027-01-04 14:07:57.458333+00', NULL, 0, NULL, '01a2e107-330f-7747-ba36-d9818bfc5a26', 1);


--
-- Data for Name: workers; Type: TABLE DATA; Schema: recorded_ledger; Owner: -
--

INSERT INTO recorded_ledger.workers VALUES ('stepkey', 'default', '', 'activities', '2027-01-04 14:07:51.451597+00');
INSERT INTO recorded_ledger.workers VALUES ('stepkey', 'default', '', 'reconciler', '2027-01-04 14:07:51.451631+00');
INSERT INTO recorded_ledger.workers VALUES ('stepkey', 'default', '', 'workflows', '2027-01-04 14:07:51.451636+00');


--
-- Name: actions actions_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.actions
    ADD CONSTRAINT actions_pkey PRIMARY KEY (saga_id, id);


--
-- Name: attempts attempts_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (saga_id, path);


--
-- Name: blocks blocks_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (saga_id, run_id, kind, subject);


--
-- Name: decisions decisions_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (saga_id, kind, id);


--
-- Name: digests digests_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.digests
    ADD CONSTRAINT digests_pkey PRIMARY KEY (digest, saga_id);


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
-- Name: losses losses_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.losses
    ADD CONSTRAINT losses_pkey PRIMARY KEY (number);


--
-- Name: marks marks_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (stream);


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
-- Name: reads reads_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.reads
    ADD CONSTRAINT reads_pkey PRIMARY KEY (saga_id, digest);


--
-- Name: receiver_line receiver_line_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.receiver_line
    ADD CONSTRAINT receiver_line_pkey PRIMARY KEY (key);


--
-- Name: receiver_tallies receiver_tallies_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.receiver_tallies
    ADD CONSTRAINT receiver_tallies_pkey PRIMARY KEY (name, scope, number);


--
-- Name: receiver_usage receiver_usage_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.receiver_usage
    ADD CONSTRAINT receiver_usage_pkey PRIMARY KEY (token, kind);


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
-- Name: secrets secrets_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (is_encoded);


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
-- Name: workers workers_pkey; Type: CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (queue, namespace, version, job);


--
-- Name: actions_to_skip; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX actions_to_skip ON recorded_ledger.actions USING btree (saga_id) WHERE (action = 'skip'::text);


--
-- Name: approvals_open; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX approvals_open ON recorded_ledger.waits USING btree (opened_at) WHERE ((state = 'open'::text) AND starts_with(name, 'approval:'::text));


--
-- Name: decisions_to_reverse; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX decisions_to_reverse ON recorded_ledger.decisions USING btree (saga_id) WHERE (kind = 'reverse'::text);


--
-- Name: digests_by_saga; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX digests_by_saga ON recorded_ledger.digests USING btree (saga_id);


--
-- Name: errands_due; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX errands_due ON recorded_ledger.errands USING btree (queue, due_at);


--
-- Name: locks_in_line; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX locks_in_line ON recorded_ledger.locks USING btree (scope, name, arrived_at, saga_id) WHERE ((taken_at IS NULL) AND (NOT is_away));


--
-- Name: locks_lapsing; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX locks_lapsing ON recorded_ledger.locks USING btree (scope, name, lapses_at) WHERE (lapses_at IS NOT NULL);


--
-- Name: locks_taken; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE UNIQUE INDEX locks_taken ON recorded_ledger.locks USING btree (scope, name) WHERE (taken_at IS NOT NULL);


--
-- Name: receiver_line_in_front; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_line_in_front ON recorded_ledger.receiver_line USING btree (name, scope, back_by) WHERE is_front;


--
-- Name: receiver_line_in_order; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_line_in_order ON recorded_ledger.receiver_line USING btree (name, scope, round, arrived_at, key) WHERE (back_by > (0)::double precision);


--
-- Name: receiver_line_of_saga; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_line_of_saga ON recorded_ledger.receiver_line USING btree (saga_id);


--
-- Name: receiver_line_of_scope; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_line_of_scope ON recorded_ledger.receiver_line USING btree (name, saga_scope, round);


--
-- Name: receiver_pauses_of; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_pauses_of ON recorded_ledger.receiver_pauses USING btree (name, scope);


--
-- Name: receiver_pauses_open; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE UNIQUE INDEX receiver_pauses_open ON recorded_ledger.receiver_pauses USING btree (name, scope) WHERE (ended_at IS NULL);


--
-- Name: receiver_usage_by_end; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX receiver_usage_by_end ON recorded_ledger.receiver_usage USING btree (name, scope, until);


--
-- Name: sagas_at_rest; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX sagas_at_rest ON recorded_ledger.sagas USING btree (queue, recorded_ledger.kept_for(expired, dispatch), ended_at) WHERE (due_at IS NULL);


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

CREATE INDEX steps_by_saga ON recorded_ledger.steps USING btree (saga_id, call_id COLLATE "C");


--
-- Name: steps_replacing; Type: INDEX; Schema: recorded_ledger; Owner: -
--

CREATE INDEX steps_replacing ON recorded_ledger.steps USING btree (((terms ->> 'replaces'::text))) WHERE (terms ? 'replaces'::text);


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
-- Name: blocks blocks_saga_id_fkey; Type: FK CONSTRAINT; Schema: recorded_ledger; Owner: -
--

ALTER TABLE ONLY recorded_ledger.blocks
    ADD CONSTRAINT blocks_saga_id_fkey FOREIGN KEY (saga_id) REFERENCES recorded_ledger.sagas(id) ON DELETE CASCADE;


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


