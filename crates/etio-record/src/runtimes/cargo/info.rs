//! What etio knows of Rust projects without running a command.

use std::path::Path;

use etio_sandbox::{FileRole, View};
use etio_syntax::{Kind, Node};

use super::dirs;
use crate::runtime_info::{ProgramKind, RuntimeInfo, SampleProject};

const SAMPLE_MANIFEST: &str =
    "[package]\nname = \"trial\"\nversion = \"0.0.0\"\n[lib]\npath = \"lib.rs\"\n[workspace]";

pub(crate) static INFO: RuntimeInfo = RuntimeInfo {
    runners: &["`cargo test`"],
    probed_sources: &["rs"],
    compiled_sources: &["rs"],
    native_sources: &["rs"],
    build_files: &["Cargo.toml"],
    registration_files: &["*.rs", "Cargo.toml"],
    package_dirs: &[".rustup"],
    package_marker_files: &[".package-cache"],
    load_errors: &[r"\berror(\[E\d+\]|: could not compile)"],
    offline_variables: &[("CARGO_NET_RETRY", "0")],
    samples: &[SampleProject {
        subject: "Rust tests",
        version: ["rustc", "--version"],
        files: &[("Cargo.toml", SAMPLE_MANIFEST), ("lib.rs", "#[test] fn test() {}")],
        script: "CARGO_TARGET_DIR=target cargo test --offline --lib",
        arguments: None,
        advice: "install stable Rust with rustup, and gcc or clang",
    }],
    program_kind,
    role_of,
    is_test_item,
    build_layout: dirs::layout_of,
    ..RuntimeInfo::named("cargo")
};

fn program_kind(name: &str) -> Option<ProgramKind> {
    (name == "cargo").then_some(ProgramKind::BuildTool)
}

fn role_of(_: &Path, name: &str, _: &View) -> Option<FileRole> {
    (name == ".rustc_info.json").then_some(FileRole::BuildOutput { is_relocatable: false })
}

pub(super) fn is_test_item(item: Node) -> bool {
    let is_test_attribute = |attribute: Node| {
        let text: String = attribute.text().split_whitespace().collect();
        let path = text.trim_start_matches("#[").split(['(', ']']).next().unwrap_or_default();
        let conditions = text.strip_prefix("#[cfg(all(").unwrap_or_default();
        text == "#[cfg(test)]"
            || text.starts_with("#[") && path.rsplit("::").next() == Some("test")
            || conditions.trim_end_matches([')', ']']).split(',').any(|it| it == "test")
    };
    // Only a declaration counts, because the attribute of a macro call is parsed as a child of the
    // enclosing scope.
    item.kind().is_declaration()
        && item.children().filter(|child| child.kind() == Kind::Annotation).any(is_test_attribute)
}
