//! A patch that undoes the culprit's hunks today, offered only if it harms no other test.

use etio_core::counted;
use etio_git::Id;
use etio_runs::TestRun;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::inquiry::Inquiry;
use crate::lab::State;
use crate::symptom::Sighting;

/// A slower suite is only run again on request.
const QUICK_MILLISECONDS: u64 = 30_000;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Mend {
    /// For `git apply` at the root of the repository.
    pub text: String,
    /// As `text`, in the files' own encodings.
    #[serde(skip)]
    pub bytes: Vec<u8>,
    /// How many tests that pass today were seen to pass with it.
    pub still_pass: usize,
    /// Where the command line has saved it.
    pub file: Option<String>,
}

impl Inquiry<'_, '_> {
    /// `mended` is today's tree with the hunks undone. The error is a note for the user.
    pub(crate) fn check_mend(
        &mut self,
        mended: Id,
    ) -> Result<std::result::Result<Mend, Option<String>>> {
        let (today, recording) = (self.lab.today(), self.lab.repeater.recording);
        let bytes = self.lab.testbed.scratch.repository().patch(today.tree, mended)?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        // Such files are not in the work tree as they are in git's.
        if ["\n+Subproject commit ", "\n+oid sha256:"].iter().any(|mark| text.contains(mark)) {
            return Ok(Err(None));
        }
        let passing = Vec::from_iter(recording.runs.passing());
        let is_quick =
            passing.iter().map(|test| test.milliseconds).sum::<u64>() <= QUICK_MILLISECONDS;
        if !self.options.wants_patch && (!is_quick || self.options.budget.is_some()) {
            return Ok(Err(Some(
                "--patch FILE saves the undoing as a patch, once the other tests pass with it."
                    .to_owned(),
            )));
        }
        self.lab.repeater.watcher.stage("Running the passing tests with the hunks undone");
        let harmed = self.not_passing(State { tree: mended, ..today }, &passing)?;
        // Some tests pass only in the user's own tree, or only in company.
        let unfit = self.not_passing(today, &harmed)?;
        let mut harmed = harmed.iter().filter(|test| !unfit.iter().any(|it| it.id == test.id));
        Ok(match harmed.next() {
            None => Ok(Mend { text, bytes, still_pass: passing.len() - unfit.len(), file: None }),
            Some(first) => Err(Some(format!(
                "Undoing the change is no fix, since it breaks {}, such as {}.",
                counted(harmed.count() + 1, "other test"),
                first.id
            ))),
        })
    }

    fn not_passing<'t>(&mut self, state: State, tests: &[&'t TestRun]) -> Result<Vec<&'t TestRun>> {
        let sightings =
            if tests.is_empty() { Vec::new() } else { self.lab.run_each(state, tests)? };
        let pairs = tests.iter().zip(sightings);
        Ok(pairs
            .filter(|(_, sighting)| !matches!(sighting, Sighting::Passed))
            .map(|it| *it.0)
            .collect())
    }
}
