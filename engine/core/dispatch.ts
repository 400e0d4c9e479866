// What a saga's first start says about how its work is handed out and kept. The ledger keeps it, so that every later run has it.
import { z } from 'zod';
import { byteLength } from './json';
import { parse } from './schema';

/** Temporal's priority and fairness, for a saga's workflow and all its activities. */
export interface Priority {
  /** Lower goes first. A default server has the levels 1 to 5, and uses 3 if none is given. */
  priorityKey?: number | undefined;
  /** Within one level, the keys take turns. At most 64 bytes. No codec hides it in Temporal. */
  fairnessKey?: string | undefined;
  /** This key's share of the turns, from 0.001 to 1000. Default: 1. */
  fairnessWeight?: number | undefined;
}

/** The span that was active at the start. */
export interface TraceParent {
  traceId: string;
  spanId: string;
  traceFlags: number;
  state?: string | undefined;
}

/** Why a `direct` saga that was given to `run` went to a workflow. The manual's rules for sagas explain each. */
export type HandOver =
  | 'step'
  | 'undo'
  | 'slow'
  | 'wait'
  | 'race'
  | 'child'
  | 'timer'
  | 'temporal-api'
  | 'parallel-failure'
  | 'bug'
  | 'stopped'
  | 'ledger'
  | 'caller-left'
  | 'caller-lost'
  | 'no-bundle';

/** A child's owner, which is a call of a saga and never a run, and what the child inherits through that call. */
export interface Parent {
  /** The parent's workflow id. */
  id: string;
  /** The key of the call's row. */
  key: string;
  /** A person has had the child, or an ancestor, tried again. See `retryOf`. */
  retry?: string | undefined;
  /** How many ancestors the child has. */
  depth: number;
  /** It may lose a race, so all that it does must be undoable. */
  isRaced?: true | undefined;
  /** An ancestor holds a lock. */
  isLocked?: true | undefined;
  /** Its failure could not roll its parent back, so its steps do not give up. */
  persists?: true | undefined;
}

/** What a run had heard when its saga was last recovered. */
export interface Testimony {
  runId: string;
  /** How many of its answers had a `servedAt`. */
  served: number;
  /** The end of the loss, and the number of the one before it. */
  lostTo: number;
  checked: number;
}

export interface Dispatch {
  handedOver?: HandOver | undefined;
  /** A workflow has taken it over from a direct run. */
  isTakenOver?: true | undefined;
  priority?: Priority | undefined;
  trace?: TraceParent | undefined;
  /** Of its references. The ledger indexes them when it records the saga. */
  digests?: string[] | undefined;
  parent?: Parent | undefined;
  testimony?: Testimony | undefined;
  /** Its own `retention.values`. */
  keepMs?: number | undefined;
}

const fits = (key: string): boolean => byteLength(key) <= 64 && key.isWellFormed() && !key.includes('\0');

/** Temporal's own limits. A start that it refused would be in the ledger already, and could never get a workflow. */
export const checkPriority = (given: unknown, whose: string): Priority =>
  parse(
    z.strictObject({
      priorityKey: z.int32().positive().optional(),
      fairnessKey: z.string().refine(fits, 'give well-formed text of at most 64 bytes, or a hash').optional(),
      fairnessWeight: z.number().min(0.001).max(1000).optional(),
    }),
    given,
    `The priority of ${whose}`,
  );

/** A workflow's own priority. Temporal gives zero or '' for each field that was not set. */
export function inherited(own: Priority | undefined): Priority | undefined {
  const fields = Object.entries(own ?? {}).filter(([, value]) => value);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}
