// The entry point `stepkey/agent/workflow`. It runs in the workflow sandbox: no I/O.
import { z } from 'zod';
import { defineSaga } from '../workflow/define';
import { approval } from '../saga/waits';

/**
 * The saga that asks a person to approve one call of a tool, and waits for up to 7 days. If any tool has `approval`,
 * export it from your workflows module.
 *
 * @example
 * export { toolApproval } from 'stepkey/agent/workflow';
 */
export const toolApproval = defineSaga({
  name: 'toolApproval',
  input: z.object({ operation: z.string(), input: z.unknown() }),
  key: ({ operation }) => operation,
  run: ({ input }) => approval('call', { details: input, timeout: '7d' }),
});
