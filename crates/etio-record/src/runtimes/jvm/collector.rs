//! Turns the events of the JVM probe into test runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use etio_process::Child;
use etio_runs::{Failure, Function, Line, Outcome, Span, TestRun, Trace};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::catalog::{ClassCatalog, InstrumentedMethod, readable_name};
use super::retries::Retries;
use crate::aggregator::Aggregator;
use crate::lock::locked;
use crate::outline::Outlines;
use crate::watchdog::Timer;

/// The events that only the JVM probe reports.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JvmEvent {
    Began {
        number: u32,
        id: String,
    },
    Ended(JvmTestEnd),
    Retrying {},
    /// The coverage of the setup for the tests of the class with this name.
    #[serde(rename = "prepared")]
    ClassFixture {
        name: String,
        traces: Vec<Trace>,
    },
    Loaded {
        traces: Vec<Trace>,
    },
    /// The coverage of a JVM without tests. `name` is the token of the test or case that started
    /// it.
    ChildCoverage {
        name: String,
        traces: Vec<Trace>,
    },
    Versions {
        java: String,
        jars: Vec<String>,
    },
}

#[derive(Deserialize)]
pub(crate) struct JvmTestEnd {
    number: u32,
    outcome: Outcome,
    kind: Option<String>,
    #[serde(default)]
    message: String,
    /// A class, a method and a line for each frame, innermost first.
    stack: Vec<(String, String, u32)>,
    traces: Vec<Trace>,
}

pub(crate) struct JvmCollector {
    catalog: Arc<Mutex<ClassCatalog>>,
    outlines: Outlines,
    /// For the number of each method that ran: its function number in the runs, and the method.
    functions: FxHashMap<u32, (u32, Arc<InstrumentedMethod>)>,
    /// The id and the timer of each running test, by process and test number.
    running: BTreeMap<(String, u32), (String, Timer)>,
    fixtures: FxHashMap<String, u32>,
    retries: Retries,
    pub(crate) saw_tests: bool,
}

impl JvmCollector {
    pub(crate) fn new(catalog: Arc<Mutex<ClassCatalog>>, outlines: Outlines) -> Self {
        Self {
            catalog,
            outlines,
            functions: FxHashMap::default(),
            running: BTreeMap::new(),
            fixtures: FxHashMap::default(),
            retries: Retries::default(),
            saw_tests: false,
        }
    }

    pub(crate) fn handle_event(
        &mut self,
        process: &str,
        event: JvmEvent,
        aggregator: &mut Aggregator,
    ) {
        match event {
            JvmEvent::Began { number, id } => {
                let pid = process.split('-').nth(1).and_then(|pid| pid.parse().ok());
                self.running.insert((process.to_owned(), number), (id, Timer::start(pid)));
                self.saw_tests = true;
            }
            JvmEvent::Ended(end) => {
                if let Some((id, timer)) = self.running.remove(&(process.to_owned(), end.number)) {
                    self.end_test(process, &id, &timer, end, aggregator);
                }
            }
            JvmEvent::Retrying {} => self.retries.note_retrying(process),
            JvmEvent::ClassFixture { name, traces } => {
                let trace = self.trace(traces, aggregator);
                if !trace.lines.is_empty() {
                    self.fixtures.insert(name.clone(), aggregator.add_fixture(name, trace));
                }
            }
            JvmEvent::Loaded { traces } => {
                let trace = self.trace(traces, aggregator);
                if let Some(initializer) = trace.calls.first() {
                    aggregator.add_load(initializer.function, trace);
                }
            }
            JvmEvent::ChildCoverage { name, traces } => {
                let trace = self.trace(traces, aggregator);
                aggregator.add_child_coverage(name, trace);
            }
            JvmEvent::Versions { java, jars } => {
                let versions = jars.iter().filter_map(|jar| name_and_version(jar));
                aggregator.tables.runs.versions.extend(versions.chain([("java".to_owned(), java)]));
            }
        }
    }

    pub(crate) fn enforce_timeouts(&mut self, child: &Child, timeout: Duration) {
        self.running.values_mut().for_each(|(_, timer)| timer.enforce(child, timeout));
    }

    /// Ends the tests of JVMs that crashed or were killed, which reported no end.
    /// `accepts_new_processes` is as in [`Retries::apply`].
    pub(crate) fn finish(mut self, accepts_new_processes: bool, aggregator: &mut Aggregator) {
        let mut blamed = Vec::new();
        for ((process, number), (id, timer)) in std::mem::take(&mut self.running) {
            if !blamed.contains(&process) && !aggregator.has_timed_out() {
                let outcome = timer.outcome_without_result();
                let end = JvmTestEnd {
                    number,
                    outcome,
                    kind: None,
                    message: String::new(),
                    stack: Vec::new(),
                    traces: Vec::new(),
                };
                self.end_test(&process, &id, &timer, end, aggregator);
                blamed.push(process);
            }
        }
        self.retries.apply(&mut aggregator.tables.runs, accepts_new_processes);
        aggregator.add_diagnostics(std::mem::take(&mut locked(&self.catalog).diagnostics));
    }

