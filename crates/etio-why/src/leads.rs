//! The commits that runs or a call graph point to, as evidence on a fix's origin.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use etio_callgraph::CallGraph;
use etio_core::{Watcher, counted};
use etio_git::{Commit, Id, Repository};
use etio_locate::Locator;
use etio_origin::{Candidate, Fix, Reason};
use etio_runs::{Outcome, Runs, Span, TestCode, TestRun};
use etio_text::LineDiff;

use crate::atlas::Atlas;
use crate::error::{Result, WhyError};
use crate::history::{self, Edit, Heat, HistorySource, Overlay, Timeline};

/// The share of all confidence that each kind of evidence deals out.
const TRUST_IN_RUNS: f64 = 0.4;
const TRUST_IN_GRAPH: f64 = 0.15;
/// A method's heat is shared among its callers and callees, each time with this loss.
const FADING: f64 = 0.7;
const HOPS: usize = 2;

pub enum Clue {
    /// In which the bug's tests fail, or else those that the fix wrote pass.
    Runs(Box<Runs>),
    /// Of the code before the fix.
    Graph(CallGraph),
}

/// What to put in [`Fix::leads`].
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
    let eve = Eve { repository, watcher, parent, fix, test_code };
    let (heat, trust, kind, words) = match clue {
        Clue::Runs(runs) => {
            let runs = eve.with_only_the_bugs_tests_failing(runs)?;
            let failing = Vec::from_iter(runs.failing());
            let words = match failing.len() - 1 {
                0 => format!("that {} ran", failing[0].id),
                more => format!("that {} or {} ran", failing[0].id, counted(more, "other test")),
            };
            (eve.heat_of_runs(&runs)?, TRUST_IN_RUNS, "runs", words)
        }
        Clue::Graph(graph) => {
            let words = "within two calls of the fix".to_owned();
            (eve.heat_of_graph(graph)?, TRUST_IN_GRAPH, "callgraph", words)
        }
    };
    let timeline = Timeline::read(&eve, eve.parent.id, &[], Overlay::Tests, heat.watched())?;
    watcher.check()?;
    let mut leads = Vec::new();
    for (commit, share) in history::shares(&eve, &timeline, &heat)? {
        let files = eve.warm_files(&commit, &heat)?;
        if let Some(file) = files.first() {
            let reasons = vec![Reason::new(kind, format!("it changed code in {file} {words}"))];
            leads.push(Candidate { files, reasons, ..Candidate::new(&commit, trust * share) });
        }
    }
    Ok(leads)
}

/// The project on the day before the fix.
struct Eve<'a> {
    repository: &'a Repository,
    watcher: &'a dyn Watcher,
    parent: Commit,
    fix: Commit,
    test_code: TestCode,
}

impl HistorySource for Eve<'_> {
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

