import { type Command, Option } from 'commander';
import type { Acted, Author } from '../../client/act';
import type { Sagas } from '../../client/connect';
import type { Reversal } from '../../client/reverse';
import { InvalidInput } from '../../core/errors';
import { parseJson } from '../json';
import { duration, examples, instant } from '../options';
import { withSagas } from '../session';
import { report } from '../terminal';

interface ResolveOptions extends Author {
  landed?: true;
  notLanded?: true;
  output?: string;
  seen?: string;
  steps?: string;
}

const ID = ['<id>', 'a workflow id, or the key of any of its steps'] as const;
const KEY = ['<key>', "the step's key, as show prints it"] as const;
const SEEN = ['--seen <mark>', 'as show prints it; refused if the step has moved on since'] as const;

const DEFERRED = 'An irreversible step is unsettled: the saga is rolled back only if that step does not land.';
const UNFINISHED = 'Its undos have not finished. Workers carry on with them, and show says how they stand.';

/** Runs an action and says what came of it. */
function perform(
  command: Command,
  act: (sagas: Sagas) => Promise<Acted & { deferred?: boolean; finished?: boolean }>,
  steps?: { path: string | undefined },
) {
  return withSagas(
    command,
    async (sagas, { flags: { json } }) => {
      const acted = await act(sagas);
      const result = acted.repeated ? 'was done before, and nothing changed' : 'is recorded';
      report(json, acted, [
        `${acted.workflowId}: ${command.name()} ${result}.`,
        ...(acted.deferred ? [DEFERRED] : []),
        ...(acted.finished === false ? [UNFINISHED] : []),
      ]);
    },
    steps,
  );
}

function resolve(key: string, options: ResolveOptions, command: Command): Promise<void> {
  const { landed = false, notLanded, seen, by, why } = options;
  if (!landed && !notLanded) throw new InvalidInput('Say what the receiver shows: --landed or --not-landed.');
  const output = options.output === undefined ? undefined : parseJson(Buffer.from(options.output), '--output');
  // Only an output needs the steps, so every other resolution works away from the project's code.
  const steps = options.steps === undefined && output === undefined ? undefined : { path: options.steps };
  return perform(command, (sagas) => sagas.resolve(key, { landed, output, seen, by, why }), steps);
}

export function addActions(program: Command): void {
  const add = (name: string, description: string, ...usages: string[]): Command =>
    program
      .command(name)
      .description(description)
      .option('--by <name>', 'who decided (default: your user name)')
      .option('--why <reason>', 'kept with the action')
      .addHelpText('after', examples(...usages.map((usage) => `${name} ${usage}`)));

  add(
    'resolve',
    'say whether a step in doubt landed',
    `<key> --landed --output '{"paymentId":"pi_1"}'`,
    "<key> --not-landed --why 'not in the dashboard'",
  )
    .argument(...KEY)
    .option('--landed', 'the receiver has the effect')
    .addOption(new Option('--not-landed', 'the receiver does not have it').conflicts(['landed', 'output']))
    .option('--output <json>', "what the step would have returned; checked against the step's schema")
    .option(...SEEN)
    .option('--steps <path>', 'the module that exports the steps (default: the config, else ./activities)')
    .action(resolve);

  add('retry', 'try a step or an undo afresh, under a new key', "<key> --why 'the account is open again'")
    .argument(...KEY)
    .option(...SEEN)
    .action((key: string, author: Author, command: Command) => perform(command, (sagas) => sagas.retry(key, author)));

  add('skip', 'record that an effect was undone by hand, or may stay', "<key> --why 'refunded by hand'")
    .argument(...KEY)
    .action((key: string, author: Author, command: Command) => perform(command, (sagas) => sagas.skip(key, author)));

  add('resume', 'carry on with a saga whose workflow was stopped', "order/A-17 --why 'terminated by mistake'")
    .argument(...ID)
    .option('--afresh', 'run the body from its start, for a history that no longer replays')
    .option('--anyway', 'let a call go ahead that is held back by the effects which show names')
    .action((id: string, author: Author, command: Command) =>
      perform(command, async (sagas) => (await sagas.find(id)).resume(author)),
    );

  add(
    'reverse',
    'undo the effects of a completed saga, or one of them',
    "trip/T-1 --step bookHotel --why 'the hotel closed'",
  )
    .argument(...ID)
    .option('--step <name>', 'only the call of this step (default: every call that has an undo)')
    .option('--id <id>', 'the id of that call')
    .option('--wait <duration>', 'how long to wait for the undos (default: 10s)', duration)
    .action((id: string, options: Reversal, command: Command) =>
      perform(command, async (sagas) => (await sagas.find(id)).reverse(options)),
    );

  add('move', 'carry on from another task queue, when nobody polls its own', 'order/A-17 --to orders')
    .argument(...ID)
    .requiredOption('--to <queue>', 'a task queue that a worker polls')
    .action((id: string, options: Author & { to: string }, command: Command) =>
      perform(command, async (sagas) => (await sagas.find(id)).move(options.to, options)),
    );

  add('restored', 'say that the ledger was restored, and may have lost commits', '--since 2027-01-31T02:00:00Z')
    .requiredOption('--since <time>', 'when the backup was taken, or earlier', instant)
    .option('--careful-for <duration>', 'how long steps look before they first send (default: 24h)', duration)
    .action((restore: Author & { since: Date }, command: Command) =>
      perform(command, (sagas) => sagas.declareRestore(restore)),
    );

  add('acknowledge', 'close a notice about the ledger', "ledger:lost-commits/1 --why 'the replica was synchronous'")
    .argument('<id>', "the notice's id, as list prints it")
    .action((id: string, author: Author, command: Command) =>
      perform(command, async (sagas) => (await sagas.find(id)).acknowledge(author)),
    );

  for (const [name, description, why] of [
    ['undo', 'give up on a saga in attention, and roll it back', 'the provider is gone'],
    ['cancel', 'stop a saga, and roll it back', 'the customer asked'],
  ] as const) {
    add(name, description, `order/A-17 --why '${why}'`)
      .argument(...ID)
      .action((id: string, author: Author, command: Command) =>
        perform(command, async (sagas) => (await sagas.find(id))[name](author)),
      );
  }

  for (const [name, description] of [
    ['approve', 'say yes to an approval'],
    ['reject', 'say no to an approval'],
  ] as const) {
    add(name, description, 'order/A-17 large-order --fingerprint <hash> --by on-call')
      .argument(...ID)
      .argument('<approval>', "the approval's name")
      .requiredOption('--fingerprint <hash>', 'of the details that you saw, as show prints it')
      .action((id: string, approval: string, shown: Author & { fingerprint: string }, command: Command) =>
        perform(command, async (sagas) => (await sagas.find(id))[name](approval, shown)),
      );
  }
}
