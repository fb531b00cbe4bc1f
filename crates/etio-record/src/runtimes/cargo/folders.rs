//! Cargo's folders, and which of the files there are its own.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use etio_sandbox::{BuildLayout, View};

use crate::words::option;

/// That of one profile, such as `target/debug`.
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
/// `CARGO_TARGET_TMPDIR`. The folder itself must stay, since Cargo makes it only when it compiles.
const CARGO_TEMPORARY: BuildLayout = BuildLayout { output: &[], disposable: &[] };

pub(super) fn layout_of(folder: &Path, view: &View) -> Option<&'static BuildLayout> {
    let holds = |name: &str| view.exists(&folder.join(name));
    if holds(".cargo-lock") || holds(".fingerprint") {
        return Some(&CARGO);
    }
    let is_temporary =
        folder.ends_with("tmp") && view.exists(&folder.with_file_name(".rustc_info.json"));
    is_temporary.then_some(&CARGO_TEMPORARY)
}

/// The folder of the workspace that Cargo would build from here, as far as it lies in the project.
pub(super) fn workspace(words: &[OsString], folder: &Path, root: &Path) -> Option<PathBuf> {
    let start = option(words, "--manifest-path").map_or(folder.to_owned(), |it| folder.join(it));
    let folders = start.ancestors().take_while(|it| it.starts_with(root));
    let manifests: Vec<_> = folders
        .filter_map(|it| Some((it, fs::read_to_string(it.join("Cargo.toml")).ok()?)))
        .collect();
    let found =
        manifests.iter().find(|(_, text)| text.contains("[workspace")).or(manifests.first());
    found.map(|(folder, _)| folder.to_path_buf())
}

/// Beside the user's builds, so that `cargo clean` removes it, and apart from them.
pub(super) fn target_folder(workspace: &Path, folder: &Path) -> PathBuf {
    let set = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"].into_iter().find_map(std::env::var_os);
    set.filter(|it| !it.is_empty())
        .map_or(workspace.join("target"), |it| folder.join(it))
        .join("etio")
}
