//! The packages that the tests run with, and how to install other versions of them in a checkout.

mod error;
mod imports;
mod package;
mod pins;
mod shell;
mod version;

use std::path::{Path, PathBuf};

pub use self::error::PackageError;
pub(crate) use self::error::Result;
pub use self::imports::ModuleImport;
pub(crate) use self::imports::{imports_by, pattern};
pub(crate) use self::package::modified_at;
pub use self::package::{Package, Replacement};
pub use self::pins::Pins;
pub use self::shell::Shell;
pub use self::version::Version;

/// The package manager of a runtime. Only the methods that take a [`Shell`] use the network.
pub trait PackageManager: Send + Sync {
    fn installed(&self) -> &[Package];

    /// The installed package that a replacement is for.
    fn target_of(&self, replacement: &Replacement) -> Option<&Package> {
        self.installed().iter().find(|package| replacement.replaces(package))
    }

    /// The user's files and directories that [`Self::install`] would change without the sandbox.
    fn paths_to_change(&self) -> Vec<PathBuf> {
        self.installed().iter().flat_map(|package| package.paths.clone()).collect()
    }

    /// Whether this file of the project may pin versions.
    fn is_lock_file(&self, path: &Path) -> bool;

    /// Returns no pins if the text cannot be parsed.
    fn read_lock_file(&self, path: &Path, text: &str) -> Pins;

    fn imports(&self, source: &str) -> Vec<ModuleImport>;

    /// Whether the test command itself installs what the lock file pins. [`Self::install`] then
    /// changes only that file, and must be called again before each run.
    fn installs_from_lock_file(&self) -> bool {
        false
    }

    /// Whether each revision gets the versions of its own lock file, if it has one.
    fn respects_lock_file(&self) -> bool {
        self.installs_from_lock_file()
    }

    /// The command with which the user makes these replacements.
    fn pin_command(&self, replacements: &[Replacement]) -> String;

    /// The versions that installing these packages would have given at `time`, in seconds since
    /// 1970. A package whose installed version is not in the registry is left out, since its name
    /// may belong to an unrelated package there.
    fn pins_as_of(&self, time: i64, packages: &[&Package], shell: &mut Shell) -> Result<Pins>;

    /// The releases of a package, in any order. They include at least all those strictly within
    /// `range` that are not yanked.
    fn releases(&self, name: &str, range: [&Version; 2], shell: &mut Shell) -> Result<Vec<String>>;

    /// Makes as many of the replacements as possible. Returns every difference from
    /// [`Self::installed`] afterwards, including the dependencies that the new versions brought
    /// along.
    fn install(&self, replacements: &[Replacement], shell: &mut Shell) -> Result<Vec<Replacement>>;
}

/// Rejects an empty list. At least the installed release exists, so the client's output was
/// misread.
pub(crate) fn non_empty_releases(releases: Vec<String>) -> Result<Vec<String>> {
    let error = || PackageError::Refused("the package manager listed no releases".to_owned());
    Some(releases).filter(|it| !it.is_empty()).ok_or_else(error)
}

/// Calls `work` on all items at once. If the client refuses, it tries each half in turn, so that
/// only the refused items are left out.
pub(crate) fn skipping_refused<T>(
    items: &[T],
    work: &mut dyn FnMut(&[T]) -> Result<()>,
) -> Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    match work(items) {
        Err(PackageError::Refused(_)) if items.len() == 1 => Ok(()),
        Err(PackageError::Refused(_)) => {
            let (first, second) = items.split_at(items.len() / 2);
            skipping_refused(first, work)?;
            skipping_refused(second, work)
        }
        result => result,
    }
}

/// Formats the time as RFC 3339, which all clients accept.
pub(crate) fn timestamp(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).unwrap_or_default().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_items_that_are_refused_are_left_out() {
        let mut done = Vec::new();
        let mut work = |items: &[i32]| {
            if items.contains(&3) {
                return Err(PackageError::Refused(String::new()));
            }
            done.extend_from_slice(items);
            Ok(())
        };
        skipping_refused(&[1, 2, 3, 4, 5], &mut work).unwrap();
        assert_eq!(done, [1, 2, 4, 5]);
    }
}
