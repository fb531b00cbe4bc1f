// The project's frames in a stack.
'use strict';

const { isAbsolute, resolve } = require('node:path');
const catalog = require('./catalog.cjs');
const { projectPath } = require('./settings.cjs');

/** @typedef {import('./catalog.cjs').Place} Place */

const FRAME = /^\s*at (?:.*? \()?(?:async )?(.+?):(\d+):(\d+)\)?$/;
// Node begins the stack of a syntax error with the place of the mistake.
const HEADER = /^((?:file:\/\/)?\/.+):(\d+)()$/;
const MAX_CALLERS = 30;

/**
 * A tool that transforms files in memory also maps their stacks. Built files are mapped here.
 * @param {string} stack
 * @returns {Place[]} Outermost first.
 */
function placesIn(stack) {
  const places = [];
  for (const [index, text] of stack.split('\n').entries()) {
    const [, name, line, column] = (index === 0 ? HEADER : FRAME).exec(text) ?? [];
    if (name === undefined) continue;
    const isRelative = !isAbsolute(name) && !/^[\w-]+:/.test(name);
    const path = projectPath(isRelative ? resolve(name) : name);
    if (path === undefined) continue;
    const place = catalog.isBuilt(path)
      ? catalog.placeOf(path, Number(line), Number(column) || 1)
      : { path, line: Number(line) };
    if (place) places.push(place);
  }
  return places.reverse();
}

/**
 * The files of packages. Frames above the project's first are the runner's.
 * @param {string} stack
 * @returns {string[]} Outermost first.
 */
function librariesIn(stack) {
  const lines = stack.split('\n').reverse();
  const names = lines.flatMap((text) => (FRAME.exec(text) ?? HEADER.exec(text))?.[1] ?? []);
  const files = names.map((name) => resolve(name.replace(/^file:\/\//, '')));
  const isLibrary = (/** @type {string} */ file) => file.includes('/node_modules/');
  const first = files.findIndex((file, at) => !isLibrary(file) && !names[at].startsWith('node:'));
  return files.slice(first + 1).filter(isLibrary);
}

/** @returns {NodeJS.CallSite[]} */
function callSites(limit = MAX_CALLERS) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = { stack: /** @type {any} */ (undefined) };
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    Error.stackTraceLimit = limit;
    Error.captureStackTrace(holder, callSites);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/**
 * The place in a file of tests from which the runner is being called, as to define a test.
 * @param {string | undefined} entry That file, from the root. Any file will do if none is given.
 * @returns {Place | undefined}
 */
function callerIn(entry) {
  for (const site of callSites()) {
    const path = projectPath(site.getFileName() ?? '');
    if (path !== undefined && path === (entry ?? path)) {
      return catalog.placeOf(path, site.getLineNumber() ?? 1, site.getColumnNumber() ?? 1);
    }
  }
  return undefined;
}

module.exports = { callSites, callerIn, librariesIn, placesIn };
