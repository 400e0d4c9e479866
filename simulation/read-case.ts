// A case can be written by hand, and one with a misspelt fault would pass without having tried anything.
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { type Case, LEDGER_FAULTS, MEDDLING, nodesIn, POINTS, PROCESS_FAULTS, RECEIVER_FAULTS } from './case';
import { stepPlan } from './catalogue';

const fault = z.object({
  on: z.enum(POINTS),
  at: z.int(),
  does: z.enum([...PROCESS_FAULTS, ...LEDGER_FAULTS, ...RECEIVER_FAULTS, ...MEDDLING]),
  size: z.number(),
  until: z.int().optional(),
});
const saga = z.object({
  id: z.int(),
  how: z.enum(['start', 'run', 'once']),
  atMs: z.number(),
  program: z.array(z.object()),
  faults: z.array(fault),
});
const outline = z.object({ seed: z.number(), sagas: z.array(saga).min(1) });

const KINDS = 'call attempt sleep event approval all race any try branch undo replace abort'.split(' ');

export async function readCase(file: string): Promise<Case> {
  const text = await readFile(file, 'utf8');
  try {
    const found = JSON.parse(text) as Case;
    outline.parse(found);
    for (const node of found.sagas.flatMap(({ program }) => nodesIn(program))) {
      if (!KINDS.includes(node.do)) throw new Error(`A program cannot do "${node.do}".`);
      if (node.do === 'call' && !stepPlan(node.step)) throw new Error(`There is no step "${node.step}".`);
    }
    return found;
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message;
    throw new Error(`${file} is not a case, as simulation/case.ts describes one. ${why}`, { cause: error });
  }
}
