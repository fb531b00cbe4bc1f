//! The events that only the Go probe reports.

use serde::Deserialize;

/// A covered block: its count, the index of its function in the file, whether it is that function's
/// entry, and pairs of first and last lines.
pub(super) type Block = (u64, usize, bool, Vec<u32>);

/// The blocks that ran, by the path of their file.
pub(super) type Counts = Vec<(String, Vec<Block>)>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum GoEvent {
    /// A `go test` is about to run.
    Began {
        version: String,
    },
    #[serde(rename = "source")]
    GoSource(GoSource),
    /// The Go language version that the module of a tested package requires.
    Language {
        prefix: String,
        version: String,
    },
    NotBuilt {
        prefix: String,
        message: String,
    },
    /// The test binary of a package is about to run. The ids of its tests have this prefix.
    Launched {
        prefix: String,
    },
    /// The coverage of the package initializers.
    Loaded {
        files: Counts,
    },
}

/// An event of a test binary. Tests are numbered in the order in which they began, and each `stack`
/// is a traceback.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum BinaryEvent {
    Attached {
        pid: i32,
    },
    /// `TestMain` is about to run the tests.
    Started {},
    TestBegan {
        name: String,
        parent: Option<usize>,
        goroutine: u64,
    },
    Paused {
        test: usize,
    },
    Resumed {
        test: usize,
    },
    #[serde(rename = "ran")]
    Covered {
        tests: Vec<usize>,
        files: Counts,
    },
    /// The coverage of a copy of the binary that a test has started.
    ChildCoverage {
        files: Counts,
    },
    /// Only the first failure of a test has a stack.
    Failed {
        test: usize,
        message: String,
        stack: String,
    },
    /// The test's goroutine is ending abnormally, as in a panic.
    Aborted {
        test: usize,
        stack: String,
    },
    TestEnded {
        test: usize,
        outcome: etio_runs::Outcome,
        has_subtests: bool,
        milliseconds: u64,
    },
    TimedOut {
        test: usize,
        stack: String,
    },
    /// `os.Exit` was called, and all counts have been reported.
    Exiting {
        stack: String,
    },
    Exited(Exited),
}

#[derive(Deserialize)]
pub(super) struct GoSource {
    /// The path relative to the project's root.
    pub(super) path: String,
    /// The names that a traceback may use for the file.
    pub(super) names: Vec<String>,
    /// The name, the first line and the last line of each function.
    pub(super) functions: Vec<(String, u32, u32)>,
    /// Pairs of first and last lines, for the file's constants, variables and types.
    pub(super) declarations: Vec<u32>,
    pub(super) last_line: u32,
}

#[derive(Default, Deserialize)]
pub(super) struct Exited {
    pub(super) is_success: bool,
    /// A description such as `exit status 2`.
    pub(super) status: String,
    /// The Go runtime's report of a panic or a fatal error.
    pub(super) crash: String,
    /// The last lines of output.
    pub(super) output: String,
}
