//! Gets the probe into every JVM through `JAVA_TOOL_OPTIONS`, so the build stays as it is.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use std::sync::{Arc, Mutex};
use std::time::Duration;

use etio_process::Child;
use etio_runs::{Outcome, TestRun};

use super::alterer::Alterer;
use super::catalog::Catalog;
use super::collector::Collector;
use super::{Jvm, Tool, maven, probes, requests, surefire};
use crate::assembly::Assembly;
use crate::desk::Answerer;
use crate::outline::Outlines;
use crate::paths::variable;
use crate::probe::{Exit, Probe, Setting};
use crate::steps::MAX_STEPS;
use crate::toolchain::{self, ToolchainError, sources};

const SOURCES: &[(&str, &str)] = &sources![
    "probe/etio/probe/":
    "Agent.java",
    "Cursor.java",
    "Desk.java",
    "Ending.java",
    "Hooks.java",
    "JUnit4.java",
    "JUnit5.java",
    "Mirror.java",
    "Probe.java",
    "Report.java",
    "Settings.java",
    "Steps.java",
    "Test.java",
    "TestNG.java",
    "Tests.java",
    "Trials.java",
    "Values.java",
];
const MANIFEST: &str = "Premain-Class: etio.probe.Agent\nCan-Retransform-Classes: true\n";
const GRADLE_SCRIPT: &str = include_str!("probe/init.gradle");

pub(super) struct Agent {
    jar: PathBuf,
    catalog: Arc<Mutex<Catalog>>,
    collector: Collector,
}

impl Agent {
    pub(super) fn install(jar: PathBuf, setting: &Setting) -> io::Result<Self> {
        configure(setting)?;
        let is_built_by_tool = Tool::of(&setting.command.words).is_some_and(|it| it != Tool::Java);
        let mut catalog = Catalog::new(setting.roots.clone(), is_built_by_tool);
        catalog.alterer = Alterer::new(setting.rerun.map_or(&[], |rerun| rerun.trials));
        catalog.leaves_code_alone =
            setting.rerun.is_some_and(|rerun| rerun.wants_only_outcomes && rerun.trials.is_empty());
        catalog.adds_steps = setting.stepped().is_some();
        let catalog = Arc::new(Mutex::new(catalog));
        let collector = Collector::new(catalog.clone(), Outlines::new(setting.roots.clone()));
        Ok(Self { jar, catalog, collector })
    }
}

impl Probe for Agent {
    fn equip(&mut self, command: &mut Command, setting: &Setting) {
        equip(command, &self.jar, setting);
    }

    fn answerer(&self, setting: &Setting) -> Option<Answerer> {
        Some(requests::answerer(setting.dir.clone(), self.catalog.clone()))
    }

    fn take(
        &mut self,
        process: &str,
        json: &[u8],
        assembly: &mut Assembly,
    ) -> serde_json::Result<()> {
        self.collector.take(process, serde_json::from_slice(json)?, assembly);
        if self.collector.saw_tests {
            assembly.note_runner(&Jvm);
            assembly.was_probed = true;
        }
        Ok(())
    }

    fn patrol(&mut self, child: &Child, timeout: Duration) {
        self.collector.patrol(child, timeout);
    }

    fn finish(self: Box<Self>, exit: Exit, setting: &Setting, assembly: &mut Assembly) {
        let is_gradle = Tool::of(&setting.command.words) == Some(Tool::Gradle);
        self.collector.finish(is_gradle && exit.status.success(), assembly);
        add_passing_classes(setting, assembly);
    }
}

/// A class is a test only where it fails around its tests. If such a one is run again, it has passed
/// once its tests have run and no JVM has died.
fn add_passing_classes(setting: &Setting, assembly: &mut Assembly) {
    let classes = setting.rerun.iter().flat_map(|it| it.tests).filter(|it| !it.id.contains('#'));
    for class in classes {
        let tests = &assembly.tables.runs.tests;
        let prefix = format!("{}#", class.id);
        let has_run = |it: &TestRun| it.id.starts_with(&prefix) && it.outcome != Outcome::Skipped;
        let has_died = |it: &TestRun| matches!(it.outcome, Outcome::Crashed | Outcome::TimedOut);
        if tests.iter().any(has_run) && !tests.iter().any(|it| has_died(it) || it.id == class.id) {
            assembly.add_finished(TestRun::new(&class.id, Outcome::Passed), String::new());
        }
    }
}

