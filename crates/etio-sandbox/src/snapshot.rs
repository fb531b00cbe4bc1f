//! Records the user's files before the first run, so that each trial can start from that state.
//!
//! The first run is not confined, and may fill a cache or seed a database with results of the
//! newest code. An old revision that found those results would fail just as the working tree does.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use etio_process::ScratchDir;

use crate::build_dir::{BuildDir, Contents, changed, created};
use crate::files::{self, FileStamp, entries, is_ancestor_of_any, rebased};
use crate::state_dirs::{is_in_hidden_entry, named_state_dirs, resolved_home};
use crate::visible_files::VisibleFiles;
use crate::{Classifier, FileRole, InitialState, View, next_file_time, platform};

/// This limit applies separately to the project's unversioned files, the home directory, and the
/// project's sibling directories. The walk is breadth first. A file that it misses is detected when
/// a trial opens it.
const MAX_LISTED_ENTRIES: usize = 10_000;
const MAX_SAVED_FILES: usize = 2_000;
const MAX_SAVED_BYTES: u64 = 64 << 20;

/// Directory listings, and backups of small unversioned files, taken before the first run.
pub struct FileSnapshot {
    root: PathBuf,
    classify: Classifier,
    unversioned: HashSet<PathBuf>,
    /// The entries of each directory that was walked.
    listings: HashMap<PathBuf, HashSet<PathBuf>>,
    /// The build directories that the walk found. The walk does not enter them.
    build_dirs: BTreeSet<PathBuf>,
    /// The project's files of which `backup` has a copy.
    saved: Vec<(PathBuf, FileStamp)>,
    backup: ScratchDir,
    captured_at: SystemTime,
    /// The directories that the walk must not enter.
    avoided: BTreeSet<PathBuf>,
}

impl FileSnapshot {
    /// Takes the snapshot. `unversioned` lists the project's outermost files and directories that
    /// are not under version control.
    pub fn capture(root: &Path, unversioned: &[PathBuf], classify: Classifier) -> io::Result<Self> {
        let unversioned = Vec::from_iter(unversioned.iter().map(|path| root.join(path)));
        let backup = ScratchDir::new()?;
        let mut snapshot = Self {
            root: root.to_owned(),
            classify,
            unversioned: unversioned.iter().cloned().collect(),
            listings: HashMap::new(),
            build_dirs: BTreeSet::new(),
            saved: Vec::new(),
            captured_at: next_file_time()?,
            backup,
            avoided: platform::dirs_to_avoid()?,
        };
        let packages =
            unversioned.iter().filter(|it| matches!(snapshot.role(it), FileRole::Packages { .. }));
        let inner = packages.flat_map(|dir| entries(dir));
        let caches = inner.filter(|path| FileRole::is_cache(path, classify, &View::default()));
        let roots = Vec::from_iter(caches.chain(unversioned.iter().cloned()));
        snapshot.list(roots.clone(), |_| true);
        snapshot.save(&roots);

        // Programs keep their state in the home directory's hidden directories.
        if let Some(home) = resolved_home() {
            let roots = Vec::from_iter(named_state_dirs().chain([home.clone()]));
            snapshot.list(roots, |dir| !dir.starts_with(&home) || is_in_hidden_entry(dir, &home));
        }
        // If the project is directly below `/`, its siblings are the whole system, so skip them.
        let parent = root.parent().filter(|parent| parent.parent().is_some());
        snapshot.list(Vec::from_iter(parent.map(Path::to_owned)), |it| !it.join(".git").exists());
        Ok(snapshot)
    }

    fn role(&self, path: &Path) -> FileRole {
        match (self.classify)(path, &View::default()) {
            FileRole::Cache => FileRole::State,
            role => role,
        }
    }

