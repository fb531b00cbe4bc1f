//! Decides which changes of one trial the next trial sees: build output, and whatever a setup
//! command installed.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::build_dir::{BuildDir, Contents, changed, created};
use crate::files::{self, FileStamp, entries, rebased};
use crate::{BuildLayout, Classifier, FileRole, View};

/// A directory that receives the writes of confined commands.
pub(crate) struct Changes<'a> {
    /// Where the files are stored.
    pub(crate) stored: &'a Path,
    /// Where commands see them.
    pub(crate) shown: &'a Path,
    pub(crate) view: &'a View,
    /// The project's root in the view, and the tree under test.
    pub(crate) root: &'a Path,
    pub(crate) tree: &'a Path,
    pub(crate) classify: Classifier,
    /// Whether the sandbox itself placed this file, and the file is still up to date.
    pub(crate) is_placed_by_sandbox: &'a dyn Fn(&Path, &Metadata) -> bool,
}

/// The files and directories that setup commands created, by their stored paths.
#[derive(Default)]
pub(crate) struct Installed {
    files: HashMap<PathBuf, FileStamp>,
    /// Each directory with its inode number.
    dirs: HashMap<PathBuf, u64>,
    /// For each build directory, the files that count as build output only because a setup command
    /// wrote them.
    built: HashMap<PathBuf, Vec<PathBuf>>,
}

impl Installed {
    fn add_build(&mut self, dir: &Path, contents: Contents) {
        for (stored, metadata) in contents.unknown {
            if metadata.is_dir() {
                self.dirs.insert(stored.clone(), metadata.ino());
            } else {
                self.files.insert(stored.clone(), FileStamp::of(&metadata));
            }
            self.built.entry(dir.to_owned()).or_default().push(stored);
        }
    }

    pub(crate) fn holds(&self, stored: &Path, metadata: &Metadata) -> bool {
        if metadata.is_dir() {
            self.dirs.get(stored) == Some(&metadata.ino())
        } else if files::is_whiteout(metadata) {
            // All whiteouts are hard links to one inode, whose time changes with each new link.
            self.files.contains_key(stored)
        } else {
            self.files.get(stored) == Some(&FileStamp::of(metadata))
        }
    }
}

/// What a reset must remove.
#[derive(Default)]
struct CleanupPlan {
    discarded: Vec<PathBuf>,
    /// Directories to remove if they end up empty, innermost first.
    dirs: Vec<PathBuf>,
    /// All files that a command wrote or deleted, by their paths in the view.
    changed: HashSet<PathBuf>,
    /// Each stored bytecode file, with the path of its source in the view.
    bytecode: Vec<(PathBuf, PathBuf)>,
}

