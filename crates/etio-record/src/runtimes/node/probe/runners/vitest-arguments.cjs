// The command line that Vitest gets in place of the user's.
'use strict';

const { join } = require('node:path');
const { chosenFiles, isNarrowed } = require('../selection.cjs');
const { settings } = require('../settings.cjs');

const RUNNING_COMMANDS = ['run', 'watch', 'dev'];
const OTHER_COMMANDS = ['bench', 'init', 'list', 'related', 'typecheck'];
/** After any other option, a word may be its value. */
const SWITCH = /^--(run|globals|dom|silent|no-.*|.*=.*)$/;

/**
 * @param {string[]} words
 * @param {RegExp} option
 * @param {RegExp} value The next word goes too if it looks like this.
 */
function without(words, option, value) {
  const isOption = (/** @type {string} */ word = '') => option.test(word.split('=')[0]);
  return words.filter((word, index) => {
    const isValue = option.test(words[index - 1] ?? '') && value.test(word);
    return !isOption(word) && !isValue;
  });
}

/**
 * Filters add up, so the user's own give way to the files that they match.
 * @param {string[]} words
 * @param {string[]} files Absolute.
 */
function narrowed(words, files) {
  const isFilter = (/** @type {string} */ word, /** @type {number} */ index) => {
    const previous = words[index - 1] ?? '';
    if (word.startsWith('-') || (index === 0 && RUNNING_COMMANDS.includes(word))) return false;
    return !previous.startsWith('-') || SWITCH.test(previous);
  };
  const filters = words.filter(isFilter).map((word) => word.replace(/^\.\//, '').toLowerCase());
  const matches = (/** @type {string} */ file) =>
    filters.length === 0 || filters.some((filter) => file.toLowerCase().includes(filter));
  const own = files.filter(matches);
  if (own.length === 0) return words;
  const rest = words.filter((word, index) => !isFilter(word, index));
  const command = RUNNING_COMMANDS.includes(rest[0]) ? rest.splice(0, 1) : [];
  return [...command, ...own, ...rest];
}

/**
 * @param {string[]} words
 * @returns {string[]}
 */
function withoutCoverage(words) {
  const rest = without(words, /^--(no-)?coverage(\.enabled)?$/, /^(true|false)$/);
  // The short form suits all versions, but cannot stand beside nested options.
  const hasNestedOptions = rest.some((word) => word.startsWith('--coverage.'));
  return [...rest, hasNestedOptions ? '--coverage.enabled=false' : '--no-coverage'];
}

/**
 * @param {string[]} given
 * @param {boolean} canBail Older versions refuse that option.
 * @returns {string[]}
 */
function adjustArguments(given, canBail) {
  if (OTHER_COMMANDS.includes(given[0]) || given.includes('--')) return given;
  let words = settings.keepsCoverage ? given : withoutCoverage(given);
  const added = [];
  if (!words.includes('--run')) added.push('--run');
  if (isNarrowed) {
    words = without(words, /^--(shard|bail|changed)$/, /^[^-]/);
    words = without(words, /^--(passWithNoTests|pass-with-no-tests)$/, /^(true|false)$/);
    if (canBail) added.push('--bail=0');
    added.push('--passWithNoTests');
  }
  const files = chosenFiles?.map((file) => join(settings.root, file));
  return [...(files ? narrowed(words, files) : words), ...added];
}

module.exports = { adjustArguments };
