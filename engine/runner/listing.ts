// What a step's `list` is given and gives back.

/** From `from`, up to but not including `to`. */
export interface Period {
  from: Date;
  to: Date;
}

export interface ListContext {
  /** Aborts when the next item has not come within `timeout`, and when the audit ends. */
  signal: AbortSignal;
  /** The scope to list, for a step with `listPerScope`. Otherwise ''. */
  scope: string;
}

interface Listed<Output> {
  /** The key that the receiver was given. Nothing, for what was made without one. */
  key?: string | null | undefined;
  /** The receiver's own id, which tells two effects from one that is listed twice. Default: its `output` and `at`. */
  id?: string | number | undefined;
  /** As `run` returns it. It is compared with the ledger's, so leave out the fields that change later. */
  output?: Output | undefined;
  /** When the receiver made it. Needed only if the list can give items from outside the period. */
  at?: Date | undefined;
}

export interface ListedEffect<Output = unknown> extends Listed<Output> {
  /** Whether the receiver shows it as undone, for an undo that has no `list` of its own. */
  undone?: boolean | undefined;
}

export interface ListedUndo extends Listed<unknown> {
  /** The key of the effect that it undoes. With it, an undo that a person made by hand is recognized. */
  forwardKey?: string | null | undefined;
}

export type List<Item, Context = ListContext> = (
  period: Period,
  context: Context,
) => AsyncIterable<Item> | Iterable<Item>;
