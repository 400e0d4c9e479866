// The border of a direct run's sandbox. Inside is the guest, which is the bundle's copy of workflow/guest.ts. Outside is
// local/sandbox.ts. A saga's values cross only as JSON text, so neither side holds an object of the other's.
import type { Stored } from './json';

/** The two sides must be of one release. A test holds this to package.json. */
export const RELEASE = '0.3.0';

/** The type of a request that is answered once its `ms` have passed. */
export const TIMER = 'stepkey.timer';

export interface BodyStart {
  sagaId: string;
  ledgerId: string;
  given: unknown;
  /** As the ledger has it. The client's schema made it, and the bundle's may be of another deploy. */
  fixedInput: Stored;
  hasLocks: boolean;
}

export interface BodyRequest {
  id: number;
  type: string;
  request: object;
}

/** What the sandbox does for a body while its code runs. */
export interface Outside {
  enterAttempt<T>(attempt: object, body: () => T): T;
  currentAttempt(): object | undefined;
}

/** One run of a saga's body. */
export interface GuestBody {
  start(): void;
  answer(id: number, reply: string): void;
  /** To be called when no code is left to run. True if that let some go on. */
  wake(): boolean;
  /** Gives the requests that it has made since this was last called, as a list of `BodyRequest`. */
  takeRequests(): string;
  awaitsOnly(kind: 'call' | 'attempt', name: string, callId: string): boolean;
}

export interface Guest {
  release: string;
  /** The id that the bundle has for the guest's module. */
  moduleId: unknown;
  /** Uses of Temporal's API, each of which the sandbox must notice. */
  probes: (() => unknown)[];
  /** Lends the bundle a faster SHA-256 than its own. */
  setSha256(toHex: (text: string) => string): void;
  /** `start` is a `BodyStart`. */
  bodyOf(saga: object, start: string, outside: Outside): GuestBody;
}
