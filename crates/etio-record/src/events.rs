//! The events that all probes report, and the reader of the files that they are written to.
//!
//! # Protocol
//!
//! Each process appends one JSON object per line to its own file,
//! `$ETIO_PROBE/events/PROCESS.jsonl`. `PROCESS` is any name that is unique in the launch. A fork's
//! name is its parent's name, a `+` and a suffix. One passing test needs these events:
//!
//! ```json
//! {"runner_began":{"pid":4711,"runtime":"lua"}}
//! {"test_file":{"path":"cart_spec.lua"}}
//! {"test_began":{"id":"adds","token":"4711/1","file":"cart_spec.lua","is_loading":false}}
//! {"test_ended":{"outcome":"passed","setups":[],"trace":{"lines":[],"calls":[]}}}
//! ```
//!
//! The *token* identifies one execution of a test. While the test runs, the probe sets `ETIO_TEST`
//! to the token. A process that starts with this variable reports no tests, and sends its coverage
//! as [`Event::ChildCoverage`].

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Instant;

use etio_runs::{Failure, Outcome, Trace};
use serde::Deserialize;

use crate::mutation::MutantReport;
use crate::recording::ExpectedError;
use crate::steps::Steps;

/// A range of source: the path, the first line and the last line.
pub(crate) type SourceRange = (String, u32, u32);

/// One line of an event file. Functions and fixtures are identified by numbers that are local to
/// the reporting process.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    RunnerBegan {
        pid: i32,
        /// The runtime's [name](crate::runtime_info::RuntimeInfo::name).
        runtime: String,
    },
    /// The runner aborted with an error of its own or of a plugin.
    RunnerFailed {
        error: String,
    },
    Planned {
        tests: u64,
    },
    TestFile {
        path: String,
    },
    TestBegan(TestStart),
    TestEnded(TestEnd),
    Function {
        number: u32,
        name: String,
        span: SourceRange,
        is_initializer: bool,
    },
    /// The coverage of a fixture, which tests refer to by its number.
    #[serde(rename = "setup")]
    Fixture {
        number: u32,
        name: String,
        trace: Trace,
    },
    /// For each loaded file, the number of its initializer and the code that it ran.
    Loaded {
        loads: Vec<(u32, Trace)>,
    },
    /// The process will send [`Self::ChildCoverage`] when it ends, unless it is killed.
    TracingBegan {},
    /// The outcome may depend on lines that no event reports, so coverage must not be used to skip
    /// revisions.
    LinesUnknown {},
    /// Code ran without instrumentation, because the command's own coverage tool would have counted
    /// it.
    OwnCoverage {},
    /// The coverage of a process that the test with this token started. The token is empty if no
    /// test started the process.
    ChildCoverage {
        token: String,
        trace: Trace,
    },
    /// Each entry is a function, a line, and how often the line ran. The token is as in
    /// [`Self::ChildCoverage`].
    Counted {
        token: String,
        lines: Vec<(u32, u32, u64)>,
    },
    Case {
        id: String,
        text: String,
    },
    ExternalCode {
        path: String,
    },
    /// An installed copy with different content was imported in place of this project file.
    StaleCopy {
        path: String,
        advice: String,
    },
    /// The project's compiled code was loaded from this absolute path.
    Compiled {
        path: PathBuf,
    },
    Versions {
        versions: Vec<(String, String)>,
    },
    Interpreter {
        program: PathBuf,
        /// The directories from which the interpreter imports.
        #[serde(default)]
        directories: Vec<PathBuf>,
    },
    /// The seed of a plugin that shuffles the tests.
    Seed {
        option: String,
        value: String,
    },
    Warning {
        text: String,
    },
    #[serde(rename = "tried")]
    MutantReport(MutantReport),
    /// The steps of the test that [`Rerun::stepped`](crate::Rerun::stepped) names.
    Stepped(Steps),
}

