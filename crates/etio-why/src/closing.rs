//! From a finding to a whole cause, with what the other engines can add.

use etio_callgraph::CallGraph;
use etio_core::{Evidence, Suspect, Watcher};
use etio_git::Scratch;
use etio_isolate::{Request, SuspectLine};
use etio_locate::Locator;
use etio_record::{Recording, TestCommand};
use etio_runs::{Outcome, TestRun};

use crate::error::Result;
use crate::inquiry::Finding;
use crate::{Cause, Exhibits, FailureSummary, Hunk, Isolating, Options, callers, instructions};

const UNFIT_TO_ISOLATE: &str = "that takes a native program that can run this test alone, and a passing test in that same program";

pub(crate) struct Closer<'a> {
    command: &'a TestCommand,
    recording: &'a Recording,
    pub(crate) locator: &'a Locator<'a>,
    options: &'a Options,
    watcher: &'a dyn Watcher,
    /// Known from the first culprit on. It is tried once.
    graph: Option<Option<CallGraph>>,
    closed: usize,
}

impl<'a> Closer<'a> {
    pub(crate) fn new(
        command: &'a TestCommand,
        recording: &'a Recording,
        locator: &'a Locator<'a>,
        options: &'a Options,
        watcher: &'a dyn Watcher,
    ) -> Self {
        Self { command, recording, locator, options, watcher, graph: None, closed: 0 }
    }

    /// All but what the search of the history knows.
    pub(crate) fn cause(
        &mut self,
        finding: Finding,
        scratch: Option<&Scratch>,
        warnings: &mut Vec<String>,
    ) -> Result<Cause> {
        let Finding { tests, verdict, mut culprit, test_changed_by, mut notes, .. } = finding;
        let (runs, mut suspects) = (&self.recording.runs, self.locator.suspects(&tests));
        let lines = self.isolate(tests[0], &mut notes, warnings)?;
        self.closed += 1;
        let cure = lines.first().filter(|it| it.outcome == Some(etio_isolate::Outcome::Success));
        if let Some(SuspectLine { suspect: at, .. }) = cure {
            let function = runs.function_at(&at.file, at.line).map(|it| &it.name);
            let evidence = Evidence::new(
                "instruction",
                format!("the test passes with line {} nullified", at.line),
            );
            promote(&mut suspects, &evidence, |it| {
                it.file == at.file && Some(&it.function) == function
            });
        }
        if let Some((culprit, scratch)) = culprit.as_mut().zip(scratch) {
            let evidence = Evidence::new("culprit", "changed by the culprit".to_owned());
            promote(&mut suspects, &evidence, |it| {
                culprit.hunks.iter().any(|hunk| changes(hunk, it))
            });
            if let Some(graph) = self.graph(warnings)? {
                culprit.untested_callers = callers::untested(&culprit.hunks, graph, runs, scratch)?;
            }
        }
        Ok(Cause {
            tests: tests.iter().map(|test| test.id.clone()).collect(),
            failure: FailureSummary::of(tests[0], runs),
            verdict,
            culprit,
            test_changed_by,
            notes,
            needs_tests: finding.needs_tests,
            failure_rate: finding.failure_rate,
            confidence: finding.confidence,
            differences: finding.differences,
            exhibits: Exhibits::of(&suspects, &tests, runs, self.locator),
            suspects,
            instructions: instructions::with_commits(lines, scratch)?,
            search_runs: 0,
            history: Vec::new(),
            commits: Vec::new(),
        })
    }

    fn isolate(
        &self,
        test: &TestRun,
        notes: &mut Vec<String>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<SuspectLine>> {
        let Self { command, recording, options, watcher, .. } = *self;
        let request = || {
            let request = instructions::request(test, command, recording)?;
            Some(Request { sandbox: options.sandbox.clone(), ..request })
        };
        if matches!(options.isolating, Isolating::Offered) && test.outcome == Outcome::Crashed {
            let offer = "With --isolate, etio also finds the instruction that causes the crash.";
            notes.extend(request().map(|_| offer.to_owned()));
        }
        if !matches!(options.isolating, Isolating::Always) || self.closed >= options.most_causes {
            return Ok(Vec::new());
        }
        let isolate = |request| instructions::isolate(&request, command.root(), recording, watcher);
        let problem = match request().map(isolate) {
            None => UNFIT_TO_ISOLATE.to_owned(),
            Some(Err(error)) => error.to_string(),
            Some(Ok((lines, cautions))) => {
                warnings.extend(cautions.iter().map(|it| format!("{}: {it}", test.id)));
                if !lines.is_empty() {
                    return Ok(lines);
                }
                "none outside the tests leads to the failure".to_owned()
            }
        };
        watcher.check()?;
        notes.push(format!("No instruction was isolated: {}.", problem.trim_end_matches('.')));
        Ok(Vec::new())
    }

    fn graph(&mut self, warnings: &mut Vec<String>) -> Result<Option<&CallGraph>> {
        let Self { command, recording, options, watcher, .. } = *self;
        // Of a part of the tests, what none ran says nothing.
        let is_whole = command.report.is_none() && recording.is_whole;
        let is_wanted =
            is_whole && options.budget.is_none() && !recording.circumstances.class_path.is_empty();
        if let Some(jdk) = options.jdk.as_ref().filter(|_| is_wanted && self.graph.is_none()) {
            let graph = callers::graph(recording, jdk, watcher);
            watcher.check()?;
            let graph = graph
                .inspect_err(|it| warnings.push(format!("untested callers cannot be found: {it}")));
            self.graph = Some(graph.ok());
        }
        Ok(self.graph.as_ref().and_then(Option::as_ref))
    }
}

fn changes(hunk: &Hunk, suspect: &Suspect) -> bool {
    let file = hunk.today.as_ref().map_or(&hunk.file, |place| &place.file);
    *file == suspect.file && hunk.function.as_ref() == Some(&suspect.function)
}

/// An experiment outweighs any statistics, so the functions that it points to go first.
fn promote(suspects: &mut [Suspect], evidence: &Evidence, is_meant: impl Fn(&Suspect) -> bool) {
    let best = suspects.first().map_or(0.0, |suspect| suspect.score);
    for suspect in suspects.iter_mut().filter(|it| is_meant(it)) {
        suspect.score += best;
        suspect.evidence.push(evidence.clone());
    }
    etio_core::rank(suspects);
}
