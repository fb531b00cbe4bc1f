//! Runs several requests at once, each in its own checkout.
//!
//! The caller makes one request at a time. Meanwhile, idle workers start on the requests that it
//! has asked to prefetch. The answer is therefore the same with any number of workers.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::thread::Scope;

use etio_sandbox::Tier;

use super::Executor;
use super::report::Report;
use super::request::Request;
use super::suite::Suite;
use super::worker::{Worker, WorkerTemplate};
use super::workspace::TestWorkspace;
use crate::error::Result;
use crate::options::Options;

/// An investigation seldom knows more runs than this in advance.
const MAX_DEFAULT_WORKERS: usize = 4;

pub(crate) struct WorkerPool<'scope, 'env, 'a> {
    scope: &'scope Scope<'scope, 'env>,
    suite: &'a Suite<'a>,
    options: &'a Options,
    /// A slot is empty while its worker is busy, or if its worker could not be created.
    workers: Vec<Option<Worker<'a>>>,
    /// Set once the working tree has run, because all other runs depend on what that run shows.
    template: Option<WorkerTemplate<'a>>,
    max_workers: usize,
    /// The started jobs whose reports have not been collected yet.
    jobs: Vec<Job<'a>>,
    prefetch_queue: Vec<Request<'a>>,
    sender: Sender<FinishedJob<'a>>,
    receiver: Receiver<FinishedJob<'a>>,
}

struct Job<'a> {
    request: Request<'a>,
    worker: usize,
    report: Option<Result<Report>>,
}

/// The index of a worker, the worker itself, and its report.
type FinishedJob<'a> = (usize, thread::Result<(Option<Worker<'a>>, Result<Report>)>);

impl<'a> WorkerPool<'_, '_, 'a> {
    /// Calls `work` with a pool. Afterwards it cancels the runs that were not needed, and returns
    /// the workspace.
    pub(crate) fn with<T>(
        suite: &'a Suite<'a>,
        workspace: TestWorkspace,
        options: &'a Options,
        work: impl FnOnce(&mut dyn Executor<'a>) -> T,
    ) -> (T, TestWorkspace) {
        thread::scope(|scope| {
            let (sender, receiver) = channel();
            let mut pool = WorkerPool {
                scope,
                suite,
                options,
                workers: vec![Some(Worker::new(suite, workspace))],
                template: None,
                max_workers: 1,
                jobs: Vec::new(),
                prefetch_queue: Vec::new(),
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
            (result, first.workspace)
        })
    }
}

impl<'scope, 'a: 'scope> WorkerPool<'scope, '_, 'a> {
    fn is_busy(&self, worker: usize) -> bool {
        self.jobs.iter().any(|job| job.worker == worker && job.report.is_none())
    }

    /// Prefers a worker that has already built this tree, and creates a new one only as a last
    /// resort.
    fn idle_worker(&self, request: &Request) -> Option<usize> {
        if request.needs_first_worker {
            return (!self.is_busy(0)).then_some(0);
        }
        let has_built = |&index: &usize| {
            let worker = self.workers.get(index).and_then(Option::as_ref);
            worker.is_some_and(|it| it.last_tree == Some(request.state.tree))
        };
        let is_reserved =
            |index| index == 0 && self.prefetch_queue.iter().any(|it| it.needs_first_worker);
        let idle = (0..self.max_workers).filter(|&index| !self.is_busy(index));
        idle.min_by_key(|&index| (is_reserved(index), !has_built(&index)))
    }

    fn start(&mut self, request: Request<'a>, index: usize) {
        self.workers.resize_with(self.workers.len().max(index + 1), || None);
        let worker = self.workers[index].take();
        let template = self.template.clone().filter(|_| worker.is_none());
        self.jobs.push(Job { request: request.clone(), worker: index, report: None });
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
        self.scope.spawn(move || drop(sender.send((index, catch_unwind(AssertUnwindSafe(run))))));
    }

    fn start_queued(&mut self) {
        let mut next = 0;
        while let Some(request) = self.prefetch_queue.get(next) {
            match self.idle_worker(request) {
                Some(index) => {
                    let request = self.prefetch_queue.remove(next);
                    self.start(request, index);
                }
                None => next += 1,
            }
        }
    }

    fn wait_for_a_job(&mut self) {
        let ended = self.receiver.recv().expect("the pool itself has a sender");
        self.end_job(ended);
    }

    fn end_job(&mut self, (index, outcome): FinishedJob<'a>) {
        let (worker, report) = outcome.unwrap_or_else(|panic| resume_unwind(panic));
        let running = self.jobs.iter().position(|job| job.worker == index && job.report.is_none());
        let running = running.expect("a busy worker has a job");
        if worker.is_none() {
            // There may be no disk space for another checkout. The existing workers take over the
            // job.
            self.max_workers = self.max_workers.min(index);
            self.prefetch_queue.insert(0, self.jobs.remove(running).request);
            return;
        }
        let job = &mut self.jobs[running];
        if let Some(worker) = worker.as_ref().filter(|it| it.is_working_tree(job.request.state))
            && self.template.is_none()
            && report.is_ok()
        {
            self.template = Some(worker.template());
            self.max_workers = worker_count(self.suite, &worker.workspace, self.options);
        }
        job.report = Some(report);
        self.workers[index] = worker;
    }
}

impl<'scope, 'a: 'scope> Executor<'a> for WorkerPool<'scope, '_, 'a> {
    fn execute(&mut self, request: &Request<'a>) -> Result<Report> {
        let is_it = |other: &Request| other.is_like(request);
        if !self.jobs.iter().any(|job| is_it(&job.request)) {
            if let Some(index) = self.prefetch_queue.iter().position(is_it) {
                self.prefetch_queue.remove(index);
            }
            self.prefetch_queue.insert(0, request.clone());
        }
        loop {
            // Among equal jobs, take the one that started first, so that the result does not depend
            // on timing.
            let index = self.jobs.iter().position(|job| is_it(&job.request));
            if let Some(index) = index
                && let Some(report) = self.jobs[index].report.take()
            {
                self.jobs.remove(index);
                return report;
            }
            self.start_queued();
            self.wait_for_a_job();
        }
    }

    fn prefetch(&mut self, requests: Vec<Request<'a>>) {
        while let Ok(ended) = self.receiver.try_recv() {
            self.end_job(ended);
        }
        let mut started = Vec::from_iter(self.jobs.iter().map(|job| &job.request));
        let is_new = |request: &Request| {
            let index = started.iter().position(|other| other.is_like(request));
            index.map(|index| started.swap_remove(index)).is_none()
        };
        self.prefetch_queue = requests.into_iter().filter(is_new).collect();
        self.start_queued();
    }
}

fn worker_count(suite: &Suite, workspace: &TestWorkspace, options: &Options) -> usize {
    let policy = &options.sandbox;
    let keeps_runs_apart = workspace.tier() == Some(Tier::Namespaces)
        && !policy.allows_network
        && policy.writable.is_empty();
    // If the user set a time limit, it may be what separates a slow revision from a fast one, and
    // parallel runs would distort that.
    let is_safe = keeps_runs_apart && !suite.command.is_timeout_given;
    let usual = if is_safe { options.cores.clamp(1, MAX_DEFAULT_WORKERS) } else { 1 };
    options.parallel.map_or(usual, NonZeroUsize::get)
}
