// Converts what a test threw to plain data.
'use strict';

const { inspect, stripVTControlCharacters } = require('node:util');
const catalog = require('./catalog.cjs');
const { librariesIn, projectLocationsIn } = require('./stacks.cjs');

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
  // A custom inspect method would run the project's code.
  return inspect(value, { depth: 4, breakLength: Infinity, customInspect: false });
}

/** @param {any} error */
function kindOf(error) {
  if (error?.matcherResult) return 'AssertionError';
  const name = error?.name === 'Error' ? error.constructor?.name : error?.name;
  const isUseful = typeof name === 'string' && name !== '' && name !== 'Object';
  return isUseful ? name.replace(/^Jest/, '') : 'Error';
}

/**
 * The error's message, with the expected and actual values added if it lacks them. Chai truncates
 * the values, and a custom assertion message omits them.
 * @param {any} error
 * @returns {string}
 */
function messageOf(error) {
  if (typeof error?.message !== 'string') return typeof error === 'string' ? error : show(error);
  const message = error.message.trim();
  const hasValues = error.expected !== undefined && error.actual !== undefined;
  if (!hasValues || error.generatedMessage === true) return message;
  // Vitest has already converted both values to text.
  const isText = typeof error.diff === 'string' || 'nameStr' in error || 'stacks' in error;
  const format = (/** @type {any} */ it) => (isText ? `${it}`.replace(/\n\s*/g, ' ') : show(it));
  const [expected, actual] = [error.expected, error.actual].map(format);
  if (expected === 'undefined' && actual === 'undefined') return message;
  if (message.includes(expected) && message.includes(actual)) return message;
  return `${message}\nexpected: ${expected}\ngot: ${actual}`;
}

/**
 * The stack of the error, followed by those of its causes, which are nearer to the fault.
 * @param {any} error
 * @returns {string[]}
 */
function stacksOf(error) {
  const chain = new Set();
  for (let link = error; link && chain.size < MAX_CAUSES && !chain.has(link); link = link.cause) {
    chain.add(link);
  }
  return [...chain].map((link) => withoutColors(link.stack));
}

/**
 * @param {string[]} stacks
 * @returns {[number, number][]}
 */
function projectFrames(stacks) {
  const locations = stacks.flatMap(projectLocationsIn);
  if (locations.length > MAX_FRAMES) {
    locations.splice(MAX_FRAMES / 2, locations.length - MAX_FRAMES);
  }
  return locations.map(catalog.lineAt).filter((line) => line !== undefined);
}

/** @param {unknown} text */
function withoutColors(text) {
  return typeof text === 'string' ? stripVTControlCharacters(text) : '';
}

/**
 * @param {unknown} error Anything can be thrown.
 * @returns {Failure}
 */
function describe(error) {
  try {
    const message = withoutColors(messageOf(error)).slice(0, MAX_MESSAGE_LENGTH);
    const stacks = stacksOf(error);
    const libraries = stacks.flatMap(librariesIn).slice(-MAX_FRAMES);
    return { kind: kindOf(error), message, stack: projectFrames(stacks), libraries };
  } catch {
    return { kind: 'Error', message: '(its message cannot be printed)', stack: [] };
  }
}

module.exports = { describe };
