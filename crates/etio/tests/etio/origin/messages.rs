//! The words of a fix's message and of its issue, as evidence.

use serde_json::json;

use super::*;

pub(super) const REPORT: &str = "Names overflow since spare_bytes of the wide layout is two";

impl Project {
    /// A bug whose cause is in a file that the fix leaves alone, and too old to count as recent.
    /// Gives the cause, and leaves the fix uncommitted.
    pub(super) fn caused_elsewhere() -> (Self, String) {
        let project = Self::parser();
        project.write("src/layout.c", "int spare_bytes = 2;\n");
        let cause = project.dated("Add the wide layout, with spare_bytes");
        for number in 0..21 {
            project.note(&format!("Note {number}"));
        }
        project.replace(FILE, SOUND, "copied = length - 2;");
        (project, cause)
    }

    /// The kinds of the reasons against a commit, which has none unless it is a candidate.
    #[track_caller]
    fn reasons_against(&self, commit: &str, words: &[&str]) -> Vec<Value> {
        reasons_against(&self.origins(words)[0], commit)
    }
}

pub(super) fn reasons_against(origin: &Value, commit: &str) -> Vec<Value> {
    let own = origin["candidates"].as_array().unwrap().iter().filter(|it| it["commit"] == commit);
    own.flat_map(|it| it["reasons"].as_array().unwrap()).map(|it| it["kind"].clone()).collect()
}

#[test]
fn the_words_of_the_message_lead_to_a_commit_that_blame_cannot_reach() {
    let (project, cause) = Project::caused_elsewhere();
    assert!(project.reasons_against(&cause, &[]).is_empty());
    project.dated(REPORT);
    assert_eq!(project.reasons_against(&cause, &["HEAD"]), ["message-names", "words"]);
    assert!(project.reasons_against(&cause, &["HEAD", "--ignore-message"]).is_empty());

    project.write("../ignored", &cause);
    assert!(project.reasons_against(&cause, &["HEAD", "--ignore-revs=../ignored"]).is_empty());
}

#[test]
fn the_words_of_the_code_lead_there_without_a_message() {
    let (project, cause) = Project::caused_elsewhere();
    project.replace(FILE, "length - 2", "length - spare_bytes");
    assert_eq!(project.reasons_against(&cause, &[]), ["words"]);
}

#[test]
fn an_exported_issue_is_read_along_with_the_message() {
    let (project, cause) = Project::caused_elsewhere();
    project.dated("Fix #7");
    let issues = json!([{"number": 7, "title": "Crash", "body": REPORT, "labels": ["bug"]}]);
    project.write("../issues.json", issues.to_string());
    let asked = ["HEAD", "--issues=../issues.json", "--ignore-message"];
    assert!(project.reasons_against(&cause, &asked[..1]).is_empty());
    assert!(!project.reasons_against(&cause, &asked[..2]).is_empty());
    assert!(project.reasons_against(&cause, &asked).is_empty());
}

#[test]
fn a_model_with_only_the_features_of_blame_gets_no_candidate_from_the_search() {
    let (project, cause) = Project::caused_elsewhere();
    project.dated(REPORT);
    for (feature, is_candidate) in [("days", false), ("log-age", true)] {
        // The older a commit is, the likelier.
        let tree = json!({"questions": [[0, 20.5]], "leaves": [0, 1]});
        let model = json!({"version": 1, "features": [feature], "trees": [tree]});
        project.write("../model.json", model.to_string());
        let reasons = project.reasons_against(&cause, &["HEAD", "--model=../model.json"]);
        assert_eq!(!reasons.is_empty(), is_candidate, "{feature}");
    }
}

#[test]
fn an_evaluation_reads_no_paragraph_that_names_the_cause() {
    let (project, cause) = Project::caused_elsewhere();
    project.dated("Fix");
    let is_found = |paragraph: &str| {
        project.git(&["commit", "-q", "--amend", "-m", &format!("Fix\n\n{paragraph}")]);
        project.write("../truth.csv", format!("fix,inducing\n{},{cause}\n", project.head()));
        let words = ["eval", "origin", "--truth=../truth.csv", "--candidates=../candidates.csv"];
        project.etio(&words).succeeded();
        project.read("../candidates.csv").contains(&cause)
    };
    assert!(is_found(REPORT));
    assert!(!is_found("No details."));
    assert!(!is_found(&format!("{REPORT}, as of {cause:.7}.")));
    assert!(!is_found("It follows up on: add the wide layout, with spare_bytes"));
}
