// A clock for timing tests that is not affected by the load on the machine.
'use strict';

// Keep references to these now, because tests may install fake timers or a fake file system.
const { openSync, readSync } = require('node:fs');
const { bigint: nanoseconds } = process.hrtime;

const buffer = Buffer.alloc(100);
/** @type {number | undefined} Stays open, because opening a file can block on the sandbox. */
let file;

/**
 * The current time minus the time that this thread has waited for a CPU. Only Linux reports those
 * waits, so other systems get the plain time.
 */
function activeNanoseconds() {
  try {
    file ??= openSync('/proc/thread-self/schedstat', 'r');
    const length = readSync(file, buffer, 0, buffer.length, 0);
    return Number(nanoseconds()) - Number(buffer.toString('latin1', 0, length).split(' ')[1]);
  } catch {
    return Number(nanoseconds());
  }
}

module.exports = { activeNanoseconds };
