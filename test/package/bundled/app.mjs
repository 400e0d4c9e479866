// An application that uses each import path that may be bundled, and prints what came of it.
import { stepTool } from 'stepkey/agent';
import { connect } from 'stepkey/client';
import { serveConsole } from 'stepkey/console';
import { idempotentFetch } from 'stepkey/http';
import { defineStep, openLedger, Rejected, StepFailed } from 'stepkey/step';
import { z } from 'zod';
import { booking } from '../../../dist/template/workflows/booking.js';

const key = process.argv[2];
const decline = defineStep({
  name: 'decline',
  kind: 'transaction',
  undo: 'none',
  input: z.object({}),
  run: () => Promise.reject(new Rejected('No funds', { code: 'declined' })),
});

async function main() {
  const [ledger, sagas] = [await openLedger(), await connect()];
  const error = await ledger.once(decline, {}, { key }).catch((error) => error);

  let handled = 0;
  const serve = idempotentFetch({ ledger, scope: () => 'user' }, () => Response.json(++handled));
  const post = () => serve(new Request('http://127.0.0.1/', { method: 'POST', headers: { 'idempotency-key': key } }));
  const replies = [await (await post()).json(), await (await post()).json()];

  const tool = stepTool(decline, { ledger, description: 'Declines.' });
  const answer = await tool.execute({}, { operationId: key, scope: 'user' });
  const outcome = await (await sagas.start(booking, { bookingId: key, show: 'hamlet' })).result();

  const served = await serveConsole({ sagas });
  const style = (await fetch(new URL('/?view=style', served.url))).status;
  await served.close();

  const step = error instanceof StepFailed && [error.name, error.code];
  console.log(JSON.stringify({ step, http: replies, agent: answer.status, client: outcome.status, style }));
  await Promise.all([ledger.close(), sagas.close()]);
}

void main();
