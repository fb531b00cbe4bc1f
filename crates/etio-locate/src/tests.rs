use etio_core::Suspect;
use etio_runs::{
    Call, Failure, Function, Outcome, Runs, Setup, SetupKind, SourceFile, Span, TestRun, Trace,
};

use super::*;

const PARSE: u32 = 0;
const TOKEN: u32 = 1;
const PRINT: u32 = 2;
const TEST: u32 = 3;
const PRINTER_MODULE: u32 = 4;

fn project(tests: Vec<TestRun>) -> Runs {
    let file = |path: &str| SourceFile {
        path: path.into(),
        holds_tests: path.contains("test"),
        text: None,
    };
    let function = |(name, file): (&str, u32)| Function {
        is_initializer: name == "<module>",
        ..Function::new(name.into(), Span { file, first: 1, last: 9 })
    };
    Runs {
        files: ["parser.py", "printer.py", "test_all.py"].map(file).into(),
        functions: [("parse", 0), ("token", 0), ("print", 1), ("test", 2), ("<module>", 1)]
            .map(function)
            .into(),
        tests,
        ..Runs::default()
    }
}

fn trace(lines: &[(u32, u32)]) -> Trace {
    let mut trace = Trace::default();
    trace.add_lines(lines.iter().map(|&line| line.into()));
    trace
}

fn passing(lines: &[(u32, u32)]) -> TestRun {
    TestRun { trace: trace(lines), ..TestRun::new("passing", Outcome::Passed) }
}

fn failing(id: &str, lines: &[(u32, u32)]) -> TestRun {
    let failure =
        Failure { kind: "Error".into(), message: String::new(), stack: vec![(TEST, 1).into()] };
    TestRun { trace: trace(lines), failure: Some(failure), ..TestRun::new(id, Outcome::Failed) }
}

fn suspects(runs: &Runs, ranker: Ranker) -> Vec<Suspect> {
    Locator::new(runs, Options { ranker, ..Options::default() })
        .suspects(&Vec::from_iter(runs.failing()))
}

fn ranks(suspects: &[Suspect]) -> Vec<(&str, usize)> {
    suspects.iter().map(|suspect| (&*suspect.function, suspect.rank)).collect()
}

#[test]
fn ochiai_scores_a_function_by_its_best_line_and_leaves_tests_out() {
    let runs = project(vec![
        failing("a", &[(TEST, 1), (PARSE, 1), (PARSE, 2), (TOKEN, 5)]),
        passing(&[(PARSE, 1), (TOKEN, 5)]),
        passing(&[(PARSE, 1), (TOKEN, 5)]),
        passing(&[(PARSE, 1), (TOKEN, 5), (PRINT, 1)]),
    ]);
    let found = suspects(&runs, Ranker::Ochiai);
    let found: Vec<_> =
        found.iter().map(|suspect| (&*suspect.function, suspect.line, suspect.score)).collect();
    assert_eq!(found, [("parse", 2, 1.0), ("token", 5, 0.5)]);
}

#[test]
fn an_anomalous_call_count_is_evidence_against_the_caller() {
    let lines = [(PARSE, 1), (TOKEN, 5)];
    let calling = |mut test: TestRun, count| {
        let call = |caller_offset, function, count| Call {
            caller_offset,
            function,
            count,
            is_callback: false,
        };
        test.trace.calls = vec![call(0, PARSE, 1), call(1, TOKEN, count)];
        test
    };
    let mut tests = Vec::from([2, 3, 7].map(|count| calling(passing(&lines), count)));
    tests.push(calling(failing("a", &lines), 445));
    let runs = project(tests);
    assert_eq!(ranks(&suspects(&runs, Ranker::Ochiai)), [("parse", 2), ("token", 2)]);
    let found = suspects(&runs, Ranker::Default);
    let parse = found.iter().find(|suspect| suspect.function == "parse").unwrap();
    assert_eq!(
        parse.evidence[1].text,
        "`parse` called `token` 445 times in failing runs and 2 to 7 times in passing ones"
    );
}

