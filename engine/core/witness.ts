// A workflow's history is a second record of what the ledger answered. So a run can show that the ledger has lost
// commits, and say what they held: it is a witness. These are the shapes in which it says so.
import type { Subject } from './subject';
import { hasCompleted } from './outcome';

/** Goes with each request of a run, so that the ledger can be checked against it first. */
export interface Knowledge {
  /** The ledger that the run belongs to, and when that recorded the saga. Absent for a run that 0.1.0 began. */
  ledger?: string | undefined;
  since?: number | undefined;
  /** Rows that the run has been answered from: the latest few, or all of them when it is ending. */
  keys?: string[] | undefined;
  /** The latest few answers about its waits, races and attempts, which have no keys: which each was, from 1, and its `servedAt`. */
  served?: [nth: number, at: number][] | undefined;
  /** It has heard that the saga is no longer running. */
  fenced?: true | undefined;
  /** It has heard that the saga has passed its pivot. */
  pivoted?: true | undefined;
  /** It has heard that a reversal was accepted, so each undo that it asks for is part of one. */
  reversing?: true | undefined;
  /** The `shape` of each output that it holds. */
  shapes?: string[] | undefined;
  /** It holds an answer that does not say which request it was for. */
  unlabelled?: true | undefined;
  /** This request follows up one that was replayed, which earlier code may have made for another call. */
  mayDiffer?: true | undefined;
}

/** A ledger loses its latest commits, so the latest answers are the ones to check. */
const KEYS_CHECKED = 3;
const ENDINGS = ['stepkey.complete', 'stepkey.fence', 'stepkey.rollback'];

/** The parts of any reply that tell the run something about the ledger. */
export interface Telling {
  is?: string;
  status?: string;
  ledger?: string;
  since?: number;
  recorded?: string;
  /** For a request about a wait, a race or an attempt: the ledger's time when its turn began. */
  servedAt?: number;
  shape?: string;
  /** With `fenced`: the saga has completed, and is not being rolled back. */
  completed?: true;
  outcome?: { status: string };
}

export const tellsOfCompletion = ({ is, status, completed, outcome }: Telling): boolean =>
  !!completed || is === 'reversing' || hasCompleted(is === 'begun' ? status : outcome?.status);

/** What one run has been told of its ledger. */
export class Witness {
  protected readonly known: Knowledge;
  private readonly keys: string[] = [];

  constructor(ledger: string | undefined) {
    this.known = { ledger };
  }

  hear(reply: Telling): void {
    if (reply.recorded) this.keys.push(reply.recorded);
    const { shapes = [], served = [] } = this.known;
    if (reply.servedAt)
      this.known.served = [...served.slice(1 - KEYS_CHECKED), [(served.at(-1)?.[0] ?? 0) + 1, reply.servedAt]];
    if (reply.shape && !shapes.includes(reply.shape)) this.known.shapes = [...shapes, reply.shape];
    if (reply.is === 'begun') Object.assign(this.known, { ledger: reply.ledger, since: reply.since });
    const isOver = reply.is === 'begun' ? reply.status !== 'running' : reply.is === 'fenced' || reply.is === 'ended';
    if (isOver) this.known.fenced = true;
    if (reply.is === 'pivoted') this.known.pivoted = true;
    if (reply.is === 'reversing') this.known.reversing = true;
  }

  knowledge(type: string): Knowledge {
    return { ...this.known, keys: this.keys.slice(ENDINGS.includes(type) ? 0 : -KEYS_CHECKED) };
  }
}

/** One request of a run, and its reply if it has had one. */
export interface Exchange<Request = unknown, Reply = unknown> {
  type: string;
  request: Request;
  reply?: Reply;
}

/** An exchange is logged in two parts, so that the log only ever grows at its end. */
export type LogEntry = [index: number, part: Partial<Exchange>];

/** Reads a run's log, which has one entry on each line. */
export function exchangesOf(log: string): Exchange[] {
  const exchanges: Exchange[] = [];
  for (const line of log.split('\n').slice(0, -1)) {
    const [index, part] = JSON.parse(line) as LogEntry;
    exchanges[index] = { ...exchanges[index], ...part } as Exchange;
  }
  return exchanges;
}

/** `stepkey check` replays on a task queue whose name begins with this. There, a run also reports to its sink. */
export const CHECK_REPLAY = 'stepkey.check';

export type CheckSinks = {
  stepkeyCheck: {
    /** One line of the run's log. */
    logged(line: string): void;
    /** The run has scheduled an ordinary activity. */
    scheduled(subject: Subject | undefined): void;
  };
};

/** Takes an offset, and answers the text of the log from there on: as much as one answer holds, and '' at its end. */
export const LOG_QUERY = 'stepkey.log';

/** The start of the memo key that says whose workflow this is. Keys pass through no codec, so anyone can read them. */
const LEDGER_IN_MEMO = 'stepkey.ledger.';

export const memoKeyOf = (ledgerId: string): string => LEDGER_IN_MEMO + ledgerId;

export const ledgerInMemo = (memo: object | null | undefined): string | undefined =>
  Object.keys(memo ?? {})
    .find((key) => key.startsWith(LEDGER_IN_MEMO))
    ?.slice(LEDGER_IN_MEMO.length);
