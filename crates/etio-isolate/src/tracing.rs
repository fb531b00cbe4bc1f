//! Detects the anomalies of the failing run, and keeps those whose tokens reach the failure.

use std::collections::{BTreeMap, VecDeque};

use crate::answer::{Detector, Place};
use crate::error::Result;
use crate::executor::Pool;
use crate::fork_server::limited;
use crate::invariants::{Invariants, detector};
use crate::messages::{Aspect, Cargo, Findings, Label, Order, Pursuit, Report, Site};
use crate::program::Program;
use crate::reproduction::Baseline;
use crate::signature::FailureSignature;

/// The instructions that the passes of each kind may execute in all, each with a pass's overhead.
const BUDGET: u64 = 1_500_000_000;
const PASS_OVERHEAD: u64 = 1_000_000;
const MIN_PASSES: u64 = 4;

/// How an anomaly reaches the failure. Nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Link {
    Data,
    Branch,
    None,
}

/// One anomaly, as the answer counts them: what a detector found at an instruction, or a new line.
pub(crate) struct Lead {
    pub(crate) detector: Detector,
    pub(crate) marks: Vec<(Site, Aspect)>,
    pub(crate) link: Link,
}

/// What the marks of one [`Lead`] share, beside their detector.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Spot {
    Instruction(Site),
    NewLine(Place),
}

pub(crate) struct Tracer<'a> {
    pub(crate) pool: Pool<'a>,
    pub(crate) baseline: &'a Baseline,
}

pub(crate) fn leads(findings: &Findings, invariants: &Invariants, program: &Program) -> Vec<Lead> {
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for anomaly in &findings.anomalies {
        let key = (detector(anomaly.aspect), Spot::Instruction(anomaly.site));
        found.entry(key).or_default().push((anomaly.site, anomaly.aspect));
    }
    for visit in findings.visits.iter().filter(|it| !invariants.sites.contains_key(&it.site)) {
        let key = (Detector::Path, Spot::NewLine(program.place(visit.site)));
        found.entry(key).or_default().push((visit.site, Aspect::Novelty));
    }
    let mut leads: Vec<_> = found
        .into_iter()
        .map(|((detector, _), marks)| Lead { detector, marks, link: Link::None })
        .collect();
    // Neighbours tend to share their fate, which makes for fewer passes.
    leads.sort_by_key(|lead| lead.marks[0]);
    leads
}

impl Tracer<'_> {
    pub(crate) fn pass(&self, cargo: Cargo, labels: Vec<Label>) -> Result<Findings> {
        let Baseline { signature, max_steps, .. } = *self.baseline;
        let offset = if let FailureSignature::WrongOutput(offset) = signature {
            offset.map(|it| it as u64)
        } else {
            None
        };
        let pursuit = Pursuit { goal: signature.goal(), output: Vec::new(), offset, cargo, labels };
        let order = Order { pursuit: Some(pursuit), ..limited(max_steps) };
        let executor = self.pool.executor;
        let run = self.pool.with(|server| server.run_in_full(order, executor.patience()))?;
        let Report { steps, milliseconds, findings, .. } = run.report;
        let kind = if cargo == Cargo::History { "history" } else { "labels" };
        executor
            .watcher
            .detail(&format!("a pass with {kind}: {milliseconds} ms, {steps} instructions"));
        Ok(findings)
    }

    /// Sets each lead's link. False if the budget ran out, so that some were kept unseparated.
    pub(crate) fn isolate(&self, leads: &mut [Lead]) -> Result<bool> {
        let mut is_exact = true;
        for (cargo, link) in
            [(Cargo::Labels, Link::Data), (Cargo::LabelsThroughBranches, Link::Branch)]
        {
            let open = (0..leads.len()).filter(|&it| leads[it].link == Link::None).collect();
            let (reaching, unsettled) = self.search(leads, open, cargo)?;
            is_exact &= unsettled.is_empty();
            reaching.into_iter().chain(unsettled).for_each(|it| leads[it].link = link);
        }
        Ok(is_exact)
    }

    /// Delta debugging with a label for each part: a part that reaches the failure is split again.
    fn search(
        &self,
        leads: &[Lead],
        open: Vec<usize>,
        cargo: Cargo,
    ) -> Result<(Vec<usize>, Vec<usize>)> {
        let (executor, mut reaching) = (self.pool.executor, Vec::new());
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
                    let marks = group.iter().flat_map(|&it| &leads[it].marks);
                    Vec::from_iter(marks.map(|&(site, aspect)| Label {
                        site,
                        aspect,
                        bit: bit as u8,
                    }))
                };
                Ok(self.pass(cargo, pass.iter().enumerate().flat_map(label).collect())?.labels)
            })?;
            for (pass, arrived) in passes.iter().zip(arrived) {
                for (_, group) in pass.iter().enumerate().filter(|(bit, _)| arrived >> bit & 1 != 0)
                {
                    match group[..] {
                        [lead] => reaching.push(lead),
                        _ => groups.extend(split(group, (width / 4).max(2))),
                    }
                }
            }
        }
        Ok((reaching, groups.into_iter().flatten().collect()))
    }
}
