//! The kinds of history, each built around its cause.

use fastrand::Rng;

use crate::builder::Builder;
use crate::{Cause, File, History, Tree};

/// An error so large that no other bugs can cancel it out.
pub(crate) const LARGE: i32 = 100;

type Scenario = fn(&mut Builder) -> Cause;

/// A name, a share of all histories in percent, and what follows the first commit.
const SCENARIOS: [(&str, u32, Scenario); 13] = [
    ("regression", 41, regression),
    ("test-first branch", 3, test_first_branch),
    ("uncommitted", 3, uncommitted),
    ("semantic merge", 5, semantic_merge),
    ("stale expectation", 5, stale_expectation),
    ("changed fixture", 5, changed_fixture),
    ("wrong expectation", 3, wrong_expectation),
    ("never passed", 5, never_passed),
    ("changed failure", 5, changed_failure),
    ("environment", 5, environment),
    ("flaky regression", 10, flaky_regression),
    ("flakier", 5, flakier),
    ("always flaky", 5, always_flaky),
];

pub fn generate(seed: u64) -> History {
    let mut random = Rng::with_seed(seed);
    let mut draw = random.u32(..100);
    let is_drawn =
        |&&(_, share, _): &&(_, u32, _)| draw.checked_sub(share).map(|it| draw = it).is_none();
    let &(scenario, _, build) = SCENARIOS.iter().find(is_drawn).unwrap_or(&SCENARIOS[0]);
    let mut builder = Builder::new(random, Tree::default());
    let cause = build(&mut builder);
    // People do not leave a test red for long, unless it is for the lack of a fix.
    let is_old = match cause {
        Cause::Environment => true,
        Cause::NeverPassed { exposed_by: Some(_) } => false,
        _ => builder.chance(50),
    };
    History {
        is_flaky: builder.tree()[File::Flakiness] > 0,
        commits: builder.commits,
        environment: if cause == Cause::Environment { LARGE } else { 0 },
        is_old,
        weeks_ago: None,
        scenario,
        cause,
    }
}

pub(crate) fn culprit(commit: usize) -> Cause {
    Cause::Commit { commit, exposed_by: None }
}

/// Up to the first commit that passes. The code may come late, and at first be wrong.
fn beginning(it: &mut Builder, has_test: bool) {
    it.noise(6);
    if it.chance(30) {
        let (term, _) = it.two_terms();
        let slip = it.slip();
        it.commit(|tree| (tree[File::Feature], tree[term]) = (1, slip));
        it.idle(3);
    }
    it.commit(|tree| {
        File::TERMS.into_iter().for_each(|term| tree[term] = 0);
        tree[File::Feature] = 1;
        tree[File::Test] = i32::from(has_test);
    });
}

/// The working tree, which has the test even if no commit does.
pub(crate) fn end(it: &mut Builder) -> usize {
    it.commit(|tree| tree[File::Test] = tree[File::Test].max(1))
}

fn regression(it: &mut Builder) -> Cause {
    let has_test = it.chance(60);
    beginning(it, has_test);
    it.green(4);
    let commit = break_it(it);
    it.idle(3);
    if it.chance(10) {
        let (term, _) = it.two_terms();
        let slip = it.slip();
        // A second bug changes the message, unless it would rewrite the first.
        if it.tree()[term] == 0 && it.commits.iter().all(|commit| commit.tree[term] == 0) {
            it.set(term, slip);
        }
    }
    if !has_test && it.chance(50) {
        it.set(File::Test, 1);
    }
    it.idle(2);
    end(it);
    culprit(commit)
}

/// Returns the commit that breaks the test for good.
fn break_it(it: &mut Builder) -> usize {
    let (term, other) = it.two_terms();
    let slip = it.slip();
    let plain = move |it: &mut Builder| it.commit(|tree| tree[term] += slip);
    match it.random.u32(..12) {
        0..=2 if it.may_branch() => {
            let on_branch = |it: &mut Builder| {
                it.green(2);
                let commit = break_it(it);
                it.idle(1);
                commit
            };
            it.merge(on_branch, |it| it.noise(2), |_| ()).1
        }
        // The merge drops the branch's bug, and adds one of its own.
        3 => {
            let kept = it.tree()[other];
            let own = it.slip();
            let on_branch = |it: &mut Builder| it.commit(|tree| tree[other] += own);
            it.merge(
                on_branch,
                |it| it.noise(2),
                |tree| (tree[other], tree[term]) = (kept, tree[term] + slip),
            )
            .0
        }
        // Each side passes by itself.
        4 => {
            let meanwhile = |it: &mut Builder| {
                it.set(File::UsesLimit, 1);
            };
            it.merge(|it| it.set(File::Limit, slip), meanwhile, |_| ()).0
        }
        5 => it.obstructed(File::Syntax, plain),
        6 => it.obstructed(File::Error, plain),
        // An older bug is fixed only after this one has come in.
        7 => {
            let older = LARGE;
            it.commit(|tree| tree[other] += older);
            it.noise(3);
            let commit = plain(it);
            it.noise(3);
            // By a revert, or by a workaround in the third term.
            let third =
                File::TERMS.into_iter().find(|&it| it != term && it != other).unwrap_or(other);
            let fixed = if it.chance(70) { other } else { third };
            it.commit(|tree| tree[fixed] -= older);
            commit
        }
        // The same bug again, after a short time without it.
        8 => {
            plain(it);
            it.noise(12);
            it.commit(|tree| tree[term] -= slip);
            it.noise(1);
            plain(it)
        }
        // A workaround is taken out again.
        9 => {
            plain(it);
            it.noise(12);
            it.commit(|tree| tree[other] -= slip);
            it.noise(1);
            it.commit(|tree| tree[other] += slip)
        }
        _ => plain(it),
    }
}

