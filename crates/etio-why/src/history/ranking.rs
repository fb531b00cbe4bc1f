//! Ranks commits by suspiciousness, before any experiment.

use etio_git::{Commit, Id};

use super::revisions::Revisions;
use super::source::HistorySource;
use super::suspiciousness::Suspiciousness;
use super::timeline::Timeline;
use crate::answer::{CommitSummary, RankedCommit};
use crate::error::Result;

const MAX_LISTED: usize = 20;
/// The commits of a merged branch with a smaller share than this are weighted without parsing.
const MIN_SHARE_TO_PARSE: f64 = 0.1;

/// Lists the likeliest commits. If `remaining` is given, only those commits are ranked.
pub(crate) fn rank_by_suspiciousness(
    revisions: &Revisions,
    timeline: &Timeline,
    suspiciousness: &Suspiciousness,
    remaining: Option<&[Id]>,
) -> Result<Vec<RankedCommit>> {
    let mut ranked: Vec<_> =
        timeline.weights(suspiciousness, revisions.repository()).into_iter().enumerate().collect();
    if let Some(remaining) = remaining.map(std::collections::HashSet::<&Id>::from_iter) {
        ranked.retain(|&(candidate, _)| remaining.contains(&timeline.revision(candidate)));
        let total: f64 = ranked.iter().map(|it| it.1).sum();
        ranked.iter_mut().for_each(|it| it.1 /= total);
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let summary = |commit: &Commit| CommitSummary::of(commit, &revisions.working_tree);
    let describe = |(candidate, score): (usize, f64)| {
        let landed = revisions.commit(timeline.revision(candidate))?;
        let inner = likeliest_merged(revisions, landed.clone(), timeline, suspiciousness);
        Ok(RankedCommit {
            summary: summary(inner.as_ref().unwrap_or(&landed)),
            landed_as: summary(&landed).commit,
            score: (score * 1e6).round() / 1e6,
        })
    };
    ranked.into_iter().take(MAX_LISTED).map(describe).collect()
}

/// A merge is an unhelpful answer, so the likeliest commit of the merged branch replaces it.
fn likeliest_merged(
    revisions: &Revisions,
    mut commit: Commit,
    timeline: &Timeline,
    suspiciousness: &Suspiciousness,
) -> Result<Commit> {
    let mut bounds = Vec::new();
    while let [mainline, tip] = commit.parents[..] {
        bounds.push(mainline);
        let suspiciousness = suspiciousness.at(revisions, tip)?;
        let branch =
            Timeline::read(revisions, tip, &bounds, timeline.overlay, suspiciousness.watched())?;
        let weights = branch.rough_weights(&suspiciousness).into_iter().enumerate();
        let Some((likeliest, _)) = weights.min_by(|a, b| b.1.total_cmp(&a.1)) else { break };
        commit = revisions.commit(branch.revision(likeliest))?;
    }
    Ok(commit)
}

/// The likeliest commits, each with its share of the total suspiciousness. The share of a merge is
/// distributed among the commits of its branch.
pub(crate) fn commit_shares(
    source: &dyn HistorySource,
    timeline: &Timeline,
    suspiciousness: &Suspiciousness,
) -> Result<Vec<(Commit, f64)>> {
    let repository = source.repository();
    let distribute_share = |timeline: &Timeline,
                            suspiciousness: &Suspiciousness,
                            share: f64,
                            bounds: &[Id]| {
        let weights = if share > MIN_SHARE_TO_PARSE {
            timeline.weights(suspiciousness, repository)
        } else {
            timeline.rough_weights(suspiciousness)
        };
        let weights = weights.into_iter().enumerate();
        Vec::from_iter(weights.map(|(at, it)| (timeline.revision(at), it * share, bounds.to_vec())))
    };
    let mut pending = distribute_share(timeline, suspiciousness, 1.0, &[]);
    let mut shares = Vec::new();
    while shares.len() < MAX_LISTED {
        pending.sort_by(|a, b| a.1.total_cmp(&b.1));
        let Some((commit, share, mut bounds)) = pending.pop() else { break };
        let commit = repository.commit(commit)?;
        if let [mainline, tip] = commit.parents[..] {
            bounds.push(mainline);
            let suspiciousness = suspiciousness.at(source, tip)?;
            let branch =
                Timeline::read(source, tip, &bounds, timeline.overlay, suspiciousness.watched())?;
            if branch.candidate_count() > 0 {
                pending.extend(distribute_share(&branch, &suspiciousness, share, &bounds));
                continue;
            }
        }
        shares.push((commit, share));
    }
    Ok(shares)
}
