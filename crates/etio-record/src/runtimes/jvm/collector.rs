//! Turns what the JVMs report into runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use etio_process::Child;
use etio_runs::{Failure, Function, Line, Outcome, Span, TestRun, Trace};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::catalog::{Catalog, Method};
use super::retries::Retries;
use crate::assembly::Assembly;
use crate::desk::locked;
use crate::outline::Outlines;
use crate::watchdog::Timer;

/// `Report.java` writes these.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Began {
        number: u32,
        id: String,
    },
    Ended(Ending),
    Retrying {},
    /// For the tests of the class with this name.
    Prepared {
        name: String,
        traces: Vec<Trace>,
    },
    Loaded {
        traces: Vec<Trace>,
    },
    /// In a JVM with no tests, for the test or case with this token.
    Helped {
        name: String,
        traces: Vec<Trace>,
    },
    Surroundings {
        java: String,
        jars: Vec<String>,
    },
}

#[derive(Deserialize)]
pub(crate) struct Ending {
    number: u32,
    outcome: Outcome,
    kind: Option<String>,
    #[serde(default)]
    message: String,
    /// A class, a method and a line for each frame, innermost first.
    stack: Vec<(String, String, u32)>,
    traces: Vec<Trace>,
}

pub(crate) struct Collector {
    catalog: Arc<Mutex<Catalog>>,
    outlines: Outlines,
    /// Each method that ran, with its number among the functions of the runs.
    functions: FxHashMap<u32, (u32, Arc<Method>)>,
    /// By process and number.
    running: BTreeMap<(String, u32), (String, Timer)>,
    fixtures: FxHashMap<String, u32>,
    retries: Retries,
    pub(crate) saw_tests: bool,
}

impl Collector {
    pub(crate) fn new(catalog: Arc<Mutex<Catalog>>, outlines: Outlines) -> Self {
        let (functions, running, fixtures, retries) = Default::default();
        Self { catalog, outlines, functions, running, fixtures, retries, saw_tests: false }
    }

    pub(crate) fn take(&mut self, process: &str, event: Event, assembly: &mut Assembly) {
        match event {
            Event::Began { number, id } => {
                let pid = process.split('-').nth(1).and_then(|pid| pid.parse().ok());
                self.running.insert((process.to_owned(), number), (id, Timer::start(pid)));
                self.saw_tests = true;
            }
            Event::Ended(ending) => {
                if let Some((id, timer)) = self.running.remove(&(process.to_owned(), ending.number))
                {
                    self.end_test(process, &id, &timer, ending, assembly);
                }
            }
            Event::Retrying {} => self.retries.note_retrying(process),
            Event::Prepared { name, traces } => {
                let trace = self.trace(traces, assembly);
                if !trace.lines.is_empty() {
                    self.fixtures.insert(name.clone(), assembly.add_fixture(name, trace));
                }
            }
            Event::Loaded { traces } => {
                let trace = self.trace(traces, assembly);
                if let Some(initializer) = trace.calls.first() {
                    assembly.add_load(initializer.function, trace);
                }
            }
            Event::Helped { name, traces } => {
                let trace = self.trace(traces, assembly);
                assembly.add_help(name, trace);
            }
            Event::Surroundings { java, jars } => {
                let versions = jars.iter().filter_map(|jar| name_and_version(jar));
                assembly.tables.runs.versions.extend(versions.chain([("java".to_owned(), java)]));
            }
        }
    }

    pub(crate) fn patrol(&mut self, child: &Child, timeout: Duration) {
        self.running.values_mut().for_each(|(_, timer)| timer.enforce(child, timeout));
    }

    /// A JVM that was killed or crashed reported no end of its tests. The flag is for
    /// [`Retries::apply`].
    pub(crate) fn finish(mut self, accepts_new_processes: bool, assembly: &mut Assembly) {
        let mut blamed = Vec::new();
        for ((process, number), (id, timer)) in std::mem::take(&mut self.running) {
            if !blamed.contains(&process) && !assembly.has_timed_out() {
                let outcome = timer.outcome_of_death();
                let (kind, message, stack, traces) = Default::default();
                let ending = Ending { number, outcome, kind, message, stack, traces };
                self.end_test(&process, &id, &timer, ending, assembly);
                blamed.push(process);
            }
        }
        self.retries.apply(&mut assembly.tables.runs, accepts_new_processes);
        assembly.heed(std::mem::take(&mut locked(&self.catalog).remarks));
    }

