// Takes snapshots of values, limited in depth and size, for `steps.rs` to read.
//
// This module must never run the project's code. It never touches a proxy, reads properties only
// through their descriptors, and saves built-in methods before a test can replace them.
'use strict';

const { createHash } = require('node:crypto');
const { types } = require('node:util');

const { getOwnPropertyDescriptor, getPrototypeOf, keys } = Object;
const { isArray } = Array;
const { apply } = Reflect;

const MAX_TEXT_LENGTH = 2000;
/** The prefix that marks the label of a map key that is not a string. */
const NON_STRING_KEY = '\ue000';
/** The maximum number of items kept of a container, indexed by the remaining depth. */
const MAX_ITEMS = [0, 8, 32];
const MAX_FIELDS = 48;
const MAX_DEPTH = MAX_ITEMS.length - 1;
/** Stands for a property that does not exist, or that has a getter. */
const MISSING = Symbol('absent');

/**
 * @param {object} prototype
 * @param {string} name The name of a method or a getter.
 * @returns {(self: unknown, ...parameters: unknown[]) => any}
 */
function builtIn(prototype, name) {
  const { get, value } = /** @type {any} */ (getOwnPropertyDescriptor(prototype, name));
  return (self, ...parameters) => apply(get ?? value, self, parameters);
}

const timeOf = builtIn(Date.prototype, 'getTime');
const isoOf = builtIn(Date.prototype, 'toISOString');
const sourceOf = builtIn(RegExp.prototype, 'source');
const eachOfMap = builtIn(Map.prototype, 'forEach');
const eachOfSet = builtIn(Set.prototype, 'forEach');
const lengthOfTyped = builtIn(getPrototypeOf(Uint8Array.prototype), 'length');

/**
 * @param {object} owner Must not be a proxy.
 * @param {string | number} name
 */
function ownValue(owner, name) {
  const descriptor = getOwnPropertyDescriptor(owner, name);
  return descriptor && 'value' in descriptor ? descriptor.value : MISSING;
}

/** @param {unknown} value */
function isObject(value) {
  return typeof value === 'function' || (typeof value === 'object' && value !== null);
}

/**
 * The stored value of a property, which may be inherited.
 * @param {any} owner
 * @param {string} name
 */
function property(owner, name) {
  // Reading an error's stack formats it, which may run a hook of the project.
  if (name === 'stack') return MISSING;
  for (let link = owner; isObject(link) && !types.isProxy(link); link = getPrototypeOf(link)) {
    if (getOwnPropertyDescriptor(link, name)) return ownValue(link, name);
  }
  return MISSING;
}

/**
 * Whether the object itself has a getter of this name, as the exports of a compiled module have.
 * @param {any} owner
 * @param {string} name
 */
function hasOwnGetter(owner, name) {
  const isPlain = isObject(owner) && !types.isProxy(owner) && name !== 'stack';
  return isPlain && getOwnPropertyDescriptor(owner, name)?.get !== undefined;
}

/** @param {unknown} func */
function nameOf(func) {
  const name = property(func, 'name');
  return typeof name === 'string' ? name : '';
}

/** @param {object} value */
function classOf(value) {
  const name = nameOf(property(getPrototypeOf(value), 'constructor'));
  return name === 'Object' || name === 'Array' ? '' : name;
}

/** Stores snapshots of values. Equal snapshots get the same id. */
class ValueTable {
  /** @type {[string, string, [string, number][], string][]} */
  entries = [];
  /** Roughly how many values have been visited, so that the caller can limit the cost. */
  work = 0;
  /** @type {Map<string, number>} */
  #numbers = new Map();
  /** @type {Map<unknown, number>} */
  #primitives = new Map();

  /**
   * @param {any} value
   * @returns {number}
   */
  snapshot(value, depth = MAX_DEPTH) {
    this.work += 1;
    if (value === MISSING) return this.#add('word', '<getter>');
    if (isObject(value)) return this.#object(value, depth);
    if (typeof value === 'string' && value.length > MAX_TEXT_LENGTH) {
      return this.#text('text', value);
    }
    const known = this.#primitives.get(value) ?? this.#primitive(value);
    this.#primitives.set(value, known);
    return known;
  }

