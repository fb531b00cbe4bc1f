// Stubs missing imports, so that a backported test file loads at an older revision.
//
// A test file from the working tree may import a name that the revision does not have yet, and that
// only other tests need. Such a name is replaced by a stub. A test that uses the stub counts as
// unable to run.
'use strict';

const { existsSync } = require('node:fs');
const { dirname, resolve } = require('node:path');
const { missingNameError } = require('./missing-names.cjs');
const { toPath } = require('./settings.cjs');

/** @typedef {import('./edits.cjs').Edit} Edit */
/** @typedef {import('./parser.cjs').Node} Node */

const NOT_FOUND = /Cannot find (module|package)|Could not locate module|Failed to load url/;
const IMPORTERS = ['require', '__vite_ssr_import__'];
const SOURCE_SUFFIXES = ['.ts', '.mts', '.tsx', '.js', '.jsx', '/index.ts', '/index.js'];

/** @type {Error | undefined} */
let lastError;

/**
 * A stub that throws when it is used in any way.
 * @param {string} name
 */
function createStub(name) {
  const fail = () => {
    lastError = missingNameError(name);
    throw lastError;
  };
  return new Proxy(function () {}, { apply: fail, construct: fail, get: fail, set: fail });
}

/**
 * Wraps a module, or `undefined` for a missing one, and returns a stub for each missing export.
 * @param {any} module
 * @param {string} specifier
 */
function stubMissing(module, specifier) {
  const get = (/** @type {unknown} */ _, /** @type {string | symbol} */ name) => {
    if (typeof name === 'symbol' || name === 'then') return undefined;
    if (name === '__esModule') return true;
    if (module && name in module) return module[name];
    // Node's static analysis misses some exports of CommonJS modules, so try `default` too.
    return module?.default?.[name] ?? createStub(`${name} in ${specifier}`);
  };
  return new Proxy(createStub(specifier), { get });
}

/**
 * Loads a module, and returns a stub if the module does not exist.
 * @param {string} specifier
 * @param {boolean} isAsync
 * @param {() => any} load
 */
function importOrStub(specifier, isAsync, load) {
  const recover = (/** @type {any} */ error) => {
    const [headline] = String(error?.message).trim().split('\n');
    // The missing module may be a dependency of this one. That error must not be hidden.
    const stem = specifier.replace(/^.*\/|\.\w+$/g, '');
    const missing = headline.split(/ (imported )?from | in /)[0];
    if (!NOT_FOUND.test(missing) || !missing.includes(stem)) throw error;
    return stubMissing(undefined, specifier);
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
  const candidates = [path, ...SOURCE_SUFFIXES.map((extension) => stem + extension)];
  return specifier.startsWith('.') && !candidates.some((it) => existsSync(it));
}

/**
 * @param {Node} declaration
 * @param {string} code
 * @param {string} file
 * @returns {Edit[]}
 */
function declarationEdits({ start, end, source, specifiers }, code, file) {
  const isModuleMissing = isMissing(source.value, file);
  const namespace = `__etioModule${start}`;
  const module = `__etio.stubMissing(${isModuleMissing ? 'undefined' : namespace},${source.raw})`;
  const bindings = specifiers.map((/** @type {Node} */ { type, imported, local }) => {
    if (type === 'ImportNamespaceSpecifier') {
      return `const ${local.name}=${isModuleMissing ? module : namespace};`;
    }
    const name = JSON.stringify(imported?.name ?? imported?.value ?? 'default');
    return `const ${local.name}=${module}[${name}];`;
  });
  const hasNames = specifiers.some((/** @type {Node} */ it) => it.imported);
  if (specifiers.length === 0 || !(isModuleMissing || hasNames)) return [];
  const rest = code.slice(source.start, end).replace(/\n/g, ' ');
  const head = isModuleMissing ? '' : `import * as ${namespace} from ${rest};`;
  return [{ at: start, end, text: head + bindings.join('') }];
}

/**
 * @param {Node} node
 * @returns {Edit[]}
 */
function callEdits(node) {
  const [specifier] = node.type === 'CallExpression' ? node.arguments : [];
  if (typeof specifier?.value === 'string' && IMPORTERS.includes(node.callee.name)) {
    const isAsync = node.callee.name !== 'require';
    const text = `__etio.importOrStub(${specifier.raw},${isAsync},()=>`;
    return [
      { at: node.start, text },
      { at: node.end, text: ')' },
    ];
  }
  const children = node.params ? [] : Object.values(node).flat();
  return children.filter((child) => typeof child?.type === 'string').flatMap(callEdits);
}

/**
 * The edits that make the file's top-level imports fall back to stubs.
 * @param {Node} body
 * @param {string} code
 * @param {string} file
 * @returns {Edit[]}
 */
function importStubEdits(body, code, file) {
  return body.body.flatMap((/** @type {Node} */ statement) => {
    const isImport = statement.type === 'ImportDeclaration';
    return isImport ? declarationEdits(statement, code, file) : callEdits(statement);
  });
}

/**
 * The error of the last use of a stub. It is kept here because the test may have caught it, for
 * example by expecting any error.
 */
function takeStubError() {
  const error = lastError;
  lastError = undefined;
  return error;
}

module.exports = { importStubEdits, importOrStub, stubMissing, takeStubError };
