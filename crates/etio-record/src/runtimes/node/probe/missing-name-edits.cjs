// Instruments a test file so that it reports its imports and the errors that it catches to
// `missing-names.cjs`.
'use strict';

const { parse: parsePath } = require('node:path');

/** @typedef {import('./edits.cjs').Edit} Edit */
/** @typedef {import('./parser.cjs').Node} Node */
/** @typedef {{node: Node, key: string, parent?: Visit}} Visit */

const IMPORTERS = ['require', '__vite_ssr_import__', '__vite_ssr_dynamic_import__'];
const EXPECTS_ERROR = /expect|throw|rejects/i;
/** Matches assertion calls. It includes method names, because a compiler may rename `assert`. */
const ASSERTS = /expect|assert|should|equal|same|exist|undefined|\.(is|not|ok)/i;
/** In these nodes, a test may be checking whether a name exists. */
const CONDITIONS = /^(Chain|Conditional|Logical|Unary)Expression$|^IfStatement$/;
const WRAPPERS = /^(Await|Parenthesized)Expression$/;

/**
 * @param {Visit} visit
 * @param {Visit[]} all Receives this node and all nodes below it.
 */
function collect(visit, all) {
  all.push(visit);
  for (const [key, value] of Object.entries(visit.node)) {
    for (const node of Array.isArray(value) ? value : [value]) {
      if (typeof node?.type === 'string') collect({ node, key, parent: visit }, all);
    }
  }
  return all;
}

/**
 * @param {Node | undefined} node
 * @returns {boolean} Whether the expression evaluates to an imported module or one of its exports.
 */
function isImport(node) {
  if (!node) return false;
  if (WRAPPERS.test(node.type)) return isImport(node.argument ?? node.expression);
  if (node.type === 'MemberExpression') return isImport(node.object);
  if (node.type !== 'CallExpression') return node.type === 'ImportExpression';
  // Compilers pass a module through a helper, such as `__importStar`.
  const isChildOfTest = node.callee.name?.startsWith('_');
  return IMPORTERS.includes(node.callee.name) || (isChildOfTest && isImport(node.arguments[0]));
}

/**
 * @param {Node} pattern
 * @returns {string[]}
 */
function variablesOf(pattern) {
  if (pattern.type === 'Identifier') return [pattern.name];
  return (pattern.properties ?? []).flatMap((/** @type {Node} */ it) => {
    return it.value ? variablesOf(it.value) : [];
  });
}

/**
 * @param {Node} statement
 * @returns {string[]} The variables to which the statement assigns an import.
 */
function importsOf(statement) {
  if (statement.type === 'ImportDeclaration') {
    return statement.specifiers.map((/** @type {Node} */ it) => it.local.name);
  }
  return (statement.declarations ?? []).flatMap((/** @type {Node} */ it) => {
    return isImport(it.init) ? variablesOf(it.id) : [];
  });
}

/** @param {Visit} visit The visit of an identifier. */
function isDeclaration({ key, parent }) {
  if (['id', 'local', 'param', 'params'].includes(key)) return true;
  const isInPattern = /Pattern$|^RestElement$/.test(parent?.node.type ?? '') && key !== 'right';
  return isInPattern || (key === 'value' && parent?.parent?.node.type === 'ObjectPattern');
}

/**
 * Whether the test may expect this value to be missing, as in `expect(api.old).toBeUndefined()`.
 * @param {Visit} visit
 * @param {string} code
 */
function mayBeMissing({ node, key, parent }, code) {
  const outer = /** @type {Node} */ (parent?.node);
  if (outer.arguments?.[0] === node) {
    return ASSERTS.test(code.slice(outer.callee.start, outer.callee.end));
  }
  if (outer.type === 'BinaryExpression') return /^[=!]=/.test(outer.operator);
  const isTarget = outer.type === 'AssignmentExpression' && key === 'left';
  return isTarget || outer.optional || CONDITIONS.test(outer.type);
}

/**
 * Finds the lines that use an imported variable, and those that use each of its members.
 * @param {string} variable
 * @param {Visit[]} identifiers All identifiers with the variable's name.
 * @param {string} code
 * @param {(offset: number) => number} lineOf
 * @returns {string[]} The source code of the entries that `imported` takes.
 */
function usesOf(variable, identifiers, code, lineOf) {
  // If the name is declared twice, a use may refer to the other variable.
  if (identifiers.filter(isDeclaration).length > 1) return [];
  /** @type {Map<string | null, Visit[]>} */
  const byMember = new Map();
  const add = (/** @type {string | null} */ member, /** @type {Visit} */ visit) => {
    if (!byMember.has(member)) byMember.set(member, []);
    byMember.get(member)?.push(visit);
  };
  for (const visit of identifiers.filter((it) => !isDeclaration(it))) {
    const parent = /** @type {Visit} */ (visit.parent);
    const isPropertyName = ['imported', 'key', 'label', 'property'].includes(visit.key);
    if (isPropertyName && !parent.node.computed) continue;
    add(null, visit);
    if (visit.key === 'object' && !parent.node.computed) add(parent.node.property.name, parent);
  }
  const needed = [...byMember].filter(([, all]) => !all.some((it) => mayBeMissing(it, code)));
  return needed.map(([member, visits]) => {
    const lines = visits.map((it) => lineOf(it.node.start));
    return `[...${JSON.stringify([variable, member, lines])},()=>${variable}]`;
  });
}

/**
 * @param {Node} node
 * @param {string} code
 * @param {string} file The `file` argument of `caught`, as a string literal.
 * @returns {Edit[]}
 */
function errorEdits(node, code, file) {
  if (node.type === 'CatchClause' && (node.param?.name || !node.param)) {
    const name = node.param?.name ?? '__etioError';
    return [
      { at: node.body.start, text: node.param ? '' : `(${name})` },
      { at: node.body.start + 1, text: `__etio.caught(${file},${name});` },
    ];
  }
  const [action] = node.type === 'CallExpression' ? node.arguments : [];
  if (!action?.params || action.params.length > 0) return [];
  if (!EXPECTS_ERROR.test(code.slice(node.callee.start, node.callee.end))) return [];
  return [
    { at: action.start, text: `__etio.watchErrors(${file},` },
    { at: action.end, text: ')' },
  ];
}

/**
 * The edits avoid places where they would shift an assertion, because some assertions find their
 * own source text by its column.
 * @param {Node} body
 * @param {string} code
 * @param {string} path The source file, relative to the root.
 * @param {(offset: number) => number} lineOf
 * @returns {Edit[]}
 */
function missingNameEdits(body, code, path, lineOf) {
  const visits = collect({ node: body, key: '' }, []);
  const file = JSON.stringify(parsePath(path).name.replace(/^.*[ (]/, ''));
  const edits = visits.flatMap(({ node }) => errorEdits(node, code, file));
  const identifiers = visits.filter(({ node }) => node.type === 'Identifier');
  for (const statement of body.body) {
    const uses = importsOf(statement).flatMap((variable) => {
      const named = identifiers.filter(({ node }) => node.name === variable);
      return usesOf(variable, named, code, lineOf);
    });
    const text = `;__etio.imported(${JSON.stringify(path)},[${uses}]);`;
    if (uses.length > 0) edits.push({ at: statement.end, text });
  }
  return edits;
}

module.exports = { missingNameEdits };
