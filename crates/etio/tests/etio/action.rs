//! The scripts of the GitHub Action against a mock on loopback, and the recipes of the manual.

use std::process::Command;

use serde_json::{Value, json};

use crate::project::*;

const MOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/etio/fixtures/github_for_action.py");

impl Project {
    /// A shell script as a step of a job. `$action` is the directory of the action's scripts.
    fn step(&self, script: &str) -> Command {
        let home = self.root.parent().unwrap();
        self.write("../output", "");
        let mut command = self.command("python");
        command
            .args([MOCK, "..", "bash", "-ec", script])
            .env("action", format!("{WORKSPACE}/action"));
        command.env("RUNNER_TEMP", home.join("tmp")).env("GITHUB_OUTPUT", home.join("output"));
        command
            .env("GITHUB_STEP_SUMMARY", home.join("summary"))
            .env("GITHUB_ACTION_PATH", WORKSPACE);
        command.envs([
            ("GITHUB_REPOSITORY", "team/shop"),
            ("GITHUB_RUN_ID", "5"),
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("ETIO_ACTION_BASE", ""),
            ("ETIO_ACTION_BINARY", env!("CARGO_BIN_EXE_etio")),
            ("ETIO_ACTION_BUDGET", "10m"),
            ("ETIO_ACTION_COMMAND", "python -m 'unittest' $UNSET # all\n"),
            ("ETIO_ACTION_DEPTH", "2000"),
            ("ETIO_ACTION_JUNIT", ""),
            ("ETIO_ACTION_NAME", "test-0"),
            ("ETIO_ACTION_OPTIONS", ""),
            ("ETIO_ACTION_PULL_REQUEST", "7"),
            ("ETIO_ACTION_STATUS", "failure"),
        ]);
        command
    }

    fn output(&self, name: &str) -> String {
        let outputs = self.read("../output");
        let value = outputs.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_default().to_owned()
    }

    fn uploaded_sarif(&self) -> (Value, Value) {
        let text = self.read(&format!("{}/why.sarif", self.output("directory")));
        let log: Value = serde_json::from_str(&text).unwrap();
        (log["runs"][0]["automationDetails"]["id"].clone(), self.valid_sarif(&text))
    }
}

