//! What probes report, and the directory where each process leaves a file of it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Instant;

use etio_runs::{Failure, Outcome, Trace};
use serde::Deserialize;

use crate::{Steps, Tried};

/// A path, a first line and a last line.
pub(crate) type Place = (String, u32, u32);

/// Functions and set-ups go by the numbers that their own process gave them.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    RunnerBegan {
        pid: i32,
        /// As its [`Facts`](crate::runtime::Facts) name it.
        runtime: String,
    },
    /// It stopped for an error of its own or of a plugin.
    RunnerFailed {
        error: String,
    },
    Planned {
        tests: u64,
    },
    TestFile {
        path: String,
    },
    TestBegan(Beginning),
    TestEnded(Ending),
    Function {
        number: u32,
        name: String,
        span: Place,
        is_initializer: bool,
    },
    Setup {
        number: u32,
        name: String,
        trace: Trace,
    },
    /// For each file loaded, its initializer and what that ran.
    Loaded {
        loads: Vec<(u32, Trace)>,
    },
    /// The process will end with [`Self::Helped`], unless it is killed.
    TracingBegan {},
    /// The outcome may depend on lines that no event tells of, so no revision is skipped by lines.
    LinesUnknown {},
    /// Code ran unrecorded, since the command's own coverage would have counted the probe.
    OwnCoverage {},
    /// What a process ran that was started by the test with this token, or with none for no test.
    Helped {
        token: String,
        trace: Trace,
    },
    /// Each is a function, a line, and how often that ran. The token is as in [`Self::Helped`].
    Counted {
        token: String,
        lines: Vec<(u32, u32, u64)>,
    },
    Case {
        id: String,
        text: String,
    },
    Stray {
        path: String,
    },
    /// In place of this file of the project, an installed one with other content was imported.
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
        /// Those that it imports from.
        #[serde(default)]
        directories: Vec<PathBuf>,
    },
    /// Of a plugin that shuffles the tests.
    Seed {
        option: String,
        value: String,
    },
    Warning {
        text: String,
    },
    Tried(Tried),
    /// Of the test that [`Rerun::stepped`](crate::Rerun::stepped) names.
    Stepped(Steps),
}

#[derive(Deserialize)]
pub(crate) struct Beginning {
    pub(crate) id: String,
    pub(crate) token: String,
    pub(crate) file: Option<String>,
    pub(crate) definition: Option<Place>,
    /// It is the loading of tests, which counts as a test only if it fails or was asked for.
    pub(crate) is_loading: bool,
}

#[derive(Deserialize)]
pub(crate) struct Ending {
    pub(crate) outcome: Outcome,
    pub(crate) failure: Option<ReportedFailure>,
    pub(crate) setups: Vec<u32>,
    /// What the test took, less its waits for a core. Only a timed run tells it.
    #[serde(default)]
    pub(crate) nanoseconds: Option<u64>,
    pub(crate) trace: Trace,
}

#[derive(Deserialize)]
pub(crate) struct ReportedFailure {
    #[serde(flatten)]
    pub(crate) failure: Failure,
    /// As in [`Circumstances::library_frames`](crate::Circumstances::library_frames).
    #[serde(default)]
    pub(crate) libraries: Vec<PathBuf>,
}

pub(crate) struct Inbox {
    dir: PathBuf,
    /// How many bytes of each process's file have been delivered.
    delivered: BTreeMap<String, u64>,
    due: Instant,
}

impl Inbox {
    pub(crate) fn create(dir: PathBuf) -> io::Result<Self> {
        fs::create_dir(&dir)?;
        Ok(Self { dir, delivered: BTreeMap::new(), due: Instant::now() })
    }

    pub(crate) fn journal(&self, process: &str) -> PathBuf {
        self.dir.join(format!("{process}.journal"))
    }

    /// A suite may start thousands of processes. Looking them over must not take a core from it.
    pub(crate) fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    /// Hands over the line of each new event. A fork's name extends its parent's, so parents come first.
    pub(crate) fn deliver(&mut self, mut take: impl FnMut(&str, &[u8])) -> io::Result<()> {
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
        // A parent that seemed unchanged may have written, and forked, during the listing.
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

/// The value in a line of the form `{"RUNTIME":value}`.
pub(crate) fn own_event<'l>(line: &'l [u8], runtime: &str) -> Option<&'l [u8]> {
    let rest = line.strip_prefix(b"{\"")?.strip_prefix(runtime.as_bytes())?;
    rest.strip_prefix(b"\":")?.trim_ascii_end().strip_suffix(b"}")
}
