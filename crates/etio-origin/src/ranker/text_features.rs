//! Features for the textual similarity of a candidate and the fix: their code, messages and paths.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::candidate_diff::CandidateDiff;
use super::commit_log::CommitLog;
use super::features::{NOT_APPLICABLE, features};
use super::fix_scope::FixScope;
use super::log_entry::LogEntry;
use super::search_terms::{NameUse, SearchTerms};
use super::terms::{Frequencies, Terms};
use super::words::{self, Key, key};

/// Only this many paths of a very large commit are compared.
const MAX_PATHS: usize = 50;

pub(super) struct FixText<'a> {
    search_terms: &'a SearchTerms,
    /// The terms of the names on and next to the fix's changed lines.
    near: Terms,
    paths: Terms,
    /// The terms of the fix's subject. This field and the following ones are empty for a fix with
    /// no message.
    subject: Terms,
    pub(super) message: Terms,
    /// The compound names in the message, which must refer to code. They are sorted by key.
    message_names: Vec<(Key, &'a str)>,
    message_and_code: Terms,
}

pub(super) struct CandidateText {
    pub(super) entry: Arc<LogEntry>,
    pub(super) diff: CandidateDiff,
    pub(super) paths: Terms,
}

/// Compares a fix with its candidates. Only the candidates from blame decide which terms are rare,
/// so that no code feature depends on what the message search found.
pub(super) struct Comparison<'a> {
    fix: &'a FixText<'a>,
    log: &'a CommitLog,
    in_diffs: Frequencies,
    in_messages: Frequencies,
    /// The weight of each wanted name, which is lower if many candidates add or remove it.
    rarities: FxHashMap<Key, f32>,
}

pub(super) struct FeatureInput<'a> {
    fix: &'a FixText<'a>,
    own: &'a CandidateText,
    all: &'a Comparison<'a>,
    in_log: &'a Frequencies,
}

features! { CODE_FEATURES, code_values, input;
    "log-age": input.all.log.age(input.own.entry.id).map_or(NOT_APPLICABLE, |age| age as f32),
    "code-in-own-files":
        input.coverage(&input.fix.search_terms.changed_terms, &input.own.diff.own.terms),
    "code-like-own-files":
        input.all.in_diffs.query(&input.fix.search_terms.changed_terms)
            .cosine(&input.own.diff.own.terms),
    "code-in-other-files":
        input.coverage(&input.fix.search_terms.changed_terms, &input.own.diff.other.terms),
    "code-like-other-files":
        input.all.in_diffs.query(&input.fix.search_terms.changed_terms)
            .cosine(&input.own.diff.other.terms),
    "code-like-subject":
        input.in_log.query(&input.fix.search_terms.changed_terms).cosine(&input.own.entry.subject),
    "code-like-message":
        input.in_log.query(&input.fix.search_terms.changed_terms).cosine(&input.own.entry.message),
    "code-in-message":
        input.in_log.query(&input.fix.search_terms.changed_terms)
            .coverage(&input.own.entry.message),
    "near-code-like-message": input.in_log.query(&input.fix.near).cosine(&input.own.entry.message),
    "paths-like-paths": input.in_log.query(&input.fix.paths).cosine(&input.own.paths),
    "own-files-removed-lines": input.own.diff.own.removed_lines as f32,
    "own-files-removed-what-fix-adds":
        input.code_names(&input.own.diff.own.removed, NameUse::Added),
    "other-files-introduced-what-fix-adds":
        input.code_names(&input.own.diff.other.introduced, NameUse::Added),
    "other-files-added-what-fix-adds":
        input.code_names(&input.own.diff.other.added, NameUse::Added),
    "other-files-removed-what-fix-removes":
        input.code_names(&input.own.diff.other.removed, NameUse::Removed),
}

