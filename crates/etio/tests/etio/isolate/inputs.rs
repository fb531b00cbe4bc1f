//! The ways to give runs and to say what is right, and what the runs may touch.

use serde_json::json;

use super::*;

const FEW: &str = "--experiments=20";

#[test]
fn cases_are_sorted_by_what_they_expect() {
    let project = grades(&[]);
    let case = |marks, right| json!({"name": marks, "command": ["./grades"], "stdin": marks, "expect_stdout": right});
    let cases = [case("10 60 70", "3 marks\n2 pass\n"), case("50 80", "2 marks\n2 pass\n")];
    project.write("cases", json!(cases).to_string());
    let found = project.etio(&["isolate", "--cases=cases", "--format=json", FEW]).json();
    assert_eq!(found["failure"]["run"], "50 80");
    assert_finds(&project, "grades.c", &found);

    let bare = |marks| json!({"name": marks, "command": ["./grades"], "stdin": marks});
    project.write("cases", json!([bare("10 60 70"), bare("50 80")]).to_string());
    let words = ["isolate", "--cases=cases", "--check=grep -q '^2 pass'", "--experiments=0"];
    assert!(
        project.etio(&words).succeeded().starts_with("50 80 gives output that the check rejects")
    );
}

#[test]
fn output_may_be_a_file_and_a_check_may_judge_it() {
    let project = grades(&[]);
    let runs = GRADES.map(|run| run.replace(" <", " out <"));
    for oracle in ["--expect=right", "--check=grep -q '^2 pass'"] {
        let found = isolate(
            &project,
            &runs.each_ref().map(|it| &**it),
            &["--output-file=out", oracle, FEW],
        );
        assert_mentions(&assert_finds(&project, "grades.c", &found), "reaches the failure");
    }
    assert!(!project.root.join("out").exists());
}

#[test]
fn invariants_are_saved_added_to_and_refused_for_another_build() {
    let project = built("heap.c", &[]);
    let saved = "--invariants=saved";
    assert!(
        project.etio(&["isolate", saved, "--pass", HEAP[0]]).succeeded().contains("1 passing run")
    );
    assert_eq!(isolate(&project, &HEAP[1..], &[saved, "--experiments=0"])["passing_runs"], 2);
    assert_finds(&project, "heap.c", &isolate(&project, &HEAP[2..], &[saved, FEW]));

    compile(&project, "heap.c", &["-O1"]);
    Ran::of(&mut isolating(&project, &HEAP, &[saved])).says(1, "another build of the program");
    project.replace("saved", r#""schema":1"#, r#""schema":2"#);
    Ran::of(&mut isolating(&project, &HEAP, &[saved])).says(1, "upgrade etio");
}

#[test]
fn each_run_has_fresh_inputs_and_changes_nothing_else() {
    let project = built("odd.c", &[]);
    project.write("notes.txt", "").write("treasure", "");
    let mut command =
        isolating(&project, &["./odd vandal", "./odd vandal crash"], &[FEW, "--format=json"]);
    let found = Ran::of(command.env("TREASURE", project.root.join("treasure"))).json();
    let [warning] = &found["warnings"].as_array().unwrap()[..] else { panic!("{found:#}") };
    assert!(warning.to_string().contains("the sandbox refused a write to"), "{warning}");
    assert!(project.root.join("notes.txt").exists() && project.root.join("treasure").exists());
    assert_eq!(fs::read_dir(project.home.path().join("tmp")).unwrap().count(), 0);
}

#[test]
fn a_fork_gets_a_warning_and_leaves_no_process() {
    let project = built("odd.c", &[]);
    let nap = format!("600.{}", std::process::id());
    let mut command = isolating(&project, &["./odd daemon", "./odd daemon crash"], &[FEW]);
    Ran::of(command.env("NAP", &nap)).says(0, "the program forks");
    for process in fs::read_dir("/proc").unwrap().flatten() {
        let words = fs::read_to_string(process.path().join("cmdline")).unwrap_or_default();
        assert!(!words.contains(&nap), "{words}");
    }
}

#[test]
fn threads_are_tolerated() {
    let found = isolate(&built("odd.c", &[]), &["./odd thread", "./odd thread crash"], &[FEW]);
    assert_eq!(found["suspects"][0]["function"], "main");
}

/// `pthread_getattr_np` reads a map of memory that differs in each run.
#[test]
fn a_run_repeats_though_a_library_does_not() {
    let found = isolate(&built("odd.c", &[]), &["./odd stack", "./odd stack crash"], &[FEW]);
    assert!(found["counts"]["experiments"].as_u64() > Some(0), "{found:#}");
}

#[test]
fn a_run_that_does_not_repeat_is_not_validated() {
    let project = built("odd.c", &[]);
    let found = isolate(&project, &["./odd chance", "./odd chance crash"], &["--check=true"]);
    assert_mentions(&found["warnings"], "does not repeat");
    assert_eq!(found["counts"]["experiments"], 0);
    assert_eq!(found["suspects"][0].get("outcome"), Some(&Value::Null));
}