impl Changes<'_> {
    /// The metadata of the file at this path in the tree under test, if the tree has one.
    fn versioned(&self, shown: &Path) -> Option<Metadata> {
        self.tree.join(shown.strip_prefix(self.root).ok()?).symlink_metadata().ok()
    }

    /// The project may itself lie in a build directory, which then must not be kept whole.
    fn role(&self, shown: &Path) -> FileRole {
        if self.root.starts_with(shown) {
            FileRole::State
        } else {
            (self.classify)(shown, self.view)
        }
    }

    /// Classifies a build directory's files, leaving out those that the sandbox itself placed.
    fn contents(&self, stored: &Path, layout: &BuildLayout) -> Contents {
        let shown = &rebased(stored, self.stored, self.shown);
        let &Self { classify, view, .. } = self;
        let mut contents = BuildDir { stored, shown, layout, classify, view }.contents();
        contents
            .unknown
            .retain(|(stored, metadata)| !(self.is_placed_by_sandbox)(stored, metadata));
        contents
    }

    /// Records the current changes as the work of a setup command. Inside the project, only
    /// packages and build directories are recorded, because any other file may have been generated
    /// from sources that the next revision lacks.
    pub(crate) fn install(&self, installed: &mut Installed) {
        let mut pending = Vec::from_iter(entries(self.stored).into_iter().map(|it| (it, false)));
        while let Some((stored, is_in_packages)) = pending.pop() {
            let Ok(metadata) = stored.symlink_metadata() else { continue };
            let shown = rebased(&stored, self.stored, self.shown);
            let is_versioned = self.versioned(&shown).is_some();
            let has_role = metadata.is_dir() && !is_in_packages && !is_versioned;
            let role = if has_role { self.role(&shown) } else { FileRole::State };
            let is_in_packages = matches!(role, FileRole::Packages { .. })
                || is_in_packages && !FileRole::is_cache(&shown, self.classify, self.view);
            let is_kept = !is_versioned && (is_in_packages || !shown.starts_with(self.root));
            if let FileRole::BuildDir(layout) = role {
                installed.add_build(&stored, self.contents(&stored, layout));
            } else if metadata.is_dir() {
                if !role.is_build() {
                    pending.extend(entries(&stored).into_iter().map(|it| (it, is_in_packages)));
                }
                installed.dirs.extend(is_kept.then_some((stored, metadata.ino())));
            } else if is_kept && !(self.is_placed_by_sandbox)(&stored, &metadata) {
                installed.files.insert(stored, FileStamp::of(&metadata));
            }
        }
    }

    /// The shown paths of the files that commands wrote and that do not carry over.
    pub(crate) fn leftovers(&self, installed: &Installed) -> io::Result<Vec<PathBuf>> {
        let mut plan = CleanupPlan::default();
        self.plan_cleanup(self.stored, false, installed, &mut plan)?;
        Ok(plan.changed.into_iter().collect())
    }

    /// Removes everything that does not carry over. Returns the files of the tree that commands had
    /// changed.
    pub(crate) fn discard(&self, installed: &Installed) -> io::Result<Vec<PathBuf>> {
        // Nothing is removed during the walk, since a role may depend on the files nearby.
        let mut plan = CleanupPlan::default();
        files::unlock(self.stored, &self.stored.symlink_metadata()?)?;
        self.plan_cleanup(self.stored, false, installed, &mut plan)?;
        for (stored, source) in &plan.bytecode {
            if plan.changed.contains(source) || !self.is_older(source, stored) {
                files::remove(stored)?;
            }
        }
        plan.discarded.iter().try_for_each(|stored| files::remove(stored))?;
        for dir in &plan.dirs {
            let _: io::Result<()> = fs::remove_dir(dir);
        }
        let changed = plan.changed.iter().filter(|shown| self.versioned(shown).is_some());
        Ok(changed.map(|shown| rebased(shown, self.root, self.tree)).collect())
    }

    /// Adds the entries of `dir` to the plan. Inside a package directory, a file that looks like
    /// build output is part of a package.
    fn plan_cleanup(
        &self,
        dir: &Path,
        is_in_packages: bool,
        installed: &Installed,
        plan: &mut CleanupPlan,
    ) -> io::Result<()> {
        for stored in entries(dir) {
            let metadata = stored.symlink_metadata()?;
            if !metadata.is_dir() && (self.is_placed_by_sandbox)(&stored, &metadata) {
                continue;
            }
            let shown = rebased(&stored, self.stored, self.shown);
            let versioned = self.versioned(&shown);
            let is_installed = versioned.is_none() && installed.holds(&stored, &metadata);
            // Outside the project, a single library is one that a test has installed.
            let may_be_built =
                metadata.is_dir() || shown.starts_with(self.root) && !files::is_whiteout(&metadata);
            let has_role = may_be_built && !is_in_packages && versioned.is_none();
            let role = if has_role { self.role(&shown) } else { FileRole::State };
            match role {
                FileRole::BuildOutput { .. } => continue,
                FileRole::BuildDir(layout) if metadata.is_dir() => {
                    self.plan_build_cleanup(&stored, layout, installed, plan)?;
                    continue;
                }
                _ => {}
            }
            let replaces_original = versioned.is_some_and(|it| !it.is_dir()) || is_opaque(&stored);
            if metadata.is_dir() && (is_installed || !replaces_original) {
                files::unlock(&stored, &metadata)?;
                let is_in_packages = is_in_packages || matches!(role, FileRole::Packages { .. });
                self.plan_cleanup(&stored, is_in_packages, installed, plan)?;
                plan.dirs.extend((!is_installed).then_some(stored));
                continue;
            }
            match role {
                FileRole::Bytecode { source: Some(source) } if !metadata.is_dir() => {
                    plan.bytecode.push((stored, source));
                }
                FileRole::State | FileRole::Packages { .. } if is_installed => {}
                _ => plan.discarded.push(stored),
            }
            plan.changed.insert(shown);
        }
        Ok(())
    }

    /// Keeps the tool's own files and the output of a separate build command, and discards the
    /// rest. If the build may depend on a discarded file, the tool's records would wrongly call it
    /// up to date. In that case all changes to the directory are discarded, and the next build
    /// starts as the first one did.
    fn plan_build_cleanup(
        &self,
        dir: &Path,
        layout: &BuildLayout,
        installed: &Installed,
        plan: &mut CleanupPlan,
    ) -> io::Result<()> {
        files::unlock(dir, &dir.symlink_metadata()?)?;
        let contents = self.contents(dir, layout);
        let is_intact = |stored: &PathBuf| {
            stored.symlink_metadata().is_ok_and(|metadata| installed.holds(stored, &metadata))
        };
        let others = contents.unknown.iter().filter(|it| !installed.holds(&it.0, &it.1));
        let others = Vec::from_iter(others);
        let earliest = others.iter().map(|(_, metadata)| created(metadata)).min();
        if !installed.built.get(dir).into_iter().flatten().all(is_intact)
            || earliest.is_some_and(|time| time <= contents.end_of_build())
        {
            plan.discarded.push(dir.to_owned());
        } else {
            for stored in others.into_iter().map(|it| &it.0).chain(&contents.disposable) {
                let parent = stored.parent().unwrap_or(dir);
                files::unlock(parent, &parent.symlink_metadata()?)?;
                plan.discarded.push(stored.clone());
            }
        }
        Ok(())
    }

    fn is_older(&self, source: &Path, stored: &Path) -> bool {
        let changed = |path: &Path| path.metadata().ok().as_ref().map(changed);
        let source = self.view.locate(source).and_then(|source| changed(&source));
        source.is_some() && source < changed(stored)
    }
}

/// Whether an overlay has marked this directory as deleted and recreated, which hides the
/// original's contents.
fn is_opaque(dir: &Path) -> bool {
    let mut value = [0];
    rustix::fs::lgetxattr(dir, "user.overlay.opaque", &mut value).is_ok() && value == *b"y"
}
