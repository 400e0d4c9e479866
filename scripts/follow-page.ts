// Does what a page of the docs tells its reader to do, and checks that the reader would see what the page shows.
//
//   ```ts           is saved under the name in its first line, which is a comment.
//   ```sh           is run and must succeed. With `exits=N` it must end with that code.
//   ```sh stays-up  is left running once it has printed its output.
//   ```text         is the whole output of the commands before it. `…` is any text, and on a line of its own, any lines.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { type Child, supervise } from '../engine/dev/supervise';

interface Block {
  /** What follows the opening fence. */
  info: string;
  content: string;
}

interface Commands {
  exits?: number;
  shows?: string | undefined;
}

export const blocksOf = (page: string): Block[] =>
  new MarkdownIt().parse(readFileSync(page, 'utf8'), {}).filter(({ type }) => type === 'fence');

function matches(output: string, shown: string): boolean {
  const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const lines = shown.trimEnd().split('\n');
  const pattern = lines.map((line) => (line === '…' ? '(.*\\n)*?' : `${line.split('…').map(literal).join('.*')}\\n`));
  return new RegExp(`^${pattern.join('')}$`).test(output);
}

async function launch(cwd: string, commands: string, exits: number, onOutput: (output: string) => void) {
  console.log(commands.trimEnd().replace(/^/gm, '$ '));
  let output = '';
  return supervise('bash', ['-c', `(set -e\n${commands}\n) 2>&1; test $? = ${exits}`], {
    cwd,
    env: { FORCE_COLOR: undefined },
    log: (line) => onOutput((output += `${line.trimEnd()}\n`)),
  });
}

/** Runs shell commands to their end, and gives their output. */
export async function run(cwd: string, commands: string, { exits = 0, shows }: Commands = {}): Promise<string> {
  let output = '';
  const child = await launch(cwd, commands, exits, (soFar) => (output = soFar));
  assert(!(await child.exited), `${commands}\ndid not exit with ${exits}:\n${output}`);
  assert(!shows || matches(output, shows), `${commands}\nshould print:\n${shows}\nbut printed:\n${output}`);
  return output;
}

async function leaveRunning(cwd: string, commands: string, shows: string): Promise<Child> {
  let onShown: () => void;
  const shown = new Promise<undefined>((resolve) => (onShown = () => resolve(undefined)));
  const child = await launch(cwd, commands, 0, (output) => matches(output, shows) && onShown());
  const ended = await Promise.race([shown, child.exited.then((error) => error?.message ?? 'It ended.')]);
  assert(!ended, `${commands}\nshould stay up, and print:\n${shows}\n${ended}`);
  return child;
}

async function pressCtrlC(child: Child): Promise<void> {
  // A terminal signals the whole process group.
  process.kill(-child.pid, 'SIGINT');
  await child.exited;
}

export async function follow(blocks: Block[], cwd: string): Promise<void> {
  const running: Child[] = [];
  try {
    for (const [index, { info, content }] of blocks.entries()) {
      const next = blocks[index + 1];
      const shows = next?.info === 'text' ? next.content : undefined;
      const file = info === 'ts' && /^\/\/ (\S+)\n/.exec(content)?.[1];
      const shell = /^sh(?: exits=(\d+))?$/.exec(info);

      if (file) writeFileSync(join(cwd, file), content);
      else if (shell) await run(cwd, content, { exits: Number(shell[1] ?? 0), shows });
      else if (info === 'sh stays-up' && shows) running.push(await leaveRunning(cwd, content, shows));
      else
        assert(info === 'text' && blocks[index - 1]?.info.startsWith('sh'), `Nothing checks this block:\n${content}`);
    }
  } finally {
    await Promise.allSettled(running.map(pressCtrlC));
  }
}
