//! The steps of Maven and Gradle for fetching what a revision needs.

use std::ffi::OsString;

use super::Tool;
use crate::words::joined;

/// The options of Maven and Gradle whose value is the next word.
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
/// Gradle has no task that downloads without building. `$@` is its command.
const GRADLE_SCRIPT: &str = r#"
script=$(mktemp -d)/download.gradle
echo 'allprojects { project -> project.tasks.register("etioDownload") { doLast {
    project.configurations.findAll { it.canBeResolved }.each { it.resolvedConfiguration.lenientConfiguration.artifacts*.file }
} } }' > "$script"
exec "$@" --no-configuration-cache --init-script "$script" etioDownload
"#;

pub(super) fn download_step(words: &[OsString]) -> Option<Vec<OsString>> {
    match Tool::of(words)? {
        // Maven has noted that the last download failed, and only tries again with -U.
        Tool::Maven => Some(joined(&without_goals(words), &["-U", "-fn", "dependency:go-offline"])),
        Tool::Gradle => {
            let shell = joined(&[], &["/bin/sh", "-c", GRADLE_SCRIPT, "sh"]);
            Some([shell, without_goals(words)].concat())
        }
        Tool::Java => None,
    }
}

/// The program and its own options. A goal such as `deploy` must never run with the network open.
fn without_goals(words: &[OsString]) -> Vec<OsString> {
    let is_kept = |pair: &&[OsString]| {
        let is_option = pair[1].as_encoded_bytes().starts_with(b"-");
        let is_for_a_task = pair[1].as_encoded_bytes().starts_with(b"--tests") || pair[1] == "-x";
        is_option && !is_for_a_task || OPTIONS_WITH_VALUES.iter().any(|name| pair[0] == *name)
    };
    words[..1]
        .iter()
        .chain(words.windows(2).filter(is_kept).map(|pair| &pair[1]))
        .cloned()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn a_download_keeps_the_options_of_the_command_and_none_of_its_goals() {
        let step = download_step(&split("./mvnw -q -pl app deploy -Dx=1"));
        assert_eq!(step, Some(split("./mvnw -q -pl app -Dx=1 -U -fn dependency:go-offline")));
    }
}
