//! The folders of build tools, and which of the files there are the tool's own.
//!
//! A name that is missing here can only make builds slower. One that tests write to must not be
//! listed as output.

use std::fs;
use std::path::Path;

use etio_sandbox::{BuildLayout, View};

pub(crate) const GRADLE_FILES: [&str; 4] =
    ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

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
        "*.so.*",
    ],
    disposable: &["meson-logs"],
};
/// Tests write beside their resources, so `test-classes` is taken file by file.
const MAVEN: BuildLayout = BuildLayout {
    output: &["classes", "generated-*", "maven-*", "*.class", "*.jar", "*.war"],
    disposable: &["failsafe-reports", "jacoco*.exec", "surefire*"],
};
const GRADLE: BuildLayout = BuildLayout {
    output: &[
        "classes",
        "compile*",
        "generated",
        "intermediates",
        "kotlin",
        "libs",
        "resources",
        "MANIFEST.MF",
    ],
    disposable: &["jacoco", "reports", "test-results"],
};

/// `None` if no known tool builds in this folder.
pub(crate) fn layout_of(folder: &Path, view: &View) -> Option<&'static BuildLayout> {
    let holds = |name: &str| view.exists(&folder.join(name));
    let is_beside = |name: &str| view.exists(&folder.with_file_name(name));
    if folder.ends_with("target") && is_beside("pom.xml") {
        Some(&MAVEN)
    } else if folder.ends_with("build") && GRADLE_FILES.into_iter().any(is_beside) {
        Some(&GRADLE)
    } else if holds(".cargo-lock") || holds(".fingerprint") {
        Some(&CARGO)
    } else if folder.ends_with("tmp") && is_beside(".rustc_info.json") {
        Some(&CARGO_TEMPORARY)
    } else if holds("CMakeCache.txt") {
        Some(&CMAKE)
    } else {
        holds("meson-private").then_some(&MESON)
    }
}

/// Whether Maven has copied this file from the tests' resources, and it is still the same.
pub(crate) fn is_copied_resource(file: &Path, view: &View) -> bool {
    let source = || {
        let classes = file.ancestors().find(|it| it.ends_with("target/test-classes"))?;
        let resources = classes.ancestors().nth(2)?.join("src/test/resources");
        Some(resources.join(file.strip_prefix(classes).ok()?))
    };
    let read = |path: &Path| fs::read(view.locate(path).filter(|it| it.is_file())?).ok();
    source().and_then(|source| read(&source)).is_some_and(|content| Some(content) == read(file))
}
