//! Identifies a command and its environment, for the key of cached test results.

use std::env;

use crate::command::TestCommand;
use crate::recording::Recording;

/// Prefixes of the environment variables that differ between terminals, logins and CI jobs.
const VOLATILE_VARIABLES: &str = "\
    _ ACTIONS_ BUILDKITE_ BUILD_DISPLAY BUILD_ID BUILD_NUMBER BUILD_TAG BUILD_URL CIRCLE_ CI_ \
    COLUMNS DBUS_ GITHUB_ GITLAB_ GPG_TTY HOSTNAME INVOCATION_ID ITERM_ JENKINS_ JOURNAL_STREAM \
    LINES OLDPWD PWD RUNNER_ SHLVL SSH_ STY SYSTEMD_ TERM TMUX VSCODE_ WINDOW XDG_SESSION";

impl TestCommand {
    /// A text that changes whenever the command, its environment or its tool versions do. Shuffle
    /// seeds are not included.
    pub fn fingerprint(&self, recording: &Recording) -> String {
        let is_volatile = |name: &str| VOLATILE_VARIABLES.split(' ').any(|it| name.starts_with(it));
        let mut variables = Vec::from_iter(env::vars_os());
        variables.retain(|(name, _)| !is_volatile(&name.to_string_lossy()));
        variables.sort();
        let Self { argv, cases, dir, timeout, is_timeout_given, reporting, .. } = self;
        let versions = &recording.runs.versions;
        let limit = is_timeout_given.then_some(timeout);
        let build = recording.metadata.has_probe_build;
        format!("{:?}", (argv, cases, dir, limit, reporting, variables, versions, build))
    }
}
