// The entry point of etio's probe for Node. `NODE_OPTIONS` makes Node load this file first, in
// every process and thread of the test command.
//
// `loaders` intercepts each script, and `transform` instruments it. The instrumented code calls
// `recorder`. An adapter in `runners/` tells `session` where tests begin and end, and `session`
// reports them to etio through `events`.
'use strict';

// No `node:` prefix here, because unsupported versions of Node must reach the version check.
const threads = /** @type {any} */ (require('worker_threads'));

// Messages ask for Node 18, the oldest supported version. This limit is lower, because it only
// keeps the probe out of versions that may fail to load it, for lack of the `node:` prefix.
const MIN_VERSION = 16;
const PACKAGE_MANAGER = /(^|\/)(npm|npx|pnpm|yarn|corepack)(-cli|-[\d.]+)?(\.[cm]?js)?$/;

function start() {
  const script = process.argv[1] || '';
  const { projectPath, settings } = require('./settings.cjs');
  if (PACKAGE_MANAGER.test(script) && projectPath(script) === undefined) return;
  const { hasSelection } = require('./selection.cjs');
  const { isChildOfTest } = require('./session.cjs');
  const names = settings.linters.join('|');
  const linter = new RegExp(`/node_modules/(\\.bin/|@biomejs/)?(${names})(/|$)`);
  // Skip linters: backported tests need not satisfy an older revision's style rules.
  const isLinter = threads.isMainThread && linter.test(script);
  if (hasSelection && !isChildOfTest && isLinter) process.exit(0);

  require('./loaders.cjs').install();
  // A test runner that a test has started counts as part of that test.
  if (isChildOfTest) return;
  require('./runners/c8.cjs').install();
  require('./runners/jest.cjs').install();
  require('./runners/mocha.cjs').install();
  require('./runners/node-test.cjs').install();
  require('./runners/type-checks.cjs').install();
  require('./runners/vitest.cjs').install();
}

const isThreadForHooks = threads.isInternalThread || !(threads.isMainThread || threads.parentPort);
if (parseInt(process.versions.node) >= MIN_VERSION && !isThreadForHooks) start();
