// The outside services. A receiver never lies, but its requests and answers go astray.
import { Pending, Rejected, TryLater, type Tx } from 'stepkey/step';
import { report } from '../engine/client/steps';
import type { Report } from '../engine/runner/report';
import type { Order } from './body';
import { balance, type Entry } from './books';
import type { Fault } from './case';
import type { Manner, StepPlan } from './catalogue';
import { hash } from './dice';
import type { Process } from './process';
import { after, MINUTE, now, pause } from './time';
import { seenOnTheWire } from './wire';
import type { World } from './world';

export interface Context {
  key: string;
  forwardKey?: string;
  signal: AbortSignal | undefined;
  tx?: Tx;
}

interface Request extends Context {
  process: Process;
  order: Order;
  step: StepPlan;
  manner: Manner;
}

/** How long the limited receiver takes over a request. The others answer at once. */
const LIMITED_MS = 200;

export const outputOf = ({ call, number }: Entry) => ({ call, entry: number });
const never = (): Promise<never> => new Promise(() => undefined);
const noAnswer = (): Error => new Error('The connection was reset.');

export class Receivers {
  /** When each request reached the limited receiver, and how many it then had in hand. */
  readonly limitedLog: { at: number; atOnce: number }[] = [];
  /** When a process that was awake had a good answer from the limited receiver. */
  readonly limitedAnswers: number[] = [];
  /** Transactions that have run, and may yet commit. */
  drafts: Entry[] = [];
  /** When each key was first seen by a keyed receiver. */
  readonly keyed: { saga: number; at: number }[] = [];
  downUntil = 0;
  private readonly changingReads = new Map<number, 'once' | 'each time'>();
  private readonly readCounts = new Map<string, number>();
  private inHand = 0;
  /** By key: how many requests are still on their way, and those that were accepted and have no effect yet. */
  private readonly inTransit = new Map<string, number>();
  private readonly accepted = new Map<string, 'pending' | 'refused'>();
  /** The keys that an undo by key has come for. */
  private readonly undoneByKey = new Set<string>();
  /** By key, the saga that it was sent for. */
  private readonly asked = new Map<string, number>();

  constructor(private readonly world: World) {}

  /** Whether a person who looked now could be sure of what they saw. */
  isSettled = (key: string): boolean => !this.inTransit.get(key) && this.accepted.get(key) !== 'pending';
  get isAtRest(): boolean {
    return [...this.asked.keys()].every(this.isSettled);
  }

  isQuiet = (saga: number): boolean => [...this.asked].every(([key, of]) => of !== saga || this.isSettled(key));

  hasRefused = (key: string): boolean => this.accepted.get(key) === 'refused';
  wasAsked = (key: string): boolean => this.asked.has(key);

  changeReads = (saga: number, how: 'once' | 'each time'): void => void this.changingReads.set(saga, how);

  read(process: Process, saga: number, call: number): boolean {
    const { faults } = this.world;
    faults.strikesProcess(faults.next(saga, 'read'), 'after', process);
    const earlier = this.readCounts.get(`${saga} ${call}`) ?? 0;
    this.readCounts.set(`${saga} ${call}`, earlier + 1);
    const how = this.changingReads.get(saga);
    return hash(saga, call) < 0.5 !== (how === 'once' || (how === 'each time' && earlier % 2 === 1));
  }

  async send(request: Request): Promise<unknown> {
    const { world } = this;
    const { order, manner, step, tx, key, process } = request;
    world.count(
      'constructs',
      `${request.forwardKey ? 'undo' : 'step'}: ${manner.kind}${manner.hasLookup ? ' with a lookup' : ''}`,
    );
    if (manner.byKey) world.count('constructs', 'undo by key');
    if (!request.forwardKey && typeof step.undo === 'string') world.count('constructs', `undo: ${step.undo}`);
    const due = world.faults.next(order.saga, 'send');
    if (tx) return this.transact(request, tx, due);
    if (world.faults.strikesProcess(due, 'before', process)) await world.scheduler.turn(process, order.saga);
    const isFirst = !this.asked.has(key);
    this.asked.set(key, order.saga);
    // A repeat that left so late could miss its key window, and the step's own client would be to blame.
    if (isFirst && !step.isLimited && world.faults.strikes(due, 'client ignores its timeout'))
      return this.deliver({ ...request, signal: undefined }, this.dawdle(request, due[0]?.size ?? 0));

    const isDown = step.isLimited && now() < this.downUntil;
    const answer = step.isLimited
      ? this.limited(process, () => (isDown ? Promise.reject(new TryLater('Down')) : this.serve(request, due)))
      : this.serve(request, due);
    world.faults.strikesProcess(due, 'after', process);
    return this.deliver(request, answer);
  }

