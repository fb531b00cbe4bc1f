//! From the evidence of blame and of the files' histories to numbers for the model.

use std::collections::BTreeSet;
use std::path::Path;

use etio_git::Commit;
use rustc_hash::FxHashMap;

use super::evidence::{Evidence, EvidenceByCommit, Votes};
use super::sites::{Clues, ROLES, Role, Sites, Standing};
use super::words::{self, Key};

/// Stands for an age or a rank that does not apply.
pub(super) const FAR: f32 = 9999.0;
const DAY: f32 = 86_400.0;
const MIN_SECONDS_APART: u64 = 15;
const DAYS_FOR_A_VERSION: f32 = 7.0;

/// One candidate among the others.
pub(super) struct Entry<'a> {
    pub(super) commit: Commit,
    pub(super) evidence: &'a Evidence,
    /// For each role, as shares of all that role's lines.
    shares: [Votes; ROLES],
    /// The weight of the fix's names that it added and removed, for each of their standings.
    likeness: [[f32; 3]; 2],
    /// How much its subject and its whole message share with the fix's code.
    wording: [f32; 4],
}

pub(super) struct Row<'a> {
    pub(super) own: &'a Entry<'a>,
    /// Blame's candidates. Those of a search are compared with these, and change nothing for them.
    pub(super) all: &'a [Entry<'a>],
    pub(super) fix: &'a Commit,
    pub(super) sites: &'a Sites<'a>,
    pub(super) fix_paths: &'a BTreeSet<&'a Path>,
    pub(super) paths: Vec<&'a Path>,
}

/// Defines a list of names, and a function that gives their values for the module's own `Row`.
macro_rules! features {
    ($names:ident, $values:ident, $row:ident; $($name:literal: $value:expr,)*) => {
        pub(super) const $names: &[&str] = &[$($name),*];

        pub(super) fn $values($row: &Row) -> Vec<f32> {
            vec![$($value),*]
        }
    };
}
pub(super) use features;

