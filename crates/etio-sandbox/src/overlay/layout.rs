//! Which folders get a copy-on-write view. All others are read-only.
//!
//! The kernel refuses an overlay on a folder with mounts inside it, and so on the root. And for an
//! ordinary user it cannot copy up a folder that someone else owns. So each overlay begins at the
//! outermost folder that the user may write to and that has no mounts inside.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::arguments::paths_in;
use crate::files::{self, entries};
use crate::machine::{KERNEL_FOLDERS, has_mounts_inside};
use crate::{Policy, Project};

#[derive(Debug, Default)]
pub(super) struct Layout {
    /// They start empty in each trial.
    pub(super) temporary: BTreeSet<PathBuf>,
    pub(super) overlaid: BTreeSet<PathBuf>,
    /// What commands need of the temporary folders, and what cannot have an overlay.
    pub(super) read_only: BTreeSet<PathBuf>,
}

struct Planner<'a> {
    mount_points: &'a BTreeSet<PathBuf>,
    /// The paths that commands are known to need.
    needed: BTreeSet<PathBuf>,
    /// The folders of which everything is needed.
    homes: Vec<PathBuf>,
    layout: Layout,
}

impl Layout {
    pub(super) fn of(project: &Project, policy: &Policy, mount_points: &BTreeSet<PathBuf>) -> Self {
        let root = &project.state.root;
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        let homes = Vec::from_iter(home.into_iter().chain(root.parent().map(Path::to_owned)));
        let temporary = [env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
        let temporary = temporary.iter().filter_map(|folder| folder.canonicalize().ok());
        // A temporary folder that the project lies directly in holds its neighbours.
        let temporary = temporary.filter(|it| !homes.contains(it) && !it.starts_with(root));

        let mut needed = needed_paths(project);
        needed.extend(homes.iter().cloned());
        let layout = Self { temporary: temporary.collect(), ..Self::default() };
        let mut planner = Planner { mount_points, needed, homes, layout };
        entries(Path::new("/")).iter().for_each(|top| planner.cover(top));
        for folder in planner.layout.temporary.clone() {
            planner.show_needed_entries(&folder);
        }

        let mut layout = planner.layout;
        let is_real = |path: &Path| policy.writable.iter().any(|it| path.starts_with(it));
        for folders in [&mut layout.temporary, &mut layout.overlaid, &mut layout.read_only] {
            folders.retain(|path| !is_real(path) && !path.starts_with(root));
        }
        layout
    }
}

impl Planner<'_> {
    fn cover(&mut self, folder: &Path) {
        let is_special = KERNEL_FOLDERS.iter().any(|it| folder == Path::new(it))
            || self.layout.temporary.contains(folder);
        if is_special || !files::is_folder(folder) {
            return;
        }
        if files::is_writable(folder) && !has_mounts_inside(folder, self.mount_points) {
            self.layout.overlaid.insert(folder.to_owned());
        } else if self.homes.iter().any(|home| home == folder) {
            // A mount that nothing names may be a remote one that no longer answers.
            let mut inner = BTreeSet::from_iter(entries(folder));
            inner.retain(|entry| !self.mount_points.contains(entry));
            inner.union(&self.needed_entries(folder)).for_each(|entry| self.cover(entry));
        } else {
            self.needed_entries(folder).iter().for_each(|entry| self.cover(entry));
        }
    }

    fn show_needed_entries(&mut self, temporary: &Path) {
        for entry in self.needed_entries(temporary) {
            if files::exists(&entry) && !self.layout.temporary.contains(&entry) {
                self.layout.read_only.insert(entry.clone());
                self.cover(&entry);
            }
        }
    }

    fn needed_entries(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let first_name =
            |path: &PathBuf| path.strip_prefix(folder).ok()?.iter().next().map(OsString::from);
        self.needed.iter().filter_map(first_name).map(|name| folder.join(name)).collect()
    }
}

/// Those that the commands or the environment name, with every link on the way to them. A link among
/// the unversioned files names one too.
fn needed_paths(project: &Project) -> BTreeSet<PathBuf> {
    let texts = project.arguments.iter().cloned().chain(env::vars_os().map(|(_, value)| value));
    let links = project.state.supplied.iter().filter(|path| path.is_symlink());
    let named = texts.flat_map(|text| paths_in(&text));
    let mut needed = BTreeSet::new();
    for path in named.chain(links.chain(&project.borrowed).cloned()) {
        let resolved = files::resolve(&path, true, |link| {
            let target = fs::read_link(link).ok()?;
            needed.insert(link.to_owned());
            Some(target)
        });
        needed.extend(resolved.filter(|path| project.state.shows(path)));
    }
    needed
}
