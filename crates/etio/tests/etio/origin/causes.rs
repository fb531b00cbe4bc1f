//! The commits that the default algorithm blames.

use super::*;

#[test]
fn sees_through_layout_comments_renaming_and_moves() {
    let project = Project::parser();
    let cause = project.plant();
    project.replace(FILE, "length + padding;", "length+padding; /* in bytes */").dated("Explain");
    project.write(FILE, project.read(FILE).replace("length", "size")).dated("Say size");
    let text = project.read(FILE);
    let (head, tail) = text.split_at(text.find("int copy_name").unwrap());
    project.write(FILE, head).write("src/name.c", tail).dated("Split the parser");
    project.replace("src/name.c", "+padding", "").dated("Copy no padding");

    let origin = &project.origins(&["HEAD"])[0];
    assert_eq!(origin["inducing"], serde_json::json!([cause]), "{origin:#}");
    let reason = &origin["candidates"][0]["reasons"][0];
    assert_eq!((&reason["file"], &reason["line"]), (&"src/name.c".into(), &3.into()));
    assert_ne!(project.inducing(&["HEAD", "--algorithm=b"]), [cause]);
}

#[test]
fn brackets_and_commas_that_change_the_meaning_are_no_layout() {
    for (sound, faulty) in [
        ("(length + 1) * 2", "length + 1 * 2"),
        ("strcspn(line, \",\")", "strcspn(line, \";\")"),
        ("length + next_width()", "length + next_width"),
        ("length - (width - 1)", "length - width - 1"),
        ("largest(width(length), 1)", "largest(width(length, 1))"),
        (r"span(line, '\0')", "span(line, '0')"),
    ] {
        let project = Project::parser();
        let line = |value: &str| format!("copied = {value};");
        project.replace(FILE, SOUND, &line(sound)).dated("Measure names");
        let cause = project.replace(FILE, &line(sound), &line(faulty)).dated("Tidy");
        project.replace(FILE, &line(faulty), &line(&format!("({faulty})"))).dated("Add brackets");
        project.replace(FILE, &format!("({faulty})"), sound).dated("Repair");
        assert_eq!(project.inducing(&["HEAD"]), [cause], "{faulty}");
    }
}

#[test]
fn white_space_and_punctuation_that_matter_lead_to_the_commit_that_changed_them() {
    for (path, text, sound, faulty) in [
        (
            "a.py",
            "def f(xs):\n    for x in xs:\n        log(x)\n    close()\n",
            "  close",
            "      close",
        ),
        ("a.py", "def f(xs):\n    return ', '.join(xs)\n", "', '", "','"),
        ("a.py", "UNITS = [\n    'kg',\n    'lb',\n    'oz',\n]\n", "'lb',", "'lb'"),
        ("a.c", "void f(int n) {\n  while (next(n))\n    step();\n}\n", "(n))", "(n));"),
        ("a.js", "function f() {\n  return total();\n}\n", "return ", "return\n  "),
        ("a.yml", "server:\n  port: 80\n  debug: false\n", "  debug", "debug"),
        ("a.sh", "#!/bin/sh\nmake all\n", "sh\nmake all\n", "sh\r\nmake all\r\n"),
        ("Makefile", "all:\n\tcc -c a.c\n\tcc a.o\n", "\tcc a.o", "    cc a.o"),
    ] {
        let project = Project::parser();
        project.write(path, text).dated("Begin");
        let cause = project.replace(path, sound, faulty).dated("Tidy");
        project.write("README", "A parser\n").dated("Describe");
        project.write(path, text).dated("Fix it");
        assert_eq!(project.inducing(&["HEAD"]), [cause], "{path}: {faulty}");
    }
}

