//! Turns the evidence from blame and from the files' histories into features for the model.

use std::collections::BTreeSet;
use std::path::Path;

use etio_git::Commit;
use rustc_hash::FxHashMap;

use super::evidence::{CandidateEvidence, EvidenceByCommit, Votes};
use super::fix_scope::FixScope;
use super::fixed_file::{ROLES, Role};
use super::search_terms::{FixName, NameUse, SearchTerms};
use super::words::{self, Key};

/// The value of an age or a rank that does not apply.
pub(super) const NOT_APPLICABLE: f32 = 9999.0;
const DAY: f32 = 86_400.0;
const MIN_SECONDS_BETWEEN_REAL_COMMITS: u64 = 15;
const ESTIMATED_DAYS_PER_VERSION: f32 = 7.0;

/// A candidate, with the intermediate values needed to compute its own features and those of the
/// other candidates.
pub(super) struct CandidateSummary<'a> {
    pub(super) commit: Commit,
    pub(super) evidence: &'a CandidateEvidence,
    /// For each role, the votes as shares of the total weight of that role's lines.
    shares: [Votes; ROLES],
    /// The total weight of the fix's names that the candidate added, for each [`NameUse`].
    added_name_weights: [f32; 3],
    /// The total weight of the fix's names that the candidate removed, for each [`NameUse`].
    removed_name_weights: [f32; 3],
    /// How much the candidate's message shares with the fix's code, for each comparison in
    /// [`compare_wording`].
    wording: [f32; 4],
}

/// Everything that the features of one candidate are computed from.
pub(super) struct FeatureInput<'a> {
    pub(super) own: &'a CandidateSummary<'a>,
    /// The candidates that blame found. Candidates from a search are compared with these, but do
    /// not affect their features.
    pub(super) all: &'a [CandidateSummary<'a>],
    pub(super) fix: &'a Commit,
    pub(super) scope: &'a FixScope<'a>,
    pub(super) fix_paths: &'a BTreeSet<&'a Path>,
    pub(super) paths: Vec<&'a Path>,
}

/// Defines a list of names, and a function that gives their values for the module's own
/// `FeatureInput`.
macro_rules! features {
    ($names:ident, $values:ident, $input:ident; $($name:literal: $value:expr,)*) => {
        pub(super) const $names: &[&str] = &[$($name),*];

        pub(super) fn $values($input: &FeatureInput) -> Vec<f32> {
            vec![$($value),*]
        }
    };
}
pub(super) use features;

