//! An installed package, and a version that replaces it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// One version of a package from a registry, as the user has it installed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// The module names under which code imports the package.
    pub modules: Vec<String>,
    /// The files and directories that hold its code.
    pub paths: Vec<PathBuf>,
    /// The names of the packages that this one may use.
    pub requires: Vec<String>,
    /// Whether this is the version that the project's own code imports, if several are installed.
    pub is_direct: bool,
    /// This time and the next are in seconds since 1970.
    pub installed_at: Option<i64>,
    pub released_at: Option<i64>,
}

/// Another version in place of an installed one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Replacement {
    pub name: String,
    /// The installed version, or `None` if the package is not installed.
    pub from: Option<String>,
    pub to: String,
    /// Whether to install this version last, ignoring requirements and changing no other package.
    pub is_forced: bool,
}

impl Replacement {
    pub fn new(name: &str, from: Option<&str>, to: &str) -> Self {
        let name = name.to_owned();
        let to = to.to_owned();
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

pub(crate) fn modified_at(path: &Path) -> Option<i64> {
    let time = path.metadata().ok()?.modified().ok()?;
    time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs().try_into().ok()
}
