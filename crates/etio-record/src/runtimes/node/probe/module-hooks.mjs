// Instruments ES modules in Node's module hooks thread, after a tool such as tsx has transformed
// them.

import { receiveMessageOnPort } from 'node:worker_threads';
import { MAX_NUMBERS } from './catalog.cjs';
import { isEdited } from './edits.cjs';
import { projectPath } from './settings.cjs';
import { isScript, transform } from './transform.cjs';

/** @typedef {import('node:worker_threads').MessagePort} Port */

// The state is global, because all instances of this module must share it.
const STATE = Symbol.for('etio.moduleHooks');
/** @type {{port?: Port, numbers: import('./instrument.cjs').NextIds}} */
const state = (/** @type {any} */ (globalThis)[STATE] ??= {
  numbers: { functions: MAX_NUMBERS / 2, probes: MAX_NUMBERS / 2, limit: MAX_NUMBERS },
});

/** @type {Set<string>} */
const testFiles = new Set();
/** @type {Port} */
let port;

/** @param {Port} data */
export function initialize(data) {
  port = data;
  state.port = data;
}

/** @type {import('node:module').LoadHook} */
export async function load(url, context, next) {
  const result = await next(url, context);
  const path = projectPath(url);
  const isCode = /^(module|commonjs)/.test(result.format ?? '') && result.source;
  if (port !== state.port || path === undefined || !isCode || !isScript(path)) return result;
  const code = Buffer.from(/** @type {string} */ (result.source)).toString();
  if (isEdited(code)) return result;
  for (let received; (received = receiveMessageOnPort(port)); ) testFiles.add(received.message);
  const isTestFile = testFiles.has(path);
  const script = transform({ code, path, loader: 'node', isTestFile }, state.numbers);
  port.postMessage({ path, script });
  return { ...result, source: script?.code ?? code };
}
