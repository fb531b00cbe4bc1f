// The ids of tests, and which of them are to run.
'use strict';

const { sourceOf } = require('./catalog.cjs');
const { settings } = require('./settings.cjs');

/** @typedef {import('./catalog.cjs').Place} Place */
/**
 * @typedef {object} Test
 * @property {string} id
 * @property {string} file From the root.
 * @property {string[]} titles Those of its suites, and its own.
 * @property {Place | undefined} place A line of its definition.
 */

const SEPARATOR = ' > ';

const { chosen } = settings;
const ids = new Set(chosen.map((test) => test.id));
const files = new Set(chosen.map((test) => test.file));
const skipped = new Set(settings.skipped);
const reported = chosen.map((test) => test.reported).filter((names) => names !== null);
const repeated = chosen.map((test) => /^(.*) #(\d+)$/s.exec(test.id)).filter((it) => it !== null);

/** Whether only some tests are to run. */
const isNarrowed = chosen.length > 0;
/** The files of the chosen tests, if all of those are known. */
const chosenFiles = isNarrowed && !files.has('') ? [...files] : undefined;

/** Gives the tests of one run their ids. It must see them in the order of their definitions. */
class Namer {
  /** @type {Map<string, number>} */
  #counts = new Map();

  /**
   * The second test of a name ends in ` #2`.
   * @param {string} file
   * @param {string[]} titles
   * @param {Place | undefined} place
   * @returns {Test}
   */
  name(file, titles, place) {
    const name = [file, ...titles].join(SEPARATOR);
    const count = (this.#counts.get(name) ?? 0) + 1;
    this.#counts.set(name, count);
    return { id: count > 1 ? `${name} #${count}` : name, file, titles, place };
  }
}

/** @param {string} name As the runner names a file of tests. */
function wantsFile(name) {
  return !isSkippedFile(name) && (chosenFiles === undefined || files.has(sourceOf(name)));
}

/** @param {string} name As the runner names a file of tests, which an earlier launch failed on. */
function isSkippedFile(name) {
  return skipped.has(sourceOf(name));
}

/** @param {string} text */
function words(text) {
  return text.split(/[\s>›.]+/).filter(Boolean).join(' ');
}

/**
 * Reporters spread the titles over the class and the name of JUnit XML in different ways.
 * @param {Test} test
 */
function isReported({ titles }) {
  const full = words(titles.join(' '));
  const own = words(titles[titles.length - 1]);
  return reported.some(([group, name]) => {
    const hasNoSuites = group === 'test';
    const names = [name, group, `${group} ${name}`].map(words);
    return names.includes(full) || (hasNoSuites && words(name) === own);
  });
}

/**
 * Snapshots are numbered among the tests of one name, so the earlier of those must run too.
 * @param {Test} test
 */
function precedesNamesake({ id }) {
  const [, name = id, number = 1] = /^(.*) #(\d+)$/s.exec(id) ?? [];
  return repeated.some((later) => later[1] === name && Number(later[2]) > Number(number));
}

/**
 * A file's own id stands for what fails outside its tests, which may take all of them.
 * @param {string} file
 */
function wantsAllOf(file) {
  return !isNarrowed || ids.has(file);
}

/** @param {Test} test */
function wants(test) {
  if (skipped.has(test.id)) return false;
  if (wantsAllOf(test.file) || ids.has(test.id)) return true;
  return precedesNamesake(test) || isReported(test);
}

/**
 * Whether a chosen test may be found within the suite or the test of these titles.
 * @param {string} file
 * @param {string[]} titles
 */
function wantsWithin(file, titles) {
  const prefix = [file, ...titles, ''].join(SEPARATOR);
  return reported.length > 0 || chosen.some((test) => test.id.startsWith(prefix));
}

module.exports = {
  Namer,
  chosenFiles,
  isNarrowed,
  isSkippedFile,
  wants,
  wantsAllOf,
  wantsFile,
  wantsWithin,
};
