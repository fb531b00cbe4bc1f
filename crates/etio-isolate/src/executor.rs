//! Holds the state that all runs share, and distributes runs over threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use std::{panic, thread};

use etio_core::Watcher;
use etio_sandbox::{Sandbox, Unavailable};

use crate::error::Result;
use crate::messages::{Mode, ModulePlan, Plan};
use crate::request::Request;
use crate::valgrind::Valgrind;

/// A run under Valgrind may take this many times as long as the timeout for a native run.
const SLOWDOWN: u32 = 60;

pub(crate) struct Executor<'a> {
    pub(crate) request: &'a Request,
    pub(crate) watcher: &'a dyn Watcher,
    pub(crate) valgrind: Valgrind,
    /// The sandbox, or the reason why there is none. Mutated runs are made only in a sandbox.
    pub(crate) sandbox: std::result::Result<Sandbox, Unavailable>,
    epoch: u64,
}

impl<'a> Executor<'a> {
    pub(crate) fn new(request: &'a Request, watcher: &'a dyn Watcher) -> Result<Self> {
        let valgrind = Valgrind::prepare()?;
        let sandbox = Sandbox::detect(request.sandbox.clone());
        let epoch = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |it| it.as_secs());
        Ok(Self { request, watcher, valgrind, sandbox, epoch })
    }

    pub(crate) fn plan(&self, mode: Mode, modules: &[ModulePlan]) -> Plan {
        Plan { mode, epoch: self.epoch, modules: modules.to_vec(), invariants: Vec::new() }
    }

    /// Returns the time limit under Valgrind for a run that is known to terminate.
    pub(crate) fn time_limit(&self) -> Duration {
        self.request.timeout.max(Duration::from_secs(5)) * SLOWDOWN
    }

    /// Applies `work` to the items in parallel, and returns the results in the items' order. After
    /// the first error, no further item is started.
    pub(crate) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let waiting = Mutex::new(items.iter().enumerate());
        let done = AtomicU64::new(0);
        let worker = || {
            let mut results = Vec::new();
            while let Some((place, item)) = waiting.lock().ok().and_then(|mut it| it.next()) {
                let result = work(item);
                if let (Err(_), Ok(mut waiting)) = (&result, waiting.lock()) {
                    waiting.by_ref().for_each(drop);
                }
                results.push((place, result));
                self.watcher
                    .progress(done.fetch_add(1, Ordering::Relaxed) + 1, Some(items.len() as u64));
            }
            results
        };
        let mut results: Vec<_> = thread::scope(|scope| {
            let count = self.request.jobs.max(1).min(items.len());
            let workers: Vec<_> = (0..count).map(|_| scope.spawn(worker)).collect();
            workers
                .into_iter()
                .flat_map(|it| it.join().unwrap_or_else(|it| panic::resume_unwind(it)))
                .collect()
        });
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}