    fn list(&mut self, roots: Vec<PathBuf>, may_enter: impl Fn(&Path) -> bool) {
        let mut pending = VecDeque::from(roots);
        let mut listed = 0;
        while let Some(dir) = pending.pop_front().filter(|_| listed < MAX_LISTED_ENTRIES) {
            if dir == self.root || dir == self.backup.path() || !files::is_dir(&dir) {
                continue;
            }
            let role = self.role(&dir);
            if role != FileRole::State {
                self.build_dirs.extend(matches!(role, FileRole::BuildDir(_)).then_some(dir));
                continue;
            }
            let found = fs::read_dir(&dir).into_iter().flatten().flatten();
            let found = Vec::from_iter(found.take(MAX_LISTED_ENTRIES + 1));
            listed += found.len() + 1;
            if found.len() <= MAX_LISTED_ENTRIES {
                let dirs = found.iter().filter(|it| it.file_type().is_ok_and(|it| it.is_dir()));
                let mut dirs = Vec::from_iter(dirs.map(fs::DirEntry::path));
                dirs.retain(|dir| !self.avoided.contains(dir));
                dirs.sort();
                pending.extend(dirs.into_iter().filter(|dir| may_enter(dir)));
                self.listings.insert(dir, found.iter().map(fs::DirEntry::path).collect());
            }
        }
    }

    /// Classifies the files in `dir`. Returns `None` if it is not a build directory.
    fn contents_of_build(&self, dir: &Path) -> Option<Contents> {
        let FileRole::BuildDir(layout) = self.role(dir) else { return None };
        let view = &View::default();
        Some(BuildDir { stored: dir, shown: dir, layout, classify: self.classify, view }.contents())
    }

    /// The files of a build directory that tests may have written.
    fn unknown_files(&self, dir: &Path) -> Option<Vec<(PathBuf, fs::Metadata)>> {
        let mut found = self.contents_of_build(dir)?.unknown;
        found.retain(|(_, metadata)| !metadata.is_dir());
        Some(found)
    }

    /// Backs up unversioned files and directories, smallest first, until a limit is reached. A
    /// directory is saved completely or not at all, because its files may depend on each other.
    fn save(&mut self, unversioned: &[PathBuf]) {
        let mut groups = Vec::from_iter(unversioned.iter().filter_map(|top| self.state_files(top)));
        groups.extend(self.build_dirs.iter().filter_map(|dir| self.unknown_files(dir)));
        let size =
            |group: &[(PathBuf, fs::Metadata)]| group.iter().map(|it| it.1.len()).sum::<u64>();
        groups.sort_by_cached_key(|group| size(group));
        let mut bytes = 0;
        for group in groups {
            if self.saved.len() + group.len() > MAX_SAVED_FILES {
                continue;
            }
            bytes += size(&group);
            if bytes > MAX_SAVED_BYTES {
                break;
            }
            for (path, metadata) in group {
                // A file that cannot be read is of no use to a test either.
                if copy_into(&path, &self.root, self.backup.path()).is_ok() {
                    self.saved.push((path, FileStamp::of(&metadata)));
                }
            }
        }
    }

    /// The state files at or below `top`. Returns `None` if the walk did not list the whole
    /// directory, or if there are too many files.
    fn state_files(&self, top: &Path) -> Option<Vec<(PathBuf, fs::Metadata)>> {
        let mut pending = vec![top];
        let mut found = Vec::new();
        while let Some(path) = pending.pop() {
            let metadata = path.symlink_metadata().ok()?;
            if !matches!(self.role(path), FileRole::State | FileRole::LockFile) {
                continue;
            }
            if metadata.is_dir() {
                pending.extend(self.listings.get(path)?.iter().map(PathBuf::as_path));
            } else if found.len() == MAX_SAVED_FILES {
                return None;
            } else {
                found.push((path.to_owned(), metadata));
            }
        }
        Some(found)
    }

