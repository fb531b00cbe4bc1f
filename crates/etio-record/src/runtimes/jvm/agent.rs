//! Injects the probe into every JVM through `JAVA_TOOL_OPTIONS`, so that the build needs no change.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs, io};

use etio_process::Child;
use etio_runs::{Outcome, TestRun};
use include_dir::{Dir, include_dir};

use super::catalog::ClassCatalog;
use super::collector::JvmCollector;
use super::info::INFO;
use super::mutator::Mutator;
use super::tool::Tool;
use super::{maven, probes, requests, surefire};
use crate::aggregator::Aggregator;
use crate::launch::{CommandExit, LaunchContext};
use crate::outline::Outlines;
use crate::paths::variable;
use crate::probe::Probe;
use crate::request_server::RequestHandler;
use crate::steps::MAX_STEPS;
use crate::toolchain::{self, ProbeFile, ToolchainError, file_name, probe_files};

static PROBE_DIR: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/runtimes/jvm/probe");
const MANIFEST: &str = "Premain-Class: etio.probe.Agent\nCan-Retransform-Classes: true\n";
const GRADLE_SCRIPT: &str = include_str!("probe/init.gradle");

pub(super) struct JvmProbe {
    jar: PathBuf,
    catalog: Arc<Mutex<ClassCatalog>>,
    collector: JvmCollector,
}

impl JvmProbe {
    pub(super) fn install(jar: PathBuf, context: &LaunchContext) -> io::Result<Self> {
        configure(context)?;
        let is_built_by_tool = Tool::of(&context.command.argv).is_some_and(|it| it != Tool::Java);
        let mut catalog = ClassCatalog::new(context.roots.clone(), is_built_by_tool);
        catalog.mutator = Mutator::new(context.rerun.map_or(&[], |rerun| rerun.mutants));
        catalog.skips_instrumentation = context
            .rerun
            .is_some_and(|rerun| rerun.wants_only_outcomes && rerun.mutants.is_empty());
        catalog.adds_steps = context.stepped().is_some();
        let catalog = Arc::new(Mutex::new(catalog));
        let collector = JvmCollector::new(catalog.clone(), Outlines::new(context.roots.clone()));
        Ok(Self { jar, catalog, collector })
    }
}

impl Probe for JvmProbe {
    fn inject(&mut self, command: &mut Command, context: &LaunchContext) {
        inject(command, &self.jar, context);
    }

    fn request_handler(&self, context: &LaunchContext) -> Option<RequestHandler> {
        Some(requests::request_handler(context.dir.clone(), self.catalog.clone()))
    }

    fn handle_event(
        &mut self,
        process: &str,
        json: &[u8],
        aggregator: &mut Aggregator,
    ) -> serde_json::Result<()> {
        self.collector.handle_event(process, serde_json::from_slice(json)?, aggregator);
        if self.collector.saw_tests {
            aggregator.record_runner(&INFO);
            aggregator.was_probed = true;
        }
        Ok(())
    }

    fn enforce_timeouts(&mut self, child: &Child, timeout: Duration) {
        self.collector.enforce_timeouts(child, timeout);
    }

    fn finish(
        self: Box<Self>,
        exit: CommandExit,
        context: &LaunchContext,
        aggregator: &mut Aggregator,
    ) {
        let is_gradle = Tool::of(&context.command.argv) == Some(Tool::Gradle);
        self.collector.finish(is_gradle && exit.status.success(), aggregator);
        add_passing_classes(context, aggregator);
    }
}

/// A class is recorded as a test only if it fails outside its test methods. When such a class is
/// run again, it counts as passed if its tests have run and no JVM has died.
fn add_passing_classes(context: &LaunchContext, aggregator: &mut Aggregator) {
    let classes = context.rerun.iter().flat_map(|it| it.tests).filter(|it| !it.id.contains('#'));
    for class in classes {
        let tests = &aggregator.tables.runs.tests;
        let prefix = format!("{}#", class.id);
        let has_run = |it: &TestRun| it.id.starts_with(&prefix) && it.outcome != Outcome::Skipped;
        let has_crashed = |it: &TestRun| matches!(it.outcome, Outcome::Crashed | Outcome::TimedOut);
        if tests.iter().any(has_run) && !tests.iter().any(|it| has_crashed(it) || it.id == class.id)
        {
            aggregator.add_finished(TestRun::new(&class.id, Outcome::Passed), String::new());
        }
    }
}

