// One run of a saga's workflow in this process, without Temporal. It begins, and has its requests served, as on a worker.
import type { SagaDefinition } from '../../core/definitions';
import type { Parent } from '../../core/dispatch';
import { InvalidInput, StepkeyError } from '../../core/errors';
import { WAKE_SIGNAL, type Wake } from '../../core/protocol';
import { messageOf } from '../../core/text';
import { Witness, type Exchange } from '../../core/witness';
import { UNVERSIONED } from '../../temporal/versions';
import type { WorkflowState } from '../../temporal/workflows';
import { takeTurns, type Pace, type Turn } from '../../worker/serve';
import { play } from '../../workflow/play';
import { LocalHost } from './host';
import { activatorOf, globalsOf } from './sandbox';

/** Where one request is served, and how it rests. */
export interface Service {
  turn: Turn;
  rest: Pace['rest'];
}

export interface Platform {
  now(): number;
  /** Gives the function that clears the timer. */
  setTimer(ms: number, fire: () => void): () => void;
  serviceFor(activityId: string): Service;
  /** Gives a value as it would come out of the history. */
  carry<T>(value: T, what: string): T | Promise<T>;
  /** The body is about to call this saga as a child. */
  meetChild?(saga: SagaDefinition): void;
  /** More globals for the body. */
  globals?: object;
  /** The run can go no further. As a workflow whose task fails, it stays open. */
  onFailure(error: unknown): void;
  onClosed(): void;
}

export class LocalWorkflow {
  readonly info: WorkflowState;
  readonly exchanges: Exchange[] = [];
  readonly host: LocalHost;
  private readonly witness: Witness;
  /** How many of its requests have no reply yet. */
  private serving = 0;

  constructor(
    private readonly saga: SagaDefinition,
    info: Pick<WorkflowState, 'id' | 'runId' | 'restarted' | 'taskQueue'> & { ledger: string },
    private readonly platform: Platform,
  ) {
    const { id, ledger } = info;
    const state = { status: 'RUNNING', startedAt: platform.now(), closedAt: undefined, taskAttempt: 0 } as const;
    this.info = { ...info, ...state, version: UNVERSIONED, isPinned: false, resting: [] };
    this.witness = new Witness(ledger);
    const after: LocalHost['after'] = (ms, action) => this.host.after(ms, action);
    const onForeign = (what: string, error?: unknown): void =>
      this.fail(bug(id, error ?? `Its body uses ${what}. Move that into a step.`));
    this.host = new LocalHost({
      sagaId: id,
      ledgerId: ledger,
      globals: { ...globalsOf(platform.now, after, onForeign), ...platform.globals },
      activator: activatorOf(after, () => this.fail(needsTemporal(id))),
      serve: (type, request) => this.serve(type, request).catch(this.fail),
      now: platform.now,
      setTimer: platform.setTimer,
      meetChild: platform.meetChild,
      onForeign,
    });
  }

  get isOpen(): boolean {
    return this.info.status === 'RUNNING';
  }

  start(input: unknown, scope?: string, parent?: Parent): void {
    const { saga, host, info } = this;
    const toEnding = async (): Promise<void> => {
      const ended = await play(host.run, saga, { workflowType: saga.name, input, scope, parent });
      if (ended.is === 'refused') this.fail(new InvalidInput(ended.message));
      else this.close(ended.outcome.status === 'compensated' ? 'FAILED' : 'COMPLETED');
    };
    host.enter(() => void toEnding().catch((error: unknown) => this.fail(bug(info.id, error))));
  }

  /** As `Workflows.countAwaited`. */
  countAwaited(ms: number): number {
    return this.serving + this.host.countDue(ms);
  }

  wake(wake: Wake): void {
    const keys = wake.attention.flatMap(({ key }) => key ?? []);
    if (keys.length > 0) this.exchanges.push({ type: WAKE_SIGNAL, request: { keys } });
    this.host.enter(() => this.host.run.hear(wake));
  }

  close(status: WorkflowState['status']): void {
    if (!this.isOpen) return;
    Object.assign(this.info, { status, closedAt: this.platform.now(), resting: [] });
    this.host.close();
    this.platform.onClosed();
  }

  private readonly fail = (error: unknown): undefined => {
    this.info.taskAttempt = 2;
    this.host.close();
    this.platform.onFailure(error);
  };

  private async serve(type: string, asked: object): Promise<object | undefined> {
    const { platform, witness } = this;
    this.serving += 1;
    const exchange: Exchange = { type, request: JSON.parse(JSON.stringify(asked)) };
    const { turn, rest } = platform.serviceFor(String(this.exchanges.push(exchange)));
    const request = await platform.carry({ ...asked, knows: witness.knowledge(type) }, `the request for ${type}`);
    const { id: sagaId, runId } = this.info;
    const run = { sagaId, runId, workflowType: this.saga.name };
    const asker = { ...run, activityType: type, attempt: 1, waitedMs: 0, repeated: false, tried: undefined };
    // A closed run's requests get no more turns.
    const whileOpen: Turn = (...given) => (this.isOpen ? turn(...given) : new Promise(() => undefined));
    const reply = await takeTurns(whileOpen, request, asker, { now: platform.now, rest });
    if (!this.isOpen) return undefined;
    exchange.reply = JSON.parse(JSON.stringify(reply));
    witness.hear(reply);
    const carried = await platform.carry(reply, `the reply of ${type}`);
    this.serving -= 1;
    return carried;
  }
}

export const bug = (id: string, cause: unknown): Error =>
  new StepkeyError(`${id} has a bug, and would be stuck on a worker: ${messageOf(cause)}`, { cause });

const needsTemporal = (id: string): Error =>
  new InvalidInput(
    `${id} uses Temporal's workflow API, of which a quick test has only sleep and patched. Test this saga with openTestbed.`,
  );
