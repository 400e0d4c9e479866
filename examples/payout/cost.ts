// What a payout run has cost in Temporal and in the ledger.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import type { Pool } from 'pg';

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const eventsIn = (runs: WorkflowExecutionInfo[]): number[] => runs.map(({ historyLength }) => historyLength);
const bytesIn = (runs: WorkflowExecutionInfo[]): number[] => runs.map(({ historySize }) => historySize ?? NaN);

/** Temporal's list lags, so it is read until it shows every saga, and the payout's last run, as closed. */
async function closedRuns(temporal: Client, taskQueue: string, sellers: number) {
  for (; ; await sleep(1000)) {
    const runs: WorkflowExecutionInfo[] = [];
    for await (const run of temporal.workflow.list({ query: `TaskQueue = '${taskQueue}'` })) runs.push(run);
    const sagas = runs.filter(({ type }) => type === 'paySeller');
    const parents = runs.filter(({ type }) => type === 'payoutRun');
    const isOver = parents.some(({ status }) => status.name === 'COMPLETED');
    if (isOver && sagas.length >= sellers && runs.every(({ closeTime }) => closeTime)) return { sagas, parents };
  }
}

/** The size of the rows themselves, without indexes or free space. */
async function ledgerBytes(pool: Pool, taskQueue: string): Promise<number> {
  const schema = `"${(process.env.STEPKEY_SCHEMA || 'stepkey').replaceAll('"', '""')}"`;
  const { rows } = await pool.query<{ bytes: number }>(
    `SELECT sum(pg_column_size(saga) + (
       SELECT coalesce(sum(pg_column_size(step)), 0) FROM ${schema}.steps step WHERE saga_id = saga.id))::float8 AS bytes
     FROM ${schema}.sagas saga WHERE queue = $1`,
    [taskQueue],
  );
  return rows[0]?.bytes ?? NaN;
}

export async function costOf(temporal: Client, pool: Pool, run: { taskQueue: string; sellers: number; ms: number }) {
  const { sagas, parents } = await closedRuns(temporal, run.taskQueue, run.sellers);
  const each = (total: number): number => Number((total / run.sellers).toFixed(1));
  return {
    Sellers: run.sellers,
    'Saga workflows': sagas.length,
    'Of those, linked to a parent': sagas.filter(({ parentExecution }) => parentExecution).length,
    'Parent runs': parents.length,
    "Events a seller, in the saga's history": each(sum(eventsIn(sagas))),
    "Events a seller, in the parent's": each(sum(eventsIn(parents))),
    "Bytes a seller, in the saga's history": each(sum(bytesIn(sagas))),
    "Bytes a seller, in the parent's": each(sum(bytesIn(parents))),
    'Largest parent history, events': Math.max(...eventsIn(parents)),
    'Largest parent history, bytes': Math.max(...bytesIn(parents)),
    'Ledger bytes a seller': each(await ledgerBytes(pool, run.taskQueue)),
    'Milliseconds a seller': each(run.ms),
  };
}
