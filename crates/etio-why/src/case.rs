//! From a test command to an answer: record, sort the failures, and inquire into each group.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use etio_core::{Evidence, Suspect, Watcher, counted};
use etio_git::{GitError, Id, Scratch, WorkTree};
use etio_locate::Locator;
use etio_record::TestCommand;
use etio_runs::{Runs, TestRun};

use crate::error::{Result, WhyError};
use crate::history::{self, Heat, Timeline, Watched};
use crate::inquiry::{Finding, Inquiry};
use crate::lab::{Lab, Overlay};
use crate::repeater::Repeater;
use crate::{
    Answer, Cause, FailureSummary, Focus, Hunk, RankedCommit, Tampering, Totals, Verdict, flaky,
};

/// A command with no runner may have to build everything in a checkout, within its time limit.
const WHOLE_COMMAND_FACTOR: u32 = 5;

#[derive(Clone, Debug)]
pub struct Options {
    pub focus: Focus,
    /// A revision where the tests passed. Nothing older is tried.
    pub good: Option<String>,
    /// A shell command to run in each checkout before the tests.
    pub setup: Option<String>,
    /// Whether to go on from the ranking of commits to experiments.
    pub confirms: bool,
    /// How many more times failing tests run, to tell the flaky ones.
    pub reruns: usize,
    /// Further groups of failures are ranked, but get no experiments.
    pub most_causes: usize,
    /// With no pass among this many revisions, a test counts as one that never passed.
    pub most_revisions: usize,
    /// Runs for narrowing one culprit.
    pub most_hunk_trials: usize,
    /// Suspect lines at which small changes are tried, for each group of failures.
    pub most_lines: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            focus: Focus::default(),
            good: None,
            setup: None,
            confirms: true,
            reruns: 2,
            most_causes: 10,
            most_revisions: 32,
            most_hunk_trials: 64,
            most_lines: Tampering::DEFAULT_MOST_LINES,
        }
    }
}

/// Finds out why the command's tests fail. Without a work tree, functions are still ranked.
pub fn why(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<Answer> {
    let mut command = command.clone();
    command.may_go_unrecorded = true;
    let good = match (&options.good, &tree) {
        (Some(good), Ok(tree)) => Some(tree.resolve(good)?),
        _ => None,
    };
    // Before the tests run, so that what they write is not taken for an uncommitted change.
    let mut scratch = tree.and_then(|tree| Scratch::of(&tree));
    let mut recording = command.record(watcher)?;
    command.removes_stale_caches = options.setup.is_none() && !recording.may_be_compiled();
    if recording.has_no_runner() && !command.is_timeout_given {
        let today = Duration::from_millis(recording.runs.tests[0].milliseconds);
        command.timeout = (command.timeout + today) * WHOLE_COMMAND_FACTOR;
    }
    if let Ok(fresh) = scratch {
        let (focus, setup) = (&options.focus, options.setup.as_deref());
        let most_lines = if options.confirms { options.most_lines } else { 0 };
        let tampering = Tampering { focus, most_lines, setup };
        scratch = Ok(tampering.run_in(fresh, &command, &mut recording, watcher)?);
    }
    let runs = &recording.runs;
    let mut warnings = runs.warnings.clone();
    let failing = options.focus.failing(runs, &mut warnings)?;
    let answer = Answer {
        totals: Totals::of(runs),
        failures: vec![],
        warnings,
        is_complete: recording.is_whole,
    };
    if failing.is_empty() {
        return Ok(answer);
    }

    let mut repeater = Repeater::new(&command, &recording, watcher);
    let (steady, flaky) = flaky::set_apart(failing, options.reruns, &mut repeater)?;
    let locator = Locator::new(runs, options.focus.ranking.clone());
    let mut case = Case { runs, locator, options, good, answer };
    let groups = case.locator.groups(&steady);
    let history = scratch.map_err(WhyError::from).and_then(|scratch| {
        let lab = Lab::new(scratch, repeater, options.setup.as_deref());
        watcher.stage("Reading the history");
        let watched = Watched(runs.files.iter().map(|file| file.path.clone().into()).collect());
        let (today, bounds) = (lab.scratch.today().id, Vec::from_iter(good));
        let timeline = Timeline::read(&lab, today, &bounds, Overlay::TestsAndUntracked, watched)?;
        Ok((lab, timeline))
    });
    watcher.check()?;
    match history {
        Ok((mut lab, timeline)) => case.inquire(groups.into(), &mut lab, &timeline)?,
        Err(error) => {
            let warning = format!("no commit can be named: {error}");
            let note = format!("No commit can be named: {error}.");
            case.answer.warnings.push(warning);
            for group in groups {
                case.close(
                    Finding::new(&group, Verdict::Unconfirmed, Some(note.clone())),
                    vec![],
                    0,
                );
            }
        }
    }
    for group in case.locator.groups(&flaky) {
        let note = "It passed when only the failing tests ran again. So it fails by chance, or \
                    because of a test that runs before it.";
        case.close(Finding::new(&group, Verdict::Flaky, Some(note.to_owned())), vec![], 0);
    }
    Ok(case.answer)
}

struct Case<'a> {
    runs: &'a Runs,
    locator: Locator<'a>,
    options: &'a Options,
    good: Option<Id>,
    answer: Answer,
}

