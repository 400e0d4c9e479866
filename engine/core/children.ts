// What a saga and its child know of each other. Rows and histories hold these shapes.
import type { Parent, Priority } from './dispatch';
import { MAX_KEY_LENGTH, type Identity } from './identity';
import type { Stored } from './json';

/** A child has a row among its parent's steps, under its saga's name after this. No step can have such a name. */
export const CHILD_PREFIX = 'child:';

export const isChildName = (name: string): boolean => name.startsWith(CHILD_PREFIX);

/** All that is needed to record a child, besides its input. */
export interface ChildStart {
  /** Its business key. */
  key: string;
  locks?: string[] | undefined;
  /** By default, its parent's. */
  taskQueue?: string | undefined;
  priority?: Priority | undefined;
  keepMs?: number | undefined;
}

/** Goes with a body's request for a child. */
export interface ChildCall extends ChildStart {
  fixedInput?: Stored | undefined;
  /** Why today's code refuses its input or its options. That counts only if the call has no row yet. */
  refusal?: string | undefined;
}

/**
 * A saga runs once for its key. So after a person's `retry` of a child that failed, the next one has another, and so has
 * each of its descendants. This tells the tries apart: the generations of the calls that lead to a child, from the first
 * that was retried. `above` is the call of the child's parent.
 */
export function retryOf(above: Parent | undefined, generation: number): string | undefined {
  if (above?.retry) return `${above.retry}.${generation}`;
  return generation > 0 ? String(generation) : undefined;
}

export function retriedAs(identity: Identity, retry: string | undefined): Identity {
  const suffix = retry ? `:retry-${retry}` : '';
  return { ...identity, key: identity.key.slice(0, MAX_KEY_LENGTH - suffix.length).toWellFormed() + suffix };
}

/** What `retriedAs` would have put in this key. */
export const retryIn = (key: string): string | undefined => /:retry-([\d.]+)$/.exec(key)?.[1];
