// Supplies the instrumented code for each script, and prepares the realms (global scopes) in which
// that code runs.
'use strict';

const vm = require('node:vm');
const catalog = require('./catalog.cjs');
const { isEdited, withoutInsertions } = require('./edits.cjs');
const { emit, reportUnknownLines } = require('./events.cjs');
const { importOrStub, stubMissing } = require('./import-stubs.cjs');
const { caught, imported, watchErrors } = require('./missing-names.cjs');
const { probes } = require('./recorder.cjs');
const session = require('./session.cjs');
const { workingTreePath, projectPath, settings } = require('./settings.cjs');
const { isScript, transform } = require('./transform.cjs');

/** @typedef {import('./transform.cjs').Loader} Loader */
/** @typedef {import('./transform.cjs').Script} Script */

// `__etio` is a lexical binding, which is fast to access and invisible to a test that inspects the
// global object.
const BINDING = new vm.Script('let __etio; (value) => ((__etio = value), (() => {}).constructor)');
const { runInContext, runInThisContext } = vm.Script.prototype;
const steps = settings.stepped === null ? undefined : require('./stepper.cjs').hooks;
const binding = Object.assign(probes, {
  caught,
  imported,
  importOrStub,
  stubMissing,
  steps,
  watchErrors,
});

const SETUP_FILE = /(jest|test)[^/]*$|^[^/]*setup[^/]*$/i;

/** @type {Set<string>} Paths relative to the root. */
const testFiles = new Set();
/** @type {Map<string, Map<string, string>>} For each file, maps original to instrumented code. */
const replacements = new Map();
/** @type {WeakSet<object>} */
const realms = new WeakSet();

/**
 * Defines `__etio` in a realm, and makes `Function.prototype.toString` hide the instrumentation. A
 * function's text may be compared, or sent to run elsewhere.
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
      // If the text is executed elsewhere, its lines are not recorded.
      if (isEdited(text)) reportUnknownLines();
      return withoutInsertions(text);
    },
  });
}

/**
 * @param {string} path
 * @param {Script | undefined} script Undefined if the script could not be instrumented.
 */
function registerScript(path, script) {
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
function instrumentedCode(code, name, loader) {
  const path = projectPath(name);
  if (path === undefined) {
    const outsidePath = workingTreePath(name);
    if (outsidePath !== undefined) emit('external_code', { path: outsidePath });
    return code;
  }
  if (isEdited(code) || !isScript(path)) return code;
  const versions = replacements.get(path) ?? new Map();
  replacements.set(path, versions);
  if (!versions.has(code)) {
    const request = { code, path, loader, isTestFile: testFiles.has(path) };
    const script = transform(request, catalog.numbers);
    registerScript(path, script);
    versions.set(code, script?.code ?? code);
  }
  return versions.get(code);
}

/** @type {(path: string) => void} */
let forward = () => {};

/** @param {string} name A test file that is about to load, as the runner names it. */
function registerTestFile(name) {
  const path = projectPath(name);
  if (path === undefined) return;
  testFiles.add(path);
  forward(path);
}

/**
 * Treats setup files as test files, so that they are backported along with the tests. The list may
 * also contain production code, which is told apart by its name.
 * @param {string[]} names The files that the runner loads before each test file.
 */
function registerSetupFiles(names) {
  for (const name of names) {
    const path = projectPath(name) ?? '';
    if (!SETUP_FILE.test(path) || testFiles.has(path)) continue;
    registerTestFile(name);
    emit('test_file', { path });
  }
}

/** @param {(path: string) => void} action Is called with each test file, past and future. */
function forwardTestFiles(action) {
  forward = action;
  testFiles.forEach((path) => action(path));
}

module.exports = {
  registerScript,
  forwardTestFiles,
  registerSetupFiles,
  registerTestFile,
  prepareRealm,
  instrumentedCode,
};
