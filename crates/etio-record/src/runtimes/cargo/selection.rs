//! Has Cargo run only the chosen tests.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

/// The part of a package whose tests are one program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    Library,
    Integration(String),
    Documentation,
    Unknown,
}

impl Target {
    pub(crate) fn of(name: &str, root_file: &str) -> Self {
        let file = Path::new(root_file);
        let home = if file.ends_with("main.rs") { file.parent().unwrap_or(file) } else { file };
        let stem = home.file_stem().unwrap_or_default().to_string_lossy();
        if file.ends_with("lib.rs") {
            Self::Library
        } else if home.parent().is_some_and(|it| it.ends_with("tests"))
            && stem.replace('-', "_") == name
        {
            // A manifest may have named it with the other sign.
            Self::Integration(name.replace('_', "?"))
        } else {
            Self::Unknown
        }
    }
}

/// The user's own filters stay. As whole names they match next to nothing.
pub(super) fn select(words: &mut Vec<OsString>, tests: &[(&str, &Target)]) {
    const CHOICES: [&str; 8] =
        ["--lib", "--bin", "--test", "--example", "--bench", "--doc", "--all-targets", "--no-run"];
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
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
        added.extend(targets.iter().map(|target| match target {
            Target::Library => "--lib".to_owned(),
            Target::Integration(name) => format!("--test={name}"),
            Target::Documentation => "--doc".to_owned(),
            Target::Unknown => "--tests".to_owned(),
        }));
    }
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
