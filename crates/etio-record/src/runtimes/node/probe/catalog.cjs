// The project's scripts that this thread has loaded, and the numbers of their functions.
'use strict';

const { join } = require('node:path');
const { emit, reportUnknownLines } = require('./events.cjs');
const { projectPath, readText, settings } = require('./settings.cjs');
const { findMap, firstFrom, lineStarts } = require('./source-map.cjs');

/** @typedef {import('./instrument.cjs').Func} Func */
/** @typedef {import('./instrument.cjs').Span} Span */
/** @typedef {import('./transform.cjs').Script} Script */
/** @typedef {{path: string, line: number}} Place */

/** Node's thread for module hooks takes the upper half of all numbers. */
const MAX_NUMBERS = 1 << 22;

const numbers = { functions: 0, probes: 0, limit: MAX_NUMBERS / 2 };
/** @type {Map<string, Script>} By the path of the file that runs. */
const scripts = new Map();
/** @type {Map<number, Func>} */
const functions = new Map();
/** @type {Map<number, [number, number][]>} */
const probes = new Map();
/** @type {Map<string, Span[]>} */
const callsByFile = new Map();
/** @type {Map<string, Func[]>} */
const functionsByFile = new Map();
/** @type {Set<number>} */
const declared = new Set();
/** @type {Map<string, string>} */
const sourcesOfEntries = new Map();

/** @type {(() => void)[]} */
const senders = [];

/** @param {() => void} action It takes in what the thread for module hooks has transformed. */
function receiveFrom(action) {
  senders.push(action);
}

function receive() {
  for (const action of senders) action();
}

/**
 * Tells etio of a function, before the first event that has its number.
 * @param {number} number
 */
function declare(number) {
  if (declared.has(number)) return;
  receive();
  const func = functions.get(number);
  if (!func) return;
  const span = [func.path, func.first, func.last];
  emit('function', { number, name: func.name, span, is_initializer: func.isInitializer });
  declared.add(number);
}

/** @param {Script} script */
function add(script) {
  scripts.set(script.path, script);
  script.probes.forEach((lines, number) => probes.set(number, lines));
  script.functions.forEach((func) => functions.set(func.number, func));
  const sources = script.sources.filter((source) => source !== undefined);
  for (const source of sources) {
    const isOwn = (/** @type {Span} */ span) => span.path === source;
    functionsByFile.set(source, script.functions.filter(isOwn));
    callsByFile.set(source, script.calls.filter(isOwn));
  }
  if (sources.some((source) => source !== script.path)) {
    emit('node', { built: { output: script.path, sources } });
  }
  if (script.holdsTests && sources.length > 1) reportUnknownLines();
  if (script.holdsTests && script.initializer) reportWhole(script.initializer);
}

/**
 * A file of tests has no probes, so all its lines count as run when it loads.
 * @param {Func} initializer
 */
function reportWhole({ number, last }) {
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
 * The file that a compiler made this one of, or else the file itself.
 * @param {string} name As a runner names a file of tests.
 * @returns {string} From the root.
 */
function sourceOf(name) {
  const path = projectPath(name);
  if (path === undefined) return name;
  if (!sourcesOfEntries.has(path)) {
    const file = join(settings.root, path);
    const sources = findMap(readText(file) ?? '', file)?.sources ?? [];
    sourcesOfEntries.set(path, (sources.length === 1 && projectPath(sources[0])) || path);
  }
  return sourcesOfEntries.get(path) ?? path;
}

/**
 * Where the code at a position of a running script was written. Both numbers count from 1.
 * @param {string} path
 * @param {number} line
 * @param {number} column
 * @returns {Place | undefined}
 */
function placeOf(path, line, column) {
  receive();
  const script = scripts.get(path);
  if (!script?.segments.length) return { path, line };
  const offset = script.starts[line - 1] + column - 1;
  const segment = script.segments[firstFrom(script.segments, offset + 1) - 1];
  const source = script.sources[segment?.source];
  return source === undefined ? undefined : { path: source, line: segment.line + 1 };
}

/**
 * Whether the file is a compiler's output, with sources under other names.
 * @param {string} path
 */
function isBuilt(path) {
  receive();
  return scripts.get(path)?.sources.includes(path) === false;
}

/** @param {string} path Of a source. */
function hasSeen(path) {
  receive();
  return callsByFile.has(path);
}

/**
 * @template {Span} T
 * @param {T[]} spans Outer ones first.
 * @param {number} line
 * @returns {T[]}
 */
function around(spans, line) {
  return spans.filter((span) => span.first <= line && line <= span.last);
}

/**
 * The innermost function at a place, as a line of a trace.
 * @param {Place} place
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
  const all = around(functionsByFile.get(path) ?? [], line);
  const func = all.filter((it) => !it.isInitializer).pop() ?? all.pop();
  if (func) declare(func.number);
  return func && [func.number, line];
}

/**
 * The call that defines a test, given a line of it.
 * @param {Place} place
 * @returns {Span}
 */
function callAt({ path, line }) {
  receive();
  const calls = around(callsByFile.get(path) ?? [], line);
  const call = calls.find((it) => it.first === line) ?? calls.pop();
  return call ?? { path, first: line, last: line };
}

module.exports = {
  MAX_NUMBERS,
  add,
  callAt,
  declare,
  hasSeen,
  isBuilt,
  lineAt,
  linesOf,
  numbers,
  placeOf,
  receive,
  receiveFrom,
  sourceOf,
};
