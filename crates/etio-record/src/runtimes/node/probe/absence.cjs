// Notices a test that passes only because the revision lacks a name.
//
// Outside Node's own ES modules, an absent export is `undefined`, and so is an absent method. A
// call of it throws, which satisfies a test that expects any error. The values stay as they are,
// since a test may also fail today because a name has gone. Only a pass is doubted.
'use strict';

const { types } = require('node:util');

/** @typedef {import('./instrument.cjs').Span} Span */
/** @typedef {{name: string, lines: number[], isAbsent: () => boolean}} Import */

const NOT_CALLABLE = /^(.*) is not a (function|constructor)/;

/** @type {Map<string, Map<string, Import>>} By the source of a file of tests, and by expression. */
const imports = new Map();
/** @type {string | undefined} */
let lastCalled;

/** @param {string} name */
function absenceOf(name) {
  const error = new Error(`there is no ${name} yet`);
  // etio knows this name.
  error.name = 'AbsentAtThisRevision';
  return error;
}

/**
 * @param {string} file A file of tests, as stacks may name it.
 * @param {any} error One that a test has caught, or expects.
 */
function caught(file, error) {
  if (!types.isNativeError(error) || error.name !== 'TypeError') return;
  const [, callee] = NOT_CALLABLE.exec(error.message) ?? [];
  const [frame] = (callee && /^\s+at .*/m.exec(String(error.stack))) || [];
  if (frame && /([^/ (]*)\.\w+(\?.*)?:\d+:\d+\)?$/.exec(frame)?.[1] === file) {
    lastCalled = callee.replace(/^.*\.|\)$/g, '');
  }
}

/**
 * @param {string} file
 * @param {Function} action A test expects it to throw, or to give a promise that is rejected.
 */
function watched(file, action) {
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
 * @param {string} path The source of a file of tests.
 * @param {[string, string | null, number[], () => any][]} uses Each has a variable that holds an
 *   import, perhaps a member of it, the lines that use this, and a getter of the variable.
 */
function imported(path, uses) {
  const known = imports.get(path) ?? new Map();
  imports.set(path, known);
  for (const [variable, member, lines, read] of uses) {
    const isAbsent = () => {
      if (member === null) return read() === undefined;
      return !(member in Object(read())) && read()?.[member] === undefined;
    };
    known.set(`${variable}.${member}`, { name: member ?? variable, lines, isAbsent });
  }
}

/** @param {Import} use */
function lacks(use) {
  try {
    return use.isAbsent();
  } catch {
    // A mock may refuse the names that it was not given.
    return false;
  }
}

/**
 * Why a pass of the test that has just ended would not count.
 * @param {Span | undefined} definition
 * @returns {Error | undefined}
 */
function takeAbsence(definition) {
  const { path = '', first = 0, last = 0 } = definition ?? {};
  const isUsed = (/** @type {Import} */ it) => it.lines.some((at) => first <= at && at <= last);
  const used = [...(imports.get(path)?.values() ?? [])].filter(isUsed);
  const name = lastCalled ?? used.find(lacks)?.name;
  lastCalled = undefined;
  return name === undefined ? undefined : absenceOf(name);
}

module.exports = { absenceOf, caught, imported, takeAbsence, watched };
