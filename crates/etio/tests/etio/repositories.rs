//! `etio why` in unusual repositories: shallow, partial, linked, or with submodules.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::project::*;

/// Clones the project, and returns the clone in its place.
fn clone(mut project: Project, option: &str) -> Project {
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    project.git(&[
        "clone",
        "-q",
        option,
        &format!("file://{}", project.root.display()),
        "../clone",
    ]);
    project.root.set_file_name("clone");
    project
}

#[test]
fn without_git_or_commits_functions_are_still_ranked() {
    let project = Project::shop();
    std::fs::remove_dir_all(project.write("shop/cart.py", BAD).root.join(".git")).unwrap();
    let cause = project.why(&[]);
    assert_notes(&cause, "unconfirmed", "not in a git working tree");
    assert_eq!(cause["suspects"][0]["function"], "total");
    project.git(&["init", "-q"]);
    assert_notes(&project.why(&[]), "unconfirmed", "no commits yet");
}

#[test]
fn a_shallow_boundary_is_never_the_culprit() {
    let project = Project::shop();
    let culprit = project.chores(2).break_cart();
    project.chores(2);
    let project = clone(project, "--depth=3");
    let cause = project.why(&[]);
    assert_notes(&cause, "unconfirmed", "git fetch --unshallow");
    assert!(!cause["commits"].to_string().contains(&culprit));
    project.git(&["fetch", "-q", "--deepen=1"]);
    assert_blames(&project.why(&[]), &culprit);
}

#[test]
fn a_partial_clone_fetches_nothing_and_says_what_to_do() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let project = clone(project, "--filter=blob:none");
    assert_notes(&project.why(&[]), "unconfirmed", "git fetch --refetch --no-filter");
    project.git(&["fetch", "-q", "--refetch", "--no-filter"]);
    assert_blames(&project.why(&[]), &culprit);
}

#[test]
fn sha_256_and_reftable() {
    let project = Project::shop_with(&["--object-format=sha256"]);
    let culprit = project.break_cart();
    // Only git 2.46 and later has this command. With an older one, no user has a reftable either.
    Ran::of(project.command("git").args(["refs", "migrate", "--ref-format=reftable"]));
    assert_blames(&project.why(&[]), &culprit);
}

#[test]
fn a_subdirectory_of_a_linked_work_tree_on_a_detached_head() {
    let mut project = Project::shop();
    std::fs::create_dir(project.root.join("app")).unwrap();
    project.git(&["mv", "shop", "tests", "app"]);
    project.commit("Nest");
    let culprit = project.write("app/shop/cart.py", BAD).commit("Hurry");
    project.git(&["worktree", "add", "-q", "--detach", "../linked"]);
    project.root.set_file_name("linked");
    let cause = project.why(&["-C", "app"]);
    assert_blames(&cause, &culprit);
    assert_eq!(hunks(&cause), ["app/shop/cart.py:2"]);
}

#[test]
fn a_submodule_and_odd_files_are_no_hindrance() {
    let (project, library) = (Project::shop(), Project::shop());
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "-q",
        "add",
        library.root.to_str().unwrap(),
        "vendor",
    ]);
    project
        .write("shop/__init__.py", "import vendor.shop.cart\n")
        .write("run.sh", "")
        .commit("Vendor");
    project.write(OsStr::from_bytes(b"caf\xe9.bin"), b"\0\x01");
    Ran::of(project.command("chmod").args(["+x", "run.sh"])).succeeded();
    project.write(
        "shop/cart.py",
        b"# coding: latin-1\r\ndef total(prices):\r\n    return sum(prices[:2])  # caf\xe9\r\n",
    );
    let culprit = project.commit("Everything at once");
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["culprit"]["all_hunks"], 3);
    assert_eq!(cause["culprit"]["hunks"][0]["added"][2], "    return sum(prices[:2])  # café");
}

#[test]
fn inside_a_git_hook_the_users_index_is_safe() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let (git_dir, index) = (project.root.join(".git"), project.root.join(".git/index"));
    let before = std::fs::read(&index).unwrap();
    let mut why = project.why_command(&["--setup", "git add -A"], &UNITTEST);
    assert_blames(&only_cause(why.env("GIT_DIR", git_dir).env("GIT_INDEX_FILE", &index)), &culprit);
    assert_eq!(std::fs::read(&index).unwrap(), before);
}
