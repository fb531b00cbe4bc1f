//! Starts no run after a deadline.

use std::time::Instant;

use super::{Executor, Report, Request};
use crate::error::{Result, WhyError};

/// The deadline holds only once this call has a result that the next one can take from the cache. So
/// each call gets further than the last, and the one that has nothing left to search makes the fresh
/// runs that a verdict needs.
pub(crate) struct Budgeted<E> {
    inner: E,
    deadline: Option<Instant>,
    has_advanced: bool,
}

impl<E> Budgeted<E> {
    pub(crate) fn new(inner: E, deadline: Option<Instant>) -> Self {
        Self { inner, deadline, has_advanced: false }
    }
}

impl<E: Executor> Executor for Budgeted<E> {
    fn execute(&mut self, requests: &[Request]) -> Result<Vec<Report>> {
        if self.has_advanced && self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(WhyError::OutOfTime);
        }
        let reports = self.inner.execute(requests)?;
        self.has_advanced |= (requests.iter().zip(&reports))
            .any(|(request, report)| !request.must_be_fresh && report.is_worth_keeping());
        Ok(reports)
    }
}