// Stored models name these, so each must keep its meaning.
features! { BLAME_FEATURES, values, row;
    "fix-removed-lines": row.sites.total(Role::Removed as usize),
    "fix-added-lines": row.sites.added_lines as f32,
    "fix-hunks": row.sites.hunks as f32,
    "removed-last": row.own.of(Role::Removed).last,
    "removed-changed": row.own.of(Role::Removed).changed,
    "removed-faulted": row.own.of(Role::Removed).faulted,
    "removed-wrote": row.own.of(Role::Removed).wrote,
    "removed-restyled": row.own.of(Role::Removed).restyled,
    "removed-touched": row.own.of(Role::Removed).touched,
    "displaced-changed": row.own.of(Role::Displaced).changed,
    "context-last": row.own.of(Role::Context).last,
    "context-changed": row.own.of(Role::Context).changed,
    "context-wrote": row.own.of(Role::Context).wrote,
    "context-touched": row.own.of(Role::Context).touched,
    "mention-changed": row.own.of(Role::Mention).changed,
    "function-changed": row.own.of(Role::Function).changed,
    "hunks": row.own.evidence.hunks.len() as f32 / row.sites.hunks.max(1) as f32,
    "votes": row.own.votes(),
    "votes-to-best": row.to_best(|entry| entry.votes()),
    "votes-of-newer": row.newer().map(Entry::votes).sum(),
    "removed-of-newer": row.newer().map(|other| other.of(Role::Removed).changed).sum(),
    "recency-by-hunks": row.recency(|entry| !entry.evidence.hunks.is_empty()),
    "recency-by-any-line": row.recency(|entry| entry.votes() > 0.0),
    "file-age": row.own.evidence.file_age.map_or(FAR, |age| age as f32),
    "commit-age": row.own.evidence.age.map_or(FAR, |age| age as f32),
    "days": row.days(row.own),
    "days-of-newest-blamed": row.days_of_newest_blamed(),
    "added-what-fix-adds": row.own.likeness[0][Standing::Added as usize],
    "added-what-fix-removes": row.own.likeness[0][Standing::Removed as usize],
    "added-what-is-near": row.own.likeness[0][Standing::Near as usize],
    "removed-what-fix-adds": row.own.likeness[1][Standing::Added as usize],
    "removed-what-fix-removes": row.own.likeness[1][Standing::Removed as usize],
    "likeness-to-best": row.to_best(|entry| entry.likeness()),
    "restored-lines": row.own.evidence.restored_lines as f32 / row.sites.clues.added_lines.len().max(1) as f32,
    "subject-likeness": row.own.wording[0],
    "subject-to-best": row.to_best(|entry| entry.wording[0]),
    "subject-changed": row.own.wording[1],
    "subject-changed-to-best": row.to_best(|entry| entry.wording[1]),
    "message-likeness": row.own.wording[2],
    "message-to-best": row.to_best(|entry| entry.wording[2]),
    "message-names": row.own.wording[3],
    "message-length": row.own.commit.message.len() as f32,
    "fix-faulty-tokens": row.sites.faulty_tokens as f32,
    "fix-context-lines": row.sites.total(Role::Context as usize),
    "removing-hunks": row.own.evidence.removing_hunks.len() as f32 / row.sites.hunks.max(1) as f32,
    "beside-changed": row.own.of(Role::Beside).changed,
    "enclosing-changed": row.own.of(Role::Enclosing).changed,
    "enclosing-wrote": row.own.of(Role::Enclosing).wrote,
    "related-changed": row.own.of(Role::Related).changed,
    "related-wrote": row.own.of(Role::Related).wrote,
    "mention-wrote": row.own.of(Role::Mention).wrote,
    "mention-lines": row.own.evidence.votes[Role::Mention as usize].changed,
    "function-wrote": row.own.of(Role::Function).wrote,
    "side-changed": row.own.of(Role::Side).changed,
    "gap": row.own.evidence.gap.map_or(FAR, |gap| gap as f32),
    "nearness": row.own.evidence.nearness / row.sites.hunks.max(1) as f32,
    "nearness-to-best": row.to_best(|entry| entry.evidence.nearness),
    "nearness-of-newer": row.newer().map(|other| other.evidence.nearness).fold(0.0, f32::max) / row.sites.hunks.max(1) as f32,
    "functions": row.own.evidence.functions as f32 / row.sites.hunks.max(1) as f32,
    "function-added": row.own.evidence.function_lines[0] as f32,
    "function-removed": row.own.evidence.function_lines[1] as f32,
    "recency-by-function": row.recency(|entry| entry.evidence.functions > 0),
    "recency-by-gap": row.recency(|entry| entry.evidence.gap.is_some_and(|gap| gap <= 3)),
    "repeated-lines": row.own.evidence.repeated_lines as f32 / row.sites.clues.added_lines.len().max(1) as f32,
    "likeness-of-newer": row.newer().map(Entry::likeness).fold(0.0, f32::max) / (0.01 + row.own.likeness()),
    "days-to-writing": row.days_from(row.own, row.own.commit.time, row.fix.authored),
    "days-between-writings": row.days_from(row.own, row.own.commit.authored, row.fix.authored),
    "days-to-newest-blamed": (1.0 + row.days(row.own)) / (1.0 + row.days_of_newest_blamed()),
    "votes-of-series": row.series().map(Entry::votes).sum(),
    "wrote-to-best": row.to_best(|entry| entry.shares.iter().map(|votes| votes.wrote).sum()),
    "age-among-all": row.newer().count() as f32,
    "likelier-votes": row.all.iter().map(Entry::votes).fold(0.0, f32::max),
    "fix-author-blamed": row.all.iter().filter(|it| it.commit.author == row.fix.author).map(Entry::votes).sum(),
    "added-lines": row.own.evidence.added_lines as f32,
    "growth": (1 + row.own.evidence.added_lines) as f32 / (1 + row.own.evidence.removed_lines) as f32,
    "files": row.paths.len() as f32,
    "shared-files": row.shared_files() / row.fix_paths.len().max(1) as f32,
    "shared-of-its-files": row.shared_files() / row.paths.len().max(1) as f32,
    "creates-file": f32::from(row.own.evidence.creates_file),
    "same-author": f32::from(row.own.commit.author == row.fix.author),
    "says-fix": f32::from(row.own.commit.is_fix()),
}

