//! Tries each probe on a program of a few lines, with what this machine has installed.

use std::ffi::OsString;
use std::fs;
use std::process::Command;

use etio_core::{Check, Interrupted, Watcher};
use etio_process::ScratchDir;

use crate::{TestCommand, c_flags};

const PYTHON: &str = "import unittest\nclass T(unittest.TestCase):\n def test(self): pass\n";
const JAVA: &str = "class Trial { public static void main(String[] words) {} }";
const C: &str = "int main(void) { return 0; }";
const MANIFEST: &str =
    "[package]\nname = \"trial\"\nversion = \"0.0.0\"\n[lib]\npath = \"lib.rs\"\n[workspace]";

struct Sample {
    subject: &'static str,
    /// Its first line of output names the tool and its version.
    version: [&'static str; 2],
    files: &'static [(&'static str, &'static str)],
    /// For a shell, with the flags for C as its arguments.
    script: &'static str,
    mend: &'static str,
}

const SAMPLES: [Sample; 5] = [
    Sample {
        subject: "Python tests",
        version: ["python3", "--version"],
        files: &[("test_trial.py", PYTHON)],
        script: "python3 -m unittest",
        mend: "install Python 3.8 or later",
    },
    Sample {
        subject: "Java tests",
        version: ["javac", "-version"],
        files: &[("Trial.java", JAVA)],
        script: "javac Trial.java && java -cp . Trial",
        mend: "install a JDK, 8 or later; on Debian, default-jdk-headless",
    },
    Sample {
        subject: "C and C++ with gcc",
        version: ["gcc", "--version"],
        files: &[("trial.c", C)],
        script: r#"gcc "$@" trial.c && ./a.out"#,
        mend: "install gcc 6 or later, unless you use clang",
    },
    Sample {
        subject: "C and C++ with clang",
        version: ["clang", "--version"],
        files: &[("trial.c", C)],
        script: r#"clang "$@" trial.c && ./a.out"#,
        mend: "install clang 13 or later, unless you use gcc",
    },
    Sample {
        subject: "Rust tests",
        version: ["rustc", "--version"],
        files: &[("Cargo.toml", MANIFEST), ("lib.rs", "#[test] fn test() {}")],
        script: "CARGO_TARGET_DIR=target cargo test --offline --lib",
        mend: "install stable Rust with rustup, and gcc or clang",
    },
];

pub fn check_runtimes(watcher: &dyn Watcher) -> Result<Vec<Check>, Interrupted> {
    watcher.stage("Trying each probe");
    let check = |(done, sample): (usize, &Sample)| {
        watcher.progress(done as u64, Some(SAMPLES.len() as u64));
        let result = version_of(&sample.version).and_then(|version| sample.run().map(|()| version));
        watcher.check().map(|()| Check::new(sample.subject, result, sample.mend))
    };
    SAMPLES.iter().enumerate().map(check).collect()
}

/// The first line that a tool prints of itself.
pub fn version_of(words: &[&str]) -> Result<String, String> {
    let output = Command::new(words[0]).args(&words[1..]).env_remove("JAVA_TOOL_OPTIONS").output();
    let output = output
        .ok()
        .filter(|it| it.status.success())
        .ok_or(format!("`{}` is not on PATH", words[0]))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(text.lines().next().unwrap_or_default().trim().to_owned())
}

impl Sample {
    fn run(&self) -> Result<(), String> {
        let folder = ScratchDir::new().map_err(|error| error.to_string())?;
        let root = folder.path();
        for (name, text) in self.files {
            fs::write(root.join(name), text).map_err(|error| error.to_string())?;
        }
        let flags = if self.script.contains("$@") {
            c_flags().map_err(|it| it.to_string())?
        } else {
            vec![]
        };
        let words = ["/bin/sh", "-c", self.script, "sh"]
            .into_iter()
            .chain(flags.iter().map(String::as_str));
        let command =
            TestCommand::new(words.map(OsString::from).collect(), root.into(), root.into());
        let runs = command.record(&etio_core::Unwatched).map_err(|error| error.to_string())?.runs;
        let has_worked = runs.passing().any(|test| !test.trace.lines.is_empty());
        has_worked
            .then_some(())
            .ok_or_else(|| format!("nothing was recorded. {}", runs.warnings.join("; ")))
    }
}
