//! Runs an analysis over many revisions in parallel, and delivers the results in order.

mod criteria;
mod tree_cache;

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, mpsc};
use std::{io, thread};

pub use criteria::Criteria;
pub(crate) use criteria::is_test;
use etio_core::Watcher;
use etio_syntax::Limits;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tree_cache::{Parsed, TreeCache};

use crate::{FileDiff, FileEdits, FilePair, Header, Input, InputError};

/// How many finished revisions may wait for the output while an earlier, large one is still
/// running.
const REVISIONS_AHEAD: usize = 1024;
const STACK_BYTES: usize = 16 << 20;

/// Selects what is analysed. The miner calls the cheaper methods first.
pub trait Filter: Sync {
    fn wants_revision(&self, _header: &Header) -> bool {
        true
    }

    /// Whether to read a file. Its `texts` are not filled in yet.
    fn wants_file(&self, _file: &FilePair) -> bool {
        true
    }

    /// Whether to analyse a revision with these files. The files that `wants_file` accepted now
    /// have their texts.
    fn wants_changes(&self, _files: &[FilePair]) -> bool {
        true
    }
}

/// The unit filter accepts everything.
impl Filter for () {}

/// Analyses one revision at a time. Several threads call it at once.
pub trait Analyser: Sync {
    type Finding: Send;

    /// `diffs` has an entry for each of the `pairs` that has texts and a known language, in the
    /// same order.
    fn analyse<'t>(
        &'t self,
        header: &Header,
        pairs: &[FilePair],
        diffs: &'t [FileDiff<'t>],
    ) -> Self::Finding;
}

/// Iterates over the file pairs, each with its diff if it has one.
pub(crate) fn with_diffs<'a, 't>(
    pairs: &'a [FilePair],
    diffs: &'a [FileDiff<'t>],
) -> impl Iterator<Item = (&'a FilePair, Option<&'a FileDiff<'t>>)> {
    let mut diffs = diffs.iter().peekable();
    pairs.iter().map(move |pair| (pair, diffs.next_if(|it| it.path == pair.new_path)))
}

/// Takes the outcome of each revision, in the input's order.
pub trait Output<Finding> {
    fn take(&mut self, outcome: Outcome<Finding>) -> io::Result<()>;
}

impl<Finding, F: FnMut(Outcome<Finding>) -> io::Result<()>> Output<Finding> for F {
    fn take(&mut self, outcome: Outcome<Finding>) -> io::Result<()> {
        self(outcome)
    }
}

/// The result of one revision.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Outcome<Finding> {
    pub header: Header,
    /// `None` if the filter refused it, or it failed.
    pub finding: Option<Finding>,
    pub warnings: Vec<String>,
    /// Whether the revision could not be read or analysed. A warning says why.
    pub has_failed: bool,
}

/// Runs an analyser on the revisions of an input that pass a filter.
pub struct Miner<'a, A> {
    pub input: &'a dyn Input,
    pub filter: &'a dyn Filter,
    pub analyser: &'a A,
    pub limits: Limits,
    /// How many revisions to skip, because the run that is being resumed has done them.
    pub skip: usize,
}

impl<'a, A: Analyser> Miner<'a, A> {
    pub fn new(input: &'a dyn Input, filter: &'a dyn Filter, analyser: &'a A) -> Self {
        Self { input, filter, analyser, limits: Limits::default(), skip: 0 }
    }

    /// Analyses all revisions, on as many threads as rayon's pool has. It fails only if the output
    /// fails or the watcher stops it.
    pub fn run(
        &self,
        output: &mut dyn Output<A::Finding>,
        watcher: &dyn Watcher,
    ) -> io::Result<()> {
        let count = self.input.count();
        let threads = rayon::current_num_threads();
        let indices = &Mutex::new(self.skip..count);
        let trees = &TreeCache::new(self.limits, count);
        // Each revision sends its outcome through a channel of its own. The channels are queued in
        // input order, so the output keeps that order whichever thread finishes first.
        let (queue, channels) = mpsc::sync_channel(REVISIONS_AHEAD);
        let check =
            || watcher.check().map_err(|stop| io::Error::new(io::ErrorKind::Interrupted, stop));
        thread::scope(|scope| {
            for queue in vec![queue; threads.min(count).max(1)] {
                let next = move || {
                    let mut indices = indices.lock().ok().filter(|_| watcher.check().is_ok())?;
                    let index = indices.next()?;
                    let (sender, receiver) = mpsc::sync_channel(1);
                    queue.send(receiver).ok().map(|()| (index, sender))
                };
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                    while let Some((index, sender)) = next()
                        && sender.send(self.outcome_of(index, trees)).is_ok()
                    {}
                })?;
            }
            for (done, outcome) in (self.skip + 1..).zip(channels.into_iter().flatten()) {
                check()?;
                output.take(outcome)?;
                watcher.progress(done as u64, Some(count as u64));
            }
            check()
        })
    }

    fn outcome_of(&self, index: usize, trees: &TreeCache) -> Outcome<A::Finding> {
        let header = Header { name: format!("revision {}", index + 1), ..Header::default() };
        let mut outcome =
            Outcome { header, finding: None, warnings: Vec::new(), has_failed: false };
        let attempt =
            panic::catch_unwind(AssertUnwindSafe(|| self.examine(index, trees, &mut outcome)));
        let crash = || InputError::Other("the analysis crashed, which is a bug in etio".to_owned());
        if let Err(error) = attempt.unwrap_or_else(|_| Err(crash())) {
            outcome.warnings.push(format!("skipped: {error}"));
            outcome.has_failed = true;
        }
        outcome
    }

    fn examine(
        &self,
        index: usize,
        trees: &TreeCache,
        outcome: &mut Outcome<A::Finding>,
    ) -> Result<(), InputError> {
        outcome.header = self.input.header(index)?;
        if !self.filter.wants_revision(&outcome.header) {
            return Ok(());
        }
        let pairs = self.input.files(index, &|file| self.filter.wants_file(file))?;
        if !self.filter.wants_changes(&pairs) {
            return Ok(());
        }
        self.analyse(&pairs, &trees.parse(index, &pairs), outcome);
        Ok(())
    }

    fn analyse(&self, pairs: &[FilePair], parsed: &[Parsed], outcome: &mut Outcome<A::Finding>) {
        let diffs: Vec<_> =
            parsed.iter().map(|it| FileDiff::new(&it.pair.new_path, &it.old, &it.new)).collect();
        for file in &diffs {
            let FileEdits { path, diff, .. } = &**file;
            let of_trees = diff.new_tree().warning().or(diff.old_tree().warning());
            let warnings = of_trees.iter().chain(diff.warnings());
            outcome.warnings.extend(warnings.map(|warning| format!("{path}: {warning}")));
        }
        outcome.finding = Some(self.analyser.analyse(&outcome.header, pairs, &diffs));
    }
}
