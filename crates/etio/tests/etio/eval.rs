//! `etio eval`.

use serde_json::{Value, json};

use crate::changes::{GUARDED, PLAIN};
use crate::project::Project;

fn counts(scored: &Value) -> [u64; 3] {
    ["true_positives", "false_positives", "false_negatives"]
        .map(|key| scored[key].as_u64().unwrap())
}

#[test]
fn patterns_are_scored_on_pairs_and_on_commits() {
    let project = Project::shop();
    project.write("pairs/before/Shop/1/a.py", PLAIN).write("pairs/after/Shop/1/a.py", GUARDED);
    let scored = ["condBlockRetAdd", "missNullCheckP", "wrapsIf"];
    let truth = |name: &str| json!({"scored_patterns": scored, "bugs": {name: ["condBlockRetAdd", " WrapsIf", "other"]}});
    let words = ["eval", "patterns", "--truth", "truth.json", "--format=json", "--pairs", "pairs"];
    let result = project.write("truth.json", truth("Shop-1").to_string()).etio(&words).json();
    assert_eq!((counts(&result), &result["precision"]), ([1, 1, 1], &json!(0.5)));
    assert_eq!(result["rows"][2]["missed_in"], json!(["Shop-1"]));
    assert_eq!(
        result["warnings"],
        json!(["these labels name no pattern, and are not scored: other"])
    );

    project.write("a.py", PLAIN).commit("Add");
    let fix = project.write("a.py", GUARDED).commit("Guard");
    project.write("truth.json", truth(&fix[..8].to_uppercase()).to_string());
    assert_eq!(counts(&project.etio(&words[..5]).json()), [1, 1, 1]);
    project.etio(&words).says(1, "none of the labelled revisions");
    project.write("truth.json", "{\"bugs\": 3}").etio(&words).says(1, "line 1");
}

#[test]
fn mappings_are_scored_in_the_oracles_units() {
    let project = Project::on("3.12");
    let (old, new) =
        ("class É { void f() { a(); b(); } }", "class É { void f() { c(1); a(); b(); } }");
    project.write("pairs/before/1/A.java", old).write("pairs/after/1/A.java", new);
    let mapping = |from, to| json!({"info": format!("ExpressionStatement[{from}-0]:ExpressionStatement[{to}-0]")});
    let oracle = json!({"intraFileMappings": {"mappings": [mapping(21, 27), mapping(26, 21)]}});
    project.write("oracle/1/A/GOD.json", oracle.to_string());
    let result = project.etio(&[
        "eval",
        "mappings",
        "--truth",
        "oracle",
        "--pairs",
        "pairs",
        "--format=json",
    ]);
    assert_eq!(counts(&result.json()["rows"][0]), [1, 1, 1]);
}
