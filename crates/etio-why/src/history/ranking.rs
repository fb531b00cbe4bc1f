//! The likeliest commits, before any experiment.

use etio_git::{Commit, Id};

use super::{Heat, HistorySource, Revisions, Timeline};
use crate::error::Result;
use crate::{CommitSummary, RankedCommit};

const LISTED: usize = 20;
/// The branch of a merge with a smaller share is not parsed.
const WORTH_A_CLOSE_LOOK: f64 = 0.1;

/// With `open`, only those commits share the suspicion.
pub(crate) fn rank(
    revisions: &Revisions,
    timeline: &Timeline,
    heat: &Heat,
    open: Option<&[Id]>,
) -> Result<Vec<RankedCommit>> {
    let mut ranked: Vec<_> =
        timeline.weights(heat, revisions.repository()).into_iter().enumerate().collect();
    if let Some(open) = open.map(std::collections::HashSet::<&Id>::from_iter) {
        ranked.retain(|&(candidate, _)| open.contains(&timeline.revision(candidate)));
        let total: f64 = ranked.iter().map(|it| it.1).sum();
        ranked.iter_mut().for_each(|it| it.1 /= total);
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let summary = |commit: &Commit| CommitSummary::of(commit, &revisions.today);
    let describe = |(candidate, score): (usize, f64)| {
        let landed = revisions.commit(timeline.revision(candidate))?;
        let inner = likeliest_merged(revisions, landed.clone(), timeline, heat);
        Ok(RankedCommit {
            summary: summary(inner.as_ref().unwrap_or(&landed)),
            landed_as: summary(&landed).commit,
            score: (score * 1e6).round() / 1e6,
        })
    };
    ranked.into_iter().take(LISTED).map(describe).collect()
}

/// A merge is a poor answer, so the likeliest commit of its branch stands for it.
fn likeliest_merged(
    revisions: &Revisions,
    mut commit: Commit,
    timeline: &Timeline,
    heat: &Heat,
) -> Result<Commit> {
    let mut bounds = Vec::new();
    while let [mainline, tip] = commit.parents[..] {
        bounds.push(mainline);
        let heat = heat.at(revisions, tip)?;
        let branch = Timeline::read(revisions, tip, &bounds, timeline.overlay, heat.watched())?;
        let weights = branch.rough_weights(&heat).into_iter().enumerate();
        let Some((likeliest, _)) = weights.min_by(|a, b| b.1.total_cmp(&a.1)) else { break };
        commit = revisions.commit(branch.revision(likeliest))?;
    }
    Ok(commit)
}

/// The likeliest commits, each with its share of all suspicion. That of a merge is dealt out among
/// the commits of its branch.
pub(crate) fn shares(
    source: &dyn HistorySource,
    timeline: &Timeline,
    heat: &Heat,
) -> Result<Vec<(Commit, f64)>> {
    let repository = source.repository();
    let deal = |timeline: &Timeline, heat: &Heat, share: f64, bounds: &[Id]| {
        let weights = if share > WORTH_A_CLOSE_LOOK {
            timeline.weights(heat, repository)
        } else {
            timeline.rough_weights(heat)
        };
        let weights = weights.into_iter().enumerate();
        Vec::from_iter(weights.map(|(at, it)| (timeline.revision(at), it * share, bounds.to_vec())))
    };
    let (mut pending, mut shares) = (deal(timeline, heat, 1.0, &[]), Vec::new());
    while shares.len() < LISTED {
        pending.sort_by(|a, b| a.1.total_cmp(&b.1));
        let Some((commit, share, mut bounds)) = pending.pop() else { break };
        let commit = repository.commit(commit)?;
        if let [mainline, tip] = commit.parents[..] {
            bounds.push(mainline);
            let heat = heat.at(source, tip)?;
            let branch = Timeline::read(source, tip, &bounds, timeline.overlay, heat.watched())?;
            if branch.floor_number() > 0 {
                pending.extend(deal(&branch, &heat, share, &bounds));
                continue;
            }
        }
        shares.push((commit, share));
    }
    Ok(shares)
}
