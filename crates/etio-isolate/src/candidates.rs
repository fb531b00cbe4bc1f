//! The instructions that may be the cause, how likely each is, and how to nullify it.

use std::collections::BTreeMap;

use crate::invariants::{Invariants, Learned, detector};
use crate::messages::{
    Action, Alteration, Anomaly, Aspect, BRANCH_COST, EQUAL, Findings, Reach, Role, Site, TAKEN,
    Visit,
};
use crate::tracing::{Lead, Link};

/// Each further way to nullify an instruction is so much less worth a run.
const DECAY: f64 = 0.65;

pub(crate) struct Candidate<'a> {
    pub(crate) visit: &'a Visit,
    /// None if no passing run executed it.
    pub(crate) learned: Option<&'a Learned>,
    /// The most telling first.
    pub(crate) anomalies: Vec<&'a Anomaly>,
    pub(crate) reach: Option<&'a Reach>,
    /// The nearest of its anomalies' links.
    pub(crate) link: Link,
    /// From 0 to 1, before any experiment.
    pub(crate) suspicion: f64,
}

pub(crate) fn gather<'a>(
    findings: &'a Findings,
    leads: &[Lead],
    invariants: &'a Invariants,
) -> Vec<Candidate<'a>> {
    let candidate = |visit: &'a Visit| {
        let learned = invariants.sites.get(&visit.site);
        (
            visit.site,
            Candidate {
                visit,
                learned,
                anomalies: Vec::new(),
                reach: None,
                link: Link::None,
                suspicion: 0.0,
            },
        )
    };
    let mut by_site: BTreeMap<Site, _> = findings.visits.iter().map(candidate).collect();
    for anomaly in &findings.anomalies {
        by_site.entry(anomaly.site).and_modify(|it| it.anomalies.push(anomaly));
    }
    for reach in &findings.slice {
        by_site.entry(reach.site).and_modify(|it| it.reach = Some(reach));
    }
    for (lead, (site, _)) in
        leads.iter().flat_map(|lead| lead.marks.iter().map(move |it| (lead, it)))
    {
        by_site.entry(*site).and_modify(|it| it.link = it.link.min(lead.link));
    }
    let mut all: Vec<_> =
        by_site.into_values().filter(|it| it.is_anomalous() || it.reach.is_some()).collect();
    for candidate in &mut all {
        let learned = candidate.learned;
        candidate.anomalies.sort_by(|a, b| surprise(b, learned).total_cmp(&surprise(a, learned)));
        candidate.suspicion = candidate.oddness(invariants.runs) * candidate.nearness();
    }
    all.sort_by(|a, b| b.suspicion.total_cmp(&a.suspicion));
    all
}

/// From 0 to 1: how telling that kind of anomaly is, and how firmly the invariant stood.
fn surprise(anomaly: &Anomaly, learned: Option<&Learned>) -> f64 {
    let Some(learned) =
        learned.filter(|_| !matches!(anomaly.aspect, Aspect::Stray | Aspect::EarlyFree))
    else {
        return 1.0;
    };
    let weight = match anomaly.aspect {
        Aspect::Way => 0.6,
        Aspect::Object => 0.3,
        Aspect::Streak | Aspect::Volume => {
            let usual = learned.invariant.longest[anomaly.bits as usize % 2];
            0.5 * (1.0 - usual as f64 / anomaly.witness as f64)
        }
        // DIDUCE's confidence falls with each bit that varies.
        aspect => {
            let bits = learned.invariant.bits[aspect as usize % 4];
            let weight = if aspect == Aspect::Value { 0.5 } else { 0.2 };
            weight / (1.0 + f64::from((bits.ones & bits.zeros).count_ones()) / 16.0)
        }
    };
    // An invariant that other passing runs kept breaking would also be broken by one more.
    let widenings = learned.widenings[detector(anomaly.aspect) as usize];
    weight * learned.runs.saturating_sub(widenings) as f64 / (learned.runs + 1) as f64
}

