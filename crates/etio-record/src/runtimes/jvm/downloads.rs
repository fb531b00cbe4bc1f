//! The commands with which Maven and Gradle download a revision's dependencies.

use std::ffi::OsString;

use super::tool::Tool;
use crate::argv::joined;

/// The options of Maven and Gradle whose value is the next argument.
const OPTIONS_WITH_VALUES: [&str; 17] = [
    "--activate-profiles",
    "--define",
    "--file",
    "--gradle-user-home",
    "--init-script",
    "--project-dir",
    "--projects",
    "--settings",
    "-D",
    "-I",
    "-P",
    "-f",
    "-g",
    "-gs",
    "-p",
    "-pl",
    "-s",
];
/// Gradle has no task that downloads without building, so this script defines one. `$@` is the
/// Gradle command.
const GRADLE_SCRIPT: &str = r#"
script=$(mktemp -d)/download.gradle
echo 'allprojects { project -> project.tasks.register("etioDownload") { doLast {
    project.configurations.findAll { it.canBeResolved }.each { it.resolvedConfiguration.lenientConfiguration.artifacts*.file }
} } }' > "$script"
exec "$@" --no-configuration-cache --init-script "$script" etioDownload
"#;

pub(super) fn download_command(argv: &[OsString]) -> Option<Vec<OsString>> {
    match Tool::of(argv)? {
        // Maven remembers that the last download failed, and tries again only with -U.
        Tool::Maven => Some(joined(&without_goals(argv), &["-U", "-fn", "dependency:go-offline"])),
        Tool::Gradle => {
            let shell = joined(&[], &["/bin/sh", "-c", GRADLE_SCRIPT, "sh"]);
            Some([shell, without_goals(argv)].concat())
        }
        Tool::Java => None,
    }
}

/// The program and its options, without goals. A goal such as `deploy` must never run with the
/// network open.
fn without_goals(argv: &[OsString]) -> Vec<OsString> {
    let is_kept = |pair: &&[OsString]| {
        let is_option = pair[1].as_encoded_bytes().starts_with(b"-");
        let is_for_a_task = pair[1].as_encoded_bytes().starts_with(b"--tests") || pair[1] == "-x";
        is_option && !is_for_a_task || OPTIONS_WITH_VALUES.iter().any(|name| pair[0] == *name)
    };
    argv[..1].iter().chain(argv.windows(2).filter(is_kept).map(|pair| &pair[1])).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::argv::split;

    #[test]
    fn a_download_keeps_the_options_of_the_command_and_none_of_its_goals() {
        let command_line = download_command(&split("./mvnw -q -pl app deploy -Dx=1"));
        assert_eq!(
            command_line,
            Some(split("./mvnw -q -pl app -Dx=1 -U -fn dependency:go-offline"))
        );
    }
}
