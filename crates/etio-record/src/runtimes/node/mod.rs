//! JavaScript and TypeScript, on Node.js.

use std::path::Path;

use etio_sandbox::{Role, View};

use crate::runtime::{Facts, ProgramKind, Runtime};

/// Within `node_modules`.
const CACHES: [&str; 5] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];

const FACTS: Facts = Facts {
    package_folders: &[".bun", ".cache/ms-playwright", ".cache/node", ".cache/yarn", ".npm"],
    library_folders: &["node_modules"],
    load_errors: &[r"Cannot find (module|package)|ERR_MODULE_NOT_FOUND|\berror TS\d+"],
    missing_names: &[r"^TypeError: .*is not a function"],
    lock_files: &[("package-lock.json", "npm ci"), ("yarn.lock", "yarn install --frozen-lockfile")],
    ..Facts::named("node")
};

pub(super) struct Node;

impl Runtime for Node {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn program_kind(&self, name: &str) -> Option<ProgramKind> {
        matches!(name, "npm" | "npx" | "pnpm" | "yarn").then_some(ProgramKind::ScriptRunner)
    }

    fn role_of(&self, path: &Path, name: &str, _: &View) -> Option<Role> {
        if CACHES.contains(&name) && path.parent().is_some_and(|it| it.ends_with("node_modules")) {
            return Some(Role::Cache);
        }
        (name == "node_modules").then_some(Role::Packages { is_relocatable: true })
    }
}
