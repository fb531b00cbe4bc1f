//! The probe that C, C++ and Rust share. The compiler puts hooks into the code, and `probe/` is linked
//! in. It asks for a plan of each program, and writes a sheet for each thread and test.

mod catalog;
mod collector;
mod conclusion;
mod names;
mod plan;
mod resolver;
mod sheet;
mod steps;
mod toolchain;
pub(super) mod verdicts;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use etio_process::{Case, Child};

use self::catalog::Catalog;
pub(super) use self::collector::{Collector, Launch};
pub(super) use self::conclusion::Found;
pub(crate) use self::names::source_name;
pub use self::toolchain::c_flags;
pub(super) use self::toolchain::rustc_wrapper;
use super::cargo::Target;
use crate::assembly::{Assembly, Tables};
use crate::desk::{Answerer, locked};
use crate::outline::Outlines;
use crate::probe::{Exit, Probe, Ran, Setting};
use crate::runtime::{Facts, Runtime};
use crate::selection::Reported;
use crate::{Recording, Stepping};

const FACTS: Facts = Facts {
    stepping: Stepping::Alone,
    knows_stale_programs: true,
    built_extensions: &["a", "o", "so"],
    load_errors: &[r"undefined reference|ld returned|error while loading shared libraries"],
    ..Facts::named("native")
};

/// What the runners call a test, to be asked for it again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selector {
    /// The test of CTest or Meson that it is, or runs within.
    pub(super) launched: Option<String>,
    pub(super) googletest: Option<String>,
    pub(super) libtest: Option<(String, Target)>,
    /// Runs the test and nothing else, with no build tool around it.
    pub(super) alone: Option<Invocation>,
}

/// By the ids of the tests.
struct Selectors(BTreeMap<String, Selector>);

#[derive(Clone, Debug)]
pub(crate) struct Invocation {
    pub(super) dir: PathBuf,
    pub(super) words: Vec<String>,
}

impl Invocation {
    /// From a sandbox's copy of the machine to the user's own files.
    fn move_out_of(&mut self, copy: &Path) {
        let original = |path: &Path| Some(Path::new("/").join(path.strip_prefix(copy).ok()?));
        if let Some(dir) = original(&self.dir) {
            self.dir = dir;
        }
        for word in &mut self.words {
            if let Some(path) = original(word.as_ref()) {
                *word = path.to_string_lossy().into_owned();
            }
        }
    }
}

impl Selector {
    pub(super) fn recorded<'r>(earlier: &'r Recording, test: &str) -> Option<&'r Self> {
        earlier.memory.get::<Selectors>()?.0.get(test)
    }

    /// Of those of the chosen tests that are native, or may be.
    pub(super) fn of_chosen(setting: &Setting, of_report: impl Fn(&Reported) -> Self) -> Vec<Self> {
        let selectors = setting.chosen.iter().filter_map(|test| match &test.reported {
            Some(reported) => Some(of_report(reported)),
            None => Self::recorded(setting.rerun?.earlier, &test.id).cloned(),
        });
        selectors.collect()
    }
}

pub(super) struct Native;

impl Runtime for Native {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    /// Any command may start a program that was built with the probe.
    fn probe(&self, setting: &Setting, _: &mut Assembly) -> io::Result<Option<Box<dyn Probe>>> {
        let Setting { roots, command, dir, .. } = setting;
        let mut catalog = Catalog::new(roots.clone(), command.detail);
        catalog.keeps_steps = setting.stepped().is_some();
        let catalog = Arc::new(Mutex::new(catalog));
        let collector = Collector::new(dir.clone(), catalog.clone(), Outlines::new(roots.clone()));
        Ok(Some(Box::new(Hooks { catalog, collector })))
    }

    fn program_run(&self, earlier: &Recording, test: &str) -> Option<(PathBuf, Case)> {
        let Invocation { dir, words } = Selector::recorded(earlier, test)?.alone.clone()?;
        let case = Case {
            name: test.to_owned(),
            command: words,
            stdin: None,
            expected_stdout: None,
            expected_status: None,
        };
        Some((dir, case))
    }
}

struct Hooks {
    catalog: Arc<Mutex<Catalog>>,
    collector: Collector,
}

impl Probe for Hooks {
    fn answerer(&self, setting: &Setting) -> Option<Answerer> {
        let (dir, catalog) = (setting.dir.clone(), self.catalog.clone());
        Some(Box::new(move |request| {
            let words = Vec::from_iter(request.splitn(4, |&byte| byte == b' '));
            if let [version, plan, site, module] = words[..] {
                let site = str::from_utf8(site).ok().and_then(|site| site.parse().ok());
                let [plan, module] = [plan, module].map(OsStr::from_bytes);
                locked(&catalog).serve(version, module.as_ref(), site, &dir.join(plan));
            }
        }))
    }

    fn take(&mut self, _: &str, json: &[u8], assembly: &mut Assembly) -> serde_json::Result<()> {
        self.collector.take(serde_json::from_slice(json)?, assembly);
        Ok(())
    }

    fn patrol(&mut self, child: &Child, timeout: Duration) {
        self.collector.patrol(child, timeout);
    }

    fn tests_held_back(&self) -> u64 {
        self.collector.finished()
    }

    fn take_ran(&mut self, token: &str, tables: &mut Tables) -> Option<Ran> {
        Some(self.collector.ran(token, tables))
    }

    fn finish(mut self: Box<Self>, exit: Exit, setting: &Setting, assembly: &mut Assembly) {
        assembly.was_probed |= locked(&self.catalog).was_asked;
        if assembly.saw_runner_with_tokens() && !self.collector.keep_own_tests() {
            return;
        }
        let mut selectors = self.collector.finish(exit, setting, assembly);
        if let Some(rerun) = setting.rerun {
            let copy = rerun.checkout.workspace.path_of(Path::new("/"));
            let invocations = selectors.values_mut().flat_map(|selector| &mut selector.alone);
            invocations.for_each(|invocation| invocation.move_out_of(&copy));
        }
        selectors
            .extend(assembly.memory.get::<Selectors>().into_iter().flat_map(|it| it.0.clone()));
        if !selectors.is_empty() || locked(&self.catalog).saw_runner() {
            assembly.note_runner(&Native);
        }
        assembly.memory.insert(Selectors(selectors));
    }
}
