// The adapter for Mocha. It filters the files that Mocha loads, and listens to its runner.
'use strict';

const { resolve } = require('node:path');
const { sourceOf } = require('../catalog.cjs');
const { emit } = require('../events.cjs');
const { afterLoading } = require('../loaders.cjs');
const { registerTestFile } = require('../scripts.cjs');
const {
  TestIds,
  hasSelection,
  isSkippedFile,
  shouldRun,
  shouldRunFile,
} = require('../selection.cjs');
const session = require('../session.cjs');
const { projectPath, settings } = require('../settings.cjs');
const { callerIn } = require('../stacks.cjs');

/** @typedef {import('../selection.cjs').Test} Test */
/** @typedef {import('../session.cjs').Result} Result */

const HOOK_LISTS = ['_beforeAll', '_beforeEach', '_afterEach', '_afterAll'];

/** @type {WeakMap<object, import('../catalog.cjs').Location | undefined>} */
const locations = new WeakMap();
/** @type {string[]} The files loaded for the next run, relative to the root. */
const loadedFiles = [];
/** @type {string | undefined} The absolute path of the file that is loading. */
let loadingFile;

/** @param {any} runnable */
function titlesOf(runnable) {
  return runnable.root ? [] : runnable.titlePath().map(String);
}

/** @param {any} runnable */
function fileOf(runnable) {
  let holder = runnable;
  while (holder.parent && !holder.file) holder = holder.parent;
  return holder.file ? sourceOf(resolve(holder.file)) : '';
}

/**
 * @param {any} suite
 * @returns {any[]}
 */
function testsIn(suite) {
  return [...suite.tests, ...suite.suites.flatMap(testsIn)];
}

/**
 * Listens to one runner. A test stays open after its result, so that it includes `afterEach` hooks.
 */
class Listener {
  #ids = new TestIds();
  /** @type {Map<object, Test>} */
  #tests = new Map();
  /** @type {{test: Test, result: Result} | undefined} */
  #current;
  /** @type {Test | undefined} */
  #last;

