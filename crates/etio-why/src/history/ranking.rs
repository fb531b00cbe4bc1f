//! The likeliest commits, before any experiment.

use etio_git::{Commit, Id};

use super::{Heat, Timeline};
use crate::error::Result;
use crate::lab::Lab;
use crate::{CommitSummary, RankedCommit};

const LISTED: usize = 20;

/// With `open`, only those commits share the suspicion.
pub(crate) fn rank(
    lab: &Lab,
    timeline: &Timeline,
    heat: &Heat,
    open: Option<&[Id]>,
) -> Result<Vec<RankedCommit>> {
    let mut ranked: Vec<_> = timeline.weights(heat.clone()).into_iter().enumerate().collect();
    if let Some(open) = open.map(std::collections::HashSet::<&Id>::from_iter) {
        ranked.retain(|&(candidate, _)| open.contains(&timeline.revision(candidate)));
        let total: f64 = ranked.iter().map(|it| it.1).sum();
        ranked.iter_mut().for_each(|it| it.1 /= total);
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let summary = |commit: &Commit| CommitSummary::of(commit, lab.scratch.today());
    let describe = |(candidate, score): (usize, f64)| {
        let landed = lab.commit(timeline.revision(candidate))?;
        let inner = likeliest_merged(lab, landed.clone(), timeline, heat);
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
    lab: &Lab,
    mut commit: Commit,
    timeline: &Timeline,
    heat: &Heat,
) -> Result<Commit> {
    let mut bounds = Vec::new();
    while let [mainline, tip] = commit.parents[..] {
        bounds.push(mainline);
        let heat = heat.at(lab, tip)?;
        let branch = Timeline::read(lab, tip, &bounds, timeline.overlay, heat.watched())?;
        let weights = branch.weights(heat).into_iter().enumerate();
        let Some((likeliest, _)) = weights.min_by(|a, b| b.1.total_cmp(&a.1)) else { break };
        commit = lab.commit(branch.revision(likeliest))?;
    }
    Ok(commit)
}
