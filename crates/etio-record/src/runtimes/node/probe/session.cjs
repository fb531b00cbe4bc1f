// Tells etio of tests as a runner's adapter sees them, each with what ran for it.
'use strict';

const { takeAbsence } = require('./absence.cjs');
const catalog = require('./catalog.cjs');
const { watchChildren } = require('./children.cjs');
const { netNanoseconds } = require('./clock.cjs');
const { emit, name: processName, reportUnknownLines } = require('./events.cjs');
const { describe } = require('./failures.cjs');
const { takeUseOfAbsentName } = require('./leniency.cjs');
const recorder = require('./recorder.cjs');
const { settings } = require('./settings.cjs');

const stepper = settings.stepped === null ? undefined : require('./stepper.cjs');

/** @typedef {import('./failures.cjs').Failure} Failure */
/** @typedef {import('./recorder.cjs').Trace} Trace */
/** @typedef {import('./selection.cjs').Test} Test */
/** @typedef {{outcome: string, failure?: Failure, isHidden?: boolean}} Result */
/**
 * @typedef {object} Run
 * @property {Test} test
 * @property {string} token
 * @property {Trace[]} traces
 * @property {number[]} setups
 * @property {number} deadline
 * @property {number} [began] By the net clock, in a timed run.
 * @property {Result} [verdict] It stands whatever the runner says.
 */

const PASSED = { outcome: 'passed' };
const SKIPPED = { outcome: 'skipped' };
/** It is no test after all, so etio drops it. */
const HIDDEN = { outcome: 'skipped', isHidden: true };
/** As in `watchdog.rs`. */
const MIN_LOADING_TIME = 20_000;
/** etio notes a time-out first, and kills the process only some seconds later. */
const TIMEOUT_DELAY = 1000;

// Fake timers replace the clock.
const clock = process.hrtime.bigint;
const now = () => Number(clock() / 1_000_000n);

/** The token of the test that started this process, if one did. */
const helpedToken = process.env.ETIO_TEST;

/** @type {Map<Test, Run>} Several are open where tests run side by side or within each other. */
const open = new Map();
/** @type {Run | undefined} The one that etio takes to be running. */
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

/** @param {string | undefined} token Processes that start from now on work for this test. */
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
  const { id, file, place } = run.test;
  const call = place && catalog.callAt(place);
  const definition = call && [call.path, call.first, call.last];
  emit('test_began', { id, token: run.token, file, definition, is_loading: isLoading });
  announced = run;
  setToken(run.token);
}

/** Tests that run side by side each get all that ran meanwhile. */
function collect() {
  const traces = recorder.take();
  recorder.reportLineCounts([...open.values()].pop()?.token ?? '');
  for (const run of open.values()) run.traces.push(...traces);
  return traces;
}

/**
 * @param {Trace[]} traces
 * @param {string[]} scope A file and titles. The tests below them get these traces.
 */
function addSetups(traces, scope) {
  for (const trace of traces) {
    const number = ++count;
    emit('setup', { number, name: scope.join(' > ') || 'root hooks', trace });
    setups.push({ number, scope });
  }
}

/** @param {string[]} scope What ran since the last boundary served the tests within it. */
function shareWith(scope) {
  addSetups(collect(), scope);
}

/** @param {string} token */
function flush(token) {
  const traces = recorder.take();
  recorder.reportLineCounts(token);
  if (traces.length === 0) traces.push({ lines: [], calls: [] });
  for (const trace of traces) emit('helped', { token, trace });
}

/**
 * @param {Test} test
 * @param {number} limit
 */
function openRun(test, limit) {
  const path = pathOf(test);
  const own = setups.filter((setup) => startsWith(path, setup.scope));
  /** @type {Run} */
  const run = {
    test,
    token: `${processName}/${++count}`,
    traces: [],
    setups: own.map((setup) => setup.number),
    deadline: now() + limit + TIMEOUT_DELAY,
  };
  open.set(test, run);
  announce(run);
  if (settings.isTimed) run.began = netNanoseconds();
  if (test.id === settings.stepped) stepper?.start();
}

/**
 * What ran since the last test is taken for the set-up of the outermost suite that begins here.
 * @param {Test} test
 */
