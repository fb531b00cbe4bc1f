//! JUnit and TestNG on the JVM, by themselves or under Maven and Gradle.

mod agent;
mod alterer;
mod asm;
mod catalog;
mod changes;
mod class;
mod collector;
mod dirs;
mod downloads;
mod maven;
mod names;
mod probes;
mod requests;
mod retries;
mod steps;
mod surefire;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use etio_sandbox::{BuildLayout, Role, View, WorkingCopy};

use self::agent::Agent;
use self::catalog::SOURCE_ENDINGS;
use self::names::Names;
use crate::adjustments::Relocation;
use crate::advice::BuildAdvice;
use crate::assembly::Assembly;
use crate::doctor::Sample;
use crate::probe::{Probe, Setting};
use crate::runtime::{Facts, ProgramKind, ReportNames, Runtime};
use crate::selection::{Chosen, Reported};
use crate::sources::Roots;
use crate::words::program_name;
use crate::{Recording, Stepping, TestCommand};

const FACTS: Facts = Facts {
    runners: &["JUnit", "TestNG"],
    can_run_unrecorded: true,
    allows_trials: true,
    stepping: Stepping::AtOnce,
    probed_sources: &["java", "kt"],
    compiled_sources: &["java", "kt"],
    built_extensions: &["class"],
    package_dirs: &[".cache/coursier", ".gradle", ".ivy2", ".m2"],
    package_marks: &["caches/modules-2"],
    load_errors: &[
        r"\.java:\d+: error\b|COMPILATION ERROR|Compilation failed",
        r"\b(NoClassDefFound|NoSuchMethod|NoSuchField|UnsupportedClassVersion)Error\b",
    ],
    builds: &[BuildAdvice {
        is_nested: true,
        ..BuildAdvice::new(0, "pom.xml", "mvn install -DskipTests")
    }],
    samples: &[Sample {
        subject: "Java tests",
        version: ["javac", "-version"],
        files: &[("Trial.java", "class Trial { public static void main(String[] words) {} }")],
        script: "javac Trial.java && java -cp . Trial",
        arguments: None,
        advice: "install a JDK, 8 or later; on Debian, default-jdk-headless",
    }],
    ..Facts::named("jvm")
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tool {
    Maven,
    Gradle,
    Java,
}

impl Tool {
    fn of(words: &[OsString]) -> Option<Self> {
        Self::named(program_name(words))
    }

    fn named(name: &str) -> Option<Self> {
        match name {
            "mvn" | "mvnw" => Some(Self::Maven),
            "gradle" | "gradlew" => Some(Self::Gradle),
            "java" => Some(Self::Java),
            _ => None,
        }
    }
}

pub(super) struct Jvm;

impl Runtime for Jvm {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn program_kind(&self, name: &str) -> Option<ProgramKind> {
        Some(match Tool::named(name)? {
            Tool::Maven | Tool::Gradle => ProgramKind::BuildTool,
            Tool::Java => ProgramKind::Interpreter,
        })
    }

    /// Every JVM says on standard error that it found the probe, so others' projects go without.
    fn probe(
        &self,
        setting: &Setting,
        assembly: &mut Assembly,
    ) -> io::Result<Option<Box<dyn Probe>>> {
        if !setting.may_run(&Self, &SOURCE_ENDINGS) {
            return Ok(None);
        }
        match agent::jar() {
            Ok(jar) => return Ok(Some(Box::new(Agent::install(jar, setting)?))),
            Err(error) => assembly.warn(format!("Java cannot be recorded: {error}")),
        }
        Ok(None)
    }

    fn report_names(&self, command: &TestCommand) -> Option<ReportNames> {
        if !command.is_of(self) && !command.may_run_anything() {
            return None;
        }
        let names = Names::new(Roots::at(command.root()));
        let is_own = command.is_of(self) || names.has_sources();
        let find = move |reported: &Reported| {
            Some(Chosen { id: names.id_of(reported), file: String::new(), reported: None })
        };
        is_own.then(|| Box::new(find) as _)
    }

    fn download_step(&self, words: &[OsString], _: &Recording) -> Option<Vec<OsString>> {
        downloads::download_step(words)
    }

    fn relocate(&self, relocation: &mut Relocation) -> io::Result<()> {
        let Relocation { copy, command, recording, adjustments, .. } = relocation;
        if recording.runtimes.contains(&(&Self as &dyn Runtime))
            || !recording.circumstances.class_path.is_empty()
            || command.is_of(self)
        {
            adjustments.options.push(("JAVA_TOOL_OPTIONS", options_in_copy(copy)));
        }
        Ok(())
    }

    fn role_of(&self, path: &Path, name: &str, view: &View) -> Option<Role> {
        dirs::role_of(path, name, view)
    }

    fn build_layout(&self, dir: &Path, view: &View) -> Option<&'static BuildLayout> {
        dirs::layout_of(dir, view)
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        command.is_of(self).then_some(
            "etio follows JUnit and TestNG once the project compiles, with JAVA_TOOL_OPTIONS passed on",
        )
    }
}

/// The JVM heeds neither HOME nor TMPDIR, and would share its statistics through `/tmp`.
fn options_in_copy(copy: &WorkingCopy) -> String {
    let temporary = copy.temporary_dir();
    let mut options = format!(r#"-XX:-UsePerfData "-Djava.io.tmpdir={}""#, temporary.display());
    // The shell looks the home directory up in the system's list of users, as the JVM does.
    let printed = Command::new("/bin/sh").args(["-c", r#"eval printf %s "~$(id -un)""#]).output();
    let home = printed.ok().and_then(|it| String::from_utf8(it.stdout).ok());
    if let Some(home) = home.filter(|home| home.starts_with('/')) {
        options += &format!(r#" "-Duser.home={}""#, copy.path_of(home.as_ref()).display());
    }
    options
}
