//! Pull requests, from the history, from a file and from GitHub.

use serde_json::json;

use super::*;
use crate::project::{BAD, assert_blames};

impl Project {
    pub(super) fn note(&self, message: &str) -> String {
        self.write(format!("notes/{}", self.git(&["rev-list", "--all", "--count"])), message)
            .dated(message)
    }

    /// The name and the commits of the set that a commit is in.
    fn set_of(&self, commit: &str, options: &[&str]) -> Value {
        let origin = &self.origins(&[&[commit, "--sets=input"], options].concat())[0];
        json!([origin["fix"], origin["commits"]])
    }
}

#[test]
fn sets_come_from_merges_squashes_trailers_and_pull_refs() {
    let project = Project::parser();
    project.git(&["checkout", "-qb", "outer"]);
    let first = project.note("First");
    project.git(&["checkout", "-qb", "inner"]);
    let inner = project.note("Inner");
    project.git(&["checkout", "-q", "main"]);
    let alone = project.note("Alone");
    project.git(&["checkout", "-q", "outer"]);
    project.merge("inner", "Merge pull request #1 from team/inner");
    project.merge("main", "Merge branch 'main' into outer");
    let last = project.note("Last");
    project.git(&["checkout", "-q", "main"]);
    let merge = project.merge("outer", "Merge pull request #2 from team/outer");
    let squash = project.note("Squashed (#3)");
    let trailed = ["One", "Two"].map(|it| {
        project.note(&format!("{it}\n\nPart-of: <https://example.org/a/b/-/merge_requests/4>"))
    });
    let ticket = ["Bug 5 - One", "Bug 5 - Two"].map(|it| project.note(it));
    project.git(&["checkout", "-q", "--detach"]);
    let proposed = ["Three", "Four"].map(|it| project.note(it));
    project.git(&["update-ref", "refs/pull/6/head", "HEAD"]);
    project.git(&["checkout", "-q", "main"]);
    project.note("Meanwhile");
    let rebased = proposed.map(|commit| {
        project.git(&["cherry-pick", &commit]);
        project.head()
    });

    assert_eq!(project.set_of(&inner, &[]), json!(["#1", [inner]]));
    for name in [&first, &merge, "#2"] {
        assert_eq!(project.set_of(name, &[]), json!(["#2", [first, last]]));
    }
    assert_eq!(project.set_of(&alone, &[]), json!([alone, [alone]]));
    assert_eq!(project.set_of(&squash, &[]), json!(["#3", [squash]]));
    assert_eq!(project.set_of(&trailed[1], &[]), json!(["#4", trailed]));
    assert_eq!(project.set_of("Bug 5", &[]), json!(["Bug 5", ticket]));
    assert_eq!(project.set_of(&rebased[0], &[]), json!(["#6", rebased]));
    project.write("../sets.csv", format!("Set,Commit\n9,{squash}\n9,{alone:.8}\n"));
    assert_eq!(
        project.set_of(&squash, &["--sets-file=../sets.csv"]),
        json!(["#9", [alone, squash]])
    );
    project.etio(&["origin", "#77"]).says(3, "no pull request #77");
}

#[test]
fn a_fixing_pull_request_leads_to_the_inducing_one() {
    let project = Project::parser();
    project.git(&["checkout", "-qb", "topic"]);
    let inducing = [project.note("Prepare"), project.plant()];
    project.git(&["checkout", "-q", "main"]);
    project.merge("topic", "Merge pull request #1 from team/topic");
    project.git(&["checkout", "-qB", "topic"]);
    project.fix("Repair");
    project.note("Tell");
    project.git(&["checkout", "-q", "main"]);
    project.merge("topic", "Merge pull request #2 from team/topic");
    for options in [&["--algorithm=default"][..], &["--algorithm=r", "--good-linkers"]] {
        let origin = &project.origins(&[&["#2", "--sets"], options].concat())[0];
        assert_eq!(origin["inducing_sets"], json!([{"name": "#1", "commits": inducing}]));
    }
}

#[test]
fn why_names_the_same_pull_request() {
    let project = Project::shop();
    let culprit = project.write("shop/cart.py", BAD).commit("Hurry");
    project.git(&["update-ref", "refs/pull/8/head", "HEAD"]);
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["culprit"]["pull_request"], 8);
}
