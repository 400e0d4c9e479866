// The outside services, and the steps that call them. A receiver never lies, but its requests and answers go astray.
import { z } from 'zod';
import { defineReceiver, defineStep, Pending, Rejected, TryLater, type Tx } from 'stepkey/step';
import type { Order } from './body';
import { balance, type Entry } from './books';
import type { Fault } from './case';
import { ALL_STEPS, LIMITS, type Manner, type StepPlan, type Times } from './catalogue';
import { hash } from './dice';
import type { Process } from './process';
import { after, now, pause } from './time';
import type { World } from './world';

interface Context {
  key: string;
  forwardKey?: string;
  signal: AbortSignal;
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
const noAnswer = (): Error => new Error('The connection was reset.');

export class Receivers {
  /** When each request reached the limited receiver, and how many it then had in hand. */
  readonly limitedLog: { at: number; atOnce: number }[] = [];
  /** Transactions that have run, and may yet commit. */
  drafts: Entry[] = [];
  /** The sagas whose reads now give the other answer. */
  readonly changedReads = new Set<number>();
  downUntil = 0;
  private inHand = 0;
  /** By key: how many requests are still on their way, and those that were accepted and have no effect yet. */
  private readonly inTransit = new Map<string, number>();
  private readonly accepted = new Map<string, 'pending' | 'refused'>();
  private readonly asked = new Set<string>();

  constructor(private readonly world: World) {}

  /** Whether a person who looked now could be sure of what they saw. */
  isSettled = (key: string): boolean => !this.inTransit.get(key) && this.accepted.get(key) !== 'pending';
  get isAtRest(): boolean {
    return [...this.asked].every(this.isSettled);
  }

  wasAsked = (key: string): boolean => this.asked.has(key);

  read(saga: number, call: number): boolean {
    return hash(saga, call) < 0.5 !== this.changedReads.has(saga);
  }

  async send(request: Request): Promise<unknown> {
    const { world } = this;
    const { order, manner, step, tx, key, process } = request;
    world.count(
      'constructs',
      `${request.forwardKey ? 'undo' : 'step'}: ${manner.kind}${manner.hasLookup ? ' with a lookup' : ''}`,
    );
    if (!request.forwardKey && typeof step.undo === 'string') world.count('constructs', `undo: ${step.undo}`);
    const fault = world.faults.next(order.saga, 'send');
    if (tx) return this.transact(request, tx, fault);
    if (world.faults.strikesProcess(fault, 'before', process)) await world.scheduler.turn(process, order.saga);
    this.asked.add(key);

    const isDown = step.isLimited && now() < this.downUntil;
    const answer = step.isLimited
      ? this.limited(() => (isDown ? Promise.reject(new TryLater('Down')) : this.serve(request, fault)))
      : this.serve(request, fault);
    world.faults.strikesProcess(fault, 'after', process);
    return this.deliver(request, answer);
  }

  async look(request: Request): Promise<unknown> {
    const { world } = this;
    const { order, key, step, process } = request;
    const fault = world.faults.next(order.saga, 'lookup');
    const find = async (): Promise<unknown> => {
      if (fault?.does === 'request is lost') throw (world.faults.note(order.saga, 'a lookup fails'), noAnswer());
      if (fault?.does === 'answer hangs')
        return (world.faults.note(order.saga, 'a lookup fails'), new Promise(() => undefined));
      if (this.accepted.get(key) === 'pending') throw new Pending();
      if (this.accepted.get(key) === 'refused') throw new Rejected('No, on reflection.');
      return world.books.under(key).map(outputOf);
    };
    const isDown = step.isLimited && now() < this.downUntil;
    const answer = step.isLimited ? this.limited(() => (isDown ? Promise.reject(noAnswer()) : find())) : find();
    world.faults.strikesProcess(fault, 'after', process);
    return this.deliver(request, answer);
  }

