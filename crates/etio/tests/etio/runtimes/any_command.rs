//! Commands that give no coverage, and are judged by their exit status.

use crate::project::{Project, Ran, assert_blames, assert_notes, hunks, only_cause};

fn shell_library() -> Project {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write("greet.sh", "greeting=hello\n\n\n\n\n\n\n\nname=world\n").commit("Greet");
    project
}

#[test]
fn the_exit_status_leads_to_the_commit_and_the_hunk() {
    let project = shell_library();
    let culprit = project
        .chores(3)
        .write("greet.sh", "greeting='hello'\n\n\n\n\n\n\n\nname=word\n")
        .commit("Tidy");
    project
        .chores(2)
        .write(
            "tests/greets.sh",
            ". ./greet.sh; [ $name = world ] || { echo \"FAIL: $name\"; exit 1; }",
        )
        .commit("Test");
    let ran = Ran::of(&mut project.why_command(&[], &["sh", "tests/greets.sh"]));
    let cause = &ran.says(0, "judged by its exit status, and no function can be ranked").json()["failures"]
        [0];
    assert_blames(cause, &culprit);
    assert_eq!(
        (hunks(cause), &cause["failure"]["message"]),
        (vec!["greet.sh:9".to_owned()], &"FAIL: word".into())
    );
}

#[test]
fn a_hang_is_a_failure_and_status_125_skips_the_revision() {
    let project = shell_library();
    project.write("greet.sh", "sleep 100").commit("Wait");
    project.write("greet.sh", "exit 125").commit("Break the build");
    let last = project.write("greet.sh", "sleep 1000").commit("Wait longer");
    project.write("greet.sh", "true").commit("Repair");
    let culprit = project.write("greet.sh", "sleep 100").commit("Wait again");
    assert_blames(
        &only_cause(&mut project.why_command(&["--timeout=1"], &["sh", "greet.sh"])),
        &culprit,
    );
    project.git(&["checkout", "-q", &format!("{last}~")]);
    project.etio(&["why", "--", "sh", "greet.sh"]).says(1, "no tests ran");
}

#[test]
fn a_program_that_nothing_rebuilds_proves_nothing() {
    let project = shell_library();
    project
        .write(".gitignore", "greet\n")
        .write("greet.c", "int main() { return 0; }")
        .commit("In C");
    project.write("greet.c", "int main() { return 1; }").commit("Break");
    project.shell("cc greet.c -o greet");
    assert_notes(
        &only_cause(&mut project.why_command(&[], &["./greet"])),
        "unconfirmed",
        "ran with the prebuilt file greet",
    );
}
