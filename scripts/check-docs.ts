// Compiles every ```ts block of the docs as a file of its own at the repository root, follows the pages' links, and
// compares the reference with the code.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import Slugger from 'github-slugger';
import MarkdownIt from 'markdown-it';
import ts from 'typescript';
import { referenceProblems } from './check-reference';

const filesUnder = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((path) => join(folder, path));

const markdown = new MarkdownIt();
const pages = new Map(
  [...readdirSync('.'), ...['docs', 'examples', 'simulators'].flatMap(filesUnder)]
    .filter((path) => path.endsWith('.md'))
    .map((path) => [path, markdown.parse(readFileSync(path, 'utf8'), {})]),
);

// These are compiled elsewhere: the tutorial's files in a real project, and the API's examples by their generator.
const COMPILED_ELSEWHERE = ['docs/start/tutorial.md', 'docs/reference/api/'];
const toCompile = [...pages].filter(([page]) => !COMPILED_ELSEWHERE.some((path) => page.startsWith(path)));

const blocks = toCompile.flatMap(([page, tokens]) =>
  tokens
    .filter(({ type, info }) => type === 'fence' && /^(ts|typescript)\b/.test(info))
    .map(({ content, map }) => ({ page, content, firstLine: (map?.[0] ?? 0) + 2 })),
);

function compileErrors(): string[] {
  const files = new Map(blocks.map((block, index) => [resolve(`docs-block-${index}.ts`), block]));
  const config = ts.readJsonConfigFile(resolve('tsconfig.json'), ts.sys.readFile);
  const { options } = ts.parseJsonSourceFileConfigFileContent(config, ts.sys, resolve(), {}, config.fileName);
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => files.get(path)?.content ?? ts.sys.readFile(path);
  const program = ts.createProgram([...files.keys()], options, host);

  return [...files].flatMap(([path, { page, firstLine }]) => {
    const file = program.getSourceFile(path) as ts.SourceFile;
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map((error) => {
      const { line } = file.getLineAndCharacterOfPosition(error.start ?? 0);
      return `${page}:${firstLine + line}: ${ts.flattenDiagnosticMessageText(error.messageText, '\n')}`;
    });
  });
}

function anchorsOf(page: string): string[] {
  const slugger = new Slugger();
  return (pages.get(page) ?? [])
    .filter((_, index, tokens) => tokens[index - 1]?.type === 'heading_open')
    .map(({ children }) => slugger.slug(children?.map(({ content }) => content).join('') ?? ''));
}

function leadsSomewhere(page: string, link: string): boolean {
  const [path, anchor] = decodeURI(link).split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(target) && (!anchor || !pages.has(target) || anchorsOf(target).includes(anchor));
}

function brokenLinks(): string[] {
  return [...pages].flatMap(([page, tokens]) => {
    let line = 0;
    return tokens.flatMap(({ children, map }) => {
      // A table's cell has no line of its own, but its row has.
      if (map) line = map[0] + 1;
      return (children ?? [])
        .map((token) => String(token.attrGet('href') ?? token.attrGet('src') ?? ''))
        .filter((link) => link && !URL.canParse(link) && !leadsSomewhere(page, link))
        .map((link) => `${page}:${line}: The link to ${link} leads nowhere.`);
    });
  });
}

/** A link or its definition that Markdown does not recognise is shown as it was typed, and is no link to follow. */
function linksShownAsText(): string[] {
  return [...pages].flatMap(([page, tokens]) =>
    tokens
      .flatMap(({ children }) => children ?? [])
      .filter(({ type, content }) => type === 'text' && /\]\(|\]: \S+\//.test(content))
      .map(({ content }) => `${page}: This is shown as text, and not as a link: ${content}`),
  );
}

const problems = [...compileErrors(), ...brokenLinks(), ...linksShownAsText(), ...referenceProblems()];
console.log(
  [...problems, `${pages.size} pages, ${blocks.length} code blocks, ${problems.length} problems.`].join('\n'),
);
process.exitCode = problems.length > 0 ? 1 : 0;
