//! The dependence graph of the latest executions, which gives the backward slice and the paths.
//!
//! Here a taint is the number of a node. The nodes are in a ring buffer, so unlike labels this
//! tracker sees only the end of a long run. A node's *age* is the number of nodes between it and
//! the failure.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use super::taint::{Event, Taint, TaintTracker};
use super::watch_table::WatchedInstruction;
use crate::messages::{BRANCH_COST, SliceEntry};
use crate::valgrind::{Zeroed, zeroed};

const NODES: usize = 1 << 24;
const KEPT_EXECUTIONS: usize = 4;
const MAX_PATH_LENGTH: usize = 200;
const ANOMALOUS: u32 = 1 << 31;
const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node {
    /// The watch id, combined with the flag [`ANOMALOUS`]. It is 0 for a node that only joins two
    /// others.
    watch_id: u32,
    execution: u32,
    /// How many nodes back each parent is, or 0. An execution's second parent is its controlling
    /// branch.
    parents: [u32; 2],
}

// SAFETY: all fields are integers, for which zero is valid.
unsafe impl Zeroed for Node {}

pub(super) struct History {
    nodes: &'static mut [Node; NODES],
    latest: Taint,
}

/// The shortest path from a node to the failure.
#[derive(Clone, Copy)]
struct Route {
    distance: u32,
    /// The age of the next node on the path that belongs to a different instruction.
    next: u32,
}

/// The executions of one instruction in the slice, each as its distance and its age.
#[derive(Default)]
struct Executions {
    nearest: Vec<(u32, u32)>,
    anomalous: Option<(u32, u32)>,
}

impl TaintTracker for History {
    const CHAIN_BRANCHES: bool = true;

    #[inline(always)]
    fn join(&mut self, a: Taint, b: Taint) -> Taint {
        if a == 0 || b == 0 || a == b { a | b } else { self.add(0, 0, [a, b]) }
    }

    #[inline(always)]
    fn mark(&mut self, inputs: Taint, control: Taint, event: Event) -> Taint {
        let watch_id = event.watch_id | if event.alarm == 0 { 0 } else { ANOMALOUS };
        self.add(watch_id, event.execution as u32, [inputs, control])
    }
}

impl History {
    pub(super) fn new() -> Self {
        Self { nodes: zeroed(), latest: 0 }
    }

    #[inline(always)]
    fn add(&mut self, watch_id: u32, execution: u32, parents: [Taint; 2]) -> Taint {
        self.latest += 1;
        let back =
            |it: Taint| if it == 0 { 0 } else { (self.latest - it).min(NODES as u64) as u32 };
        self.nodes[self.latest as usize % NODES] =
            Node { watch_id, execution, parents: parents.map(back) };
        self.latest
    }

    pub(super) fn is_cut(&self) -> bool {
        self.latest > NODES as u64
    }

    pub(super) fn slice(
        &self,
        failure: Taint,
        watch_table: &[WatchedInstruction],
    ) -> Vec<SliceEntry> {
        let node = |age: u32| self.nodes[(failure - u64::from(age)) as usize % NODES];
        let site = |age: u32| watch_table[(node(age).watch_id & !ANOMALOUS) as usize].site;
        let span = failure.saturating_sub(self.latest.saturating_sub(NODES as u64));
        let mut routes = vec![Route { distance: UNREACHED, next: UNREACHED }; span as usize];
        let mut found: BTreeMap<u32, Executions> = BTreeMap::new();
        if let Some(start) = routes.first_mut() {
            start.distance = 0;
        }
        // A node's parents are always older, so a single sweep from new to old finishes each node
        // before its parents.
        for age in 0..span as u32 {
            let Route { distance, mut next } = routes[age as usize];
            if distance == UNREACHED {
                continue;
            }
            let Node { watch_id, parents, .. } = node(age);
            let mut costs = [0, 0];
            if watch_id & !ANOMALOUS != 0 {
                found.entry(watch_id & !ANOMALOUS).or_default().add(
                    distance,
                    age,
                    watch_id >= ANOMALOUS,
                );
                if next != UNREACHED && site(next) == site(age) {
                    routes[age as usize].next = routes[next as usize].next;
                }
                next = age;
                costs = [1, BRANCH_COST as u32];
            }
            for (back, cost) in parents.into_iter().zip(costs).filter(|it| it.0 != 0) {
                // A long path through data must stay cheaper than one more branch.
                let is_saturated =
                    cost == 1 && (u64::from(distance) + 1).is_multiple_of(BRANCH_COST);
                let distance =
                    distance.saturating_add(cost - u32::from(is_saturated)).min(UNREACHED - 1);
                let parent = routes.get_mut((age + back) as usize);
                if let Some(parent) = parent.filter(|it| distance < it.distance) {
                    *parent = Route { distance, next };
                }
            }
        }
        let reach = |Executions { nearest, anomalous }| {
            let start = anomalous.unwrap_or(nearest[0]).1;
            let onward = |&age: &u32| Some(routes[age as usize].next).filter(|&it| it != UNREACHED);
            SliceEntry {
                site: site(start),
                distance: nearest[0].0.into(),
                executions: nearest.iter().map(|it| node(it.1).execution.into()).collect(),
                anomalous: anomalous.map(|it| (node(it.1).execution.into(), it.0.into())),
                path: core::iter::successors(onward(&start), onward)
                    .take(MAX_PATH_LENGTH)
                    .map(site)
                    .collect(),
            }
        };
        found.into_values().map(reach).collect()
    }
}

impl Executions {
    fn add(&mut self, distance: u32, age: u32, is_anomalous: bool) {
        let place = self.nearest.partition_point(|it| it.0 <= distance);
        if place < KEPT_EXECUTIONS {
            self.nearest.truncate(KEPT_EXECUTIONS - 1);
            self.nearest.insert(place, (distance, age));
        }
        if is_anomalous && self.anomalous.is_none_or(|it| distance < it.0) {
            self.anomalous = Some((distance, age));
        }
    }
}
