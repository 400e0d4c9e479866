// The loser of a race must be undone, but JavaScript does not say who awaits a promise. So the engine watches:
// globals.ts replaces `Promise`, promises.ts and links.ts follow each answer through `then`, and moments.ts notes which
// code ran after which answer. race.ts picks a winner, and losers.ts decides about the rest.
import { fingerprint } from '../core/identity';
import { isCutOff, Link, type Operation } from './links';
import type { Moment } from './moments';
import { NativePromise } from './promises';
import { type Operand, Race } from './race';
import type { Run } from './run';

/** A run's races, and the gate through which every answer passes on its way to the body. */
export class Races {
  readonly all: Race[] = [];
  readonly operations: Operation[] = [];
  /** The promises that the body's code made with `new Promise`, and the `then` chains on those. */
  readonly constructed = new WeakMap<object, { hidesCode: boolean }>();
  /** Those made with `new Promise` that have not been settled: timers, conditions, triggers and plain activities. */
  readonly open = new Map<object, Promise<unknown>>();

  private readonly held = new Set<Operation>();
  private readonly timesRun = new Map<string, number>();
  /** Operands that may be running code of the user's. */
  private running: Link[] = [];

  constructor(private readonly run: Run) {}

  begin(call: Pick<Operation, 'kind' | 'name' | 'callId' | 'label'>): Operation {
    const { host, moments } = this.run;
    const operation = { link: new Link(), resume: moments.suspend(), within: host.currentAttempt(), ...call };
    operation.within?.parts.push(operation);
    operation.link.sources.push(operation);
    this.operations.push(operation);
    return operation;
  }

  race(kind: 'race' | 'any', values: unknown[]): Promise<unknown> {
    if (values.length === 0) return kind === 'race' ? NativePromise.race([]) : NativePromise.any([]);
    const operands = values.map((value) => this.operand(value));
    const others = operands.flatMap(({ isOperation, link }) => (isOperation ? [] : link));
    this.running = [...this.running, ...others].filter(({ settledAt }) => !settledAt);
    const id = this.nameOf(kind, operands);
    const race = new Race(this.run, kind, operands, id);
    this.all.push(race);
    return id ? this.run.promises.follow(race.promise, race.link, true) : race.promise;
  }

  /** `Promise.all` or `allSettled`, with its operands' answers followed through it. */
  join(kind: 'all' | 'allSettled', values: unknown[]): Promise<unknown> {
    const { promises, moments } = this.run;
    const links = values.flatMap((value) => promises.linkOf(value) ?? []);
    const others = values.filter((value) => !promises.linkOf(value));
    const hidesCode = (): boolean => others.some((value) => this.hidesCode(value));
    const link = Object.assign(new Link(links), { hears: true, hidesCode });
    const operands = values.map((value) => promises.resolve(value));
    const finishedAt: Moment[] = [moments.now];
    const goOn = (): void => {
      for (const moment of [...finishedAt, ...links.flatMap(({ settledAt }) => settledAt ?? [])])
        moments.now.follows.add(moment);
    };
    const finished = (): void => {
      if (finishedAt.push(moments.now) <= operands.length) return;
      goOn();
      link.isDue = !link.settledAt;
    };
    const failed = (error: unknown): void => {
      if (kind === 'allSettled') return finished();
      // A scope's timeout is a race too: the body goes on without the calls that were still out.
      if (this.run.host.isCancellation(error)) link.isCut ||= !link.settledAt;
      else if (!link.settledAt) goOn();
      link.isDue = !link.settledAt;
    };
    for (const operand of operands) promises.subscribe(operand, finished, failed);
    const joined = promises.quietly<Promise<unknown>>(() =>
      kind === 'all' ? NativePromise.all(operands) : NativePromise.allSettled(operands),
    );
    return links.length > 0 ? promises.follow(joined, link, true) : joined;
  }

  /** Whether an answer or a race's winner is about to reach the body. */
  get isBusy(): boolean {
    const isComing = (held: Operation): boolean => !held.dropped && !held.link.isLost && !isCutOff(held);
    return [...this.held].some(isComing) || this.all.some(({ isAsking }) => isAsking);
  }

