//! `etio why` where a plain bisection is wrong or stuck.

mod dependencies;
mod environment;
mod flaky;
mod order;
mod slow;
mod stale;
mod wrappers;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::project::{Project, Ran, script};

const PACKAGING: &str = "\
[project]
name = 'shop'
version = '1'
description = ''
requires-python = '>=3.12'

[build-system]
requires = ['flit_core']
build-backend = 'flit_core.buildapi'
";

impl Project {
    /// The shop as a package under `src`, which only an install makes importable.
    fn packaged() -> Self {
        let project = Self::shop();
        project.sh("mkdir src; git mv shop src");
        project
            .write(".gitignore", ".tox\n.nox\n.venv\n*.lock\n")
            .write("pyproject.toml", PACKAGING);
        project.commit("Package");
        project
    }

    /// Puts tox, nox, uv and Poetry on PATH, and lets them install only local wheels.
    fn with_wrappers<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let tools = script("wrappers-env", &[]);
        let wheels = Path::new(&tools).join("wheels");
        // uv looks for an interpreter that is no environment's.
        let base = Path::new(&tools).join("bin/python").canonicalize().unwrap().with_file_name("");
        let path = format!("{tools}/bin:{}:{}", base.display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("PIP_FIND_LINKS", &wheels).env("UV_FIND_LINKS", &wheels);
        command.envs([("PIP_NO_INDEX", "1"), ("UV_OFFLINE", "1"), ("PIP_NO_COMPILE", "0")])
    }

    #[track_caller]
    fn sh_with_wrappers(&self, script: &str) -> String {
        Ran::of(self.with_wrappers(&mut self.command("sh")).args(["-ec", script])).succeeded()
    }

    /// What `git bisect run` blames, from the first commit on.
    fn bisected(&self, test: &str) -> Option<String> {
        let first = self.git(&["rev-list", "--max-parents=0", "HEAD"]);
        self.git(&["bisect", "start", "HEAD", &first]);
        let ran = Ran::of(self.command("git").args(["bisect", "run", "sh", "-c", test]));
        let blamed = self.git(&["rev-parse", "refs/bisect/bad"]);
        self.git(&["bisect", "reset"]);
        ran.out.contains("is the first bad commit").then_some(blamed)
    }

    #[track_caller]
    fn assert_bisection_misses(&self, test: &str, culprit: &str) {
        assert_ne!(self.bisected(test).as_deref(), Some(culprit));
    }

    /// Lets the tests count their runs in `$HOME/runs`, which the sandbox would otherwise reset.
    pub(crate) fn with_marks(&self) -> &Self {
        self.write("../runs", "").write("etio.toml", "[why]\nallow-write = ['../runs']\n")
    }

    /// How often the tests have written a mark to `$HOME/runs`.
    pub(crate) fn marks(&self) -> usize {
        std::fs::read(self.home.path().join("runs")).map_or(0, |marks| marks.len())
    }
}

#[test]
fn the_plain_bisection_of_these_tests_finds_a_plain_culprit() {
    let project = Project::shop();
    let culprit = project.chores(2).break_cart();
    assert_eq!(project.chores(2).bisected("python -m unittest"), Some(culprit));
}

/// Each package as its name, its old and new version, and its first bad release if confirmed.
fn differences(cause: &Value) -> Vec<String> {
    let show = |it: &Value| {
        let [name, was, is, bad] =
            ["name", "was", "is", "first_bad"].map(|key| it[key].as_str().unwrap_or("?"));
        let end = if it["is_confirmed"] == true {
            format!(", confirmed from {bad}")
        } else {
            String::new()
        };
        format!("{name} {was} {is}{end}")
    };
    cause["differences"].as_array().unwrap().iter().map(show).collect()
}
