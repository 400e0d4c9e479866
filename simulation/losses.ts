// Has the ledger lose commits, as when a replica that lagged is promoted.
import type { Entry } from './books';
import { LONGEST_LOSS, type LOSSES } from './case';
import type { Process } from './process';
import { clock, DAY, HOUR, MINUTE, now, pause, SECOND } from './time';
import { isChild } from './workflows';
import type { World } from './world';

export type Loss = (typeof LOSSES)[number];

interface Interval {
  from: number;
  /** It has none while its commits are still being made. */
  to?: number;
  hasSign: boolean;
  /** The processes that have been told of one of its commits. */
  witnesses: Set<Process>;
  /** One of those has used the ledger since. */
  isWitnessed?: boolean;
}

export class Losses {
  readonly intervals: Interval[] = [];
  readonly touched = new Set<number>();
  readonly lostWhole = new Set<number>();
  /** By saga: when a loss took its ending. */
  readonly lostEndings = new Map<number | undefined, number>();
  /** The transactions that went with the commits. */
  readonly transactions: Entry[] = [];
  /** The sagas that moved after a loss with no sign, before any process had noticed it. */
  readonly unaware = new Set<number>();
  private isUnnoticed = false;
  private readonly lostKeys = new Set<string>();
  /** The effects that a run had been told were skipped, before that was lost. */
  private readonly heardSkips = new Set<string | undefined>();
  mayBegin = true;
  private statementsLeft = 0;
  private second: { at: number; begin(): Promise<void> } | undefined;
  private isDaysApart = false;

  constructor(private readonly world: World) {}

  get haveBegun(): boolean {
    return this.intervals.length > 0;
  }

  /** Whether what commits now will be lost. */
  get isLosing(): boolean {
    return this.haveBegun && this.intervals.at(-1)?.to === undefined;
  }

  get areOver(): boolean {
    return !this.isLosing && !this.second;
  }

  /** Whether the record of this entry was lost, with no workflow to remember it. A person's command is such a record. */
  isUnwitnessed = ({ key, at, isDirect, isByHand }: Entry): boolean =>
    isByHand
      ? !this.heardSkips.has(key) && this.intervals.some(({ from, to = Infinity }) => from <= at && at <= to)
      : !!isDirect && this.lostKeys.has(key);

  /** Little more will happen, so an interval ends at the next statement. True if none is left to end. */
  hurry(): boolean {
    this.statementsLeft = 0;
    return this.areOver;
  }

  async begin(saga: number, size: number, kind: Loss): Promise<void> {
    // What commits now is being lost already.
    if (!this.mayBegin || this.isLosing) return;
    this.world.faults.note(saga, this.haveBegun ? 'lost commits, a second time' : kind);
    this.intervals.push({ from: now(), hasSign: kind !== 'lost commits, with no sign', witnesses: new Set() });
    this.statementsLeft = 1 + size * size * LONGEST_LOSS;
    this.isDaysApart = kind === 'lost commits, days apart';
    const begin = () => this.begin(saga, 1 - size, 'lost commits');
    this.second = this.isDaysApart || kind === 'lost commits, twice' ? { at: 0, begin } : undefined;
    await this.world.database.mark();
  }

  /** A process that was told of one of the lost commits has just used the ledger. */
  mustBeNoticed(): void {
    (this.intervals.at(-1) as Interval).isWitnessed = true;
    if (this.isUnnoticed) this.world.wrong(undefined, 'A process missed a commit of its own, and did not notice.');
  }

  /** Notes whose commits are being lost. Intervals, and the gap before a second, are measured in statements. */
  async afterStatement(sagas: number[], isRead: boolean): Promise<void> {
    const { world, isLosing } = this;
    if (!world.database.holder)
      this.isUnnoticed &&= (await world.database.noticedAt()) < (this.intervals.at(-1)?.to ?? 0);
    for (const saga of this.isUnnoticed && !isRead ? sagas : []) this.unaware.add(saga);
    if (this.areOver) return;
    for (const saga of isLosing ? sagas : []) this.touched.add(saga);
    if ((this.statementsLeft -= 1) > 0 || world.database.holder) return;
    if (!isLosing) return now() < (this.second?.at ?? 0) ? undefined : this.second?.begin();
    // All else takes no time here, but the engine tells commits from before a loss by their time.
    clock.tick(1);
    const interval = Object.assign(this.intervals.at(-1) as Interval, { to: now() });
    // So soon that the first loss is still being mended when the second begins.
    this.statementsLeft = 1 + (this.touched.size ** 2 % 150);
    const lost = await world.loseCommits();
    if (interval.hasSign) await world.database.promote();
    else {
      this.isUnnoticed = true;
      // A process notices at its next statement. A real one has other work, and would make one before long.
      world.inBackground(pause(MINUTE).then(() => world.fleet.touchLedger()));
    }
    // With no workers, some sagas have not been recovered from the first loss when the second comes.
    if (this.isDaysApart && this.second) {
      this.second.at = now() + DAY + HOUR;
      world.faults.note(-1, 'workers are away');
      world.fleet.stopWorkers(DAY + 2 * HOUR);
    }
    for (const saga of lost.sagas.flatMap((id) => (isChild(id) ? [] : (world.sagaIn([id]) ?? [])))) {
      this.lostWhole.add(saga);
      // Some callers repeat it while the receivers still know its keys. The others do so much later.
      if (saga % 3 > 0) world.inBackground(pause(saga * SECOND).then(() => world.customerOf(saga).ask('run')));
    }
    for (const id of lost.endings) if (!isChild(id)) this.lostEndings.set(world.sagaIn([id]), now());
    for (const key of lost.keys) this.lostKeys.add(key);
    for (const { request, reply } of world.workflows.all().flatMap(({ exchanges }) => [...exchanges]))
      if ((reply as { skipped?: true } | undefined)?.skipped) this.heardSkips.add((request as { key?: string }).key);
  }
}
