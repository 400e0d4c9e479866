// Compiles each example as a module of its own, with the public values and those of example-names.ts as globals.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import ts from 'typescript';
import { problemAt, type Surface } from './surface';

const NAMES = './scripts/api-docs/example-names';

/** Declares as globals the public values, and all that example-names.ts exports. */
function globalsOf({ paths, entries }: Surface): string {
  const declare = (name: string, from: string): string => `const ${name}: typeof import('${from}').${name};`;
  const own = paths.flatMap((path) =>
    path.exports
      .filter((symbol) => symbol.flags & ts.SymbolFlags.Value && entries.get(symbol)?.path === path)
      .map(({ name }) => declare(name, path.name)),
  );
  const shared = [...readFileSync(`${NAMES}.ts`, 'utf8').matchAll(/^export (?:declare )?(\w+) (\w+)/gm)].map(
    ([, keyword, name = '']) =>
      ['type', 'interface'].includes(keyword ?? '')
        ? `type ${name} = import('${NAMES}').${name};`
        : declare(name, NAMES),
  );
  return `declare global { ${[...own, ...shared].join('\n')} }\nexport {};`;
}

export function compileErrors(surface: Surface): string[] {
  // As ES modules, so that they can await at the top level.
  const examples = new Map(
    [...surface.entries.values()]
      .filter(({ example }) => example)
      .map((entry, at) => [resolve(`example-${at}.mts`), entry]),
  );
  const globals = resolve('example-globals.ts');
  const options = { ...surface.program.getCompilerOptions(), declaration: false };
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => {
    if (path === globals) return globalsOf(surface);
    return examples.get(path)?.example ?? ts.sys.readFile(path);
  };
  const { getSourceFile } = host;
  host.getSourceFile = (path, ...rest) => surface.program.getSourceFile(path) ?? getSourceFile(path, ...rest);
  const program = ts.createProgram([globals, ...examples.keys()], options, host);

  function errorsIn(path: string): string[] {
    const file = program.getSourceFile(path);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(({ messageText }) =>
      ts.flattenDiagnosticMessageText(messageText, '\n'),
    );
  }

  return [
    // A name whose declaration is wrong would be `any`, and so let every example that uses it pass.
    ...[globals, resolve(`${NAMES}.ts`)].flatMap(errorsIn).map((error) => `${NAMES}.ts: ${error}`),
    ...[...examples].flatMap(([path, { node, title }]) =>
      errorsIn(path).map((error) => problemAt(node, `The example of ${title} does not compile: ${error}`)),
    ),
  ];
}
