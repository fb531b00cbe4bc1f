//! Tracks the native processes of a command, and reads their coverage buffers.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use etio_process::{Child, without_colors};
use etio_runs::Trace;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer};

use super::Invocation;
use super::catalog::PlanCatalog;
use super::coverage_buffer::CoverageBuffer;
use super::plan::Plan;
use super::resolver::Resolver;
use super::steps::StepReader;
use crate::aggregator::{Aggregator, Tables};
use crate::lock::locked;
use crate::outline::Outlines;
use crate::process_coverage::ProcessCoverage;
use crate::watchdog::Timer;

/// Past this size the oldest output of a process is dropped, because the results come last.
const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// An event of the native probe, and the process that sent it.
#[derive(Deserialize)]
pub(crate) struct NativeReport {
    process: String,
    #[serde(flatten)]
    event: NativeEvent,
}

/// Each `test` field is a token.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum NativeEvent {
    #[serde(rename = "sheet")]
    CoverageBuffer {
        test: String,
        text: String,
    },
    /// A test began. If `text` has a name, the test is GoogleTest's. `within` is the token of the
    /// enclosing test of CTest or Meson.
    Began {
        test: String,
        within: String,
        text: Bytes,
    },
    Program {
        attempt: u32,
        text: Bytes,
    },
    Entered {
        test: String,
        plan: u32,
        offset: u32,
    },
    Ended {
        test: String,
    },
    Printed {
        is_error: bool,
        text: Bytes,
    },
    Launched {
        test: String,
        pid: i32,
        text: Bytes,
    },
    Lost {
        error: i32,
    },
}

/// Bytes that the probe writes as a JSON string, with one character for each byte.
struct Bytes(Vec<u8>);

pub(crate) struct NativeCollector {
    dir: PathBuf,
    pub(super) resolver: Resolver,
    /// The paths of the unread coverage buffers, by token.
    pub(crate) buffers: BTreeMap<String, Vec<PathBuf>>,
    /// The steps from the buffers that have been read, by token, if the probe records steps.
    pub(super) steps: BTreeMap<String, StepReader>,
    pub(crate) processes: Vec<HarnessProcess>,
    by_name: FxHashMap<String, usize>,
    pub(crate) launches: Vec<LaunchedCommand>,
}

/// A process that contains a test harness.
#[derive(Default)]
pub(crate) struct HarnessProcess {
    pub(crate) tests: Vec<StartedTest>,
    pub(crate) out: Vec<u8>,
    pub(crate) errors: Vec<u8>,
    pub(crate) within: String,
    pub(crate) is_googletest: bool,
    /// The attempt, counted from 1, under a runner that retries failing tests. Only the last
    /// attempt counts.
    pub(crate) attempt: u32,
    pub(crate) invocation: Option<Invocation>,
    /// The plan, if this is a Rust test program.
    pub(super) plan: Option<Arc<Plan>>,
}

pub(crate) struct StartedTest {
    pub(crate) token: String,
    pub(crate) name: Option<String>,
    pub(crate) function: Option<u32>,
    pub(crate) timer: Timer,
    /// The test's coverage and its duration in milliseconds, once it has ended.
    pub(crate) ended: Option<(ProcessCoverage, u64)>,
}

/// A command that CTest or Meson started.
pub(crate) struct LaunchedCommand {
    pub(crate) token: String,
    pub(crate) dir: PathBuf,
    pub(crate) argv: Vec<String>,
    pub(crate) timer: Timer,
}

impl NativeCollector {
    pub(crate) fn new(dir: PathBuf, catalog: Arc<Mutex<PlanCatalog>>, outlines: Outlines) -> Self {
        Self {
            dir,
            resolver: Resolver::new(catalog, outlines),
            buffers: BTreeMap::new(),
            steps: BTreeMap::new(),
            processes: Vec::new(),
            by_name: FxHashMap::default(),
            launches: Vec::new(),
        }
    }

    pub(crate) fn handle_event(
        &mut self,
        NativeReport { process, event }: NativeReport,
        aggregator: &mut Aggregator,
    ) {
        match event {
            NativeEvent::CoverageBuffer { test, text } => {
                self.buffers.entry(test).or_default().push(self.dir.join(text))
            }
            NativeEvent::Began { test, within, text } => {
                let name = without_colors(&text.text()).lines().next().map(str::to_owned);
                let timer =
                    Timer::start(process.split('-').next().and_then(|pid| pid.parse().ok()));
                let process = self.process(process);
                process.within = within;
                process.is_googletest = name.is_some();
                process.tests.push(StartedTest {
                    token: test,
                    name,
                    function: None,
                    timer,
                    ended: None,
                });
            }
            NativeEvent::Program { attempt, text } => {
                self.process(process.clone()).attempt = attempt;
                if let [dir, program, _, arguments @ ..] = &text.argv()[..] {
                    let argv = [std::slice::from_ref(program), arguments].concat();
                    self.process(process).invocation = Some(Invocation { dir: dir.into(), argv });
                }
            }
            NativeEvent::Entered { test, plan, offset } => {
                if let Some(plan) = self.resolver.plan(plan) {
                    self.name_test(process, &test, plan, offset, &mut aggregator.tables);
                }
            }
            NativeEvent::Ended { test: token } => {
                let coverage = self.coverage(&token, &mut aggregator.tables);
                if let Some(test) =
                    self.process(process).tests.iter_mut().rfind(|it| it.token == token)
                {
                    test.ended = Some((coverage, test.timer.milliseconds()));
                }
            }
            NativeEvent::Printed { is_error, text } => {
                let process = self.process(process);
                let printed = if is_error { &mut process.errors } else { &mut process.out };
                if printed.len() > MAX_OUTPUT_BYTES {
                    printed.drain(..MAX_OUTPUT_BYTES / 2);
                }
                printed.extend(text.0);
            }
            // Every descendant of the process that CTest started reports the same launch.
            NativeEvent::Launched { test, .. }
                if self.launches.iter().rev().any(|it| it.token == test) => {}
            NativeEvent::Launched { test, pid, text } => {
                let mut argv = text.argv().into_iter();
                let dir = argv.next().unwrap_or_default().into();
                let timer = Timer::start(Some(pid));
                self.launches.push(LaunchedCommand {
                    token: test,
                    dir,
                    argv: argv.collect(),
                    timer,
                });
            }
            NativeEvent::Lost { error } => {
                aggregator.warn(lost(io::Error::from_raw_os_error(error)))
            }
        }
    }

