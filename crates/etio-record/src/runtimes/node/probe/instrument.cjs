// Finds a script's functions and statements, and generates the edits that make them report to
// `recorder.cjs`.
//
// The counter for a statement is inserted at the end of the previous statement. In normally
// formatted code this shifts no column, so the runner's own source maps stay valid.
'use strict';

const { nameOfChild, titleOf } = require('./names.cjs');
const { firstSegmentFrom } = require('./source-map.cjs');

/** @typedef {import('./edits.cjs').Edit} Edit */
/** @typedef {import('./parser.cjs').Node} Node */
/** @typedef {import('./source-map.cjs').Segment} Segment */
/** @typedef {InstanceType<typeof import('./step-edits.cjs').FunctionSteps>} FunctionSteps */
/** @typedef {{path: string, first: number, last: number}} Span Lines count from 1. */
/** @typedef {Span & {number: number, name: string, isInitializer: boolean}} FunctionInfo */
/** @typedef {{path: string, lineCount: number} | undefined} Source Undefined for library code. */
/** @typedef {{functions: number, probes: number, limit: number}} NextIds The next unused ids. */
/**
 * @typedef {object} Scope
 * @property {FunctionInfo | undefined} owner Undefined at the top of the script.
 * @property {boolean} isNamed If true, nested anonymous functions count as part of this one.
 * @property {Set<string>} variables The names that are hoisted to the top of the function.
 * @property {Edit[]} awaits
 * @property {boolean} hasImplicitAwait Whether it has a `for await` or an `await using`.
 * @property {FunctionSteps} [steps] Set inside functions if steps are recorded.
 */