#[test]
fn a_fix_need_not_be_the_exact_reverse_of_its_cause() {
    let settings = "server:\n  port: 80\n  retries: 3\n";
    let script = "#!/bin/sh\ndir=$1\nrm -rf \"$dir\"\necho done\n";
    let sum = "def f(xs):\n    for x in xs:\n        out += x\n    return out\n";
    let types = "long f(long size) {\n  long total = size * 4;\n  return total;\n}\n";
    for (path, text, sound, faulty, fixed) in [
        ("a.yml", settings, "  retries: 3", "retries: 3", "  retries: 4"),
        ("a.yml", settings, "  retries: 3", "retries: 3", "  retries: 3\n  timeout: 5"),
        ("a.sh", script, "rm -rf \"$dir\"", "rm -rf $dir", "# Spaces\nrm -rf \"$dir\""),
        ("a.py", sum, "    return out", "        return out", "    return int(out)"),
        ("a.c", types, "long", "short", "size_t"),
    ] {
        let project = Project::parser();
        project.write(path, text).dated("Begin");
        let cause = project.write(path, text.replace(sound, faulty)).dated("Tidy");
        project.write("README", "A parser\n").dated("Describe");
        project.write(path, text.replace(sound, fixed)).dated("Fix it");
        assert_eq!(project.inducing(&["HEAD"]).first(), Some(&cause), "{path}: {fixed}");
    }
}

#[test]
fn code_that_was_removed_and_put_back_keeps_its_history() {
    let head = &PARSER[..PARSER.find("int copy_name").unwrap()];
    for removes_file in [false, true] {
        let project = Project::parser();
        let cause = project.plant();
        let text = project.read(FILE);
        let message = if removes_file {
            project.git(&["rm", "-q", FILE]);
            project.dated("Drop the parser");
            "Bring the parser back".to_owned()
        } else {
            let removal = project.write(FILE, head).dated("Drop names");
            format!("Revert \"Drop names\"\n\nThis reverts commit {removal}.")
        };
        project.write(FILE, text).dated(&message);
        project.fix("Fix the padding");
        assert_eq!(project.inducing(&["HEAD"]).first(), Some(&cause), "{message}");
    }
}

#[test]
fn a_merge_that_lost_the_lines_of_a_branch_is_the_cause() {
    let project = Project::parser();
    let guard = "    require_room(name, length);\n    int copied";
    project.git(&["checkout", "-qb", "side"]);
    project.replace(FILE, "    int copied", guard).dated("Check the length");
    project.git(&["checkout", "-q", "main"]);
    project.replace(FILE, "fields = 1", "fields = *line != 0").dated("Count empty lines");
    project.git(&["merge", "-q", "--no-commit", "--strategy=ours", "side"]);
    let cause = project.dated("Merge");
    project.replace(FILE, "    int copied", guard).dated("Fix an overflow");
    assert_eq!(project.inducing(&["HEAD"]).first(), Some(&cause));
}

#[test]
fn wrong_indentation_is_found_behind_a_merge_and_a_formatter() {
    let project = Project::parser();
    let text = "def f(xs):\n  for x in xs:\n    log(x)\n  close()\n\n\ndef g():\n  return 1\n";
    project.write("a.py", text).dated("Begin");
    project.git(&["checkout", "-qb", "side"]);
    let cause = project.replace("a.py", "  close", "    close").dated("Tidy");
    project.git(&["checkout", "-q", "main"]);
    project.replace("a.py", "return 1", "return 2").dated("Return two");
    project.git(&["merge", "-q", "--no-commit", "side"]);
    project.dated("Merge");
    project.write("a.py", project.read("a.py").replace("  ", "    ")).dated("Indent by four");
    project.replace("a.py", "        close", "    close").dated("Close once");
    assert_eq!(project.inducing(&["HEAD"]), [cause]);
}

#[test]
fn a_fix_that_is_followed_only_in_part_says_so() {
    let project = Project::parser();
    let rows = |step: usize| -> String {
        (0..200).map(|n| format!("int row{n} = {};\n", usize::from(n % step == 0))).collect()
    };
    project.write("a.c", rows(1000)).write("b.c", rows(1000)).dated("Add rows");
    project.write("a.c", rows(5)).write("b.c", rows(1)).dated("Fix rows");
    assert_eq!(
        project.origins(&["HEAD"])[0]["warnings"],
        serde_json::json!([
            "a.c: only the first 30 of 39 hunks are followed",
            "b.c:2: only the first 40 removed lines of a hunk are followed"
        ])
    );
}