// Stored models refer to features by these names, so each name must keep its meaning.
features! { BLAME_FEATURES, values, input;
    "fix-removed-lines": input.scope.total(Role::Removed as usize),
    "fix-added-lines": input.scope.added_lines as f32,
    "fix-hunks": input.scope.hunks as f32,
    "removed-last": input.own.of(Role::Removed).last,
    "removed-changed": input.own.of(Role::Removed).changed,
    "removed-faulted": input.own.of(Role::Removed).added_fault,
    "removed-wrote": input.own.of(Role::Removed).wrote,
    "removed-restyled": input.own.of(Role::Removed).cosmetic,
    "removed-touched": input.own.of(Role::Removed).touched,
    "displaced-changed": input.own.of(Role::Displaced).changed,
    "context-last": input.own.of(Role::Context).last,
    "context-changed": input.own.of(Role::Context).changed,
    "context-wrote": input.own.of(Role::Context).wrote,
    "context-touched": input.own.of(Role::Context).touched,
    "mention-changed": input.own.of(Role::Mention).changed,
    "function-changed": input.own.of(Role::Function).changed,
    "hunks": input.own.evidence.hunks.len() as f32 / input.scope.hunks.max(1) as f32,
    "votes": input.own.votes(),
    "votes-to-best": input.ratio_to_best(|entry| entry.votes()),
    "votes-of-newer": input.newer().map(CandidateSummary::votes).sum(),
    "removed-of-newer": input.newer().map(|other| other.of(Role::Removed).changed).sum(),
    "recency-by-hunks": input.recency(|entry| !entry.evidence.hunks.is_empty()),
    "recency-by-any-line": input.recency(|entry| entry.votes() > 0.0),
    "file-age": input.own.evidence.file_age.map_or(NOT_APPLICABLE, |age| age as f32),
    "commit-age": input.own.evidence.age.map_or(NOT_APPLICABLE, |age| age as f32),
    "days": input.days(input.own),
    "days-of-newest-blamed": input.days_of_newest_blamed(),
    "added-what-fix-adds": input.own.added_name_weights[NameUse::Added as usize],
    "added-what-fix-removes": input.own.added_name_weights[NameUse::Removed as usize],
    "added-what-is-near": input.own.added_name_weights[NameUse::Near as usize],
    "removed-what-fix-adds": input.own.removed_name_weights[NameUse::Added as usize],
    "removed-what-fix-removes": input.own.removed_name_weights[NameUse::Removed as usize],
    "likeness-to-best": input.ratio_to_best(|entry| entry.name_similarity()),
    "restored-lines":
        input.own.evidence.restored_lines as f32
            / input.scope.search_terms.added_lines.len().max(1) as f32,
    "subject-likeness": input.own.wording[0],
    "subject-to-best": input.ratio_to_best(|entry| entry.wording[0]),
    "subject-changed": input.own.wording[1],
    "subject-changed-to-best": input.ratio_to_best(|entry| entry.wording[1]),
    "message-likeness": input.own.wording[2],
    "message-to-best": input.ratio_to_best(|entry| entry.wording[2]),
    "message-names": input.own.wording[3],
    "message-length": input.own.commit.message.len() as f32,
    "fix-faulty-tokens": input.scope.removed_token_count as f32,
    "fix-context-lines": input.scope.total(Role::Context as usize),
    "removing-hunks":
        input.own.evidence.removing_hunks.len() as f32 / input.scope.hunks.max(1) as f32,
    "beside-changed": input.own.of(Role::TopLevelContext).changed,
    "enclosing-changed": input.own.of(Role::Enclosing).changed,
    "enclosing-wrote": input.own.of(Role::Enclosing).wrote,
    "related-changed": input.own.of(Role::Related).changed,
    "related-wrote": input.own.of(Role::Related).wrote,
    "mention-wrote": input.own.of(Role::Mention).wrote,
    "mention-lines": input.own.evidence.votes[Role::Mention as usize].changed,
    "function-wrote": input.own.of(Role::Function).wrote,
    "side-changed": input.own.of(Role::Auxiliary).changed,
    "gap": input.own.evidence.gap.map_or(NOT_APPLICABLE, |gap| gap as f32),
    "nearness": input.own.evidence.nearness / input.scope.hunks.max(1) as f32,
    "nearness-to-best": input.ratio_to_best(|entry| entry.evidence.nearness),
    "nearness-of-newer":
        input.newer().map(|other| other.evidence.nearness).fold(0.0, f32::max)
            / input.scope.hunks.max(1) as f32,
    "functions": input.own.evidence.functions as f32 / input.scope.hunks.max(1) as f32,
    "function-added": input.own.evidence.function_added_lines as f32,
    "function-removed": input.own.evidence.function_removed_lines as f32,
    "recency-by-function": input.recency(|entry| entry.evidence.functions > 0),
    "recency-by-gap": input.recency(|entry| entry.evidence.gap.is_some_and(|gap| gap <= 3)),
    "repeated-lines":
        input.own.evidence.repeated_lines as f32
            / input.scope.search_terms.added_lines.len().max(1) as f32,
    "likeness-of-newer":
        input.newer().map(CandidateSummary::name_similarity).fold(0.0, f32::max)
            / (0.01 + input.own.name_similarity()),
    "days-to-writing": input.days_from(input.own, input.own.commit.time, input.fix.authored),
    "days-between-writings":
        input.days_from(input.own, input.own.commit.authored, input.fix.authored),
    "days-to-newest-blamed": (1.0 + input.days(input.own)) / (1.0 + input.days_of_newest_blamed()),
    "votes-of-series": input.same_series().map(CandidateSummary::votes).sum(),
    "wrote-to-best":
        input.ratio_to_best(|entry| entry.shares.iter().map(|votes| votes.wrote).sum()),
    "age-among-all": input.newer().count() as f32,
    "likelier-votes": input.all.iter().map(CandidateSummary::votes).fold(0.0, f32::max),
    "fix-author-blamed":
        input.all.iter().filter(|it| it.commit.author == input.fix.author)
            .map(CandidateSummary::votes)
            .sum(),
    "added-lines": input.own.evidence.added_lines as f32,
    "growth":
        (1 + input.own.evidence.added_lines) as f32 / (1 + input.own.evidence.removed_lines) as f32,
    "files": input.paths.len() as f32,
    "shared-files": input.shared_files() / input.fix_paths.len().max(1) as f32,
    "shared-of-its-files": input.shared_files() / input.paths.len().max(1) as f32,
    "creates-file": f32::from(input.own.evidence.creates_file),
    "same-author": f32::from(input.own.commit.author == input.fix.author),
    "says-fix": f32::from(input.own.commit.is_fix()),
}

