// Rewrites the arguments of Vitest, to select tests and to turn off watching and coverage.
'use strict';

const { join } = require('node:path');
const { selectedFiles, hasSelection } = require('../selection.cjs');
const { settings } = require('../settings.cjs');

const RUNNING_COMMANDS = ['run', 'watch', 'dev'];
const OTHER_COMMANDS = ['bench', 'init', 'list', 'related', 'typecheck'];
/** Options that take no separate value. The argument after any other option may be its value. */
const SWITCH = /^--(run|globals|dom|silent|no-.*|.*=.*)$/;

/**
 * Removes an option from the arguments.
 * @param {string[]} args
 * @param {RegExp} option
 * @param {RegExp} value The following argument is removed too if it matches this.
 */
function without(args, option, value) {
  const isOption = (/** @type {string} */ arg = '') => option.test(arg.split('=')[0]);
  return args.filter((arg, index) => {
    const isValue = option.test(args[index - 1] ?? '') && value.test(arg);
    return !isOption(arg) && !isValue;
  });
}

/**
 * Replaces the user's file filters with the selected files that they match. Just adding the files
 * would not work, because Vitest runs a file that matches any filter.
 * @param {string[]} args
 * @param {string[]} files Absolute paths.
 */
function withFiles(args, files) {
  const isFilter = (/** @type {string} */ arg, /** @type {number} */ index) => {
    const previous = args[index - 1] ?? '';
    if (arg.startsWith('-') || (index === 0 && RUNNING_COMMANDS.includes(arg))) return false;
    return !previous.startsWith('-') || SWITCH.test(previous);
  };
  const filters = args.filter(isFilter).map((arg) => arg.replace(/^\.\//, '').toLowerCase());
  const matches = (/** @type {string} */ file) =>
    filters.length === 0 || filters.some((filter) => file.toLowerCase().includes(filter));
  const matching = files.filter(matches);
  if (matching.length === 0) return args;
  const rest = args.filter((arg, index) => !isFilter(arg, index));
  const command = RUNNING_COMMANDS.includes(rest[0]) ? rest.splice(0, 1) : [];
  return [...command, ...matching, ...rest];
}

/**
 * @param {string[]} args
 * @returns {string[]}
 */
function withoutCoverage(args) {
  const rest = without(args, /^--(no-)?coverage(\.enabled)?$/, /^(true|false)$/);
  // `--no-coverage` works in all versions, but cannot be combined with `--coverage.*` options.
  const hasNestedOptions = rest.some((arg) => arg.startsWith('--coverage.'));
  return [...rest, hasNestedOptions ? '--coverage.enabled=false' : '--no-coverage'];
}

/**
 * @param {string[]} original
 * @param {boolean} canBail Whether this version accepts `--bail`.
 * @returns {string[]}
 */
function adjustArguments(original, canBail) {
  if (OTHER_COMMANDS.includes(original[0]) || original.includes('--')) return original;
  let args = settings.keepsCoverage ? original : withoutCoverage(original);
  const added = [];
  if (!args.includes('--run')) added.push('--run');
  if (hasSelection) {
    args = without(args, /^--(shard|bail|changed)$/, /^[^-]/);
    args = without(args, /^--(passWithNoTests|pass-with-no-tests)$/, /^(true|false)$/);
    if (canBail) added.push('--bail=0');
    added.push('--passWithNoTests');
  }
  const files = selectedFiles?.map((file) => join(settings.root, file));
  return [...(files ? withFiles(args, files) : args), ...added];
}

module.exports = { adjustArguments };