  /** Lets an answer go on to the body now, if it may. Otherwise its operation must `hold` it. */
  pass(operation: Operation): boolean {
    const { host, moments } = this.run;
    // Reading `moments.now` starts a moment, which holds the answer back until every condition has been tried without
    // it. See `hold`.
    if (this.mayFeedLoser(operation) && host.hasFlag('races')) return (void moments.now, false);
    return this.admit(operation);
  }

  /**
   * Keeps an answer until it may pass. A loser's passes only if the body turns out to want it. False if `unless` comes
   * true first.
   */
  async hold(operation: Operation, unless = (): boolean => false): Promise<boolean> {
    const { host, moments } = this.run;
    this.held.add(operation);
    while (!unless() && !this.admit(operation)) await host.condition(() => unless() || !this.blocks(operation));
    this.held.delete(operation);
    if (operation.answeredAt && this.mayFeedLoser(operation)) {
      // Nothing else has happened since the conditions were last tried. So if one comes true now, this answer made it
      // so, and the code behind it goes on from this answer. Conditions are tried oldest first, so this one is last.
      moments.cause = operation.answeredAt;
      void host.condition(() => !moments.isTaken && !(moments.cause = undefined));
    }
    return !!operation.answeredAt;
  }

  /**
   * Whether the body may be waiting for this loser's callback, as with `condition(() => done)`. It may if it has no call
   * to wait for, and waits for something that the engine cannot see into. To keep the answer back could hang it.
   */
  mayBeMissed({ hasFailed, link }: Operation): boolean {
    const { result, moments, promises } = this.run;
    if (result || moments.isTaken || !link.callsBack(!!hasFailed) || this.isBusy) return false;
    if (link.entries.some(({ lost, race }) => lost && !race.wonAt)) return false;
    if (this.operations.some((other) => other.pending && !other.link.isLost && !isCutOff(other))) return false;
    return [...this.open.values()].some((promise) => !promises.linkOf(promise)?.isLost);
  }

  private admit(operation: Operation): boolean {
    if (this.blocks(operation) && this.run.host.hasFlag('races')) return false;
    operation.resume();
    operation.answeredAt = this.run.moments.now;
    operation.answeredAt.answered.push(operation);
    return true;
  }

  private mayFeedLoser({ link }: Operation): boolean {
    return link.isLost || this.running.some((other) => !other.settledAt && other.isOpaque && other.isLost);
  }

  private blocks(operation: Operation): boolean {
    const { dropped, link, kind, isReopened } = operation;
    if (dropped || isCutOff(operation) || link.entries.some(({ race }) => race.isAsking)) return true;
    if (link.isLost) return kind !== 'wait' ? !this.mayBeMissed(operation) : !isReopened || this.run.moments.isTaken;
    // Each moment gets one answer at most, so that it is clear which operand the answer was for.
    return this.run.moments.isTaken && this.running.some(({ settledAt }) => !settledAt);
  }

  private operand(value: unknown): Operand {
    const { promises } = this.run;
    const promise = promises.resolve(value);
    let link = promises.linkOf(value);
    if (!link) {
      link = Object.assign(new Link(), { isDue: true, hidesCode: () => this.hidesCode(value) });
      void promises.follow(promise, link, false);
    }
    return { promise, link, isOperation: promises.isOperation(value) };
  }

  /** A promise that the engine did not see being made is taken for an async function's. */
  private hidesCode(value: unknown): boolean {
    return value instanceof NativePromise && (this.constructed.get(value)?.hidesCode ?? true);
  }

  /** A race is known by the calls and waits in it, and by how many such races came before it. */
  private nameOf(kind: string, operands: Operand[]): string | undefined {
    const sources = operands.map(({ link }) => link.sources.map(({ kind, name, callId }) => [kind, name, callId]));
    if (sources.flat().length === 0) return undefined;
    const shape = fingerprint([kind, sources]);
    const times = (this.timesRun.get(shape) ?? 0) + 1;
    this.timesRun.set(shape, times);
    return `${shape}/${times}`;
  }
}
