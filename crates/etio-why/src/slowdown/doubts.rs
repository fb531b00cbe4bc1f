//! Reasons why equal times on both sides would not show that nothing is slower.

use std::path::{Path, PathBuf};

use etio_git::Change;
use etio_runs::TestRun;
use etio_syntax::Language;
use etio_text::Purpose;

use super::stopwatch::{Stopwatch, TimedRun};
use crate::dependencies::LockFiles;
use crate::error::Result;
use crate::executor::Suite;
use crate::history::{Footprint, HistorySource, Revisions};
use crate::state::TreeState;

/// These files only start other programs, which may be installed anywhere.
const RECIPE_FILES: [&str; 4] = ["makefile", "gnumakefile", "justfile", "taskfile"];

/// If the command needs some of the ignored files that it reads, this many are hidden one at a
/// time.
const MAX_HIDDEN_ALONE: usize = 4;
const WORDS_FOR_TESTS: [&str; 4] = ["test", "spec", "bench", "perf"];

pub(super) const OTHER_CODE: &str = "the command was not seen to use the project's code that has \
    changed since the good revision; if it runs an installed copy or an image, use --setup to \
    build that";

/// The files of product code in which the two sides differ.
pub(super) struct ChangedCode(Vec<PathBuf>);

impl ChangedCode {
    pub(super) fn between(
        [good, working_tree]: [TreeState; 2],
        revisions: &Revisions,
    ) -> Result<Self> {
        let changes =
            revisions.repository().changes_without_renames(good.tree, working_tree.tree)?;
        Ok(Self::among(changes.iter().map(Change::path)))
    }

    /// Other files only count if no source file changed, because a command may read the project's
    /// configuration and data while it runs an installed copy of the code.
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

    /// Whether the runs took the changed code from their checkouts. Reading just any file there is
    /// not enough.
    pub(super) fn is_within_reach_of(&self, runs: &[&TimedRun], suite: &Suite) -> bool {
        let is_product = |path: &&PathBuf| !suite.test_code.contains(&path.to_string_lossy());
        let mut used = Vec::new();
        for run in runs {
            let Footprint { files_read, lines, .. } = &run.report.footprint;
            // Under a known runner, the probe saw the tests call the checkout's code, and reports
            // any other copy.
            if !suite.recording.lacks_per_test_data() && lines.keys().any(|path| is_product(&path))
            {
                return true;
            }
            used.extend(files_read.iter().chain(lines.keys()).filter(is_product));
        }
        used.iter().any(|path| self.is_reached_by(path))
    }

