// Turns a script of the project, as Node is about to compile it, into one that records itself.
'use strict';

const { join } = require('node:path');
const { absenceEdits } = require('./absence-edits.cjs');
const { recordsLines } = require('./coverage.cjs');
const { applyEdits } = require('./edits.cjs');
const { Instrumenter } = require('./instrument.cjs');
const { lenientImports } = require('./leniency.cjs');
const { parse } = require('./parser.cjs');
const { projectPath, readText, settings } = require('./settings.cjs');
const sourceMaps = require('./source-map.cjs');

const { decode, findMap, firstFrom, identity, lineStarts, mapComment } = sourceMaps;

/** @typedef {import('./instrument.cjs').Func} Func */
/** @typedef {import('./instrument.cjs').Numbers} Numbers */
/** @typedef {import('./instrument.cjs').Span} Span */
/** @typedef {import('./parser.cjs').Node} Node */
/** @typedef {import('./source-map.cjs').Segment} Segment */
/**
 * Who compiles the code: Node's own loader, or a runner's. A runner passes either the body of a
 * function, or a script that it has `wrapped` in one.
 * @typedef {'node' | 'runner' | 'wrapped'} Loader
 */
/**
 * Plain data, since it may come from another thread.
 * @typedef {object} Script
 * @property {string} path From the root.
 * @property {string} code What is to run.
 * @property {boolean} holdsTests
 * @property {Func | undefined} initializer
 * @property {Func[]} functions
 * @property {Map<number, [number, number][]>} probes
 * @property {Span[]} calls
 * @property {(string | undefined)[]} sources From the root.
 * @property {Segment[]} segments Kept only where a place in `code` may have to be looked up.
 * @property {number[]} starts Of the lines of `code`.
 */

/**
 * The block that holds the module's own code.
 * @param {Node} program
 * @returns {Node | undefined}
 */
function unwrap(program) {
  const statements = program.body.filter((/** @type {Node} */ it) => it.directive === undefined);
  let node = statements.length === 1 ? statements[0].expression : undefined;
  while (node?.type === 'ParenthesizedExpression') node = node.expression;
  if (node?.type === 'ObjectExpression') node = node.properties[0]?.value;
  const body = node?.params && node.body.type === 'BlockStatement' ? node.body : undefined;
  const [first] = body?.body ?? [];
  return first?.type === 'BlockStatement' && first.start === body.start + 1 ? first : body;
}

/**
 * Whether the code has the lines of the file, but for what a loader has put around them.
 * @param {string} code
 * @param {string} file
 */
function isAsWritten(code, file) {
  const written = readText(file)?.replace(/^\uFEFF?(#!.*)?/, '');
  const at = written === undefined ? -1 : code.indexOf(written);
  return at >= 0 && !code.slice(0, at).includes('\n');
}

/** @param {string} file */
function describeSource(file) {
  const path = projectPath(file);
  const text = path === undefined ? undefined : readText(file);
  if (path === undefined || text === undefined) return undefined;
  return { path, lineCount: lineStarts(text.trimEnd()).length };
}

/** @typedef {{code: string, path: string, loader: Loader, holdsTests: boolean}} Request */

/**
 * Files of tests get no probes, unless steps are recorded. Assertions and inline snapshots find
 * their own text by its column.
 * @param {Request} request
 * @param {Numbers} numbers
 * @returns {Script | undefined} Undefined if its lines cannot be told.
 */
function rewrite({ code, path, loader, holdsTests }, numbers) {
  const file = join(settings.root, path);
  const found = findMap(code, file);
  const parsed = parse(code, path, loader === 'node' && !found);
  const body = parsed && (loader === 'wrapped' ? unwrap(parsed.program) : parsed.program);
  if (!parsed || !body) return undefined;
  const mapped = found?.sources.map(describeSource) ?? [];
  const map = mapped.some(Boolean) ? found : undefined;
  if (!map && !isAsWritten(code, file)) return undefined;

  const starts = lineStarts(code, body === parsed.program ? 0 : body.start + 1);
  const segments = map ? decode(map.mappings, starts) : identity(parsed.tokens, starts);
  if (map) sourceMaps.skipIndentation(segments, code);
  const sources = map ? mapped : [describeSource(file)];
  const isStepped = settings.stepped !== null;
  const stepsOf = isStepped
    ? require('./step-edits.cjs').stepsOfFunctions(body, numbers)
    : undefined;
  const instrumenter = new Instrumenter(code, segments, sources, numbers, stepsOf);
  const initializer = instrumenter.script(body);

  let edits = recordsLines() ? instrumenter.edits : [];
  if (holdsTests && !isStepped) edits = [];
  if (holdsTests && settings.isLenient) edits.push(...lenientImports(body, code, file));
  if (holdsTests && !isStepped && settings.isRerun && settings.chosen.length > 0) {
    const lineOf = (/** @type {number} */ offset) =>
      segments[firstFrom(segments, offset + 1) - 1]?.line + 1;
    edits.push(...absenceEdits(body, code, initializer?.path ?? path, lineOf));
  }
  let edited = applyEdits(edits.length > 0 ? parsed.code : code, edits, segments);
  // Some compilers put a whole file on one line, where the probes move every column.
  if (map && loader === 'node' && edited !== code) {
    edited += mapComment(map.sources, segments, lineStarts(edited));
  }
  const isBuilt = sources.some((source) => source && source.path !== path);
  return {
    path,
    code: edited,
    holdsTests,
    initializer,
    functions: instrumenter.functions,
    probes: instrumenter.probes,
    calls: instrumenter.calls,
    sources: sources.map((source) => source?.path),
    segments: holdsTests || isBuilt ? segments : [],
    starts: lineStarts(edited),
  };
}

/**
 * @param {Request} request
 * @param {Numbers} numbers
 * @returns {Script | undefined} Undefined if its lines cannot be told.
 */
function transform(request, numbers) {
  // Parsing would count as time of the project.
  if (settings.isTimed && !request.holdsTests) return undefined;
  try {
    const script = rewrite(request, numbers);
    return numbers.probes <= numbers.limit ? script : undefined;
  } catch {
    // Generated code can be nested more deeply than the stack allows.
    return undefined;
  }
}

/**
 * Runners also turn data, styles and images into modules. Those have no lines to record, and
 * neither has a module that is no file, such as `@vite/env`.
 * @param {string} path
 */
function isScript(path) {
  if (/(^|\/)[^./]+$/.test(path)) return readText(join(settings.root, path)) !== undefined;
  return /\.([cm]?[jt]sx?|vue|svelte|coffee)$/.test(path);
}

module.exports = { isScript, transform };
