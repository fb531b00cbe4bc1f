// Turns instrumentation off if the user's command collects V8 coverage, whose report would
// otherwise include the inserted code.
//
// etio then records its own coverage in a second run, with V8 coverage disabled.
'use strict';

const { emit, reportUnknownLines } = require('./events.cjs');
const { settings } = require('./settings.cjs');

const VARIABLE = 'ETIO_NODE_COVERAGE';

// c8 and Node's test runner both enable coverage through `NODE_V8_COVERAGE`.
let hasV8Coverage =
  Boolean(process.env[VARIABLE] || process.env.NODE_V8_COVERAGE) ||
  process.execArgv.includes('--experimental-test-coverage');
let hasReported = false;

/** Notes that V8 coverage is on, for this thread and for the workers that it starts. */
function markV8Coverage() {
  hasV8Coverage = true;
  process.env[VARIABLE] = '1';
}

/** Whether the next script should be instrumented. */
function recordsLines() {
  if (!hasV8Coverage || !settings.keepsCoverage) return settings.recordsLines;
  if (!hasReported) emit('own_coverage', {});
  hasReported = true;
  reportUnknownLines();
  return false;
}

module.exports = { markV8Coverage, recordsLines };
