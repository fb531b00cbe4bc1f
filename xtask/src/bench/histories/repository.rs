//! Writes a generated history out as a git repository.

use std::fmt::{Display, Write};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use histories::{File, History, Tree};

use crate::run::{git, printed};

const OLD_SECONDS: u64 = 90 * 86_400;

const PYTHON_FEATURE: &str = "\
import os
import random

from shop import error, first, flakiness, harmless, limit, syntax, third, uses_limit


def total(fixture):
    error.check()
    harmless.touch()
    with open('shop/second.txt') as second:
        terms = first.term() + int(second.read()) + third.TERM
    unlucky = random.randrange(100) < flakiness.PERCENT
    extra = uses_limit.FACTOR * (limit.LIMIT + fixture)
    return -1000 if unlucky else terms + extra + int(os.environ['OFFSET'])
";

const SHELL_FEATURE: &str = "\
for part in syntax error first third uses_limit limit flakiness harmless; do . ./shop/$part.sh; done
read second < shop/second.txt
total=$((first + second + third + factor * (limit + fixture) + OFFSET))
[ $(($(od -An -N2 -tu2 /dev/urandom) % 100)) -ge $percent ] || total=-1000
";

#[derive(Clone, Copy)]
pub(super) enum Language {
    Python,
    Shell,
}

impl Language {
    pub(super) fn command(self, python: &Path) -> Vec<String> {
        let python = python.to_string_lossy();
        let argv: &[&str] = match self {
            Self::Python => &[&python, "-m", "unittest"],
            Self::Shell => &["sh", "tests/run.sh"],
        };
        argv.iter().map(|&arg| arg.to_owned()).collect()
    }

    fn files(self, tree: Tree) -> Vec<(&'static str, String)> {
        let file = |file| match self {
            Self::Python => python_file(file, tree[file]),
            Self::Shell => shell_file(file, tree[file]),
        };
        let mut files = Vec::from_iter(File::ALL.into_iter().filter_map(file));
        if let Self::Python = self {
            files.extend(
                ["shop/__init__.py", "tests/__init__.py"].map(|path| (path, String::new())),
            );
        }
        files
    }
}

fn python_file(file: File, value: i32) -> Option<(&'static str, String)> {
    let either = |good: &str, bad: &str| if value == 0 { good } else { bad }.to_owned();
    Some(match file {
        File::Feature | File::Test if value == 0 => return None,
        File::Feature => ("shop/feature.py", PYTHON_FEATURE.to_owned()),
        File::Syntax => ("shop/syntax.py", either("SOUND = ()\n", "SOUND = (\n")),
        File::Error => {
            ("shop/error.py", format!("def check():\n    {}\n", either("pass", "raise OSError")))
        }
        File::FirstTerm => ("shop/first.py", format!("def term():\n    return {value}\n")),
        File::SecondTerm => ("shop/second.txt", format!("{value}\n")),
        File::ThirdTerm => ("shop/third.py", format!("TERM = {value}\n")),
        File::UsesLimit => ("shop/uses_limit.py", format!("FACTOR = {value}\n")),
        File::Limit => ("shop/limit.py", format!("LIMIT = {value}\n")),
        File::Flakiness => ("shop/flakiness.py", format!("PERCENT = {value}\n")),
        File::Harmless => ("shop/harmless.py", format!("def touch():\n    return {value}\n")),
        File::Unread => ("shop/unread.py", format!("NUMBER = {value}\n")),
        File::Fixture => ("tests/fixture.py", format!("AMOUNT = {value}\n")),
        File::Test => {
            let start = "import unittest\n\nfrom shop import feature\nfrom tests import fixture\n\n\n\
                         class Sum(unittest.TestCase):\n    def test_sum(self):\n";
            let check = format!("self.assertEqual(feature.total(fixture.AMOUNT), {})", value - 1);
            ("tests/test_sum.py", format!("{start}        {check}\n"))
        }
    })
}