/// The probe's jar, which the user's JDK compiles on first use.
pub(super) fn jar() -> Result<PathBuf, ToolchainError> {
    let dir = toolchain::built("jvm", SOURCES, |dir| {
        let tool = |name: &str| {
            let at_home =
                env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin").join(name));
            let mut tool = Command::new(at_home.filter(|it| it.exists()).unwrap_or(name.into()));
            tool.current_dir(dir).env_remove("JAVA_TOOL_OPTIONS");
            tool
        };
        fs::write(dir.join("manifest"), MANIFEST)?;
        let options = ["-source", "8", "-target", "8", "-nowarn", "-d", "."];
        toolchain::run(tool("javac").args(options).args(SOURCES.iter().map(|it| it.0)), "a JDK")?;
        toolchain::run(tool("jar").args(["cfm0", "probe.jar", "manifest", "etio"]), "a JDK")
    })?;
    Ok(dir.join("probe.jar"))
}

/// Writes what `Settings.java` and the Gradle script read.
fn configure(setting: &Setting) -> io::Result<()> {
    let Setting { command, rerun, roots, dir, .. } = setting;
    let detail = command.detail;
    let tests = &setting.chosen_ids();
    let has_trials = rerun.is_some_and(|rerun| !rerun.trials.is_empty());
    let installed = &maven::installed_modules(command, rerun.map(|rerun| rerun.checkout));
    let values = [
        ("most-contexts", detail.most_contexts.min(i32::MAX as usize).to_string()),
        ("single-calls", detail.single_calls().to_string()),
        ("trials", has_trials.to_string()),
        ("stepped", setting.stepped().unwrap_or_default().to_owned()),
        ("max-steps", MAX_STEPS.to_string()),
    ];
    let mut words =
        Vec::from_iter(values.iter().flat_map(|(key, value)| [key.as_bytes(), value.as_bytes()]));
    words.extend(probes::HOOKED.iter().flat_map(|hooked| [b"hooked", hooked.0.as_bytes()]));
    for root in [&roots.root].into_iter().chain(&roots.origin).chain(installed) {
        words.extend([b"root", root.as_os_str().as_bytes()]);
    }
    for test in tests {
        words.extend([b"test", test.split('[').next().unwrap_or(test).as_bytes()]);
    }
    words.extend(setting.skipped.iter().flat_map(|test| [b"skipped", test.id.as_bytes()]));
    fs::write(dir.join("jvm-settings"), words.join(&0))?;
    fs::write(dir.join("gradle-classes"), Vec::from_iter(classes(tests)).join("\n"))?;
    fs::write(dir.join("init.gradle"), GRADLE_SCRIPT)
}

/// The probe picks the methods. Telling the build tool the classes spares it loading the others.
fn equip(command: &mut Command, jar: &Path, setting: &Setting) {
    let dir = &setting.dir;
    let tests = &setting.chosen_ids();
    let mut options = variable(command, "JAVA_TOOL_OPTIONS").unwrap_or_default();
    let (jar, path) = (jar.display(), dir.display());
    options.push(format!(r#" "-Xbootclasspath/a:{jar}" "-javaagent:{jar}={path}""#));
    command.env("JAVA_TOOL_OPTIONS", OsString::from(options.to_string_lossy().trim_start()));
    let classes = Vec::from_iter(classes(tests));
    match Tool::of(&setting.command.words) {
        Some(Tool::Gradle) => {
            command.arg("--init-script").arg(dir.join("init.gradle"));
        }
        Some(Tool::Maven) if !classes.is_empty() => {
            let poms = maven::poms(setting.command);
            command.args(surefire::options(&poms, &classes, run_order(tests)));
        }
        _ => {}
    }
}

/// Surefire cannot be given an order, but one of its own fits any two classes.
fn run_order(tests: &[&str]) -> Option<&'static str> {
    let classes = || tests.iter().filter_map(|test| test.split(['#', '$']).next());
    match (classes().is_sorted(), classes().rev().is_sorted()) {
        (true, false) => Some("alphabetical"),
        (false, true) => Some("reversealphabetical"),
        _ => None,
    }
}

/// The outermost class of each test. None, if some test has an id of another form.
fn classes<'t>(tests: &[&'t str]) -> BTreeSet<&'t str> {
    let class =
        |test: &&'t str| test.split(['#', '$']).next().filter(|it| !it.contains(['[', ' ']));
    tests.iter().map(class).collect::<Option<_>>().unwrap_or_default()
}
