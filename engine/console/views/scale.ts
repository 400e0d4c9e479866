// Marks on a line of time. Places are percentages, so a drawing fits any width with no script and no style attribute.
import { html } from 'hono/html';
import type { Tone } from '../words';
import type { Content, Html } from './parts';

export type Mark =
  | { is: 'bar' | 'thin' | 'doubt'; from: number; to: number }
  | { is: 'sent' | 'looked' | 'erred' | 'cap'; from: number; to?: undefined };

interface Scale {
  place(time: number): string;
  ticks: { place: string; label: string }[];
}

const UNITS: [name: string, ms: number, steps: number[]][] = [
  ['ms', 1, [1, 2, 5, 10, 20, 50, 100, 200]],
  ['s', 1000, [0.5, 1, 2, 5, 10, 15, 30]],
  ['min', 60_000, [1, 2, 5, 10, 15, 30]],
  ['h', 3_600_000, [1, 2, 3, 6, 12]],
  ['d', 86_400_000, [1, 2, 7, 14, 30, 90, 365, 3650, 36_500]],
];
const STEPS = UNITS.flatMap(([name, ms, steps]) => steps.map((size) => ({ name, size, ms: size * ms })));
const MOST_STEPS = 4;

export function scaleOf(start: number, end: number): Scale {
  const span = Math.max(end - start, 1);
  const { name, size, ms } = STEPS.find((step) => step.ms * MOST_STEPS >= span) ?? { name: 'ms', size: span, ms: span };
  const steps = Math.ceil(span / ms);
  const place = (time: number): string => `${((100 * Math.max(0, time - start)) / (steps * ms)).toFixed(2)}%`;
  const tick = (index: number) => ({
    place: place(start + index * ms),
    label: index ? `${index * size} ${name}` : '0',
  });
  return { place, ticks: Array.from({ length: steps + 1 }, (_, index) => tick(index)) };
}

function draw({ is, from, to }: Mark, place: Scale['place']): Html {
  const x = place(from);
  if (to !== undefined) return html`<line class="${is}" x1="${x}" x2="${place(to)}" y1="11" y2="11" />`;
  if (is === 'sent' || is === 'looked') return html`<circle class="${is}" cx="${x}" cy="11" r="4" />`;
  const shape = is === 'cap' ? 'M-1 11h2' : 'M0 0v22';
  return html`<svg x="${x}" overflow="visible"><path class="${is}" d="${shape}" /></svg>`;
}

/** Each mark is also told in words beside it, so the drawing is hidden from screen readers. */
export const track = (marks: Mark[], tone: Tone, { place, ticks }: Scale): Html =>
  html`<svg class="track ${tone}" aria-hidden="true">
    ${ticks.map(({ place: x }) => html`<line class="grid" x1="${x}" x2="${x}" y2="22" />`)}
    ${marks.map((mark) => draw(mark, place))}
  </svg>`;

export function axis({ ticks }: Scale): Html {
  const anchor = (index: number): string => (index === 0 ? 'start' : index === ticks.length - 1 ? 'end' : 'middle');
  return html`<svg class="axis" aria-hidden="true">
    ${ticks.map(({ place, label }, index) => html`<text x="${place}" y="16" text-anchor="${anchor(index)}">${label}</text>`)}
  </svg>`;
}

/** A sample of a mark, for a legend. */
export function sample(is: Mark['is'], tone: Tone, words: Content): Html {
  const mark = (['bar', 'thin', 'doubt'].includes(is) ? { is, from: 0, to: 100 } : { is, from: 50 }) as Mark;
  return html`<li><svg class="${tone}" aria-hidden="true">${draw(mark, (x) => `${x}%`)}</svg>${words}</li>`;
}
