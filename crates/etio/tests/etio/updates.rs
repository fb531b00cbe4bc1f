//! What `etio why` shows before its answer.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::project::*;

fn broken_in_a_branch() -> (Project, String, String) {
    let project = Project::shop();
    project.chores(2).git(&["checkout", "-qb", "topic"]);
    let culprit = project.break_cart();
    project.git(&["checkout", "-q", "main"]);
    let merge = project.chores(1).merge("topic", "Merge");
    (project, culprit, merge)
}

#[test]
fn the_events_come_in_the_order_of_the_findings_and_end_with_the_result() {
    let (project, culprit, merge) = broken_in_a_branch();
    let mut events = project.events(&[], &UNITTEST);
    events.retain(|event| event["event"] != "run");
    let names = Vec::from_iter(events.iter().map(|event| event["event"].as_str().unwrap()));
    let expected =
        "failures suspects culprit culprit confirmed hunks patch divergence verdict result";
    assert_eq!(names.join(" "), expected);
    assert_eq!(events[0]["failures"][0]["test"], "tests.test_cart.Cart.test_three");
    assert_eq!(events[1]["suspects"][0]["function"], "total");
    assert_eq!(events[2]["commit"], merge);
    assert_eq!((&events[3]["commit"], &events[3]["landed_as"]), (&culprit.into(), &merge.into()));
    assert_eq!(events[5]["hunks"][0]["file"], "shop/cart.py");
    assert_eq!(events[9]["result"]["kind"], "why");
    assert_eq!(events[9]["result"]["failures"][0]["culprit"]["hunks"], events[5]["hunks"]);
}

#[test]
fn a_pipe_gets_a_plain_line_for_each_finding_and_verbose_a_log() {
    let (project, culprit, _) = broken_in_a_branch();
    let why = |option| Ran::of(&mut project.why_command(&[option, "--no-cache"], &UNITTEST));
    let ran = why("--color=auto");
    let starts = Vec::from_iter(ran.err.lines().map(|line| line.split(' ').next().unwrap()));
    assert_eq!(
        starts,
        ["Failing:", "Suspects:", "Not", "Not", "Confirmed:", "Narrowed", "Revert", "The"]
    );
    assert!(ran.err.contains(&format!("Confirmed: {culprit:.7} \"Add up faster\"\n")));
    assert_blames(&ran.json()["failures"][0], &culprit);
    assert_eq!(why("-q").err, "");

    let ran = why("-v").says(0, "      1 | Ran 2 tests");
    let log =
        Vec::from_iter(ran.err.lines().filter(|it| it.starts_with("launch ")).map(str::to_owned));
    let confirming =
        format!("s: Rerunning to confirm: at {culprit:.7}, tests.test_cart.Cart.test_three fails");
    assert!(log.iter().any(|line| line.contains(&confirming)), "{log:#?}");
    assert_eq!(ran.json()["launches"], log.len());
}

#[test]
fn a_terminal_shows_the_findings_above_the_progress() {
    let (project, culprit, _) = broken_in_a_branch();
    let words = ["-c", "import pty, sys; pty.spawn(sys.argv[1:])", env!("CARGO_BIN_EXE_etio")];
    let mut terminal = project.command("python");
    terminal.args(words).args(["why", "--"]).args(UNITTEST).env("TERM", "xterm");
    let shown = Ran::of(terminal.stdin(Stdio::null())).succeeded();
    let (live, _) = shown.split_once("Broken by").unwrap();
    // It is drawn again with each step.
    assert!(live.matches(&format!("Not yet confirmed: {culprit:.7}")).count() > 1, "{live}");
}

#[test]
fn no_event_shows_a_secret_or_a_private_file() {
    let project = Project::shop();
    let secret = "tr0ub4dor-and-3-horses";
    let cart = "from . import local\ndef total(prices):\n    return local.add(prices)\n";
    let local = format!(
        "PASSWORD = '{secret}'\ndef add(prices):\n    assert not prices, PASSWORD  # unpublished\n    return 0\n"
    );
    project.write(".gitignore", "local.py\n").write("shop/local.py", local);
    project.write("shop/cart.py", cart).commit("Delegate");
    for format in ["--format=jsonl", "--format=text"] {
        let ran = Ran::of(&mut project.why_command(&[format], &UNITTEST));
        let shown = ran.out + &ran.err;
        assert!(shown.contains("***") && !shown.contains(secret), "{shown}");
        assert!(!shown.contains("unpublished"), "{shown}");
    }
}

#[test]
fn a_reader_that_leaves_ends_the_work_quietly() {
    let project = Project::shop();
    project.with_marks().write("tests/__init__.py", MARK).commit("Count");
    project.break_cart();
    let mut why = project.why_command(&["--format=jsonl"], &UNITTEST);
    let mut etio = why.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(etio.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let ran = Ran::from(etio.wait_with_output().unwrap());
    assert_eq!((ran.status, &*ran.err), (Some(0), ""));
    assert!(project.marks() < 7);
}