// Each of these is 0 for a fix with no message.
features! { MESSAGE_FEATURES, message_values, input;
    "fix-message-terms": input.fix.message.len() as f32,
    "fix-message-like-message":
        input.in_log.query(&input.fix.message).cosine(&input.own.entry.message),
    "fix-message-in-message":
        input.in_log.query(&input.fix.message).coverage(&input.own.entry.message),
    "fix-subject-in-message":
        input.in_log.query(&input.fix.subject).coverage(&input.own.entry.message),
    "fix-message-has-subject":
        input.in_log.query(&input.own.entry.subject).coverage(&input.fix.message),
    "fix-message-like-message-among-candidates":
        input.all.in_messages.query(&input.fix.message).cosine(&input.own.entry.message),
    "fix-message-like-subject-among-candidates":
        input.all.in_messages.query(&input.fix.message).cosine(&input.own.entry.subject),
    "fix-message-like-paths": input.in_log.query(&input.fix.message).cosine(&input.own.paths),
    "fix-message-like-own-files":
        input.all.in_diffs.query(&input.fix.message).cosine(&input.own.diff.own.terms),
    "fix-message-and-code-in-own-files":
        input.coverage(&input.fix.message_and_code, &input.own.diff.own.terms),
    "fix-message-like-other-files":
        input.all.in_diffs.query(&input.fix.message).cosine(&input.own.diff.other.terms),
    "fix-message-in-other-files": input.coverage(&input.fix.message, &input.own.diff.other.terms),
    "fix-subject-in-other-files": input.coverage(&input.fix.subject, &input.own.diff.other.terms),
    "fix-message-names-introduced": input.message_names(&input.own.diff.own.introduced),
    "fix-message-names-added": input.message_names(&input.own.diff.own.added),
    "fix-message-names-added-in-other-files": input.message_names(&input.own.diff.other.added),
}

pub(super) fn terms_of_paths<'a>(paths: impl Iterator<Item = &'a Path>) -> Terms {
    let words = paths.take(MAX_PATHS).map(|path| words::words(path.as_os_str().as_encoded_bytes()));
    Terms::of_words(words.flatten())
}

impl<'a> FixText<'a> {
    pub(super) fn new(scope: &'a FixScope, message: &'a str) -> Self {
        let search_terms = &scope.search_terms;
        let near = Terms::of_words(search_terms.names.values().map(|name| name.text.as_bytes()));
        let names = words::names(message.as_bytes()).filter(|name| words::is_compound(name));
        let mut message_names =
            words::sorted(names.filter_map(|name| Some((key(name), str::from_utf8(name).ok()?))));
        message_names.dedup();
        let subject = Terms::of(message.lines().next().unwrap_or_default().as_bytes());
        let message = Terms::of(message.as_bytes());
        Self {
            search_terms,
            paths: terms_of_paths(
                scope.main_files().map(|fixed_file| &*fixed_file.file.older.path),
            ),
            message_and_code: message.shared(&near).collect(),
            near,
            subject,
            message,
            message_names,
        }
    }

    /// The names that the candidates' diffs are searched for.
    pub(super) fn wanted_names(&self) -> Vec<(Key, &'a str)> {
        let in_code = self.search_terms.names.iter().map(|(&key, name)| (key, name.text.as_str()));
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

    /// The values of [`CODE_FEATURES`], followed by those of [`MESSAGE_FEATURES`].
    pub(super) fn values(&self, own: &CandidateText) -> Vec<f32> {
        let input = FeatureInput { fix: self.fix, own, all: self, in_log: &self.log.frequencies };
        [code_values(&input), message_values(&input)].concat()
    }

    /// The names of the fix's message that a candidate adds or removes, the rarest first.
    pub(super) fn message_names_in(&self, own: &CandidateText) -> Vec<&'a str> {
        let names = self.fix.message_names.iter();
        let mut names = Vec::from_iter(names.filter(|it| own.diff.adds_or_removes(it.0)));
        names.sort_by(|a, b| self.rarities[&b.0].total_cmp(&self.rarities[&a.0]));
        names.into_iter().map(|it| it.1).collect()
    }
}

impl FeatureInput<'_> {
    /// Returns the fraction of the query's weight that comes from terms in a diff. A term weighs
    /// much only if it is rare in both the log and the diffs: the log discounts common prose, and
    /// the diffs discount keywords.
    fn coverage(&self, query: &Terms, diff: &Terms) -> f32 {
        let weight = |term| (self.in_log.weight(term) * self.all.in_diffs.weight(term)).sqrt();
        query.shared(diff).map(weight).sum::<f32>()
            / query.iter().map(weight).sum::<f32>().max(1e-6)
    }

    fn code_names(&self, names: &Terms, usage: NameUse) -> f32 {
        let weight = |name| {
            let fix_name = self.fix.search_terms.names.get(&name).filter(|it| it.usage == usage)?;
            Some(fix_name.weight * self.all.rarities[&name])
        };
        names.iter().filter_map(weight).sum()
    }

    fn message_names(&self, names: &Terms) -> f32 {
        let shared = self.fix.message_names.iter().filter(|it| names.contains(it.0));
        shared.map(|it| self.all.rarities[&it.0]).sum()
    }
}
