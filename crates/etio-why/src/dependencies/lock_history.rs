//! What the project's lock files pin at each commit, and which commit changed a package's version.

use std::path::{Path, PathBuf};

use etio_git::{Id, Lineage, Repository};
use etio_record::packages::{Package, PackageManager, Pins};

use crate::error::Result;
use crate::executor::Suite;
use crate::history::{HistorySource, Revisions};

/// At most this many changes of one lock file are read in the search for a commit.
const MAX_CHANGES: usize = 2000;

/// The lock files that apply to the command's working directory.
pub(crate) struct LockFiles<'a> {
    manager: &'a dyn PackageManager,
    repository: &'a Repository,
    /// Relative to the root, the nearest first.
    paths: Vec<PathBuf>,
}

/// The commit that changed a package from a good release to a bad one.
#[derive(Clone)]
pub(crate) struct LockCommit {
    pub(crate) commit: Id,
    pub(crate) parent: Id,
    pub(crate) file: PathBuf,
    pub(crate) name: String,
    pub(crate) before: String,
    pub(crate) after: String,
    /// The test passes before the commit and fails with it, each side with its own version of the
    /// package.
    pub(crate) is_confirmed: bool,
}

impl<'a> LockFiles<'a> {
    pub(crate) fn new(
        manager: &'a dyn PackageManager,
        revisions: &'a Revisions,
        suite: &Suite,
    ) -> Result<Self> {
        let repository = revisions.repository();
        let dir = suite.command.dir().strip_prefix(suite.command.root());
        let dir = dir.unwrap_or(Path::new(""));
        // Lock files in a directory such as `requirements` count, but those of an example project
        // do not.
        let distance = |path: &Path| {
            let holder = path.parent()?;
            let is_plain = path.extension().is_some_and(|it| it == "txt");
            let mut holders = [Some(holder), holder.parent().filter(|_| is_plain)].into_iter();
            holders.find_map(|it| dir.ancestors().position(|above| Some(above) == it))
        };
        let tree = revisions.working_tree.tree;
        let mut paths = suite.package_cache.lock_files.get_or_read(tree, || {
            let files = repository.files(tree)?.into_iter().map(|file| file.path);
            Ok(files.filter(|path| manager.is_lock_file(path)).collect())
        })?;
        paths.retain(|path| distance(path).is_some());
        // Lock files come first, since a manifest pins only some of the packages.
        let is_manifest = |path: &Path| !path.to_string_lossy().contains("lock");
        paths.sort_by_key(|path| (distance(path), is_manifest(path), path.iter().count()));
        Ok(Self { manager, repository, paths })
    }

    fn pins_in(&self, path: &Path, commit: Id) -> Pins {
        let bytes = self.repository.file_at(commit, &path.to_string_lossy()).unwrap_or_default();
        self.manager.read_lock_file(path, &etio_text::decode_with_unix_newlines(&bytes))
    }

    pub(crate) fn pins_at(&self, commit: Id) -> Pins {
        let mut pins = Pins::default();
        self.paths.iter().for_each(|path| pins.fill_from(self.pins_in(path, commit)));
        pins
    }

    /// Searches back from `newest`, and into merged branches, for the commit before which the
    /// package had a version that is not bad.
    pub(super) fn commit_that_moved(
        &self,
        newest: Id,
        package: &Package,
        is_bad: impl Fn(&str) -> bool,
    ) -> Result<Option<LockCommit>> {
        let version_at = |path: &Path, commit| {
            self.pins_in(path, commit).counterpart(package).map(str::to_owned)
        };
        let mut pinning = self.paths.iter().filter_map(|it| Some((it, version_at(it, newest)?)));
        let Some((file, mut after)) = pinning.next().filter(|it| is_bad(&it.1)) else {
            return Ok(None);
        };
        let mut bad = newest;
        for _ in 0..MAX_CHANGES {
            let changed = self.repository.last_to_change(bad, file, None, Lineage::FirstParents)?;
            let Some(commit) = changed else { break };
            let parents = self.repository.commit(commit)?.parents;
            let versions = Vec::from_iter(parents.iter().map(|&it| (it, version_at(file, it))));
            match versions.iter().find(|it| it.1.as_deref().is_some_and(&is_bad)) {
                Some((parent, Some(version))) => (bad, after) = (*parent, version.clone()),
                _ => {
                    let Some((parent, Some(before))) = versions.into_iter().next() else { break };
                    let file = file.clone();
                    let name = package.name.clone();
                    let is_confirmed = false;
                    return Ok(Some(LockCommit {
                        commit,
                        parent,
                        file,
                        name,
                        before,
                        after,
                        is_confirmed,
                    }));
                }
            }
        }
        Ok(None)
    }
}
