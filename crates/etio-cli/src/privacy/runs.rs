//! Removes private files and secrets from a recording before it is stored.

use std::collections::{HashMap, HashSet};

use etio_runs::{Runs, SetupKind};
use etio_secrets::{MASK, Secrets};

use super::files::PrivateFiles;
use super::mutations::without_quoted_code;

pub(super) fn redact(runs: &mut Runs, files: &PrivateFiles, secrets: &Secrets) {
    let mask = |text: &mut String| *text = secrets.mask(text).into_owned();
    let is_private = Vec::from_iter(runs.files.iter().map(|it| files.contains(&it.path)));
    for (file, &is_private) in runs.files.iter_mut().zip(&is_private) {
        let text = file.text.as_ref().filter(|_| !is_private);
        file.text = text.map(|text| secrets.mask_source(text).into_owned());
    }
    let ids = masked_ids(runs, secrets);
    let rename = |id: &mut String| *id = ids.get(id).unwrap_or(id).clone();
    for test in &mut runs.tests {
        rename(&mut test.id);
        if let Some(failure) = &mut test.failure {
            mask(&mut failure.kind);
            mask(&mut failure.message);
        }
    }
    for mutation in &mut runs.mutants {
        rename(&mut mutation.test);
        let function = &runs.functions[mutation.line.function as usize];
        if is_private[function.span.file as usize] {
            mutation.change = without_quoted_code(&mutation.change);
        }
        mask(&mut mutation.change);
    }
    // A function imported from an OpenTelemetry span may be named after a URL with a token in
    // it.
    runs.functions.iter_mut().for_each(|function| mask(&mut function.name));
    for setup in &mut runs.setups {
        if let SetupKind::Fixture(name) = &mut setup.kind {
            mask(name);
        }
    }
    runs.warnings.iter_mut().chain(runs.versions.values_mut()).for_each(mask);
}

/// Maps each test id that contains a secret to its masked form.
///
/// If two ids would become equal, the later one gets a longer mask, which still works as a wildcard
/// in `--test`. Failing tests come first, so that the id with the shortest mask belongs to a
/// failing test if there is one.
fn masked_ids(runs: &Runs, secrets: &Secrets) -> HashMap<String, String> {
    let mut taken: HashSet<_> = runs.tests.iter().map(|test| test.id.clone()).collect();
    let mut ids = HashMap::new();
    for test in runs.failing().chain(&runs.tests) {
        let mut masked = secrets.mask(&test.id).into_owned();
        if masked == test.id || ids.contains_key(&test.id) {
            continue;
        }
        let position = masked.find(MASK).unwrap_or_default();
        while !taken.insert(masked.clone()) {
            masked.insert(position, '*');
        }
        ids.insert(test.id.clone(), masked);
    }
    ids
}
