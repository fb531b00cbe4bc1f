//! Code that was built for the user's tree, and ran at another revision all the same.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etio_git::{Change, File, Id};
use etio_record::{FilesUsed, Rebuilds, is_native_source};
use etio_syntax::Language;
use etio_text::{LineDiff, Purpose};
use serde::{Deserialize, Serialize};

use super::rerun::Launched;
use super::{Request, Suite, Testbed};
use crate::error::Result;
use crate::history::is_version_file;

const MAX_COMPARED_BYTES: u64 = 1 << 20;
const GENERATED_FROM: [&str; 15] = [
    "in", "proto", "thrift", "fbs", "capnp", "idl", "g4", "y", "l", "ui", "qrc", "j2", "jinja",
    "tmpl", "template",
];

/// A part of the user's own build that a trial used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OldBuild {
    /// From the root, if it is within the project.
    pub path: PathBuf,
    /// A likely source of it that differs between that trial's tree and today's.
    pub changed_source: Option<PathBuf>,
}

#[derive(Clone, Copy)]
enum Artefact {
    Compiled,
    Generated,
}

impl Artefact {
    /// By the source's extension or its name: `cart.proto` for `cart_pb2.py`.
    fn may_come_from(self, path: &Path, source: &Path) -> bool {
        let has_extension =
            |all: &[&str]| all.iter().any(|it| source.extension() == Some(it.as_ref()));
        let stem = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            name.trim_start_matches('_').split(['.', '_']).next().unwrap_or_default().to_owned()
        };
        match self {
            Self::Compiled => source == path || is_native_source(source),
            Self::Generated => has_extension(&GENERATED_FROM) || stem(source) == stem(path),
        }
    }
}

/// What a run on `tree` used of today's build.
pub(super) fn old_builds(
    suite: &Suite,
    testbed: &Testbed,
    tree: Id,
    request: &Request,
    launched: &Launched,
    used_files: &FilesUsed,
) -> Result<Vec<OldBuild>> {
    let checkout = testbed.checkout()?;
    let is_old = |path: &Path| !checkout.has_built(path);
    let runs = &suite.recording.runs;
    let lines = request.tests[0].trace.lines.iter();
    let ran = lines.map(|line| runs.function(line.function).span.file);
    let loaded =
        runs.loads().map(|it| it.0).filter(|&it| !is_version_file(runs.file(it).path.as_ref()));
    let used: BTreeSet<&Path> = ran.chain(loaded).map(|it| runs.file(it).path.as_ref()).collect();
    let generated = used.into_iter().filter(|path| checkout.is_supplied(path) && is_old(path));
    let mut artefacts =
        Vec::from_iter(generated.map(|path| (path.to_owned(), Artefact::Generated)));

    // A command that has built one of its programs anew is trusted with the others.
    let mut programs = checkout.built_programs(&launched.observed);
    let is_unprobed =
        runs.functions.is_empty() && Rebuilds::of(suite.command, suite.recording, false).is_some();
    if suite.setup.is_some() || !programs.iter().all(|it| is_old(it)) {
        programs.clear();
    } else if !suite.recording.is_unfollowed() && !is_unprobed {
        keep_own_programs(&mut programs, suite, testbed)?;
    }
    let libraries = launched.libraries.iter().filter(|it| is_old(it)).map(|path| {
        let installed = path.to_str().and_then(|it| Some(it.rsplit_once("-packages/")?.1.as_ref()));
        installed.or(path.strip_prefix(checkout.root()).ok()).unwrap_or(path).to_owned()
    });
    artefacts.extend(programs.into_iter().chain(libraries).map(|path| (path, Artefact::Compiled)));
    let mut ignored = Vec::from_iter(&used_files.ignored);
    ignored.retain(|path| is_old(path) && !is_version_file(path));
    if artefacts.is_empty() && ignored.is_empty() {
        return Ok(Vec::new());
    }
    let repository = testbed.scratch.repository();
    let mut changes =
        repository.changes_without_renames(tree, testbed.scratch.working_tree().tree)?;
    let old_build = |(path, artefact): (PathBuf, Artefact)| {
        let source = changes.iter().find(|it| artefact.may_come_from(&path, it.path()));
        OldBuild { changed_source: source.map(|it| it.path().to_owned()), path }
    };
    let mut builds = Vec::from_iter(artefacts.into_iter().map(old_build));

    // The names need not tell: a file is also taken for generated if it holds a later change of data.
    changes.retain(|change| {
        let path = change.path();
        !used_files.versioned.contains(path)
            && Purpose::of(path) == Purpose::Product
            && Language::of_path(&path.to_string_lossy()).is_none()
    });
    for path in ignored {
        let file = suite.command.root().join(path);
        let is_small = file.metadata().is_ok_and(|it| it.len() <= MAX_COMPARED_BYTES);
        let Some(content) = is_small.then(|| std::fs::read(file).ok()).flatten() else { continue };
        let held = words(&content);
        let is_source = |change: &&Change| {
            let is_small = |file: &File| {
                repository.size(file.content).is_ok_and(|it| it <= MAX_COMPARED_BYTES)
            };
            let contents = change
                .new
                .as_ref()
                .filter(|it| is_small(it))
                .and_then(|_| repository.contents(change).ok());
            contents.is_some_and(|(old, new)| holds_the_change(&held, &old, &new))
        };
        let source = changes.iter().find(is_source).map(|it| it.path().to_owned());
        builds.extend(
            source.map(|source| OldBuild { path: path.clone(), changed_source: Some(source) }),
        );
    }
    Ok(builds)
}

