//! Lists of fixes, and whole histories.

use std::fs;
use std::process::Stdio;

use super::*;

#[test]
fn a_fix_that_cannot_be_followed_gets_a_warning_and_the_batch_continues() {
    let project = Project::parser();
    let (root, cause) = (project.head(), project.plant());
    project.write("logo", b"\0\x01\x02").write("lost", "soon gone\n").dated("Add more");
    let binary = project.write("logo", b"\0\x03\x04").dated("Redraw");
    let lost = project.git(&["rev-parse", "HEAD:lost"]);
    let missing = project.write("lost", "other\n").dated("Lose");
    let [_, submodule] = [&root, &cause].map(|target| {
        project.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{target},inner")]);
        project.git(&["commit", "-qm", "Point"]);
        project.head()
    });
    project.git(&["checkout", "-qb", "topic"]);
    let fix = project.fix("Repair");
    project.git(&["checkout", "-q", "main"]);
    let merge = project.merge("topic", "Merge");
    // No ref needs to reach a fix.
    project.git(&["checkout", "-qB", "main", &root]);
    project.git(&["branch", "-qD", "topic"]);
    fs::remove_file(project.root.join(format!(".git/objects/{}/{}", &lost[..2], &lost[2..])))
        .unwrap();

    let names = ["0123456", &root, &binary, &missing, &submodule, &merge, &fix[..9].to_uppercase()];
    project.write(
        "fixes.csv",
        format!("\u{feff}Our fixes\r\nNote;Fix\r\n;{}\r\n", names.join("\r\n;")),
    );
    let origins = lines(
        &project.etio(&["origin", "--fixes=fixes.csv", "--format=jsonl"]).says(3, "0123456").out,
    );
    let expected =
        ["names no commit", "root commit", "binary", "cannot read", "submodule", "is a merge"];
    for (origin, words) in origins.iter().zip(expected) {
        assert!(origin["warnings"].to_string().contains(words), "{origin:#}");
    }
    assert_eq!(
        [&origins[5]["inducing"][0], &origins[6]["inducing"][0], &origins[6]["fix"]],
        [&cause, &cause, &fix]
    );
}

#[test]
fn an_ambiguous_id_is_called_so() {
    let project = Project::parser();
    let commit = |n| format!("commit refs/heads/many\ncommitter a <a> {n} +0000\ndata 0\n");
    project.write("../script", String::from_iter((0..1500).map(commit)));
    project.git(&["-c", "alias.load=!git fast-import --quiet <../script", "load"]);
    let mut starts: Vec<_> =
        project.git(&["rev-list", "many"]).lines().map(|id| id[..4].to_owned()).collect();
    starts.sort();
    let shared = starts.windows(2).find(|pair| pair[0] == pair[1]).unwrap();
    project.etio(&["origin", &shared[0]]).says(3, "is ambiguous");
}

#[test]
fn each_trackers_export_tells_the_fixes_and_their_dates() {
    let project = Project::parser();
    project.plant();
    let fix = project.fix("Copy less (#2, PARSE-2)");
    project.write("wish.c", "int wish;\n").dated("Fix the wish in #3, PARSE-3");
    assert_eq!(project.origins(&["--all"])[0]["rule"], "subject");
    for export in [
        r#"[{"id": 3, "number": 2, "created_at": "2024-03-01T13:00:00Z", "labels": [{"name": "type: bug"}]}]
           [{"id": 2, "number": 3, "labels": [{"name": "enhancement"}]}, {"number": 9, "pull_request": {}}]"#,
        r#"[{"id": 3, "iid": 2, "created_at": "2024-03-01T13:00:00.000Z", "labels": ["bug"], "type": "ISSUE"}, {"iid": 3}]"#,
        "Title,Issue ID,Created At (UTC),Labels\nLong,2,2024-03-01 13:00:00,\"ui,bug\"\nWish,3,2024-03-01 13:00:00,\n",
        r#"{"total": 2, "issues": [{"id": "1", "key": "PARSE-3", "fields": {"issuetype": {"name": "Wish"}}},
           {"key": "PARSE-2", "fields": {"issuetype": {"name": "Bug"}, "created": "2024-03-01T14:00:00.000+0100"}}]}"#,
        "Issue key,Issue id,Issue Type,Created\nPARSE-2,3,Bug,01/Mar/24 1:00 PM\nPARSE-3,2,Wish,01/Mar/24 1:00 PM\n",
        r#"{"bugs": [{"id": 2, "type": "defect", "creation_time": "2024-03-01T13:00:00Z"}, {"id": 3, "type": "task"}]}"#,
    ] {
        project.write("../export", export);
        let found = project.origins(&["--all", "--issues=../export", "--algorithm=b"]);
        assert!(
            found.len() == 1 && found[0]["fix"] == fix && found[0]["inducing"][0].is_string(),
            "{export}: {found:?}"
        );
        assert!(found[0]["rule"].as_str().unwrap().starts_with("issue "));
        assert!(
            project
                .inducing(&[&fix, "--issues=../export", "--algorithm=b", "--date-filter"])
                .is_empty(),
            "{export}"
        );
    }
}

