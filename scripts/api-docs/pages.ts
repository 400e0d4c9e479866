// Lays out a page for each import path. A field is described once, and any later entry that has it links there.
import { slug } from 'github-slugger';
import ts from 'typescript';
import { type Entry, type Field, type ImportPath, isOurs, type Surface } from './surface';
import { TypeText } from './type-text';

const NOTICE = '<!-- Written by `npm run docs:api`. Edit the doc comments in engine/ instead. -->';
const HEADINGS = { function: 'Functions', class: 'Errors', type: 'Types' };
/** The most fields of another package's type that are named one by one. */
const MOST_NAMED = 8;

/** A longer type says less than its field's description does. */
const LONGEST_TYPE = 140;
/** In a description, these more often mean an option than the function. */
const NOT_LINKED = ['undo', 'approval'];

const code = (text: string): string => `\`${text}\``;
const paragraphs = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n');

export function pagesOf(surface: Surface): Map<string, string> {
  const homes = new Map<ts.Node, Entry>();
  const pages = surface.paths.map((path) => [path.page, new Page(surface, path, homes).text()] as const);
  return new Map([['README.md', indexOf(surface.paths)], ...pages]);
}

const indexOf = (paths: ImportPath[]): string =>
  paragraphs(
    '# API reference',
    NOTICE,
    paths.map(({ name, page, description }) => `- [${code(name)}](${page}): ${description}`).join('\n'),
    'The [glossary](../../start/concepts.md#glossary) explains the terms. Signatures leave out their type parameters, ' +
      'and `{ a, b }` stands for an object with those fields. The examples leave out their imports, and share ' +
      '[a few declared names](../../../scripts/api-docs/example-names.ts), such as an `order` saga and its `steps`.',
  );

class Page {
  private readonly entries: Entry[];

  constructor(
    private readonly surface: Surface,
    private readonly path: ImportPath,
    /** For each field that has been described, the entry that did so. */
    private readonly homes: Map<ts.Node, Entry>,
  ) {
    this.entries = [...surface.entries.values()].filter(({ kind }) => kind !== 'options');
  }

  text(): string {
    const { path } = this;
    const own = this.entries.filter((entry) => entry.path === path);
    const shared = this.entries.filter((entry) => entry.path !== path && path.exports.includes(entry.symbol));
    const functions = own.filter(({ kind }) => kind === 'function');
    const sections = Object.entries(HEADINGS).flatMap(([kind, heading]) => {
      const entries = own.filter((entry) => entry.kind === kind);
      if (kind === 'type') entries.sort((a, b) => a.title.localeCompare(b.title, 'en'));
      return entries.length > 0 ? [`## ${heading}`, ...entries.map((entry) => this.entry(entry))] : [];
    });
    return paragraphs(
      `# ${code(path.name)}`,
      NOTICE,
      `${path.description} This page is part of the [API reference](README.md).`,
      functions.length > 3 && this.links(functions),
      shared.length > 0 && `It also exports ${this.links(shared)}.`,
      ...sections,
    );
  }

  private entry(entry: Entry): string {
    const types = new TypeText(this.surface);
    const [signature, ...details] = entry.kind === 'function' ? this.call(entry, types) : this.shape(entry, types);
    const mentioned = [...types.mentioned].filter(
      (other) => other !== entry && other.kind !== 'options' && !entry.description.includes(code(other.title)),
    );
    return paragraphs(
      `### ${code(entry.title)}`,
      signature && code(signature),
      this.linked(entry.description, entry) + (mentioned.length > 0 ? ` Types: ${this.links(mentioned)}.` : ''),
      ...details,
      entry.example && `\`\`\`ts\n${entry.example}\n\`\`\``,
    );
  }

  /** The signature, and then the fields of each parameter that is a set of options. */
  private call(entry: Entry, types: TypeText): (string | undefined)[] {
    const { checker } = this.surface;
    const declaration = this.surface.signatureOf(entry.symbol)?.getDeclaration();
    // A constant, even one that Temporal can call, has no signature for users.
    if (!declaration || ts.isCallSignatureDeclaration(declaration)) return [];
    const lists: string[] = [];
    const parameters = declaration.parameters.map((parameter) => {
      const name = ts.isIdentifier(parameter.name) ? parameter.name.text : 'options';
      const label = name + (checker.isOptionalParameter(parameter) ? '?' : '');
      if (parameter.initializer && ts.isStringLiteral(parameter.initializer))
        return `${name} = ${parameter.initializer.getText()}`;
      const type = checker.getTypeAtLocation(parameter.type ?? parameter);
      const fields = this.surface.fieldsOf(type);
      if (!fields.some((field) => field.description && isOurs(field.node) && !this.typeThatHas(field)))
        return `${label}: ${parameter.type ? types.of(parameter.type) : checker.typeToString(type)}`;
      fields.sort((a, b) => Number(a.isOptional) - Number(b.isOptional));
      lists.push(`${code(name)}${this.typeNamesOf(parameter)}:`, this.list(fields, entry, types));
      return label;
    });
    const result = declaration.type ? `: ${types.of(declaration.type)}` : '';
    return [`${entry.kind === 'class' ? 'new ' : ''}${entry.title}(${parameters.join(', ')})${result}`, ...lists];
  }

