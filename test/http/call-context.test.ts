// The contexts come from the real runner, so a field that is added to one and unknown to `call` fails here.
import { call } from 'stepkey/http';
import { defineStep } from 'stepkey/step';
import { z } from 'zod';
import { listen } from '../../scripts/listen';
import { openSite } from './inbound-support';

test('a step and its lookup can spread their whole context into the options of call', async () => {
  const keys = [];
  const receiver = await listen((request, response) => {
    if (request.method === 'POST') keys.push(request.headers['idempotency-key']);
    response.writeHead(request.method === 'POST' ? 500 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify(keys));
  });
  const step = defineStep({
    name: 'spread',
    input: z.null(),
    output: z.string(),
    kind: 'unkeyed',
    undo: 'none',
    retry: { initialInterval: 0 },
    run: async (_, context) => String((await call(receiver.url, { ...context, json: {} })).body),
    lookup: async (_, context) => z.array(z.string()).parse((await call(receiver.url, { ...context })).body),
    settle: '1m',
  });
  const site = await openSite();
  try {
    const { output } = await site.ledger.once(step, null, { key: 'one', wait: '20s' });
    expect(keys).toEqual([output]);
  } finally {
    await Promise.all([site.close(), receiver.close()]);
  }
});
