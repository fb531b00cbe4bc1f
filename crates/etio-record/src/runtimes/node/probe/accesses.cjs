// Finds the variables that a statement reads and writes, from its syntax tree.
'use strict';

/** @typedef {import('./parser.cjs').Node} Node */

const READS = 1;
const WRITES = 2;
/** Nodes that are skipped, because they run at another time or are instrumented separately. */
const SEPARATE = /Function|^Class|Statement$|^SwitchCase$|^CatchClause$/;

/**
 * @param {Node} node
 * @returns {[string, Node][]} Each child, with the name of the property that holds it.
 */
function childrenOf(node) {
  const entries = Object.entries(node).flatMap(([key, value]) => {
    return (Array.isArray(value) ? value : [value]).map((child) => [key, child]);
  });
  return /** @type {[string, Node][]} */ (entries.filter((it) => typeof it[1]?.type === 'string'));
}

/**
 * The variables and members that a destructuring pattern assigns to.
 * @param {Node | null | undefined} pattern
 * @returns {Node[]}
 */
function targetsOf(pattern) {
  switch (pattern?.type) {
    case undefined:
      return [];
    case 'VariableDeclaration':
      return pattern.declarations.flatMap((/** @type {Node} */ it) => targetsOf(it.id));
    case 'ObjectPattern':
      return pattern.properties.flatMap((/** @type {Node} */ it) => targetsOf(it.value ?? it));
    case 'ArrayPattern':
      return pattern.elements.flatMap(targetsOf);
    case 'AssignmentPattern':
      return targetsOf(pattern.left);
    case 'RestElement':
      return targetsOf(pattern.argument);
    default:
      return [/** @type {Node} */ (pattern)];
  }
}

/**
 * The variables and private fields that a script declares. Only these are safe to read, because any
 * other name may run a getter.
 * @param {Node} body
 */
function declaredIn(body) {
  const names = new Set(['this']);
  const getters = [];
  const pending = [body];
  for (let node; (node = pending.pop()); ) {
    if (node.type === 'WithStatement') return new Set();
    const patterns = [node.param, node.local, ...(node.params ?? [])];
    if (node.type === 'VariableDeclarator') patterns.push(node.id);
    for (const target of patterns.flatMap(targetsOf)) names.add(target.name);
    if (node.key?.type === 'PrivateIdentifier') {
      if (node.type === 'PropertyDefinition') names.add(`#${node.key.name}`);
      else getters.push(`#${node.key.name}`);
    }
    for (const [, child] of childrenOf(node)) pending.push(child);
  }
  getters.forEach((name) => names.delete(name));
  return names;
}

/**
 * @param {Node} node
 * @returns {string | undefined} A path such as `a.b.c`.
 */
function pathOf(node) {
  if (node.type === 'Identifier') return node.name;
  if (node.type === 'ThisExpression') return 'this';
  if (node.type !== 'MemberExpression' || node.computed) return undefined;
  const owner = pathOf(node.object);
  if (node.property.type !== 'PrivateIdentifier') return owner && `${owner}.${node.property.name}`;
  return owner === 'this' ? `this.#${node.property.name}` : undefined;
}

class Accesses {
  /** @type {Map<string, number>} */
  #bits = new Map();

  /** @param {Set<string>} declared */
  constructor(declared) {
    this.declared = declared;
  }

  /** @param {Node | null | undefined} pattern */
  write(pattern, bits = WRITES) {
    for (const target of targetsOf(pattern)) {
      if (!this.#add(target, bits)) this.read(target);
    }
    return this;
  }

  /**
   * Adds the accesses of a statement or expression, but not of statements and functions nested in
   * it.
   * @param {Node} node
   */
  read(node) {
    if (this.#add(node, READS)) return this;
    for (const [key, child] of childrenOf(node)) {
      const isName = (key === 'property' || key === 'key') && !node.computed;
      const isFunction = key === 'callee' && child.type === 'Identifier';
      if (isName || isFunction || key === 'label' || SEPARATE.test(child.type)) continue;
      const isLeft = key === 'left' && /^(AssignmentE|ForIn|ForOf)/.test(node.type);
      if (node.type === 'UpdateExpression' || (isLeft && (node.operator ?? '=') !== '=')) {
        this.write(child, READS | WRITES);
      } else if (isLeft || (key === 'id' && node.type === 'VariableDeclarator')) {
        this.write(child);
      } else if (key !== 'body' && (key === 'test' || node.type !== 'IfStatement')) {
        this.read(child);
      }
    }
    return this;
  }

  /**
   * Generates an array literal with the `Access` entries of `stepper.cjs`.
   * @param {(variable: string, bits: number) => number} choose Returns the access bits to keep.
   */
  toCode(choose = (_, bits) => bits) {
    const items = [...this.#bits].map(([path, all]) => {
      const [variable] = /^this\.#[^.]+|^[^.]+/.exec(path) ?? [path];
      const bits = this.declared.has(variable.replace('this.', '')) ? choose(variable, all) : 0;
      return bits ? `[${JSON.stringify(path)},()=>${variable},${bits}]` : '';
    });
    return `[${items.filter(Boolean).join()}]`;
  }

  /**
   * @param {Node} node
   * @param {number} bits
   */
  #add(node, bits) {
    const path = pathOf(node);
    if (path !== undefined) this.#bits.set(path, (this.#bits.get(path) ?? 0) | bits);
    return path !== undefined;
  }
}

module.exports = { Accesses, WRITES, declaredIn, targetsOf };