    /// Compares the snapshot with the files after the first run, and returns the state that trials
    /// start from. `unversioned` lists the unversioned files as they are now.
    pub fn settle(mut self, unversioned: &[PathBuf]) -> io::Result<InitialState> {
        let first_run = self.captured_at..next_file_time()?;
        let mut supplied = BTreeSet::new();
        let mut hidden = BTreeSet::new();
        for path in unversioned {
            let top = self.root.join(path);
            let is_new = !self.unversioned.contains(&top);
            let is_bytecode = matches!(self.role(&top), FileRole::Bytecode { .. });
            let mut within = Vec::new();
            if !is_bytecode && (!is_new || self.has_packages_or_build(&top, &mut within)) {
                hidden.extend(within);
                supplied.insert(top);
            }
        }
        let listings = std::mem::take(&mut self.listings);
        for (dir, before) in &listings {
            for path in entries(dir).into_iter().filter(|path| !before.contains(path)) {
                let mut within = Vec::new();
                if self.has_packages_or_build(&path, &mut within) {
                    hidden.extend(within);
                } else {
                    hidden.insert(path);
                }
            }
        }
        let mut changed_by_tests = BTreeSet::new();
        for dir in std::mem::take(&mut self.build_dirs) {
            self.settle_build(&dir, &mut hidden, &mut changed_by_tests);
        }
        let restored = Arc::new(ScratchDir::new()?);
        for (path, _) in self.saved.iter().filter(|it| FileStamp::at(&it.0) != Some(it.1)) {
            let copy = rebased(path, &self.root, self.backup.path());
            copy_into(&copy, self.backup.path(), restored.path())?;
        }
        let listed = listings.into_values().flatten().chain(self.unversioned);
        let mut inputs = BTreeSet::new();
        let mut changed_outside = BTreeSet::new();
        for path in listed {
            let file = path.metadata().ok().filter(fs::Metadata::is_file);
            let Some(modified) = file.and_then(|file| file.modified().ok()) else { continue };
            match (path.starts_with(&self.root), modified < self.captured_at) {
                (true, true) => inputs.insert(path),
                (false, false) => changed_outside.insert(path),
                _ => continue,
            };
        }
        Ok(InitialState {
            visible: Arc::new(VisibleFiles { root: self.root, supplied, hidden }),
            classify: self.classify,
            inputs,
            changed_outside,
            changed_by_tests,
            restored,
            first_run,
        })
    }

    /// Handles one build directory. Files that the first run wrote before its build ended are kept,
    /// because the build tool's records rely on them. Files written later count as the tests'
    /// state.
    fn settle_build(
        &mut self,
        dir: &Path,
        hidden: &mut BTreeSet<PathBuf>,
        changed_by_tests: &mut BTreeSet<PathBuf>,
    ) {
        let Some(contents) = self.contents_of_build(dir) else { return };
        let is_touched = contents.unknown.iter().any(|it| changed(&it.1) >= self.captured_at)
            || self.saved.iter().any(|it| it.0.starts_with(dir) && !files::exists(&it.0));
        if !is_touched {
            return;
        }
        let end_of_build = contents.end_of_build();
        let is_after_build = |time| time > end_of_build && time >= self.captured_at;
        let saved = BTreeSet::from_iter(self.saved.iter().map(|it| it.0.clone()));
        for (path, metadata) in
            contents.unknown.into_iter().filter(|it| is_after_build(changed(&it.1)))
        {
            if is_after_build(created(&metadata)) && !is_ancestor_of_any(&path, &saved) {
                hidden.insert(path);
            } else {
                changed_by_tests.insert(path);
            }
        }
        if end_of_build >= self.captured_at {
            self.saved.retain(|it| !it.0.starts_with(dir) || changed_by_tests.contains(&it.0));
        }
    }

    /// Whether a path that the first run created is, or contains, packages or build output. If so,
    /// its other contents are added to `hidden`.
    fn has_packages_or_build(&mut self, path: &Path, hidden: &mut Vec<PathBuf>) -> bool {
        match self.role(path) {
            FileRole::State if files::is_dir(path) => {}
            FileRole::State | FileRole::Cache | FileRole::Bytecode { .. } => return false,
            // Outside the project, a single library may be part of a download whose other files
            // would be hidden.
            FileRole::BuildOutput { .. }
                if !path.starts_with(&self.root) && !files::is_dir(path) =>
            {
                return false;
            }
            FileRole::BuildDir(_) => {
                self.build_dirs.insert(path.to_owned());
                return true;
            }
            // A new lock file names the packages that were installed.
            FileRole::LockFile | FileRole::Packages { .. } | FileRole::BuildOutput { .. } => {
                return true;
            }
        }
        let mut within = Vec::new();
        let mut keeps_any = false;
        for entry in entries(path) {
            if self.has_packages_or_build(&entry, &mut within) {
                keeps_any = true;
            } else {
                within.push(entry);
            }
        }
        hidden.extend(within.into_iter().filter(|_| keeps_any));
        keeps_any
    }
}

fn copy_into(file: &Path, from: &Path, to: &Path) -> io::Result<()> {
    let copy = rebased(file, from, to);
    fs::create_dir_all(copy.parent().unwrap_or(to))?;
    files::copy(file, &copy)
}
