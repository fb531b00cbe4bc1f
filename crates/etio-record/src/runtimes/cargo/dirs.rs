//! Recognises Cargo's build directories, and Cargo's own files in them.

use std::path::Path;

use etio_sandbox::{BuildLayout, View};

/// The directory of one profile, such as `target/debug`.
const CARGO: BuildLayout = BuildLayout {
    output: &[
        ".cargo-*",
        ".fingerprint",
        "build",
        "deps",
        "examples",
        "incremental",
        "*.d",
        "*.rlib",
    ],
    disposable: &[],
};
/// `CARGO_TARGET_TMPDIR`. The directory itself must stay, since Cargo creates it only when it
/// compiles.
const CARGO_TEMPORARY: BuildLayout = BuildLayout { output: &[], disposable: &[] };

pub(super) fn layout_of(dir: &Path, view: &View) -> Option<&'static BuildLayout> {
    let holds = |name: &str| view.exists(&dir.join(name));
    if holds(".cargo-lock") || holds(".fingerprint") {
        return Some(&CARGO);
    }
    let is_temporary = dir.ends_with("tmp") && view.exists(&dir.with_file_name(".rustc_info.json"));
    is_temporary.then_some(&CARGO_TEMPORARY)
}
