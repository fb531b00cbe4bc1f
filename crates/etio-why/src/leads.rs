//! Uses coverage or a call graph to propose the commits that introduced the bug behind a fix.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use etio_callgraph::CallGraph;
use etio_core::{Watcher, counted};
use etio_git::{Commit, Id, Repository};
use etio_locate::Locator;
use etio_origin::{Candidate, Fix, Reason};
use etio_runs::{Outcome, Runs, Span, TestCode, TestRun};
use etio_text::LineDiff;

use crate::call_graph_index::CallGraphIndex;
use crate::error::{Result, WhyError};
use crate::history::{FileDiff, HistorySource, Suspiciousness, Timeline, commit_shares};
use crate::state::Overlay;

/// The total confidence that each kind of evidence distributes among the commits.
const RUNS_CONFIDENCE: f64 = 0.4;
const GRAPH_CONFIDENCE: f64 = 0.15;
/// A method passes its suspiciousness on to its callers and callees, scaled by this factor.
const DECAY_PER_CALL: f64 = 0.7;
const MAX_CALL_DISTANCE: usize = 2;

/// Evidence about the code that was involved in a bug.
pub enum Clue {
    /// Runs in which the bug's tests fail, or runs in which the tests that the fix added pass.
    Runs(Box<Runs>),
    /// The call graph of the code before the fix.
    Graph(CallGraph),
}

/// Returns the candidate commits to put in [`Fix::leads`].
pub fn leads(
    fix: &Fix,
    clue: &Clue,
    repository: &Repository,
    watcher: &dyn Watcher,
) -> Result<Vec<Candidate>> {
    let Some([parent, fix]) = fix.ends(repository)? else { return Ok(Vec::new()) };
    watcher.stage("Reading the history");
    let test_code = match clue {
        Clue::Runs(runs) => TestCode::of(runs),
        Clue::Graph(_) => TestCode::around([]),
    };
    let state = PreFixState { repository, watcher, parent, fix, test_code };
    let (suspiciousness, trust, kind, description) = match clue {
        Clue::Runs(runs) => {
            let runs = state.with_only_the_bugs_tests_failing(runs)?;
            let failing = Vec::from_iter(runs.failing());
            let description = match failing.len() - 1 {
                0 => format!("that {} ran", failing[0].id),
                more => format!("that {} or {} ran", failing[0].id, counted(more, "other test")),
            };
            (state.suspiciousness_from_runs(&runs)?, RUNS_CONFIDENCE, "runs", description)
        }
        Clue::Graph(graph) => {
            let description = "within two calls of the fix".to_owned();
            (state.suspiciousness_from_graph(graph)?, GRAPH_CONFIDENCE, "callgraph", description)
        }
    };
    let timeline =
        Timeline::read(&state, state.parent.id, &[], Overlay::Tests, suspiciousness.watched())?;
    watcher.check()?;
    let mut leads = Vec::new();
    for (commit, share) in commit_shares(&state, &timeline, &suspiciousness)? {
        let files = state.suspicious_files(&commit, &suspiciousness)?;
        if let Some(file) = files.first() {
            let reasons =
                vec![Reason::new(kind, format!("it changed code in {file} {description}"))];
            leads.push(Candidate { files, reasons, ..Candidate::new(&commit, trust * share) });
        }
    }
    Ok(leads)
}

/// The project just before the fix.
struct PreFixState<'a> {
    repository: &'a Repository,
    watcher: &'a dyn Watcher,
    parent: Commit,
    fix: Commit,
    test_code: TestCode,
}

impl HistorySource for PreFixState<'_> {
    fn repository(&self) -> &Repository {
        self.repository
    }

    fn watcher(&self) -> &dyn Watcher {
        self.watcher
    }

    fn newest_tree(&self) -> Id {
        self.parent.tree
    }

    fn matters(&self, path: &Path, _: Id, _: Overlay) -> bool {
        !self.test_code.contains(&path.to_string_lossy())
    }
}

