//! Caches test results between invocations. Cached results only guide the search, because no key
//! covers everything that a test may read.
//!
//! Each request has a list of its results, in order. A search that gets the same results makes the
//! same requests, so replaying the lists resumes it where it stopped, at no cost.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use etio_git::Id;
use etio_record::{Recording, TestCommand};
use etio_runs::TestRun;

use super::Executor;
use super::report::Report;
use super::request::Request;
use super::workspace::TestWorkspace;
use crate::error::Result;
use crate::options::Options;

const HEADER: &str = r#"{"format":"etio-verdicts","version":3}"#;
const LIFETIME: Duration = Duration::from_secs(7 * 86_400);
/// An ignored file that is larger than this is identified by its size alone.
const MAX_HASHED_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct ResultCache {
    file: Option<File>,
    reports: HashMap<Id, VecDeque<Report>>,
}

impl ResultCache {
    /// Opens the cache for this invocation. It may replace the recording's random seeds by those of
    /// an earlier invocation, or add a warning to it.
    pub(crate) fn of_call(
        command: &TestCommand,
        recording: &mut Recording,
        workspace: &TestWorkspace,
        options: &Options,
    ) -> Self {
        let has_failure = recording.runs.failing().next().is_some();
        let Some(dir) = options.cache.as_ref().filter(|_| has_failure) else {
            return Self::default();
        };
        let key = key_of_call(command, recording, workspace, options);
        let seeds = &mut recording.metadata.seeds;
        Self::open(dir, &key, seeds, options.budget.is_some()).unwrap_or_else(|error| {
            let warning = format!("test results cannot be cached in {}: {error}", dir.display());
            recording.runs.warnings.push(warning);
            Self::default()
        })
    }

    /// Opens the file for this key, and removes expired files. An invocation that `resumes` an
    /// earlier one adopts its seeds. Any other only uses results that were made with its own seeds.
    fn open(
        dir: &Path,
        key: &str,
        seeds: &mut BTreeMap<String, String>,
        resumes: bool,
    ) -> io::Result<Self> {
        etio_process::create_private_dir(dir)?;
        for entry in fs::read_dir(dir)?.flatten() {
            let created = entry.metadata().and_then(|file| file.created().or(file.modified()));
            if created.is_ok_and(|created| created.elapsed().is_ok_and(|age| age > LIFETIME)) {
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
            // This skips the header, the seeds, and any line that was cut off.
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
            // Use a single write, because another etio may share the file. A lost line only costs a
            // run.
            let _ = file.write_all(format!("\n{line}").as_bytes());
        }
    }
}

/// A text that covers what is likely to affect a result, apart from the tracked files.
fn key_of_call(
    command: &TestCommand,
    recording: &Recording,
    workspace: &TestWorkspace,
    options: &Options,
) -> String {
    let stamp = |path: &PathBuf| {
        // An empty file, such as one that the shell has just opened for etio's output, is not an
        // input.
        let file = path.metadata().ok().filter(|file| file.len() > 0)?;
        let is_input = !options.own_files.iter().any(|it| path.starts_with(it));
        let content = || Id::of_content(&std::fs::read(path).ok()?);
        is_input.then(|| (path.clone(), file.len(), (file.len() <= MAX_HASHED_BYTES).then(content)))
    };
    let stamps = Vec::from_iter(workspace.initial_state.inputs().iter().filter_map(stamp));
    format!("{:?}", (command.fingerprint(recording), &options.setup, &options.sandbox, stamps))
}

/// `None` for a request that must not use the cache.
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

/// Answers requests from the cache if it can, and stores all new reports there.
pub(crate) struct CachedExecutor<'e, 'a> {
    inner: &'e mut dyn Executor<'a>,
    cache: ResultCache,
}

impl<'e, 'a> CachedExecutor<'e, 'a> {
    pub(crate) fn new(inner: &'e mut dyn Executor<'a>, cache: ResultCache) -> Self {
        Self { inner, cache }
    }
}

impl<'a> Executor<'a> for CachedExecutor<'_, 'a> {
    fn execute(&mut self, request: &Request<'a>) -> Result<Report> {
        if let Some(report) = self.cache.take(request) {
            return Ok(report);
        }
        let report = self.inner.execute(request)?;
        self.cache.store(request, &report);
        Ok(report)
    }

    fn prefetch(&mut self, mut requests: Vec<Request<'a>>) {
        requests.retain(|request| !self.cache.has(request));
        self.inner.prefetch(requests);
    }
}
