// The further code that has a script report its steps. `instrument.cjs` says where it goes.
'use strict';

const { Accesses, WRITES, declaredIn, targetsOf } = require('./accesses.cjs');

/** @typedef {import('./parser.cjs').Node} Node */
/** @typedef {import('./instrument.cjs').Span} Span */
/** @typedef {[at: number, text: string][]} Insertions */

const HOOKS = '__etio.steps';

/** The code for one function. What runs as its file loads has no steps. */
class FunctionSteps {
  /** The line and the writes of the statement that is being edited, as arguments of a hook. */
  #current = '0,[]';

  /**
   * @param {number} id
   * @param {Node} node
   * @param {Span & {name: string}} place
   * @param {Set<string>} declared
   */
  constructor(id, node, place, declared) {
    this.id = id;
    this.node = node;
    this.place = place;
    this.declared = declared;
  }

  /** An expression for the start of its body. */
  entry() {
    const { path, name, first } = this.place;
    return `${HOOKS}.call(${this.id},${JSON.stringify([path, name, first])},${this.#parameters()})`;
  }

  #parameters() {
    const parameters = new Accesses(this.declared);
    for (const parameter of this.node.params) parameters.write(parameter);
    return parameters.toCode();
  }

  /** The start of a call that gives back the value which follows it. */
  back() {
    return `${HOOKS}.back(${this.id},`;
  }

  /** A clause for a `try` around its body. */
  handler() {
    return `catch(__etioError){${HOOKS}.raise(${this.id},__etioError,false);throw __etioError}`;
  }

  /**
   * An expression that goes before a statement. The variables of a loop are not in scope there.
   * @param {Node} node
   * @param {number} line
   */
  statement(node, line) {
    const head = node.type.startsWith('For') ? (node.init ?? node.left) : undefined;
    const own = head?.type === 'VariableDeclaration' ? targetsOf(head).map((it) => it.name) : [];
    const accesses = new Accesses(this.declared).read(node);
    const outside = (/** @type {string} */ name, /** @type {number} */ bits) =>
      own.includes(name) ? 0 : bits;
    this.#current = `${line},${accesses.toCode((name, bits) => outside(name, bits) & WRITES)}`;
    return `${HOOKS}.at(${this.id},${line},${accesses.toCode(outside)})`;
  }

  /**
   * What goes in before the node's children get their edits, and what goes in after.
   * @param {Node} node
   * @param {number} line
   * @returns {[Insertions, Insertions]}
   */
  around(node, line) {
    const { id } = this;
    const { argument, body, test } = node;
    const head = () => new Accesses(this.declared).read(node).toCode();
    const turn = () => `${HOOKS}.at(${id},${line},${head()})`;
    switch (node.type) {
      case 'ReturnStatement':
        if (!argument) return [[[node.start + 'return'.length, ` ${this.back()})`]], []];
        return [[[argument.start, ` ${this.back()}(`]], [[argument.end, '))']]];
      case 'AwaitExpression':
      case 'YieldExpression': {
        const resume = ` ${HOOKS}.resume(${id},${this.#parameters()},${this.#current},`;
        const isValue = node.type === 'YieldExpression' && !node.delegate;
        const pause = isValue ? ` ${this.back()}` : ` ${HOOKS}.pause(${id},`;
        /** @type {Insertions} */
        const opening = [[node.start, resume]];
        return [[...opening, [argument?.start ?? node.end, pause]], [[node.end, '))']]];
      }
      case 'CatchClause': {
        const error = node.param?.type === 'Identifier' ? node.param.name : 'undefined';
        const caught = new Accesses(this.declared).write(node.param).toCode();
        const steps = `${HOOKS}.raise(${id},${error},true);${HOOKS}.at(${id},${line},${caught});`;
        return [[[body.start + 1, steps]], []];
      }
      case 'WhileStatement':
      case 'DoWhileStatement':
      case 'ForStatement':
        return test ? [[[test.start, `${turn()},`]], []] : [[], []];
      case 'ForInStatement':
      case 'ForOfStatement':
        return [[[body.start, `{${turn()};`]], [[body.end, `};${this.statement(node, line)};`]]];
      default:
        return [[], []];
    }
  }
}

/**
 * @param {Node} script
 * @param {import('./instrument.cjs').Numbers} numbers
 * @returns {(node: Node, place: Span & {name: string}) => FunctionSteps}
 */
function stepsOfFunctions(script, numbers) {
  const declared = declaredIn(script);
  return (node, place) => new FunctionSteps(numbers.probes++, node, place, declared);
}

module.exports = { FunctionSteps, stepsOfFunctions };
