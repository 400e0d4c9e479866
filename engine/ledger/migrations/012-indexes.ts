// Apart from the changes to tables, because an index takes time in proportion to the ledger.
export default /* sql */ `
-- A saga with no scope is found by its id, which follows from its name and key.
CREATE INDEX sagas_by_key ON :schema.sagas (key COLLATE "C") WHERE scope <> '';

CREATE INDEX approvals_open ON :schema.waits (opened_at) WHERE state = 'open' AND starts_with(name, 'approval:');
`;
