//! Real releases that broke their users, from the registries themselves.

use std::process::Command;

use serde_json::Value;

use super::differences;
use crate::project::*;

/// A client needs those with such names to reach its registry from this machine.
const NETWORK_WORDS: [&str; 7] = ["CERT", "CA_", "CAINFO", "PROXY", "INDEX", "REGISTRY", "SSL"];

fn online(command: &mut Command) -> &mut Command {
    let is_needed = |name: &str| NETWORK_WORDS.iter().any(|it| name.to_uppercase().contains(it));
    command.envs(std::env::vars().filter(|(name, _)| is_needed(name)))
}

impl Project {
    /// One whose commits were all made on that day.
    fn of_day(day: &str, files: &[(&str, &str)]) -> Self {
        let project = Self::on("3.12");
        project.git(&["init", "-qb", "main"]);
        project.write(".gitignore", ".venv\nnode_modules\ntarget\n");
        for (path, text) in files {
            project.write(path, text).commit_on(day, &format!("Add {path}"));
        }
        project
    }

    fn commit_on(&self, day: &str, message: &str) -> String {
        self.sh(&format!("git add -A; GIT_COMMITTER_DATE={day}T12:00Z git commit -qm '{message}'"));
        self.head()
    }

    fn sh_online(&self, script: &str) {
        Ran::of(online(&mut self.command("sh")).args(["-ec", script])).succeeded();
    }

    fn why_online(&self, options: &[&str], runner: &[&str]) -> Value {
        only_cause(online(&mut self.why_command(options, runner)))
    }
}

const IN_VENV: [&str; 3] = [".venv/bin/python", "-m", "unittest"];

/// Release 22.0 of `packaging` refuses versions such as `nightly`, and no longer needs `pyparsing`.
fn project_with_packaging() -> Project {
    let code = "import six\nfrom packaging import version\n\
                def newest(names):\n    return max(names, key=version.parse)\n\
                def text(name):\n    return six.ensure_str(name)\n";
    let test = "import unittest, tags\nclass T(unittest.TestCase):\n    \
                def test_text(self): self.assertEqual(tags.text(b'1'), '1')\n    \
                def test_newest(self): self.assertEqual(tags.newest(['nightly', '1']), '1')\n";
    Project::of_day("2021-06-01", &[("tags.py", code), ("test_tags.py", test)])
}

#[test]
fn pip_finds_the_release_from_a_red_test_alone() {
    let project = project_with_packaging();
    project.sh_online("python -m venv .venv; .venv/bin/pip install -q packaging==23.1 six==1.16.0");
    let before = files(&project.root.join(".venv/lib"));
    let cause = project.why_online(&["--dependencies"], &IN_VENV);
    assert_eq!(differences(&cause), ["packaging 20.9 23.1, confirmed from 22.0"], "{cause:#}");
    assert_eq!(cause["pin_command"], ".venv/bin/python -m pip install packaging==21.3");
    assert!(files(&project.root.join(".venv/lib")) == before);
}

#[test]
fn uv_finds_the_release_and_without_a_registry_the_package_is_a_suspect() {
    let project = project_with_packaging();
    let uv = format!("{}/bin", script("wrappers-env", &[]));
    project
        .sh_online(&format!("{uv}/uv venv -q; {uv}/uv pip install -q packaging==23.1 six==1.16.0"));
    let why = |options: &[&str]| {
        let mut why = project.etio_command(&[&["why"], options, &["--"], &IN_VENV].concat());
        online(&mut why).env("PATH", format!("{uv}:{}", std::env::var("PATH").unwrap()));
        why
    };
    let before = files(&project.root.join(".venv/lib"));
    let text = Ran::of(&mut why(&["--dependencies"])).succeeded();
    let answer = "Broken by packaging 22.0.\nConfirmed: the test passes with 21.3. You have 23.1.\n\
                  Next, pin the version: uv pip install packaging==21.3\n";
    assert!(text.contains(answer), "{text}");
    assert!(files(&project.root.join(".venv/lib")) == before);

    let cause = only_cause(&mut why(&["--format=json"]));
    assert_notes(&cause, "environment", "With --dependencies");
    assert_eq!(differences(&cause)[0], "packaging ? 23.1");

    // A registry that hangs up on each client.
    let registry = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = registry.local_addr().unwrap();
    std::thread::spawn(move || registry.incoming().for_each(drop));
    let mut offline = why(&["--format=json", "--dependencies"]);
    let cause = only_cause(offline.env("UV_DEFAULT_INDEX", format!("http://{closed}/simple")));
    assert_notes(&cause, "environment", "the registry cannot be reached");
    assert_eq!(differences(&cause)[0], "packaging ? 23.1");
}

/// Release 4.0.0 of js-yaml lost `safeLoad`, and has other dependencies.
#[test]
fn npm_finds_the_release_and_the_commit_that_locked_it() {
    let test = "require('node:test')('reads', () => require('./read').read('a: 1'));\n";
    let project = Project::of_day(
        "2020-06-01",
        &[
            ("package.json", r#"{"dependencies": {"js-yaml": ">=3", "ms": ">=2"}}"#),
            (
                "read.js",
                "const yaml = require('js-yaml');\nexports.read = (it) => yaml.safeLoad(it);\n",
            ),
            ("read.test.js", test),
        ],
    );
    project.sh_online("npm install --silent --before=2020-06-01");
    project.commit_on("2020-06-02", "Lock");
    project.sh_online(
        "rm -r node_modules package-lock.json; npm install --silent --before=2021-06-01",
    );
    let culprit = project.commit_on("2021-06-01", "Update all");
    let before = files(&project.root.join("node_modules"));
    let cause = project.why_online(&["--dependencies"], &["node", "--test"]);
    assert_blames(&cause, &culprit);
    assert_eq!(differences(&cause), ["js-yaml 3.14.0 4.1.0, confirmed from 4.0.0"]);
    assert!(files(&project.root.join("node_modules")) == before);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

/// Release 1.3.0 of shlex prefers single quotes.
#[test]
fn cargo_finds_the_release_as_of_the_day_of_the_commit() {
    let manifest = "[package]\nname = 'jobs'\nversion = '0.1.0'\nedition = '2021'\n\
                    [dependencies]\nshlex = '1'\n[workspace]\n";
    let test = "#[test]\n#[allow(deprecated)]\n\
                fn quotes() { assert_eq!(shlex::quote(\"a b\"), \"\\\"a b\\\"\"); }\n";
    let project = Project::of_day(
        "2023-10-01",
        &[(".git/info/exclude", "Cargo.lock"), ("Cargo.toml", manifest), ("src/lib.rs", test)],
    );
    project.sh_online("cargo update -q; cargo update -q shlex --precise 1.3.0; cargo fetch -q");
    let before = project.read("Cargo.lock");
    let cause = project.why_online(&["--dependencies"], &["cargo", "test", "--lib"]);
    assert_eq!(differences(&cause), ["shlex 1.2.0 1.3.0, confirmed from 1.3.0"], "{cause:#}");
    assert_eq!(cause["pin_command"], "cargo update shlex@1.3.0 --precise 1.2.1");
    assert_eq!(project.read("Cargo.lock"), before);
}
