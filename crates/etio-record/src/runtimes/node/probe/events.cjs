// Writes the events that `events.rs` defines, to a separate file for each thread.
'use strict';

const { openSync, writeSync } = require('node:fs');
const { join } = require('node:path');

// Keep a reference now, because a test may replace it later.
const { stringify } = JSON;
const name = `${process.pid}-${process.hrtime.bigint()}-${Math.floor(Math.random() * 1e6)}`;

/** @type {number | undefined} */
let descriptor;
let hasReportedUnknownLines = false;

/**
 * Replaces lone surrogates, which JavaScript strings allow and etio's JSON parser rejects.
 * @param {string} json
 */
function wellFormed(json) {
  return json.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (it) => (it.length > 2 ? '\uFFFD' : it));
}

/**
 * @param {string} kind
 * @param {object} fields
 */
function emit(kind, fields) {
  try {
    descriptor ??= openSync(join(__dirname, '../../events', `${name}.jsonl`), 'a');
    writeSync(descriptor, `${wellFormed(stringify({ [kind]: fields }))}\n`);
  } catch {
    // A failed write must not fail a test. etio will treat the test as not run.
  }
}

/** Tells etio that the coverage is incomplete, so that it skips no revision based on it. */
function reportUnknownLines() {
  if (!hasReportedUnknownLines) emit('lines_unknown', {});
  hasReportedUnknownLines = true;
}

module.exports = { emit, name, reportUnknownLines };
