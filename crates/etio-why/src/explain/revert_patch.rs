//! Makes a patch that reverts the culprit's hunks in the working tree. It is only offered if it
//! breaks no other test.

use etio_runs::TestRun;

use crate::answer::{Note, RevertPatch};
use crate::error::Result;
use crate::events::Stage;
use crate::executor::TestResult;
use crate::history::HistorySource;
use crate::investigation::{Experiments, Reproducer};
use crate::project::Project;
use crate::state::TreeState;

/// `reverted` is the working tree with the hunks reverted. The inner error says why there is no
/// patch.
pub(super) fn check_revert_patch<'a>(
    reverted: TreeState,
    reproducer: &Reproducer<'a>,
    project: &Project<'_, 'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<std::result::Result<RevertPatch, Option<Note>>> {
    let working_tree = project.revisions.working_tree_state();
    let options = project.inputs.options;
    let Some(patch) =
        RevertPatch::between(project.revisions.repository(), working_tree.tree, reverted.tree)?
    else {
        return Ok(Err(None));
    };
    let passing = Vec::from_iter(project.inputs.suite.recording.runs.passing());
    if !options.wants_patch && !RevertPatch::is_quick_to_check(&passing) {
        return Ok(Err(Some(Note::PatchOnRequest)));
    }
    let alone = Reproducer { prerequisites: Vec::new(), ..reproducer.clone() };
    let results = experiments.results(reverted, &passing, &alone, Stage::CheckPatch)?;
    let not_passing = Vec::from_iter(passing.iter().zip(results).filter(|it| !it.1.is_pass()));
    let is_conclusive = |it: &&(&&TestRun, TestResult)| it.1.invalid_reason().is_none();
    let mut broken = Vec::from_iter(not_passing.iter().filter(is_conclusive).map(|it| *it.0));
    let mut inconclusive =
        Vec::from_iter(not_passing.iter().filter(|it| !is_conclusive(it)).map(|it| *it.0));
    // Some tests only pass outside the sandbox or together with others, which is not the patch's
    // fault.
    let keep_those_passing_unpatched =
        |tests: &mut Vec<&'a TestRun>, experiments: &mut Experiments<'_, 'a>| -> Result<()> {
            let mut results =
                experiments.results(working_tree, tests, &alone, Stage::CheckPatch)?.into_iter();
            tests.retain(|_| results.next().is_some_and(|result| result.is_pass()));
            Ok(())
        };
    keep_those_passing_unpatched(&mut broken, experiments)?;
    // Only that run shows which tests have new parameters in every run, such as the time of day.
    // Until then they were not recognised, so they get a second run with the patch.
    let mut still_pass = passing.len() - not_passing.len();
    let did_not_run = |test: &&TestRun| {
        matches!(experiments.recall(reverted, test, &alone), Some(TestResult::NotRun(_)))
    };
    if !broken.is_empty() && broken.iter().all(did_not_run) {
        let run =
            experiments.run(alone.request_for(broken.clone(), reverted, Stage::CheckPatch))?;
        let passes = |test: &mut &TestRun| run.result_of(test).is_some_and(TestResult::is_pass);
        still_pass += broken.extract_if(.., passes).count();
    }
    if broken.is_empty() {
        keep_those_passing_unpatched(&mut inconclusive, experiments)?;
        if !inconclusive.is_empty() {
            return Ok(Err(None));
        }
    }
    Ok(match broken.first() {
        None => Ok(RevertPatch { still_pass, ..patch }),
        Some(first) => Err(Some(Note::PatchBreaks { test: first.id.clone(), count: broken.len() })),
    })
}
