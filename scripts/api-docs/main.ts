// Writes docs/reference/api/ from the doc comments of the public names. With --check it writes nothing, and fails if a
// page is stale, a description or an example is missing, or an example does not compile.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';
import { compileErrors } from './examples';
import { pagesOf } from './pages';
import { type Entry, problemAt, Surface } from './surface';

const FOLDER = 'docs/reference/api';

function omissions({ title, kind, node, description, example }: Entry): string[] {
  return [
    ...(description || kind === 'options' ? [] : [problemAt(node, `${title} has no description.`)]),
    ...(example || kind !== 'function' ? [] : [problemAt(node, `${title} has no @example.`)]),
  ];
}

function stalePages(pages: Map<string, string>): string[] {
  const found = existsSync(FOLDER) ? readdirSync(FOLDER).map((name) => join(FOLDER, name)) : [];
  return [...new Set([...pages.keys(), ...found])]
    .filter((path) => !found.includes(path) || readFileSync(path, 'utf8') !== pages.get(path))
    .map((path) => `${path} is out of date. Run: npm run docs:api`);
}

async function main(): Promise<void> {
  const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;
  const surface = new Surface();
  const pages = new Map<string, string>();
  for (const [name, text] of pagesOf(surface)) {
    const filepath = join(FOLDER, name);
    pages.set(filepath, await format(text, { ...(await resolveConfig(filepath)), filepath }));
  }

  if (!check) {
    rmSync(FOLDER, { recursive: true, force: true });
    mkdirSync(FOLDER, { recursive: true });
    for (const [path, text] of pages) writeFileSync(path, text);
    return console.log(`Wrote ${pages.size} pages to ${FOLDER}.`);
  }

  const entries = [...surface.entries.values()];
  const undescribed = surface.paths.filter(({ description }) => !description);
  const problems = [
    ...undescribed.map(({ name }) => `The entry point of ${name} must begin with a doc comment.`),
    ...entries.flatMap(omissions),
    ...compileErrors(surface),
    ...stalePages(pages),
  ];
  const examples = entries.filter(({ example }) => example).length;
  console.log(
    [...problems, `${entries.length} API entries, ${examples} examples, ${problems.length} problems.`].join('\n'),
  );
  process.exitCode = problems.length > 0 ? 1 : 0;
}

void main();
