// Lost commits, as the rest of the engine knows of them.

/** All that may be lost was committed in this time. */
export interface Interval {
  from: number;
  to: number;
}

export interface Loss extends Interval {
  /** Counts from 1. */
  number: number;
}

/** What lost commits mean for one row. They may have held sends of it. */
export interface Lost extends Interval {
  /** What a run remembered of it. After an `answer` nothing was sent, and the row's output is the one that the run had. */
  heard?: 'call' | 'answer' | undefined;
  /** They may have held its undo too, so an effect that is found may no longer stand. */
  undo?: true | undefined;
  /** It has been found that they held no step that replaces it. */
  isUnreplaced?: true | undefined;
  /** They may have held an operator's retry, and sends under this key. */
  retry?: string | undefined;
  /** Of an irreversible step: its saga's rollback has begun, which cannot take back an effect that is found now. */
  isPastFence?: true | undefined;
  /** Of an undo: they held an operator's skip of its effect, and that effect's row. */
  skip?: true | undefined;
}

/** The losses after number `checked` as one, with the number of the last. Nothing, if there are none. */
export function lossAfter(checked: number, losses: (Loss & { isCleared: boolean })[]): Loss | undefined {
  const later = losses.filter(({ number, isCleared }) => number > checked && !isCleared);
  const last = later.at(-1);
  return last && { number: last.number, from: Math.min(...later.map(({ from }) => from)), to: last.to };
}

/** The part of a loss that can have touched a saga. */
export const sinceStart = ({ createdAt }: { createdAt: number }, { from, to }: Interval): Interval => ({
  from: Math.max(from, Math.min(createdAt, to)),
  to,
});

/** What was known of earlier losses still holds. */
export const withLoss = (lost: Lost | undefined, { from, to }: Interval): Lost => ({
  ...lost,
  isUnreplaced: undefined,
  from: Math.min(from, lost?.from ?? Infinity),
  to,
});
