//! Pull requests, from the history, from a file and from GitHub.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use super::*;
use crate::project::{BAD, assert_blames};

impl Project {
    fn note(&self, message: &str) -> String {
        self.write(format!("notes/{}", self.git(&["rev-list", "--all", "--count"])), message)
            .dated(message)
    }

    /// The name and the commits of the set that a commit is in.
    fn set_of(&self, commit: &str, options: &[&str]) -> Value {
        let origin = &self.origins(&[&[commit, "--sets=input"], options].concat())[0];
        json!([origin["fix"], origin["commits"]])
    }
}

#[test]
fn sets_come_from_merges_squashes_trailers_and_pull_refs() {
    let project = Project::parser();
    project.git(&["checkout", "-qb", "outer"]);
    let first = project.note("First");
    project.git(&["checkout", "-qb", "inner"]);
    let inner = project.note("Inner");
    project.git(&["checkout", "-q", "main"]);
    let alone = project.note("Alone");
    project.git(&["checkout", "-q", "outer"]);
    project.merge("inner", "Merge pull request #1 from team/inner");
    project.merge("main", "Merge branch 'main' into outer");
    let last = project.note("Last");
    project.git(&["checkout", "-q", "main"]);
    let merge = project.merge("outer", "Merge pull request #2 from team/outer");
    let squash = project.note("Squashed (#3)");
    let trailed = ["One", "Two"].map(|it| {
        project.note(&format!("{it}\n\nPart-of: <https://example.org/a/b/-/merge_requests/4>"))
    });
    let ticket = ["Bug 5 - One", "Bug 5 - Two"].map(|it| project.note(it));
    project.git(&["checkout", "-q", "--detach"]);
    let proposed = ["Three", "Four"].map(|it| project.note(it));
    project.git(&["update-ref", "refs/pull/6/head", "HEAD"]);
    project.git(&["checkout", "-q", "main"]);
    project.note("Meanwhile");
    let rebased = proposed.map(|commit| {
        project.git(&["cherry-pick", &commit]);
        project.head()
    });

    assert_eq!(project.set_of(&inner, &[]), json!(["#1", [inner]]));
    for name in [&first, &merge, "#2"] {
        assert_eq!(project.set_of(name, &[]), json!(["#2", [first, last]]));
    }
    assert_eq!(project.set_of(&alone, &[]), json!([alone, [alone]]));
    assert_eq!(project.set_of(&squash, &[]), json!(["#3", [squash]]));
    assert_eq!(project.set_of(&trailed[1], &[]), json!(["#4", trailed]));
    assert_eq!(project.set_of("Bug 5", &[]), json!(["Bug 5", ticket]));
    assert_eq!(project.set_of(&rebased[0], &[]), json!(["#6", rebased]));
    project.write("../sets.csv", format!("Set,Commit\n9,{squash}\n9,{alone:.8}\n"));
    assert_eq!(
        project.set_of(&squash, &["--sets-file=../sets.csv"]),
        json!(["#9", [alone, squash]])
    );
    project.etio(&["origin", "#77"]).says(3, "no pull request #77");
}

#[test]
fn a_fixing_pull_request_leads_to_the_inducing_one() {
    let project = Project::parser();
    project.git(&["checkout", "-qb", "topic"]);
    let inducing = [project.note("Prepare"), project.plant()];
    project.git(&["checkout", "-q", "main"]);
    project.merge("topic", "Merge pull request #1 from team/topic");
    project.git(&["checkout", "-qB", "topic"]);
    project.mend("Mend");
    project.note("Tell");
    project.git(&["checkout", "-q", "main"]);
    project.merge("topic", "Merge pull request #2 from team/topic");
    for options in [&["--algorithm=default"][..], &["--algorithm=r", "--good-linkers"]] {
        let origin = &project.origins(&[&["#2", "--sets"], options].concat())[0];
        assert_eq!(origin["inducing_sets"], json!([{"name": "#1", "commits": inducing}]));
    }
}

#[test]
fn why_names_the_same_pull_request() {
    let project = Project::shop();
    let culprit = project.write("shop/cart.py", BAD).commit("Hurry");
    project.git(&["update-ref", "refs/pull/8/head", "HEAD"]);
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["culprit"]["pull_request"], 8);
}

