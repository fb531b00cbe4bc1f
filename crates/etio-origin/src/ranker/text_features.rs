//! How alike a candidate and the fix are as text: their code, their messages and their paths.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::candidate_diff::CandidateDiff;
use super::commit_log::{CommitLog, LogEntry};
use super::features::{FAR, features};
use super::sites::{Clues, Sites, Standing};
use super::terms::{Frequencies, Terms};
use super::words::{self, Key, key};

/// Of a sweeping commit, only so many paths are compared.
const MAX_PATHS: usize = 50;

pub(super) struct FixText<'a> {
    clues: &'a Clues,
    /// Of the names on the fix's changed lines and next to them.
    near: Terms,
    paths: Terms,
    /// These are empty for a fix with no message.
    subject: Terms,
    pub(super) message: Terms,
    /// The message's names that prose would not have, sorted by key.
    message_names: Vec<(Key, &'a str)>,
    message_and_code: Terms,
}

pub(super) struct CandidateText {
    pub(super) entry: Arc<LogEntry>,
    pub(super) diff: CandidateDiff,
    pub(super) paths: Terms,
}

/// A fix beside the candidates that blame found. Those alone tell which terms are rare, so that no
/// feature of the code depends on what the message found.
pub(super) struct Comparison<'a> {
    fix: &'a FixText<'a>,
    log: &'a CommitLog,
    in_diffs: Frequencies,
    in_messages: Frequencies,
    /// For each wanted name, less the more candidates add or remove it.
    rarities: FxHashMap<Key, f32>,
}

pub(super) struct Row<'a> {
    fix: &'a FixText<'a>,
    own: &'a CandidateText,
    all: &'a Comparison<'a>,
    in_log: &'a Frequencies,
}

features! { CODE_FEATURES, code_values, row;
    "log-age": row.all.log.age(row.own.entry.id).map_or(FAR, |age| age as f32),
    "code-in-own-files": row.coverage(&row.fix.clues.changed_terms, &row.own.diff.own.terms),
    "code-like-own-files": row.all.in_diffs.query(&row.fix.clues.changed_terms).cosine(&row.own.diff.own.terms),
    "code-in-other-files": row.coverage(&row.fix.clues.changed_terms, &row.own.diff.other.terms),
    "code-like-other-files": row.all.in_diffs.query(&row.fix.clues.changed_terms).cosine(&row.own.diff.other.terms),
    "code-like-subject": row.in_log.query(&row.fix.clues.changed_terms).cosine(&row.own.entry.subject),
    "code-like-message": row.in_log.query(&row.fix.clues.changed_terms).cosine(&row.own.entry.message),
    "code-in-message": row.in_log.query(&row.fix.clues.changed_terms).coverage(&row.own.entry.message),
    "near-code-like-message": row.in_log.query(&row.fix.near).cosine(&row.own.entry.message),
    "paths-like-paths": row.in_log.query(&row.fix.paths).cosine(&row.own.paths),
    "own-files-removed-lines": row.own.diff.own.removed_lines as f32,
    "own-files-removed-what-fix-adds": row.code_names(&row.own.diff.own.removed, Standing::Added),
    "other-files-introduced-what-fix-adds": row.code_names(&row.own.diff.other.introduced, Standing::Added),
    "other-files-added-what-fix-adds": row.code_names(&row.own.diff.other.added, Standing::Added),
    "other-files-removed-what-fix-removes": row.code_names(&row.own.diff.other.removed, Standing::Removed),
}

// Each is 0 for a fix with no message.
features! { MESSAGE_FEATURES, message_values, row;
    "fix-message-terms": row.fix.message.len() as f32,
    "fix-message-like-message": row.in_log.query(&row.fix.message).cosine(&row.own.entry.message),
    "fix-message-in-message": row.in_log.query(&row.fix.message).coverage(&row.own.entry.message),
    "fix-subject-in-message": row.in_log.query(&row.fix.subject).coverage(&row.own.entry.message),
    "fix-message-has-subject": row.in_log.query(&row.own.entry.subject).coverage(&row.fix.message),
    "fix-message-like-message-among-candidates": row.all.in_messages.query(&row.fix.message).cosine(&row.own.entry.message),
    "fix-message-like-subject-among-candidates": row.all.in_messages.query(&row.fix.message).cosine(&row.own.entry.subject),
    "fix-message-like-paths": row.in_log.query(&row.fix.message).cosine(&row.own.paths),
    "fix-message-like-own-files": row.all.in_diffs.query(&row.fix.message).cosine(&row.own.diff.own.terms),
    "fix-message-and-code-in-own-files": row.coverage(&row.fix.message_and_code, &row.own.diff.own.terms),
    "fix-message-like-other-files": row.all.in_diffs.query(&row.fix.message).cosine(&row.own.diff.other.terms),
    "fix-message-in-other-files": row.coverage(&row.fix.message, &row.own.diff.other.terms),
    "fix-subject-in-other-files": row.coverage(&row.fix.subject, &row.own.diff.other.terms),
    "fix-message-names-introduced": row.message_names(&row.own.diff.own.introduced),
    "fix-message-names-added": row.message_names(&row.own.diff.own.added),
    "fix-message-names-added-in-other-files": row.message_names(&row.own.diff.other.added),
}