/// The probe's jar, which the user's JDK compiles on first use.
pub(super) fn jar() -> Result<PathBuf, ToolchainError> {
    // javac takes the package from each source, so the sources can all lie in one directory.
    let sources = probe_sources().into_iter().map(|(path, content)| (file_name(path), content));
    let sources = Vec::from_iter(sources);
    let dir = toolchain::build_cached("jvm", &sources, |dir| {
        let tool = |name: &str| {
            let at_home =
                env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin").join(name));
            let mut tool = Command::new(at_home.filter(|it| it.exists()).unwrap_or(name.into()));
            tool.current_dir(dir).env_remove("JAVA_TOOL_OPTIONS");
            tool
        };
        fs::write(dir.join("manifest"), MANIFEST)?;
        let options = ["-source", "8", "-target", "8", "-nowarn", "-d", "."];
        toolchain::run(tool("javac").args(options).args(sources.iter().map(|it| it.0)), "a JDK")?;
        toolchain::run(tool("jar").args(["cfm0", "probe.jar", "manifest", "etio"]), "a JDK")
    })?;
    Ok(dir.join("probe.jar"))
}

/// Writes the files that the probe and the Gradle script read.
fn configure(context: &LaunchContext) -> io::Result<()> {
    let LaunchContext { command, rerun, roots, dir, .. } = context;
    let detail = command.detail;
    let tests = &context.selected_ids();
    let has_mutants = rerun.is_some_and(|rerun| !rerun.mutants.is_empty());
    let installed = &maven::installed_modules(command, rerun.map(|rerun| rerun.checkout));
    let values = [
        ("most-contexts", detail.max_contexts.min(i32::MAX as usize).to_string()),
        ("single-calls", detail.single_calls().to_string()),
        ("trials", has_mutants.to_string()),
        ("stepped", context.stepped().unwrap_or_default().to_owned()),
        ("max-steps", MAX_STEPS.to_string()),
    ];
    let mut fields =
        Vec::from_iter(values.iter().flat_map(|(key, value)| [key.as_bytes(), value.as_bytes()]));
    fields.extend(probes::HOOKED.iter().flat_map(|hooked| [b"hooked", hooked.0.as_bytes()]));
    for root in [&roots.root].into_iter().chain(&roots.working_tree).chain(installed) {
        fields.extend([b"root", root.as_os_str().as_bytes()]);
    }
    for test in tests {
        fields.extend([b"test", test.split('[').next().unwrap_or(test).as_bytes()]);
    }
    fields.extend(context.skipped.iter().flat_map(|test| [b"skipped", test.id.as_bytes()]));
    fs::write(dir.join("jvm-settings"), fields.join(&0))?;
    fs::write(dir.join("gradle-classes"), Vec::from_iter(classes(tests)).join("\n"))?;
    fs::write(dir.join("init.gradle"), GRADLE_SCRIPT)
}

/// The probe selects the test methods. The build tool is also told the classes, so that it need not
/// load the others.
fn inject(command: &mut Command, jar: &Path, context: &LaunchContext) {
    let dir = &context.dir;
    let tests = &context.selected_ids();
    let mut options = variable(command, "JAVA_TOOL_OPTIONS").unwrap_or_default();
    let jar = jar.display();
    let path = dir.display();
    options.push(format!(r#" "-Xbootclasspath/a:{jar}" "-javaagent:{jar}={path}""#));
    command.env("JAVA_TOOL_OPTIONS", OsString::from(options.to_string_lossy().trim_start()));
    let classes = Vec::from_iter(classes(tests));
    match Tool::of(&context.command.argv) {
        Some(Tool::Gradle) => {
            command.arg("--init-script").arg(dir.join("init.gradle"));
        }
        Some(Tool::Maven) if !classes.is_empty() => {
            let poms = maven::poms(context.command);
            command.args(surefire::options(&poms, &classes, run_order(tests)));
        }
        _ => {}
    }
}

/// Surefire cannot be given an explicit order, but one of its own orders fits any two classes.
fn run_order(tests: &[&str]) -> Option<&'static str> {
    let classes = || tests.iter().filter_map(|test| test.split(['#', '$']).next());
    match (classes().is_sorted(), classes().rev().is_sorted()) {
        (true, false) => Some("alphabetical"),
        (false, true) => Some("reversealphabetical"),
        _ => None,
    }
}

/// The outermost class of each test. The set is empty if some id does not begin with a class.
fn classes<'t>(tests: &[&'t str]) -> BTreeSet<&'t str> {
    let class =
        |test: &&'t str| test.split(['#', '$']).next().filter(|it| !it.contains(['[', ' ']));
    tests.iter().map(class).collect::<Option<_>>().unwrap_or_default()
}

fn probe_sources() -> Vec<ProbeFile> {
    probe_files(&PROBE_DIR, |name| name.ends_with(".java"))
}
