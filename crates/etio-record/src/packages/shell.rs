//! Runs a package manager's own client in the sandbox, where it may download.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fs, io};

use etio_core::{Interrupted, Watcher};
use etio_sandbox::{Network, Refusal};
use regex::Regex;

use super::{Result, pattern};
use crate::{Checkout, RecordError};

/// Keeps a client's result apart from its warnings.
const REDIRECTION: &str = r#"output=$1; shift; exec "$@" >"$output""#;
/// An old release may take long to build, or its install script may never end.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// How the clients say that they got no answer, or that they may not ask.
static NO_CONNECTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)connection ?(refused|reset|error|broken)|failed to (connect|establish)",
        r"|(could not|couldn't) (resolve (host|proxy)|connect)|dns error|name resolution",
        r"|network (is unreachable|connectivity is disabled|failure)|(read|connection|operation) timed out|error sending request",
        r"|code E(CONN[A-Z]+|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH|NOTCACHED|401|403|5\d\d)\b",
        r"|offline mode|--offline|certificate verify failed|unauthorized|too many \d+ error",
    ))
});

/// The path of a registry may hold a token.
static PATH_OF_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(\w+://)(?:[^\s/]*@)?([^\s/)'"`]+)[^\s)'"`]*|\burl: /\S+"#));

#[derive(Debug, thiserror::Error)]
pub enum PackageError {
    /// With the client's own words, as is the next.
    #[error("the registry cannot be reached. Its client said: {0}")]
    Unreachable(String),
    #[error("{0}")]
    Refused(String),
    /// No client here can do it. The text says what would help.
    #[error("{0}")]
    NoClient(String),
    #[error(transparent)]
    Record(#[from] RecordError),
}

impl From<io::Error> for PackageError {
    fn from(error: io::Error) -> Self {
        Self::Record(error.into())
    }
}

pub struct Shell<'a> {
    checkout: &'a mut Checkout,
    /// Clients can write there, and it outlasts the checkout.
    dir: &'a Path,
    watcher: &'a dyn Watcher,
    variables: Vec<(&'static str, OsString)>,
    /// What a client said when it last refused something.
    pub last_refusal: Option<String>,
}

impl<'a> Shell<'a> {
    pub fn new(checkout: &'a mut Checkout, dir: &'a Path, watcher: &'a dyn Watcher) -> Self {
        Self { checkout, dir, watcher, variables: Vec::new(), last_refusal: None }
    }

    /// A place for caches and other files of the clients.
    pub(crate) fn own_path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// Where commands find what the user has at this absolute path.
    pub(crate) fn path_of(&self, original: &Path) -> PathBuf {
        self.checkout.workspace.path_of(original)
    }

    /// The program that stands for one of the user's.
    pub(crate) fn program(&self, original: &Path) -> OsString {
        self.checkout.command(&[original]).get_program().to_owned()
    }

    /// One of the user's files, as the commands so far have left it.
    pub(crate) fn read(&self, original: &Path) -> Option<Vec<u8>> {
        fs::read(self.checkout.roots.view.locate(&self.path_of(original))?).ok()
    }

    /// For the further commands of this shell.
    pub(crate) fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    /// For all further commands in this checkout, the tests among them.
    pub(crate) fn set_for_tests(&mut self, name: &'static str, value: &str) {
        self.checkout.adjustments.variables.push((name, value.into()));
    }

    /// Gives the command's standard output. The words are passed on as they are.
    pub(crate) fn run(&mut self, words: &[impl AsRef<OsStr>]) -> Result<String> {
        self.run_in(None, words)
    }

    /// With no `dir`, it runs where the tests do.
    pub(crate) fn run_in(
        &mut self,
        dir: Option<&Path>,
        words: &[impl AsRef<OsStr>],
    ) -> Result<String> {
        let output = self.own_path("output");
        let mut command = self.checkout.command(&["/bin/sh"]);
        command.args(["-c", REDIRECTION, "sh"]).arg(&output).args(words);
        command.envs(self.variables.iter().cloned());
        if let Some(dir) = dir {
            command.current_dir(dir).env("PWD", dir);
        }
        let watcher = Limited { watcher: self.watcher, deadline: Instant::now() + TIME_LIMIT };
        let step = self.checkout.run_step(command, &[self.dir], Network::Downloads, &watcher);
        let complaint = match step {
            Ok((ended, _)) if ended.status.success() => {
                return Ok(self.last_output());
            }
            Ok((ended, observed)) => Refusal::explain(&observed.refusals).unwrap_or(ended.output),
            Err(RecordError::Interrupted(_)) if self.watcher.check().is_ok() => {
                format!("the client was ended after {} s", TIME_LIMIT.as_secs())
            }
            Err(error) => return Err(error.into()),
        };
        Err(self.error_in(&complaint))
    }

    /// The standard output of the last command, even if that failed.
    pub(crate) fn last_output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.own_path("output")).unwrap_or_default()).into_owned()
    }

    /// What a client's words of failure come to.
    pub(crate) fn error_in(&mut self, complaint: &str) -> PackageError {
        let complaint = without_paths_of_addresses(complaint);
        if let Some(line) = complaint.lines().rfind(|line| NO_CONNECTION.is_match(line)) {
            let line = line.trim().trim_start_matches("cause: ").trim_start_matches("Caused by: ");
            return PackageError::Unreachable(line.to_owned());
        }
        let reason = error_line(&complaint).unwrap_or_else(|| "the client failed".to_owned());
        self.last_refusal = Some(reason.clone());
        PackageError::Refused(reason)
    }
}

struct Limited<'a> {
    watcher: &'a dyn Watcher,
    deadline: Instant,
}

impl Watcher for Limited<'_> {
    fn detail(&self, text: &str) {
        self.watcher.detail(&without_paths_of_addresses(text));
    }

    fn check(&self) -> std::result::Result<(), Interrupted> {
        if Instant::now() > self.deadline { Err(Interrupted) } else { self.watcher.check() }
    }
}

fn without_paths_of_addresses(text: &str) -> String {
    PATH_OF_ADDRESS.replace_all(text, "$1$2").into_owned()
}

/// The first line that tells of an error in more than a code, or else the last line.
fn error_line(output: &str) -> Option<String> {
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    let tells = |line: &&str| line.to_lowercase().contains("error") && line.split(' ').count() > 4;
    lines.clone().find(tells).or_else(|| lines.next_back()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_an_address_only_the_host_is_quoted() {
        let text =
            "request for url (https://me:word@host.invalid:8/TOKEN/simple/a/) and url: /TOKEN/a";
        assert_eq!(
            without_paths_of_addresses(text),
            "request for url (https://host.invalid:8) and "
        );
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
