export default /* sql */ `
CREATE TABLE :schema.blocks (
  saga_id text COLLATE "C" NOT NULL REFERENCES :schema.sagas ON DELETE CASCADE,
  run_id text COLLATE "C" NOT NULL,
  kind text COLLATE "C" NOT NULL,
  subject text COLLATE "C" NOT NULL,
  call jsonb,
  facts jsonb NOT NULL,
  print text,
  since float8 NOT NULL,
  told jsonb,
  insists text,
  PRIMARY KEY (saga_id, run_id, kind, subject)
);
COMMENT ON TABLE :schema.blocks IS 'What was last seen to hold a saga up. A row is attention only while block_counts says so.';
COMMENT ON COLUMN :schema.blocks.run_id IS 'The run whose request it is. Empty if it belongs to no run.';
COMMENT ON COLUMN :schema.blocks.kind IS 'What is held up, and so for how long that matters: see block_counts.';
COMMENT ON COLUMN :schema.blocks.subject IS 'Tells the requests of one kind apart. For a step, it is the key.';
COMMENT ON COLUMN :schema.blocks.call IS 'The name, callId and attempt of a call or a wait, as far as it has them.';
COMMENT ON COLUMN :schema.blocks.print IS 'A fingerprint of the detail, where a new one is news to a person.';
COMMENT ON COLUMN :schema.blocks.told IS 'true once onAttention has returned for it, or "logged" by a process that has none.';
COMMENT ON COLUMN :schema.blocks.insists IS 'The status of the saga, if the request was blocked again after the saga had given it up. Its run waits for it all the same, so it counts until that status changes, which may free it.';
COMMENT ON COLUMN :schema.sagas.flagged_at IS 'An index of its oldest attention, counting those of its steps. Only reflag writes it. It can outlast the attention until the next visit.';

-- The effects that stand although a person asked to reverse them, and has not yet seen that this was refused.
CREATE FUNCTION :schema.refused(p_id text) RETURNS SETOF uuid LANGUAGE sql STABLE
AS $$
  SELECT s.key FROM :schema.standing(p_id) s
  WHERE s.key::text IN (SELECT id FROM :schema.decisions WHERE saga_id = p_id AND kind = 'not-reversed')
$$;

-- Whether the saga still wants what the block holds up. So no transition has to remember to clear one.
CREATE FUNCTION :schema.block_counts(b :schema.blocks, saga :schema.sagas) RETURNS boolean LANGUAGE plpgsql
AS $$
DECLARE
  is_unfinished boolean := saga.ended_at IS NULL OR saga.reversing;
BEGIN
  IF b.run_id <> '' AND NOT is_unfinished THEN RETURN false; END IF;
  IF b.insists = saga.status THEN RETURN true; END IF;
  CASE b.kind
  WHEN 'forward' THEN
    RETURN :schema.may_send(saga, NULL, coalesce(b.call, '{}'))
       AND NOT (:schema.read_call(saga.id, b.call->>'name', b.call->>'callId')->>'dropped')::boolean;
  WHEN 'undo' THEN
    RETURN EXISTS (SELECT FROM :schema.steps WHERE key = b.subject::uuid AND state = 'open')
        OR EXISTS (SELECT FROM :schema.standing(saga.id) WHERE key = b.subject::uuid);
  WHEN 'settle' THEN
    RETURN b.run_id <> ''
        OR EXISTS (SELECT FROM :schema.steps s WHERE key = b.subject::uuid AND (state = 'open' OR :schema.needs_care(s)));
  WHEN 'wait' THEN
    RETURN saga.status = 'running' AND EXISTS (
      SELECT FROM :schema.waits WHERE saga_id = saga.id AND name = b.call->>'name' AND call_id = b.call->>'callId'
        AND state = 'open' AND round <= (b.call->>'round')::integer);
  WHEN 'reversal' THEN
    RETURN NOT saga.reversing AND EXISTS (SELECT FROM :schema.refused(saga.id));
  WHEN 'workers' THEN
    RETURN is_unfinished OR EXISTS (SELECT FROM :schema.steps s WHERE saga_id = saga.id AND :schema.needs_care(s));
  -- Its subject is the number of the loss. After another, the saga is looked at anew.
  WHEN 'quarantine' THEN
    RETURN (SELECT saga.checked < losses AND b.subject = losses::text FROM :schema.ledger);
  WHEN 'workflow', 'notice' THEN
    RETURN is_unfinished;
  END CASE;
END $$;

-- The saga's own attention, oldest first. Blocks with one reason and one step are one attention, so that a wide saga
-- pages once. It has the facts of the oldest, and of a run's before the reconciler's.
CREATE FUNCTION :schema.attention_of(saga :schema.sagas) RETURNS jsonb LANGUAGE plpgsql
AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM :schema.blocks WHERE saga_id = saga.id) THEN RETURN '[]'; END IF;
  RETURN (SELECT coalesce(jsonb_agg(flag ORDER BY since, reason, step), '[]') FROM (
    SELECT facts->>'reason' AS reason, facts->>'step' AS step, min(since) AS since,
           (array_agg(facts ORDER BY run_id = '', since, subject))[1] || jsonb_strip_nulls(jsonb_build_object(
             'since', min(since), 'others', nullif(count(DISTINCT subject) - 1, 0),
             'told', (array_agg(told ORDER BY told DESC NULLS LAST))[1])) AS flag
    FROM :schema.blocks b WHERE saga_id = saga.id AND :schema.block_counts(b, saga) GROUP BY 1, 2) flags);
END $$;

-- It or one of its steps needs a person. A step's attention is written with flagged_at, which here saves a scan of them.
CREATE FUNCTION :schema.is_flagged(saga :schema.sagas) RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  IF saga.origin IS NOT NULL THEN RETURN false; END IF;
  IF saga.flagged_at IS NOT NULL THEN
    IF EXISTS (SELECT FROM :schema.steps WHERE saga_id = saga.id AND attention IS NOT NULL) THEN RETURN true; END IF;
  END IF;
  RETURN :schema.attention_of(saga) <> '[]';
END $$;

-- Brings the index of attention up to date, drops the blocks that no longer count, and has the saga visited.
CREATE OR REPLACE FUNCTION :schema.reflag(p_id text) RETURNS void LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas;
BEGIN
  -- The lock comes first, so that what is read below cannot be overtaken.
  SELECT * INTO saga FROM :schema.sagas WHERE id = p_id FOR NO KEY UPDATE;
  DELETE FROM :schema.blocks b WHERE saga_id = p_id AND NOT :schema.block_counts(b, saga);
  UPDATE :schema.sagas
  SET due_at = least(due_at, clock_timestamp()),
      flagged_at = to_timestamp(least(
        (SELECT min(since) FROM :schema.blocks WHERE saga_id = p_id),
        (SELECT min((s.attention->>'since')::float8) FROM :schema.steps s WHERE s.saga_id = p_id)) / 1000)
  WHERE id = p_id;
END $$;

-- Records a block, and answers whether that changed anything. A blocked request does this on each of its turns, so a
-- repeat takes no lock.
CREATE FUNCTION :schema.put_block(p_saga text, p_kind text, p_subject text, p_call jsonb, p_facts jsonb, p_print text)
RETURNS boolean LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas;
  b :schema.blocks := ROW(p_saga, coalesce(p_facts#>>'{run,id}', ''), p_kind, p_subject, p_call, p_facts, p_print, 0, NULL, NULL);
BEGIN
  SELECT * INTO saga FROM :schema.sagas WHERE id = p_saga;
  IF NOT FOUND THEN RETURN NULL; END IF;
  IF b.run_id <> '' AND NOT :schema.block_counts(b, saga) THEN b.insists := saga.status; END IF;
  -- A codec may give other bytes for the same detail, so the print stands for it.
  IF NOT :schema.block_counts(b, saga) OR EXISTS (
    SELECT FROM :schema.blocks WHERE (saga_id, run_id, kind, subject) = (p_saga, b.run_id, p_kind, p_subject)
      AND (call, facts - 'detail', print, insists) IS NOT DISTINCT FROM (p_call, p_facts - 'detail', p_print, b.insists)) THEN
    RETURN false;
  END IF;
  -- These two say why a saga is not recovered after lost commits, so they cannot wait until it is.
  IF p_kind IN ('workers', 'quarantine') THEN
    UPDATE :schema.sagas SET version = version + 1 WHERE id = p_saga AND :schema.commit_durably() RETURNING * INTO saga;
  -- A notice has just been inserted, perhaps by enter itself.
  ELSIF p_kind <> 'notice' THEN
    saga := :schema.lock_saga(p_saga);
  END IF;

  -- It is no news if a person has the same attention already, from this request or from another.
  SELECT since, told INTO b.since, b.told FROM :schema.blocks same
  WHERE saga_id = p_saga AND (run_id IN (b.run_id, '') OR b.run_id = '') AND facts->>'reason' = p_facts->>'reason'
    AND (facts->>'step' IS NOT DISTINCT FROM p_facts->>'step' OR (subject = p_subject AND NOT facts ? 'step'))
    AND (subject <> p_subject OR (print = p_print) IS NOT FALSE) AND :schema.block_counts(same, saga)
  ORDER BY since LIMIT 1;
  b.since := coalesce(b.since, :schema.ms(clock_timestamp()));
  INSERT INTO :schema.blocks SELECT b.* ON CONFLICT (saga_id, run_id, kind, subject)
  DO UPDATE SET (call, facts, print, since, told, insists) = (b.call, b.facts, b.print, b.since, b.told, b.insists);
  PERFORM :schema.reflag(p_saga);
  RETURN true;
END $$;

CREATE FUNCTION :schema.block_is_like(b :schema.blocks, p_like jsonb) RETURNS boolean LANGUAGE sql STABLE
AS $$ SELECT b.facts || jsonb_build_object('runId', b.run_id, 'kind', b.kind, 'subject', b.subject) @> p_like $$;

-- Removes the blocks that are like p_like, and any that no longer count. False if there were none.
CREATE FUNCTION :schema.lift_blocks(p_saga text, p_like jsonb) RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  IF NOT EXISTS (
    SELECT FROM :schema.blocks b JOIN :schema.sagas saga ON saga.id = b.saga_id
    WHERE b.saga_id = p_saga AND (:schema.block_is_like(b, p_like) OR NOT :schema.block_counts(b, saga))) THEN
    RETURN false;
  END IF;
  UPDATE :schema.sagas SET version = version + 1 WHERE id = p_saga AND :schema.commit_durably();
  DELETE FROM :schema.blocks b WHERE saga_id = p_saga AND :schema.block_is_like(b, p_like);
  PERFORM :schema.reflag(p_saga);
  RETURN true;
END $$;

-- Notes that an attention has been told. A block that has become news since then has a later time, and is left alone.
CREATE FUNCTION :schema.mark_told(p_saga text, p_reason text, p_step text, p_since float8, p_told jsonb)
RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  PERFORM FROM :schema.sagas WHERE id = p_saga FOR NO KEY UPDATE;
  UPDATE :schema.blocks SET told = greatest(told, p_told)
  WHERE saga_id = p_saga AND facts->>'reason' = p_reason AND facts->>'step' IS NOT DISTINCT FROM p_step AND since = p_since;
  RETURN FOUND;
END $$;

`;