impl Eve<'_> {
    fn heat_of_runs(&self, runs: &Runs) -> Result<Heat> {
        let failing = Vec::from_iter(runs.failing());
        let mut heat = Heat::of(&failing, runs, &Locator::new(runs, Default::default()));
        let edits = runs.files.iter().zip(0..).filter_map(|(file, number)| {
            let (old, new) = self.both_texts(runs, number);
            Some(Edit::between(file.path.as_ref(), &old?, &new?))
        });
        let edits = Vec::from_iter(edits);
        if edits
            .iter()
            .flat_map(Edit::paths)
            .all(|it| self.test_code.contains(&it.to_string_lossy()))
        {
            return Err(WhyError::NoLeads("the runs hold no code that the fix's parent has"));
        }
        heat.step_back(&edits);
        Ok(heat)
    }

    /// A file before the fix, and as it was recorded.
    fn both_texts(&self, runs: &Runs, file: u32) -> (Option<Vec<u8>>, Option<Vec<u8>>) {
        let (file, repository) = (runs.file(file), self.repository);
        let recorded = runs.commit.as_ref().and_then(|it| repository.resolve(it).ok());
        let new = (file.text.clone().map(String::into_bytes))
            .or_else(|| repository.file_at(recorded.unwrap_or(self.fix.id), &file.path));
        (repository.file_at(self.parent.id, &file.path), new)
    }

    /// Before the fix they are among those that fail. After it they pass, and are those that it wrote.
    fn with_only_the_bugs_tests_failing(&self, runs: &Runs) -> Result<Runs> {
        let changes = self.repository.changes_without_renames(self.parent.tree, self.fix.tree)?;
        let (mut written, mut is_unfixed) = (HashMap::new(), false);
        for (number, file) in (0..).zip(&runs.files) {
            if changes.iter().any(|change| change.path() == Path::new(&file.path)) {
                let (old, new) = self.both_texts(runs, number);
                let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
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
            "no test fails in the runs, and the fix mends none of them",
        ))?;
        let (chosen, mut runs) =
            (HashSet::<_>::from_iter(chosen.iter().map(|it| &it.id)), runs.clone());
        for test in &mut runs.tests {
            if chosen.contains(&test.id) {
                test.outcome = Outcome::Failed;
            } else if test.outcome.is_failure() {
                test.outcome = Outcome::Skipped;
            }
        }
        Ok(runs)
    }

    /// Only in other files than the fixed ones, where it knows less than blame does.
    fn heat_of_graph(&self, graph: &CallGraph) -> Result<Heat> {
        let atlas = Atlas::new(graph, self.repository, self.parent.tree)?;
        let mut degrees: HashMap<&str, f64> = HashMap::new();
        let changes = self.repository.changes(self.parent.tree, self.fix.tree)?;
        for change in &changes {
            let Some(file) = &change.old else { continue };
            let (old, new) = self.repository.contents(change)?;
            for hunk in LineDiff::new(&old, &new).hunks() {
                // With a neighbour on each side, for lines that are only added.
                let lines = hunk.old.start as u32..=hunk.old.end as u32 + 1;
                degrees
                    .extend(atlas.methods_at(&file.path, lines).iter().map(|it| (&*it.name, 1.0)));
            }
        }
        if degrees.is_empty() {
            return Err(WhyError::NoLeads("the fix changes no method of the call graph"));
        }
        let mut neighbours: HashMap<&str, Vec<&str>> = HashMap::new();
        for edge in atlas.calls() {
            neighbours.entry(&edge.from).or_default().push(&edge.to);
            neighbours.entry(&edge.to).or_default().push(&edge.from);
        }
        for _ in 0..HOPS {
            for (method, degree) in degrees.clone() {
                let near = neighbours.get(method).map_or(&[][..], |it| it);
                for &other in near {
                    let known = degrees.entry(other).or_default();
                    *known = known.max(degree * FADING / (near.len() as f64).sqrt());
                }
            }
        }
        Ok(Heat::spread(degrees.into_iter().filter_map(|(name, degree)| {
            let (path, lines) = atlas.place(graph.method(name)?)?;
            let is_fixed = changes.iter().flat_map(|it| &it.old).any(|it| it.path == path);
            (!is_fixed).then_some((path, lines, degree))
        })))
    }

    /// Those in which the commit changed a warm line, the warmest first.
    fn warm_files(&self, commit: &Commit, heat: &Heat) -> Result<Vec<String>> {
        let Some(&parent) = commit.parents.first() else { return Ok(Vec::new()) };
        let (heat, older) = (heat.at(self, commit.id)?, self.repository.commit(parent)?.tree);
        let mut files = Vec::new();
        for edit in heat.watched().step_back(self, commit.tree, older)? {
            let Some(path) =
                edit.new.as_ref().filter(|it| self.matters(it, commit.id, Overlay::Tests))
            else {
                continue;
            };
            let degrees = edit.hunks.iter().filter_map(|it| heat.of_warm_hunk(path, &it.hunk));
            files.extend(
                degrees.reduce(f64::max).map(|it| (it, path.to_string_lossy().into_owned())),
            );
        }
        files.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(files.into_iter().map(|it| it.1).collect())
    }
}
