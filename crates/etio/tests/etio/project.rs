//! The helpers of all tests: a small project in a temporary directory, and ways to run etio on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use etio_runs::Runs;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
pub(crate) const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");
pub(crate) const UNITTEST: [&str; 3] = ["python", "-m", "unittest"];
pub(crate) const PYTEST: [&str; 3] = ["pytest", "-p", "no:cacheprovider"];

pub(crate) const GOOD: &str = "def total(prices):\n    return sum(prices)\n";
pub(crate) const BAD: &str = "def total(prices):\n    return sum(prices[:2])\n";
pub(crate) const TESTS: &str = "\
import unittest
from shop import cart

class Cart(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(cart.total([]), 0)

    def test_three(self):
        self.assertEqual(cart.total([1, 2, 3]), 6)
";

/// Python that counts a run, for a project [with marks](Project::with_marks).
pub(crate) const MARK: &str =
    "import os\nprint(end='x', file=open(os.environ['HOME'] + '/runs', 'a'), flush=True)\n";

pub(crate) struct Project {
    pub(crate) root: PathBuf,
    /// The directory of the interpreter that comes first on PATH.
    pub(crate) bin: PathBuf,
    pub(crate) home: TempDir,
}

/// The exit status and the output of a command that has finished.
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

/// The `bin` directory of an environment with this Python and pytest. It is installed on first use.
pub(crate) fn python(version: &str) -> PathBuf {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _alone = INSTALLING.lock();
    Path::new(&script("python-env", &[version])).join("bin")
}

/// Whether this run is of the group `basic`, which must install nothing.
fn is_without_tools() -> bool {
    std::env::var_os("ETIO_TEST_WITHOUT_TOOLS").is_some()
}

/// Whether the sandbox uses Landlock, and so runs the tests in a copy at another path.
pub(crate) fn is_second_tier() -> bool {
    std::env::var_os("ETIO_SANDBOX").is_some_and(|tier| tier == "landlock")
}

/// What cargo knows of the workspace's own crates.
pub(crate) fn workspace_metadata() -> Value {
    let args = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    Ran::of(Command::new(env!("CARGO")).args(args).current_dir(WORKSPACE)).json()
}

/// Runs one of etio's own `scripts/`, and returns what it prints.
pub(crate) fn script(name: &str, arguments: &[&str]) -> String {
    assert!(!is_without_tools(), "this test needs {name}; give it another group in groups.txt");
    Ran::of(Command::new(Path::new(WORKSPACE).join("scripts").join(name)).args(arguments))
        .succeeded()
        .trim()
        .to_owned()
}

/// All files below a directory, with their content.
pub(crate) fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let of = |path: PathBuf| match fs::read(&path) {
        Ok(content) => BTreeMap::from([(path, content)]),
        Err(_) => files(&path),
    };
    fs::read_dir(dir).unwrap().flat_map(|entry| of(entry.unwrap().path())).collect()
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn succeeded(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.succeeded()).unwrap()
    }

    /// Asserts the exit status, and that standard error contains `text`.
    #[track_caller]
    pub(crate) fn says(self, status: i32, text: &str) -> Self {
        assert!(self.status == Some(status), "{:?}: {}{}", self.status, self.out, self.err);
        assert!(self.err.contains(text), "{}", self.err);
        self
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Project {
    /// An empty directory, without git.
    pub(crate) fn on(version: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().canonicalize().unwrap().join("the shop");
        fs::create_dir(&root).unwrap();
        fs::create_dir(home.path().join("tmp")).unwrap();
        let bin = if is_without_tools() { home.path().join("no-python") } else { python(version) };
        Self { root, bin, home }
    }

    /// A repository with one commit, where both of [`TESTS`] pass.
    pub(crate) fn shop() -> Self {
        Self::shop_with(&[])
    }

    pub(crate) fn shop_with(init_options: &[&str]) -> Self {
        let project = Self::on("3.12");
        project.git(&[&["init", "-qb", "main"], init_options].concat());
        project.write("shop/__init__.py", "").write("shop/cart.py", GOOD);
        project.write("tests/__init__.py", "").write("tests/test_cart.py", TESTS).commit("Open");
        project
    }

    /// The repository that the samples in `stored/` refer to, with those samples in its directory.
    pub(crate) fn stored() -> Self {
        let project = Self::on("3.12");
        for (path, content) in files(Path::new(STORED)) {
            project.write(path.file_name().unwrap(), content);
        }
        project.git(&["init", "-qb", "main"]);
        let history = fs::File::open(project.root.join("history.txt")).unwrap();
        Ran::of(project.command("git").args(["fast-import", "--quiet"]).stdin(history)).succeeded();
        project.git(&["checkout", "-qf"]);
        project
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    #[track_caller]
    pub(crate) fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        assert!(self.read(path).contains(old));
        self.write(path, self.read(path).replacen(old, new, 1))
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", self.bin.display(), std::env::var("PATH").unwrap());
        command.current_dir(&self.root).env_clear().env("PATH", path).env("HOME", self.home.path());
        command.env("TMPDIR", self.home.path().join("tmp")).env("PYTHONDONTWRITEBYTECODE", "1");
        // Each probe is compiled once for all tests. Cargo's proxy finds its toolchain by the home.
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        let rustup = std::env::home_dir().map(|home| home.join(".rustup").into());
        command.envs(std::env::var_os("RUSTUP_HOME").or(rustup).map(|it| ("RUSTUP_HOME", it)));
        command.envs(std::env::var_os("ETIO_SANDBOX").map(|tier| ("ETIO_SANDBOX", tier)));
        for name in ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"] {
            command.env(format!("GIT_{name}"), "tests");
        }
        command
    }

    #[track_caller]
    pub(crate) fn git(&self, args: &[&str]) -> String {
        Ran::of(self.command("git").args(args)).succeeded().trim().to_owned()
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        Ran::of(self.command("sh").args(["-ec", script])).succeeded()
    }

    pub(crate) fn commit(&self, message: &str) -> String {
        self.git(&["add", "-A"]);
        self.git(&["-c", "maintenance.auto=false", "commit", "-qm", message]);
        self.head()
    }

    pub(crate) fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    pub(crate) fn merge(&self, branch: &str, message: &str) -> String {
        self.git(&["merge", "-q", "--no-ff", branch, "-m", message]);
        self.head()
    }

    /// Adds commits that do not affect the tests.
    pub(crate) fn chores(&self, count: usize) -> &Self {
        for _ in 0..count {
            let before = self.head();
            self.write(format!("shop/chore_{before:.8}.py"), "").commit("Chore");
        }
        self
    }

    pub(crate) fn break_cart(&self) -> String {
        self.write("shop/cart.py", BAD).commit("Add up faster")
    }

    pub(crate) fn etio_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_etio"));
        command.args(args);
        command
    }

    pub(crate) fn etio(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.etio_command(args))
    }

    pub(crate) fn why_command(&self, options: &[&str], runner: &[&str]) -> Command {
        self.etio_command(&[&["why", "--format=json"], options, &["--"], runner].concat())
    }

    /// The lines of `etio why --format jsonl`.
    #[track_caller]
    pub(crate) fn events(&self, options: &[&str], runner: &[&str]) -> Vec<Value> {
        let options = [&["--format=jsonl", "--no-cache"], options].concat();
        let lines = Ran::of(&mut self.why_command(&options, runner)).succeeded();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The only cause that `etio why` finds under unittest.
    #[track_caller]
    pub(crate) fn why(&self, options: &[&str]) -> Value {
        only_cause(&mut self.why_command(options, &UNITTEST))
    }

    /// Runs `etio record`, and returns the recorded runs whatever its exit status.
    #[track_caller]
    pub(crate) fn record(&self, options: &[&str], runner: &[&str]) -> (Runs, Ran) {
        let ran = self.etio(&[&["record", "-o", "../runs"], options, &["--"], runner].concat());
        let file = fs::File::open(self.root.join("../runs")).expect(&ran.err);
        (etio_runs::read(file).unwrap().runs, ran)
    }
}

#[track_caller]
pub(crate) fn only_cause(command: &mut Command) -> Value {
    let answer = Ran::of(command).json();
    assert_eq!(answer["failures"].as_array().unwrap().len(), 1, "{answer:#}");
    answer["failures"][0].clone()
}

#[track_caller]
pub(crate) fn assert_blames(cause: &Value, commit: &str) {
    assert_eq!(cause["verdict"], "confirmed", "{cause:#}\nIts notes: {}", cause["notes"]);
    assert_eq!(cause["culprit"]["commit"], commit, "{cause:#}");
}

#[track_caller]
pub(crate) fn assert_notes(cause: &Value, verdict: &str, text: &str) {
    assert_eq!(cause["verdict"], verdict, "{cause:#}");
    assert!(cause["notes"].to_string().contains(text), "{cause:#}");
}

/// The culprit's hunks, each as `file:line`.
pub(crate) fn hunks(cause: &Value) -> Vec<String> {
    let place = |hunk: &Value| format!("{}:{}", hunk["file"].as_str().unwrap(), hunk["line"]);
    cause["culprit"]["hunks"].as_array().unwrap().iter().map(place).collect()
}

#[track_caller]
pub(crate) fn eventually(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(20));
    }
}
