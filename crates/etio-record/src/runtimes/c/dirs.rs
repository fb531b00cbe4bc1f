//! Recognises the build directories of CMake and Meson, and the tools' own files in them.

use std::path::Path;

use etio_sandbox::{BuildLayout, FileRole, View};

const CMAKE: BuildLayout = BuildLayout {
    output: &[
        ".cmake",
        ".ninja_*",
        "CMakeCache.txt",
        "CMakeFiles",
        "DartConfiguration.tcl",
        "Makefile",
        "_deps",
        "compile_commands.json",
        "*.cmake",
        "*.ninja",
        "*.pc",
        "*.dylib",
        "*.so.*",
        "*_autogen",
    ],
    disposable: &["Testing"],
};
const MESON: BuildLayout = BuildLayout {
    output: &[
        ".gitignore",
        ".hgignore",
        ".ninja_*",
        "CACHEDIR.TAG",
        "build.ninja",
        "compile_commands.json",
        "meson-info",
        "meson-private",
        "meson-uninstalled",
        "*.p",
        "*.dylib",
        "*.so.*",
    ],
    disposable: &["meson-logs"],
};

pub(super) fn layout_of(dir: &Path, view: &View) -> Option<&'static BuildLayout> {
    let holds = |name: &str| view.exists(&dir.join(name));
    if holds("CMakeCache.txt") { Some(&CMAKE) } else { holds("meson-private").then_some(&MESON) }
}

pub(super) fn role_of(path: &Path, name: &str, view: &View) -> Option<FileRole> {
    let is_tied_to_its_place = match name {
        ".ninja_deps" | ".ninja_log" | "CMakeCache.txt" | "CMakeFiles" | "CTestTestfile.cmake" => {
            true
        }
        "Makefile" | "build.ninja" => view.exists(&path.with_file_name("CMakeFiles")),
        _ => false,
    };
    is_tied_to_its_place.then_some(FileRole::BuildOutput { is_relocatable: false })
}
