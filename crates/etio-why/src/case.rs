//! From a test command to an answer: record, sort the failures, and inquire into each group.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use etio_core::{Watcher, counted};
use etio_git::{GitError, Id, WorkTree};
use etio_locate::Locator;
use etio_record::{Recording, TestCommand};
use etio_runs::TestRun;

use crate::closing::Closer;
use crate::error::{Result, WhyError};
use crate::first_run::{MaybeTestbed, first_run};
use crate::fitting::Fitter;
use crate::history::{self, Heat, Timeline, Watched};
use crate::inquiry::{Finding, Inquiry};
use crate::lab::{Lab, Overlay};
use crate::memory::Memory;
use crate::repeater::Repeater;
use crate::tampering::Tampering;
use crate::testbed::Testbed;
use crate::{Answer, Cause, Options, Totals, Verdict, flaky};

/// How many revisions back a leading test should exist, in order of preference.
const TEST_AGES: [usize; 4] = [64, 16, 4, 1];
/// A command with no runner may have to build everything in a checkout, within its time limit.
const WHOLE_COMMAND_FACTOR: u32 = 5;
/// A larger ignored file is told from another by its size.
const LARGEST_HASHED: u64 = 1 << 20;

/// Finds out why the command's tests fail. Without a work tree, functions are still ranked.
pub fn why(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<Answer> {
    let mut command = command.clone();
    let deadline = options.budget.map(|budget| Instant::now() + budget);
    let good = match (&options.good, &tree) {
        (Some(good), Ok(tree)) => Some(tree.resolve(good)?),
        _ => None,
    };
    let (mut recording, mut testbed) = record_for_inquiry(&mut command, tree, options, watcher)?;
    if let Ok(fresh) = testbed {
        let (focus, setup) = (&options.focus, options.setup.as_deref());
        // A budget is better spent on the commit.
        let most_lines =
            if options.confirms && deadline.is_none() { options.most_lines } else { 0 };
        let tampering = Tampering { focus, most_lines, setup };
        testbed = Ok(tampering.run(fresh, &command, &mut recording, watcher)?);
    }
    let mut memory = Memory::new(deadline, options.secrets.clone());
    if let Some((testbed, folder)) = testbed.as_ref().ok().zip(options.cache.as_ref())
        && options.confirms
        && recording.runs.failing().next().is_some()
    {
        let circumstances = circumstances(&command, &recording, testbed, options);
        if let Err(error) = memory.open(folder, &circumstances, &mut recording.circumstances.seeds)
        {
            recording
                .runs
                .warnings
                .push(format!("verdicts cannot be kept in {}: {error}", folder.display()));
        }
    }
    explain(&command, &recording, testbed, memory, good, options, watcher)
}

/// Records the command's tests, and tries small changes at the suspect lines of those that fail.
pub fn record(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<Recording> {
    if options.most_lines == 0 && command.report.is_none() {
        return Ok(command.record(watcher)?);
    }
    let (mut recording, testbed) = first_run(command, tree, options, watcher)?;
    let tampering =
        Tampering { focus: &options.focus, most_lines: options.most_lines, setup: None };
    match testbed {
        Ok(testbed) => drop(tampering.run(testbed, command, &mut recording, watcher)?),
        // Ranking needs no repository, so its absence is nothing to warn of.
        Err(error) => watcher.detail(&format!("no experiments on lines: {error}")),
    }
    Ok(recording)
}

/// Runs the command as it is, and suits it to what that shows.
pub(crate) fn record_for_inquiry(
    command: &mut TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<(Recording, MaybeTestbed)> {
    command.may_go_unrecorded = true;
    let (recording, testbed) = first_run(command, tree, options, watcher)?;
    if recording.has_no_runner() && !command.is_timeout_given {
        let today = Duration::from_millis(recording.runs.tests[0].milliseconds);
        command.timeout = (command.timeout + today) * WHOLE_COMMAND_FACTOR;
    }
    Ok((recording, testbed))
}

pub(crate) fn explain(
    command: &TestCommand,
    recording: &Recording,
    testbed: MaybeTestbed,
    memory: Memory,
    good: Option<Id>,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<Answer> {
    let runs = &recording.runs;
    let mut warnings = runs.warnings.clone();
    let failing = options.focus.failing(runs, &mut warnings)?;
    let answer = Answer {
        totals: Totals::of(runs),
        failures: vec![],
        warnings,
        is_complete: recording.is_whole,
        sandbox: None,
    };
    if failing.is_empty() {
        return Ok(answer);
    }

    let mut lab = testbed.map_err(WhyError::from).map(|testbed| {
        let setup = options.setup.as_deref().filter(|_| options.confirms);
        Lab::new(testbed, Repeater::new(command, recording, watcher), setup)
    });
    // Under a budget only runs that are remembered count, or no call would get further.
    let reruns = if options.budget.is_some() && options.confirms { 0 } else { options.reruns };
    let (steady, unsteady) = match &mut lab {
        Ok(lab) => flaky::set_apart(failing, reruns, lab)?,
        Err(_) => (failing, Vec::new()),
    };
    let locator = Locator::new(runs, options.focus.ranking.clone());
    let groups = [locator.groups(&steady), locator.groups(&unsteady)].concat();
    let unsteady = unsteady.iter().map(|test| &*test.id).collect();
    let closer = Closer::new(command, recording, &locator, options, watcher);
    let mut case = Case { closer, options, good, unsteady, answer };
    let history = lab.and_then(|lab| {
        *lab.memory() = memory;
        watcher.stage("Reading the history");
        let watched = Watched(runs.files.iter().map(|file| file.path.clone().into()).collect());
        let (today, bounds) = (lab.testbed.scratch.today().id, Vec::from_iter(good));
        let timeline = Timeline::read(&lab, today, &bounds, Overlay::TestsAndUntracked, watched)?;
        Ok((lab, timeline))
    });
    watcher.check()?;
    match history {
        Ok((mut lab, timeline)) => {
            case.inquire(groups.into(), &mut lab, &timeline)?;
            case.answer.sandbox = lab.testbed.tier();
            let obstacle = lab.testbed.obstacle();
            case.answer.warnings.extend(obstacle.map(|obstacle| {
                format!(
                    "experiments ran in a copy at another path, and not in namespaces: {obstacle}"
                )
            }));
        }
        Err(error) => {
            let warning = format!("no commit can be named: {error}");
            let note = format!("No commit can be named: {error}.");
            case.answer.warnings.push(warning);
            for group in groups {
                let finding = case.untried(&group, note.clone());
                case.answer.failures.push(case.closer.cause(
                    finding,
                    None,
                    &mut case.answer.warnings,
                )?);
            }
        }
    }
    Ok(case.answer)
}

/// A text that changes with whatever could change a verdict, but for the tracked files.
fn circumstances(
    command: &TestCommand,
    recording: &Recording,
    testbed: &Testbed,
    options: &Options,
) -> String {
    let stamp = |path: &PathBuf| {
        // What the shell has just opened for etio's output is no input.
        let file = path.metadata().ok().filter(|file| file.len() > 0)?;
        let is_input = !options.own_files.iter().any(|it| path.starts_with(it));
        let content = || Id::of_content(&std::fs::read(path).ok()?);
        is_input.then(|| (path.clone(), file.len(), (file.len() <= LARGEST_HASHED).then(content)))
    };
    let stamps = Vec::from_iter(testbed.initial_state.inputs().iter().filter_map(stamp));
    format!("{:?}", (command.fingerprint(recording), &options.setup, &options.sandbox, stamps))
}

/// A new test often calls new code, and then compiles at no revision that could tell anything.
fn lead_with_an_old_test(group: &mut [&TestRun], lab: &Lab, timeline: &Timeline) -> Result<()> {
    let (runs, test_code) = (&lab.repeater.recording.runs, &lab.repeater.test_code);
    for age in TEST_AGES {
        let fitter = Fitter {
            scratch: &lab.testbed.scratch,
            runs,
            test_code,
            needed: &[],
            companions: group,
        };
        let old = fitter.companions_at(timeline.revision(age.min(timeline.floor_number())))?;
        if let Some(at) = old.first().and_then(|old| group.iter().position(|it| it.id == old.id)) {
            group[..=at].rotate_right(1);
            break;
        }
    }
    Ok(())
}

struct Case<'a> {
    closer: Closer<'a>,
    options: &'a Options,
    good: Option<Id>,
    /// The tests that passed when only the failing ones ran again.
    unsteady: HashSet<&'a str>,
    answer: Answer,
}

impl<'a> Case<'a> {
    /// For a group that gets no experiments.
    fn untried(&self, group: &[&'a TestRun], reason: String) -> Finding<'a> {
        if !self.unsteady.contains(&*group[0].id) {
            return Finding::new(group, Verdict::Unconfirmed, Some(reason));
        }
        let note = "It passed when only the failing tests ran again. So it fails by chance, or \
                    because of a test that runs before it.";
        let mut finding = Finding::new(group, Verdict::Flaky, Some(note.to_owned()));
        finding.notes.push(reason);
        finding
    }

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
        while let Some(mut group) = groups.pop_front() {
            if lab.is_compiled() && group.len() > 1 {
                lead_with_an_old_test(&mut group, lab, timeline)?;
            }
            let heat = Heat::of(&group, &lab.repeater.recording.runs, self.closer.locator);
            let is_unsteady = self.unsteady.contains(&*group[0].id);
            let mut others: Vec<_> = groups.iter().flatten().copied().collect();
            others.retain(|test| self.unsteady.contains(&*test.id) == is_unsteady);
            let mut inquiry = Inquiry {
                lab,
                options: self.options,
                group: &group,
                others: &others,
                heat: &heat,
                tried: vec![],
                sides: vec![],
                is_unsteady,
                chance: None,
                attempt: 0,
                open: None,
            };
            let most = self.options.most_causes;
            let finding = if !self.options.confirms {
                self.untried(
                    &group,
                    "Without --no-confirm, experiments settle the commit.".to_owned(),
                )
            } else if let Err(error) = inquiry.lab.testbed.sandbox() {
                let warning = error.to_string();
                if !self.answer.warnings.contains(&warning) {
                    self.answer.warnings.push(warning);
                }
                self.untried(&group, format!("The commits are only ranked: {error}."))
            } else if self.answer.failures.len() >= most {
                let causes = counted(most, "cause");
                self.untried(
                    &group,
                    format!("Experiments stop after {causes}; see --test and --max-causes."),
                )
            } else {
                let finding = inquiry.conduct(timeline, self.good);
                // Ctrl-C also reaches git, whose failure is then no news.
                inquiry.lab.repeater.watcher.check()?;
                finding.unwrap_or_else(|error| {
                    self.answer.is_complete = false;
                    self.answer.warnings.push(format!("{}: {error}", group[0].id));
                    self.untried(&group, format!("The experiments broke off: {error}."))
                })
            };
            let (search_runs, history) = (inquiry.tried.len(), inquiry.milestones()?);
            let open = inquiry.open.filter(|_| finding.verdict == Verdict::Unconfirmed);
            let explained: HashSet<_> = finding.tests.iter().map(|test| &test.id).collect();
            groups.push_front(group[1..].to_vec());
            groups.iter_mut().for_each(|group| group.retain(|test| !explained.contains(&test.id)));
            groups.retain(|group| !group.is_empty());
            let commits = if finding.is_of_a_copy {
                Vec::new()
            } else {
                history::rank(lab, timeline, &heat, open.as_deref())?
            };
            let cause = self.closer.cause(
                finding,
                Some(&lab.testbed.scratch),
                &mut self.answer.warnings,
            )?;
            self.answer.failures.push(Cause { search_runs, history, commits, ..cause });
        }
        Ok(())
    }
}
