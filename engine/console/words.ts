// The console's words for the engine's states, times and numbers.
import { unescape } from 'node:querystring';
import type { Summary } from '../client/summary';
import type { Reason } from '../core/attention';
import { isNotice, isOnce, NOTICE_PREFIX, ONCE_PREFIX } from '../core/identity';
import type { Caveat } from '../core/outcome';
import { printable } from '../core/text';

/** A class in the style sheet. */
export type Tone = 'good' | 'care' | 'bad' | 'busy' | 'undo' | 'plain';
export type Status = [words: string, tone: Tone];

export const SAGA_STATUSES: Record<Summary['status'], Status> = {
  attention: ['Needs a person', 'care'],
  running: ['Running', 'busy'],
  completed: ['Completed', 'good'],
  reversed: ['Reversed', 'undo'],
  compensating: ['Rolling back', 'undo'],
  compensated: ['Rolled back', 'undo'],
};

export const CAVEATS: Record<Caveat, Status> = {
  reversing: ['Being reversed', 'undo'],
  'partly-reversed': ['Partly reversed', 'undo'],
  skipped: ['An effect may still stand', 'care'],
};

const CAVEATS_OF_CHILDREN: Record<Caveat, Status> = {
  reversing: ['A child is being reversed', 'undo'],
  'partly-reversed': ['A child is partly reversed', 'undo'],
  skipped: ['A child’s effect may still stand', 'care'],
};

/** What bears on a saga, and is not in its own record. */
export interface Around {
  children?: Summary[];
  /** A notice is open which says that the ledger may lack some of its effects or undos. */
  mayLack?: boolean;
}

export const LOSS_NOTICE = `${NOTICE_PREFIX}lost-commits`;

/** Such a notice has a saga's id for its key. That of a whole interval has a number. */
export const isLossOfOne = ({ saga, key }: Pick<Summary, 'saga' | 'key'>): boolean =>
  saga === LOSS_NOTICE && key.includes('/');

/** A reversal takes the place of "Completed", which would read as if all were as it had ended. */
export function statusesOf({ status, caveats = [], children = [], mayLack }: Summary & Around): Status[] {
  const isReversal = status !== 'attention' && caveats.some((caveat) => caveat !== 'skipped');
  const below = new Set(children.flatMap((child) => child.caveats ?? []).filter((one) => !caveats.includes(one)));
  const more = [...caveats.map((one) => CAVEATS[one]), ...[...below].map((one) => CAVEATS_OF_CHILDREN[one])];
  if (children.some((child) => child.status === 'attention')) more.push(['A child needs a person', 'care']);
  if (mayLack) more.push(['Its record may be incomplete', 'care']);
  const [words, tone] = SAGA_STATUSES[status];
  return isReversal ? more : [[words, tone === 'good' && more.length > 0 ? 'plain' : tone], ...more];
}

export const isQuarantined = ({ attention }: { attention: { reason: Reason }[] }): boolean =>
  attention.some(({ reason }) => reason === 'quarantined');

const REASONS: Record<Reason, string> = {
  'in-doubt': 'Sent, with no clear answer',
  overrun: 'A step has not returned',
  'bad-output': 'Done, but its output could not be kept',
  duplicate: 'Done more than once',
  'late-effect': 'Took effect after it had failed',
  'undo-refused': 'An undo was refused',
  overdue: 'Taking too long',
  'lookup-failing': 'A lookup keeps failing',
  'step-changed': 'A step’s code has changed',
  abandoned: 'The workflow stopped early',
  stuck: 'The workflow’s code fails',
  irreversible: 'Failed, and was not rolled back',
  unasked: 'An earlier run left an effect',
  'lost-race': 'The loser of a race left an effect',
  'repeated-event': 'An event may have been taken for a repeat',
  'input-mismatch': 'A step was called again with other input',
  'outdated-run': 'A deploy has outdated its earlier answers',
  quarantined: 'Quarantined after lost commits',
  'maybe-undone': 'An effect may have been undone',
  'maybe-replaced': 'An effect may have been replaced',
  'not-reversed': 'A reversal was refused',
  unpolled: 'No worker serves its task queue',
  'step-unpolled': 'No worker serves a step’s task queue',
  'no-services': 'A step lacks its services',
  'other-ledger': 'A workflow belongs to another ledger',
  'lost-commits': 'The ledger may have lost commits',
  'receiver-down': 'A receiver is down',
  'receiver-paused': 'A receiver is still paused',
  unreadable: 'A value cannot be decoded',
};

