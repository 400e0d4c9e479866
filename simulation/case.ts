// One simulated world, as plain data: it is all that a run needs to repeat exactly, and all that shrinking works on.

export interface Call {
  do: 'call';
  /** Names the call, and the effect that it has at the receiver. */
  id: number;
  step: string;
}

export interface Attempt {
  do: 'attempt';
  id: number;
  body: Program;
  timeoutMs?: number;
  fallback?: Program;
}

/** `runSaga`. Its body has no wait for a message, since those are sent to the saga of the plan. */
export interface Child {
  do: 'child';
  id: number;
  body: Program;
  fallback?: Program;
}

export interface Sleep {
  do: 'sleep';
  id: number;
  ms: number;
}

/** With no `answer`, nobody answers it. */
export interface Wait {
  do: 'event' | 'approval';
  id: number;
  timeoutMs?: number;
  answer?: 'yes' | 'no';
}

export const WRAPPERS = ['then', 'catch', 'finally', 'resolve', 'side callback', 'async function', 'executor'] as const;

/** Passes its operand's answer on. `resolve` is `Promise.resolve`, and `executor` is `new Promise`. */
export interface Wrap {
  do: 'wrap';
  by: (typeof WRAPPERS)[number];
  operand: Exclude<Operand, { do: 'value' }>;
}

export interface Race {
  do: 'race' | 'any';
  operands: Operand[];
  /** Later, each operand is awaited after all, or raced again against a sleep. Not for a race that is an operand. */
  afterwards?: { id: number; between: Program; reminderMs?: number };
}

/** What gives a promise with no `await`, and so can be raced. */
export type Operand =
  | Call
  | Attempt
  | Child
  | Sleep
  | Wait
  | Wrap
  | Race
  /** `new Promise` around `setTimeout`. */
  | { do: 'timer'; ms: number; fails?: true }
  | { do: 'value' }
  /** `Promise.all`, or `allSettled`. */
  | { do: 'join'; operands: Operand[]; isSettled?: true }
  /** The `then` callback of one call makes the next. */
  | { do: 'chain'; call: Call; next: Call };

export interface Pool {
  do: 'pool';
  calls: Call[];
  isChained?: true;
}

export const LISTENERS = ['wait', 'the same wait', 'two waits', 'chain', 'attempt', 'timeout'] as const;

/** One event is sent at each of these times. Each try listens for so long, and plain waits then take what is left. */
export interface Listen {
  do: 'listen';
  id: number;
  sentAtMs: number[];
  /** Each is sent with no id, and then again, as by a sender that retries. */
  isRepeated?: true;
  tries: { by: (typeof LISTENERS)[number]; ms: number }[];
}

export type Node =
  | Operand
  | Pool
  | Listen
  | { do: 'all'; branches: Program[] }
  /** The calls go through a limiter that belongs to the module. */
  | { do: 'queue'; calls: Call[] }
  /** `new Promise`, which a call or a timer settles. */
  | { do: 'timeout'; call: Call; ms: number }
  | { do: 'try'; body: Program; fallback: Program }
  /** A read decides which side runs. */
  | { do: 'branch'; id: number; isRemembered?: true; yes: Program; no: Program }
  | { do: 'undo'; call: Call; between: Program }
  | { do: 'replace'; call: Call; between: Program; by: Call }
  | { do: 'pivot' }
  | { do: 'abort' };

export type Program = Node[];

export interface SagaPlan {
  /** Names it among the others, and does not change when they are taken away. */
  id: number;
  /** `once` runs the program's only call outside any saga. */
  how: 'start' | 'run' | 'once';
  atMs: number;
  program: Program;
  locks?: string[];
  hasDeadline?: true;
  /** Once it has completed, this call is reversed, or all of them. */
  reverse?: number | 'all';
  faults: Fault[];
}

export const PROCESS_FAULTS = ['dies before', 'dies after', 'freezes before', 'freezes after'] as const;
export const LEDGER_FAULTS = ['statement is lost', "statement's answer is lost"] as const;
export const RECEIVER_FAULTS = [
  'refused',
  'busy',
  'request is lost',
  'answer is lost',
  'answer hangs',
  'slow',
  'late',
  'hangs, then lands',
  'client ignores its timeout',
  'later than settle',
  'pending',
  'pending, then refused',
  'SDK resends',
  'SDK resends, and is refused',
  'SDK resends, and overtakes',
  'SDK returns its error',
] as const;
export const LOSSES = [
  'lost commits',
  'lost commits, twice',
  'lost commits, days apart',
  'lost commits, with no sign',
] as const;
/** In statements. A loss takes this times the square of its `size`, and one more. */
export const LONGEST_LOSS = 400;
export const MEDDLING = [
  'cancel',
  'duplicate start',
  'hand-over',
  'fresh run',
  'terminate',
  'read changes',
  'reads waver',
  'turns stall',
  'deploy',
  'workers are away',
  'receiver outage',
  'failover',
  ...LOSSES,
] as const;

/** A statement is also one of the five points that follow it here, if it calls that kind of ledger function. */
export const POINTS = [
  'start',
  'statement',
  'claim',
  'resend',
  'record',
  'decision',
  'ending',
  'send',
  'lookup',
  'read',
] as const;
export type Point = (typeof POINTS)[number];

/** Where a saga comes to this point for the `at`th time, counted from 0. */
export interface Place {
  on: Point;
  at: number;
}

export interface Fault extends Place {
  does: (typeof PROCESS_FAULTS | typeof LEDGER_FAULTS | typeof RECEIVER_FAULTS | typeof MEDDLING)[number];
  /** From 0 to 1: how long or how much, on a scale that depends on the fault. */
  size: number;
  /** A freeze ends early, once other processes have taken this saga through so many more points. */
  until?: number;
}

export interface Case {
  /** Decides the order of whatever could happen at the same moment. */
  seed: number;
  /** Its steps settle in hours and are watched for days. */
  isSlow?: true;
  /** Its processes have been told that a failover loses nothing. */
  isSynchronous?: true;
  sagas: SagaPlan[];
}

/** The programs directly inside a node. */
export function partsOf(node: Node): Program[] {
  switch (node.do) {
    case 'attempt':
    case 'child':
    case 'try':
      return [node.body, node.fallback ?? []];
    case 'all':
      return node.branches;
    case 'race':
    case 'any':
      return [...node.operands.map((operand) => [operand]), node.afterwards?.between ?? []];
    case 'join':
      return node.operands.map((operand) => [operand]);
    case 'wrap':
      return [[node.operand]];
    case 'chain':
      return [[node.call, node.next]];
    case 'pool':
    case 'queue':
      return [node.calls];
    case 'timeout':
      return [[node.call]];
    case 'branch':
      return [node.yes, node.no];
    case 'undo':
      return [[node.call], node.between];
    case 'replace':
      return [[node.call], node.between, [node.by]];
    default:
      return [];
  }
}

export const nodesIn = (program: Program): Node[] =>
  program.flatMap((node) => [node, ...partsOf(node).flatMap(nodesIn)]);

export const callsIn = (program: Program): Call[] => nodesIn(program).filter((node) => node.do === 'call');
