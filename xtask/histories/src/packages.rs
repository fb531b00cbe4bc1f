//! Long histories whose test fails in the same way in the working tree and at the commit that added
//! it. In some a package is the cause. In the others a commit is, and the test passes only for a
//! short time before it.

use fastrand::Rng;

use crate::builder::Builder;
use crate::scenarios::{LARGE, culprit, end};
use crate::{Cause, File, History, Tree};

/// Returns the cause, and the newest commit at which people saw the test pass.
type Scenario = fn(&mut Builder) -> (Cause, usize);

/// A name, what a package adds to the sum in the working tree, and what follows the first commit.
const SCENARIOS: [(&str, i32, Scenario); 4] = [
    ("new release", LARGE, new_release),
    ("lost workaround", LARGE, lost_workaround),
    ("lost fixture", LARGE, lost_fixture),
    ("test before its fix", 0, test_before_its_fix),
];

/// The last weeks have from 5 to 40 commits, and begin before the test turned red for good. In one
/// history of five, all commits are younger than that.
pub fn generate_with_packages(seed: u64) -> History {
    let mut random = Rng::with_seed(seed);
    let (scenario, environment, build) = SCENARIOS[random.usize(..SCENARIOS.len())];
    let mut it = Builder::new(random, Tree::default());
    let (cause, last_green) = build(&mut it);
    let head = end(&mut it) - 1;
    let start = head.saturating_sub(it.random.usize(5..=40)).min(last_green);
    let weeks_ago = it.chance(80).then_some(start);
    History {
        commits: it.commits,
        environment,
        is_old: true,
        weeks_ago,
        is_flaky: false,
        scenario,
        cause,
    }
}

/// Enough that a search cannot run all the revisions which differ.
fn months_of_work(it: &mut Builder) {
    for _ in 0..it.random.usize(10..=60) {
        it.set(File::Harmless, it.commits.len() as i32);
        it.noise(3);
    }
}

fn write_code_and_test(it: &mut Builder, slip: i32) {
    it.noise(6);
    it.commit(|tree| {
        tree[File::Feature] = 1;
        tree[File::UsesLimit] = 1;
        tree[File::FirstTerm] = slip;
        tree[File::Test] = 1;
    });
    months_of_work(it);
}

/// The file has this value for a few commits, and then the one from before again.
fn short_pass(it: &mut Builder, file: File, value: i32) -> usize {
    let before = it.tree()[file];
    it.set(file, value);
    it.noise(2);
    let commit = it.set(file, before);
    it.noise(30);
    commit
}

fn new_release(it: &mut Builder) -> (Cause, usize) {
    write_code_and_test(it, 0);
    (Cause::Environment, it.tip)
}

fn lost_workaround(it: &mut Builder) -> (Cause, usize) {
    write_code_and_test(it, 0);
    let commit = short_pass(it, File::SecondTerm, -LARGE);
    (culprit(commit), commit - 1)
}

/// The workaround is in test code, so the backported tests pass at no revision.
fn lost_fixture(it: &mut Builder) -> (Cause, usize) {
    write_code_and_test(it, 0);
    let commit = short_pass(it, File::Fixture, -LARGE);
    (Cause::Commit { commit, exposed_by: Some(commit) }, commit - 1)
}

fn test_before_its_fix(it: &mut Builder) -> (Cause, usize) {
    let slip = it.slip();
    write_code_and_test(it, slip);
    let commit = short_pass(it, File::FirstTerm, 0);
    (culprit(commit), commit - 1)
}