/** A newer worker may raise a reason that this release does not know. */
export const reasonWords = (reason: Reason): string => REASONS[reason] ?? reason;

/** Someone else's text, with the marks that reorder or hide text made visible. The templates escape the rest. */
export const plain = (text: string): string => printable(text, Infinity);

export function kindOf({ saga: name }: Pick<Summary, 'saga'>): string {
  const identity = { name, scope: '', key: '' };
  return isNotice(identity) ? 'notice' : isOnce(identity) ? `${name.slice(ONCE_PREFIX.length)} (single step)` : name;
}

/** Most notices' keys mean nothing to a person. */
export function keyOf({ saga, key }: Pick<Summary, 'saga' | 'key'>): string {
  if (!saga.startsWith(NOTICE_PREFIX)) return plain(key);
  const words = reasonWords(saga.slice(NOTICE_PREFIX.length) as Reason);
  return plain(isLossOfOne({ saga, key }) ? `${words} of ${unescaped(key)}` : words);
}

/** Undoes the escapes of a workflow id. One that was shortened may end in half of one. */
export const unescaped = (text: string): string => text.replace(/(%[\dA-F]{2})+/g, (run) => unescape(run));

const COMMAND = /(?:npx )?stepkey [a-z]+/.source;

/** One of the engine's messages, which are written for a terminal, without its commands, escapes and activity names. */
export function readable(message: string): string {
  const text = message
    .replace(/`stepkey show` lists them/, 'Show values lists them under the step')
    .replace(new RegExp(`(?:, after|(?<=through its parent)): ${COMMAND}.*`), '.')
    .replace(new RegExp(`with: ${COMMAND} (\\S+).*`), 'with the page of $1.')
    .split(/(?<=\.) (?=[A-Z])/)
    .filter((sentence) => !new RegExp(`: ${COMMAND}|have run throw`).test(sentence))
    .join(' ')
    .replace(/\S+/g, (word) => (word.includes('/') ? unescaped(word) : word))
    .replace(/\b(child:)?([\w-]+)\.undo\b/g, 'the undo of $1$2')
    .replace(/(^|\. )the undo/g, '$1The undo')
    .replace(/\bchild:/g, 'the child ')
    .replace(/\d{4}-\d\d-\d\dT[\d:.]{12}Z/g, dateTime);
  return plain(text);
}

const LABEL = /^(child:)?([\w-]+)(\.undo)?/;

/** A call's label, as `step chargeCard`, `child refund[A-17]` or `undo of chargeCard`. */
export const callWords = (label: string): string =>
  plain(
    label.replace(
      LABEL,
      (_, child, name, undo) => `${undo ? 'undo of ' : ''}${child ? 'child ' : undo ? '' : 'step '}${name}`,
    ),
  );

/** The same where it stands alone, and a step needs no word before it. */
export const labelWords = (label: string): string =>
  plain(label.replace(LABEL, (_, child, name, undo) => `${undo ? 'Undo ' : ''}${child ? 'child ' : ''}${name}`));

export const number = (value: number): string => value.toLocaleString('en-US');

export const count = (value: number, noun: string): string => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

const AND = new Intl.ListFormat('en-GB');
const MOST_NAMED = 6;

export const listed = (names: string[]): string =>
  AND.format(
    names.length > MOST_NAMED ? [...names.slice(0, MOST_NAMED - 1), `${names.length - MOST_NAMED + 1} more`] : names,
  );

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 10_000) return `${Number((ms / 1000).toFixed(1))} s`;
  if (ms < 120_000) return `${Math.round(ms / 1000)} s`;
  if (ms < 7_200_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.round(ms / 3_600_000)} h` : `${Math.round(ms / 86_400_000)} days`;
}

/** In steps of a minute at least, so that a page which keeps itself current seldom changes. */
export function fromNow(iso: string): string {
  const ms = Date.now() - Date.parse(iso);
  if (Math.abs(ms) < 60_000) return ms < -2000 ? 'in under a minute' : 'under a minute ago';
  const length = Math.abs(ms) < 120_000 ? '1 min' : duration(Math.abs(ms));
  return ms < 0 ? `in ${length}` : `${length} ago`;
}

/** In UTC, as logs and the command line have it. */
export const dateTime = (iso: string): string => `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;
