//! The instructions that may be the cause, how suspicious each is, and the mutations to try on it.

use std::collections::BTreeMap;

use crate::invariants::{Invariants, Learned, detector};
use crate::messages::{
    Action, Anomaly, AnomalyKind, BRANCH_COST, EQUAL, Mutation, Observations, Role, Site,
    SiteStats, SliceEntry, TAKEN,
};
use crate::tracing::{AnomalyGroup, Link};

/// Each further mutation of an instruction has the priority of the previous one times this factor.
const DECAY: f64 = 0.65;

pub(crate) struct Candidate<'a> {
    pub(crate) stats: &'a SiteStats,
    /// What the passing runs showed, or `None` if none of them executed the instruction.
    pub(crate) learned: Option<&'a Learned>,
    /// The instruction's anomalies, with the most surprising first.
    pub(crate) anomalies: Vec<&'a Anomaly>,
    pub(crate) slice_entry: Option<&'a SliceEntry>,
    /// The most direct way in which one of its anomalies reaches the failure.
    pub(crate) link: Link,
    /// How suspicious the instruction is before any mutation is tried, from 0 to 1.
    pub(crate) suspiciousness: f64,
}

pub(crate) fn gather<'a>(
    observations: &'a Observations,
    anomaly_groups: &[AnomalyGroup],
    invariants: &'a Invariants,
) -> Vec<Candidate<'a>> {
    let candidate = |stats: &'a SiteStats| {
        let learned = invariants.sites.get(&stats.site);
        (
            stats.site,
            Candidate {
                stats,
                learned,
                anomalies: Vec::new(),
                slice_entry: None,
                link: Link::None,
                suspiciousness: 0.0,
            },
        )
    };
    let mut by_site: BTreeMap<Site, _> = observations.visits.iter().map(candidate).collect();
    for anomaly in &observations.anomalies {
        by_site.entry(anomaly.site).and_modify(|it| it.anomalies.push(anomaly));
    }
    for slice_entry in &observations.slice {
        by_site.entry(slice_entry.site).and_modify(|it| it.slice_entry = Some(slice_entry));
    }
    for (anomaly_group, (site, _)) in anomaly_groups
        .iter()
        .flat_map(|anomaly_group| anomaly_group.marks.iter().map(move |it| (anomaly_group, it)))
    {
        by_site.entry(*site).and_modify(|it| it.link = it.link.min(anomaly_group.link));
    }
    let mut all: Vec<_> =
        by_site.into_values().filter(|it| it.is_anomalous() || it.slice_entry.is_some()).collect();
    for candidate in &mut all {
        let learned = candidate.learned;
        candidate.anomalies.sort_by(|a, b| surprise(b, learned).total_cmp(&surprise(a, learned)));
        candidate.suspiciousness = candidate.anomaly_score(invariants.runs) * candidate.proximity();
    }
    all.sort_by(|a, b| b.suspiciousness.total_cmp(&a.suspiciousness));
    all
}

/// Scores an anomaly from 0 to 1, by how significant its kind is and how stable the broken
/// invariant was.
fn surprise(anomaly: &Anomaly, learned: Option<&Learned>) -> f64 {
    let Some(learned) = learned.filter(|_| {
        !matches!(anomaly.anomaly_kind, AnomalyKind::InvalidAccess | AnomalyKind::EarlyFree)
    }) else {
        return 1.0;
    };
    let weight = match anomaly.anomaly_kind {
        AnomalyKind::Way => 0.6,
        AnomalyKind::Object => 0.3,
        AnomalyKind::Streak | AnomalyKind::Volume => {
            let usual = learned.invariant.longest[anomaly.bits as usize % 2];
            0.5 * (1.0 - usual as f64 / anomaly.witness as f64)
        }
        // DIDUCE's confidence falls with each bit that varies.
        anomaly_kind => {
            let bits = learned.invariant.bits[anomaly_kind as usize % 4];
            let weight = if anomaly_kind == AnomalyKind::Value { 0.5 } else { 0.2 };
            weight / (1.0 + f64::from((bits.ones & bits.zeros).count_ones()) / 16.0)
        }
    };
    // If the passing runs kept breaking an invariant, one more violation is weak evidence.
    let widenings = learned.widenings[detector(anomaly.anomaly_kind) as usize];
    weight * learned.runs.saturating_sub(widenings) as f64 / (learned.runs + 1) as f64
}

