//! Follows the native processes of a command, and reads their sheets.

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
use super::catalog::Catalog;
use super::plan::Plan;
use super::resolver::Resolver;
use super::sheet::Sheet;
use super::steps::StepReader;
use crate::assembly::{Assembly, Tables};
use crate::desk::locked;
use crate::outline::Outlines;
use crate::probe::Ran;
use crate::watchdog::Timer;

/// The verdicts come last, so past this much of a process's output the front goes.
const MAX_PRINTED: usize = 64 << 20;

/// `report.c` writes these.
#[derive(Deserialize)]
pub(crate) struct Report {
    process: String,
    #[serde(flatten)]
    event: Event,
}

/// A test goes by its token.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Sheet {
        test: String,
        text: String,
    },
    /// With a name it is GoogleTest's. It is `within` a test of CTest.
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

/// Written with one character for each byte.
struct Bytes(Vec<u8>);

pub(crate) struct Collector {
    dir: PathBuf,
    pub(super) resolver: Resolver,
    /// The sheets that are not read yet, by token.
    pub(crate) sheets: BTreeMap<String, Vec<PathBuf>>,
    /// Of the sheets that are read, by token, if the probe keeps steps.
    pub(super) steps: BTreeMap<String, StepReader>,
    pub(crate) processes: Vec<Process>,
    by_name: FxHashMap<String, usize>,
    pub(crate) launches: Vec<Launch>,
}

/// One with a test runner in it.
#[derive(Default)]
pub(crate) struct Process {
    pub(crate) tests: Vec<Test>,
    pub(crate) out: Vec<u8>,
    pub(crate) errors: Vec<u8>,
    pub(crate) within: String,
    pub(crate) is_googletest: bool,
    /// From 1, under a runner that starts a failing test again. Only the last attempt counts.
    pub(crate) attempt: u32,
    pub(crate) invocation: Option<Invocation>,
    /// Of a Rust test program.
    pub(super) plan: Option<Arc<Plan>>,
}

pub(crate) struct Test {
    pub(crate) token: String,
    pub(crate) name: Option<String>,
    pub(crate) function: Option<u32>,
    pub(crate) timer: Timer,
    /// What it ran and in how many milliseconds, once it has ended.
    pub(crate) ended: Option<(Ran, u64)>,
}

/// A command that CTest or Meson started.
pub(crate) struct Launch {
    pub(crate) token: String,
    pub(crate) dir: PathBuf,
    pub(crate) words: Vec<String>,
    pub(crate) timer: Timer,
}

impl Collector {
    pub(crate) fn new(dir: PathBuf, catalog: Arc<Mutex<Catalog>>, outlines: Outlines) -> Self {
        let (sheets, processes, by_name, launches) = Default::default();
        Self {
            dir,
            resolver: Resolver::new(catalog, outlines),
            sheets,
            steps: BTreeMap::new(),
            processes,
            by_name,
            launches,
        }
    }

    pub(crate) fn take(&mut self, Report { process, event }: Report, assembly: &mut Assembly) {
        match event {
            Event::Sheet { test, text } => {
                self.sheets.entry(test).or_default().push(self.dir.join(text))
            }
            Event::Began { test, within, text } => {
                let name = without_colors(&text.text()).lines().next().map(str::to_owned);
                let timer =
                    Timer::start(process.split('-').next().and_then(|pid| pid.parse().ok()));
                let process = self.process(process);
                (process.within, process.is_googletest) = (within, name.is_some());
                process.tests.push(Test { token: test, name, function: None, timer, ended: None });
            }
            Event::Program { attempt, text } => {
                self.process(process.clone()).attempt = attempt;
                if let [dir, program, _, arguments @ ..] = &text.words()[..] {
                    let words = [std::slice::from_ref(program), arguments].concat();
                    self.process(process).invocation = Some(Invocation { dir: dir.into(), words });
                }
            }
            Event::Entered { test, plan, offset } => {
                if let Some(plan) = self.resolver.plan(plan) {
                    self.name_test(process, &test, plan, offset, &mut assembly.tables);
                }
            }
            Event::Ended { test: token } => {
                let ran = self.ran(&token, &mut assembly.tables);
                if let Some(test) =
                    self.process(process).tests.iter_mut().rfind(|it| it.token == token)
                {
                    test.ended = Some((ran, test.timer.milliseconds()));
                }
            }
            Event::Printed { is_error, text } => {
                let process = self.process(process);
                let printed = if is_error { &mut process.errors } else { &mut process.out };
                if printed.len() > MAX_PRINTED {
                    printed.drain(..MAX_PRINTED / 2);
                }
                printed.extend(text.0);
            }
            // Each process below the one that CTest started reports it.
            Event::Launched { test, .. }
                if self.launches.iter().rev().any(|it| it.token == test) => {}
            Event::Launched { test, pid, text } => {
                let mut words = text.words().into_iter();
                let (dir, timer) =
                    (words.next().unwrap_or_default().into(), Timer::start(Some(pid)));
                self.launches.push(Launch { token: test, dir, words: words.collect(), timer });
            }
            Event::Lost { error } => assembly.warn(lost(io::Error::from_raw_os_error(error))),
        }
    }

