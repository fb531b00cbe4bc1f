//! `etio origin --github`, against a mock of the API on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use super::*;

/// Gives each answer in turn, as a status with headers and a body. Tells the requests that it got.
/// For an empty status it drops the connection.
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
            if head.is_empty() {
                continue;
            }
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
fn github_is_asked_with_paging_retries_and_a_cache_and_forks_do_not_count() {
    let project = Project::parser();
    let commits = [project.note("Prepare"), project.plant()];
    project.fix("Repair");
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
        Ran::of(etio.env("GH_ENTERPRISE_TOKEN", "secret"))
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
    project.fix("Repair");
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
    project.fix("Repair");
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

fn fixed_parser() -> Project {
    let project = Project::parser();
    project.plant();
    project.fix("Fix the padding");
    project
}

fn ok(body: Value) -> (String, Value) {
    ("200 OK".to_owned(), body)
}

fn repository() -> (String, Value) {
    ok(json!({"full_name": "team/parser"}))
}

fn asking(project: &Project, address: &str) -> std::process::Command {
    let words = ["origin", "HEAD", "--format=jsonl", "--github=team/parser", "--github-api"];
    project.etio_command(&[&words[..], &[address]].concat())
}

/// For each request, whether it came with a token.
fn had_tokens(requests: &Receiver<String>) -> Vec<bool> {
    requests.try_iter().map(|request| request.to_lowercase().contains("authorization")).collect()
}

#[test]
fn the_remotes_own_host_is_asked_and_gets_no_token_of_another() {
    let project = fixed_parser();
    let (address, requests) = serve(|_| vec![repository(), ok(json!([]))]);
    project.git(&["config", &format!("url.{address}/.insteadOf"), "company:"]);
    project.git(&["remote", "add", "origin", "company:team/parser.git"]);
    let mut etio = project.etio_command(&["origin", "HEAD", "--github"]);
    etio.envs(["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN"].map(|name| (name, "secret")));
    Ran::of(&mut etio).succeeded();
    let first = requests.recv().unwrap();
    assert!(first.starts_with("GET /api/v3/repos/team/parser?") && !first.contains("secret"));
    assert_eq!(had_tokens(&requests), [false]);
}

#[test]
fn the_token_follows_no_redirect_and_no_link_to_another_server() {
    let project = fixed_parser();
    let (other, other_requests) = serve(|_| vec![repository(), ok(json!([]))]);
    let (address, requests) = serve(|_| {
        vec![
            ("301 Moved\r\nlocation: /repositories/5".into(), json!({})),
            (format!("302 Found\r\nlocation: {other}/repositories/5"), json!({})),
            (format!("200 OK\r\nlink: <{other}/second>; rel=\"next\""), json!([])),
        ]
    });
    Ran::of(asking(&project, &address).env("GH_ENTERPRISE_TOKEN", "secret")).succeeded();
    assert_eq!(had_tokens(&requests), [true; 3]);
    assert_eq!(had_tokens(&other_requests), [false; 2]);
}

#[test]
fn the_issue_that_a_fix_names_is_read_and_a_refusal_of_that_is_only_a_warning() {
    let (project, cause) = Project::caused_elsewhere();
    project.dated("Fix #7 (#8)");
    let refusal = ("403 No".to_owned(), json!({"message": "Resource not accessible"}));
    let issue = ok(json!({"number": 7, "title": "Crash", "body": messages::REPORT}));
    for (answer, is_read) in [(refusal, false), (issue, true)] {
        let no_pulls = std::iter::repeat_n(ok(json!([])), 3);
        let (address, requests) =
            serve(|_| [repository(), answer].into_iter().chain(no_pulls).collect());
        let origin = Ran::of(&mut asking(&project, &address)).json();
        assert_eq!(!messages::reasons_against(&origin, &cause).is_empty(), is_read);
        let for_issues = Vec::from_iter(requests.try_iter().filter(|it| it.contains("/issues/")));
        assert!(for_issues.len() == 1 && for_issues[0].contains("/issues/7"), "{for_issues:?}");
    }
}

#[test]
fn a_dropped_connection_is_tried_again() {
    let (address, _requests) =
        serve(|_| vec![(String::new(), json!({})), repository(), ok(json!([]))]);
    Ran::of(&mut asking(&fixed_parser(), &address)).succeeded();
}

#[test]
fn a_pull_request_that_github_cuts_short_gets_a_warning() {
    let project = fixed_parser();
    for (listed, total, is_cut) in [(249, None, false), (250, Some(250), false), (250, None, true)]
    {
        let base = json!({"repo": {"full_name": "team/parser"}});
        let pull = json!({"number": 3, "merged_at": "2024", "commits": total, "base": base});
        let commit = |n| json!({"sha": format!("{n:040}"), "commit": {"message": "Step"}});
        let commits = (0..listed).map(commit).collect();
        let (address, _requests) = serve(|_| vec![repository(), ok(json!([pull])), ok(commits)]);
        let cache = tempfile::tempdir().unwrap();
        let origin = Ran::of(asking(&project, &address).env("XDG_CACHE_HOME", cache.path())).json();
        let warnings = origin["warnings"].to_string();
        assert_eq!(warnings.contains("first 250 commits of pull request #3"), is_cut, "{warnings}");
    }
}

#[test]
fn a_companys_certificate_is_trusted_once_the_system_has_it() {
    let project = fixed_parser();
    let create = "req -x509 -newkey rsa:2048 -nodes -subj /CN=mock -keyout ../key.pem \
                  -out ../certificate.pem -addext subjectAltName=IP:127.0.0.1 \
                  -addext basicConstraints=CA:FALSE";
    Ran::of(project.command("openssl").args(create.split(' '))).succeeded();
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/etio/fixtures/github_over_tls.py");
    let mut python = project.command("python");
    python.args([program, "../certificate.pem", "../key.pem"]);
    python.stderr(Stdio::null());
    let mut server = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let mut etio = asking(&project, &format!("https://127.0.0.1:{port}"));
    Ran::of(&mut etio).says(1, "certificate");
    Ran::of(etio.env("SSL_CERT_FILE", "../certificate.pem")).succeeded();
    // This closes its input, at which it ends.
    server.wait().unwrap();
}
