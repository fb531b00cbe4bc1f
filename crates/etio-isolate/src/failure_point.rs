//! Finds where the failing run failed, and checks whether a mutated run got past that point.
//!
//! Code that only runs on failure, such as the call behind an assertion, need not run again. But
//! the check before it must run, and must pass by itself, because disabling a check proves nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::answer::Place;
use crate::invariants::Invariants;
use crate::messages::{BlockCount, FailureKind, Mutation, Report, Role, Site};
use crate::signature::FailureSignature;

pub(crate) struct FailurePoint<'a> {
    failing: &'a Report,
    /// The calls in progress at the failure, and the instruction that failed.
    stack: &'a [Site],
    /// The instructions that a mutated run must execute at least as often as the failing run did.
    checkpoints: Vec<Site>,
    /// The suspects that are part of the check before failure-only code, each with the stack frame
    /// that the check leads to.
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
        let mut checkpoints = Vec::new();
        let mut checks = BTreeMap::new();
        for (depth, &frame) in stack.iter().enumerate() {
            // A program may abort or exit through an error function of its own, which need not be
            // called again. A fault such as a segfault has no such function, so in that case every
            // caller is a checkpoint.
            if is_usual(frame) || depth > 0 && signature.failure_kind() == FailureKind::Fault {
                checkpoints.push(frame);
                continue;
            }
            let own = place(frame);
            let mut before = latest.iter().copied().filter(|it| {
                !it.contains(frame) && place(it.site).function_name() == own.function_name()
            });
            // Collect the blocks that ran between the function's last usual code and the frame.
            // Code is usual if it ran more than once, or in a passing run.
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

    pub(crate) fn is_skipped_by(&self, mutation: Mutation) -> bool {
        mutation.role != Role::Branch && self.stack.contains(&mutation.site)
    }

    pub(crate) fn is_passed_by(&self, mutated: &Report, mutation: Mutation) -> bool {
        // A mutation of a check counts only if the run still reaches the frame that the check led
        // to.
        let mut sites = self.checkpoints.iter().chain(self.checks.get(&mutation.site));
        sites.all(|&site| executions(mutated, mutation, site) >= self.failing.executions(site))
    }

    /// Whether the mutated run reached the innermost checkpoint more often than the failing run.
    pub(crate) fn is_revisited_by(&self, mutated: &Report, mutation: Mutation) -> bool {
        let innermost = self.checkpoints.first();
        innermost.is_some_and(|&it| executions(mutated, mutation, it) > self.failing.executions(it))
    }
}

/// How often a mutated run executed a site. After a skipped instruction, the rest of its block is
/// counted a second time as a new block, which this corrects.
fn executions(mutated: &Report, mutation: Mutation, site: Site) -> u64 {
    let is_split = mutation.role != Role::Branch
        && mutation.site < site
        && mutated.blocks_at(site).any(|it| it.contains(mutation.site));
    let twice = if is_split { mutated.mutated } else { 0 };
    mutated.executions(site).saturating_sub(twice)
}

/// Returns the suspects on the lines where these blocks end. Without line information, it returns
/// the suspects inside the blocks.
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