function begin(test) {
  // The file came in by a way that the probe does not know, and so may others have.
  if (!catalog.hasSeen(test.file)) reportUnknownLines();
  if (loading) endLoading();
  const path = pathOf(test);
  const scope = path.slice(0, -1);
  const traces = collect();
  if ([...open.keys()].every((other) => startsWith(path, pathOf(other)))) {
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
  const run = open.get(test);
  if (!run) return;
  const nanoseconds = run.began && Math.max(0, Math.round(netNanoseconds() - run.began));
  if (test.id === settings.stepped) stepper?.finish();
  collect();
  open.delete(test);
  const absence = takeAbsence(test.place && catalog.callAt(test.place));
  const use = takeUseOfAbsentName() ?? (result === PASSED ? absence : undefined);
  const { outcome, failure, isHidden } = run.verdict ?? (use ? failed(use) : result);
  if (announced !== run || (isHidden && test !== loading)) announce(run, isHidden);
  const [trace = { lines: [], calls: [] }, ...further] = run.traces;
  const own = test.place ? linesOfDefinition(test.place) : [];
  const whole = { lines: [...trace.lines, ...own], calls: trace.calls };
  emit('test_ended', { outcome, failure, setups: run.setups, nanoseconds, trace: whole });
  const token = isHidden ? '' : run.token;
  for (const it of isHidden ? run.traces : further) emit('helped', { token, trace: it });
  if (test === loading) loading = undefined;
  announced = [...open.values()].pop();
  if (announced) announce(announced);
  else setToken(processName);
}

/** @param {import('./catalog.cjs').Place} place */
function linesOfDefinition(place) {
  const { path, first, last } = catalog.callAt(place);
  const lines = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  return lines.map((line) => catalog.lineAt({ path, line })).filter((it) => it !== undefined);
}

/**
 * For a test that the runner judges without running it.
 * @param {Test} test
 * @param {Result} result
 */
function report(test, result) {
  if (!open.has(test)) begin(test);
  end(test, result);
}

/**
 * Forgets an attempt that the runner will repeat.
 * @param {Test} test
 */
function retry(test) {
  end(test, HIDDEN);
}

/** @param {string} file */
function fileAsTest(file) {
  return { id: file, file, titles: [], place: undefined };
}

/** @param {string} file From the root. It counts as loading until a test begins. */
function beginLoading(file) {
  beginRunner();
  if (loading) endLoading();
  flush('');
  emit('test_file', { path: file });
  loading = fileAsTest(file);
  openRun(loading, Math.max(settings.timeout, MIN_LOADING_TIME));
}

function endLoading() {
  const run = loading && open.get(loading);
  if (!run) return;
  collect();
  addSetups(run.traces.splice(0), [run.test.file]);
  lastScope = [run.test.file];
  end(run.test, HIDDEN);
}

/**
 * A file fails if it does not load, or if something goes wrong outside its tests.
 * @param {string} file
 * @param {Result} result
 * @param {boolean} isTest The file has no tests of its own, and counts as one even if it passes.
 */
function endFile(file, result, isTest = false) {
  // A type or syntax error may lie in code that never ran.
  if (result.failure) reportUnknownLines();
  if (!loading) {
    loading = fileAsTest(file);
    openRun(loading, settings.timeout);
  }
  const test = loading;
  const run = /** @type {Run} */ (open.get(test));
  if (isTest) announce(run, false);
  else if (!result.failure) shareWith([file]);
  end(test, result);
}

/** Once the runner is through with a file that has a process or a context to itself. */
function leaveFile() {
  flush('');
  setups = [];
  lastScope = [];
  setToken(undefined);
  environments = [process.env];
}

/** @param {NodeJS.ProcessEnv} environment A copy that the tests see in place of the real one. */
function shareTokensWith(environment) {
  environments.push(environment);
}

/** @param {number} tests So many more are to run. */
function plan(tests) {
  emit('node', { planned: tests });
}

/** Stops a test that is stuck in a loop, which no timer of the runner can interrupt. */
function checkDeadline() {
  const run = announced;
  if (!run || now() < run.deadline) return;
  const error = new Error('etio stopped this test, which ran past its time limit');
  run.verdict ??= { outcome: 'timed-out', failure: describe(error) };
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
  for (const test of [...open.keys()].reverse()) {
    emit('runner_failed', { error: `${message} in ${test.id}` });
    if (test === loading) reportUnknownLines();
    end(test, { outcome: 'crashed', failure });
  }
  flush(helpedToken ?? '');
}

/** Listeners of the project may run its code at the exit, so the probe comes after all of them. */
function watchExit() {
  /** @type {unknown} */
  let uncaught;
  process.emit = new Proxy(process.emit, {
    apply(target, self, parameters) {
      const [event, value] = parameters;
      if (event === 'uncaughtExceptionMonitor') uncaught = value;
      try {
        const wasHeard = Reflect.apply(target, self, parameters);
        if (event === 'uncaughtException' && wasHeard && !beforeExit) uncaught = undefined;
        return wasHeard;
      } finally {
        if (event === 'exit') onExit(Number(process.exitCode ?? value), uncaught);
      }
    },
  });
}

/** Before the first code of the project runs in this thread. */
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
  recorder.watchWith(checkDeadline);
}

function isInTest() {
  return [...open.keys()].some((test) => test !== loading);
}

/** @param {(status: number, error: unknown) => void} action */
function atExit(action) {
  beforeExit = action;
}

module.exports = {
  HIDDEN,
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
  isHelper: helpedToken !== undefined,
  isInTest,
  leaveFile,
  plan,
  report,
  retry,
  shareTokensWith,
  shareWith,
  start,
};
