// Lists a script's functions and statements, and the edits that make them report to the recorder.
//
// A statement's probe stands at the end of the statement before it. So in formatted code no column
// moves, and the runner's own source maps stay true.
'use strict';

const { nameOfChild, titleOf } = require('./names.cjs');
const { firstFrom } = require('./source-map.cjs');

/** @typedef {import('./edits.cjs').Edit} Edit */
/** @typedef {import('./parser.cjs').Node} Node */
/** @typedef {import('./source-map.cjs').Segment} Segment */
/** @typedef {InstanceType<typeof import('./step-edits.cjs').FunctionSteps>} FunctionSteps */
/** @typedef {{path: string, first: number, last: number}} Span Lines count from 1. */
/** @typedef {Span & {number: number, name: string, isInitializer: boolean}} Func */
/** @typedef {{path: string, lineCount: number} | undefined} Source Undefined for a library's. */
/** @typedef {{functions: number, probes: number, limit: number}} Numbers The next free ones. */
/**
 * @typedef {object} Scope
 * @property {Func | undefined} owner Undefined at the top of the script.
 * @property {boolean} isNamed Anonymous functions within it are then part of it.
 * @property {Set<string>} variables Those that are hoisted to the top of the function.
 * @property {Edit[]} awaits
 * @property {boolean} hasHiddenAwait
 * @property {FunctionSteps} [steps] Only in a function, and if steps are recorded.
 */

