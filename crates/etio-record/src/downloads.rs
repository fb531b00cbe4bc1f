//! Each build tool's own step for fetching what a revision needs. It runs none of the tests.

use std::ffi::OsString;
use std::path::Path;

use crate::launcher::{Launcher, option};
use crate::{Recording, TestCommand};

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

impl TestCommand {
    /// `None` if the command's tool has no such step.
    pub fn download_step(&self, earlier: &Recording) -> Option<Vec<OsString>> {
        download_step(&self.words).or_else(|| Some(earlier.build.as_ref()?.configure.clone()))
    }
}

fn download_step(words: &[OsString]) -> Option<Vec<OsString>> {
    let joined = |start: &[OsString], end: &[&str]| {
        Vec::from_iter(start.iter().cloned().chain(end.iter().map(OsString::from)))
    };
    let own_words = &words[..words.iter().position(|word| word == "--").unwrap_or(words.len())];
    let tool = match words {
        [_, flag, module, ..] if flag == "-m" => module,
        _ => Path::new(&words[0]).file_name()?,
    };
    Some(match (Launcher::of(&words[0]), tool.to_str()?) {
        (Launcher::Cargo, _) => {
            let has_toolchain =
                words.get(1).is_some_and(|it| it.as_encoded_bytes().starts_with(b"+"));
            let mut step = joined(&words[..=usize::from(has_toolchain)], &["fetch"]);
            let manifest = option(own_words, "--manifest-path");
            step.extend(manifest.into_iter().flat_map(|path| ["--manifest-path".into(), path]));
            step
        }
        // Maven has noted that the last download failed, and only tries again with -U.
        (Launcher::Maven, _) => {
            joined(&without_goals(words), &["-U", "-fn", "dependency:go-offline"])
        }
        (Launcher::Gradle, _) => {
            [joined(&[], &["/bin/sh", "-c", GRADLE_SCRIPT, "sh"]), without_goals(words)].concat()
        }
        (_, "go") => joined(&words[..1], &["mod", "download"]),
        (_, "nox") => joined(own_words, &["--install-only"]),
        (_, "tox") => joined(own_words, &["--notest"]),
        (_, "uv") if words.get(1).is_some_and(|it| it == "run") => {
            joined(&words[..1], &["sync", "--inexact"])
        }
        _ => return None,
    })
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

    #[test]
    fn a_download_keeps_the_options_of_the_command_and_none_of_its_goals() {
        for (command, expected) in [
            (
                "cargo +1.80 test --manifest-path=a/Cargo.toml x",
                Some("cargo +1.80 fetch --manifest-path a/Cargo.toml"),
            ),
            (
                "./mvnw -q -pl app deploy -Dx=1",
                Some("./mvnw -q -pl app -Dx=1 -U -fn dependency:go-offline"),
            ),
            ("python -m tox -e py312 -- -k cart", Some("python -m tox -e py312 --notest")),
            ("uv run pytest", Some("uv sync --inexact")),
            ("make test", None),
            ("pytest", None),
        ] {
            let words = |text: &str| Vec::from_iter(text.split(' ').map(OsString::from));
            assert_eq!(download_step(&words(command)), expected.map(words), "{command}");
        }
    }
}
