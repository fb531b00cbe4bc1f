//! Adds the versions of the system and the compiler to a recording.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::recording::Recording;

pub(crate) fn add_system_version(recording: &mut Recording) {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    let name = name.map_or(env::consts::OS, |name| name.trim_matches('"'));
    let versions = &mut recording.runs.versions;
    versions.insert("system".to_owned(), format!("{name}, {}", env::consts::ARCH));
}

/// Probes report the versions of interpreters and packages, but not that of the compiler.
pub(crate) fn add_compiler_version(recording: &mut Recording, compiler: &str, dir: &Path) {
    // The directory matters, because a file in it may choose the toolchain.
    let printed = Command::new(compiler).arg("--version").current_dir(dir).output();
    let text = printed.map(|it| String::from_utf8_lossy(&it.stdout).into_owned());
    let version = text.ok().and_then(|text| Some(text.lines().next()?.to_owned()));
    recording.runs.versions.extend(version.map(|version| (compiler.to_owned(), version)));
}
