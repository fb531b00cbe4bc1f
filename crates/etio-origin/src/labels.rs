//! What the answers for all fixes say of each commit, and of the places that caused most of them.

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
    /// A merge, the end of a shallow clone, or a commit in the files of a fix that could not be followed.
    NotAnalysed,
    /// No fix blames it, but most bugs take longer to be fixed than it has been there.
    TooRecent,
}

#[derive(Clone, Debug)]
pub struct LabelRow {
    pub commit: Id,
    /// Empty in a row for the whole commit.
    pub file: String,
    pub label: Label,
    /// The fixes that blame it.
    pub fixes: Vec<String>,
    /// What marked the commit itself as a fix.
    pub rule: Option<String>,
    pub date: String,
    /// Its cherry-picks, which have no rows of their own.
    pub copies: Vec<Id>,
}

/// A set or a file, and how many fixes it caused.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Count {
    pub name: String,
    pub fixes: usize,
    /// Of the set's first blamed commit.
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
    /// The worst first.
    pub sets: Vec<Count>,
    pub files: Vec<Count>,
}

pub struct Labels<'a> {
    log: &'a Log,
    repository: &'a Repository,
    /// The files of fixes that could not be analysed, each with the time of the last such fix.
    in_doubt: BTreeMap<PathBuf, i64>,
    tally: Tally,
    /// For each commit, the fixes that blame it, each with the files that it blames.
    blamed: BTreeMap<Id, Vec<(String, Vec<String>)>>,
    rules: BTreeMap<Id, String>,
    lags: Vec<i64>,
    sets: BTreeMap<String, (usize, String)>,
    /// By a cause and the path that a file has in it, the numbers of the fixes.
    files: BTreeMap<(String, Id), Vec<usize>>,
}

impl Label {
    pub fn name(self) -> &'static str {
        ["bug-inducing", "clean", "not-analysed", "too-recent"][self as usize]
    }
}

impl<'a> Labels<'a> {
    pub fn new(log: &'a Log, repository: &'a Repository) -> Self {
        let (in_doubt, blamed, rules, lags, sets, files, tally) = Default::default();
        Self { log, repository, in_doubt, tally, blamed, rules, lags, sets, files }
    }

    pub fn add(&mut self, origin: &Origin) {
        self.tally.fixes += 1;
        self.tally.answered += usize::from(origin.verdict == Verdict::Found);
        if origin.verdict == Verdict::NotAnalysed {
            self.tally.not_analysed += 1;
            self.doubt(&origin.fix);
        }
        self.rules.extend(origin.commits.iter().filter_map(|&id| Some((id, origin.rule.clone()?))));
        let fixed = origin.commits.last().and_then(|&id| self.log.get(id));
        let causes = || origin.candidates.iter().filter(|it| origin.inducing.contains(&it.commit));
        for cause in causes() {
            let blame = (origin.fix.clone(), cause.files.clone());
            self.blamed.entry(self.log.original(cause.commit)).or_default().push(blame);
            let caused = self.repository.commit(cause.commit).ok();
            self.lags.extend(fixed.zip(caused).map(|(fix, cause)| fix.time - cause.time));
            for file in &cause.files {
                self.files.entry((file.clone(), cause.commit)).or_default().push(self.tally.fixes);
            }
        }
        for set in origin.inducing_sets.iter().flatten() {
            let subject = || {
                causes().find(|it| set.commits.contains(&it.commit)).map(|it| it.subject.clone())
            };
            self.sets
                .entry(set.name.clone())
                .or_insert_with(|| (0, subject().unwrap_or_default()))
                .0 += 1;
        }
    }

    pub fn tally(&self, top: usize) -> Tally {
        let worst = |counts: &BTreeMap<String, (usize, String)>| {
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
        let (sets, files, inducing_commits) =
            (worst(&self.sets), worst(&self.fixes_by_file()), self.blamed.len());
        Tally {
            sets,
            files,
            inducing_commits,
            median_days: self.median_lag() / DAY,
            ..self.tally.clone()
        }
    }

    /// A renamed file goes by its last name. If the history cannot be read, each name is a file.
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

    /// A row for each commit, oldest first. Without `horizon_days`, the median time to a fix serves.
    pub fn rows(&self, horizon_days: Option<u32>) -> impl Iterator<Item = LabelRow> {
        let newest = self.log.commits().iter().map(|commit| commit.time).max().unwrap_or(0);
        let horizon = newest - horizon_days.map_or(self.median_lag(), |days| i64::from(days) * DAY);
        let mut copies: BTreeMap<Id, Vec<Id>> = BTreeMap::new();
        let (originals, picks): (Vec<_>, Vec<_>) =
            self.log.commits().iter().partition(|it| self.log.original(it.id) == it.id);
        picks
            .iter()
            .for_each(|pick| copies.entry(self.log.original(pick.id)).or_default().push(pick.id));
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

    /// A row for each file that the commit changed. Beside a blamed file, the others are clean.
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
        // Where the evidence names none of its files, all of them are suspect.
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

    fn doubt(&mut self, fix: &str) {
        if let Some(fix) = Id::from_hex(fix.as_bytes()).and_then(|id| self.log.get(id)) {
            let paths = self.repository.paths_of(fix).unwrap_or_default();
            self.in_doubt.extend(paths.into_iter().map(|path| (path, fix.time)));
        }
    }

    fn unblamed_label(&self, commit: &Commit, horizon: i64) -> Label {
        let is_in_doubt = |path| self.in_doubt.get(path).is_some_and(|&fixed| commit.time <= fixed);
        let paths = if self.in_doubt.is_empty() {
            Vec::new()
        } else {
            self.repository.paths_of(commit).unwrap_or_default()
        };
        match commit.parents.len() > 1 || commit.is_boundary || paths.iter().any(is_in_doubt) {
            true => Label::NotAnalysed,
            false if commit.time > horizon => Label::TooRecent,
            false => Label::Clean,
        }
    }

    fn median_lag(&self) -> i64 {
        let mut lags = self.lags.clone();
        lags.sort_unstable();
        lags.get(lags.len() / 2).copied().unwrap_or(0)
    }
}
