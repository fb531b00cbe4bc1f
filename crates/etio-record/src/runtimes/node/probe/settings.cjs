// Reads the settings of this launch, and decides which files belong to the project.
'use strict';

const { readFileSync } = require('node:fs');
const { isAbsolute, join } = require('node:path');
const { fileURLToPath } = require('node:url');

/**
 * The settings that `settings.rs` writes.
 * @typedef {object} Settings
 * @property {string} root
 * @property {string} origin The user's working tree. In a rerun, `root` is the checkout.
 * @property {boolean} isRerun
 * @property {boolean} stubsMissingImports Whether test files may import what does not exist.
 * @property {boolean} forbidsNewSnapshots
 * @property {boolean} recordsLines
 * @property {boolean} isTimed
 * @property {boolean} countsLines
 * @property {boolean} keepsCoverage Whether the command's own coverage runs as usual.
 * @property {boolean} findsAllTests
 * @property {number} timeout In milliseconds.
 * @property {number} maxContexts
 * @property {string | null} stepped The id of the test whose steps are recorded.
 * @property {number} maxSteps
 * @property {{id: string, file: string, reported: [string, string] | null}[]} selected
 * @property {string[]} skipped The ids of tests that must not run.
 * @property {string[]} independentFiles Test files that no other file's tests depend on.
 * @property {string[]} linters The names of linters' programs and packages.
 */

/** @type {Settings} */
const settings = JSON.parse(readFileSync(join(__dirname, 'settings.json'), 'utf8'));

// Vite compiles its configuration to a temporary file with a timestamp in its name.
const NOT_PROJECT_CODE = /(^|\/)(node_modules|\.yarn)\/|(^|\/)\.pnp\.|\.timestamp-[\w-]+\.mjs$/;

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
function projectPathIn(root, name) {
  const path = toPath(name);
  if (!isAbsolute(path) || !path.startsWith(`${root}/`)) return undefined;
  const inner = path.slice(root.length + 1);
  return NOT_PROJECT_CODE.test(inner) ? undefined : inner;
}

/**
 * The path relative to the root, if the file belongs to the project.
 * @param {string} name
 */
function projectPath(name) {
  return projectPathIn(settings.root, name);
}

/**
 * Like `projectPath`, for a file in the working tree. A rerun should not execute such a file.
 * @param {string} name
 */
function workingTreePath(name) {
  return settings.origin === settings.root ? undefined : projectPathIn(settings.origin, name);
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

module.exports = { settings, toPath, projectPath, workingTreePath, readText };
