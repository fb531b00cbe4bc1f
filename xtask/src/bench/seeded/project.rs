//! A project to hide faults in, as its file of settings describes it.
//!
//! ```toml
//! repository = "clones/shop"
//! since = "2019-01-01"
//! sources = '^src/'
//! tests = ["tests"]
//! test_files = '^tests/test_\w+\.py$'
//! command = ["python", "-m", "pytest", "{file}"]
//! environment = { PYTHONPATH = "src" }
//! listing = ["--verbose"]
//! passed = '^(\S+::.*) PASSED'
//! failed = '^(\S+::.*) FAILED'
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use regex::Regex;
use serde::{Deserialize, Deserializer};

use crate::run::timed;

/// A fault may make a test hang.
const TIME_LIMIT: &str = "15s";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Project {
    /// The stem of the file.
    #[serde(skip)]
    pub(super) name: String,
    /// A clone, from the directory of the file. The cases borrow its objects.
    pub(super) repository: PathBuf,
    /// The date of the oldest commit that the installed tools can test.
    pub(super) since: String,
    /// Matches the paths of product code.
    #[serde(deserialize_with = "regex")]
    pub(super) sources: Regex,
    /// The directories of test code.
    pub(super) tests: Vec<String>,
    /// Matches the paths of the quick files of tests.
    #[serde(deserialize_with = "regex")]
    pub(super) test_files: Regex,
    /// `{file}` stands for the path of a file of tests, and `{stem}` for its bare name.
    command: Vec<String>,
    #[serde(default)]
    pub(super) environment: BTreeMap<String, String>,
    /// Further arguments, with which the command prints a line for each test.
    #[serde(default)]
    listing: Vec<String>,
    /// Matches such a line. Its group is the test's name.
    #[serde(deserialize_with = "regex")]
    passed: Regex,
    #[serde(deserialize_with = "regex")]
    failed: Regex,
}

/// The names of the tests, by the runner's own output. A run that was cut off has none.
#[derive(Default)]
pub(super) struct Results {
    pub(super) passed: BTreeSet<String>,
    pub(super) failed: BTreeSet<String>,
    pub(super) is_success: bool,
}

impl Project {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let context = || path.display().to_string();
        let text = fs::read_to_string(path).with_context(context)?;
        let mut project: Self = toml::from_str(&text).with_context(context)?;
        project.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        project.repository = path.with_file_name(&project.repository);
        Ok(project)
    }

    pub(super) fn command(&self, test_file: &str) -> Vec<String> {
        let fill =
            |word: &String| word.replace("{file}", test_file).replace("{stem}", stem(test_file));
        self.command.iter().map(fill).collect()
    }

    pub(super) fn run(&self, test_file: &str, dir: &Path) -> Result<Results> {
        let mut command = Command::new("timeout");
        command.args(["--signal=KILL", TIME_LIMIT]).args(self.command(test_file));
        command.args(&self.listing).envs(&self.environment).current_dir(dir);
        let (output, _) = timed(&mut command)?;
        if output.status.code().is_none_or(|code| code == 128 + 9) {
            return Ok(Results::default());
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let names = |pattern: &Regex| {
            let name = |line| Some(pattern.captures(line)?.get(1)?.as_str().to_owned());
            text.lines().filter_map(name).collect()
        };
        let is_success = output.status.success();
        Ok(Results { passed: names(&self.passed), failed: names(&self.failed), is_success })
    }
}

/// The name of a file without its directory and its extensions.
pub(super) fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}

fn regex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}
