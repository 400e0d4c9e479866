// What a step's `list` is given and gives back.

/** The first argument of a `list`: the time from `from`, up to but not including `to`. */
export interface Period {
  from: Date;
  to: Date;
}

/** The second argument of a `list`. */
export interface ListContext {
  /** Aborts when the next item has not come within `timeout`, and when the audit ends. */
  signal: AbortSignal;
  /** The scope to list, for a step with `listPerScope`. Otherwise ''. */
  scope: string;
}

interface Listed<Output> {
  /** The key that the receiver was given, if the item was made with one. */
  key?: string | null | undefined;
  /**
   * The receiver's own id, which tells two effects apart from one that is listed twice. Default: its `output` and `at`.
   */
  id?: string | number | undefined;
  /** As `run` returns it. It is compared with the ledger's, so leave out the fields that change later. */
  output?: Output | undefined;
  /** When the receiver made it. Needed only if the list can give items from outside the period. */
  at?: Date | undefined;
}

/** An item that a step's `list` yields. */
export interface ListedEffect<Output = unknown> extends Listed<Output> {
  /** Whether the receiver shows it as undone, for an undo that has no `list` of its own. */
  undone?: boolean | undefined;
}

/** An item that an undo's `list` yields. */
export interface ListedUndo extends Listed<unknown> {
  /** The key of the effect that it undoes. With it, an undo that a person made by hand is recognized. */
  forwardKey?: string | null | undefined;
}

export type List<Item, Context = ListContext> = (
  period: Period,
  context: Context,
) => AsyncIterable<Item> | Iterable<Item>;
