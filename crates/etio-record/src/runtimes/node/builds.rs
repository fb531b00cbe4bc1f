//! A compiler's output, such as that of `tsc` in `dist`, which runs in place of the sources.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use etio_runs::Runs;
use regex::Regex;

use super::SOURCES;
use super::packages::manifest;
use crate::Checkout;
use crate::assembly::Assembly;
use crate::events::Event;
use crate::probe::Setting;
use crate::sources::Remarks;

/// With no source map, only such a directory tells that a file which git ignores was built.
const OUTPUT_DIRS: [&str; 4] = ["build", "dist", "lib", "out"];

static BUILDS_WORKSPACES: LazyLock<Regex> = LazyLock::new(|| {
    let words = "lerna|nx|turbo|workspaces?|-b|--build|--filter|-r|--recursive|-ws?|--workspaces?";
    Regex::new(&format!("(^| )({words})([ =]|$)")).expect("the pattern is valid")
});

/// The sources of each output, all from the root.
type Built = BTreeMap<String, Vec<String>>;

/// The files that ran, may be outputs, and are older than the command.
pub(super) fn prebuilt(built: &Built, setting: &Setting, runs: &Runs) -> BTreeSet<String> {
    let may_be_output = |path: &&String| path.split('/').any(|it| OUTPUT_DIRS.contains(&it));
    let is_script =
        |path: &&String| path.rsplit_once('.').is_some_and(|it| SOURCES.contains(&it.1));
    let unmapped = runs.files.iter().map(|file| &file.path).filter(is_script).filter(may_be_output);
    let is_older = |path: &&String| {
        let time = setting.roots.locate(path).and_then(|it| it.metadata().ok()?.modified().ok());
        time.is_some_and(|time| time < setting.began)
    };
    built.keys().chain(unmapped).filter(is_older).cloned().collect()
}

/// For each output that no revision has, the `build` scripts of the packages around it, outermost
/// first, up to one that also builds the packages within it.
pub(super) fn steps(prebuilt: &BTreeSet<String>, checkout: &Checkout) -> Vec<Vec<OsString>> {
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
    let step = |package: &Path| {
        let mut words = ["npm", "run", "build", "--prefix"].map(OsString::from).to_vec();
        words.push(checkout.root().join(package).into());
        words
    };
    packages.into_iter().map(step).collect()
}

/// Notes outputs that are not of the sources under trial, and lines that do not tell what ran.
pub(super) fn check(built: &Built, setting: &Setting, assembly: &mut Assembly) {
    let roots = &setting.roots;
    let mut remarks = Remarks::default();
    for (output, sources) in built {
        let is_stale = |source: &&String| match setting.rerun.map(|rerun| rerun.checkout) {
            None => roots.is_older(output.as_ref(), source),
            Some(checkout) => {
                let text = |root: &Path| fs::read(root.join(source)).ok();
                checkout.is_supplied(output.as_ref())
                    && !checkout.has_built(output.as_ref())
                    && text(&roots.versioned) != text(setting.command.root())
            }
        };
        if let Some(source) = sources.iter().find(is_stale) {
            remarks.stale(roots, source);
        }
    }
    assembly.heed(remarks);

    // Lines count for the sources of a mapped output, and for an unmapped output itself. A revision
    // may differ in just the other of the two.
    let is_versioned = |path: &String| roots.versioned.join(path).exists();
    let mut files = assembly.tables.runs.files.iter();
    let is_misleading = built.keys().any(is_versioned) || !files.all(|it| is_versioned(&it.path));
    if setting.rerun.is_some() && is_misleading {
        assembly.take("", Event::LinesUnknown {});
    }
}
