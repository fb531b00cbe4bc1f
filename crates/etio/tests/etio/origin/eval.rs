//! Scoring and fitting.

use serde_json::json;

use super::*;

/// Pull requests in pairs: one plants a bug, and the next fixes it and also tidies an old line.
fn history(project: &Project, name: &str, pairs: usize) {
    let mut lines: Vec<_> =
        (0..pairs * 8).map(|n| format!("int {name}_{n} = start({n});\n")).collect();
    let (mut script, mut marks) = (String::new(), 0);
    let mut commit = |branch: &str, message: &str, from: &str, lines: &[String]| {
        marks += 1;
        script += &format!(
            "commit refs/heads/{branch}\nmark :{marks}\ncommitter a <a> {marks} +0000\ndata <<END\n{message}\nEND\n{from}"
        );
        script += &format!("M 644 inline a.c\ndata <<END\n{}END\n", lines.concat());
        marks
    };
    let mut tip = commit("main", name, "", &lines);
    for pair in 0..pairs {
        let merged = |number| format!("Merge pull request #{number}");
        lines[pair * 8] =
            format!("int planted_{pair} = overflow(limit);\nint more_{pair} = overflow(size);\n");
        tip = commit(
            "main",
            &format!("Plant {pair} (#{})", 2 * pair),
            &format!("from :{tip}\n"),
            &lines,
        );
        lines[pair * 8] =
            format!("int planted_{pair} = checked(limit);\nint more_{pair} = checked(size);\n");
        commit("topic", &format!("Repair {pair}"), &format!("from :{tip}\n"), &lines);
        lines[pair * 8 + 4] = format!("int tidy_{pair};\n");
        let last = commit("topic", "Tidy", "", &lines);
        tip =
            commit("main", &merged(2 * pair + 1), &format!("from :{tip}\nmerge :{last}\n"), &lines);
    }
    project.git(&["init", "-qb", "main", name]);
    project.write(format!("{name}/script"), script).git(&[
        "-C",
        name,
        "-c",
        "alias.load=!git fast-import --quiet <script",
        "load",
    ]);
    let named = |word| project.git(&["-C", name, "log", "--format=%H", "--grep", word]);
    let (fixes, causes) = (named("Repair"), named("Plant"));
    let link = |(fix, cause)| {
        format!("{}\n", json!({"repo": format!("team/{name}"), "fix": fix, "inducing": [cause]}))
    };
    project.write(
        format!("{name}.jsonl"),
        String::from_iter(fixes.lines().zip(causes.lines()).map(link)),
    );
}

fn two_projects() -> Project {
    let project = Project::on("3.12");
    ["one", "two"].iter().for_each(|name| history(&project, name, 8));
    project
}

#[track_caller]
fn evaluate(project: &Project, words: &[&str]) -> Value {
    project
        .etio(
            &[
                &["eval"],
                words,
                &["--truth=one.jsonl", "--truth=two.jsonl", "--repos=.", "--format=json"],
            ]
            .concat(),
        )
        .json()
}

#[track_caller]
fn row(rows: &Value, wanted: Value) -> &Value {
    let is_wanted =
        |row: &&Value| wanted.as_object().unwrap().iter().all(|(key, value)| row[key] == *value);
    rows.as_array().unwrap().iter().find(is_wanted).unwrap()
}

#[test]
fn commits_and_sets_are_scored_from_each_perspective() {
    let project = two_projects();
    let commits = evaluate(&project, &["origin", "--algorithm=b"]);
    assert_eq!(row(&commits["scores"], json!({"cases": "all"}))["f1"], 1.0);

    // From the tidying commit, B also blames the first commit.
    let sets = evaluate(&project, &["origin", "--sets", "--algorithm=b,r"]);
    let b = row(&sets["scores"], json!({"cases": "both in sets", "algorithm": "b"}));
    assert_eq!(
        json!([b["fixes"], b["identified"], b["precision"], b["recall"], b["jaccard_distance"]]),
        json!([16, 32, 0.5, 1.0, 0.5])
    );
    assert_eq!(row(&sets["scores"], json!({"cases": "single commits"}))["fixes"], 0);
    assert_eq!(row(&sets["overlap"], json!({"of": "false positives", "algorithm": "b"}))["r"], 1.0);
}