impl PreFixState<'_> {
    fn suspiciousness_from_runs(&self, runs: &Runs) -> Result<Suspiciousness> {
        let failing = Vec::from_iter(runs.failing());
        let mut suspiciousness =
            Suspiciousness::of(&failing, runs, &Locator::new(runs, Default::default()));
        let edits = runs.files.iter().zip(0..).filter_map(|(file, number)| {
            let (old, new) = self.both_texts(runs, number);
            Some(FileDiff::between(file.path.as_ref(), &old?, &new?))
        });
        let edits = Vec::from_iter(edits);
        let is_test_code = |path: &Path| self.test_code.contains(&path.to_string_lossy());
        if edits.iter().flat_map(FileDiff::paths).all(is_test_code) {
            return Err(WhyError::NoLeads(
                "the runs cover no code that exists in the fix's parent",
            ));
        }
        suspiciousness.step_back(&edits);
        Ok(suspiciousness)
    }

    /// The text of a file before the fix, and its text when the runs were recorded.
    fn both_texts(&self, runs: &Runs, file: u32) -> (Option<Vec<u8>>, Option<Vec<u8>>) {
        let file = runs.file(file);
        let repository = self.repository;
        let recorded = runs.commit.as_ref().and_then(|it| repository.resolve(it).ok());
        let new = (file.text.clone().map(String::into_bytes))
            .or_else(|| repository.file_at(recorded.unwrap_or(self.fix.id), &file.path));
        (repository.file_at(self.parent.id, &file.path), new)
    }

    /// Marks the tests that show the bug as failed, and all other failures as skipped. In runs from
    /// before the fix, the bug's tests are among those that fail. In runs from after the fix, they
    /// pass, and are recognized because the fix wrote them.
    fn with_only_the_bugs_tests_failing(&self, runs: &Runs) -> Result<Runs> {
        let changes = self.repository.changes_without_renames(self.parent.tree, self.fix.tree)?;
        let mut written = HashMap::new();
        let mut is_unfixed = false;
        for (number, file) in (0..).zip(&runs.files) {
            if changes.iter().any(|change| change.path() == Path::new(&file.path)) {
                let (old, new) = self.both_texts(runs, number);
                let old = old.unwrap_or_default();
                let new = new.unwrap_or_default();
                is_unfixed |= old == new && !self.test_code.contains(&file.path);
                written.insert(number, LineDiff::new(&old, &new).hunks().to_vec());
            }
        }
        let is_written = |test: &&TestRun| {
            test.definition.is_some_and(|Span { file, first, last }| {
                let mut hunks = written.get(&file).into_iter().flatten();
                hunks.any(|hunk| hunk.new.start < last as usize && hunk.new.end >= first as usize)
            })
        };
        let choices: [Vec<&TestRun>; 3] = [
            runs.failing().filter(is_written).collect(),
            runs.passing().filter(is_written).filter(|_| !is_unfixed).collect(),
            runs.failing().collect(),
        ];
        let chosen = choices.into_iter().find(|tests| !tests.is_empty());
        let chosen = chosen.ok_or(WhyError::NoLeads(
            "no test fails in the runs, and the fix adds or changes none of the tests that pass",
        ))?;
        let chosen = HashSet::<_>::from_iter(chosen.iter().map(|it| &it.id));
        let mut runs = runs.clone();
        for test in &mut runs.tests {
            if chosen.contains(&test.id) {
                test.outcome = Outcome::Failed;
            } else if test.outcome.is_failure() {
                test.outcome = Outcome::Skipped;
            }
        }
        Ok(runs)
    }

    /// Scores the methods near the fix in the call graph. The fixed files are left out, because
    /// blame knows more about them.
    fn suspiciousness_from_graph(&self, graph: &CallGraph) -> Result<Suspiciousness> {
        let index = CallGraphIndex::new(graph, self.repository, self.parent.tree)?;
        let mut scores: HashMap<&str, f64> = HashMap::new();
        let changes = self.repository.changes(self.parent.tree, self.fix.tree)?;
        for change in &changes {
            let Some(file) = &change.old else { continue };
            let (old, new) = self.repository.contents(change)?;
            for hunk in LineDiff::new(&old, &new).hunks() {
                // Include one line on each side, so that a hunk which only adds lines finds its
                // method.
                let lines = hunk.old.start as u32..=hunk.old.end as u32 + 1;
                scores
                    .extend(index.methods_at(&file.path, lines).iter().map(|it| (&*it.name, 1.0)));
            }
        }
        if scores.is_empty() {
            return Err(WhyError::NoLeads("the fix changes no method of the call graph"));
        }
        let mut neighbours: HashMap<&str, Vec<&str>> = HashMap::new();
        for edge in index.calls() {
            neighbours.entry(&edge.from).or_default().push(&edge.to);
            neighbours.entry(&edge.to).or_default().push(&edge.from);
        }
        for _ in 0..MAX_CALL_DISTANCE {
            for (method, score) in scores.clone() {
                let near = neighbours.get(method).map_or(&[][..], |it| it);
                for &other in near {
                    let known = scores.entry(other).or_default();
                    *known = known.max(score * DECAY_PER_CALL / (near.len() as f64).sqrt());
                }
            }
        }
        Ok(Suspiciousness::from_ranges(scores.into_iter().filter_map(|(name, score)| {
            let (path, lines) = index.place(graph.method(name)?)?;
            let is_fixed = changes.iter().flat_map(|it| &it.old).any(|it| it.path == path);
            (!is_fixed).then_some((path, lines, score))
        })))
    }

    /// The files in which the commit changed a suspicious line, the most suspicious first.
    fn suspicious_files(
        &self,
        commit: &Commit,
        suspiciousness: &Suspiciousness,
    ) -> Result<Vec<String>> {
        let Some(&parent) = commit.parents.first() else { return Ok(Vec::new()) };
        let suspiciousness = suspiciousness.at(self, commit.id)?;
        let older = self.repository.commit(parent)?.tree;
        let mut files = Vec::new();
        for edit in suspiciousness.watched().step_back(self, commit.tree, older)? {
            let Some(path) =
                edit.new.as_ref().filter(|it| self.matters(it, commit.id, Overlay::Tests))
            else {
                continue;
            };
            let scores = edit
                .hunks
                .iter()
                .filter_map(|it| suspiciousness.of_suspicious_hunk(path, &it.hunk));
            files.extend(
                scores.reduce(f64::max).map(|it| (it, path.to_string_lossy().into_owned())),
            );
        }
        files.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(files.into_iter().map(|it| it.1).collect())
    }
}
