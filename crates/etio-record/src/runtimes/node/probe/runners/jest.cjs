// The adapter for Jest. It overrides options in the main process, and attaches to the test
// framework in whichever process runs a test file.
'use strict';

const { sourceOf } = require('../catalog.cjs');
const { markV8Coverage } = require('../coverage.cjs');
const { afterLoading } = require('../loaders.cjs');
const { registerSetupFiles, registerTestFile } = require('../scripts.cjs');
const { hasSelection, shouldRunFile } = require('../selection.cjs');
const session = require('../session.cjs');
const { settings } = require('../settings.cjs');
const { attachToCircus } = require('./jest-circus.cjs');
const { attachToJasmine } = require('./jest-jasmine.cjs');

const NO_COVERAGE = { collectCoverage: false, coverageThreshold: undefined };
const IN_RERUNS = { watch: false, watchAll: false };
const FOR_SELECTED_TESTS = {
  bail: 0,
  changedSince: undefined,
  lastCommit: false,
  onlyChanged: false,
  onlyFailures: false,
  passWithNoTests: true,
  shard: undefined,
};

/** @param {any} exports The exports of `jest-config`. */
function overrideOptions(exports) {
  const { readConfigs } = exports;
  if (typeof readConfigs !== 'function') return;
  const override = async (/** @type {unknown[]} */ ...parameters) => {
    const configs = await readConfigs(...parameters);
    // Only V8 coverage conflicts with the probe. Babel adds its counters before the probe runs.
    const { collectCoverage, coverageProvider } = configs.globalConfig;
    if (collectCoverage && coverageProvider === 'v8') markV8Coverage();
    const globalConfig = Object.freeze({
      ...configs.globalConfig,
      ...(!settings.keepsCoverage && NO_COVERAGE),
      ...(settings.isRerun && IN_RERUNS),
      ...(settings.forbidsNewSnapshots && { updateSnapshot: 'none' }),
      ...(hasSelection && FOR_SELECTED_TESTS),
    });
    return { ...configs, globalConfig };
  };
  Reflect.set(exports, 'readConfigs', override);
}

/** @param {any} exports The exports of `@jest/core`. */
function filterTestFiles({ SearchSource }) {
  const getTestPaths = SearchSource?.prototype.getTestPaths;
  if (!getTestPaths) return;
  SearchSource.prototype.getTestPaths = async function (/** @type {unknown[]} */ ...parameters) {
    const found = await getTestPaths.apply(this, parameters);
    const tests = found.tests.filter((/** @type {any} */ test) => shouldRunFile(test.path));
    return { ...found, tests };
  };
}

/**
 * @typedef {object} Run
 * @property {any} config
 * @property {any} environment
 * @property {any} runtime
 * @property {string} path The path of the test file, as Jest has it.
 * @property {string} file The test file's source, relative to the root.
 */

/**
 * @param {{exports: any}} loaded The module of a test framework, which exports one function that
 *   runs a test file.
 * @param {(run: Run) => void} attach
 */
function wrapFramework(loaded, attach) {
  const framework = loaded.exports.default ?? loaded.exports;
  if (typeof framework !== 'function') return;
  const wrapper = async (/** @type {any[]} */ ...parameters) => {
    const [, config, environment, runtime, path] = parameters;
    const file = sourceOf(path);
    registerTestFile(path);
    registerSetupFiles([...config.setupFiles, ...config.setupFilesAfterEnv]);
    session.addEnvironment(environment.global.process.env);
    session.beginLoading(file);
    attach({ config, environment, runtime, path, file });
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
 * Recovers the message of an error outside any test, for which Jest keeps only the stack.
 * @param {{message: string, stack?: string}} error
 */
function withMessage({ message, stack = '' }) {
  return { message: message || stack.split(/\n\s+at /)[0], stack };
}

function install() {
  afterLoading(/\/jest-config\/build\/index\.js$/, (it) => overrideOptions(it.exports));
  afterLoading(/\/@jest\/core\/build\/(index|jest)\.js$/, (it) => filterTestFiles(it.exports));
  afterLoading(/\/jest-circus\/(build\/)?runner\.js$/, (it) => wrapFramework(it, attachToCircus));
  afterLoading(/\/jest-jasmine2\/build\/index\.js$/, (it) => wrapFramework(it, attachToJasmine));
}

module.exports = { install };
