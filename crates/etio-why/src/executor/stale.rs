//! Detects stale artifacts: code that was built for the working tree, but ran at another revision.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etio_git::{Change, File, Id};
use etio_record::{FilesUsed, Rebuilds, is_native_source};
use etio_syntax::Language;
use etio_text::{LineDiff, Purpose};

use super::request::Request;
use super::suite::{LaunchResults, Suite};
use super::workspace::TestWorkspace;
use crate::answer::StaleArtifact;
use crate::error::Result;
use crate::history::is_version_file;

const MAX_COMPARED_BYTES: u64 = 1 << 20;
const GENERATOR_INPUT_EXTENSIONS: [&str; 15] = [
    "in", "proto", "thrift", "fbs", "capnp", "idl", "g4", "y", "l", "ui", "qrc", "j2", "jinja",
    "tmpl", "template",
];

#[derive(Clone, Copy)]
enum ArtifactKind {
    Compiled,
    Generated,
}

impl ArtifactKind {
    /// Judges by the source's extension or name, as with `cart.proto` for `cart_pb2.py`.
    fn may_come_from(self, path: &Path, source: &Path) -> bool {
        let has_extension =
            |all: &[&str]| all.iter().any(|it| source.extension() == Some(it.as_ref()));
        let stem = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            name.trim_start_matches('_').split(['.', '_']).next().unwrap_or_default().to_owned()
        };
        match self {
            Self::Compiled => source == path || is_native_source(source),
            Self::Generated => {
                has_extension(&GENERATOR_INPUT_EXTENSIONS) || stem(source) == stem(path)
            }
        }
    }
}

/// The artifacts of the user's own build that a run on `tree` used.
pub(super) fn find_stale_artifacts(
    suite: &Suite,
    workspace: &TestWorkspace,
    tree: Id,
    request: &Request,
    launched: &LaunchResults,
    used_files: &FilesUsed,
) -> Result<Vec<StaleArtifact>> {
    let checkout = workspace.checkout()?;
    let is_old = |path: &Path| !checkout.has_built(path);
    let runs = &suite.recording.runs;
    let lines = request.tests[0].trace.lines.iter();
    let ran = lines.map(|line| runs.function(line.function).span.file);
    let loaded =
        runs.loads().map(|it| it.0).filter(|&it| !is_version_file(runs.file(it).path.as_ref()));
    let used: BTreeSet<&Path> = ran.chain(loaded).map(|it| runs.file(it).path.as_ref()).collect();
    let generated = used.into_iter().filter(|path| checkout.is_supplied(path) && is_old(path));
    let mut artifacts =
        Vec::from_iter(generated.map(|path| (path.to_owned(), ArtifactKind::Generated)));

    // If the command rebuilt one of its programs, assume that the others are up to date too.
    let mut programs = checkout.built_programs(&launched.observed);
    let is_unprobed =
        runs.functions.is_empty() && Rebuilds::of(suite.command, suite.recording, false).is_some();
    if suite.setup.is_some() || !programs.iter().all(|it| is_old(it)) {
        programs.clear();
    } else if !suite.recording.lacks_per_test_data() && !is_unprobed {
        keep_own_programs(&mut programs, suite, workspace)?;
    }
    let libraries = launched.libraries.iter().filter(|it| is_old(it)).map(|path| {
        let installed = path.to_str().and_then(|it| Some(it.rsplit_once("-packages/")?.1.as_ref()));
        installed.or(path.strip_prefix(checkout.root()).ok()).unwrap_or(path).to_owned()
    });
    artifacts
        .extend(programs.into_iter().chain(libraries).map(|path| (path, ArtifactKind::Compiled)));
    let mut ignored = Vec::from_iter(&used_files.ignored);
    ignored.retain(|path| is_old(path) && !is_version_file(path));
    if artifacts.is_empty() && ignored.is_empty() {
        return Ok(Vec::new());
    }
    let repository = workspace.scratch.repository();
    let mut changes =
        repository.changes_without_renames(tree, workspace.scratch.working_tree().tree)?;
    let stale_artifact = |(path, kind): (PathBuf, ArtifactKind)| {
        let source = changes.iter().find(|it| kind.may_come_from(&path, it.path()));
        StaleArtifact { changed_source: source.map(|it| it.path().to_owned()), path }
    };
    let mut builds = Vec::from_iter(artifacts.into_iter().map(stale_artifact));

    // The names may not match. So an ignored file also counts as generated if it contains a later
    // change to a data file.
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
        let held = ascii_words(&content);
        let is_source = |change: &&Change| {
            let is_small = |file: &File| {
                repository.size(file.content).is_ok_and(|it| it <= MAX_COMPARED_BYTES)
            };
            let small_file = change.new.as_ref().filter(|file| is_small(file));
            let contents = small_file.and_then(|_| repository.contents(change).ok());
            contents.is_some_and(|(old, new)| holds_the_change(&held, &old, &new))
        };
        let source = changes.iter().find(is_source).map(|it| it.path().to_owned());
        builds.extend(
            source.map(|source| StaleArtifact { path: path.clone(), changed_source: Some(source) }),
        );
    }
    Ok(builds)
}