  /**
   * @param {string} form
   * @param {string} text
   * @param {[string, number][]} items
   */
  #add(form, text, items = [], rest = '') {
    let key = `${form} ${rest} ${text.length} ${text}`;
    for (const [label, item] of items) key += ` ${item} ${label.length} ${label}`;
    let number = this.#numbers.get(key);
    if (number === undefined) {
      number = this.entries.push([form, text, items, rest]) - 1;
      this.#numbers.set(key, number);
    }
    return number;
  }

  /** @param {unknown} value */
  #primitive(value) {
    if (typeof value === 'string') return this.#text('text', value);
    const isNumber = typeof value === 'number' || typeof value === 'bigint';
    return this.#add(isNumber ? 'literal' : 'word', String(value).slice(0, MAX_TEXT_LENGTH));
  }

  /**
   * @param {string} form
   * @param {string} text
   */
  #text(form, text) {
    if (text.length <= MAX_TEXT_LENGTH) return this.#add(form, text);
    this.work += text.length >> 6;
    const digest = createHash('sha1').update(text).digest('hex');
    return this.#add(form, text.slice(0, MAX_TEXT_LENGTH), [], digest);
  }

  /**
   * @param {any} value
   * @param {number} depth
   */
  #object(value, depth) {
    if (types.isProxy(value)) return this.#add('word', '<proxy>');
    if (typeof value === 'function') return this.#add('word', nameOf(value) || '<function>');
    if (types.isRegExp(value)) return this.#add('literal', `/${sourceOf(value)}/`);
    if (types.isDate(value)) {
      return this.#add('literal', Number.isNaN(timeOf(value)) ? 'Invalid Date' : isoOf(value));
    }
    if (types.isNativeError(value)) {
      const message = property(value, 'message');
      const text = this.snapshot(isObject(message) ? '' : message);
      return this.#add('tuple', classOf(value), [['', text]]);
    }
    if (isArray(value)) return this.#list(value, value.length, depth);
    if (types.isTypedArray(value)) return this.#list(value, lengthOfTyped(value), depth);
    if (types.isMap(value) || types.isSet(value)) return this.#collection(value, depth);
    const name = classOf(value);
    if (depth === 0 || types.isModuleNamespaceObject(value) || types.isPromise(value)) {
      return this.#add(name ? 'object' : 'map', name, [], 'fields');
    }
    const names = keys(value).filter((it) => it !== 'stack');
    this.work += names.length;
    const kept = names.slice(0, MAX_FIELDS);
    /** @type {[string, number][]} */
    const items = kept.map((it) => [it, this.snapshot(ownValue(value, it), depth - 1)]);
    const rest = names.length > MAX_FIELDS ? String(names.length) : '';
    return this.#add(name ? 'object' : 'map', name, items, rest);
  }

  /**
   * @param {object} list
   * @param {number} length
   * @param {number} depth
   */
  #list(list, length, depth) {
    /** @type {[string, number][]} */
    const items = [];
    for (let index = 0; index < length && index < MAX_ITEMS[depth]; index += 1) {
      const item = getOwnPropertyDescriptor(list, index) && ownValue(list, index);
      items.push(['', this.snapshot(item, depth - 1)]);
    }
    return this.#add('list', classOf(list), items, length > items.length ? String(length) : '');
  }

  /**
   * Takes a snapshot of a map or a set. A set is stored as a list, because it keeps insertion
   * order.
   * @param {object} collection
   * @param {number} depth
   */
  #collection(collection, depth) {
    const isMap = types.isMap(collection);
    /** @type {[string, number][]} */
    const items = [];
    let size = 0;
    const each = isMap ? eachOfMap : eachOfSet;
    each(collection, (/** @type {any} */ item, /** @type {any} */ key) => {
      if (size++ >= MAX_ITEMS[depth]) return;
      const text = isObject(key) ? '<object>' : String(key).slice(0, MAX_TEXT_LENGTH);
      const label = typeof key === 'string' ? text : NON_STRING_KEY + text;
      items.push([isMap ? label : '', this.snapshot(item, depth - 1)]);
    });
    this.work += size;
    const rest = size > items.length ? String(size) : '';
    return this.#add(isMap ? 'map' : 'list', classOf(collection), items, rest);
  }
}

module.exports = { MISSING, ValueTable, hasOwnGetter, isObject, property };
