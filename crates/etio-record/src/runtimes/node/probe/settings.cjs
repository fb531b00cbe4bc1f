// What etio tells the probe of a launch, and which files are the project's.
'use strict';

const { readFileSync } = require('node:fs');
const { isAbsolute, join } = require('node:path');
const { fileURLToPath } = require('node:url');

/**
 * As `settings.rs` writes them.
 * @typedef {object} Settings
 * @property {string} root
 * @property {string} origin The user's own tree. In a rerun, `root` is that of a checkout.
 * @property {boolean} isRerun
 * @property {boolean} isLenient
 * @property {boolean} forbidsNewSnapshots
 * @property {boolean} recordsLines
 * @property {boolean} isTimed
 * @property {boolean} countsLines
 * @property {boolean} keepsCoverage The command's own coverage runs as it would without etio.
 * @property {boolean} findsAllTests
 * @property {number} timeout In milliseconds.
 * @property {number} maxContexts
 * @property {string | null} stepped The id of the test whose steps are recorded.
 * @property {number} maxSteps
 * @property {{id: string, file: string, reported: [string, string] | null}[]} chosen
 * @property {string[]} skipped The ids of tests that must not run.
 * @property {string[]} independentFiles Files of tests that no other file's tests need.
 * @property {string[]} linters The names of their programs and packages.
 */

/** @type {Settings} */
const settings = JSON.parse(readFileSync(join(__dirname, 'settings.json'), 'utf8'));

// Vite compiles its configuration to a temporary file with a timestamp in its name.
const FOREIGN = /(^|\/)(node_modules|\.yarn)\/|(^|\/)\.pnp\.|\.timestamp-[\w-]+\.mjs$/;

/**
 * @param {string} name A path or a URL, perhaps with a query.
 * @returns {string}
 */
function toPath(name) {
  const plain = name.replace(/\?[^/]*$/, '');
  return plain.startsWith('file:///') ? fileURLToPath(plain) : plain;
}

/**
 * @param {string} root
 * @param {string} name
 * @returns {string | undefined}
 */
function ownPathBelow(root, name) {
  const path = toPath(name);
  if (!isAbsolute(path) || !path.startsWith(`${root}/`)) return undefined;
  const inner = path.slice(root.length + 1);
  return FOREIGN.test(inner) ? undefined : inner;
}

/**
 * The path from the root, if the file is the project's own.
 * @param {string} name
 */
function projectPath(name) {
  return ownPathBelow(settings.root, name);
}

/**
 * The same for a file of the user's tree, which should not run in a checkout.
 * @param {string} name
 */
function originPath(name) {
  return settings.origin === settings.root ? undefined : ownPathBelow(settings.origin, name);
}

/**
 * The text of a file, even if a test has replaced the functions of `fs`.
 * @param {string} path
 * @returns {string | undefined}
 */
function readText(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}

module.exports = { settings, toPath, projectPath, originPath, readText };
