//! The runs to examine, and the options.

use std::path::PathBuf;
use std::time::Duration;

use etio_process::Case;
use etio_sandbox::Policy;

/// The maximum number of taint labels in one pass, which is the number of bits in a taint.
pub const MAX_LABELS: usize = 64;

#[derive(Clone, Debug)]
pub struct Request {
    /// The working directory of the commands. Each run gets a scratch copy of it.
    pub dir: PathBuf,
    pub passing: Vec<Case>,
    /// The failing run. If there is an `output_file`, the case's expected output is the correct
    /// content of that file.
    pub failing: Option<Case>,
    /// Runs that are classified as passing or failing by comparing them with their expected
    /// results.
    pub unsorted: Vec<Case>,
    pub output_file: Option<PathBuf>,
    /// A command that reads the failing run's output, and succeeds if that is right.
    pub check: Option<Vec<String>>,
    /// Whether the runs are tests, which check their own results and report them by exit status.
    pub runs_tests: bool,
    /// A file of invariants to start from, and to add the passing runs to.
    pub invariants: Option<PathBuf>,
    /// The number of taint labels to track in one pass, up to [`MAX_LABELS`].
    pub labels: usize,
    pub max_experiments: usize,
    /// A run that takes longer than this outside Valgrind counts as a hang.
    pub timeout: Duration,
    /// The number of parallel runs. It defaults to the size of rayon's pool, so that it follows the
    /// caller's limit.
    pub jobs: usize,
    pub sandbox: Policy,
}

impl Request {
    pub fn new(dir: PathBuf) -> Self {
        Self {
            dir,
            passing: Vec::new(),
            failing: None,
            unsorted: Vec::new(),
            output_file: None,
            check: None,
            runs_tests: false,
            invariants: None,
            labels: MAX_LABELS,
            max_experiments: 600,
            timeout: Duration::from_secs(10),
            jobs: rayon::current_num_threads(),
            sandbox: Policy::default(),
        }
    }
}

/// Makes a case for a command, with no standard input and no expected output or status.
pub fn case(command: Vec<String>) -> Case {
    const MAX_NAME_LENGTH: usize = 60;
    let mut name = command.join(" ");
    if let Some((end, _)) = name.char_indices().nth(MAX_NAME_LENGTH) {
        name.replace_range(end.., "...");
    }
    Case { name, command, stdin: None, expected_stdout: None, expected_status: None }
}
