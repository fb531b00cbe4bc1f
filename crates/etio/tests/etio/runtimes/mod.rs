//! Compiled runtimes and imports, each with its real compiler, runner or tracer.

mod any_command;
mod c_builds;
mod call_forms;
mod combined_analyses;
mod go;
mod imports;
mod jvm;
mod jvm_runners;
mod mutants;
mod native;
mod node;
mod reported;
mod runners;
mod rust;

use std::fs;
use std::path::Path;

use etio_runs::{Runs, TestRun};
use serde_json::Value;

use crate::project::{Project, Ran, WORKSPACE, assert_blames, hunks};

impl Project {
    /// With the files of a directory of fixtures.
    fn of_fixtures(dir: &str) -> Self {
        let project = Self::on("3.12");
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/etio/fixtures").join(dir);
        for file in fs::read_dir(fixtures).unwrap().map(Result::unwrap) {
            project.write(file.file_name(), fs::read(file.path()).unwrap());
        }
        project
    }

    fn of_example(name: &str) -> Self {
        let project = Self::on("3.12");
        fs::remove_dir(&project.root).unwrap();
        let mut create = project.command(&format!("{WORKSPACE}/examples/create"));
        Ran::of(create.current_dir(project.home.path()).arg(name).arg(&project.root)).succeeded();
        project
    }

    /// `$FLAGS` has those for C.
    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let flags = self.etio(&["flags", "c"]).succeeded();
        Ran::of(self.command("sh").args(["-ec", script]).env("FLAGS", flags.trim())).succeeded()
    }

    /// Each example breaks in its third commit, and the test that shows it comes in the fifth.
    #[track_caller]
    fn assert_example_is_solved(&self, cause: &Value, test: &str, function: &str, hunk: &str) {
        assert_blames(cause, &self.git(&["rev-parse", "HEAD~2"]));
        assert_eq!(cause["tests"], serde_json::json!([test]));
        assert_eq!(cause["suspects"][0]["function"], function, "{cause:#}");
        assert!(hunks(cause).contains(&hunk.to_owned()), "{cause:#}");
        assert_eq!(self.git(&["status", "--porcelain"]), "");
    }
}

#[track_caller]
fn test<'r>(runs: &'r Runs, id: &str) -> &'r TestRun {
    runs.test(id).unwrap_or_else(|| panic!("no {id} in {:?}: {:?}", outcomes(runs), runs.warnings))
}

fn outcomes(runs: &Runs) -> Vec<String> {
    let mut all: Vec<_> =
        runs.tests.iter().map(|it| format!("{} {:?}", it.id, it.outcome)).collect();
    all.sort();
    all
}

/// Each context as `caller>callee count`, with `~` for a call through a library.
#[track_caller]
fn calls(runs: &Runs, id: &str) -> Vec<String> {
    let (mut paths, mut counted) = (Vec::<String>::new(), Vec::new());
    for (node, call) in test(runs, id).trace.calls.iter().enumerate() {
        let name = runs.function(call.function).name.rsplit([':', '.']).next().unwrap();
        let sign = if call.is_callback { '~' } else { '>' };
        paths.push(
            paths
                .get(node - call.caller_offset as usize)
                .map_or(name.into(), |it| format!("{it}{sign}{name}")),
        );
        counted.push(format!("{} {}", paths[node], call.count));
    }
    counted.sort();
    counted
}

#[track_caller]
fn lines(runs: &Runs, id: &str, function: &str) -> Vec<u32> {
    let own =
        test(runs, id).trace.lines.iter().filter(|it| runs.function(it.function).name == function);
    own.map(|it| it.line).collect()
}

#[track_caller]
fn failure(runs: &Runs, id: &str) -> String {
    let failure = test(runs, id).failure.as_ref().unwrap();
    let place =
        failure.stack.last().map(|it| format!("{}:{}", runs.function(it.function).name, it.line));
    format!("{} at {}: {}", failure.kind, place.unwrap_or_default(), failure.message)
}

#[test]
fn the_doctor_tries_each_probe_and_says_what_to_install() {
    let project = Project::on("3.12");
    let mut doctor = project.etio_command(&["doctor", "--format=json"]);
    let own = [project.bin.clone(), go::programs()];
    let inherited = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited)));
    let checks = Ran::of(doctor.env("PATH", path.unwrap())).json()["checks"].clone();
    assert!(checks.as_array().unwrap().iter().all(|check| check["works"] == true), "{checks:#}");
    let text = Ran::of(project.etio_command(&["doctor"]).env("PATH", "/nowhere")).succeeded();
    assert!(text.contains("missing  Java tests") && text.contains("install a JDK"), "{text}");
}