/// Gives each answer in turn, as a status with headers and a body. Tells the requests that it got.
fn serve(answers: impl FnOnce(&str) -> Vec<(String, Value)>) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) =
        (format!("http://{}", listener.local_addr().unwrap()), channel());
    let answers = answers(&address);
    std::thread::spawn(move || {
        for ((head, body), stream) in answers.into_iter().zip(listener.incoming()) {
            let (mut stream, body) = (stream.unwrap(), body.to_string());
            let lines = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty());
            sender.send(Vec::from_iter(lines).join("\n")).unwrap();
            write!(
                stream,
                "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            )
            .unwrap();
        }
    });
    (address, requests)
}

#[test]
fn github_is_asked_with_paging_patience_and_a_cache_and_forks_do_not_count() {
    let project = Project::parser();
    let commits = [project.note("Prepare"), project.plant()];
    project.mend("Mend");
    let pull = |number, base, merged| json!({"number": number, "state": "closed", "merged_at": merged, "base": {"repo": {"full_name": base}}});
    // The first was rebased, so GitHub knows it by another id.
    let proposed = |sha: &str, subject| json!([{"sha": sha, "commit": {"message": subject, "author": {"name": "tests", "date": "2024-03-02T12:00:00Z"}}}]);
    let (address, requests) = serve(|address| {
        let pulls = json!([
            pull(1, "fork/parser", json!("2023")),
            pull(2, "team/parser", json!(null)),
            pull(3, "Team/Parser", json!("2024"))
        ]);
        vec![
            (
                "403 No\r\nx-ratelimit-remaining: 0\r\nx-ratelimit-reset: 1".into(),
                json!({"message": "API rate limit exceeded"}),
            ),
            ("429 No\r\nretry-after: 0".into(), json!({})),
            ("200 OK".into(), json!({"full_name": "Team/Parser"})),
            ("200 OK".into(), pulls),
            (
                format!(
                    "200 OK\r\nlink: <{address}/second>; rel=\"next\", <{address}/second>; rel=\"last\""
                ),
                proposed(&"1".repeat(40), "Prepare"),
            ),
            ("200 OK".into(), proposed(&commits[1], "Pad names")),
        ]
    });
    let ask = |name| {
        let mut etio = project.etio_command(&[
            "origin",
            "HEAD",
            "--format=jsonl",
            name,
            "--github-api",
            &address,
        ]);
        Ran::of(etio.env("GITHUB_TOKEN", "secret"))
    };
    project.git(&["remote", "add", "origin", "git@example.org:team/parser.git"]);
    for name in ["--github", "--github=team/parser"] {
        assert_eq!(ask(name).json()["inducing_sets"], json!([{"name": "#3", "commits": commits}]));
    }
    let requests: Vec<_> = requests.try_iter().map(|request| request.to_lowercase()).collect();
    assert_eq!(requests.len(), 6);
    assert!(
        requests[3].starts_with(&format!(
            "get /repos/team/parser/commits/{}/pulls?per_page=100",
            commits[1]
        ))
    );
    assert!(
        requests[5].starts_with("get /second")
            && requests[5].contains("authorization: bearer secret")
    );
}

#[test]
fn githubs_refusal_is_passed_on() {
    let project = Project::parser();
    project.plant();
    project.mend("Mend");
    let (address, _requests) =
        serve(|_| vec![("401 No".into(), json!({"message": "Bad credentials"}))]);
    project
        .etio(&["origin", "HEAD", "--github=team/parser", "--github-api", &address])
        .says(1, "401: Bad credentials");
}

#[test]
fn a_number_that_github_does_not_know_ends_no_batch() {
    let project = Project::parser();
    let cause = project.plant();
    project.mend("Mend");
    let answers = [
        ("200 OK", json!({"full_name": "team/parser"})),
        ("404 No", json!({})),
        ("200 OK", json!([])),
    ];
    let (address, _requests) =
        serve(|_| answers.map(|(head, body)| (head.to_owned(), body)).into());
    let words = [
        "origin",
        "#9",
        "HEAD",
        "--format=jsonl",
        "--github=team/parser",
        "--github-api",
        &address,
    ];
    assert_eq!(
        lines(&project.etio(&words).says(3, "no pull request #9").out)[1]["inducing"][0],
        cause
    );
}
