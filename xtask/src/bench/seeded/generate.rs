//! Makes the cases. Only git and the project's own test runner have a say, never etio.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use etio_syntax::{Kind, Language, Tree};
use etio_text::{LineDiff, Purpose};
use fastrand::Rng;

use super::case::{Case, REPOSITORY, Size};
use super::checkout::Checkout;
use super::faults::{self, Fault, FaultKind};
use super::project::{Project, stem};
use crate::run::git;

/// A commit is large if its product code reaches either.
const LARGE: Size = Size { hunks: 10, lines: 100 };
/// How many files of a commit are tried, and how many faults in each.
const MAX_FILES: usize = 2;
const MAX_FAULTS: usize = 10;
const FAULTS_PER_TURN: usize = 2;
const MAX_LATER_COMMITS: usize = 4;

#[derive(Args)]
pub(crate) struct Arguments {
    /// For each project, a TOML file with the keys of `xtask/src/bench/seeded/project.rs`. Its tests
    /// run unconfined, with faults in the code
    #[arg(required = true)]
    projects: Vec<PathBuf>,
    /// Where the cases are stored. A later call resumes with the commits that were not yet tried
    #[arg(long, value_name = "DIRECTORY")]
    cases: PathBuf,
    /// How many cases each project is to have there, each from another commit
    #[arg(long)]
    count: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let rejected = arguments.cases.join(".rejected");
    fs::create_dir_all(&rejected)?;
    for path in &arguments.projects {
        let project = Project::read(path)?;
        let scratch = tempfile::tempdir()?;
        let checkout = Checkout::create(&scratch.path().join(&project.name), &project.repository)?;
        let since = format!("--since={}", project.since);
        let args = ["rev-list", "--min-parents=1", "--max-parents=1", &since, "HEAD"];
        let commits = git(&project.repository, &args)?;
        let mut commits = Vec::from_iter(commits.lines());
        Rng::with_seed(arguments.seed).shuffle(&mut commits);

        let mut kinds = Vec::new();
        for commit in commits {
            if kinds.len() == arguments.count {
                break;
            }
            let name = format!("{}-{commit:.7}", project.name);
            let dir = arguments.cases.join(&name);
            if !Case::is_in(&dir) && !rejected.join(&name).exists() {
                let mut random =
                    Rng::with_seed(arguments.seed ^ u64::from_str_radix(&commit[..16], 16)?);
                let host = Host { project: &project, checkout: &checkout, commit };
                match host.hide_fault(&kinds, &mut random)? {
                    Ok(case) => {
                        println!("{name}: {:?} in {}", case.fault.kind, case.fault.file);
                        store(&case, &checkout, &project, &dir)?;
                    }
                    Err(rejection) => fs::write(rejected.join(&name), format!("{rejection:?}\n"))?,
                }
            }
            if Case::is_in(&dir) {
                kinds.push(Case::read(&dir)?.fault.kind);
            }
        }
        println!("{} has {} cases", project.name, kinds.len());
    }
    Ok(())
}

/// The checkout is at the case's last commit.
fn store(case: &Case, checkout: &Checkout, project: &Project, dir: &Path) -> Result<()> {
    let stored = Checkout::create(&dir.join(REPOSITORY), &project.repository)?;
    let source = checkout.dir.to_string_lossy();
    stored.git(&["fetch", "-q", "--no-tags", "--no-write-fetch-head", &source, "HEAD"])?;
    stored.git(&["reset", "-q", "--hard", &checkout.git(&["rev-parse", "HEAD"])?])?;
    case.write(dir)
}

/// Why a commit gives no case.
#[derive(Debug)]
enum Rejection {
    Small,
    NoPlaceForAFault,
    TestsDoNotPass,
    NoTestPassesBefore,
    NoFaultIsNoticed,
    FailureDoesNotRepeat,
}

/// A file of product code that a commit changed.
struct ChangedFile {
    path: String,
    old_source: String,
    tree: Tree,
    /// Those that it added or changed, from 1.
    lines: BTreeSet<usize>,
}

/// A real commit that is to hold a fault.
struct Host<'a> {
    project: &'a Project,
    checkout: &'a Checkout,
    commit: &'a str,
}

