//! What users stored with an earlier release still opens.

use serde_json::Value;

use crate::project::*;

const CAUSE: &str = "eb6795e2a76caad2570a28767656dcda2ea3b73b";

#[test]
fn runs_models_and_settings() {
    let project = Project::stored();
    project
        .write("etio.toml", project.read("settings-1.toml").replace(r#"["c", "h"]"#, r#"["py"]"#));
    let ranked = project
        .etio(&["locate", "version-2.runs", "--model=locate-model-1.json", "--format=json"])
        .json();
    let first = &ranked["suspects"][0];
    assert_eq!((&first["function"], &first["line"]), (&Value::from("total"), &Value::from(2)));

    let models = ["--model=origin-model-1.json", "--linker-model=linker-model-1.json"];
    let found = project.etio(&[&["origin", "HEAD", "--format=jsonl"][..], &models].concat()).json();
    assert_eq!(found["candidates"][0]["commit"], CAUSE);
}

#[test]
fn results_in_every_format() {
    let project = Project::stored();
    for (kind, words) in [
        ("why", "Add up faster"),
        ("locate", "total"),
        ("origin", "Add up faster"),
        ("diff", "add-null-check"),
        ("changes", "add-null-check"),
        ("isolate", "a.c"),
        ("callgraph", "callback"),
        ("subgraphs", "parse"),
    ] {
        let file = format!("{kind}-1.json");
        let has_places = !["callgraph", "subgraphs"].contains(&kind);
        let has_text = ["why", "locate", "origin", "isolate"].contains(&kind);
        let more = [has_places.then_some("sarif"), has_text.then_some("text")];
        for format in ["markdown", "html"].into_iter().chain(more.into_iter().flatten()) {
            let shown = project.etio(&["report", &file, "--format", format]).succeeded();
            let words = if format == "sarif" { "physicalLocation" } else { words };
            assert!(shown.replace('\\', "").contains(words), "{kind} as {format}: {shown}");
        }
    }
}

#[test]
fn interrupted_batches() {
    let project = Project::stored();
    for (words, old, mark) in [
        (["origin", "--all", "--algorithm=r"], "Fix the total", "Kept"),
        (["changes", "-p", "add-null-check"], r#""function":"total""#, r#""function":"kept""#),
    ] {
        // The mark shows that the stored outcomes are used.
        let journal = project.read(&format!("{}-1.resume", words[0]));
        project.write("out.resume", journal.replace(old, mark));
        project
            .etio(&[&words[..], &["--format=jsonl", "-o", "out", "--resume"]].concat())
            .succeeded();
        assert!(project.read("out").contains(mark), "{words:?}");
    }
}
