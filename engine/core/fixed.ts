// A schema can draw a default, or change in a deploy. So what it makes of a value is written down once, and read
// back from then on. Ledgers and histories hold this format: it never changes.
import { InvalidInput } from './errors';
import { fingerprint } from './identity';
import { checkDepth, isPlain, restore, type Stored } from './json';

/** A parsed value as JSON, and the places in it that stand for something else, innermost first. */
export interface Snapshot {
  json?: unknown;
  types?: [path: string[], type: keyof typeof REVIVERS | 'instance'][] | undefined;
}

const REVIVERS = {
  Date: (json: never) => new Date(json ?? NaN),
  BigInt: (json: never) => BigInt(json),
  Number: (json: never) => Number(json),
  Map: (json: never) => new Map(json),
  Set: (json: never) => new Set(json),
  undefined: () => undefined,
};

/** An instance of any other class cannot be written down. A digest of it is, to check the one that is made again. */
const digestOf = (instance: unknown): string =>
  fingerprint([
    String(instance),
    JSON.stringify(instance, (_, part: unknown) => (typeof part === 'bigint' ? `${part}` : part)),
  ]);

/** The digest alone would not do: it cannot see private fields, so it is the same for any two instances that have only those. */
const placeOf = (path: string[], digest: unknown): string => JSON.stringify([path, digest]);

export function snapshot(value: unknown, what: string, instances?: Map<string, unknown>): Snapshot {
  const types: NonNullable<Snapshot['types']> = [];
  const path: string[] = [];
  const typed = (type: (typeof types)[number][1], json: unknown): unknown => (types.push([[...path], type]), json);
  const inner = (name: string | number, item: unknown): unknown => {
    checkDepth(path, what);
    path.push(String(name));
    const json = item === undefined ? typed('undefined', null) : walk(item);
    path.pop();
    return json;
  };
  const items = (list: Iterable<unknown>): unknown[] => Array.from(list, (item, index) => inner(index, item));

  function walk(part: unknown): unknown {
    if (part === undefined || part === null || typeof part === 'string' || typeof part === 'boolean') return part;
    if (typeof part === 'number') return Number.isFinite(part) ? part : typed('Number', String(part));
    if (typeof part === 'bigint') return typed('BigInt', String(part));
    if (Array.isArray(part)) return items(part);
    if (isPlain(part)) {
      const present = Object.entries(part).filter(([, item]) => item !== undefined);
      return Object.fromEntries(present.map(([name, item]) => [name, inner(name, item)]));
    }
    // By name, because each realm has its own Date, and a subclass would not come back the same.
    const type = part.constructor.name;
    if (type === 'Date') return typed(type, (part as Date).toJSON());
    if (type === 'Map' || type === 'Set') return typed(type, items(part as Set<unknown>));
    const digest = digestOf(part);
    instances?.set(placeOf(path, digest), part);
    return typed('instance', digest);
  }
  return { json: walk(value), types: types.length > 0 ? types : undefined };
}

export const holdsInstances = ({ types = [] }: Snapshot): boolean => types.some(([, type]) => type === 'instance');

/** Uses up `json`. Class instances are taken from `today`, which is the same value parsed anew. */
export function revive(taken: Snapshot, what: string, today?: unknown): unknown {
  const instances = new Map<string, unknown>();
  if (holdsInstances(taken)) snapshot(today, what, instances);
  const root: Record<string, unknown> = { value: taken.json };
  for (const [path, type] of taken.types ?? []) {
    const names = ['value', ...path];
    const last = names.pop() as string;
    const parent = names.reduce((part, name) => part[name] as typeof root, root);
    const instance = type === 'instance' && instances.get(placeOf(path, parent[last]));
    if (instance === undefined) {
      throw new InvalidInput(
        `${what} holds a class instance that its schema does not make the same each time. Have the schema yield plain data, and make the instance where it is used.`,
      );
    }
    parent[last] = type === 'instance' ? instance : REVIVERS[type](parent[last] as never);
  }
  return root.value;
}

/** What the ledger keeps beside a value as `stored`: its snapshot, or '' where the schema changed nothing. */
export const fix = (taken: Snapshot, stored: Stored): string =>
  !taken.types && (JSON.stringify(taken.json) ?? null) === stored ? '' : JSON.stringify(taken);

export const unfix = (fixed: string, stored: Stored): Snapshot =>
  fixed === '' ? { json: restore(stored) } : (JSON.parse(fixed) as Snapshot);

/** Stands for a fixed value that was lost, and is known not to be what the schema makes today. */
export const FIXED_AND_LOST = '?';

/** As the body was given it, where the ledger has that. */
export const asJson = (stored: Stored, fixed: Stored): unknown =>
  fixed && fixed !== FIXED_AND_LOST ? unfix(fixed, stored).json : restore(stored);

/** Short enough to go into a history, where it outlives the ledger's copy. Nothing, if the schema changed nothing. */
export const printOf = (fixed: Stored): string | undefined => (fixed ? fingerprint(fixed).slice(0, 12) : undefined);
