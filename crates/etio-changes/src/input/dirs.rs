//! Reads revisions from pairs of files on disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::{FilePair, Header, Input, InputError, lossy};

const SIDE_DIRS: [[&str; 2]; 2] = [["before", "old"], ["after", "new"]];
const SIDE_SUFFIXES: [&str; 2] = ["_s", "_t"];

/// An input whose old and new versions are files on disk.
pub struct Dirs {
    revisions: Vec<(String, Vec<DiskPair>)>,
}

#[derive(Default)]
struct DiskPair {
    versions: [Option<PathBuf>; 2],
    /// The names to show for the two versions, instead of their paths.
    names: Option<[String; 2]>,
    /// Whether a missing version is an error. Otherwise it means that the file was added or
    /// removed.
    needs_both: bool,
}

impl Dirs {
    /// Finds the pairs of files in a directory, which may have any of three layouts:
    ///
    /// - `REVISION/…/Name_s.java` and `Name_t.java`, as Coming has them;
    /// - `before/REVISION/Name.java` and `after/REVISION/Name.java`;
    /// - `REVISION/before/…` and `REVISION/after/…`. Both may also be `old` and `new`.
    pub fn find(root: &Path) -> Result<Self, InputError> {
        let mut revisions: BTreeMap<String, BTreeMap<PathBuf, DiskPair>> = BTreeMap::new();
        for path in files_in(root)? {
            let by_suffix = place_by_suffix(&path);
            let needs_both = by_suffix.is_some();
            if let Some((revision, key, side)) = by_suffix.or_else(|| place_by_dir(root, &path)) {
                let pair = revisions.entry(revision).or_default().entry(key).or_default();
                pair.versions[side] = Some(root.join(path));
                pair.needs_both = needs_both;
            }
        }
        if revisions.is_empty() {
            return Err(InputError::Other(format!(
                "{} holds no pairs of files; they are `Name_s.java` and `Name_t.java`, or lie in directories `before` and `after`",
                root.display()
            )));
        }
        let mut revisions: Vec<(String, Vec<_>)> = revisions
            .into_iter()
            .map(|(name, pairs)| (name, pairs.into_values().collect()))
            .collect();
        revisions.sort_by_cached_key(|(name, _)| with_padded_numbers(name));
        Ok(Self { revisions })
    }

    /// Makes a single revision from two files, or from two directories whose files are paired by
    /// their relative paths.
    pub fn pair(old: &Path, new: &Path) -> Result<Self, InputError> {
        let is_dir =
            |path: &Path| fs::metadata(path).map(|it| it.is_dir()).map_err(unreadable(path));
        let mut pairs: BTreeMap<PathBuf, DiskPair> = BTreeMap::new();
        match (is_dir(old)?, is_dir(new)?) {
            (true, true) => {
                for (side, root) in [old, new].into_iter().enumerate() {
                    for path in files_in(root)? {
                        let version = Some(root.join(&path));
                        pairs.entry(path).or_default().versions[side] = version;
                    }
                }
            }
            (false, false) => {
                let version =
                    |path: &Path| (path != Path::new("/dev/null")).then(|| path.to_owned());
                pairs.entry(PathBuf::new()).or_default().versions = [version(old), version(new)];
            }
            _ => {
                let (old, new) = (old.display(), new.display());
                return Err(InputError::Other(format!(
                    "of {old} and {new}, one is a directory and one is not"
                )));
            }
        }
        let name = |path: &Path| lossy(path.file_name().map_or(path, Path::new));
        let name = format!("{}->{}", name(old), name(new));
        Ok(Self { revisions: vec![(name, pairs.into_values().collect())] })
    }

    /// Makes a single revision from two files that are shown under other names, such as the
    /// temporary files of `git difftool`.
    pub fn pair_named(old: &Path, new: &Path, names: [String; 2]) -> Result<Self, InputError> {
        let mut dirs = Self::pair(old, new)?;
        dirs.revisions[0].1.iter_mut().for_each(|pair| pair.names = Some(names.clone()));
        Ok(dirs)
    }

