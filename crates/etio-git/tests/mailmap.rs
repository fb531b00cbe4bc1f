//! Authors have the names that git's own log gives them.

use std::fs;
use std::path::Path;
use std::process::Command;

use etio_git::{Log, Repository};

fn git(dir: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(dir);
    git.args(["-c", "user.name=ann", "-c", "user.email=Ann@example.org"]);
    let output = git.args(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[track_caller]
fn assert_author(dir: &Path, expected: &str) {
    assert_eq!(git(dir, &["log", "-1", "--format=%aN"]), expected);
    let repository = Repository::discover(dir).unwrap();
    let head = repository.commit(repository.resolve("HEAD").unwrap()).unwrap();
    assert_eq!(head.author, expected);
    // GitHub names the author of a rebased commit as the commit itself does.
    let log = Log::everything(&repository).unwrap();
    assert_eq!(log.find_rebased("ann", head.authored, head.subject()), Some(head.id));
}

#[test]
fn each_source_of_the_mailmap_counts_as_in_git() {
    let dir = tempfile::tempdir().unwrap();
    let root = &dir.path().join("project");
    let write = |path: &str, name: &str| {
        fs::write(root.join(path), format!("# People\n{name} <ann@example.org>\n")).unwrap();
    };
    git(dir.path(), &["init", "-q", "project"]);
    write(".mailmap", "Committed");
    git(root, &["add", "."]);
    git(root, &["commit", "-qm", "Start"]);
    write(".mailmap", "Edited");
    assert_author(root, "Edited");

    git(root, &["clone", "-q", "--bare", ".", "../bare"]);
    assert_author(&dir.path().join("bare"), "Committed");

    write("../outside", "Outside");
    fs::remove_file(root.join(".mailmap")).unwrap();
    std::os::unix::fs::symlink("../outside", root.join(".mailmap")).unwrap();
    assert_author(root, "ann");

    git(root, &["config", "mailmap.blob", "HEAD:.mailmap"]);
    assert_author(root, "Committed");
    git(root, &["config", "mailmap.file", "../outside"]);
    assert_author(root, "Outside");
}