    /// Drops the test programs that another runner's test started, since they are part of that
    /// test. Returns whether any programs are left.
    pub(super) fn keep_own_tests(&mut self) -> bool {
        let is_launched = |token: &str| self.launches.iter().any(|launch| launch.token == token);
        self.processes.retain(|process| process.within.is_empty() || is_launched(&process.within));
        !self.processes.is_empty() || !self.launches.is_empty()
    }

    pub(crate) fn finished(&self) -> u64 {
        let in_processes: usize = self.processes.iter().map(|process| process.tests.len()).sum();
        in_processes.max(self.launches.len()) as u64
    }

    /// Coverage buffers outlast their process, so a process that hangs can simply be killed.
    pub(crate) fn enforce_timeouts(&mut self, child: &Child, timeout: Duration) {
        for process in &mut self.processes {
            let oldest = process.tests.iter_mut().find(|test| test.ended.is_none());
            oldest.into_iter().for_each(|test| test.timer.enforce_at_once(child, timeout));
        }
        for launch in self.launches.iter_mut().filter(|it| it.timer.is_due(timeout)) {
            if self.processes.iter().all(|process| process.within != launch.token) {
                launch.timer.enforce_at_once(child, timeout);
            }
        }
    }

    /// Reads and removes the coverage buffers with this token.
    pub(crate) fn coverage(&mut self, token: &str, tables: &mut Tables) -> ProcessCoverage {
        let mut coverage = ProcessCoverage::default();
        let mut traces = Vec::new();
        let mut most_informative = None::<CoverageBuffer>;
        let informativeness =
            |buffer: &CoverageBuffer| (buffer.signal.is_some(), !buffer.stack.is_empty());
        for path in self.buffers.remove(token).unwrap_or_default() {
            let read = CoverageBuffer::read(&path).map_err(|error| tables.warn(lost(error)));
            let Ok(buffer) = read else { continue };
            if locked(&self.resolver.catalog).keeps_steps {
                let steps = self.steps.entry(token.to_owned()).or_default();
                steps.add(&path, &buffer, &mut self.resolver, tables);
            }
            let _ = std::fs::remove_file(path);
            traces.push(self.resolver.trace(&buffer, tables));
            coverage.has_exited |= buffer.has_exited;
            if most_informative
                .as_ref()
                .is_none_or(|best| informativeness(&buffer) > informativeness(best))
            {
                most_informative = Some(buffer);
            }
        }
        if let Some(buffer) = most_informative {
            coverage.signal = buffer.signal;
            coverage.has_panicked = !buffer.stack.is_empty();
            coverage.stack = self.resolver.stack(&buffer, tables);
        }
        ProcessCoverage { trace: Trace::merged(traces, tables.runs.calls), ..coverage }
    }

    fn process(&mut self, name: String) -> &mut HarnessProcess {
        let index = *self.by_name.entry(name).or_insert_with(|| {
            self.processes.push(HarnessProcess::default());
            self.processes.len() - 1
        });
        &mut self.processes[index]
    }

    /// A Rust test is named by the path of its function within its crate.
    fn name_test(
        &mut self,
        process: String,
        token: &str,
        plan: Arc<Plan>,
        offset: u32,
        tables: &mut Tables,
    ) {
        let function = self
            .resolver
            .source_function(&plan, offset, tables)
            .map(|source_function| source_function.function);
        let process = self.process(process);
        process.plan = Some(plan);
        let test = process.tests.iter_mut().rfind(|test| test.token == token);
        if let Some((test, function)) = test.filter(|test| test.name.is_none()).zip(function) {
            test.name =
                tables.runs.function(function).name.split_once("::").map(|it| it.1.to_owned());
            test.function = Some(function);
        }
    }
}

fn lost(cause: io::Error) -> String {
    format!("the coverage of a thread was lost: {cause}")
}

impl Bytes {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }

    fn argv(&self) -> Vec<String> {
        self.text().split_terminator('\0').map(str::to_owned).collect()
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(String::deserialize(from)?.chars().map(|c| c as u8).collect()))
    }
}

#[cfg(test)]
mod tests {
    use etio_process::ScratchDir;

    use super::*;
    use crate::Detail;
    use crate::sources::Roots;

    #[test]
    fn an_unreadable_coverage_buffer_gives_a_warning() {
        let scratch = ScratchDir::new().unwrap();
        let root = || scratch.path().to_owned();
        let roots = Roots::at(&root(), crate::runtimes::registry());
        let catalog = PlanCatalog::new(roots.clone(), Detail::default());
        let mut collector =
            NativeCollector::new(root(), Mutex::new(catalog).into(), Outlines::new(roots));
        collector.buffers.insert("test".to_owned(), vec![root().join("gone")]);
        let mut tables = Tables::default();
        collector.coverage("test", &mut tables);
        assert!(tables.runs.warnings[0].contains("coverage of a thread was lost"));
    }
}
