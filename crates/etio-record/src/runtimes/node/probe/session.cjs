// Tracks the tests that a runner's adapter announces, and reports each with its coverage.
//
// An adapter in `runners/` exports `install`, which `preload.cjs` calls. It then calls this module
// in the following order. `runners/mocha.cjs` is an example.
//
// - `beginLoading(file)` and `endLoading()` around the loading of each test file.
// - `beginRunner()` before the first test. Repeated calls do nothing.
// - `plan(count)` when it knows how many tests will run.
// - `begin(test)` and `end(test, result)` around each test, with the same `test` object. `report`
//   does both for a test that never ran, and `retry` ends an attempt that will be repeated.
// - `endFile(file, result)` for each file, and `leaveFile()` when its process or context ends.
//
// The adapter must keep the runner from running any test for which `shouldRun` in `selection.cjs`
// is false. A *token* is the id of one execution of a test, and a *setup* is the coverage of a
// fixture.
'use strict';

const catalog = require('./catalog.cjs');
const { watchChildren } = require('./children.cjs');
const { activeNanoseconds } = require('./clock.cjs');
const { emit, name: processName, reportUnknownLines } = require('./events.cjs');
const { describe } = require('./failures.cjs');
const { takeStubError } = require('./import-stubs.cjs');
const { takeMissingName } = require('./missing-names.cjs');
const recorder = require('./recorder.cjs');
const { settings } = require('./settings.cjs');

const stepper = settings.stepped === null ? undefined : require('./stepper.cjs');

/** @typedef {import('./failures.cjs').Failure} Failure */
/** @typedef {import('./recorder.cjs').Trace} Trace */
/** @typedef {import('./selection.cjs').Test} Test */
/** @typedef {{outcome: string, failure?: Failure, isDiscarded?: boolean}} Result */
/**
 * @typedef {object} Run
 * @property {Test} test
 * @property {string} token
 * @property {Trace[]} traces
 * @property {number[]} setups
 * @property {number} deadline
 * @property {number} [began] The start time from `clock.cjs`, if tests are timed.
 * @property {Result} [forcedResult] A result that overrides the one from the runner.
 */

const PASSED = { outcome: 'passed' };
const SKIPPED = { outcome: 'skipped' };
/** The result of something that turned out not to be a test. etio drops it. */
const DISCARDED = { outcome: 'skipped', isDiscarded: true };
/** In milliseconds. It must match the limit that etio's own watchdog applies to loading. */
const MIN_LOADING_TIME = 20_000;
/**
 * The probe waits this much longer than etio, which marks the timeout first and only kills the
 * process some seconds later.
 */
const TIMEOUT_DELAY = 1000;

// Keep a reference now, because fake timers replace this function.
const clock = process.hrtime.bigint;
const now = () => Number(clock() / 1_000_000n);

/** The token of the test that started this process, if one did. */
const parentToken = process.env.ETIO_TEST;

/**
 * @type {Map<Test, Run>} The running tests. There are several if tests are concurrent or nested.
 */
const running = new Map();
/** @type {Run | undefined} The test that was last announced to etio as running. */
let announced;
/** @type {Test | undefined} */
let loading;
/** @type {{number: number, scope: string[]}[]} */
let setups = [];
/** @type {string[]} */
let lastScope = [];
/** @type {NodeJS.ProcessEnv[]} */
let environments = [process.env];
let count = 0;
let isRunner = false;
let isStarted = false;
/** @type {((status: number, error: unknown) => void) | undefined} */
let beforeExit;

/**
 * @param {unknown} error
 * @returns {Result}
 */
function failed(error) {
  return { outcome: 'failed', failure: describe(error) };
}

/**
 * @param {string[]} list
 * @param {string[]} start
 */
function startsWith(list, start) {
  return start.every((item, index) => list[index] === item);
}

/** @param {Test} test */
function pathOf(test) {
  return [test.file, ...test.titles];
}

/** @param {string | undefined} token Child processes started from now on belong to this test. */
function setToken(token) {
  for (const environment of environments) {
    if (token === undefined) delete environment.ETIO_TEST;
    else environment.ETIO_TEST = token;
  }
}

/**
 * @param {Run} run
 * @param {boolean} isLoading
 */
function announce(run, isLoading = run.test === loading) {
  const { id, file, location } = run.test;
  const call = location && catalog.callAt(location);
  const definition = call && [call.path, call.first, call.last];
  emit('test_began', { id, token: run.token, file, definition, is_loading: isLoading });
  announced = run;
  setToken(run.token);
}

