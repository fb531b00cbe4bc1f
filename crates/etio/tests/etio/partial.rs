//! What `etio why` answers when it is stopped.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::project::*;

/// Each launch leaves a mark, and the one that `$HOME/stall` names then waits for ever.
const STALL: &str = "\
import os, time
home = os.environ['HOME']
print(end='x', file=open(home + '/runs', 'a'), flush=True)
if str(os.path.getsize(home + '/runs')) == open(home + '/stall').read():
    time.sleep(1000)
";

/// Launches 3 and 4 find the culprit, 5 to 8 confirm it, 9 narrows it and 10 checks the patch.
fn stalling_shop() -> (Project, String) {
    let project = Project::shop();
    project.with_marks().write("tests/__init__.py", STALL).commit("Stall");
    project.write("shop/a.py", "").write("shop/b.py", "");
    let culprit = project.break_cart();
    project.chores(2);
    (project, culprit)
}

fn stall_at(project: &Project, launch: usize) -> &Project {
    project.write("../runs", "").write("../stall", launch.to_string())
}

fn signalled(project: &Project, launch: usize, signal: Signal, options: &[&str]) -> Ran {
    let mut why = stall_at(project, launch).why_command(options, &UNITTEST);
    let etio = why.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually(|| project.marks() == launch);
    kill_process(Pid::from_child(&etio), signal).unwrap();
    etio.wait_with_output().unwrap().into()
}

fn last_line(text: &str) -> Value {
    serde_json::from_str(text.lines().next_back().unwrap()).unwrap()
}

#[test]
fn a_signal_at_any_stage_leaves_all_that_is_known() {
    let (project, culprit) = stalling_shop();
    let cause_at = |launch, signal, status| {
        let ran = signalled(&project, launch, signal, &["--format=jsonl", "--no-cache"]);
        let answer = last_line(&ran.says(status, "").out)["result"].take();
        assert_eq!(
            (&answer["is_complete"], &answer["stopped_by"]),
            (&false.into(), &"interruption".into())
        );
        assert_eq!(answer["launches"], launch);
        answer["failures"][0].clone()
    };
    assert!(cause_at(1, Signal::INT, 130).is_null());

    let cause = cause_at(2, Signal::TERM, 143);
    assert_notes(&cause, "unconfirmed", "interrupted before any other revision was tried");
    assert_eq!(cause["suspects"][0]["function"], "total");

    let cause = cause_at(6, Signal::INT, 130);
    assert_notes(&cause, "unconfirmed", &format!("before {culprit:.7} could be confirmed"));
    assert!(cause["culprit"].is_null());
    assert_eq!(
        (&cause["commits"][0]["commit"], &cause["commits"][1]),
        (&(*culprit).into(), &Value::Null)
    );

    let cause = cause_at(9, Signal::TERM, 143);
    assert_blames(&cause, &culprit);
    assert_notes(&cause, "confirmed", "before the hunks were narrowed");
    assert_eq!(cause["culprit"]["is_minimal"], false);

    let cause = cause_at(10, Signal::INT, 130);
    assert_notes(&cause, "confirmed", "before a revert patch was checked");
    assert_eq!(
        (hunks(&cause), &cause["culprit"]["mends_today"]),
        (vec!["shop/cart.py:2".into()], &Value::Null)
    );
}

#[test]
fn a_partial_answer_says_so_first_and_reaches_its_file() {
    let (project, culprit) = stalling_shop();
    signalled(&project, 9, Signal::INT, &["--format=text", "--no-cache", "-o", "../answer"])
        .says(130, "");
    let text = project.read("../answer");
    assert!(text.starts_with("etio was interrupted, so the answer is partial."), "{text}");
    assert!(text.contains(&format!("Broken by {culprit:.7}")), "{text}");
}

#[test]
fn a_stopped_recording_keeps_the_tests_that_had_ended() {
    let project = Project::shop();
    let hang = "import os, time\ndef test_wait():\n    time.sleep(1)\n    \
                open(os.environ['HOME'] + '/runs', 'w').write('x')\n    time.sleep(1000)\n";
    project.write("tests/test_wait.py", hang).break_cart();
    let etio = project.why_command(&[], &PYTEST).stdout(Stdio::piped()).spawn().unwrap();
    eventually(|| project.marks() == 1);
    kill_process(Pid::from_child(&etio), Signal::INT).unwrap();
    let answer: Value = serde_json::from_slice(&etio.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!((&answer["totals"]["passed"], &answer["totals"]["failed"]), (&1.into(), &1.into()));
    assert_eq!(answer["failures"][0]["suspects"][0]["function"], "total");
    assert_eq!(answer["warnings"][0], "tests/test_wait.py::test_wait was still running");
}

#[test]
fn a_budget_bounds_the_recording_too() {
    let (project, _) = stalling_shop();
    let options = ["--budget=1s", "--format=text"];
    let text = Ran::of(&mut stall_at(&project, 1).why_command(&options, &UNITTEST)).says(3, "").out;
    assert_eq!(
        text,
        "The time budget ran out, so the answer is partial. No test had finished by then.\n"
    );
}

#[test]
fn the_next_call_resumes_from_the_results_of_one_that_ran_out_of_time() {
    let (project, culprit) = stalling_shop();
    let answer =
        Ran::of(&mut stall_at(&project, 5).why_command(&["--budget=15s"], &UNITTEST)).json();
    assert_eq!((&answer["is_complete"], &answer["stopped_by"]), (&false.into(), &"budget".into()));
    assert_notes(&answer["failures"][0], "unconfirmed", "the same command again to resume");

    // Whether the commit is known before any other revision has run.
    let is_remembered = |options: &[&str], variable: &str| {
        let options = [options, &["--format=jsonl"]].concat();
        let mut why = stall_at(&project, 0).why_command(&options, &UNITTEST);
        let lines = Ran::of(why.env(variable, "new")).succeeded();
        assert_blames(&last_line(&lines)["result"]["failures"][0], &culprit);
        assert!(project.marks() >= 9, "a verdict takes fresh runs");
        lines.find(r#""event":"culprit""#) < lines.find(r#""purpose":"bisect""#)
    };
    assert!(is_remembered(&["--budget=1h"], "GITHUB_RUN_ID"));
    assert!(!is_remembered(&["--no-cache"], "GITHUB_RUN_ID"));
    assert!(!is_remembered(&[], "MODE"));
}