#[test]
fn a_model_is_fitted_saved_and_used() {
    let project = two_projects();
    let held_out = evaluate(
        &project,
        &["origin", "--algorithm=default", "--held-out", "--save-model=model.json"],
    );
    assert_eq!(row(&held_out["scores"], json!({"cases": "all"}))["f1"], 1.0);
    let link = &lines(&project.read("one.jsonl"))[0];
    let fix = link["fix"].as_str().unwrap();
    assert_eq!(
        project.origins(&["-C", "one", fix, "--model=../model.json"])[0]["inducing"],
        link["inducing"]
    );

    project.write("doubter.json", r#"{"version": 1, "features": ["days"], "trees": [{"questions": [[0, 0.0]], "leaves": [-9, -9]}]}"#);
    assert!(project.inducing(&["-C", "one", fix, "--model=../doubter.json"]).is_empty());
    project
        .etio(&["-C", "one", "origin", fix, "--linker-model=../model.json"])
        .says(1, "not a feature of this kind");
    project
        .etio(&["eval", "origin", "--truth=one.jsonl", "--repos=.", "--held-out"])
        .says(1, "two or more");
}

#[test]
fn good_linkers_are_learnt_on_one_project_and_raise_precision_on_the_other() {
    let study = evaluate(&two_projects(), &["linkers", "--algorithm=b,r", "--folds=2"]);
    assert_eq!(study["models"].as_array().unwrap().len(), 3 * 6 * 4);
    assert_eq!(row(&study["best"], json!({"labelling": "all variations"}))["auc"], 1.0);
    assert_eq!(row(&study["correlation"], json!({"feature": "order"}))["deletion"], -1.0);
    for (table, precision) in [
        ("unfiltered", 0.5),
        ("upper_bound", 1.0),
        ("single_variation", 1.0),
        ("all_variations", 1.0),
    ] {
        assert_eq!(
            row(&study[table], json!({"algorithm": "b"}))["precision"],
            precision,
            "{table}"
        );
    }
}

#[test]
fn truth_is_built_from_trailers_and_from_bugzilla() {
    let project = Project::parser();
    let cause = project.replace(FILE, SOUND, FAULTY).dated("Bug 1 - Pad names");
    let fix = project.fix(&format!("Bug 2 - Repair\n\nFixes: {cause:.12} (\"Pad names\")"));
    project.write("README", "A parser\n").dated(&format!("Describe what was broken by {fix:.9}"));
    project.write(
        "../bugs.json",
        r#"{"bugs": [{"id": 2, "regressed_by": [1]}, {"id": 1, "regressed_by": []}]}"#,
    );
    let truth =
        |words: &[&str]| lines(&project.etio(&[&["eval", "truth"], words].concat()).succeeded());
    assert_eq!(truth(&[]), [json!({"fix": fix, "inducing": [cause], "source": "fixes-trailer"})]);
    assert_eq!(truth(&["--prose"])[1]["inducing"], json!([fix]));
    assert_eq!(
        truth(&["--issues=../bugs.json"]),
        [json!({"fix": fix, "inducing": [cause], "source": "regressed-by"})]
    );
}

#[test]
fn the_rules_for_fixes_are_scored_against_labels() {
    let project = Project::parser();
    project.write("labels.csv", "message,is_fix\nFix the crash,yes\nFix a typo,no\nKeep the last line,yes\nAdd a prefix,no\n");
    let scores =
        &project.etio(&["eval", "fixes", "--truth=labels.csv", "--format=json"]).json()["scores"];
    assert_eq!(json!([scores[0]["precision"], scores[0]["recall"]]), json!([1.0, 0.5]));
    assert_eq!(row(scores, json!({"rule": "plain keywords"}))["identified"], 3);
}