/// Scores how much each candidate's message shares with the fix's code. A word counts for less if
/// many of the first `blamed` candidates have it in their messages.
pub(super) fn compare_wording(
    all: &mut [CandidateSummary],
    blamed: usize,
    search_terms: &SearchTerms,
) {
    type Words = fn(&Commit) -> BTreeSet<Key>;
    let subject: Words = |commit| words::stems(commit.subject().as_bytes()).collect();
    let message: Words = |commit| words::stems(commit.message.as_bytes()).collect();
    let names: Words = |commit| {
        words::names(commit.message.as_bytes())
            .filter(|name| words::is_compound(name))
            .map(words::key)
            .collect()
    };
    let known_names = search_terms.names.keys().copied().collect();
    let kinds = [
        (subject, &search_terms.stems),
        (subject, &search_terms.changed_stems),
        (message, &search_terms.changed_stems),
        (names, &known_names),
    ];
    for (kind, (words, wanted)) in kinds.into_iter().enumerate() {
        let each: Vec<_> = all.iter().map(|entry| words(&entry.commit)).collect();
        let rarity = |word| {
            1.0 / (each[..blamed].iter().filter(|own| own.contains(word)).count().max(1) as f32)
                .sqrt()
        };
        for (entry, own) in all.iter_mut().zip(&each) {
            let shared: f32 = own.iter().filter(|word| wanted.contains(word)).map(rarity).sum();
            entry.wording[kind] = shared / (2.0 + own.len() as f32).sqrt();
        }
    }
}

/// The weight of each of the fix's names, which is lower if many commits add or remove that name.
pub(super) fn rarities(
    by_commit: &EvidenceByCommit,
    search_terms: &SearchTerms,
) -> FxHashMap<Key, f32> {
    let rarity = |(name, FixName { weight, .. }): (&Key, &FixName)| {
        let has = |it: &&CandidateEvidence| {
            it.added_names.contains(name) || it.removed_names.contains(name)
        };
        (*name, weight / (1 + by_commit.values().filter(has).count()) as f32)
    };
    search_terms.names.iter().map(rarity).collect()
}

impl<'a> CandidateSummary<'a> {
    pub(super) fn new(
        commit: Commit,
        evidence: &'a CandidateEvidence,
        scope: &FixScope,
        totals: [f32; ROLES],
        rarities: &FxHashMap<Key, f32>,
    ) -> Self {
        let shares = std::array::from_fn(|role| {
            // The total is at least 1, so that a few weak lines cannot count as the whole fix.
            let total = totals[role].max(1.0);
            let votes = evidence.votes[role];
            Votes {
                last: votes.last / total,
                changed: votes.changed / total,
                added_fault: votes.added_fault / total,
                wrote: votes.wrote / total,
                cosmetic: votes.cosmetic / total,
                touched: votes.touched / total,
            }
        });
        let [added_name_weights, removed_name_weights] =
            [&evidence.added_names, &evidence.removed_names].map(|names| {
                let mut sums = [0.0; 3];
                for name in names {
                    sums[scope.search_terms.names[name].usage as usize] += rarities[name];
                }
                sums
            });
        Self {
            commit,
            evidence,
            shares,
            added_name_weights,
            removed_name_weights,
            wording: [0.0; 4],
        }
    }

