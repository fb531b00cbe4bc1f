//! A test as CTest or Meson logged it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etio_runs::Outcome;

#[derive(Debug)]
pub(super) struct LoggedTest {
    pub(super) name: String,
    pub(super) outcome: Outcome,
    /// Whether the launcher ran the test again, and uses the later result.
    pub(super) is_superseded: bool,
    pub(super) output: String,
    pub(super) milliseconds: u64,
    pub(super) dir: PathBuf,
    /// The command line, with [each argument in quotes](quoted).
    pub(super) command: String,
}

/// How well a started command matches a logged test, from the weakest match to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CommandMatch {
    None,
    /// The logged command contains every argument of the started one.
    Arguments,
    /// One command ends with the other. A script gains an interpreter in front, and a wrapper that
    /// calls `exec` loses its own arguments.
    Suffix,
    Exact,
}

impl LoggedTest {
    pub(super) fn command_match(&self, argv: &[String]) -> CommandMatch {
        let launched = quoted(argv);
        let has = |arg: &String| self.command.contains(&format!("\"{arg}\""));
        if self.command.is_empty() || argv.is_empty() {
            CommandMatch::None
        } else if launched == self.command {
            CommandMatch::Exact
        } else if launched.ends_with(&self.command) || self.command.ends_with(&launched) {
            CommandMatch::Suffix
        } else if argv.len() > 1 && argv[1..].iter().all(has) {
            CommandMatch::Arguments
        } else {
            CommandMatch::None
        }
    }

    pub(super) fn argv(&self) -> impl Iterator<Item = &str> {
        self.command.trim_matches('"').split("\" \"")
    }
}

/// Formats a command as CTest logs it.
pub(super) fn quoted(argv: &[String]) -> String {
    Vec::from_iter(argv.iter().map(|arg| format!("\"{arg}\""))).join(" ")
}

/// The text of the newest wanted file in the directory, if it was written since `began`.
pub(super) fn fresh_log(
    dir: &Path,
    is_wanted: impl Fn(&str) -> bool,
    began: SystemTime,
) -> Option<String> {
    let fresh = fs::read_dir(dir).ok()?.flatten().filter_map(|file| {
        let time = file.metadata().ok()?.modified().ok().filter(|&time| time >= began)?;
        is_wanted(file.file_name().to_str()?).then(|| (time, file.path()))
    });
    let bytes = fs::read(fresh.max()?.1).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
