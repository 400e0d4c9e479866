// 0.1.0 checks the ledger's version only when it opens it. But each of its transitions calls commit_durably(), and it
// never calls enter(), so this stops the processes that are already running.
import catchUp from './013-catch-up';

export default /* sql */ `
-- A commit that a crash can take back would let a send go unrecorded, whatever the server's default.
CREATE OR REPLACE FUNCTION :schema.commit_durably() RETURNS boolean LANGUAGE plpgsql
AS $$
BEGIN
  IF :schema.losses() IS NULL THEN
    RAISE 'The ledger has been upgraded, and stepkey 0.1.0 can no longer use it. Upgrade stepkey.' USING ERRCODE = 'SK001';
  END IF;
  RETURN current_setting('synchronous_commit') <> 'off' OR set_config('synchronous_commit', 'on', true) IS NOT NULL;
END $$;
${catchUp}`;