#[test]
fn a_red_build_in_a_shallow_clone_gets_its_answer_although_its_base_is_red_too() {
    let project = Project::shop();
    let culprit = project.chores(2).write("shop/cart.py", BAD).commit("::error::Add only two");
    let base = project.chores(2).head();
    project.chores(2).sh("git clone -q --bare . ../repository.git");
    let job = r#"
        git clone -q --depth 1 "file://$PWD/../repository.git" ../checkout && cd ../checkout
        git remote set-url origin "$GITHUB_SERVER_URL/repository.git"
        git config "http.$GITHUB_SERVER_URL/.extraheader" "AUTHORIZATION: basic left-by-checkout"
        ETIO_ACTION_TOKEN=the-token "$action/prepare.sh"
        "$action/explain.sh""#;
    let log = Ran::of(project.step(job).env("ETIO_ACTION_BASE", base)).succeeded();

    assert_eq!([project.output("verdict"), project.output("commit")], ["confirmed", &culprit]);
    assert!(project.read("../summary").starts_with("## Broken by"));
    assert!(project.read(&format!("{}/why.html", project.output("directory"))).contains(&culprit));
    let marker = log.lines().find_map(|line| line.strip_prefix("::stop-commands::")).unwrap();
    let (quoted, commands) = log.split_once(&format!("\n::{marker}::\n")).unwrap();
    assert!(quoted.contains("Broken by"), "{log}");
    assert!(commands.starts_with("::error file=shop/cart.py,line=2,"), "{log}");
    assert!(!project.read("../checkout/.git/config").contains("x-access-token"));
    let (category, alerts) = project.uploaded_sarif();
    assert_eq!(alerts[0]["ruleId"], "culprit");

    Ran::of(project.step(r#""$action/explain.sh""#).env("ETIO_ACTION_STATUS", "success"))
        .succeeded();
    assert_eq!(project.uploaded_sarif(), (category, json!([])));
}

#[test]
fn a_command_may_be_a_script_and_a_mistake_fails_the_step() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let mut step = project.step(r#""$action/explain.sh""#);
    Ran::of(step.env("ETIO_ACTION_COMMAND", "true && python -m unittest")).succeeded();
    assert_eq!(project.output("commit"), culprit);
    let ran = Ran::of(step.env("ETIO_ACTION_OPTIONS", "--no-such-option"));
    assert!(
        ran.out.ends_with("::error::etio found no answer; its message is above\n"),
        "{}",
        ran.out
    );
}

#[test]
fn one_comment_is_kept_up_to_date_and_a_fork_only_gets_a_warning() {
    let project = Project::on("3.12");
    let imitation =
        |id| json!({"id": id, "user": {"type": "User"}, "body": "<!-- etio test-0 -->"});
    let others = Vec::from_iter((0..100).map(imitation));
    project.write("../comments.json", json!(others).to_string());
    let comment = |token: &str, dir: &str| {
        let mut step = project.step(r#""$action/comment.sh""#);
        let log = Ran::of(step.env("ETIO_ACTION_TOKEN", token).env("ETIO_ACTION_DIRECTORY", dir));
        let comments: Vec<Value> = serde_json::from_str(&project.read("../comments.json")).unwrap();
        assert_eq!(comments[..100], others);
        let own =
            comments[100..].iter().map(|it| it["body"].as_str().unwrap().lines().nth(1).unwrap());
        (log.succeeded(), Vec::from_iter(own).join(" and "))
    };
    project.write("first/why.md", "## One").write("second/why.md", "## \"Two\" $(exit 1)");
    assert_eq!(comment("the-token", "green").1, "");
    let (log, comments) = comment("read-only", "first");
    assert!(log.starts_with("::warning::") && comments.is_empty(), "{log}");
    assert_eq!(comment("the-token", "first").1, "## One");
    assert_eq!(comment("the-token", "second").1, "## \"Two\" $(exit 1)");
    assert_eq!(comment("the-token", "green").1, "The tests pass again.");
}

#[test]
fn the_binary_comes_from_the_release_if_its_checksum_fits_and_else_from_the_source() {
    let project = Project::on("3.12");
    project.sh(
        "name=etio-x86_64-unknown-linux-gnu; mkdir $name ../releases; echo released > $name/etio
        tar -czf ../releases/$name.tar.gz $name; cd ../releases
        sha256sum $name.tar.gz > $name.tar.gz.sha256",
    );
    project.write("bin/cargo", "#!/bin/sh\necho cargo \"$@\"\n").sh("chmod +x bin/cargo");
    let install = |tag: &str| {
        let script = r#"
            "$action/version.sh"
            output() { sed -n "s/^$1=//p" "$GITHUB_OUTPUT"; }
            PATH=$PWD/bin:$PATH ETIO_ACTION_ARCHIVE=$(output archive) ETIO_ACTION_DIRECTORY=$(output directory) \
                "$action/install.sh""#;
        let mut step = project.step(script);
        Ran::of(step.env("ETIO_ACTION_REPOSITORY", "team/etio").env("ETIO_ACTION_REF", tag))
    };
    install("v1").succeeded();
    assert_eq!(project.read(&format!("{}/bin/etio", project.output("directory"))), "released\n");
    assert!(install("main").succeeded().contains("cargo install --locked"));
    assert_eq!(project.output("built"), "true");
    project.sh("echo >> ../releases/etio-x86_64-unknown-linux-gnu.tar.gz");
    install("v1").says(1, "did NOT match");
}

#[test]
fn only_a_runner_that_is_thrown_away_has_its_settings_changed() {
    let project = Project::shop();
    project
        .write("bin/sysctl", "#!/bin/sh\necho 1\n")
        .write("bin/sudo", "#!/bin/sh\necho sudo \"$@\"\n");
    project.sh("chmod +x bin/*");
    let prepare = |environment: &str| {
        let mut step = project.step(r#"PATH=$PWD/bin:$PATH "$action/prepare.sh""#);
        Ran::of(step.env("RUNNER_ENVIRONMENT", environment)).succeeded()
    };
    assert!(prepare("github-hosted").ends_with("unprivileged_userns=0\n"));
    assert_eq!(prepare("self-hosted"), "");
}

#[test]
fn the_action_and_the_jobs_in_the_manual_are_valid() {
    let project = Project::shop();
    let page = include_str!("../../../../docs/actions.md");
    let blocks = page.split("```yaml\n").skip(1).map(|it| it.split("```").next().unwrap());
    let [_, github, gitlab] = Vec::from_iter(blocks)[..] else { panic!("three blocks of YAML") };
    // actionlint checks the inputs of an action only if that is in the same repository.
    project.write(".github/workflows/test.yml", github.replace("OWNER/etio@TAG", "./"));
    project.sh(&format!("cp -R '{WORKSPACE}/action.yml' '{WORKSPACE}/.github' ."));
    project.check("conda/bin/actionlint", &[]);
    project.check(
        "bin/check-jsonschema",
        &["--builtin-schema", "vendor.github-actions", "action.yml"],
    );
    let words = ["--builtin-schema", "vendor.gitlab-ci", "gitlab.yml"];
    project.write("gitlab.yml", gitlab).check("bin/check-jsonschema", &words);
    for script in ["comment", "explain", "install", "prepare", "version"] {
        project.check("conda/bin/shellcheck", &[&format!("{WORKSPACE}/action/{script}.sh")]);
    }
}

#[test]
fn gitlab_gets_the_hunk_as_a_finding_of_code_quality() {
    let project = Project::shop();
    project.break_cart();
    let report = project.shown(&[&["why", "--"][..], &UNITTEST].concat(), "gitlab");
    let findings: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(findings[0]["location"], json!({"path": "shop/cart.py", "lines": {"begin": 2}}));
    assert!(findings[0]["fingerprint"].is_string() && findings[0]["severity"] == "critical");
}
