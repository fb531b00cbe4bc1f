//! Sums up the results for all fixes: a label for each commit, and the commit sets and files with
//! the most bugs. A commit set is a group of related commits, as in
//! [`Origin::inducing_sets`].

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use etio_git::{Commit, Id, Log, Repository};
use schemars::JsonSchema;
use serde::Serialize;

use crate::renames::Renames;
use crate::{Origin, Verdict};

const DAY: i64 = 24 * 60 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    BugInducing,
    Clean,
    /// A merge, the boundary of a shallow clone, or a commit that changed a file of a fix that
    /// could not be analysed.
    NotAnalysed,
    /// No fix blames the commit yet, but it is too recent for most of its bugs to have been fixed.
    TooRecent,
}

#[derive(Clone, Debug)]
pub struct LabelRow {
    pub commit: Id,
    /// The file that the row labels. It is empty if the row is for the whole commit.
    pub file: String,
    pub label: Label,
    /// The fixes that blame the commit.
    pub fixes: Vec<String>,
    /// The rule by which the commit itself counts as a fix.
    pub rule: Option<String>,
    pub date: String,
    /// The commit's cherry-picks, which have no rows of their own.
    pub copies: Vec<Id>,
}

/// A commit set or a file, and how many fixes it caused.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Count {
    pub name: String,
    pub fixes: usize,
    /// The subject of the commit set's first blamed commit.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subject: String,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Tally {
    pub fixes: usize,
    pub answered: usize,
    pub not_analysed: usize,
    pub inducing_commits: usize,
    /// The median time from a cause to its fix.
    pub median_days: i64,
    /// Ordered by the number of fixes, most first. So are `files`.
    pub sets: Vec<Count>,
    pub files: Vec<Count>,
}

pub struct Labels<'a> {
    log: &'a Log,
    repository: &'a Repository,
    /// The files changed by fixes that could not be analysed, each with the time of the last such
    /// fix.
    unanalysed_files: BTreeMap<PathBuf, i64>,
    tally: Tally,
    /// For each commit, the fixes that blame it, each with the files that it blames.
    blamed: BTreeMap<Id, Vec<(String, Vec<String>)>>,
    rules: BTreeMap<Id, String>,
    /// The seconds from each cause to its fix.
    times_to_fix: Vec<i64>,
    /// For each commit set, its number of fixes and the subject of its first blamed commit.
    sets: BTreeMap<String, (usize, String)>,
    /// For each path and the cause that changed it, the serial numbers of the fixes.
    files: BTreeMap<(String, Id), Vec<usize>>,
}

impl Label {
    pub fn name(self) -> &'static str {
        ["bug-inducing", "clean", "not-analysed", "too-recent"][self as usize]
    }
}

