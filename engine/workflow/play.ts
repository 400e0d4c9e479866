// How every run of a workflow begins: on a worker, in a quick test and in the simulation.
import { admit, type Admitted } from '../core/admit';
import { retriedAs } from '../core/children';
import { keepMsOf, type SagaDefinition } from '../core/definitions';
import { InvalidInput } from '../core/errors';
import type { Bookkeeping, Ended } from '../core/protocol';
import { messageOf } from '../core/text';
import { execute } from '../saga/execute';
import type { Run } from '../saga/run';

type Begin = Bookkeeping['stepkey.begin'];

/** What a workflow was started with. */
export interface Start extends Pick<Begin['request'], 'input' | 'priority' | 'parent'> {
  workflowType: string;
  scope: unknown;
}

/** Tells the ledger of the run, and takes the saga to its ending. A bug in the body is thrown on. */
export async function play(
  run: Run,
  saga: SagaDefinition,
  { workflowType, input, scope, priority, parent }: Start,
  onBegun?: (begun: Extract<Begin['reply'], { is: 'begun' }>) => void,
): Promise<Ended | Extract<Begin['reply'], { is: 'refused' }>> {
  // The ledger judges an input that today's code refuses, because it may have the saga from earlier code.
  let admitted: Admitted | string;
  try {
    if (workflowType !== saga.name) throw new InvalidInput(`Export saga ${saga.name} under that name.`);
    admitted = admit(saga, input, scope);
  } catch (error) {
    admitted = messageOf(error);
  }
  const begun = await run.askLedger('stepkey.begin', {
    input,
    admitted: typeof admitted === 'string' ? admitted : retriedAs(admitted.identity, parent?.retry),
    fixedInput: typeof admitted === 'string' ? null : admitted.fixedInput,
    locks: typeof admitted === 'string' ? undefined : admitted.locks,
    references: typeof admitted === 'string' ? undefined : admitted.references,
    priority,
    keepMs: keepMsOf(saga),
    parent,
    strictRaces: true,
  });
  if (begun.is === 'refused') return begun;
  onBegun?.(begun);
  return await execute(run, saga, typeof admitted === 'string' ? { given: input } : admitted, begun);
}
