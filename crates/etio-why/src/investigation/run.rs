//! A finished test run, and the later requests that it can answer.

use std::rc::Rc;

use etio_runs::TestRun;

use crate::executor::{Report, Request, TestResult, are_same_tests};

pub(crate) struct Run<'a> {
    pub(crate) request: Request<'a>,
    pub(crate) report: Report,
}

impl<'a> Run<'a> {
    pub(crate) fn result_of(&self, test: &TestRun) -> Option<&TestResult> {
        let index = self.request.tests.iter().position(|it| it.id == test.id)?;
        self.report.results.get(index)
    }

    /// The result of the request's first test.
    pub(crate) fn result(&self) -> &TestResult {
        &self.report.results[0]
    }

    /// Whether the run had the files and prerequisites that `wanted` asks for, and enough time.
    pub(super) fn has_conditions_of(&self, wanted: &Request) -> bool {
        self.request.has_conditions_of(wanted)
            && (self.request.time_limit >= wanted.time_limit
                || !self.report.results.iter().any(TestResult::is_time_out))
    }

    /// This run as an answer to `wanted`, if it was made for the same tests.
    pub(super) fn as_answer_to(self: &Rc<Self>, wanted: &Request<'a>) -> Option<Rc<Self>> {
        if are_same_tests(self.request.without_extra_tests(), wanted.without_extra_tests()) {
            return Some(self.clone());
        }
        // The order of tests in a request does not affect the order in which they run.
        (self.request.tests.len() == wanted.tests.len() && wanted.extra_tests > 0)
            .then(|| self.with_tests_of(wanted.clone(), self.report.is_fresh))?
    }

    /// Reuses a run in which the wanted tests were extra tests. The other tests may have affected
    /// them, so the result only guides a search, like a cached one.
    pub(super) fn as_hint_for(&self, wanted: &Request<'a>) -> Option<Rc<Self>> {
        let tests = wanted.without_extra_tests().to_vec();
        let is_shared = self.request.extra_tests > 0 && !self.request.includes_passing_tests;
        is_shared.then(|| {
            self.with_tests_of(Request { tests, extra_tests: 0, ..wanted.clone() }, false)
        })?
    }

    fn with_tests_of(&self, wanted: Request<'a>, is_fresh: bool) -> Option<Rc<Self>> {
        let results = wanted.tests.iter().map(|test| self.result_of(test).cloned());
        let results = results.collect::<Option<_>>()?;
        let Request {
            time_limit, includes_passing_tests, wants_only_outcomes, wants_steps, ..
        } = self.request;
        Some(Rc::new(Self {
            request: Request {
                time_limit,
                includes_passing_tests,
                wants_only_outcomes,
                wants_steps,
                ..wanted
            },
            report: Report { results, is_fresh, ..self.report.clone() },
        }))
    }
}