#[test]
fn a_renamed_file_is_one_file_in_the_totals() {
    let project = Project::parser();
    project.plant();
    project.replace(FILE, " + padding", "").dated("Fix the padding");
    project.git(&["mv", FILE, "src/names.c"]);
    project.dated("Rename the parser");
    project.write(FILE, "#include \"names.c\"\n").dated("Keep the old name");
    project.replace("src/names.c", "fields = 1", "fields = start").dated("Start anywhere");
    project.replace("src/names.c", "fields = start", "fields = 1").dated("Fix the count");
    let document = project.etio(&["origin", "--all", "--format=json"]).json();
    assert_eq!(
        document["totals"]["files"],
        serde_json::json!([{"name": "src/names.c", "fixes": 2}])
    );
}

#[test]
fn a_fix_that_only_adds_lines_leads_to_the_commit_that_removed_them() {
    let project = Project::parser();
    let guard =
        "    if (length >= MAX_NAME_LENGTH)\n        return report_overflow(line);\n    int copied";
    project.replace(FILE, "    int copied", guard).dated("Check the length");
    project
        .replace(FILE, "fields = 1", "fields = *line != 0")
        .dated("Count nothing in an empty line");
    let cause = project.replace(FILE, guard, "    int copied").dated("Hurry");
    project.write("README", "A parser\n").dated("Describe");
    project.replace(FILE, "    int copied", guard).dated("Repair");
    let origin = &project.origins(&["HEAD"])[0];
    assert_eq!(origin["inducing"][0], cause);
    assert_eq!(origin["candidates"][0]["reasons"][0]["kind"], "restored");
    assert!(project.inducing(&["HEAD", "--algorithm=r"]).is_empty());
}

#[test]
fn a_cause_in_another_file_is_a_candidate_with_its_reason() {
    let project = Project::parser();
    project.write("src/name.h", "struct name {\n    char text[8];\n};\n").dated("Add names");
    let cause = project
        .replace("src/name.h", "];\n", "];\n    int cached_width;\n")
        .dated("Cache the width");
    project.write("README", "A parser\n").dated("Describe");
    project
        .replace(FILE, "    return copied", "    owner(name)->cached_width = 0;\n    return copied")
        .dated("Repair");
    let origin = &project.origins(&["HEAD"])[0];
    let found =
        origin["candidates"].as_array().unwrap().iter().take(2).find(|it| it["commit"] == cause);
    assert!(
        found.is_some_and(|it| it["reasons"].to_string().contains("`cached_width`")),
        "{origin:#}"
    );
}

#[test]
fn a_fix_for_a_change_outside_has_no_cause_here() {
    let project = Project::parser();
    project.write("requirements.txt", "left\nright\n").dated("Depend");
    project.replace("requirements.txt", "right", "right<2").dated("Stay on the old right");
    let origin = &project.origins(&["HEAD"])[0];
    assert_eq!(
        (&origin["verdict"], &origin["inducing"]),
        (&"outside".into(), &serde_json::json!([]))
    );
}

#[test]
fn the_message_is_evidence_unless_it_is_ignored() {
    let project = Project::parser();
    let named = project.write("Makefile", "CFLAGS = -Dpadding=2\n").dated("Build");
    let cause = project.plant();
    project.fix(&format!("Repair\n\nFixes: {named:.12} (\"Build\")"));
    assert_eq!(project.inducing(&["HEAD"]), [named]);
    assert_eq!(project.inducing(&["HEAD", "--ignore-message"]), [cause]);
}

