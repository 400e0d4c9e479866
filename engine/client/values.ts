// The values that `describe` gives only when asked, since they are users' private data and can be large.
import { asJson } from '../core/fixed';
import { restore } from '../core/json';
import type { Sql } from '../ledger/database';
import { readInput, readSaga } from '../ledger/sagas';
import { readSteps } from '../ledger/steps';
import type { Description } from './describe';

export interface DescribeOptions {
  /** Adds the `output` of the saga and of each step that has one, as JSON. */
  outputs?: boolean | undefined;
  /** Adds the `input` of the saga and of each step. */
  inputs?: boolean | undefined;
}

export async function withValues(
  sql: Sql,
  saga: Description,
  { inputs, outputs }: DescribeOptions,
): Promise<Description> {
  if (!inputs && !outputs) return saga;
  const id = saga.workflowId;
  const rows = new Map((await readSteps(sql, id)).map((row) => [row.key, row]));
  return {
    ...saga,
    ...(inputs && { input: await readInput(sql, id) }),
    ...(outputs && { output: restore((await readSaga(sql, id)).output) }),
    steps: saga.steps.map((step) => {
      const row = rows.get(step.key);
      if (!row || row.undoes) return step;
      return {
        ...step,
        ...(inputs && { input: restore(row.input) }),
        ...(outputs && { output: asJson(row.output, row.fixedOutput) }),
      };
    }),
  };
}