  private shape(entry: Entry, types: TypeText): (string | undefined)[] {
    const { node } = entry;
    const fields = this.surface.fieldsOf(this.surface.checker.getDeclaredTypeOfSymbol(entry.symbol));
    if (ts.isTypeAliasDeclaration(node) && (ts.isUnionTypeNode(node.type) || !fields.some(({ node }) => isOurs(node))))
      return [types.ofAlias(node)];
    // An error has an example if users are meant to throw it.
    const [constructor] = entry.kind === 'class' && entry.example ? this.call(entry, types) : [];
    return [constructor, this.list(fields, entry, types)];
  }

  private list(fields: Field[], entry: Entry, types: TypeText): string {
    const lines: string[] = [];
    const elsewhere = new Map<string, string[]>();
    for (const field of fields) {
      const home = this.typeThatHas(field) ?? this.homes.get(field.node) ?? entry;
      const place = isOurs(field.node) ? home !== entry && this.link(home) : foreignOwnerOf(field);
      if (place) elsewhere.set(place, [...(elsewhere.get(place) ?? []), field.name]);
      else lines.push(...this.item(field, entry, types));
    }
    // Sorted, because the compiler's order for a `Pick` or an `Omit` can change with an unrelated edit.
    for (const [place, names] of [...elsewhere].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const isWhole = !place.startsWith('[') && names.length > MOST_NAMED;
      lines.push(
        isWhole ? `- The other fields of ${place}.` : `- ${names.sort().map(code).join(', ')}, as in ${place}.`,
      );
    }
    return lines.join('\n');
  }

  private item(field: Field, entry: Entry, types: TypeText): string[] {
    this.homes.set(field.node, entry);
    const isInside = ({ node }: Field): boolean => !!ts.findAncestor(node, (parent) => parent === field.node);
    const inner = field.types.flatMap((type) => this.surface.fieldsOf(type)).filter(isInside);
    const nested = inner.some(({ description }) => description) ? inner : [];
    const type = nested.length > 0 ? '' : types.ofField(field);
    const isShown = type && (type.length <= LONGEST_TYPE || !field.description);
    const head = field.name + (field.isOptional ? '?' : '') + (isShown ? `: ${type}` : '');
    return [
      `-  ${code(head)}${field.description && ` — ${this.linked(field.description, entry)}`}`,
      ...nested.flatMap((one) => this.item(one, entry, types)).map((line) => `  ${line}`),
    ];
  }

  /** The public type that declares a field, if that type has an entry. */
  private typeThatHas({ node }: Field): Entry | undefined {
    const statement = ts.findAncestor(node, ({ parent }) => ts.isSourceFile(parent));
    const entry = this.entries.find((one) => one.kind !== 'function' && one.node === statement);
    // Options that are written out in a method's signature belong to that method.
    return ts.findAncestor(node.parent, ts.isMethodSignature) ? undefined : entry;
  }

  /** The names under which a parameter's options can be imported. */
  private typeNamesOf({ type }: ts.ParameterDeclaration): string {
    const words = new Set(type?.getText().match(/\w+/g));
    const names = this.path.exports
      .filter((symbol) => this.surface.entries.get(symbol)?.kind === 'options' && words.has(symbol.name))
      .map(({ name }) => code(name));
    return names.length > 0 ? ` (${names.join(', ')})` : '';
  }

  /** Links the public names in a text. */
  private linked(text: string, from: Entry): string {
    return text.replace(/`([\w.]+)`/g, (asWritten, title: string) => {
      const entry = this.entries.find((one) => one.title === title && one !== from);
      return entry && !NOT_LINKED.includes(title) ? this.link(entry) : asWritten;
    });
  }

  private link({ title, path }: Entry): string {
    return `[${code(title)}](${path === this.path ? '' : path.page}#${slug(title)})`;
  }

  private links(entries: Entry[]): string {
    return entries.map((entry) => this.link(entry)).join(', ');
  }
}

function foreignOwnerOf({ node }: Field): string {
  const [, from = ''] = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(node.getSourceFile().fileName) ?? [];
  return `${code(ts.findAncestor(node, ts.isInterfaceDeclaration)?.name.text ?? 'the options')} from ${code(from)}`;
}
