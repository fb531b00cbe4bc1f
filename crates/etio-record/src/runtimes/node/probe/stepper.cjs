// Records the steps of one test, as `steps.rs` reads them. Scripts know `hooks` as `__etio.steps`.
'use strict';

const { emit } = require('./events.cjs');
const { settings } = require('./settings.cjs');
const { ABSENT, Values, hasOwnGetter, isObject, property } = require('./values.cjs');

/**
 * A path such as `a.b.c`, a getter of its variable, and whether the statement reads it, writes it
 * or both, as bits.
 * @typedef {[string, () => unknown, number]} Access
 */
/**
 * @typedef {object} Frame
 * @property {number} id Of its function.
 * @property {boolean} isStray Its start was not seen, and so its end may not be.
 * @property {Access[]} accesses Those of the statement that is under way.
 * @property {[Access, number][]} read Those of them that held an object, each with its copy.
 */

const [CALL, LINE, READ, WRITE, RETURN, RAISE, UNWIND, LEAVE] = [0, 1, 2, 3, 4, 5, 6, 7];
const [READS, WRITES] = [1, 2];
/** So many values take a few seconds to copy. */
const MAX_WORK = 20_000_000;

/** @type {Map<number, [string, string, number]>} The file, name and line of each function. */
const places = new Map();

/**
 * As much of a path as leads through stored data, and the value there.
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
    // It is not initialised yet.
    return [path, ABSENT];
  }
  for (; length < names.length; length += 1) {
    const inner = property(value, names[length]);
    if (inner === ABSENT || typeof inner === 'function') break;
    value = inner;
  }
  const known = names.slice(0, length).join('.');
  if (length === names.length) return [known, value];
  // A method or a getter records for itself what it reads of its object.
  const isOwner = known === 'this' || typeof value === 'function';
  return [known, isOwner || hasOwnGetter(value, names[length]) ? ABSENT : value];
}

/**
 * @template K
 * @param {Map<K, number>} numbers
 * @param {K} key
 */
function numberOf(numbers, key) {
  if (!numbers.has(key)) numbers.set(key, numbers.size);
  return /** @type {number} */ (numbers.get(key));
}

class Stepper {
  isWhole = true;
  /** @type {[number, number, number][]} */
  #steps = [];
  /** @type {Frame[]} */
  #frames = [];
  #values = new Values();
  /** @type {Map<string, number>} */
  #names = new Map();
  /** @type {Map<number, number>} */
  #functions = new Map();

  /**
   * @param {number} id
   * @param {Access[]} parameters
   */
  call(id, parameters, isStray = false) {
    this.#steps.push([CALL, numberOf(this.#functions, id), 0]);
    const frame = { id, isStray, accesses: parameters, read: [] };
    this.#frames.push(frame);
    this.#endStatement(frame);
    return frame;
  }

  /**
   * @param {number} id
   * @param {Access[]} parameters They are only read, since no call has just given them.
   */
  resume(id, parameters) {
    this.call(id, []);
    for (const [path, value] of parameters.map(resolve)) {
      if (value !== ABSENT) this.#access(READ, path, this.#values.copy(value));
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
      if (value === ABSENT) continue;
      const copy = this.#access(READ, path, this.#values.copy(value));
      if (isObject(value)) frame.read.push([access, copy]);
    }
    this.isWhole = this.#steps.length < settings.maxSteps && this.#values.work < MAX_WORK;
  }

  /**
   * @param {number} id
   * @param {unknown} value `ABSENT` where it only pauses.
   */
  leave(id, value) {
    const frame = this.#frameOf(id);
    if (!frame) return;
    this.#endStatement(frame, value !== ABSENT);
    this.#steps.push(value === ABSENT ? [LEAVE, 0, 0] : [RETURN, this.#values.copy(value), 0]);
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
    this.#steps.push([RAISE, this.#values.copy(error), 0]);
    if (isCaught) return;
    this.#steps.push([UNWIND, 0, 0]);
    this.#frames.pop();
  }

  report() {
    emit('stepped', {
      functions: [...this.#functions.keys()].map((id) => places.get(id)),
      names: [...this.#names.keys()],
      values: this.#values.entries,
      steps: this.#steps,
      is_whole: this.isWhole,
    });
  }

  /**
   * The innermost frame of a function. Any within it were ended by an error.
   * @param {number} id
   * @returns {Frame | undefined}
   */
  #frameOf(id) {
    let index = this.#frames.length - 1;
    while (index >= 0 && this.#frames[index].id !== id) index -= 1;
    if (index < 0) return undefined;
    for (const ended of this.#frames.splice(index + 1).reverse()) {
      this.#steps.push([ended.isStray ? LEAVE : UNWIND, 0, 0]);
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
      const after = value === ABSENT ? before : this.#values.copy(value);
      if (after !== before) this.#access(WRITE, path, after);
    }
    for (const access of frame.accesses.filter((it) => hasAssigned && it[2] & WRITES)) {
      const [path, value] = resolve(access);
      const isKnown = value !== ABSENT && path === access[0];
      if (isKnown) this.#access(WRITE, path, this.#values.copy(value));
    }
    frame.accesses = [];
    frame.read = [];
  }

  /**
   * @param {number} kind
   * @param {string} path
   * @param {number} copy
   */
  #access(kind, path, copy) {
    this.#steps.push([kind, numberOf(this.#names, path), copy]);
    return copy;
  }
}

/** @type {Stepper | undefined} */
let stepper;
let isBusy = false;

/**
 * The test must not notice if the stack is all but full, or has replaced what the stepper calls.
 * @param {(stepper: Stepper) => void} action
 */
function record(action) {
  if (!stepper?.isWhole || isBusy) return;
  isBusy = true;
  try {
    action(stepper);
  } catch {
    stepper.isWhole = false;
  } finally {
    isBusy = false;
  }
}

const hooks = {
  /**
   * @param {number} id
   * @param {[string, string, number]} place
   * @param {Access[]} parameters
   */
  call(id, place, parameters) {
    places.set(id, place);
    record((it) => it.call(id, parameters));
  },
  /** @type {Stepper['statement']} */
  at: (id, line, accesses) => record((it) => it.statement(id, line, accesses)),
  /** @type {(id: number, value: unknown) => unknown} */
  back: (id, value) => (record((it) => it.leave(id, value)), value),
  /** @type {(id: number, value: unknown) => unknown} */
  pause: (id, value) => (record((it) => it.leave(id, ABSENT)), value),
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