/// Tests that a runner reports also start tools and servers that were only downloaded into the project.
/// One of its own has the name of the project, or of one of its sources or their directories.
fn keep_own_programs(programs: &mut Vec<PathBuf>, suite: &Suite, testbed: &Testbed) -> Result<()> {
    if programs.is_empty() || suite.recording.knows_stale_programs() {
        programs.clear();
        return Ok(());
    }
    let files = testbed.scratch.repository().files(testbed.scratch.working_tree().tree)?;
    let sources = files.iter().map(|file| &file.path).filter(|path| is_native_source(path));
    let parts = sources.flat_map(|path| path.ancestors()).chain([suite.command.root()]);
    let names = HashSet::<_>::from_iter(parts.filter_map(Path::file_stem));
    programs.retain(|program| program.file_stem().is_some_and(|name| names.contains(name)));
    Ok(())
}

/// Whether the change brings in words, and a file holds all of those.
fn holds_the_change(held: &HashSet<&[u8]>, old: &[u8], new: &[u8]) -> bool {
    let diff = LineDiff::new(old, new);
    let mut brought = Vec::new();
    for hunk in diff.hunks() {
        let removed = HashSet::<_>::from_iter(
            diff.old_lines()[hunk.old.clone()].iter().flat_map(|it| words(it)),
        );
        let added = diff.new_lines()[hunk.new.clone()].iter().flat_map(|it| words(it));
        brought.extend(added.filter(|word| !removed.contains(word)));
    }
    !brought.is_empty() && brought.iter().all(|word| held.contains(word))
}

fn words(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// For each time of a library, the tree that was checked out when such a library first ran.
#[derive(Default)]
pub(super) struct LibraryBuilds(HashMap<SystemTime, Id>);

impl LibraryBuilds {
    /// A build may take a library for fresh that it made for another revision. If the newest of those
    /// that ran is older than a change to compiled sources, this says so.
    pub(super) fn not_rebuilt(
        &mut self,
        testbed: &Testbed,
        tree: Id,
        launched: &Launched,
    ) -> Result<Option<String>> {
        let checkout = testbed.checkout()?;
        let built = launched.libraries.iter().filter(|path| checkout.has_built(path));
        let Some((time, path)) = built.filter_map(|it| Some((checkout.time_of(it)?, it))).max()
        else {
            return Ok(None);
        };
        let built_for = *self.0.entry(time).or_insert(tree);
        let library = Path::new(path.file_name().unwrap_or_default());
        let changes = testbed.scratch.repository().changes_without_renames(built_for, tree)?;
        let source = changes.iter().find(|it| Artefact::Compiled.may_come_from(library, it.path()));
        Ok(source.map(|source| {
            let (library, source) = (library.display(), source.path().display());
            format!("{library} was not built again although {source} changed")
        }))
    }
}
