// What a saga's workflow and its worker say to each other. Recorded histories hold these shapes: change them only
// in ways that old histories still replay.
import type { Attention } from './attention';
import type { ChildCall } from './children';
import type { Parent, Priority } from './dispatch';
import type { Snapshot } from './fixed';
import { isStepKey, type Identity } from './identity';
import type { Stored } from './json';
import type { Failure, Outcome, SagaStatus } from './outcome';

/** A step is scheduled under its own name, its undo under this one. */
export const undoActivity = (step: string): string => `${step}.undo`;

export const stepOfActivity = (type: string): string => type.replace(/\.undo$/, '');

export type StepRequest =
  /**
   * `room` is how many bytes of output the history can take, and `at` is the history event at which the call was made.
   * `raced` says that only a race awaits the call, so it may have to be undone. With `child`, it is a call of a saga.
   */
  | {
      do: 'run';
      callId: string;
      input?: unknown;
      room: number;
      at: number;
      raced?: true;
      attempt?: string;
      child?: ChildCall;
    }
  | { do: 'settle'; key: string }
  /** Could the worker undo each call of this step that a person has asked to reverse? */
  | { do: 'vet' }
  /** `asked` is the call, if the body itself asks for its undo. */
  | { do: 'undo'; key: string; asked?: GivenUp };

export function isStepRequest(request: unknown): request is StepRequest {
  const given = Object(request) as Record<string, unknown>;
  if (given.do === 'run') return typeof given.callId === 'string' && typeof given.room === 'number';
  if (given.do === 'vet') return true;
  return (given.do === 'settle' || given.do === 'undo') && typeof given.key === 'string' && isStepKey(given.key);
}

/** How a step that was once in doubt came to land: its effect was found, or it was sent again. It is only for people. */
export type Doubted = 'found' | 'resent';

export type StepReply =
  /** `recorded` is the key of the row that the answer came from. A read has none. */
  | {
      is: 'landed';
      key: string;
      output?: unknown;
      types?: Snapshot['types'];
      bytes: number;
      recorded?: string | undefined;
      /** The `printOf` the row's fixed input. */
      drew?: string | undefined;
      /** Names the schema that the output came from. */
      shape?: string | undefined;
      doubted?: Doubted | undefined;
      /** The id of the child saga that the call stands for. It too is only for people. */
      child?: string | undefined;
    }
  | { is: 'oversize'; bytes: number }
  | {
      is: 'failed';
      key: string;
      failure: Failure;
      recorded?: string | undefined;
      child?: string | undefined;
      /** It counts as failed only because it has been undone since. */
      hadLanded?: true | undefined;
    }
  | { is: 'fenced' }
  | CutOff
  /** The body asked for an undo that the step does not have, or a reversal for one that cannot be run. */
  | { is: 'refused'; message: string }
  | {
      is: 'done';
      recorded?: string | undefined;
      skipped?: true | undefined;
      doubted?: Doubted | undefined;
      child?: string | undefined;
      /** The call that it has undone was inline. */
      inline?: true | undefined;
    };

/** The step runs on another task queue: this one, or with none, the saga's own. */
export interface Elsewhere {
  is: 'elsewhere';
  queue?: string;
}

/** Added to a request for a step that has its own task queue. */
export interface Routing {
  /** It is on the step's queue. */
  routed?: true | undefined;
  /** It is back on the saga's queue. The step's workers have sent it back this many times. */
  declined?: number | undefined;
}

/** The type of the activity failure that carries a reply, so that the UI does not show the call as one that landed. */
export const STEP_FAILED = 'StepFailed';

/** The type of a failure that carries a bug's message and stack in its details. */
export const CONCEALED = 'Concealed';

/** A read's attempts so far. With no row to hold them, they ride along with its activity. */
export interface Tried {
  times: number;
  nextAt: number;
  /** See `Failing` in model/rows.ts. */
  failing?: { ms: number; at: number; pauseMs: number } | undefined;
  /** See model/outage.ts. Only for a read with a declared receiver. */
  strikes?: { since: number; lastAt: number; blamed: number; spared: number } | undefined;
}

