// Apart from the changes to tables, because an index takes time in proportion to the ledger.
export default /* sql */ `
`;
