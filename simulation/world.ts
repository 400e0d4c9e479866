// Plays one case, from an empty ledger until nothing is left to do and retention has passed.
import { NotFound, Unavailable } from 'stepkey/client';
import type { Saga } from 'stepkey/workflow';
import { list } from '../engine/client/list';
import { identify, ONCE_PREFIX, sagaId } from '../engine/core/identity';
import { hasEnded } from '../engine/core/outcome';
import * as body from './body';
import { Books, type Entry } from './books';
import { type Call, type Case, nodesIn, type SagaPlan } from './case';
import { type Times, timesOf } from './catalogue';
import { Customer } from './customer';
import type { Lost, SimulatedDatabase } from './database';
import { Faults } from './faults';
import { Fleet } from './fleet';
import { Losses } from './losses';
import { Operator } from './operator';
import { RETENTION_MS } from './process';
import { Receivers } from './receivers';
import { Scheduler } from './scheduler';
import { after, clock, DAY, HOUR, now, pause, SECOND } from './time';
import { isChild, WorkflowService } from './workflows';

export type Tally = Record<'constructs' | 'faults' | 'attention' | 'remedies' | 'losses', Record<string, number>>;
export const emptyTally = (): Tally => ({ constructs: {}, faults: {}, attention: {}, remedies: {}, losses: {} });

export interface Wrong {
  saga: number | undefined;
  problem: string;
}

/** A world that is not at rest by then never will be. */
const LONGEST_MS = 180 * DAY;
const MOST_ACTIONS_FOR_SAGA = 1500;
/** A child counts as part of the saga of its plan. */
const SAGA_ID = /^(?:saga|hurried|part|once:[\w-]+)\/(\d+)(?:\.\d+[\w:-]*)?$/;

/** Requests for passes go to the ledger as one JSON text. */
const withSagasOfPasses = (value: unknown): unknown[] =>
  typeof value === 'string' && value.startsWith('[{"token"')
    ? (JSON.parse(value) as { sagaId?: string; key?: string }[]).flatMap(({ sagaId, key }) => [sagaId, key])
    : [value];

export class World {
  readonly seed: number;
  readonly times: Times;
  readonly isSynchronous: boolean;
  readonly tally = emptyTally();
  readonly wrongs: Wrong[] = [];
  readonly books = new Books();
  readonly receivers = new Receivers(this);
  readonly faults = new Faults(this);
  readonly losses = new Losses(this);
  readonly operator = new Operator(this);
  readonly workflows = new WorkflowService(this);
  readonly customers = new Map<number, Customer>();
  /** The keys of the rows that the ledger was told an SDK had sent twice. */
  readonly recordedResends = new Set<unknown>();
  readonly scheduler: Scheduler;
  readonly fleet: Fleet;
  private readonly sagaOfKey = new Map<unknown, number>();
  private tasks = 0;
  private rouseReconciler = (): void => undefined;

  constructor(
    readonly database: SimulatedDatabase,
    { seed, isSlow, isSynchronous, sagas }: Case,
  ) {
    clock.reset();
    this.seed = seed;
    this.times = timesOf(isSlow);
    this.isSynchronous = !!isSynchronous;
    this.scheduler = new Scheduler(seed, database);
    this.fleet = new Fleet(this);
    for (const plan of sagas) {
      this.customers.set(plan.id, new Customer(this, plan));
      for (const node of nodesIn(plan.program))
        this.count('constructs', node.do === 'wrap' ? `wrap: ${node.by}` : node.do);
    }
  }

  customerOf = (saga: number): Customer => this.customers.get(saga) as Customer;
  planOf = (saga: number): SagaPlan => this.customerOf(saga).plan;
  definitionOf = (saga: number, sagas: ReturnType<typeof body.instance> = body): Saga =>
    (this.planOf(saga).hasDeadline ? sagas.hurried : sagas.saga) as Saga;
  wrong = (saga: number | undefined, problem: string): void => void this.wrongs.push({ saga, problem });
  /** Brings the reconciler's next pass forward, as a worker does when attention changes. */
  nudge = (): void => this.rouseReconciler();