/** A local activity's reply when the answer is not prompt, clear and small. The ordinary activity carries on. */
export interface Later {
  is: 'later';
  tried?: Tried | undefined;
}

export interface CallRef {
  name: string;
  callId: string;
}

/**
 * A call whose effect is to be undone, because it lost a race or the body called `undo`. `attempt` is the one whose
 * code asked.
 */
export interface GivenUp extends CallRef {
  attempt?: string | undefined;
}

export interface RowRef extends CallRef {
  key: string;
}

/** The saga's stored ending. */
export interface Ended {
  is: 'ended';
  outcome: Outcome;
  expired: boolean;
  /** What a rollback has left, for Temporal's UI. */
  headlines?: string[] | undefined;
}

/** A person has asked to reverse calls of these steps, each of which must be vetted. `print` stands for the calls. */
export interface Asked {
  is: 'asked';
  steps: string[];
  print: string;
}

/** What the steps' workers said of an `Asked`. With no `refusal`, they can run every undo. */
export interface Vetted {
  print: string;
  refusal?: string | undefined;
}

/** The saga is no longer running. */
interface Fenced {
  is: 'fenced';
}

/** An attempt around the request has failed. The saga itself goes on. */
interface CutOff {
  is: 'cut off';
}

/** Why an attempt failed. `step` and `key` are those of a failed step. */
export interface AttemptFailure extends Failure {
  step?: string;
  key?: string;
}

/**
 * Sent with a failure that the body cannot take back, such as an error that it threw. An irreversible effect then
 * raises attention and the reply waits for a person, where a cancel would simply be refused. `failedKey` and `at` say
 * which step a person's `retry` would try again, and from which history event.
 */
export interface Insistence {
  failedKey?: string | undefined;
  at?: number | undefined;
}

/** Nothing changed: these rows must be settled first. */
interface Unsettled {
  is: 'unsettled';
  rows: RowRef[];
}

export interface WaitRequest extends CallRef {
  /** An approval's details. Only a decision on exactly these answers it. */
  details?: unknown;
  timeoutMs: number | null;
  /** How many times this run has withdrawn the wait. Absent in what 0.1.0 scheduled. */
  round?: number;
  /** How many times this run has asked for the wait, with this request. Absent in what 0.2.0 and earlier scheduled. */
  asks?: number;
  /** The path of the attempt that it is in. */
  attempt?: string | undefined;
}

export interface WithdrawRequest extends CallRef {
  /** A withdrawn wait gives its message back, and can open again. A cancelled one keeps any message, and is over. */
  as: 'withdrawn' | 'cancelled';
  /** The round that ends. A wait that has gone on to a later one is left alone. */
  round: number;
}

export type WaitReply =
  /**
   * `id` is the message's. It and `expiresAt` serve to put the wait back, should the ledger lose it. `fixed` is
   * what an event's schema made of the payload when it was sent.
   */
  | { is: 'answered'; payload?: unknown; id?: string; fixed?: Stored }
  | { is: 'open'; remainingMs: number | null; expiresAt?: number | null; match: string; unlabelled?: true }
  | { is: 'expired' }
  | { is: 'cancelled' }
  | CutOff
  | Fenced;

/** An approval is a wait for a message under this name. */
export const APPROVAL_PREFIX = 'approval:';

/** A sleep is a wait under this name, which no message can have. */
export const SLEEP_PREFIX = 'sleep:';

/** A person's answer to an approval: who gave it, when and why. */
export interface Decision {
  approved: boolean;
  by: string;
  at: string;
  why?: string;
}

/** Begins the type of each of the engine's own activities. */
export const OWN_ACTIVITY = 'stepkey.';

