use etio_core::Unwatched;
use etio_runs::{Call, CallForm, Function, Line, Outcome, Runs, SourceFile, Span, TestRun};

use crate::{Level, Locator, Options, Ranker, Ranking};

/// A run of the functions `a` to `z`, where `a(bc)` says that `a` calls `b` and then `c`.
fn run(text: &str, outcome: Outcome, form: CallForm) -> TestRun {
    let mut calls = Vec::new();
    let mut stack = Vec::new();
    let mut test = TestRun::new(text, outcome);
    for letter in text.bytes() {
        match letter {
            b'(' => stack.push(calls.len() - 1),
            b')' => drop(stack.pop()),
            _ => {
                let caller_offset = stack.last().map_or(0, |caller| calls.len() - caller) as u32;
                let function = u32::from(letter - b'a');
                calls.push(Call { caller_offset, function, count: 1, is_callback: false });
                test.trace.add_lines([Line { function, line: 1 }]);
            }
        }
    }
    test.trace.calls = form.reduce(&calls);
    test
}

/// Ten failing runs and twenty passing ones. `a` to `c` are in one file, and the rest in another.
fn program(form: CallForm, tree: impl Fn(bool, usize) -> String) -> Runs {
    let file = |path: &str| SourceFile { path: path.into(), holds_tests: false, text: None };
    let function = |letter: char| {
        Function::new(letter.into(), Span { file: u32::from(letter > 'c'), first: 1, last: 1 })
    };
    let outcome = |number| if number < 10 { Outcome::Failed } else { Outcome::Passed };
    Runs {
        files: ["app/main.c", "lib/util.c"].map(file).into(),
        functions: ('a'..='z').map(function).collect(),
        tests: (0..30).map(|it| run(&tree(it < 10, it), outcome(it), form)).collect(),
        calls: form,
        ..Runs::default()
    }
}

/// The paper's third figure: `b` calls `d` too often, and `d` passes that on.
fn too_often(form: CallForm) -> Runs {
    program(form, |fails, number| {
        format!("a(b({})c)", "d(ef)".repeat(if fails { 20 } else { 2 + number % 3 }))
    })
}

fn rank(runs: &Runs, options: Options) -> Ranking {
    Locator::new(runs, options).rank(&Vec::from_iter(runs.failing()), &Unwatched).unwrap()
}

fn by(ranker: Ranker) -> Options {
    Options { ranker, ..Options::default() }
}

fn scored(ranking: &Ranking) -> Vec<(&str, f64)> {
    let scored = ranking.suspects.iter().filter(|suspect| suspect.score > 0.0);
    scored.map(|it| (&*it.function, (it.score * 1000.0).round() / 1000.0)).collect()
}

#[test]
fn entropy_blames_the_caller_and_not_the_calls_that_follow() {
    let runs = too_often(CallForm::Ordered);
    let ranking = rank(&runs, by(Ranker::Entropy));
    // The entropy of one failing run in three.
    assert_eq!(scored(&ranking), [("b", 0.918)]);
    assert_eq!(
        ranking.calls[0].text,
        "`b` called `d` 20 times in failing runs and 2 to 4 times in passing ones, when \
         reached from `a`"
    );
    assert_eq!(ranking.calls[0].subgraph.edges.len(), 6);
    assert_eq!(scored(&rank(&runs, by(Ranker::DiFatta))), []);
}

#[test]
fn a_context_shows_what_the_total_hides() {
    let runs = program(CallForm::Shapes, |fails, _| {
        if fails { "a(b(d(eee))c(d(e)))" } else { "a(b(d(e))c(d(eee)))" }.to_owned()
    });
    assert_eq!(scored(&rank(&runs, by(Ranker::Combined))), [("d", 0.5)]);
    assert_eq!(scored(&rank(&runs, by(Ranker::Total))), []);
}

#[test]
fn structure_finds_a_call_that_only_failing_runs_make() {
    let runs = program(CallForm::Ordered, |fails, number| {
        format!("a({}b({}))", if number % 2 == 0 { "c" } else { "" }, if fails { "d" } else { "" })
    });
    assert_eq!(scored(&rank(&runs, by(Ranker::Entropy))), []);
    let combined = [("a", 0.5), ("b", 0.5), ("c", 0.25), ("d", 0.5)];
    let mut found = rank(&runs, by(Ranker::Combined));
    found.suspects.sort_by(|a, b| a.function.cmp(&b.function));
    assert_eq!(scored(&found), combined);
    assert_eq!(scored(&rank(&runs, by(Ranker::DiFatta))), [("a", 1.0), ("b", 1.0), ("d", 1.0)]);
    let liu = rank(&runs, by(Ranker::Liu));
    assert_eq!(Vec::from_iter(scored(&liu).iter().map(|it| it.0)), ["b", "d"]);
}

#[test]
fn di_fatta_sees_a_repeated_call_and_liu_a_changed_order() {
    let runs = program(CallForm::Ordered, |fails, _| {
        if fails { "a(b(dd))c" } else { "a(b(d))c" }.to_owned()
    });
    assert_eq!(scored(&rank(&runs, by(Ranker::DiFatta))), [("a", 1.0), ("b", 1.0), ("d", 1.0)]);
    let runs = program(CallForm::Ordered, |fails, _| {
        if fails { "a(b(de)c)" } else { "a(b(ed)c)" }.to_owned()
    });
    let liu = rank(&runs, by(Ranker::Liu));
    assert_eq!(Vec::from_iter(scored(&liu).iter().map(|it| it.0)), ["d", "e"]);
}

#[test]
fn over_the_budget_chains_of_callers_replace_subgraphs() {
    let ranking =
        rank(&too_often(CallForm::Shapes), Options { budget: 100, ..by(Ranker::Entropy) });
    assert_eq!(scored(&ranking), [("b", 0.918)]);
    assert!(ranking.warnings[0].contains("each chain of callers"), "{:?}", ranking.warnings);
}

#[test]
fn a_recording_with_too_little_detail_gets_a_warning() {
    let ranking = rank(&too_often(CallForm::Contexts), by(Ranker::Combined));
    assert_eq!(scored(&ranking), [("b", 0.5)]);
    assert!(ranking.warnings[0].contains("--calls shapes"));
}

#[test]
fn a_coarse_level_is_drilled_into() {
    let runs = too_often(CallForm::Shapes);
    let coarse = rank(&runs, Options { level: Level::Package, ..by(Ranker::Entropy) });
    assert_eq!((scored(&coarse), &*coarse.calls[0].callee), (vec![("app", 0.918)], "lib"));
    let fine = rank(&runs, Options { within: Some("app/".into()), ..by(Ranker::Ochiai) });
    assert_eq!(Vec::from_iter(fine.suspects.iter().map(|it| &*it.function)), ["a", "b", "c"]);
}