  /** @param {any} runner */
  constructor(runner) {
    runner.prependListener('start', () => this.#start(runner.suite));
    runner.on('test', (/** @type {any} */ it) => this.#begin(it));
    runner.on('pass', (/** @type {any} */ it) => this.#setResult(it, session.PASSED));
    runner.on('pending', (/** @type {any} */ it) => this.#setResult(it, session.SKIPPED));
    runner.on('fail', (/** @type {any} */ it, /** @type {unknown} */ error) => {
      this.#fail(it, session.failed(error));
    });
    runner.on('hook', (/** @type {any} */ hook) => /^"\w+ all"/.test(hook.title) && this.#close());
    runner.on('hook end', (/** @type {any} */ hook) => {
      if (!hook.title.startsWith('"before all"')) return;
      session.reportSetup(hook.parent.root ? [] : [fileOf(hook.parent), ...titlesOf(hook.parent)]);
    });
    runner.on('suite end', () => this.#close());
    runner.prependListener('end', () => {
      this.#close();
      for (const file of loadedFiles.splice(0)) session.endFile(file, session.PASSED);
      session.leaveFile();
    });
  }

  /** @param {any} runnable For a retry, this is a copy of the first attempt's object. */
  #testOf(runnable) {
    const first = runnable.retriedTest?.() ?? runnable;
    const known = this.#tests.get(first);
    const test = known ?? this.#ids.name(fileOf(first), titlesOf(first), locations.get(first));
    this.#tests.set(first, test);
    return test;
  }

  /** @param {any} root */
  #start(root) {
    session.beginRunner();
    this.#select(root);
    session.plan(testsIn(root).length);
  }

  /** @param {any} suite Mocha skips the hooks of a suite that has no tests left. */
  #select(suite) {
    const selected = suite.tests.filter((/** @type {any} */ it) => shouldRun(this.#testOf(it)));
    if (selected.length < suite.tests.length) suite.tests = selected;
    if (hasSelection) suite.bail(false);
    for (const inner of suite.suites) this.#select(inner);
  }

  /** @param {any} runnable */
  #begin(runnable) {
    const test = this.#testOf(runnable);
    if (this.#current?.test === test) return;
    this.#close();
    session.begin(test);
    this.#current = { test, result: session.DISCARDED };
  }

  #close() {
    if (!this.#current) return;
    session.end(this.#current.test, this.#current.result);
    this.#last = this.#current.test;
    this.#current = undefined;
  }

  /**
   * @param {any} runnable
   * @param {Result} result
   */
  #setResult(runnable, result) {
    if (runnable.type !== 'test') return;
    this.#begin(runnable);
    if (this.#current && !this.#current.result.failure) this.#current.result = result;
  }

  /**
   * Reports a failed test or hook. A failed hook fails the tests that depend on it.
   * @param {any} runnable
   * @param {Result} result
   */
  #fail(runnable, result) {
    if (runnable.type === 'test') {
      const test = this.#testOf(runnable);
      // A test may fail after it has ended, for example by calling `done` again.
      if (this.#current && this.#current.test !== test) session.report(test, result);
      else this.#setResult(runnable, result);
    } else if (runnable.title.startsWith('"before all"')) {
      const tests = testsIn(runnable.parent).filter((it) => !it.isPending());
      for (const test of tests) session.report(this.#testOf(test), result);
    } else if (this.#current) {
      if (!this.#current.result.failure) this.#current.result = result;
    } else {
      const file = fileOf(runnable) || this.#last?.file;
      if (file) session.endFile(file, result);
    }
  }
}

/**
 * Drops the files that a rerun does not need. All files share one process, so a file with no tests
 * or with root hooks is always loaded.
 * @param {any} mocha
 */
function filterFiles(mocha) {
  if (!settings.isRerun) return;
  const independent = new Set(settings.findsAllTests ? [] : settings.independentFiles);
  mocha.files = mocha.files.filter((/** @type {string} */ name) => {
    const path = resolve(name);
    return !isSkippedFile(path) && (shouldRunFile(path) || !independent.has(sourceOf(path)));
  });
  if (hasSelection) mocha.options.failZero = false;
}

/** @param {any} root The root suite, which emits events before and after each file loads. */
function watchLoading(root) {
  const countHooks = () => HOOK_LISTS.reduce((sum, list) => sum + root[list].length, 0);
  const countChildren = () => root.tests.length + root.suites.length;
  let hooks = 0;
  let children = 0;
  const before = (/** @type {unknown} */ _, /** @type {string} */ name) => {
    loadingFile = resolve(name);
    hooks = countHooks();
    children = countChildren();
    registerTestFile(loadingFile);
    session.beginLoading(sourceOf(loadingFile));
  };
  const after = (/** @type {unknown} */ _, /** @type {string} */ name) => {
    const file = sourceOf(resolve(name));
    loadingFile = undefined;
    loadedFiles.push(file);
    session.endLoading();
    if (hooks === countHooks() && children < countChildren()) emit('node', { independent: file });
  };
  root.on('pre-require', before).on('post-require', after);
  return () => root.off('pre-require', before).off('post-require', after);
}

/** @param {unknown} error */
function failLoading(error) {
  if (loadingFile === undefined) return;
  session.endFile(sourceOf(loadingFile), session.failed(error));
  loadingFile = undefined;
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(self: any, proceed: () => any, parameters: any[]) => any} wrapper
 */
function wrap(owner, name, wrapper) {
  const original = owner?.[name];
  if (typeof original !== 'function') return;
  owner[name] = function (/** @type {any[]} */ ...parameters) {
    return wrapper(this, () => original.apply(this, parameters), parameters);
  };
}

/** @param {any} Mocha */
function adapt(Mocha) {
  wrap(Mocha.prototype, 'loadFiles', (mocha, proceed) => {
    filterFiles(mocha);
    const stop = watchLoading(mocha.suite);
    try {
      return proceed();
    } catch (error) {
      failLoading(error);
      throw error;
    } finally {
      stop();
    }
  });
  wrap(Mocha.prototype, 'loadFilesAsync', async (mocha, proceed) => {
    filterFiles(mocha);
    const stop = watchLoading(mocha.suite);
    try {
      return await proceed();
    } catch (error) {
      failLoading(error);
      throw error;
    } finally {
      stop();
    }
  });
  // In parallel mode, the main process loads no files and passes the list to its workers.
  wrap(Mocha.prototype, 'run', (mocha, proceed) => {
    filterFiles(mocha);
    return proceed();
  });
  wrap(Mocha.Suite?.prototype, 'addTest', (_, proceed, [test]) => {
    locations.set(test, callerIn(loadingFile && projectPath(loadingFile)));
    return proceed();
  });
  wrap(Mocha.Runner?.prototype, 'run', (runner, proceed) => {
    new Listener(runner);
    return proceed();
  });
}

function install() {
  afterLoading(/\/mocha\/lib\/mocha\.c?js$/, (module) => adapt(module.exports));
}

module.exports = { install };
