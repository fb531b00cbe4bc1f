//! The table of watched instructions, each with its invariant and the anomalies found there.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::messages::{
    Anomaly, AnomalyKind, Bits, Invariant, Label, MAX_SITES, Mode, Observations, Role, Site,
    SiteStats,
};

const ANOMALY_KINDS: usize = AnomalyKind::ALL.len();
const KEPT_EXECUTIONS: usize = 8;

/// The taint labels that an execution's result gets because the execution is anomalous.
pub(super) type Alarm = u64;

/// The state of one watched instruction. The fields that each execution needs come first, so that
/// they share a cache line.
#[repr(C)]
pub(super) struct WatchedInstruction {
    pub(super) executions: u64,
    /// The labels that every further execution gets, without being checked.
    pub(super) standing_alarm: Alarm,
    /// The last value and the last address. For a branch, the last direction and the id of the
    /// function activation.
    pub(super) last: [u64; 2],
    pub(super) invariant: Invariant,
    /// For a branch, how often in a row it went the same way. For a call, the bytes stored. For a
    /// memory access, the last change of its address.
    pub(super) counter: u64,
    pub(super) ways: u64,
    pub(super) returns_argument: bool,
    /// Whether no passing run executed the instruction.
    pub(super) is_novel: bool,
    pub(super) site: Site,
    role: Role,
    /// For each kind of anomaly, the label to apply and the index into the table's anomalies. Both
    /// count from 1, so that 0 means none.
    labels: [u8; ANOMALY_KINDS],
    anomalies: [u32; ANOMALY_KINDS],
}

pub(super) struct WatchTable {
    /// Indexed by watch id. Entry 0 is a placeholder that stands for no instruction.
    pub(super) all: Vec<WatchedInstruction>,
    pub(super) is_learning: bool,
    /// The alarm for anomalies that have no label of their own.
    pub(super) common_alarm: Alarm,
    by_site: BTreeMap<Site, u32>,
    invariants: Vec<(Site, Invariant)>,
    anomalies: Vec<Anomaly>,
}

impl WatchedInstruction {
    fn new(site: Site, invariant: Invariant, is_novel: bool) -> Self {
        Self {
            executions: 0,
            standing_alarm: 0,
            last: [0; 2],
            invariant,
            counter: 0,
            ways: 0,
            returns_argument: true,
            is_novel,
            site,
            role: Role::Compute,
            labels: [0; ANOMALY_KINDS],
            anomalies: [0; ANOMALY_KINDS],
        }
    }

    #[inline(always)]
    pub(super) fn count(&mut self) {
        self.executions += 1;
    }
}

/// The invariant for code that no passing run executed. Such code is an anomaly as a whole, so this
/// allows everything except accesses to invalid memory.
fn permissive_invariant() -> Invariant {
    let bits = [Bits { ones: u64::MAX, zeros: u64::MAX }; 4];
    Invariant { bits, classes: [1, 0, 0, 0], ways: u64::MAX, longest: [u64::MAX; 2] }
}

impl WatchTable {
    pub(super) fn new(mode: Mode, invariants: Vec<(Site, Invariant)>) -> Self {
        Self {
            all: alloc::vec![WatchedInstruction::new(0, permissive_invariant(), true)],
            is_learning: mode == Mode::Learn,
            common_alarm: 0,
            by_site: BTreeMap::new(),
            invariants,
            anomalies: Vec::new(),
        }
    }

    /// The watch id of a site, which is added if it is new. Returns `None` once the table is full.
    pub(super) fn at(&mut self, site: Site) -> Option<u32> {
        if !self.by_site.contains_key(&site) && self.all.len() < MAX_SITES {
            self.by_site.insert(site, self.all.len() as u32);
            self.all.push(match self.invariants.binary_search_by_key(&site, |it| it.0) {
                Ok(known) => WatchedInstruction::new(site, self.invariants[known].1, false),
                Err(_) if self.is_learning => {
                    WatchedInstruction::new(site, Invariant::default(), false)
                }
                Err(_) => WatchedInstruction::new(site, permissive_invariant(), true),
            });
        }
        self.by_site.get(&site).copied()
    }

    #[inline(always)]
    pub(super) fn get(&mut self, watch_id: u32) -> &mut WatchedInstruction {
        &mut self.all[watch_id as usize]
    }

    pub(super) fn set_role(&mut self, watch_id: u32, role: Role) {
        self.get(watch_id).role = role;
    }

    pub(super) fn label(&mut self, &Label { site, anomaly_kind, bit }: &Label) {
        let Some(watch_id) = self.at(site) else { return };
        match anomaly_kind {
            AnomalyKind::Novelty => self.get(watch_id).standing_alarm |= 1 << bit,
            _ => self.get(watch_id).labels[anomaly_kind as usize] = bit + 1,
        }
    }

    /// Records that an execution broke an invariant. Returns the alarm and the anomaly.
    pub(super) fn flag(
        &mut self,
        watch_id: u32,
        execution: u64,
        anomaly_kind: AnomalyKind,
        witness: u64,
        bits: u64,
    ) -> (Alarm, &mut Anomaly) {
        let watched = &mut self.all[watch_id as usize];
        let number = &mut watched.anomalies[anomaly_kind as usize];
        if *number == 0 {
            let site = watched.site;
            let executions = alloc::vec![execution];
            let last = execution;
            self.anomalies.push(Anomaly {
                site,
                anomaly_kind,
                witness,
                bits,
                count: 1,
                executions,
                last,
            });
            *number = self.anomalies.len() as u32;
        }
        let anomaly = &mut self.anomalies[*number as usize - 1];
        if execution != anomaly.last {
            let is_fresh = execution != anomaly.last + 1 || bits & !anomaly.bits != 0;
            if is_fresh && anomaly.executions.len() < KEPT_EXECUTIONS {
                anomaly.executions.push(execution);
            }
            anomaly.count += 1;
            anomaly.last = execution;
        }
        anomaly.bits |= bits;
        let label = watched.labels[anomaly_kind as usize].checked_sub(1);
        (label.map_or(self.common_alarm, |bit| 1 << bit), anomaly)
    }

    pub(super) fn report(&mut self, observations: &mut Observations) {
        let executed = self.all[1..].iter().filter(|watched| watched.executions > 0);
        observations.is_table_full = self.all.len() == MAX_SITES;
        if self.is_learning {
            observations.learned =
                executed.map(|watched| (watched.site, watched.invariant)).collect();
            return;
        }
        let visit = |&WatchedInstruction {
                         site, role, executions, ways, returns_argument, ..
                     }: &WatchedInstruction| {
            SiteStats { site, role, executions, ways, returns_argument }
        };
        observations.visits = executed.map(visit).collect();
        observations.anomalies = core::mem::take(&mut self.anomalies);
        observations.anomalies.retain(|anomaly| anomaly.site != 0);
    }
}