    /// A source file also stands for the other files of its language in the same top-level
    /// directory.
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

pub(super) fn stale_artifact(at_good: &TimedRun) -> Option<String> {
    at_good.report.stale_artifacts.iter().find_map(|build| {
        Some(format!(
            "the good revision ran with the working tree's {}, although {} has changed since; \
             use --setup to build each revision",
            build.path.display(),
            build.changed_source.as_ref()?.display()
        ))
    })
}

/// Looks for an ignored file that the good revision read, and that the command creates if it is
/// missing.
pub(super) fn shared_cache<'a>(
    at_good: &TimedRun,
    [good, working_tree]: [TreeState; 2],
    tests: &[&'a TestRun],
    stopwatch: &mut Stopwatch<'a>,
) -> Result<Option<String>> {
    let mut read = Vec::from_iter(at_good.report.ignored_files.iter().cloned());
    read.retain(|path| path.extension() != Some("log".as_ref()));
    if read.is_empty() || good.tree == working_tree.tree {
        return Ok(None);
    }
    let alone = read.chunks(1).take(if read.len() > 1 { MAX_HIDDEN_ALONE } else { 0 });
    for hidden in [&read[..]].into_iter().chain(alone) {
        let run = stopwatch.run_without(hidden, good, tests)?;
        if let Some(path) = hidden.iter().find(|it| run.report.written_files.inside.contains(*it)) {
            return Ok(Some(format!(
                "the good revision ran with the working tree's {}, which the command itself \
                 writes; delete that file, so that each revision creates its own",
                path.display()
            )));
        }
        if hidden.len() == read.len() && run.passes_all(tests) {
            break;
        }
    }
    Ok(None)
}

/// `path` is absolute if the file is outside the project.
pub(super) fn uneven_cache(path: &Path) -> String {
    format!(
        "only some revisions write the {}file {}, so a cache may have spared the timed runs their \
         work; delete it and similar files to time all revisions without a cache",
        if path.is_absolute() { "" } else { "ignored " },
        path.display()
    )
}

/// Looks for a source file that the good revision ran in the working tree's version, although it
/// may be product code.
pub(super) fn shared_source(
    at_good: &TimedRun,
    good: TreeState,
    revisions: &Revisions,
) -> Result<Option<String>> {
    let suite = revisions.suite;
    let repository = revisions.repository();
    let Footprint { files_read, lines, .. } = &at_good.report.footprint;
    let is_test_code = |path: &Path| suite.test_code.contains(&path.to_string_lossy());
    let is_named = |path: &Path| {
        let mut args = suite.command.argv().iter().map(Path::new);
        args.any(|arg| arg.file_stem() == path.file_stem())
    };
    let laid_over =
        repository.changes_without_renames(revisions.commit(good.commit)?.tree, good.tree)?;
    let mut paths = Vec::from_iter(laid_over.iter().map(Change::path));
    paths.retain(|&path| files_read.contains(path) || lines.contains_key(path));
    paths.retain(|path| is_source(path) && !is_named(path) && !has_name_of_a_test(path));
    if let Some(path) = paths.iter().find(|path| !is_test_code(path)) {
        return Ok(Some(format!(
            "the good revision also ran {}, since git does not track it; after `git add`, only \
             the working tree runs it",
            path.display()
        )));
    }
    // A known runner says where its tests are. Without one, only the names of directories do.
    if paths.is_empty() || !suite.recording.has_no_runner() {
        return Ok(None);
    }
    let files = repository.files(good.tree)?;
    let mut product = Vec::from_iter(files.iter().map(|file| &*file.path));
    product.retain(|path| is_source(path) && !is_test_code(path));
    Ok(paths.iter().find(|path| lies_among(path, &product)).map(|path| {
        format!(
            "the good revision ran with the working tree's {}, which has changed since and was \
             taken for test code because of its directory's name",
            path.display()
        )
    }))
}

fn has_name_of_a_test(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    WORDS_FOR_TESTS.iter().any(|word| stem.contains(word))
}

/// Whether the path's top-level directory also contains one of these files.
fn lies_among(path: &Path, others: &[&Path]) -> bool {
    others.iter().any(|other| other.iter().next() == path.iter().next())
}

pub(super) fn moved_cost(test: &str) -> String {
    format!(
        "{test} takes longer, but the command that runs it is quicker than before; work may only \
         have moved there from the start-up, so no commit is blamed for it"
    )
}

/// Both sides run with the installed packages, unless the command or a set-up installs their own.
pub(super) fn unapplied_lock_file(
    good: TreeState,
    revisions: &Revisions,
) -> Result<Option<String>> {
    let suite = revisions.suite;
    let working_tree = &revisions.working_tree;
    if suite.setup.is_some() {
        return Ok(None);
    }
    let good_commit = revisions.commit(good.commit)?;
    for change in
        revisions.repository().changes_without_renames(good_commit.tree, working_tree.tree)?
    {
        let path = change.path();
        let is_tracked = change.new.is_some() && !revisions.untracked.contains(path);
        if !is_tracked || Purpose::of(path) == Purpose::Prose {
            continue;
        }
        let Some(install) = suite.command.likely_install(path) else { continue };
        if let Some(manager) = suite.package_manager().filter(|it| it.is_lock_file(path)) {
            let lock_files = LockFiles::new(manager, revisions, suite)?;
            let pins = lock_files.pins_at(good_commit.id);
            if !pins.is_empty() && pins == lock_files.pins_at(working_tree.id) {
                continue;
            }
        }
        return Ok(Some(format!(
            "the good revision ran with the installed packages, although {} has changed since; \
             with --setup '{install}', a slower package can be found too",
            path.display()
        )));
    }
    Ok(None)
}

pub(super) fn time_limit(test: &str) -> String {
    format!(
        "{test} passes at the good revision but hits a time limit in the working tree; raise the \
         limit to time it, or run without --slower to find out why"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_directory_within_a_package_may_be_the_products() {
        let product = ["web/__init__.py", "setup.py"].map(Path::new);
        for (path, expected) in [
            ("web/test/client.py", true),
            ("web/test/test_client.py", false),
            ("tests/helpers.py", false),
        ] {
            let is_doubtful =
                !has_name_of_a_test(path.as_ref()) && lies_among(path.as_ref(), &product);
            assert_eq!(is_doubtful, expected, "{path}");
        }
    }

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
