//! Reads files by name from a directory or a zip archive, within limits on their size.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use zip::ZipArchive;

/// An archive may unpack to this many times its own size, which guards against zip bombs. Class
/// files compress to about a third of their size.
const MAX_GROWTH: u64 = 50;
/// An archive may unpack to at least this many bytes, however small it is.
const MIN_ALLOWANCE: u64 = 64 << 20;

pub(crate) trait Source: Read + Seek + Send + Sync {}
impl<T: Read + Seek + Send + Sync> Source for T {}

pub(crate) enum Store {
    Dir(PathBuf),
    Zip { zip: ZipArchive<Box<dyn Source>>, allowance: u64 },
}

impl Store {
    pub(crate) fn zip_file(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let allowance = file.metadata()?.len().saturating_mul(MAX_GROWTH).max(MIN_ALLOWANCE);
        Self::zip(Box::new(BufReader::new(file)), allowance)
    }

    /// Opens an archive that is an entry of this one.
    pub(crate) fn nested(&mut self, name: &str, max_bytes: u64) -> io::Result<Self> {
        if let Self::Dir(root) = self {
            return Self::zip_file(&root.join(name));
        }
        let bytes = self.read(name, max_bytes)?;
        // `MIN_ALLOWANCE` does not apply, or a thousand small nested archives would each get that
        // much.
        let allowance = bytes.len() as u64 * MAX_GROWTH;
        Self::zip(Box::new(Cursor::new(bytes)), allowance)
    }

    fn zip(source: Box<dyn Source>, allowance: u64) -> io::Result<Self> {
        let zip = ZipArchive::new(source).map_err(|error| {
            io::Error::other(format!("it is not a jar, or it is cut off ({error})"))
        })?;
        Ok(Self::Zip { zip, allowance })
    }

    /// Returns the sorted names of all files. `on_error` is called for whatever cannot be listed.
    pub(crate) fn names(&self, mut on_error: impl FnMut(String)) -> Vec<String> {
        let mut names = Vec::new();
        match self {
            Self::Zip { zip, .. } => {
                for name in zip.file_names() {
                    match name {
                        Ok(name) => names.push(name.into()),
                        Err(error) => on_error(error.to_string()),
                    }
                }
            }
            Self::Dir(root) => {
                for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
                    match entry {
                        Ok(entry) if entry.file_type().is_file() => {
                            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
                            names.push(path.to_string_lossy().into_owned());
                        }
                        Ok(_) => {}
                        Err(error) => on_error(error.to_string()),
                    }
                }
            }
        }
        names.sort();
        names
    }

    /// Whether the archive has reached its limit of unpacked bytes.
    pub(crate) fn is_over_limit(&self) -> bool {
        matches!(self, Self::Zip { allowance: 0, .. })
    }

    pub(crate) fn read(&mut self, name: &str, max_bytes: u64) -> io::Result<Vec<u8>> {
        let too_large = || io::Error::other(format!("it has over {} MiB", max_bytes >> 20));
        let mut bytes = Vec::new();
        match self {
            Self::Dir(root) => {
                _ = File::open(root.join(name))?.take(max_bytes + 1).read_to_end(&mut bytes)?
            }
            Self::Zip { zip, allowance } => {
                let entry = zip.by_name(name)?;
                if entry.size() > max_bytes {
                    return Err(too_large());
                }
                // The size that an entry declares may be wrong, so the read is limited too.
                let read = entry.take(max_bytes.min(*allowance) + 1).read_to_end(&mut bytes);
                *allowance = allowance.saturating_sub(bytes.len() as u64);
                read?;
                if *allowance == 0 {
                    let cause = format!(
                        "the archive unpacks to over {MAX_GROWTH} times its size, so the rest of \
                         it is left out"
                    );
                    return Err(io::Error::other(cause));
                }
            }
        }
        if bytes.len() as u64 > max_bytes { Err(too_large()) } else { Ok(bytes) }
    }
}
