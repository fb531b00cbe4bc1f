// Lets a file of tests load at a revision that lacks some of what it imports.
//
// Today's file may import a name that is newer than the bug, for the sake of another test. Such a
// name gets a stand-in, and a test that uses it counts as one that could not run.
'use strict';

const { existsSync } = require('node:fs');
const { dirname, resolve } = require('node:path');
const { absenceOf } = require('./absence.cjs');
const { toPath } = require('./settings.cjs');

/** @typedef {import('./edits.cjs').Edit} Edit */
/** @typedef {import('./parser.cjs').Node} Node */

const NOT_FOUND = /Cannot find (module|package)|Could not locate module|Failed to load url/;
const IMPORTERS = ['require', '__vite_ssr_import__'];
const COMPILED_FROM = ['.ts', '.mts', '.tsx', '.js', '.jsx', '/index.ts', '/index.js'];

/** @type {Error | undefined} */
let lastUse;

/** @param {string} name */
function absentName(name) {
  const refuse = () => {
    lastUse = absenceOf(name);
    throw lastUse;
  };
  return new Proxy(function () {}, { apply: refuse, construct: refuse, get: refuse, set: refuse });
}

/**
 * A module, or the want of one, that has every name.
 * @param {any} module
 * @param {string} specifier
 */
function padded(module, specifier) {
  const get = (/** @type {unknown} */ _, /** @type {string | symbol} */ name) => {
    if (typeof name === 'symbol' || name === 'then') return undefined;
    if (name === '__esModule') return true;
    if (module && name in module) return module[name];
    // Node does not see every name that a CommonJS module exports.
    return module?.default?.[name] ?? absentName(`${name} in ${specifier}`);
  };
  return new Proxy(absentName(specifier), { get });
}

/**
 * @param {string} specifier
 * @param {boolean} isAsync
 * @param {() => any} load
 */
function orAbsent(specifier, isAsync, load) {
  const recover = (/** @type {any} */ error) => {
    const [headline] = String(error?.message).trim().split('\n');
    // What is missing may also be something that the module imports in turn.
    const stem = specifier.replace(/^.*\/|\.\w+$/g, '');
    const missing = headline.split(/ (imported )?from | in /)[0];
    if (!NOT_FOUND.test(missing) || !missing.includes(stem)) throw error;
    return padded(undefined, specifier);
  };
  if (isAsync) return load().catch(recover);
  try {
    return load();
  } catch (error) {
    return recover(error);
  }
}

/**
 * @param {string} specifier
 * @param {string} file
 */
function isMissing(specifier, file) {
  const path = resolve(dirname(file), toPath(specifier));
  const stem = path.replace(/\.[cm]?js$/, '');
  const candidates = [path, ...COMPILED_FROM.map((ending) => stem + ending)];
  return specifier.startsWith('.') && !candidates.some((it) => existsSync(it));
}

/**
 * @param {Node} declaration
 * @param {string} code
 * @param {string} file
 * @returns {Edit[]}
 */
function lenientDeclaration({ start, end, source, specifiers }, code, file) {
  const isAbsent = isMissing(source.value, file);
  const namespace = `__etioModule${start}`;
  const module = `__etio.padded(${isAbsent ? 'undefined' : namespace},${source.raw})`;
  const bindings = specifiers.map((/** @type {Node} */ { type, imported, local }) => {
    if (type === 'ImportNamespaceSpecifier') {
      return `const ${local.name}=${isAbsent ? module : namespace};`;
    }
    const name = JSON.stringify(imported?.name ?? imported?.value ?? 'default');
    return `const ${local.name}=${module}[${name}];`;
  });
  const hasNames = specifiers.some((/** @type {Node} */ it) => it.imported);
  if (specifiers.length === 0 || !(isAbsent || hasNames)) return [];
  const rest = code.slice(source.start, end).replace(/\n/g, ' ');
  const head = isAbsent ? '' : `import * as ${namespace} from ${rest};`;
  return [{ at: start, end, text: head + bindings.join('') }];
}

/**
 * @param {Node} node
 * @returns {Edit[]}
 */
function lenientCalls(node) {
  const [specifier] = node.type === 'CallExpression' ? node.arguments : [];
  if (typeof specifier?.value === 'string' && IMPORTERS.includes(node.callee.name)) {
    const isAsync = node.callee.name !== 'require';
    const text = `__etio.orAbsent(${specifier.raw},${isAsync},()=>`;
    return [
      { at: node.start, text },
      { at: node.end, text: ')' },
    ];
  }
  const children = node.params ? [] : Object.values(node).flat();
  return children.filter((child) => typeof child?.type === 'string').flatMap(lenientCalls);
}

/**
 * The edits that make a file's own imports lenient.
 * @param {Node} body
 * @param {string} code
 * @param {string} file
 * @returns {Edit[]}
 */
function lenientImports(body, code, file) {
  return body.body.flatMap((/** @type {Node} */ statement) => {
    const isImport = statement.type === 'ImportDeclaration';
    return isImport ? lenientDeclaration(statement, code, file) : lenientCalls(statement);
  });
}

/** A test may have caught the error, as one does that expects any error. */
function takeUseOfAbsentName() {
  const use = lastUse;
  lastUse = undefined;
  return use;
}

module.exports = { lenientImports, orAbsent, padded, takeUseOfAbsentName };
