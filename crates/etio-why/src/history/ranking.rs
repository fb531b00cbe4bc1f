//! The likeliest commits, before any experiment.

use etio_git::Commit;

use super::{Heat, Timeline};
use crate::error::Result;
use crate::lab::Lab;
use crate::{CommitSummary, RankedCommit};

const LISTED: usize = 20;

pub(crate) fn rank(lab: &Lab, timeline: &Timeline, heat: &Heat) -> Result<Vec<RankedCommit>> {
    let mut ranked: Vec<_> = timeline.weights(heat.clone()).into_iter().enumerate().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let summary = |commit: &Commit| CommitSummary::of(commit, lab.scratch.today());
    let describe = |(candidate, score): (usize, f64)| {
        let landed = lab.commit(timeline.revision(candidate))?;
        let inner = likeliest_merged(lab, &landed, timeline, heat).unwrap_or_default();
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
    merge: &Commit,
    timeline: &Timeline,
    heat: &Heat,
) -> Result<Option<Commit>> {
    let [mainline, tip] = merge.parents[..] else { return Ok(None) };
    let heat = heat.at(lab, tip)?;
    let branch = Timeline::read(lab, tip, &[mainline], timeline.overlay, heat.watched())?;
    let mut ranked: Vec<_> = branch.weights(heat).into_iter().enumerate().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (candidate, _) in ranked {
        let commit = lab.commit(branch.revision(candidate))?;
        if commit.parents.len() == 1 {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}
