// Prints a type on one line, as its source has it. A name that users cannot import is replaced by what it stands for.
import ts from 'typescript';
import { type Entry, type Field, isAbsent, isOurs, membersOf, type Surface } from './surface';

/** The type arguments of the alias that is being replaced. */
type Arguments = Map<string, string>;

export class TypeText {
  /** The public names that it has printed. */
  readonly mentioned = new Set<Entry>();

  constructor(private readonly surface: Surface) {}

  of(node: ts.Node, given: Arguments = new Map()): string {
    if (ts.isTypeReferenceNode(node)) return given.get(node.getText()) ?? this.reference(node, given);
    if (ts.isUnionTypeNode(node)) {
      const isOptional = ts.isPropertySignature(node.parent) && !!node.parent.questionToken;
      const members = node.types.filter(({ kind }) => !isOptional || kind !== ts.SyntaxKind.UndefinedKeyword);
      return members.map((member) => this.of(member, given)).join(' | ');
    }
    if (this.looksIntoHidden(node)) return this.literals([this.surface.checker.getTypeAtLocation(node)]) ?? 'object';
    if (ts.isTypeLiteralNode(node))
      return `{ ${node.members.map((member) => this.of(member, given).replace(/;$/, '')).join('; ')} }`;
    if (ts.isFunctionTypeNode(node)) return this.functionType(node, given);

    let [text, end] = ['', node.getStart()];
    const source = node.getSourceFile().text;
    node.forEachChild((child) => {
      const part = this.of(child, given);
      const needsBrackets = ts.isArrayTypeNode(node) && ts.isTypeReferenceNode(child) && / [|&] /.test(part);
      text += source.slice(end, child.getStart()) + (needsBrackets ? `(${part})` : part);
      end = child.end;
    });
    return (text + source.slice(end, node.end)).replace(/\s+/g, ' ').replace(/(?<=[(<]) | (?=\)|>$)/g, '');
  }

  ofField({ node, types }: Field): string {
    if (ts.isMethodSignature(node)) return this.functionType(node);
    // A field that tells the members of a union apart has a different value in each.
    const declared = (node as ts.PropertySignature).type as ts.TypeNode;
    const varies = types.length > 1 || this.surface.checker.getTypeAtLocation(declared).isTypeParameter();
    const values = varies ? this.literals(types) : undefined;
    return values ?? this.of(declared).replace(/^\((.*)\)$/, '$1');
  }

  /** What a type alias stands for, unless that takes type-level code to say. */
  ofAlias({ type }: ts.TypeAliasDeclaration, given?: Arguments): string | undefined {
    if (ts.isMappedTypeNode(type) || ts.isConditionalTypeNode(type)) return undefined;
    return this.literals([this.surface.checker.getTypeAtLocation(type)]) ?? this.of(type, given);
  }

  private functionType({ parameters, type }: ts.SignatureDeclaration, given?: Arguments): string {
    return `(${parameters.map((parameter) => this.of(parameter, given)).join(', ')}) => ${type && this.of(type, given)}`;
  }

  private reference(node: ts.TypeReferenceNode, given: Arguments): string {
    const { surface } = this;
    const symbol = surface.symbolAt(node.typeName);
    const declaration = symbol.declarations?.[0] as ts.Declaration;
    const entry = surface.entries.get(symbol);
    if (entry) this.mentioned.add(entry);
    const isHidden = !entry && isOurs(declaration) && !ts.isTypeParameterDeclaration(declaration);
    if (isHidden && !this.readsWell(declaration)) {
      const names = surface.fieldsOf(surface.checker.getTypeAtLocation(node)).map(({ name }) => name);
      return `{ ${names.join(', ')} }`;
    }

    const values = node.typeArguments?.map((argument) => this.of(argument, given)) ?? [];
    const name = declaration.getSourceFile().fileName.includes('/zod/') ? `z.${symbol.name}` : node.typeName.getText();
    const asWritten = values.length > 0 ? `${name}<${values.join(', ')}>` : name;
    if (!isHidden || !ts.isTypeAliasDeclaration(declaration)) return asWritten;
    const bound = declaration.typeParameters?.map(({ name }, at) => [name.text, values[at] ?? 'unknown'] as const);
    return this.ofAlias(declaration, new Map(bound)) ?? asWritten;
  }

  /** Such as `keyof typeof FORMATS` or `Row['state']`. */
  private looksIntoHidden(node: ts.Node): boolean {
    if (ts.isTypeOperatorNode(node)) return ts.isTypeQueryNode(node.type);
    if (!ts.isIndexedAccessTypeNode(node) || !ts.isTypeReferenceNode(node.objectType)) return false;
    const symbol = this.surface.symbolAt(node.objectType.typeName);
    return !this.surface.entries.has(symbol) && !!symbol.declarations?.some(isOurs);
  }

  /** False for an interface, or an intersection of private parts. The names of its fields say more, in less room. */
  private readsWell(declaration: ts.Declaration): boolean {
    if (!ts.isTypeAliasDeclaration(declaration)) return false;
    if (!ts.isIntersectionTypeNode(declaration.type)) return true;
    const [first] = declaration.type.types;
    return !!first && ts.isTypeReferenceNode(first) && this.surface.entries.has(this.surface.symbolAt(first.typeName));
  }

  private literals(types: ts.Type[]): string | undefined {
    const { checker } = this.surface;
    const bounds = types.map((type) => checker.getBaseConstraintOfType(type) ?? type);
    const members = [...new Set(bounds.flatMap(membersOf))].filter((member) => !isAbsent(member));
    if (members.length === 0 || !members.every(({ flags }) => flags & ts.TypeFlags.Literal)) return undefined;
    // Sorted, because the compiler's order depends on what it happened to see first.
    return members
      .map((member) => checker.typeToString(member).replaceAll('"', "'"))
      .sort()
      .join(' | ')
      .replace('false | true', 'boolean');
  }
}
