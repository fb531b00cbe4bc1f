//! Gets the probe into every JVM through `JAVA_TOOL_OPTIONS`, so the build stays as it is.

mod alterer;
mod asm;
mod catalog;
mod changes;
mod class;
mod collector;
pub(crate) mod maven;
mod probes;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

pub(crate) use self::alterer::Alterer;
pub(crate) use self::catalog::Catalog;
pub(crate) use self::collector::{Collector, Event};
use crate::Detail;
use crate::launcher::Launcher;
use crate::paths::variable;
use crate::sources::Roots;
use crate::toolchain::{self, ToolchainError, sources};

const SOURCES: &[(&str, &str)] = &sources![
    "jvm/etio/probe/":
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
    "Test.java",
    "Tests.java",
    "Trials.java",
];
const MANIFEST: &str = "Premain-Class: etio.probe.Agent\nCan-Retransform-Classes: true\n";
const GRADLE_SCRIPT: &str = include_str!("../../probes/jvm/init.gradle");

/// Every JVM says on standard error that it found the probe, so others' projects go without.
pub(crate) fn is_wanted(launcher: Launcher, roots: &Roots) -> bool {
    match launcher {
        Launcher::Maven | Launcher::Gradle | Launcher::Java => true,
        Launcher::Other => roots.files(&catalog::SOURCE_ENDINGS).next().is_some(),
        _ => false,
    }
}

/// The probe's jar, which the user's JDK compiles on first use.
pub(crate) fn jar() -> Result<PathBuf, ToolchainError> {
    let folder = toolchain::built("jvm", SOURCES, |folder| {
        let tool = |name: &str| {
            let at_home =
                env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin").join(name));
            let mut tool = Command::new(at_home.filter(|it| it.exists()).unwrap_or(name.into()));
            tool.current_dir(folder).env_remove("JAVA_TOOL_OPTIONS");
            tool
        };
        fs::write(folder.join("manifest"), MANIFEST)?;
        let options = ["-source", "8", "-target", "8", "-nowarn", "-d", "."];
        toolchain::run(tool("javac").args(options).args(SOURCES.iter().map(|it| it.0)), "a JDK")?;
        toolchain::run(tool("jar").args(["cfm0", "probe.jar", "manifest", "etio"]), "a JDK")
    })?;
    Ok(folder.join("probe.jar"))
}

/// Writes what `Settings.java` and the Gradle script read. `installed` are the folders with jars of
/// the project's own modules. With no `tests`, all run.
pub(crate) fn configure(
    folder: &Path,
    roots: &Roots,
    installed: &[PathBuf],
    detail: Detail,
    tests: &[&str],
    has_trials: bool,
) -> io::Result<()> {
    let values = [
        ("most-contexts", detail.most_contexts.min(i32::MAX as usize).to_string()),
        ("single-calls", detail.single_calls().to_string()),
        ("trials", has_trials.to_string()),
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
    fs::write(folder.join("jvm-settings"), words.join(&0))?;
    fs::write(folder.join("gradle-classes"), Vec::from_iter(classes(tests)).join("\n"))?;
    fs::write(folder.join("init.gradle"), GRADLE_SCRIPT)
}

/// The probe picks the methods. Telling the build tool the classes spares it loading the others.
pub(crate) fn equip(
    command: &mut Command,
    launcher: Launcher,
    jar: &Path,
    folder: &Path,
    tests: &[&str],
) {
    let mut options = variable(command, "JAVA_TOOL_OPTIONS").unwrap_or_default();
    let (jar, path) = (jar.display(), folder.display());
    options.push(format!(r#" "-Xbootclasspath/a:{jar}" "-javaagent:{jar}={path}""#));
    command.env("JAVA_TOOL_OPTIONS", OsString::from(options.to_string_lossy().trim_start()));
    let classes = Vec::from_iter(classes(tests));
    match launcher {
        Launcher::Gradle => {
            command.arg("--init-script").arg(folder.join("init.gradle"));
        }
        Launcher::Maven if !classes.is_empty() => {
            let patterns: Vec<_> = classes.iter().map(|it| format!("{it},{it}$*")).collect();
            command.arg(format!("-Dtest={}", patterns.join(",").replace('.', "/")));
            command.args(["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]);
            // A failure in one module must not keep the next module's tests from running.
            command.arg("-Dmaven.test.failure.ignore=true");
            command.args(run_order(tests).map(|order| format!("-Dsurefire.runOrder={order}")));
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
