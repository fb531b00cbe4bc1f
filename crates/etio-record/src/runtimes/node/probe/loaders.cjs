// Intercepts every way of loading code, just before V8 compiles it and after all other tools have
// transformed it.
'use strict';

const fs = require('node:fs');
const Module = /** @type {any} */ (require('node:module'));
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const vm = /** @type {any} */ (require('node:vm'));
const { MessageChannel, receiveMessageOnPort } = require('node:worker_threads');
const catalog = require('./catalog.cjs');
const { beforeCall } = require('./children.cjs');
const { isEdited } = require('./edits.cjs');
const { reportUnknownLines } = require('./events.cjs');
const {
  forwardTestFiles,
  instrumentedCode,
  prepareRealm,
  registerScript,
} = require('./scripts.cjs');
const session = require('./session.cjs');
const { workingTreePath, projectPath } = require('./settings.cjs');
const { callSites } = require('./stacks.cjs');

/** @typedef {{exports: any}} Loaded */

/** From this version on, Node's ES module loader no longer reads files through `fs`. */
const FIRST_WITH_OWN_READS = 25;
const NATIVE_EXTENSION = process.features.typescript
  ? /(\.[cm]?[jt]s|\/[^./]+)$/
  : /(\.[cm]?js|\/[^./]+)$/;

/** @type {[RegExp, (module: Loaded) => void][]} */
const loadListeners = [];
/** @type {(name: string, context: any) => string | undefined} */
let intercept = () => undefined;
/**
 * With synchronous module hooks, code may be transformed after it is read. The probe's own hook
 * then instruments it, and the patched `fs` does not.
 */
let hasSyncHooks = false;
/** How many hooks of each kind the probe has registered. Only the latest is active. */
const registrations = { sync: 0, async: 0 };

/**
 * @param {RegExp} pattern Matches the path of a CommonJS module.
 * @param {(module: Loaded) => void} action Runs after a matching module has loaded.
 */
function afterLoading(pattern, action) {
  loadListeners.push([pattern, action]);
}

/**
 * @param {typeof intercept} action Is called for each wrapped script, and may return replacement
 *   code.
 */
function beforeWrappedScript(action) {
  intercept = action;
}

/** @param {unknown} name */
function isRelevant(name) {
  return typeof name === 'string' && (projectPath(name) ?? workingTreePath(name)) !== undefined;
}

function hookCommonJs() {
  const compile = Module.prototype._compile;
  Module.prototype._compile = function (/** @type {any[]} */ ...parameters) {
    const [code, name] = parameters;
    if (isRelevant(name) && typeof code === 'string') {
      parameters[0] = instrumentedCode(code, name, 'node');
    }
    const result = Reflect.apply(compile, this, parameters);
    for (const [pattern, action] of loadListeners) {
      if (pattern.test(name)) action(this);
    }
    return result;
  };
}

/**
 * @param {any[]} parameters The first is the code.
 * @param {any} options
 * @param {import('./transform.cjs').Loader} loader
 * @param {object} [context]
 */
function replaceCode(parameters, options, loader, context) {
  const name = typeof options === 'string' ? options : (options?.filename ?? options?.identifier);
  if (!isRelevant(name) || typeof parameters[0] !== 'string') return;
  const intercepted = loader === 'wrapped' ? intercept(name, context ?? globalThis) : undefined;
  parameters[0] = intercepted ?? instrumentedCode(parameters[0], name, loader);
  if (isEdited(parameters[0])) prepareRealm(context);
}

/**
 * @param {string} name The name of a class in `vm`.
 * @param {(parameters: any[]) => void} action
 * @param {WeakSet<object>} [edited] Receives the instances whose code is instrumented.
 */
function beforeConstruction(name, action, edited) {
  if (!vm[name]) return;
  vm[name] = new Proxy(vm[name], {
    construct(target, parameters, subclass) {
      action(parameters);
      const instance = Reflect.construct(target, parameters, subclass);
      if (typeof parameters[0] === 'string' && isEdited(parameters[0])) edited?.add(instance);
      return instance;
    },
  });
}

