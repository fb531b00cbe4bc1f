//! One recording of a test command.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{CallForm, Line, MutantResult, Trace};

/// One recording. Files, functions and set-ups are referred to by their index in these lists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Runs {
    pub files: Vec<SourceFile>,
    pub functions: Vec<Function>,
    pub setups: Vec<Setup>,
    pub tests: Vec<TestRun>,
    /// The form of the call trees in all traces.
    pub calls: CallForm,
    pub mutants: Vec<MutantResult>,
    /// The versions of the system, the toolchain and the installed packages, by name.
    pub versions: BTreeMap<String, String>,
    /// The commit that was recorded, if no tracked file differed from it.
    pub commit: Option<String>,
    /// What the recording missed or had to simplify.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Relative to the project's root, with `/` as the separator.
    pub path: String,
    /// Whether the runner loaded tests or their configuration from this file.
    pub holds_tests: bool,
    /// The source. It is stored if a test failed, so that a report needs no checkout.
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub span: Span,
    /// Whether this is the body of a module or a class, which runs once as its file loads.
    pub is_initializer: bool,
    /// Whether this is test code inside a product file, such as a function under `#[cfg(test)]`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_test: bool,
    /// The name in compiled code, where that tells overloads apart: `p/C.name(I)V`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// The days from the function's last change to HEAD, if the history was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub age_days: Option<u32>,
}

/// A range of lines in a file. Lines count from 1, and both ends are included.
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
    /// The loading of the file with this index. It counts for every test that uses the file.
    Load(u32),
    /// A named fixture. It counts for the tests that list it in [`TestRun::setups`].
    Fixture(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    /// The id that the runner uses. A test file that fails to load counts as a test.
    pub id: String,
    /// The file that the runner collected the test from.
    pub file: Option<u32>,
    /// Where the test is defined. For an inherited test, this is in another file.
    pub definition: Option<Span>,
    pub outcome: Outcome,
    pub failure: Option<Failure>,
    pub milliseconds: u64,
    /// The shared fixtures that the test used.
    pub setups: Vec<u32>,
    pub trace: Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    /// The test was skipped, or it failed and declares that failure as expected.
    Skipped,
    Failed,
    TimedOut,
    /// The process died during the test.
    Crashed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The type of the exception, or another short name for the kind of failure.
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

    /// The innermost recorded function that contains a line. Initializers do not count.
    pub fn function_at(&self, path: &str, line: u32) -> Option<&Function> {
        self.functions
            .iter()
            .filter(|function| !function.is_initializer)
            .filter(|function| (function.span.first..=function.span.last).contains(&line))
            .filter(|function| self.file(function.span.file).path == path)
            .max_by_key(|function| function.span.first)
    }
}