/** Adds the coverage since the last call to every running test, and returns it. */
function collect() {
  const traces = recorder.take();
  recorder.reportLineCounts([...running.values()].pop()?.token ?? '');
  for (const run of running.values()) run.traces.push(...traces);
  return traces;
}

/**
 * @param {Trace[]} traces
 * @param {string[]} scope A file and suite titles. All tests within that scope get these traces.
 */
function addSetups(traces, scope) {
  for (const trace of traces) {
    const number = ++count;
    emit('setup', { number, name: scope.join(' > ') || 'root hooks', trace });
    setups.push({ number, scope });
  }
}

/** @param {string[]} scope Reports the coverage since the last test as setup for this scope. */
function reportSetup(scope) {
  addSetups(collect(), scope);
}

/**
 * Reports the coverage since the last call for the test with this token, or for no test.
 * @param {string} token
 */
function flush(token) {
  const traces = recorder.take();
  recorder.reportLineCounts(token);
  if (traces.length === 0) traces.push({ lines: [], calls: [] });
  for (const trace of traces) emit('child_coverage', { token, trace });
}

/**
 * @param {Test} test
 * @param {number} limit
 */
function openRun(test, limit) {
  const path = pathOf(test);
  const applicable = setups.filter((setup) => startsWith(path, setup.scope));
  /** @type {Run} */
  const run = {
    test,
    token: `${processName}/${++count}`,
    traces: [],
    setups: applicable.map((setup) => setup.number),
    deadline: now() + limit + TIMEOUT_DELAY,
  };
  running.set(test, run);
  announce(run);
  if (settings.isTimed) run.began = activeNanoseconds();
  if (test.id === settings.stepped) stepper?.start();
}

/**
 * Begins a test. Code that ran since the previous test counts as setup of the outermost suite that
 * begins here.
 * @param {Test} test
 */
function begin(test) {
  // The test file was loaded in a way that the probe does not intercept, so other files may have
  // been missed too.
  if (!catalog.isLoaded(test.file)) reportUnknownLines();
  if (loading) endLoading();
  const path = pathOf(test);
  const scope = path.slice(0, -1);
  const traces = collect();
  if ([...running.keys()].every((other) => startsWith(path, pathOf(other)))) {
    const shared = scope.findIndex((title, index) => title !== lastScope[index]);
    addSetups(traces, shared < 0 ? scope : scope.slice(0, shared + 1));
  }
  lastScope = scope;
  openRun(test, settings.timeout);
}

/**
 * @param {Test} test
 * @param {Result} result
 */
function end(test, result) {
  const run = running.get(test);
  if (!run) return;
  const nanoseconds = run.began && Math.max(0, Math.round(activeNanoseconds() - run.began));
  if (test.id === settings.stepped) stepper?.finish();
  collect();
  running.delete(test);
  const missingName = takeMissingName(test.location && catalog.callAt(test.location));
  const error = takeStubError() ?? (result === PASSED ? missingName : undefined);
  const reported = run.forcedResult ?? (error ? failed(error) : result);
  const { outcome, failure, isDiscarded } = reported;
  if (announced !== run || (isDiscarded && test !== loading)) announce(run, isDiscarded);
  const [trace = { lines: [], calls: [] }, ...further] = run.traces;
  const ownLines = test.location ? linesOfDefinition(test.location) : [];
  const combined = { lines: [...trace.lines, ...ownLines], calls: trace.calls };
  emit('test_ended', { outcome, failure, setups: run.setups, nanoseconds, trace: combined });
  const token = isDiscarded ? '' : run.token;
  for (const extra of isDiscarded ? run.traces : further) {
    emit('child_coverage', { token, trace: extra });
  }
  if (test === loading) loading = undefined;
  announced = [...running.values()].pop();
  if (announced) announce(announced);
  else setToken(processName);
}

/** @param {import('./catalog.cjs').Location} location */
function linesOfDefinition(location) {
  const { path, first, last } = catalog.callAt(location);
  const lines = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  return lines.map((line) => catalog.lineAt({ path, line })).filter((it) => it !== undefined);
}

/**
 * Ends a test, and first begins it if the runner has a result without having run it.
 * @param {Test} test
 * @param {Result} result
 */
function report(test, result) {
  if (!running.has(test)) begin(test);
  end(test, result);
}

/**
 * Discards an attempt that the runner will repeat.
 * @param {Test} test
 */
function retry(test) {
  end(test, DISCARDED);
}

