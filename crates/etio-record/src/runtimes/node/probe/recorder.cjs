// Counts the lines and calls of instrumented code, which knows `probes` as `__etio`.
'use strict';

const { MAX_NUMBERS, declare, linesOf, receive } = require('./catalog.cjs');
const { emit } = require('./events.cjs');
const { settings } = require('./settings.cjs');

/** @typedef {{lines: [number, number][], calls: number[][]}} Trace As etio reads it. */

/** So many statements run between two looks at the clock. */
const FUEL = 1 << 20;

/** A function, as it was reached by one path of calls. */
class Context {
  count = 0;
  /** @type {Map<number, Context>} */
  callees = new Map();
  /** @type {Context | undefined} */
  lastCallee;
  /** @type {Context} A recursive call is a leaf, and its calls count under the first one. */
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
    for (let above = caller; above; above = above.caller) {
      if (above.func === func) this.target = above;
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

/** What ran since the last boundary of a test, or during the loading of one file. */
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

/** For each probe, the epoch of the last recording that has it. */
const seen = new Int32Array(MAX_NUMBERS);
/** @type {Map<number, number> | undefined} How often each probe was hit. */
const counts = settings.countsLines ? new Map() : undefined;
/** @type {{initializer: number, recording: Recording, caller: Context}[]} */
const loads = [];
/** @type {Set<string>} A runner may load a file anew for each file of tests. */
const reportedLoads = new Set();
let base = new Recording();
let recording = base;
let current = base.root;
let fuel = FUEL;
let watch = () => {};

/** @param {Context} context */
function ifLive(context) {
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
    current = ifLive(this.context);
    return value;
  }

  end() {
    if (this.isRunning) current = ifLive(this.outer);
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
  /** @param {number} probe */
  hit(probe) {
    if (seen[probe] !== recording.epoch) {
      recording.hits.push(probe);
      seen[probe] = recording.epoch;
    }
    if (counts !== undefined) counts.set(probe, (counts.get(probe) ?? 0) + 1);
    if (--fuel < 0) {
      fuel = FUEL;
      watch();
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
  /** For a function whose end is not seen. What it calls counts under its caller. */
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
    current = ifLive(load.caller);
  },
};

/**
 * All that ran since the last time, but for the loading of files. A file that has not loaded to its
 * end may have thrown, and then its recording also has what ran afterwards.
 * @returns {Trace[]} None is empty.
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
 * Tells how often the first line of each statement ran since the last time, if that was asked for.
 * @param {string} token Of the test that ran them, or empty.
 */
function reportLineCounts(token) {
  if (!counts?.size) return;
  const lines = [...counts].flatMap(([probe, count]) => {
    return linesOf(probe)
      .slice(0, 1)
      .map(([func, line]) => [func, line, count]);
  });
  counts.clear();
  lines.forEach(([func]) => declare(func));
  emit('counted', { token, lines });
}

/** @param {() => void} action It runs now and then within busy code, and may throw. */
function watchWith(action) {
  watch = action;
}

module.exports = { probes, reportLineCounts, take, watchWith };
