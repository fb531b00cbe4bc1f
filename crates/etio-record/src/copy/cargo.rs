//! A build folder for Cargo, since the user's own is tied to the path of their tree.

use std::path::Path;
use std::{fs, io};

use walkdir::WalkDir;

/// Starts the folder with the libraries that are built already. Cargo goes by times, so
/// the copies keep theirs, and the copy's sources are newer.
pub(super) fn seed(target: &Path, from: &Path) -> io::Result<()> {
    let is_wanted = |entry: &walkdir::DirEntry| entry.file_name() != "incremental";
    for entry in WalkDir::new(from).into_iter().filter_entry(is_wanted).flatten() {
        let copy = target.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        let is_program = entry.path().extension().is_none()
            && entry.path().parent().is_some_and(|it| it.ends_with("deps"));
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.file_type().is_file() && !is_program {
            etio_process::copy_with_time(entry.path(), &copy)?;
        }
    }
    Ok(())
}