impl Candidate<'_> {
    pub(crate) fn is_anomalous(&self) -> bool {
        self.learned.is_none() || !self.anomalies.is_empty()
    }

    /// Whether the instruction wrote or freed memory that it must not touch. That is a bug
    /// regardless of what happens afterwards.
    pub(crate) fn corrupts(&self) -> bool {
        let is_corruption = |it: &&Anomaly| match it.anomaly_kind {
            AnomalyKind::InvalidAccess => self.stats.role != Role::Load,
            anomaly_kind => anomaly_kind == AnomalyKind::EarlyFree,
        };
        self.anomalies.iter().any(is_corruption)
    }

    pub(crate) fn goes_a_new_way(&self) -> bool {
        self.anomalies.iter().any(|it| it.anomaly_kind == AnomalyKind::Way)
    }

    /// Returns the fraction of the passing runs that did not execute the instruction.
    pub(crate) fn rarity(&self, runs: u64) -> f64 {
        1.0 - self.learned.map_or(0, |it| it.runs) as f64 / runs as f64
    }

    fn anomaly_score(&self, runs: u64) -> f64 {
        let rarity = match self.learned {
            None => 0.4,
            Some(_) => 0.05 + 0.25 * self.rarity(runs),
        };
        let strongest = self.anomalies.first().map_or(0.0, |it| surprise(it, self.learned));
        1.0 - (1.0 - rarity) * (1.0 - strongest)
    }

    fn proximity(&self) -> f64 {
        let by_slice = self.slice_entry.map_or(0.2, |slice_entry| {
            let distance = slice_entry.anomalous.map_or(slice_entry.distance, |it| it.1);
            let branches = distance / BRANCH_COST;
            let steps = distance % BRANCH_COST;
            0.2 + 0.8 / (1.0 + branches as f64 / 6.0 + (steps as f64).ln_1p() / 16.0)
        });
        by_slice.max(match self.link {
            Link::Data => 0.6,
            Link::Branch => 0.3,
            Link::None => 0.0,
        })
    }

    /// The mutations to try, each with its priority.
    pub(crate) fn mutations(&self) -> Vec<(f64, Mutation)> {
        // Branches have the most effect on a run. Skipping a load or a computation only leaves a
        // stale value in a register.
        let weight = match self.stats.role {
            Role::Switch => return Vec::new(),
            Role::Branch => 1.0,
            Role::Load | Role::Compute => 0.3,
            _ => 0.6,
        };
        let mut distinct = Vec::new();
        let mut priority = self.suspiciousness * weight;
        for mutation in self.possible_mutations() {
            if !distinct.iter().any(|&(_, it)| it == mutation) {
                distinct.push((priority, mutation));
                priority *= DECAY;
            }
        }
        distinct
    }

    /// The mutations, the most promising first. The list may have duplicates.
    fn possible_mutations(&self) -> Vec<Mutation> {
        let SiteStats { site, role, executions, .. } = *self.stats;
        let (single, ranged) = self.actions();
        let mutate = |action, first, last| Mutation { site, role, action, first, last };
        let mut all = Vec::new();
        let nearest = self.slice_entry.and_then(|it| it.anomalous).map(|it| it.0);
        let strongest = self.anomalies.first();
        if self.has_new_boundary() {
            all.push(mutate(Action::InvertIfEqual, 1, u64::MAX));
        }
        let first = strongest.map(|it| it.executions[0]);
        let sliced = self.slice_entry.iter().flat_map(|it| &it.executions).copied();
        let mut singles = (first.into_iter().chain(nearest).chain(sliced.clone().take(1)))
            .chain(
                self.anomalies
                    .iter()
                    .flat_map(|it| it.executions.iter().copied().take(4).chain([it.last])),
            )
            .chain(sliced)
            .chain([executions, 1])
            .map(|it| mutate(single, it, it));
        all.extend(singles.next());
        if role == Role::Branch {
            // Inverting every execution is tried even if the branch ran only once, because the
            // failure may have prevented further executions.
            all.push(mutate(Action::Invert, 1, u64::MAX));
        }
        if executions > 1 {
            all.extend(first.iter().chain(&[1]).map(|&first| mutate(ranged, first, u64::MAX)));
        }
        all.extend(singles);
        all
    }

    /// The action that mutates a single execution, and the one that mutates a range of executions.
    fn actions(&self) -> (Action, Action) {
        let skip = match self.stats.role {
            Role::Branch if self.is_taken_when_anomalous() => {
                return (Action::Invert, Action::DoNotTake);
            }
            Role::Branch => return (Action::Invert, Action::Take),
            Role::Call | Role::TailCall if self.stats.returns_argument => {
                Action::SkipReturningArgument
            }
            Role::Call | Role::TailCall => Action::SkipReturningZero,
            _ => Action::Skip,
        };
        (skip, skip)
    }

    /// Whether the branch was taken in its strongest anomaly. If it has no anomaly, this is whether
    /// it was ever taken.
    fn is_taken_when_anomalous(&self) -> bool {
        match self.anomalies.first() {
            Some(anomaly) if anomaly.anomaly_kind == AnomalyKind::Way => {
                anomaly.witness & TAKEN != 0
            }
            Some(anomaly) => anomaly.bits & TAKEN != 0,
            None => self.stats.ways & (1 << TAKEN | 1 << (TAKEN | EQUAL)) != 0,
        }
    }

    /// Whether the branch compared equal values and went the same way as for some unequal ones.
    /// That suggests a boundary error, such as `<=` for `<`.
    fn has_new_boundary(&self) -> bool {
        let ways = self.stats.ways | self.learned.map_or(0, |it| it.invariant.ways);
        let is_boundary = |way: u64| self.stats.ways >> (way | EQUAL) & ways >> way & 1 != 0;
        self.stats.executions > 1 && (is_boundary(0) || is_boundary(TAKEN))
    }
}
