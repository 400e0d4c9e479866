// What has really happened at the receivers.
import type { Order } from './body';

export interface Entry extends Order {
  /** Its place among all entries. */
  number: number;
  key: string;
  /** 1 for an effect and -1 for an undo. A person can make either. */
  change: 1 | -1;
  /** For the engine's undo, the key of its effect. */
  forwardKey?: string | undefined;
  at: number;
  /** It broke the step's promise about `settle`, so all that the engine can do is find it. */
  isTooLate?: boolean;
  /** A direct run or a `once` sent it, so no workflow knows of it. */
  isDirect?: boolean;
  isByHand?: boolean;
  isTransaction?: boolean;
}

export class Books {
  entries: Entry[] = [];
  count = 0;

  /** A transaction's entry is only a draft until it is seen to have committed. */
  draft(entry: Omit<Entry, 'number'>): Entry {
    return { ...entry, number: this.count++ };
  }

  add(entry: Omit<Entry, 'number'>): Entry {
    const added = this.draft(entry);
    this.entries.push(added);
    return added;
  }

  under(key: string): Entry[] {
    return this.entries.filter((entry) => entry.key === key && !entry.isByHand);
  }

  of(saga: number, call?: number): Entry[] {
    return this.entries.filter((entry) => entry.saga === saga && (call === undefined || entry.call === call));
  }
}

/** How many effects are left, once their undos are taken off. */
export const balance = (entries: Entry[]): number => entries.reduce((sum, { change }) => sum + change, 0);
