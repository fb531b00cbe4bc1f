// Counts the lines and calls of instrumented code, which calls `probes` as `__etio`.
'use strict';

const { MAX_NUMBERS, declare, linesOf, receive } = require('./catalog.cjs');
const { emit } = require('./events.cjs');
const { settings } = require('./settings.cjs');

/** @typedef {{lines: [number, number][], calls: number[][]}} Trace The format that etio reads. */

/** The number of statements that run between two checks of the time limit. */
const CHECK_INTERVAL = 1 << 20;

/** A node of the calling context tree: a function, reached by one path of calls. */
class Context {
  count = 0;
  /** @type {Map<number, Context>} */
  callees = new Map();
  /** @type {Context | undefined} */
  lastCallee;
  /**
   * @type {Context} Where callees are counted. For a recursive call, that is the ancestor with the
   *   same function.
   */
  target = this;

  /**
   * @param {number} func
   * @param {Context | undefined} caller
   * @param {Recording} recording
   */
  constructor(func, caller, recording) {
    this.func = func;
    this.caller = caller;
    this.recording = recording;
    this.index = recording.contexts.length;
    for (let ancestor = caller; ancestor; ancestor = ancestor.caller) {
      if (ancestor.func === func) this.target = ancestor;
    }
  }

  /**
   * @param {number} func
   * @returns {Context}
   */
  callee(func) {
    const known = this.callees.get(func);
    if (known) return known;
    const { contexts, root } = this.recording;
    if (contexts.length >= settings.maxContexts && this !== root) return root.callee(func);
    declare(func);
    const context = new Context(func, this, this.recording);
    contexts.push(context);
    this.callees.set(func, context);
    return context;
  }
}

let epochs = 0;

/** The coverage since a test last began or ended, or during the loading of one file. */
class Recording {
  epoch = ++epochs;
  /** @type {number[]} */
  hits = [];
  /** @type {Context[]} */
  contexts = [];
  /** @type {Context} */
  root = new Context(-1, undefined, this);
  isTaken = false;

  /** @returns {Trace} */
  take() {
    this.isTaken = true;
    const lines = this.hits.flatMap(linesOf);
    lines.forEach(([func]) => declare(func));
    const calls = this.contexts.map(({ func, caller, count, index }) => {
      return [caller?.caller ? index - caller.index : 0, func, count, 0];
    });
    return { lines, calls };
  }
}

/** For each counter, the epoch of the last recording in which it was hit. */
const seen = new Int32Array(MAX_NUMBERS);
/** @type {Map<number, number> | undefined} How often each counter was hit, if requested. */
const counts = settings.countsLines ? new Map() : undefined;
/** @type {{initializer: number, recording: Recording, caller: Context}[]} */
const loads = [];
/** @type {Set<string>} Avoids duplicates, since a runner may reload a module for each test file. */
const reportedLoads = new Set();
let base = new Recording();
let recording = base;
let current = base.root;
let untilCheck = CHECK_INTERVAL;
let periodicCheck = () => {};

/**
 * The context itself, or the current root if the context's recording has already been reported.
 * @param {Context} context
 */
function liveContext(context) {
  return context.recording.isTaken ? recording.root : context;
}

/** @param {number} func */
function call(func) {
  let context = current.lastCallee;
  if (context === undefined || context.func !== func) {
    context = current.callee(func);
    current.lastCallee = context;
  }
  context.count += 1;
  return context.target;
}

/** A call of an async function, which other code interrupts at each `await`. */
class Frame {
  isRunning = true;
  outer = current;

  /** @param {number} func */
  constructor(func) {
    this.context = call(func);
    current = this.context;
  }

  /** @param {unknown} value */
  pause(value) {
    this.end();
    return value;
  }

  /** @param {unknown} value */
  resume(value) {
    this.isRunning = true;
    this.outer = current;
    current = liveContext(this.context);
    return value;
  }

  end() {
    if (this.isRunning) current = liveContext(this.outer);
    this.isRunning = false;
  }
}

/**
 * @param {number} initializer
 * @param {Trace} trace
 */
function reportLoad(initializer, trace) {
  const key = `${initializer}/${trace.lines}`;
  if (!reportedLoads.has(key)) emit('loaded', { loads: [[initializer, trace]] });
  reportedLoads.add(key);
}

const probes = {
  /** @param {number} counter */
  hit(counter) {
    if (seen[counter] !== recording.epoch) {
      recording.hits.push(counter);
      seen[counter] = recording.epoch;
    }
    if (counts !== undefined) counts.set(counter, (counts.get(counter) ?? 0) + 1);
    if (--untilCheck < 0) {
      untilCheck = CHECK_INTERVAL;
      periodicCheck();
    }
  },
  /** @param {number} func */
  enter(func) {
    const caller = current;
    current = call(func);
    return caller;
  },
  /** @param {Context} caller */
  leave(caller) {
    current = caller;
  },
  /** @param {number} func */
  start(func) {
    return new Frame(func);
  },
  /** Counts a call whose end is not observed. Its callees are counted under its caller. */
  count: call,
  /** @param {number} initializer */
  load(initializer) {
    recording = new Recording();
    loads.push({ initializer, recording, caller: current });
    current = recording.root;
    current = call(initializer);
  },
  /** @param {number} initializer */
  loaded(initializer) {
    const index = loads.map((load) => load.initializer).lastIndexOf(initializer);
    if (index < 0) return;
    const [load] = loads.splice(index, 1);
    reportLoad(initializer, load.recording.take());
    recording = loads[loads.length - 1]?.recording ?? base;
    current = liveContext(load.caller);
  },
};

/**
 * Takes the coverage since the last call, except that of loading modules. A module that never
 * finished loading may have thrown. Its recording then also has the code that ran afterwards, so it
 * is included.
 * @returns {Trace[]} Only those that are not empty.
 */
function take() {
  receive();
  const traces = [base.take()];
  for (const load of loads.splice(0)) {
    const trace = load.recording.take();
    reportLoad(load.initializer, trace);
    traces.push(trace);
  }
  base = new Recording();
  recording = base;
  current = base.root;
  return traces.filter((trace) => trace.lines.length + trace.calls.length > 0);
}

/**
 * Reports how often the first line of each statement ran since the last call, if requested.
 * @param {string} token The token of the test that ran them, or an empty string.
 */
function reportLineCounts(token) {
  if (!counts?.size) return;
  const lines = [...counts].flatMap(([counter, count]) => {
    return linesOf(counter)
      .slice(0, 1)
      .map(([func, line]) => [func, line, count]);
  });
  counts.clear();
  lines.forEach(([func]) => declare(func));
  emit('counted', { token, lines });
}

/** @param {() => void} action Is called periodically from instrumented code, and may throw. */
function setPeriodicCheck(action) {
  periodicCheck = action;
}

module.exports = { probes, reportLineCounts, take, setPeriodicCheck };