    fn end_test(
        &mut self,
        process: &str,
        id: &str,
        timer: &Timer,
        end: JvmTestEnd,
        aggregator: &mut Aggregator,
    ) {
        let mut test = TestRun::new(id, end.outcome);
        test.milliseconds = timer.milliseconds();
        test.trace = self.trace(end.traces, aggregator);
        let frames = end.stack.iter().rev();
        let stack = frames.filter_map(|frame| self.line_of(frame, aggregator)).collect();
        test.failure = match (end.outcome, end.kind) {
            (Outcome::TimedOut, _) => Some(timer.failure(stack)),
            (Outcome::Crashed, _) => Some(Failure::crash("the JVM ended during the test", stack)),
            (_, Some(kind)) => {
                let kind = kind.rsplit('.').next().unwrap_or_default().to_owned();
                Some(Failure { kind, message: end.message, stack })
            }
            (_, None) => None,
        };
        if matches!(test.outcome, Outcome::TimedOut | Outcome::Crashed) {
            aggregator.record_crash(id);
        }
        let (class, method) = id.split_once('#').unwrap_or((id, ""));
        let outer = class.match_indices('$').map(|(end, _)| &class[..end]).chain([class]);
        test.setups = outer.filter_map(|class| self.fixtures.get(class)).copied().collect();
        let file = locked(&self.catalog).methods_of(class).next().map(|it| it.1.file.clone());
        test.file = file.map(|file| aggregator.tables.test_file(file));
        let suffix = format!(".{}", method.split(['[', '(']).next().unwrap_or(method));
        let roots = test.trace.calls.iter().filter(|call| call.caller_offset == 0);
        let mut entered = roots.map(|call| aggregator.tables.runs.function(call.function));
        test.definition = entered.find(|it| it.name.ends_with(&suffix)).map(|it| it.span);
        self.retries.note(process, &test);
        aggregator.add_finished(test, String::new());
    }

    fn line_of(
        &mut self,
        frame: &(String, String, u32),
        aggregator: &mut Aggregator,
    ) -> Option<Line> {
        let (class, name, line) = frame;
        let is_it =
            |method: &InstrumentedMethod| method.name == *name && method.lines.contains(line);
        let number = locked(&self.catalog).methods_of(class).find(|it| is_it(it.1))?.0;
        Some(Line { function: self.function(number, aggregator)?.0, line: *line })
    }

    /// Merges the traces of a test's threads.
    fn trace(&mut self, traces: Vec<Trace>, aggregator: &mut Aggregator) -> Trace {
        let translated: Vec<_> =
            traces.into_iter().filter_map(|it| self.translate(it, aggregator)).collect();
        Trace::merged(translated, aggregator.tables.runs.calls)
    }

    fn translate(&mut self, mut trace: Trace, aggregator: &mut Aggregator) -> Option<Trace> {
        let mut methods: Vec<Arc<InstrumentedMethod>> = Vec::with_capacity(trace.calls.len());
        for (node, call) in trace.calls.iter_mut().enumerate() {
            let (function, method) = self.function(call.function, aggregator)?;
            let caller = methods.get(node.checked_sub(call.caller_offset as usize)?);
            call.is_callback = caller.is_some_and(|caller| !caller.invoked.contains(&method.name));
            call.function = *function;
            methods.push(method.clone());
        }
        let flags = std::mem::take(&mut trace.lines);
        trace.add_lines(flags.into_iter().filter_map(|Line { function, line: flag }| {
            let (function, method) = self.functions.get(&function)?;
            Some(Line { function: *function, line: *method.lines.get(flag as usize)? })
        }));
        Some(trace)
    }

    fn function(
        &mut self,
        number: u32,
        aggregator: &mut Aggregator,
    ) -> Option<&(u32, Arc<InstrumentedMethod>)> {
        if !self.functions.contains_key(&number) {
            let method = locked(&self.catalog).method(number)?;
            let (first, last) = self.lines_of(&method);
            let span = Span { file: aggregator.tables.file(method.file.clone()), first, last };
            let function = Function {
                is_initializer: method.name == "<clinit>",
                symbol: Some(format!("{}.{}{}", method.class, method.name, method.descriptor)),
                ..Function::new(readable_name(&method.class, &method.name), span)
            };
            self.functions.insert(number, (aggregator.tables.function(function), method));
        }
        self.functions.get(&number)
    }

    /// The first and last line of a method, preferably from the source. Line tables leave out the
    /// signature, and give a constructor the lines of field initializers too.
    fn lines_of(&mut self, method: &InstrumentedMethod) -> (u32, u32) {
        let (&first, &last) = method.lines.first().zip(method.lines.last()).unwrap_or((&1, &1));
        let class = method.class.rsplit(['/', '$']).next().unwrap_or_default();
        let name = if method.name == "<init>" { class } else { &method.name };
        let outline = self.outlines.of(&method.file);
        let mut written = method.lines.iter().flat_map(|&line| outline.functions_at(line));
        written.find(|it| it.name == name).map_or((first, last), |it| (it.first, it.last))
    }
}

/// The version begins at the first `-` before a digit: `lib/log4j-core-2.1.jar`.
fn name_and_version(jar: &str) -> Option<(String, String)> {
    let stem = jar.rsplit('/').next()?.strip_suffix(".jar")?;
    let mut dashes = stem.match_indices('-').map(|(at, _)| at);
    let at = dashes
        .find(|&at| stem[at + 1..].starts_with(|character: char| character.is_ascii_digit()))?;
    Some((stem[..at].to_owned(), stem[at + 1..].to_owned()))
}
