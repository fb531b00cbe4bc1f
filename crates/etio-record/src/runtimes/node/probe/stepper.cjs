// Records the calls, lines and values of one test in order, for `steps.rs` to read. Instrumented
// code calls `hooks` as `__etio.steps`.
'use strict';

const { emit } = require('./events.cjs');
const { settings } = require('./settings.cjs');
const { MISSING, ValueTable, hasOwnGetter, isObject, property } = require('./values.cjs');

/**
 * A path such as `a.b.c`, a getter of its variable, and whether the statement reads it, writes it
 * or both, as bits.
 * @typedef {[string, () => unknown, number]} Access
 */
/**
 * @typedef {object} Frame
 * @property {number} id The id of its function.
 * @property {boolean} missedStart True if the call's start was not observed, so that its end may be
 *   missed too.
 * @property {Access[]} accesses The accesses of the current statement.
 * @property {[Access, number][]} read The accesses that read an object, each with its snapshot.
 */

// The kinds of steps, as `steps.rs` numbers them.
const [CALL, LINE, READ, WRITE, RETURN, RAISE, UNWIND, LEAVE] = [0, 1, 2, 3, 4, 5, 6, 7];
// The bits of an `Access`.
const READS = 1;
const WRITES = 2;
/** The limit on values copied, which takes a few seconds to reach. */
const MAX_WORK = 20_000_000;

/** @type {Map<number, [string, string, number]>} The file, name and line of each function. */
const locations = new Map();

/**
 * Follows a path as far as it leads through data properties, without running getters. Returns that
 * prefix and its value.
 * @param {Access} access
 * @returns {[string, unknown]}
 */
function resolve([path, variable]) {
  const names = path.split('.');
  let length = names[1]?.startsWith('#') ? 2 : 1;
  let value;
  try {
    value = variable();
  } catch {
    // The variable is not initialized yet.
    return [path, MISSING];
  }
  for (; length < names.length; length += 1) {
    const inner = property(value, names[length]);
    if (inner === MISSING || typeof inner === 'function') break;
    value = inner;
  }
  const known = names.slice(0, length).join('.');
  if (length === names.length) return [known, value];
  // Skip the object of a method or getter, which records the properties that it reads.
  const isOwner = known === 'this' || typeof value === 'function';
  return [known, isOwner || hasOwnGetter(value, names[length]) ? MISSING : value];
}

/**
 * @template K
 * @param {Map<K, number>} numbers
 * @param {K} key
 */
function idOf(numbers, key) {
  if (!numbers.has(key)) numbers.set(key, numbers.size);
  return /** @type {number} */ (numbers.get(key));
}

class Stepper {
  isComplete = true;
  /** @type {[number, number, number][]} */
  #steps = [];
  /** @type {Frame[]} */
  #frames = [];
  #values = new ValueTable();
  /** @type {Map<string, number>} */
  #names = new Map();
  /** @type {Map<number, number>} */
  #functions = new Map();

  /**
   * @param {number} id
   * @param {Access[]} parameters
   */
  call(id, parameters, missedStart = false) {
    this.#steps.push([CALL, idOf(this.#functions, id), 0]);
    const frame = { id, missedStart, accesses: parameters, read: [] };
    this.#frames.push(frame);
    this.#endStatement(frame);
    return frame;
  }

  /**
   * @param {number} id
   * @param {Access[]} parameters These count as reads, because resuming passes no arguments.
   */
  resume(id, parameters) {
    this.call(id, []);
    for (const [path, value] of parameters.map(resolve)) {
      if (value !== MISSING) this.#access(READ, path, this.#values.snapshot(value));
    }
  }

  /**
   * @param {number} id
   * @param {number} line
   * @param {Access[]} accesses
   */
  statement(id, line, accesses) {
    const frame = this.#frameOf(id) ?? this.call(id, [], true);
    this.#endStatement(frame);
    this.#steps.push([LINE, line, 0]);
    frame.accesses = accesses;
    for (const access of accesses.filter((it) => it[2] & READS)) {
      const [path, value] = resolve(access);
      if (value === MISSING) continue;
      const snapshot = this.#access(READ, path, this.#values.snapshot(value));
      if (isObject(value)) frame.read.push([access, snapshot]);
    }
    this.isComplete = this.#steps.length < settings.maxSteps && this.#values.work < MAX_WORK;
  }