fn uncommitted(it: &mut Builder) -> Cause {
    beginning(it, true);
    it.green(4);
    let (term, _) = it.two_terms();
    let slip = it.slip();
    culprit(it.commit(|tree| tree[term] += slip))
}

/// A branch brings new code and its test, while the main line changes what that code relies on.
fn semantic_merge(it: &mut Builder) -> Cause {
    it.noise(6);
    let (term, _) = it.two_terms();
    let slip = it.slip();
    let on_branch = |it: &mut Builder| {
        it.commit(|tree| (tree[File::Feature], tree[File::Test]) = (1, 1));
        it.noise(4);
    };
    let meanwhile = |it: &mut Builder| {
        it.noise(3);
        it.set(term, slip);
        it.noise(3);
    };
    let (merge, ()) = it.merge(on_branch, meanwhile, |_| ());
    it.idle(4);
    end(it);
    culprit(merge)
}

/// The test passes only within the branch that adds it.
fn test_first_branch(it: &mut Builder) -> Cause {
    let (term, other) = it.two_terms();
    let slip = it.slip();
    it.commit(|tree| (tree[File::Feature], tree[term]) = (1, LARGE));
    it.noise(6);
    let on_branch = |it: &mut Builder| {
        it.set(File::Test, 1);
        it.noise(3);
        it.set(term, 0);
        it.noise(3);
        it.set(other, slip)
    };
    let (_, commit) = it.merge(on_branch, |it| it.noise(2), |_| ());
    it.idle(3);
    end(it);
    culprit(commit)
}

/// An edit of test code, committed or not.
fn last_edit(it: &mut Builder, file: File, value: i32, max_later: usize) -> usize {
    let edit = it.set(file, value);
    if it.chance(60) {
        it.noise(max_later);
        end(it);
    }
    edit
}

/// The behaviour and the test change together, and later the old expectation comes back.
fn stale_expectation(it: &mut Builder) -> Cause {
    beginning(it, true);
    it.green(3);
    let (term, _) = it.two_terms();
    let commit = it.commit(|tree| (tree[term], tree[File::Test]) = (tree[term] + LARGE, 1 + LARGE));
    it.noise(8);
    Cause::Commit { commit, exposed_by: Some(last_edit(it, File::Test, 1, 8)) }
}

/// The fixture has always mattered, or only since some commit.
fn changed_fixture(it: &mut Builder) -> Cause {
    let has_always_mattered = it.chance(50);
    it.set(File::UsesLimit, i32::from(has_always_mattered));
    it.commit(|tree| (tree[File::Feature], tree[File::Test]) = (1, 1));
    it.green(3);
    let since = (!has_always_mattered).then(|| it.set(File::UsesLimit, 1));
    it.noise(8);
    let edit = last_edit(it, File::Fixture, LARGE, 8);
    Cause::Commit { commit: since.unwrap_or(edit), exposed_by: Some(edit) }
}

fn wrong_expectation(it: &mut Builder) -> Cause {
    beginning(it, true);
    it.green(3);
    Cause::NeverPassed { exposed_by: Some(last_edit(it, File::Test, 1 + LARGE, 8)) }
}

/// The code is wrong from its first commit on, and has no test yet.
fn always_wrong(it: &mut Builder) {
    it.noise(6);
    let (term, _) = it.two_terms();
    let slip = it.slip();
    it.commit(|tree| (tree[File::Feature], tree[term]) = (1, slip));
    it.set(File::Harmless, -1);
    it.idle(5);
}

fn never_passed(it: &mut Builder) -> Cause {
    always_wrong(it);
    end(it);
    Cause::NeverPassed { exposed_by: None }
}

fn changed_failure(it: &mut Builder) -> Cause {
    always_wrong(it);
    let commit = match it.chance(25) {
        true => it.merge(|it| it.set(File::Error, 1), |it| it.noise(2), |_| ()).1,
        false => it.set(File::Error, 1),
    };
    it.idle(3);
    end(it);
    Cause::ChangedFailure(commit)
}

fn environment(it: &mut Builder) -> Cause {
    beginning(it, true);
    it.green(4);
    end(it);
    Cause::Environment
}

/// The test fails in `before` of a hundred runs, and from some commit on in `after`.
fn change_of_rate(it: &mut Builder, before: i32, after: i32) -> Cause {
    it.set(File::Flakiness, before);
    beginning(it, true);
    it.idle(3);
    if it.chance(20) {
        it.set(File::Flakiness, after);
        it.noise(6);
        it.set(File::Flakiness, before);
        it.noise(3);
    }
    let commit = match it.chance(25) {
        true => it.merge(|it| it.set(File::Flakiness, after), |it| it.noise(2), |_| ()).1,
        false => it.set(File::Flakiness, after),
    };
    it.idle(3);
    end(it);
    culprit(commit)
}

fn flaky_regression(it: &mut Builder) -> Cause {
    let rate = it.random.i32(20..=80);
    change_of_rate(it, 0, rate)
}

fn flakier(it: &mut Builder) -> Cause {
    let after = it.random.i32(40..=100);
    let before = after / it.random.i32(4..=10);
    change_of_rate(it, before, after)
}

fn always_flaky(it: &mut Builder) -> Cause {
    let rate = it.random.i32(10..=70);
    it.set(File::Flakiness, rate);
    beginning(it, true);
    it.idle(6);
    end(it);
    Cause::Flaky
}
