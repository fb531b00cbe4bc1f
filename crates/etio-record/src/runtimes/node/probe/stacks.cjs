// Finds the project's frames in stack traces.
'use strict';

const { isAbsolute, resolve } = require('node:path');
const catalog = require('./catalog.cjs');
const { projectPath } = require('./settings.cjs');

/** @typedef {import('./catalog.cjs').Location} Location */

const FRAME = /^\s*at (?:.*? \()?(?:async )?(.+?):(\d+):(\d+)\)?$/;
// The stack of a syntax error begins with a line that gives the error's location.
const HEADER = /^((?:file:\/\/)?\/.+):(\d+)()$/;
const MAX_CALLERS = 30;

/**
 * The project's frames in a stack trace. Frames in compiled files on disk are mapped to their
 * sources here. A tool that transforms files in memory has already mapped its own.
 * @param {string} stack
 * @returns {Location[]} Outermost first.
 */
function projectLocationsIn(stack) {
  const locations = [];
  for (const [index, text] of stack.split('\n').entries()) {
    const [, name, line, column] = (index === 0 ? HEADER : FRAME).exec(text) ?? [];
    if (name === undefined) continue;
    const isRelative = !isAbsolute(name) && !/^[\w-]+:/.test(name);
    const path = projectPath(isRelative ? resolve(name) : name);
    if (path === undefined) continue;
    const location = catalog.isCompilerOutput(path)
      ? catalog.originalLocation(path, Number(line), Number(column) || 1)
      : { path, line: Number(line) };
    if (location) locations.push(location);
  }
  return locations.reverse();
}

/**
 * The library files in a stack trace, without the runner's frames outside the first project frame.
 * @param {string} stack
 * @returns {string[]} Outermost first.
 */
function librariesIn(stack) {
  const lines = stack.split('\n').reverse();
  const names = lines.flatMap((text) => (FRAME.exec(text) ?? HEADER.exec(text))?.[1] ?? []);
  const files = names.map((name) => resolve(name.replace(/^file:\/\//, '')));
  const isLibrary = (/** @type {string} */ file) => file.includes('/node_modules/');
  const first = files.findIndex((file, index) => {
    return !isLibrary(file) && !names[index].startsWith('node:');
  });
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
 * The location in a test file that is calling the runner, for example to define a test.
 * @param {string | undefined} entry That file, relative to the root. If undefined, any project file
 *   matches.
 * @returns {Location | undefined}
 */
function callerIn(entry) {
  for (const site of callSites()) {
    const path = projectPath(site.getFileName() ?? '');
    if (path !== undefined && path === (entry ?? path)) {
      return catalog.originalLocation(path, site.getLineNumber() ?? 1, site.getColumnNumber() ?? 1);
    }
  }
  return undefined;
}

module.exports = { callSites, callerIn, librariesIn, projectLocationsIn };
