//! Where the failing run failed, and whether an altered run came there and got past it.
//!
//! Code that has only ever failed, such as the call behind an assertion, need not run again. The
//! check before it must, and must come out otherwise by itself: to turn it off shows nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::answer::Place;
use crate::invariants::Invariants;
use crate::messages::{Alteration, BlockCount, Goal, Report, Role, Site};
use crate::signature::FailureSignature;

pub(crate) struct FailurePoint<'a> {
    failing: &'a Report,
    /// The calls in progress at the failure, and the instruction that failed.
    stack: &'a [Site],
    /// The instructions that must run as often as they did.
    checkpoints: Vec<Site>,
    /// The suspects that are part of such a check, each with the frame that it leads to.
    checks: BTreeMap<Site, Site>,
}

impl<'a> FailurePoint<'a> {
    pub(crate) fn new(
        signature: FailureSignature,
        failing: &'a Report,
        stack: &'a [Site],
        invariants: &Invariants,
        suspects: &[Site],
        place: impl Fn(Site) -> Place,
    ) -> Self {
        let is_usual =
            |site: Site| failing.executions(site) > 1 || invariants.sites.contains_key(&site);
        let has_usual_code = |block: &BlockCount| {
            let mut learned = invariants.sites.range(block.site..block.site + block.size);
            is_usual(block.site) || learned.next().is_some()
        };
        let mut latest = Vec::from_iter(&failing.blocks);
        latest.sort_by_key(|it| Reverse(it.last_step));
        let (mut checkpoints, mut checks) = (Vec::new(), BTreeMap::new());
        for (depth, &frame) in stack.iter().enumerate() {
            // A program may give up through functions of its own, but calls none in order to fault.
            if is_usual(frame) || depth > 0 && signature.goal() == Goal::Fault {
                checkpoints.push(frame);
                continue;
            }
            let own = place(frame);
            let mut before = latest.iter().copied().filter(|it| {
                !it.contains(frame) && place(it.site).function_name() == own.function_name()
            });
            // The way from the function's last usual code to the frame.
            let mut way = Vec::new();
            let last_usual = before.find(|&it| {
                way.push(it);
                has_usual_code(it)
            });
            let Some(last_usual) = last_usual else { continue };
            checkpoints.push(last_byte(last_usual));
            checks.extend(deciding(&way, suspects, &place).map(|it| (it, frame)));
        }
        Self { failing, stack, checkpoints, checks }
    }

    pub(crate) fn is_skipped_by(&self, alteration: Alteration) -> bool {
        alteration.role != Role::Branch && self.stack.contains(&alteration.site)
    }

    pub(crate) fn is_passed_by(&self, altered: &Report, alteration: Alteration) -> bool {
        // A change to a check counts only if the run still goes where that check led.
        let mut sites = self.checkpoints.iter().chain(self.checks.get(&alteration.site));
        sites.all(|&site| executions(altered, alteration, site) >= self.failing.executions(site))
    }

    /// Only the innermost place counts.
    pub(crate) fn is_revisited_by(&self, altered: &Report, alteration: Alteration) -> bool {
        let innermost = self.checkpoints.first();
        innermost
            .is_some_and(|&it| executions(altered, alteration, it) > self.failing.executions(it))
    }
}

/// After a skipped instruction, the rest of its block counts once more as a new block.
fn executions(altered: &Report, alteration: Alteration, site: Site) -> u64 {
    let is_split = alteration.role != Role::Branch
        && alteration.site < site
        && altered.blocks_at(site).any(|it| it.contains(alteration.site));
    let twice = if is_split { altered.altered } else { 0 };
    altered.executions(site).saturating_sub(twice)
}

/// The suspects on the lines where these blocks end or, without lines, in the blocks themselves.
fn deciding(
    blocks: &[&BlockCount],
    suspects: &[Site],
    place: &impl Fn(Site) -> Place,
) -> impl Iterator<Item = Site> {
    let ends = Vec::from_iter(blocks.iter().map(|it| place(last_byte(it))));
    suspects.iter().copied().filter(move |&site| match place(site) {
        Place { line: 0, .. } => blocks.iter().any(|it| it.contains(site)),
        own => ends.contains(&own),
    })
}

fn last_byte(block: &BlockCount) -> Site {
    block.site + block.size - 1
}