  /**
   * @param {number} id
   * @param {unknown} value `MISSING` if the function only pauses.
   */
  leave(id, value) {
    const frame = this.#frameOf(id);
    if (!frame) return;
    this.#endStatement(frame, value !== MISSING);
    this.#steps.push(value === MISSING ? [LEAVE, 0, 0] : [RETURN, this.#values.snapshot(value), 0]);
    this.#frames.pop();
  }

  /**
   * @param {number} id
   * @param {unknown} error
   * @param {boolean} isCaught
   */
  raise(id, error, isCaught) {
    const frame = this.#frameOf(id);
    if (!frame) return;
    this.#endStatement(frame, false);
    this.#steps.push([RAISE, this.#values.snapshot(error), 0]);
    if (isCaught) return;
    this.#steps.push([UNWIND, 0, 0]);
    this.#frames.pop();
  }

  report() {
    emit('stepped', {
      functions: [...this.#functions.keys()].map((id) => locations.get(id)),
      names: [...this.#names.keys()],
      values: this.#values.entries,
      steps: this.#steps,
      is_whole: this.isComplete,
    });
  }

  /**
   * The innermost frame of a function. Frames above it were ended by an error, and are popped.
   * @param {number} id
   * @returns {Frame | undefined}
   */
  #frameOf(id) {
    let index = this.#frames.length - 1;
    while (index >= 0 && this.#frames[index].id !== id) index -= 1;
    if (index < 0) return undefined;
    for (const ended of this.#frames.splice(index + 1).reverse()) {
      this.#steps.push([ended.missedStart ? LEAVE : UNWIND, 0, 0]);
    }
    return this.#frames[index];
  }

  /**
   * @param {Frame} frame
   * @param {boolean} hasAssigned
   */
  #endStatement(frame, hasAssigned = true) {
    for (const [access, before] of frame.read) {
      const [path, value] = resolve(access);
      const after = value === MISSING ? before : this.#values.snapshot(value);
      if (after !== before) this.#access(WRITE, path, after);
    }
    for (const access of frame.accesses.filter((it) => hasAssigned && it[2] & WRITES)) {
      const [path, value] = resolve(access);
      const isKnown = value !== MISSING && path === access[0];
      if (isKnown) this.#access(WRITE, path, this.#values.snapshot(value));
    }
    frame.accesses = [];
    frame.read = [];
  }

  /**
   * @param {number} kind
   * @param {string} path
   * @param {number} snapshot
   */
  #access(kind, path, snapshot) {
    this.#steps.push([kind, idOf(this.#names, path), snapshot]);
    return snapshot;
  }
}

/** @type {Stepper | undefined} */
let stepper;
let isBusy = false;

/**
 * Runs the action, and stops recording if it throws. That happens if the stack is almost full or
 * the test has replaced a built-in, and must not affect the test.
 * @param {(stepper: Stepper) => void} action
 */
function record(action) {
  if (!stepper?.isComplete || isBusy) return;
  isBusy = true;
  try {
    action(stepper);
  } catch {
    stepper.isComplete = false;
  } finally {
    isBusy = false;
  }
}

const hooks = {
  /**
   * @param {number} id
   * @param {[string, string, number]} location
   * @param {Access[]} parameters
   */
  call(id, location, parameters) {
    locations.set(id, location);
    record((it) => it.call(id, parameters));
  },
  /** @type {Stepper['statement']} */
  at: (id, line, accesses) => record((it) => it.statement(id, line, accesses)),
  /** @type {(id: number, value: unknown) => unknown} */
  leave: (id, value) => (record((it) => it.leave(id, value)), value),
  /** @type {(id: number, value: unknown) => unknown} */
  pause: (id, value) => (record((it) => it.leave(id, MISSING)), value),
  /**
   * @param {number} id
   * @param {Access[]} parameters
   * @param {number} line
   * @param {Access[]} accesses
   * @param {unknown} value
   */
  resume(id, parameters, line, accesses, value) {
    record((it) => {
      it.resume(id, parameters);
      it.statement(id, line, accesses);
    });
    return value;
  },
  /** @type {Stepper['raise']} */
  raise: (id, error, isCaught) => record((it) => it.raise(id, error, isCaught)),
};

function start() {
  stepper = new Stepper();
}

function finish() {
  stepper?.report();
  stepper = undefined;
}

module.exports = { finish, hooks, start };
