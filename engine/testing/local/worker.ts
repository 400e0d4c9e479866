// Stands for Temporal and a worker, for one saga and its children. Its requests rest on the clock that it is given.
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isChildName } from '../../core/children';
import type { SagaDefinition } from '../../core/definitions';
import { readSagaInput, readRecord } from '../../ledger/sagas';
import { isUnfinished } from '../../model/facts';
import type { Runner } from '../../runner/runner';
import { Again } from '../../runner/saga/handler';
import type { Runs } from '../../worker/runs';
import { server, type Turn } from '../../worker/serve';
import { LocalWorkflow, type Platform, type Service } from './workflow';

/** For a request that names no time of its own. */
const USUAL_REST_MS = 5000;
/** A poll rests for at least this part of its age, or a day of polling would take thousands of turns. */
const POLL_SHARE = 1 / 10;

export class LocalWorker {
  readonly workflow: LocalWorkflow;
  /** The latest run of each saga, by its id. */
  readonly workflows = new Map<string, LocalWorkflow>();
  private readonly definitions = new Map<string, SagaDefinition>();
  private readonly server: ReturnType<typeof server>;
  /** Each with the type of its request, if it is a turn. */
  private readonly working = new Map<Promise<unknown>, string | undefined>();
  private readonly resting = new Set<() => void>();
  private begun = 0;
  /** How many of the saga's own transitions have been made. A fence or a lost race ends a step's rest. */
  private changes = 0;

  constructor(
    private readonly runner: Runner,
    saga: SagaDefinition,
    private readonly root: { id: string; ledger: string },
    private readonly platform: Omit<Platform, 'serviceFor'> & { longestRestMs?: number },
  ) {
    const runs: Runs = {
      workflows: {
        state: async (id) => this.workflows.get(id)?.info,
        exchanges: async ({ id }) => this.workflows.get(id)?.exchanges,
        countAwaited: async ({ id }, ms) => this.workflows.get(id)?.countAwaited(ms) ?? 0,
        wake: async ({ id }, wake) => this.workflows.get(id)?.wake(wake),
      },
      // There is no earlier run from which a lost saga could be put back.
      history: { readmit: async () => false },
      recall: async () => undefined,
      tell: (id) => this.tell(id),
    };
    this.definitions.set(saga.name, saga);
    this.workflow = this.open(saga, root.id, false);
    const around = { runs, taskQueue: runner.db.schema, searchable: () => false, flagged() {} };
    this.server = server(runner, { ...around, onError: platform.onFailure });
  }

  /** Each run that is still open gets no more turns. */
  terminate(): void {
    for (const workflow of this.workflows.values()) workflow.close('TERMINATED');
  }

  private open(saga: SagaDefinition, id: string, restarted: boolean): LocalWorkflow {
    const { platform, root, runner } = this;
    const workflow = new LocalWorkflow(
      saga,
      { id, ledger: root.ledger, taskQueue: runner.db.schema, runId: randomUUID(), restarted },
      {
        ...platform,
        serviceFor: () => this.service(),
        // Its parent may be waiting to reverse it, which takes a new run.
        onClosed: () => (platform.onClosed(), this.rouse()),
        meetChild: (child) => void this.definitions.set(child.name, child),
        carry: (value, what) => this.track(Promise.resolve(platform.carry(value, what))),
      },
    );
    this.workflows.set(id, workflow);
    return workflow;
  }

  /** Gives a saga a run if it needs one and has none open, and otherwise the news. */
  async tell(id: string): Promise<void> {
    const { db } = this.runner;
    const [{ saga, inbox }, input] = [await readRecord(db, id), await readSagaInput(db, id)];
    const [workflow, definition] = [this.workflows.get(id), this.definitions.get(saga.name)];
    if (workflow?.isOpen) {
      workflow.wake({ stop: saga.failure, attention: [], inbox });
      // Only for news, or its parent would be roused too, and tell it again at once.
      if (saga.failure) this.rouse();
    } else if (definition && isUnfinished(saga) && workflow?.info.status !== 'TERMINATED') {
      this.open(definition, id, saga.status !== 'running').start(input, saga.scope || undefined, saga.dispatch?.parent);
    }
  }

  /** The types of the requests that are having a turn. */
  get serving(): string[] {
    return [...new Set([...this.working.values()].flatMap((type) => type ?? []))];
  }

  /** Settles when no request is being served and the run has no moment to come. Only then may time skip. */
  async quiet(): Promise<void> {
    for (let seen = -1; seen !== this.begun;) {
      seen = this.begun;
      await Promise.allSettled(this.working.keys());
      // A reply's moment is queued by the first of these, and has made its requests by the second.
      await nextTurn();
      await nextTurn();
    }
  }

  /** Gives each resting request a turn, because the ledger has news. */
  rouse(): void {
    this.changes += 1;
    for (const rouse of this.resting) rouse();
  }

  private service(): Service {
    let changesSeen = 0;
    return {
      turn: (request, asker) => {
        changesSeen = this.changes;
        return this.track(this.turn(request, asker), asker.activityType);
      },
      rest: async ({ wait: { ms = USUAL_REST_MS, atMostMs = Infinity } }, { waitedMs = 0, activityType }) => {
        // Each transition of a child rouses its parent, which so needs no timer to keep the clock going.
        const restMs = isChildName(activityType) ? Infinity : Math.min(Math.max(ms, waitedMs * POLL_SHARE), atMostMs);
        // A change that came during the turn may have been missed by it.
        if (changesSeen === this.changes) await this.rest(restMs);
        return 'retried';
      },
    };
  }

  private readonly turn: Turn = async (request, asker) => {
    const { now } = this.platform;
    // A read has no row, and so backs off by this process's clock. Between turns its time is kept by the given one.
    const tried = asker.tried && { ...asker.tried, nextAt: Date.now() + asker.tried.nextAt - now() };
    const reply = await this.server.turn(request, { ...asker, tried });
    if (reply instanceof Again) {
      const { ms = USUAL_REST_MS, tried: next } = reply.wait;
      const isNew = next && next.times !== tried?.times;
      return new Again(reply.why, { ...reply.wait, tried: isNew ? { ...next, nextAt: now() + ms } : undefined });
    }
    if (this.server.ownTypes.includes(asker.activityType)) this.rouse();
    return reply;
  };

  private track<T>(work: Promise<T>, type?: string): Promise<T> {
    this.begun += 1;
    this.working.set(work, type);
    return work.finally(() => this.working.delete(work));
  }

  private rest(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const rouse = (): void => (clear?.(), this.resting.delete(rouse), resolve());
      const restMs = Math.min(ms, this.platform.longestRestMs ?? Infinity);
      const clear = restMs < Infinity ? this.platform.setTimer(restMs, rouse) : undefined;
      this.resting.add(rouse);
    });
  }
}
