//! The default algorithm: it gathers many kinds of evidence against many commits, and lets a
//! trained model rank them.
//!
//! 1. `fix_scope` chooses the lines and names of the fix to search for.
//! 2. `file_history` and `line_history` gather `evidence` against the commits that changed them.
//! 3. `selection` keeps the likeliest commits, and adds those that a search of `commit_log` finds.
//! 4. `features` and `text_features` turn each candidate into numbers, and `scoring` applies the
//!    model.

mod candidate_diff;
mod change_index;
mod commit_log;
mod edit_kind;
mod evidence;
mod features;
mod file_history;
mod fix_hunks;
mod fix_scope;
mod fixed_file;
mod line_history;
mod log_entry;
mod outside;
mod reasons;
mod scoring;
mod search_terms;
mod selection;
mod terms;
mod text_features;
mod unscored;
mod words;

use etio_git::Commit;

pub(crate) use self::change_index::ChangeIndex;
use self::evidence::EvidenceByCommit;
use self::fix_scope::FixScope;
pub(crate) use self::log_entry::LogEntry;
pub(crate) use self::outside::seems_outside;
pub use self::scoring::confidences;
pub(crate) use self::scoring::{candidates, reads_text};
use self::selection::Selection;
pub use self::unscored::{RANKER_FEATURES, UnscoredCandidate};
use crate::cached_repository::CachedRepository;
use crate::patch::Patch;
use crate::{Method, Result};

/// Finds the candidates for one commit of a fix, and computes their features.
pub(crate) fn find_candidates(
    cache: &CachedRepository,
    fix: &Commit,
    description: &str,
    patch: &Patch,
    method: &Method,
    warnings: &mut Vec<String>,
) -> Result<Vec<UnscoredCandidate>> {
    if patch.files.is_empty() {
        return Ok(Vec::new());
    }
    let scope = FixScope::of(patch, method.max_followed_files, warnings);
    let mut by_commit = EvidenceByCommit::default();
    for fixed_file in &scope.files {
        file_history::read_file_history(cache, fixed_file, &scope.search_terms, &mut by_commit)?;
    }
    let cosmetic_commits =
        line_history::credit_line_histories(cache, &scope, method, &mut by_commit, warnings)?;
    file_history::read_recent_commits(cache, fix, &scope, &mut by_commit)?;
    by_commit.retain(|commit, evidence| {
        !method.ignored.contains(commit)
            && (!cosmetic_commits.contains(commit) || evidence.removes_lines())
    });
    let mut excluded = cosmetic_commits;
    excluded.extend(&method.ignored);
    Selection { cache, fix, description, patch, scope: &scope, by_commit: &by_commit, excluded }
        .unscored()
}
