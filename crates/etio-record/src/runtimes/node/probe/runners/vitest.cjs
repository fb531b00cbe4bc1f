// The adapter for Vitest. It rewrites the arguments in the main process, and watches the tasks in
// each worker.
//
// A worker stores its running task in the property `current` of a global object. Whenever that
// changes, the probe looks at the tree of tasks, which holds the final results.
'use strict';

const { realpathSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { isMainThread } = require('node:worker_threads');
const { sourceOf } = require('../catalog.cjs');
const { markV8Coverage } = require('../coverage.cjs');
const { beforeWrappedScript } = require('../loaders.cjs');
const { registerSetupFiles, registerTestFile } = require('../scripts.cjs');
const { TestIds, hasSelection, shouldRun, shouldRunFile } = require('../selection.cjs');
const session = require('../session.cjs');
const { readText, settings, toPath } = require('../settings.cjs');
const { adjustArguments } = require('./vitest-arguments.cjs');

/** @typedef {import('../selection.cjs').Test} Test */

const STATE = '__vitest_worker__';
const PROGRAM = /\/node_modules\/(\.bin\/vitest|vitest\/vitest\.mjs)$/;
const EMPTY_MODULE = '() => {}';
/** The variable by which the main process tells its workers that Vitest is older than 1.0. */
const IS_EARLY = 'ETIO_EARLY_VITEST';
/** The first minor version before 1.0 that has `--bail`. */
const FIRST_WITH_BAIL = 31;

/** @param {any} result */
function errorOf(result) {
  return result?.errors?.[0] ?? result?.error;
}

/** @param {any} task */
function resultOf({ result, fails }) {
  if (result.state === 'fail') return session.failed(errorOf(result));
  return result.state === 'pass' && !fails ? session.PASSED : session.SKIPPED;
}

/**
 * @param {any} task
 * @returns {any[]}
 */
function testsIn(task) {
  return task.tasks ? task.tasks.flatMap(testsIn) : [task];
}

/** The run of one test file. */
class FileRun {
  /** @type {any} */
  #task;
  /** @type {Map<any, Test>} The tests that should run and have not begun. */
  #waiting = new Map();
  /** @type {Map<any, Test>} */
  #running = new Map();
  /** @type {Set<any>} The suites that have begun. */
  #suites = new Set();
  /** @type {unknown[]} Errors that belong to no test. */
  #errors = [];
  /** @type {string[] | undefined} */
  #lines;
  #hasEnded = false;

  /** @param {string} path */
  constructor(path) {
    this.path = path;
    this.file = sourceOf(path);
    registerTestFile(path);
    session.beginLoading(this.file);
  }

  /** @param {any} task The task that has just become current. */
  advance(task) {
    if (this.#hasEnded) return;
    // Newer versions also make a file current before they have collected its tests.
    if (!this.#task && task?.filepath && (task.result || task.tasks.length > 0)) this.#plan(task);
    for (const [running, test] of this.#running) {
      if (running.result?.duration === undefined && running.result?.state !== 'skip') continue;
      this.#running.delete(running);
      session.end(test, resultOf(running));
    }
    for (const suite of this.#suites) {
      if (suite.result?.duration !== undefined) this.#finishSuite(suite);
    }
    if (task?.tasks && this.#task && task.result?.duration === undefined) this.#suites.add(task);
    const test = this.#waiting.get(task);
    if (test) {
      this.#waiting.delete(task);
      this.#running.set(task, test);
      session.begin(test);
    }
    const result = this.#task?.result;
    const hasFailedToLoad = result?.state === 'fail' && result.startTime === undefined;
    const isSkipped = this.#task && ['skip', 'todo'].includes(this.#task.mode);
    if (result?.duration !== undefined || hasFailedToLoad || isSkipped) this.end();
  }

  /** @param {any} suite The file, or a suite of it. Before 1.0, neither ever becomes current. */
  enterAll(suite) {
    this.advance(suite);
    for (const task of suite.tasks) {
      if (task.tasks) this.enterAll(task);
    }
  }

  /** @param {any} task */
  #plan(task) {
    this.#task = task;
    const skipped = /** @type {Test[]} */ ([]);
    this.#select(task, [], new TestIds(), skipped);
    if (task.result?.state === 'fail') return this.#waiting.clear();
    session.plan(this.#waiting.size + skipped.length);
    session.endLoading();
    return skipped.forEach((test) => session.report(test, session.SKIPPED));
  }

  /**
   * @param {any} suite
   * @param {string[]} titles
   * @param {InstanceType<typeof TestIds>} ids
   * @param {Test[]} skipped Receives the tests that the project itself skips.
   */
  #select(suite, titles, ids, skipped) {
    for (const task of suite.tasks) {
      const taskTitles = [...titles, task.name];
      if (task.type === 'suite') {
        const before = this.#waiting.size;
        this.#select(task, taskTitles, ids, skipped);
        if (hasSelection && this.#waiting.size === before) task.mode = 'skip';
        continue;
      }
      const line = task.location?.line ?? this.#lineOfTitle(task.name);
      const location = line === undefined ? undefined : { path: this.file, line };
      const test = ids.name(this.file, taskTitles, location);
      if (!shouldRun(test)) task.mode = 'skip';
      else if (['run', 'queued'].includes(task.mode)) this.#waiting.set(task, test);
      else skipped.push(test);
    }
  }

  /**
   * Finds a test's line by its title, if only one call has that title. Older versions of Vitest do
   * not report locations.
   * @param {string} title
   */
  #lineOfTitle(title) {
    this.#lines ??= (readText(this.path) ?? '').split('\n');
    const calls = ["'", '"', '`'].map((quote) => `(${quote}${title}${quote},`);
    const numbers = this.#lines.flatMap((text, index) => {
      return calls.some((call) => text.includes(call)) ? [index + 1] : [];
    });
    return numbers.length === 1 ? numbers[0] : undefined;
  }

  /**
   * Reports an error of a suite itself as the failure of the tests that it prevented from running.
   * If there are none, the file fails.
   * @param {any} suite
   */
  #finishSuite(suite) {
    this.#suites.delete(suite);
    const error = errorOf(suite.result);
    if (!error) return;
    // Vitest only fails on obsolete snapshots because the probe has forbidden snapshot updates.
    if (settings.forbidsNewSnapshots && /^Obsolete snapshots/.test(error.message)) return;
    const prevented = testsIn(suite).filter((task) => this.#waiting.has(task));
    for (const task of prevented) {
      session.report(/** @type {Test} */ (this.#waiting.get(task)), session.failed(error));
      this.#waiting.delete(task);
    }
    if (prevented.length === 0) this.#errors.push(error);
  }

  end() {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    for (const suite of this.#suites) this.#finishSuite(suite);
    const [error] = this.#errors;
    const fallback = this.#task ? session.PASSED : session.DISCARDED;
    session.endFile(this.file, error ? session.failed(error) : fallback);
    session.leaveFile();
  }
}

/** @type {FileRun | undefined} */
let run;
/** @type {WeakSet<object>} */
const states = new WeakSet();

/** @param {string | undefined} path */
function enterFile(path) {
  if (path === undefined || path === run?.path) return;
  run?.end();
  run = new FileRun(path);
}

/**
 * @param {any} owner
 * @param {string} key
 * @param {(value: any) => void} action Runs after each assignment.
 */
function afterSetting(owner, key, action) {
  let value = owner[key];
  Object.defineProperty(owner, key, {
    configurable: true,
    enumerable: owner !== globalThis,
    get: () => value,
    set(next) {
      value = next;
      action(next);
    },
  });
}

/**
 * Before Vitest 1.0, tasks are only visible in the worker's `onCollected` message, and the end of a
 * file shows as its path being cleared.
 * @param {any} state
 */
function attachToEarlyVersion(state) {
  const { rpc } = state;
  const onCollected = (/** @type {any[]} */ files) => {
    for (const file of files) {
      enterFile(file.filepath);
      run?.enterAll(file);
    }
    return rpc.onCollected(files);
  };
  state.rpc = new Proxy(rpc, { get: (_, key) => (key === 'onCollected' ? onCollected : rpc[key]) });
  afterSetting(state, 'filepath', (path) => (path ? enterFile(path) : run?.end()));
}

/** @param {any} state */
function attach(state) {
  if (!state?.config || states.has(state)) return;
  states.add(state);
  // A reused worker may run the same file again for another project.
  run?.end();
  run = undefined;
  const { config } = state;
  config.includeTaskLocation = true;
  if (hasSelection) config.passWithNoTests = true;
  if (settings.forbidsNewSnapshots) config.snapshotOptions.updateSnapshot = 'none';
  registerSetupFiles([config.setupFiles ?? []].flat());
  if (config.coverage?.enabled) markV8Coverage();
  if (process.env[IS_EARLY]) attachToEarlyVersion(state);
  afterSetting(state, 'current', (task) => {
    enterFile(task?.filepath);
    run?.advance(task);
  });
}

/**
 * Catches the worker's state as it is created. Waiting for the first script would miss a file that
 * fails to compile.
 */
function awaitState() {
  if (process.env[IS_EARLY]) afterSetting(globalThis, STATE, attach);
  const { defineProperty } = Object;
  Object.defineProperty = (target, key, descriptor) => {
    if (key === STATE) {
      Object.defineProperty = defineProperty;
      attach(descriptor.value);
    }
    return defineProperty(target, key, descriptor);
  };
}

/**
 * @param {string} program
 * @returns {number} The minor version if Vitest is older than 1.0, and otherwise infinity.
 */
function earlyVersion(program) {
  const manifest = readText(join(dirname(realpathSync(program)), 'package.json'));
  return Number(/"version":\s*"0\.(\d+)/.exec(manifest ?? '')?.[1] ?? Infinity);
}

function install() {
  if (isMainThread && PROGRAM.test(process.argv[1] ?? '')) {
    const version = earlyVersion(process.argv[1]);
    if (version < Infinity) process.env[IS_EARLY] = '1';
    process.argv.push(...adjustArguments(process.argv.splice(2), version >= FIRST_WITH_BAIL));
  } else if (process.env.VITEST) {
    awaitState();
  }
  beforeWrappedScript((name, context) => {
    const state = context[STATE];
    attach(state);
    enterFile(state?.filepath);
    const isTestFile = state?.filepath === toPath(name);
    return isTestFile && !shouldRunFile(name) ? EMPTY_MODULE : undefined;
  });
}

module.exports = { install };
