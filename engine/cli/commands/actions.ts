import { Option, type Command } from 'commander';
import type { Author } from '../../client/act';
import type { Sagas } from '../../client/connect';
import type { Performed } from '../../client/perform';
import type { Choice } from '../../client/plan';
import type { Reversal } from '../../client/reverse';
import { InvalidInput } from '../../core/errors';
import { isOnStep, type Action, type Seen } from '../../core/remedy';
import { actOnMany, readOutputs, type BulkOptions } from '../bulk';
import { EXIT } from '../exit';
import { filterOf, withFilter } from '../filter';
import { parseJson } from '../input';
import { duration, examples, instant } from '../options';
import { withSagas } from '../project';
import { report } from '../terminal';

interface ResolveOptions {
  landed?: true;
  notLanded?: true;
  output?: string;
  outputs?: string;
  steps?: string;
}

type Steps = { path: string | undefined };

const ID = ['<id>', 'a workflow id, or the key of any of its steps'] as const;

const DEFERRED =
  'An irreversible step, or a child that may make one, is unsettled: the saga is rolled back only if no such step lands.';
const UNFINISHED = 'It has not finished. See how it stands, and whether it needs a person, with show.';

/** Runs an action and says what came of it. */
function perform(command: Command, act: (sagas: Sagas) => Promise<Performed>, steps?: Steps) {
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
      if (acted.finished === false) process.exitCode = EXIT.unfinished;
    },
    steps,
  );
}

/** Lets the command take a filter in place of its target. */
function forOneOrMany(command: Command, target: 'key' | 'id'): Command {
  const what = target === 'key' ? "the step's key, as show prints it" : ID[1];
  command
    .argument(`[${target}]`, `${what}; or give a filter`)
    .option('--seen <hash>', 'as show prints it; refused if things have moved on since')
    .option('--yes', 'with a filter: do not ask for confirmation')
    .option('--dry-run', 'with a filter: only show what would be touched');
  return withFilter(command);
}

function onOneOrMany(command: Command, target: string | undefined, choice: Choice, steps?: Steps): Promise<void> {
  const options = command.opts<BulkOptions & Seen>();
  const { seen, by, why } = options;
  const filter = filterOf(command);
  const hasFilter = Object.keys(filter).length > 0;
  if (target === undefined) {
    if (!hasFilter)
      throw new InvalidInput(`Say what to ${choice.action}: one key or id, or a filter such as --reason.`);
    if (seen !== undefined) throw new InvalidInput('--seen goes with one key or id. With a filter, each has its own.');
    const use: Parameters<typeof withSagas>[1] = async (sagas, project) => {
      process.exitCode = await actOnMany(sagas, project, choice, filter, options);
    };
    return withSagas(command, use, steps);
  }
  if (hasFilter) throw new InvalidInput('Give one key or id, or a filter, and not both.');
  if (options.dryRun) throw new InvalidInput('--dry-run goes with a filter. To look at one saga, use show.');
  const { action, ...chosen } = choice;
  return perform(
    command,
    async (sagas) => {
      const id = isOnStep(action) ? target : (await sagas.find(target)).workflowId;
      return sagas.perform({ action, target: id, options: { seen, ...chosen } } as Action, { by, why });
    },
    steps,
  );
}

async function resolve(key: string | undefined, options: ResolveOptions, command: Command): Promise<void> {
  const { landed = false, notLanded } = options;
  if (!landed && !notLanded) throw new InvalidInput('Say what the receiver shows: --landed or --not-landed.');
  if (key === undefined && options.output !== undefined)
    throw new InvalidInput('Each effect has its own output. With a filter, give them in a file: --outputs.');
  if (key !== undefined && options.outputs !== undefined)
    throw new InvalidInput('--outputs goes with a filter. For one step, give --output.');
  const output = options.output === undefined ? undefined : parseJson(Buffer.from(options.output), '--output');
  const outputs = options.outputs === undefined ? undefined : await readOutputs(options.outputs);
  // Only outputs need the steps, so every other resolution works away from the project's code.
  const needsSteps = options.steps !== undefined || (key === undefined ? landed : output !== undefined);
  const choice = { action: 'resolve', landed, output, outputs } as const;
  return onOneOrMany(command, key, choice, needsSteps ? { path: options.steps } : undefined);
}

