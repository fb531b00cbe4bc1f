//! Recognises the build directories of Maven and Gradle, and the tools' own files in them.

use std::fs;
use std::path::Path;

use etio_sandbox::{BuildLayout, FileRole, View};

const GRADLE_FILES: [&str; 4] =
    ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

/// Tests write beside their resources, so `test-classes` is classified file by file.
const MAVEN: BuildLayout = BuildLayout {
    output: &["classes", "generated-*", "maven-*", "*.class", "*.jar", "*.war"],
    disposable: &["failsafe-reports", "jacoco*.exec", "surefire*"],
};
const GRADLE: BuildLayout = BuildLayout {
    output: &[
        "classes",
        "compile*",
        "generated",
        "intermediates",
        "kotlin",
        "libs",
        "resources",
        "MANIFEST.MF",
    ],
    disposable: &["jacoco", "reports", "test-results"],
};

pub(super) fn layout_of(dir: &Path, view: &View) -> Option<&'static BuildLayout> {
    if dir.ends_with("target") && view.exists(&dir.with_file_name("pom.xml")) {
        Some(&MAVEN)
    } else {
        (dir.ends_with("build") && is_in_gradle_project(dir, view)).then_some(&GRADLE)
    }
}

pub(super) fn role_of(path: &Path, name: &str, view: &View) -> Option<FileRole> {
    if name == ".gradle" && is_in_gradle_project(path, view) {
        Some(FileRole::BuildOutput { is_relocatable: false })
    } else {
        is_copied_resource(path, view).then_some(FileRole::BuildOutput { is_relocatable: true })
    }
}

fn is_in_gradle_project(path: &Path, view: &View) -> bool {
    GRADLE_FILES.iter().any(|name| view.exists(&path.with_file_name(name)))
}

/// Whether this file is an unchanged copy that Maven made of a test resource.
fn is_copied_resource(file: &Path, view: &View) -> bool {
    let source = || {
        let classes = file.ancestors().find(|it| it.ends_with("target/test-classes"))?;
        let resources = classes.ancestors().nth(2)?.join("src/test/resources");
        Some(resources.join(file.strip_prefix(classes).ok()?))
    };
    let read = |path: &Path| fs::read(view.locate(path).filter(|it| it.is_file())?).ok();
    source().and_then(|source| read(&source)).is_some_and(|content| Some(content) == read(file))
}
