// The events of jest-circus, which is Jest's test framework from version 27.
'use strict';

const { Namer, wants } = require('../selection.cjs');
const session = require('../session.cjs');
const { projectPath } = require('../settings.cjs');
const { callerIn } = require('../stacks.cjs');

/** @typedef {import('../catalog.cjs').Place} Place */
/** @typedef {import('../selection.cjs').Test} Test */

const RETRY_TIMES = Symbol.for('RETRY_TIMES');

/**
 * An entry is an error, or a pair of what was thrown and an error made at the test's definition.
 * @param {any} entry
 */
function errorOf(entry) {
  if (!Array.isArray(entry)) return entry;
  const [thrown, atDefinition] = entry;
  return typeof thrown === 'string' ? { message: thrown, stack: atDefinition?.stack } : thrown;
}

class Listener {
  // The first three go by Jest's own object for each test.
  /** @type {Map<object, Place | undefined>} */
  #places = new Map();
  /** @type {Map<object, Test>} Those that are wanted. */
  #tests = new Map();
  /** @type {Map<object, unknown>} Jest turns some errors into text before the test is done. */
  #thrown = new Map();
  /** @type {Map<Test, import('../session.cjs').Result>} Failures that Jest may yet retry. */
  #provisional = new Map();

  /** @param {import('./jest.cjs').Run} run */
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
      this.#places.set(children[children.length - 1], callerIn(projectPath(this.run.path)));
    } else if (event.name === 'run_start') {
      this.#select(state.rootDescribeBlock, [], new Namer());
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
   * @param {InstanceType<typeof Namer>} namer
   */
  #select(block, titles, namer) {
    for (const child of block.children) {
      const own = [...titles, String(child.name)];
      if (child.type === 'describeBlock') {
        this.#select(child, own, namer);
        continue;
      }
      const test = namer.name(this.run.file, own, this.#places.get(child));
      if (wants(test)) this.#tests.set(child, test);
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

/** @param {import('./jest.cjs').Run} run */
function followCircus(run) {
  const listener = new Listener(run);
  const { environment } = run;
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
    // The environment's own handler may change the test, so it comes first.
    const pending = own?.(event, state);
    if (!pending || event.name === 'add_test') {
      listener.handle(event, state);
      return pending;
    }
    return Promise.resolve(pending).then(() => listener.handle(event, state));
  };
}

module.exports = { followCircus };