export function addActions(program: Command): void {
  const add = (name: string, description: string, ...usages: string[]): Command =>
    program
      .command(name)
      .description(description)
      .option('--by <name>', 'who decided (default: your user name)')
      .option('--why <reason>', 'kept with the action')
      .addHelpText('after', examples(...usages.map((usage) => `${name} ${usage}`)));

  forOneOrMany(
    add(
      'resolve',
      'say whether a step in doubt landed',
      `<key> --landed --output '{"paymentId":"pi_1"}'`,
      "<key> --not-landed --why 'not in the dashboard'",
      '--reason in-doubt --step chargeCard --landed --outputs found.jsonl',
    ),
    'key',
  )
    .option('--landed', 'the receiver has the effect')
    .addOption(new Option('--not-landed', 'the receiver does not have it').conflicts(['landed', 'output', 'outputs']))
    .option('--output <json>', "what the step would have returned; checked against the step's schema")
    .option('--outputs <path>', 'with a filter: a file with a line {"key":…,"output":…} for each step')
    .option('--steps <path>', 'the module that exports the steps (default: the config, else ./activities)')
    .action(resolve);

  for (const [action, description, why] of [
    ['retry', 'try a step or an undo afresh, under a new key', 'the account is open again'],
    ['skip', 'record that an effect was undone by hand, or may stay', 'refunded by hand'],
  ] as const) {
    forOneOrMany(
      add(action, description, `<key> --why '${why}'`, '--reason undo-refused --receiver stripe'),
      'key',
    ).action((key: string | undefined, _: object, command: Command) => onOneOrMany(command, key, { action }));
  }

  forOneOrMany(
    add(
      'resume',
      'carry on with a saga whose workflow was stopped, or that is quarantined',
      "order/A-17 --why 'terminated by mistake'",
      '--reason abandoned --saga order',
    ),
    'id',
  )
    .option('--afresh', 'run the body from its start, for a history that no longer replays')
    .option('--anyway', 'let a call go ahead that is held back by the effects which show names')
    .action((id: string | undefined, { afresh, anyway }: { afresh?: true; anyway?: true }, command: Command) =>
      onOneOrMany(command, id, { action: 'resume', afresh, anyway }),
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

  forOneOrMany(
    add(
      'acknowledge',
      'close a notice about the ledger, or give up a refused reversal',
      "ledger:lost-commits/1 --nothing-lost --why 'the replica was synchronous'",
      "--reason lost-commits --why 'the audit is clean'",
    ),
    'id',
  )
    .option('--nothing-lost', 'for a notice of lost commits: none was lost, so no saga needs recovery')
    .action((id: string | undefined, { nothingLost }: { nothingLost?: true }, command: Command) =>
      onOneOrMany(command, id, { action: 'acknowledge', nothingLost }),
    );

  const stopping = (name: string, description: string, why: string): Command =>
    forOneOrMany(add(name, description, `order/A-17 --why '${why}'`, '--saga order --reason stuck'), 'id');

  stopping('undo', 'give up on a saga in attention, and roll it back', 'the provider is gone')
    .option('--past-pivot', 'roll it back although it has passed its pivot')
    .action((id: string | undefined, { pastPivot }: { pastPivot?: true }, command: Command) =>
      onOneOrMany(command, id, { action: 'undo', pastPivot }),
    );

  stopping('cancel', 'stop a saga, and roll it back', 'the customer asked').action(
    (id: string | undefined, _: object, command: Command) => onOneOrMany(command, id, { action: 'cancel' }),
  );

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
