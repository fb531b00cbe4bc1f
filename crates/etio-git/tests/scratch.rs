//! One thread reads the scratch repository while another checks revisions out in it.

use std::process::Command;
use std::{fs, thread};

use etio_git::{Scratch, WorkTree};

#[test]
fn head_is_whole_throughout_a_checkout() {
    let dir = tempfile::tempdir().unwrap();
    let script = "git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m A";
    let mut shell = Command::new("sh");
    shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&dir);
    assert!(shell.args(["-ec", script]).status().unwrap().success());
    let mut scratch = Scratch::of(&WorkTree::discover(dir.path()).unwrap(), |_| false).unwrap();
    let head = scratch.root().join(".git/HEAD");
    let working_tree = scratch.working_tree().clone();

    let writer = thread::spawn(move || {
        for _ in 0..50 {
            scratch.check_out(working_tree.parents[0], working_tree.tree, None).unwrap();
        }
        scratch
    });
    while !writer.is_finished() {
        assert!(fs::read(&head).unwrap().ends_with(b"\n"));
    }
    writer.join().unwrap();
}
