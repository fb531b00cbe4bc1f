// Gives tests their ids, and decides which tests should run.
'use strict';

const { sourceOf } = require('./catalog.cjs');
const { settings } = require('./settings.cjs');

/** @typedef {import('./catalog.cjs').Location} Location */
/**
 * @typedef {object} Test
 * @property {string} id
 * @property {string} file The path relative to the root.
 * @property {string[]} titles The titles of its suites, followed by its own.
 * @property {Location | undefined} location A line of its definition.
 */

const SEPARATOR = ' > ';
const NUMBERED = /^(.*) #(\d+)$/s;

const selected = settings.selected;
const ids = new Set(selected.map((test) => test.id));
const files = new Set(selected.map((test) => test.file));
const skipped = new Set(settings.skipped);
const reported = selected.map((test) => test.reported).filter((names) => names !== null);
const repeated = selected.map((test) => NUMBERED.exec(test.id)).filter((match) => match !== null);

/** Whether only some tests are to run. */
const hasSelection = selected.length > 0;
/** The files of the selected tests, or undefined if any file is unknown. */
const selectedFiles = hasSelection && !files.has('') ? [...files] : undefined;

/** Assigns ids to the tests of one run. Tests must be passed in the order of their definition. */
class TestIds {
  /** @type {Map<string, number>} */
  #counts = new Map();

  /**
   * A second test with the same name gets the suffix ` #2`.
   * @param {string} file
   * @param {string[]} titles
   * @param {Location | undefined} location
   * @returns {Test}
   */
  name(file, titles, location) {
    const name = [file, ...titles].join(SEPARATOR);
    const count = (this.#counts.get(name) ?? 0) + 1;
    this.#counts.set(name, count);
    return { id: count > 1 ? `${name} #${count}` : name, file, titles, location };
  }
}

/** @param {string} name A test file, as the runner names it. */
function shouldRunFile(name) {
  return !isSkippedFile(name) && (selectedFiles === undefined || files.has(sourceOf(name)));
}

/**
 * @param {string} name A test file, as the runner names it. It is skipped if an earlier launch
 *   failed on it.
 */
function isSkippedFile(name) {
  return skipped.has(sourceOf(name));
}

/** @param {string} text */
function normalize(text) {
  return text.split(/[\s>›.]+/).filter(Boolean).join(' ');
}

/**
 * Whether the test matches one that was selected by its name in a JUnit XML report. Reporters
 * divide the titles between `classname` and `name` in different ways.
 * @param {Test} test
 */
function isReported({ titles }) {
  const full = normalize(titles.join(' '));
  const title = normalize(titles[titles.length - 1]);
  return reported.some(([group, name]) => {
    const hasNoSuites = group === 'test';
    const names = [name, group, `${group} ${name}`].map(normalize);
    return names.includes(full) || (hasNoSuites && normalize(name) === title);
  });
}

/**
 * Whether a later test with the same name is selected. This test must then run too, because
 * snapshots are numbered across all tests with one name.
 * @param {Test} test
 */
function precedesSelectedDuplicate({ id }) {
  const [, name = id, number = 1] = NUMBERED.exec(id) ?? [];
  return repeated.some((later) => later[1] === name && Number(later[2]) > Number(number));
}

/**
 * Whether all tests of the file should run. A file's id stands for a failure outside its tests, and
 * reproducing that may need all of them.
 * @param {string} file
 */
function shouldRunAllOf(file) {
  return !hasSelection || ids.has(file);
}

/** @param {Test} test */
function shouldRun(test) {
  if (skipped.has(test.id)) return false;
  if (shouldRunAllOf(test.file) || ids.has(test.id)) return true;
  return precedesSelectedDuplicate(test) || isReported(test);
}

/**
 * Whether the suite or test with these titles may contain a selected test.
 * @param {string} file
 * @param {string[]} titles
 */
function hasSelectedWithin(file, titles) {
  const prefix = [file, ...titles, ''].join(SEPARATOR);
  return reported.length > 0 || selected.some((test) => test.id.startsWith(prefix));
}

module.exports = {
  TestIds,
  selectedFiles,
  hasSelection,
  isSkippedFile,
  shouldRun,
  shouldRunAllOf,
  shouldRunFile,
  hasSelectedWithin,
};
