//! JavaScript and TypeScript on Node.js, under Jest, Vitest, Mocha and `node:test`.

mod builds;
mod copies;
mod dependencies;
mod injection;
mod linters;
mod names;
mod packages;
mod settings;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use etio_runs::Failure;
use etio_sandbox::{Role, View};
use regex::Regex;

use self::dependencies::Modules;
use self::injection::{Injection, Remembered};
use crate::advice::BuildAdvice;
use crate::assembly::Assembly;
use crate::doctor::Sample;
use crate::packages::PackageManager;
use crate::probe::{Probe, Setting};
use crate::runtime::{Facts, ProgramKind, ReportNames, Runtime};
use crate::{Checkout, Recording, Stepping, TestCommand};

/// Within `node_modules`.
const CACHES: [&str; 5] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];
const SOURCES: [&str; 8] = ["cjs", "cts", "js", "jsx", "mjs", "mts", "ts", "tsx"];

/// How Node, the runners and the compiler say that a module or one of its names is absent.
const IMPORT_ERROR: &str = concat!(
    r"Cannot find (module|package)|ERR_MODULE_NOT_FOUND|Could not locate module",
    r"|Failed to (load url|resolve import)|does not provide an export named",
    r"|Named export '.*' not found|\bTS\d{4,5}: ",
);

const FACTS: Facts = Facts {
    runners: &["Jest", "Vitest", "Mocha", "node:test"],
    can_run_unrecorded: true,
    stepping: Stepping::AtOnce,
    probed_sources: &SOURCES,
    package_dirs: &[".bun", ".cache/ms-playwright", ".cache/node", ".cache/yarn", ".npm"],
    library_dirs: &["node_modules"],
    load_errors: &[IMPORT_ERROR],
    missing_names: &[r"^TypeError: .*is not a (function|constructor)"],
    offline_variables: &[
        ("npm_config_fetch_retries", "0"),
        // pnpm would download the version of itself that each revision names.
        ("npm_config_manage_package_manager_versions", "false"),
        ("npm_config_update_notifier", "false"),
    ],
    builds: &[BuildAdvice {
        text: "\"build\":",
        ..BuildAdvice::new(4, "package.json", "npm run build")
    }],
    lock_files: &[
        ("package-lock.json", "npm ci"),
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn install --frozen-lockfile"),
    ],
    samples: &[Sample {
        subject: "JavaScript tests",
        version: ["node", "--version"],
        files: &[
            ("trial.js", "exports.one = () => 1;\n"),
            ("trial.test.js", "require('node:test')('one', require('./trial').one);\n"),
        ],
        script: "node --test",
        arguments: None,
        advice: "install Node.js 18 or later",
    }],
    ..Facts::named("node")
};

pub(super) struct Node;

impl Runtime for Node {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn program_kind(&self, name: &str) -> Option<ProgramKind> {
        match name {
            "node" | "npm" | "npx" | "pnpm" | "ts-node" | "tsx" | "yarn" => {
                Some(ProgramKind::ScriptRunner)
            }
            "jest" | "mocha" | "vitest" => Some(ProgramKind::Interpreter),
            _ => None,
        }
    }

    fn probe(&self, setting: &Setting, _: &mut Assembly) -> io::Result<Option<Box<dyn Probe>>> {
        if !setting.may_run(&Self, &SOURCES) {
            return Ok(None);
        }
        Ok(Some(Box::new(Injection::install(setting)?)))
    }

    fn complete(&self, command: &TestCommand, recording: &mut Recording) {
        if recording.runtimes.contains(&(self as &dyn Runtime)) {
            recording.runs.versions.extend(packages::versions(command));
        }
    }

    fn report_names(&self, command: &TestCommand) -> Option<ReportNames> {
        let dir = command.dir.clone();
        let root = command.root().to_owned();
        Some(Box::new(move |reported| names::find(reported, &dir, &root)))
    }

    fn is_compiled(&self, recording: &Recording) -> bool {
        recording.memory.get::<Remembered>().is_some_and(|it| it.is_compiled)
    }

    fn build_steps(&self, earlier: &Recording, checkout: &Checkout) -> Vec<Vec<OsString>> {
        let Some(remembered) = earlier.memory.get::<Remembered>() else { return Vec::new() };
        let copying = remembered.copies.iter().map(|copy| copy.step(checkout));
        copying.chain(builds::steps(&remembered.prebuilt, checkout)).collect()
    }

    fn may_meet_own_coverage(&self, command: &TestCommand) -> bool {
        command.is_of(self) || command.may_run_anything() && packages::is_in_package(command)
    }

    fn package_manager(
        &self,
        command: &TestCommand,
        recording: &Recording,
    ) -> Option<Box<dyn PackageManager>> {
        let has_run = recording.runtimes.contains(&(self as &dyn Runtime));
        let may_have_run = recording.runtimes.is_empty() && command.may_run_anything();
        Some(Box::new((has_run || may_have_run).then(|| Modules::of(command, recording))??))
    }

    fn role_of(&self, path: &Path, name: &str, _: &View) -> Option<Role> {
        if CACHES.contains(&name) && path.parent().is_some_and(|it| it.ends_with("node_modules")) {
            return Some(Role::Cache);
        }
        (name == "node_modules").then_some(Role::Packages { is_relocatable: true })
    }

    fn is_import_error(&self, failure: &Failure) -> bool {
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(IMPORT_ERROR).expect("the pattern is valid"));
        !failure.kind.contains("Assertion") && PATTERN.is_match(&failure.message)
    }

    fn is_use_of_absent_name(&self, failure: &Failure) -> bool {
        failure.kind == "AbsentAtThisRevision"
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        command.is_of(self).then_some(
            "etio follows Jest, Vitest, Mocha and node:test on Node.js 18 or later, with \
             NODE_OPTIONS passed on, and not into a browser",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_words_for_an_absent_import_are_known() {
        for (kind, message, expected) in [
            ("Error", "Cannot find module '../tax' from 'test/cart.test.js'", true),
            ("Error", "Failed to load url ../tax (resolved id: ../tax) in /p/a.test.ts", true),
            ("SyntaxError", "The module './cart.js' does not provide an export named 'tax'", true),
            ("TSError", "a.ts(1,10): error TS2305: Module has no exported member 'tax'.", true),
            ("AssertionError", "expected [Function] to throw 'Cannot find module'", false),
            ("TypeError", "Cannot read properties of undefined (reading 'tax')", false),
        ] {
            let failure = Failure { kind: kind.into(), message: message.into(), stack: Vec::new() };
            assert_eq!(Node.is_import_error(&failure), expected, "{message}");
        }
    }
}
