//! What etio knows of JVM projects without running a command.

use super::dirs;
use super::tool::Tool;
use crate::runtime_info::{BuildAdvice, ProgramKind, RuntimeInfo, SampleProject};
use crate::steps::Stepping;

pub(super) static INFO: RuntimeInfo = RuntimeInfo {
    runners: &["JUnit", "TestNG"],
    can_run_unrecorded: true,
    supports_mutation: true,
    stepping: Stepping::AnyRun,
    probed_sources: &["java", "kt"],
    compiled_sources: &["java", "kt"],
    built_extensions: &["class"],
    package_dirs: &[".cache/coursier", ".gradle", ".ivy2", ".m2"],
    package_marker_files: &["caches/modules-2"],
    load_errors: &[
        r"\.java:\d+: error\b|COMPILATION ERROR|Compilation failed",
        r"\b(NoClassDefFound|NoSuchMethod|NoSuchField|UnsupportedClassVersion)Error\b",
    ],
    builds: &[BuildAdvice {
        is_nested: true,
        ..BuildAdvice::new(0, "pom.xml", "mvn install -DskipTests")
    }],
    samples: &[SampleProject {
        subject: "Java tests",
        version: ["javac", "-version"],
        files: &[("Trial.java", "class Trial { public static void main(String[] words) {} }")],
        script: "javac Trial.java && java -cp . Trial",
        arguments: None,
        advice: "install a JDK, 8 or later; on Debian, default-jdk-headless",
    }],
    program_kind,
    role_of: dirs::role_of,
    build_layout: dirs::layout_of,
    ..RuntimeInfo::named("jvm")
};

fn program_kind(name: &str) -> Option<ProgramKind> {
    Some(match Tool::named(name)? {
        Tool::Maven | Tool::Gradle => ProgramKind::BuildTool,
        Tool::Java => ProgramKind::Interpreter,
    })
}