    /// Drops the test programs that another runner's test started, since they are a part of that test.
    /// It tells whether any are left.
    pub(super) fn keep_own_tests(&mut self) -> bool {
        let is_launched = |token: &str| self.launches.iter().any(|launch| launch.token == token);
        self.processes.retain(|process| process.within.is_empty() || is_launched(&process.within));
        !self.processes.is_empty() || !self.launches.is_empty()
    }

    pub(crate) fn finished(&self) -> u64 {
        let in_processes: usize = self.processes.iter().map(|process| process.tests.len()).sum();
        in_processes.max(self.launches.len()) as u64
    }

    /// Sheets outlast their process, so one that hangs is simply killed.
    pub(crate) fn patrol(&mut self, child: &Child, timeout: Duration) {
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

    /// Reads and removes the sheets with this token.
    pub(crate) fn ran(&mut self, token: &str, tables: &mut Tables) -> Ran {
        let (mut ran, mut traces, mut telling) = (Ran::default(), Vec::new(), None::<Sheet>);
        let tells = |sheet: &Sheet| (sheet.signal.is_some(), !sheet.stack.is_empty());
        for path in self.sheets.remove(token).unwrap_or_default() {
            let read = Sheet::read(&path).map_err(|error| tables.warn(lost(error)));
            let Ok(sheet) = read else { continue };
            if locked(&self.resolver.catalog).keeps_steps {
                let steps = self.steps.entry(token.to_owned()).or_default();
                steps.add(&path, &sheet, &mut self.resolver, tables);
            }
            let _ = std::fs::remove_file(path);
            traces.push(self.resolver.trace(&sheet, tables));
            ran.has_exited |= sheet.has_exited;
            if telling.as_ref().is_none_or(|best| tells(&sheet) > tells(best)) {
                telling = Some(sheet);
            }
        }
        if let Some(sheet) = telling {
            (ran.signal, ran.has_panicked) = (sheet.signal, !sheet.stack.is_empty());
            ran.stack = self.resolver.stack(&sheet, tables);
        }
        Ran { trace: Trace::merged(traces, tables.runs.calls), ..ran }
    }

    fn process(&mut self, name: String) -> &mut Process {
        let index = *self.by_name.entry(name).or_insert_with(|| {
            self.processes.push(Process::default());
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
        let function = self.resolver.host(&plan, offset, tables).map(|host| host.function);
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
    format!("the probe lost a thread's record: {cause}")
}

impl Bytes {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }

    fn words(&self) -> Vec<String> {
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
    fn a_sheet_that_cannot_be_read_is_a_warning() {
        let scratch = ScratchDir::new().unwrap();
        let root = || scratch.path().to_owned();
        let catalog = Catalog::new(Roots::at(&root()), Detail::default());
        let mut collector =
            Collector::new(root(), Mutex::new(catalog).into(), Outlines::new(Roots::at(&root())));
        collector.sheets.insert("test".to_owned(), vec![root().join("gone")]);
        let mut tables = Tables::default();
        collector.ran("test", &mut tables);
        assert!(tables.runs.warnings[0].contains("lost a thread's record"));
    }
}