    fn of(&self, role: Role) -> Votes {
        self.shares[role as usize]
    }

    /// One weighted sum of the votes of all roles.
    fn votes(&self) -> f32 {
        let removed = self.of(Role::Removed);
        let others = self
            .shares
            .iter()
            .zip([0.0, 0.2, 0.5, 0.2, 0.1, 0.2, 0.2, 0.2, 0.1])
            .map(|(votes, weight)| votes.changed * weight);
        (removed.changed + removed.added_fault) / 2.0 + others.sum::<f32>()
    }

    fn name_similarity(&self) -> f32 {
        self.added_name_weights.iter().chain(&self.removed_name_weights).sum()
    }

    /// A rough score that only selects the candidates for the model to rank.
    pub(super) fn rough_score(&self) -> f32 {
        let freshness = |age: Option<usize>| age.map_or(0.0, |age| 1.0 / (1 + age) as f32);
        let touched: f32 = self.shares.iter().map(|votes| votes.touched).sum();
        (self.votes() + 0.2 * touched).sqrt()
            + 0.3 * self.name_similarity().sqrt()
            + 0.3 * f32::from(self.evidence.restored_lines > 0)
            + 0.5 * freshness(self.evidence.file_age)
            + 0.3 * freshness(self.evidence.age)
            + 0.3 * self.evidence.nearness.min(1.0)
    }
}

impl FeatureInput<'_> {
    fn newer(&self) -> impl Iterator<Item = &CandidateSummary<'_>> {
        // Commits that were rebased together have the same time, so the file's history breaks the
        // tie.
        let order = |it: &CandidateSummary| {
            (it.commit.time, std::cmp::Reverse(it.evidence.file_age.unwrap_or(usize::MAX)))
        };
        self.all.iter().filter(move |other| order(other) > order(self.own))
    }

    /// The other candidates that the same author committed within a day of this one.
    fn same_series(&self) -> impl Iterator<Item = &CandidateSummary<'_>> {
        let own = &self.own.commit;
        let is_same_day =
            move |other: &&CandidateSummary| (self.days(other) - self.days(self.own)).abs() < 1.0;
        self.all
            .iter()
            .filter(move |it| it.commit.id != own.id && it.commit.author == own.author)
            .filter(is_same_day)
    }

    /// The number of newer candidates that satisfy a condition, if this candidate satisfies it too.
    fn recency(&self, is_among: impl Fn(&CandidateSummary) -> bool) -> f32 {
        if is_among(self.own) {
            self.newer().filter(|other| is_among(other)).count() as f32
        } else {
            NOT_APPLICABLE
        }
    }

    fn ratio_to_best(&self, measure: impl Fn(&CandidateSummary<'_>) -> f32) -> f32 {
        measure(self.own) / self.all.iter().map(&measure).fold(1e-6, f32::max)
    }

    fn days(&self, entry: &CandidateSummary) -> f32 {
        self.days_from(entry, entry.commit.time, self.fix.time)
    }

    /// Returns the days between two times. If a script or an import made all commits within
    /// seconds, the age is estimated from the order of the commits instead.
    fn days_from(&self, entry: &CandidateSummary, from: i64, to: i64) -> f32 {
        let times = [self.fix.authored, entry.commit.authored, entry.commit.time];
        match times
            .iter()
            .all(|time| time.abs_diff(self.fix.time) < MIN_SECONDS_BETWEEN_REAL_COMMITS)
        {
            true => {
                ESTIMATED_DAYS_PER_VERSION
                    * (1 + entry.evidence.file_age.or(entry.evidence.age).unwrap_or(0)) as f32
            }
            false => (to - from) as f32 / DAY,
        }
    }

    fn days_of_newest_blamed(&self) -> f32 {
        self.all
            .iter()
            .filter(|it| !it.evidence.hunks.is_empty())
            .map(|it| self.days(it))
            .fold(NOT_APPLICABLE, f32::min)
    }

    fn shared_files(&self) -> f32 {
        self.paths.iter().filter(|&path| self.fix_paths.contains(path)).count() as f32
    }
}
