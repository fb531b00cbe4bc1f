// A clock that other processes on the machine do not advance.
'use strict';

// Tests may replace these later, with fake timers and files.
const { openSync, readSync } = require('node:fs');
const { bigint: nanoseconds } = process.hrtime;

const buffer = Buffer.alloc(100);
/** @type {number | undefined} It stays open, since an open may have to wait for the sandbox. */
let file;

/** The time, less all that this thread has spent waiting for a core. */
function netNanoseconds() {
  try {
    file ??= openSync('/proc/thread-self/schedstat', 'r');
    const length = readSync(file, buffer, 0, buffer.length, 0);
    return Number(nanoseconds()) - Number(buffer.toString('latin1', 0, length).split(' ')[1]);
  } catch {
    return Number(nanoseconds());
  }
}

module.exports = { netNanoseconds };
