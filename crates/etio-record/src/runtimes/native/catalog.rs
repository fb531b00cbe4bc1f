//! The plans of one recording.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use etio_symbols::Module;

use super::plan::{Plan, Planner, Runner};
use super::toolchain::Flavor;
use crate::Detail;
use crate::sources::{Remarks, Roots};
use crate::steps::MAX_STEPS;

pub(crate) struct Catalog {
    roots: Roots,
    detail: Detail,
    /// Whether each thread also keeps its blocks in their order.
    pub(super) keeps_steps: bool,
    pub(super) plans: Vec<Arc<Plan>>,
    /// Whether any program had the probe in it.
    pub(crate) was_asked: bool,
    pub(crate) remarks: Remarks,
}

impl Catalog {
    pub(crate) fn new(roots: Roots, detail: Detail) -> Self {
        Self {
            roots,
            detail,
            keeps_steps: false,
            plans: Vec::new(),
            was_asked: false,
            remarks: Remarks::default(),
        }
    }

    pub(crate) fn saw_runner(&self) -> bool {
        self.plans.iter().any(|plan| plan.runner != Runner::None)
    }

    /// The probe waits until the file is there. An empty one tells it to record nothing.
    pub(crate) fn serve(&mut self, version: &[u8], module: &Path, site: Option<u64>, file: &Path) {
        if file.exists() {
            return;
        }
        self.was_asked = true;
        let name = module.strip_prefix(&self.roots.root).unwrap_or(module).display().to_string();
        let bytes =
            self.plan(version, module, site.unwrap_or(0), &name).unwrap_or_else(|problem| {
                self.remarks.warn(format!("{name} is not recorded: {problem}"));
                Vec::new()
            });
        let draft = file.with_extension("draft");
        if let Err(error) = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, file)) {
            self.remarks.warn(format!("{name} is not recorded: {error}"));
            let _: io::Result<_> = fs::remove_file(draft).and(fs::File::create(file));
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
        let flavor = flavor
            .ok_or("it has another etio's probe; build it with what `etio flags c` prints now")?;
        let stored = self.roots.locate(path).ok_or("its file is gone")?;
        let module = Module::open(&stored).map_err(|error| error.to_string())?;
        let mut planner = Planner::survey(&module, site, flavor == Flavor::Rust, &self.roots);
        planner.plan.first_site =
            self.plans.last().map_or(0, |it| it.first_site + it.sites.len() as u32);
        let most_steps = if self.keeps_steps { MAX_STEPS } else { 0 };
        let bytes = planner.to_bytes(self.plans.len(), self.detail, most_steps);
        let plan = planner.plan;
        let problem = if module.is_stripped() {
            Some("it is stripped; leave out -s and `strip`".to_owned())
        } else if !module.has_lines() {
            Some("it has no line tables; leave out -g0 and --strip-debug".to_owned())
        } else if plan.instances.is_empty() && plan.runner == Runner::None && plan.stray.is_none() {
            let root = self.roots.root.display();
            Some(format!("its line tables name no source under {root}; compile it there, with -g"))
        } else {
            None
        };
        self.remarks.warnings.extend(problem.map(|it| format!("{name} is not recorded: {it}")));
        self.remarks
            .strays
            .extend(plan.stray.iter().map(|file| format!("a build of {file} from your own tree")));
        if let Some(file) = plan.files.iter().find(|file| self.roots.is_older(path, file)) {
            self.remarks.stale(&self.roots, file);
        }
        self.plans.push(plan.into());
        Ok(bytes)
    }
}
