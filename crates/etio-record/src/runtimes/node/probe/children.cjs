// Detects child processes that run without the probe, and whose coverage is therefore unknown.
'use strict';

const { reportUnknownLines } = require('./events.cjs');

/** @param {unknown} options The value of `NODE_OPTIONS`. */
function checkOptions(options) {
  if (typeof options !== 'string' || !options.includes(__dirname)) reportUnknownLines();
}

/**
 * Calls `action` before each call of a method. The action may modify the arguments.
 * @param {any} owner
 * @param {string} name
 * @param {(parameters: any[]) => void} action
 */
function beforeCall(owner, name, action) {
  owner[name] = new Proxy(owner[name], {
    apply(target, self, parameters) {
      action(parameters);
      return Reflect.apply(target, self, parameters);
    },
  });
}

/** Only observes children. Their environment is left unchanged, because a test may check it. */
function watchChildren() {
  const childProcess = require('node:child_process');
  beforeCall(childProcess.ChildProcess.prototype, 'spawn', ([{ envPairs } = {}]) => {
    checkOptions(envPairs?.find((/** @type {string} */ it) => it.startsWith('NODE_OPTIONS=')));
  });
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    beforeCall(childProcess, name, (parameters) => {
      checkOptions((parameters.find((it) => it?.env)?.env ?? process.env).NODE_OPTIONS);
    });
  }
}

module.exports = { beforeCall, watchChildren };
