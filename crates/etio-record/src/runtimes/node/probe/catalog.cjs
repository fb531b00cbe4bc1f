// Keeps the project's scripts that this thread has loaded, and the ids of their functions.
'use strict';

const { join } = require('node:path');
const { emit, reportUnknownLines } = require('./events.cjs');
const { projectPath, readText, settings } = require('./settings.cjs');
const { findMap, firstSegmentFrom, lineStarts } = require('./source-map.cjs');

/** @typedef {import('./instrument.cjs').FunctionInfo} FunctionInfo */
/** @typedef {import('./instrument.cjs').Span} Span */
/** @typedef {import('./transform.cjs').Script} Script */
/** @typedef {{path: string, line: number}} Location */

/** The limit on ids. The upper half is reserved for Node's module hooks thread. */
const MAX_NUMBERS = 1 << 22;

const numbers = { functions: 0, probes: 0, limit: MAX_NUMBERS / 2 };
/** @type {Map<string, Script>} Keyed by the path of the file that is executed. */
const scripts = new Map();
/** @type {Map<number, FunctionInfo>} */
const functions = new Map();
/** @type {Map<number, [number, number][]>} */
const probes = new Map();
/** @type {Map<string, Span[]>} */
const callsByFile = new Map();
/** @type {Map<string, FunctionInfo[]>} */
const functionsByFile = new Map();
/** @type {Set<number>} */
const reported = new Set();
/** @type {Map<string, string>} */
const sourceCache = new Map();

/** @type {(() => void)[]} */
const receivers = [];

/** @param {() => void} action Adds the scripts that the module hooks thread has transformed. */
function receiveFrom(action) {
  receivers.push(action);
}

/** Catches up with the module hooks thread. Call this before looking anything up. */
function receive() {
  for (const action of receivers) action();
}

/**
 * Reports a function to etio. This must happen before the first event that uses its id.
 * @param {number} number
 */
function declare(number) {
  if (reported.has(number)) return;
  receive();
  const func = functions.get(number);
  if (!func) return;
  const span = [func.path, func.first, func.last];
  emit('function', { number, name: func.name, span, is_initializer: func.isInitializer });
  reported.add(number);
}

/** @param {Script} script */
function add(script) {
  scripts.set(script.path, script);
  script.probes.forEach((lines, number) => probes.set(number, lines));
  script.functions.forEach((func) => functions.set(func.number, func));
  const sources = script.sources.filter((source) => source !== undefined);
  for (const source of sources) {
    const isInSource = (/** @type {Span} */ span) => span.path === source;
    functionsByFile.set(source, script.functions.filter(isInSource));
    callsByFile.set(source, script.calls.filter(isInSource));
  }
  if (sources.some((source) => source !== script.path)) {
    emit('node', { built: { output: script.path, sources } });
  }
  if (script.isTestFile && sources.length > 1) reportUnknownLines();
  if (script.isTestFile && script.initializer) reportAllLines(script.initializer);
}

/**
 * A test file is not instrumented, so all its lines count as covered when it loads.
 * @param {FunctionInfo} initializer
 */
function reportAllLines({ number, last }) {
  declare(number);
  const lines = Array.from({ length: last }, (_, index) => [number, index + 1]);
  emit('loaded', { loads: [[number, { lines, calls: [[0, number, 1, 0]] }]] });
}

/** @param {number} probe */
function linesOf(probe) {
  if (!probes.has(probe)) receive();
  return probes.get(probe) ?? [];
}

/**
 * The source file from which this file was compiled, or else the file itself.
 * @param {string} name A test file, as the runner names it.
 * @returns {string} A path relative to the root.
 */
function sourceOf(name) {
  const path = projectPath(name);
  if (path === undefined) return name;
  if (!sourceCache.has(path)) {
    const file = join(settings.root, path);
    const sources = findMap(readText(file) ?? '', file)?.sources ?? [];
    sourceCache.set(path, (sources.length === 1 && projectPath(sources[0])) || path);
  }
  return sourceCache.get(path) ?? path;
}

/**
 * Maps a position in an executed script to its source. Lines and columns count from 1.
 * @param {string} path
 * @param {number} line
 * @param {number} column
 * @returns {Location | undefined}
 */
function originalLocation(path, line, column) {
  receive();
  const script = scripts.get(path);
  if (!script?.segments.length) return { path, line };
  const offset = script.starts[line - 1] + column - 1;
  const segment = script.segments[firstSegmentFrom(script.segments, offset + 1) - 1];
  const source = script.sources[segment?.source];
  return source === undefined ? undefined : { path: source, line: segment.line + 1 };
}

/**
 * Whether the file was compiled from source files with other names.
 * @param {string} path
 */
function isCompilerOutput(path) {
  receive();
  return scripts.get(path)?.sources.includes(path) === false;
}

/** @param {string} path The path of a source file. */
function isLoaded(path) {
  receive();
  return callsByFile.has(path);
}

/**
 * @template {Span} T
 * @param {T[]} spans Ordered from outermost to innermost.
 * @param {number} line
 * @returns {T[]}
 */
function containing(spans, line) {
  return spans.filter((span) => span.first <= line && line <= span.last);
}

/**
 * The id of the innermost function at a location, and the line, as a trace stores them.
 * @param {Location} location
 * @returns {[number, number] | undefined}
 */
function lineAt({ path, line }) {
  receive();
  if (!functionsByFile.has(path)) {
    const text = readText(join(settings.root, path));
    if (text === undefined) return undefined;
    const span = { path, first: 1, last: lineStarts(text.trimEnd()).length };
    const func = { ...span, name: '<module>', isInitializer: true, number: numbers.functions++ };
    functions.set(func.number, func);
    functionsByFile.set(path, [func]);
  }
  const all = containing(functionsByFile.get(path) ?? [], line);
  const func = all.filter((it) => !it.isInitializer).pop() ?? all.pop();
  if (func) declare(func.number);
  return func && [func.number, line];
}

/**
 * The span of the call that defines a test, given one of its lines.
 * @param {Location} location
 * @returns {Span}
 */
function callAt({ path, line }) {
  receive();
  const calls = containing(callsByFile.get(path) ?? [], line);
  const call = calls.find((it) => it.first === line) ?? calls.pop();
  return call ?? { path, first: line, last: line };
}

module.exports = {
  MAX_NUMBERS,
  add,
  callAt,
  declare,
  isLoaded,
  isCompilerOutput,
  lineAt,
  linesOf,
  numbers,
  originalLocation,
  receive,
  receiveFrom,
  sourceOf,
};
