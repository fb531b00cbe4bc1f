//! Makes and keeps the instrumentation plans of one recording.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use etio_symbols::Module;

use super::plan::{Harness, Plan, Planner};
use super::toolchain::Flavor;
use crate::detail::Detail;
use crate::sources::{Diagnostics, Roots};
use crate::steps::MAX_STEPS;

/// The thread that answers the probe adds plans here, while the session reads them.
pub(crate) struct PlanCatalog {
    roots: Roots,
    detail: Detail,
    /// Whether each thread also records its blocks in order.
    pub(super) keeps_steps: bool,
    pub(super) plans: Vec<Arc<Plan>>,
    /// Whether any program contained the probe.
    pub(crate) saw_probe: bool,
    pub(crate) diagnostics: Diagnostics,
}

impl PlanCatalog {
    pub(crate) fn new(roots: Roots, detail: Detail) -> Self {
        Self {
            roots,
            detail,
            keeps_steps: false,
            plans: Vec::new(),
            saw_probe: false,
            diagnostics: Diagnostics::default(),
        }
    }

    pub(crate) fn saw_runner(&self) -> bool {
        self.plans.iter().any(|plan| plan.runner != Harness::None)
    }

    /// Writes the plan for a module to `file`, for which the probe waits. An empty file tells the
    /// probe to record nothing.
    pub(crate) fn serve(&mut self, version: &[u8], module: &Path, site: Option<u64>, file: &Path) {
        if file.exists() {
            return;
        }
        self.saw_probe = true;
        let name = module.strip_prefix(&self.roots.root).unwrap_or(module).display().to_string();
        let bytes =
            self.plan(version, module, site.unwrap_or(0), &name).unwrap_or_else(|problem| {
                self.diagnostics.warn(format!("{name} is not recorded: {problem}"));
                Vec::new()
            });
        let temporary = file.with_extension("partial");
        if let Err(error) = fs::write(&temporary, bytes).and_then(|()| fs::rename(&temporary, file))
        {
            self.diagnostics.warn(format!("{name} is not recorded: {error}"));
            let _: io::Result<_> = fs::remove_file(temporary).and(fs::File::create(file));
        }
    }

    fn plan(
        &mut self,
        version: &[u8],
        path: &Path,
        site: u64,
        name: &str,
    ) -> Result<Vec<u8>, String> {
        let flavor =
            [Flavor::C, Flavor::Rust].into_iter().find(|it| it.version().as_bytes() == version);
        let flavor = flavor.ok_or(
            "it was built for another version of etio; rebuild it with the flags that `etio \
                 flags c` prints now",
        )?;
        let stored = self.roots.locate(path).ok_or("its file is gone")?;
        let module = Module::open(&stored).map_err(|error| error.to_string())?;
        let mut planner = Planner::scan(&module, site, flavor == Flavor::Rust, &self.roots);
        planner.plan.first_site =
            self.plans.last().map_or(0, |it| it.first_site + it.sites.len() as u32);
        let max_steps = if self.keeps_steps { MAX_STEPS } else { 0 };
        let bytes = planner.to_bytes(self.plans.len(), self.detail, max_steps);
        let plan = planner.plan;
        let problem = if module.is_stripped() {
            Some("it is stripped; leave out -s and `strip`".to_owned())
        } else if !module.has_lines() {
            Some("it has no line tables; leave out -g0 and --strip-debug".to_owned())
        } else if plan.instances.is_empty()
            && plan.runner == Harness::None
            && plan.external_source.is_none()
        {
            let root = self.roots.root.display();
            Some(format!("its line tables name no source under {root}; compile it there, with -g"))
        } else {
            None
        };
        self.diagnostics.warnings.extend(problem.map(|it| format!("{name} is not recorded: {it}")));
        self.diagnostics.external_code.extend(
            plan.external_source
                .iter()
                .map(|file| format!("a build of {file} from your working tree")),
        );
        if let Some(file) = plan.files.iter().find(|file| self.roots.is_older(path, file)) {
            self.diagnostics.stale(&self.roots, file);
        }
        self.plans.push(plan.into());
        Ok(bytes)
    }
}
