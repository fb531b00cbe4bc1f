//! The results of earlier calls. They only guide the search, since no key holds all that a test reads.
//!
//! Each request has a list of its results, in order. A search that gets the same results makes the
//! same requests, so taking them from the lists brings it to where it stopped, at no cost.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etio_git::Id;
use etio_record::{Recording, TestCommand};
use etio_runs::TestRun;

use super::{Executor, Report, Request, Testbed};
use crate::Options;
use crate::error::Result;

const HEADER: &str = r#"{"format":"etio-verdicts","version":3}"#;
const LIFETIME: Duration = Duration::from_secs(7 * 86_400);
/// A larger ignored file is told from another by its size.
const MAX_HASHED_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct ResultCache {
    file: Option<File>,
    reports: HashMap<Id, VecDeque<Report>>,
}

impl ResultCache {
    /// It may give the recording the seeds of an earlier call, or a warning.
    pub(crate) fn of_call(
        command: &TestCommand,
        recording: &mut Recording,
        testbed: &Testbed,
        options: &Options,
    ) -> Self {
        let has_failure = recording.runs.failing().next().is_some();
        let Some(dir) = options.cache.as_ref().filter(|_| has_failure) else {
            return Self::default();
        };
        let key = key_of_call(command, recording, testbed, options);
        let seeds = &mut recording.metadata.seeds;
        Self::open(dir, &key, seeds, options.budget.is_some()).unwrap_or_else(|error| {
            let warning = format!("results cannot be kept in {}: {error}", dir.display());
            recording.runs.warnings.push(warning);
            Self::default()
        })
    }

    /// Opens the file for this key, and removes those that have grown old. A call that `resumes` an
    /// earlier one takes its seeds. Any other remembers only runs with its own.
    fn open(
        dir: &Path,
        key: &str,
        seeds: &mut BTreeMap<String, String>,
        resumes: bool,
    ) -> io::Result<Self> {
        etio_process::create_private_dir(dir)?;
        for entry in fs::read_dir(dir)?.flatten() {
            let born = entry.metadata().and_then(|file| file.created().or(file.modified()));
            if born.is_ok_and(|born| born.elapsed().is_ok_and(|age| age > LIFETIME)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let own_seeds = Vec::from_iter(seeds.iter().filter(|_| !resumes));
        let name = Id::of_content(format!("{HEADER}{key}{own_seeds:?}").as_bytes());
        let path = dir.join(format!("{}.jsonl", name.ok_or(io::ErrorKind::InvalidData)?));
        let mut file = File::options().create(true).append(true).mode(0o600).open(&path)?;
        let text = fs::read(&path)?;
        let mut reports: HashMap<Id, VecDeque<Report>> = HashMap::new();
        for line in text.split(|&byte| byte == b'\n') {
            // The header and the seeds are no entries, and neither is a line that was cut off.
            if let Ok((request, report)) = serde_json::from_slice(line) {
                reports.entry(request).or_default().push_back(report);
            }
        }
        match text.split(|&byte| byte == b'\n').nth(1).map(serde_json::from_slice) {
            Some(Ok(earlier)) => *seeds = earlier,
            _ if text.is_empty() => write!(file, "{HEADER}\n{}", serde_json::to_string(seeds)?)?,
            _ => {}
        }
        Ok(Self { file: Some(file), reports })
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.file.is_some()
    }

    fn has(&self, request: &Request) -> bool {
        key_of(request).and_then(|key| self.reports.get(&key)).is_some_and(|it| !it.is_empty())
    }

    fn take(&mut self, request: &Request) -> Option<Report> {
        let report = self.reports.get_mut(&key_of(request)?)?.pop_front()?;
        (report.results.len() == request.tests.len()).then_some(report)
    }

    fn store(&mut self, request: &Request, report: &Report) {
        if let (Some(file), Some(key)) = (&mut self.file, key_of(request))
            && report.is_worth_keeping()
            && let Ok(line) = serde_json::to_string(&(key, report))
        {
            // In one write, since another etio may share the file. A lost line only costs a run.
            let _ = file.write_all(format!("\n{line}").as_bytes());
        }
    }
}

/// A text that changes with what is likely to change a result, but for the tracked files.
fn key_of_call(
    command: &TestCommand,
    recording: &Recording,
    testbed: &Testbed,
    options: &Options,
) -> String {
    let stamp = |path: &PathBuf| {
        // What the shell has just opened for etio's output is no input.
        let file = path.metadata().ok().filter(|file| file.len() > 0)?;
        let is_input = !options.own_files.iter().any(|it| path.starts_with(it));
        let content = || Id::of_content(&std::fs::read(path).ok()?);
        is_input.then(|| (path.clone(), file.len(), (file.len() <= MAX_HASHED_BYTES).then(content)))
    };
    let stamps = Vec::from_iter(testbed.initial_state.inputs().iter().filter_map(stamp));
    format!("{:?}", (command.fingerprint(recording), &options.setup, &options.sandbox, stamps))
}

/// `None` for a request that the cache has no part in.
fn key_of(request: &Request) -> Option<Id> {
    if request.must_be_fresh {
        return None;
    }
    let ids = |tests: &[&TestRun]| Vec::from_iter(tests.iter().map(|test| test.id.clone()));
    let Request { state, tests, prerequisites, hidden_files, time_limit, .. } = request;
    let parts = (
        state.tree,
        state.backports_tests,
        ids(tests),
        ids(prerequisites),
        hidden_files,
        time_limit,
    );
    Id::of_content(format!("{parts:?}").as_bytes())
}

pub(crate) struct Cached<'e, 'a> {
    inner: &'e mut dyn Executor<'a>,
    cache: ResultCache,
}

impl<'e, 'a> Cached<'e, 'a> {
    pub(crate) fn new(inner: &'e mut dyn Executor<'a>, cache: ResultCache) -> Self {
        Self { inner, cache }
    }
}

impl<'a> Executor<'a> for Cached<'_, 'a> {
    fn execute(&mut self, request: &Request<'a>) -> Result<Report> {
        if let Some(report) = self.cache.take(request) {
            return Ok(report);
        }
        let report = self.inner.execute(request)?;
        self.cache.store(request, &report);
        Ok(report)
    }

    fn anticipate(&mut self, mut requests: Vec<Request<'a>>) {
        requests.retain(|request| !self.cache.has(request));
        self.inner.anticipate(requests);
    }
}
