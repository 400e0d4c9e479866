export default `
-- The steps that have a task queue of their own, as that queue's workers last said. It is how a process that lacks such
-- a step tells it from one that a deploy has removed.
CREATE TABLE :schema.step_queues (
  name text PRIMARY KEY,
  queue text NOT NULL
);

-- What a reconciler has left for the workers of a step's own queue: to follow a row up, or to undo its effect.
-- An erasure leaves one too, for the saga's own queue: to delete its histories.
CREATE TABLE :schema.errands (
  key uuid NOT NULL,
  kind text NOT NULL,
  saga_id text NOT NULL,
  queue text NOT NULL,
  due_at timestamptz NOT NULL,
  PRIMARY KEY (key, kind)
);
CREATE INDEX errands_due ON :schema.errands (queue, due_at);
`;
