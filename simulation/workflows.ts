// Stands where the Temporal service does, for as much of it as the engine asks. Chaos tests the real one.
import { UNVERSIONED } from '../engine/temporal/versions';
import type { RunInfo, Workflows } from '../engine/temporal/workflows';
import { instance, part } from './body';
import type { Process } from './process';
import { type Given, WorkflowRun } from './workflow';
import type { World } from './world';

export const isChild = (id: string): boolean => id.startsWith('part/');

export class WorkflowService {
  private readonly runs = new Map<string, WorkflowRun[]>();

  constructor(readonly world: World) {}

  all = (id?: string): WorkflowRun[] => (id ? (this.runs.get(id) ?? []) : [...this.runs.values()].flat());
  latest = (id: string): WorkflowRun | undefined => this.runs.get(id)?.at(-1);
  find = ({ id, runId }: Pick<RunInfo, 'id' | 'runId'>) => this.all(id).find(({ info }) => info.runId === runId);

  /** The latest runs of a saga of the plan, and of its descendants. */
  family = (saga: number): WorkflowRun[] =>
    [...this.runs.keys()].flatMap((id) => (this.world.sagaIn([id]) === saga && this.latest(id)) || []);

  start(id: string, given: Given, restarted: boolean, how: 'first' | 'again' | 'replace'): boolean {
    const last = this.latest(id);
    if (last && how === 'first') return false;
    if (last?.isOpen && how === 'again') return true;
    last?.close('TERMINATED');
    const runs = this.all(id);
    const info = { id, runId: `run-${runs.length}`, restarted };
    const number = this.world.sagaIn([id]) as number;
    const { definition } = isChild(id) ? part : this.world.definitionOf(number, instance());
    this.runs.set(id, [...runs, new WorkflowRun(this.world, number, definition, info, given)]);
    return true;
  }
}

/** The service as one process reaches it. The process can die or freeze before a call, and before its answer. */
export function workflowsOf(service: WorkflowService, process: Process): Workflows {
  const { world } = service;
  async function call<T>(id: string, action: () => T): Promise<T> {
    const saga = world.sagaIn([id]) ?? -1;
    await world.scheduler.turn(process, saga);
    const answer = action();
    await world.scheduler.turn(process, saga);
    return answer;
  }
  const stateOf = (run: WorkflowRun | undefined) => run && { ...run.info, resting: [...run.info.resting] };

  const workflows: Partial<Workflows> = {
    namespace: 'simulation',
    encodes: false,
    start: ({ id, status, dispatch }, input, _ledger, how) =>
      call(id, () => service.start(id, { input, parent: dispatch?.parent }, status !== 'running', how)),
    state: (id) => call(id, () => stateOf(service.latest(id))),
    exchanges: (run) => call(run.id, () => structuredClone(service.find(run)?.exchanges)),
    countAwaited: (run, ms) => call(run.id, () => service.find(run)?.countAwaited(ms) ?? 0),
    wake: (run, wake) => call(run.id, () => service.find(run)?.wake(wake)),
    rouse: (run, resting) => call(run.id, () => service.find(run)?.rouse(resting)),
    terminate: (run) => call(run.id, () => service.find(run)?.close('TERMINATED')),
    closing: async (id) => (await service.latest(id)?.closed) ?? true,
    taskFailures: async (id, runId) => ({ bug: service.find({ id, runId })?.bug, timeouts: 0 }),
    describeQueue: async () => ({ routed: [UNVERSIONED], workflows: [UNVERSIONED], activities: [UNVERSIONED] }),
    hasRun: async () => true,
    // There is no history to go back to, so every resume is a fresh run.
    reset: async () => false,
    async *runs(of) {
      const isWanted = ({ info }: WorkflowRun): boolean =>
        'ids' in of || (info.startedAt >= of.from && info.startedAt <= of.to);
      const runs = 'ids' in of ? of.ids.flatMap((id) => service.all(id)) : service.all();
      yield* runs.flatMap((run) => (isWanted(run) ? { ...run.info } : []));
    },
  };
  return workflows as Workflows;
}
