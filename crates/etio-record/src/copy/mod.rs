//! What each runtime needs in order to work in a copy of the project at another path.
//!
//! Only the sandbox's second tier has such a copy. In namespaces none of this is needed.

mod cargo;
mod python;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Command;

use etio_sandbox::WorkingCopy;

use crate::launcher::Launcher;
use crate::paths::{prepend, variable};
use crate::recording::Runtime;
use crate::{Recording, TestCommand};

/// As in `python -m tox`.
const WRAPPERS: [&str; 7] = ["hatch", "nox", "pdm", "pipenv", "poetry", "tox", "uv"];

/// Changes to the environment of every command.
#[derive(Default)]
pub(crate) struct Adjustments {
    /// These come first on PATH.
    programs: Vec<PathBuf>,
    variables: Vec<(&'static str, OsString)>,
    java_options: Option<String>,
    /// Where Cargo builds.
    pub(crate) cargo_target: Option<PathBuf>,
}

impl Adjustments {
    pub(crate) fn make(
        copy: &mut WorkingCopy,
        command: &TestCommand,
        recording: &Recording,
        has_setup: bool,
    ) -> io::Result<Self> {
        let mut adjustments = Self::default();
        let launcher = Launcher::of(&command.words[0]);
        let is_wrapper =
            command.words.get(2).is_some_and(|it| WRAPPERS.iter().any(|name| it == name));
        if has_setup || is_wrapper || launcher == Launcher::Other {
            python::adjust(&mut adjustments, copy, command, recording)?;
        }
        if recording.runtime == Runtime::Jvm
            || !recording.circumstances.class_path.is_empty()
            || matches!(launcher, Launcher::Maven | Launcher::Gradle | Launcher::Java)
        {
            adjustments.java_options = Some(java_options(copy));
        }
        if let Some(users_target) = command.cargo_target() {
            let target = copy.private_folder().join("cargo");
            cargo::seed(&target, &users_target)?;
            adjustments.cargo_target = Some(target);
        }
        Ok(adjustments)
    }

    /// Before each trial, since the sandbox leaves its private folder alone.
    pub(crate) fn reset(&self) -> io::Result<()> {
        self.cargo_target.as_deref().map_or(Ok(()), cargo::remove_state)
    }

    pub(crate) fn apply(&self, command: &mut Command) {
        command.envs(self.variables.iter().cloned());
        for folder in &self.programs {
            prepend(command, "PATH", folder);
        }
        if let Some(own) = &self.java_options {
            // The user's own come later, and so outweigh these.
            let mut options = OsString::from(own);
            options.extend(
                variable(command, "JAVA_TOOL_OPTIONS").iter().flat_map(|it| [" ".as_ref(), &**it]),
            );
            command.env("JAVA_TOOL_OPTIONS", options);
        }
    }
}

/// The JVM heeds neither HOME nor TMPDIR, and would share its statistics through `/tmp`.
fn java_options(copy: &WorkingCopy) -> String {
    let temporary = copy.temporary_folder();
    let mut options = format!(r#"-XX:-UsePerfData "-Djava.io.tmpdir={}""#, temporary.display());
    // The shell looks the home folder up in the system's list of users, as the JVM does.
    let printed = Command::new("/bin/sh").args(["-c", r#"eval printf %s "~$(id -un)""#]).output();
    let home = printed.ok().and_then(|it| String::from_utf8(it.stdout).ok());
    if let Some(home) = home.filter(|home| home.starts_with('/')) {
        options += &format!(r#" "-Duser.home={}""#, copy.path_of(home.as_ref()).display());
    }
    options
}