#[derive(Deserialize)]
pub(crate) struct TestStart {
    pub(crate) id: String,
    pub(crate) token: String,
    pub(crate) file: Option<String>,
    pub(crate) definition: Option<SourceRange>,
    /// Whether this is only the loading of a test file, which counts as a test if it fails or was
    /// selected.
    pub(crate) is_loading: bool,
}

#[derive(Deserialize)]
pub(crate) struct TestEnd {
    pub(crate) outcome: Outcome,
    pub(crate) failure: Option<ReportedFailure>,
    #[serde(default)]
    pub(crate) expected_errors: Vec<ExpectedError>,
    /// The numbers of the fixtures that ran for this test.
    #[serde(rename = "setups")]
    pub(crate) fixtures: Vec<u32>,
    /// The test's duration without the time spent waiting for a core. Only a timed run reports it.
    #[serde(default)]
    pub(crate) nanoseconds: Option<u64>,
    pub(crate) trace: Trace,
}

#[derive(Deserialize)]
pub(crate) struct ReportedFailure {
    #[serde(flatten)]
    pub(crate) failure: Failure,
    /// As in [`RunMetadata::library_frames`](crate::RunMetadata::library_frames).
    #[serde(default)]
    pub(crate) libraries: Vec<PathBuf>,
}

/// Reads the events that processes append to their files, while the command still runs.
pub(crate) struct EventReader {
    dir: PathBuf,
    /// How many bytes of each process's file have been read.
    delivered: BTreeMap<String, u64>,
    due: Instant,
}

impl EventReader {
    pub(crate) fn create(dir: PathBuf) -> io::Result<Self> {
        fs::create_dir(&dir)?;
        Ok(Self { dir, delivered: BTreeMap::new(), due: Instant::now() })
    }

    pub(crate) fn journal(&self, process: &str) -> PathBuf {
        self.dir.join(format!("{process}.journal"))
    }

    /// Whether it is time to scan the directory again. A suite may start thousands of processes,
    /// and scanning their files must not take a core away from the tests.
    pub(crate) fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    /// Calls `take` with the process name and the line of each new event. The name of a fork
    /// extends that of its parent, so sorting by name delivers the parent's events first.
    pub(crate) fn read_new(&mut self, mut take: impl FnMut(&str, &[u8])) -> io::Result<()> {
        let began = Instant::now();
        let mut grown = BTreeMap::new();
        for entry in fs::read_dir(&self.dir)? {
            let entry = entry?;
            if let Some(process) = entry.file_name().to_string_lossy().strip_suffix(".jsonl")
                && entry.metadata()?.len() > self.delivered.get(process).copied().unwrap_or(0)
            {
                grown.insert(process.to_owned(), entry.path());
            }
        }
        self.due = Instant::now() + began.elapsed() * 20;
        // A parent that looked unchanged may have written events and forked during the listing.
        for process in Vec::from_iter(grown.keys().cloned()) {
            for (end, _) in process.match_indices('+') {
                let parent = &process[..end];
                grown.insert(parent.to_owned(), self.dir.join(format!("{parent}.jsonl")));
            }
        }
        for (process, path) in grown {
            let Ok(file) = File::open(path) else { continue };
            let offset = self.delivered.entry(process.clone()).or_default();
            let mut file = BufReader::new(file);
            file.seek(SeekFrom::Start(*offset))?;
            let mut line = Vec::new();
            while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                *offset += line.len() as u64;
                take(&process, &line);
                line.clear();
            }
        }
        Ok(())
    }
}

/// Returns the value in a line of the form `{"RUNTIME":value}`, which is an event for one runtime
/// only.
pub(crate) fn runtime_event<'l>(line: &'l [u8], runtime: &str) -> Option<&'l [u8]> {
    let rest = line.strip_prefix(b"{\"")?.strip_prefix(runtime.as_bytes())?;
    rest.strip_prefix(b"\":")?.trim_ascii_end().strip_suffix(b"}")
}
