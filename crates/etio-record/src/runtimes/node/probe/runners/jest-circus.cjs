// The adapter for jest-circus, Jest's default test framework from version 27.
'use strict';

const { TestIds, shouldRun } = require('../selection.cjs');
const session = require('../session.cjs');
const { projectPath } = require('../settings.cjs');
const { callerIn } = require('../stacks.cjs');

/** @typedef {import('../catalog.cjs').Location} Location */
/** @typedef {import('../selection.cjs').Test} Test */
/** @typedef {{environment: any, path: string, file: string}} Run As `jest.cjs` passes it. */

const RETRY_TIMES = Symbol.for('RETRY_TIMES');

/**
 * An entry of `test.errors` is either an error, or a pair of the thrown value and an error created
 * where the test was defined.
 * @param {any} entry
 */
function errorOf(entry) {
  if (!Array.isArray(entry)) return entry;
  const [thrown, atDefinition] = entry;
  return typeof thrown === 'string' ? { message: thrown, stack: atDefinition?.stack } : thrown;
}

class Listener {
  // The first three maps are keyed by Jest's own object for each test.
  /** @type {Map<object, Location | undefined>} */
  #locations = new Map();
  /** @type {Map<object, Test>} The tests that should run. */
  #tests = new Map();
  /** @type {Map<object, unknown>} Saved early, because Jest later converts some errors to text. */
  #thrown = new Map();
  /** @type {Map<Test, import('../session.cjs').Result>} Failures that Jest may yet retry. */
  #provisional = new Map();

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
  }

  /**
   * @param {any} event
   * @param {any} state
   */
  handle(event, state) {
    const test = this.#tests.get(event.test);
    if (event.name === 'add_test') {
      const { children } = state.currentDescribeBlock;
      this.#locations.set(children[children.length - 1], callerIn(projectPath(this.run.path)));
    } else if (event.name === 'run_start') {
      this.#select(state.rootDescribeBlock, [], new TestIds());
      session.plan(this.#tests.size);
      session.endLoading();
    } else if (event.name === 'run_finish') {
      this.#provisional.forEach((result, it) => session.report(it, result));
    } else if (test) {
      this.#handleTestEvent(event, test);
    }
  }

  /**
   * @param {any} block
   * @param {string[]} titles
   * @param {InstanceType<typeof TestIds>} ids
   */
  #select(block, titles, ids) {
    for (const child of block.children) {
      const childTitles = [...titles, String(child.name)];
      if (child.type === 'describeBlock') {
        this.#select(child, childTitles, ids);
        continue;
      }
      const test = ids.name(this.run.file, childTitles, this.#locations.get(child));
      if (shouldRun(test)) this.#tests.set(child, test);
      else child.mode = 'skip';
    }
  }

  /**
   * @param {any} event
   * @param {Test} test
   */
  #handleTestEvent(event, test) {
    switch (event.name) {
      case 'test_start':
        this.#thrown.delete(event.test);
        this.#provisional.delete(test);
        return session.begin(test);
      case 'test_skip':
      case 'test_todo':
        return session.report(test, session.SKIPPED);
      case 'hook_failure':
      case 'test_fn_failure':
        if (!this.#thrown.has(event.test)) this.#thrown.set(event.test, event.test.errors[0]);
        return undefined;
      case 'test_done':
        return this.#finish(event.test, test);
      default:
        return undefined;
    }
  }

  /**
   * @param {any} entry
   * @param {Test} test
   */
  #finish(entry, test) {
    if (entry.errors.length === 0) {
      return session.end(test, entry.failing ? session.SKIPPED : session.PASSED);
    }
    const result = session.failed(errorOf(this.#thrown.get(entry) ?? entry.errors[0]));
    const retries = Number(this.run.environment.global[RETRY_TIMES]) || 0;
    if (entry.invocations > retries) return session.end(test, result);
    this.#provisional.set(test, result);
    return session.retry(test);
  }
}

/** @param {Run} run */
function attachToCircus(run) {
  const listener = new Listener(run);
  const { environment } = run;
  const ownHandler = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
    // Call the environment's own handler first, because it may modify the test.
    const pending = ownHandler?.(event, state);
    if (!pending || event.name === 'add_test') {
      listener.handle(event, state);
      return pending;
    }
    return Promise.resolve(pending).then(() => listener.handle(event, state));
  };
}

module.exports = { attachToCircus };
