//! Makes Cargo run only the selected tests.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use super::workspace::Workspace;
use crate::argv::{before_separator, remove_option};
use crate::runtimes::native::Target;

/// The user's own filters are kept, since with `--exact` they match next to nothing.
pub(super) fn select(
    argv: &mut Vec<OsString>,
    tests: &[(&str, &Target)],
    workspace: Option<&Workspace>,
    root: &Path,
) {
    const CHOICES: [&str; 8] =
        ["--lib", "--bin", "--test", "--example", "--bench", "--doc", "--all-targets", "--no-run"];
    let end = before_separator(argv).len();
    let has = |wanted: &str| argv[..end].iter().any(|arg| arg == wanted);
    let is_nextest = has("nextest");
    if !(is_nextest || has("test") || has("t")) {
        return;
    }
    let is_choice = |arg: &OsString| {
        let arg = arg.to_string_lossy();
        CHOICES.iter().any(|choice| {
            arg.split('=').next().map(|it| it.trim_end_matches('s'))
                == Some(choice.trim_end_matches('s'))
        })
    };
    let mut added = Vec::from_iter(
        (!has("--no-fail-fast") && !has("--fail-fast")).then(|| "--no-fail-fast".to_owned()),
    );
    let targets: BTreeSet<_> = tests.iter().map(|(_, target)| *target).collect();
    let has_doctests = targets.contains(&Target::Documentation);
    if !argv[..end].iter().any(is_choice) && (!has_doctests || targets.len() == 1) {
        let option = |target: &&Target| match target {
            Target::Crate(file) => workspace?.option_for(&root.join(file)),
            Target::Documentation => Some("--doc".to_owned()),
            Target::Unknown => None,
        };
        let options = targets.iter().map(|target| option(target).unwrap_or("--tests".to_owned()));
        added.extend(BTreeSet::from_iter(options));
    }
    if is_nextest {
        // Partitioning the few selected tests would put them into other shards.
        remove_option(argv, "--partition");
    }
    let end = before_separator(argv).len();
    if is_nextest {
        let filters = Vec::from_iter(tests.iter().map(|(name, _)| format!("test(={name})")));
        added.extend(["-E".to_owned(), filters.join("|")]);
    } else {
        argv.extend((end == argv.len()).then(|| "--".into()));
        let is_exact = argv.iter().any(|arg| arg == "--exact");
        argv.extend((!has_doctests && !is_exact).then(|| "--exact".into()));
        // rustdoc splits a filter at its spaces, so a doctest is selected by the name of its item.
        let item = |name: &str| {
            name.split(" (line")
                .next()?
                .split_whitespace()
                .rfind(|it| *it != "-")
                .map(OsString::from)
        };
        argv.extend(tests.iter().filter_map(|(name, _)| item(name)));
    }
    argv.splice(end..end, added.into_iter().map(OsString::from));
}

/// Makes the harness skip these tests. If the user gave a filter, `--exact` cannot be added, so
/// tests whose names contain these are skipped too.
pub(super) fn skip(argv: &mut Vec<OsString>, tests: &[&str]) {
    let Some(verb) = argv.iter().position(|arg| arg == "test" || arg == "t") else { return };
    let is_option = |arg: &OsString| arg.as_encoded_bytes().starts_with(b"-");
    let can_be_exact = argv[verb + 1..].iter().all(|arg| is_option(arg) && arg != "--exact");
    if before_separator(argv).len() == argv.len() {
        argv.push("--".into());
    }
    argv.extend(can_be_exact.then(|| "--exact".into()));
    argv.extend(tests.iter().map(|name| format!("--skip={name}").into()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::argv::split;

    #[test]
    fn a_rerun_under_nextest_leaves_the_shards_behind() {
        let mut argv = split("cargo nextest run --partition count:2/2 --retries 1");
        select(&mut argv, &[("adds", &Target::Unknown)], None, Path::new(""));
        assert_eq!(
            argv,
            split("cargo nextest run --retries 1 --no-fail-fast --tests -E test(=adds)")
        );
    }

    #[test]
    fn skipping_keeps_the_meaning_of_the_users_filter() {
        for (command, expected) in [
            ("cargo test --lib", "cargo test --lib -- --exact --skip=a"),
            ("cargo test pars -- -q", "cargo test pars -- -q --skip=a"),
        ] {
            let mut argv = split(command);
            skip(&mut argv, &["a"]);
            assert_eq!(argv, split(expected));
        }
    }
}
