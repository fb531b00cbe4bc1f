// What a test threw, as plain data.
'use strict';

const { inspect, stripVTControlCharacters } = require('node:util');
const catalog = require('./catalog.cjs');
const { librariesIn, placesIn } = require('./stacks.cjs');

/**
 * @typedef {object} Failure
 * @property {string} kind
 * @property {string} message
 * @property {[number, number][]} stack
 * @property {string[]} [libraries]
 */

const MAX_MESSAGE_LENGTH = 2000;
const MAX_FRAMES = 200;
const MAX_CAUSES = 5;

/** @param {unknown} value */
function show(value) {
  // A value's own inspection would run the project's code.
  return inspect(value, { depth: 4, breakLength: Infinity, customInspect: false });
}

/** @param {any} error */
function kindOf(error) {
  if (error?.matcherResult) return 'AssertionError';
  const own = error?.name === 'Error' ? error.constructor?.name : error?.name;
  const isUseful = typeof own === 'string' && own !== '' && own !== 'Object';
  return isUseful ? own.replace(/^Jest/, '') : 'Error';
}

/**
 * Chai shortens the values in its messages, and a message of the test's own leaves them out.
 * @param {any} error
 * @returns {string}
 */
function messageOf(error) {
  if (typeof error?.message !== 'string') return typeof error === 'string' ? error : show(error);
  const message = error.message.trim();
  const hasValues = error.expected !== undefined && error.actual !== undefined;
  if (!hasValues || error.generatedMessage === true) return message;
  // Vitest has turned both into text by now.
  const isText = typeof error.diff === 'string' || 'nameStr' in error || 'stacks' in error;
  const format = (/** @type {any} */ it) => (isText ? `${it}`.replace(/\n\s*/g, ' ') : show(it));
  const [expected, actual] = [error.expected, error.actual].map(format);
  if (expected === 'undefined' && actual === 'undefined') return message;
  if (message.includes(expected) && message.includes(actual)) return message;
  return `${message}\nexpected: ${expected}\ngot: ${actual}`;
}

/**
 * The stack of the error, and then those of its causes, which lie nearer to the fault.
 * @param {any} error
 * @returns {string[]}
 */
function stacksOf(error) {
  const chain = new Set();
  for (let link = error; link && chain.size < MAX_CAUSES && !chain.has(link); link = link.cause) {
    chain.add(link);
  }
  return [...chain].map((link) => plain(link.stack));
}

/**
 * @param {string[]} stacks
 * @returns {[number, number][]}
 */
function projectFrames(stacks) {
  const places = stacks.flatMap(placesIn);
  if (places.length > MAX_FRAMES) places.splice(MAX_FRAMES / 2, places.length - MAX_FRAMES);
  return places.map(catalog.lineAt).filter((line) => line !== undefined);
}

/** @param {unknown} text */
function plain(text) {
  return typeof text === 'string' ? stripVTControlCharacters(text) : '';
}

/**
 * @param {unknown} error Anything can be thrown.
 * @returns {Failure}
 */
function describe(error) {
  try {
    const message = plain(messageOf(error)).slice(0, MAX_MESSAGE_LENGTH);
    const stacks = stacksOf(error);
    const libraries = stacks.flatMap(librariesIn).slice(-MAX_FRAMES);
    return { kind: kindOf(error), message, stack: projectFrames(stacks), libraries };
  } catch {
    return { kind: 'Error', message: '(its message cannot be printed)', stack: [] };
  }
}

module.exports = { describe };
