//! Which directories get a copy-on-write view. All others are read-only.
//!
//! The kernel refuses an overlay on a directory that contains mounts, such as the root. For an
//! ordinary user, it also cannot copy up a directory that someone else owns. So each overlay begins
//! at the outermost directory that the user may write to and that contains no mounts.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::arguments::paths_in;
use crate::files::{self, KERNEL_DIRS, entries};
use crate::linux::machine::has_mounts_inside;
use crate::state_dirs::resolved_home;
use crate::{Policy, Project};

#[derive(Debug, Default)]
pub(super) struct Layout {
    /// The temporary directories, which start empty in each trial.
    pub(super) temporary: BTreeSet<PathBuf>,
    pub(super) overlaid: BTreeSet<PathBuf>,
    /// The entries of temporary directories that commands need. They are read-only unless they also
    /// get an overlay.
    pub(super) read_only: BTreeSet<PathBuf>,
}

struct Planner<'a> {
    mount_points: &'a BTreeSet<PathBuf>,
    /// The paths that commands are known to need.
    needed: BTreeSet<PathBuf>,
    /// The directories of which everything is needed.
    fully_needed: Vec<PathBuf>,
    layout: Layout,
}

impl Layout {
    pub(super) fn of(project: &Project, policy: &Policy, mount_points: &BTreeSet<PathBuf>) -> Self {
        let root = &project.state.visible.root;
        let home = resolved_home();
        let fully_needed =
            Vec::from_iter(home.into_iter().chain(root.parent().map(Path::to_owned)));
        let temporary = [env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
        let temporary = temporary.iter().filter_map(|dir| dir.canonicalize().ok());
        // If the project is directly inside a temporary directory, that directory stays visible,
        // because it holds the project's siblings.
        let temporary = temporary.filter(|it| !fully_needed.contains(it) && !it.starts_with(root));

        let mut needed = needed_paths(project);
        needed.extend(fully_needed.iter().cloned());
        let layout = Self { temporary: temporary.collect(), ..Self::default() };
        let mut planner = Planner { mount_points, needed, fully_needed, layout };
        entries(Path::new("/")).iter().for_each(|top| planner.plan_overlays(top));
        for dir in planner.layout.temporary.clone() {
            planner.show_needed_entries(&dir);
        }

        let mut layout = planner.layout;
        let is_writable_on_host =
            |path: &Path| policy.writable.iter().any(|it| path.starts_with(it));
        for dirs in [&mut layout.temporary, &mut layout.overlaid, &mut layout.read_only] {
            dirs.retain(|path| !is_writable_on_host(path) && !path.starts_with(root));
        }
        layout
    }
}

impl Planner<'_> {
    fn plan_overlays(&mut self, dir: &Path) {
        let is_special = KERNEL_DIRS.iter().any(|it| dir == Path::new(it))
            || self.layout.temporary.contains(dir);
        if is_special || !files::is_dir(dir) {
            return;
        }
        if files::is_writable(dir) && !has_mounts_inside(dir, self.mount_points) {
            self.layout.overlaid.insert(dir.to_owned());
        } else if self.fully_needed.iter().any(|home| home == dir) {
            // Skip mounts that no command names, because a remote one may hang.
            let mut inner = BTreeSet::from_iter(entries(dir));
            inner.retain(|entry| !self.mount_points.contains(entry));
            inner.union(&self.needed_entries(dir)).for_each(|entry| self.plan_overlays(entry));
        } else {
            self.needed_entries(dir).iter().for_each(|entry| self.plan_overlays(entry));
        }
    }

    fn show_needed_entries(&mut self, temporary: &Path) {
        for entry in self.needed_entries(temporary) {
            if files::exists(&entry) && !self.layout.temporary.contains(&entry) {
                self.layout.read_only.insert(entry.clone());
                self.plan_overlays(&entry);
            }
        }
    }

    fn needed_entries(&self, dir: &Path) -> BTreeSet<PathBuf> {
        let first_name =
            |path: &PathBuf| path.strip_prefix(dir).ok()?.iter().next().map(OsString::from);
        self.needed.iter().filter_map(first_name).map(|name| dir.join(name)).collect()
    }
}

/// The paths that the commands, the environment or unversioned symbolic links name, and every link
/// on the way to them.
fn needed_paths(project: &Project) -> BTreeSet<PathBuf> {
    let texts = project.arguments.iter().cloned().chain(env::vars_os().map(|(_, value)| value));
    let links = project.state.visible.supplied.iter().filter(|path| path.is_symlink());
    let named = texts.flat_map(|text| paths_in(&text));
    let mut needed = BTreeSet::new();
    for path in named.chain(links.chain(&project.borrowed).cloned()) {
        let resolved = files::resolve(&path, true, |link| {
            let target = fs::read_link(link).ok()?;
            needed.insert(link.to_owned());
            Some(target)
        });
        needed.extend(resolved.filter(|path| project.state.visible.shows(path)));
    }
    needed
}
