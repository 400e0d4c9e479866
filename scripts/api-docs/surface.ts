// Finds the public names: what the entry points export, and the methods of the objects that their functions return.
import { readFileSync } from 'node:fs';
import { basename, relative, resolve } from 'node:path';
import ts from 'typescript';

// Not imported: the compiler would copy it into dist, where it would be taken for the package's own and break its paths.
const manifest = JSON.parse(readFileSync('package.json', 'utf8')) as { name: string; exports: Record<string, string> };

export interface ImportPath {
  /** Such as `stepkey/step`. */
  name: string;
  page: string;
  description: string;
  exports: ts.Symbol[];
}

export interface Entry {
  /** Such as `connect`, `sagas.start` or `Outcome`. */
  title: string;
  /** A method or a constant counts as a function. The fields of `options` are listed where a function takes them. */
  kind: 'function' | 'class' | 'type' | 'options';
  /** The first import path that has it. */
  path: ImportPath;
  symbol: ts.Symbol;
  node: ts.Declaration;
  description: string;
  example: string | undefined;
}

export interface Field {
  name: string;
  isOptional: boolean;
  description: string;
  /** Where several members of a union declare it, the declaration that has the comment. */
  node: ts.Declaration;
  /** The different types that it has in those members. */
  types: ts.Type[];
}

type Named = [title: string, symbol: ts.Symbol];

/** What the examples call an object, where that is not its type's name. */
const OBJECT_NAMES: Record<string, string> = { SagaHandle: 'handle', SagaWorker: 'worker' };

export const isOurs = (node: ts.Node): boolean => !node.getSourceFile().fileName.includes('/node_modules/');

export const membersOf = (type: ts.Type): ts.Type[] => (type.isUnion() ? type.types : [type]);

export const isAbsent = ({ flags }: ts.Type): boolean => !!(flags & (ts.TypeFlags.Never | ts.TypeFlags.Undefined));

export function problemAt(node: ts.Node, message: string): string {
  const file = node.getSourceFile();
  return `${relative('.', file.fileName)}:${file.getLineAndCharacterOfPosition(node.getStart()).line + 1}: ${message}`;
}

const commentOf = (node: ts.Node): string =>
  ts
    .getTextOfJSDocComment(ts.getJSDocCommentsAndTags(node).find(ts.isJSDoc)?.comment)
    ?.replace(/(?<!\n)\n(?!\n)/g, ' ') ?? '';

const exampleOf = (node: ts.Node): string | undefined =>
  ts.getTextOfJSDocComment(ts.getJSDocTags(node).find(({ tagName }) => tagName.text === 'example')?.comment);

function compilerOptions(): ts.CompilerOptions {
  const config = ts.readJsonConfigFile(resolve('tsconfig.json'), ts.sys.readFile);
  return ts.parseJsonSourceFileConfigFileContent(config, ts.sys, resolve(), {}, config.fileName).options;
}

export class Surface {
  readonly program: ts.Program;
  readonly checker: ts.TypeChecker;
  readonly paths: ImportPath[];
  readonly entries = new Map<ts.Symbol, Entry>();

  constructor() {
    const entryPoints = Object.entries(manifest.exports)
      .filter(([, built]) => built.endsWith('.js'))
      .map(([path, built]) => ({ name: manifest.name + path.slice(1), stem: basename(built, '.js') }));
    const sourceOf = (stem: string): string => resolve(`engine/entry/${stem}.ts`);
    this.program = ts.createProgram(
      entryPoints.map(({ stem }) => sourceOf(stem)),
      compilerOptions(),
    );
    this.checker = this.program.getTypeChecker();
    this.paths = entryPoints.map(({ name, stem }) => {
      const file = this.program.getSourceFile(sourceOf(stem)) as ts.SourceFile;
      const exports = this.checker.getExportsOfModule(this.symbolAt(file)).map((symbol) => this.original(symbol));
      return { name, page: `${stem}.md`, description: commentOf(file.statements[0] as ts.Statement), exports };
    });
    for (const path of this.paths) for (const symbol of path.exports) this.addAll([[symbol.name, symbol]], path);
  }

  symbolAt(node: ts.Node): ts.Symbol {
    return this.original(this.checker.getSymbolAtLocation(node) as ts.Symbol);
  }

  /** Of overloads, the first. */
  signatureOf(symbol: ts.Symbol): ts.Signature | undefined {
    const type = this.checker.getTypeOfSymbol(symbol);
    return type.getCallSignatures()[0] ?? type.getConstructSignatures()[0];
  }

  /** The fields of a type, or of any member of a union. Public methods are left out, since each has an entry. */
  fieldsOf(type: ts.Type): Field[] {
    const { checker } = this;
    const members = membersOf(checker.getBaseConstraintOfType(type) ?? type).filter(
      ({ flags }) => flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection),
    );
    const names = new Set(members.flatMap((member) => member.getApparentProperties().map(({ name }) => name)));
    return [...names].flatMap((name) => {
      const symbols = members.flatMap((member) => checker.getPropertyOfType(member, name) ?? []);
      // A member of a union rules a field out by giving it the type `never` or `undefined`.
      const types = symbols.map((symbol) => checker.getTypeOfSymbol(symbol));
      const nodes = symbols.flatMap((symbol, at) =>
        types[at] && isAbsent(types[at]) ? [] : (symbol.declarations ?? []),
      );
      const node = nodes.find(commentOf) ?? nodes[0];
      if (!node || this.program.isSourceFileDefaultLibrary(node.getSourceFile())) return [];
      if (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Override) return [];
      if (this.entries.has(this.symbolAt(ts.getNameOfDeclaration(node) as ts.Node))) return [];
      const isOptional =
        symbols.length < members.length || symbols.some(({ flags }) => flags & ts.SymbolFlags.Optional);
      return { name, isOptional, description: commentOf(node), node, types: [...new Set(types)] };
    });
  }

  private original(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  /** Adds the names, and after them the methods of what they return, so that each object's methods stay together. */
  private addAll(names: Named[], path: ImportPath): void {
    const fresh = names.filter(([, symbol]) => !this.entries.has(symbol));
    for (const [title, symbol] of fresh) {
      const node = symbol.declarations?.[0] as ts.Declaration;
      const comments = { description: commentOf(node), example: exampleOf(node) };
      this.entries.set(symbol, { title, kind: kindOf(symbol), path, symbol, node, ...comments });
    }
    for (const [, symbol] of fresh) {
      const result = kindOf(symbol) === 'function' && this.signatureOf(symbol)?.getReturnType();
      if (result) this.addAll(this.methodsOf(this.checker.getAwaitedType(result) ?? result), path);
    }
  }

  private methodsOf(object: ts.Type): Named[] {
    return object.getProperties().flatMap(({ declarations: [method] = [] }): Named[] => {
      if (!method || !isOurs(method) || !ts.isMethodSignature(method) || !ts.isInterfaceDeclaration(method.parent))
        return [];
      const owner = method.parent.name;
      // The methods of a config are the user's own callbacks.
      if (kindOf(this.symbolAt(owner)) === 'options') return [];
      const name = OBJECT_NAMES[owner.text] ?? owner.text.replace(/^./, (first) => first.toLowerCase());
      return [[`${name}.${method.name.getText()}`, this.symbolAt(method.name)]];
    });
  }
}

function kindOf({ flags, name }: ts.Symbol): Entry['kind'] {
  if (flags & ts.SymbolFlags.Class) return 'class';
  if (flags & ts.SymbolFlags.Value) return 'function';
  return /(Options|Definition|Config)$/.test(name) ? 'options' : 'type';
}
