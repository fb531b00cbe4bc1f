// Replaces some packages in node_modules with other versions, and leaves the rest untouched. `npm
// install` would rebuild the whole tree, which another package manager may have created.
//
// npm runs this script in a directory that contains jobs.json. It prints a JSON list with an error
// or null for each job.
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
 * @param {string[]} args
 * @param {string} directory
 */
function run(program, args, directory = '.') {
  const env = { ...process.env, npm_config_loglevel: 'error' };
  const result = spawnSync(program, args, {
    cwd: directory,
    env,
    encoding: 'utf8',
    maxBuffer: 1e9,
  });
  if (result.status === 0) return result.stdout;
  throw new Error(result.stderr ?? `${result.error}`);
}

/** @param {string[]} args */
function npm(args, directory = '.') {
  return run(process.execPath, [NPM, ...args], directory);
}

/** @param {string} directory */
function manifestIn(directory) {
  const file = path.join(directory, 'package.json');
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : undefined;
}

/**
 * Downloads all packages in one call of npm. If that fails, `unpack` retries each one alone.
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
 * The version of a package that code in this directory would load.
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
 * Installs those dependencies of a package that the surrounding tree does not satisfy into its own
 * node_modules, and then runs its install scripts.
 * @param {string} directory
 */
function finishInstall(directory) {
  const { dependencies, optionalDependencies, scripts } = manifestIn(directory);
  const unsatisfied = Object.entries({ ...dependencies, ...optionalDependencies }).filter(
    ([name, range]) => !semver.satisfies(versionFrom(directory, name) ?? '', range),
  );
  if (unsatisfied.length > 0) {
    const isOptional = (/** @type {[string, string]} */ [name]) => optionalDependencies?.[name];
    const manifest = {
      dependencies: Object.fromEntries(unsatisfied.filter((it) => !isOptional(it))),
      optionalDependencies: Object.fromEntries(unsatisfied.filter(isOptional)),
    };
    const project = fs.mkdtempSync('dependencies-');
    fs.writeFileSync(path.join(project, 'package.json'), JSON.stringify(manifest));
    fs.copyFileSync('.npmrc', path.join(project, '.npmrc'));
    npm(['install', '--install-strategy=shallow'], project);
    for (const [name] of unsatisfied) {
      const source = path.join(project, 'node_modules', name);
      const target = path.join(directory, 'node_modules', name);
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
const results = jobs.map((job, index) => {
  return errors[index] ?? errorOf(() => job.directories.forEach(finishInstall));
});
console.log(JSON.stringify(results));
