//! `cargo test` and nextest.

use super::{calls, failure, lines, outcomes};
use crate::divergence::in_brief;
use crate::project::{Project, Ran, assert_blames, assert_notes, only_cause};

fn kitchen() -> Project {
    let project = Project::of_fixtures("rust");
    project.write(
        "Cargo.toml",
        "[package]\nname = \"kitchen\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    project.shell("mkdir src tests; mv lib.rs main.rs src; mv outside.rs tests");
    project
}

#[test]
fn tests_in_threads_and_in_processes_give_the_same_counts() {
    let project = kitchen();
    let runners: [&[&str]; 3] =
        [&["test"], &["nextest", "run"], &["test", "-q", "--tests", "--", "--test-threads=1"]];
    for runner in runners {
        let at = runner.len().min(if runner[0] == "test" { 1 } else { 2 });
        let runs = project
            .record(&[], &[&["cargo"], &runner[..at], &["--no-fail-fast"], &runner[at..]].concat())
            .0;
        assert_eq!(
            calls(&runs, "tests::recursion"),
            ["recursion 1", "recursion>fib 1", "recursion>fib>fib 176"]
        );
        let threads =
            ["threads 1", "threads>total 4", "threads>total>leaf 400", "threads>total~other 400"];
        assert_eq!(calls(&runs, "tests::threads"), threads);
        assert!(
            calls(&runs, "tests::generics_and_closures")
                .contains(&"generics_and_closures>leaf 2".to_owned())
        );
        assert!(calls(&runs, "child").contains(&"main>fib>fib 8".to_owned()));
        assert_eq!(lines(&runs, "tests::fails", "kitchen::positive"), [23, 24]);
        assert_eq!(
            failure(&runs, "tests::fails"),
            "panic at kitchen::positive:24: a price below zero"
        );
        assert!(outcomes(&runs).contains(&"tests::panics Passed".to_owned()));
        assert_eq!(runs.test("src/lib.rs - fib (line 1)").is_some(), runner == ["test"]);
    }
    assert_eq!(project.shell("ls target"), "etio\n");
    let suspects = project.etio(&["locate", "../runs", "--format=json"]).json()["suspects"].clone();
    assert_eq!(suspects.as_array().unwrap().len(), 1, "{suspects:#}");
}

#[test]
fn an_optimised_build_is_recorded_too() {
    let runs = kitchen().record(&[], &["cargo", "test", "--release", "--lib"]).0;
    assert!(failure(&runs, "tests::fails").starts_with("panic at kitchen::"));
    assert!(!lines(&runs, "tests::recursion", "kitchen::fib").is_empty());
}

#[test]
fn a_test_that_dies_or_hangs_is_told_from_those_beside_it() {
    let project = kitchen();
    project.write(
        "src/lib.rs",
        "fn deeper(n: u64) -> u64 { if n == u64::MAX { 0 } else { deeper(n + 1) + 1 } }
         #[test] fn bystander() { std::thread::sleep(std::time::Duration::from_secs(100)); }
         #[test] fn overflows() { deeper(0); }",
    );
    project.write("src/main.rs", "fn main() {}");
    let (runs, ran) = project.record(&[], &["cargo", "test", "--lib", "--", "--test-threads=2"]);
    assert_eq!(outcomes(&runs), ["overflows Crashed"]);
    assert!(
        failure(&runs, "overflows").contains("stack overflow"),
        "{}",
        failure(&runs, "overflows")
    );
    ran.says(3, "the process died in overflows");
    let runs = project.record(&["--timeout=2"], &["cargo", "nextest", "run", "--no-fail-fast"]).0;
    assert!(outcomes(&runs).contains(&"bystander TimedOut".to_owned()), "{:?}", outcomes(&runs));
}

#[test]
fn the_rust_example_is_solved_with_its_test_backported() {
    for runner in [&["cargo", "test"][..], &["cargo", "nextest", "run", "--no-fail-fast"]] {
        let project = Project::of_example("versions");
        let cause = only_cause(&mut project.why_command(&[], runner));
        project.assert_example_is_solved(
            &cause,
            "tests::ten_follows_nine",
            "versions::Version::parse",
            "src/lib.rs:6",
        );
        assert!(cause["notes"].to_string().contains("only this test's function"), "{cause:#}");
        assert_eq!(cause["suspects"][1]["function"], "versions::without_zeros");
        let divergence = in_brief(&cause);
        assert!(divergence.starts_with("src/lib.rs:6 "), "{divergence}");
        assert!(divergence.ends_with(" -> versions::without_zeros"), "{divergence}");
    }
}

#[test]
fn a_doctest_or_a_broken_build_has_a_culprit_too() {
    let project = Project::of_example("versions");
    let source = |body: &str| {
        format!(
            "/// ```\n/// assert_eq!(versions::one(), 1);\n/// ```\npub fn one() -> u8 {{\n{body}\n}}\n"
        )
    };
    project.write("src/lib.rs", source("1")).commit("One");
    let wrong = project.write("src/lib.rs", format!("\n{}", source("2"))).commit("Two");
    let cause = only_cause(&mut project.why_command(&[], &["cargo", "test"]));
    assert_blames(&cause, &wrong);
    assert!(cause["failure"]["message"].as_str().unwrap().ends_with("left: 2\n right: 1"));
    project.write("src/lib.rs", source("1")).commit("One again");
    let broken = project.write("src/lib.rs", source("1.0")).commit("More exact");
    assert_blames(&only_cause(&mut project.why_command(&[], &["cargo", "test"])), &broken);
}

#[test]
fn a_new_failing_test_neither_hides_old_revisions_nor_gets_a_search_of_its_own() {
    let project = Project::on("3.12");
    let library = |most, more: &str| {
        format!(
            "pub fn most() -> u8 {{\n    {most}\n}}\n\n#[test]\nfn holds() {{ assert_eq!(most(), 9) }}\n{more}"
        )
    };
    project.git(&["init", "-q"]);
    project.write("Cargo.toml", "[package]\nname = 'cart'\nedition = '2021'\n");
    project.write(".gitignore", "target\nCargo.lock\n");
    project.write("src/lib.rs", library(9, "")).commit("Open");
    let culprit = project.write("src/lib.rs", library(2, "")).commit("Lower");
    let newer =
        "\npub const ROOM: u8 = 9;\n\n#[test]\nfn has_room() { assert_eq!(most(), ROOM) }\n";
    project.write("src/lib.rs", library(2, newer)).commit("Tell the room");

    let cause = only_cause(&mut project.why_command(&[], &["cargo", "test", "--lib"]));
    assert_blames(&cause, &culprit);
    assert_eq!(cause["tests"], serde_json::json!(["holds", "has_room"]));
    assert!(
        cause["notes"].to_string().contains("has_room cannot run before this commit"),
        "{cause:#}"
    );
}

fn calculator(manifest: &str) -> Project {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write("Cargo.toml", format!("[package]\nname = 'calc'\nedition = '2021'\n{manifest}"));
    project.write(".gitignore", "target\nCargo.lock\n");
    project.write("src/lib.rs", "pub fn twice(n: u8) -> u8 {\n    n * 2\n}\n");
    project
}

#[test]
fn the_runner_decides_on_retries_and_on_a_harness_of_the_projects_own() {
    let project = calculator("[[test]]\nname = 'own'\nharness = false\n");
    project.write("tests/own.rs", "fn main() { assert_eq!(calc::twice(3), 6) }");
    let unlucky =
        r#"#[test] fn unlucky() { assert_ne!(std::env::var("NEXTEST_ATTEMPT"), Ok("1".into())) }"#;
    project.write("tests/luck.rs", unlucky).commit("Open");
    let runs = project.record(&[], &["cargo", "nextest", "run", "--retries=1", "--test=luck"]).0;
    assert_eq!(outcomes(&runs), ["unlucky Passed"]);

    let culprit = project.replace("src/lib.rs", "* 2", "+ 2").commit("Add");
    // A cache in front of the compiler is passed over, so it need not even be there.
    project.write("../.cargo/config.toml", "build.rustc-wrapper = '/nowhere/sccache'");
    assert_blames(&only_cause(&mut project.why_command(&[], &["cargo", "test"])), &culprit);
}

#[test]
fn the_runner_continues_with_the_tests_after_a_crash() {
    let project = calculator("");
    let tests = "#[test] fn a() { std::process::abort() }\n#[test] fn after() { assert_eq!(calc::twice(3), 5) }";
    project.write("tests/all.rs", tests).commit("Open");
    let mut why =
        project.why_command(&["--no-confirm"], &["cargo", "test", "--", "--test-threads=1"]);
    assert_eq!(Ran::of(&mut why).json()["totals"]["failed"], 2);
}

#[test]
fn the_runner_gets_a_new_module_of_tests_and_a_new_doctest_on_old_code() {
    let project = calculator("");
    project.commit("Open");
    let culprit = project.replace("src/lib.rs", "* 2", "+ 2").commit("Add");
    let example = "/// ```\n/// assert_eq!(calc::twice(3), 6);\n/// ```\n";
    let source = format!("{example}{}#[cfg(test)]\nmod tests;\n", project.read("src/lib.rs"));
    project.write("src/tests.rs", "#[test] fn six() { assert_eq!(crate::twice(3), 6) }");
    project.write("src/lib.rs", source).commit("Test");
    for target in ["--lib", "--doc"] {
        let cause = only_cause(&mut project.why_command(&[], &["cargo", "test", target]));
        assert_blames(&cause, &culprit);
    }
}

#[test]
fn a_test_that_fails_only_with_the_probe_in_it_blames_no_commit() {
    let project = Project::on("3.12");
    let manifest = "[package]\nname = \"clock\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let library = "pub fn is_late() -> bool { false }\n";
    let test = "#[test] fn is_quick() {\n\
                std::thread::sleep(std::time::Duration::from_millis(300));\n\
                assert!(!clock::is_late());\n}\n";
    project.git(&["init", "-q"]);
    project.write("Cargo.toml", manifest).write(".gitignore", "target\nCargo.lock\n");
    project.write("src/lib.rs", library).write("tests/speed.rs", test).commit("Open");
    project.replace("src/lib.rs", "false", "std::env::var_os(\"ETIO_PROBE\").is_some()");
    project.commit("Watch the clock");
    let cause = only_cause(&mut project.why_command(&[], &["cargo", "test", "--test=speed"]));
    assert_notes(&cause, "unconfirmed", "fails only while etio records");
}
