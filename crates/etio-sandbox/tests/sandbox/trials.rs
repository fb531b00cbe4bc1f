//! What a trial sees, and what it leaves for the next.

use std::os::unix::process::ExitStatusExt;

use etio_sandbox::{Network, Refusal, Tier, next_file_time};

use crate::fixture::*;

#[test]
fn a_trial_sees_its_tree_over_the_users_unversioned_files() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        machine.run(
            "echo today > project/versioned; echo new > project/versioned-new; echo ignored > project/data
             echo old > tree/versioned; echo neighbour > outside/file",
        );
        let mut workspace = machine.workspace(policy(tier), "");
        machine.run("echo meanwhile > project/versioned-later");
        let seen = machine.trial(&mut workspace, "ls; cat versioned data ../outside/file");
        assert_eq!(seen, "data versioned old ignored neighbour");
        machine.run("echo older > tree/versioned");
        assert_eq!(machine.trial(&mut workspace, "cat versioned"), "older");
        let file = workspace.view().locate(&workspace.path_of(&machine.path("project/versioned")));
        assert_eq!(std::fs::read_to_string(file.unwrap()).unwrap(), "older\n");
    });
}

#[test]
fn todays_code_is_never_read_by_the_projects_own_path() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        machine.run("echo today > project/versioned; echo old > tree/versioned; echo $PWD/project > project/place");
        let workspace = machine.workspace(policy(tier), "");
        let (ended, observed) = machine.launch(
            &workspace,
            &["sh", "-c", "cat $(cat place)/versioned"],
            Network::Closed,
        );
        if tier == Tier::Namespaces {
            assert_eq!(ended.output, "old\n");
        } else {
            assert_eq!(
                Vec::from_iter(observed.refusals),
                [Refusal::Read(machine.path("project/versioned"))]
            );
        }
    });
}

#[test]
fn it_starts_from_the_state_before_the_users_own_run() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        machine
            .run("cd project; mkdir cache; echo before | tee db gone cache/old > ../outside/kept");
        let first_run = "mkdir new build; echo after | tee db cache/new new/file build/out a.pyc ../outside/new; rm gone";
        let mut workspace = machine.workspace(policy(tier), first_run);
        let seen = machine.trial(
            &mut workspace,
            "ls . cache ../outside | grep '^[a-z.]*$' | grep .; cat db gone build/out",
        );
        assert_eq!(seen, "build cache db gone kept old before before after");
    });
}

#[test]
fn only_build_output_carries_over() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        machine.run(
            "mkdir project/packages project/data tree/versioned-directory outside/directory
             echo user | tee project/packages/a project/data/a tree/versioned tree/versioned-directory/a outside/directory/a",
        );
        let before = machine.run("ls -lR --full-time project outside");
        let mut workspace = machine.workspace(policy(tier), "");
        machine.trial(
            &mut workspace,
            "rm -r data versioned-directory; mkdir data versioned-directory build locked
             echo trial | tee versioned packages/a packages/b build/out locked/a ${TMPDIR:-/tmp}/etio-test ../outside/directory/a ../outside/b
             chmod 0 locked",
        );
        let script = "cat versioned versioned-directory/a data/a packages/* ../outside/*/a build/out; ls ../outside
                      [ ! -e locked ]; [ ! -e ${TMPDIR:-/tmp}/etio-test ]";
        assert_eq!(
            machine.trial(&mut workspace, script),
            "user user user user user trial directory"
        );
        assert_eq!(machine.run("ls -lR --full-time project outside"), before);
    });
}

#[test]
fn and_what_a_set_up_installed() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        machine.run("mkdir project/packages; echo user | tee project/packages/old project/data tree/versioned");
        let mut workspace = machine.workspace(policy(tier), "");
        let set_up = "rm packages/old data; echo set-up | tee packages/new ../outside/tool generated versioned";
        machine.trial(&mut workspace, set_up);
        workspace.keep_changes();
        let seen = machine.trial(
            &mut workspace,
            "ls; ls packages; cat ../outside/tool versioned; echo trial > packages/new",
        );
        assert_eq!(seen, "data packages versioned new set-up user");
        assert_eq!(machine.trial(&mut workspace, "ls packages"), "");
    });
}

/// Prints the content of all files in the build directory.
const SHOW_TARGET: &str = "mkdir -p target; find target -type f | sort | xargs -r cat";
/// Lets the clock of the files tick.
const PAUSE: &str = "sleep 0.02";

