// Where a call is among its saga's attempts. A path names an attempt and those around it, and '' is the saga itself.
import { checkKey } from './identity';

/**
 * The path of the attempt `name` inside the attempt `outer`. Step keys are made from it, so its form must never change.
 */
export const pathOf = (outer: string, name: string): string =>
  checkKey(callIdIn(outer, name.replace(/[%/]/g, encodeURIComponent)), "An attempt's name, with those around it,");

export const callIdIn = (path: string, id: string): string => (path && id ? `${path}/${id}` : path || id);

export const isWithin = (path: string, outer: string): boolean => !outer || `${path}/`.startsWith(`${outer}/`);

/** Whether a call in the attempt `path` is within one of these that has failed. SQL's `is_cut_off` is the same. */
export const isInFailed = (
  path: string | undefined,
  attempts: Iterable<{ path: string; failure?: unknown }>,
): boolean => [...attempts].some((outer) => !!outer.failure && isWithin(path ?? '', outer.path));

/** This path and those around it, innermost first, down to ''. */
const outwardsFrom = (path: string): string[] =>
  path ? [path, ...outwardsFrom(path.slice(0, Math.max(path.lastIndexOf('/'), 0)))] : [''];

/**
 * The calls that code in the attempt `from` means by `id`: the nearest one in that attempt or around it. An attempt that
 * has succeeded passes its calls on to whatever encloses it, so more than one answer means that `id` is ambiguous.
 */
export function nearest<Call extends { callId: string; attempt: string; hasLanded: boolean }>(
  calls: Call[],
  { id, from }: { id: string; from: string },
  hasSucceeded: (path: string) => boolean,
): Call[] {
  const named = calls.filter(({ callId, attempt }) => callId === callIdIn(attempt, id));
  for (const place of outwardsFrom(from)) {
    const own = named.filter(({ attempt }) => attempt === place);
    const passedOn = named.filter(
      ({ attempt, hasLanded }) =>
        hasLanded &&
        isWithin(attempt, place) &&
        outwardsFrom(attempt).every((path) => isWithin(place, path) || hasSucceeded(path)),
    );
    const found = own.some(({ hasLanded }) => hasLanded) || passedOn.length === 0 ? own : passedOn;
    if (found.length > 0) return found;
  }
  // A call that had no effect counts only if no other was found, so that `undo` can tell it from a call that was never
  // made.
  return named
    .filter(({ attempt }) => outwardsFrom(attempt).every((path) => isWithin(from, path) || hasSucceeded(path)))
    .slice(0, 1);
}