  workflowIdOf({ id, how, program }: SagaPlan): string {
    const name = how === 'once' ? ONCE_PREFIX + (program[0] as Call).step : this.definitionOf(id).definition.name;
    return sagaId(identify(name, String(id), undefined));
  }

  inputOf(saga: number): body.Input {
    const { id, program, locks = [] } = this.planOf(saga);
    return { id, program, locks };
  }

  count(what: keyof Tally, name: string): void {
    this.tally[what][name] = (this.tally[what][name] ?? 0) + 1;
  }

  /** The saga that a statement with these values is about. A step's key is known from the statement that claimed it. */
  sagaIn(values: unknown[]): number | undefined {
    return this.sagasIn(values)[0];
  }

  private sagasIn(values: unknown[]): number[] {
    const sagas: number[] = [];
    for (const value of values.flatMap(withSagasOfPasses)) {
      const text: unknown = Array.isArray(value) ? value[0] : value;
      if (typeof text !== 'string' || text.length > 120) continue;
      const [, id] = SAGA_ID.exec(text) ?? [];
      const saga = id === undefined ? this.sagaOfKey.get(text) : Number(id);
      if (saga !== undefined) sagas.push(saga);
      else if (text.length === 36 && text[14] === '8' && sagas.length > 0)
        this.sagaOfKey.set(text, sagas.at(-1) as number);
    }
    return sagas;
  }

  /** An outage is what faults are meant to cause, and a loss can take a saga from under a process. Anything else is a bug. */
  noteError(error: unknown, saga?: number): void {
    if (error instanceof Unavailable || (this.losses.haveBegun && error instanceof NotFound)) return;
    this.wrong(saga, `An error was thrown: ${(error as Error)?.stack ?? String(error)}`);
  }

  /** The world is not at rest while this goes on. */
  inBackground(task: Promise<unknown>): void {
    this.tasks += 1;
    void task.catch((error: unknown) => this.noteError(error)).finally(() => (this.tasks -= 1));
  }

  async afterStatement(values: unknown[], isRead: boolean): Promise<void> {
    const { receivers, books, database, losses } = this;
    if (receivers.drafts.length > 0 && !database.holder) {
      const committed = await this.committed();
      books.entries.push(...receivers.drafts.filter(({ number }) => committed.has(number)));
      receivers.drafts = [];
    }
    // In a write of a row, its progress comes four values after its key.
    for (const [index, value] of values.entries())
      if (typeof value === 'string' && value.includes('"mayBeDuplicate":true'))
        this.recordedResends.add(values[index - 4]);
    if (losses.haveBegun) await losses.afterStatement(this.sagasIn(values), isRead);
  }

  async loseCommits(): Promise<Lost> {
    const lost = await this.database.loseCommits();
    const committed = await this.committed();
    const isLost = ({ isTransaction, number }: Entry): boolean => !!isTransaction && !committed.has(number);
    this.losses.transactions.push(...this.books.entries.filter(isLost));
    this.books.entries = this.books.entries.filter((entry) => !isLost(entry));
    return lost;
  }

  private async committed(): Promise<Set<number>> {
    const { rows } = await this.database.query(undefined, `SELECT entry FROM ${this.database.schema}.books`);
    return new Set(rows.map(({ entry }) => Number(entry)));
  }

  async play(): Promise<void> {
    await this.database.reset(this.customers.size);
    let isOver = false;
    void this.story().then(
      () => (isOver = true),
      (error: unknown) => this.noteError(error),
    );
    // Hours of `settle` are hours of lookups, and each may have to stand in a receiver's line.
    const mostActions = MOST_ACTIONS_FOR_SAGA * (this.customers.size + 3) * (this.times.settle > HOUR ? 5 : 1);
    await this.scheduler.runUntil(() => isOver || this.scheduler.actions > mostActions);
    if (!isOver) this.wrong(undefined, 'The world never came to rest.');
    this.fleet.end();
    for (const { saga, invariant } of await this.database.brokenInvariants())
      this.wrong(this.sagaIn([saga]), `An invariant was broken. ${invariant}.`);
    for (const saga of this.losses.touched) {
      this.count('losses', 'sagas that they touched');
      if (this.operator.wasPagedForLoss(saga)) this.count('losses', 'of those, sent to a person');
    }
    for (const { saga, at } of this.receivers.keyed) {
      const toldAt = this.customerOf(saga).told[0]?.at ?? 0;
      if (toldAt > at + this.times.keyWindow) this.count('faults', 'a key expires before its saga ends');
    }
  }

