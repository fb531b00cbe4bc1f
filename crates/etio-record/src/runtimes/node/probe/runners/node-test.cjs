// The adapter for `node:test`. That module does not export its test class, so the probe finds the
// class through an async hook: each test is an async resource.
'use strict';

const { createHook } = require('node:async_hooks');
const { resolve } = require('node:path');
const { isMainThread } = require('node:worker_threads');
const { sourceOf } = require('../catalog.cjs');
const { beforeCall } = require('../children.cjs');
const { registerTestFile } = require('../scripts.cjs');
const selection = require('../selection.cjs');
const session = require('../session.cjs');
const { projectPath, readText } = require('../settings.cjs');
const { callerIn } = require('../stacks.cjs');

/** @typedef {import('../selection.cjs').Test} Test */

const { TestIds, hasSelection, shouldRun, shouldRunAllOf, shouldRunFile, hasSelectedWithin } =
  selection;

const IMPORT = /(from|import|require)\s*\(?['"]node:test['"]/;

/** @param {any} task */
function isSuite(task) {
  return task.constructor.name === 'Suite';
}

/** @param {any} task Hooks and the root have the same class as tests, but no parent. */
function isTest(task) {
  return Boolean(task.parent) && !isSuite(task) && task.constructor.name !== 'TestHook';
}

/**
 * @param {any} task
 * @returns {string[]}
 */
function titlesOf(task) {
  return task.parent ? [...titlesOf(task.parent), String(task.name)] : [];
}

/** @param {any} error The runner wraps the thrown value in an error of its own. */
function causeOf(error) {
  const isWrapper = error?.code === 'ERR_TEST_FAILURE' && error.cause !== undefined;
  return isWrapper ? error.cause : error;
}

/** @param {any} task */
function ownError(task) {
  return task.error && task.error.failureType !== 'subtestsFailed' ? task.error : undefined;
}

/**
 * The error of a test. A test that its suite cancelled gets the suite's error, such as a hook's.
 * @param {any} task
 * @returns {unknown}
 */
function errorOf(task) {
  const isCancelled = task.error?.failureType === 'cancelledByParent';
  return isCancelled && ownError(task.parent ?? {}) ? errorOf(task.parent) : causeOf(task.error);
}

/** The tests of the file that this process runs. */
class FileRun {
  #ids = new TestIds();
  /** @type {WeakMap<object, import('../catalog.cjs').Location | undefined>} */
  #locations = new WeakMap();
  /** @type {WeakMap<object, Test>} */
  #tests = new WeakMap();
  /** @type {WeakSet<object>} The tasks that are deselected or already reported. */
  #settled = new WeakSet();
  /** @type {unknown[]} Errors that belong to no test. */
  #errors = [];
  #hasTests = false;
  #hasFailingTest = false;
  #isPatched = false;

  /** @param {string} path */
  constructor(path) {
    this.entry = projectPath(path);
    this.file = sourceOf(path);
    registerTestFile(path);
    session.beginLoading(this.file);
    session.atExit((status, uncaught) => this.#exit(status, uncaught));
    const init = (/** @type {any[]} */ ...[, type, , resource]) => {
      if (type === 'Test') this.#onTaskCreated(resource);
    };
    createHook({ init }).enable();
  }

  /** @param {any} task A new task, whose constructor is still running. */
  #onTaskCreated(task) {
    this.#locations.set(task, callerIn(this.entry));
    if (this.#isPatched) return;
    // The first task is the root, whose prototype is the base class of all tasks.
    this.#isPatched = true;
    const prototype = Object.getPrototypeOf(task);
    const { start, run, postRun } = prototype;
    if (!start || !run || !postRun) return;
    const self = this;
    prototype.start = function (/** @type {unknown[]} */ ...parameters) {
      self.#select(this);
      return start.apply(this, parameters);
    };
    prototype.run = function (/** @type {unknown[]} */ ...parameters) {
      if (isTest(this) && !self.#settled.has(this)) session.begin(self.#testOf(this));
      return run.apply(this, parameters);
    };
    prototype.postRun = function (/** @type {unknown[]} */ ...parameters) {
      self.#finish(this);
      return postRun.apply(this, parameters);
    };
  }

  /** @param {any} task */
  #testOf(task) {
    const known = this.#tests.get(task);
    const test = known ?? this.#ids.name(this.file, titlesOf(task), this.#locations.get(task));
    this.#tests.set(task, test);
    this.#hasTests = true;
    return test;
  }

  /**
   * All subtests of a selected test run, and so do the ancestors of a selected subtest.
   * @param {any} task
   * @returns {boolean}
   */
  #isSelected(task) {
    if (!task.parent || hasSelectedWithin(this.file, titlesOf(task))) return true;
    if (isTest(task) && !hasSelection) return shouldRun(this.#testOf(task));
    if (isSuite(task) && shouldRunAllOf(this.file)) return true;
    for (let ancestor = task; ancestor.parent; ancestor = ancestor.parent) {
      if (isTest(ancestor) && shouldRun(this.#testOf(ancestor))) return true;
    }
    return false;
  }

  /** @param {any} task */
  #select(task) {
    if (this.#isSelected(task)) {
      if (isTest(task)) session.plan(1);
      return;
    }
    this.#settled.add(task);
    if (isSuite(task)) {
      Object.assign(task.hooks, { before: [], after: [] });
    } else {
      task.fn = () => {};
      task.expectedAssertions = undefined;
      task.skipped = true;
    }
  }

  /** @param {any} task */
  #finish(task) {
    if (this.#settled.has(task)) return;
    this.#settled.add(task);
    const unfinished = task.subtests.filter((/** @type {any} */ it) => !this.#settled.has(it));
    const error = ownError(task);
    if (!isTest(task)) {
      if (error && unfinished.length === 0) this.#errors.push(causeOf(error));
      return;
    }
    if (!this.#isSelected(task)) return;
    const hasFailingSubtest = task.subtests.some((/** @type {any} */ it) => it.error && !it.isTodo);
    /** @type {import('../session.cjs').Result} */
    let result = hasFailingSubtest ? session.DISCARDED : session.PASSED;
    const countsAsSkipped = task.expectFailure ? task.passed : task.skipped && !error;
    if (task.isTodo || countsAsSkipped) {
      result = session.SKIPPED;
    } else if (error) {
      result = session.failed(errorOf(task));
      this.#hasFailingTest = true;
    }
    session.report(this.#testOf(task), result);
  }

  /**
   * @param {number} status
   * @param {unknown} uncaught
   */
  #exit(status, uncaught) {
    if (session.isInTest()) return;
    if (status !== 0 && !this.#hasFailingTest) {
      this.#errors.push(uncaught ?? `the process exited with status ${status}`);
    }
    const result = this.#errors.length > 0 ? session.failed(this.#errors[0]) : session.PASSED;
    session.endFile(this.file, result, !this.#hasTests);
  }
}

/**
 * The main process starts a child for each test file. For a file with no selected test, this
 * substitutes an empty shell command, which is faster than starting Node.
 */
function skipOtherFiles() {
  const { ChildProcess } = require('node:child_process');
  beforeCall(ChildProcess.prototype, 'spawn', ([options]) => {
    const isForFile = options.envPairs?.some((/** @type {string} */ it) => {
      return it.startsWith('NODE_TEST_CONTEXT=');
    });
    const path = resolve(options.cwd ?? '', options.args[options.args.length - 1]);
    if (isForFile && projectPath(path) !== undefined && !shouldRunFile(path)) {
      Object.assign(options, { file: '/bin/sh', args: ['sh', '-c', ':'] });
    }
  });
}

/** @returns {string | undefined} The path with symbolic links resolved, as Node will load it. */
function mainScript() {
  try {
    return require.resolve(resolve(process.argv[1]));
  } catch {
    return undefined;
  }
}

function install() {
  if (!isMainThread) return;
  const isChild = process.env.NODE_TEST_CONTEXT !== undefined;
  const isParent = !isChild && process.execArgv.includes('--test');
  const path = isParent ? undefined : mainScript();
  const isInProject = path !== undefined && projectPath(path) !== undefined;
  const text = isInProject && !isChild ? (readText(path) ?? '') : '';
  const startsFiles = IMPORT.test(text) && /\brun\(\{/.test(text);
  if (isParent || startsFiles) {
    if (hasSelection) skipOtherFiles();
  } else if (isInProject && (isChild || IMPORT.test(text))) {
    if (!shouldRunFile(path)) process.exit(0);
    new FileRun(path);
  }
}

module.exports = { install };
