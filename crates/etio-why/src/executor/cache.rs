//! The results of earlier calls. They only guide the search, since no key holds all that a test reads.
//!
//! Each request has a list of its results, in order. A search that gets the same results makes the
//! same requests, so taking them from the lists brings it to where it stopped, at no cost.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use etio_git::Id;
use etio_runs::TestRun;

use super::{Executor, Report, Request};
use crate::error::Result;

const HEADER: &str = r#"{"format":"etio-verdicts","version":3}"#;
const LIFETIME: Duration = Duration::from_secs(7 * 86_400);

#[derive(Default)]
pub(crate) struct ResultCache {
    file: Option<File>,
    reports: HashMap<Id, VecDeque<Report>>,
}

impl ResultCache {
    /// Opens the file for this key, and removes those that have grown old. A call that `resumes` an
    /// earlier one takes its seeds. Any other remembers only runs with its own.
    pub(crate) fn open(
        folder: &Path,
        key: &str,
        seeds: &mut BTreeMap<String, String>,
        resumes: bool,
    ) -> io::Result<Self> {
        etio_process::create_private_folder(folder)?;
        for entry in fs::read_dir(folder)?.flatten() {
            let born = entry.metadata().and_then(|file| file.created().or(file.modified()));
            if born.is_ok_and(|born| born.elapsed().is_ok_and(|age| age > LIFETIME)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let own_seeds = Vec::from_iter(seeds.iter().filter(|_| !resumes));
        let name = Id::of_content(format!("{HEADER}{key}{own_seeds:?}").as_bytes());
        let path = folder.join(format!("{}.jsonl", name.ok_or(io::ErrorKind::InvalidData)?));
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

pub(crate) struct Cached<E> {
    inner: E,
    cache: ResultCache,
}

impl<E> Cached<E> {
    pub(crate) fn new(inner: E, cache: ResultCache) -> Self {
        Self { inner, cache }
    }
}

impl<E: Executor> Executor for Cached<E> {
    fn execute(&mut self, requests: &[Request]) -> Result<Vec<Report>> {
        let mut reports = Vec::from_iter(requests.iter().map(|request| self.cache.take(request)));
        let missing = Vec::from_iter((0..requests.len()).filter(|&at| reports[at].is_none()));
        if !missing.is_empty() {
            let unknown = Vec::from_iter(missing.iter().map(|&at| requests[at].clone()));
            for (at, report) in missing.into_iter().zip(self.inner.execute(&unknown)?) {
                self.cache.store(&requests[at], &report);
                reports[at] = Some(report);
            }
        }
        Ok(reports.into_iter().flatten().collect())
    }
}
