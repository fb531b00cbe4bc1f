//! Runs a package manager's client in the sandbox, with downloads allowed.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use etio_core::{Interrupted, Watcher};
use etio_sandbox::{Network, Refusal};
use regex::Regex;

use super::{PackageError, Result, pattern};
use crate::checkout::Checkout;
use crate::error::RecordError;

/// A script that sends a client's standard output to a file, apart from its warnings.
const REDIRECTION: &str = r#"output=$1; shift; exec "$@" >"$output""#;
/// An old release may take long to build, or its install script may never end.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Matches the messages with which clients report that the registry is unreachable or refuses
/// access.
static NO_CONNECTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)connection ?(refused|reset|error|broken)|failed to (connect|establish)",
        r"|(could not|couldn't) (resolve (host|proxy)|connect)|dns error|name resolution",
        r"|network (is unreachable|connectivity is disabled|failure)|(read|connection|operation) timed out|error sending request",
        r"|code E(CONN[A-Z]+|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH|NOTCACHED|401|403|5\d\d)\b",
        r"|offline mode|--offline|certificate verify failed|unauthorized|too many \d+ error",
    ))
});

/// Matches the credentials and the path of a URL, since either may hold a registry token.
static URL_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(\w+://)(?:[^\s/]*@)?([^\s/)'"`]+)[^\s)'"`]*|\burl: /\S+"#));

/// Runs the commands of a package manager's client in a checkout.
pub struct Shell<'a> {
    checkout: &'a mut Checkout,
    /// A directory that clients can write to, and that outlasts the checkout.
    dir: &'a Path,
    watcher: &'a dyn Watcher,
    variables: Vec<(&'static str, OsString)>,
    /// The message of the last request that a client refused.
    pub last_refusal: Option<String>,
}

impl<'a> Shell<'a> {
    pub fn new(checkout: &'a mut Checkout, dir: &'a Path, watcher: &'a dyn Watcher) -> Self {
        Self { checkout, dir, watcher, variables: Vec::new(), last_refusal: None }
    }

    /// A path for a cache or another file of a client.
    pub(crate) fn scratch_path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// Translates an absolute path of the user's to the path that commands see.
    pub(crate) fn path_of(&self, original: &Path) -> PathBuf {
        self.checkout.workspace.path_of(original)
    }

    /// The program that runs in the checkout in place of one of the user's.
    pub(crate) fn program(&self, original: &Path) -> OsString {
        self.checkout.command(&[original]).get_program().to_owned()
    }

    /// Reads one of the user's files, with the changes that commands in the checkout have made.
    pub(crate) fn read(&self, original: &Path) -> Option<Vec<u8>> {
        fs::read(self.checkout.roots.view.locate(&self.path_of(original))?).ok()
    }

    /// Sets an environment variable for the later commands of this shell.
    pub(crate) fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    /// Sets an environment variable for all later commands in the checkout, including the tests.
    pub(crate) fn set_for_tests(&mut self, name: &'static str, value: &str) {
        self.checkout.adjustments.variables.push((name, value.into()));
    }

    /// Runs a command and returns its standard output. No shell interprets the arguments.
    pub(crate) fn run(&mut self, argv: &[impl AsRef<OsStr>]) -> Result<String> {
        self.run_in(None, argv)
    }

    /// Without a `dir`, the command runs in the directory of the tests.
    pub(crate) fn run_in(
        &mut self,
        dir: Option<&Path>,
        argv: &[impl AsRef<OsStr>],
    ) -> Result<String> {
        let output = self.scratch_path("output");
        let mut command = self.checkout.command(&["/bin/sh"]);
        command.args(["-c", REDIRECTION, "sh"]).arg(&output).args(argv);
        command.envs(self.variables.iter().cloned());
        if let Some(dir) = dir {
            command.current_dir(dir).env("PWD", dir);
        }
        let watcher =
            DeadlineWatcher { watcher: self.watcher, deadline: Instant::now() + TIME_LIMIT };
        let result =
            self.checkout.run_preparation(command, &[self.dir], Network::Downloads, &watcher);
        let error_output = match result {
            Ok((ended, _)) if ended.status.success() => {
                return Ok(self.last_output());
            }
            Ok((ended, observed)) => Refusal::explain(&observed.refusals).unwrap_or(ended.output),
            Err(RecordError::Interrupted(_)) if self.watcher.check().is_ok() => {
                format!("the package manager was killed after {} s", TIME_LIMIT.as_secs())
            }
            Err(error) => return Err(error.into()),
        };
        Err(self.error_in(&error_output))
    }

    /// The standard output of the last command, even if that failed.
    pub(crate) fn last_output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.scratch_path("output")).unwrap_or_default())
            .into_owned()
    }

    /// Classifies the error output of a client.
    pub(crate) fn error_in(&mut self, error_output: &str) -> PackageError {
        let error_output = without_url_paths(error_output);
        if let Some(line) = error_output.lines().rfind(|line| NO_CONNECTION.is_match(line)) {
            let line = line.trim().trim_start_matches("cause: ").trim_start_matches("Caused by: ");
            return PackageError::Unreachable(line.to_owned());
        }
        let reason =
            error_line(&error_output).unwrap_or_else(|| "the package manager failed".to_owned());
        self.last_refusal = Some(reason.clone());
        PackageError::Refused(reason)
    }
}

struct DeadlineWatcher<'a> {
    watcher: &'a dyn Watcher,
    deadline: Instant,
}

impl Watcher for DeadlineWatcher<'_> {
    fn detail(&self, text: &str) {
        self.watcher.detail(&without_url_paths(text));
    }

    fn check(&self) -> std::result::Result<(), Interrupted> {
        if Instant::now() > self.deadline { Err(Interrupted) } else { self.watcher.check() }
    }
}

fn without_url_paths(text: &str) -> String {
    URL_PATH.replace_all(text, "$1$2").into_owned()
}

/// The first line that describes an error in words, or else the last line.
fn error_line(output: &str) -> Option<String> {
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    let tells = |line: &&str| line.to_lowercase().contains("error") && line.split(' ').count() > 4;
    lines.clone().find(tells).or_else(|| lines.next_back()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_of_a_url_is_quoted() {
        let text =
            "request for url (https://me:word@host.invalid:8/TOKEN/simple/a/) and url: /TOKEN/a";
        assert_eq!(without_url_paths(text), "request for url (https://host.invalid:8) and ");
    }

    #[test]
    fn a_registry_that_is_out_of_reach_is_told_from_a_release_that_is_absent() {
        for (line, expected) in [
            ("WARNING: Retrying after connection broken by 'NewConnectionError'", true),
            ("  Caused by: error sending request for url", true),
            ("npm error code ECONNREFUSED", true),
            ("[6] Could not resolve hostname (Could not resolve host: registry.invalid)", true),
            ("ERROR: No matching distribution found for limits==9", false),
            ("npm error code ETARGET", false),
            ("npm error ERESOLVE could not resolve", false),
            ("error: failed to select a version for the requirement `itoa = \"^1\"`", false),
        ] {
            assert_eq!(NO_CONNECTION.is_match(line), expected, "{line}");
        }
    }
}
