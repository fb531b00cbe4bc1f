//! The program that a test command starts with.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// Probes get in under any program. A known one can also be told which tests to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Launcher {
    Python,
    Maven,
    Gradle,
    Java,
    Cargo,
    CTest,
    /// It runs the tests where no probe can follow.
    Container,
    Other,
}

impl Launcher {
    pub(crate) fn of(program: impl AsRef<OsStr>) -> Self {
        let name = Path::new(&program).file_name().unwrap_or_default().to_string_lossy();
        match &*name {
            "mvn" | "mvnw" => Self::Maven,
            "gradle" | "gradlew" => Self::Gradle,
            "java" => Self::Java,
            "cargo" => Self::Cargo,
            "ctest" => Self::CTest,
            "docker" | "docker-compose" | "podman" | "podman-compose" | "nerdctl" | "apptainer"
            | "singularity" => Self::Container,
            "pytest" | "py.test" => Self::Python,
            _ if name.starts_with("python") => Self::Python,
            _ => Self::Other,
        }
    }
}

/// The value of `--name VALUE` or `--name=VALUE`.
pub(crate) fn option(words: &[OsString], name: &str) -> Option<OsString> {
    words.iter().enumerate().find_map(|(at, word)| match word.to_str()?.strip_prefix(name)? {
        "" => words.get(at + 1).cloned(),
        rest => rest.strip_prefix('=').map(OsString::from),
    })
}
