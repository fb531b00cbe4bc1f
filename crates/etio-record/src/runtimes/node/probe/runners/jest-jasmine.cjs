// The events of jest-jasmine2, which is Jest's test framework up to version 26.
'use strict';

const { Namer, wants } = require('../selection.cjs');
const session = require('../session.cjs');
const { projectPath } = require('../settings.cjs');
const { callerIn } = require('../stacks.cjs');

/** @param {any} result */
function resultOf({ status, failedExpectations: [first] }) {
  if (status === 'passed') return session.PASSED;
  if (status !== 'failed') return session.SKIPPED;
  return session.failed(first?.error?.stack ? first.error : first);
}

/**
 * @param {any} jasmine Its environment.
 * @param {import('./jest.cjs').Run} run
 */
function listen(jasmine, { path, file }) {
  const namer = new Namer();
  /** @type {Map<string, import('../selection.cjs').Test>} */
  const tests = new Map();
  const { specFilter } = jasmine;
  // It is asked as each test is defined. The titles of its suites come only as one text.
  jasmine.specFilter = (/** @type {any} */ spec) => {
    const title = String(spec.description);
    const suites = spec.getFullName().slice(0, -title.length).trimEnd();
    const test = namer.name(file, suites ? [suites, title] : [title], callerIn(projectPath(path)));
    if (!wants(test)) return false;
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
 * Jasmine is set up only just before the file of tests loads.
 * @param {import('./jest.cjs').Run} run
 */
function followJasmine(run) {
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

module.exports = { followJasmine };
