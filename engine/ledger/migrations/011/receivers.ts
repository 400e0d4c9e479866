// The counting that must be atomic across processes. How long to wait is decided in model/receiver.ts, and what a failure
// means in model/outage.ts. Times are milliseconds since the epoch, as they are there.
export default /* sql */ `
CREATE TABLE :schema.receivers (
  name             text COLLATE "C" NOT NULL,
  scope            text COLLATE "C" NOT NULL,
  terms            jsonb NOT NULL,
  health           jsonb NOT NULL DEFAULT '{}',
  version          integer NOT NULL DEFAULT 0,
  slowed_until     float8 NOT NULL DEFAULT 0,
  send_answered_at float8 NOT NULL DEFAULT 0,
  any_answered_at  float8 NOT NULL DEFAULT 0,
  pace_ms          float8,
  used_at          float8 NOT NULL,
  notice           text,
  PRIMARY KEY (name, scope)
);

CREATE TABLE :schema.receiver_passes (
  token        uuid PRIMARY KEY,
  name         text COLLATE "C" NOT NULL,
  scope        text COLLATE "C" NOT NULL,
  requests     integer NOT NULL,
  is_probe     boolean NOT NULL,
  admitted_at  float8 NOT NULL,
  holds_until  float8 NOT NULL,
  counts_until float8 NOT NULL
);
CREATE INDEX receiver_passes_of ON :schema.receiver_passes (name, scope);

CREATE TABLE :schema.receiver_line (
  key        uuid PRIMARY KEY,
  name       text COLLATE "C" NOT NULL,
  scope      text COLLATE "C" NOT NULL,
  saga_id    text COLLATE "C" NOT NULL,
  saga_scope text COLLATE "C" NOT NULL,
  call       jsonb NOT NULL,
  requests   integer NOT NULL,
  round      bigint NOT NULL,
  arrived_at float8 NOT NULL,
  seen_at    float8 NOT NULL,
  back_by    float8 NOT NULL,
  is_front   boolean NOT NULL
);
CREATE INDEX receiver_line_in_order ON :schema.receiver_line (name, scope, round, arrived_at, key);
CREATE INDEX receiver_line_of_scope ON :schema.receiver_line (name, saga_scope, round);
CREATE INDEX receiver_line_of_saga ON :schema.receiver_line (saga_id);

CREATE TABLE :schema.receiver_pauses (
  name      text COLLATE "C" NOT NULL,
  scope     text COLLATE "C" NOT NULL,
  paused_at float8 NOT NULL,
  actor     text NOT NULL,
  why       text,
  ended_at  float8,
  ended_by  text,
  ended_why text,
  notice    text
);
CREATE INDEX receiver_pauses_of ON :schema.receiver_pauses (name, scope);
CREATE UNIQUE INDEX receiver_pauses_open ON :schema.receiver_pauses (name, scope) WHERE ended_at IS NULL;

COMMENT ON TABLE :schema.receivers IS 'What all processes share about a receiver. The scope is empty unless it is perScope. Admission locks this row.';
COMMENT ON COLUMN :schema.receivers.terms IS 'Its definition, as the last process to use it had it.';
COMMENT ON COLUMN :schema.receivers.version IS 'Rises with each change of health.';
COMMENT ON COLUMN :schema.receivers.pace_ms IS 'A moving average of how long a pass is held.';
COMMENT ON TABLE :schema.receiver_passes IS 'Admitted requests. Both of their times run out by themselves, so a process that dies leaks nothing.';
COMMENT ON COLUMN :schema.receiver_passes.requests IS 'Two for a lookup and the send that it may allow.';
COMMENT ON COLUMN :schema.receiver_passes.holds_until IS 'Until then it counts towards the concurrency.';
COMMENT ON COLUMN :schema.receiver_passes.counts_until IS 'Until then it counts towards the rate.';
COMMENT ON TABLE :schema.receiver_line IS 'Requests that wait. Each scope has one place in each round, so that scopes take turns.';
COMMENT ON COLUMN :schema.receiver_line.back_by IS 'After this it keeps its place, but nobody waits behind it.';
COMMENT ON COLUMN :schema.receiver_line.is_front IS 'Room is kept for it.';
COMMENT ON TABLE :schema.receiver_pauses IS 'What operators paused, and when they let it go on. An empty scope means every scope.';

CREATE FUNCTION :schema.receiver_json(r :schema.receivers, t float8) RETURNS jsonb LANGUAGE sql STABLE
AS $$
  SELECT jsonb_build_object('now', t, 'health', r.health, 'version', r.version,
    'answeredAt', jsonb_build_object('send', r.send_answered_at, 'any', r.any_answered_at))
$$;

CREATE FUNCTION :schema.hindrance(r :schema.receivers, p_saga_scope text, t float8) RETURNS text LANGUAGE plpgsql
AS $$
BEGIN
  RETURN CASE
    WHEN EXISTS (SELECT FROM :schema.receiver_pauses WHERE name = r.name AND scope IN ('', p_saga_scope) AND ended_at IS NULL) THEN 'paused'
    WHEN r.health ? 'down' THEN 'down'
    WHEN r.slowed_until > t THEN 'slowed'
    ELSE 'busy' END;
END $$;

-- Whether a call that has no row yet may still be sent. A saga that is not recorded yet is about to be.
CREATE FUNCTION :schema.is_wanted(p_saga text, p_call jsonb) RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  RETURN coalesce((SELECT :schema.may_send(saga, (p_call->>'undoes')::uuid, p_call) FROM :schema.sagas saga WHERE id = p_saga), true);
END $$;

-- Gives a pass, or else a place in the line. p_call has the step's name, callId, undoes and attempt.
-- With p_first, the request is for a row that is yet to be claimed. It is moot if the row exists, or may not be made.
-- The pass is for requests that start within p_start_ms and then take p_run_ms at most.
-- p_risky says that only a person could settle the request if it went unanswered.
CREATE FUNCTION :schema.admit_request(
  p_name text, p_terms jsonb, p_token uuid, p_key uuid, p_saga text, p_saga_scope text, p_call jsonb, p_first boolean,
  p_requests integer, p_start_ms float8, p_run_ms float8, p_grace_ms float8, p_risky boolean
) RETURNS jsonb LANGUAGE plpgsql
AS $$
DECLARE
  front CONSTANT integer := 4;
  of_saga text := coalesce(p_saga_scope, (SELECT scope FROM :schema.sagas WHERE id = p_saga), '');
  rate integer := p_terms#>>'{rate,limit}';
  per float8 := coalesce((p_terms#>>'{rate,perMs}')::float8, 0);
  r :schema.receivers;
  place :schema.receiver_line;
  t float8;
  why text;
  stands_aside boolean;
  opens float8;
  used record;
  line record;
BEGIN
  IF p_first THEN
    IF EXISTS (SELECT FROM :schema.steps WHERE key = p_key) THEN RETURN '{"is": "moot"}'; END IF;
    IF NOT :schema.is_wanted(p_saga, p_call) THEN
      DELETE FROM :schema.receiver_line WHERE key = p_key;
      RETURN '{"is": "moot"}';
    END IF;
  END IF;

  INSERT INTO :schema.receivers (name, scope, terms, used_at)
  VALUES (p_name, CASE WHEN (p_terms->'perScope')::boolean THEN of_saga ELSE '' END, p_terms, :schema.ms(clock_timestamp()))
  ON CONFLICT (name, scope) DO UPDATE SET terms = p_terms, used_at = excluded.used_at RETURNING * INTO r;
  t := :schema.ms(clock_timestamp());
  why := :schema.hindrance(r, of_saga, t);
  -- It keeps its place, but may not go, so no room is kept for it.
  stands_aside := why = 'paused' OR (p_risky AND coalesce((r.health#>>'{down,risk,nextAt}')::float8 > t, false));

  DELETE FROM :schema.receiver_passes WHERE (name, scope) = (r.name, r.scope) AND holds_until <= t AND counts_until <= t;
  SELECT count(*) FILTER (WHERE holds_until > t) AS slots,
         count(*) FILTER (WHERE holds_until > t AND is_probe) AS probes,
         coalesce(sum(requests) FILTER (WHERE counts_until > t), 0) AS requests,
         -- One that is in flight counts for less once it has finished, but for no less than this.
         min(CASE WHEN holds_until > t THEN least(counts_until, greatest(admitted_at + per, t)) ELSE counts_until END)
           FILTER (WHERE counts_until > t) AS frees_at
  INTO used FROM :schema.receiver_passes WHERE (name, scope) = (r.name, r.scope);

  SELECT * INTO place FROM :schema.receiver_line WHERE key = p_key;
  IF NOT FOUND THEN
    place.arrived_at := t;
    -- Not the round that is being served: a stream of newcomers would keep that one from ever ending.
    place.round := greatest(0,
      (SELECT max(round) + 1 FROM :schema.receiver_line WHERE (name, saga_scope) = (r.name, of_saga)),
      (SELECT min(round) + 1 FROM :schema.receiver_line WHERE (name, scope) = (r.name, r.scope) AND back_by > t));
  END IF;
  SELECT count(*) AS ahead, count(*) FILTER (WHERE is_front) AS slots, coalesce(sum(requests) FILTER (WHERE is_front), 0) AS requests
  INTO line FROM (
    SELECT is_front, requests FROM :schema.receiver_line
    WHERE (name, scope) = (r.name, r.scope) AND back_by > t AND (round, arrived_at, key) < (place.round, place.arrived_at, p_key)
    ORDER BY round, arrived_at, key LIMIT 5000) earlier;

  opens := greatest(r.slowed_until, (r.health#>>'{down,probeAt}')::float8);
  IF NOT stands_aside AND opens <= t AND (why <> 'down' OR used.probes + line.slots = 0)
     AND (used.slots + line.slots < (p_terms->>'concurrency')::integer) IS NOT FALSE
     AND (used.requests + line.requests + p_requests <= rate) IS NOT FALSE THEN
    DELETE FROM :schema.receiver_line WHERE key = p_key;
    INSERT INTO :schema.receiver_passes
    VALUES (p_token, r.name, r.scope, p_requests, why = 'down', t, t + p_start_ms + p_run_ms,
            CASE WHEN rate IS NULL THEN 0 ELSE t + p_start_ms + per END);
    RETURN :schema.receiver_json(r, t) || jsonb_build_object('is', 'admitted', 'scope', r.scope);
  END IF;

  IF used.requests + p_requests > rate THEN opens := greatest(opens, used.frees_at); END IF;
  INSERT INTO :schema.receiver_line
  VALUES (p_key, r.name, r.scope, p_saga, of_saga, p_call, p_requests, place.round, place.arrived_at, t,
          CASE WHEN stands_aside THEN 0 ELSE t + p_grace_ms END, line.ahead < front AND NOT stands_aside)
  ON CONFLICT (key) DO UPDATE SET (name, scope, requests, seen_at, back_by, is_front) =
    (excluded.name, excluded.scope, excluded.requests, excluded.seen_at, excluded.back_by, excluded.is_front);
  RETURN jsonb_build_object('is', 'refused', 'now', t, 'why', why, 'ahead', line.ahead,
    'isFront', line.ahead < front AND NOT stands_aside,
    'opensInMs', greatest(opens - t, 0), 'paceMs', coalesce(r.pace_ms, 100), 'waitedMs', t - place.arrived_at);
END $$;

-- Says by when a request in the line will ask again. With NULL, it leaves the line.
CREATE FUNCTION :schema.keep_place(p_key uuid, p_back_by float8) RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  IF p_back_by IS NULL THEN
    DELETE FROM :schema.receiver_line WHERE key = p_key;
  ELSE
    UPDATE :schema.receiver_line SET back_by = p_back_by WHERE key = p_key;
  END IF;
  RETURN FOUND;
END $$;

-- Lengthens a pass that has not run out. With p_start_ms, a request is yet to start, so it must still fit the rate.
CREATE FUNCTION :schema.renew_pass(p_name text, p_scope text, p_token uuid, p_start_ms float8, p_run_ms float8)
RETURNS boolean LANGUAGE plpgsql
AS $$
DECLARE
  r :schema.receivers;
  t float8;
BEGIN
  UPDATE :schema.receivers SET used_at = used_at WHERE (name, scope) = (p_name, p_scope) RETURNING * INTO r;
  t := :schema.ms(clock_timestamp());
  UPDATE :schema.receiver_passes own
  SET holds_until = t + coalesce(p_start_ms, 0) + p_run_ms,
      counts_until = greatest(counts_until, t + p_start_ms + (r.terms#>>'{rate,perMs}')::float8)
  WHERE token = p_token AND holds_until > t AND (p_start_ms IS NULL OR counts_until > t OR (
    SELECT own.requests + coalesce(sum(requests), 0) <= (r.terms#>>'{rate,limit}')::integer
    FROM :schema.receiver_passes WHERE (name, scope) = (p_name, p_scope) AND counts_until > t) IS NOT FALSE);
  RETURN FOUND;
END $$;

-- Has the reconciler visit the sagas that wait, and so rouse those that rest.
CREATE FUNCTION :schema.hasten_line(p_name text) RETURNS void LANGUAGE sql
AS $$
  UPDATE :schema.sagas SET due_at = least(due_at, clock_timestamp()) WHERE id = ANY (ARRAY(
    SELECT id FROM :schema.sagas WHERE id IN (SELECT saga_id FROM :schema.receiver_line WHERE name = p_name)
    FOR NO KEY UPDATE SKIP LOCKED))
$$;

-- Gives a pass back, and stores what its request showed, in one commit: so no probe can leave before the last one's
-- result is known. If health is no longer at p_version, it changes nothing and answers the receiver as it is.
-- p_requests were made, of which the last arrived p_arrived_ms after the admission at the latest.
-- p_answered is 'send', 'other' or NULL.
CREATE FUNCTION :schema.finish_pass(
  p_name text, p_scope text, p_token uuid, p_requests integer, p_arrived_ms float8, p_version integer, p_health jsonb,
  p_slow_ms float8, p_answered text
) RETURNS jsonb LANGUAGE plpgsql
AS $$
DECLARE
  r :schema.receivers;
  t float8;
  admitted float8;
BEGIN
  UPDATE :schema.receivers SET used_at = used_at WHERE (name, scope) = (p_name, p_scope) RETURNING * INTO r;
  t := :schema.ms(clock_timestamp());
  IF r.version <> p_version THEN RETURN :schema.receiver_json(r, t); END IF;

  UPDATE :schema.receiver_passes
  SET holds_until = 0, requests = p_requests,
      counts_until = CASE WHEN p_requests = 0 THEN 0
                          ELSE coalesce(least(t, admitted_at + p_arrived_ms) + (r.terms#>>'{rate,perMs}')::float8, 0) END
  WHERE token = p_token RETURNING admitted_at INTO admitted;
  IF p_requests = 0 THEN RETURN NULL; END IF;

  UPDATE :schema.receivers
  SET health = coalesce(p_health, health), version = version + (p_health IS NOT NULL)::integer,
      slowed_until = greatest(slowed_until, t + nullif(p_slow_ms, 0)),
      send_answered_at = greatest(send_answered_at, CASE WHEN p_answered = 'send' THEN admitted END),
      any_answered_at = greatest(any_answered_at, CASE WHEN p_answered IS NOT NULL THEN admitted END),
      pace_ms = coalesce(0.8 * pace_ms + 0.2 * (t - admitted), t - admitted, pace_ms),
      notice = CASE WHEN coalesce(p_health, health) ? 'down' THEN notice END
  WHERE (name, scope) = (p_name, p_scope);

  IF r.health ? 'down' AND NOT p_health ? 'down' THEN
    PERFORM :schema.hasten_line(p_name);
    -- Locked first, so that of two scopes that come back together, the second sees that it is the last.
    UPDATE :schema.sagas SET version = version + 1 WHERE id = r.notice;
    PERFORM :schema.end_saga(saga, 'completed', NULL, NULL) FROM :schema.sagas saga
    WHERE id = r.notice AND attention IS NOT NULL
      AND NOT EXISTS (SELECT FROM :schema.receivers WHERE name = p_name AND notice = r.notice);
  END IF;
  RETURN NULL;
END $$;

-- The last time at which the receiver was down or paused for this scope, which may be now.
CREATE FUNCTION :schema.halted_at(p_name text, p_per_scope boolean, p_saga_scope text) RETURNS float8 LANGUAGE plpgsql
AS $$
DECLARE
  t float8 := :schema.ms(clock_timestamp());
BEGIN
  RETURN greatest(
    (SELECT CASE WHEN health ? 'down' THEN t ELSE (health->>'upAt')::float8 END FROM :schema.receivers
     WHERE name = p_name AND scope = CASE WHEN p_per_scope THEN p_saga_scope ELSE '' END),
    (SELECT max(coalesce(ended_at, t)) FROM :schema.receiver_pauses WHERE name = p_name AND scope IN ('', p_saga_scope)));
END $$;

CREATE FUNCTION :schema.declare_receivers(p_terms jsonb) RETURNS boolean LANGUAGE sql
AS $$
  INSERT INTO :schema.receivers (name, scope, terms, used_at)
  SELECT terms->>'name', '', terms, :schema.ms(clock_timestamp()) FROM jsonb_array_elements(p_terms) terms ORDER BY 1
  ON CONFLICT DO NOTHING;
  SELECT true
$$;

-- Infinity while the notice is open, and 0 if there is none.
CREATE FUNCTION :schema.closed_at(p_notice text) RETURNS float8 LANGUAGE sql STABLE
AS $$
  SELECT coalesce((SELECT coalesce(:schema.ms(ended_at), 'Infinity') FROM :schema.sagas WHERE id = p_notice), 0)
$$;

-- The reconciler's part: raises a notice for each outage or pause that has lasted, and drops what is no longer in use.
CREATE FUNCTION :schema.review_receivers(p_terms jsonb) RETURNS boolean LANGUAGE plpgsql
AS $$
DECLARE
  t float8 := :schema.ms(clock_timestamp());
  r :schema.receivers;
  pause record;
  told text;
BEGIN
  PERFORM :schema.declare_receivers(p_terms);
  -- An outage that was acknowledged is told again if probes go on failing: steps wait for it, and raise nothing themselves.
  FOR r IN SELECT * FROM :schema.receivers WHERE (health#>>'{down,pageAt}')::float8 <= t AND (notice IS NULL OR
             (health#>>'{down,probeAt}')::float8 - (health#>>'{down,gapMs}')::float8
               > greatest(:schema.closed_at(notice) + (terms->>'attentionAfterMs')::float8, t - 86400000))
           ORDER BY name, scope FOR NO KEY UPDATE SKIP LOCKED LOOP
    -- Scopes that go down at about the same time share a notice. One that has long been down hides no later outage.
    SELECT id INTO told FROM :schema.sagas
    WHERE id IN (SELECT notice FROM :schema.receivers WHERE name = r.name) AND attention IS NOT NULL
      AND :schema.ms(flagged_at) > t - 600000 LIMIT 1 FOR NO KEY UPDATE;
    told := coalesce(told, :schema.raise_notice('receiver-down', r.name || '.' || t::bigint,
      jsonb_build_object('receiver', r.name, 'failingSince', r.health#>'{failing,since}')));
    UPDATE :schema.receivers SET notice = told WHERE (name, scope) = (r.name, r.scope);
  END LOOP;

  -- A pause may have been forgotten. One that is acknowledged is told again a day later.
  FOR pause IN SELECT p.name, p.scope, p.paused_at FROM :schema.receiver_pauses p
               WHERE ended_at IS NULL AND :schema.closed_at(p.notice) < t - 86400000 AND paused_at <= t - greatest(3600000,
                 (SELECT max((terms->>'attentionAfterMs')::float8) FROM :schema.receivers WHERE name = p.name))
               FOR NO KEY UPDATE SKIP LOCKED LOOP
    told := :schema.raise_notice('receiver-paused', concat_ws('.', pause.name, t::bigint, left(md5(pause.scope), 8)),
      jsonb_build_object('receiver', pause.name, 'pausedSince', pause.paused_at));
    UPDATE :schema.receiver_pauses SET notice = told WHERE (name, scope) = (pause.name, pause.scope) AND ended_at IS NULL;
  END LOOP;

  -- Even one that rests asks again within half an hour.
  DELETE FROM :schema.receiver_line WHERE key = ANY (ARRAY(
    SELECT key FROM :schema.receiver_line WHERE seen_at < t - 2400000 FOR UPDATE SKIP LOCKED));
  DELETE FROM :schema.receiver_passes WHERE token = ANY (ARRAY(
    SELECT token FROM :schema.receiver_passes WHERE greatest(holds_until, counts_until) < t - 60000 FOR UPDATE SKIP LOCKED));
  DELETE FROM :schema.receivers WHERE (name, scope) IN (
    SELECT name, scope FROM :schema.receivers idle WHERE scope <> '' AND used_at < t - 86400000 AND NOT health ? 'down'
      AND NOT EXISTS (SELECT FROM :schema.receiver_passes WHERE (name, scope) = (idle.name, idle.scope))
    FOR UPDATE SKIP LOCKED);
  RETURN true;
END $$;

-- Whether somebody still waits at this place. A saga that is stopped does not come back to say that it has left.
CREATE FUNCTION :schema.still_waits(place :schema.receiver_line) RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  RETURN coalesce((SELECT state = 'open' FROM :schema.steps WHERE key = place.key), :schema.is_wanted(place.saga_id, place.call));
END $$;

CREATE FUNCTION :schema.places_json(p_saga text) RETURNS json LANGUAGE plpgsql
AS $$
BEGIN
  RETURN (SELECT coalesce(json_agg(place.call || jsonb_build_object(
      'receiver', name, 'key', key, 'since', arrived_at,
      'why', :schema.hindrance(r, saga_scope, :schema.ms(clock_timestamp()))) ORDER BY arrived_at), '[]')
    FROM :schema.receiver_line place JOIN :schema.receivers r USING (name, scope)
    WHERE saga_id = p_saga AND :schema.still_waits(place));
END $$;

CREATE FUNCTION :schema.list_receivers() RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  t float8 := :schema.ms(clock_timestamp());
BEGIN
  RETURN (SELECT coalesce(json_agg(json_build_object(
    'name', r.name, 'scope', r.scope, 'terms', r.terms, 'health', r.health, 'notice', r.notice,
    'why', :schema.hindrance(r, r.scope, t), 'slowedUntil', r.slowed_until,
    'inFlight', (SELECT count(*) FROM :schema.receiver_passes WHERE (name, scope) = (r.name, r.scope) AND holds_until > t),
    'waiting', (SELECT count(*) FROM :schema.receiver_line place
                WHERE (name, scope) = (r.name, r.scope) AND :schema.still_waits(place)),
    'pauses', (SELECT coalesce(json_agg(json_build_object('scope', scope, 'since', paused_at, 'by', actor, 'why', why)
                                        ORDER BY paused_at), '[]')
               FROM :schema.receiver_pauses WHERE name = r.name AND ended_at IS NULL AND (r.scope = '' OR scope IN ('', r.scope)))
  ) ORDER BY r.name, r.scope), '[]') FROM :schema.receivers r);
END $$;

-- Answers whether it changed anything, and NULL if the ledger knows no such receiver.
CREATE FUNCTION :schema.set_pause(p_name text, p_scope text, p_paused boolean, p_actor text, p_why text) RETURNS boolean LANGUAGE plpgsql
AS $$
DECLARE
  t float8 := :schema.ms(clock_timestamp());
  told text;
BEGIN
  IF NOT EXISTS (SELECT FROM :schema.receivers WHERE name = p_name AND :schema.commit_durably()) THEN RETURN NULL; END IF;
  IF p_paused THEN
    INSERT INTO :schema.receiver_pauses (name, scope, paused_at, actor, why) VALUES (p_name, p_scope, t, p_actor, p_why)
    ON CONFLICT DO NOTHING;
    RETURN FOUND;
  END IF;
  UPDATE :schema.receiver_pauses SET (ended_at, ended_by, ended_why) = (t, p_actor, p_why)
  WHERE (name, scope) = (p_name, p_scope) AND ended_at IS NULL RETURNING notice INTO told;
  IF NOT FOUND THEN RETURN false; END IF;
  UPDATE :schema.sagas SET version = version + 1 WHERE id = told;
  PERFORM :schema.end_saga(saga, 'completed', NULL, NULL) FROM :schema.sagas saga WHERE id = told AND attention IS NOT NULL;
  PERFORM :schema.hasten_line(p_name);
  RETURN true;
END $$;
`;