impl<'a> Labels<'a> {
    pub fn new(log: &'a Log, repository: &'a Repository) -> Self {
        Self {
            log,
            repository,
            unanalysed_files: BTreeMap::new(),
            tally: Tally::default(),
            blamed: BTreeMap::new(),
            rules: BTreeMap::new(),
            times_to_fix: Vec::new(),
            sets: BTreeMap::new(),
            files: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, origin: &Origin) {
        self.tally.fixes += 1;
        self.tally.answered += usize::from(origin.verdict == Verdict::Found);
        if origin.verdict == Verdict::NotAnalysed {
            self.tally.not_analysed += 1;
            self.add_unanalysed(&origin.fix);
        }
        self.rules.extend(origin.commits.iter().filter_map(|&id| Some((id, origin.rule.clone()?))));
        let fixed = origin.commits.last().and_then(|&id| self.log.get(id));
        for cause in origin.causes() {
            let blame = (origin.fix.clone(), cause.files.clone());
            self.blamed.entry(self.log.original(cause.commit)).or_default().push(blame);
            let caused = self.repository.commit(cause.commit).ok();
            self.times_to_fix.extend(fixed.zip(caused).map(|(fix, cause)| fix.time - cause.time));
            for file in &cause.files {
                self.files.entry((file.clone(), cause.commit)).or_default().push(self.tally.fixes);
            }
        }
        for set in origin.inducing_sets.iter().flatten() {
            let subject = || {
                origin
                    .causes()
                    .find(|it| set.commits.contains(&it.commit))
                    .map(|it| it.subject.clone())
            };
            let (fixes, _) = self
                .sets
                .entry(set.name.clone())
                .or_insert_with(|| (0, subject().unwrap_or_default()));
            *fixes += 1;
        }
    }

    pub fn tally(&self, top: usize) -> Tally {
        let most_fixes = |counts: &BTreeMap<String, (usize, String)>| {
            let count = |(name, (fixes, subject)): (&String, &(usize, String))| Count {
                name: name.clone(),
                fixes: *fixes,
                subject: subject.clone(),
            };
            let mut counts: Vec<_> = counts.iter().map(count).collect();
            counts.sort_by_key(|count| std::cmp::Reverse(count.fixes));
            counts.truncate(top);
            counts
        };
        Tally {
            sets: most_fixes(&self.sets),
            files: most_fixes(&self.fixes_by_file()),
            inducing_commits: self.blamed.len(),
            median_days: self.median_time_to_fix() / DAY,
            ..self.tally.clone()
        }
    }

    /// Counts a renamed file under its latest name. If the history cannot be read, each name counts
    /// as a separate file.
    fn fixes_by_file(&self) -> BTreeMap<String, (usize, String)> {
        let is_in_log = self.blamed.keys().all(|&cause| self.log.get(cause).is_some());
        let whole = (!is_in_log).then(|| self.log.with_ancestors(self.repository).ok()).flatten();
        let log = whole.as_ref().unwrap_or(self.log);
        let paths = self.files.keys().map(|(path, _)| path.clone()).collect();
        let renames = Renames::of(paths, log, self.repository).unwrap_or_default();
        let mut fixes: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
        for ((path, cause), numbers) in &self.files {
            fixes.entry(renames.last_name(path, *cause, log)).or_default().extend(numbers);
        }
        fixes
            .into_iter()
            .map(|(name, fixes)| (name.to_owned(), (fixes.len(), String::new())))
            .collect()
    }

    /// A row for each commit, oldest first. `horizon_days` defaults to the median time from a cause
    /// to its fix.
    pub fn rows(&self, horizon_days: Option<u32>) -> impl Iterator<Item = LabelRow> {
        let newest = self.log.commits().iter().map(|commit| commit.time).max().unwrap_or(0);
        let horizon =
            newest - horizon_days.map_or(self.median_time_to_fix(), |days| i64::from(days) * DAY);
        let mut copies: BTreeMap<Id, Vec<Id>> = BTreeMap::new();
        let (originals, picks): (Vec<_>, Vec<_>) =
            self.log.commits().iter().partition(|it| self.log.original(it.id) == it.id);
        for pick in picks {
            copies.entry(self.log.original(pick.id)).or_default().push(pick.id);
        }
        originals.into_iter().map(move |commit| {
            let row = LabelRow {
                commit: commit.id,
                file: String::new(),
                label: self.unblamed_label(commit, horizon),
                fixes: Vec::new(),
                rule: self.rules.get(&commit.id).cloned(),
                date: commit.day(),
                copies: copies.remove(&commit.id).unwrap_or_default(),
            };
            self.blame(row, |_| true)
        })
    }

    /// A row for each file that the commit changed. If some of its files are blamed, the others are
    /// clean.
    pub fn by_file(&self, row: LabelRow) -> Vec<LabelRow> {
        let changes = self
            .log
            .get(row.commit)
            .filter(|_| row.label != Label::NotAnalysed)
            .map(|it| self.repository.changes_of(it));
        let Some(Ok(changes)) = changes else {
            return vec![LabelRow { label: Label::NotAnalysed, ..row }];
        };
        let paths: Vec<_> =
            changes.iter().map(|it| it.path().to_string_lossy().into_owned()).collect();
        let label = if row.label == Label::BugInducing { Label::Clean } else { row.label };
        // If the evidence names none of the commit's files, all of them are blamed.
        let is_in = |path: &String, files: &[String]| {
            files.contains(path) || !files.iter().any(|it| paths.contains(it))
        };
        let of_file = |path: &String| {
            self.blame(LabelRow { file: path.clone(), label, ..row.clone() }, |files| {
                is_in(path, files)
            })
        };
        paths.iter().map(of_file).collect()
    }

    /// Adds to a row the fixes that blame its commit. A fix is included only if `counts` accepts
    /// the files that it blames.
    fn blame(&self, row: LabelRow, counts: impl Fn(&[String]) -> bool) -> LabelRow {
        let blames = self.blamed.get(&row.commit).into_iter().flatten();
        let fixes: Vec<_> =
            blames.filter(|(_, files)| counts(files)).map(|(fix, _)| fix.clone()).collect();
        LabelRow {
            label: if fixes.is_empty() { row.label } else { Label::BugInducing },
            fixes,
            ..row
        }
    }

    fn add_unanalysed(&mut self, fix: &str) {
        if let Some(fix) = Id::from_hex(fix.as_bytes()).and_then(|id| self.log.get(id)) {
            let paths = self.repository.paths_of(fix).unwrap_or_default();
            self.unanalysed_files.extend(paths.into_iter().map(|path| (path, fix.time)));
        }
    }

    fn unblamed_label(&self, commit: &Commit, horizon: i64) -> Label {
        let is_in_unanalysed_fix =
            |path| self.unanalysed_files.get(path).is_some_and(|&fixed| commit.time <= fixed);
        let paths = if self.unanalysed_files.is_empty() {
            Vec::new()
        } else {
            self.repository.paths_of(commit).unwrap_or_default()
        };
        match commit.parents.len() > 1
            || commit.is_boundary
            || paths.iter().any(is_in_unanalysed_fix)
        {
            true => Label::NotAnalysed,
            false if commit.time > horizon => Label::TooRecent,
            false => Label::Clean,
        }
    }

    fn median_time_to_fix(&self) -> i64 {
        let mut times_to_fix = self.times_to_fix.clone();
        times_to_fix.sort_unstable();
        times_to_fix.get(times_to_fix.len() / 2).copied().unwrap_or(0)
    }
}
