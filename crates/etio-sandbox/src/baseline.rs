//! The user's files as they were before their own command ran, which is where each trial starts.
//!
//! That command runs unconfined, and may fill a cache or seed a database with the results of the
//! newest code. An old revision that found those would fail just as the working tree does.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{env, fs, io};

use etio_process::ScratchDir;

use crate::build_dir::{BuildDir, Contents, changed, created};
use crate::files::{self, Stamp, entries, leads_to_any, rebased};
use crate::state_dirs::named_state_dirs;
use crate::visible_files::VisibleFiles;
use crate::{Classifier, InitialState, Role, View, next_file_time, platform};

/// For each area: the project's unversioned files, the home directory, and the project's neighbours.
/// The walk is breadth first, and what it misses is found when a trial opens it.
const MAX_LISTED_ENTRIES: usize = 10_000;
const MAX_SAVED_FILES: usize = 2_000;
const MAX_SAVED_BYTES: u64 = 64 << 20;

pub struct Baseline {
    root: PathBuf,
    classify: Classifier,
    unversioned: HashSet<PathBuf>,
    /// The entries of each directory that was walked.
    listings: HashMap<PathBuf, HashSet<PathBuf>>,
    /// Those that the walk came to. It does not enter them.
    build_dirs: BTreeSet<PathBuf>,
    /// The project's files of which `backup` has a copy.
    saved: Vec<(PathBuf, Stamp)>,
    backup: ScratchDir,
    began: SystemTime,
    /// The directories that the walk must not enter.
    avoided: BTreeSet<PathBuf>,
}

impl Baseline {
    /// `unversioned` are the outermost files and directories of the project that no revision has.
    pub fn capture(root: &Path, unversioned: &[PathBuf], classify: Classifier) -> io::Result<Self> {
        let unversioned = Vec::from_iter(unversioned.iter().map(|path| root.join(path)));
        let backup = ScratchDir::new()?;
        let mut baseline = Self {
            root: root.to_owned(),
            classify,
            unversioned: unversioned.iter().cloned().collect(),
            listings: HashMap::new(),
            build_dirs: BTreeSet::new(),
            saved: Vec::new(),
            began: next_file_time()?,
            backup,
            avoided: platform::dirs_to_avoid()?,
        };
        let packages =
            unversioned.iter().filter(|it| matches!(baseline.role(it), Role::Packages { .. }));
        let inner = packages.flat_map(|dir| entries(dir));
        let caches = inner.filter(|path| Role::is_cache(path, classify, &View::default()));
        let tops = Vec::from_iter(caches.chain(unversioned.iter().cloned()));
        baseline.list(tops.clone(), |_| true);
        baseline.save(&tops);

        // Programs keep their state in the home directory's hidden directories.
        if let Some(home) = env::home_dir().and_then(|home| home.canonicalize().ok()) {
            let is_hidden = |dir: &Path| {
                let inner = dir.strip_prefix(&home).unwrap_or(dir);
                inner.as_os_str().as_encoded_bytes().starts_with(b".")
            };
            let tops = Vec::from_iter(named_state_dirs().chain([home.clone()]));
            baseline.list(tops, |dir| !dir.starts_with(&home) || is_hidden(dir));
        }
        // The neighbours of a project that lies at the top are the whole system.
        let parent = root.parent().filter(|parent| parent.parent().is_some());
        baseline.list(Vec::from_iter(parent.map(Path::to_owned)), |it| !it.join(".git").exists());
        Ok(baseline)
    }

    fn role(&self, path: &Path) -> Role {
        match (self.classify)(path, &View::default()) {
            Role::Cache => Role::State,
            role => role,
        }
    }

