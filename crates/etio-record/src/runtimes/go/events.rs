//! What the probe reports besides the common events.

use serde::Deserialize;

/// How often a block ran, its function's place in the file's list, whether it is that function's
/// entry, and pairs of its first and last lines.
pub(super) type Block = (u64, usize, bool, Vec<u32>);

/// The blocks that ran, by the path of their file.
pub(super) type Counts = Vec<(String, Vec<Block>)>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Event {
    /// A `go test` is about to run.
    Began {
        version: String,
    },
    Source(Source),
    /// The version of Go that the module of a tested package asks for.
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
    /// What the initialisers of its packages ran.
    Loaded {
        files: Counts,
    },
}

/// Tests go by their numbers, in the order in which they began. A stack is a traceback.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum BinaryEvent {
    Attached {
        pid: i32,
    },
    /// `TestMain` lets the tests run.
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
    Ran {
        tests: Vec<usize>,
        files: Counts,
    },
    /// What a copy of the binary ran that a test has started.
    Helped {
        files: Counts,
    },
    /// Only the first failure of a test has a stack.
    Failed {
        test: usize,
        message: String,
        stack: String,
    },
    /// Its goroutine is ending without the runner's leave, as in a panic.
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
pub(super) struct Source {
    /// From the root.
    pub(super) path: String,
    /// What a traceback may call it.
    pub(super) names: Vec<String>,
    /// Each with its first and last line.
    pub(super) functions: Vec<(String, u32, u32)>,
    /// Pairs of the first and last lines of its constants, variables and types.
    pub(super) declarations: Vec<u32>,
    pub(super) last_line: u32,
}

#[derive(Default, Deserialize)]
pub(super) struct Exited {
    pub(super) is_success: bool,
    /// Such as `exit status 2`.
    pub(super) status: String,
    /// The runtime's report of a panic or a fatal error.
    pub(super) crash: String,
    /// The last lines.
    pub(super) output: String,
}
