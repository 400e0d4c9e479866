// The requests that a run makes about rows which the ledger has named to it.
import {
  type Asked,
  type GivenUp,
  type RowRef,
  type StepReply,
  type StepRequest,
  undoActivity,
  type Vetted,
} from '../core/protocol';
import { stepLabel } from '../core/text';
import type { Run } from './run';

/** Learns how each row ended, and sends nothing more for it. */
export async function settle(run: Run, rows: RowRef[]): Promise<void> {
  const one = ({ name, callId, key }: RowRef) =>
    run.host.ask(name, { do: 'settle', key } satisfies StepRequest, { summary: `Did it land? ${callId}`.trim() });
  await Promise.all(rows.map(one));
}

/** Each request goes the way that the step's undos will go, so it is answered by the code that would run them. */
export async function vet(run: Run, { steps, print }: Asked): Promise<Vetted> {
  const one = (name: string) =>
    run.host.ask<StepReply>(undoActivity(name), { do: 'vet' } satisfies StepRequest, { summary: 'Can it be run?' });
  const replies = await Promise.all(steps.map(one));
  return { print, refusal: replies.find((reply) => reply.is === 'refused')?.message };
}

/** `asked` says that the body itself wants this undo, which the ledger has yet to hear. */
export async function undoRow(run: Run, { key, name, callId }: RowRef, asked?: GivenUp): Promise<StepReply> {
  const undoKey = run.host.keyOf({ name, callId, undoes: key });
  const label = stepLabel(undoActivity(name), callId);
  run.display.setRow(label, 'running', undoKey);
  const request: StepRequest = asked ? { do: 'undo', key, asked } : { do: 'undo', key };
  // Only once the body is over, when no other branch can be asking too.
  const inline = run.closing && run.undoneInline.has(name);
  const reply = await run.host.ask<StepReply>(undoActivity(name), request, { inline, summary: callId });
  if (reply.is === 'done' && reply.inline) run.undoneInline.add(name);
  else run.undoneInline.delete(name);
  run.display.setRow(label, reply.is, undoKey);
  if (reply.is === 'done') run.display.setRow(stepLabel(name, callId), 'undone', key, reply.child);
  if (reply.is === 'done' && reply.doubted) run.display.setDoubted(label, reply.doubted);
  return reply;
}
