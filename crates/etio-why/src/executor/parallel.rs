//! Runs several requests at once, each in a checkout of its own.

use std::thread;

use super::{Executor, Report, Request, Sandboxed};
use crate::error::Result;

pub(crate) struct Parallel<'a> {
    /// They must be dropped before the first worker, whose objects they borrow.
    further_workers: Vec<Sandboxed<'a>>,
    pub(crate) first_worker: Sandboxed<'a>,
}

impl<'a> Parallel<'a> {
    pub(crate) fn new(first_worker: Sandboxed<'a>) -> Self {
        Self { further_workers: Vec::new(), first_worker }
    }
}

impl Executor for Parallel<'_> {
    fn execute(&mut self, requests: &[Request]) -> Result<Vec<Report>> {
        let Some((first, others)) = requests.split_first() else { return Ok(Vec::new()) };
        while self.further_workers.len() < others.len() {
            self.further_workers.push(self.first_worker.another_worker(&[])?);
        }
        thread::scope(|scope| {
            let work = self.further_workers.iter_mut().zip(others);
            let threads =
                Vec::from_iter(work.map(|(worker, request)| scope.spawn(|| worker.run(request))));
            let mut reports = vec![self.first_worker.run(first)];
            for thread in threads {
                reports.push(thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it)));
            }
            reports.into_iter().collect()
        })
    }
}