    fn end_test(
        &mut self,
        process: &str,
        id: &str,
        timer: &Timer,
        ending: Ending,
        assembly: &mut Assembly,
    ) {
        let mut test = TestRun::new(id, ending.outcome);
        test.milliseconds = timer.milliseconds();
        test.trace = self.trace(ending.traces, assembly);
        let frames = ending.stack.iter().rev();
        let stack = frames.filter_map(|frame| self.line_of(frame, assembly)).collect();
        test.failure = match (ending.outcome, ending.kind) {
            (Outcome::TimedOut, _) => Some(timer.failure(stack)),
            (Outcome::Crashed, _) => Some(Failure::crash("the JVM ended during the test", stack)),
            (_, Some(kind)) => {
                let kind = kind.rsplit('.').next().unwrap_or_default().to_owned();
                Some(Failure { kind, message: ending.message, stack })
            }
            (_, None) => None,
        };
        if matches!(test.outcome, Outcome::TimedOut | Outcome::Crashed) {
            assembly.note_death(id);
        }
        let (class, method) = id.split_once('#').unwrap_or((id, ""));
        let outer = class.match_indices('$').map(|(end, _)| &class[..end]).chain([class]);
        test.setups = outer.filter_map(|class| self.fixtures.get(class)).copied().collect();
        let file = locked(&self.catalog).methods_of(class).next().map(|it| it.1.file.clone());
        test.file = file.map(|file| assembly.tables.test_file(file));
        let ending = format!(".{}", method.split(['[', '(']).next().unwrap_or(method));
        let roots = test.trace.calls.iter().filter(|call| call.caller_offset == 0);
        let mut entered = roots.map(|call| assembly.tables.runs.function(call.function));
        test.definition = entered.find(|it| it.name.ends_with(&ending)).map(|it| it.span);
        self.retries.note(process, &test);
        assembly.add_finished(test, String::new());
    }

    fn line_of(&mut self, frame: &(String, String, u32), assembly: &mut Assembly) -> Option<Line> {
        let (class, name, line) = frame;
        let is_it = |method: &Method| method.name == *name && method.lines.contains(line);
        let number = locked(&self.catalog).methods_of(class).find(|it| is_it(it.1))?.0;
        Some(Line { function: self.function(number, assembly)?.0, line: *line })
    }

    /// Those of a test's threads, as one.
    fn trace(&mut self, traces: Vec<Trace>, assembly: &mut Assembly) -> Trace {
        let own: Vec<_> =
            traces.into_iter().filter_map(|it| self.translate(it, assembly)).collect();
        Trace::merged(own, assembly.tables.runs.calls)
    }

    fn translate(&mut self, mut trace: Trace, assembly: &mut Assembly) -> Option<Trace> {
        let mut methods: Vec<Arc<Method>> = Vec::with_capacity(trace.calls.len());
        for (node, call) in trace.calls.iter_mut().enumerate() {
            let (function, method) = self.function(call.function, assembly)?;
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

    fn function(&mut self, number: u32, assembly: &mut Assembly) -> Option<&(u32, Arc<Method>)> {
        if !self.functions.contains_key(&number) {
            let method = locked(&self.catalog).method(number)?;
            let (first, last) = self.lines_of(&method);
            let span = Span { file: assembly.tables.file(method.file.clone()), first, last };
            let function = Function {
                is_initializer: method.name == "<clinit>",
                symbol: Some(format!("{}.{}{}", method.class, method.name, method.descriptor)),
                ..Function::new(readable_name(&method.class, &method.name), span)
            };
            self.functions.insert(number, (assembly.tables.function(function), method));
        }
        self.functions.get(&number)
    }

    /// Line tables leave the signature out, and give a constructor the lines of the fields too.
    fn lines_of(&mut self, method: &Method) -> (u32, u32) {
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
    let at = dashes.find(|&at| stem[at + 1..].starts_with(|sign: char| sign.is_ascii_digit()))?;
    Some((stem[..at].to_owned(), stem[at + 1..].to_owned()))
}

/// `Outer.Inner.method`, and for a lambda in it `Outer.Inner.method.<lambda>`.
pub(super) fn readable_name(class: &str, method: &str) -> String {
    let class = class.rsplit('/').next().unwrap_or_default().replace('$', ".");
    match method.strip_prefix("lambda$").and_then(|rest| rest.split('$').next()) {
        Some(host) => format!("{class}.{host}.<lambda>"),
        None => format!("{class}.{method}"),
    }
}
