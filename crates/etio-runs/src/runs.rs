//! One recording of a test command.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{CallForm, Experiment, Line, Trace};

/// Files, functions and set-ups refer to each other by their index in these lists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Runs {
    pub files: Vec<SourceFile>,
    pub functions: Vec<Function>,
    pub setups: Vec<Setup>,
    pub tests: Vec<TestRun>,
    /// The form of every trace's calls.
    pub calls: CallForm,
    pub experiments: Vec<Experiment>,
    /// Of the system, the toolchain and the installed packages, by name.
    pub versions: BTreeMap<String, String>,
    /// The commit that was recorded, if no tracked file differed from it.
    pub commit: Option<String>,
    /// What the recording missed or had to simplify.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// From the project's root, with `/`.
    pub path: String,
    /// The runner took tests or their configuration from it.
    pub holds_tests: bool,
    /// Kept when a test failed, so that a report needs no checkout.
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub span: Span,
    /// Runs once, as its file loads: the body of a module or a class.
    pub is_initializer: bool,
    /// It is test code, although its file may be the product's: one under `#[cfg(test)]`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_test: bool,
    /// What compiled code calls it, where that tells overloads apart: `p/C.name(I)V`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// Days from its last change to HEAD, if the history was read for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub age_days: Option<u32>,
}

/// Lines of a file, from 1, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: u32,
    pub first: u32,
    pub last: u32,
}

/// Code that runs once on behalf of many tests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub kind: SetupKind,
    pub trace: Trace,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SetupKind {
    /// The loading of this file, which serves every test that uses the file.
    Load(u32),
    /// A named fixture, which serves the tests that list it.
    Fixture(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    /// The runner's own id. A file of tests that does not load counts as a test.
    pub id: String,
    /// The file that the runner took it from.
    pub file: Option<u32>,
    /// Where it is written, which for an inherited test is another file.
    pub definition: Option<Span>,
    pub outcome: Outcome,
    pub failure: Option<Failure>,
    pub milliseconds: u64,
    /// The shared fixtures that it used.
    pub setups: Vec<u32>,
    pub trace: Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    /// Also a failure that the test declares as expected.
    Skipped,
    Failed,
    TimedOut,
    /// The process died during the test.
    Crashed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The type of the exception, or the like.
    pub kind: String,
    pub message: String,
    /// The project's frames, outermost first.
    pub stack: Vec<Line>,
}

impl Function {
    pub fn new(name: String, span: Span) -> Self {
        Self { name, span, is_initializer: false, is_test: false, symbol: None, age_days: None }
    }
}

impl Failure {
    pub fn crash(message: &str, stack: Vec<Line>) -> Self {
        Self { kind: "Crash".to_owned(), message: message.to_owned(), stack }
    }

    pub fn timeout(limit: Duration, stack: Vec<Line>) -> Self {
        let message = format!("still running after {} s", limit.as_secs_f64());
        Self { kind: "Timeout".to_owned(), message, stack }
    }
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut | Self::Crashed)
    }
}

impl TestRun {
    pub fn new(id: &str, outcome: Outcome) -> Self {
        Self {
            id: id.to_owned(),
            file: None,
            definition: None,
            outcome,
            failure: None,
            milliseconds: 0,
            setups: Vec::new(),
            trace: Trace::default(),
        }
    }

    /// The project's frames at the failure, outermost first.
    pub fn stack(&self) -> &[Line] {
        self.failure.as_ref().map_or(&[], |failure| &failure.stack)
    }
}

impl Runs {
    pub fn function(&self, index: u32) -> &Function {
        &self.functions[index as usize]
    }

    pub fn file(&self, index: u32) -> &SourceFile {
        &self.files[index as usize]
    }

    pub fn file_of(&self, function: u32) -> &SourceFile {
        self.file(self.function(function).span.file)
    }

    pub fn test(&self, id: &str) -> Option<&TestRun> {
        self.tests.iter().find(|test| test.id == id)
    }

    pub fn failing(&self) -> impl Iterator<Item = &TestRun> {
        self.tests.iter().filter(|test| test.outcome.is_failure())
    }

    pub fn passing(&self) -> impl Iterator<Item = &TestRun> {
        self.tests.iter().filter(|test| test.outcome == Outcome::Passed)
    }

    /// The test's own trace, and those of the fixtures that it used.
    pub fn traces<'a>(&'a self, test: &'a TestRun) -> impl Iterator<Item = &'a Trace> {
        let fixtures = test.setups.iter().map(|&setup| &self.setups[setup as usize].trace);
        std::iter::once(&test.trace).chain(fixtures)
    }

    /// Each loaded file, with what ran as it loaded.
    pub fn loads(&self) -> impl Iterator<Item = (u32, &Trace)> {
        self.setups.iter().filter_map(|setup| match setup.kind {
            SetupKind::Load(file) => Some((file, &setup.trace)),
            SetupKind::Fixture(_) => None,
        })
    }

    /// The innermost function known to hold a line, initializers aside.
    pub fn function_at(&self, path: &str, line: u32) -> Option<&Function> {
        self.functions
            .iter()
            .filter(|function| !function.is_initializer)
            .filter(|function| (function.span.first..=function.span.last).contains(&line))
            .filter(|function| self.file(function.span.file).path == path)
            .max_by_key(|function| function.span.first)
    }
}
