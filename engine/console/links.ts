// Every page is at the address where the console is mounted, and its query says which. So links are relative, and work
// under any path and behind any proxy without the console being told of either.
export type View =
  'home' | 'search' | 'list' | 'saga' | 'act' | 'group' | 'health' | 'receiver' | 'style' | 'script' | 'icon';

export type Query = Record<string, string | undefined>;

export function link(view: View, query: Query = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]);
  return `?${new URLSearchParams([['view', view], ...given]).toString()}`;
}

export const sagaLink = (id: string, query: Query = {}): string => link('saga', { id, ...query });
