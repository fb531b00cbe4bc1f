//! The default: gathers evidence of many kinds against many commits, and lets a model weigh it.

mod candidate_diff;
mod change_index;
mod commit_log;
mod edit_kind;
mod evidence;
mod features;
mod fix_hunks;
mod line_history;
mod outside;
mod reasons;
mod selection;
mod sites;
mod terms;
mod text_features;
mod words;

use etio_git::Commit;

pub(crate) use self::change_index::ChangeIndex;
pub(crate) use self::commit_log::LogEntry;
use self::evidence::EvidenceByCommit;
use self::features::BLAME_FEATURES;
pub(crate) use self::outside::seems_outside;
use self::selection::Selection;
use self::sites::Sites;
use self::text_features::{CODE_FEATURES, MESSAGE_FEATURES};
use crate::patch::Patch;
use crate::{Candidate, Method, Model, Reason, Result, Tracer};

/// With signs of an outside cause, the candidates share this chance at most. It is a guess: no
/// message blames a commit for such a bug, so there is nothing to fit it on.
const LEFT_IF_OUTSIDE: f64 = 0.4;

const FIRST_MESSAGE_FEATURE: usize = BLAME_FEATURES.len() + CODE_FEATURES.len();

/// The names of a candidate's features, in their order.
pub const RANKER_FEATURES: &[&str] = &{
    let mut all = [""; FIRST_MESSAGE_FEATURE + MESSAGE_FEATURES.len()];
    let (blame, rest) = all.split_at_mut(BLAME_FEATURES.len());
    let (code, message) = rest.split_at_mut(CODE_FEATURES.len());
    blame.copy_from_slice(BLAME_FEATURES);
    code.copy_from_slice(CODE_FEATURES);
    message.copy_from_slice(MESSAGE_FEATURES);
    all
};

/// How a candidate was found.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// By blame, in the history of the fix's files, or among the last commits.
    Blame,
    /// Its message has words of the fix's code.
    CodeSearch,
    /// Its message has words of the fix's message.
    MessageSearch,
}

/// A commit that may have caused the bug, before it is scored.
#[derive(Clone)]
pub struct Suspicion {
    pub commit: Commit,
    /// As [`RANKER_FEATURES`] names them.
    pub features: Vec<f32>,
    source: Source,
    files: Vec<String>,
    reasons: Vec<Reason>,
    message_reason: Option<Reason>,
}

pub(crate) fn suspicions(
    tracer: &Tracer,
    fix: &Commit,
    description: &str,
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
    let mut excluded = bystanders;
    excluded.extend(&method.ignored);
    Selection { tracer, fix, description, patch, sites: &sites, by_commit: &by_commit, excluded }
        .suspicions()
}

/// The chance that each is the cause, from its score. What is left is the chance that none is.
pub fn confidences(scores: &[f64]) -> Vec<f64> {
    let total = 1.0 + scores.iter().map(|score| score.exp()).sum::<f64>();
    scores.iter().map(|score| score.exp() / total).collect()
}

/// A model with only blame's features was fitted without the search, and cannot judge its finds.
pub(crate) fn reads_text(model: &Model) -> bool {
    model.reads_features_from(BLAME_FEATURES.len())
}

/// The end of a shallow clone takes its share of the chances, and is never named.
pub(crate) fn candidates(
    suspicions: &[Suspicion],
    model: &Model,
    seems_outside: bool,
) -> Vec<Candidate> {
    let reads_text = reads_text(model);
    let suspicions =
        Vec::from_iter(suspicions.iter().filter(|it| reads_text || it.source == Source::Blame));
    let scores: Vec<_> = suspicions.iter().map(|it| model.score(&it.features)).collect();
    let scale = if seems_outside { LEFT_IF_OUTSIDE } else { 1.0 };
    let scored =
        suspicions.into_iter().zip(confidences(&scores)).filter(|(it, _)| !it.commit.is_boundary);
    let candidate = |(it, confidence): (&Suspicion, f64)| {
        let mut reasons = it.reasons.clone();
        // Where no line leads to a commit, the message is what most likely raised its chance.
        let place = if reasons.iter().any(|it| it.line.is_some()) { reasons.len() } else { 0 };
        reasons.splice(place..place, it.message_reason.clone().filter(|_| reads_text));
        Candidate {
            files: it.files.clone(),
            reasons,
            ..Candidate::new(&it.commit, scale * confidence)
        }
    };
    scored.map(candidate).collect()
}

impl Suspicion {
    /// The same for a fix with no message. `None` if only the message led to it.
    pub fn without_message(&self) -> Option<Self> {
        let mut suspicion = (self.source != Source::MessageSearch).then(|| self.clone())?;
        suspicion.features[FIRST_MESSAGE_FEATURE..].fill(0.0);
        Some(Self { message_reason: None, ..suspicion })
    }

    /// Whether the fix puts back lines that it removed.
    pub(crate) fn is_undone(&self) -> bool {
        self.source == Source::Blame && self.reasons.iter().any(|reason| reason.kind == "restored")
    }
}
