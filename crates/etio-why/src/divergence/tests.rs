//! Tests of the rules, on steps that are written out as text.

use etio_record::{Form, Step, SteppedFunction, Steps, Value};
use etio_secrets::Secrets;
use serde_json::Value as Json;

use super::comparison::SideSteps;
use super::find;
use super::sources::{BlamedEdit, Sources, Texts};
use crate::answer::{Action, Divergence, Place};
use crate::side::{Both, Side};

/// The two versions of `a.py`. The test is in `test.py`, and fails at its line 9.
struct Product(Both<&'static str>);

impl Texts for Product {
    fn read(&self, side: Side, path: &str) -> Option<String> {
        (path == "a.py").then(|| self.0[side].to_owned())
    }

    fn other_name(&self, _: Side, path: &str) -> String {
        path.to_owned()
    }

    fn is_test_code(&self, path: &str) -> bool {
        path == "test.py"
    }
}

fn add_value(json: &Json, steps: &mut Steps) -> u32 {
    let (form, text, items): (_, _, Vec<(String, &Json)>) = match json {
        Json::String(text) => (Form::Text, text.clone(), Vec::new()),
        Json::Number(_) => (Form::Literal, json.to_string(), Vec::new()),
        Json::Array(items) => {
            (Form::List, String::new(), items.iter().map(|it| (String::new(), it)).collect())
        }
        Json::Object(items) => {
            (Form::Map, String::new(), items.iter().map(|it| (it.0.clone(), it.1)).collect())
        }
        _ => (Form::Word, json.to_string(), Vec::new()),
    };
    let items = items.into_iter().map(|(label, item)| (label, add_value(item, steps))).collect();
    steps.values.push(Value { form, text, items, rest: String::new() });
    steps.values.len() as u32 - 1
}

/// Steps stand between `;`. They are a line's number, `call NAME LINE`, `read NAME JSON`,
/// `write NAME JSON`, `return JSON`, `raise JSON`, `unwind`, `leave`, and `cut` for an early end.
fn steps(text: &str) -> Steps {
    let mut steps = Steps { is_complete: true, ..Steps::default() };
    for step in format!("call test 1; {text}").split(';').map(str::trim) {
        let (kind, rest) = step.split_once(' ').unwrap_or((step, ""));
        let (name, last) = rest.split_once(' ').unwrap_or_default();
        let mut value = |json: &str| add_value(&serde_json::from_str(json).unwrap(), &mut steps);
        let step = match kind {
            "read" => Step::Read { value: value(last), name: steps.names.len() as u32 },
            "write" => Step::Write { value: value(last), name: steps.names.len() as u32 },
            "return" => Step::Return(value(rest)),
            "raise" => Step::Raise(value(rest)),
            "unwind" => Step::Unwind,
            "leave" => Step::Leave,
            "cut" => return Steps { is_complete: false, ..steps },
            "call" => {
                let file = if name == "test" { "test.py" } else { "a.py" }.to_owned();
                let name = name.to_owned();
                let line = last.parse().unwrap();
                steps.functions.push(SteppedFunction { file, name, line, is_test: false });
                Step::Call(steps.functions.len() as u32 - 1)
            }
            line => Step::Line(line.parse().unwrap()),
        };
        steps.names.push(name.to_owned());
        steps.steps.push(step);
    }
    steps
}

/// `runs` are the passing one, another of those, and the failing one.
fn found(texts: [&'static str; 2], runs: [&str; 3]) -> Option<Divergence> {
    found_for(None, texts, runs)
}

/// If only one `line` of the change is known to break the test.
fn found_for(
    line: Option<usize>,
    [before, after]: [&'static str; 2],
    runs: [&str; 3],
) -> Option<Divergence> {
    let [first, again, failing] = runs.map(steps);
    let traces = Both {
        before: SideSteps { first: &first, again: Some(&again) },
        after: SideSteps { first: &failing, again: None },
    };
    let product = Product(Both { before, after });
    let lines = line.map_or(0..after.lines().count(), |line| line - 1..line);
    let blamed = [BlamedEdit { file: "a.py".to_owned(), lines, removed: Vec::new() }];
    let stack = [Place { file: "test.py".to_owned(), line: 9 }];
    find(traces, &stack, &mut Sources::new(&product, &blamed, line.is_none()), &Secrets::default())
}

/// For a test that does the same each time.
fn brief(texts: [&'static str; 2], passing: &str, failing: &str) -> Option<String> {
    found(texts, [passing, passing, failing]).map(in_brief)
}

fn in_brief(Divergence { line, expression, before, after, path, .. }: Divergence) -> String {
    let path = Vec::from_iter(path.iter().map(|it| format!("{}:{}", it.function, it.line)));
    format!("{line} {expression}: {before} -> {after}, {}", path.join(" "))
}

const FAILS: &str = "raise \"no\"; unwind";
const PASSES: &str = "return null";
/// The second line of `f` changes.
const EDIT: [&str; 2] = [
    "def f(a):\n    x = old(a)\n    return x\ndef g(b):\n    return b\n",
    "def f(a):\n    x = new(a)\n    return x\ndef g(b):\n    return b\n",
];

/// A call of `f` in [`EDIT`].
fn call_f(argument: &str, x: &str) -> String {
    format!(
        "call f 1; write a {argument}; 2; read a {argument}; write x {x}; 3; read x {x}; return {x}"
    )
}

/// The values that `f` gives in a passing run, in another, and in the failing one.
fn with_values([first, again, failing]: [&str; 3]) -> Option<Divergence> {
    let run = |x: &str, end: &str| format!("9; {}; {end}", call_f("1", x));
    found(EDIT, [&run(first, PASSES), &run(again, PASSES), &run(failing, FAILS)])
}

#[test]
fn a_value_is_followed_through_variables_and_calls() {
    let run = |x: &str, end: &str| {
        let pass_on = format!("read got {x}; call g 4; write b {x}; 5; read b {x}; return {x}");
        format!("8; {}; write got {x}; 9; {pass_on}; {end}", call_f("1", x))
    };
    let text = brief(EDIT, &run("2", PASSES), &run("3", FAILS));
    assert_eq!(text.unwrap(), "2 x: 2 -> 3, test:9");
}

#[test]
fn an_earlier_difference_that_does_not_reach_the_failure_is_passed_over() {
    let run = |unused: &str, x: &str, end: &str| {
        format!("8; {}; 9; {}; {end}", call_f("1", unused), call_f("7", x))
    };
    let divergence =
        found(EDIT, [&run("2", "8", PASSES), &run("2", "8", PASSES), &run("3", "9", FAILS)]);
    assert_eq!(divergence.unwrap().call, "f(7)");
}

#[test]
fn a_renamed_variable_and_a_new_line_of_logging_are_no_divergence() {
    let texts = [
        "def f(a):\n    total = a + 1\n    return total * 2\n",
        "def f(a):\n    log(a)\n    sum = a + 1\n    return sum * 3\n",
    ];
    let passing = "9; call f 1; write a 1; 2; read a 1; write total 2; 3; read total 2; return 4";
    let failing =
        "9; call f 1; write a 1; 2; read a 1; 3; read a 1; write sum 2; 4; read sum 2; return 6";
    let text = brief(texts, &format!("{passing}; {PASSES}"), &format!("{failing}; {FAILS}"));
    assert_eq!(text.unwrap(), "4 f(1): 4 -> 6, test:9");
}

#[test]
fn the_divergence_is_in_the_part_of_a_hunk_that_breaks_the_test() {
    let texts = [
        "def f(a):\n    x = old(a)\n    y = sum(x)\n    return y\n",
        "def f(a):\n    x = new(a)\n    y = max(x)\n    return y\n",
    ];
    let run = |x: &str, y: u8, end: &str| {
        format!(
            "9; call f 1; 2; write x {x}; 3; read x {x}; write y {y}; 4; read y {y}; return {y}; {end}"
        )
    };
    let passing = run("[1, 2]", 3, PASSES);
    let failing = run("[2, 1]", 2, FAILS);
    let line = |blamed| found_for(blamed, texts, [&passing, &passing, &failing]).map(|it| it.line);
    assert_eq!([None, Some(3), Some(1)].map(line), [Some(2), Some(3), None]);
}

#[test]
fn a_branch_is_described_by_what_each_side_returns() {
    let texts = [
        "def f(a):\n    if a > 1:\n        return 0\n    return a\n",
        "def f(a):\n    if a >= 1:\n        return 0\n    return a\n",
    ];
    let passing = format!("9; call f 1; write a 1; 2; read a 1; 4; read a 1; return 1; {PASSES}");
    let failing = format!("9; call f 1; write a 1; 2; read a 1; 3; return 0; {FAILS}");
    let divergence = found(texts, [&passing, &passing, &failing]).unwrap();
    assert_eq!(divergence.without_change.line, Some(4));
    assert_eq!(in_brief(divergence), "3 f(1): 1 -> 0, test:9");
}

#[test]
fn a_write_that_the_change_removed_is_found_from_another_function() {
    let texts = [
        "def f(self):\n    self.n = 0\n    done()\ndef g(self):\n    return self.n\n",
        "def f(self):\n    done()\ndef g(self):\n    return self.n\n",
    ];
    let passing =
        "8; call f 1; 2; write self.n 0; 3; return null; 9; call g 4; 5; read self.n 0; return 0";
    let failing = "8; call f 1; 2; return null; 9; call g 3; 4; read self.n 5; return 5";
    let text = brief(texts, &format!("{passing}; {PASSES}"), &format!("{failing}; {FAILS}"));
    assert_eq!(text.unwrap(), "1 self.n: 0 -> 5, g:4 test:9");
}

#[test]
fn a_constant_that_changed_as_the_code_loaded_is_found_where_it_is_read() {
    let texts = ["RATE = 2\ndef f():\n    return RATE\n", "RATE = 3\ndef f():\n    return RATE\n"];
    let run =
        |rate: u8, end: &str| format!("9; call f 2; 3; read RATE {rate}; return {rate}; {end}");
    assert_eq!(brief(texts, &run(2, PASSES), &run(3, FAILS)).unwrap(), "3 RATE: 2 -> 3, test:9");
}

#[test]
fn values_that_do_not_lead_to_the_change_give_nothing() {
    let run = |x: &str, end: &str| format!("8; {}; 9; read other 1; {end}", call_f("1", x));
    assert_eq!(brief(EDIT, &run("2", PASSES), &run("3", FAILS)), None);
}

#[test]
fn what_differs_between_two_runs_of_one_side_is_noise() {
    for noise in [
        ["101", "102", "103"],
        [r#""at 12:00:01.5 ok""#, r#""at 12:00:01.7 ok""#, r#""at 12:00:02.1 ok""#],
        [r#"{"k1": 1}"#, r#"{"k2": 1}"#, r#"{"k3": 1}"#],
        [r#"["a", "b"]"#, r#"["b", "a"]"#, r#"["b", "a"]"#],
    ] {
        assert!(with_values(noise).is_none(), "{noise:?}");
    }
    let beside = with_values(["[101, 1]", "[102, 1]", "[103, 2]"]).unwrap();
    assert_eq!([beside.before, beside.after], ["[<varies>, 1]", "[<varies>, 2]"]);
    let within = with_values([r#""id a1 ok""#, r#""id b2 ok""#, r#""id c3 bad""#]).unwrap();
    assert_eq!([within.before, within.after], [r#""id <varies> ok""#, r#""id <varies> bad""#]);
}

#[test]
fn a_long_value_is_shown_where_it_differs() {
    let text = |end: &str| format!(r#"{{"rows": [1, "{}{end}"]}}"#, "word ".repeat(100));
    let divergence = with_values([&text("old"), &text("old"), &text("new")]).unwrap();
    assert_eq!(divergence.expression, r#"x["rows"][1]"#);
    assert_eq!(divergence.with_change.whole.unwrap(), "x");
    assert_eq!(divergence.after, r#""...word word word word new""#);
}

#[test]
fn what_a_secret_name_holds_is_masked_under_every_name() {
    for holder in [
        r#"{"password": "SECRET"}"#,
        r#"{"credentials": ["me", "SECRET"]}"#,
        r#"["Authorization", "SECRET"]"#,
        r#"[{"api_key": "SECRET"}, "sent SECRET"]"#,
        r#""ftp://me:SECRET@host""#,
    ] {
        let [old, new] = ["hunter-old", "hunter-new"].map(|it| holder.replace("SECRET", it));
        let shown = serde_json::to_string(&with_values([&old, &old, &new]).unwrap()).unwrap();
        assert!(!shown.contains("hunter") && shown.contains("***"), "{shown}");
    }
}

#[test]
fn a_text_is_never_cut_within_a_word() {
    let word = "k3J9".repeat(10);
    let text = |start: &str| format!(r#""{start} {} {word} {}""#, "x ".repeat(25), word.repeat(9));
    let shown = with_values([&text("a"), &text("a"), &text("b")]).unwrap().after;
    assert!(shown.ends_with(&format!("{word}...\"")), "{shown}");
}

const LOOP: [&str; 2] = [
    "def f():\n    while more():\n        if old():\n            one()\n        else:\n            two()\n",
    "def f():\n    while more():\n        if new():\n            one()\n        else:\n            two()\n",
];

#[test]
fn without_values_the_last_statement_of_the_test_that_ran_the_change_counts() {
    let passing =
        "7; call f 1; 2; 3; 4; 2; leave; 8; call f 1; 2; 3; 4; 2; 3; 6; 2; leave; 9; leave";
    let failing =
        "7; call f 1; 2; 3; 6; 2; leave; 8; call f 1; 2; 3; 4; 2; 3; 4; 2; leave; 9; leave";
    let divergence = found(LOOP, [passing, passing, failing]).unwrap();
    assert!(!divergence.follows_values);
    assert_eq!(in_brief(divergence), "3 if new():: line 6 -> line 4, test:9");
}

#[test]
fn without_values_the_same_path_or_one_by_chance_gives_nothing() {
    let [one, two] = [4, 6].map(|line| format!("9; call f 1; 2; 3; {line}; 2; leave; leave"));
    assert!(found(LOOP, [&one, &one, &one]).is_none());
    assert!(found(LOOP, [&one, &two, &two]).is_none());
}

#[test]
fn without_values_a_rewrite_of_many_functions_gives_nothing() {
    let calls = |count: usize, branch: u8| {
        let call = |number| format!("call f{number} 1; 2; 3; {branch}; 2; leave; ");
        format!("9; {}leave", String::from_iter((0..count).map(call)))
    };
    let is_found = |count| brief(LOOP, &calls(count, 4), &calls(count, 6)).is_some();
    assert_eq!([2, 9].map(is_found), [true, false]);
}

#[test]
fn an_edited_line_is_not_named_by_a_new_one_that_looks_like_it() {
    let texts = [
        "def f(a):\n    i = len(a) + 4\n    return i\n",
        "def f(a):\n    j = len(a)\n    i = j - 2\n    return i\n",
    ];
    let passing = format!("9; call f 1; 2; write i 5; 3; read i 5; return 5; {PASSES}");
    let failing = "9; call f 1; 2; write j 1; 3; read j 1; write i -1; 4; read i -1; return -1";
    let found = found(texts, [&passing, &passing, &format!("{failing}; {FAILS}")]).unwrap();
    assert_eq!((found.line, found.without_change.is_removed), (3, true));
}

#[test]
fn a_new_early_return_is_described_as_a_return() {
    let texts = [
        "def f(a):\n    if a:\n        a = 0\n    say(a)\n",
        "def f(a):\n    if a:\n        return\n    say(a)\n",
    ];
    let (passing, failing) =
        ("9; call f 1; 2; 3; 4; leave; leave", "9; call f 1; 2; 3; leave; leave");
    let divergence = found(texts, [passing, passing, failing]).unwrap();
    assert_eq!((divergence.with_change.action, divergence.line), (Action::Stops, 3));
}

#[test]
fn an_endless_run_diverges_where_the_other_leaves_the_loop() {
    let texts = [
        "def f():\n    while old():\n        one()\n    two()\n",
        "def f():\n    while new():\n        one()\n    two()\n",
    ];
    let failing = format!("9; call f 1; {}cut", "2; 3; ".repeat(50));
    let text = brief(texts, "9; call f 1; 2; 3; 2; 4; leave; leave", &failing);
    assert_eq!(text.unwrap(), "2 while new():: line 4 -> line 3, test:9");
}
