// Decides what runs in place of each script, and prepares the realms that it may run in.
'use strict';

const vm = require('node:vm');
const { caught, imported, watched } = require('./absence.cjs');
const catalog = require('./catalog.cjs');
const { isEdited, withoutInsertions } = require('./edits.cjs');
const { emit, reportUnknownLines } = require('./events.cjs');
const { orAbsent, padded } = require('./leniency.cjs');
const { probes } = require('./recorder.cjs');
const session = require('./session.cjs');
const { originPath, projectPath, settings } = require('./settings.cjs');
const { isScript, transform } = require('./transform.cjs');

/** @typedef {import('./transform.cjs').Loader} Loader */
/** @typedef {import('./transform.cjs').Script} Script */

// A lexical binding is quick to reach, and is no property of the global object for a test to find.
const BINDING = new vm.Script('let __etio; (value) => ((__etio = value), (() => {}).constructor)');
const { runInContext, runInThisContext } = vm.Script.prototype;
const steps = settings.stepped === null ? undefined : require('./stepper.cjs').hooks;
const binding = Object.assign(probes, { caught, imported, orAbsent, padded, steps, watched });

const SETUP_FILE = /(jest|test)[^/]*$|^[^/]*setup[^/]*$/i;

/** @type {Set<string>} From the root. */
const testFiles = new Set();
/** @type {Map<string, Map<string, string>>} For each file, the code that replaces its versions. */
const replacements = new Map();
/** @type {WeakSet<object>} */
const realms = new WeakSet();

/**
 * A function's text may be compared, or sent to run elsewhere, so it must not show the probes.
 * @param {object | undefined} context
 */
function prepareRealm(context) {
  if (realms.has(context ?? globalThis)) return;
  realms.add(context ?? globalThis);
  const bind = context ? runInContext.call(BINDING, context) : runInThisContext.call(BINDING);
  const { prototype } = bind(binding);
  prototype.toString = new Proxy(prototype.toString, {
    apply(target, self, parameters) {
      const text = Reflect.apply(target, self, parameters);
      // Wherever the text then runs, its lines are not recorded.
      if (isEdited(text)) reportUnknownLines();
      return withoutInsertions(text);
    },
  });
}

/**
 * @param {string} path
 * @param {Script | undefined} script Undefined if its lines cannot be told.
 */
function accept(path, script) {
  session.start();
  if (script) return catalog.add(script);
  reportUnknownLines();
  emit('node', { opaque: path });
}

/**
 * @param {string} code
 * @param {string} name A path or a URL.
 * @param {Loader} loader
 * @returns {string}
 */
function replacementOf(code, name, loader) {
  const path = projectPath(name);
  if (path === undefined) {
    const stray = originPath(name);
    if (stray !== undefined) emit('stray', { path: stray });
    return code;
  }
  if (isEdited(code) || !isScript(path)) return code;
  const versions = replacements.get(path) ?? new Map();
  replacements.set(path, versions);
  if (!versions.has(code)) {
    const request = { code, path, loader, holdsTests: testFiles.has(path) };
    const script = transform(request, catalog.numbers);
    accept(path, script);
    versions.set(code, script?.code ?? code);
  }
  return versions.get(code);
}

/** @type {(path: string) => void} */
let forward = () => {};

/** @param {string} name As the runner names a file of tests, before it loads. */
function noteTestFile(name) {
  const path = projectPath(name);
  if (path === undefined) return;
  testFiles.add(path);
  forward(path);
}

/**
 * Today's tests need today's set-up. Names tell it from the product's files in the same list.
 * @param {string[]} names The files that the runner loads before each file of tests.
 */
function noteSetupFiles(names) {
  for (const name of names) {
    const path = projectPath(name) ?? '';
    if (!SETUP_FILE.test(path) || testFiles.has(path)) continue;
    noteTestFile(name);
    emit('test_file', { path });
  }
}

/** @param {(path: string) => void} action It is told of each file of tests. */
function forwardTestFiles(action) {
  forward = action;
  testFiles.forEach((path) => action(path));
}

module.exports = {
  accept,
  forwardTestFiles,
  noteSetupFiles,
  noteTestFile,
  prepareRealm,
  replacementOf,
};
