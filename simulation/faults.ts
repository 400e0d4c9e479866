// Strikes each fault of a case at its point, and keeps count of those that really happened.
import { handleOf } from '../engine/client/handle';
import { type Fault, MEDDLING, nodesIn, type SagaPlan } from './case';
import type { Process } from './process';
import { after, MINUTE, now, SECOND } from './time';
import type { World } from './world';

export interface Loss {
  from: number;
  to: number | undefined;
  /** The sagas of which it took something that no workflow could remember. */
  unwitnessed: Set<number>;
  touched: Set<number>;
}

export class Faults {
  loss: Loss | undefined;
  /** Each fault that has happened, and the sagas that it was aimed at. */
  private readonly happened = new Map<string, Set<number>>();
  private readonly counts = new Map<string, number>();
  private readonly owners = new Map<Fault, number>();
  private statementsToLose = 0;

  constructor(private readonly world: World) {}

  note(saga: number, fault: string): void {
    this.world.count('faults', fault);
    this.happened.set(fault, (this.happened.get(fault) ?? new Set<number>()).add(saga));
  }

  /** Whether a fault of such a name has happened: to this saga, or else to any. */
  has(name: RegExp, saga?: number): boolean {
    return [...this.happened].some(([fault, sagas]) => name.test(fault) && (saga === undefined || sagas.has(saga)));
  }

  /** Counts one more of a saga's statements, sends or lookups. Meddling begins here, and any other fault is the caller's. */
  next(saga: number, on: Fault['on']): Fault | undefined {
    const at = this.counts.get(saga + on) ?? 0;
    this.counts.set(saga + on, at + 1);
    const plan = this.world.planOf(saga);
    const due = plan.faults.filter((fault) => fault.on === on && fault.at === at);
    const isMeddling = ({ does }: Fault): boolean => (MEDDLING as readonly string[]).includes(does);
    for (const fault of due) {
      this.owners.set(fault, saga);
      if (isMeddling(fault)) this.world.scheduler.post(undefined, saga, () => this.meddle(plan, fault));
    }
    return due.find((fault) => !isMeddling(fault));
  }

  /** True if the process has just died or frozen. */
  strikesProcess(fault: Fault | undefined, side: 'before' | 'after', process: Process): boolean {
    const { fleet, times } = this.world;
    if (fault?.does !== `dies ${side}` && fault?.does !== `freezes ${side}`) return false;
    this.note(this.owners.get(fault) ?? -1, `${fault.does} a ${fault.on}`);
    if (fault.does.startsWith('dies')) fleet.kill(process, SECOND + fault.size * 20 * SECOND);
    else fleet.freeze(process, SECOND + fault.size ** 3 * 2 * times.keyWindow);
    return true;
  }

  /** Notes whose commits are being lost, and ends the interval when it has had its share. */
  async afterStatement(process: Process, sagas: number[]): Promise<void> {
    const { loss, world } = this;
    if (!loss || loss.to !== undefined) return;
    for (const saga of sagas) {
      loss.touched.add(saga);
      if (process.role === 'caller' && world.planOf(saga).how !== 'start') loss.unwitnessed.add(saga);
    }
    if ((this.statementsToLose -= 1) > 0 || world.database.holder) return;
    loss.to = now();
    await world.loseCommits();
  }

  private async meddle(plan: SagaPlan, { does, size }: Fault): Promise<void> {
    const { world } = this;
    const { id } = plan;
    const workflowId = world.workflowIdOf(plan);
    const run = world.workflows.latest(workflowId);
    const note = (): void => this.note(id, does);

    if (does === 'cancel') {
      world.inBackground(
        world.operator.act(
          id,
          async ({ context }) =>
            void ((await handleOf(context, workflowId).cancel({ by: 'someone' })).repeated || note()),
        ),
      );
    } else if (does === 'duplicate start') {
      note();
      world.inBackground(world.customerOf(id).ask(size < 0.5 ? 'run' : 'start'));
    } else if (does === 'hand-over') {
      if (!run && world.customerOf(id).giveUp()) note();
    } else if (does === 'terminate' && run?.isOpen) {
      note();
      run.close('TERMINATED');
    } else if ((does === 'fresh run' || does === 'read changes') && run?.isOpen) {
      note();
      if (does === 'read changes') world.receivers.changedReads.add(id);
      world.workflows.start(
        { id: workflowId, key: String(id), status: run.info.restarted ? 'completed' : 'running' },
        'replace',
      );
    } else if (does === 'deploy') {
      note();
      // Half of them take this saga's steps away for a while.
      world.fleet.deploy(
        size < 0.5 ? [] : nodesIn(plan.program).flatMap((node) => (node.do === 'call' ? node.step : [])),
      );
      if (size >= 0.5) after(size * 5 * MINUTE, () => world.fleet.deploy([]));
    } else if (does === 'receiver outage') {
      note();
      world.receivers.downUntil = now() + size * 20 * MINUTE;
    } else if (does === 'lost commits' && !this.loss) {
      note();
      this.loss = { from: now(), to: undefined, unwitnessed: new Set(), touched: new Set() };
      this.statementsToLose = 1 + size * size * 400;
      await world.database.mark();
    }
  }
}