#[test]
fn the_loading_of_a_file_counts_for_each_test_that_uses_it() {
    let mut runs =
        project(vec![failing("a", &[(PRINT, 2)]), passing(&[(PRINT, 1)]), passing(&[(PARSE, 1)])]);
    runs.setups.push(Setup { kind: SetupKind::Load(1), trace: trace(&[(PRINTER_MODULE, 1)]) });
    let found = suspects(&runs, Ranker::Ochiai);
    assert_eq!(ranks(&found), [("print", 1), ("<module>", 2)]);
    assert_eq!(
        found[1].evidence[0].text,
        "this line was run by the failing test and 1 of 2 passing tests"
    );
}

#[test]
fn tests_that_share_rare_lines_go_together() {
    let mut tests = vec![
        failing("long", &[(TOKEN, 1), (PARSE, 2), (PARSE, 3)]),
        failing("other", &[(TOKEN, 1), (PRINT, 2)]),
        failing("short", &[(TOKEN, 1), (PARSE, 2)]),
    ];
    tests.extend(vec![passing(&[(TOKEN, 1)]); 5]);
    let runs = project(tests);
    let groups = Locator::new(&runs, Options::default()).groups(&Vec::from_iter(runs.failing()));
    let ids: Vec<Vec<_>> =
        groups.iter().map(|group| group.iter().map(|test| &*test.id).collect()).collect();
    assert_eq!(ids, [vec!["short", "long"], vec!["other"]]);
}

/// Each function's value of one signal.
fn signal<'a>(runs: &'a Runs, name: &str) -> Vec<(&'a str, f64)> {
    let index = SIGNALS.iter().position(|&it| it == name).unwrap();
    let signals = Locator::new(runs, Options::default()).signals(&Vec::from_iter(runs.failing()));
    signals.iter().map(|(it, values)| (&*runs.function(*it).name, values[index])).collect()
}

#[test]
fn only_the_most_similar_passing_tests_are_neighbours() {
    let mut tests = vec![failing("a", &[(PARSE, 1), (PARSE, 2), (TOKEN, 1), (TOKEN, 2)])];
    tests.extend(vec![passing(&[(PARSE, 1), (TOKEN, 1), (TOKEN, 2)]); 5]);
    tests.extend(vec![passing(&[(PARSE, 1), (PARSE, 2), (PRINT, 1)]); 20]);
    let runs = project(tests);
    assert_eq!(signal(&runs, "neighbours"), [("parse", 1.0), ("token", 0.0)]);
    assert_eq!(signal(&runs, "rarity")[1], ("token", 0.8));
}

#[test]
fn the_id_of_a_test_names_its_subject_in_any_form_of_the_word() {
    let lines = [(PARSE, 1), (TOKEN, 1), (PRINT, 1)];
    for (id, first) in [("suite > tokenizes blanks", "token"), ("TestPrinting/wide", "print")] {
        let runs = project(vec![failing(id, &lines), passing(&lines)]);
        assert_eq!(ranks(&suspects(&runs, Ranker::Default))[0], (first, 1));
    }
}

#[test]
fn the_innermost_frame_is_the_products_even_below_a_callback_of_the_test() {
    let mut test = failing("a", &[(PARSE, 1), (TOKEN, 1)]);
    let stack = [(TEST, 1), (PARSE, 1), (TOKEN, 1), (TEST, 2)];
    test.failure.as_mut().unwrap().stack = stack.map(Into::into).into();
    assert_eq!(signal(&project(vec![test]), "innermost"), [("parse", 0.0), ("token", 1.0)]);
}

#[test]
fn a_recent_change_breaks_a_tie_and_an_unknown_age_is_neutral() {
    let mut runs = project(vec![failing("a", &[(PARSE, 1), (TOKEN, 1), (PRINT, 1)])]);
    runs.functions[PARSE as usize].age_days = Some(900);
    runs.functions[PRINT as usize].age_days = Some(1);
    assert_eq!(
        ranks(&suspects(&runs, Ranker::Default)),
        [("print", 1), ("parse", 3), ("token", 3)]
    );
}
