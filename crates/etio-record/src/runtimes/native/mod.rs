//! The runtime that C, C++ and Rust share.
//!
//! The compiler inserts calls of hooks into the code, and `probe/` is linked in. For each program,
//! the probe asks etio for a *plan* that says which code is the project's. It then writes a
//! coverage buffer for each thread and test.

mod catalog;
mod collector;
mod native_test;
mod outcomes;
mod selector;

mod coverage_buffer;
pub(super) mod harness_results;
mod plan;
mod resolver;
mod steps;
mod toolchain;

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use etio_process::{Case, Child};

use self::catalog::PlanCatalog;
pub(super) use self::collector::{LaunchedCommand, NativeCollector};
pub(super) use self::native_test::NativeTest;
use self::selector::Selectors;
pub(super) use self::selector::{Invocation, Selector, Target};
pub use self::toolchain::c_flags;
pub(super) use self::toolchain::rustc_wrapper;
use crate::aggregator::{Aggregator, Tables};
use crate::launch::{CommandExit, LaunchContext};
use crate::lock::locked;
use crate::outline::Outlines;
use crate::probe::Probe;
use crate::process_coverage::ProcessCoverage;
use crate::recording::Recording;
use crate::request_server::RequestHandler;
use crate::runtime::Runtime;
use crate::runtime_info::RuntimeInfo;
use crate::steps::Stepping;

pub(super) static INFO: RuntimeInfo = RuntimeInfo {
    stepping: Stepping::SeparateRun,
    knows_stale_programs: true,
    built_extensions: &["a", "dylib", "o", "so"],
    load_errors: &[r"undefined reference|ld returned|error while loading shared libraries"],
    ..RuntimeInfo::named("native")
};

pub(super) struct Native;

impl Runtime for Native {
    fn info(&self) -> &'static RuntimeInfo {
        &INFO
    }

    /// Any command may start a program that was built with the probe.
    fn probe(
        &self,
        context: &LaunchContext,
        _: &mut Aggregator,
    ) -> io::Result<Option<Box<dyn Probe>>> {
        let LaunchContext { roots, command, dir, .. } = context;
        let mut catalog = PlanCatalog::new(roots.clone(), command.detail);
        catalog.keeps_steps = context.stepped().is_some();
        let catalog = Arc::new(Mutex::new(catalog));
        let collector =
            NativeCollector::new(dir.clone(), catalog.clone(), Outlines::new(roots.clone()));
        Ok(Some(Box::new(NativeProbe { catalog, collector })))
    }

    fn program_run(&self, earlier: &Recording, test: &str) -> Option<(PathBuf, Case)> {
        let Invocation { dir, argv } = Selector::recorded(earlier, test)?.single_test.clone()?;
        let case = Case {
            name: test.to_owned(),
            command: argv,
            stdin: None,
            expected_stdout: None,
            expected_status: None,
        };
        Some((dir, case))
    }
}

struct NativeProbe {
    catalog: Arc<Mutex<PlanCatalog>>,
    collector: NativeCollector,
}

impl Probe for NativeProbe {
    fn request_handler(&self, context: &LaunchContext) -> Option<RequestHandler> {
        let dir = context.dir.clone();
        let catalog = self.catalog.clone();
        Some(Box::new(move |request| {
            let argv = Vec::from_iter(request.splitn(4, |&byte| byte == b' '));
            if let [version, plan, site, module] = argv[..] {
                let site = str::from_utf8(site).ok().and_then(|site| site.parse().ok());
                let [plan, module] = [plan, module].map(OsStr::from_bytes);
                locked(&catalog).serve(version, module.as_ref(), site, &dir.join(plan));
            }
        }))
    }

    fn handle_event(
        &mut self,
        _: &str,
        json: &[u8],
        aggregator: &mut Aggregator,
    ) -> serde_json::Result<()> {
        self.collector.handle_event(serde_json::from_slice(json)?, aggregator);
        Ok(())
    }

    fn enforce_timeouts(&mut self, child: &Child, timeout: Duration) {
        self.collector.enforce_timeouts(child, timeout);
    }

    fn pending_test_count(&self) -> u64 {
        self.collector.finished()
    }

    fn take_coverage(&mut self, token: &str, tables: &mut Tables) -> Option<ProcessCoverage> {
        Some(self.collector.coverage(token, tables))
    }

    fn finish(
        mut self: Box<Self>,
        exit: CommandExit,
        context: &LaunchContext,
        aggregator: &mut Aggregator,
    ) {
        aggregator.was_probed |= locked(&self.catalog).saw_probe;
        if aggregator.saw_runner_with_tokens() && !self.collector.keep_own_tests() {
            return;
        }
        let mut selectors = outcomes::finish(self.collector, exit, context, aggregator);
        if let Some(rerun) = context.rerun {
            let copy = rerun.checkout.workspace.path_of(Path::new("/"));
            let invocations = selectors.values_mut().flat_map(|selector| &mut selector.single_test);
            invocations.for_each(|invocation| invocation.move_out_of(&copy));
        }
        selectors.extend(
            aggregator.runtime_state.get::<Selectors>().into_iter().flat_map(|it| it.0.clone()),
        );
        if !selectors.is_empty() || locked(&self.catalog).saw_runner() {
            aggregator.record_runner(&INFO);
        }
        aggregator.runtime_state.insert(Selectors(selectors));
    }
}
