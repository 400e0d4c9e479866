export default /* sql */ `
-- After a loss, this saga may be a repeat of one that only Temporal remembers, until a worker has searched there.
-- And a send that would start in doubt is the workflow's to settle.
CREATE FUNCTION :schema.may_send_directly(saga :schema.sagas, p_name text, p_call_id text, p_terms jsonb) RETURNS boolean
LANGUAGE plpgsql
AS $$
BEGIN
  RETURN EXISTS (SELECT FROM :schema.queues WHERE name = saga.queue AND searched >= :schema.losses())
     AND (p_terms->>'kind' = 'transaction' OR :schema.lost_send(saga, p_name, p_call_id, NULL, p_terms) IS NULL);
END $$;

-- Reads are kept only for as long as a run may ask for them.
CREATE OR REPLACE FUNCTION :schema.end_saga(saga :schema.sagas, p_status text, p_output text, p_failure jsonb)
RETURNS :schema.sagas LANGUAGE plpgsql
AS $$
DECLARE
  flagged boolean := saga.attention IS NOT NULL;
BEGIN
  UPDATE :schema.sagas
  SET status = p_status, output = p_output, failure = p_failure, attention = NULL, reads = NULL, ended_at = clock_timestamp(),
      due_at = (SELECT clock_timestamp() FROM :schema.steps s WHERE s.saga_id = saga.id AND :schema.needs_care(s) LIMIT 1)
  WHERE id = saga.id RETURNING * INTO saga;
  IF flagged THEN PERFORM :schema.reflag(saga.id); END IF;
  IF saga.locks IS NOT NULL AND NOT saga.reversing THEN PERFORM :schema.release_locks(saga.id); END IF;
  RETURN saga;
END $$;

-- One commit of a direct run: whichever of these it is given, in this order, each only if those before it went through.
--   p_start   records the saga:      scope, name, key, queue, fingerprint, input, fixed input, dispatch, and then any locks
--   p_reads   adds to its reads
--   p_record  records a landed send: key, version, output, fixed output, progress
--   p_claim   claims the next step:  key, name, call id, terms, fingerprint, input, fixed input, state, progress
--   p_used    completes the saga, with p_output
--   p_failure fences it, and ends it if there is nothing to undo
-- Nothing is done unless p_owner still owns the saga: a workflow's first act takes it away, under the same lock.
-- The answer says whether it does ("owned") and whether the record went in, and has the claim or the ending.
CREATE FUNCTION :schema.advance(
  p_saga text, p_owner uuid, p_lease_ms integer, p_start text[], p_reads text, p_record text[], p_claim text[],
  p_used uuid[], p_output text, p_failure jsonb
) RETURNS json LANGUAGE plpgsql
AS $$
DECLARE
  saga :schema.sagas;
  t timestamptz := clock_timestamp();
  lease_end timestamptz := t + p_lease_ms * interval '1 ms';
  losses integer := :schema.losses();
  is_durable boolean := :schema.commit_durably();
BEGIN
  IF p_start IS NOT NULL THEN
    INSERT INTO :schema.sagas (id, scope, name, key, queue, fingerprint, input, fixed_input, started, checked,
                               owner, lease_until, due_at, dispatch, locks)
    VALUES (p_saga, p_start[1], p_start[2], p_start[3], p_start[4], p_start[5], p_start[6], p_start[7], false, losses,
            p_owner, lease_end, lease_end, p_start[8]::jsonb, nullif(p_start[9:], '{}'))
    ON CONFLICT (id) DO NOTHING RETURNING * INTO saga;
    IF saga.locks IS NOT NULL THEN PERFORM :schema.join_line(p_saga, saga.scope, saga.locks, NULL); END IF;
  END IF;
  IF saga.id IS NULL THEN
    UPDATE :schema.sagas SET version = version + 1, lease_until = lease_end, reads = coalesce(reads || p_reads, reads, p_reads)
    WHERE id = p_saga AND owner = p_owner AND NOT started AND lease_until IS NOT NULL AND checked >= losses AND origin IS NULL
    RETURNING * INTO saga;
    IF NOT FOUND THEN RETURN '{}'; END IF;
  END IF;

  IF p_record IS NOT NULL THEN
    UPDATE :schema.steps
    SET state = 'landed', output = p_record[3], fixed_output = p_record[4], progress = p_record[5]::jsonb, version = version + 1
    WHERE key = p_record[1]::uuid AND version = p_record[2]::integer;
    -- It may be there already, from a try whose answer was lost.
    IF NOT FOUND AND NOT EXISTS (SELECT FROM :schema.steps WHERE key = p_record[1]::uuid AND progress = p_record[5]::jsonb) THEN
      RETURN '{"owned": true}';
    END IF;
  END IF;

  -- Only a call that is in an attempt, replaces another or needs locks pays for these checks.
  IF saga.status = 'running' AND (saga.locks IS NOT NULL OR p_claim[4]::jsonb ?| ARRAY['attempt', 'replaces']) THEN
    IF p_claim IS NOT NULL AND (
      NOT :schema.may_send(saga, NULL, p_claim[4]::jsonb)
      OR :schema.is_contested(p_saga, NULL, (p_claim[4]::jsonb->>'replaces')::uuid)
      OR :schema.ahead_of(saga) > 0) THEN
      p_claim := NULL;
    END IF;
  END IF;

  IF p_claim IS NOT NULL AND saga.status = 'running' AND saga.failure IS NULL THEN
    IF losses = 0 OR :schema.may_send_directly(saga, p_claim[2], p_claim[3], p_claim[4]::jsonb) THEN
      t := clock_timestamp();
      INSERT INTO :schema.steps (key, saga_id, position, name, call_id, generation, terms, fingerprint, input,
                                 fixed_input, state, progress, claimed_at)
      VALUES (p_claim[1]::uuid, p_saga, saga.version, p_claim[2], p_claim[3], 0, p_claim[4]::jsonb, p_claim[5], p_claim[6],
              p_claim[7], p_claim[8], jsonb_set(p_claim[9]::jsonb, '{send,at}', to_jsonb(:schema.ms(t))), t)
      ON CONFLICT (key) DO NOTHING;
      IF FOUND THEN RETURN '{"owned": true, "recorded": true, "claimedAt": ' || :schema.ms(t)::bigint || '}'; END IF;
    END IF;
  END IF;

  IF p_used IS NOT NULL THEN
    -- The usual ending, at a fraction of the cost of complete_saga: every row has landed, was used, and needs nothing more.
    UPDATE :schema.sagas SET status = 'completed', output = p_output, reads = NULL, ended_at = clock_timestamp(), due_at = NULL
    WHERE id = p_saga AND status = 'running' AND failure IS NULL AND attention IS NULL AND locks IS NULL AND NOT EXISTS (
      SELECT FROM :schema.steps s WHERE saga_id = p_saga AND (version <> 1 OR state <> 'landed' OR key <> ALL (p_used) OR :schema.needs_care(s)));
    IF FOUND THEN RETURN '{"owned": true, "recorded": true, "completed": true}'; END IF;
    RETURN json_build_object('owned', true, 'recorded', true, 'saga', :schema.complete_saga(p_saga, p_used, p_output)->'saga');
  ELSIF p_failure IS NOT NULL THEN
    PERFORM :schema.fence_saga(p_saga, p_failure);
    RETURN json_build_object('owned', true, 'recorded', true, 'saga', :schema.roll_back_saga(p_saga)->'saga');
  END IF;
  RETURN '{"owned": true, "recorded": true}';
END $$;

COMMENT ON COLUMN :schema.sagas.owner IS 'The direct run that began it. That one owns it until a workflow has started it.';
COMMENT ON COLUMN :schema.sagas.lease_until IS 'Until then, no reconciler starts a workflow for it. NULL once it is handed over.';
COMMENT ON COLUMN :schema.sagas.reads IS 'What the reads of the direct run answered, a line each.';
COMMENT ON COLUMN :schema.sagas.heir IS 'The run that took over from the direct run, and gets its reads.';
`;
