// The variables that a statement reads and writes, by its syntax.
'use strict';

/** @typedef {import('./parser.cjs').Node} Node */

const [READS, WRITES] = [1, 2];
/** These run at another time, or have probes of their own. */
const APART = /Function|^Class|Statement$|^SwitchCase$|^CatchClause$/;

/**
 * @param {Node} node
 * @returns {[string, Node][]} Each with the name of its property.
 */
function childrenOf(node) {
  const entries = Object.entries(node).flatMap(([key, value]) => {
    return (Array.isArray(value) ? value : [value]).map((child) => [key, child]);
  });
  return /** @type {[string, Node][]} */ (entries.filter((it) => typeof it[1]?.type === 'string'));
}

/**
 * What a pattern assigns to.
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
 * The variables and private fields of a script. Any other name may be a getter's.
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
 * @returns {string | undefined} As in `a.b.c`.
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
   * A statement or an expression, without the statements and functions within it.
   * @param {Node} node
   */
  read(node) {
    if (this.#add(node, READS)) return this;
    for (const [key, child] of childrenOf(node)) {
      const isName = (key === 'property' || key === 'key') && !node.computed;
      const isFunction = key === 'callee' && child.type === 'Identifier';
      if (isName || isFunction || key === 'label' || APART.test(child.type)) continue;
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
   * As the code of an array.
   * @param {(variable: string, bits: number) => number} choose It gives the bits to keep.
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
