//! The names by which a native test can be selected again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::launch::LaunchContext;
use crate::recording::Recording;
use crate::selection::JunitName;

/// The names that the runners have for one test.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selector {
    /// The test of CTest or Meson that this test is, or runs within.
    pub(crate) launched: Option<String>,
    pub(crate) googletest: Option<String>,
    pub(crate) libtest: Option<(String, Target)>,
    /// A command that runs only this test, without a build tool.
    pub(crate) single_test: Option<Invocation>,
}

/// The selectors by test id.
pub(super) struct Selectors(pub(super) BTreeMap<String, Selector>);

#[derive(Clone, Debug)]
pub(crate) struct Invocation {
    pub(crate) dir: PathBuf,
    pub(crate) argv: Vec<String>,
}

impl Invocation {
    /// Translates paths in the sandbox's copy to the user's own paths.
    pub(super) fn move_out_of(&mut self, copy: &Path) {
        let original = |path: &Path| Some(Path::new("/").join(path.strip_prefix(copy).ok()?));
        if let Some(dir) = original(&self.dir) {
            self.dir = dir;
        }
        for arg in &mut self.argv {
            if let Some(path) = original(arg.as_ref()) {
                *arg = path.to_string_lossy().into_owned();
            }
        }
    }
}

impl Selector {
    pub(crate) fn recorded<'r>(earlier: &'r Recording, test: &str) -> Option<&'r Self> {
        earlier.runtime_state.get::<Selectors>()?.0.get(test)
    }

    /// The selectors of the selected tests that are native, or may be.
    pub(crate) fn of_selected(
        context: &LaunchContext,
        of_report: impl Fn(&JunitName) -> Self,
    ) -> Vec<Self> {
        let selectors = context.selected.iter().filter_map(|test| match &test.reported {
            Some(reported) => Some(of_report(reported)),
            None => Self::recorded(context.rerun?.earlier, &test.id).cloned(),
        });
        selectors.collect()
    }
}

/// The Cargo target whose tests form one program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    /// A crate, given by its root file relative to the project's root.
    Crate(String),
    Documentation,
    Unknown,
}