  /** The answer takes its turn like any other news, and the caller's signal cuts the wait. */
  private deliver({ process, order, signal }: Request, answer: Promise<unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const pass = (action: () => void): void => this.world.scheduler.post(process, order.saga, action);
      answer.then(
        (value) => pass(() => resolve(value)),
        (error: unknown) => pass(() => reject(error)),
      );
      signal.addEventListener('abort', () => pass(() => reject(signal.reason)));
    });
  }

  private async limited(serve: () => Promise<unknown>): Promise<unknown> {
    this.world.count('constructs', 'limited receiver');
    this.limitedLog.push({ at: now(), atOnce: (this.inHand += 1) });
    const answer = serve();
    answer.catch(() => undefined);
    await pause(LIMITED_MS);
    this.inHand -= 1;
    return answer;
  }

  private async serve(request: Request, fault: Fault | undefined): Promise<unknown> {
    const { key, manner, order } = request;
    const { times, faults } = this.world;
    const strikes = (does: Fault['does']): boolean => fault?.does === does && (faults.note(order.saga, does), true);
    const isRepeat = manner.kind === 'keyed' && !!this.remembered(key);
    const size = fault?.size ?? 0;

    if (strikes('busy')) throw new TryLater('Busy');
    if (strikes('request is lost')) throw noAnswer();
    if (manner.kind !== 'unkeyed' && this.accepted.get(key) === 'pending') throw new Pending();
    if (!isRepeat && strikes('refused')) throw new Rejected('No.');
    if (strikes('late')) throw this.arrivesIn(size * times.settle, request, false);
    // Only a lookup can find such a request, and a repeatable one that lands after its undo is a documented gap.
    if (manner.hasLookup && manner.kind !== 'repeatable' && strikes('later than settle'))
      throw this.arrivesIn(times.settle + size * size * times.watch, request, true);
    const isFirst = manner.hasLookup && this.isSettled(key) && this.world.books.under(key).length === 0;
    if (isFirst && (strikes('pending') || strikes('pending, then refused'))) {
      this.accepted.set(key, 'pending');
      after(size * 3 * times.settle, () => {
        if (fault?.does === 'pending') void (this.accepted.delete(key), this.apply(request, false));
        else this.accepted.set(key, 'refused');
      });
      throw new Pending();
    }

    const output = this.apply(request, false);
    if (strikes('answer is lost')) throw noAnswer();
    return strikes('answer hangs') ? new Promise(() => undefined) : output;
  }

  private arrivesIn(ms: number, request: Request, isTooLate: boolean): Error {
    const { key, manner } = request;
    this.inTransit.set(key, (this.inTransit.get(key) ?? 0) + 1);
    after(ms, () => {
      this.inTransit.set(key, (this.inTransit.get(key) ?? 0) - 1);
      // Nothing can find a request that comes both too late and after its key was dropped. The docs say so.
      const isUndetectable = isTooLate && manner.kind === 'keyed' && this.world.books.under(key).length > 0;
      if (!isUndetectable) this.apply(request, isTooLate);
    });
    return noAnswer();
  }

  private remembered(key: string): Entry | undefined {
    return this.world.books.under(key).findLast(({ at }) => now() - at < this.world.times.keyWindow);
  }

  private apply({ key, manner, order, forwardKey }: Request, isTooLate: boolean): unknown {
    const { books, faults } = this.world;
    this.accepted.delete(key);
    const earlier = books.under(key);
    const stands = forwardKey || balance(books.of(order.saga, order.call)) > 0;
    const same =
      manner.kind === 'keyed' ? this.remembered(key) : manner.kind === 'repeatable' && stands && earlier.at(-1);
    if (same) return outputOf(same);
    if (manner.kind === 'keyed' && earlier.length > 0) faults.note(order.saga, 'a request comes after its key expired');
    return outputOf(books.add({ ...order, key, change: forwardKey ? -1 : 1, at: now(), isTooLate }));
  }

  private async transact({ order, key, forwardKey }: Request, tx: Tx, fault: Fault | undefined): Promise<unknown> {
    const { books, faults, database } = this.world;
    const entry = books.draft({ ...order, key, change: forwardKey ? -1 : 1, at: now(), isTransaction: true });
    await tx.query(`INSERT INTO ${database.schema}.books VALUES ($1)`, [entry.number]);
    this.drafts.push(entry);
    if (fault?.does === 'refused') throw (faults.note(order.saga, 'refused'), new Rejected('No.'));
    if (fault?.does === 'busy') throw (faults.note(order.saga, 'busy'), new TryLater('Busy'));
    // A transaction that is made again after a loss must give what it gave before.
    return { call: order.call, entry: -1 };
  }
}

const ORDER = z.object({ saga: z.int(), call: z.int(), after: z.array(z.int()), gone: z.array(z.int()) });
const OUTPUT = z.object({ call: z.int(), entry: z.int() });
const limited = defineReceiver({ name: 'limited', ...LIMITS });

/** The steps' module for one process, whose calls they are. */
export function stepsOf(times: Times, where: () => { process: Process; receivers: Receivers }): object {
  const code = (step: StepPlan, manner: Manner, orderIn: (argument: never) => Order) => {
    const ask =
      (how: 'send' | 'look') =>
      (argument: never, { key, forwardKey, signal, tx }: Context) => {
        const { process, receivers } = where();
        return receivers[how]({ key, forwardKey, signal, tx, process, step, manner, order: orderIn(argument) });
      };
    return {
      kind: manner.kind,
      timeout: times.timeout,
      run: ask('send'),
      ...(manner.kind !== 'transaction' && { settle: times.settle }),
      ...(manner.kind === 'keyed' && { keyWindow: times.keyWindow }),
      ...(manner.hasLookup && { lookup: ask('look'), watch: times.watch }),
    };
  };
  const steps = ALL_STEPS.map((step) => ({
    name: step.name,
    input: ORDER,
    output: OUTPUT,
    ...code(step, step.forward, (order: Order) => order),
    retry: { maximumAttempts: 3 },
    undo: typeof step.undo === 'string' ? step.undo : code(step, step.undo, ({ input }: { input: Order }) => input),
    ...(step.replaces && { replaces: step.replaces }),
    ...(step.isLimited && { receiver: limited }),
  }));
  const read = defineStep({
    name: 'read',
    kind: 'read',
    input: ORDER.pick({ saga: true, call: true }),
    output: z.boolean(),
    run: ({ saga, call }) => where().receivers.read(saga, call),
  });
  return { read, ...Object.fromEntries(steps.map((step) => [step.name, step])) };
}
