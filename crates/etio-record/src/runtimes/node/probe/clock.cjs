// A clock that other processes on the machine do not advance.
'use strict';

// Tests may replace these later, with fake timers and files.
const { closeSync, openSync, readSync } = require('node:fs');
const { bigint: nanoseconds } = process.hrtime;

const buffer = Buffer.alloc(100);

/** The time, less all that this thread has spent waiting for a core. */
function netNanoseconds() {
  let file;
  try {
    file = openSync('/proc/thread-self/schedstat', 'r');
    const length = readSync(file, buffer, 0, buffer.length, 0);
    return Number(nanoseconds()) - Number(buffer.toString('latin1', 0, length).split(' ')[1]);
  } catch {
    return Number(nanoseconds());
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

module.exports = { netNanoseconds };