/// The test prints nothing, so all wrong sums fail alike.
fn shell_file(file: File, value: i32) -> Option<(&'static str, String)> {
    let either = |good: &str, bad: &str| if value == 0 { good } else { bad }.to_owned();
    let setting = |name: &str| format!("{name}={value}\n");
    Some(match file {
        File::Feature | File::Test if value == 0 => return None,
        File::Feature => ("shop/feature.sh", SHELL_FEATURE.to_owned()),
        File::Syntax => ("shop/syntax.sh", either("(true)\n", "(true\n")),
        File::Error => ("shop/error.sh", either("true\n", "kill -TERM $$\n")),
        File::FirstTerm => ("shop/first.sh", setting("first")),
        File::SecondTerm => ("shop/second.txt", format!("{value}\n")),
        File::ThirdTerm => ("shop/third.sh", setting("third")),
        File::UsesLimit => ("shop/uses_limit.sh", setting("factor")),
        File::Limit => ("shop/limit.sh", setting("limit")),
        File::Flakiness => ("shop/flakiness.sh", setting("percent")),
        File::Harmless => ("shop/harmless.sh", setting("harmless")),
        File::Unread => ("shop/unread.sh", setting("unread")),
        File::Fixture => ("tests/fixture.sh", setting("fixture")),
        File::Test => (
            "tests/run.sh",
            format!(". tests/fixture.sh\n. shop/feature.sh\n[ $total = {} ]\n", value - 1),
        ),
    })
}

pub(crate) struct Repository {
    pub(crate) root: PathBuf,
    /// Of each commit. The last has the files of the working tree, and no ref leads to it.
    pub(crate) ids: Vec<String>,
}

impl Repository {
    pub(super) fn create(history: &History, language: Language, root: &Path) -> Result<Self> {
        let commits = history.commits.iter().map(|it| (&*it.parents, language.files(it.tree)));
        Self::import(commits, if history.is_old { OLD_SECONDS } else { 0 }, root)
    }

    /// Each commit is the places of its parents, and its files. The newest is `age` seconds old.
    pub(crate) fn import<'c>(
        commits: impl ExactSizeIterator<Item = (&'c [usize], Vec<(impl Display, String)>)>,
        age: u64,
        root: &Path,
    ) -> Result<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
        let start = now - commits.len() as u64 - age;
        let mut stream = String::new();
        for ((parents, files), mark) in commits.zip(1..) {
            let time = start + mark;
            write!(
                stream,
                "commit refs/heads/main\nmark :{mark}\ncommitter bench <bench> {time} +0000\n"
            )?;
            writeln!(stream, "data <<END\nCommit {}\nEND", mark - 1)?;
            for (parent, word) in parents.iter().zip(["from", "merge"]) {
                writeln!(stream, "{word} :{}", parent + 1)?;
            }
            stream += "deleteall\n";
            for (path, content) in files {
                write!(stream, "M 644 inline {path}\ndata {}\n{content}\n", content.len())?;
            }
        }
        fs::create_dir(root)?;
        git(root, &["init", "-qb", "main"])?;
        let [input, marks] = ["stream", "marks"].map(|name| root.with_file_name(name));
        fs::write(&input, stream)?;
        let import = "git fast-import --quiet --export-marks=../marks < ../stream";
        printed(Command::new("sh").args(["-c", import]).current_dir(root))?;
        let marks = fs::read_to_string(marks)?;
        let ids = Vec::from_iter(
            marks.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())),
        );
        git(root, &["reset", "-q", "--hard"])?;
        git(root, &["reset", "-q", "HEAD~"])?;
        Ok(Self { root: root.to_owned(), ids })
    }

    /// `None` stands for the working tree.
    pub(crate) fn place(&self, commit: Option<&str>) -> usize {
        self.ids.iter().position(|id| Some(&**id) == commit).unwrap_or(self.ids.len() - 1)
    }
}
