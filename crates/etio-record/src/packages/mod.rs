//! The packages that the tests run with, and how to give a checkout other versions of them.

mod imports;
mod pins;
mod shell;
mod version;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use self::imports::Import;
pub(crate) use self::imports::{imports_by, pattern};
pub use self::pins::Pins;
pub use self::shell::{PackageError, Shell};
pub use self::version::Version;
use crate::runtimes::runtimes;
use crate::{Recording, TestCommand};

pub(crate) type Result<T> = std::result::Result<T, PackageError>;

/// One version of a package from a registry, as the user has it installed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// The names under which code imports it.
    pub modules: Vec<String>,
    /// The files and directories that hold its code.
    pub paths: Vec<PathBuf>,
    /// The names of the packages that it may use.
    pub requires: Vec<String>,
    /// Of several versions with this name, it is the one that the project's own code gets.
    pub is_direct: bool,
    /// In seconds since 1970, as is the next.
    pub installed_at: Option<i64>,
    pub released_at: Option<i64>,
}

/// Another version in place of an installed one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Replacement {
    pub name: String,
    /// `None` if the package is not installed.
    pub from: Option<String>,
    pub to: String,
    /// It is installed last, whatever the other packages require, and moves none of them.
    pub is_forced: bool,
}

impl Replacement {
    pub fn new(name: &str, from: Option<&str>, to: &str) -> Self {
        let (name, to) = (name.to_owned(), to.to_owned());
        Self { name, from: from.map(str::to_owned), to, is_forced: false }
    }

    /// Whether both replace the same installed package.
    pub fn has_target_of(&self, other: &Self) -> bool {
        self.name == other.name && self.from == other.from
    }

    pub fn replaces(&self, package: &Package) -> bool {
        self.name == package.name && self.from.as_ref() == Some(&package.version)
    }

    pub fn changes_nothing(&self) -> bool {
        self.from.as_ref() == Some(&self.to)
    }
}

/// What etio needs of a runtime's packages. Only the methods that take a [`Shell`] use the network.
pub trait PackageManager: Send + Sync {
    fn installed(&self) -> &[Package];

    /// The installed package that a replacement is for.
    fn target_of(&self, replacement: &Replacement) -> Option<&Package> {
        self.installed().iter().find(|package| replacement.replaces(package))
    }

    /// The user's files and directories that [`Self::install`] would change, were it not for the sandbox.
    fn paths_to_change(&self) -> Vec<PathBuf> {
        self.installed().iter().flat_map(|package| package.paths.clone()).collect()
    }

    /// Whether this file of the project may pin versions.
    fn is_lock_file(&self, path: &Path) -> bool;

    /// Empty if the text cannot be read.
    fn read_lock_file(&self, path: &Path, text: &str) -> Pins;

    fn imports(&self, source: &str) -> Vec<Import>;

    /// The test command itself installs what the lock file pins, so that file is all that
    /// [`Self::install`] changes, and each trial must call it anew.
    fn installs_from_lock_file(&self) -> bool {
        false
    }

    /// Whether each revision gets the versions of its own lock file, if it has one.
    fn heeds_lock_file(&self) -> bool {
        self.installs_from_lock_file()
    }

    /// The command with which the user makes these replacements.
    fn pin_command(&self, replacements: &[Replacement]) -> String;

    /// What an install of these packages would have given at that time, in seconds since 1970. One whose
    /// installed version the registry lacks is left out, since its name may be a stranger's there.
    fn pins_as_of(&self, time: i64, packages: &[&Package], shell: &mut Shell) -> Result<Pins>;

    /// At least all those after `lowest` and before `highest` that are not yanked, in any order.
    fn releases(&self, name: &str, range: [&Version; 2], shell: &mut Shell) -> Result<Vec<String>>;

    /// Makes those replacements that can be made. It gives all that then differs from
    /// [`Self::installed`], which includes what the new versions have brought along.
    fn install(&self, replacements: &[Replacement], shell: &mut Shell) -> Result<Vec<Replacement>>;
}

impl TestCommand {
    /// That of the runner's runtime, or else any whose packages the command may use.
    pub fn package_manager(&self, recording: &Recording) -> Option<Box<dyn PackageManager>> {
        let mut candidates = recording.runtimes.iter().copied().chain(runtimes());
        candidates.find_map(|runtime| runtime.package_manager(self, recording))
    }
}

/// A client that lists none was not understood, since the installed release is one.
pub(crate) fn some_releases(releases: Vec<String>) -> Result<Vec<String>> {
    let error = || PackageError::Refused("the client listed none".to_owned());
    Some(releases).filter(|it| !it.is_empty()).ok_or_else(error)
}

/// Does `work` on all the items together. Where the client refuses, it goes on with each half, so
/// that only the items at fault are left out.
pub(crate) fn in_parts<T>(items: &[T], work: &mut dyn FnMut(&[T]) -> Result<()>) -> Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    match work(items) {
        Err(PackageError::Refused(_)) if items.len() == 1 => Ok(()),
        Err(PackageError::Refused(_)) => {
            let (first, second) = items.split_at(items.len() / 2);
            in_parts(first, work)?;
            in_parts(second, work)
        }
        result => result,
    }
}

/// As RFC 3339, which all clients take.
pub(crate) fn timestamp(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).unwrap_or_default().to_string()
}

pub(crate) fn modified_at(path: &Path) -> Option<i64> {
    let time = path.metadata().ok()?.modified().ok()?;
    time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs().try_into().ok()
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
        in_parts(&[1, 2, 3, 4, 5], &mut work).unwrap();
        assert_eq!(done, [1, 2, 4, 5]);
    }
}