    /// Keeps only the revisions for whose name `keeps` returns true.
    pub fn retain(&mut self, mut keeps: impl FnMut(&str) -> bool) {
        self.revisions.retain(|(name, _)| keeps(name));
    }
}

impl Input for Dirs {
    fn count(&self) -> usize {
        self.revisions.len()
    }

    fn header(&self, index: usize) -> Result<Header, InputError> {
        Ok(Header { name: self.revisions[index].0.clone(), ..Header::default() })
    }

    fn files(
        &self,
        index: usize,
        wanted: &dyn Fn(&FilePair) -> bool,
    ) -> Result<Vec<FilePair>, InputError> {
        let mut pairs = Vec::new();
        for DiskPair { versions, names, needs_both } in &self.revisions[index].1 {
            let [old_name, new_name] = [0, 1].map(|side| {
                let path = versions[side].as_deref()?;
                Some(names.as_ref().map_or_else(
                    || lossy(path.strip_prefix(".").unwrap_or(path)),
                    |names| names[side].clone(),
                ))
            });
            let Some(mut pair) = FilePair::unread(old_name, new_name) else { continue };
            if *needs_both && versions.contains(&None) {
                let problem = format!("{} lacks its other version, `_s` or `_t`", pair.new_path);
                return Err(InputError::Other(problem));
            }
            if wanted(&pair) {
                let read = |path: &Option<PathBuf>| {
                    path.as_ref().map_or(Ok(Vec::new()), |it| fs::read(it).map_err(unreadable(it)))
                };
                let (old, new) = (read(&versions[0])?, read(&versions[1])?);
                if old == new && !versions.contains(&None) {
                    continue;
                }
                pair.fill([&old, &new]);
            }
            pairs.push(pair);
        }
        Ok(pairs)
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> InputError {
    |cause| InputError::Unreadable { path: path.to_owned(), cause }
}

/// The files below a directory, relative to it. Links to files are included, and `.git` is skipped.
fn files_in(root: &Path) -> Result<Vec<PathBuf>, InputError> {
    let mut files = Vec::new();
    for entry in
        WalkDir::new(root).min_depth(1).into_iter().filter_entry(|it| it.file_name() != ".git")
    {
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(root).to_owned();
            unreadable(&path)(error.into_io_error().unwrap_or(io::ErrorKind::Other.into()))
        })?;
        if entry.path().is_file() {
            files.extend(entry.path().strip_prefix(root).map(Path::to_owned));
        }
    }
    Ok(files)
}

/// A file's revision, the path that it shares with its other version, and 0 for old or 1 for new.
type Location = (String, PathBuf, usize);

fn place_by_suffix(path: &Path) -> Option<Location> {
    let stem = path.file_stem()?.to_str()?;
    let side = SIDE_SUFFIXES.iter().position(|suffix| stem.ends_with(suffix))?;
    if path.iter().any(|part| SIDE_DIRS.as_flattened().iter().any(|name| part == *name)) {
        return None;
    }
    let shared =
        format!("{}.{}", stem.strip_suffix(SIDE_SUFFIXES[side])?, path.extension()?.to_str()?);
    let shared = path.with_file_name(shared);
    Some((lossy(Path::new(shared.iter().next()?)), shared, side))
}

fn place_by_dir(root: &Path, path: &Path) -> Option<Location> {
    let parts: Vec<_> = path.iter().collect();
    let (at, side) = parts.iter().enumerate().find_map(|(at, part)| {
        Some((at, SIDE_DIRS.iter().position(|names| names.iter().any(|name| part == name))?))
    })?;
    let above: PathBuf = parts[..at].iter().collect();
    let below: PathBuf = parts[at + 1..].iter().collect();
    let named =
        [Some(&*above), below.parent()].into_iter().flatten().find(|it| *it != Path::new(""));
    Some((lossy(named.unwrap_or(root)), below, side))
}

/// Returns a sort key that puts `Math/9` before `Math/10`.
fn with_padded_numbers(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padding =
        |run: &[u8]| if run[0].is_ascii_digit() { 20_usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', padding(run)).chain(run.iter().copied()))
        .collect()
}
