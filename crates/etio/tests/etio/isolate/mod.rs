//! `etio isolate` under real Valgrind, on the small programs beside this file.

mod faults;
mod inputs;
mod refusals;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::project::*;

const GRADES: [&str; 3] = ["./grades < low", "./grades < mixed", "./grades < border"];
const HEAP: [&str; 3] = ["./heap 3", "./heap 8", "./heap 12"];

/// A project that holds one of the programs, compiled with debug information.
fn built(file: &str, flags: &[&str]) -> Project {
    let source = Path::new(WORKSPACE).join("crates/etio/tests/etio/isolate/programs").join(file);
    let project = Project::on("3.12");
    project.write(file, fs::read(source).unwrap());
    compile(&project, file, flags);
    project
}

fn compile(project: &Project, file: &str, flags: &[&str]) {
    let (name, language) = file.split_once('.').unwrap();
    let mut compiler = project.command(if language == "rs" { "rustc" } else { "cc" });
    Ran::of(compiler.args(["-g", file, "-o", name]).args(flags)).succeeded();
}

fn grades(flags: &[&str]) -> Project {
    let project = built("grades.c", flags);
    project.write("low", "10 60 70").write("mixed", "90 20 30 49 51").write("border", "40 50 80");
    project.write("right", "3 marks\n2 pass\n");
    project
}

/// The last of the runs is the failing one.
fn isolating(project: &Project, runs: &[&str], options: &[&str]) -> Command {
    let (failing, passing) = runs.split_last().unwrap();
    let mut command = project.etio_command(&["isolate", "--fail", failing]);
    command.args(passing.iter().flat_map(|run| ["--pass", run])).args(options);
    command
}

fn isolate(project: &Project, runs: &[&str], options: &[&str]) -> Value {
    Ran::of(isolating(project, runs, options).arg("--format=json")).json()
}

/// Asserts that the line marked `FAULT` ranks first, and that the run succeeds if it is skipped.
#[track_caller]
fn assert_finds(project: &Project, file: &str, found: &Value) -> Value {
    let line = project.read(file).lines().position(|line| line.ends_with("// FAULT")).unwrap() + 1;
    let first = &found["suspects"][0];
    assert!(first["file"] == file && first["line"] == line && first["rank"] == 1, "{found:#}");
    assert_eq!(first["outcome"], "success", "{first:#}");
    first.clone()
}

#[track_caller]
fn assert_mentions(value: &Value, words: &str) {
    assert!(value.to_string().contains(words), "{value:#}");
}
