// `NODE_OPTIONS` has Node load this file first, in each process and thread of the command.
'use strict';

// Older versions of Node must get as far as the check of the version.
const threads = /** @type {any} */ (require('worker_threads'));

const MIN_VERSION = 16;
const PACKAGE_MANAGER = /(^|\/)(npm|npx|pnpm|yarn|corepack)(-cli|-[\d.]+)?(\.[cm]?js)?$/;

function start() {
  const script = process.argv[1] || '';
  const { projectPath, settings } = require('./settings.cjs');
  if (PACKAGE_MANAGER.test(script) && projectPath(script) === undefined) return;
  const { isNarrowed } = require('./selection.cjs');
  const { isHelper } = require('./session.cjs');
  const names = settings.linters.join('|');
  const linter = new RegExp(`/node_modules/(\\.bin/|@biomejs/)?(${names})(/|$)`);
  // Today's tests need not suit an old revision's rules of style.
  if (isNarrowed && !isHelper && threads.isMainThread && linter.test(script)) process.exit(0);

  require('./loaders.cjs').install();
  // A runner that a test starts is part of that test.
  if (isHelper) return;
  require('./runners/c8.cjs').install();
  require('./runners/jest.cjs').install();
  require('./runners/mocha.cjs').install();
  require('./runners/node-test.cjs').install();
  require('./runners/type-checks.cjs').install();
  require('./runners/vitest.cjs').install();
}

const isThreadForHooks = threads.isInternalThread || !(threads.isMainThread || threads.parentPort);
if (parseInt(process.versions.node) >= MIN_VERSION && !isThreadForHooks) start();
