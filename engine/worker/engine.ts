// The engine's part of one worker: its activities and its reconciler.
import { Runtime, type Worker } from '@temporalio/worker';
import type { Database } from '../ledger/database';
import { catchingUp } from '../reconciler/after-loss';
import { Reconciler, type ReconcilerOptions } from '../reconciler/reconciler';
import { Sync } from '../reconciler/sync';
import type { CompiledStep } from '../runner/compile';
import { Runner } from '../runner/runner';
import type { Workflows } from '../temporal/workflows';
import { allActivities } from './activities';
import { ActivityHost } from './activity-host';
import { gate } from './gate';
import { Router } from './routing';
import { telemetry } from './telemetry';

interface Parts {
  db: Database;
  workflows: Workflows;
  steps: Map<string, CompiledStep>;
  /** The application's own activities. */
  plain: object;
  taskQueue: string;
  /** How many activities the worker runs at once. */
  slots: number | undefined;
}

/** It starts nothing, and calls no server, until `run`. */
export function assemble({ db, workflows, steps, plain, taskQueue, slots }: Parts, options: ReconcilerOptions) {
  const { logger, metricMeter } = Runtime.instance();
  const report = telemetry(logger, metricMeter, taskQueue);
  const state: { searchable: boolean; worker?: Worker } = { searchable: false };

  const runner = new Runner(
    db,
    steps,
    (event, row) => {
      report.step(event, row);
      if (event === 'attention') reconciler.nudge();
    },
    taskQueue,
  );
  const sync = new Sync(db, workflows);
  db.catchUp = catchingUp(runner, { taskQueue, history: sync.history });
  const reconciler: Reconciler = new Reconciler(
    {
      runner,
      taskQueue,
      workerSince: Date.now(),
      sync,
      log: report.attention,
      tell: options.onAttention,
      onError: report.error,
      onPass: async (pass) => {
        report.pass(pass);
        state.searchable ||= await workflows.hasSearchAttributes();
      },
    },
    options,
  );

  const flagged = (): void => reconciler.nudge();
  const host = new ActivityHost(() => state.worker?.getState() !== 'RUNNING', gate(runner, sync, flagged), db, slots);
  const context = { db, taskQueue, searchable: () => state.searchable, flagged };
  return {
    state,
    activities: allActivities(host, runner, new Router(runner, workflows, flagged), context, plain),
    /** Nothing is awaited before `poll`, since `runUntil` can only shut down a worker that has begun. */
    async run(worker: Worker, poll: () => Promise<void>): Promise<void> {
      state.worker = worker;
      reconciler.start({ ref: true });
      try {
        await poll();
      } finally {
        await Promise.all([host.drain(), reconciler.stop()]);
      }
    },
  };
}