const FUNCTION = /^(Arrow)?Function(Declaration|Expression)$/;
const BARE_BODY = /^(If|While|DoWhile|For|ForIn|ForOf|With)Statement\.(body|consequent|alternate)$/;
// Node finds the exports of a CommonJS module by the exact shape of these statements. Their
// functions are a compiler's, and would show in every test that uses the module.
const EXPORT = new RegExp(
  '^(Object\\.defineProperty\\((exports|__vite_ssr_exports__),|__vite_ssr_exportName__\\(' +
    '|__export\\(|Object\\.keys\\(_\\w+\\)\\.forEach\\()',
);
// What Istanbul adds for the project's own coverage.
const COUNTER = /^(function cov_\w+\(|cov_\w+(\(\))?(\.[bfs]\[|;))/;

/**
 * @param {Func | undefined} owner
 * @param {boolean} isNamed
 * @returns {Scope}
 */
function newScope(owner, isNamed) {
  return { owner, isNamed, variables: new Set(), awaits: [], hasHiddenAwait: false };
}

/**
 * Where code may go at the top of a body.
 * @param {Node} body
 */
function afterDirectives(body) {
  const directives = body.body.filter((/** @type {Node} */ it) => it.directive !== undefined);
  if (directives.length > 0) return directives[directives.length - 1].end;
  return body.type === 'Program' ? (body.body[0]?.start ?? body.end) : body.start + 1;
}

/**
 * In a block, a function may not share its name with another one or with a `var`.
 * @param {Node} body
 * @param {Scope} scope
 */
function fitsInBlock(body, scope) {
  const statements = /** @type {Node[]} */ (body.type === 'BlockStatement' ? body.body : []);
  const names = statements.filter((it) => FUNCTION.test(it.type)).map((it) => it.id.name);
  return new Set(names).size === names.length && !names.some((it) => scope.variables.has(it));
}

class Instrumenter {
  /** @type {Edit[]} */
  edits = [];
  /** @type {Func[]} */
  functions = [];
  /** @type {Map<number, [number, number][]>} For each probe, its functions and lines. */
  probes = new Map();
  /** @type {Span[]} The calls that may define a test. */
  calls = [];
  /** @type {Map<number, Func>} By the index of the source. */
  #initializers = new Map();
  /** @type {Node[]} The parts of the current statement that have probes of their own. */
  #holes = [];
  /** @type {Map<Node, string>} */
  #titles = new Map();

  /**
   * @param {string} code
   * @param {Segment[]} segments
   * @param {Source[]} sources
   * @param {Numbers} numbers
   * @param {(node: Node, place: Span & {name: string}) => FunctionSteps} [stepsOf]
   */
  constructor(code, segments, sources, numbers, stepsOf) {
    this.stepsOf = stepsOf;
    this.code = code;
    this.segments = segments;
    this.sources = sources;
    this.numbers = numbers;
  }

  /**
   * @param {Node} body The program, or the block that a loader has wrapped it in.
   * @returns {Func | undefined} The function that stands for loading it.
   */
  script(body) {
    const source = this.sources.findIndex(Boolean);
    if (source < 0) return undefined;
    const initializer = this.#initializer(source);
    if (body.body.length === 0) return initializer;
    this.#insert(afterDirectives(body), `;__etio.load(${initializer.number});`);
    this.#statements(body.body, afterDirectives(body), newScope(undefined, false));
    this.#insert(body.body[body.body.length - 1].end, `;__etio.loaded(${initializer.number});`);
    return initializer;
  }

  /**
   * @param {number} at
   * @param {string} text It may be filled in later, which keeps the edit's place in the order.
   */
  #insert(at, text = '') {
    const edit = { at, text };
    this.edits.push(edit);
    return edit;
  }

  /**
   * @param {Span} span
   * @param {string} name
   * @param {boolean} isInitializer
   */
  #addFunction(span, name, isInitializer) {
    const func = { ...span, name, isInitializer, number: this.numbers.functions++ };
    this.functions.push(func);
    return func;
  }

  /** @param {number} source */
  #initializer(source) {
    const { path, lineCount } = /** @type {NonNullable<Source>} */ (this.sources[source]);
    const known = this.#initializers.get(source);
    const func = known ?? this.#addFunction({ path, first: 1, last: lineCount }, '<module>', true);
    this.#initializers.set(source, func);
    return func;
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  #segmentsIn(start, end) {
    const all = this.segments.slice(firstFrom(this.segments, start), firstFrom(this.segments, end));
    return all.filter((segment) => this.sources[segment.source]);
  }

  /**
   * @param {Node} node
   * @returns {Span | undefined} Undefined for code that a compiler added.
   */
  #spanOf(node) {
    const segments = this.#segmentsIn(node.start, node.end);
    const path = this.sources[segments[0]?.source]?.path;
    if (path === undefined) return undefined;
    const own = segments.filter((segment) => segment.source === segments[0].source);
    const last = own.reduce((most, segment) => Math.max(most, segment.line), 0);
    return { path, first: segments[0].line + 1, last: last + 1 };
  }

  /**
   * Walks a statement or an expression, and makes a probe for its lines outside the holes.
   * @param {Node} node
   * @param {Scope} scope
   * @returns {string} The call of the probe, or nothing if it has no lines.
   */
  #probe(node, scope) {
    const head = this.code.slice(node.start, node.start + 60);
    const outer = this.#holes;
    const holes = /** @type {Node[]} */ ([]);
    outer.push(node);
    if (COUNTER.test(head) && /Statement$|Declaration$/.test(node.type)) return '';
    const line = this.#steppedLine(node, scope);
    const step = line ? `,${scope.steps?.statement(node, line)}` : '';
    this.#holes = holes;
    if (!EXPORT.test(head)) this.#visit(node, scope, undefined);
    this.#holes = outer;

    /** @type {Map<string, [number, number]>} */
    const lines = new Map();
    let start = node.start;
    holes.sort((a, b) => a.start - b.start);
    for (const hole of [...holes, { start: node.end, end: node.end }]) {
      for (const segment of this.#segmentsIn(start, hole.start)) {
        const { number } = this.#ownerOf(segment, scope);
        lines.set(`${number}:${segment.line}`, [number, segment.line + 1]);
      }
      start = Math.max(start, hole.end);
    }
    if (lines.size === 0) return '';
    const number = this.numbers.probes++;
    this.probes.set(number, [...lines.values()]);
    return `__etio.hit(${number})${step}`;
  }

  /**
   * The first line of a node whose steps are recorded, or else 0.
   * @param {Node} node
   * @param {Scope} scope
   */
  #steppedLine(node, { steps }) {
    const first = steps && this.segments[firstFrom(this.segments, node.start)];
    if (!steps || !first || first.offset >= node.end) return 0;
    return this.sources[first.source]?.path === steps.place.path ? first.line + 1 : 0;
  }

  /**
   * A bundler may have moved a line into a function from elsewhere.
   * @param {Segment} segment
   * @param {Scope} scope
   */
  #ownerOf({ source, line }, { owner }) {
    const isInFile = owner !== undefined && owner.path === this.sources[source]?.path;
    const isInside = isInFile && owner.first <= line + 1 && line + 1 <= owner.last;
    return isInside ? owner : this.#initializer(source);
  }

  /**
   * @param {Node[]} statements
   * @param {number} start
   * @param {Scope} scope
   */
  #statements(statements, start, scope) {
    let at = start;
    for (const statement of statements.filter((it) => it.directive === undefined)) {
      const edit = this.#insert(at);
      const probe = this.#probe(statement, scope);
      edit.text = probe && `;${probe};`;
      at = statement.end;
    }
  }

  /**
   * The body of an `if` or a loop that has no braces.
   * @param {Node} statement
   * @param {Scope} scope
   */
  #bareBody(statement, scope) {
    const opening = this.#insert(statement.start);
    const probe = this.#probe(statement, scope);
    if (!probe) return;
    opening.text = `{${probe};`;
    this.#insert(statement.end, '}');
  }

  /**
   * @param {Node} node
   * @param {Scope} scope
   * @param {string | undefined} name What the node is called if it is a function or a class.
   */
  #visit(node, scope, name) {
    const line = this.#steppedLine(node, scope);
    if (!line || !scope.steps) return this.#edit(node, scope, name);
    const [before, after] = scope.steps.around(node, line);
    before.forEach(([at, text]) => this.#insert(at, text));
    this.#edit(node, scope, name);
    return after.forEach(([at, text]) => this.#insert(at, text));
  }

  /**
   * @param {Node} node
   * @param {Scope} scope
   * @param {string | undefined} name
   */
  #edit(node, scope, name) {
    switch (node.type) {
      case 'FunctionDeclaration':
      case 'FunctionExpression':
      case 'ArrowFunctionExpression':
        return this.#function(node, scope, node.id?.name ?? name);
      case 'BlockStatement':
        this.#holes.push(node);
        for (const inner of node.body) {
          if (inner.type === 'FunctionDeclaration') scope.variables.add(inner.id.name);
        }
        return this.#statements(node.body, node.start + 1, scope);
      case 'StaticBlock':
        return this.#statements(node.body, node.body[0]?.start, scope);
      case 'SwitchCase':
        if (node.test) this.#visit(node.test, scope, undefined);
        return this.#statements(node.consequent, node.consequent[0]?.start, scope);
      case 'AwaitExpression':
        scope.awaits.push(this.#insert(node.start, '__etioFrame.resume('));
        scope.awaits.push(this.#insert(node.argument.start, ' __etioFrame.pause('));
        this.#visit(node.argument, scope, undefined);
        scope.awaits.push(this.#insert(node.end, '))'));
        return scope.owner ? undefined : scope.awaits.forEach((edit) => (edit.text = ''));
      default:
        this.#note(node, scope);
        return this.#children(node, scope, name);
    }
  }

  /**
   * @param {Node} node
   * @param {Scope} scope
   */
  #note(node, scope) {
    scope.hasHiddenAwait ||= node.await === true || node.kind === 'await using';
    if (node.type === 'VariableDeclaration' && node.kind === 'var') {
      for (const { id } of node.declarations) {
        const words = this.code.slice(id.start, id.end).split(/[\s,.:=[\]{}]+/);
        words.forEach((word) => scope.variables.add(word));
      }
    }
    if (node.type !== 'CallExpression') return;
    const title = titleOf(node);
    const callback = node.arguments.find((/** @type {Node} */ it) => FUNCTION.test(it.type));
    if (callback && title) this.#titles.set(callback, title);
    const span = (callback || (title && node.arguments.length > 1)) && this.#spanOf(node);
    if (span) this.calls.push(span);
  }

  /**
   * @param {Node} node
   * @param {Scope} scope
   * @param {string | undefined} name
   */
  #children(node, scope, name) {
    for (const [key, value] of Object.entries(node)) {
      if (typeof value !== 'object') continue;
      for (const child of Array.isArray(value) ? value : [value]) {
        if (typeof child?.type !== 'string') continue;
        if (child.type !== 'BlockStatement' && BARE_BODY.test(`${node.type}.${key}`)) {
          this.#bareBody(child, scope);
        } else {
          this.#visit(child, scope, nameOfChild(node, key, name));
        }
      }
    }
  }

  /**
   * @param {Node} node
   * @param {Scope} outer
   * @param {string | undefined} name
   */
  #function(node, outer, name) {
    const { body } = node;
    const span = this.#spanOf(node);
    if (!span || body.body?.[0]?.directive === 'use asm') return;
    for (const parameter of node.params) this.#visit(parameter, outer, undefined);
    const isOwn = name !== undefined || !outer.isNamed;
    const title = name ?? this.#titles.get(node) ?? '<anonymous>';
    const func = isOwn ? this.#addFunction(span, title, false) : undefined;
    const scope = newScope(func ?? outer.owner, outer.isNamed || name !== undefined);

    const isBlock = body.type === 'BlockStatement';
    const opening = this.#insert(isBlock ? afterDirectives(body) : body.start);
    const steps = (scope.steps = this.stepsOf?.(node, { ...span, name: name ?? '<anonymous>' }));
    const entry = steps && this.#insert(opening.at, isBlock ? `;${steps.entry()};` : '');
    let probe = '';
    if (isBlock) {
      this.#holes.push(body);
      this.#statements(body.body, afterDirectives(body), scope);
    } else {
      probe = this.#probe(body, scope);
    }
    const end = isBlock ? body.end - 1 : body.end;
    if (steps && entry) {
      this.#insert(end, isBlock ? `;${steps.back()});` : '))');
      if (!isBlock) entry.text = `${steps.back()}(${[steps.entry(), probe].filter(Boolean)},`;
      probe = '';
    }
    const closing = this.#insert(end);

    const hasFrame = func && !node.generator && !scope.hasHiddenAwait && fitsInBlock(body, scope);
    if (hasFrame) {
      const begin = `const __etioFrame=__etio.${node.async ? 'start' : 'enter'}(${func.number});`;
      const leave = node.async ? '__etioFrame.end()' : '__etio.leave(__etioFrame)';
      opening.text = isBlock ? `;${begin}try{` : `{${begin}try{${probe};return `;
      closing.text = `}${steps?.handler() ?? ''}finally{${leave}}${isBlock ? '' : '}'}`;
      return;
    }
    scope.awaits.forEach((edit) => (edit.text = ''));
    const calls = [func && `__etio.count(${func.number})`, probe].filter(Boolean).join();
    if (calls) {
      opening.text = isBlock ? `;${calls};` : `(${calls},`;
      closing.text = isBlock ? '' : ')';
    }
  }
}

module.exports = { Instrumenter };
