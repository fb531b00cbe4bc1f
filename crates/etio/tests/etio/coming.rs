//! `etio compat coming`.

use serde_json::{Value, json};

use crate::project::{Project, Ran};

const OLD: &str = "class A {\n  int f(int a) {\n    return a + 1;\n  }\n}\n";
const NEW: &str =
    "class A {\n  int f(int a) {\n    if (a < 0) return 0;\n    return a + 1;\n  }\n}\n";
const PATTERN: &str = "<pattern>
<entity id=“1” type=“Return”><parent parentId=“2” distance=“2” /></entity>
<entity id=“2” type=“If” />
<action entityId=“1” type=“INS” /><action entityId=“2” type=“INS” />
</pattern>";

fn coming(project: &Project, flags: &str) -> Ran {
    project.etio(&["compat", "coming"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
}

#[track_caller]
fn written(project: &Project, flags: &str, file: &str) -> Value {
    coming(project, flags).succeeded();
    serde_json::from_str(&project.read(&format!("coming_results/{file}.json"))).unwrap()
}

#[test]
fn instances_are_written_with_real_paths() {
    let project = Project::shop();
    project.write("src/A.java", OLD).commit("Add");
    let fix = project.write("src/A.java", NEW).commit("Add a prefix");
    project.write("guard.xml", PATTERN);
    let mine = |more: &str| {
        written(
            &project,
            &format!("-location . -mode mineinstance -pattern guard.xml{more}"),
            "all_instances_found",
        )
    };

    let found = mine("");
    assert_eq!(found["analyzed_revisions"].as_array().unwrap().len(), 3);
    let instance = &found["instances"][0];
    assert_eq!((&instance["revision"], &instance["pattern_name"]), (&json!(fix), &json!("guard")));
    let detail = &instance["instance_detail"][1];
    assert_eq!((&detail["file"], &detail["line"]), (&json!("./src/A.java"), &json!(3)));
    assert_eq!(detail["pattern_entity"]["entity_parent"]["entity_type"], "If");
    assert_eq!(
        (&detail["concrete_change"]["src"], &detail["concrete_change"]["dst"]),
        (&json!("return 0"), &json!("null"))
    );

    for (filter, revisions) in [
        (" -filter bugfix", 1),
        (" -filter keywords -filtervalue Add", 2),
        (" -filter numberhunks", 1),
        (" -filter bugfix:withtest", 0),
        (" -parameters max_nb_commit_analyze:2", 2),
    ] {
        assert_eq!(
            mine(filter)["analyzed_revisions"].as_array().unwrap().len(),
            revisions,
            "{filter}"
        );
    }
}

#[test]
fn files_and_pairs_give_frequencies_and_take_a_pattern_from_flags() {
    let project = Project::on("3.12");
    project.write("in/1/A/1_A_s.java", OLD).write("in/1/A/1_A_t.java", NEW);
    let counts = written(&project, "-input files -location in", "change_frequency");
    assert_eq!(counts["frequencyParent"], json!([{"c": "insert-node_If_Block", "f": "1"}]));
    assert_eq!(counts["probability"], json!([{"c": "If", "f": "1.0"}]));

    let pair = "-input filespair -location in/1/A/1_A_s.java:in/1/A/1_A_t.java -mode mineinstance";
    let found = written(
        &project,
        &format!("{pair} -action INS -entitytype Literal -parenttype Return"),
        "all_instances_found",
    );
    assert_eq!(found["instances"].as_array().unwrap().len(), 1);
    assert_eq!(found["instances"][0]["revision"], "1_A_s.java->1_A_t.java");
}

#[test]
fn what_etio_does_not_have_is_refused() {
    let project = Project::shop();
    coming(&project, "-location . -mode repairability").says(2, "does not have this analysis");
    coming(&project, "-location . -filter org.example.Mine").says(2, "no Java plug-ins");
    coming(&project, "-locaton .").says(2, "did you mean -location?");
    coming(&project, "-location . -mode mineinstance -pattern none.xml").says(1, "no pattern file");
    assert!(!project.root.join("coming_results").exists());
}

#[test]
fn a_history_without_java_gets_a_hint() {
    let project = Project::shop();
    coming(&project, "-location .").says(0, "no .java file was changed");
}
