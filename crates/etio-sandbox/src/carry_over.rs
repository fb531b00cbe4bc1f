//! Which changes of one trial the next one sees: build output, and what a set-up installed.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::build_dir::{BuildDir, Contents, changed, created};
use crate::files::{self, Stamp, entries, rebased};
use crate::{BuildLayout, Classifier, Role, View};

/// A directory that takes the writes of confined commands.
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
    /// Whether the sandbox itself put a file there, and it is still right.
    pub(crate) is_pristine: &'a dyn Fn(&Path, &Metadata) -> bool,
}

/// What set-ups made, by the paths where it is stored.
#[derive(Default)]
pub(crate) struct Installed {
    files: HashMap<PathBuf, Stamp>,
    /// With their inodes.
    dirs: HashMap<PathBuf, u64>,
    /// For each build directory, those of the files that only their writer marks as build output.
    built: HashMap<PathBuf, Vec<PathBuf>>,
}

impl Installed {
    fn add_build(&mut self, dir: &Path, contents: Contents) {
        for (stored, metadata) in contents.unknown {
            if metadata.is_dir() {
                self.dirs.insert(stored.clone(), metadata.ino());
            } else {
                self.files.insert(stored.clone(), Stamp::of(&metadata));
            }
            self.built.entry(dir.to_owned()).or_default().push(stored);
        }
    }

    pub(crate) fn holds(&self, stored: &Path, metadata: &Metadata) -> bool {
        if metadata.is_dir() {
            self.dirs.get(stored) == Some(&metadata.ino())
        } else if files::is_whiteout(metadata) {
            // All of them are links to one inode, whose time changes with each.
            self.files.contains_key(stored)
        } else {
            self.files.get(stored) == Some(&Stamp::of(metadata))
        }
    }
}

/// What a walk over the changes found.
#[derive(Default)]
struct CleanupPlan {
    discarded: Vec<PathBuf>,
    /// The innermost first. They go if they are left empty.
    dirs: Vec<PathBuf>,
    /// All files that a command wrote or deleted, by their paths in the view.
    changed: HashSet<PathBuf>,
    /// Each stored file with the path of its source in the view.
    bytecode: Vec<(PathBuf, PathBuf)>,
}

impl Changes<'_> {
    /// The file of the tree under test that a stored file stands in front of.
    fn versioned(&self, shown: &Path) -> Option<Metadata> {
        self.tree.join(shown.strip_prefix(self.root).ok()?).symlink_metadata().ok()
    }

    /// The project may itself lie in a build directory, which then must not be kept whole.
    fn role(&self, shown: &Path) -> Role {
        if self.root.starts_with(shown) { Role::State } else { (self.classify)(shown, self.view) }
    }

    /// Without what the sandbox itself put there.
    fn contents(&self, stored: &Path, layout: &BuildLayout) -> Contents {
        let shown = &rebased(stored, self.stored, self.shown);
        let &Self { classify, view, .. } = self;
        let mut contents = BuildDir { stored, shown, layout, classify, view }.contents();
        contents.unknown.retain(|(stored, metadata)| !(self.is_pristine)(stored, metadata));
        contents
    }

    /// Notes what is there now as the work of a set-up. In the project only packages and build
    /// directories count, since anything else may have been made of files that the next revision lacks.
    pub(crate) fn install(&self, installed: &mut Installed) {
        let mut pending = Vec::from_iter(entries(self.stored).into_iter().map(|it| (it, false)));
        while let Some((stored, is_in_packages)) = pending.pop() {
            let Ok(metadata) = stored.symlink_metadata() else { continue };
            let shown = rebased(&stored, self.stored, self.shown);
            let is_versioned = self.versioned(&shown).is_some();
            let has_role = metadata.is_dir() && !is_in_packages && !is_versioned;
            let role = if has_role { self.role(&shown) } else { Role::State };
            let is_in_packages = matches!(role, Role::Packages { .. })
                || is_in_packages && !Role::is_cache(&shown, self.classify, self.view);
            let counts = !is_versioned && (is_in_packages || !shown.starts_with(self.root));
            if let Role::BuildDir(layout) = role {
                installed.add_build(&stored, self.contents(&stored, layout));
            } else if metadata.is_dir() {
                if !role.is_build() {
                    pending.extend(entries(&stored).into_iter().map(|it| (it, is_in_packages)));
                }
                installed.dirs.extend(counts.then_some((stored, metadata.ino())));
            } else if counts && !(self.is_pristine)(&stored, &metadata) {
                installed.files.insert(stored, Stamp::of(&metadata));
            }
        }
    }

    /// The files that commands wrote and that do not carry over, as they see them.
    pub(crate) fn leftovers(&self, installed: &Installed) -> io::Result<Vec<PathBuf>> {
        let mut plan = CleanupPlan::default();
        self.plan_cleanup(self.stored, false, installed, &mut plan)?;
        Ok(plan.changed.into_iter().collect())
    }

    /// Removes all that does not carry over. It gives the files of the tree that had been changed.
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

    /// In a directory of packages, a file that looks like build output is part of a package.
    fn plan_cleanup(
        &self,
        dir: &Path,
        is_in_packages: bool,
        installed: &Installed,
        plan: &mut CleanupPlan,
    ) -> io::Result<()> {
        for stored in entries(dir) {
            let metadata = stored.symlink_metadata()?;
            if !metadata.is_dir() && (self.is_pristine)(&stored, &metadata) {
                continue;
            }
            let shown = rebased(&stored, self.stored, self.shown);
            let versioned = self.versioned(&shown);
            let is_installed = versioned.is_none() && installed.holds(&stored, &metadata);
            // Outside the project, a single library is one that a test has installed.
            let may_be_built =
                metadata.is_dir() || shown.starts_with(self.root) && !files::is_whiteout(&metadata);
            let has_role = may_be_built && !is_in_packages && versioned.is_none();
            let role = if has_role { self.role(&shown) } else { Role::State };
            match role {
                Role::BuildOutput { .. } => continue,
                Role::BuildDir(layout) if metadata.is_dir() => {
                    self.plan_build_cleanup(&stored, layout, installed, plan)?;
                    continue;
                }
                _ => {}
            }
            let replaces_original = versioned.is_some_and(|it| !it.is_dir()) || is_opaque(&stored);
            if metadata.is_dir() && (is_installed || !replaces_original) {
                files::unlock(&stored, &metadata)?;
                let is_in_packages = is_in_packages || matches!(role, Role::Packages { .. });
                self.plan_cleanup(&stored, is_in_packages, installed, plan)?;
                plan.dirs.extend((!is_installed).then_some(stored));
                continue;
            }
            match role {
                Role::Bytecode { source: Some(source) } if !metadata.is_dir() => {
                    plan.bytecode.push((stored, source));
                }
                Role::State | Role::Packages { .. } if is_installed => {}
                _ => plan.discarded.push(stored),
            }
            plan.changed.insert(shown);
        }
        Ok(())
    }

    /// Keeps the tool's own files and what a separate build step wrote, and discards the rest. If the
    /// build may need any of the rest, its records would go on calling that up to date. Then all
    /// changes to the directory go, and the next build starts as the first one did.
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

/// How an overlay marks a directory that was deleted and made anew, so that the original does not show.
fn is_opaque(dir: &Path) -> bool {
    let mut value = [0];
    rustix::fs::lgetxattr(dir, "user.overlay.opaque", &mut value).is_ok() && value == *b"y"
}
