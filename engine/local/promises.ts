// Follows the promises of one run, through V8's hooks, which are on only while that run's code has the thread.
import { promiseHooks } from 'node:v8';
import type { Outside } from '../core/guest';

interface Tag {
  owner: Promises;
  attempt: object | undefined;
  /** That of the promise which this one listens to. */
  parent: Tag | undefined;
  /** A listener has run since it settled. */
  isHeard: boolean;
}

const TAG = Symbol('stepkey');
type Tagged = Promise<unknown> & { [TAG]?: Tag };

export class Promises implements Outside {
  /** Code that another run left waiting has gone on in this run's turn. */
  hasIntruder = false;
  private attempt: object | undefined;
  private settled: Tagged[] = [];

  private readonly hooks = {
    init: (promise: Tagged, parent: Tagged | undefined): void => {
      promise[TAG] = { owner: this, attempt: this.attempt, parent: parent?.[TAG], isHeard: false };
    },
    before: ({ [TAG]: tag }: Tagged): void => {
      this.hasIntruder ||= tag?.owner !== this;
      this.attempt = tag?.attempt;
      if (tag?.parent) tag.parent.isHeard = true;
    },
    // V8 also gives an async function's promise as the parent of what that function awaits, which runs earlier.
    settled: (promise: Tagged): void => {
      if (promise[TAG]) promise[TAG].isHeard = false;
      this.settled.push(promise);
    },
  };

  /** Gives the function that stops following. */
  follow(): () => void {
    this.attempt = undefined;
    return promiseHooks.createHook(this.hooks) as () => void;
  }

  /** The promises that have settled with nobody listening, since this was last called. Any may have been rejected. */
  takeUnheard = (): Promise<unknown>[] => this.settled.splice(0).filter(isUnheard);

  currentAttempt = (): object | undefined => this.attempt;

  enterAttempt<T>(attempt: object, body: () => T): T {
    const around = this.attempt;
    this.attempt = attempt;
    try {
      return body();
    } finally {
      this.attempt = around;
    }
  }
}

export const isUnheard = (promise: Tagged): boolean => !promise[TAG]?.isHeard;
