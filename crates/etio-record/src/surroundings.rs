//! What the outcome of a test depends on besides the project's files.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::{Recording, TestCommand};

/// Variables whose names begin so differ from one terminal, login or CI job to the next.
const PASSING_VARIABLES: &str = "_ ACTIONS_ BUILDKITE_ BUILD_DISPLAY BUILD_ID BUILD_NUMBER BUILD_TAG \
    BUILD_URL CIRCLE_ CI_ COLUMNS DBUS_ GITHUB_ GITLAB_ GPG_TTY HOSTNAME INVOCATION_ID ITERM_ JENKINS_ \
    JOURNAL_STREAM LINES OLDPWD PWD RUNNER_ SHLVL SSH_ STY SYSTEMD_ TERM TMUX VSCODE_ WINDOW XDG_SESSION";

pub(crate) fn add_system_version(recording: &mut Recording) {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    let name = name.map_or(env::consts::OS, |name| name.trim_matches('"'));
    let versions = &mut recording.runs.versions;
    versions.insert("system".to_owned(), format!("{name}, {}", env::consts::ARCH));
}

/// Probes report the versions of interpreters and packages, but not that of the compiler.
pub(crate) fn add_compiler_version(recording: &mut Recording, compiler: &str, dir: &Path) {
    // The directory may choose the toolchain.
    let printed = Command::new(compiler).arg("--version").current_dir(dir).output();
    let text = printed.map(|it| String::from_utf8_lossy(&it.stdout).into_owned());
    let version = text.ok().and_then(|text| Some(text.lines().next()?.to_owned()));
    recording.runs.versions.extend(version.map(|version| (compiler.to_owned(), version)));
}

impl TestCommand {
    /// A text that stays the same as long as the command and all that it runs with do, seeds aside.
    pub fn fingerprint(&self, recording: &Recording) -> String {
        let is_passing = |name: &str| PASSING_VARIABLES.split(' ').any(|it| name.starts_with(it));
        let mut variables = Vec::from_iter(env::vars_os());
        variables.retain(|(name, _)| !is_passing(&name.to_string_lossy()));
        variables.sort();
        let Self { words, driver, dir, timeout, is_timeout_given, reporting, .. } = self;
        let versions = &recording.runs.versions;
        let limit = is_timeout_given.then_some(timeout);
        let build = recording.circumstances.has_probe_build;
        format!("{:?}", (words, driver, dir, limit, reporting, variables, versions, build))
    }
}
