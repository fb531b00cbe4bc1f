//! The classic variants, and pyszz's files.

use serde_json::json;

use super::*;

/// The fix removes a line of each of these, oldest first.
struct Suspects {
    large: String,
    cause: String,
    spacing: String,
    comment: String,
    moving: String,
    start: String,
}

fn story() -> (Project, Suspects) {
    let project = Project::parser();
    let start = project.head();
    let large = project
        .replace(FILE, "fields = 1", "fields = 2")
        .write("notes", "line\n".repeat(50))
        .dated("Count");
    let cause = project.plant();
    let spacing = project.replace(FILE, " + padding", "  + padding").dated("Align");
    let comment = project.replace(FILE, "Counts the", "Counts all").dated("Reword");
    let copying = "    memcpy(name, line, copied);\n    name[copied] = 0;\n";
    let moving = project
        .replace(FILE, copying, "")
        .replace(FILE, "h>\n", &format!("h>\n{copying}"))
        .dated("Move");
    let kept = project.read(FILE);
    let is_kept = |line: &&str| {
        !["fields = 2", "padding", "Counts", "memcpy", "[copied]"]
            .iter()
            .any(|it| line.contains(it))
    };
    project
        .write(FILE, String::from_iter(kept.split_inclusive('\n').filter(is_kept)))
        .dated("Repair");
    (project, Suspects { large, cause, spacing, comment, moving, start })
}

#[test]
fn each_variant_sees_through_what_its_paper_says() {
    let (project, Suspects { large, cause, spacing, comment, moving, start }) = story();
    let blamed = |words: &[&str]| project.inducing(&[&["HEAD", "--algorithm"], words].concat());
    assert_eq!(blamed(&["b"]), [&*moving, &comment, &spacing, &large]);
    assert_eq!(blamed(&["pydriller"]), [&*moving, &cause, &large]);
    assert_eq!(blamed(&["ag"]), [&*moving, &cause, &large]);
    assert_eq!(blamed(&["ag", "--max-files=1"]), [&*moving, &cause, &start]);
    assert_eq!(blamed(&["ma"]), [&*cause, &large, &start]);
    assert_eq!(blamed(&["l"]), [&*large]);
    assert_eq!(blamed(&["r"]), [&*cause]);
    assert_eq!(blamed(&["r", "--from-ag"]), [&*moving]);
    assert_eq!(blamed(&["r", "--reported=2024-03-02"]), [&*large]);

    project.write(".git-blame-ignore-revs", format!("# Counting\r\n{large}\r\n")).dated("List");
    assert_eq!(project.inducing(&["HEAD^", "--algorithm=pydriller"]), [&*moving, &cause, &start]);
    project.etio(&["origin", "HEAD", "--algorithm=pydriler"]).says(2, "pydriller");
}

#[test]
fn a_list_of_ignored_revisions_that_is_not_text_gets_a_warning() {
    let (project, Suspects { large, .. }) = story();
    let utf16 = Vec::from_iter(large.encode_utf16().flat_map(u16::to_le_bytes));
    project
        .write(".git-blame-ignore-revs", [&b"# Counting\r\n"[..], &utf16[..]].concat())
        .dated("List");
    project.etio(&["origin", "HEAD^"]).says(0, "UTF-16 without a byte-order mark");
}

#[test]
fn pyszz_files_are_read_and_written_and_one_missing_repository_ends_nothing() {
    let (project, Suspects { large, cause, .. }) = story();
    let entry = |repo, date| json!({"id": 7, "repo_name": repo, "fix_commit_hash": project.head(), "earliest_issue_date": date});
    let fixes = json!([
        entry("gone", "2025-01-01"),
        entry("the shop", "2024-03-03T00:00:00"),
        entry("the shop", "2025-01-01")
    ]);
    project.write("fixes.json", fixes.to_string());
    project.write(
        "r.szz.yml",
        "# R\nszz_name: r\nissue_date_filter: true\nfile_ext_to_parse:\n  - c\n",
    );
    let path =
        project.etio(&["compat", "pyszz", "fixes.json", "r.szz.yml", ".."]).says(3, "gone").out;
    assert!(path.starts_with("out/bic_r_"), "{path}");
    let written: Vec<Value> = serde_json::from_str(&project.read(path.trim())).unwrap();
    assert_eq!(
        Value::from_iter(written.iter().map(|it| it["inducing_commit_hash"].clone())),
        json!([[], [large], [cause]])
    );
    assert_eq!(written[1]["id"], 7);

    project.write("ra.yml", "szz_name: ra\n");
    project.etio(&["compat", "pyszz", "fixes.json", "ra.yml", ".."]).says(1, "must be one of");
}

#[test]
fn the_lines_of_a_sorted_file_are_all_seen_as_moved() {
    let project = Project::parser();
    let lines = |order: &dyn Fn(usize) -> usize| {
        String::from_iter(
            (0..1000).map(|n| format!("a rather long entry with the number {}\n", order(n))),
        )
    };
    let written = project.write("list", lines(&|n| n)).dated("List");
    project.write("list", lines(&|n| n * 7 % 1000)).dated("Sort");
    project.write("list", "").dated("Repair");
    assert_eq!(project.inducing(&["HEAD", "--algorithm=ma"]), [written]);
}