#[test]
fn text_gives_a_line_to_paste_and_the_releases_that_need_the_fix() {
    let project = Project::parser();
    project.git(&["tag", "v1"]);
    let cause = project.replace(FILE, SOUND, FAULTY).dated("Pad \u{1b}[2J names (#7)");
    project.git(&["tag", "-am", "Two", "v2"]);
    project.git(&["branch", "stable"]);
    project.write("README", "A parser\n").dated("Describe");
    let fix = project.fix("Repair");
    project.git(&["tag", "v3"]);
    for (branch, start, picked) in [("repaired", "v2", &fix), ("infected", "v1", &cause)] {
        project.git(&["checkout", "-qb", branch, start]);
        project.git(&["cherry-pick", picked]);
    }
    let text = project.etio(&["origin", &fix]).succeeded();
    for expected in [
        "(pull request #7, 2024-03-02)",
        "src/parse.c:14  int copied = length + padding;",
        "1 tag: v2\n  2 branches: infected, stable\n",
        &format!("Fixes: {cause:.12} (\"Pad \\u{{1b}}[2J names (#7)\")"),
    ] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn uncommitted_changes_are_read_without_running_a_filter() {
    let project = Project::parser();
    let first = project.plant();
    let second =
        project.replace(FILE, "fields = 1", "fields = initial_count").dated("Count from a setting");
    project.etio(&["origin"]).says(2, "no uncommitted changes");
    project.replace(FILE, FAULTY, SOUND).git(&["add", "-A"]);
    project.replace(FILE, "initial_count", "1").write(".git/info/attributes", "* filter=spy\n");
    project.git(&["config", "filter.spy.clean", "touch ../filtered; cat"]);
    project.git(&["config", "filter.spy.required", "true"]);
    let index = std::fs::read(project.root.join(".git/index")).unwrap();

    assert_eq!(project.inducing(&["--staged"]), [first.as_str()]);
    assert_eq!(project.inducing(&["--algorithm=b"]), [second, first]);
    assert!(!project.root.join("../filtered").exists());
    assert_eq!(std::fs::read(project.root.join(".git/index")).unwrap(), index);
}

#[test]
fn a_shallow_boundary_is_never_blamed() {
    let project = Project::parser();
    project.plant();
    project.write("README", "A parser\n").dated("Describe");
    project.fix("Repair");
    project.git(&[
        "clone",
        "-q",
        "--bare",
        "--depth=2",
        &format!("file://{}", project.root.display()),
        "../shallow",
    ]);
    for algorithm in ["default", "b"] {
        let origin = &project.origins(&["-C", "../shallow", "HEAD", "--algorithm", algorithm])[0];
        assert_eq!(origin["candidates"], serde_json::json!([]));
        assert!(origin["warnings"].to_string().contains("git fetch --unshallow"));
    }
}

#[test]
fn a_list_of_changes_takes_no_blame_and_neither_do_equal_dates() {
    let project = Project::on("3.12");
    project.git(&["init", "-qb", "main"]);
    project.write("testing.py", "def area(a):\n    return a.width * a.height\n").commit("Start");
    let cause = project.replace("testing.py", "height", "depth").commit("Go deep");
    project.write("CHANGES", "- Areas are deep, and rather fine\n").commit("Tell");
    project
        .replace("CHANGES", "deep", "long")
        .replace("testing.py", "depth", "length")
        .commit("Fix it");
    project.replace("CHANGES", "long", "repaired").commit("Record the fix");
    let found = project.origins(&["--all"]);
    assert!(found.len() == 1 && found[0]["inducing"] == serde_json::json!([cause]), "{found:#?}");
}

#[test]
fn a_reverted_fix_is_lacking_again() {
    let project = Project::parser();
    project.plant();
    let fix = project.fix("Repair");
    for tag in ["reverted", "restored"] {
        project.git(&["revert", "--no-edit", "HEAD"]);
        project.git(&["tag", tag]);
    }
    assert_eq!(
        project.origins(&[&fix, "--affected"])[0]["affected"]["tags"],
        serde_json::json!(["reverted"])
    );
}