impl Host<'_> {
    /// `earlier` has the kinds of the project's cases so far.
    fn hide_fault(
        &self,
        earlier: &[FaultKind],
        random: &mut Rng,
    ) -> Result<Result<Case, Rejection>> {
        let (files, size) = self.changes()?;
        if size.hunks < LARGE.hunks && size.lines < LARGE.lines {
            return Ok(Err(Rejection::Small));
        }
        let mut faults = Vec::from_iter(
            files.iter().flat_map(|file| faults::possible(&file.path, &file.tree, &file.lines)),
        );
        random.shuffle(&mut faults);
        let mut rejection = Rejection::NoPlaceForAFault;
        for _ in 0..MAX_FILES {
            // A file's chance grows with its places for a fault.
            let is_next =
                |file: &&ChangedFile| faults.first().is_some_and(|it| it.file == file.path);
            let Some(file) = files.iter().find(is_next) else { break };
            let in_file = faults.extract_if(.., |fault| fault.file == file.path).collect();
            match self.hide_in(file, in_turns_by_kind(in_file, earlier, random), size, random)? {
                Ok(case) => return Ok(Ok(case)),
                Err(reason) => rejection = reason,
            }
        }
        Ok(Err(rejection))
    }

    /// Files that only moved do not count.
    fn changes(&self) -> Result<(Vec<ChangedFile>, Size)> {
        let Self { project, checkout, commit } = self;
        let args = ["diff-tree", "-r", "-M", "--name-status", "--no-commit-id", commit];
        let mut files = Vec::new();
        let mut size = Size::default();
        for row in checkout.git(&args)?.lines() {
            let paths = Vec::from_iter(row.split('\t').skip(1));
            let (Some(old_path), Some(&path)) = (paths.first(), paths.last()) else { continue };
            let is_product = project.sources.is_match(path) && Purpose::of(path) != Purpose::Test;
            let Some(language) = Language::of_path(path).filter(|_| is_product) else { continue };
            let old_source = checkout.read(&format!("{commit}^"), old_path)?.unwrap_or_default();
            let source = checkout.read(commit, path)?.unwrap_or_default();
            let mut lines = BTreeSet::new();
            for hunk in LineDiff::new(old_source.as_bytes(), source.as_bytes()).hunks() {
                size.hunks += 1;
                size.lines += hunk.old.len() + hunk.new.len();
                lines.extend(hunk.new.clone().map(|index| index + 1));
            }
            let tree = Tree::parse(language, source);
            files.push(ChangedFile { path: path.to_owned(), old_source, tree, lines });
        }
        Ok((files, size))
    }

    fn hide_in(
        &self,
        file: &ChangedFile,
        faults: Vec<Fault>,
        size: Size,
        random: &mut Rng,
    ) -> Result<Result<Case, Rejection>> {
        let Self { project, checkout, commit } = self;
        checkout.switch_to(commit)?;
        let Some(test_file) = self.test_file_for(file, random)? else {
            return Ok(Err(Rejection::TestsDoNotPass));
        };
        let run = || project.run(&test_file, &checkout.dir);
        let unharmed = run()?;
        if !unharmed.is_success {
            return Ok(Err(Rejection::TestsDoNotPass));
        }
        checkout.switch_to(&format!("{commit}^"))?;
        for dir in project.tests.iter().filter(|&dir| self.has(dir)) {
            checkout.git(&["restore", "--source", commit, "--", dir])?;
        }
        let steady = &run()?.passed & &unharmed.passed;
        if steady.is_empty() {
            return Ok(Err(Rejection::NoTestPassesBefore));
        }

        checkout.switch_to(commit)?;
        let faults = faults.into_iter().filter(|fault| is_hidden_in_change(fault, file));
        for fault in faults.take(MAX_FAULTS) {
            checkout.write(&file.path, &fault.apply(file.tree.source()))?;
            let failed = run()?.failed;
            // A part of another failing test's name would select both.
            let is_distinct =
                |test: &&String| failed.iter().filter(|other| other.contains(*test)).count() == 1;
            let broken = Vec::from_iter(failed.intersection(&steady).filter(is_distinct));
            let Some(test) = random.choice(broken) else { continue };
            let faulty = checkout.amend()?;
            let later = self.later_commits(&test_file, random)?;
            for later in [&later[..], &[]] {
                if let Some(later_commits) = self.replay(later, &faulty, &test_file, test)? {
                    return Ok(Ok(Case {
                        command: project.command(&test_file),
                        environment: project.environment.clone(),
                        test: test.clone(),
                        real_commit: commit.to_string(),
                        commit: faulty,
                        size,
                        later_commits,
                        fault,
                    }));
                }
            }
            return Ok(Err(Rejection::FailureDoesNotRepeat));
        }
        Ok(Err(Rejection::NoFaultIsNoticed))
    }

    fn has(&self, path: &str) -> bool {
        self.checkout.git(&["cat-file", "-e", &format!("{}:{path}", self.commit)]).is_ok()
    }

    /// The one that is named after the file, or else names most of its changed functions.
    fn test_file_for(&self, file: &ChangedFile, random: &mut Rng) -> Result<Option<String>> {
        let Self { project, checkout, .. } = self;
        let functions = file.lines.iter().filter_map(|&line| file.tree.function_at(line)?.name());
        let functions = BTreeSet::from_iter(functions);
        let paths = checkout.git(&["ls-files"])?;
        let mut paths = Vec::from_iter(paths.lines().filter(|it| project.test_files.is_match(it)));
        random.shuffle(&mut paths);
        let closeness = |path: &&str| {
            let text = fs::read_to_string(checkout.dir.join(path)).unwrap_or_default();
            let is_namesake = stem(path).contains(stem(&file.path).trim_matches('_'));
            (is_namesake, functions.iter().filter(|&name| text.contains(name)).count())
        };
        Ok(paths.into_iter().max_by_key(closeness).map(str::to_owned))
    }

    /// The next few, up to one that edits the file of tests or code that it may share with others.
    fn later_commits(&self, test_file: &str, random: &mut Rng) -> Result<Vec<String>> {
        let Self { project, checkout, commit } = self;
        let range = format!("{commit}..HEAD");
        let args =
            ["rev-list", "--reverse", "--topo-order", "--no-merges", "--ancestry-path", &range];
        let is_needed = |path: &String| {
            let is_test_code = project.tests.iter().any(|it| Path::new(path).starts_with(it));
            path == test_file || is_test_code && !project.test_files.is_match(path)
        };
        let mut commits = Vec::new();
        let wanted = random.usize(1..=MAX_LATER_COMMITS);
        for later in git(&project.repository, &args)?.lines().take(wanted) {
            if checkout.changed_files(later)?.iter().any(is_needed) {
                break;
            }
            commits.push(later.to_owned());
        }
        Ok(commits)
    }

    /// Puts the later commits on the faulty one, as far as they apply, and tells how many did.
    /// `None` unless the test then fails, and would pass without the fault.
    fn replay(
        &self,
        later: &[String],
        faulty: &str,
        test_file: &str,
        test: &str,
    ) -> Result<Option<usize>> {
        let Self { project, checkout, commit } = self;
        let pick_onto = |base: &str, commits: &[String]| -> Result<usize> {
            checkout.switch_to(base)?;
            let mut count = 0;
            while count < commits.len() && checkout.cherry_pick(&commits[count])? {
                count += 1;
            }
            Ok(count)
        };
        let run = || project.run(test_file, &checkout.dir);
        let count = pick_onto(faulty, later)?;
        let last = checkout.git(&["rev-parse", "HEAD"])?;
        let holds = run()?.failed.contains(test)
            && (count == 0
                || pick_onto(commit, &later[..count])? == count && run()?.passed.contains(test));
        checkout.switch_to(&last)?;
        Ok(holds.then_some(count))
    }
}

