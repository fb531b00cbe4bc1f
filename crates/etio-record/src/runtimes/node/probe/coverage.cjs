// Leaves the code as it is where the command takes V8's coverage, which would count the probes.
//
// etio then records the lines in a second run, with that coverage off.
'use strict';

const { emit, reportUnknownLines } = require('./events.cjs');
const { settings } = require('./settings.cjs');

const VARIABLE = 'ETIO_NODE_COVERAGE';

// c8 and Node's own test runner go by `NODE_V8_COVERAGE`.
let isMeasured =
  Boolean(process.env[VARIABLE] || process.env.NODE_V8_COVERAGE) ||
  process.execArgv.includes('--experimental-test-coverage');
let hasReported = false;

/** For this thread, and for the workers that it starts. */
function noteCoverage() {
  isMeasured = true;
  process.env[VARIABLE] = '1';
}

/** Whether the script that is about to be compiled gets probes. */
function recordsLines() {
  if (!isMeasured || !settings.keepsCoverage) return settings.recordsLines;
  if (!hasReported) emit('own_coverage', {});
  hasReported = true;
  reportUnknownLines();
  return false;
}

module.exports = { noteCoverage, recordsLines };
