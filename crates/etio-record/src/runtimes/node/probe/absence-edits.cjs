// The edits by which a file of tests tells `absence.cjs` of its imports and its caught errors.
'use strict';

const { parse: parsePath } = require('node:path');

/** @typedef {import('./edits.cjs').Edit} Edit */
/** @typedef {import('./parser.cjs').Node} Node */
/** @typedef {{node: Node, key: string, parent?: Visit}} Visit */

const IMPORTERS = ['require', '__vite_ssr_import__', '__vite_ssr_dynamic_import__'];
const EXPECTS_ERROR = /expect|throw|rejects/i;
/** A compiler may have renamed `assert` itself. */
const ASSERTS = /expect|assert|should|equal|same|exist|undefined|\.(is|not|ok)/i;
/** Within these, a test asks whether a name is there. */
const CONDITIONS = /^(Chain|Conditional|Logical|Unary)Expression$|^IfStatement$/;
const WRAPPERS = /^(Await|Parenthesized)Expression$/;

/**
 * @param {Visit} visit
 * @param {Visit[]} all It gets this node and those within it.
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
 * @returns {boolean} Whether it gives a module, or one of its exports.
 */
function isImport(node) {
  if (!node) return false;
  if (WRAPPERS.test(node.type)) return isImport(node.argument ?? node.expression);
  if (node.type === 'MemberExpression') return isImport(node.object);
  if (node.type !== 'CallExpression') return node.type === 'ImportExpression';
  // Compilers pass a module through a helper, such as `__importStar`.
  const isHelper = node.callee.name?.startsWith('_');
  return IMPORTERS.includes(node.callee.name) || (isHelper && isImport(node.arguments[0]));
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
 * @returns {string[]} The variables that it gives an import.
 */
function importsOf(statement) {
  if (statement.type === 'ImportDeclaration') {
    return statement.specifiers.map((/** @type {Node} */ it) => it.local.name);
  }
  return (statement.declarations ?? []).flatMap((/** @type {Node} */ it) => {
    return isImport(it.init) ? variablesOf(it.id) : [];
  });
}

/** @param {Visit} visit Of an identifier. */
function isDeclaration({ key, parent }) {
  if (['id', 'local', 'param', 'params'].includes(key)) return true;
  const isInPattern = /Pattern$|^RestElement$/.test(parent?.node.type ?? '') && key !== 'right';
  return isInPattern || (key === 'value' && parent?.parent?.node.type === 'ObjectPattern');
}

/**
 * Whether a test may well mean the value to be absent, as in `expect(it.old).toBeUndefined()`.
 * @param {Visit} visit
 * @param {string} code
 */
function mayBeAbsent({ node, key, parent }, code) {
  const outer = /** @type {Node} */ (parent?.node);
  if (outer.arguments?.[0] === node) {
    return ASSERTS.test(code.slice(outer.callee.start, outer.callee.end));
  }
  if (outer.type === 'BinaryExpression') return /^[=!]=/.test(outer.operator);
  const isTarget = outer.type === 'AssignmentExpression' && key === 'left';
  return isTarget || outer.optional || CONDITIONS.test(outer.type);
}

/**
 * For each import that the file uses, or each member of it, the lines that do so.
 * @param {string} variable
 * @param {Visit[]} identifiers Those of that name.
 * @param {string} code
 * @param {(offset: number) => number} lineOf
 * @returns {string[]} As `imported` takes them.
 */
function usesOf(variable, identifiers, code, lineOf) {
  // Another variable of that name could be anything.
  if (identifiers.filter(isDeclaration).length > 1) return [];
  /** @type {Map<string | null, Visit[]>} */
  const byMember = new Map();
  const add = (/** @type {string | null} */ member, /** @type {Visit} */ visit) => {
    if (!byMember.has(member)) byMember.set(member, []);
    byMember.get(member)?.push(visit);
  };
  for (const visit of identifiers.filter((it) => !isDeclaration(it))) {
    const parent = /** @type {Visit} */ (visit.parent);
    const isName = ['imported', 'key', 'label', 'property'].includes(visit.key);
    if (isName && !parent.node.computed) continue;
    add(null, visit);
    if (visit.key === 'object' && !parent.node.computed) add(parent.node.property.name, parent);
  }
  const needed = [...byMember].filter(([, all]) => !all.some((it) => mayBeAbsent(it, code)));
  return needed.map(([member, visits]) => {
    const lines = visits.map((it) => lineOf(it.node.start));
    return `[...${JSON.stringify([variable, member, lines])},()=>${variable}]`;
  });
}

/**
 * @param {Node} node
 * @param {string} code
 * @param {string} file As `caught` takes it, in quotes.
 * @returns {Edit[]}
 */
function watchErrors(node, code, file) {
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
    { at: action.start, text: `__etio.watched(${file},` },
    { at: action.end, text: ')' },
  ];
}

/**
 * The edits stand where no assertion looks for its own text by its column.
 * @param {Node} body
 * @param {string} code
 * @param {string} path The file's source, from the root.
 * @param {(offset: number) => number} lineOf
 * @returns {Edit[]}
 */
function absenceEdits(body, code, path, lineOf) {
  const visits = collect({ node: body, key: '' }, []);
  const file = JSON.stringify(parsePath(path).name.replace(/^.*[ (]/, ''));
  const edits = visits.flatMap(({ node }) => watchErrors(node, code, file));
  const identifiers = visits.filter(({ node }) => node.type === 'Identifier');
  for (const statement of body.body) {
    const uses = importsOf(statement).flatMap((variable) => {
      const own = identifiers.filter(({ node }) => node.name === variable);
      return usesOf(variable, own, code, lineOf);
    });
    const text = `;__etio.imported(${JSON.stringify(path)},[${uses}]);`;
    if (uses.length > 0) edits.push({ at: statement.end, text });
  }
  return edits;
}

module.exports = { absenceEdits };
