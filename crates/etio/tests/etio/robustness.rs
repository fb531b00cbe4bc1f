//! A kill, a full disk, a closed pipe or a second etio at the same time loses no data.

use std::fs;
use std::io::Read;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::project::*;

const WHY: [&str; 6] = ["why", "--no-cache", "--", "python", "-m", "unittest"];
const RECORD: [&str; 6] = ["record", "--experiments=5", "--", "python", "-m", "unittest"];
const READERS: [&[&str]; 5] = [
    &["origin", "--all", "--format=jsonl"],
    &["changes", "--format=csv"],
    &["diff", "HEAD"],
    &["locate", "version-2.runs", "--format=html"],
    &["report", "why-1.json"],
];

fn broken() -> Project {
    let project = Project::stored();
    project.write("cart.py", BAD).commit("Hurry");
    project.write("notes", "not committed");
    project
}

fn all_commands() -> impl Iterator<Item = &'static [&'static str]> {
    [&WHY[..], &RECORD].into_iter().chain(READERS)
}

fn into_out<'a>(words: &[&'a str]) -> Vec<&'a str> {
    [&["-o", "../out"], words].concat()
}

fn await_no_scratch(project: &Project) {
    let has_leftovers = |dir: &str| {
        let mut names = fs::read_dir(project.home.path().join(dir)).unwrap();
        names.any(|it| it.unwrap().file_name().to_string_lossy().contains("etio-"))
    };
    let began = Instant::now();
    while has_leftovers("tmp") || has_leftovers(".") {
        assert!(
            began.elapsed() < Duration::from_secs(60),
            "scratch directories or temporary files are left"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_result_or_the_whole_new_one() {
    let (project, mut random) = (broken(), fastrand::Rng::with_seed(1));
    let before = files(&project.root);
    for words in all_commands() {
        let began = Instant::now();
        project.etio(&into_out(words)).succeeded();
        let (whole_time, whole) = (began.elapsed(), fs::read(project.root.join("../out")).unwrap());
        for _ in 0..4 {
            project.write("../out", "old");
            let mut command = project.etio_command(&into_out(words));
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(whole_time.mul_f64(random.f64()));
            child.kill().and_then(|()| child.wait()).unwrap();
            let left = fs::read(project.root.join("../out")).unwrap();
            // A recording holds the tests' times.
            let is_whole =
                left == whole || etio_runs::read(&left[..]).is_ok_and(|it| it.is_complete);
            assert!(left == b"old" || is_whole, "{words:?}");
        }
    }
    await_no_scratch(&project);
    assert!(files(&project.root) == before);
}

#[test]
fn a_full_disk_is_an_error_and_keeps_the_old_result() {
    let project = broken();
    for words in all_commands() {
        // With the signal ignored, each write to a file fails as on a full disk.
        let mut limited = project.write("../out", "old").command("sh");
        limited.args([
            "-c",
            r#"trap '' XFSZ; ulimit -f 0; exec "$@""#,
            "sh",
            env!("CARGO_BIN_EXE_etio"),
        ]);
        Ran::of(limited.args(into_out(words))).says(1, "cannot ");
        assert_eq!(project.read("../out"), "old");
    }
    for words in READERS {
        let full = fs::File::create("/dev/full").unwrap();
        Ran::of(project.etio_command(words).stdout(full))
            .says(1, "cannot write the result: No space");
    }
    await_no_scratch(&project);
}

#[test]
fn a_closed_pipe_ends_any_command_quietly() {
    let project = broken();
    for words in READERS.into_iter().chain([
        &WHY[..],
        &["schema", "why"],
        &["completions", "bash"],
        &["locate", "version-1.runs"],
        &["locate", "version-1.runs", "--format=json"],
        &["locate", "version-1.runs", "--format=csv"],
    ]) {
        let closed = std::io::pipe().unwrap().1;
        let ran = Ran::of(project.etio_command(words).stdout(closed));
        // `why` has shown its findings before it comes to its answer.
        let is_quiet = ran.err.is_empty() || words == WHY && !ran.err.contains("error");
        assert!(ran.status == Some(0) && is_quiet, "{words:?}: {}", ran.err);
    }
}

#[test]
fn two_at_once_give_what_one_alone_does() {
    let project = broken();
    let before = files(&project.root);
    let cached = [&WHY[..1], &WHY[2..]].concat();
    for words in READERS.into_iter().chain([&cached[..]]) {
        let start = || project.etio_command(words).stdout(Stdio::piped()).spawn().unwrap();
        let both = [start(), start()].map(|child| Ran::from(child.wait_with_output().unwrap()));
        let alone = project.etio(words).succeeded();
        assert_eq!(both.map(Ran::succeeded), [alone.clone(), alone]);
    }
    assert!(files(&project.root) == before);
}

#[test]
fn ctrl_c_counts_even_as_the_result_is_written() {
    let project = Project::on("3.12");
    let calls = |name| String::from_iter((0..3000).map(|number| format!("{name}({number})\n")));
    project.write("old.py", calls("f")).write("new.py", calls("g"));
    Ran::of(project.command("mkfifo").arg("pipe")).succeeded();
    let words = ["diff", "old.py", "new.py", "--format=json", "-o", "pipe"];
    let mut etio = project.etio_command(&words).stderr(Stdio::null()).spawn().unwrap();
    // The result is larger than a pipe holds, so etio waits in the middle of it.
    let mut pipe = fs::File::open(project.root.join("pipe")).unwrap();
    pipe.read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&etio), Signal::INT).unwrap();
    std::thread::sleep(Duration::from_millis(500));
    pipe.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(etio.wait().unwrap().code(), Some(130));
}