/** Jest and Vitest compile modules themselves, through `vm`. */
function hookVm() {
  const edited = new WeakSet();
  beforeConstruction('Script', (it) => replaceCode(it, it[1], 'wrapped'), edited);
  beforeConstruction('SourceTextModule', (it) => replaceCode(it, it[1], 'runner', it[1]?.context));
  beforeCall(vm, 'compileFunction', (it) => {
    replaceCode(it, it[2], 'runner', it[2]?.parsingContext);
  });
  beforeCall(vm, 'runInThisContext', (it) => replaceCode(it, it[1], 'wrapped'));
  beforeCall(vm, 'runInContext', (it) => replaceCode(it, it[2], 'wrapped', it[1]));
  beforeCall(vm, 'runInNewContext', (it) => {
    if (isRelevant(it[2]?.filename ?? it[2])) reportUnknownLines();
  });
  const { runInContext } = vm.Script.prototype;
  vm.Script.prototype.runInContext = function (/** @type {any[]} */ ...parameters) {
    if (edited.has(this)) prepareRealm(parameters[0]);
    return Reflect.apply(runInContext, this, parameters);
  };
}

/** @param {unknown} file */
function isReadAsModule(file) {
  if (!(file instanceof URL) || !isRelevant(file.href)) return false;
  // Mocha first tries to import each file, and falls back to `require` if Node rejects the
  // extension. Such a file is instrumented when it is required.
  if (!NATIVE_EXTENSION.test(file.pathname)) return false;
  const isLoader = (/** @type {NodeJS.CallSite} */ site) =>
    site.getFileName() === 'node:internal/modules/esm/load';
  return callSites(3).some(isLoader);
}

/**
 * Instruments ES modules as Node's loader reads them through `fs`. Module hooks would cost a thread
 * in each process, and some versions bypass them when `require` loads an ES module.
 */
function hookModuleReads() {
  const replace = (/** @type {Buffer} */ bytes, /** @type {URL} */ url) =>
    Buffer.from(instrumentedCode(bytes.toString(), url.href, 'node'));
  fs.readFileSync = new Proxy(fs.readFileSync, {
    apply(target, self, parameters) {
      const bytes = Reflect.apply(target, self, parameters);
      if (hasSyncHooks || !isReadAsModule(parameters[0])) return bytes;
      return replace(bytes, parameters[0]);
    },
  });
  fs.promises.readFile = new Proxy(fs.promises.readFile, {
    apply(target, self, parameters) {
      const reading = Reflect.apply(target, self, parameters);
      if (hasSyncHooks || !isReadAsModule(parameters[0])) return reading;
      return reading.then((/** @type {Buffer} */ bytes) => replace(bytes, parameters[0]));
    },
  });
}

/** @param {Function} register Node's own `module.register`. */
function registerAsyncHook(register) {
  const { port1, port2 } = new MessageChannel();
  // A new query string creates a new instance of the hooks, which replaces the previous one.
  const url = `${pathToFileURL(join(__dirname, 'module-hooks.mjs'))}?${++registrations.async}`;
  register(url, { data: port2, transferList: [port2] });
  port1.unref();
  forwardTestFiles((path) => port1.postMessage(path));
  catalog.receiveFrom(() => {
    for (let received; (received = receiveMessageOnPort(port1)); ) {
      registerScript(received.message.path, received.message.script);
    }
  });
}

/** @param {Function} registerHooks Node's own `module.registerHooks`. */
function registerSyncHook(registerHooks) {
  hasSyncHooks = true;
  const registration = ++registrations.sync;
  registerHooks({
    load(/** @type {string} */ url, /** @type {object} */ context, /** @type {Function} */ next) {
      const result = next(url, context);
      const isCode = /^(module|commonjs)/.test(result.format) && result.source;
      if (registration !== registrations.sync || !isCode || !isRelevant(url)) return result;
      const code = Buffer.from(result.source).toString();
      return { ...result, source: instrumentedCode(code, url, 'node') };
    },
  });
}

/**
 * Registers the probe's hook again after each hook of another tool, because the last hook to be
 * registered sees the final code.
 */
function stayLastHook() {
  const registrars = { register: registerAsyncHook, registerHooks: registerSyncHook };
  const { register } = Module;
  for (const [name, registerOwn] of Object.entries(registrars).filter(([it]) => Module[it])) {
    Module[name] = new Proxy(Module[name], {
      apply(target, self, parameters) {
        const result = Reflect.apply(target, self, parameters);
        session.start();
        if (name === 'register' || parameters[0]?.load) registerOwn(target);
        return result;
      },
    });
  }
  const options = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`;
  if (/(^| )--(experimental-)?loader\b/.test(options)) {
    session.start();
    if (register) registerAsyncHook(register);
    else reportUnknownLines();
  }
}

function install() {
  prepareRealm(undefined);
  hookCommonJs();
  hookVm();
  if (parseInt(process.versions.node) < FIRST_WITH_OWN_READS) hookModuleReads();
  else registerSyncHook(Module.registerHooks);
  stayLastHook();
}

module.exports = { afterLoading, beforeWrappedScript, install };
