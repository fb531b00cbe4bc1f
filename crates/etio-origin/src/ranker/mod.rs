//! The default: gathers evidence of many kinds against many commits, and lets a model weigh it.

mod change_index;
mod edit_kind;
mod evidence;
mod features;
mod fix_hunks;
mod line_history;
mod outside;
mod reasons;
mod sites;
mod words;

use etio_git::Commit;

pub(crate) use self::change_index::ChangeIndex;
use self::evidence::EvidenceByCommit;
pub use self::features::RANKER_FEATURES;
pub(crate) use self::outside::seems_outside;
use self::sites::Sites;
use crate::patch::Patch;
use crate::{Candidate, Method, Model, Reason, Result, Tracer};

/// With signs of an outside cause, the candidates share this chance at most. It is a guess: no
/// message blames a commit for such a bug, so there is nothing to fit it on.
const LEFT_IF_OUTSIDE: f64 = 0.4;

/// A commit that may have caused the bug, before it is scored.
#[derive(Clone)]
pub struct Suspicion {
    pub commit: Commit,
    /// As [`RANKER_FEATURES`] names them.
    pub features: Vec<f32>,
    files: Vec<String>,
    reasons: Vec<Reason>,
}

pub(crate) fn suspicions(
    tracer: &Tracer,
    fix: &Commit,
    patch: &Patch,
    method: &Method,
    warnings: &mut Vec<String>,
) -> Result<Vec<Suspicion>> {
    if patch.files.is_empty() {
        return Ok(Vec::new());
    }
    let sites = Sites::of(patch, method.most_followed, warnings);
    let mut by_commit = EvidenceByCommit::default();
    for site in &sites.files {
        change_index::read_file_history(tracer, site, &sites.clues, &mut by_commit)?;
    }
    let bystanders = line_history::follow(tracer, &sites, method, &mut by_commit, warnings)?;
    change_index::read_recent_commits(tracer, fix, &sites, &mut by_commit)?;
    by_commit.retain(|commit, evidence| {
        !method.ignored.contains(commit)
            && (!bystanders.contains(commit) || evidence.removes_lines())
    });
    features::describe(tracer, fix, patch, &sites, by_commit)
}

/// The chance that each is the cause, from its score. What is left is the chance that none is.
pub fn confidences(scores: &[f64]) -> Vec<f64> {
    let total = 1.0 + scores.iter().map(|score| score.exp()).sum::<f64>();
    scores.iter().map(|score| score.exp() / total).collect()
}

/// The end of a shallow clone takes its share of the chances, and is never named.
pub(crate) fn candidates(
    suspicions: &[Suspicion],
    model: &Model,
    seems_outside: bool,
) -> Vec<Candidate> {
    let scores: Vec<_> = suspicions.iter().map(|it| model.score(&it.features)).collect();
    let scale = if seems_outside { LEFT_IF_OUTSIDE } else { 1.0 };
    let scored =
        suspicions.iter().zip(confidences(&scores)).filter(|(it, _)| !it.commit.is_boundary);
    let candidate = |(it, confidence): (&Suspicion, f64)| Candidate {
        files: it.files.clone(),
        reasons: it.reasons.clone(),
        ..Candidate::new(&it.commit, scale * confidence)
    };
    scored.map(candidate).collect()
}

impl Suspicion {
    /// Whether the fix puts back lines that it removed.
    pub(crate) fn is_undone(&self) -> bool {
        self.reasons.iter().any(|reason| reason.kind == "restored")
    }
}