/** The engine's own activities, by name. */
export interface Bookkeeping {
  'stepkey.begin': {
    /** `admitted` is the identity that the input gives, or why it gives none. */
    request: {
      input?: unknown;
      admitted: Identity | string;
      fixedInput?: Stored | undefined;
      locks?: string[] | undefined;
      references?: string[] | undefined;
      /** The workflow's own, for a saga that no client has recorded. */
      priority?: Priority | undefined;
      keepMs?: number | undefined;
      parent?: Parent | undefined;
      /** The reply repeats it, so a history says at no cost which rules its run began under. See `Run.isOlder`. */
      strictRaces?: true;
    };
    reply:
      | {
          is: 'begun';
          status: SagaStatus;
          ageMs: number;
          /** A person has let it out of quarantine. It then has no deadline, since lost commits may have met that. */
          isReleased?: true | undefined;
          stop: Failure | null;
          searchable: boolean;
          /** A history of 0.1.0's lacks these three. */
          ledger?: string;
          since?: number;
          fixedInput?: Stored;
          /** It has locks to wait for. */
          waits?: true | undefined;
          /** The ledger's values are encoded. */
          encodes?: true | undefined;
          /** A direct run had it first. */
          direct?: true | undefined;
          /** It is a child that may lose a race. */
          isRaced?: true | undefined;
          /** As in the request. */
          strictRaces?: true | undefined;
        }
      | { is: 'refused'; type: string; message: string };
  };
  'stepkey.complete': {
    /**
     * `used` are the keys of the effects that the body's result relies on. `stray` are those whose answers went to code
     * that had lost a race. `drop` gives calls up first, as `stepkey.drop` does, and `lost` gives up every call that any
     * run made in these attempts.
     */
    request: { used: string[]; stray?: string[]; drop?: CallRef[]; lost?: string[]; output?: unknown };
    /** The `dropped` rows must be undone first. */
    reply: Ended | Fenced | Unsettled | { is: 'dropped'; rows: RowRef[] };
  };
  'stepkey.race': {
    /** `winner` is the position of the operand that this run proposes, or null if it only asks. */
    request: { id: string; winner: number | null };
    reply: { is: 'won'; winner: number } | { is: 'undecided' } | Fenced;
  };
  'stepkey.pivot': { request: object; reply: { is: 'pivoted' } | Fenced };
  'stepkey.drop': { request: { calls: CallRef[] }; reply: { is: 'done' } | Fenced };
  'stepkey.fence': {
    request: { failure: Failure; insist?: Insistence | undefined };
    reply: Fenced | Unsettled | { is: 'refused' };
  };
  'stepkey.rollback': {
    request: { vetted?: Vetted };
    reply:
      | Ended
      | Unsettled
      | Asked
      | { is: 'standing'; rows: RowRef[]; failure: Failure }
      | { is: 'reversing'; rows: RowRef[] };
  };
  'stepkey.attempt': {
    /** Opens the attempt, or asks for its state. With `ends`, proposes its ending: `failure`, or else success. */
    request: { path: string; timeoutMs: number | null; ends?: true; failure?: AttemptFailure; insist?: Insistence };
    reply:
      | { is: 'open'; remainingMs: number | null; expiresAt: number | null }
      | { is: 'succeeded' }
      /** It is over once nothing is unsettled or standing. `undone` are the calls outside it that its body had undone. */
      | { is: 'aborted'; failure: AttemptFailure; unsettled: RowRef[]; standing: RowRef[]; undone: RowRef[] }
      | Unsettled
      | { is: 'refused' }
      | CutOff
      | Fenced;
  };
  'stepkey.lock': { request: object; reply: { is: 'done' } | Fenced };
  'stepkey.wait': { request: WaitRequest; reply: WaitReply };
  'stepkey.withdraw': { request: WithdrawRequest; reply: { is: 'done'; gaveBack: boolean } };
}

/** The one signal: something changed in the ledger. Losing or repeating it is harmless. */
export const WAKE_SIGNAL = 'stepkey.wake';

export interface Wake {
  stop: Failure | null;
  attention: Attention[];
  /** For the top of Temporal's UI. There are none while all is well. If it is left out, the last ones stay. */
  headlines?: string[] | undefined;
  /** How many messages have ever been sent to the saga, under each name. */
  inbox: [name: string, count: number][];
}

export const STATUS_ATTRIBUTE = 'StepkeyStatus';
export const ATTENTION_ATTRIBUTE = 'StepkeyAttention';
