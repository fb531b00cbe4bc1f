// Appends the events of `events.rs` to a file of this thread's own.
'use strict';

const { openSync, writeSync } = require('node:fs');
const { join } = require('node:path');

// Tests may replace any of these later.
const { stringify } = JSON;
const name = `${process.pid}-${process.hrtime.bigint()}-${Math.floor(Math.random() * 1e6)}`;

/** @type {number | undefined} */
let descriptor;
let hasLostLines = false;

/**
 * A lone surrogate is legal in a JavaScript string, and not in etio's.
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
    // A report that cannot be written must not fail a test. etio takes the test for one that did
    // not run.
  }
}

/** The outcome may depend on lines of the project that no event tells of. */
function reportUnknownLines() {
  if (!hasLostLines) emit('lines_unknown', {});
  hasLostLines = true;
}

module.exports = { emit, name, reportUnknownLines };