    fn list(&mut self, tops: Vec<PathBuf>, may_enter: impl Fn(&Path) -> bool) {
        let mut pending = VecDeque::from(tops);
        let mut listed = 0;
        while let Some(dir) = pending.pop_front().filter(|_| listed < MAX_LISTED_ENTRIES) {
            if dir == self.root || dir == self.backup.path() || !files::is_dir(&dir) {
                continue;
            }
            let role = self.role(&dir);
            if role != Role::State {
                self.build_dirs.extend(matches!(role, Role::BuildDir(_)).then_some(dir));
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

    /// `None` unless it is a build directory.
    fn contents_of_build(&self, dir: &Path) -> Option<Contents> {
        let Role::BuildDir(layout) = self.role(dir) else { return None };
        let view = &View::default();
        Some(BuildDir { stored: dir, shown: dir, layout, classify: self.classify, view }.contents())
    }

    /// The files of a build directory that tests may have written.
    fn unknown_files(&self, dir: &Path) -> Option<Vec<(PathBuf, fs::Metadata)>> {
        let mut found = self.contents_of_build(dir)?.unknown;
        found.retain(|(_, metadata)| !metadata.is_dir());
        Some(found)
    }

    /// The smallest first. A directory is saved whole or not at all, since its files may belong together.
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
                    self.saved.push((path, Stamp::of(&metadata)));
                }
            }
        }
    }

    /// `None` if the walk did not get through the directory, or if there are too many.
    fn state_files(&self, top: &Path) -> Option<Vec<(PathBuf, fs::Metadata)>> {
        let mut pending = vec![top];
        let mut found = Vec::new();
        while let Some(path) = pending.pop() {
            let metadata = path.symlink_metadata().ok()?;
            if !matches!(self.role(path), Role::State | Role::LockFile) {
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

    /// To be called once the user's command has run, with the unversioned files as they are then.
    pub fn settle(mut self, unversioned: &[PathBuf]) -> io::Result<InitialState> {
        let first_run = self.began..next_file_time()?;
        let mut supplied = BTreeSet::new();
        let mut hidden = BTreeSet::new();
        for path in unversioned {
            let top = self.root.join(path);
            let is_new = !self.unversioned.contains(&top);
            let is_bytecode = matches!(self.role(&top), Role::Bytecode { .. });
            let mut within = Vec::new();
            if !is_bytecode && (!is_new || self.keeps_any_of(&top, &mut within)) {
                hidden.extend(within);
                supplied.insert(top);
            }
        }
        let listings = std::mem::take(&mut self.listings);
        for (dir, before) in &listings {
            for path in entries(dir).into_iter().filter(|path| !before.contains(path)) {
                let mut within = Vec::new();
                if self.keeps_any_of(&path, &mut within) {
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
        for (path, _) in self.saved.iter().filter(|it| Stamp::at(&it.0) != Some(it.1)) {
            let copy = rebased(path, &self.root, self.backup.path());
            copy_into(&copy, self.backup.path(), restored.path())?;
        }
        let listed = listings.into_values().flatten().chain(self.unversioned);
        let is_input = |path: &PathBuf| {
            let file =
                path.metadata().ok().filter(|file| path.starts_with(&self.root) && file.is_file());
            file.and_then(|file| file.modified().ok()).is_some_and(|time| time < self.began)
        };
        let inputs = listed.filter(is_input).collect();
        Ok(InitialState {
            visible: Arc::new(VisibleFiles { root: self.root, supplied, hidden }),
            classify: self.classify,
            inputs,
            changed_by_tests,
            restored,
            first_run,
        })
    }

    /// What the user's command wrote there before its build ended stays as it is, since the tool's
    /// records count on that. What it wrote afterwards is state.
    fn settle_build(
        &mut self,
        dir: &Path,
        hidden: &mut BTreeSet<PathBuf>,
        changed_by_tests: &mut BTreeSet<PathBuf>,
    ) {
        let Some(contents) = self.contents_of_build(dir) else { return };
        let is_touched = contents.unknown.iter().any(|it| changed(&it.1) >= self.began)
            || self.saved.iter().any(|it| it.0.starts_with(dir) && !files::exists(&it.0));
        if !is_touched {
            return;
        }
        let end_of_build = contents.end_of_build();
        let is_late = |time| time > end_of_build && time >= self.began;
        let saved = BTreeSet::from_iter(self.saved.iter().map(|it| it.0.clone()));
        for (path, metadata) in contents.unknown.into_iter().filter(|it| is_late(changed(&it.1))) {
            if is_late(created(&metadata)) && !leads_to_any(&path, &saved) {
                hidden.insert(path);
            } else {
                changed_by_tests.insert(path);
            }
        }
        if end_of_build >= self.began {
            self.saved.retain(|it| !it.0.starts_with(dir) || changed_by_tests.contains(&it.0));
        }
    }

    /// Whether something new is, or holds, packages or a build. If so, the rest of it is `hidden`.
    fn keeps_any_of(&mut self, path: &Path, hidden: &mut Vec<PathBuf>) -> bool {
        match self.role(path) {
            Role::State if files::is_dir(path) => {}
            Role::State | Role::Cache | Role::Bytecode { .. } => return false,
            // Elsewhere, a single library may be part of a download whose other files would be hidden.
            Role::BuildOutput { .. } if !path.starts_with(&self.root) && !files::is_dir(path) => {
                return false;
            }
            Role::BuildDir(_) => {
                self.build_dirs.insert(path.to_owned());
                return true;
            }
            // A new lock file names the packages that were installed.
            Role::LockFile | Role::Packages { .. } | Role::BuildOutput { .. } => return true,
        }
        let mut within = Vec::new();
        let mut keeps_any = false;
        for entry in entries(path) {
            if self.keeps_any_of(&entry, &mut within) {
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
