import type { Command } from 'commander';
import type { Description } from '../../client/describe';
import type { DescribeOptions } from '../../client/values';
import { missingFlags } from '../hints';
import { examples } from '../options';
import { withSagas } from '../session';
import { report } from '../terminal';
import { timeline } from '../timeline';

export function addShow(program: Command): void {
  program
    .command('show')
    .description('show what is in doubt, the commands that fix it, and the timeline')
    .argument('<id>', 'a workflow id, or the key of any of its steps')
    .option('--outputs', 'add the output of the saga and of each step')
    .option('--inputs', 'add their inputs')
    .addHelpText('after', examples('show order/A-17', 'show 3f2b8c1e-5a47-8d90-b1c2-7e6f5a4d3c2b'))
    .action((id: string, options: DescribeOptions, command: Command) =>
      withSagas(command, async (sagas, project) => {
        const handle = await sagas.find(id);
        const saga = withFlags(await handle.describe(options), missingFlags(project));
        report(project.flags.json, saga, timeline(saga, handle.uiUrl));
      }),
    );
}

/** Adds `flags` to every command in the description. */
const withFlags = (saga: Description, flags: string): Description => ({
  ...saga,
  attention: saga.attention.map((attention) => ({
    ...attention,
    remedies: attention.remedies.map((remedy) => ({ ...remedy, command: remedy.command + flags })),
  })),
  waits: saga.waits.map((wait) => ({ ...wait, commands: wait.commands?.map((command) => command + flags) })),
});