#[test]
fn a_whole_history_is_labelled_and_a_cherry_pick_counts_once() {
    let project = Project::parser();
    let start = project.head();
    let cause =
        project.write("README", "A parser\n").replace(FILE, SOUND, FAULTY).dated("Pad names (#7)");
    project.git(&["branch", "stable"]);
    let between = project.write("NEWS", "None\n").dated("Tell");
    let fix = project.fix("Fix the overflow");
    project.git(&["checkout", "-q", "stable"]);
    project.git(&["cherry-pick", "-x", &fix]);
    let pick = project.head();
    project.git(&["checkout", "-q", "main"]);
    let merge = project.merge("stable", "Merge");
    let recent = project.write("NEWS", "Some\n").commit("Tell more");

    let text = project.etio(&["origin", "--all", "--labels=../commits.csv"]).succeeded();
    assert!(
        ["1 fix: 1 with a cause", "1  #7 \"Pad names (#7)\"", "1  src/parse.c"]
            .iter()
            .all(|it| text.contains(it)),
        "{text}"
    );
    let table = project.read("../commits.csv");
    let rows: Vec<_> = table.lines().skip(1).collect();
    assert_eq!(
        rows[..4],
        [
            format!("{start},clean,2024-03-01,,,"),
            format!("{cause},bug-inducing,2024-03-02,{fix},,"),
            format!("{between},clean,2024-03-03,,,"),
            format!("{fix},clean,2024-03-04,,subject,{pick}"),
        ]
    );
    assert!(
        rows[4].starts_with(&format!("{merge},not-analysed"))
            && rows[5].starts_with(&format!("{recent},too-recent")),
        "{table}"
    );

    project.etio(&["origin", "--all", "--labels=../files.csv", "--by-file"]).succeeded();
    let table = project.read("../files.csv");
    assert!(
        table.contains(&format!("{cause},README,clean"))
            && table.contains(&format!("{cause},{FILE},bug-inducing")),
        "{table}"
    );
}

#[test]
fn a_killed_batch_resumes_to_the_same_bytes_at_any_thread_count() {
    let project = Project::parser();
    project.plant();
    project.write("../fixes", format!("{}\n", project.fix("Repair")).repeat(400));
    let words = ["origin", "--fixes=../fixes", "--format=jsonl", "-o", "../result"];
    let journal = project.root.join("../result.resume");
    let mut child = project.etio_command(&words).arg("-j1").stdout(Stdio::null()).spawn().unwrap();
    while !fs::read_to_string(&journal).is_ok_and(|text| text.lines().count() > 3) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be killed");
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!project.root.join("../result").exists());
    // The mark shows that what was finished is not done again.
    project
        .write("../result.resume", project.read("../result.resume").replacen("Repair", "Kept", 1));

    project.etio(&[&words[..], &["--resume", "--algorithm=b"]].concat()).says(1, "other options");
    project.etio(&[&words[..], &["--resume", "-j3"]].concat()).succeeded();
    assert_eq!(
        project.read("../result"),
        project.etio(&words[..3]).succeeded().replacen("Repair", "Kept", 1)
    );
    assert!(!journal.exists());
}

#[test]
fn a_commit_whose_files_are_missing_is_not_labelled_clean() {
    let project = Project::parser();
    let cause = project.plant();
    project.fix("Fix the overflow");
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    project.git(&[
        "clone",
        "-q",
        "--bare",
        "--filter=blob:none",
        &format!("file://{}", project.root.display()),
        "../partial",
    ]);
    project
        .etio(&["-C", "../partial", "origin", "--all", "--labels=../labels.csv"])
        .says(3, "partial clone");
    assert!(project.read("../labels.csv").contains(&format!("{cause},not-analysed")));
}

#[test]
fn a_range_chooses_the_fixes_and_their_causes_may_be_older() {
    let project = Project::parser();
    let cause = project.plant();
    project.write("NEWS", "None\n").dated("Tell");
    project.fix(&format!("Repair\n\nFixes: {cause}"));
    let totals = &project.etio(&["origin", "--all", "HEAD^..", "--format=json"]).json()["totals"];
    assert_eq!(totals["median_days"], 2);
    assert_eq!(project.etio(&["eval", "truth", "HEAD^.."]).json()["inducing"][0], cause);
}