/// Orders the kinds of fault in rotation, starting with those that have the fewest cases. Otherwise
/// most cases would be of the kinds that crash at once.
fn in_turns_by_kind(faults: Vec<Fault>, earlier: &[FaultKind], random: &mut Rng) -> Vec<Fault> {
    let mut kinds = BTreeMap::new();
    let mut ordered = Vec::from_iter(faults.into_iter().map(|fault| {
        let (seen, lot) = kinds.entry(fault.kind).or_insert_with(|| (0, random.u32(..)));
        let turn = *seen / FAULTS_PER_TURN;
        *seen += 1;
        let cases = earlier.iter().filter(|&&kind| kind == fault.kind).count();
        ((turn, cases, *lot), fault)
    }));
    ordered.sort_by_key(|(order, _)| *order);
    ordered.into_iter().map(|(_, fault)| fault).collect()
}

/// Whether the file still parses, and the commit's diff has a hunk at the fault. It has none if the
/// fault happens to bring the old line back.
fn is_hidden_in_change(fault: &Fault, file: &ChangedFile) -> bool {
    let tree = file.tree.revise(fault.apply(file.tree.source()));
    let errors =
        |tree: &Tree| tree.root().subtree().filter(|node| node.kind() == Kind::Error).count();
    let diff = LineDiff::new(file.old_source.as_bytes(), tree.source().as_bytes());
    errors(&tree) <= errors(&file.tree)
        && diff.hunks().iter().any(|hunk| fault.is_within(hunk.new.start + 1, hunk.new.len()))
}
