//! Makes Go rebuild cgo packages when a C header changes.
//!
//! Go's build cache tracks only the headers in a package's own directory. A package that includes
//! any other header would keep the working tree's build at every revision.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;

use crate::launch::LaunchContext;
use crate::paths::variable;
use crate::sources::Roots;

const EXTENSIONS: [&str; 4] = ["h", "hh", "hpp", "inc"];

/// If the headers differ from the working tree's, adds a compiler flag that changes the cache key.
pub(super) fn add_to_cache_key(command: &mut Command, context: &LaunchContext) {
    if context.rerun.is_none_or(|rerun| rerun.checkout.is_working_tree) {
        return;
    }
    let revision_digest = digest(&context.roots);
    if revision_digest != digest(&context.command.roots()) {
        let mut flags = variable(command, "CGO_CPPFLAGS").unwrap_or_default();
        flags.push(format!(" -DETIO_HEADERS={revision_digest}"));
        command.env("CGO_CPPFLAGS", flags);
    }
}

fn digest(roots: &Roots) -> u64 {
    let mut hasher = DefaultHasher::new();
    for path in roots.files(&EXTENSIONS) {
        (fs::read(roots.versioned.join(&path)).ok(), path).hash(&mut hasher);
    }
    hasher.finish()
}
