// Puts other versions of packages into node_modules, and leaves all else there as it is.
// `npm install` would rebuild the whole tree, which another tool may have laid out.
//
// npm runs this in a directory with jobs.json. It prints a list with null or an error for each job.
'use strict';

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');

/** @typedef {{name: string, version: string, directories: string[]}} Job */

const NPM = process.env.npm_execpath ?? '';
const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall'];

/** @type {{satisfies(version: string, range: string): boolean}} */
const semver = createRequire(NPM)('semver');

/**
 * @param {string} program
 * @param {string[]} words
 * @param {string} directory
 */
function run(program, words, directory = '.') {
  const env = { ...process.env, npm_config_loglevel: 'error' };
  const ended = spawnSync(program, words, { cwd: directory, env, encoding: 'utf8', maxBuffer: 1e9 });
  if (ended.status === 0) return ended.stdout;
  throw new Error(ended.stderr ?? `${ended.error}`);
}

/** @param {string[]} words */
function npm(words, directory = '.') {
  return run(process.execPath, [NPM, ...words], directory);
}

/** @param {string} directory */
function manifestIn(directory) {
  const file = path.join(directory, 'package.json');
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : undefined;
}

/**
 * One call fetches many. If it fails, each job fetches its own.
 * @param {Job[]} jobs
 * @returns {string[]} The archives.
 */
function download(jobs) {
  const specifiers = jobs.map((job) => `${job.name}@${job.version}`);
  const stems = jobs.map((job) => `${job.name.replace('@', '').replace('/', '-')}-${job.version}`);
  const archives = stems.map((stem) => `${stem}.tgz`);
  if (!archives.every(fs.existsSync)) npm(['pack', '--ignore-scripts', ...specifiers]);
  return archives;
}

/** @param {Job} job */
function unpack(job) {
  const archive = path.resolve(download([job])[0]);
  for (const directory of job.directories) {
    fs.mkdirSync(directory, { recursive: true });
    for (const entry of fs.readdirSync(directory).filter((it) => it !== 'node_modules')) {
      fs.rmSync(path.join(directory, entry), { recursive: true });
    }
    run('tar', ['-xzf', archive, '--strip-components=1', '--no-same-owner'], directory);
  }
}

/**
 * The version that code in this directory gets.
 * @param {string} directory
 * @param {string} name
 * @returns {string | undefined}
 */
function versionFrom(directory, name) {
  const found = manifestIn(path.join(directory, 'node_modules', name))?.version;
  const parent = path.dirname(directory);
  return found ?? (parent === directory ? undefined : versionFrom(parent, name));
}

/**
 * Gives the package in this directory its own copy of each dependency that it cannot do without.
 * @param {string} directory
 */
function complete(directory) {
  const { dependencies, optionalDependencies, scripts } = manifestIn(directory);
  const lacking = Object.entries({ ...dependencies, ...optionalDependencies }).filter(
    ([name, range]) => !semver.satisfies(versionFrom(directory, name) ?? '', range),
  );
  if (lacking.length > 0) {
    const isOptional = (/** @type {[string, string]} */ [name]) => optionalDependencies?.[name];
    const manifest = {
      dependencies: Object.fromEntries(lacking.filter((it) => !isOptional(it))),
      optionalDependencies: Object.fromEntries(lacking.filter(isOptional)),
    };
    const project = fs.mkdtempSync('dependencies-');
    fs.writeFileSync(path.join(project, 'package.json'), JSON.stringify(manifest));
    fs.copyFileSync('.npmrc', path.join(project, '.npmrc'));
    npm(['install', '--install-strategy=shallow'], project);
    for (const [name] of lacking) {
      const [source, target] = [project, directory].map((it) => path.join(it, 'node_modules', name));
      if (!fs.existsSync(source)) continue;
      fs.rmSync(target, { recursive: true, force: true });
      fs.cpSync(source, target, { recursive: true, verbatimSymlinks: true });
    }
  }
  for (const script of INSTALL_SCRIPTS.filter((it) => scripts?.[it])) {
    if (npm(['config', 'get', 'ignore-scripts']).trim() !== 'true') npm(['run', script], directory);
  }
}

/**
 * @param {() => unknown} work
 * @returns {string | null}
 */
function errorOf(work) {
  try {
    work();
    return null;
  } catch (error) {
    return error instanceof Error ? error.message : `${error}`;
  }
}

/** @type {Job[]} */
const jobs = JSON.parse(fs.readFileSync('jobs.json', 'utf8'));
errorOf(() => download(jobs));
const errors = jobs.map((job) => errorOf(() => unpack(job)));
const all = jobs.map((job, at) => errors[at] ?? errorOf(() => job.directories.forEach(complete)));
console.log(JSON.stringify(all));
