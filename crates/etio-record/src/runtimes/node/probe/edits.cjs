// Applies edits to a script without moving any code to another line.
'use strict';

/** @typedef {import('./source-map.cjs').Segment} Segment */
/**
 * Inserts text, or replaces a range if `end` is set. Edits at the same offset keep their order.
 * @typedef {{at: number, text: string, end?: number}} Edit
 */

const OPENING = '/*<etio*/';
const CLOSING = '/*etio>*/';
// The closing marker is optional, because a function's text may end inside an insertion.
const INSERTION = /\/\*<etio\*\/.*?(\/\*etio>\*\/|$)/g;

/**
 * @param {string} code
 * @param {Edit[]} edits
 * @param {Segment[]} segments Their offsets are updated to match the edited code.
 * @returns {string}
 */
function applyEdits(code, edits, segments) {
  const sorted = edits.filter((edit) => edit.text).sort((a, b) => a.at - b.at);
  let result = '';
  let copied = 0;
  let next = 0;
  const copyUpTo = (/** @type {number} */ end) => {
    for (; next < segments.length && segments[next].offset < end; next += 1) {
      segments[next].offset = result.length + Math.max(segments[next].offset - copied, 0);
    }
    result += code.slice(copied, end);
  };
  for (const { at, text, end = at } of sorted) {
    copyUpTo(at);
    result += OPENING + text + CLOSING + code.slice(at, end).replace(/[^\n]/g, '');
    copied = end;
  }
  copyUpTo(code.length);
  return result;
}

/** @param {string} code */
function isEdited(code) {
  return code.includes(OPENING);
}

/** @param {string} code */
function withoutInsertions(code) {
  return code.replace(INSERTION, '');
}

module.exports = { applyEdits, isEdited, withoutInsertions };
