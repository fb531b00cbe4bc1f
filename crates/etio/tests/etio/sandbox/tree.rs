//! Each revision is tried on the tree that the user would have, and from the state that they had.

use super::*;

/// The first change makes the app depend on something, and is harmless. The second is the bug.
#[track_caller]
fn assert_finds_the_bug_behind(project: &Project, twenty: &str) {
    project.change_app(&format!("echo $(($({twenty}) + 0))\n"));
    let culprit = project.change_app(&format!("echo $(($({twenty}) + 1))\n"));
    assert_blames(&project.why_check(&[]), &culprit);
}

#[test]
fn git_knows_the_branch_its_refs_and_the_users_settings() {
    let project = Project::scripted("echo 20\n");
    project.sh("git branch other; git config shop.price 20; git checkout -qb feature/20");
    let twenty = "git rev-parse -q --verify other > /dev/null && [ $(git branch --show-current) = feature/20 ] \
                  && git log -1 > /dev/null && git config shop.price";
    assert_finds_the_bug_behind(&project, twenty);
}

#[test]
fn files_go_through_the_users_filters() {
    let project = Project::scripted("echo 20\n");
    // The program and its key are only in the user's repository.
    project
        .write(".git/crypt/swap", "tr 0-9 5-90-4\n")
        .write(".gitattributes", "price filter=crypt\n");
    project.sh(
        "for step in clean smudge; do git config filter.crypt.$step 'sh .git/crypt/swap'; done",
    );
    project.write("price", "20\n").commit("Encrypt");
    assert_eq!(project.git(&["show", "HEAD:price"]), "75");
    assert_finds_the_bug_behind(&project, "cat price");
}

#[test]
fn files_have_the_users_line_endings() {
    let project = Project::scripted("echo 20\n");
    project.sh("git config core.eol crlf; echo 'price text' > .gitattributes");
    project.write("price", "123456789012345678\r\n").commit("Add a text");
    assert_finds_the_bug_behind(&project, "wc -c < price");
}

#[test]
fn an_edit_that_git_was_told_to_overlook_is_there() {
    let project = Project::scripted("cat price\n");
    project.write("price", "20\n").commit("Add the price");
    project.git(&["update-index", "--skip-worktree", "price"]);
    assert_eq!(project.write("price", "21\n").why_check(&[])["verdict"], "uncommitted");
}

#[test]
fn history_continues_past_a_replace_ref() {
    let project = Project::scripted("echo 20\n");
    let culprit = project.change_app("echo 21\n");
    project
        .sh("git checkout -q --orphan new; git commit -qm Import; git replace --graft HEAD main");
    assert_blames(&project.chores(1).why_check(&[]), &culprit);
}

#[test]
fn a_cache_that_the_users_run_filled_is_empty_again() {
    for cache in [
        ".cache",
        "~/.cache/shop",
        "~/deep/down",
        "../shop-cache",
        "node_modules/.cache",
        "$TMPDIR/shop",
    ] {
        let project = Project::scripted("echo 20\n");
        project.write(".gitignore", ".cache\nnode_modules\n").write("node_modules/a/index.js", "");
        // No walk enters another repository.
        project.write("../deep/.git/HEAD", "").commit("Ignore");
        let app = |price| {
            format!(
                "mkdir -p {cache}; cd {cache}; [ -e price ] || echo {price} > price; cat price\n"
            )
        };
        project.change_app(&app(20));
        let culprit = project.change_app(&app(21));
        assert_blames(&project.why_check(&[]), &culprit);
    }
}

#[test]
fn an_ignored_file_that_the_users_run_changed_is_as_before() {
    let project = Project::scripted("echo 20\n");
    project.write(".gitignore", "db\n").write("db", "").commit("Ignore");
    project.change_app("echo 20 >> db; head -n 1 db\n");
    let culprit = project.change_app("echo 21 >> db; head -n 1 db\n");
    assert_blames(&project.why_check(&[]), &culprit);
    assert_eq!(project.read("db"), "21\n");
}

#[test]
fn an_absolute_path_in_an_ignored_file_leads_to_the_revision() {
    let project = Project::scripted("echo 20\n");
    project.write(".gitignore", "place\n").write("place", project.root.to_str().unwrap());
    project.write("price", "20\n").commit("Add the price");
    project.change_app("cat \"$(cat place)/price\"\n");
    let culprit = project.write("price", "21\n").commit("Raise it");
    assert_blames_in_place(&project.why_check(&[]), &culprit, "from your working tree");
}

#[test]
fn a_temporary_file_that_the_tests_only_read_is_there() {
    let project = Project::scripted("echo 20\n");
    project.write("../tmp/price", "20\n");
    assert_finds_the_bug_behind(&project, "[ -e $TMPDIR/price ] && cat $TMPDIR/price || echo 1");
}

#[test]
fn a_temporary_file_that_the_tests_create_is_absent() {
    let project = Project::scripted("echo 20\n");
    let app = |price| format!("cd $TMPDIR; [ -e price ] || echo {price} > price; cat price\n");
    project.change_app(&app(20));
    let culprit = project.change_app(&app(21));
    assert_blames(&project.write("../tmp/price", "21\n").why_check(&[]), &culprit);
}

#[test]
fn a_file_outside_that_the_users_run_changed_is_named() {
    let project = Project::scripted("echo 20\n");
    project.write("../.shop/db", "");
    project.change_app("echo 20 >> ~/.shop/db; head -n 1 ~/.shop/db\n");
    project.change_app("echo 21 >> ~/.shop/db; head -n 1 ~/.shop/db\n");
    assert_notes(&project.why_check(&[]), "unconfirmed", ".shop/db as your own run had left it");
}

#[test]
fn what_a_setup_made_of_one_revision_is_not_there_for_the_next() {
    let project = Project::scripted("cat out/* | wc -c\n");
    project.write(".gitignore", "out\n").write("src/a", "0123456789").write("src/b", "0123456789");
    project.commit("Add the parts");
    project.chores(1).sh("git rm -q src/b");
    let culprit = project.commit("Drop a part");
    let build = "mkdir -p out; cp src/* out";
    project.chores(1).sh(build);
    assert_blames(&project.why_check(&["--setup", build]), &culprit);
}

#[test]
fn a_neighbouring_directory_does_not_appear_as_a_symbolic_link() {
    let project = Project::scripted("echo 20\n");
    project.write("../prices/inner/one", "20\n");
    let twenty = "cat $(find ../prices -type f) /dev/null && realpath ../prices/inner/one | grep -q \"^$(cd ..; pwd -P)\" || echo 0";
    assert_finds_the_bug_behind(&project, twenty);
}

#[test]
fn a_commit_is_not_blamed_for_reading_a_cache_that_the_broken_code_filled_before_etio_ran() {
    for (dir, on_disk) in [("~/.cache/shop", "../.cache/shop"), ("cache", "cache")] {
        let project = Project::scripted("echo 20\n");
        project.write(".gitignore", "cache\n").commit("Ignore");
        let cached = |price| format!("f={dir}/price\n[ -s $f ] && cat $f || echo {price}\n");
        project.change_app(&cached(20));
        let culprit = project.change_app(&cached(21));
        project.write(format!("{on_disk}/price"), "21\n");
        assert_notes(&project.why_check(&[]), "unconfirmed", "/price. If that is a cache");
        project.sh(&format!("rm -r {on_disk}"));
        assert_blames(&project.why_check(&[]), &culprit);
    }
}
