// Mocha: the files that it loads, and the events of its runner.
'use strict';

const { resolve } = require('node:path');
const { sourceOf } = require('../catalog.cjs');
const { emit } = require('../events.cjs');
const { afterLoading } = require('../loaders.cjs');
const { noteTestFile } = require('../scripts.cjs');
const { Namer, isNarrowed, isSkippedFile, wants, wantsFile } = require('../selection.cjs');
const session = require('../session.cjs');
const { projectPath, settings } = require('../settings.cjs');
const { callerIn } = require('../stacks.cjs');

/** @typedef {import('../selection.cjs').Test} Test */
/** @typedef {import('../session.cjs').Result} Result */

const HOOK_LISTS = ['_beforeAll', '_beforeEach', '_afterEach', '_afterAll'];

/** @type {WeakMap<object, import('../catalog.cjs').Place | undefined>} */
const places = new WeakMap();
/** @type {string[]} The files that have loaded for the next run, from the root. */
const loadedFiles = [];
/** @type {string | undefined} As Mocha names it. */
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

/** Follows one runner. A test stays open after its verdict, for the hooks that follow it. */
class Listener {
  #namer = new Namer();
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
    runner.on('pass', (/** @type {any} */ it) => this.#judge(it, session.PASSED));
    runner.on('pending', (/** @type {any} */ it) => this.#judge(it, session.SKIPPED));
    runner.on('fail', (/** @type {any} */ it, /** @type {unknown} */ error) => {
      this.#fail(it, session.failed(error));
    });
    runner.on('hook', (/** @type {any} */ hook) => /^"\w+ all"/.test(hook.title) && this.#close());
    runner.on('hook end', (/** @type {any} */ hook) => {
      if (!hook.title.startsWith('"before all"')) return;
      session.shareWith(hook.parent.root ? [] : [fileOf(hook.parent), ...titlesOf(hook.parent)]);
    });
    runner.on('suite end', () => this.#close());
    runner.prependListener('end', () => {
      this.#close();
      for (const file of loadedFiles.splice(0)) session.endFile(file, session.PASSED);
      session.leaveFile();
    });
  }

  /** @param {any} runnable A retry is a copy of the first attempt. */
  #testOf(runnable) {
    const first = runnable.retriedTest?.() ?? runnable;
    const known = this.#tests.get(first);
    const test = known ?? this.#namer.name(fileOf(first), titlesOf(first), places.get(first));
    this.#tests.set(first, test);
    return test;
  }

  /** @param {any} root */
  #start(root) {
    session.beginRunner();
    this.#select(root);
    session.plan(testsIn(root).length);
  }

  /** @param {any} suite Mocha leaves out the hooks of a suite that has no tests. */
  #select(suite) {
    const wanted = suite.tests.filter((/** @type {any} */ it) => wants(this.#testOf(it)));
    if (wanted.length < suite.tests.length) suite.tests = wanted;
    if (isNarrowed) suite.bail(false);
    for (const inner of suite.suites) this.#select(inner);
  }

  /** @param {any} runnable */
  #begin(runnable) {
    const test = this.#testOf(runnable);
    if (this.#current?.test === test) return;
    this.#close();
    session.begin(test);
    this.#current = { test, result: session.HIDDEN };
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
  #judge(runnable, result) {
    if (runnable.type !== 'test') return;
    this.#begin(runnable);
    if (this.#current && !this.#current.result.failure) this.#current.result = result;
  }

  /**
   * A hook that fails takes with it the tests that it serves.
   * @param {any} runnable
   * @param {Result} result
   */
  #fail(runnable, result) {
    if (runnable.type === 'test') {
      const test = this.#testOf(runnable);
      // A test may fail after it has ended, as by calling `done` again.
      if (this.#current && this.#current.test !== test) session.report(test, result);
      else this.#judge(runnable, result);
    } else if (runnable.title.startsWith('"before all"')) {
      const tests = testsIn(runnable.parent).filter((it) => !it.isPending());
      for (const it of tests) session.report(this.#testOf(it), result);
    } else if (this.#current) {
      if (!this.#current.result.failure) this.#current.result = result;
    } else {
      const file = fileOf(runnable) || this.#last?.file;
      if (file) session.endFile(file, result);
    }
  }
}

/**
 * All files share one process, so one with no tests, or with hooks for all tests, is always loaded.
 * @param {any} mocha
 */
function narrowFiles(mocha) {
  if (!settings.isRerun) return;
  const independent = new Set(settings.findsAllTests ? [] : settings.independentFiles);
  mocha.files = mocha.files.filter((/** @type {string} */ name) => {
    const path = resolve(name);
    return !isSkippedFile(path) && (wantsFile(path) || !independent.has(sourceOf(path)));
  });
  if (isNarrowed) mocha.options.failZero = false;
}

/** @param {any} root The suite that is told of each file as it loads. */
function followFiles(root) {
  const countHooks = () => HOOK_LISTS.reduce((sum, list) => sum + root[list].length, 0);
  const countChildren = () => root.tests.length + root.suites.length;
  let hooks = 0;
  let children = 0;
  const before = (/** @type {unknown} */ _, /** @type {string} */ name) => {
    loadingFile = resolve(name);
    hooks = countHooks();
    children = countChildren();
    noteTestFile(loadingFile);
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
    narrowFiles(mocha);
    const stop = followFiles(mocha.suite);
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
    narrowFiles(mocha);
    const stop = followFiles(mocha.suite);
    try {
      return await proceed();
    } catch (error) {
      failLoading(error);
      throw error;
    } finally {
      stop();
    }
  });
  // In parallel mode, the main process hands its files to workers and has another runner.
  wrap(Mocha.prototype, 'run', (mocha, proceed) => {
    narrowFiles(mocha);
    return proceed();
  });
  wrap(Mocha.Suite?.prototype, 'addTest', (_, proceed, [test]) => {
    places.set(test, callerIn(loadingFile && projectPath(loadingFile)));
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
