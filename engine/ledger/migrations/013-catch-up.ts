// Apart from the changes to tables, because it takes time in proportion to the ledger and must not hold their locks.
export default /* sql */ `
-- 0.1.0's retention left error texts behind.
SELECT :schema.drop_values(ARRAY(SELECT id FROM :schema.sagas WHERE expired));

-- And it stopped visiting a step outside a saga that its caller had left unfinished.
UPDATE :schema.sagas SET due_at = clock_timestamp() WHERE status = 'running' AND due_at IS NULL;
`;