  private async story(): Promise<void> {
    const { losses } = this;
    const customers = [...this.customers.values()];
    for (const customer of customers) this.inBackground(this.introduce(customer));
    // In this order, because a loss can begin while the ledger is being asked.
    await this.reconcileUntil(async () => (losses.haveBegun || (await this.isAtRest())) && losses.hurry());
    losses.mayBegin = false;
    // The notice of a loss asks for this: what was started or asked for in the interval is asked for again.
    if (losses.haveBegun) {
      for (const customer of customers) this.inBackground(customer.live());
      await this.reconcileUntil(() => this.isAtRest());
    }
    const statuses = new Map<number | undefined, string>();
    await this.operator.act(-1, async ({ context }) => {
      const { sagas } = await list(context, { limit: 1000 });
      for (const { workflowId, status } of sagas) {
        if (!isChild(workflowId)) statuses.set(this.sagaIn([workflowId]), status);
        // An outage's notice stays if no step is left to probe the receiver, and says so.
        if ((status === 'attention' || !hasEnded(status)) && !workflowId.startsWith('ledger:receiver-down'))
          this.wrong(this.sagaIn([workflowId]), `Unfinished: ${workflowId} is ${status}.`);
      }
    });
    for (const id of await this.misindexed())
      this.wrong(this.sagaIn([id]), `At rest, the index of attention is not what is derived for ${id}.`);
    if (this.tasks > 0 || this.wrongs.length > 0) return;
    for (const customer of customers) if (customer.reversal) await customer.lookBack(statuses.get(customer.plan.id));

    // Long after its values have expired, a key must still stop its work from running again.
    for (let left = RETENTION_MS + DAY; left > 0; left -= 20 * DAY) await pause(20 * DAY);
    await this.pass();
    await Promise.all(customers.filter(({ plan }) => plan.id % 5 === 0).map((customer) => customer.ask('run')));
  }

  private async introduce(customer: Customer): Promise<void> {
    const { id, atMs, faults } = customer.plan;
    await pause(atMs);
    this.faults.next(id, 'start');
    // So that the fault has struck before the saga's first statement.
    if (faults.some(({ on }) => on === 'start')) await pause(1);
    await customer.live();
  }

  /** Passes grow further apart as the world ages, so that days cost few of them. */
  private async reconcileUntil(isDone: () => Promise<boolean>): Promise<void> {
    for (const began = now(); now() - began < LONGEST_MS;) {
      await new Promise<void>((resolve) => {
        after(Math.max(10 * SECOND, now() - began), resolve);
        this.rouseReconciler = () => void after(Math.max(2 * SECOND, (now() - began) / 5), resolve);
      });
      await this.pass();
      await this.scheduler.turn(undefined, -1);
      if (this.tasks === 0 && (await isDone())) return;
    }
  }

  private async pass(): Promise<void> {
    await this.fleet.on('worker', -1, ({ reconciler }) =>
      reconciler.pass().catch((error: unknown) => this.noteError(error)),
    );
  }

  private async isAtRest(): Promise<boolean> {
    return (await this.sagasWhere('due_at IS NOT NULL LIMIT 1')).length === 0 && this.receivers.isAtRest;
  }

  private misindexed(): Promise<string[]> {
    const { schema } = this.database;
    return this.sagasWhere(`(flagged_at IS NOT NULL) <> (${schema}.attention_of(saga) <> '[]' OR EXISTS (
      SELECT FROM ${schema}.steps WHERE saga_id = saga.id AND attention IS NOT NULL))`);
  }

  private sagasWhere(condition: string): Promise<string[]> {
    const { database, scheduler } = this;
    const text = `SELECT id FROM ${database.schema}.sagas saga WHERE ${condition}`;
    return new Promise((resolve) =>
      scheduler.post(undefined, -1, async () =>
        resolve((await database.query(undefined, text)).rows.map(({ id }) => String(id))),
      ),
    );
  }
}
