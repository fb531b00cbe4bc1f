//! The tier for macOS, run on Linux. The fixture `seatbelt` stands in for the programs of macOS, and
//! enforces the profiles that etio writes.

use std::process::Command;

use super::safety::Server;
use super::*;

impl Project {
    fn with_macos_programs(&self) -> &Self {
        let fixture = format!("{WORKSPACE}/crates/etio/tests/etio/fixtures/seatbelt");
        self.sh(&format!(
            "mkdir ../macos; cd ../macos
            cc -shared -fPIC -o enforce.so '{fixture}/enforce.c' -ldl
            for name in sandbox-exec log netstat; do
                {{ echo \"#!$(command -v python) -IS\"; cat '{fixture}/macos_programs.py'; }} > $name
                chmod +x $name
            done"
        ));
        self
    }

    fn why_under_seatbelt(&self, options: &[&str], runner: &[&str]) -> Command {
        let mut why = self.why_command(options, runner);
        let path = why.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap();
        let path = format!("{}/macos:{}", self.home.path().display(), path.display());
        why.env("PATH", path).env("ETIO_SANDBOX", "seatbelt");
        why
    }
}

#[test]
fn a_python_regression_is_confirmed() {
    let project = Project::shop();
    let culprit = project.with_macos_programs().chores(3).break_cart();
    let answer = Ran::of(&mut project.chores(2).why_under_seatbelt(&[], &UNITTEST)).json();
    assert_blames(&answer["failures"][0], &culprit);
    assert_eq!(answer["sandbox"], "seatbelt");
}

#[test]
fn old_revisions_change_nothing_outside_but_may_create_files_in_their_own_home() {
    let project = Project::scripted("echo 20 > ~/.cache/price && cat ~/.cache/price\n");
    project.change_app("rm -r ../data/file dev.db\necho 20\n");
    project.write(".gitignore", "dev.db\n").commit("Ignore");
    let culprit = project.change_app("echo 21\n");
    project.write("../data/file", "kept").write("dev.db", "kept").write("../.cache/other", "kept");
    assert_blames(
        &only_cause(&mut project.with_macos_programs().why_under_seatbelt(&[], &CHECK)),
        &culprit,
    );
    assert_eq!([project.read("../data/file"), project.read("dev.db")], ["kept"; 2]);

    let first = project.git(&["rev-list", "--max-parents=0", "HEAD"]);
    assert_blames(
        &only_cause(&mut project.why_under_seatbelt(&["--good", &first], &CHECK)),
        &culprit,
    );
    assert!(!project.home.path().join(".cache/price").exists());
}

#[test]
fn an_old_revision_does_not_get_what_the_users_own_run_has_cached() {
    let project = Project::scripted("echo 20\n");
    let cached = |price| {
        format!(
            "f=~/Library/Caches/shop/price\nmkdir -p ${{f%/*}}\n[ -s $f ] || echo {price} > $f\ncat $f\n"
        )
    };
    project.write("../Library/Caches/other", "").change_app(&cached(20));
    let culprit = project.change_app(&cached(21));
    let cause = only_cause(&mut project.with_macos_programs().why_under_seatbelt(&[], &CHECK));
    assert_blames(&cause, &culprit);
}

#[test]
fn a_file_in_the_home_that_the_users_own_run_changed_confirms_nothing() {
    let project = Project::scripted("echo 20\n");
    let cached = |price| format!("[ -s ~/.shop ] || echo {price} > ~/.shop\ncat ~/.shop\n");
    project.write("../.shop", "").change_app(&cached(20));
    project.change_app(&cached(21));
    let cause = only_cause(&mut project.with_macos_programs().why_under_seatbelt(&[], &CHECK));
    assert_notes(&cause, "unconfirmed", ".shop as your own run had left it");
}

#[test]
fn a_script_finds_the_interpreter_of_a_virtual_environment() {
    let project = Project::shop();
    project.write(".gitignore", ".venv\n").write("test.sh", ".venv/bin/python -m unittest\n");
    project.sh("python -m venv --without-pip .venv");
    project.commit("Test by a script");
    let culprit = project.with_macos_programs().break_cart();
    let mut why = project.why_under_seatbelt(&["--setup", "true"], &["sh", "test.sh"]);
    assert_blames(&only_cause(&mut why), &culprit);
}

#[test]
fn a_server_of_the_machine_is_refused_and_named() {
    let server = Server::start();
    let project = Project::scripted("echo 20\n");
    project.change_app(&format!("echo $(($({}) + 0))\n", server.ask));
    let culprit = project.change_app(&format!("echo $(($({}) + 1))\n", server.ask));
    let cause = only_cause(&mut project.with_macos_programs().why_under_seatbelt(&[], &CHECK));
    let port = server.address.rsplit(':').next().unwrap();
    assert_notes(&cause, "unconfirmed", &format!("refused a connection to port {port}"));
    assert_eq!(server.requests(), 1);
    assert_blames(
        &only_cause(&mut project.why_under_seatbelt(&["--allow-network"], &CHECK)),
        &culprit,
    );
}

#[test]
fn the_working_tree_cannot_be_read_in_place_of_the_copy() {
    let project = Project::scripted("echo 20\n");
    let check = format!("[ \"$(sh '{}/app.sh')\" = 20 ]\n", project.root.display());
    project.write("check.sh", check).commit("Name the app by its full path");
    project.change_app("echo 21\n");
    let cause = only_cause(&mut project.with_macos_programs().why_under_seatbelt(&[], &CHECK));
    assert_notes(&cause, "unconfirmed", "app.sh from your working tree");
}

#[test]
fn no_experiment_runs_if_the_self_test_fails() {
    for (program, broken, reason) in [
        ("netstat", "", "it did not refuse a connection"),
        ("log", "echo 'Must be admin'; exit 1", "Must be admin"),
        (
            "sandbox-exec",
            "echo 'sandbox_apply: Operation not permitted' >&2; exit 71",
            "sandbox_apply",
        ),
    ] {
        let project = Project::scripted("touch ~/mark\necho 20\n");
        project.change_app("echo 21\n");
        project
            .with_macos_programs()
            .write(format!("../macos/{program}"), format!("#!/bin/sh\n{broken}\n"));
        let answer = Ran::of(&mut project.why_under_seatbelt(&[], &CHECK)).says(0, reason).json();
        assert_eq!(answer["failures"][0]["verdict"], "unconfirmed");
        assert!(!project.home.path().join("mark").exists());
    }
}
