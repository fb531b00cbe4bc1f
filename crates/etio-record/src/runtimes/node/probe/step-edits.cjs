// Generates the extra code by which a script reports its steps to `stepper.cjs`. `instrument.cjs`
// decides where it is inserted.
'use strict';

const { Accesses, WRITES, declaredIn, targetsOf } = require('./accesses.cjs');

/** @typedef {import('./parser.cjs').Node} Node */
/** @typedef {{path: string, name: string, first: number}} Definition Where a function begins. */
/** @typedef {[at: number, text: string][]} Insertions */

const HOOKS = '__etio.steps';

/** Generates the code for one function. Top-level code records no steps. */
class FunctionSteps {
  /** The line and the writes of the current statement, as source code for a hook's arguments. */
  #current = '0,[]';

  /**
   * @param {number} id
   * @param {Node} node
   * @param {Definition} location
   * @param {Set<string>} declared
   */
  constructor(id, node, location, declared) {
    this.id = id;
    this.node = node;
    this.location = location;
    this.declared = declared;
  }

  /** An expression to evaluate at the start of the function's body. */
  entry() {
    const { path, name, first } = this.location;
    const definition = JSON.stringify([path, name, first]);
    return `${HOOKS}.call(${this.id},${definition},${this.#parameters()})`;
  }

  #parameters() {
    const parameters = new Accesses(this.declared);
    for (const parameter of this.node.params) parameters.write(parameter);
    return parameters.toCode();
  }

  /**
   * The beginning of a call that records the value after it as the result, and returns that value.
   */
  returnPrefix() {
    return `${HOOKS}.leave(${this.id},`;
  }

  /** The `catch` clause for the `try` block around the function's body. */
  catchClause() {
    return `catch(__etioError){${HOOKS}.raise(${this.id},__etioError,false);throw __etioError}`;
  }

  /**
   * An expression to evaluate before a statement. It leaves out the variables that a loop declares,
   * because they are not in scope yet.
   * @param {Node} node
   * @param {number} line
   */
  statement(node, line) {
    const head = node.type.startsWith('For') ? (node.init ?? node.left) : undefined;
    const loopVariables =
      head?.type === 'VariableDeclaration' ? targetsOf(head).map((it) => it.name) : [];
    const accesses = new Accesses(this.declared).read(node);
    const outside = (/** @type {string} */ name, /** @type {number} */ bits) =>
      loopVariables.includes(name) ? 0 : bits;
    this.#current = `${line},${accesses.toCode((name, bits) => outside(name, bits) & WRITES)}`;
    return `${HOOKS}.at(${this.id},${line},${accesses.toCode(outside)})`;
  }

  /**
   * The insertions to add before and after the edits of the node's children.
   * @param {Node} node
   * @param {number} line
   * @returns {[Insertions, Insertions]}
   */
  around(node, line) {
    const { id } = this;
    const { argument, body, test } = node;
    const head = () => new Accesses(this.declared).read(node).toCode();
    const iteration = () => `${HOOKS}.at(${id},${line},${head()})`;
    switch (node.type) {
      case 'ReturnStatement':
        if (!argument) return [[[node.start + 'return'.length, ` ${this.returnPrefix()})`]], []];
        return [[[argument.start, ` ${this.returnPrefix()}(`]], [[argument.end, '))']]];
      case 'AwaitExpression':
      case 'YieldExpression': {
        const resume = ` ${HOOKS}.resume(${id},${this.#parameters()},${this.#current},`;
        const isValue = node.type === 'YieldExpression' && !node.delegate;
        const pause = isValue ? ` ${this.returnPrefix()}` : ` ${HOOKS}.pause(${id},`;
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
        return test ? [[[test.start, `${iteration()},`]], []] : [[], []];
      case 'ForInStatement':
      case 'ForOfStatement':
        return [
          [[body.start, `{${iteration()};`]],
          [[body.end, `};${this.statement(node, line)};`]],
        ];
      default:
        return [[], []];
    }
  }
}

/**
 * @param {Node} script
 * @param {{probes: number}} numbers Holds the next unused id.
 * @returns {(node: Node, location: Definition) => FunctionSteps}
 */
function stepsFactory(script, numbers) {
  const declared = declaredIn(script);
  return (node, location) => new FunctionSteps(numbers.probes++, node, location, declared);
}

module.exports = { FunctionSteps, stepsFactory };
