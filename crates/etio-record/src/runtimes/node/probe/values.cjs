// Bounded copies of values, as `steps.rs` reads them.
//
// Nothing here runs the project's code. So no proxy is touched, properties are only read through
// their descriptors, and the methods of built-in types are taken before a test can replace them.
'use strict';

const { createHash } = require('node:crypto');
const { types } = require('node:util');

const { getOwnPropertyDescriptor, getPrototypeOf, keys } = Object;
const { isArray } = Array;
const { apply } = Reflect;

const MAX_TEXT = 2000;
/** It begins the label of a key that is no text. */
const NO_TEXT = '\ue000';
/** How many items a container keeps, by the number of levels that may follow below it. */
const MAX_ITEMS = [0, 8, 32];
const MAX_FIELDS = 48;
const DEPTH = MAX_ITEMS.length - 1;
/** It stands for a property that is not there, or that only a getter knows. */
const ABSENT = Symbol('absent');

/**
 * @param {object} prototype
 * @param {string} name Of a method or a getter.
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
 * @param {object} owner No proxy.
 * @param {string | number} name
 */
function own(owner, name) {
  const descriptor = getOwnPropertyDescriptor(owner, name);
  return descriptor && 'value' in descriptor ? descriptor.value : ABSENT;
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
  // To read the stack of an error is to format it, which the project may have a hook for.
  if (name === 'stack') return ABSENT;
  for (let it = owner; isObject(it) && !types.isProxy(it); it = getPrototypeOf(it)) {
    if (getOwnPropertyDescriptor(it, name)) return own(it, name);
  }
  return ABSENT;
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

/** Numbers values by their content. */
class Values {
  /** @type {[string, string, [string, number][], string][]} */
  entries = [];
  /** About how many values have been looked at. */
  work = 0;
  /** @type {Map<string, number>} */
  #numbers = new Map();
  /** @type {Map<unknown, number>} */
  #primitives = new Map();

  /**
   * @param {any} value
   * @returns {number}
   */
  copy(value, depth = DEPTH) {
    this.work += 1;
    if (value === ABSENT) return this.#add('word', '<getter>');
    if (isObject(value)) return this.#object(value, depth);
    if (typeof value === 'string' && value.length > MAX_TEXT) return this.#text('text', value);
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
    return this.#add(isNumber ? 'literal' : 'word', String(value).slice(0, MAX_TEXT));
  }

  /**
   * @param {string} form
   * @param {string} text
   */
  #text(form, text) {
    if (text.length <= MAX_TEXT) return this.#add(form, text);
    this.work += text.length >> 6;
    const digest = createHash('sha1').update(text).digest('hex');
    return this.#add(form, text.slice(0, MAX_TEXT), [], digest);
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
      const text = this.copy(isObject(message) ? '' : message);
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
    const items = kept.map((it) => [it, this.copy(own(value, it), depth - 1)]);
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
      const item = getOwnPropertyDescriptor(list, index) && own(list, index);
      items.push(['', this.copy(item, depth - 1)]);
    }
    return this.#add('list', classOf(list), items, length > items.length ? String(length) : '');
  }

  /**
   * Both keep the order of insertion, so a set is a list here.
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
      const text = isObject(key) ? '<object>' : String(key).slice(0, MAX_TEXT);
      const label = typeof key === 'string' ? text : NO_TEXT + text;
      items.push([isMap ? label : '', this.copy(item, depth - 1)]);
    });
    this.work += size;
    const rest = size > items.length ? String(size) : '';
    return this.#add(isMap ? 'map' : 'list', classOf(collection), items, rest);
  }
}

module.exports = { ABSENT, Values, hasOwnGetter, isObject, property };
