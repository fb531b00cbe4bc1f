// Instruments a script of the project, just before Node compiles it.
'use strict';

const { join } = require('node:path');
const { recordsLines } = require('./coverage.cjs');
const { applyEdits } = require('./edits.cjs');
const { Instrumenter } = require('./instrument.cjs');
const { importStubEdits } = require('./import-stubs.cjs');
const { missingNameEdits } = require('./missing-name-edits.cjs');
const { parse } = require('./parser.cjs');
const { projectPath, readText, settings } = require('./settings.cjs');
const sourceMaps = require('./source-map.cjs');

const { decode, findMap, firstSegmentFrom, identity, lineStarts, mapComment } = sourceMaps;

/** @typedef {import('./instrument.cjs').FunctionInfo} FunctionInfo */
/** @typedef {import('./instrument.cjs').NextIds} NextIds */
/** @typedef {import('./instrument.cjs').Span} Span */
/** @typedef {import('./parser.cjs').Node} Node */
/** @typedef {import('./source-map.cjs').Segment} Segment */
/**
 * Which loader compiles the code: Node's own or a test runner's. A runner passes either the body of
 * a function (`runner`), or a script that it has wrapped in a function (`wrapped`).
 * @typedef {'node' | 'runner' | 'wrapped'} Loader
 */
/**
 * An instrumented script. It is plain data, because it may be sent from another thread.
 * @typedef {object} Script
 * @property {string} path Relative to the root.
 * @property {string} code The code to execute.
 * @property {boolean} isTestFile
 * @property {FunctionInfo | undefined} initializer
 * @property {FunctionInfo[]} functions
 * @property {Map<number, [number, number][]>} probes
 * @property {Span[]} calls
 * @property {(string | undefined)[]} sources Relative to the root.
 * @property {Segment[]} segments Kept only if positions in `code` may have to be looked up.
 * @property {number[]} starts The offset of each line of `code`.
 */

/**
 * Finds the module's own code inside the wrapper function that a runner has added.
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
 * Whether the code is the file's text on the same lines, apart from a loader's wrapper.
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

/** @typedef {{code: string, path: string, loader: Loader, isTestFile: boolean}} Request */

/**
 * Test files get no counters unless steps are recorded, because assertions and inline snapshots
 * find their own source text by its column.
 * @param {Request} request
 * @param {NextIds} numbers
 * @returns {Script | undefined} Undefined if the script cannot be instrumented.
 */
function rewrite({ code, path, loader, isTestFile }, numbers) {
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
  const createSteps = isStepped
    ? require('./step-edits.cjs').stepsFactory(body, numbers)
    : undefined;
  const instrumenter = new Instrumenter(code, segments, sources, numbers, createSteps);
  const initializer = instrumenter.script(body);

  let edits = recordsLines() ? instrumenter.edits : [];
  if (isTestFile && !isStepped) edits = [];
  if (isTestFile && settings.stubsMissingImports) {
    edits.push(...importStubEdits(body, code, file));
  }
  if (isTestFile && !isStepped && settings.isRerun && settings.selected.length > 0) {
    const lineOf = (/** @type {number} */ offset) =>
      segments[firstSegmentFrom(segments, offset + 1) - 1]?.line + 1;
    edits.push(...missingNameEdits(body, code, initializer?.path ?? path, lineOf));
  }
  let edited = applyEdits(edits.length > 0 ? parsed.code : code, edits, segments);
  // Add an updated map: some compilers put a whole file on one line, where counters shift columns.
  if (map && loader === 'node' && edited !== code) {
    edited += mapComment(map.sources, segments, lineStarts(edited));
  }
  const isCompilerOutput = sources.some((source) => source && source.path !== path);
  return {
    path,
    code: edited,
    isTestFile,
    initializer,
    functions: instrumenter.functions,
    probes: instrumenter.probes,
    calls: instrumenter.calls,
    sources: sources.map((source) => source?.path),
    segments: isTestFile || isCompilerOutput ? segments : [],
    starts: lineStarts(edited),
  };
}

/**
 * @param {Request} request
 * @param {NextIds} numbers
 * @returns {Script | undefined} Undefined if the script cannot be instrumented.
 */
function transform(request, numbers) {
  // In a timed run, parsing would be counted as the project's time.
  if (settings.isTimed && !request.isTestFile) return undefined;
  try {
    const script = rewrite(request, numbers);
    return numbers.probes <= numbers.limit ? script : undefined;
  } catch {
    // Generated code can be nested more deeply than the stack allows.
    return undefined;
  }
}

/**
 * Whether the file has lines to record. Runners also turn data, styles and images into modules, and
 * some modules, such as `@vite/env`, are not files.
 * @param {string} path
 */
function isScript(path) {
  if (/(^|\/)[^./]+$/.test(path)) return readText(join(settings.root, path)) !== undefined;
  return /\.([cm]?[jt]sx?|vue|svelte|coffee)$/.test(path);
}

module.exports = { isScript, transform };