#[test]
fn a_build_directory_keeps_what_a_build_step_wrote_and_loses_what_tests_wrote() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        let mut workspace = machine.workspace(policy(tier), "");
        machine.trial(&mut workspace, "mkdir target; cd target; echo a > a.o; echo b > generated");
        workspace.keep_changes();
        next_file_time().unwrap();
        machine.trial(&mut workspace, "cd target; mkdir data; echo test | tee data/db db log");
        assert_eq!(machine.trial(&mut workspace, SHOW_TARGET), "a b");
        // The tool would not notice that this file is gone, so it must start anew.
        machine.trial(&mut workspace, "echo test > target/new; mv target/new target/generated");
        assert_eq!(machine.trial(&mut workspace, SHOW_TARGET), "");
    });
}

#[test]
fn where_one_command_builds_and_tests_only_the_tools_own_files_stay() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        let mut workspace = machine.workspace(policy(tier), "");
        let script =
            format!("mkdir target; cd target; touch log; echo a > a.o; {PAUSE}; echo x > db");
        machine.trial(&mut workspace, &script);
        assert_eq!(machine.trial(&mut workspace, SHOW_TARGET), "a");
        // This file may be a part of the build as well as the state of a test.
        machine.trial(&mut workspace, "cd target; echo x > unknown; echo b > b.o");
        assert_eq!(machine.trial(&mut workspace, SHOW_TARGET), "");
    });
}

#[test]
fn the_users_build_stays_without_what_their_tests_wrote_there() {
    let machine = Machine::new();
    machine.run("mkdir project/target; cd project/target; echo before | tee a.o db generated");
    let first_run = format!(
        "cd target; echo built | tee generated > generated-too; echo built > a.o; {PAUSE}
         mkdir data; echo test | tee data/db db new"
    );
    // A copy goes without the user's build.
    let mut workspace = machine.workspace(policy(Tier::Namespaces), &first_run);
    for _ in 0..2 {
        let script = format!("{SHOW_TARGET}; echo trial > target/db");
        assert_eq!(machine.trial(&mut workspace, &script), "built before built built");
    }
}

#[test]
fn a_source_that_the_next_tree_lacks_is_not_taken_for_a_generated_one() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        machine.run("touch tree/same.c tree/edited.c");
        let mut workspace = machine.workspace(policy(tier), "");
        machine.trial(&mut workspace, "echo x | tee edited.c generated.c");
        workspace.end_trial().unwrap();
        machine.run("rm tree/*.c");
        assert_eq!(machine.trial(&mut workspace, "ls"), "generated.c");
    });
}

#[test]
fn bytecode_goes_when_its_source_changes() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        machine.run("cd tree; touch same.py changed.py edited.py gone.py");
        let mut workspace = machine.workspace(policy(tier), "");
        machine.trial(
            &mut workspace,
            "echo x > edited.py; sleep 0.05; touch same.pyc changed.pyc edited.pyc gone.pyc",
        );
        machine.run("cd tree; rm gone.py; echo x > changed.py; touch -d @0 changed.py");
        assert_eq!(machine.trial(&mut workspace, "ls *.pyc"), "same.pyc");
    });
}

#[test]
fn a_directory_of_the_tree_can_be_renamed() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        machine.run(
            r#"mkdir -p tree/directory/inner; echo text > tree/directory/inner/file
               printf '#include <stdio.h>\nint main(int n, char **v) { return rename(v[1], v[n - 1]); }' | cc -xc - -o tree/rename"#,
        );
        let mut workspace = machine.workspace(policy(tier), "");
        let script = "./rename directory other; ./rename other/inner/file ../outside/file; ls; cat ../outside/file";
        assert_eq!(machine.trial(&mut workspace, script), "other rename text");
        assert_eq!(
            machine.trial(&mut workspace, "ls . ../outside | grep -v : | grep ."),
            "directory rename"
        );
    });
}

#[test]
fn a_command_ends_as_it_would_outside() {
    under_each_tier(|tier| {
        let machine = Machine::new();
        let workspace = machine.workspace(policy(tier), "");
        let status =
            |script| machine.launch(&workspace, &["sh", "-c", script], Network::Closed).0.status;
        assert_eq!(status("exit 7").code(), Some(7));
        assert_eq!(status("kill -TERM $$").signal(), Some(libc::SIGTERM));
        let mut missing = workspace.command(&["./missing"], &machine.path("project"));
        let launch = workspace.confine(&mut missing, Default::default()).unwrap();
        assert_eq!(launch.spawn(missing).err().unwrap().kind(), std::io::ErrorKind::NotFound);
    });
}
