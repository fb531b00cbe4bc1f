//! Takes what is private out of a recording, before it is stored.

use std::collections::{HashMap, HashSet};

use etio_runs::{Runs, SetupKind};
use etio_secrets::MASK;

use super::{Privacy, without_quoted_code};

impl Privacy {
    pub(crate) fn redact_runs(&self, runs: &mut Runs) {
        let mask = |text: &mut String| *text = self.secrets.mask(text).into_owned();
        let is_private = Vec::from_iter(runs.files.iter().map(|it| self.files.contains(&it.path)));
        for (file, &is_private) in runs.files.iter_mut().zip(&is_private) {
            let text = file.text.as_ref().filter(|_| !is_private);
            file.text = text.map(|text| self.secrets.mask_source(text).into_owned());
        }
        let ids = self.masked_ids(runs);
        let rename = |id: &mut String| *id = ids.get(id).unwrap_or(id).clone();
        for test in &mut runs.tests {
            rename(&mut test.id);
            if let Some(failure) = &mut test.failure {
                mask(&mut failure.kind);
                mask(&mut failure.message);
            }
        }
        for experiment in &mut runs.mutants {
            rename(&mut experiment.test);
            if is_private[runs.functions[experiment.line.function as usize].span.file as usize] {
                experiment.change = without_quoted_code(&experiment.change);
            }
            mask(&mut experiment.change);
        }
        // An imported span may be named after its URL.
        runs.functions.iter_mut().for_each(|function| mask(&mut function.name));
        for setup in &mut runs.setups {
            if let SetupKind::Fixture(name) = &mut setup.kind {
                mask(name);
            }
        }
        runs.warnings.iter_mut().chain(runs.versions.values_mut()).for_each(mask);
    }

    /// Where two ids would become one, the later gets a longer mask, which is still a wildcard.
    /// Failing tests go first, so that a search for the plainly masked id finds a failure if any.
    fn masked_ids(&self, runs: &Runs) -> HashMap<String, String> {
        let mut taken: HashSet<_> = runs.tests.iter().map(|test| test.id.clone()).collect();
        let mut ids = HashMap::new();
        for test in runs.failing().chain(&runs.tests) {
            let mut masked = self.secrets.mask(&test.id).into_owned();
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
}
