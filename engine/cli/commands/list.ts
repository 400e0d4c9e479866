import type { Command } from 'commander';
import type { ListedAttention, ListOptions, Page } from '../../client/list';
import { filterOf, withFilter } from '../filter';
import { examples, wholeNumber } from '../options';
import { withSagas } from '../session';
import { table } from '../table';
import { report, time, warn } from '../terminal';

export function addList(program: Command): void {
  withFilter(program.command('list'))
    .description('list sagas, newest first')
    .option('--approval <name>', 'only those that wait for this approval')
    .option('--limit <number>', 'the size of a page', wholeNumber(1, 1000), 50)
    .option('--after <cursor>', 'the page after the one that printed this cursor')
    .addHelpText(
      'after',
      examples(
        'list --attention',
        'list --reason in-doubt --receiver stripe --from 2027-01-31',
        'list --saga order --status running --older-than 1h',
      ),
    )
    .action(({ approval, limit, after }: ListOptions, command: Command) =>
      withSagas(command, async (sagas, { flags: { json } }) => {
        const page = await sagas.list({ ...filterOf(command), approval, limit, after });
        report(json, page, json ? [] : await linesOf(page));
        if (page.next && !json) warn(`There are more. For the next page, add: --after ${page.next}`);
      }),
    );
}

async function linesOf({ sagas }: Page): Promise<string[]> {
  if (sagas.length === 0) return ['No saga matches.'];
  const columns = (['reason', 'step', 'receiver'] as const).filter((part) =>
    sagas.some(({ attention }) => attention.some((one) => one[part])),
  );
  const cell = (attention: ListedAttention[], part: keyof ListedAttention): string =>
    [...new Set(attention.flatMap((one) => one[part] ?? []))].join(', ');
  return table(
    ['WORKFLOW ID', 'STATUS', 'STARTED', ...columns.map((part) => part.toUpperCase())],
    sagas.map(({ workflowId, status, phase, startedAt, attention }) => [
      workflowId,
      status === phase ? status : `${status} (${phase})`,
      time(startedAt),
      ...columns.map((part) => cell(attention, part)),
    ]),
  );
}
