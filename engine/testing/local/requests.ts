// Serves a run's requests as a worker would, with its rests on the simulated clock.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { stepOfActivity, type Tried } from '../../core/protocol';
import type { Runner } from '../../runner/runner';
import { bookkeeping } from '../../runner/saga/bookkeeping';
import { Again, type Asker, type Handler } from '../../runner/saga/handler';
import { stepHandler } from '../../runner/saga/step-handler';
import type { Clock } from './clock';

/** For a request that names no time of its own. */
const USUAL_REST_MS = 5000;
/** A poll rests for at least this part of its age, or a day of polling would take thousands of turns. */
const POLL_SHARE = 1 / 10;

export class Requests {
  private readonly ledger: Record<string, unknown>;
  /** Each with the type of its request. */
  private readonly turns = new Map<Promise<unknown>, string>();
  private readonly resting = new Set<() => void>();
  private begun = 0;
  /** How many of the saga's own transitions have been made. A fence or a lost race ends a step's rest. */
  private changes = 0;

  constructor(
    private readonly runner: Runner,
    private readonly clock: Clock,
    private readonly run: Pick<Asker, 'sagaId' | 'runId' | 'workflowType'>,
    private readonly carry: <T>(value: T, what: string) => Promise<T>,
  ) {
    this.ledger = bookkeeping({ db: runner.db, taskQueue: runner.db.schema, searchable: () => false, flagged() {} });
  }

  get serving(): string[] {
    return [...new Set(this.turns.values())];
  }

  async serve(type: string, asked: object): Promise<object> {
    const { clock, runner } = this;
    const isBookkeeping = Object.hasOwn(this.ledger, type);
    const handler = (
      isBookkeeping ? this.ledger[type] : stepHandler(runner, stepOfActivity(type), () => undefined)
    ) as Handler<object, object>;
    const since = clock.now;
    const request = await this.track(type, this.carry(asked, `the request for ${type}`));
    let simulated: Tried | undefined;

    for (let attempt = 1; ; attempt++) {
      // A read has no row, and so backs off by this process's clock.
      const tried = simulated && { ...simulated, nextAt: Date.now() + simulated.nextAt - clock.now };
      const asker = { ...this.run, activityType: type, attempt, repeated: attempt > 1, tried };
      const { changes } = this;
      const reply = await this.track(type, handler(request, asker));
      if (!(reply instanceof Again)) {
        if (isBookkeeping) {
          this.changes += 1;
          for (const rouse of this.resting) rouse();
        }
        return this.track(type, this.carry(reply, `the reply of ${type}`));
      }
      const { ms = USUAL_REST_MS, atMostMs = Infinity, tried: now } = reply.wait;
      if (now && now.times !== simulated?.times) simulated = { ...now, nextAt: clock.now + ms };
      // A change that came during the turn may have been missed by it.
      if (changes !== this.changes) continue;
      await this.rest(Math.min(Math.max(ms, (clock.now - since) * POLL_SHARE), atMostMs));
    }
  }

  /** Settles when no request is being served and the run has no moment to come. Only then may time skip. */
  async quiet(): Promise<void> {
    for (let seen = -1; seen !== this.begun;) {
      seen = this.begun;
      await Promise.allSettled(this.turns.keys());
      // A reply's moment is queued by the first of these, and has made its requests by the second.
      await nextTurn();
      await nextTurn();
    }
  }

  private track<T>(type: string, turn: Promise<T>): Promise<T> {
    this.begun += 1;
    this.turns.set(turn, type);
    return turn.finally(() => this.turns.delete(turn));
  }

  private rest(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const rouse = (): void => (clear(), this.resting.delete(rouse), resolve());
      const clear = this.clock.setTimer(ms, rouse);
      this.resting.add(rouse);
    });
  }
}