impl<'a> Case<'a> {
    /// A finding may take tests from later groups, and leave some of its own for another inquiry.
    fn inquire(
        &mut self,
        mut groups: VecDeque<Vec<&'a TestRun>>,
        lab: &mut Lab<'a>,
        timeline: &Timeline,
    ) -> Result<()> {
        if timeline.floor.is_boundary {
            let warning = "this clone is shallow, so older commits are out of sight; \
                           `git fetch --unshallow` brings them";
            self.answer.warnings.push(warning.to_owned());
        }
        while let Some(group) = groups.pop_front() {
            let heat = Heat::of(&group, self.runs, &self.locator);
            let others: Vec<_> = groups.iter().flatten().copied().collect();
            let mut inquiry = Inquiry {
                lab,
                options: self.options,
                group: &group,
                others: &others,
                heat: &heat,
                tried: vec![],
            };
            let unconfirmed = |note| Finding::new(&group, Verdict::Unconfirmed, Some(note));
            let most = self.options.most_causes;
            let finding = if !self.options.confirms {
                unconfirmed("Without --no-confirm, experiments settle the commit.".to_owned())
            } else if self.answer.failures.len() >= most {
                let causes = counted(most, "cause");
                unconfirmed(format!(
                    "Experiments stop after {causes}; see --test and --max-causes."
                ))
            } else {
                let finding = inquiry.conduct(timeline, self.good);
                // Ctrl-C also reaches git, whose failure is then no news.
                inquiry.lab.repeater.watcher.check()?;
                finding.unwrap_or_else(|error| {
                    self.answer.is_complete = false;
                    self.answer.warnings.push(format!("{}: {error}", group[0].id));
                    unconfirmed(format!("The experiments broke off: {error}."))
                })
            };
            let search_runs = inquiry.tried.len();
            let explained: HashSet<_> = finding.tests.iter().map(|test| &test.id).collect();
            groups.push_front(group[1..].to_vec());
            groups.iter_mut().for_each(|group| group.retain(|test| !explained.contains(&test.id)));
            groups.retain(|group| !group.is_empty());
            self.close(finding, history::rank(lab, timeline, &heat)?, search_runs);
        }
        Ok(())
    }

    fn close(&mut self, finding: Finding, commits: Vec<RankedCommit>, search_runs: usize) {
        let Finding { tests, verdict, culprit, test_changed_by, notes } = finding;
        let mut suspects = self.locator.suspects(&tests);
        culprit.iter().for_each(|culprit| promote(&mut suspects, &culprit.hunks));
        self.answer.failures.push(Cause {
            tests: tests.iter().map(|test| test.id.clone()).collect(),
            failure: FailureSummary::of(tests[0], self.runs),
            verdict,
            culprit,
            test_changed_by,
            notes,
            needs_tests: Vec::new(),
            search_runs,
            suspects,
            commits,
        });
    }
}

/// An experiment outweighs any statistics, so the functions of the culprit's hunks go first.
fn promote(suspects: &mut [Suspect], hunks: &[Hunk]) {
    let best = suspects.first().map_or(0.0, |suspect| suspect.score);
    for suspect in suspects.iter_mut() {
        let is_its = |hunk: &Hunk| {
            let file = hunk.today.as_ref().map_or(&hunk.file, |place| &place.file);
            *file == suspect.file && hunk.function.as_ref() == Some(&suspect.function)
        };
        if hunks.iter().any(is_its) {
            suspect.score += best;
            suspect.evidence.push(Evidence::new("culprit", "changed by the culprit".to_owned()));
        }
    }
    etio_core::rank(suspects);
}
