// The adapter for jest-jasmine2, Jest's default test framework up to version 26.
'use strict';

const { TestIds, shouldRun } = require('../selection.cjs');
const session = require('../session.cjs');
const { projectPath } = require('../settings.cjs');
const { callerIn } = require('../stacks.cjs');

/**
 * As `jest.cjs` passes it.
 * @typedef {{environment: any, runtime: any, path: string, file: string}} Run
 */

/** @param {any} result */
function resultOf({ status, failedExpectations: [first] }) {
  if (status === 'passed') return session.PASSED;
  if (status !== 'failed') return session.SKIPPED;
  return session.failed(first?.error?.stack ? first.error : first);
}

/**
 * @param {any} jasmine Jasmine's environment.
 * @param {Run} run
 */
function listen(jasmine, { path, file }) {
  const ids = new TestIds();
  /** @type {Map<string, import('../selection.cjs').Test>} */
  const tests = new Map();
  const { specFilter } = jasmine;
  // Jasmine calls the filter as each test is defined. It gives the suites' titles as one string.
  jasmine.specFilter = (/** @type {any} */ spec) => {
    const title = String(spec.description);
    const suites = spec.getFullName().slice(0, -title.length).trimEnd();
    const test = ids.name(file, suites ? [suites, title] : [title], callerIn(projectPath(path)));
    if (!shouldRun(test)) return false;
    tests.set(spec.id, test);
    return specFilter.call(jasmine, spec);
  };
  jasmine.addReporter({
    jasmineStarted: () => session.plan(tests.size),
    specStarted(/** @type {any} */ { id }) {
      const test = tests.get(id);
      if (test) session.begin(test);
    },
    specDone(/** @type {any} */ result) {
      const test = tests.get(result.id);
      if (test) session.end(test, resultOf(result));
    },
  });
}

/**
 * Waits until the test file is about to load, because Jasmine is not set up before that.
 * @param {Run} run
 */
function attachToJasmine(run) {
  const { runtime, environment, path } = run;
  for (const name of ['requireModule', 'unstable_importModule'].filter((it) => runtime[it])) {
    const load = runtime[name];
    runtime[name] = (/** @type {unknown[]} */ ...parameters) => {
      const isTestFile = parameters[0] === path && parameters[1] === undefined;
      if (isTestFile) listen(environment.global.jasmine.getEnv(), run);
      return load.apply(runtime, parameters);
    };
  }
}

module.exports = { attachToJasmine };