impl Candidate<'_> {
    pub(crate) fn is_anomalous(&self) -> bool {
        self.learned.is_none() || !self.anomalies.is_empty()
    }

    /// It wrote or freed memory that was not its to touch, which is a fault whatever comes of it.
    pub(crate) fn corrupts(&self) -> bool {
        let is_corruption = |it: &&Anomaly| match it.aspect {
            Aspect::Stray => self.visit.role != Role::Load,
            aspect => aspect == Aspect::EarlyFree,
        };
        self.anomalies.iter().any(is_corruption)
    }

    pub(crate) fn goes_a_new_way(&self) -> bool {
        self.anomalies.iter().any(|it| it.aspect == Aspect::Way)
    }

    /// The share of the passing runs that do not execute it.
    pub(crate) fn rarity(&self, runs: u64) -> f64 {
        1.0 - self.learned.map_or(0, |it| it.runs) as f64 / runs as f64
    }

    fn oddness(&self, runs: u64) -> f64 {
        let rarity = match self.learned {
            None => 0.4,
            Some(_) => 0.05 + 0.25 * self.rarity(runs),
        };
        let strongest = self.anomalies.first().map_or(0.0, |it| surprise(it, self.learned));
        1.0 - (1.0 - rarity) * (1.0 - strongest)
    }

    fn nearness(&self) -> f64 {
        let by_slice = self.reach.map_or(0.2, |reach| {
            let distance = reach.anomalous.map_or(reach.distance, |it| it.1);
            let (branches, steps) = (distance / BRANCH_COST, distance % BRANCH_COST);
            0.2 + 0.8 / (1.0 + branches as f64 / 6.0 + (steps as f64).ln_1p() / 16.0)
        });
        by_slice.max(match self.link {
            Link::Data => 0.6,
            Link::Branch => 0.3,
            Link::None => 0.0,
        })
    }

    /// Each with how much it is worth a run.
    pub(crate) fn alterations(&self) -> Vec<(f64, Alteration)> {
        // Branches decide the most, and skipping a load or a sum only leaves a stale register.
        let weight = match self.visit.role {
            Role::Switch => return Vec::new(),
            Role::Branch => 1.0,
            Role::Load | Role::Compute => 0.3,
            _ => 0.6,
        };
        let (mut distinct, mut worth) = (Vec::new(), self.suspicion * weight);
        for alteration in self.ways_to_nullify() {
            if !distinct.iter().any(|&(_, it)| it == alteration) {
                distinct.push((worth, alteration));
                worth *= DECAY;
            }
        }
        distinct
    }

    /// The most promising first. One may come more than once.
    fn ways_to_nullify(&self) -> Vec<Alteration> {
        let Visit { site, role, executions, .. } = *self.visit;
        let (single, ranged) = self.actions();
        let alter = |action, first, last| Alteration { site, role, action, first, last };
        let mut all = Vec::new();
        let nearest = self.reach.and_then(|it| it.anomalous).map(|it| it.0);
        let strongest = self.anomalies.first();
        if self.has_new_boundary() {
            all.push(alter(Action::InvertIfEqual, 1, u64::MAX));
        }
        let first = strongest.map(|it| it.executions[0]);
        let sliced = self.reach.iter().flat_map(|it| &it.executions).copied();
        let mut singles = (first.into_iter().chain(nearest).chain(sliced.clone().take(1)))
            .chain(
                self.anomalies
                    .iter()
                    .flat_map(|it| it.executions.iter().copied().take(4).chain([it.last])),
            )
            .chain(sliced)
            .chain([executions, 1])
            .map(|it| alter(single, it, it));
        all.extend(singles.next());
        if role == Role::Branch {
            // Even after one execution, since the failure may have prevented the others.
            all.push(alter(Action::Invert, 1, u64::MAX));
        }
        if executions > 1 {
            all.extend(first.iter().chain(&[1]).map(|&first| alter(ranged, first, u64::MAX)));
        }
        all.extend(singles);
        all
    }

    /// For one execution, and for a range.
    fn actions(&self) -> (Action, Action) {
        let skip = match self.visit.role {
            Role::Branch if self.is_taken_when_odd() => return (Action::Invert, Action::DoNotTake),
            Role::Branch => return (Action::Invert, Action::Take),
            Role::Call | Role::TailCall if self.visit.returns_argument => {
                Action::SkipReturningArgument
            }
            Role::Call | Role::TailCall => Action::SkipReturningZero,
            _ => Action::Skip,
        };
        (skip, skip)
    }

    /// The direction of a branch in its strongest anomaly or, with none, whether it was ever taken.
    fn is_taken_when_odd(&self) -> bool {
        match self.anomalies.first() {
            Some(anomaly) if anomaly.aspect == Aspect::Way => anomaly.witness & TAKEN != 0,
            Some(anomaly) => anomaly.bits & TAKEN != 0,
            None => self.visit.ways & (1 << TAKEN | 1 << (TAKEN | EQUAL)) != 0,
        }
    }

    /// It compared equal values, and sent them the way that it sends some unequal ones, as `<=` does.
    fn has_new_boundary(&self) -> bool {
        let ways = self.visit.ways | self.learned.map_or(0, |it| it.invariant.ways);
        let is_boundary = |way: u64| self.visit.ways >> (way | EQUAL) & ways >> way & 1 != 0;
        self.visit.executions > 1 && (is_boundary(0) || is_boundary(TAKEN))
    }
}
