//! Mining a file of graphs.

use serde_json::json;

use crate::project::*;

/// In the graphs of class `bad`, `a` calls `b` ten times as often, and so `b` calls `c` too.
fn calls() -> String {
    let graph = |number| {
        let (class, times) =
            if number < 6 { ("bad", 20 + number) } else { ("good", number % 3 + 1) };
        let rare = if number == 0 { "v 3 d\ne 0 3 call 1\n" } else { "" };
        let edges = format!("e 0 1 call {times}\ne 1 2 call {}\n{rare}", 2 * times);
        format!("t # g{number} {class}\nv 0 a\nv 1 b\nv 2 c\n{edges}")
    };
    (0..12).map(graph).collect()
}

fn mine(content: impl AsRef<[u8]>, options: &[&str]) -> Ran {
    let project = Project::on("3.12");
    project.write("graphs", content).etio(&[&["subgraphs", "graphs"], options].concat())
}

#[test]
fn support_is_a_count_or_a_share() {
    let count = |options: &[&str]| {
        let found = mine(calls(), &[options, &["--format=json"]].concat()).json();
        found["subgraphs"].as_array().unwrap().len()
    };
    assert_eq!(count(&["--support=1"]), 6);
    assert_eq!(count(&["--support=1", "--closed"]), 2);
    assert_eq!(count(&["--support=10%"]), 3);
    mine(calls(), &["--support=0.1"]).says(2, "such as 10%");
    mine(calls(), &["--support=13"]).says(1, "above the 12 graphs");
}

#[test]
fn classes_give_scores_and_an_edge_that_only_follows_gets_none() {
    let found = mine(calls(), &["--support=2", "--closed", "--directed", "--format=json"]).json();
    let best = json!({"from": "a", "to": "b", "label": "call", "gain": 1.0, "subgraph": 0});
    assert_eq!(found["scores"], json!([best]));
    assert_eq!(found["subgraphs"][0]["edges"][0]["weight"], 12.25);
}

#[test]
fn text_can_be_mined_again_and_dot_is_escaped() {
    let text = mine(calls(), &["--support=12"]).succeeded();
    assert!(
        mine(text, &["--support=2"]).succeeded().starts_with("# 2 subgraphs in at least 2 of 3")
    );
    let dot = mine("t\nv 0 a\"\\\nv 1 b\ne 0 1\n", &["--support=1", "--format=dot"]).succeeded();
    assert!(dot.contains(r#"[label="a\"\\"]"#) && dot.contains("v0_0 -- v0_1"), "{dot}");
}

#[test]
fn a_file_may_be_saved_in_any_way() {
    let windows = format!("\u{feff}% calls\n\n{}t # -1\n", calls()).replace('\n', "\r\n");
    let wide: Vec<u8> =
        windows.replace(' ', "\t").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(
        mine(wide, &["--support=1"]).succeeded(),
        mine(calls(), &["--support=1"]).succeeded()
    );
}

#[test]
fn a_fault_in_the_file_is_named_with_its_line() {
    for (content, words) in [
        ("", "holds no graph"),
        ("v 0 a", "line 1: a line such as `t # 0`"),
        ("t # 0\nv 0 a\ne 0 1 x", "line 3: no `v` line of this graph has named `1`"),
        ("t # 0\nv 0 a\nv 0 b", "line 3: this graph has a vertex `0` already"),
        ("t # 0\nv 0 a\ne 0 0 x NaN", "line 3: the weight `NaN`"),
        ("t # 0 good\nt # 1", "line 2: either every graph has a class"),
        ("\0\0\x01", "not text"),
    ] {
        mine(content, &["--support=1"]).says(1, words);
    }
}

#[test]
fn past_the_budget_the_support_rises() {
    let leaves = String::from_iter((1..30).map(|leaf| format!("v {leaf} {leaf}\ne 0 {leaf}\n")));
    let star = format!("t\nv 0 hub\n{leaves}");
    let options = ["--support=1", "--budget=1"];
    let ran = mine(format!("{star}t\nv 0 hub\nv 1 1\ne 0 1\n"), &options).says(3, "of support 2");
    assert!(ran.out.starts_with("# 1 subgraph in at least 2"));
    mine(star, &options).says(1, "try --closed");
}
