//! Has Cargo run only the chosen tests.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use super::workspace::Workspace;
use crate::words::{own_words, remove_option};

/// The part of a package whose tests are one program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    /// Its root file, from the project's root.
    Crate(String),
    Documentation,
    Unknown,
}

/// The user's own filters stay. As whole names they match next to nothing.
pub(super) fn select(
    words: &mut Vec<OsString>,
    tests: &[(&str, &Target)],
    workspace: Option<&Workspace>,
    root: &Path,
) {
    const CHOICES: [&str; 8] =
        ["--lib", "--bin", "--test", "--example", "--bench", "--doc", "--all-targets", "--no-run"];
    let end = own_words(words).len();
    let has = |wanted: &str| words[..end].iter().any(|word| word == wanted);
    let is_nextest = has("nextest");
    if !(is_nextest || has("test") || has("t")) {
        return;
    }
    let is_choice = |word: &OsString| {
        let word = word.to_string_lossy();
        CHOICES.iter().any(|choice| {
            word.split('=').next().map(|it| it.trim_end_matches('s'))
                == Some(choice.trim_end_matches('s'))
        })
    };
    let mut added = Vec::from_iter(
        (!has("--no-fail-fast") && !has("--fail-fast")).then(|| "--no-fail-fast".to_owned()),
    );
    let targets: BTreeSet<_> = tests.iter().map(|(_, target)| *target).collect();
    let has_doctests = targets.contains(&Target::Documentation);
    if !words[..end].iter().any(is_choice) && (!has_doctests || targets.len() == 1) {
        let option = |target: &&Target| match target {
            Target::Crate(file) => workspace?.option_for(&root.join(file)),
            Target::Documentation => Some("--doc".to_owned()),
            Target::Unknown => None,
        };
        let options = targets.iter().map(|target| option(target).unwrap_or("--tests".to_owned()));
        added.extend(BTreeSet::from_iter(options));
    }
    if is_nextest {
        // The few chosen tests would fall into other shards.
        remove_option(words, "--partition");
    }
    let end = own_words(words).len();
    if is_nextest {
        let filters = Vec::from_iter(tests.iter().map(|(name, _)| format!("test(={name})")));
        added.extend(["-E".to_owned(), filters.join("|")]);
    } else {
        words.extend((end == words.len()).then(|| "--".into()));
        let is_exact = words.iter().any(|word| word == "--exact");
        words.extend((!has_doctests && !is_exact).then(|| "--exact".into()));
        // rustdoc splits a filter at its spaces, so a doctest goes by its item.
        let item = |name: &str| {
            name.split(" (line")
                .next()?
                .split_whitespace()
                .rfind(|it| *it != "-")
                .map(OsString::from)
        };
        words.extend(tests.iter().filter_map(|(name, _)| item(name)));
    }
    words.splice(end..end, added.into_iter().map(OsString::from));
}

/// Has the harness leave these tests out. With a filter of the user's, names cannot be made exact, so
/// it then also leaves out the tests whose names contain them.
pub(super) fn skip(words: &mut Vec<OsString>, tests: &[&str]) {
    let Some(verb) = words.iter().position(|word| word == "test" || word == "t") else { return };
    let is_option = |word: &OsString| word.as_encoded_bytes().starts_with(b"-");
    let can_be_exact = words[verb + 1..].iter().all(|word| is_option(word) && word != "--exact");
    if own_words(words).len() == words.len() {
        words.push("--".into());
    }
    words.extend(can_be_exact.then(|| "--exact".into()));
    words.extend(tests.iter().map(|name| format!("--skip={name}").into()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn a_rerun_under_nextest_leaves_the_shards_behind() {
        let mut words = split("cargo nextest run --partition count:2/2 --retries 1");
        select(&mut words, &[("adds", &Target::Unknown)], None, Path::new(""));
        assert_eq!(
            words,
            split("cargo nextest run --retries 1 --no-fail-fast --tests -E test(=adds)")
        );
    }

    #[test]
    fn skipping_keeps_the_meaning_of_the_users_filter() {
        for (command, expected) in [
            ("cargo test --lib", "cargo test --lib -- --exact --skip=a"),
            ("cargo test pars -- -q", "cargo test pars -- -q --skip=a"),
        ] {
            let mut words = split(command);
            skip(&mut words, &["a"]);
            assert_eq!(words, split(expected));
        }
    }
}
