// What becomes of the losers of races. It is settled only when the body returns, since until then it may await them.
import type { CallRef } from '../core/protocol';
import { isCutOff, isOut, type Operation } from './links';
import { type Moment, pastOf } from './moments';
import type { Operand, Race } from './race';
import type { Run } from './run';

/** It lost, and no code of the user's has been given its value, so it can be undone with nobody the wiser. */
const isDroppable = ({ kind, link, seen, within }: Operation): boolean =>
  kind !== 'wait' && ((!seen && link.isLost) || (!!within && isDroppable(within.operation)));

/** Marks the calls and attempts as given up, and names the calls for the ledger. */
export function giveUp(losers: Operation[]): CallRef[] {
  for (const loser of losers) loser.dropped = true;
  return losers.flatMap(({ kind, name, callId }) => (kind === 'call' ? { name, callId } : []));
}

/** Once the body has returned and only losers are still out, stops them. One might otherwise be tried for hours. */
export async function stopLosers(run: Run): Promise<void> {
  const out = (): Operation[] => run.races.operations.filter(isOut);
  await run.host.condition(() => !run.races.isBusy && out().every(isDroppable));
  if (out().length === 0 || run.closing || !run.host.hasFlag('races')) return;
  if ((await run.askLedger('stepkey.drop', { calls: giveUp(out()) })).is === 'fenced') run.fenced = true;
}

/** The calls that a completing saga does not stand on: those to undo, and those that a person must judge. */
export function findLosers(run: Run, returnedAt: Moment): { dropped: Operation[]; stray: Operation[] } | undefined {
  if (run.races.all.length === 0 && !run.races.operations.some(isDroppable)) return undefined;
  const dropped = run.races.operations.filter((call) => call.dropped || isDroppable(call));
  const stray = strays(run, returnedAt).filter(
    (call) => call.key && !run.undone.has(call.key) && !isCutOff(call) && !dropped.includes(call),
  );
  return dropped.length + stray.length > 0 && run.host.hasFlag('races') ? { dropped, stray } : undefined;
}

/** The losers that are not calls or waits themselves, and that nothing has been seen to await. */
const lostCode = ({ races }: Run): (Operand & { race: Race })[] =>
  races.all.flatMap((race) =>
    race.losers.flatMap((loser) => (!loser.isOperation && loser.link.isLost ? { ...loser, race } : [])),
  );

/**
 * The operations whose answers may have gone to code that lost a race, and were not seen to lead to the body's return.
 * That code may have told the body, so to undo them unasked could leave the saga completed on a refunded charge.
 */
function strays(run: Run, returnedAt: Moment): Operation[] {
  const awaited = run.races.all.flatMap(({ losers }) =>
    losers.flatMap(({ link }) => (link.isLost ? [] : (link.settledAt ?? []))),
  );
  const used = pastOf([returnedAt, ...awaited]);
  const losers = lostCode(run).map(({ link }) => link);
  // There is no telling which calls an async function made. Once one has lost, any of them may be its own.
  const isAnySuspect = losers.some(({ isOpaque }) => isOpaque);
  const ofLosers = pastOf(losers.flatMap(({ settledAt }) => (settledAt?.answered.length ? settledAt : [])));
  return run.races.operations.filter(
    ({ seen, link, answeredAt }) =>
      answeredAt && !used.has(answeredAt) && (isAnySuspect || ofLosers.has(answeredAt) || (seen && link.isLost)),
  );
}

export const isInLoser = ({ within }: Operation): boolean =>
  !!within && (within.operation.link.isLost || isInLoser(within.operation));

/** Whether this wait or its attempt has lost a race, or it was open when an async function lost one and may be its. */
export function mayHaveLost(run: Run, wait: Operation): boolean {
  const position = run.races.operations.indexOf(wait);
  const mayBeIn = ({ link, race }: Operand & { race: Race }): boolean =>
    position < race.decidedAfter && link.isOpaque && !link.settledAt;
  return (!!wait.isReopened && wait.link.isLost) || isInLoser(wait) || lostCode(run).some(mayBeIn);
}

/** A wait of this name whose message went to code that had lost its race, and no further. */
export function takenByLoser(run: Run, name: string): Operation | undefined {
  for (const wait of run.races.operations) {
    if (!wait.isReopened || wait.name !== name || !wait.answeredAt || !wait.link.isLost) continue;
    if (!pastOf([run.moments.now]).has(wait.answeredAt)) return wait;
  }
  for (const { link, race } of lostCode(run)) {
    const wait = link.settledAt?.answered.find((operation) => operation.kind === 'wait' && operation.name === name);
    if (wait?.answeredAt && !pastOf([run.moments.now, race.wonAt ?? race.begunAt]).has(wait.answeredAt)) return wait;
  }
  return undefined;
}
