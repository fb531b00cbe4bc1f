//! Reasons why equal times on both sides would not show that nothing is slower.

use std::path::{Path, PathBuf};

use etio_git::Change;
use etio_syntax::Language;
use etio_text::Purpose;

use super::stopwatch::Run;
use crate::dependencies::LockFiles;
use crate::error::Result;
use crate::executor::Suite;
use crate::history::{Footprint, HistorySource, Revisions, State};

/// They only start other programs, wherever those are installed.
const RECIPE_FILES: [&str; 4] = ["makefile", "gnumakefile", "justfile", "taskfile"];

pub(super) const OTHER_CODE: &str = "the command was not seen to use the project's code that has \
    changed since the good revision; if it runs an installed copy or an image, have --setup build that";

/// The files of the product in which the two sides differ.
pub(super) struct ChangedCode(Vec<PathBuf>);

impl ChangedCode {
    pub(super) fn between([good, today]: [State; 2], revisions: &Revisions) -> Result<Self> {
        let changes = revisions.repository().changes_in_place(good.tree, today.tree)?;
        Ok(Self::among(changes.iter().map(Change::path)))
    }

    /// Other files count only if no source has changed, since a command may read the project's
    /// settings and data with any copy of its code.
    fn among<'p>(paths: impl Iterator<Item = &'p Path>) -> Self {
        let is_recipe = |path: &Path| {
            let stem = path.file_stem().unwrap_or_default();
            RECIPE_FILES.iter().any(|name| stem.eq_ignore_ascii_case(name))
        };
        let product = paths.filter(|path| Purpose::of(path) != Purpose::Prose && !is_recipe(path));
        let (sources, others): (Vec<_>, _) =
            product.map(Path::to_owned).partition(|path| is_source(path));
        Self(if sources.is_empty() { others } else { sources })
    }

    /// Whether the runs took the code from their checkouts. It is not enough that they read some file
    /// there.
    pub(super) fn is_within_reach_of(&self, runs: &[&Run], suite: &Suite) -> bool {
        let is_product = |path: &&PathBuf| !suite.test_code.contains(&path.to_string_lossy());
        let mut used = Vec::new();
        for run in runs {
            let Footprint { files_read, lines, .. } = &run.report.footprint;
            // A runner's probe saw the tests call the checkout's code, and tells of any other copy.
            if !suite.recording.is_unfollowed() && lines.keys().any(|path| is_product(&path)) {
                return true;
            }
            used.extend(files_read.iter().chain(lines.keys()).filter(is_product));
        }
        used.iter().any(|path| self.is_reached_by(path))
    }

    /// A source file also stands for the others of its language in its top folder.
    fn is_reached_by(&self, used: &Path) -> bool {
        let is_neighbour = |changed: &Path| {
            is_source(used)
                && changed.extension() == used.extension()
                && changed.iter().next() == used.iter().next()
        };
        self.0.is_empty() || self.0.iter().any(|changed| changed == used || is_neighbour(changed))
    }
}

fn is_source(path: &Path) -> bool {
    Language::of_path(&path.to_string_lossy()).is_some()
}

pub(super) fn old_build(at_good: &Run) -> Option<String> {
    at_good.report.old_builds.iter().find_map(|build| {
        Some(format!(
            "the good revision ran with today's {}, although {} has changed since; --setup can build \
             each revision",
            build.path.display(),
            build.changed_source.as_ref()?.display()
        ))
    })
}

/// Both sides run with today's packages, unless the command or a set-up installs their own.
pub(super) fn unheeded_lock_file(good: State, revisions: &Revisions) -> Result<Option<String>> {
    let (suite, today) = (revisions.suite, &revisions.today);
    if suite.setup.is_some() {
        return Ok(None);
    }
    let then = revisions.commit(good.commit)?;
    for change in revisions.repository().changes_in_place(then.tree, today.tree)? {
        let path = change.path();
        let is_tracked = change.new.is_some() && !revisions.untracked.contains(path);
        if !is_tracked || Purpose::of(path) == Purpose::Prose {
            continue;
        }
        let Some(install) = suite.command.likely_install(path) else { continue };
        if let Some(manager) = suite.package_manager().filter(|it| it.is_lock_file(path)) {
            let lock_files = LockFiles::new(manager, revisions, suite)?;
            let pins = lock_files.pins_at(then.id);
            if !pins.is_empty() && pins == lock_files.pins_at(today.id) {
                continue;
            }
        }
        return Ok(Some(format!(
            "the good revision ran with today's packages, although {} has changed since; with \
             --setup '{install}', a slower package can be found too",
            path.display()
        )));
    }
    Ok(None)
}

pub(super) fn time_limit(test: &str) -> String {
    format!(
        "{test} passes at the good revision and runs into a time limit today; raise the limit to \
         time it, or without --slower, etio finds out why"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changed_code_and_its_neighbours_show_that_the_checkout_ran() {
        for (changed, used, expected) in [
            ("tool/cli.py", "Makefile", false),
            ("tool/cli.py Makefile settings.toml", "settings.toml", false),
            ("tool/cli.py", "scripts/run.py", false),
            ("tool/cli.py", "tool/words.txt", false),
            ("tool.py", "run.py", false),
            ("bin/tool Makefile", "Makefile", false),
            ("bin/tool", "bin/tool", true),
            ("tool/cli.py", "tool/core/sort.py", true),
            ("README.md", "Makefile", true),
        ] {
            let code = ChangedCode::among(changed.split(' ').map(Path::new));
            assert_eq!(code.is_reached_by(used.as_ref()), expected, "{changed}, {used}");
        }
    }
}