/** @param {string} file */
function fileAsTest(file) {
  return { id: file, file, titles: [], location: undefined };
}

/**
 * @param {string} file A test file, relative to the root. It counts as loading until a test begins.
 */
function beginLoading(file) {
  beginRunner();
  if (loading) endLoading();
  flush('');
  emit('test_file', { path: file });
  loading = fileAsTest(file);
  openRun(loading, Math.max(settings.timeout, MIN_LOADING_TIME));
}

function endLoading() {
  const run = loading && running.get(loading);
  if (!run) return;
  collect();
  addSetups(run.traces.splice(0), [run.test.file]);
  lastScope = [run.test.file];
  end(run.test, DISCARDED);
}

/**
 * Ends a test file. A file fails if it does not load, or if an error occurs outside its tests.
 * @param {string} file
 * @param {Result} result
 * @param {boolean} isTest Whether the file has no tests, and so counts as a test even if it passes.
 */
function endFile(file, result, isTest = false) {
  // A type error or syntax error may be in code that never ran, which coverage does not show.
  if (result.failure) reportUnknownLines();
  if (!loading) {
    loading = fileAsTest(file);
    openRun(loading, settings.timeout);
  }
  const test = loading;
  const run = /** @type {Run} */ (running.get(test));
  if (isTest) announce(run, false);
  else if (!result.failure) reportSetup([file]);
  end(test, result);
}

/** Resets the state after a test file that had its own process or context. */
function leaveFile() {
  flush('');
  setups = [];
  lastScope = [];
  setToken(undefined);
  environments = [process.env];
}

/**
 * @param {NodeJS.ProcessEnv} environment A copy of `process.env` that the runner gives to the
 *   tests.
 */
function addEnvironment(environment) {
  environments.push(environment);
}

/** @param {number} tests The number of additional tests that will run. */
function plan(tests) {
  emit('node', { planned: tests });
}

/** Stops a test that is stuck in a loop, which no timer of the runner can interrupt. */
function checkDeadline() {
  const run = announced;
  if (!run || now() < run.deadline) return;
  const error = new Error('etio stopped this test, which ran past its time limit');
  run.forcedResult ??= { outcome: 'timed-out', failure: describe(error) };
  throw error;
}

/**
 * @param {number} status
 * @param {unknown} uncaught
 */
function onExit(status, uncaught) {
  beforeExit?.(status, uncaught);
  const message = `the process exited with status ${status}`;
  const failure = describe(uncaught ?? Object.assign(new Error(message), { name: 'Crash' }));
  for (const test of [...running.keys()].reverse()) {
    emit('runner_failed', { error: `${message} in ${test.id}` });
    if (test === loading) reportUnknownLines();
    end(test, { outcome: 'crashed', failure });
  }
  flush(parentToken ?? '');
}

/** Runs `onExit` after all of the project's exit listeners, whose code must still be recorded. */
function watchExit() {
  /** @type {unknown} */
  let uncaught;
  process.emit = new Proxy(process.emit, {
    apply(target, self, parameters) {
      const [event, value] = parameters;
      if (event === 'uncaughtExceptionMonitor') uncaught = value;
      try {
        const hadListeners = Reflect.apply(target, self, parameters);
        if (event === 'uncaughtException' && hadListeners && !beforeExit) uncaught = undefined;
        return hadListeners;
      } finally {
        if (event === 'exit') onExit(Number(process.exitCode ?? value), uncaught);
      }
    },
  });
}

/** Must be called before the first project code runs in this thread. */
function start() {
  if (isStarted) return;
  isStarted = true;
  if (!isRunner) emit('tracing_began', {});
  watchExit();
  watchChildren();
}

function beginRunner() {
  if (isRunner) return;
  isRunner = true;
  start();
  emit('runner_began', { pid: process.pid, runtime: 'node' });
  emit('versions', { versions: [['node', process.versions.node]] });
  emit('interpreter', { program: process.execPath });
  recorder.setPeriodicCheck(checkDeadline);
}

function isInTest() {
  return [...running.keys()].some((test) => test !== loading);
}

/** @param {(status: number, error: unknown) => void} action */
function atExit(action) {
  beforeExit = action;
}

module.exports = {
  DISCARDED,
  PASSED,
  SKIPPED,
  atExit,
  begin,
  beginLoading,
  beginRunner,
  end,
  endFile,
  endLoading,
  failed,
  isChildOfTest: parentToken !== undefined,
  isInTest,
  leaveFile,
  plan,
  report,
  retry,
  addEnvironment,
  reportSetup,
  start,
};
