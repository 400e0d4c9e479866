// The events and decisions that a test has ready, and when each is due.
import { type input, z } from 'zod';
import { answerApproval, send } from '../../client/messages';
import { defineEvent, type SagaEvent } from '../../core/definitions';
import { type Duration, toMs } from '../../core/duration';
import { APPROVAL_PREFIX } from '../../core/protocol';
import { parse } from '../../core/schema';
import type { Database } from '../../ledger/database';
import type { SagaRecord } from '../../model/record';

/**
 * An approval, a rejection or an event that a quick test gives to its saga. Give `approve` or `reject` with an
 * approval's name, or `send` with an event and its `payload`.
 */
export type Answer = {
  /** Counted from the saga's start. Default: as soon as the saga waits for it. */
  at?: Duration;
} & (
  | { approve: string; by?: string; why?: string }
  | { reject: string; by?: string; why?: string }
  | { send: SagaEvent; payload: unknown; id?: string }
);

/** Has each payload checked against its own event. */
export type Checked<Given> = {
  [Index in keyof Given]: Given[Index] extends { send: SagaEvent<infer Payload> }
    ? { send: SagaEvent<Payload>; payload: input<Payload>; id?: string; at?: Duration }
    : Answer;
};

const at = z.custom<Duration>().optional();
const author = { by: z.string().default('test'), why: z.string().optional(), at };
const event = z.custom<SagaEvent>((value) => typeof value === 'object' && value !== null);
const answer = z.union(
  [
    z.strictObject({ approve: z.string(), ...author }),
    z.strictObject({ reject: z.string(), ...author }),
    z.strictObject({ send: event, payload: z.unknown().optional(), id: z.string().optional(), at }),
  ],
  'give { approve: name }, { reject: name } or { send: event, payload }',
);

interface Ready {
  /** Of the wait that it answers. */
  name: string;
  atMs: number;
  needsWait: boolean;
  give(db: Database, sagaId: string, match: string): Promise<unknown>;
}

function ready(given: z.output<typeof answer>, index: number): Ready {
  const atMs = toMs(given.at ?? 0, "An answer's at");
  if ('send' in given) {
    // With an id of its own, a second event that equals the first is not taken for a repeat.
    const { payload, id = `answer-${index}` } = given;
    const { name, payload: schema } = defineEvent(given.send);
    parse(schema, payload, `The payload of ${name}`);
    const give: Ready['give'] = (db, sagaId) => send({ db }, sagaId, given.send, payload, id);
    return { name, atMs, needsWait: given.at === undefined, give };
  }
  const [name, approved] = 'approve' in given ? [given.approve, true] : [given.reject, false];
  const give: Ready['give'] = (db, sagaId, fingerprint) =>
    answerApproval({ db }, sagaId, name, approved, { by: given.by, why: given.why, fingerprint });
  // A decision covers the details that were shown, so none can come before it is asked for.
  return { name: APPROVAL_PREFIX + name, atMs, needsWait: true, give };
}

export const waitLabel = (name: string): string =>
  name.startsWith(APPROVAL_PREFIX) ? `the approval ${name.slice(APPROVAL_PREFIX.length)}` : `the event ${name}`;

export class Answers {
  private readonly left: Set<Ready>;
  private lastAt = -Infinity;

  constructor(given: unknown) {
    this.left = new Set(parse(z.array(answer), given, 'The answers').map(ready));
  }

  get unused(): string[] {
    return [...this.left].map(({ name }) => waitLabel(name));
  }

  /** The first that is due, as the saga stands. */
  next({ saga, waits, now }: SagaRecord): { at: number; give(db: Database): Promise<unknown> } | undefined {
    if (saga.status !== 'running') return undefined;
    const due = [...this.left].flatMap((one) => {
      const wait = waits.find(({ name, state }) => name === one.name && state === 'open');
      if (one.needsWait && !wait) return [];
      // The ledger orders messages and waits by their times, so each answer comes in a millisecond of its own.
      const at = Math.max(saga.createdAt + one.atMs, now, Math.max(this.lastAt, wait?.openedAt ?? -Infinity) + 1);
      const give = (db: Database): Promise<unknown> => {
        this.left.delete(one);
        this.lastAt = at;
        return one.give(db, saga.id, wait?.match ?? '');
      };
      return { at, give };
    });
    return due.sort((a, b) => a.at - b.at)[0];
  }
}
