const { defineSaga, proxySteps } = require('stepkey/workflow');
const { z } = require('zod');

const step = proxySteps();
const options = {
  input: z.object({ id: z.string(), lock: z.string() }),
  key: ({ id }) => id,
  locks: ({ lock }) => [lock],
  async run({ id }) {
    for (const part of ['debit', 'credit']) await step.post(`${id} ${part}`, { id: part });
  },
};

exports.transfer = defineSaga({ ...options, name: 'transfer' });
exports.directTransfer = defineSaga({ ...options, name: 'directTransfer', direct: true });
