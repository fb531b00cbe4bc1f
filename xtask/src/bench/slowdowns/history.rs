//! Seeded histories with one slowdown or none, among changes that must not be taken for one.

use fastrand::Rng;

pub(super) const STAGES: usize = 4;
/// By how much the time grows. Two in seven have the least.
const SIZES: [f64; 7] = [0.2, 0.2, 0.25, 0.3, 0.5, 1.0, 2.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Harness {
    Unittest,
    /// A Python script with no runner.
    Script,
    /// A shell script that starts awk, and that no probe follows.
    Shell,
}

/// Only the first changes the counts of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    MoreCalls,
    LongerLoop,
    NativeCall,
    Sleep,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slowdown {
    pub(super) kind: Kind,
    /// As a share of the time without it.
    pub(super) size: f64,
    pub(super) stage: usize,
}

#[derive(Clone, Default)]
pub(super) struct Tree {
    pub(super) slowdown: Option<Slowdown>,
    /// For each stage, a constant that has no effect on time.
    pub(super) labels: [u32; STAGES],
    /// Further calls that take no time to speak of.
    pub(super) checks: u32,
    /// The first stage does half as much work.
    pub(super) is_optimised: bool,
    pub(super) is_broken: bool,
    /// The tests ask for twice the work that they once did.
    pub(super) has_heavier_tests: bool,
    pub(super) has_new_test: bool,
    pub(super) notes: u32,
}

pub(super) struct Commit {
    pub(super) parents: Vec<usize>,
    pub(super) tree: Tree,
}

pub(super) struct History {
    pub(super) harness: Harness,
    /// The first is the good revision, and the last the working tree.
    pub(super) commits: Vec<Commit>,
    pub(super) culprit: Option<(usize, Slowdown)>,
}

impl History {
    pub(super) fn generate(seed: u64, has_slowdown: bool) -> Self {
        let random = &mut Rng::with_seed(2 * seed + u64::from(has_slowdown));
        let harness = [Harness::Unittest, Harness::Script, Harness::Shell][seed as usize % 3];
        let kinds: &[Kind] = match harness {
            Harness::Shell => &[Kind::LongerLoop, Kind::LongerLoop, Kind::Sleep],
            _ => {
                &[Kind::MoreCalls, Kind::MoreCalls, Kind::LongerLoop, Kind::NativeCall, Kind::Sleep]
            }
        };
        let slowdown = Slowdown {
            kind: kinds[random.usize(..kinds.len())],
            size: SIZES[random.usize(..SIZES.len())],
            stage: random.usize(..STAGES),
        };
        let length = random.usize(12..=32);
        let slowed = random.usize(1..=length);
        // A history that ends without a slowdown may have had one for a while.
        let slow = match has_slowdown {
            true => slowed..length + 1,
            false => slowed..length.min(slowed + random.usize(..3)),
        };
        let mut sometime = |chance: f64| (random.f64() < chance).then(|| random.usize(1..=length));
        let [heavier, new_test, checks] = [0.5; 3].map(&mut sometime);
        let optimised = sometime(0.2).filter(|_| !has_slowdown);
        let broken = sometime(0.4).filter(|&at| at < length && at != slowed && at + 1 != slowed);
        let branch = sometime(0.3).map(|first| first..=first + 3).filter(|it| *it.end() < length);

        let mut commits = vec![Commit { parents: Vec::new(), tree: Tree::default() }];
        let mut tree = Tree::default();
        let mut culprit = None;
        let mut fork = 0;
        for number in 1..=length {
            let has_come = |change: Option<usize>| change.is_some_and(|at| at <= number);
            tree.slowdown = slow.contains(&number).then_some(slowdown);
            tree.has_heavier_tests = has_come(heavier);
            tree.has_new_test = has_come(new_test);
            tree.checks = if has_come(checks) { 20 } else { 0 };
            tree.is_optimised = has_come(optimised);
            tree.is_broken = broken == Some(number);
            for _ in 0..random.usize(1..=2) {
                tree.labels[random.usize(..STAGES)] = number as u32;
            }
            let place = commits.len();
            commits.push(Commit { parents: vec![place - 1], tree: tree.clone() });
            if has_slowdown && number == slowed {
                culprit = Some((place, slowdown));
            }
            if branch.as_ref().is_some_and(|it| *it.start() == number) {
                fork = place - 1;
            } else if branch.as_ref().is_some_and(|it| *it.end() == number) {
                tree.notes += 1;
                let main = Tree { notes: tree.notes, ..commits[fork].tree.clone() };
                commits.push(Commit { parents: vec![fork], tree: main });
                commits.push(Commit { parents: vec![place + 1, place], tree: tree.clone() });
            }
        }
        Self { harness, commits, culprit }
    }
}