/// A word tells the more, the fewer of the first `blamed` candidates' messages have it.
pub(super) fn compare_wording(all: &mut [Entry], blamed: usize, clues: &Clues) {
    type Words = fn(&Commit) -> BTreeSet<Key>;
    let (subject, message, names): (Words, Words, Words) = (
        |commit| words::stems(commit.subject().as_bytes()).collect(),
        |commit| words::stems(commit.message.as_bytes()).collect(),
        |commit| {
            words::names(commit.message.as_bytes())
                .filter(|name| words::is_compound(name))
                .map(words::key)
                .collect()
        },
    );
    let known_names = clues.names.keys().copied().collect();
    let kinds = [
        (subject, &clues.stems),
        (subject, &clues.changed_stems),
        (message, &clues.changed_stems),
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

/// A name tells the more, the fewer of the commits deal in it.
pub(super) fn rarities(by_commit: &EvidenceByCommit, clues: &Clues) -> FxHashMap<Key, f32> {
    let rarity = |(name, (_, weight, _)): (&Key, &(Standing, f32, String))| {
        let has = |it: &&Evidence| it.added_names.contains(name) || it.removed_names.contains(name);
        (*name, weight / (1 + by_commit.values().filter(has).count()) as f32)
    };
    clues.names.iter().map(rarity).collect()
}

impl<'a> Entry<'a> {
    pub(super) fn new(
        commit: Commit,
        evidence: &'a Evidence,
        sites: &Sites,
        totals: [f32; ROLES],
        rarities: &FxHashMap<Key, f32>,
    ) -> Self {
        let shares = std::array::from_fn(|role| {
            // A few weak lines must not count as all of a fix.
            let (votes, total) = (evidence.votes[role], totals[role].max(1.0));
            Votes {
                last: votes.last / total,
                changed: votes.changed / total,
                faulted: votes.faulted / total,
                wrote: votes.wrote / total,
                restyled: votes.restyled / total,
                touched: votes.touched / total,
            }
        });
        let likeness = [&evidence.added_names, &evidence.removed_names].map(|names| {
            let mut sums = [0.0; 3];
            names
                .iter()
                .for_each(|name| sums[sites.clues.names[name].0 as usize] += rarities[name]);
            sums
        });
        Self { commit, evidence, shares, likeness, wording: [0.0; 4] }
    }

    fn of(&self, role: Role) -> Votes {
        self.shares[role as usize]
    }

    fn votes(&self) -> f32 {
        let removed = self.of(Role::Removed);
        let others = self
            .shares
            .iter()
            .zip([0.0, 0.2, 0.5, 0.2, 0.1, 0.2, 0.2, 0.2, 0.1])
            .map(|(votes, weight)| votes.changed * weight);
        (removed.changed + removed.faulted) / 2.0 + others.sum::<f32>()
    }

    fn likeness(&self) -> f32 {
        self.likeness.iter().flatten().sum()
    }

    /// A rough score, which only decides who is worth the model's time.
    pub(super) fn promise(&self) -> f32 {
        let freshness = |age: Option<usize>| age.map_or(0.0, |age| 1.0 / (1 + age) as f32);
        let touched: f32 = self.shares.iter().map(|votes| votes.touched).sum();
        (self.votes() + 0.2 * touched).sqrt()
            + 0.3 * self.likeness().sqrt()
            + 0.3 * f32::from(self.evidence.restored_lines > 0)
            + 0.5 * freshness(self.evidence.file_age)
            + 0.3 * freshness(self.evidence.age)
            + 0.3 * self.evidence.nearness.min(1.0)
    }
}

impl Row<'_> {
    fn newer(&self) -> impl Iterator<Item = &Entry<'_>> {
        // Commits that were rebased together share a time.
        let order = |it: &Entry| {
            (it.commit.time, std::cmp::Reverse(it.evidence.file_age.unwrap_or(usize::MAX)))
        };
        self.all.iter().filter(move |other| order(other) > order(self.own))
    }

    /// The others that its author landed with it.
    fn series(&self) -> impl Iterator<Item = &Entry<'_>> {
        let own = &self.own.commit;
        let is_with_it = move |other: &&Entry| (self.days(other) - self.days(self.own)).abs() < 1.0;
        self.all
            .iter()
            .filter(move |it| it.commit.id != own.id && it.commit.author == own.author)
            .filter(is_with_it)
    }

    fn recency(&self, is_among: impl Fn(&Entry) -> bool) -> f32 {
        if is_among(self.own) {
            self.newer().filter(|other| is_among(other)).count() as f32
        } else {
            FAR
        }
    }

    fn to_best(&self, measure: impl Fn(&Entry<'_>) -> f32) -> f32 {
        measure(self.own) / self.all.iter().map(&measure).fold(1e-6, f32::max)
    }

    fn days(&self, entry: &Entry) -> f32 {
        self.days_from(entry, entry.commit.time, self.fix.time)
    }

    /// A script or an import writes commits at once. Then only their order tells their age.
    fn days_from(&self, entry: &Entry, from: i64, to: i64) -> f32 {
        let times = [self.fix.authored, entry.commit.authored, entry.commit.time];
        match times.iter().all(|time| time.abs_diff(self.fix.time) < MIN_SECONDS_APART) {
            true => {
                DAYS_FOR_A_VERSION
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
            .fold(FAR, f32::min)
    }

    fn shared_files(&self) -> f32 {
        self.paths.iter().filter(|&path| self.fix_paths.contains(path)).count() as f32
    }
}
