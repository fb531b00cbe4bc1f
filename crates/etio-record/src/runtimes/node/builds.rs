//! Handles compiler output that runs in place of the sources, such as that of `tsc` in `dist`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use etio_runs::Runs;
use regex::Regex;

use super::info::SOURCE_EXTENSIONS;
use super::packages::manifest;
use crate::aggregator::Aggregator;
use crate::checkout::Checkout;
use crate::events::Event;
use crate::launch::LaunchContext;
use crate::sources::Diagnostics;

/// Without a source map, only one of these directory names shows that an ignored file was built.
const OUTPUT_DIRS: [&str; 4] = ["build", "dist", "lib", "out"];

static BUILDS_WORKSPACES: LazyLock<Regex> = LazyLock::new(|| {
    let markers =
        "lerna|nx|turbo|workspaces?|-b|--build|--filter|-r|--recursive|-ws?|--workspaces?";
    Regex::new(&format!("(^| )({markers})([ =]|$)")).expect("the pattern is valid")
});

/// The sources of each output file. All paths are relative to the root.
type Built = BTreeMap<String, Vec<String>>;

/// The files that ran, may be compiler output, and are older than the command.
pub(super) fn prebuilt(built: &Built, context: &LaunchContext, runs: &Runs) -> BTreeSet<String> {
    let may_be_output = |path: &&String| path.split('/').any(|it| OUTPUT_DIRS.contains(&it));
    let is_script =
        |path: &&String| path.rsplit_once('.').is_some_and(|it| SOURCE_EXTENSIONS.contains(&it.1));
    let unmapped = runs.files.iter().map(|file| &file.path).filter(is_script).filter(may_be_output);
    let is_older = |path: &&String| {
        let time = context.roots.locate(path).and_then(|it| it.metadata().ok()?.modified().ok());
        time.is_some_and(|time| time < context.began)
    };
    built.keys().chain(unmapped).filter(is_older).cloned().collect()
}

/// The `build` scripts of the packages around each unversioned output, outermost first. A script
/// that also builds the packages inside it makes theirs unnecessary.
pub(super) fn commands(prebuilt: &BTreeSet<String>, checkout: &Checkout) -> Vec<Vec<OsString>> {
    let mut packages = BTreeSet::new();
    for output in prebuilt.iter().map(Path::new).filter(|path| checkout.is_supplied(path)) {
        for dir in Vec::from_iter(output.ancestors().skip(1)).into_iter().rev() {
            let manifest = manifest(&checkout.roots.versioned.join(dir)).unwrap_or_default();
            let Some(script) = manifest["scripts"]["build"].as_str() else { continue };
            packages.insert(dir);
            if BUILDS_WORKSPACES.is_match(script) {
                break;
            }
        }
    }
    let command_line = |package: &Path| {
        let mut argv = ["npm", "run", "build", "--prefix"].map(OsString::from).to_vec();
        argv.push(checkout.root().join(package).into());
        argv
    };
    packages.into_iter().map(command_line).collect()
}

/// Reports output that was not built from the sources under test, and coverage that cannot be
/// trusted.
pub(super) fn check(built: &Built, context: &LaunchContext, aggregator: &mut Aggregator) {
    let roots = &context.roots;
    let mut diagnostics = Diagnostics::default();
    for (output, sources) in built {
        let is_stale = |source: &&String| match context.rerun.map(|rerun| rerun.checkout) {
            None => roots.is_older(output.as_ref(), source),
            Some(checkout) => {
                let text = |root: &Path| fs::read(root.join(source)).ok();
                checkout.is_supplied(output.as_ref())
                    && !checkout.has_built(output.as_ref())
                    && text(&roots.versioned) != text(context.command.root())
            }
        };
        if let Some(source) = sources.iter().find(is_stale) {
            diagnostics.stale(roots, source);
        }
    }
    aggregator.add_diagnostics(diagnostics);

    // Coverage counts for the sources of an output with a source map, and for the output itself
    // without one. A revision may differ only in the file that got no coverage.
    let is_versioned = |path: &String| roots.versioned.join(path).exists();
    let mut files = aggregator.tables.runs.files.iter();
    let is_misleading = built.keys().any(is_versioned) || !files.all(|it| is_versioned(&it.path));
    if context.rerun.is_some() && is_misleading {
        aggregator.handle_event("", Event::LinesUnknown {});
    }
}
