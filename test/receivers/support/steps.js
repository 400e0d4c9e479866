const { call } = require('stepkey/http');
const { defineReceiver, defineStep } = require('stepkey/step');
const { z } = require('zod');

/** Steps on the service at `url`. Their retries are over within a tenth of a second. */
exports.stepsOn = (url, declared, more = {}) => {
  const receiver = defineReceiver(declared);
  const ask = (method, id, { key, scope, signal }) =>
    call(`${url}/?${new URLSearchParams({ id, key, scope, pid: process.pid })}`, { method, signal });
  const common = {
    input: z.string(),
    receiver,
    retry: { maximumAttempts: 2, initialInterval: 20, maximumInterval: 50 },
  };
  const { name = 'pay', hasLookup, ...options } = more;
  const pay = {
    ...common,
    kind: 'unkeyed',
    run: (id, context) => ask('POST', id, context),
    ...(hasLookup && { lookup: async (id, context) => (await ask('GET', id, context)).body, settle: 0 }),
    undo: { kind: 'repeatable', run: ({ input }, context) => ask('DELETE', input, context) },
    ...options,
  };
  return {
    [name]: defineStep({ ...pay, name }),
    payOrFail: defineStep({ ...pay, name: 'payOrFail', whenDown: 'fail' }),
    quote: defineStep({ ...common, name: 'quote', kind: 'read', run: (id, context) => ask('GET', id, context) }),
    fallBack: defineStep({ name: 'fallBack', input: z.string(), kind: 'repeatable', run() {}, undo: 'none' }),
  };
};
