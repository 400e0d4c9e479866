import type { Command } from 'commander';
import type { Description } from '../../client/describe';
import type { DescribeOptions } from '../../client/values';
import type { Remedy } from '../../core/remedy';
import { withFlagsIn } from '../hints';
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
        const saga = withFlags(await handle.describe(options));
        report(project.flags.json, saga, timeline(saga, handle.uiUrl));
      }),
    );
}

/** Completes every command in the description. */
function withFlags(saga: Description): Description {
  const whole = (remedy: Remedy): Remedy => ({ ...remedy, command: withFlagsIn(remedy.command) });
  return {
    ...saga,
    attention: saga.attention.map((attention) => ({
      ...attention,
      message: withFlagsIn(attention.message),
      remedies: attention.remedies.map(whole),
    })),
    waits: saga.waits.map((wait) => {
      const remedies = wait.remedies?.map(whole);
      return { ...wait, remedies, commands: remedies?.map(({ command }) => command) };
    }),
  };
}
