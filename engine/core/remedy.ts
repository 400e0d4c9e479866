// What a person can do about a saga, as plain data. The command that is printed for it is derived from that.
import { commandLine } from './text';

/** Ties an action to the state that a person saw. */
export interface Seen {
  /** The `seen` of the attention that the person looked at. The action is refused if the state has changed since. */
  seen?: string | undefined;
}

export interface RemedyOptions {
  resolve: Seen & { landed: boolean; output?: unknown };
  retry: Seen;
  skip: Seen;
  resume: Seen & { afresh?: boolean | undefined; anyway?: boolean | undefined };
  undo: Seen & { pastPivot?: boolean | undefined };
  cancel: Seen;
  move: { to?: string | undefined };
  acknowledge: { nothingLost?: boolean | undefined };
  reverse: { step?: string | undefined; id?: string | undefined };
  approve: { approval: string; fingerprint: string };
  reject: { approval: string; fingerprint: string };
}

export type ActionName = keyof RemedyOptions;

/** An operator's action as plain data, which `sagas.perform` carries out. */
export type Action<Name extends ActionName = ActionName> = {
  [One in Name]: {
    /** The name of the method that it stands for. */
    action: One;
    /** A step's key for `resolve`, `retry` and `skip`, and a workflow id for the others. */
    target: string;
    /** What that method is given. */
    options: RemedyOptions[One];
    /** An option that the person must add: a step's `output`, or the task queue to move `to`. */
    needs?: 'output' | 'to' | undefined;
  };
}[Name];

/** A possible fix for an attention. */
export type Remedy = Action & {
  /** When to use it, and what it leads to. */
  when: string;
  /** The same action as a `stepkey` command. */
  command: string;
};

/** The one action on record that is no operator's: the workers refused a reversal, and its `why` says why. */
export const REVERSAL_REFUSED = 'reverse refused';

/** Why any action but a quarantine's own remedies is refused. */
export const QUARANTINED = 'It is quarantined after lost commits, and that must be dealt with first.';

export const isOnStep = (action: ActionName): boolean => ['resolve', 'retry', 'skip'].includes(action);

/** As one word of a shell's command. */
export const quoted = (word: string): string => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

const PLACEHOLDERS = { output: "--output '<json>'", to: "--to '<queue>'" };

function flagOf([name, value]: [string, unknown]): string[] {
  if (name === 'landed') return [value ? '--landed' : '--not-landed'];
  if (name === 'output') return value === undefined ? [] : [`--output ${quoted(JSON.stringify(value))}`];
  if (value === undefined || value === false) return [];
  if (name === 'approval') return [value as string];
  const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
  return [value === true ? flag : `${flag} ${quoted(value as string)}`];
}

/** An id needs no quotes, since all that a shell would read as syntax is escaped in it. */
export function remedyOf(when: string, action: Action, schema: string): Remedy {
  const flags = Object.entries(action.options).flatMap(flagOf);
  const words = [action.action, action.target, ...flags, ...(action.needs ? [PLACEHOLDERS[action.needs]] : [])];
  return { ...action, when, command: commandLine(words.join(' '), schema) };
}
