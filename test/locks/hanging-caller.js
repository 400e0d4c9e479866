// Takes a lock, begins a send that never leaves, and tells its parent.
const { openLedger } = require('stepkey/step');
const { stepFor } = require('../step/support/step');

const { key, locks, ...where } = JSON.parse(process.argv[2]);
const receiver = { request: () => new Promise(() => process.send('sending')), lookup: () => [] };
const step = stepFor(receiver, where.schema, { kind: 'unkeyed', timeout: '1s', settle: '100ms' });
openLedger(where).then((ledger) => ledger.once(step, { subject: key }, { key, locks }));
