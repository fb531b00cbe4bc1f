//! The runtime for JUnit and TestNG, run directly or under Maven or Gradle.

mod agent;
mod asm;
mod catalog;
mod class;
mod collector;
mod dirs;
mod downloads;
mod info;
mod maven;
mod mutations;
mod mutator;
mod names;
mod probes;
mod requests;
mod retries;
mod steps;
mod surefire;
#[cfg(test)]
mod tests;
mod tool;

use std::ffi::OsString;
use std::io;
use std::process::Command;

use etio_sandbox::{Tier, WorkingCopy};

use self::agent::JvmProbe;
use self::catalog::SOURCE_EXTENSIONS;
use self::info::INFO;
use self::names::JavaNames;
use crate::adjustments::Relocation;
use crate::aggregator::Aggregator;
use crate::command::TestCommand;
use crate::launch::LaunchContext;
use crate::probe::Probe;
use crate::recording::Recording;
use crate::runtime::{JunitNameResolver, Runtime};
use crate::runtime_info::RuntimeInfo;
use crate::selection::{JunitName, SelectedTest};

pub(super) struct Jvm;

impl Runtime for Jvm {
    fn info(&self) -> &'static RuntimeInfo {
        &INFO
    }

    /// Every JVM announces the probe's options on standard error, so projects without JVM code get
    /// no probe.
    fn probe(
        &self,
        context: &LaunchContext,
        aggregator: &mut Aggregator,
    ) -> io::Result<Option<Box<dyn Probe>>> {
        if !context.may_run(&INFO, &SOURCE_EXTENSIONS) {
            return Ok(None);
        }
        match agent::jar() {
            Ok(jar) => return Ok(Some(Box::new(JvmProbe::install(jar, context)?))),
            Err(error) => aggregator.warn(format!("Java cannot be recorded: {error}")),
        }
        Ok(None)
    }

    fn junit_name_resolver(&self, command: &TestCommand) -> Option<JunitNameResolver> {
        if !command.belongs_to(&INFO) && !command.may_run_anything() {
            return None;
        }
        let names = JavaNames::new(command.roots());
        let is_jvm_project = command.belongs_to(&INFO) || names.has_sources();
        let find = move |reported: &JunitName| {
            Some(SelectedTest { id: names.id_of(reported), file: String::new(), reported: None })
        };
        is_jvm_project.then(|| Box::new(find) as _)
    }

    fn download_command(&self, argv: &[OsString], _: &Recording) -> Option<Vec<OsString>> {
        downloads::download_command(argv)
    }

    fn relocate(&self, relocation: &mut Relocation) -> io::Result<()> {
        let Relocation { copy, command, recording, adjustments, .. } = relocation;
        if recording.has_runner_of(&INFO)
            || !recording.metadata.class_path.is_empty()
            || command.belongs_to(&INFO)
        {
            adjustments.options.push(("JAVA_TOOL_OPTIONS", options_in_copy(copy)));
        }
        Ok(())
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        command.belongs_to(&INFO).then_some(
            "etio supports JUnit and TestNG once the project compiles, if JAVA_TOOL_OPTIONS \
             reaches the JVM",
        )
    }
}

/// The JVM ignores HOME and TMPDIR, and would share its performance counters through `/tmp`.
fn options_in_copy(copy: &WorkingCopy) -> String {
    let temporary = copy.temporary_dir();
    let mut options = format!(r#"-XX:-UsePerfData "-Djava.io.tmpdir={}""#, temporary.display());
    if copy.tier() == Tier::Seatbelt {
        // The JVM reaches 127.0.0.1 as ::ffff:127.0.0.1, which Seatbelt does not take for local.
        options += " -Djava.net.preferIPv4Stack=true";
    }
    // The shell looks the home directory up in the system's list of users, as the JVM does.
    let printed = Command::new("/bin/sh").args(["-c", r#"eval printf %s "~$(id -un)""#]).output();
    let home = printed.ok().and_then(|it| String::from_utf8(it.stdout).ok());
    if let Some(home) = home.filter(|home| home.starts_with('/')) {
        options += &format!(r#" "-Duser.home={}""#, copy.path_of(home.as_ref()).display());
    }
    options
}
