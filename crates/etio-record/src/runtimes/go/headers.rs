//! Go's build cache watches only the C headers in a package's own directory. A package that includes
//! another would keep today's build at every revision.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;

use crate::paths::variable;
use crate::probe::Setting;
use crate::sources::Roots;

const EXTENSIONS: [&str; 4] = ["h", "hh", "hpp", "inc"];

/// Where the headers are not the user's, a flag makes the cache tell the builds apart.
pub(super) fn add_to_cache_key(command: &mut Command, setting: &Setting) {
    if setting.rerun.is_none_or(|rerun| rerun.checkout.is_today) {
        return;
    }
    let own = digest(&setting.roots);
    if own != digest(&Roots::at(setting.command.root())) {
        let mut flags = variable(command, "CGO_CPPFLAGS").unwrap_or_default();
        flags.push(format!(" -DETIO_HEADERS={own}"));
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
