// Reads and writes source maps, which map offsets in executed code to lines of source files.
'use strict';

const { existsSync } = require('node:fs');
const { dirname, resolve } = require('node:path');
const { readText, toPath } = require('./settings.cjs');

/**
 * An offset in the executed code, and its position in a source. Lines and columns count from 0.
 * @typedef {{offset: number, source: number, line: number, column: number}} Segment
 */
/** @typedef {{sources: string[], mappings: string}} SourceMap Its sources are absolute paths. */

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
// Split in two, so that no tool mistakes this line for a source map comment.
const MARKER = ['sourceMappingURL', '='].join('');
const COMMENT = new RegExp(`^//[#@] ${MARKER}([^\\s'"\`]+)\\s*?(\\n|$)`);

/**
 * @param {string} url
 * @param {string} path
 * @returns {{text: string | undefined, directory: string}}
 */
function readMap(url, path) {
  if (!url.startsWith('data:')) {
    const file = resolve(dirname(path), toPath(decodeURI(url)));
    return { text: readText(file), directory: dirname(file) };
  }
  const text = Buffer.from(url.slice(url.indexOf(',') + 1), 'base64').toString();
  return { text, directory: dirname(path) };
}

/**
 * Reads the map that the last source map comment in the code refers to.
 * @param {string} code
 * @param {string} path An absolute path.
 * @returns {SourceMap | undefined}
 */
function findMap(code, path) {
  const at = code.lastIndexOf(MARKER);
  const url = at < 4 ? undefined : COMMENT.exec(code.slice(at - 4))?.[1];
  if (!url) return undefined;
  try {
    const { text, directory } = readMap(url, path);
    const { sources, sourceRoot, mappings } = JSON.parse(text ?? '');
    const locate = (/** @type {string | null} */ source) => {
      const inner = toPath(source ?? '').replace(/^webpack:\/\/[^/]*\//, '');
      const file = resolve(directory, toPath(sourceRoot ?? ''), inner);
      // Tools that transform a file in memory disagree on what its name is relative to.
      return sources.length === 1 && !(source && existsSync(file)) ? path : file;
    };
    return typeof mappings === 'string' ? { sources: sources.map(locate), mappings } : undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {string} code
 * @param {number} start The offset where the first line begins.
 * @returns {number[]}
 */
function lineStarts(code, start = 0) {
  const starts = [start];
  for (let at = code.indexOf('\n', start); at >= 0; at = code.indexOf('\n', at + 1)) {
    starts.push(at + 1);
  }
  return starts;
}

/**
 * Decodes the Base64 VLQ numbers of one segment.
 * @param {string} text
 */
function decodeNumbers(text) {
  const numbers = [];
  let value = 0;
  let shift = 0;
  for (const character of text) {
    const digit = DIGITS.indexOf(character);
    value += (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      numbers.push(value & 1 ? -(value >>> 1) : value >>> 1);
      value = 0;
      shift = 0;
    }
  }
  return numbers;
}

/** @param {number} number */
function encodeNumber(number) {
  let rest = number < 0 ? (-number << 1) | 1 : number << 1;
  let text = '';
  for (; rest > 31; rest >>>= 5) text += DIGITS[(rest & 31) | 32];
  return text + DIGITS[rest];
}

/**
 * @param {string} mappings
 * @param {number[]} starts
 * @returns {Segment[]} In the order of their offsets.
 */
function decode(mappings, starts) {
  const segments = [];
  let source = 0;
  let line = 0;
  let column = 0;
  for (const [index, row] of mappings.split(';').slice(0, starts.length).entries()) {
    let offset = starts[index];
    for (const numbers of row.split(',').map(decodeNumbers)) {
      offset += numbers[0] ?? 0;
      if (numbers.length < 4) continue;
      source += numbers[1];
      line += numbers[2];
      column += numbers[3];
      segments.push({ offset, source, line, column });
    }
  }
  return segments.sort((a, b) => a.offset - b.offset);
}

/**
 * Moves segments from the start of a line to its first token. esbuild maps a statement such as
 * `i++` only at the start of its line, before the indentation.
 * @param {Segment[]} segments
 * @param {string} code
 */
function skipIndentation(segments, code) {
  segments.forEach((segment, index) => {
    let token = segment.offset;
    while (code[token] === ' ' || code[token] === '\t') token += 1;
    const isLast = (segments[index + 1]?.offset ?? Infinity) > token;
    if (isLast && code[segment.offset - 1] === '\n') segment.offset = token;
  });
}

/**
 * The segments of code that no tool has transformed, where each token maps to itself.
 * @param {number[]} tokens
 * @param {number[]} starts
 * @returns {Segment[]}
 */
function identity(tokens, starts) {
  let line = 0;
  const inBody = tokens.filter((offset) => offset >= starts[0]);
  return inBody.map((offset) => {
    while (starts[line + 1] <= offset) line += 1;
    return { offset, source: 0, line, column: offset - starts[line] };
  });
}

/**
 * Generates an inline source map comment for these segments.
 * @param {string[]} sources
 * @param {Segment[]} segments
 * @param {number[]} starts
 */
function mapComment(sources, segments, starts) {
  let mappings = '';
  let row = 0;
  let last = { offset: 0, source: 0, line: 0, column: 0 };
  let separator = '';
  for (const segment of segments) {
    while (starts[row + 1] <= segment.offset) {
      row += 1;
      mappings += ';';
      separator = '';
    }
    const numbers = [
      segment.offset - Math.max(last.offset, starts[row]),
      segment.source - last.source,
      segment.line - last.line,
      segment.column - last.column,
    ];
    mappings += separator + numbers.map(encodeNumber).join('');
    separator = ',';
    last = segment;
  }
  const json = JSON.stringify({ version: 3, sources, names: [], mappings });
  return `\n//# ${MARKER}data:application/json;base64,${Buffer.from(json).toString('base64')}\n`;
}

/**
 * The index of the first segment at this offset or after it.
 * @param {Segment[]} segments
 * @param {number} offset
 */
function firstSegmentFrom(segments, offset) {
  let low = 0;
  let high = segments.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (segments[middle].offset < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

module.exports = {
  decode,
  findMap,
  firstSegmentFrom,
  identity,
  lineStarts,
  mapComment,
  skipIndentation,
};
