// Parses JavaScript with the copy of Acorn inside Node, which supports the same syntax as Node.
'use strict';

const Module = require('node:module');
const { compileFunction } = require('node:vm');

/** @typedef {{type: string, start: number, end: number, [key: string]: any}} Node */
/** @typedef {{program: Node, tokens: number[], code: string}} Parsed */

const ACORN = 'internal/deps/acorn/acorn/dist/acorn';

/** @type {{parse(code: string, options: object): Node} | undefined} */
let acorn;

/**
 * Suppresses Node's warnings about deprecated or experimental functions that the probe calls.
 * @template T
 * @param {() => T} action
 * @returns {T}
 */
function silently(action) {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return action();
  } finally {
    process.emitWarning = emitWarning;
  }
}

function loadAcorn() {
  const sources = silently(() => /** @type {any} */ (process).binding('natives'));
  const exports = /** @type {any} */ ({});
  compileFunction(sources[ACORN], ['exports', 'module'])(exports, { exports });
  return exports;
}

/**
 * @param {string} code
 * @param {'script' | 'module'} sourceType
 * @returns {Parsed}
 */
function parseAs(code, sourceType) {
  /** @type {number[]} */
  const tokens = [];
  const program = (acorn ??= loadAcorn()).parse(code, {
    ecmaVersion: 'latest',
    sourceType,
    allowHashBang: true,
    allowReturnOutsideFunction: true,
    preserveParens: true,
    onToken: (/** @type {Node} */ token) => token.end > token.start && tokens.push(token.start),
  });
  return { program, tokens, code };
}

/**
 * Strips TypeScript types as Node does, by replacing them with spaces. All offsets stay the same.
 * @param {string} code
 * @returns {string}
 */
function withoutTypes(code) {
  return silently(() => /** @type {any} */ (Module).stripTypeScriptTypes(code));
}

/**
 * @param {string} code
 * @param {string} path
 * @param {boolean} isForNode Whether Node itself loads the code, which may then still contain
 *   types.
 * @returns {Parsed | undefined}
 */
function parse(code, path, isForNode) {
  const attempts = [() => parseAs(code, 'module'), () => parseAs(code, 'script')];
  // Try TypeScript first, because `f<T>(x)` is also valid JavaScript with a different meaning.
  if (isForNode && /\.[cm]?ts$/.test(path)) {
    attempts.unshift(
      () => parseAs(withoutTypes(code), 'module'),
      () => parseAs(withoutTypes(code), 'script'),
    );
  }
  for (const attempt of attempts) {
    try {
      return attempt();
    } catch {
      // If no attempt succeeds, Node reports the syntax error itself.
    }
  }
  return undefined;
}

module.exports = { parse };