  async look(request: Request): Promise<unknown> {
    const { world } = this;
    const { order, key, step, process } = request;
    const due = world.faults.next(order.saga, 'lookup');
    const find = async (): Promise<unknown> => {
      if (world.faults.strikes(due, 'request is lost', 'a lookup fails')) throw noAnswer();
      if (world.faults.strikes(due, 'answer hangs', 'a lookup fails')) return never();
      if (this.accepted.get(key) === 'pending') throw new Pending();
      if (this.accepted.get(key) === 'refused') throw new Rejected('No, on reflection.');
      return world.books.under(key).map(outputOf);
    };
    const isDown = step.isLimited && now() < this.downUntil;
    const answer = step.isLimited
      ? this.limited(process, () => (isDown ? Promise.reject(noAnswer()) : find()))
      : find();
    world.faults.strikesProcess(due, 'after', process);
    return this.deliver(request, answer);
  }

  /** The answer takes its turn like any other news, and the caller's signal cuts the wait. */
  private deliver({ process, order, signal, step }: Request, answer: Promise<unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const pass = (action: () => void): void => this.world.scheduler.post(process, order.saga, action);
      answer.then(
        (value) =>
          pass(() => {
            if (step.isLimited && !signal?.aborted && process.freezes === 0) this.limitedAnswers.push(now());
            resolve(value);
          }),
        (error: unknown) => pass(() => reject(error)),
      );
      signal?.addEventListener('abort', () => pass(() => reject(signal.reason)));
    });
  }

  private async limited({ freezes }: Process, serve: () => Promise<unknown>): Promise<unknown> {
    this.world.count('constructs', 'limited receiver');
    // A process that freezes after it was admitted sends when it wakes, and nothing can prevent that.
    const counts = freezes === 0;
    if (counts) this.limitedLog.push({ at: now(), atOnce: (this.inHand += 1) });
    const answer = serve();
    answer.catch(() => undefined);
    await pause(LIMITED_MS);
    if (counts) this.inHand -= 1;
    return answer;
  }

  private async serve(request: Request, due: Fault[]): Promise<unknown> {
    const { key, manner } = request;
    const { times, faults } = this.world;
    const strikes = (does: Fault['does']): boolean => faults.strikes(due, does);
    const isRepeat = manner.kind === 'keyed' && !!this.remembered(key);
    const size = due[0]?.size ?? 0;

    if (strikes('busy'))
      throw new TryLater('Busy', size > 0.8 ? { retryAfter: Math.round(size * times.keyWindow) } : {});
    if (strikes('request is lost')) throw noAnswer();
    if (manner.kind !== 'unkeyed' && this.accepted.get(key) === 'pending') throw new Pending();
    // Some refusals, as of credentials, come before the receiver has looked at the key.
    if ((!isRepeat || size < 0.5) && strikes('refused')) throw new Rejected('No.');
    if (strikes('slow')) return this.arrivesIn(size * times.timeout, request);
    if (strikes('late')) throw (void this.arrivesIn(size * times.settle, request), noAnswer());
    if (strikes('hangs, then lands')) return this.arrivesIn(times.timeout + size * times.settle, request).then(never);
    // Only a lookup can find such a request, and a repeatable one that lands after its undo is a documented gap.
    if (manner.hasLookup && manner.kind !== 'repeatable' && strikes('later than settle'))
      throw (void this.arrivesIn(times.settle + size * size * times.watch, request, true), noAnswer());
    const isFirst = this.isSettled(key) && this.world.books.under(key).length === 0;
    const mayPend = isFirst && (manner.hasLookup || manner.isReported);
    if (mayPend && (strikes('pending') || strikes('pending, then refused'))) {
      this.accepted.set(key, 'pending');
      const isAccepted = due.some(({ does }) => does === 'pending');
      after(size * 3 * times.settle, () => this.decide(request, isAccepted));
      throw new Pending();
    }
    if (strikes('SDK returns its error')) {
      if (size < 0.5) this.apply(request, false);
      seenOnTheWire(size < 0.75 ? 500 : 429);
      return { call: request.order.call, entry: -2 };
    }
    if (strikes('SDK resends, and is refused')) {
      this.apply(request, false);
      for (const answer of ['none', 409] as const) seenOnTheWire(answer);
      throw size < 0.5 ? new Rejected('It exists.') : new TryLater('Busy');
    }
    // The step succeeds and is never in doubt, but its first request is still in transit.
    if (manner.kind !== 'unkeyed' && strikes('SDK resends, and overtakes')) {
      void this.arrivesIn(size * times.settle, request);
      for (const answer of ['none', 201] as const) seenOnTheWire(answer);
      return this.apply(request, false);
    }
    if (strikes('SDK resends')) {
      this.apply(request, false);
      for (const answer of ['none', 201] as const) seenOnTheWire(answer);
      // The engine cannot prevent this duplicate. As with one that breaks `settle`, it must be found.
      return this.apply(request, manner.kind === 'unkeyed');
    }

    const output = this.apply(request, false);
    if (strikes('answer is lost')) throw noAnswer();
    return strikes('answer hangs') ? never() : output;
  }

  /** Ends a pending request, unless an undo by key has cancelled it. */
  private decide(request: Request, isAccepted: boolean): void {
    const { world } = this;
    const { key, manner, order } = request;
    if (this.accepted.get(key) !== 'pending') return;
    if (!isAccepted) this.accepted.set(key, 'refused');
    // If an undo by key has come and gone, nothing had told the engine that this request was pending.
    const said: Report = isAccepted
      ? { output: this.apply(request, this.undoneByKey.has(key)) }
      : { rejected: { message: 'No, on reflection.' } };
    if (!manner.isReported) return;
    world.count('constructs', 'report');
    // A sender of webhooks tries until it is answered.
    const deliver = async (): Promise<void> => {
      for (let ms = 1000; !(await world.operator.act(order.saga, ({ context }) => report(context, key, said))); ms *= 2)
        await pause(ms);
      world.nudge();
    };
    world.inBackground(deliver());
  }

  private async inTransitFor(ms: number, key: string): Promise<void> {
    this.inTransit.set(key, (this.inTransit.get(key) ?? 0) + 1);
    await pause(ms);
    this.inTransit.set(key, (this.inTransit.get(key) ?? 0) - 1);
  }

  private async arrivesIn(ms: number, request: Request, isTooLate = false): Promise<unknown> {
    const { key, manner } = request;
    await this.inTransitFor(ms, key);
    // Nothing can find a request that comes both too late and after its key was dropped. The docs say so.
    const isUndetectable = isTooLate && manner.kind === 'keyed' && this.world.books.under(key).length > 0;
    return isUndetectable ? undefined : this.apply(request, isTooLate);
  }

  /** The request is still in its process, and leaves only if that has been able to renew its lease throughout. */
  private async dawdle(request: Request, size: number): Promise<unknown> {
    const { times, losses } = this.world;
    const { process, key } = request;
    const { freezes } = process;
    await this.inTransitFor(times.timeout + size ** 3 * 15 * MINUTE, key);
    if (process.state !== 'alive' || process.freezes > freezes || losses.haveBegun) throw noAnswer();
    return this.apply(request, false);
  }

  private remembered(key: string): Entry | undefined {
    return this.world.books.under(key).findLast(({ at }) => now() - at < this.world.times.keyWindow);
  }

  private apply({ key, manner, order, forwardKey, process }: Request, isTooLate: boolean): unknown {
    const { books } = this.world;
    this.accepted.delete(key);
    if (manner.byKey && forwardKey) {
      this.undoneByKey.add(forwardKey);
      if (manner.byKey === 'cancels' && this.accepted.has(forwardKey)) this.accepted.set(forwardKey, 'refused');
      const isThere = books.under(forwardKey).length > 0 && balance(books.of(order.saga, order.call)) > 0;
      if (!isThere) return undefined;
    }
    const earlier = books.under(key);
    const stands = forwardKey || balance(books.of(order.saga, order.call)) > 0;
    const same =
      manner.kind === 'keyed' ? this.remembered(key) : manner.kind === 'repeatable' && stands && earlier.at(-1);
    if (same) return outputOf(same);
    if (manner.kind === 'keyed') this.keyed.push({ saga: order.saga, at: now() });
    const isDirect = process.role === 'caller';
    const change = forwardKey ? -1 : 1;
    return outputOf(books.add({ ...order, key, change, forwardKey, at: now(), isTooLate, isDirect }));
  }

  private async transact({ order, key, forwardKey }: Request, tx: Tx, due: Fault[]): Promise<unknown> {
    const { books, faults, database } = this.world;
    const change = forwardKey ? -1 : 1;
    const entry = books.draft({ ...order, key, change, forwardKey, at: now(), isTransaction: true });
    await tx.query(`INSERT INTO ${database.schema}.books VALUES ($1)`, [entry.number]);
    this.drafts.push(entry);
    if (faults.strikes(due, 'refused')) throw new Rejected('No.');
    if (faults.strikes(due, 'busy')) throw new TryLater('Busy');
    // So that one which is made again after a loss gives what it gave before.
    return { call: order.call, entry: -1 };
  }
}
