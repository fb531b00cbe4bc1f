//! What etio knows of Node.js projects without running a command.

use std::path::Path;

use etio_sandbox::{FileRole, View};

use super::state::NodeState;
use crate::runtime_info::{BuildAdvice, ProgramKind, RuntimeInfo, SampleProject};
use crate::runtime_state::RuntimeState;
use crate::steps::Stepping;

/// The cache directories within `node_modules`.
const CACHES: [&str; 5] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];

pub(super) const SOURCE_EXTENSIONS: [&str; 8] =
    ["cjs", "cts", "js", "jsx", "mjs", "mts", "ts", "tsx"];

/// Matches the errors of Node, the runners and the compiler for a missing module or export.
pub(super) const IMPORT_ERROR: &str = concat!(
    r"Cannot find (module|package)|ERR_MODULE_NOT_FOUND|Could not locate module",
    r"|Failed to (load url|resolve import)|does not provide an export named",
    r"|Named export '.*' not found|\bTS\d{4,5}: ",
);

pub(super) static INFO: RuntimeInfo = RuntimeInfo {
    runners: &["Jest", "Vitest", "Mocha", "node:test"],
    can_run_unrecorded: true,
    stepping: Stepping::AnyRun,
    probed_sources: &SOURCE_EXTENSIONS,
    package_dirs: &[".bun", ".cache/ms-playwright", ".cache/node", ".cache/yarn", ".npm"],
    script_files: &["package.json"],
    library_dirs: &["node_modules"],
    load_errors: &[IMPORT_ERROR],
    missing_names: &[r"^TypeError: .*is not a (function|constructor)"],
    offline_variables: &[
        ("npm_config_fetch_retries", "0"),
        // On macOS the sandbox would refuse npm's log and the note of its last check for updates.
        ("npm_config_logs_max", "0"),
        ("npm_config_update_notifier", "false"),
        // pnpm would download the version of itself that each revision names.
        ("npm_config_manage_package_manager_versions", "false"),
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
    samples: &[SampleProject {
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
    program_kind,
    role_of,
    is_compiled,
    ..RuntimeInfo::named("node")
};

fn program_kind(name: &str) -> Option<ProgramKind> {
    match name {
        "node" | "npm" | "npx" | "pnpm" | "ts-node" | "tsx" | "yarn" => {
            Some(ProgramKind::ScriptRunner)
        }
        "jest" | "mocha" | "vitest" => Some(ProgramKind::Interpreter),
        _ => None,
    }
}

fn role_of(path: &Path, name: &str, _: &View) -> Option<FileRole> {
    if CACHES.contains(&name) && path.parent().is_some_and(|it| it.ends_with("node_modules")) {
        return Some(FileRole::Cache);
    }
    (name == "node_modules").then_some(FileRole::Packages { is_relocatable: true })
}

fn is_compiled(state: &RuntimeState) -> bool {
    state.get::<NodeState>().is_some_and(|it| it.is_compiled)
}
