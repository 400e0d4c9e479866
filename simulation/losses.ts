// Has the ledger lose commits, as when a replica that lagged is promoted.
import type { Process } from './process';
import { now } from './time';
import type { World } from './world';

export class Losses {
  /** The last has no end while its commits are still being made. */
  readonly intervals: { from: number; to?: number }[] = [];
  /** The sagas that lost something which no workflow could remember. */
  readonly unwitnessed = new Set<number>();
  readonly touched = new Set<number>();
  mayBegin = true;
  private statementsLeft = 0;
  private second: (() => Promise<void>) | undefined;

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

  /** Little more will happen, so an interval ends at the next statement. True if none is left to end. */
  hurry(): boolean {
    this.statementsLeft = 0;
    return this.areOver;
  }

  async begin(saga: number, size: number, times: 1 | 2): Promise<void> {
    if (!this.mayBegin) return;
    this.world.faults.note(saga, this.haveBegun ? 'lost commits, a second time' : 'lost commits');
    this.intervals.push({ from: now() });
    this.statementsLeft = 1 + size * size * 400;
    this.second = times === 2 ? () => this.begin(saga, 1 - size, 1) : undefined;
    await this.world.database.mark();
  }

  /** Notes whose commits are being lost. Intervals, and the gap before a second, are measured in statements. */
  async afterStatement(process: Process, sagas: number[]): Promise<void> {
    const { world, isLosing } = this;
    for (const saga of isLosing ? sagas : []) {
      this.touched.add(saga);
      if (process.role === 'caller' && world.planOf(saga).how !== 'start') this.unwitnessed.add(saga);
    }
    if ((this.statementsLeft -= 1) > 0 || world.database.holder) return;
    if (!isLosing) return this.second?.();
    Object.assign(this.intervals.at(-1) ?? {}, { to: now() });
    // So soon that the first loss is still being mended when the second begins.
    this.statementsLeft = 1 + (this.touched.size ** 2 % 150);
    await world.loseCommits();
  }
}
