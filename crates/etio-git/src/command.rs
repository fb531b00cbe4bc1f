//! Runs the `git` command without hooks, optional locks or network access.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use crate::{GitError, Id};

const SETTINGS: [&str; 8] = [
    "advice.graftFileDeprecated=false",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "protocol.allow=never",
    "log.showSignature=false",
];

const ENVIRONMENT: [(&str, &str); 5] = [
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_LFS_SKIP_SMUDGE", "1"),
    ("GIT_DEFAULT_REF_FORMAT", "files"),
];

/// The prefixes of the only `GIT_*` variables that git inherits. They say how the user reads a
/// repository, and who they are.
///
/// Many of the other variables name a place to write. Inside a hook, for example, `GIT_DIR` and
/// `GIT_INDEX_FILE` would turn a call on the scratch checkout against the user's repository.
/// `GIT_CONFIG_` leaves out `GIT_CONFIG`, which is the file that `git config` writes.
const INHERITED: [&str; 10] = [
    "GIT_ATTR_NOSYSTEM",
    "GIT_AUTHOR_",
    "GIT_CEILING_DIRECTORIES",
    "GIT_COMMITTER_",
    "GIT_CONFIG_",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
    "GIT_EXEC_PATH",
    "GIT_GRAFT_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_REPLACE_REF_BASE",
];

/// The directory, environment and settings to run git with.
#[derive(Clone, Debug)]
pub(crate) struct Git {
    pub(crate) dir: PathBuf,
    variables: Vec<(String, OsString)>,
    /// Keys and values that override all of the user's configuration.
    settings: Vec<(OsString, OsString)>,
}

/// The standard output of a successful git command.
pub(crate) struct GitOutput(Vec<u8>);

impl Git {
    pub(crate) fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), variables: Vec::new(), settings: Vec::new() }
    }

    pub(crate) fn with(&self, name: &str, value: impl Into<OsString>) -> Self {
        let mut git = self.clone();
        git.variables.push((name.to_owned(), value.into()));
        git
    }

    pub(crate) fn with_settings(&self, settings: &[(&OsStr, &OsStr)]) -> Self {
        let mut git = self.clone();
        git.settings.extend(settings.iter().map(|&(key, value)| (key.into(), value.into())));
        git
    }

    /// Disables every configured filter, because a filter is a program that git would run.
    pub(crate) fn without_filters(&self) -> Self {
        // `git config` fails if no key matches.
        let listed = self.run(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."]);
        let keys = listed.iter().flat_map(GitOutput::paths);
        self.with_settings(&Vec::from_iter(keys.map(|key| (key.as_os_str(), OsStr::new("")))))
    }

    pub(crate) fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<GitOutput, GitError> {
        self.run_with_input(args, &[])
    }

    /// The path of a file in the git directory, which a linked worktree may share with the main
    /// one.
    pub(crate) fn path_of(&self, name: &str) -> Result<PathBuf, GitError> {
        Ok(self.dir.join(self.run(&["rev-parse", "--git-path", name])?.word()))
    }

    pub(crate) fn resolve(&self, revision: &str) -> Result<Id, GitError> {
        let verify =
            |name: &str| self.run(&["rev-parse", "--verify", "--end-of-options", name])?.id();
        // This takes two steps, because `:/text` would read the suffix as part of its pattern.
        let commit = verify(revision).and_then(|id| verify(&format!("{id}^{{commit}}")));
        commit.map_err(|error| match error {
            GitError::Command { message, .. } if message.contains("is ambiguous") => {
                GitError::AmbiguousRevision(revision.to_owned())
            }
            _ => GitError::UnknownRevision(revision.to_owned()),
        })
    }

    pub(crate) fn run_with_input(
        &self,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<GitOutput, GitError> {
        let mut child = self
            .command()
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(GitError::NoGit)?;
        let stdin = child.stdin.take();
        let output = thread::scope(|scope| {
            // A write error is ignored: if git stops reading, its exit status gives the reason.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })?;
        if output.status.success() {
            return Ok(GitOutput(output.stdout));
        }
        let errors = String::from_utf8_lossy(&output.stderr);
        let message = errors.lines().take(5).map(str::trim).collect::<Vec<_>>().join(" ");
        Err(GitError::Command { verb: args[0].as_ref().to_string_lossy().into_owned(), message })
    }

    /// The command with its global options and environment, but no subcommand yet.
    fn command(&self) -> Command {
        let mut command = Command::new("git");
        for (name, _) in env::vars_os().filter(|(name, _)| !is_inherited(name)) {
            command.env_remove(name);
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        // Unlike `-c`, this takes a key that contains `=`. Unlike `GIT_CONFIG_COUNT`, it adds to
        // the settings in the user's environment, and wins over them.
        for (number, (key, value)) in self.settings.iter().enumerate() {
            let variable = format!("ETIO_GIT_SETTING_{number}");
            let mut option = OsString::from("--config-env=");
            option.push(key);
            option.push(format!("={variable}"));
            command.arg(option).env(variable, value);
        }
        command.envs(ENVIRONMENT).envs(self.variables.iter().cloned()).current_dir(&self.dir);
        command
    }
}

/// Joins paths for the standard input of a git command with `-z`.
pub(crate) fn nul_separated<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<u8> {
    paths.flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}

fn is_inherited(variable: &OsStr) -> bool {
    let starts_with = |prefix: &str| variable.as_bytes().starts_with(prefix.as_bytes());
    !starts_with("GIT_") || INHERITED.into_iter().any(starts_with)
}

impl GitOutput {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The whole output without its final newline.
    pub(crate) fn word(&self) -> &OsStr {
        OsStr::from_bytes(self.0.strip_suffix(b"\n").unwrap_or(&self.0))
    }

    /// The NUL-separated entries that a command prints with `-z`.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        let paths = self.0.split(|&byte| byte == 0).filter(|path| !path.is_empty());
        paths.map(|path| Path::new(OsStr::from_bytes(path)))
    }

    /// The lines that are object ids.
    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> {
        self.0.split(|&byte| byte == b'\n').filter_map(Id::from_hex)
    }

    pub(crate) fn id(&self) -> Result<Id, GitError> {
        self.ids().next().ok_or_else(|| GitError::objects("git printed no object id"))
    }
}