/// Drops the programs that were only downloaded into the project, such as tools and servers that
/// tests start. The project's own programs are named after it, a source file or a source directory.
fn keep_own_programs(
    programs: &mut Vec<PathBuf>,
    suite: &Suite,
    workspace: &TestWorkspace,
) -> Result<()> {
    if programs.is_empty() || suite.recording.knows_stale_programs() {
        programs.clear();
        return Ok(());
    }
    let files = workspace.scratch.repository().files(workspace.scratch.working_tree().tree)?;
    let sources = files.iter().map(|file| &file.path).filter(|path| is_native_source(path));
    let parts = sources.flat_map(|path| path.ancestors()).chain([suite.command.root()]);
    let names = HashSet::<_>::from_iter(parts.filter_map(Path::file_stem));
    programs.retain(|program| program.file_stem().is_some_and(|name| names.contains(name)));
    Ok(())
}

/// Whether the change adds words, and all of them are in `held`.
fn holds_the_change(held: &HashSet<&[u8]>, old: &[u8], new: &[u8]) -> bool {
    let diff = LineDiff::new(old, new);
    let mut brought = Vec::new();
    for hunk in diff.hunks() {
        let removed = HashSet::<_>::from_iter(
            diff.old_lines()[hunk.old.clone()].iter().flat_map(|it| ascii_words(it)),
        );
        let added = diff.new_lines()[hunk.new.clone()].iter().flat_map(|it| ascii_words(it));
        brought.extend(added.filter(|word| !removed.contains(word)));
    }
    !brought.is_empty() && brought.iter().all(|word| held.contains(word))
}

fn ascii_words(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// For each modification time of a library, the tree that was checked out when it first ran.
#[derive(Default)]
pub(super) struct LibraryBuilds(HashMap<SystemTime, Id>);

impl LibraryBuilds {
    /// A build tool may wrongly reuse a library that it built for another revision. Returns an
    /// error message if the newest library that ran is older than a change to compiled sources.
    pub(super) fn not_rebuilt(
        &mut self,
        workspace: &TestWorkspace,
        tree: Id,
        launched: &LaunchResults,
    ) -> Result<Option<String>> {
        let checkout = workspace.checkout()?;
        let built = launched.libraries.iter().filter(|path| checkout.has_built(path));
        let Some((time, path)) = built.filter_map(|it| Some((checkout.time_of(it)?, it))).max()
        else {
            return Ok(None);
        };
        let built_for = *self.0.entry(time).or_insert(tree);
        let library = Path::new(path.file_name().unwrap_or_default());
        let changes = workspace.scratch.repository().changes_without_renames(built_for, tree)?;
        let source =
            changes.iter().find(|it| ArtifactKind::Compiled.may_come_from(library, it.path()));
        Ok(source.map(|source| {
            let library = library.display();
            let source = source.path().display();
            format!("{library} was not built again although {source} changed")
        }))
    }
}