const FUNCTION = /^(Arrow)?Function(Declaration|Expression)$/;
const BARE_BODY = /^(If|While|DoWhile|For|ForIn|ForOf|With)Statement\.(body|consequent|alternate)$/;
// Export statements that compilers generate are left alone. Node detects the exports of a CommonJS
// module by their exact shape, and their getters would appear in every test's coverage.
const EXPORT = new RegExp(
  '^(Object\\.defineProperty\\((exports|__vite_ssr_exports__),|__vite_ssr_exportName__\\(' +
    '|__export\\(|Object\\.keys\\(_\\w+\\)\\.forEach\\()',
);
// The counters that Istanbul inserts when the project measures its own coverage.
const ISTANBUL_COUNTER = /^(function cov_\w+\(|cov_\w+(\(\))?(\.[bfs]\[|;))/;

/**
 * @param {FunctionInfo | undefined} owner
 * @param {boolean} isNamed
 * @returns {Scope}
 */
function newScope(owner, isNamed) {
  return { owner, isNamed, variables: new Set(), awaits: [], hasImplicitAwait: false };
}

/**
 * The first offset in a body where code can be inserted, after directives such as 'use strict'.
 * @param {Node} body
 */
function afterDirectives(body) {
  const directives = body.body.filter((/** @type {Node} */ it) => it.directive !== undefined);
  if (directives.length > 0) return directives[directives.length - 1].end;
  return body.type === 'Program' ? (body.body[0]?.start ?? body.end) : body.start + 1;
}

/**
 * Whether the body stays valid inside a `try` block. There, a function may not have the same name
 * as another function or a `var`.
 * @param {Node} body
 * @param {Scope} scope
 */
function fitsInBlock(body, scope) {
  const statements = /** @type {Node[]} */ (body.type === 'BlockStatement' ? body.body : []);
  const names = statements.filter((it) => FUNCTION.test(it.type)).map((it) => it.id.name);
  return new Set(names).size === names.length && !names.some((it) => scope.variables.has(it));
}

/** @param {Scope} scope */
function cancelAwaitEdits(scope) {
  for (const edit of scope.awaits) edit.text = '';
}

class Instrumenter {
  /** @type {Edit[]} */
  edits = [];
  /** @type {FunctionInfo[]} */
  functions = [];
  /** @type {Map<number, [number, number][]>} The function ids and lines of each counter. */
  probes = new Map();
  /** @type {Span[]} The calls that may define a test. */
  calls = [];
  /** @type {Map<number, FunctionInfo>} Keyed by the index of the source file. */
  #initializers = new Map();
  /** @type {Node[]} The nested parts of the current statement that have their own counters. */
  #nested = [];
  /** @type {Map<Node, string>} */
  #titles = new Map();

  /**
   * @param {string} code
   * @param {Segment[]} segments
   * @param {Source[]} sources
   * @param {NextIds} numbers
   * @param {(node: Node, location: Span & {name: string}) => FunctionSteps} [createSteps]
   */
  constructor(code, segments, sources, numbers, createSteps) {
    this.createSteps = createSteps;
    this.code = code;
    this.segments = segments;
    this.sources = sources;
    this.numbers = numbers;
  }

  /**
   * @param {Node} body The program, or the block that a loader has wrapped it in.
   * @returns {FunctionInfo | undefined} The pseudo-function that represents the module's top-level
   *   code.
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
   * @param {string} text May be set later, so that an edit can reserve its position in the order.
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
    const first = firstSegmentFrom(this.segments, start);
    const all = this.segments.slice(first, firstSegmentFrom(this.segments, end));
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
    const inFirstSource = segments.filter((segment) => segment.source === segments[0].source);
    const last = inFirstSource.reduce((max, segment) => Math.max(max, segment.line), 0);
    return { path, first: segments[0].line + 1, last: last + 1 };
  }

  /**
   * Visits a statement or an expression, and creates a counter for those of its lines that no
   * nested counter covers.
   * @param {Node} node
   * @param {Scope} scope
   * @returns {string} The call of the counter, or an empty string if there are no such lines.
   */
  #counter(node, scope) {
    const head = this.code.slice(node.start, node.start + 60);
    const outer = this.#nested;
    const nested = /** @type {Node[]} */ ([]);
    outer.push(node);
    if (ISTANBUL_COUNTER.test(head) && /Statement$|Declaration$/.test(node.type)) return '';
    const line = this.#steppedLine(node, scope);
    const step = line ? `,${scope.steps?.statement(node, line)}` : '';
    this.#nested = nested;
    if (!EXPORT.test(head)) this.#visit(node, scope, undefined);
    this.#nested = outer;

    /** @type {Map<string, [number, number]>} */
    const lines = new Map();
    let start = node.start;
    nested.sort((a, b) => a.start - b.start);
    for (const part of [...nested, { start: node.end, end: node.end }]) {
      for (const segment of this.#segmentsIn(start, part.start)) {
        const { number } = this.#ownerOf(segment, scope);
        lines.set(`${number}:${segment.line}`, [number, segment.line + 1]);
      }
      start = Math.max(start, part.end);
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
    const first = steps && this.segments[firstSegmentFrom(this.segments, node.start)];
    if (!steps || !first || first.offset >= node.end) return 0;
    return this.sources[first.source]?.path === steps.location.path ? first.line + 1 : 0;
  }

  /**
   * The function that a line belongs to. A bundler may have moved the line into this function from
   * elsewhere, and then the line belongs to its own module.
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
      const counter = this.#counter(statement, scope);
      edit.text = counter && `;${counter};`;
      at = statement.end;
    }
  }

  /**
   * Instruments the body of an `if` or a loop that has no braces, by adding braces.
   * @param {Node} statement
   * @param {Scope} scope
   */
  #bareBody(statement, scope) {
    const opening = this.#insert(statement.start);
    const counter = this.#counter(statement, scope);
    if (!counter) return;
    opening.text = `{${counter};`;
    this.#insert(statement.end, '}');
  }

  /**
   * @param {Node} node
   * @param {Scope} scope
   * @param {string | undefined} name The name to use if the node is a function or a class.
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
        this.#nested.push(node);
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
        // Top-level code has no frame to pause.
        if (!scope.owner) cancelAwaitEdits(scope);
        return undefined;
      default:
        this.#inspect(node, scope);
        return this.#children(node, scope, name);
    }
  }

  /**
   * Collects what later steps need to know of a node: hoisted names, and calls that may define
   * tests.
   * @param {Node} node
   * @param {Scope} scope
   */
  #inspect(node, scope) {
    scope.hasImplicitAwait ||= node.await === true || node.kind === 'await using';
    if (node.type === 'VariableDeclaration' && node.kind === 'var') {
      for (const { id } of node.declarations) {
        const names = this.code.slice(id.start, id.end).split(/[\s,.:=[\]{}]+/);
        names.forEach((name) => scope.variables.add(name));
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
    const isSeparate = name !== undefined || !outer.isNamed;
    const title = name ?? this.#titles.get(node) ?? '<anonymous>';
    const func = isSeparate ? this.#addFunction(span, title, false) : undefined;
    const scope = newScope(func ?? outer.owner, outer.isNamed || name !== undefined);

    const isBlock = body.type === 'BlockStatement';
    const opening = this.#insert(isBlock ? afterDirectives(body) : body.start);
    const steps = this.createSteps?.(node, { ...span, name: name ?? '<anonymous>' });
    scope.steps = steps;
    const entry = steps && this.#insert(opening.at, isBlock ? `;${steps.entry()};` : '');
    let counter = '';
    if (isBlock) {
      this.#nested.push(body);
      this.#statements(body.body, afterDirectives(body), scope);
    } else {
      counter = this.#counter(body, scope);
    }
    const end = isBlock ? body.end - 1 : body.end;
    if (steps && entry) {
      this.#insert(end, isBlock ? `;${steps.returnPrefix()});` : '))');
      if (!isBlock) {
        entry.text = `${steps.returnPrefix()}(${[steps.entry(), counter].filter(Boolean)},`;
      }
      counter = '';
    }
    const closing = this.#insert(end);

    // A function with a frame reports its end too. Any other only has its calls counted.
    const hasFrame = func && !node.generator && !scope.hasImplicitAwait && fitsInBlock(body, scope);
    if (hasFrame) {
      const begin = `const __etioFrame=__etio.${node.async ? 'start' : 'enter'}(${func.number});`;
      const leave = node.async ? '__etioFrame.end()' : '__etio.leave(__etioFrame)';
      opening.text = isBlock ? `;${begin}try{` : `{${begin}try{${counter};return `;
      closing.text = `}${steps?.catchClause() ?? ''}finally{${leave}}${isBlock ? '' : '}'}`;
      return;
    }
    cancelAwaitEdits(scope);
    const calls = [func && `__etio.count(${func.number})`, counter].filter(Boolean).join();
    if (calls) {
      opening.text = isBlock ? `;${calls};` : `(${calls},`;
      closing.text = isBlock ? '' : ')';
    }
  }
}

module.exports = { Instrumenter };
