// Replays histories against the new sagas. Temporal and the run itself compare each answered request with the history.
// This adds the requests that are still out, and the answers that a worker's review would refuse.
import { DefaultLogger, Runtime, Worker, type InjectedSinks } from '@temporalio/worker';
import { difference, type Subject } from '../core/subject';
import { printable } from '../core/text';
import { CHECK_REPLAY, exchangesOf, type CheckSinks } from '../core/witness';
import type { Database } from '../ledger/database';
import type { CompiledStep } from '../runner/compile';
import { findOutdated } from '../runner/saga/outdated';
import { scheduledSubjects, type History } from '../temporal/replayable';
import type { Workflows } from '../temporal/workflows';
import { explainBundling, withOneEngine } from '../worker/bundling';
import { historyConverter } from '../temporal/converter';
import { privateConverter } from '../worker/private-history';
import type { SagaWorkerOptions } from '../worker/worker';
import type { Remark } from './finding';

interface Code extends Omit<SagaWorkerOptions, 'connection' | 'steps'> {
  steps: Map<string, CompiledStep>;
}

export interface Replayable {
  workflowId: string;
  history: History;
  /** If not, its body has no more say in it. */
  isRunning: boolean;
}

/** What one replay has asked for so far, and what its history scheduled. */
interface Trace extends Pick<Replayable, 'isRunning'> {
  log: string;
  asked: (Subject | undefined)[];
  recorded: (Subject | undefined)[];
}

const doesNotReplay = (why: string): Remark => ({
  problem: 'replay',
  breaks: true,
  message: `Its history does not replay. Guard the change with patched(). ${printable(why, 600)}`,
});

/** The SDK gives a failed task's error only inside a dump of its core's structure. */
const causeIn = ({ message }: Error): string => /Failure \{ message: "(.*?)(?<!\\)"/.exec(message)?.[1] ?? message;

/** Bundles the sagas as the worker would, and replays one history at a time. */
export async function* replay(
  code: Code,
  db: Database,
  workflows: Workflows,
  histories: AsyncIterable<Replayable>,
): AsyncGenerator<{ workflowId: string; remark: Remark | undefined }> {
  const { workflowsPath, workflowBundle, bundlerOptions, interceptors, plugins, steps } = code;
  if (!workflowsPath && !workflowBundle) {
    // With no saga exported, there is no history to replay, and this only walks the ledger.
    for await (const { workflowId } of histories) yield { workflowId, remark: undefined };
    return;
  }

  const traces = new Map<string, Trace>();
  async function* traced() {
    for await (const { workflowId, history, isRunning } of histories) {
      traces.set(workflowId, {
        isRunning,
        log: '',
        asked: [],
        recorded: await scheduledSubjects(workflows, workflowId, history),
      });
      yield { workflowId, history };
    }
  }
  const traceOf = (workflowId: string): Trace => traces.get(workflowId) as Trace;
  const ours: InjectedSinks<CheckSinks> = {
    stepkeyCheck: {
      logged: { callDuringReplay: true, fn: ({ workflowId }, line) => void (traceOf(workflowId).log += line) },
      scheduled: { callDuringReplay: true, fn: ({ workflowId }, one) => void traceOf(workflowId).asked.push(one) },
    },
  };

  async function judge(workflowId: string, { isRunning, log, asked, recorded }: Trace): Promise<Remark | undefined> {
    for (const [index, was] of recorded.entries()) {
      const is = asked[index];
      if (was && is && was.print !== is.print) return doesNotReplay(difference(was, is));
    }
    const outdated = isRunning && (await findOutdated(db, steps, workflowId, exchangesOf(log)));
    if (!outdated) return undefined;
    return { problem: 'outdated-run', breaks: true, message: `${outdated} It would have to be resumed afresh.` };
  }

  const bundle = workflowBundle
    ? { workflowBundle }
    : { workflowsPath, bundlerOptions: withOneEngine(bundlerOptions ?? {}) };
  const dataConverter = db.encoding.encodes
    ? privateConverter(code)
    : historyConverter({ dataConverter: code.dataConverter });
  const sinks = { ...code.sinks, ...ours };
  const options = { ...bundle, dataConverter, interceptors, plugins, sinks, replayName: CHECK_REPLAY };
  try {
    for await (const { workflowId, error } of Worker.runReplayHistories(options, traced())) {
      yield {
        workflowId,
        remark: error ? doesNotReplay(causeIn(error)) : await judge(workflowId, traceOf(workflowId)),
      };
      traces.delete(workflowId);
    }
  } catch (error) {
    explainBundling(error as Error);
  }
}

/** Each failed replay is a finding already. What is left to log is chiefly why the sagas could not be bundled. */
export function logErrorsOnly(): void {
  const logging = { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } as const;
  Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging } });
}
