//! A patch that reverts the culprit's hunks today, offered only if it breaks no other test.

use etio_git::Repository;
use etio_runs::TestRun;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnose::Project;
use crate::error::Result;
use crate::executor::TestResult;
use crate::history::{HistorySource, State};
use crate::investigation::{Reproducer, Trials};
use crate::{Note, Stage};

/// A slower suite is only run again on request.
const QUICK_MILLISECONDS: u64 = 30_000;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Mend")]
pub struct RevertPatch {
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

impl RevertPatch {
    /// No test has run with it yet. `None` if it would not apply to the work tree.
    pub(crate) fn between(
        repository: &Repository,
        today: State,
        reverted: State,
    ) -> Result<Option<Self>> {
        let bytes = repository.patch(today.tree, reverted.tree)?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        // Such files are not in the work tree as they are in git's.
        let applies =
            !["\n+Subproject commit ", "\n+oid sha256:"].iter().any(|it| text.contains(it));
        Ok(applies.then_some(Self { text, bytes, still_pass: 0, file: None }))
    }

    pub(crate) fn is_quick_to_check(passing: &[&TestRun]) -> bool {
        passing.iter().map(|test| test.milliseconds).sum::<u64>() <= QUICK_MILLISECONDS
    }
}

/// `reverted` is today's tree without the hunks. The inner error tells why there is no patch.
pub(super) fn check<'a>(
    reverted: State,
    reproducer: &Reproducer<'a>,
    project: &Project<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<std::result::Result<RevertPatch, Option<Note>>> {
    let (today, options) = (project.revisions.today_state(), project.subject.options);
    let Some(patch) = RevertPatch::between(project.revisions.repository(), today, reverted)? else {
        return Ok(Err(None));
    };
    let passing = Vec::from_iter(project.subject.suite.recording.runs.passing());
    if !options.wants_patch && !RevertPatch::is_quick_to_check(&passing) {
        return Ok(Err(Some(Note::PatchOnRequest)));
    }
    let alone = Reproducer { prerequisites: Vec::new(), ..reproducer.clone() };
    let results = trials.results(reverted, &passing, &alone, Stage::CheckPatch)?;
    let not_passing = Vec::from_iter(passing.iter().zip(results).filter(|it| !it.1.is_pass()));
    let is_told = |it: &&(&&TestRun, TestResult)| it.1.invalid_reason().is_none();
    let mut broken = Vec::from_iter(not_passing.iter().filter(is_told).map(|it| *it.0));
    let mut untold = Vec::from_iter(not_passing.iter().filter(|it| !is_told(it)).map(|it| *it.0));
    // Some tests pass only in the user's own tree, or only in company.
    let mut keep_those_passing_today = |tests: &mut Vec<&'a TestRun>| -> Result<()> {
        let mut results = trials.results(today, tests, &alone, Stage::CheckPatch)?.into_iter();
        tests.retain(|_| results.next().is_some_and(|result| result.is_pass()));
        Ok(())
    };
    keep_those_passing_today(&mut broken)?;
    if broken.is_empty() {
        keep_those_passing_today(&mut untold)?;
        if !untold.is_empty() {
            return Ok(Err(None));
        }
    }
    Ok(match broken.first() {
        None => Ok(RevertPatch { still_pass: passing.len() - not_passing.len(), ..patch }),
        Some(first) => Err(Some(Note::PatchBreaks { test: first.id.clone(), count: broken.len() })),
    })
}
