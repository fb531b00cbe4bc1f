// Detects a backported test that passes only because the revision lacks a name that it uses.
//
// Except in native ES modules, a missing export is just `undefined`, and so is a missing method.
// Calling it throws, which satisfies a test that expects any error. This module does not change
// those values, because a test may also fail in the working tree because a name was removed. It
// only overrides passing results.
'use strict';

const { types } = require('node:util');

/** @typedef {import('./instrument.cjs').Span} Span */
/** @typedef {{name: string, lines: number[], isMissing: () => boolean}} Import */

const NOT_CALLABLE = /^(.*) is not a (function|constructor)/;

/** @type {Map<string, Map<string, Import>>} Keyed by test file, and then by expression. */
const imports = new Map();
/** @type {string | undefined} */
let missingCallee;

/** @param {string} name */
function missingNameError(name) {
  const error = new Error(`there is no ${name} yet`);
  // etio recognizes this name, and counts the test as unable to run.
  error.name = 'AbsentAtThisRevision';
  return error;
}

/**
 * Remembers the error if the test file itself caused it by calling something that is missing.
 * @param {string} file The name of the test file, without directory and extension.
 * @param {any} error An error that a test has caught or expects.
 */
function caught(file, error) {
  if (!types.isNativeError(error) || error.name !== 'TypeError') return;
  const [, callee] = NOT_CALLABLE.exec(error.message) ?? [];
  const [frame] = (callee && /^\s+at .*/m.exec(String(error.stack))) || [];
  if (frame && /([^/ (]*)\.\w+(\?.*)?:\d+:\d+\)?$/.exec(frame)?.[1] === file) {
    missingCallee = callee.replace(/^.*\.|\)$/g, '');
  }
}

/**
 * Wraps a function so that its errors are passed to `caught`.
 * @param {string} file
 * @param {Function} action A function that the test expects to throw or to reject.
 */
function watchErrors(file, action) {
  const rethrow = (/** @type {unknown} */ error) => {
    caught(file, error);
    throw error;
  };
  return new Proxy(action, {
    apply(target, self, parameters) {
      try {
        const result = Reflect.apply(target, self, parameters);
        return types.isPromise(result) ? result.catch(rethrow) : result;
      } catch (error) {
        return rethrow(error);
      }
    },
  });
}

/**
 * Registers the imports of a test file.
 * @param {string} path The source file of the tests.
 * @param {[string, string | null, number[], () => any][]} uses Each entry has the name of an
 *   imported variable, a member of it or null, the lines that use it, and a getter for the
 *   variable.
 */
function imported(path, uses) {
  const known = imports.get(path) ?? new Map();
  imports.set(path, known);
  for (const [variable, member, lines, read] of uses) {
    const isMissing = () => {
      if (member === null) return read() === undefined;
      return !(member in Object(read())) && read()?.[member] === undefined;
    };
    known.set(`${variable}.${member}`, { name: member ?? variable, lines, isMissing });
  }
}

/** @param {Import} use */
function isMissingImport(use) {
  try {
    return use.isMissing();
  } catch {
    // A mock may throw when asked for a name that it does not define.
    return false;
  }
}

/**
 * Returns an error if the test that has just ended used a missing name.
 * @param {Span | undefined} definition
 * @returns {Error | undefined}
 */
function takeMissingName(definition) {
  const { path = '', first = 0, last = 0 } = definition ?? {};
  const isUsed = (/** @type {Import} */ { lines }) =>
    lines.some((line) => first <= line && line <= last);
  const used = [...(imports.get(path)?.values() ?? [])].filter(isUsed);
  const name = missingCallee ?? used.find(isMissingImport)?.name;
  missingCallee = undefined;
  return name === undefined ? undefined : missingNameError(name);
}

module.exports = { missingNameError, caught, imported, takeMissingName, watchErrors };
