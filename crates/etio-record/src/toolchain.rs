//! Lists and unpacks the embedded files of probes, and compiles them into the user's cache.

use std::path::Path;

use include_dir::{Dir, DirEntry};

pub use etio_process::toolchain::ToolchainError;
pub(crate) use etio_process::toolchain::{build_cached, digest, run};

/// A file of a probe: its path within the embedded directory, and its content.
pub(crate) type ProbeFile = (&'static str, &'static [u8]);

/// The files at any depth of an embedded directory whose names `is_part_of_probe` accepts.
///
/// Tests and linter settings lie beside a probe's sources, and must be neither unpacked nor hashed
/// into a cache key. The files are sorted, so that the key does not depend on the file system.
pub(crate) fn probe_files(
    dir: &Dir<'static>,
    is_part_of_probe: fn(&str) -> bool,
) -> Vec<ProbeFile> {
    let mut files = Vec::new();
    for entry in dir.entries() {
        match entry {
            DirEntry::Dir(inner) if inner.path().ends_with("tests") => {}
            DirEntry::Dir(inner) => files.extend(probe_files(inner, is_part_of_probe)),
            DirEntry::File(file) => {
                let path = file.path().to_str().filter(|path| is_part_of_probe(file_name(path)));
                files.extend(path.map(|path| (path, file.contents())));
            }
        }
    }
    files.sort_unstable();
    files
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Writes a file of a probe, and creates the directories above it.
pub(crate) fn unpack(path: &Path, content: &[u8]) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::write(path, content)
}

#[cfg(test)]
mod tests {
    use include_dir::File;

    use super::*;

    #[test]
    fn only_the_files_of_the_probe_are_listed_in_a_fixed_order() {
        static DIR: Dir = Dir::new(
            "",
            &[
                DirEntry::File(File::new("b.c", b"")),
                DirEntry::File(File::new("lint.json", b"")),
                DirEntry::Dir(Dir::new("a", &[DirEntry::File(File::new("a/a.c", b""))])),
                DirEntry::Dir(Dir::new("tests", &[DirEntry::File(File::new("tests/t.c", b""))])),
            ],
        );
        let files = probe_files(&DIR, |name| name.ends_with(".c"));
        assert_eq!(Vec::from_iter(files.iter().map(|file| file.0)), ["a/a.c", "b.c"]);
    }
}
