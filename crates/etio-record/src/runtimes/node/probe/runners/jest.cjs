// Jest: its options in the main process, and each file of tests wherever it runs.
'use strict';

const { sourceOf } = require('../catalog.cjs');
const { noteCoverage } = require('../coverage.cjs');
const { afterLoading } = require('../loaders.cjs');
const { noteSetupFiles, noteTestFile } = require('../scripts.cjs');
const { isNarrowed, wantsFile } = require('../selection.cjs');
const session = require('../session.cjs');
const { settings } = require('../settings.cjs');
const { followCircus } = require('./jest-circus.cjs');
const { followJasmine } = require('./jest-jasmine.cjs');

const NO_COVERAGE = { collectCoverage: false, coverageThreshold: undefined };
const IN_RERUNS = { watch: false, watchAll: false };
const FOR_CHOSEN_TESTS = {
  bail: 0,
  changedSince: undefined,
  lastCommit: false,
  onlyChanged: false,
  onlyFailures: false,
  passWithNoTests: true,
  shard: undefined,
};

/** @param {any} exports Those of `jest-config`. */
function overrideOptions(exports) {
  const { readConfigs } = exports;
  if (typeof readConfigs !== 'function') return;
  const override = async (/** @type {unknown[]} */ ...parameters) => {
    const configs = await readConfigs(...parameters);
    // Babel, the other provider, adds its own counters before the probe does.
    const { collectCoverage, coverageProvider } = configs.globalConfig;
    if (collectCoverage && coverageProvider === 'v8') noteCoverage();
    const globalConfig = Object.freeze({
      ...configs.globalConfig,
      ...(!settings.keepsCoverage && NO_COVERAGE),
      ...(settings.isRerun && IN_RERUNS),
      ...(settings.forbidsNewSnapshots && { updateSnapshot: 'none' }),
      ...(isNarrowed && FOR_CHOSEN_TESTS),
    });
    return { ...configs, globalConfig };
  };
  Reflect.set(exports, 'readConfigs', override);
}

/** @param {any} exports Those of `@jest/core`. */
function narrowSearch({ SearchSource }) {
  const getTestPaths = SearchSource?.prototype.getTestPaths;
  if (!getTestPaths) return;
  SearchSource.prototype.getTestPaths = async function (/** @type {unknown[]} */ ...parameters) {
    const found = await getTestPaths.apply(this, parameters);
    return { ...found, tests: found.tests.filter((/** @type {any} */ it) => wantsFile(it.path)) };
  };
}

/**
 * @typedef {object} Run
 * @property {any} config
 * @property {any} environment
 * @property {any} runtime
 * @property {string} path Of the file of tests, as Jest has it.
 * @property {string} file Its source, from the root.
 */

/**
 * @param {{exports: any}} loaded A test framework, which is one function that runs a file.
 * @param {(run: Run) => void} follow
 */
function wrapFramework(loaded, follow) {
  const framework = loaded.exports.default ?? loaded.exports;
  if (typeof framework !== 'function') return;
  const wrapper = async (/** @type {any[]} */ ...parameters) => {
    const [, config, environment, runtime, path] = parameters;
    const file = sourceOf(path);
    noteTestFile(path);
    noteSetupFiles([...config.setupFiles, ...config.setupFilesAfterEnv]);
    session.shareTokensWith(environment.global.process.env);
    session.beginLoading(file);
    follow({ config, environment, runtime, path, file });
    try {
      const result = await framework(...parameters);
      const error = result.testExecError;
      session.endFile(file, error ? session.failed(withMessage(error)) : session.PASSED);
      return result;
    } catch (error) {
      session.endFile(file, session.failed(error));
      throw error;
    } finally {
      session.leaveFile();
    }
  };
  loaded.exports = loaded.exports.default ? { __esModule: true, default: wrapper } : wrapper;
}

/**
 * Of an error outside any test, Jest keeps only the stack.
 * @param {{message: string, stack?: string}} error
 */
function withMessage({ message, stack = '' }) {
  return { message: message || stack.split(/\n\s+at /)[0], stack };
}

function install() {
  afterLoading(/\/jest-config\/build\/index\.js$/, (it) => overrideOptions(it.exports));
  afterLoading(/\/@jest\/core\/build\/(index|jest)\.js$/, (it) => narrowSearch(it.exports));
  afterLoading(/\/jest-circus\/(build\/)?runner\.js$/, (it) => wrapFramework(it, followCircus));
  afterLoading(/\/jest-jasmine2\/build\/index\.js$/, (it) => wrapFramework(it, followJasmine));
}

module.exports = { install };
