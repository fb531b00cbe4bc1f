//! Runs several requests at once, each in a checkout of its own.
//!
//! Its caller asks one question at a time. Meanwhile, idle workers start on the requests that it
//! has said to expect, so the answer is the same with any number of workers.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope};

use etio_sandbox::Tier;

use super::sandboxed::WorkerTemplate;
use super::{Executor, Report, Request, Sandboxed, Suite, Testbed};
use crate::Options;
use crate::error::Result;

/// An investigation seldom knows of more runs ahead.
const MAX_DEFAULT_WORKERS: usize = 4;

pub(crate) struct Pool<'scope, 'env, 'a> {
    scope: &'scope Scope<'scope, 'env>,
    suite: &'a Suite<'a>,
    options: &'a Options,
    /// A place is empty while its worker is busy, and if none could be made.
    workers: Vec<Option<Sandboxed<'a>>>,
    /// Known once today's tree has run, since all other runs depend on what that one shows.
    template: Option<WorkerTemplate<'a>>,
    max_workers: usize,
    /// Those that were started, and whose reports have not been asked for.
    jobs: Vec<Job<'a>>,
    anticipated: Vec<Request<'a>>,
    sender: Sender<Ended<'a>>,
    receiver: Receiver<Ended<'a>>,
}

struct Job<'a> {
    request: Request<'a>,
    worker: usize,
    report: Option<Result<Report>>,
}

/// The place of a worker, and how its job went.
type Ended<'a> = (usize, thread::Result<(Option<Sandboxed<'a>>, Result<Report>)>);

impl<'a> Pool<'_, '_, 'a> {
    /// Gives the testbed back once `work` is done, and the runs that it did not need have ended.
    pub(crate) fn with<T>(
        suite: &'a Suite<'a>,
        testbed: Testbed,
        options: &'a Options,
        work: impl FnOnce(&mut dyn Executor<'a>) -> T,
    ) -> (T, Testbed) {
        thread::scope(|scope| {
            let (sender, receiver) = channel();
            let mut pool = Pool {
                scope,
                suite,
                options,
                workers: vec![Some(Sandboxed::new(suite, testbed))],
                template: None,
                max_workers: 1,
                jobs: Vec::new(),
                anticipated: Vec::new(),
                sender,
                receiver,
            };
            let result = work(&mut pool);
            suite.monitor.cancel_launches(|| {
                while pool.jobs.iter().any(|job| job.report.is_none()) {
                    pool.wait_for_a_job();
                }
            });
            let first =
                pool.workers.swap_remove(0).expect("the first worker exists from the start");
            (result, first.testbed)
        })
    }
}

impl<'scope, 'a: 'scope> Pool<'scope, '_, 'a> {
    fn is_busy(&self, worker: usize) -> bool {
        self.jobs.iter().any(|job| job.worker == worker && job.report.is_none())
    }

    /// One that has this tree built already comes first, and a new one last.
    fn idle_worker(&self, request: &Request) -> Option<usize> {
        if request.needs_first_worker {
            return (!self.is_busy(0)).then_some(0);
        }
        let has_built = |&place: &usize| {
            let worker = self.workers.get(place).and_then(Option::as_ref);
            worker.is_some_and(|it| it.last_tree == Some(request.state.tree))
        };
        let is_reserved =
            |place| place == 0 && self.anticipated.iter().any(|it| it.needs_first_worker);
        let idle = (0..self.max_workers).filter(|&place| !self.is_busy(place));
        idle.min_by_key(|&place| (is_reserved(place), !has_built(&place)))
    }

    fn start(&mut self, request: Request<'a>, place: usize) {
        self.workers.resize_with(self.workers.len().max(place + 1), || None);
        let worker = self.workers[place].take();
        let template = self.template.clone().filter(|_| worker.is_none());
        self.jobs.push(Job { request: request.clone(), worker: place, report: None });
        let sender = self.sender.clone();
        let run = move || {
            let made = || template.expect("a further worker has a template").instantiate(&[]);
            match worker.map_or_else(made, Ok) {
                Ok(mut worker) => {
                    let report = worker.run(&request);
                    (Some(worker), report)
                }
                Err(error) => (None, Err(error)),
            }
        };
        self.scope.spawn(move || drop(sender.send((place, catch_unwind(AssertUnwindSafe(run))))));
    }

    fn start_anticipated(&mut self) {
        let mut next = 0;
        while let Some(request) = self.anticipated.get(next) {
            match self.idle_worker(request) {
                Some(place) => {
                    let request = self.anticipated.remove(next);
                    self.start(request, place);
                }
                None => next += 1,
            }
        }
    }

    fn wait_for_a_job(&mut self) {
        let ended = self.receiver.recv().expect("the pool itself has a sender");
        self.end_job(ended);
    }

    fn end_job(&mut self, (place, outcome): Ended<'a>) {
        let (worker, report) = outcome.unwrap_or_else(|panic| resume_unwind(panic));
        let running = self.jobs.iter().position(|job| job.worker == place && job.report.is_none());
        let running = running.expect("a busy worker has a job");
        if worker.is_none() {
            // There may be no room for another checkout. The workers so far can do the job.
            self.max_workers = self.max_workers.min(place);
            self.anticipated.insert(0, self.jobs.remove(running).request);
            return;
        }
        let job = &mut self.jobs[running];
        if let Some(worker) = worker.as_ref().filter(|it| it.is_today(job.request.state))
            && self.template.is_none()
            && report.is_ok()
        {
            self.template = Some(worker.template());
            self.max_workers = worker_count(self.suite, &worker.testbed, self.options);
        }
        job.report = Some(report);
        self.workers[place] = worker;
    }
}

impl<'scope, 'a: 'scope> Executor<'a> for Pool<'scope, '_, 'a> {
    fn execute(&mut self, request: &Request<'a>) -> Result<Report> {
        let is_it = |other: &Request| other.is_like(request);
        if !self.jobs.iter().any(|job| is_it(&job.request)) {
            if let Some(place) = self.anticipated.iter().position(is_it) {
                self.anticipated.remove(place);
            }
            self.anticipated.insert(0, request.clone());
        }
        loop {
            // Of several that are alike it takes the first to start, whichever ends first.
            let place = self.jobs.iter().position(|job| is_it(&job.request));
            if let Some(place) = place
                && let Some(report) = self.jobs[place].report.take()
            {
                self.jobs.remove(place);
                return report;
            }
            self.start_anticipated();
            self.wait_for_a_job();
        }
    }

    fn anticipate(&mut self, requests: Vec<Request<'a>>) {
        while let Ok(ended) = self.receiver.try_recv() {
            self.end_job(ended);
        }
        let mut started = Vec::from_iter(self.jobs.iter().map(|job| &job.request));
        let is_new = |request: &Request| {
            let place = started.iter().position(|other| other.is_like(request));
            place.map(|place| started.swap_remove(place)).is_none()
        };
        self.anticipated = requests.into_iter().filter(is_new).collect();
        self.start_anticipated();
    }
}

fn worker_count(suite: &Suite, testbed: &Testbed, options: &Options) -> usize {
    let policy = &options.sandbox;
    let keeps_runs_apart = testbed.tier() == Some(Tier::Namespaces)
        && !policy.allows_network
        && policy.writable.is_empty();
    // The user's own limit may be what tells a slow revision from a quick one.
    let is_safe = keeps_runs_apart && !suite.command.is_timeout_given;
    let usual = if is_safe { options.cores.clamp(1, MAX_DEFAULT_WORKERS) } else { 1 };
    options.parallel.map_or(usual, NonZeroUsize::get)
}
