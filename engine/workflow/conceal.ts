import { ApplicationFailure, TemporalFailure } from '@temporalio/workflow';
import { CONCEALED } from '../core/protocol';
import { messageOf } from '../core/text';

/**
 * A bug's message may quote a value, and the SDK logs whatever a workflow throws. So where values are encoded, the
 * message and the stack travel as a failure's details, which are not logged and which pass through the codecs.
 */
export function concealed(bug: unknown): unknown {
  if (bug instanceof TemporalFailure) return bug;
  const { stack } = Object(bug) as Partial<Error>;
  const details = [messageOf(bug), String(stack)];
  const cause = ApplicationFailure.create({ type: CONCEALED, message: 'The error is in the details.', details });
  return new Error("The saga's code threw an error. To read it, run: npx stepkey list --attention", { cause });
}
