/** Gives a function that runs pieces of work with the same name one after another. */
export function inTurn(): <T>(name: string, work: () => Promise<T>) => Promise<T> {
  const latest = new Map<string, Promise<unknown>>();
  return (name, work) => {
    const result = (latest.get(name) ?? Promise.resolve()).then(work, work);
    latest.set(name, result);
    return result.finally(() => latest.get(name) === result && latest.delete(name));
  };
}
