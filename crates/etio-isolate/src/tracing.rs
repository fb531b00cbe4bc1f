//! Detects the anomalies of the failing run, and finds those that reach the failure. The tool gives
//! each anomalous value a taint, which flows to the values that depend on it.

use std::collections::{BTreeMap, VecDeque};

use crate::answer::{Detector, Place};
use crate::error::Result;
use crate::fork_server::limited;
use crate::invariants::{Invariants, detector};
use crate::messages::{
    AnomalyKind, Label, Observations, Report, RunRequest, Site, TaintKind, TraceRequest,
};
use crate::pool::Pool;
use crate::program::Program;
use crate::reproduction::FailingRun;
use crate::signature::FailureSignature;

/// The maximum number of instructions that all passes of one kind may execute, including each
/// pass's overhead.
const BUDGET: u64 = 1_500_000_000;
const PASS_OVERHEAD: u64 = 1_000_000;
const MIN_PASSES: u64 = 4;

/// How an anomaly reaches the failure. The variants are ordered from the most direct to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Link {
    Data,
    Branch,
    None,
}

/// What the result counts as one anomaly: either everything that one detector found at one
/// instruction, or a line that no passing run executed.
pub(crate) struct AnomalyGroup {
    pub(crate) detector: Detector,
    pub(crate) marks: Vec<(Site, AnomalyKind)>,
    pub(crate) link: Link,
}

/// What the marks of one [`AnomalyGroup`] share, beside their detector.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum GroupKey {
    Instruction(Site),
    NewLine(Place),
}

pub(crate) struct Tracer<'a> {
    pub(crate) pool: Pool<'a>,
    pub(crate) baseline: &'a FailingRun,
}

pub(crate) fn anomaly_groups(
    observations: &Observations,
    invariants: &Invariants,
    program: &Program,
) -> Vec<AnomalyGroup> {
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for anomaly in &observations.anomalies {
        let key = (detector(anomaly.anomaly_kind), GroupKey::Instruction(anomaly.site));
        found.entry(key).or_default().push((anomaly.site, anomaly.anomaly_kind));
    }
    for stats in observations.visits.iter().filter(|it| !invariants.sites.contains_key(&it.site)) {
        let key = (Detector::Path, GroupKey::NewLine(program.place(stats.site)));
        found.entry(key).or_default().push((stats.site, AnomalyKind::Novelty));
    }
    let mut anomaly_groups: Vec<_> = found
        .into_iter()
        .map(|((detector, _), marks)| AnomalyGroup { detector, marks, link: Link::None })
        .collect();
    // Neighbouring anomalies tend to reach the failure together, so grouping them saves passes.
    anomaly_groups.sort_by_key(|anomaly_group| anomaly_group.marks[0]);
    anomaly_groups
}

impl Tracer<'_> {
    pub(crate) fn pass(&self, taint_kind: TaintKind, labels: Vec<Label>) -> Result<Observations> {
        let FailingRun { signature, max_steps, .. } = *self.baseline;
        let offset = if let FailureSignature::WrongOutput(offset) = signature {
            offset.map(|it| it as u64)
        } else {
            None
        };
        let trace = TraceRequest {
            failure_kind: signature.failure_kind(),
            output: Vec::new(),
            offset,
            taint_kind,
            labels,
        };
        let order = RunRequest { trace: Some(trace), ..limited(max_steps) };
        let executor = self.pool.executor;
        let run = self.pool.with(|server| server.run_in_full(order, executor.time_limit()))?;
        let Report { steps, milliseconds, observations, .. } = run.report;
        let kind = if taint_kind == TaintKind::History { "history" } else { "labels" };
        executor
            .watcher
            .detail(&format!("a pass with {kind}: {milliseconds} ms, {steps} instructions"));
        Ok(observations)
    }

    /// Sets the link of each group. Returns false if the budget ran out, in which case the groups
    /// that were not separated all count as linked.
    pub(crate) fn isolate(&self, anomaly_groups: &mut [AnomalyGroup]) -> Result<bool> {
        let mut is_exact = true;
        for (taint_kind, link) in
            [(TaintKind::Labels, Link::Data), (TaintKind::LabelsThroughBranches, Link::Branch)]
        {
            let open = (0..anomaly_groups.len())
                .filter(|&it| anomaly_groups[it].link == Link::None)
                .collect();
            let (reaching, unsettled) = self.search(anomaly_groups, open, taint_kind)?;
            is_exact &= unsettled.is_empty();
            reaching.into_iter().chain(unsettled).for_each(|it| anomaly_groups[it].link = link);
        }
        Ok(is_exact)
    }

    /// Finds the groups that reach the failure, by delta debugging. Each part of the list gets a
    /// taint label, and a part whose label reaches the failure is split again. Returns the groups
    /// that reach it, and those that were still unsettled when the budget ran out.
    fn search(
        &self,
        anomaly_groups: &[AnomalyGroup],
        open: Vec<usize>,
        taint_kind: TaintKind,
    ) -> Result<(Vec<usize>, Vec<usize>)> {
        let executor = self.pool.executor;
        let mut reaching = Vec::new();
        let width = executor.request.labels;
        let split = |group: &[usize], parts: usize| -> Vec<Vec<usize>> {
            group.chunks(group.len().div_ceil(parts).max(1)).map(<[usize]>::to_vec).collect()
        };
        let mut groups = VecDeque::from(split(&open, width));
        let mut passes_left =
            (BUDGET / (self.baseline.run.report.steps + PASS_OVERHEAD)).max(MIN_PASSES) as usize;
        while !groups.is_empty() && passes_left > 0 {
            let round: Vec<_> = groups.drain(..groups.len().min(passes_left * width)).collect();
            let passes: Vec<_> = round.chunks(width).collect();
            passes_left -= passes.len();
            let arrived = executor.map(&passes, |pass| {
                let label = |(bit, group): (usize, &Vec<usize>)| {
                    let marks = group.iter().flat_map(|&it| &anomaly_groups[it].marks);
                    Vec::from_iter(marks.map(|&(site, anomaly_kind)| Label {
                        site,
                        anomaly_kind,
                        bit: bit as u8,
                    }))
                };
                Ok(self.pass(taint_kind, pass.iter().enumerate().flat_map(label).collect())?.labels)
            })?;
            for (pass, arrived) in passes.iter().zip(arrived) {
                for (_, group) in pass.iter().enumerate().filter(|(bit, _)| arrived >> bit & 1 != 0)
                {
                    match group[..] {
                        [anomaly_group] => reaching.push(anomaly_group),
                        _ => groups.extend(split(group, (width / 4).max(2))),
                    }
                }
            }
        }
        Ok((reaching, groups.into_iter().flatten().collect()))
    }
}