pub(super) fn terms_of_paths<'a>(paths: impl Iterator<Item = &'a Path>) -> Terms {
    let words = paths.take(MAX_PATHS).map(|path| words::words(path.as_os_str().as_encoded_bytes()));
    Terms::of_words(words.flatten())
}

impl<'a> FixText<'a> {
    pub(super) fn new(sites: &'a Sites, message: &'a str) -> Self {
        let clues = &sites.clues;
        let near = Terms::of_words(clues.names.values().map(|(_, _, name)| name.as_bytes()));
        let names = words::names(message.as_bytes()).filter(|name| words::is_compound(name));
        let mut message_names =
            words::sorted(names.filter_map(|name| Some((key(name), str::from_utf8(name).ok()?))));
        message_names.dedup();
        let subject = Terms::of(message.lines().next().unwrap_or_default().as_bytes());
        let message = Terms::of(message.as_bytes());
        Self {
            clues,
            paths: terms_of_paths(sites.main_files().map(|site| &*site.file.older.path)),
            message_and_code: message.shared(&near).collect(),
            near,
            subject,
            message,
            message_names,
        }
    }

    /// The names that the candidates' diffs are searched for.
    pub(super) fn wanted_names(&self) -> Vec<(Key, &'a str)> {
        let in_code = self.clues.names.iter().map(|(&key, (_, _, name))| (key, name.as_str()));
        let mut names = words::sorted(in_code.chain(self.message_names.iter().copied()));
        names.dedup();
        names
    }
}

impl<'a> Comparison<'a> {
    pub(super) fn new(fix: &'a FixText<'a>, log: &'a CommitLog, blamed: &[CandidateText]) -> Self {
        let own = blamed.iter().map(|it| &it.diff.own.terms);
        let other = blamed.iter().map(|it| &it.diff.other.terms).filter(|terms| terms.len() > 0);
        let rarity = |(name, _)| {
            let count = blamed.iter().filter(|it| it.diff.adds_or_removes(name)).count();
            (name, 1.0 / (1 + count) as f32)
        };
        Self {
            fix,
            log,
            in_diffs: Frequencies::of(own.chain(other)),
            in_messages: Frequencies::of(blamed.iter().map(|it| &it.entry.message)),
            rarities: fix.wanted_names().into_iter().map(rarity).collect(),
        }
    }

    /// Those of [`CODE_FEATURES`], and then those of [`MESSAGE_FEATURES`].
    pub(super) fn values(&self, own: &CandidateText) -> Vec<f32> {
        let row = Row { fix: self.fix, own, all: self, in_log: &self.log.frequencies };
        [code_values(&row), message_values(&row)].concat()
    }

    /// The names of the fix's message that a candidate adds or removes, the rarest first.
    pub(super) fn message_names_in(&self, own: &CandidateText) -> Vec<&'a str> {
        let names = self.fix.message_names.iter();
        let mut names = Vec::from_iter(names.filter(|it| own.diff.adds_or_removes(it.0)));
        names.sort_by(|a, b| self.rarities[&b.0].total_cmp(&self.rarities[&a.0]));
        names.into_iter().map(|it| it.1).collect()
    }
}

impl Row<'_> {
    /// The share of the query that a diff has. A term must be rare in both the log and the diffs,
    /// since the one discounts common prose and the other keywords.
    fn coverage(&self, query: &Terms, diff: &Terms) -> f32 {
        let weight = |term| (self.in_log.weight(term) * self.all.in_diffs.weight(term)).sqrt();
        query.shared(diff).map(weight).sum::<f32>()
            / query.iter().map(weight).sum::<f32>().max(1e-6)
    }

    fn code_names(&self, names: &Terms, standing: Standing) -> f32 {
        let weight = |name| {
            let (_, weight, _) = self.fix.clues.names.get(&name).filter(|it| it.0 == standing)?;
            Some(weight * self.all.rarities[&name])
        };
        names.iter().filter_map(weight).sum()
    }

    fn message_names(&self, names: &Terms) -> f32 {
        let shared = self.fix.message_names.iter().filter(|it| names.contains(it.0));
        shared.map(|it| self.all.rarities[&it.0]).sum()
    }
}
